"""Genes, batches and rarely used options on the command line."""

import html
import re

import anndata
import numpy as np
import pandas as pd
import pytest

import pyaml_states as aml
from tests.commands.process import run
from tests.helpers import OS, close

FILES = ("counts.tsv", "--clinical", "clinical.tsv", "--gene-sets", "sets.gmt")
OUTCOME = ("--time", "os_months", "--event", "os_status")
NETWORK = [f"SIM{number:04}" for number in range(5, 1000, 50)]


@pytest.fixture
def study(tmp_path):
    """Simulated patients in three numbered batches, with a column that has a gene's name."""
    cohort = aml.datasets.simulate_cohort(90, 1000)
    cohort = cohort[cohort.obs["group"] == "AML"]
    counts = cohort.to_df().astype(int)
    table = cohort.obs[["os_months", "os_status", "age"]].copy()
    table["plate"] = np.arange(len(table)) % 3 + 1
    table["SIM0002"] = np.arange(len(table)) % 2
    counts.T.to_csv(tmp_path / "counts.tsv", sep="\t")
    table.to_csv(tmp_path / "clinical.tsv", sep="\t", index_label="sample")
    (tmp_path / "sets.gmt").write_text("\t".join(["one", "simulated", *NETWORK]) + "\n")
    (tmp_path / "network.txt").write_text("\n".join(NETWORK))
    (tmp_path / "weights.tsv").write_text("gene\tweight\nSIM0001\t1\nSIM0400\t-1\n")
    logs = np.log2(1e6 * counts.div(counts.sum(axis=1), axis=0) + 1)
    return anndata.AnnData(counts, table.join(logs[["SIM0002", "SIM0301"]].add_prefix("log_")))


def test_a_run_with_genes_and_a_batch(study, tmp_path):
    options = [*FILES, *OUTCOME, "--weights", "weights.tsv", "--covariates", "SIM0002,gene:SIM0002", "--batch", "plate"]
    options += ["--group", "SIM0301", "--control", "low", "--network-genes", "network.txt", "--private-reference"]
    refusal = " ".join(run("run", *options, "--out", "out", folder=tmp_path, status=1).split())
    mend = re.search(r"--set-clinical \S+clinical", refusal)[0].split()
    assert "failed" not in run("run", *options, *mend, "--out", "out", folder=tmp_path)
    results = aml.io.read(tmp_path / "out" / "results.h5ad")

    study.obs["score"] = results.obs["score"]
    study.obs["mutated"] = study.obs["SIM0002"]
    expected = aml.tl.cox(study, ["score", "mutated", "log_SIM0002"], strata="plate", **OS)
    close(aml.get.table(results, "cox")["coef"], expected["coef"], rtol=1e-5)

    study.obs["half"] = np.where(study.obs["log_SIM0301"] > study.obs["log_SIM0301"].median(), "high", "low")
    study.obs["plate"] = pd.Categorical(study.obs["plate"])
    adjusted = ["mutated", "log_SIM0002", "plate"]
    expected = aml.tl.differential(study, "half", "high", control="low", covariates=adjusted)
    found = aml.get.table(results, "differential")
    close(found["statistic"].drop("SIM0002"), expected["statistic"].drop("SIM0002"), atol=1e-4)

    # The report has the paragraph and the references that Python gives, with columns' names as words.
    page = html.unescape((tmp_path / "out" / "report.html").read_text(encoding="utf-8"))
    paragraph, references = aml.get.methods_text(results).split("\n\nReferences\n")
    assert "SIM0002 and SIM0002 expression was fitted with Efron’s method for ties, stratified by plate" in paragraph
    for part in [*paragraph.split(". ")[:-1], *references.splitlines()]:
        assert "_" in part or part in page

    assert list(results.uns["sample_ccc"]["params"]["genes"]) == NETWORK
    new = aml.Reference.load(tmp_path / "out" / "reference.h5ad").apply(anndata.AnnData(study.to_df()), copy=True)
    close(new.obs["fec"], results.obs["fec"], rtol=1e-5, atol=1e-6)  # which a shared reference leaves out


def test_no_scale_check(study, tmp_path):
    np.log2(study.to_df().T + 1).to_csv(tmp_path / "logs.tsv", sep="\t")
    options = ("run", "logs.tsv", "--scale", "linear", "--dry-run")
    assert "--no-scale-check" in run(*options, folder=tmp_path, status=1)
    assert "linear values" in run(*options, "--no-scale-check", folder=tmp_path)
