"""How well fractions explain a sample, by measures that a few high genes cannot carry."""

import numpy as np
from scipy import special

from ..._core.types import Array
from ..ranking import doubled_ranks
from ..stats import standardize
from .weighted import typical_level

MIN_RANK_CORRELATION = 0.5


def correlation(first: Array, second: Array) -> Array:
    """Row by row."""
    return (standardize(first) * standardize(second)).sum(axis=1) / (first.shape[1] - 1)


def rank_correlation(signature: Array, mixtures: Array, fractions: Array) -> Array:
    """Spearman's ρ of each sample with its fit."""
    first = centred_ranks(fractions @ signature.T)
    second = centred_ranks(mixtures)
    with np.errstate(invalid="ignore"):
        return _dot(first, second) / np.sqrt(_dot(first, first) * _dot(second, second))


def _dot(first: Array, second: Array) -> Array:
    return np.einsum("sg,sg->s", first, second)


def centred_ranks(values: Array) -> Array:
    """Within each row, less their mean; ties share theirs. NaN for a row with a gap. Much faster than ``rankdata``."""
    values = np.ascontiguousarray(values, dtype=np.float64)
    ranks = (doubled_ranks(values) - (values.shape[1] + 1)) / 2
    ranks[np.isnan(values).any(axis=1)] = np.nan
    return ranks


def least_rank_correlation(n_genes: int, n_types: int) -> float:
    """The ρ of a reliable fit. With few genes, it is what regression reaches on one unrelated sample in a hundred."""
    chance = special.betaincinv(n_types / 2, max(n_genes - n_types - 1, 1) / 2, 0.99)
    return max(MIN_RANK_CORRELATION, float(np.sqrt(chance)))


def log_ratios(signature: Array, mixtures: Array, fractions: Array, floor: float) -> tuple[Array, Array]:
    """The samples, brought to their fit's level, and the fit: both as log ratios to the average cell type."""
    fitted = fractions @ signature.T
    mixtures = mixtures.clip(0)
    with np.errstate(invalid="ignore", divide="ignore"):
        levelled = mixtures * np.square(np.sqrt(fitted).sum(axis=1) / np.sqrt(mixtures).sum(axis=1))[:, None]
    average = np.log(signature + floor).mean(axis=1)
    return np.log(levelled + floor) - average, np.log(fitted + floor) - average


def misfit(signature: Array, mixtures: Array, fractions: Array) -> Array:
    """The SD of each sample's log ratios to its fit."""
    observed, fitted = log_ratios(signature, mixtures, fractions, typical_level(signature))
    return (observed - fitted).std(axis=1)


def contrast_correlation(signature: Array, mixtures: Array, fractions: Array, floor: float) -> Array:
    """Does a sample differ from the average cell type as its fit does? Genes that are high everywhere do not count."""
    return correlation(*log_ratios(signature, mixtures, fractions, floor))
