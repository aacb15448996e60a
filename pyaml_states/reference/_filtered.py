"""Telling genes that a file lacks because they were too weak to keep from those that its annotation lacks."""

import numpy as np

from .._core.types import Array
from ..pp import genes_of, translate
from ._cohort import Cohort

MIN_CONSERVED = 5000  # fewer are a panel, which lacks genes by design
MIN_WEAK_MISSING = 0.05
MIN_RATIO = 10  # of the share missing among weak genes to that among strong ones


def looks_filtered(cohort: Cohort, absent: Array) -> bool:
    """Every annotation has the genes that mouse and human share, so only a filter removes the weak ones of those."""
    if absent.sum() < MIN_WEAK_MISSING * MIN_CONSERVED / 5:
        return False
    pairs = genes_of("mouse").from_human
    conserved = _among(cohort, {*pairs, *pairs.values()})
    if conserved.sum() < MIN_CONSERVED:
        return False
    missing = absent[conserved][np.argsort(cohort.mean[conserved])]
    weak = missing[: len(missing) // 10].mean()
    strong = missing[len(missing) // 2 :].mean()
    return bool(weak >= MIN_WEAK_MISSING and weak >= MIN_RATIO * strong)


def too_weak(cohort: Cohort, absent: Array) -> Array:
    """The absent genes of a filtered file that any annotation would have."""
    return absent & _among(cohort, {*genes_of("human").entrez.values(), *genes_of("mouse").from_human.values()})


def _among(cohort: Cohort, symbols: set[str]) -> Array:
    return np.array([name in symbols for name in translate(cohort.genes.index.tolist())])
