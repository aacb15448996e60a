"""Normalisation between samples."""

import numpy as np

from .._core.types import Array


def quantile_normalize(values: Array) -> Array:
    """Give every row the mean distribution; ties share the value at their average rank."""
    from scipy.stats import rankdata

    reference = np.sort(values, axis=1).mean(axis=0)
    return np.interp(rankdata(values, axis=1), np.arange(1, values.shape[1] + 1), reference)
