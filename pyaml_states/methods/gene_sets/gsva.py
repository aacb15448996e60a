"""GSVA's second step (Hänzelmann et al. 2013): a walk down each sample's genes, which turns only at a set's own."""

from typing import Any

import numpy as np

from ..._core.types import Array
from .._jit import fast_kernel
from .ranks import by_rows, rank, set_sums


def walk(members: Any, tau: float, max_diff: bool, abs_ranking: bool, statistics: Array) -> Array:
    """``statistics`` is samples × genes, from :func:`kcdf.transform`."""
    p, size = statistics.shape[1], np.diff(members.indptr)
    weights = np.abs(np.arange(p, 0, -1) - p / 2) ** tau
    fall, by_gene = 1 / np.where(size < p, p - size, np.nan), members.tocsc()
    starts, sets = by_gene.indptr.astype(np.uint32), by_gene.indices.astype(np.uint32)

    def score(part: Array) -> Array:
        places = rank(part)[1]
        with np.errstate(divide="ignore", invalid="ignore"):
            # In units of one step down, the walk after i genes is (what the set's genes have added) − i.
            rise = np.ascontiguousarray(1 / (set_sums(members, weights[places]) * fall))
        highest, lowest = np.empty(rise.shape), np.empty(rise.shape)
        _extremes(places, weights, starts, sets, rise, highest, lowest)
        high, low = (np.where(np.isfinite(rise), extreme * fall, np.nan) for extreme in (highest, lowest))
        if max_diff:
            return high - low if abs_ranking else high + low
        return np.where(high > -low, high, low)

    return by_rows(score, statistics)


@fast_kernel
def _extremes(
    places: Array, weights: Array, starts: Array, sets: Array, rise: Array, highest: Array, lowest: Array
) -> None:
    """All sets walk together: each gene, in order, moves those that hold it."""
    n_sets = rise.shape[1]
    order, state = np.empty(places.shape[1], dtype=np.uint32), np.empty((n_sets, 4))
    for row in range(len(places)):
        for gene in range(len(order)):
            order[places[row, gene]] = gene
        for s in range(n_sets):
            state[s, 0], state[s, 1], state[s, 2], state[s, 3] = 0.0, rise[row, s], 0.0, 0.0
        for place in range(len(order)):
            gene, weight = order[place], weights[place]
            for entry in range(starts[gene], starts[gene + 1]):
                s = sets[entry]
                before = state[s, 0] - place
                after = before + weight * state[s, 1]
                state[s, 0] = after + (place + 1)
                state[s, 2] = after if after > state[s, 2] else state[s, 2]
                state[s, 3] = before if before < state[s, 3] else state[s, 3]
        for s in range(n_sets):
            highest[row, s], lowest[row, s] = state[s, 2], state[s, 3]
