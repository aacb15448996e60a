import io

import anndata
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from typer.testing import CliRunner

import pyaml_states as aml
from pyaml_states.cli import app
from pyaml_states.workflow import load, validation
from pyaml_states.workflow.options import Options
from pyaml_states.workflow.run import analyse
from pyaml_states.workflow.step import Analysis
from pyaml_states.workflow.steps import comparison, competing, reference, survival, training
from tests.helpers import OS, close, samples, tsv

STEPS = [survival.STEP, survival.HAZARDS, competing.STEP, comparison.ADDED]


def cli(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)


def analysed_with(adata, markers, **options):
    analysis = Analysis(adata, Options(**options), markers=markers)
    with pytest.warns(aml.DataWarning, match="meet --subset"):
        load.check_columns(analysis)
    outcomes = {outcome.title: outcome for outcome in analyse(analysis, steps=STEPS, draw=False)}
    assert not [outcome.message for outcome in outcomes.values() if outcome.status == "failed"]
    return analysis.adata, outcomes


@pytest.mark.r("glmnet")
def test_two_commands_train_on_one_cohort_and_validate_on_another(data, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "N_REPEATS", 1)
    monkeypatch.setattr(training, "N_OUTER", 2)
    monkeypatch.setattr(
        "pyaml_states.workflow.blocks.prepare", lambda *_: {"kind": "text", "text": "", "folded": False}
    )
    folder = data / "adult_cohorts"

    def cohort(name, clinical=None, time="os_days"):
        files = [folder / f"{name}_expression.tsv.gz", "--clinical", clinical or folder / f"{name}_survival.tsv"]
        return [*files, "--scale", "log2", "--time", time, "--event", "os_event"]

    trained = cli("run", *cohort("gse37642"), "--train", "genes", "--share-weights", "--out", tmp_path / "a")
    assert trained.exit_code == 0, trained.output
    months = tsv(folder / "gse12417_survival.tsv").eval("os_months = os_days / 30.4375").drop(columns="os_days")
    months.to_csv(tmp_path / "months.csv")
    reference = tmp_path / "a/reference.h5ad"
    assert "lasso" in aml.Reference.load(reference).models
    with pytest.warns(aml.DataWarning, match="'lasso', since .* whether an added patient died"):
        assert "lasso" not in aml.Reference.from_adata(aml.io.read(tmp_path / "a/results.h5ad")).models
    done = cli("predict", reference, *cohort("gse12417", tmp_path / "months.csv", "os_months"), "--out", tmp_path / "b")
    assert done.exit_code == 0, done.output
    figures = tsv(tmp_path / "b/validation.tsv")
    assert figures.loc["concordance", "value"] > 0.6
    close(figures.loc["brier", "time"], [12, 24, 36], 0.05)
    results = anndata.read_h5ad(tmp_path / "b/results.h5ad")
    close(figures.loc["predicted_survival", "value"], results.obsm["survival_probability"].mean(), 1e-6)
    assert "Chance of no event (os_days/os_event) to 365 days" in (tmp_path / "b/report.html").read_text(
        encoding="utf-8"
    )
    in_range = results.obs_names[~results.obs["out_of_range"]][0]
    card = next((tmp_path / "b").glob(f"card_*{in_range}*")).read_text(encoding="utf-8")
    assert "45% was observed" in card and "95% interval 5" not in card
    assert not tsv(tmp_path / "b/samples.tsv")["survival_probability_reliable"].any()
    own = cli("predict", reference, *cohort("gse37642"), "--subset", "os_days>200", "--out", tmp_path / "c")
    assert own.exit_code == 1 and "cannot validate it" in own.output


def test_counts_validate_an_arrays_model_once_aligned(tmp_path, monkeypatch):
    monkeypatch.setattr(validation, "_steps", list)
    arrays = aml.datasets.simulate_cohort(60)
    arrays = anndata.AnnData(np.log2(arrays.to_df() + 8), obs=arrays.obs)
    aml.pp.set_scale(arrays, "log2")
    aml.tl.score(arrays, {"SIM0001": 0.5, "SIM0002": -0.2})
    analysis = Analysis(aml.datasets.simulate_cohort(40, rng=1), Options(**OS, align=True), "new")
    analysis.reference = aml.Reference.from_adata(arrays)
    analysis.reference.apply(analysis.adata, align=True)
    assert not validation.pages(analysis, lambda *_: None).failed


def test_a_subset_that_empties_a_level_stops_no_model():
    adata = aml.datasets.simulate_cohort(120)
    adata.obs["first"] = ["relapse", "death", "none", "relapse"] * 30
    adata.obs.loc[adata.obs["sex"].eq("male") & adata.obs["first"].eq("death"), "first"] = "refractory"
    options = {"time": "os_months", "event": "first", "event_value": "relapse", "covariates": "age,sex"}
    subset = ["sex=female", "age<70"]
    cut, _ = analysed_with(adata.copy(), {}, **options, subset=subset, competing=["death,refractory"])
    assert list(cut.uns["fine_gray"]["table"].index) == ["age"] and cut.obs["age"].max() < 70
    _, outcomes = analysed_with(adata, {"true_risk": "true"}, **options, subset=subset)
    assert "'death' in 'first' would count as censored" in outcomes["Survival"].message


def test_targets_own_table(data):
    adata = samples(**pd.read_csv(data / "target_aml/samples.tsv", sep="\t"))
    adata, outcomes = analysed_with(
        adata,
        {},
        time="efs_days",
        event="First Event",
        event_value="Relapse",
        competing=["Death,Death without Remission", "Induction Failure"],
        subset=["first_diagnosis_sample=True", "FAB Category!=M7"],
        covariates="Age at Diagnosis in Days,Risk group,SCT in 1st CR",
        baseline=["Risk group=Standard"],
        strata="Gender",
        group="Risk group",
    )
    assert adata.obs["first_diagnosis_sample"].all() and "M7" not in set(adata.obs["FAB Category"])
    assert outcomes["Survival"].status == "skipped"
    assert any("'SCT in 1st CR' is left out" in note for note in outcomes["Hazard ratios"].notes)
    for key in ("cox", "fine_gray"):
        assert list(adata.uns[key]["table"]["baseline"]) == ["", "Standard", "Standard"]
        assert list(adata.uns[key]["params"]["strata"]) == ["Gender"]
    labels = [label.get_text() for label in aml.pl.forest(adata, ax=Figure().add_subplot()).get_yticklabels()]
    assert labels[0] == "Age at Diagnosis in Days, per year"


def test_a_finding_says_how_many_patients_a_gap_costs():
    adata = aml.datasets.simulate_cohort(100)
    adata.obs["wbc"] = adata.obs["age"].where(np.arange(100) % 2 == 0)
    adata.obs["month"] = (adata.obs["os_months"] / 2).where(np.arange(100) % 3 == 0)
    options = {**OS, "covariates": "wbc", "onset": ["sct=month"], "subset": ["age>=0"]}
    adata, outcomes = analysed_with(adata, {"true_risk": "true"}, **options)
    assert "sct" in adata.uns["cox"]["table"].index
    per_sd = adata.uns["cox"]["table"]["hr"].iloc[0] ** adata.obs["true_risk"].std()
    assert f"per standard deviation of the score, is {per_sd:.2f}"[:-1] in outcomes["Hazard ratios"].findings[0]
    counts = adata.obs.dropna(subset="os_months").count()
    for title in ("Hazard ratios", "Added value"):
        assert f"rests on {counts['wbc']} of the {counts['os_months']} samples" in outcomes[title].findings[0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"subset": ["sex"]}, "takes the form"),
        ({"subset": ["sex=femal"]}, "female"),
        ({"baseline": ["sex=male"]}, "not among --covariates"),
        ({"horizons": "1y"}, "must be numbers"),
        ({"onset": ["sct=when"]}, "no sample column 'when'"),
    ],
)
def test_slips_are_reported_before_any_work(options, cause):
    with pytest.raises(aml.InputError, match=cause):
        load.check_columns(Analysis(aml.datasets.simulate_cohort(20), Options(**OS, **options)))


def test_each_plot_draws_from_a_saved_file_and_says_simulated(tmp_path):
    adata = aml.datasets.simulate_cohort(100)
    adata.obs["first"] = ["relapse", "death", "none", "relapse"] * 25
    aml.tl.added_value(adata, "true_risk", "age", **OS, n_boot=20)
    aml.tl.cumulative_incidence(adata, "sex", time="os_months", event="first", event_value="relapse", competing="death")
    aml.tl.survival_model(adata, "true_risk", **OS, mask_obs=np.arange(100) < 50)
    aml.tl.calibration(adata, **OS, mask_obs=np.arange(100) >= 50)
    aml.io.write(adata, tmp_path / "a.h5ad")
    adata = aml.io.read(tmp_path / "a.h5ad")
    for plot in (aml.pl.added_value, aml.pl.cumulative_incidence, aml.pl.survival_probabilities, aml.pl.calibration):
        ax = plot(adata, ax=Figure(layout="constrained").add_subplot())
        ax.figure.savefig(io.BytesIO(), dpi=30)
        assert ax.has_data() and ax.get_title("right") == "simulated data"


@pytest.mark.parametrize(("markers", "source"), [(["noise", "true_risk"], "true_risk"), (["noise"], None)])
def test_chances_come_from_a_score_that_predicted_or_not_at_all(markers, source):
    adata = aml.datasets.simulate_cohort(150, 1000)
    adata.obs["noise"] = np.arange(150) % 7.0
    analysis = Analysis(adata, Options(**OS, horizons="12"), markers={name: name for name in markers})
    outcome = analyse(analysis, steps=[comparison.STEP, training.PROBABILITIES], draw=False)[-1]
    if source:
        assert adata.uns["survival_probability"]["model"]["score"] == source
    else:
        assert "No score was shown to predict" in outcome.message and "survival_probability" not in adata.obsm


@pytest.mark.r("glmnet")
def test_the_cohorts_own_cards_give_a_trained_scores_held_out_values(monkeypatch):
    monkeypatch.setattr(training, "N_REPEATS", 1)
    adata = aml.datasets.simulate_cohort(200, 1000)
    analysis = Analysis(adata, Options(time="os_months", event="os_status", train="genes", private_reference=True))
    analyse(analysis, steps=[training.STEP, comparison.STEP, training.PROBABILITIES, reference.STEP], draw=False)
    score, *chances = analysis.cards.lines
    known = adata.obs["lasso_cv"].notna().to_numpy()
    assert (adata.obs["lasso_group"] != adata.obs["lasso_cv_group"])[known].any()
    close(score.row.values, adata.obs["lasso_cv"])
    assert [half.startswith("higher") for half in score.halves] == (adata.obs["lasso_cv_group"] == "high").tolist()
    close(pd.Series(chances[0].row.values).corr(pd.Series(score.row.values), method="spearman"), -1, 1e-3)
    assert list(analysis.reference.distributions) == ["lasso"]
