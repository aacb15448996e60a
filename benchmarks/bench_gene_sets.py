"""GSVA, ssGSEA, FAIME and RXA-GSP, on simulated expression and the real CGP collection."""

from collections import Counter
from functools import partial

import gseapy
import numpy as np
import pandas as pd

import pyaml_states as aml
from r_shims.install import package_versions
from tests.helpers import TE, matrix, plain_gsva, samples

from .timing import compare, layouts, peak_bytes, r_seconds, seconds


def workload(n_samples: int) -> tuple[np.ndarray, list[str], dict[str, list[str]]]:
    """Counts of the 20,000 genes that CGP lists most often."""
    rng, sets = np.random.default_rng(0), aml.datasets.cgp()
    genes = [gene for gene, _ in Counter(gene for members in sets.values() for gene in members).most_common(20_000)]
    mean = rng.lognormal(5, 1.8, len(genes)) * rng.lognormal(0, 0.25, (n_samples, 1))
    return rng.poisson(rng.gamma(4, mean / 4)).astype(float), rng.permutation(genes).tolist(), sets


def gseapy_gsva(log: np.ndarray, genes: list[str], sets: dict[str, list[str]]) -> float:
    table = pd.DataFrame(log.T, genes).add_prefix("s")
    return seconds(lambda: gseapy.gsva(table, sets, min_size=5, max_size=5000, threads=1, outdir=None), 1)


def log_cpm(counts: np.ndarray) -> np.ndarray:
    return np.log2(counts / counts.sum(axis=1, keepdims=True) * 1e6 + 1)


def against_gseapy(log: np.ndarray, genes: list[str], sets: dict[str, list[str]]) -> None:
    peer = gseapy_gsva(log, genes, sets)
    scores = {}
    for layout, stored in layouts(log).items():
        for kcdf in ("gaussian", "binned"):
            adata = matrix(stored, genes=genes)
            ours = seconds(partial(aml.tl.gsva, adata, sets, kcdf=kcdf))
            compare(f"gsva, {kcdf}, 451 × 20,000 × 3,405 stored {layout}", ours, "gseapy", peer)
            scores[kcdf] = adata.obsm["gsva"].to_numpy()
    print(f"binned against exact: at most {np.abs(scores['binned'] - scores['gaussian']).max():.1g}")


def main() -> None:
    counts, genes, sets = workload(451)
    log = log_cpm(counts)
    against_gseapy(log, genes, sets)
    adata = matrix(log, genes=genes)
    table = pd.DataFrame(log[:41].T, genes).add_prefix("s")
    peer = 11 * seconds(lambda: gseapy.ssgsea(table, sets, min_size=5, max_size=5000, threads=1, outdir=None), 1)
    for tool in (aml.tl.ssgsea, aml.tl.faime):
        compare(tool.__name__, seconds(lambda tool=tool: tool(adata, sets)), "gseapy's ssGSEA (41 samples, × 11)", peer)
    for tool in (aml.tl.gsva, aml.tl.ssgsea, aml.tl.faime):
        print(
            f"{tool.__name__}: memory beyond the input is "
            f"{peak_bytes(lambda tool=tool: tool(adata, sets)) / log.nbytes:.2f} × the matrix"
        )
    subset, few = matrix(counts[:100], genes=genes), dict(list(sets.items())[:500])
    native, in_r = (
        seconds(lambda e=e: aml.tl.gsva(subset, few, kcdf="poisson", engine=e), n) for e, n in (("native", 3), ("r", 1))
    )
    compare("Poisson gsva, 100 × 20,000 × 500", native, "R's GSVA", in_r)
    against_bioconductor(log[:100], genes, sets)
    risk_draws()


def against_bioconductor(log: np.ndarray, genes: list[str], sets: dict[str, list[str]]) -> None:
    """Whichever GSVA is installed, by its own call. `scripts/test_bioc.sh` has a newer one than Debian 12."""
    adata = matrix(log, genes=genes)
    long = pd.DataFrame([(name, gene) for name, own in sets.items() for gene in own], columns=["name", "gene"])
    setup = 'loadNamespace("GSVA"); log <- t(x); sets <- split(s$gene, s$name)'
    peer = f"R's GSVA {package_versions(['GSVA'])['GSVA']}"
    for tool in (aml.tl.gsva, aml.tl.ssgsea):
        ours = seconds(lambda tool=tool: tool(adata, sets))
        in_r = r_seconds(setup, plain_gsva(tool.__name__), x=adata.to_df(), s=long)
        compare(f"{tool.__name__}, {len(log)} × 20,000 × 3,405", ours, peer, in_r)


def risk_draws() -> None:
    rng = np.random.default_rng(0)
    cohort = samples(time=rng.exponential(size=760), event=rng.random(760) < 0.7)
    cohort.obsm["faime"] = x = pd.DataFrame(rng.normal(size=(760, 3400)), cohort.obs_names).add_prefix("x")
    ours = seconds(lambda: aml.tl.rxa_gsp(cohort, x.columns[:3], x.columns[3:7], **TE, mask_obs=np.arange(760) < 518))
    setup = "library(survival); x <- as.matrix(x); y <- Surv(d$time, d$event == 'True'); train <- 1:518"
    loop = """for (draw in 1:2000) {
        sets <- sample(ncol(x), 7)
        beta <- sapply(sets, function(j) coef(coxph(y[train] ~ x[train, j])))
        survdiff(y[-train] ~ I(sweep(x[-train, sets], 2, colMeans(x[train, sets])) %*% beta > 0))
    }"""
    compare("rxa_gsp, 2,000 draws of 7 sets", ours, "the same loop in R", r_seconds(setup, loop, x=x, d=cohort.obs))
