"""The hierarchy of groups' co-expression networks."""

from functools import cache, partial

import numpy as np
from anndata import AnnData
from numpy.random import Generator

import pyaml_states as aml

from .. import designs
from ..designs import BALANCED, REPEATED, SHALLOW, SPREAD, Design
from ..harness import Check
from . import _cached as cohorts

N_GENES = 25
COHORTS = {
    "TARGET": partial(cohorts.target, 200, repeated=True),
    "Bullinger": partial(cohorts.bullinger, 200),
    "Beat AML": cohorts.beataml,
}


def group_test(cohort: str, design: Design, shifted: bool, rng: Generator, planted: bool) -> float:
    adata = designs.draw(COHORTS[cohort](), design, rng)
    genes = rng.choice(adata.n_vars, N_GENES, replace=False)
    if shifted:
        designs.plant_shift(adata, genes, rng.normal(0, 1.5, N_GENES))
    if planted:
        designs.plant_shift(adata, genes[:20], 2 * rng.normal(size=(designs.last_group(adata).sum(), 1)))
    options = {"n_draws": 1, "n_null": 2, "n_perm": 19, "subject": "subject", "rng": rng}
    return aml.tl.group_ccc(adata, adata.var_names[genes], "group", **options)["p_value"].iloc[0]


def genes_of(cohort: AnnData, panel: int) -> list[str]:
    return list(cohort.var_names[panel * N_GENES :][:N_GENES])


@cache
def whole_cohort(cohort: str, panel: int, n_samples: int) -> float:
    """What an interval should hold: the mean over draws of this size from all the cohort's patients."""
    adata = COHORTS[cohort]().copy()
    adata.obs["group"] = "all"
    options = {"n_samples": n_samples, "n_draws": 500, "n_null": 5, "n_perm": 0, "subject": "subject"}
    return aml.tl.group_ccc(adata, genes_of(adata, panel), "group", **options)["ccc_norm"].iloc[0]


def group_interval(cohort: str, size: int, rng: Generator, _planted: bool) -> np.ndarray:
    adata = designs.draw(COHORTS[cohort](), Design((size,)), rng)
    panel = int(rng.integers(4))
    row = aml.tl.group_ccc(adata, genes_of(adata, panel), "group", n_null=5, n_perm=0, rng=rng).iloc[0]
    return row["ci_low"] <= whole_cohort(cohort, panel, int(0.8 * size)) <= row["ci_high"]


STUDIES = {
    "Bullinger, 20 v 20, unequal means": ("Bullinger", BALANCED, True),
    "Bullinger, 50 v 50": ("Bullinger", Design((50, 50)), False),
    "Bullinger, 40 v 6": ("Bullinger", Design((40, 6)), False),
    **{f"TARGET, {design}": ("TARGET", design, False) for design in (REPEATED, SHALLOW, SPREAD)},
}
CHECKS = [
    *(
        Check(
            "group_ccc",
            "p",
            name,
            partial(group_test, *study),
            effect="20 of 25 genes linked",
            planted_runs=40,
            quick=1,
        )
        for name, study in STUDIES.items()
    ),
    *(
        Check("group_ccc", "95% interval", f"{name}, {size}", partial(group_interval, name, size), "interval", quick=0)
        for name, size in (("Bullinger", 20), ("TARGET", 8))
    ),
]
