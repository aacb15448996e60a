"""GSVA's Gaussian kernel sums in linear time.

The bandwidth is a quarter of each gene's SD, so in z-scores all genes share one kernel. Each value is shared between
the two nearest points of a grid, the kernel is summed on the grid, and the sums are interpolated.

In one sample, thousands of genes can have the same sum, such as those with one read in the whole cohort. The smallest
error would move another gene past them all. So each gene's lowest value, which is its zeros, stays off the grid, and
the few sums that lie where genes crowd are computed exactly.
"""

import numpy as np
from scipy.special import ndtr

from ..._core.types import Array
from .._jit import fast_helper, helper, kernel
from .normal_table import PHI, steps_per_unit, table_index

PER_BANDWIDTH = 16  # points of the grid
REACH = 80  # points, beyond which the kernel is 0 or 1
# Values that lie far from the others give sums that are multiples of ½: at a gene's top, and in the middle for
# the zeros of a gene that has few reads.
CROWD_WIDTH = 0.01
TOP_REACH = 8
MIDDLE_REACH = 150  # below the middle; the crowds thin out with the distance


def _kernel_less_step() -> Array:
    gaps = np.arange(1, REACH + 1)
    # Sharing and interpolating each blur by a variance of 1/6, and R's table rounds towards 0 by 0.0005 on average.
    tail = ndtr(0.0005 - gaps / np.sqrt(PER_BANDWIDTH**2 - 1 / 3))
    return np.concatenate([-tail[::-1], [0], tail]).astype(np.float32)


_REST = _kernel_less_step()


def sums(x: Array, others: Array) -> Array:
    """For genes × samples, each value's sum of the kernel over its gene's ``others``. No gene may be constant there.

    A value that is one of the others gets the sum that it had among them. Any other is summed exactly.
    """
    totals = np.empty(x.shape)
    lowest = others.min(axis=1)
    steps = steps_per_unit(others)
    _interpolate(x, others, x is others, lowest, others.max(axis=1), steps, _REST, PHI, totals)
    _redo_crowded(x, others, lowest, steps, PHI, totals)
    return totals


@kernel
def _interpolate(
    x: Array,
    others: Array,
    same: bool,
    lowest: Array,
    highest: Array,
    steps: Array,
    rest: Array,
    table: Array,
    totals: Array,
) -> None:
    """A value that is off the grid gets NaN."""
    for gene in range(len(x)):
        row = x[gene]
        low = lowest[gene]
        on_grid = row > low
        if not same:
            for j in range(len(row)):
                on_grid[j] = on_grid[j] and row[j] in others[gene]
            if not on_grid.any():
                totals[gene] = np.nan
                continue
        scale = steps[gene] * PER_BANDWIDTH / 1000
        counts = np.zeros(int((highest[gene] - low) * scale) + 2)
        n_lowest = 0
        for value in others[gene]:
            place = (value - low) * scale
            point = np.uint32(place)
            n_lowest += value == low
            counts[point] += (value != low) - (place - point)
            counts[point + 1] += place - point
        wanted = np.zeros(len(counts), dtype=np.bool_)
        for j in range(len(row)):
            if on_grid[j]:
                point = np.uint32((row[j] - low) * scale)
                wanted[point] = wanted[point + 1] = True
        grid = _sum_on_grid(counts, wanted, rest)
        for j in range(len(row)):
            if not on_grid[j]:
                totals[gene, j] = np.nan
                continue
            place = (row[j] - low) * scale
            point = np.uint32(place)
            rest_of_sum = grid[point] + (place - point) * (grid[point + 1] - grid[point])
            totals[gene, j] = rest_of_sum + n_lowest * table[table_index((row[j] - low) * steps[gene])]


@fast_helper
def _sum_on_grid(counts: Array, wanted: Array, rest: Array) -> Array:
    padded = np.zeros(len(counts) + 2 * REACH, dtype=np.float32)
    for point in range(len(counts)):
        padded[np.uint32(point + REACH)] = counts[point]
    grid = np.zeros(len(counts))
    below = 0.0
    for point in range(len(counts)):
        if wanted[point]:
            near = np.float32(0)
            for gap in range(2 * REACH):
                near += padded[np.uint64(point + gap)] * rest[gap]
            grid[point] = below + counts[point] / 2 + near
        below += counts[point]
    return grid


@kernel
def _redo_crowded(x: Array, others: Array, lowest: Array, steps: Array, table: Array, totals: Array) -> None:
    n = others.shape[1]
    for gene in range(len(x)):
        row = x[gene]
        at_lowest = _exact_sum(others[gene], lowest[gene], steps[gene], table)
        for j in range(len(row)):
            total = totals[gene, j]
            if row[j] == lowest[gene]:
                totals[gene, j] = at_lowest
            elif np.isnan(total) or (abs(total - np.rint(2 * total) / 2) < CROWD_WIDTH and _may_crowd(total, n)):
                totals[gene, j] = _exact_sum(others[gene], row[j], steps[gene], table)


@helper
def _may_crowd(total: float, n: int) -> bool:
    return total > n - TOP_REACH or -1 < n / 2 - total < MIDDLE_REACH


@helper
def _exact_sum(row: Array, value: float, steps: float, table: Array) -> float:
    total = 0.0
    for other in row:
        total += table[table_index((value - other) * steps)]
    return total
