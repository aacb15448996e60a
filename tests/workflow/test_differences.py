"""``run``'s chapter on what differs, and when it speaks of disease."""

import re

import numpy as np
import pandas as pd
import pytest

import pyaml_states as aml
from pyaml_states.workflow import load
from pyaml_states.workflow.options import Options
from pyaml_states.workflow.run import analyse
from pyaml_states.workflow.step import Analysis
from pyaml_states.workflow.steps import differences, variation
from tests.commands import process
from tests.helpers import matrix

STEPS = [variation.STEP, differences.SCORES, differences.GENES, differences.SETS]


def arms(labels, shifted=(), seed=0):
    """Simulated logarithms, in which the first 30 genes are higher in the ``shifted`` arms."""
    values = np.random.default_rng(seed).normal(8, 1, (len(labels), 600))
    values[np.isin(labels, shifted), :30] += 3
    adata = matrix(values, "log2", genes=[f"g{i}" for i in range(600)])
    adata.obs["arm"] = labels
    return adata


def chapter(adata, group="arm", **options):
    sets = {f"set{i}": list(adata.var_names[30 * i : 30 * i + 30]) for i in range(20)}
    analysis = Analysis(adata, Options(group=group, gene_sets=sets, **options))
    load.check_columns(analysis)
    outcomes = {outcome.title: outcome for outcome in analyse(analysis, draw=False, steps=STEPS)}
    assert not [outcome.message for outcome in outcomes.values() if outcome.status == "failed"]
    table = adata.uns["findings"]["table"]
    return table[table["step"].str.endswith("differ")], outcomes["Genes that differ"]


def test_each_level_is_compared_with_the_control():
    adata = arms(np.repeat(["wt", "A/B", "C", "D"], [20, 18, 15, 1]), ["A/B"])
    findings, genes = chapter(adata, control="wt")
    assert findings["holds"].tolist() == [True, False, True, False]
    assert re.match(r"Of 600 genes, 3\d are higher and \d lower in A/B than in wt.*n = 38", findings["text"].iloc[0])
    assert "set0 in A/B" in findings["text"].iloc[2]
    assert genes.notes == ["Groups of one sample are not compared: 'D'."]
    assert aml.get.table(adata, "differential_C")["n"].max() == 35


def test_a_mutation_column_that_is_named_after_its_gene():
    adata = arms(np.repeat(["wt", "mut"], 20), ["mut"])
    adata.var_names = ["NPM1", *adata.var_names[1:]]
    adata.obs = adata.obs.rename(columns={"arm": "NPM1"})
    with pytest.raises(aml.InputError, match="both"):
        load.check_columns(Analysis(adata, Options(group="NPM1")))
    assert chapter(adata, group="NPM1", control="wt")[0]["holds"].all()


def test_a_group_coded_0_and_1_is_named_with_its_column():
    findings, _ = chapter(arms(np.repeat([0, 1], 20), [1]), control="0")
    assert "lower in arm = 1 than in arm = 0" in findings["text"].iloc[0]


def test_a_covariate_that_cancels_in_pairs_costs_none_of_them():
    adata = arms(np.repeat(["before", "after"], 15), ["after"])
    adata.obs["patient"] = np.tile([f"p{i}" for i in range(15)], 2)
    adata.obs["age"] = np.tile([*range(40, 50), *[np.nan] * 5], 2)
    findings, _ = chapter(adata, control="before", subject="patient", covariates="age")
    assert "This compares 15 pairs." in findings["text"].iloc[0]


@pytest.mark.r("limma", "statmod")
def test_limma_takes_logarithms_of_an_unknown_base(data):
    folder = data / "normal_vs_aml"
    adata = aml.io.read(folder / "GSE33223_log2_kegg_genes.tsv.gz", clinical=folder / "GSE33223_groups.tsv.gz")
    with pytest.warns(aml.DataWarning, match="base of these logarithms"):
        undeclared = aml.tl.differential(adata, "group", "normal", control=None, method="limma")
    aml.pp.set_scale(adata, "log2")
    pd.testing.assert_frame_equal(
        undeclared, aml.tl.differential(adata, "group", "normal", control=None, method="limma")
    )


def test_a_batch_among_the_covariates_is_allowed_for():
    rng = np.random.default_rng(0)
    adata = arms(np.repeat(["first", "second"], 40), ["second"])
    adata.obs["batch"] = adata.obs["arm"]
    adata.obs["arm"] = np.where((adata.obs["batch"] == "second") == (rng.random(80) < 0.8), "mut", "wt")
    adata.obs["site"] = "one"
    adata.obs["stage"] = np.where(adata.obs["arm"] == "mut", rng.choice(["early", "late"], 80), None)
    assert chapter(adata.copy(), control="wt")[0]["holds"].all()
    findings, _ = chapter(adata, control="wt", covariates="batch,site,stage,arm")
    assert not findings["holds"].any()
    assert "allowing for batch. It does not allow for stage, which one group lacks" in findings["text"].iloc[0]


def test_a_batch_that_is_the_group_gives_a_reason_and_no_genes():
    adata = arms(np.repeat(["wt", "mut"], 20), ["mut"])
    adata.obs["batch"] = np.repeat(["x", "y"], 20)
    findings, genes = chapter(adata, control="wt", covariates="batch")
    assert findings.empty and genes.status == "skipped" and "confounded" in genes.message


def test_small_groups_are_said_to_be_too_small():
    findings, genes = chapter(arms(np.repeat(["wt", "mut"], 3), ["mut"]), control="wt")
    assert findings["text"].iloc[0].startswith("The groups are too small for a rank test")
    assert "--engine r" in genes.notes[0]


@pytest.mark.r("limma", "edgeR", "statmod")
def test_with_r_small_groups_get_limma_or_edger_by_their_scale():
    logs = arms(np.repeat(["wt", "mut"], 3), ["mut"])
    counts = matrix(np.random.default_rng(0).poisson(2**logs.X), "counts", genes=logs.var_names)
    counts.obs["arm"] = logs.obs["arm"].to_numpy()
    for adata, test in ((logs, "limma"), (counts, "edgeR")):
        chapter(adata, control="wt", engine="r")
        table = aml.get.table(adata, "differential")
        assert table["test"].iloc[0].startswith(test) and (table["p_value"][:30] < 0.05).mean() > 0.6
        assert aml.get.table(adata, "enrich").index[0] == "set0"


@pytest.mark.parametrize(
    ("options", "healthy"),
    [
        ({"control": "Normal"}, False),  # as a karyotype is
        ({"control": "diagnosis", "subject": "patient", "timepoint": "arm"}, False),
        ({"control": "Normal", "healthy": True}, True),
        ({"control": "Healthy"}, True),
        ({"control": "sham", "disease": "induced"}, True),
        ({"control": "sham", "subject": "mouse", "timepoint": "week"}, True),
    ],
)
def test_a_control_is_healthy_only_if_that_is_declared(options, healthy):
    assert Options(group="arm", **options).healthy == healthy


def test_targets_pairs_give_a_paired_report_in_which_plsc6_rises(data, tmp_path):
    samples = pd.read_csv(data / "target_aml" / "samples.tsv", sep="\t", index_col=0)
    samples = samples.loc[samples["timepoint"] != "post_treatment", ["patient", "timepoint"]]
    samples = samples[samples.groupby("patient")["timepoint"].transform("nunique") == 2]
    samples.to_csv(tmp_path / "samples.csv")
    counts = pd.read_csv(data / "target_aml" / "counts.tsv.gz", sep="\t", index_col=0)
    counts[samples.index].to_csv(tmp_path / "counts.tsv", sep="\t")
    design = "--group timepoint --control diagnosis --subject patient --gene-sets hallmark"
    said = process.run(*f"run counts.tsv --clinical samples.csv {design} --out out".split(), folder=tmp_path)
    results = aml.io.read(tmp_path / "out" / "results.h5ad")
    held = " ".join(results.uns["findings"]["table"].query("holds")["text"])
    assert re.search(r"Within subjects, from diagnosis to relapse, [^;.]*pLSC6[^;.]* rise", held)
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "This compares 23 pairs" in page
    assert "group_ccc" not in results.uns  # its test is for groups of different patients
    assert "the cell-type fractions between relapse and diagnosis" in page
    assert not re.findall(r".{30}(?:disease|\bhealth).{30}", said + page, re.I)
    sheets = pd.read_excel(
        tmp_path / "out" / "results.xlsx", ["differential", "enrich"], index_col=0, engine="calamine"
    )
    stored = aml.get.table(results, "differential")["q_value"].dropna()
    assert sheets["differential"]["q_value"].to_dict() == pytest.approx(stored.to_dict())
    assert {"direction", "leading_genes"} <= set(sheets["enrich"])
