"""Putting one sample, in any unit, on the scale of the built-in models. NaN stands for a gene that is not measured."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..._core.types import Array

MIN_ANCHORS = 20
SILENT = 0.15  # in log2(CPM + 1): a typical AML has about a tenth of a read per million
MIN_SILENT = 10
WELL_EXPRESSED = 5
# In log2, from the silent genes' background up to 32 CPM. Reads span more than 8; RMA intensities span 3 to 5.
ARRAY_RANGE = 6.5
LEAST_LIKENESS = 0.2  # the correlation with a typical AML, which any tissue passes
# Logarithms that are read as base 2 have a contrast of 1 if they are, ln 2 if they are natural, and 0.3 in base 10.
LEAST_CONTRAST = np.sqrt(np.log(2))


@dataclass(frozen=True)
class Baseline:
    """A typical AML, with an entry per gene."""

    typical: Array  # log2(CPM + 1)
    weight: Array  # the precision of an anchor, a gene that is well expressed; 0 for the others
    lengths: Array  # genes × 2: the centred log2 lengths of the median transcript, and of all the exons together

    @property
    def design(self) -> Array:
        """The ways in which a change of unit moves the genes' logarithms."""
        return np.column_stack([np.ones(len(self.typical)), self.lengths])


def normalise(baseline: Baseline, linear: Array) -> Array:
    """log2(CPM + 1), as if each sample had been counted as the typical one was.

    A sample's log ratios to the typical AML are regressed on gene length over the anchors, and the fit is divided out.
    Depth, a panel's total and division by length all lie in that fit, so the unit need not be known.
    """
    anchors = baseline.weight > 0
    design = baseline.design[anchors]
    values = linear[:, anchors]
    detected = values > 0
    ratios = np.log2(np.where(detected, values, 1) / (np.exp2(baseline.typical[anchors]) - 1))
    weights = detected * baseline.weight[anchors]

    products = (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)
    # The slopes have a standard normal prior, which matters only on a small panel.
    information = (weights @ products).reshape(-1, 3, 3) + np.diag([1e-12, 1, 1])
    coefficients = np.linalg.solve(information, ((weights * ratios) @ design)[..., None])[..., 0]

    levels = np.log2(linear.clip(0) * np.exp2(-coefficients @ baseline.design.T) + 1)
    levels[detected.sum(axis=1) < MIN_ANCHORS] = np.nan
    return levels


def background(baseline: Baseline, linear: Array) -> tuple[Array, Array]:
    """What each sample reads for a silent gene, and whether that looks like an array's background.

    A logarithm's pseudocount and a variance-stabilising transform leave a floor too, but one that many genes share.
    """
    silent = linear[:, baseline.typical < SILENT]
    lowest = np.fmin.reduce(silent, axis=1, initial=np.inf)
    n_lowest = np.sum(silent == lowest[:, None], axis=1)
    is_shared = (n_lowest > 2) & (n_lowest > 0.1 * np.sum(~np.isnan(silent), axis=1))
    floor = np.where(is_shared, lowest, np.nan_to_num(quantile(silent, 0.25, MIN_SILENT)))

    anchors = baseline.weight > 0
    strong = quantile(linear[:, anchors] * np.exp2(5 - baseline.typical[anchors]), 0.5, MIN_ANCHORS)
    return floor, ~is_shared & (strong < floor * 2**ARRAY_RANGE)


def is_transcriptome(baseline: Baseline, levels: Array) -> Array:
    """Whether the genes that are usually strong are strong here. Centred, shuffled and random values fail."""
    measured = ~np.isnan(levels)
    n = measured.sum(axis=1, keepdims=True).clip(1)
    own = np.nan_to_num(levels)
    own = (own - own.sum(axis=1, keepdims=True) / n) * measured
    usual = (baseline.typical - measured @ baseline.typical[:, None] / n) * measured
    spread = np.linalg.norm(own, axis=1) * np.linalg.norm(usual, axis=1)
    return np.sum(own * usual, axis=1) > LEAST_LIKENESS * spread


def contrast(baseline: Baseline, levels: Array) -> Array:
    """The slope of each sample's anchors on a typical AML's, allowing for gene length."""
    anchors = baseline.weight > 0
    scale = np.sqrt(baseline.weight[anchors])
    design = np.column_stack([baseline.typical, baseline.design])[anchors] * scale[:, None]
    values = levels[:, anchors] * scale
    slopes = np.full(len(levels), np.nan)
    for rows, measured in patterns(values):
        if measured.sum() >= MIN_ANCHORS:
            slopes[rows] = values[np.ix_(rows, measured)] @ np.linalg.pinv(design[measured])[0]
    return slopes


def quantile(values: Array, share: float, fewest: int) -> Array:
    """Of each row's measured values, or NaN if there are too few. NumPy's ``nanquantile`` loops over the rows."""
    n = np.sum(~np.isnan(values), axis=1)
    ordered = np.sort(values, axis=1)
    place = share * (n - 1).clip(0)
    rows = np.arange(len(values))
    below = ordered[rows, np.floor(place).astype(int)]
    above = ordered[rows, np.ceil(place).astype(int)]
    return np.where(n >= fewest, below + (above - below) * (place % 1), np.nan)


def patterns(levels: Array) -> Iterator[tuple[Array, Array]]:
    """The rows that have the same genes measured, with those genes. A cohort is usually one such group."""
    measured = ~np.isnan(levels)
    groups: dict[bytes, list[int]] = {}
    for row, packed in enumerate(np.packbits(measured, axis=1)):
        groups.setdefault(packed.tobytes(), []).append(row)
    for rows in groups.values():
        yield np.array(rows), measured[rows[0]]
