"""Tests of per-sample numbers and labels, and of genes."""

from collections.abc import Callable
from functools import partial

import numpy as np
from anndata import AnnData
from numpy.random import Generator

import pyaml_states as aml

from .. import designs
from ..designs import BALANCED, REPEATED, SHALLOW, SMALL, SPREAD, UNEQUAL, Design
from ..harness import Check
from . import _cached as cohorts

WIDE_FEW = Design((40, 5), spread=1.5)
THREE = Design((30, 15, 8), spread=1.5)
N_FEATURES = 5
N_GENES = 100
N_PLANTED = 10


def scored(design: Design, rng: Generator, cohort: AnnData | None = None) -> tuple[AnnData, np.ndarray]:
    """A study, by default of TARGET, and the log values of a few genes, in units of the cohort's SD."""
    if cohort is None:
        cohort = cohorts.target(200, repeated=True)
    adata = designs.draw(cohort, design, rng)
    genes = rng.choice(adata.n_vars, N_FEATURES, replace=False)
    spread = designs.logged(cohort.X, designs.scale_of(cohort))[:, genes].std(axis=0)
    return adata, designs.logged(adata.X, designs.scale_of(adata))[:, genes] / spread


def compare_groups(
    test: str, design: Design, shift: float, rng: Generator, planted: bool, source: Callable[[], AnnData] | None = None
) -> np.ndarray:
    adata, values = scored(design, rng, source and source())
    adata.obsm["scores"] = values + planted * shift * designs.last_group(adata)[:, None]
    table = aml.tl.compare_groups(adata, "group", use="scores", test=test, subject="subject")
    return table["p_value"][(table["comparison"] == "all") | (len(design.sizes) == 2)].to_numpy()


def compare_visits(test: str, sizes: tuple[int, int, int], shift: float, rng: Generator, planted: bool) -> np.ndarray:
    """Patients with two real samples, in a random order, and others with only the first or the second visit."""
    cohort = cohorts.target(200, repeated=True)
    patients = cohort.obs.groupby("subject", observed=True).indices
    own = [rng.permutation(rows) for rows in patients.values()]
    twice = [own[i][:2] for i in rng.permutation(len(own)) if len(own[i]) > 1][: sizes[0]]
    once = rng.choice([rows[0] for rows in own if len(rows) == 1], sizes[1] + sizes[2], replace=False)
    rows = np.concatenate([*twice, once])
    visit = np.concatenate([np.tile([0, 1], sizes[0]), np.repeat([0, 1], sizes[1:])])
    values = designs.logged(cohort.X, "counts")[:, rng.choice(cohort.n_vars, N_FEATURES, replace=False)]
    values = (values / values.std(axis=0))[rows] + planted * shift * visit[:, None]
    adata = AnnData(obs=cohort.obs[["subject"]].iloc[rows].assign(visit=visit), obsm={"scores": values})
    return aml.tl.compare_groups(adata, "visit", use="scores", test=test, subject="subject")["p_value"].to_numpy()


def compare_skewed(test: str, rng: Generator, planted: bool) -> np.ndarray:
    adata = designs.draw(cohorts.tcga(), Design((30, 10)), rng)
    genes = rng.choice(adata.n_vars, N_FEATURES, replace=False)
    designs.plant_shift(adata, genes, planted * 4)
    adata.obsm["scores"] = adata.X[:, genes]
    return aml.tl.compare_groups(adata, "group", use="scores", test=test)["p_value"].to_numpy()


def compare_amounts(
    stretch: float, rng: Generator, planted: bool, source: Callable[[], AnnData] | None = None
) -> np.ndarray:
    """Linear values. The last group's are raised to the power ``stretch``, and scaled back to the cohort's mean."""
    cohort = source() if source else cohorts.target(200)
    is_counts = designs.scale_of(cohort) == "counts"
    values = cohort.X / cohort.X.sum(axis=1, keepdims=True) if is_counts else np.exp2(cohort.X)
    values = values[:, rng.choice(cohort.n_vars, N_FEATURES, replace=False)]
    stretched = values**stretch * values.mean(axis=0) / (values**stretch).mean(axis=0)
    adata = designs.draw(cohort, UNEQUAL, rng)
    rows = cohort.obs_names.get_indexer(adata.obs_names)
    fold = 4 if planted else 1
    adata.obsm["scores"] = np.where(designs.last_group(adata)[:, None], fold * stretched[rows], values[rows])
    return aml.tl.compare_groups(adata, "group", use="scores", test="anova")["p_value"].to_numpy()


def correlate(method: str, design: Design, slope: float, rng: Generator, planted: bool) -> np.ndarray:
    """Against the white cell count, which is very skewed, dealt out to the subjects at random."""
    adata, values = scored(design, rng)
    _, first, subject = np.unique(adata.obs["subject"].to_numpy(str), return_index=True, return_inverse=True)
    wbc = rng.permutation(adata.obs["wbc"].to_numpy()[first])[subject]
    adata.obs["wbc"] = wbc
    adata.obsm["scores"] = values + planted * slope * (wbc / wbc.std())[:, None]
    return aml.tl.correlate(adata, "wbc", use="scores", method=method, subject="subject")["p_value"].to_numpy()


def agreement(design: Design, rng: Generator, planted: bool) -> float:
    adata, values = scored(design, rng)
    adata.obsm["scores"] = values + planted * 1.5 * designs.last_group(adata)[:, None]
    aml.tl.pam(adata, use="scores", n_clusters=len(design.sizes))
    return aml.tl.agreement(adata, "pam", "group", subject="subject")["p_value"].iloc[0]


def differential(method: str, design: Design, rng: Generator, planted: bool) -> np.ndarray:
    adata = designs.draw(cohorts.target(N_GENES, repeated=True), design, rng)
    genes = rng.permutation(N_GENES)[: N_PLANTED if planted else None]
    if planted:
        designs.plant_shift(adata, genes, 2)
    subject = "subject" if design.repeated else False
    table = aml.tl.differential(adata, "group", "b", control="a", method=method, subject=subject)
    return table["p_value"].to_numpy()[genes]


def _check(tool: str, output: str, design: Design, trial: Callable[..., object], effect: str) -> Check:
    planted_runs = 200 if tool == "compare_groups" else 50
    return Check(tool, output, f"TARGET, {design}", trial, effect=effect, planted_runs=planted_runs)


SHIFTS = {BALANCED: 1.1, SMALL: 2.5, UNEQUAL: 1.8, REPEATED: 1.8, SHALLOW: 1.1, SPREAD: 1.7, WIDE_FEW: 2.5, THREE: 2}
BY_GENE = [("limma", SHALLOW), ("voom", UNEQUAL), ("edger", REPEATED)]
TESTS = {"rank": "rank p", "anova": "ANOVA p"}
CHECKS = [
    *(
        _check("compare_groups", output, design, partial(compare_groups, test, design, shift), f"{shift:g} SD")
        for test, output in TESTS.items()
        for design, shift in SHIFTS.items()
    ),
    *(
        Check("compare_groups", output, "TCGA, skewed, 30 v 10", partial(compare_skewed, test), effect="16-fold")
        for test, output in TESTS.items()
    ),
    *(
        Check("compare_groups", "ANOVA p", f"TARGET, linear, {name}", partial(compare_amounts, power), effect="4-fold")
        for name, power in (("40 v 5", 1), ("40 v 5, a longer tail", 1.5))
    ),
    *(
        Check("compare_groups", output, f"TARGET, {name}", partial(compare_visits, test, sizes, 1), effect="1 SD")
        for test, output in TESTS.items()
        for name, sizes in (("20 pairs", (20, 0, 0)), ("10 pairs, and 30 v 5 unpaired", (10, 30, 5)))
    ),
    *(
        _check("correlate", f"{method.title()} p", design, partial(correlate, method, design, slope), f"slope {slope}")
        for method in ("pearson", "spearman")
        for design, slope in {Design((8,)): 1.5, Design((16,), repeated=True): 1.0, SPREAD: 0.7}.items()
    ),
    *(
        _check("agreement", "p", design, partial(agreement, design), "1.5 SD in 5 scores")
        for design in (BALANCED, REPEATED, Design((60, 60, 60)))
    ),
    *(
        Check(
            "differential",
            f"{method} p",
            f"TARGET, {design}",
            partial(differential, method, design),
            effect="4-fold",
            planted_runs=10,
            quick=0,
        )
        for method, design in BY_GENE
    ),
]
