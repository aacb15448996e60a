"""The two scores that need nothing but the ranks within each sample: FAIME and ssGSEA.

``values`` is samples × genes, and ``members`` a sparse 0/1 matrix of sets × genes.
"""

from collections.abc import Callable
from math import ceil
from typing import Any

import numpy as np

from ..._core.types import Array
from .._jit import in_threads, kernel
from ..ranking import doubled_ranks, ranks_and_places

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
    starts, genes = members.indptr.astype(np.uint64), members.indices.astype(np.uint32)

    def score(part: Array) -> Array:
        inside, remaining = np.empty((2, len(part), len(size)))
        _walk_sums(*ranks_and_places(part), powers, starts, genes, np.empty((n, 2)), inside, remaining)
        scores = inside - (n * (n + 1) / 2 - remaining) / outside
        return np.where(np.ptp(part, axis=1, keepdims=True) > 0, scores, np.nan)

    return _by_rows(score, values)


@kernel
def _walk_sums(
    ranks: Array, places: Array, powers: Array, starts: Array, genes: Array, pairs: Array, inside: Array, total: Array
) -> None:
    """For each sample and set, the steps that remain after its genes: their weighted mean, and their sum."""
    n = ranks.shape[1]
    for row in range(len(ranks)):
        for gene in range(n):  # side by side, so that a member costs one read from memory
            pairs[gene, 0] = powers[np.uint32(ranks[row, gene] >> 1)]
            pairs[gene, 1] = n - places[row, gene]
        for own in range(len(starts) - 1):
            weight = weighted = plain = 0.0
            for member in range(starts[own], starts[own + 1]):
                at = genes[member]
                weight += pairs[at, 0]
                weighted += pairs[at, 0] * pairs[at, 1]
                plain += pairs[at, 1]
            inside[row, own] = weighted / weight
            total[row, own] = plain
