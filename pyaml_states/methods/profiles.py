"""A sample's log profile against a cohort's means and SDs."""

import numpy as np

from .._core.types import Array

SD_FLOOR = 0.25  # so that a gene that hardly varies in the cohort does not decide the distance
PRIOR_SAMPLES = 20  # a gene's own ratio of SDs weighs as much as the platform's at this many samples


def distances(mean: Array, sd: Array, values: Array) -> Array:
    """The root mean square z-score over the genes that each sample has. It overwrites the values."""
    values -= mean
    values *= 1 / (sd + SD_FLOOR)
    gaps = np.isnan(values)
    n_known = values.shape[1]
    if gaps.any():
        values[gaps] = 0
        n_known -= gaps.sum(axis=1)
    with np.errstate(invalid="ignore"):
        return np.sqrt(np.einsum("ij,ij->i", values, values) / n_known)


def held_out_distances(values: Array) -> Array:
    """Each sample's distance from the others."""
    found = []
    for row in range(len(values)):
        others = np.ma.masked_invalid(np.delete(values, row, axis=0))
        mean, sd = (figure.filled(np.nan) for figure in (others.mean(axis=0), others.std(axis=0, ddof=1)))
        found.append(distances(mean, sd, values[[row]])[0])
    return np.array(found)


def effective_count(mean: Array, sd: Array, n: int) -> Array:
    """(Σx)² / Σx² of n non-negative values: at most the number that are not 0, and near it if those are alike."""
    mean_square = np.square(mean) + np.square(sd) * (n - 1) / n
    return n * np.square(mean) / np.where(mean_square > 0, mean_square, np.inf)


def platform_slopes(own_sd: Array, target_sd: Array, n: int) -> Array:
    """Each gene's ratio of the target's SD to its own in n samples, shrunk towards the ratio of most genes."""
    ratios = np.log((target_sd + SD_FLOOR) / (own_sd + SD_FLOOR))
    varying = (own_sd > SD_FLOOR) & (target_sd > SD_FLOOR)
    common = np.median(ratios[varying]) if varying.any() else 0.0
    return np.exp(common + np.nan_to_num(ratios - common) * n / (n + PRIOR_SAMPLES))
