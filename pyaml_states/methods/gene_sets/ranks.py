"""The two scores that need nothing but the ranks within each sample: FAIME and ssGSEA.

``values`` is samples × genes, and ``members`` a sparse 0/1 matrix of sets × genes.
"""

from collections.abc import Callable
from math import ceil
from typing import Any

import numpy as np

from ..._core.types import Array
from .._jit import in_threads
from ..ranking import doubled_ranks, places_from_top

ROWS = 16


def _by_rows(score: Callable[[Array], Array], values: Array) -> Array:
    n_parts = 2 * ceil(len(values) / (2 * ROWS))  # alike in size, so that no thread waits
    height = ceil(len(values) / n_parts)
    return np.concatenate(in_threads(lambda rows: score(values[rows]), len(values), height, "Scoring gene sets"))


def set_sums(members: Any, values: Array) -> Array:
    return (members @ np.ascontiguousarray(values.T)).T


def faime(members: Any, alpha: float, values: Array) -> Array:
    """The mean of r·exp(α(r/n − 1)) inside each set, less the mean outside. A missing value counts as 0."""
    n, size = values.shape[1], np.diff(members.indptr)
    outside = np.where(size < n, n - size, np.nan)
    possible = np.arange(2 * n + 1) / 2
    weight_of = possible * np.exp(alpha * (possible / n - 1))

    def score(part: Array) -> Array:
        ranks = doubled_ranks(part)
        weights = weight_of.take(ranks)
        weights -= weights.min(axis=1, keepdims=True)  # changes no score, and makes a constant sample's exactly 0
        inside = set_sums(members, weights)
        scores = inside / size - (weights.sum(axis=1, keepdims=True) - inside) / outside
        return np.where(ranks.any(axis=1, keepdims=True), scores, np.nan)

    return _by_rows(score, values)


def ssgsea(members: Any, alpha: float, values: Array) -> Array:
    """The sum of Barbie et al.'s walk, in closed form, on ranks truncated to integers as in R."""
    n, size = values.shape[1], np.diff(members.indptr)
    outside, powers = np.where(size < n, n - size, np.nan), np.arange(n + 1.0) ** alpha

    def score(part: Array) -> Array:
        places = places_from_top(part)
        weights, remaining = powers.take(doubled_ranks(part) // 2), (n - places).astype(float)
        with np.errstate(invalid="ignore"):
            inside = set_sums(members, weights * remaining) / set_sums(members, weights)
        scores = inside - (n * (n + 1) / 2 - set_sums(members, remaining)) / outside
        return np.where(np.ptp(part, axis=1, keepdims=True) > 0, scores, np.nan)

    return _by_rows(score, values)
