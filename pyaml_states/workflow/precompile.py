"""Filling the caches of numba and matplotlib, by using every compiled kernel once on a little simulated data."""

import warnings
from collections.abc import Iterator

import numpy as np
from matplotlib import font_manager

from .. import datasets, tl
from ..reference import Reference


def precompile() -> Iterator[str]:
    """Yields the name of each part once it is compiled."""
    parts = {
        "Deconvolution": _deconvolution,
        "Survival": _survival,
        "Gene sets": _gene_sets,
        "Networks": _networks,
        "State transition": _state_transition,
    }
    font_manager.get_font_names()
    for name, work in parts.items():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # they are about the simulated data
            work()
        yield name


def _deconvolution() -> None:
    tl.composition(datasets.simulate_marrow(4))
    tl.deconvolve(datasets.simulate_cohort(20), datasets.simulate_signature())


def _survival() -> None:
    adata = datasets.simulate_cohort()
    tl.score(adata, {adata.var_names[0]: 1})
    tl.cox(adata, ["score", "age"], time="os_months", event="os_status")
    tl.cox_screen(adata, time="os_months", event="os_status")
    tl.added_value(adata, "score", "age", time="os_months", event="os_status")


def _gene_sets() -> None:
    adata = datasets.simulate_cohort(40)
    sets = datasets.simulate_gene_sets()
    tl.faime(adata, sets)
    tl.ssgsea(adata, sets)
    tl.dnm(adata, "group", control="healthy", n_perm=20)
    tl.enrich(adata, adata.var_names[:100], sets)
    for kcdf in ("poisson", "binned", "gaussian"):
        tl.gsva(adata, sets, kcdf=kcdf)
    Reference.from_adata(adata).apply(datasets.simulate_cohort(20, rng=1), key_added="new")


def _networks() -> None:
    adata = datasets.simulate_cohort(20)
    genes = adata.var_names[:30]
    tl.group_ccc(adata, genes, "group", n_draws=2, n_perm=0)
    tl.sample_ccc(adata, genes)
    # A large cohort's networks are built another way.
    tl.sample_ccc(datasets.simulate_cohort(600), genes[:10])
    tl.ccc(np.abs(np.corrcoef(adata[:, genes].X.T)))


def _state_transition() -> None:
    tl.state_space(datasets.simulate_cohort(20), "group", control="healthy", select="mi", n_perm=0)
    mice = datasets.simulate_time_series(8, dosing=(8, 11))
    tl.fit_dynamics(mice, subject="subject", timepoint="time", x="x", disease_side="high", dosing=(8, 11))
    tl.time_to_leukemia(mice)
    tl.compare_schedules(mice, {"short": (4, 5)})
