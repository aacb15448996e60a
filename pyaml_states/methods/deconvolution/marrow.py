"""The composition of a leukaemic marrow, from figures that were fitted once. Each sample is solved on its own."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from ..._core.types import Array
from . import intervals, quality, weighted

LEUKEMIC = ("LSPC-Quiescent", "LSPC-Primed", "LSPC-Cycle", "GMP-like", "ProMono-like", "Mono-like", "cDC-like")
NORMAL = ("Monocyte", "cDC", "T", "CTL", "NK", "B", "Plasma", "Erythroid")
TYPES = (*LEUKEMIC, *NORMAL)
# Normal monocytes and cDCs count with their leukaemic twins, so that maturity does not hang on telling them apart.
STAGES = {
    "LSPC-Quiescent": 0, "LSPC-Primed": 0, "LSPC-Cycle": 0, "GMP-like": 1 / 3, "ProMono-like": 2 / 3,
    "Mono-like": 1, "cDC-like": 1, "Monocyte": 1, "cDC": 1,
}  # fmt: skip
SHARE = len(TYPES)  # its place among the quantities
# Which twin a monocyte or a cDC is taken for depends on the laboratory, so the share's interval allows for either.
LEUKEMIC_TWINS = ("Mono-like", "cDC-like")
NORMAL_TWINS = ("Monocyte", "cDC")
MIN_MYELOID = 0.05  # with less, there is nothing whose maturity could be given
COMPRESSION = 0.63  # an array's low genes span less than this share of the log range that they have in sequencing
ARRAY_FLOOR = 5  # times that of sequencing, since an array cannot measure low genes
MIN_RANK_CORRELATION = 0.6
MIN_ARRAY_RANK_CORRELATION = 0.45  # probes differ in affinity, which no mixture explains
MIN_CONTRAST = 0.2

Platform = Literal["sequencing", "array", "unknown"]


@dataclass(frozen=True, eq=False)
class Figures:
    """What ``scripts/build_marrow_model.py`` fits. Quantities are the types, then the share and the maturity."""

    signature: Array  # genes × types, in UMIs per million
    factors: Array  # bring a gene's TPM in bulk sequencing to its UMIs in single cells
    precision: Array
    patterns: Array
    lengths: Array  # in kb, as in the fit
    floor: float
    penalty: Array
    log_levels: Array  # genes × evenly spaced quantiles, over sequenced marrows
    widths: Array  # of each quantity's interval
    patients: Array  # percentiles × quantities

    def of_genes(self, keep: Array) -> Self:
        per_gene = ("signature", "factors", "precision", "patterns", "lengths", "log_levels")
        return replace(self, **{name: getattr(self, name)[keep] for name in per_gene})


@dataclass(frozen=True)
class Estimate:
    fractions: Array
    rank_correlation: Array
    contrast_correlation: Array  # of arrays only
    is_array: Array


def estimate(figures: Figures, values: Array, *, platform: Platform = "sequencing") -> Estimate:
    """``values`` is samples × genes, linear and length-normalised."""
    values = values.clip(0)
    usable = np.all(np.isfinite(values), axis=1)
    usable[usable] = np.ptp(values[usable], axis=1) > 0
    is_array = usable & (platform == "array")
    if platform == "unknown":
        is_array[usable] = _has_background(values[usable], figures.log_levels)
    result = np.full((len(values), len(TYPES) + 2), np.nan)
    if (sequenced := usable & ~is_array).any():
        result[sequenced, :-1] = _fit(figures, values[sequenced] * figures.factors)
    if is_array.any():
        blunt = replace(figures, floor=ARRAY_FLOOR * figures.floor, precision=np.sqrt(figures.precision))
        mixtures = _as_if_sequenced(values[is_array], figures.log_levels) * figures.factors
        result[is_array, :-1] = found = _fit(blunt, mixtures)
        result[is_array, -1] = quality.contrast_correlation(blunt.signature, mixtures, found[:, :-1], blunt.floor)
    return Estimate(result[:, :-2], result[:, -2], result[:, -1], is_array)


def weights(figures: Figures, mixtures: Array) -> Array:
    """For mixtures that have been multiplied by the factors."""
    return weighted.solve(
        figures.signature,
        mixtures,
        floor=figures.floor,
        precision=figures.precision,
        patterns=figures.patterns,
        penalty=figures.penalty,
    )


def _fit(figures: Figures, mixtures: Array) -> Array:
    """The fractions, and then the rank correlation."""
    found = weights(figures, mixtures)
    with np.errstate(invalid="ignore"):
        fractions = found / found.sum(axis=1, keepdims=True)
    rank = quality.rank_correlation(figures.signature, mixtures, fractions)
    return np.column_stack([fractions, rank])


def _has_background(values: Array, log_levels: Array) -> Array:
    """Judged against the same genes in sequencing, since a table without its weak genes has no low values either."""
    lowest, middle = np.quantile(values, [0.05, 0.5], axis=1)
    usual_lowest, usual_middle = np.quantile(log_levels, [0.05, 0.5])
    return lowest > middle * np.exp(COMPRESSION * (usual_lowest - usual_middle))


def _as_if_sequenced(values: Array, log_levels: Array) -> Array:
    """Only the order of an array's genes is used: that undoes its background and its compressed range."""
    position = 0.5 + quality.centred_ranks(values) / values.shape[1]
    return np.exp(np.interp(position, np.linspace(0, 1, log_levels.size), np.sort(log_levels, axis=None)))


def reliable(found: Estimate) -> Array:
    """On arrays the rank correlation depends much on the platform, so the contrast between cell types must fit too."""
    array_fits = (found.rank_correlation >= MIN_ARRAY_RANK_CORRELATION) & (found.contrast_correlation >= MIN_CONTRAST)
    return np.where(found.is_array, array_fits, found.rank_correlation >= MIN_RANK_CORRELATION)


def quantities(fractions: Array) -> Array:
    """The fractions, then the leukaemic share, then the mean stage of the myeloid cells."""
    myeloid = fractions[:, [TYPES.index(name) for name in STAGES]]
    total = myeloid.sum(axis=1)
    maturity = myeloid @ np.array(list(STAGES.values())) / np.where(total >= MIN_MYELOID, total, np.nan)
    leukemic = fractions[:, : len(LEUKEMIC)].sum(axis=1)
    share = leukemic / (leukemic + fractions[:, len(LEUKEMIC) :].sum(axis=1))  # exactly 1 without normal cells
    return np.column_stack([fractions, share, maturity]).clip(0, 1)


def spans(values: Array) -> tuple[Array, Array]:
    """The quantities, twice: with the share as if all monocytes and cDCs were normal, and as if all were leukaemic."""
    least = values.copy()
    most = values.copy()
    least[:, SHARE] -= values[:, [TYPES.index(name) for name in LEUKEMIC_TWINS]].sum(axis=1)
    most[:, SHARE] += values[:, [TYPES.index(name) for name in NORMAL_TWINS]].sum(axis=1)
    return least, most


def limits(values: Array, widths: Array) -> tuple[Array, Array]:
    least, most = spans(values)
    return intervals.bounds(least, widths)[0], intervals.bounds(most, widths)[1]


def percentiles(values: Array, patients: Array) -> Array:
    """Each column's place among the patients' quantiles. A fraction of 0, which many have, takes their middle."""
    grid = np.linspace(0, 100, len(patients))
    places = [
        np.where(column == 0, grid[quantiles <= 0].max(initial=0) / 2, np.interp(column, quantiles, grid))
        for column, quantiles in zip(values.T, patients.T, strict=True)
    ]
    return np.column_stack(places)
