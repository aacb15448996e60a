"""The disease axis, its landmarks, and the genes and sets that follow it."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.random import Generator

import pyaml_states as aml
from pyaml_states._core.types import Array

from .. import designs
from ..designs import BALANCED, REPEATED, SHALLOW, SMALL, SPREAD, Design
from ..harness import Check
from . import _cached as cohorts
from .gene_sets import measured_sets

Cohort = Callable[[], AnnData]
COHORTS: dict[str, Cohort] = {
    "TARGET": partial(cohorts.target, 500, repeated=True),
    "TCGA": cohorts.tcga,
    "GSE74246": partial(cohorts.gse74246, 500),
    "Bullinger": partial(cohorts.bullinger, 500),
    "Beat AML": cohorts.beataml,
}
WIDE_TARGET = partial(cohorts.target, 2000, repeated=True)
GROUPS = {"groupby": "group", "control": "a", "subject": "subject"}
OWN_AXIS = {"x": "x", "disease_side": "high", "subject": False}


@cache
def gene_sds(cohort: Cohort) -> Array:
    return designs.logged(cohort().X, designs.scale_of(cohort())).std(axis=0)


def plant_disease(adata: AnnData, cohort: Cohort, size: Array | float, rng: Generator) -> Array:
    """Move a fifth of the genes up or down in the last group, by ``size`` SDs: a number, or a column by sample."""
    genes = rng.choice(adata.n_vars, adata.n_vars // 5, replace=False)
    designs.plant_shift(adata, genes, size * rng.choice([-1, 1], len(genes)) * gene_sds(cohort)[genes])
    return genes


def separated(name: str, design: Design, size: float, rng: Generator, planted: bool) -> float:
    adata = designs.draw(COHORTS[name](), design, rng)
    if planted:
        plant_disease(adata, COHORTS[name], size, rng)
    aml.tl.state_space(adata, **GROUPS, n_perm=199, rng=rng)
    row = adata.uns["state_space"]["table"].iloc[0]
    return np.nan if row["separation"] == "untested" else row["separated"]


@cache
def scatter(name: str) -> Array:
    """Samples × 50 random directions through the real expression, each with an SD of 1."""
    cohort = COHORTS[name]()
    values = designs.logged(cohort.X, designs.scale_of(cohort))
    values = values[np.unique(cohort.obs["subject"].to_numpy(str), return_index=True)[1]]
    directions = values @ np.random.default_rng(0).normal(size=(values.shape[1], 50))
    return (directions - directions.mean(axis=0)) / directions.std(axis=0)


def along_axis(x: Array, **columns: Array) -> AnnData:
    return AnnData(obs=pd.DataFrame({"x": x, **columns}).rename(index=str))


def barrier(name: str, n: int, drift: float, rng: Generator, planted: bool) -> bool:
    """One group, evenly spread over ``drift`` SDs or, if planted, in two states."""
    place = 5 * (rng.random(n) < 0.4) if planted else drift * rng.random(n)
    adata = along_axis(place + rng.choice(scatter(name)[:, rng.integers(50)], n, replace=False))
    aml.tl.critical_points(adata, **OWN_AXIS, n_boot=0)
    return adata.uns["critical_points"]["barrier"] == "supported"


def recruited_barrier(combine: bool, rng: Generator, planted: bool) -> bool:
    """Controls at one end of a drift and patients at the other. If planted, 40% of the patients look healthy."""
    adata = designs.draw(COHORTS["TARGET"](), Design((15, 60)), rng)
    size = 3.0 * (rng.random((60, 1)) > 0.4) if planted else rng.uniform(1, 2, (60, 1))
    plant_disease(adata, COHORTS["TARGET"], size, rng)
    aml.tl.state_space(adata, **GROUPS, combine=combine, n_folds=0)
    aml.tl.critical_points(adata, n_boot=0)
    return adata.uns["critical_points"]["barrier"] == "supported"


def landmarks(direction: int, sizes: tuple[int, int], n_boot: int, rng: Generator) -> pd.DataFrame:
    ill = np.repeat([0, 1], sizes)
    noise = rng.choice(scatter("TARGET")[:, direction], len(ill)) + rng.normal(0, 0.05, len(ill))
    adata = along_axis(5 * ill + noise, ill=ill)
    aml.tl.critical_points(adata, **OWN_AXIS, groupby="ill", control=0, n_boot=n_boot, rng=rng)
    return adata.uns["critical_points"]["table"]


@cache
def true_landmarks(direction: int) -> Array:
    return landmarks(direction, (10_000, 10_000), 0, np.random.default_rng(0))["x"].to_numpy()


def landmarks_covered(sizes: tuple[int, int], rng: Generator, _planted: bool) -> Array:
    direction = int(rng.integers(10))
    table = landmarks(direction, sizes, 200, rng)
    return ((table["ci_low"] <= true_landmarks(direction)) & (true_landmarks(direction) <= table["ci_high"])).to_numpy()


def pathways(design: Design, column: str, rng: Generator, planted: bool) -> float:
    """The lowest value among the hallmark sets, or that of the set whose genes were raised."""
    adata = designs.draw(WIDE_TARGET(), design, rng)
    sets = measured_sets(WIDE_TARGET, aml.datasets.hallmark, 50)
    raised = rng.choice([name for name, genes in sets.items() if len(genes) >= 20])
    if planted:
        genes = adata.var_names.get_indexer(sets[raised])
        designs.plant_shift(adata, genes, 1.5 * gene_sds(WIDE_TARGET)[genes])
    aml.tl.state_space(adata, **GROUPS, combine=True, n_folds=0)
    found = aml.tl.pathway_vectors(adata, sets, n_perm=199, rng=rng)[column]
    return found[raised] if planted else found.min()


@cache
def true_axis() -> AnnData:
    adata = cohorts.gse74246(2000).copy()
    aml.tl.state_space(adata, "cell_type", control=["HSC", "MPP"], disease=["LSC", "Blast"], subject="subject")
    return adata


def random_pathways(rng: Generator, _planted: bool) -> float:
    adata = true_axis()
    sets = {str(size): list(rng.choice(adata.var_names, size, replace=False)) for size in range(10, 110, 5)}
    return aml.tl.pathway_vectors(adata, sets, n_perm=39, rng=rng)["q_value"].min()


def events(adata: AnnData, rng: Generator) -> pd.DataFrame | None:
    """None where there are no states to compare."""
    aml.tl.state_space(adata, **GROUPS, n_folds=5, n_perm=99, rng=rng)
    try:
        aml.tl.critical_points(adata, n_boot=0)
        return aml.tl.state_events(adata, method="limma")
    except aml.InputError:
        return None


def any_event(design: Design, rng: Generator, planted: bool) -> bool:
    """The axis is fitted to the labels and the states to the axis, so the whole chain is tried."""
    adata = designs.draw(COHORTS["TARGET"](), design, rng)
    if planted:
        plant_disease(adata, COHORTS["TARGET"], rng.uniform(0.5, 3, (design.sizes[-1], 1)), rng)
    table = events(adata, rng)
    return table is not None and called(table).any()


def called(table: pd.DataFrame) -> Array:
    return table[["early", "transition", "persistent", "leukemia_eigengene"]].eq(True).any(axis=1).to_numpy()


def false_events(rng: Generator, _planted: bool) -> float:
    """Beside a true disease, half of the genes are shuffled one by one. Their share of the genes that are called."""
    adata = designs.draw(COHORTS["Bullinger"](), Design((10, 30)), rng)
    plant_disease(adata, COHORTS["Bullinger"], rng.uniform(0.5, 3, (30, 1)), rng)
    shuffled = rng.random(adata.n_vars) < 0.5
    adata.X[:, shuffled] = rng.permuted(adata.X[:, shuffled], axis=0)
    aml.pp.set_scale(adata, "logratio")
    table = events(adata, rng)
    return np.nan if table is None else (called(table) & shuffled).sum() / max(1, called(table).sum())


AXES = [
    ("TARGET", Design((3, 30)), 1.0),
    ("TARGET", Design((2, 20)), 1.6),
    ("TARGET", SMALL, 1.7),
    ("TARGET", REPEATED, 0.8),
    ("TARGET", SHALLOW, 0.45),
    ("TARGET", SPREAD, 0.65),
    ("TARGET", Design((40, 5), spread=1.5), 1.0),
    ("TCGA", Design((5, 40)), 0.85),
    ("GSE74246", Design((5, 5), repeated=True), 0.7),
    ("Bullinger", Design((10, 20)), 0.6),
]
STATES = "two states 5 SD apart"
check = partial(Check, planted_runs=40, quick=1)
CHECKS = [
    *(
        check(
            "state_space",
            "separated",
            f"{name}, {design}",
            partial(separated, name, design, size),
            "verdict",
            f"a fifth of genes, {size:g} SD",
        )
        for name, design, size in AXES
    ),
    *(
        check("critical_points", "barrier", setting, partial(barrier, *study), "verdict", STATES)
        for setting, study in {
            "TCGA, 60 in one state": ("TCGA", 60, 0),
            "TARGET, 150 along a steady drift": ("TARGET", 150, 10),
        }.items()
    ),
    *(
        check(
            "critical_points",
            "barrier",
            f"TARGET, 15 v 60, {setting}",
            partial(recruited_barrier, combine),
            "verdict",
            "patients in two states",
        )
        for combine, setting in {False: "recruited at both ends of a drift", True: "a drift, combine=True"}.items()
    ),
    *(
        check("critical_points", "95% intervals", f"TARGET, {Design(n)}", partial(landmarks_covered, n), "interval")
        for n in ((8, 20), (30, 100))
    ),
    *(
        check("pathway_vectors", output, f"TARGET, {design}", partial(pathways, design, column), effect="a set, 1.5 SD")
        for output, column, design in (
            ("any q", "q_value", BALANCED),
            ("any q", "q_value", Design((5, 30))),
            ("any corrected p", "p_corrected", REPEATED),
        )
    ),
    check("pathway_vectors", "any q", "GSE74246's true groups, random sets", random_pathways),
    *(
        Check(
            "state_events",
            "any gene",
            f"TARGET, {design}",
            partial(any_event, design),
            "verdict",
            effect,
            quick=0,
            planted_runs=20,
        )
        for design, effect in {Design((10, 20)): "a fifth of genes", Design((2, 4)): "a fifth of genes"}.items()
    ),
    Check(
        "state_events", "share of false genes", "Bullinger, 10 v 30, a true disease", false_events, "verdict", quick=0
    ),
]
