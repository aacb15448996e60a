"""Ranks within each row of samples × genes."""

import numpy as np

from .._core.types import Array
from ._jit import helper, kernel

MAX_MOVES = 16  # per gene


def doubled_ranks(values: Array) -> Array:
    """Rising ranks with ties averaged, times two so that they are whole; 0 if missing."""
    ranks = np.empty(values.shape, dtype=np.int32)
    _doubled_ranks(values, _sorted_keys(values), ranks)
    return ranks


def places_from_top(values: Array) -> Array:
    """From 0, with the earlier gene first in a tie."""
    places = np.empty(values.shape, dtype=np.int32)
    _places(_sorted_keys(values), places)
    return places


def ranks_and_places(values: Array) -> tuple[Array, Array]:
    """Both of the above, from one sort."""
    keys = _sorted_keys(values)
    ranks, places = np.empty((2, *values.shape), dtype=np.int32)
    _doubled_ranks(values, keys, ranks)
    _places(keys, places)
    return ranks, places


def _sorted_keys(values: Array) -> Array:
    """For each row, integers whose last bits list the genes from the highest value down, and then the missing ones.

    Sorting integers is several times as fast as ``argsort``. The first bits are the value's, so only values that
    differ in their last digits alone can be out of order afterwards.
    """
    keys = np.empty(values.shape, dtype=np.int64)
    for row, n_above in zip(keys, _pack(values, values.min(axis=1), keys), strict=True):
        row[:n_above].sort()
    unfinished = np.zeros(len(values), dtype=bool)
    _mend_order(values, keys, unfinished)
    for row in np.flatnonzero(unfinished):
        keys[row] = np.argsort(-values[row], kind="stable")
    return keys


@helper
def _gene_bits(n_genes: int) -> int:
    """A mask of the bits that hold a gene's position."""
    mask = 1
    while mask < n_genes:
        mask = 2 * mask + 1
    return mask


@kernel
def _pack(values: Array, lowest: Array, keys: Array) -> Array:
    """Half of a sample can be zeros. So the genes at its lowest value go last at once; returns how many others."""
    n = values.shape[1]
    mask = _gene_bits(n)
    n_above = np.empty(len(values), dtype=np.int64)
    last = np.empty(n, dtype=np.int64)
    for row in range(len(values)):
        own = keys[row]
        for gene in range(n):
            value = values[row, gene]
            bits = np.float64(abs(value)).view(np.int64)  # floats of one sign order as their bits do
            falling = -bits if value > 0 else bits
            own[gene] = (falling & ~mask) | gene
        above = np.uint64(0)
        for gene in range(n):
            last[np.uint64(gene) - above] = own[above] = own[gene]
            above += np.uint64(values[row, gene] != lowest[row])
        n_above[row] = above
        for i in range(n - n_above[row]):
            own[above + np.uint64(i)] = last[i]
    return n_above


@kernel
def _mend_order(values: Array, keys: Array, unfinished: Array) -> None:
    """By insertion. Marks the rows in which it gave up, since that would have taken too long."""
    n = values.shape[1]
    mask = _gene_bits(n)
    for row in range(len(values)):
        x = values[row]
        order = keys[row]
        moves = 0
        previous = np.inf
        for i in range(n):
            key = order[i]
            value = x[np.uint64(key & mask)]
            if not value > previous:
                previous = value
                continue
            j = i
            while j > 0 and x[order[j - 1] & mask] < value:
                order[j] = order[j - 1]
                j -= 1
            order[j] = key
            moves += i - j
            if moves > MAX_MOVES * n:
                unfinished[row] = True
                break


@kernel
def _places(keys: Array, places: Array) -> None:
    mask = _gene_bits(keys.shape[1])
    for row in range(len(keys)):
        for place in range(keys.shape[1]):
            places[row, np.uint64(keys[row, place] & mask)] = place


@kernel
def _doubled_ranks(values: Array, keys: Array, ranks: Array) -> None:
    """One pass finds where each tie starts, and one back where it ends: a loop over ties would branch at random."""
    n = values.shape[1]
    mask = _gene_bits(n)
    starts = np.empty(n, dtype=np.int32)
    for row in range(len(values)):
        x = values[row]
        order = keys[row]
        n_known = n
        while n_known > 0 and np.isnan(x[order[n_known - 1] & mask]):
            n_known -= 1
            ranks[row, order[n_known] & mask] = 0
        previous = np.nan
        start = 0
        for i in range(n_known):
            value = x[np.uint64(order[i] & mask)]
            starts[i] = start = max(start, i * (value != previous))
            previous = value
        end = n_known
        for i in range(n_known - 1, -1, -1):
            own = starts[np.uint64(i)]
            end = min(end, i + n * (own == start and i < n_known - 1))
            start = own
            ranks[row, np.uint64(order[np.uint64(i)] & mask)] = 2 * n_known - start - end
