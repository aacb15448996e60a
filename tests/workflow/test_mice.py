"""``run`` on what a mouse lab has: counts with Ensembl IDs, or a table of states."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import pyaml_states as aml
from calibration.topics._mice import Genome, chemotherapy, mouse_study
from calibration.topics._series import STABLE, follow
from pyaml_states.workflow.options import Options
from pyaml_states.workflow.run import analyse
from pyaml_states.workflow.step import Analysis
from pyaml_states.workflow.steps import dynamics, surprisal
from pyaml_states.workflow.steps.states import AXIS
from tests.workflow.test_run import cli

CML = "--state CML_space --disease-side low --subject mouse_id --timepoint sample_weeks --group Group"


@pytest.fixture
def states(data, tmp_path):
    table = aml.datasets.cml_mice().obs
    table[table["Group"] != "D"].to_csv(tmp_path / "mice.csv")
    return ["run", tmp_path / "mice.csv", *CML.split(), "--out", tmp_path / "out"]


def test_a_table_of_states_needs_no_matrix(states, tmp_path):
    options = "--death-time end_weeks --death-event died --dosing A:6- --threshold -273 --dynamics drift"
    result = cli(*states, *options.split())
    assert result.exit_code == 0, result.output
    assert "genes" not in result.output and not (tmp_path / "out/reference.h5ad").exists()
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "Chance of leukaemia within" in page and "0 genes" not in page  # the cards
    adata = aml.io.read(tmp_path / "out/results.h5ad")
    ours, _, line = adata.uns["validate_dynamics"]["errors"]["all_visits"]
    assert f"were off by {ours:.3g} weeks on average: worse than a straight line ({line:.3g})" in page
    assert "arm A, dosed from 6 on" in page
    fits = adata.uns["fit_dynamics"]["table"]
    assert (fits["model"] == "drift").all()
    assert fits.loc["B", "n_deaths"] == 4
    assert fits.loc["B", "threshold"] == pytest.approx(-273)
    assert fits.loc["A", "strength_low"] > 0.5
    findings = " ".join(adata.uns["findings"]["table"]["text"])
    assert "worse than a straight line" in findings
    assert "the other subjects’ mean path" in findings  # the harder of the two guesses of a treated path
    samples = pd.read_csv(tmp_path / "out/samples.tsv", sep="\t")
    assert samples.groupby("Group")["time_to_leukemia"].count().to_dict() == {"A": 48, "B": 94, "C": 0}


def test_a_sheet_without_sample_names_and_with_a_sham_drug(data, tmp_path):
    table = aml.datasets.cml_mice().obs.query("Group == 'B'")
    table["Group"] = table["mouse_id"].isin(["477", "541", "542"]).map({True: "sham", False: "vehicle"})
    table[["sample_weeks", "mouse_id", "Group", "CML_space"]].to_csv(tmp_path / "mice.csv", index=False)
    result = cli("run", tmp_path / "mice.csv", *CML.split(), "--dosing", "sham:6-10", "--out", tmp_path / "out")
    assert result.exit_code == 0, result.output
    adata = aml.io.read(tmp_path / "out/results.h5ad")
    assert adata.obs.loc["477_1", ["mouse_id", "sample_weeks"]].tolist() == ["477", 0]
    assert "no effect of the treatment is established" in " ".join(adata.uns["findings"]["table"]["text"])


@pytest.mark.parametrize(("dosing", "cause"), [("6-10", "must name its arm"), ("A:10-6", "ARM:START-STOP")])
def test_dosing_that_cannot_be_read_is_named(states, dosing, cause):
    result = cli(*states, "--dosing", dosing)
    assert result.exit_code != 0
    assert cause in result.output


def test_mouse_counts_meet_human_gene_sets_without_a_map(data, tmp_path):
    mice = data / "mouse"
    options = [
        "--clinical",
        mice / "GSE96870_samples.csv",
        "--group",
        "infection",
        "--control",
        "NonInfected",
        "--healthy",
    ]
    result = cli("run", mice / "GSE96870_counts.csv.gz", *options, "--gene-sets", "hallmark", "--out", tmp_path)
    assert result.exit_code == 0, result.output
    adata = aml.io.read(tmp_path / "results.h5ad")
    assert adata.uns["faime"]["coverage"]["coverage"].median() > 0.8
    assert len(adata.uns["pathway_vectors"]["table"]) == 50
    assert len(aml.get.process_enrichment(adata, aml.datasets.hallmark()))


def test_a_failed_enrichment_does_not_fail_its_step():
    options = Options(gene_sets={"unknown": [f"NOSUCH{i}" for i in range(30)]})
    (outcome,) = analyse(Analysis(aml.datasets.simulate_cohort(40, 1000), options), draw=False, steps=[surprisal.STEP])
    assert outcome.status == "done"


@pytest.mark.parametrize(("ill", "component"), [(True, None), (True, "2"), (False, None)])
def test_the_axis_of_a_time_series_is_a_finding_only_if_the_mice_progress(ill, component):
    rng = np.random.default_rng(0)
    mice = mouse_study(Genome.draw(rng), rng, ill=ill)
    mice.obs["cKit"] = 80 * mice.obs["truth"] + rng.uniform(0, 5, mice.n_obs)
    given = Options(group="group", control="control", subject="mouse", timepoint="month", marker="cKit")
    analysis = Analysis(mice, replace(given, component=component))
    axis, *rest = analyse(analysis, draw=False, steps=[AXIS] if ill else [AXIS, dynamics.STEP])
    row = mice.uns["state_space"]["table"].iloc[0]
    if component:
        assert row[["axis", "component"]].tolist() == ["component", 2]
    elif ill:
        assert row["separated"] and mice.obs["state_x"].corr(mice.obs["truth"]) > 0.9
        assert "with cKit" in axis.stated[1].text
    else:
        assert not row["separated"] and rest[0].status == "skipped"


@pytest.fixture(scope="module")
def chemo(tmp_path_factory):
    """The folder of a run on controls, untreated mice, and mice that had a cycle once they were ill."""
    folder = tmp_path_factory.mktemp("chemo")
    rng = np.random.default_rng(0)
    healthy = follow(STABLE, 3, rng).rename(columns={"subject": "mouse", "time": "week"})
    arms = {
        "healthy": healthy,
        "vehicle": chemotherapy(3, 0, rng, weeks=22),
        "chemo": chemotherapy(3, 1, rng, weeks=22),
    }
    table = pd.concat([own.assign(arm=arm, mouse=arm + own["mouse"].astype(str)) for arm, own in arms.items()])
    table[["mouse", "week", "arm", "x", "died", "end"]].to_csv(folder / "mice.csv", index=False)
    dosing = table.groupby("mouse")["treated"].first().dropna().to_frame("start")
    dosing.assign(stop=dosing["start"] + 1).to_csv(folder / "dosing.csv")
    options = "--state x --disease-side high --subject mouse --timepoint week --group arm --death-time end"
    options += " --death-event died --dosing"
    result = cli("run", folder / "mice.csv", *options.split(), folder / "dosing.csv", "--out", folder / "out")
    assert result.exit_code == 0, result.output
    return folder


def test_mice_that_are_treated_once_ill_get_a_time_to_relapse(chemo):
    adata = aml.io.read(chemo / "out/results.h5ad")
    assert "to relapse about" in " ".join(adata.uns["findings"]["table"]["text"])
    assert adata.obs.groupby("arm")["time_to_relapse"].count().astype(bool).tolist() == [True, False, False]
    table = adata.uns["validate_treatment_1"]["table"]
    assert table["observed"].between(table["low"], table["high"]).mean() > 0.5


def test_predict_takes_the_arm_the_dosing_and_the_earlier_visits(chemo, tmp_path):
    def predicted(name, weeks, *options):
        table = pd.DataFrame({"animal": "new", "week": weeks, "x": np.linspace(0, 0.6, 5)}).iloc[-len(set(weeks)) :]
        table.rename(index="visit{}".format).to_csv(tmp_path / "new.csv")
        arguments = [chemo / "out", tmp_path / "new.csv", "--subject", "animal", "--out", tmp_path / name]
        result = cli("predict", *arguments, *options)
        assert result.exit_code == 0, result.output
        card = sorted((tmp_path / name).glob("card_*.html"))[-1].read_text(encoding="utf-8")
        return aml.io.read(tmp_path / name / "results.h5ad").obs.iloc[-1], card, result.output

    fast, _, output = predicted("fast", range(5))
    assert "arm is not given" in output
    slow = predicted("slow", range(0, 20, 4), "--arm", "vehicle")[0]
    assert slow["time_to_leukemia"] > 1.3 * fast["time_to_leukemia"]
    control, card, _ = predicted("control", [4] * 5, "--arm", "healthy")
    assert np.isnan(control["time_to_leukemia"]) and "does not lead to leukaemia" in card
    treated, card, _ = predicted("treated", range(5), "--dosing", "4-5,7-8")
    assert treated["time_to_relapse"] > fast["time_to_leukemia"] + 4
    assert "arm chemo, dosed from 4 to 5, 7 to 8" in card
