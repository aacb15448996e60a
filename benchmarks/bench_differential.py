"""Genes between two groups, beside scanpy; gene sets beside limma's camera; and what the chapter adds to a run."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import scanpy as sc
from anndata import AnnData

import pyaml_states as aml
from calibration import cohorts
from pyaml_states.workflow.options import Options
from pyaml_states.workflow.run import run
from pyaml_states.workflow.steps import STEPS
from tests.helpers import plain_r

from .timing import compare, seconds

SIDES = {"groupby": "fusion", "group": "t(8;21)", "control": "inv(16)"}
PUBLISHED = {"ROSS_AML_WITH_AML1_ETO_FUSION": "up", "ROSS_AML_WITH_CBFB_MYH11_FUSION": "down"}
CAMERA = """
y <- edgeR::cpm(edgeR::calcNormFactors(edgeR::DGEList(x)), log = TRUE)
index <- limma::ids2indices(split(members$gene, members$set), rownames(y))
do.call(rbind, lapply(seq_along(labels), function(study) do.call(rbind, lapply(c(0.01, NA), function(correlation) {
  rows <- !is.na(labels[[study]])
  found <- limma::camera(y[, rows], index, cbind(1, labels[[study]][rows]), inter.gene.cor = correlation)
  data.frame(study, test = paste("camera,", correlation), set = rownames(found), direction = tolower(found$Direction),
             q_value = found$FDR)
}))))
"""


def target() -> AnnData:
    adata = cohorts.target(None, repeated=True)
    clinical = pd.read_csv(cohorts.DATA / "target_aml" / "samples.tsv", sep="\t", index_col=0)
    adata.obs["fusion"] = clinical["Primary Cytogenetic Code"]
    return adata


def beside_scanpy(name: str, counts: AnnData) -> None:
    """One group against the other. scanpy tests every gene, so on logarithms we do too."""
    counts.obs["side"] = pd.Categorical(np.where(np.arange(counts.n_obs) % 3, "a", "b"))

    def in_scanpy(adata: AnnData) -> None:
        sc.tl.rank_genes_groups(adata, "side", groups=["b"], reference="a", method="wilcoxon")

    def logged() -> AnnData:
        adata = counts.copy()
        sc.pp.normalize_total(adata, target_sum=1e6)
        sc.pp.log1p(adata)
        return adata

    def ours(adata: AnnData, filter_genes: bool) -> float:
        return seconds(
            lambda: aml.tl.differential(adata, "side", "b", control="a", subject=False, filter_genes=filter_genes)
        )

    logs = logged()
    peer = seconds(lambda: in_scanpy(logs))
    compare(f"{name}, from logarithms", ours(logs, False), "rank_genes_groups", peer)
    compare(f"{name}, from counts", ours(counts, True), "with normalize_total and log1p", peer + seconds(logged))


def chapter(adata: AnnData) -> None:
    """Whole runs in one process, with drawing and writing."""
    adata = adata[:200].copy()
    adata.obs["side"] = np.where(adata.obs["fusion"].isin(["t(8;21)", "inv(16)"]), "CBF", "other")
    without = [step for step in STEPS if step.chapter != "What differs"]
    with tempfile.TemporaryDirectory() as folder:

        def timed(steps: list) -> float:
            options = Options(group="side", control="other", overwrite=True)
            return seconds(lambda: run(adata.copy(), Path(folder), options, steps=steps), 2)

        whole, rest = timed(STEPS), timed(without)
    print(f"run on 200 of TARGET's samples: {whole:.3g} s; without the chapter: {rest:.3g} s", flush=True)


def beside_camera(adata: AnnData, n_small: int = 10, n_null: int = 20) -> None:
    """On the real contrast, on 12 patients a side, and with its labels shuffled."""
    adata = adata[adata.obs["first_diagnosis_sample"] & adata.obs["fusion"].isin(["t(8;21)", "inv(16)"])].copy()
    rng = np.random.default_rng(0)
    real = (adata.obs["fusion"] == "t(8;21)").to_numpy(float)
    kinds = ["all patients", *["12 v 12"] * n_small, *["shuffled"] * n_null]
    labels = [real]
    for _ in range(n_small):
        place = pd.Series(rng.random(len(real))).groupby(real).rank()
        labels.append(np.where(place <= 12, real, np.nan))
    labels += [rng.permutation(real) for _ in range(n_null)]
    sets = aml.datasets.cgp()
    tested = aml.tl.differential(adata, **SIDES).dropna().index
    members = pd.DataFrame([(name, gene) for name in sets for gene in sets[name]], columns=["set", "gene"])
    members = members[members["gene"].isin(tested)].groupby("set").filter(lambda own: len(own) >= 5)
    tables = [plain_r(CAMERA, x=adata[:, tested].to_df().T, members=members, labels=np.transpose(labels))]
    for study, own in enumerate(labels, 1):
        adata.obs["side"] = own
        found = aml.tl.enrich(adata, aml.tl.differential(adata, "side", 1, control=0), sets)
        tables.append(found.rename_axis("set").reset_index().assign(study=study, test="enrich"))
    rows = []
    for (study, test), table in pd.concat(tables).groupby(["study", "test"]):
        passed = table[table["q_value"] < 0.05]
        best = passed.groupby("direction").head(10).set_index("set")["direction"]
        both = all(best.get(name) == side for name, side in PUBLISHED.items())
        rows.append((kinds[study - 1], test, len(passed), len(passed) > 0, both))
    columns = ["study", "test", "sets that pass", "any passes", "both published sets in the top ten"]
    print(pd.DataFrame(rows, columns=columns).groupby(columns[:2]).mean().to_string(), flush=True)


def main() -> None:
    warnings.simplefilter("ignore")
    beside_scanpy("200 simulated samples × 20,000 genes", aml.datasets.simulate_cohort(200, 20_000))
    adata = target()
    beside_scanpy(f"TARGET, 200 samples × {adata.n_vars:,} genes", adata[:200].copy())
    chapter(adata)
    beside_camera(adata)
