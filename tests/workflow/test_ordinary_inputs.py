import numpy as np
import pytest

import pyaml_states as aml
from pyaml_states._clinical import obs
from pyaml_states.workflow.load import read_cohort
from pyaml_states.workflow.options import Options
from pyaml_states.workflow.predict import predict
from pyaml_states.workflow.run import run
from pyaml_states.workflow.step import Analysis
from pyaml_states.workflow.wording import p_text
from tests.helpers import OS
from tests.workflow.test_run import cli

WEIGHTS = "gene,weight\nSIM0001,1\nSIM0101,-1\n"


@pytest.fixture
def cohort():
    return aml.datasets.simulate_cohort(30, 1000)


@pytest.fixture
def weights(tmp_path):
    (tmp_path / "w.csv").write_text(WEIGHTS)
    return tmp_path / "w.csv"


def steps(adata, out, **options):
    outcomes = run(adata, out, Options(**options))
    assert not [outcome.message for outcome in outcomes if outcome.status == "failed"]
    return {outcome.title: outcome for outcome in outcomes}


def test_two_samples_give_no_reference_and_no_verdict_on_risk(cohort, weights, tmp_path):
    two = cohort[cohort.obs["group"] == "AML"][:2].copy()
    two.obs["os_status"], two.obs["os_months"] = ["dead", "alive"], [5, 9]
    found = steps(two, tmp_path / "out", weights=weights, **OS)
    assert not (tmp_path / "out/reference.h5ad").exists()
    assert "says nothing about risk" in found["Risk scores"].findings[0]
    assert found["Hazard ratios"].status == "skipped"
    result = cli("predict", "r.h5ad", "x.csv", "--out", tmp_path / "out", "--overwrite")
    assert "holds a cohort's results" in result.output


def test_columns_named_like_results_are_kept(cohort, tmp_path):
    given = np.random.default_rng(0).normal(size=30)
    for name in ("fec", "fractions_reliable", "surprisal_support", "state_x", "fractions:stem"):
        cohort.obs[name] = given
    cohort.obs["sample"] = cohort.obs_names
    options = {"signature": aml.datasets.simulate_signature(), "group": "group", "control": "healthy"}
    steps(cohort, tmp_path, **options, **OS, covariates="fec")
    assert cohort.uns["cox"]["table"].index.tolist() == ["given_fec"]
    np.testing.assert_array_equal(cohort.obs["given_state_x"], given)
    header = (tmp_path / "samples.tsv").read_text().splitlines()[0].split("\t")
    assert len(set(header)) == len(header)


def test_numbered_groups_are_not_split_at_their_median_and_give_no_axis(cohort, tmp_path):
    cohort.obs["code"] = np.arange(30) % 3 + 1
    steps(cohort, tmp_path, group="code", control="1", healthy=True, **OS)
    assert cohort.uns["logrank"]["groups"].index.tolist() == ["1", "2", "3"]
    page = (tmp_path / "report.html").read_text()
    assert "No axis of expression clearly separates" in page and "Controls average 0; higher" not in page


def test_an_unknown_log_base_skips_the_steps_that_need_it(data, tmp_path):
    folder = data / "normal_vs_aml"
    options = {"clinical": [folder / "GSE33223_groups.tsv.gz"], "group": "group", "control": "normal"}
    found = steps(folder / "GSE33223_log2_kegg_genes.tsv.gz", tmp_path, **options, gene_sets="hallmark")
    assert "--scale log2" in found["Surprisal analysis"].message


def test_predict_keeps_nothing_of_an_earlier_analysis(cohort, tmp_path):
    aml.Reference.from_adata(aml.tl.score(cohort, {"SIM0001": 1}, copy=True)).save(tmp_path / "r.h5ad")
    aml.tl.surprisal(cohort)
    cohort.obs["score"] = 7
    aml.io.write(cohort, tmp_path / "new.h5ad")
    predict(tmp_path / "r.h5ad", tmp_path / "new.h5ad", tmp_path / "out", Options(), lambda *_: None)
    samples = aml.io.read(tmp_path / "out/results.h5ad").obs
    assert "fec" not in samples and (samples["given_score"] == 7).all()


@pytest.mark.r
def test_a_crosscheck_of_nothing_is_no_success(cohort, tmp_path):
    reference = aml.Reference.from_adata(aml.tl.score(cohort, {"SIM0001": 1}, copy=True))
    aml.io.write(reference.apply(cohort, copy=True), tmp_path / "results.h5ad")
    result = cli("crosscheck", tmp_path)
    assert result.exit_code == 1 and "Nothing was checked" in result.output


def test_p_shows_its_side_of_the_threshold():
    assert [p_text(p) for p in (0.0498, 0.0503, 0.123)] == ["p = 0.0498", "p = 0.0503", "p = 0.12"]


def test_mouse_counts_get_the_default_gene_sets(data, tmp_path):
    aml.io.read(data / "mouse/GSE96870_counts.csv.gz")[:6, ::8].to_df().T.to_csv(tmp_path / "mice.csv")
    options = Options()
    analysis = Analysis(read_cohort(tmp_path / "mice.csv", options), options)
    assert "map_genes" in analysis.adata.uns
    aml.tl.faime(analysis.adata, analysis.gene_sets)
    assert analysis.adata.obsm["faime"].shape[1] > 1000


def test_every_event_value_on_the_command_line_counts(cohort, tmp_path, monkeypatch):
    cohort.obs["first"] = ["Relapse", "Death", "Censored"] * 10
    aml.io.write(cohort, tmp_path / "x.h5ad")
    given = []
    monkeypatch.setattr("pyaml_states.workflow.run.run", lambda *arguments: given.append(arguments[2]) or [])
    values = ["--event-value", "Relapse", "--event-value", "Death"]
    cli("run", tmp_path / "x.h5ad", "--time", "os_months", "--event", "first", *values, "--out", tmp_path / "out")
    assert obs.times_and_events(cohort, **Analysis(cohort, given[0]).outcome)[1].sum() == 20
