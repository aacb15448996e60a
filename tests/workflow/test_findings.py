import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pyaml_states as aml
from pyaml_states.methods import association as measure
from pyaml_states.workflow import confounders, report
from pyaml_states.workflow.findings import judge
from pyaml_states.workflow.options import Options
from pyaml_states.workflow.run import analyse
from pyaml_states.workflow.step import Analysis, Finding
from pyaml_states.workflow.steps import states, surprisal, survival, variation
from tests.helpers import close, matrix

STEPS = [variation.STEP, states.AXIS, states.PATHWAYS, surprisal.STEP]


def headlines(adata, **options):
    analysis = Analysis(adata, Options(**options))
    outcomes = analyse(analysis, draw=False, steps=STEPS)
    assert not [outcome.message for outcome in outcomes if outcome.status == "failed"]
    return adata.uns["findings"]["table"], report.render(analysis, outcomes)


def batched(rng, agreement, name="plate"):
    """A batch changes expression, and the groups, which change nothing, follow it."""
    batch = np.arange(80) < 40
    adata = matrix(rng.normal(8, 1, (80, 300)) + np.outer(batch, rng.normal(0, 1, 300)), "log2")
    adata.obs[name] = np.where(batch, "first", "second")
    adata.obs["arm"] = np.where(batch == (rng.random(80) < agreement), "infected", "sham")
    return adata


def test_tested_findings_share_one_correction():
    weak = Finding("Weak.", 0.03, "Not weak.", n=np.int64(20), n_events=np.int64(5), detail="More.")
    stated = [
        Finding("Strong.", 0.001, "Not strong.", n=1200),
        weak,
        Finding("Null.", 0.6, "Nothing."),
        Finding("Described.", n=7),
        Finding("Untested.", np.nan, "Unknown."),
        Finding("Built on it.", given=weak),
    ]
    table = judge([("step", finding) for finding in stated])
    close(table["p_value"], [0.003, 0.06, 0.6, np.nan, np.nan], 1e-12)
    assert table["holds"].tolist() == [True, False, False, False, False]
    assert table["text"].tolist() == [
        "Strong (n = 1,200, corrected p = 0.003).",
        "Not weak (n = 20, 5 events, corrected p = 0.06). More.",
        "Nothing (corrected p = 0.6).",
        "Described (n = 7).",
        "Unknown (could not be tested).",
    ]
    assert judge([]).empty


def test_findings_speak_of_the_users_groups_and_survive_a_file(tmp_path):
    adata = aml.datasets.simulate_cohort(80)
    adata.obs["arm"] = np.where(adata.obs["group"] == "healthy", "sham", "influenza")
    table, page = headlines(
        adata, group="arm", control="sham", healthy=True, gene_sets=aml.datasets.simulate_gene_sets()
    )
    text = " ".join(table["text"])
    assert "runs from sham to influenza" in text and "SIMULATED_DISEASE_UP" in text
    assert not any(word in text for word in ("leukaemi", "healthy", "disease", "RANDOM"))
    assert '<li class="holds' in page
    aml.io.write(adata, tmp_path / "results.h5ad")
    assert aml.io.read(tmp_path / "results.h5ad").uns["findings"]["table"]["holds"].tolist() == table["holds"].tolist()


def test_random_arms_of_a_time_series_give_no_axis():
    adata = aml.datasets.simulate_mice(6, 6)
    adata.obs["arm"] = np.where(pd.factorize(adata.obs["mouse"])[0] % 2, "left", "right")
    table, _ = headlines(adata, group="arm", control="left", subject="mouse", timepoint="month")
    assert not table["holds"].any()
    assert "The subjects of right do not clearly progress away from left" in " ".join(table["text"])


@pytest.mark.parametrize("name", ["plate", "freezer"])
def test_a_batch_that_makes_a_finding_is_named_beside_it(name):
    table, _ = headlines(batched(np.random.default_rng(0), 0.85, name), group="arm", control="sham", healthy=True)
    row = table[table["step"] == "Disease axis"].iloc[0]
    assert row["holds"] and row["confounded"] and name in row["text"]


def test_a_batch_that_is_balanced_casts_no_doubt():
    rng = np.random.default_rng(0)
    adata = batched(rng, 0.5)
    adata.obs["arm"] = np.resize(["infected", "sham"], 80)
    adata.X[::2, :50] += 1.5
    aml.pp.set_scale(adata, "log2")
    table, _ = headlines(adata, group="arm", control="sham", healthy=True)
    assert table["holds"].any() and not table["confounded"].any()
    assert "Expression varies with plate" in table["text"][0]


def test_a_covariates_finding_is_checked_on_the_covariate_itself():
    """Simulated. Risk drives expression and survival; age acts on its own, and the marker only follows risk."""
    rng = np.random.default_rng(0)
    risk = np.arange(300) % 2
    age = rng.integers(20, 80, 300)
    adata = matrix(rng.normal(8, 1, (300, 200)) + np.outer(risk, rng.normal(0, 1, 200)), "log2")
    days = rng.exponential(500 * np.exp(-1.5 * risk - 0.06 * (age - 50)))
    marker = risk + rng.normal(0, 0.3, 300)
    adata.obs = adata.obs.assign(risk=np.array(["a", "b"])[risk], age=age, marker=marker, days=days, dead=1)
    cautions = {}
    for covariates in ("age", "age,risk", "marker"):
        analysis = Analysis(adata.copy(), Options(time="days", event="dead", covariates=covariates))
        analyse(analysis, draw=False, steps=[variation.STEP, survival.HAZARDS])
        cautions[covariates] = analysis.adata.uns["findings"]["table"].query("holds")["caution"].item()
    assert cautions["age"] == cautions["age,risk"] == ""
    assert "It fades when risk is allowed for" in cautions["marker"]


def test_depth_that_follows_the_groups_is_named():
    rng = np.random.default_rng(0)
    depth = np.where(np.arange(40) < 20, 0.05, 1) * rng.uniform(0.8, 1.2, 40)
    adata = matrix(rng.poisson(np.outer(depth, rng.lognormal(2.5, 1.5, 2000))), "counts")
    adata.obs["arm"] = np.where(np.arange(40) < 20, "old", "new")
    table, _ = headlines(adata, group="arm", control="new", healthy=True)
    assert "sequencing depth appears to go with arm" in table[table["step"] == "Disease axis"]["text"].iloc[0]


def test_targets_induction_failure_study_is_noticed(data):
    samples = pd.read_csv(data / "target_aml/samples.tsv", sep="\t", index_col=0).query("first_diagnosis_sample")
    counts = pd.read_csv(data / "target_aml/counts.tsv.gz", sep="\t", index_col=0, nrows=6000)[samples.index]
    adata = matrix(counts.T.to_numpy(), "counts")
    adata.obs = samples
    analysis = Analysis(adata, Options(time="os_days", event="os_event"))
    found = [finding for finding in variation.check_axes(analysis).findings if "induction_failure" in finding.text]
    assert "survival" in found[0].detail
    marker = samples["induction_failure_study"] + np.random.default_rng(0).normal(0, 0.3, len(samples))
    assert "induction_failure_study" in confounders.caveat(analysis, Finding("", values=marker, survival=True))


def test_the_measure_of_association_equals_the_classical_tests():
    rng = np.random.default_rng(0)
    first, second = rng.integers(3, size=(2, 90))
    values = rng.normal(0.4 * first)
    kruskal = stats.kruskal(*(values[first == level] for level in range(3)))
    close(measure.association(measure.ranks(values), measure.indicators(first)).p_value, kruskal.pvalue, 1e-12)
    pearson = stats.chi2_contingency(pd.crosstab(first, second)).statistic
    found = measure.association(measure.indicators(first), measure.indicators(second))
    close(found.p_value, stats.chi2.sf(pearson * 89 / 90, 4), 1e-12)
