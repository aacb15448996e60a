"""Compiled algebra for the solvers' small dense systems. A design has a row per unknown and a column per gene."""

import numpy as np

from ..._core.types import Array
from .._jit import fast_helper
from .._tiles import plus

_LANES = 32
_CACHE_LINE = 64  # bytes


def padded(rows: Array) -> Array:
    """With zeros up to whole tiles of rows and whole vectors of genes, as :func:`weighted_gram` needs."""
    out = aligned_zeros(len(rows) + -len(rows) % 4, rows.shape[1] + -rows.shape[1] % _LANES)
    out[: len(rows), : rows.shape[1]] = rows
    return out


def aligned_zeros(n_rows: int, n_columns: int) -> Array:
    """Starting on a cache line, so that no vector straddles two."""
    store = np.zeros(n_rows * n_columns + _CACHE_LINE)
    first = -store.ctypes.data % _CACHE_LINE // store.itemsize
    return store[first : first + n_rows * n_columns].reshape(n_rows, n_columns)


@fast_helper
def advance(values: Array, change: Array, step: float) -> None:
    for g in range(len(values)):
        values[g] += step * change[g]


@fast_helper
def project(design: Array, values: Array, out: Array, rows: int) -> None:
    tiled = rows - rows % 4
    for j in range(0, tiled, 4):
        t0 = t1 = t2 = t3 = 0.0
        for g in range(len(values)):
            t0 += design[j, g] * values[g]
            t1 += design[j + 1, g] * values[g]
            t2 += design[j + 2, g] * values[g]
            t3 += design[j + 3, g] * values[g]
        out[j], out[j + 1], out[j + 2], out[j + 3] = t0, t1, t2, t3
    for j in range(tiled, rows):
        total = 0.0
        for g in range(len(values)):
            total += design[j, g] * values[g]
        out[j] = total


@fast_helper
def combine(design: Array, factors: Array, out: Array, rows: int) -> None:
    """The rows that do not fill a tile of four come first, and start the sums."""
    odd = rows % 4
    for g in range(len(out)):
        out[g] = factors[0] * design[0, g] + factors[1] * design[1, g] if odd >= 2 else 0.0
    if odd % 2:
        advance(out, design[odd - 1], factors[odd - 1])
    for j in range(odd, rows, 4):
        f0, f1, f2, f3 = factors[j], factors[j + 1], factors[j + 2], factors[j + 3]
        for g in range(len(out)):
            out[g] += f0 * design[j, g] + f1 * design[j + 1, g] + f2 * design[j + 2, g] + f3 * design[j + 3, g]


@fast_helper
def weighted_gram(design: Array, weight: Array, out: Array, rows: int) -> None:
    """The lower triangle of design · diag(weight) · designᵀ, in 4 × 4 tiles that stay in registers."""
    for i in range(0, rows, 4):
        if rows - i <= 2:
            _last_two_rows(design, weight, out, i)
            return
        for j in range(0, i + 1, 4):
            first = second = third = fourth = (0.0, 0.0, 0.0, 0.0)
            for g in range(len(weight)):
                w = weight[g]
                across = (w * design[j, g], w * design[j + 1, g], w * design[j + 2, g], w * design[j + 3, g])
                first = plus(first, design[i, g], across)
                second = plus(second, design[i + 1, g], across)
                third = plus(third, design[i + 2, g], across)
                fourth = plus(fourth, design[i + 3, g], across)
            for k in range(4):
                out[i, j + k] = first[k]
                out[i + 1, j + k] = second[k]
                out[i + 2, j + k] = third[k]
                out[i + 3, j + k] = fourth[k]


@fast_helper
def _last_two_rows(design: Array, weight: Array, out: Array, i: int) -> None:
    for j in range(0, i + 1, 4):
        first = second = (0.0, 0.0, 0.0, 0.0)
        for g in range(len(weight)):
            across = (design[j, g], design[j + 1, g], design[j + 2, g], design[j + 3, g])
            first = plus(first, weight[g] * design[i, g], across)
            second = plus(second, weight[g] * design[i + 1, g], across)
        for k in range(4):
            out[i, j + k] = first[k]
            out[i + 1, j + k] = second[k]


@fast_helper
def cholesky(matrix: Array, m: int) -> None:
    """In place, with reciprocals on the diagonal. A pivot lost to rounding freezes its direction and not the solver."""
    for j in range(m):
        value = matrix[j, j]
        for t in range(j):
            value -= matrix[j, t] * matrix[j, t]
        pivot = 1 / np.sqrt(value) if value > 1e-15 * matrix[j, j] else 0.0
        matrix[j, j] = pivot
        for i in range(j + 1, m):  # a column's entries do not wait for one another
            value = matrix[i, j]
            for t in range(j):
                value -= matrix[i, t] * matrix[j, t]
            matrix[i, j] = value * pivot


@fast_helper
def substitute(factor: Array, values: Array, m: int) -> None:
    for i in range(m):
        value = values[i]
        for t in range(i):
            value -= factor[i, t] * values[t]
        values[i] = value * factor[i, i]
    for i in range(m - 1, -1, -1):
        value = values[i]
        for t in range(i + 1, m):
            value -= factor[t, i] * values[t]
        values[i] = value * factor[i, i]
