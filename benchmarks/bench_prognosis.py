"""Deconvolution beside libsvm, and the Cox screen beside R's bare fitting routine."""

import numpy as np
import pandas as pd
from sklearn.svm import NuSVR

import pyaml_states as aml
from tests.helpers import DAYS, matrix

from .timing import compare, layouts, r_seconds, seconds


def libsvm_loop(signature: np.ndarray, mixtures: np.ndarray) -> None:
    signature = (signature - signature.mean()) / signature.std(ddof=1)
    for y in mixtures:
        for nu in (0.25, 0.5, 0.75):
            NuSVR(kernel="linear", nu=nu).fit(signature, (y - y.mean()) / y.std(ddof=1))


def deconvolve(name: str, signature: pd.DataFrame, fractions: np.ndarray) -> None:
    """Simulated mixtures, as noisy as real ones, among 20,000 genes. The scale is not declared."""
    rng, n = np.random.default_rng(0), len(signature)
    values = rng.lognormal(4, 1.5, (len(fractions), 20_000))
    values[:, :n] = fractions @ signature.to_numpy().T * rng.lognormal(0, 1, (len(fractions), n))
    genes = [*signature.index, *(f"g{i}" for i in range(20_000 - n))]
    peer = seconds(lambda: libsvm_loop(signature.to_numpy(), values[:, :n]), 1)
    for layout, stored in layouts(values).items():
        ours = seconds(lambda stored=stored: aml.tl.deconvolve(matrix(stored, genes=genes), signature))
        compare(f"deconvolve, 451 samples stored {layout}, {name}", ours, "NuSVR loop", peer)


def main() -> None:
    rng = np.random.default_rng(1)
    deconvolve("HemLin9", aml.datasets.hemlin9(), aml.datasets.lsca_cohort("beataml").obsm["fractions"].to_numpy())
    wide = pd.DataFrame(rng.lognormal(4, 1, (547, 1)) * rng.lognormal(0, 1.2, (547, 22))).rename(index="m{}".format)
    deconvolve("547 × 22", wide, rng.dirichlet(np.full(22, 0.5), 451))

    cohort = aml.datasets.lsca_cohort("gse37642")
    cohort = cohort[cohort.obs["os_days"] > 0].copy()
    cohort.obsm["sets"] = x = pd.DataFrame(rng.normal(size=(cohort.n_obs, 3400)), cohort.obs_names)
    ours = seconds(lambda: aml.tl.cox_screen(cohort, **DAYS, use="sets"))
    setup = "library(survival); x <- as.matrix(x); y <- Surv(d$os_days, d$os_event); control <- coxph.control()"
    call = 'coxph.fit(x[, j, drop = FALSE], y, NULL, NULL, NULL, control, NULL, "efron", NULL)'
    peer = r_seconds(setup, f"for (j in seq(ncol(x))) {call}", x=x, d=cohort.obs)
    compare("cox_screen, 417 × 3,400", ours, "a loop of coxph.fit", peer)
