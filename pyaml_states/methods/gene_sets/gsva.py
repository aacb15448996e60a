"""GSVA's second step (Hänzelmann et al. 2013): a walk down each sample's genes, which turns only at a set's own.

So each set's places are sorted, and walked. The samples lie side by side, and take each step of that together.
"""

from math import ceil
from typing import Any

import numpy as np

from ..._core.types import Array
from .._jit import fast_helper, helper, in_threads, inline_kernel, kernel
from ..ranking import places_from_top

SIDE_BY_SIDE = 128  # samples, at the most
ROWS = 8  # that are ranked at a time
SETS = 256


def walk(members: Any, tau: float, max_diff: bool, abs_ranking: bool, statistics: Array) -> Array:
    """``statistics`` is samples × genes, from :func:`kcdf.transform`."""
    parts = np.array_split(statistics, ceil(len(statistics) / SIDE_BY_SIDE))
    both = np.concatenate([_extremes(members, tau, part) for part in parts], axis=1)
    high = both[0]
    low = both[1]
    if max_diff:
        return high - low if abs_ranking else high + low
    return np.where(high > -low, high, low)


def _extremes(members: Any, tau: float, statistics: Array) -> Array:
    """The walks' highest and lowest points, each as samples × sets."""
    n, p = statistics.shape
    weights = np.abs(np.arange(p, 0, -1) - p / 2) ** tau
    # Short integers and a round number of samples fill the processor's vectors.
    places = np.zeros((p, 32 * ceil(n / 32) if n > ROWS else n), dtype=np.uint16 if p <= 2**16 else np.uint32)

    def rank(rows: slice) -> None:
        places[:, rows] = places_from_top(statistics[rows]).T

    in_threads(rank, n, ROWS, "Ranking the genes")
    extremes = np.empty((members.shape[0], 2, n))

    def work(sets: slice) -> None:
        starts = members.indptr[sets.start : sets.stop + 1]
        _walk_sets(places, starts, members.indices, float(tau), weights, extremes[sets])

    in_threads(work, len(extremes), SETS, "Scoring gene sets")
    return extremes.transpose(1, 2, 0)


@kernel
def _walk_sets(places: Array, starts: Array, genes: Array, tau: float, weights: Array, extremes: Array) -> None:
    width = places.shape[1]
    for s in range(len(extremes)):
        size = starts[s + 1] - starts[s]
        own = np.empty((size, width), dtype=places.dtype)
        for i in range(size):
            gene = genes[starts[s] + i]
            for sample in range(width):
                own[i, sample] = places[gene, sample]
        _sort_columns(own.ravel(), size, width)
        _walk(own, tau, weights, extremes[s, 0], extremes[s, 1])


@helper
def _sort_columns(cells: Array, n: int, width: int) -> None:
    """Batcher's merge exchange on n rows. Which rows it compares never depends on their values."""
    top = 1
    while 2 * top < n:
        top *= 2
    run = top
    while run > 0:
        bound = top
        first = 0
        gap = run
        while gap > 0:
            for row in range(first, n - gap, 2 * run):
                upper = np.uint64(row * width)
                lower = np.uint64((row + gap) * width)
                for i in range(np.uint64(min(run, n - gap - row) * width)):
                    a = cells[upper + i]
                    b = cells[lower + i]
                    cells[upper + i] = min(a, b)
                    cells[lower + i] = max(a, b)
            gap = bound - run
            bound //= 2
            first = run
        run //= 2


@fast_helper
def _walk(places: Array, tau: float, weights: Array, highest: Array, lowest: Array) -> None:
    """One set, from its genes' rising places. Up, a step is a gene's share of the set's weight; down, all are alike."""
    n = len(highest)
    size = len(places)
    total = np.zeros(n)
    for i in range(size):
        for sample in range(n):
            total[sample] += _weight(places[i, sample], tau, weights)
    # In steps down, the walk stands at what the set's genes have added, less the other genes that it has passed.
    n_others = len(weights) - size
    rise = np.empty(n)
    added = np.empty(n)
    for sample in range(n):
        rise[sample] = n_others / total[sample]
        added[sample] = highest[sample] = lowest[sample] = 0.0
    for i in range(size):
        for sample in range(n):
            place = places[i, sample]
            before = added[sample] - place
            after = before + _weight(place, tau, weights) * rise[sample]
            added[sample] = after + place + 1
            highest[sample] = after if after > highest[sample] else highest[sample]
            lowest[sample] = before if before < lowest[sample] else lowest[sample]
    for sample in range(n):
        step = 1 / n_others if n_others > 0 and total[sample] > 0 else np.nan
        highest[sample] *= step
        lowest[sample] *= step


@inline_kernel
def _weight(place: int, tau: float, weights: Array) -> float:
    return abs(len(weights) / 2 - place) if tau == 1 else weights[place]  # the usual case is quicker computed
