"""The inner loops of the search for a module, which a permutation test repeats hundreds of times.

``unit`` is features × samples, with each feature centred and of length 1, so that its products are correlations.
The modules' features lie end to end in one array, in which module i has the places from ``starts[i]`` to the next.
"""

import numpy as np

from ..._core.types import Array
from .._jit import fast_helper, fast_kernel
from .._tiles import Four, plus

LANES = 16  # rows are padded to a multiple of this, so that their loops need no scalar tail
BISECTIONS = 60  # values that these cannot part count as tied


@fast_kernel
def normalise(values: Array, columns: Array, unit: Array, lengths: Array) -> None:
    """Fill in ``unit`` from these columns, with zeros beyond them, and each feature's length once it is centred."""
    n = len(columns)
    number = unit.dtype.type
    present = np.zeros(unit.shape[1], dtype=unit.dtype)
    for j in range(n):
        present[j] = 1
    for feature in range(len(values)):
        first = values[feature, columns[0]]  # taken off, so that a constant becomes exactly 0
        for j in range(n):
            unit[feature, j] = values[feature, np.uint64(columns[j])] - first
    for feature in range(len(values)):
        total = squares = number(0)
        for j in range(len(present)):
            total += unit[feature, j]
        mean = total / number(n)
        for j in range(len(present)):
            unit[feature, j] -= mean * present[j]
            squares += unit[feature, j] * unit[feature, j]
        lengths[feature] = np.sqrt(squares)
    for feature in range(len(values)):
        scale = number(1 / lengths[feature] if lengths[feature] else 0)
        for j in range(len(present)):
            unit[feature, j] *= scale


@fast_kernel
def complete_linkage(likeness: Array, least: float, labels: Array) -> None:
    """Merge clusters, the closest first, while every pair in them is at least this alike. Overwrites ``likeness``.

    ``labels`` starts as 0, 1, 2, …. This is the nearest-neighbour chain, in which a cluster that has no neighbour
    close enough is done.
    """
    n = len(labels)
    chain = np.empty(n, dtype=np.int64)
    for i in range(n):
        likeness[i, i] = -1
    for start in range(n):
        length = 0
        while length or (labels[start] == start and likeness[start, _closest(likeness[start])] >= least):
            if not length:
                chain[0] = start
                length = 1
            a = chain[length - 1]
            b = _closest(likeness[a])
            if likeness[a, b] < least:
                length -= 1
            elif length > 1 and likeness[a, chain[length - 2]] >= likeness[a, b]:
                _merge(likeness, labels, chain[length - 2], a)
                length -= 2
            else:
                chain[length] = b
                length += 1


@fast_helper
def _closest(row: Array) -> int:
    top = row[0]
    for j in range(len(row)):
        top = max(top, row[j])
    best = len(row)
    for j in range(len(row)):
        best = min(best, j if row[j] == top else len(row))
    return best


@fast_helper
def _merge(likeness: Array, labels: Array, kept: int, gone: int) -> None:
    for j in range(len(labels)):
        likeness[kept, j] = min(likeness[kept, j], likeness[gone, j])
        labels[j] = kept if labels[j] == gone else labels[j]
    for j in range(len(labels)):
        likeness[j, kept] = likeness[kept, j]
        likeness[j, gone] = -1


@fast_kernel
def closest_outside(
    correlations: Array, rows: Array, members: Array, starts: Array, count: int, outside: Array, outside_starts: Array
) -> None:
    """List, for each module, the ``count`` features outside it with the largest ``|r|`` to each of its members.

    ``rows`` are the members' places in ``correlations``. A row is laid out as a grid: its largest values must lie in
    the columns with the highest peaks, so only those are searched.
    """
    n = correlations.shape[1]
    width = 4 * LANES * (1 + int(np.sqrt(n * count)) // (4 * LANES))
    height = 1 + n // width
    strength = np.empty(height * width, dtype=correlations.dtype)
    values = np.empty(max(width, height * count), dtype=correlations.dtype)
    features = np.empty(len(values), dtype=np.int64)
    columns = np.empty(width, dtype=np.int64)
    listed_for = np.zeros(n, dtype=np.int64)
    end = 0
    for module in range(len(starts) - 1):
        own = members[starts[module] : starts[module + 1]]
        wanted = min(count, n - len(own))
        for row in rows[starts[module] : starts[module + 1]]:
            _peaks(correlations[row], own, strength, values[:width], columns)
            _move_largest_to_front(values[:width], columns, wanted)
            for line in range(height):
                for i in range(wanted):
                    place = np.uint64(line * wanted + i)
                    features[place] = line * width + columns[i]
                    values[place] = strength[np.uint64(features[place])]
            _move_largest_to_front(values[: height * wanted], features, wanted)
            for feature in features[:wanted]:
                outside[end] = feature
                end += listed_for[feature] <= module
                listed_for[feature] = module + 1
        outside_starts[module + 1] = end


@fast_helper
def _peaks(r: Array, members: Array, strength: Array, peaks: Array, columns: Array) -> None:
    """Fill in the grid with ``|r|``, or −1 for a member or a place past the end; and each column's peak and number."""
    for j in range(len(r)):
        strength[j] = abs(r[j])
    strength[len(r) :] = -1
    for member in members:
        strength[member] = -1
    for j in range(len(peaks)):
        peaks[j] = -1
        columns[j] = j
    for start in range(0, len(strength), len(peaks)):
        for j in range(len(peaks)):
            value = strength[np.uint64(start + j)]
            peaks[j] = value if value > peaks[j] else peaks[j]


@fast_helper
def _move_largest_to_front(values: Array, items: Array, count: int) -> None:
    """Overwrite the first items with those of the ``count`` largest values, from −1 to 1. Bisection has no branches."""
    number = values.dtype.type
    low = number(-1)
    high = number(2)
    surplus = len(values) - count  # of those that reach low
    for _ in range(BISECTIONS):
        if not surplus:
            break
        middle = (low + high) * number(0.5)
        reached = np.int32(0)
        for j in range(len(values)):
            reached = np.int32(reached + (values[j] >= middle))
        enough = reached >= count
        low = middle if enough else low
        high = high if enough else middle
        surplus = int(reached) - count if enough else surplus
    end = np.uint64(0)
    for j in range(len(values)):
        keep = values[j] >= low
        if surplus and keep and values[j] < high:  # a tie
            surplus -= 1
            continue
        items[end] = items[j]
        end += np.uint64(keep)


@fast_kernel
def describe(
    spread: Array, unit: Array, members: Array, starts: Array, outside: Array, outside_starts: Array, out: Array
) -> None:
    """Fill in each module's mean SD, its mean ``|r|`` inside, and its mean ``|r|`` with the outside features."""
    for module in range(len(out)):
        own = members[starts[module] : starts[module + 1]]
        others = outside[outside_starts[module] : outside_starts[module + 1]]
        m = len(own)
        spreads = varying = 0.0
        for member in own:
            spreads += spread[member]
            varying += spread[member] > 0  # each correlates with itself
        out[module, 0] = spreads / m
        out[module, 1] = max(_total_strength(unit, own, own) - varying, 0.0) / (m * (m - 1))
        out[module, 2] = _total_strength(unit, own, others) / (m * len(others))


@fast_helper
def _total_strength(unit: Array, first: Array, second: Array) -> float:
    """The sum of ``|r|`` over all pairs, in 4 × 4 tiles that stay in registers."""
    zero = unit.dtype.type(0)
    total = 0.0
    for i in range(0, len(first), 4):
        a, b, c, d = _four_rows(unit, first, i)
        for j in range(0, len(second), 4):
            e, f, g, h = _four_rows(unit, second, j)
            with_a = with_b = with_c = with_d = (zero, zero, zero, zero)
            for k in range(unit.shape[1]):
                across = (unit[e, k], unit[f, k], unit[g, k], unit[h, k])
                with_a = plus(with_a, unit[a, k], across)
                with_b = plus(with_b, unit[b, k], across)
                with_c = plus(with_c, unit[c, k], across)
                with_d = plus(with_d, unit[d, k], across)
            total += _sizes(with_a) + _sizes(with_b) + _sizes(with_c) + _sizes(with_d)
    return total


@fast_helper
def _four_rows(unit: Array, features: Array, at: int) -> tuple[int, int, int, int]:
    """Past the last feature, the spare row of zeros with which ``unit`` ends."""
    spare = len(unit) - 1
    left = len(features) - at
    return (
        features[at],
        features[at + 1] if left > 1 else spare,
        features[at + 2] if left > 2 else spare,
        features[at + 3] if left > 3 else spare,
    )


@fast_helper
def _sizes(x: Four) -> float:
    return abs(x[0]) + abs(x[1]) + abs(x[2]) + abs(x[3])
