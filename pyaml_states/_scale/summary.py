"""One pass over a matrix, for the facts from which its scale is judged."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._core.blocks import dense, in_memory, map_blocks
from .._core.types import Array

PROBE_ROWS = 32
ROUNDING = 2e-5  # what a logarithm in single precision leaves of a whole number

Undo = Callable[[Array], Array]


class Sizes(NamedTuple):
    """Per sample: what shows later whether its values have changed, and in which way."""

    totals: Array  # of absolute values: 0 marks an empty sample
    detected: Array  # how many values are above zero
    bottom: Array  # the least of those
    top: Array
    whole: Array  # 1 if every value is a whole number

    def first(self, n: int) -> "Sizes":
        return Sizes(*(column[:n] for column in self))


@dataclass(frozen=True)
class Summary:
    sizes: Sizes
    low: Array  # per gene
    high: Array
    probe: Array  # a few samples that are not empty

    @property
    def minimum(self) -> float:
        return float(np.fmin.reduce(self.low))

    @property
    def maximum(self) -> float:
        return float(np.fmax.reduce(self.high))

    @property
    def integer(self) -> bool:
        return bool(self.sizes.whole.all())


def is_integer(values: Array) -> bool:
    return not (np.abs(values - np.rint(values)) > 0).any()


def probe_rows(matrix: Any) -> Array:
    return dense(matrix[: min(PROBE_ROWS, matrix.shape[0])])


def _row_totals(values: Array, least: float) -> Array:
    totals = (values if least >= 0 else np.abs(values)).sum(axis=1, dtype=np.float64)
    broken = ~np.isfinite(totals)
    totals[broken] = np.nansum(np.abs(dense(values[broken])), axis=1)
    return totals


def _totals_and_tops(block: Any, _: slice) -> Array:
    values = _packed(block) if sparse.issparse(block) else np.asarray(block)
    tops = np.fmax.reduce(values, axis=1).astype(np.float64)
    broken = np.isinf(tops)
    tops[broken] = np.fmax.reduce(dense(values[broken]), axis=1)
    return np.column_stack([_row_totals(values, values.min(initial=0)), tops])


def totals_and_tops(matrix: Any) -> Array:
    """The two sizes that are quickest to take. Totals alone would not tell CPM from TPM."""
    return np.concatenate(_each_block(matrix, _totals_and_tops)).T


def measure(matrix: Any, undo: Undo | None = None) -> Sizes:
    """Each sample's sizes, after ``undo`` has inverted a logarithm."""
    return Sizes(*np.concatenate(_each_block(matrix, partial(_measure_block, undo))).T)


def summarize(matrix: Any) -> Summary:
    rows, low, high = zip(*_each_block(matrix, _summarize_block), strict=True)
    sizes = Sizes(*np.concatenate(rows).T)
    return Summary(sizes, np.fmin.reduce(low), np.fmax.reduce(high), probe_of(matrix, sizes.totals))


def _each_block(matrix: Any, func: Callable[[Any, slice], Any]) -> list[Any]:
    width = matrix.shape[1] if in_memory(matrix) else matrix.shape[1] // 8
    if sparse.issparse(matrix):
        width = matrix.nnz // matrix.shape[0]
    if isinstance(matrix, np.ndarray) and np.isfortran(matrix):
        func = partial(_turned, func)
    return map_blocks(matrix, func, width=max(1, width), description="Checking the scale")


def _turned(func: Callable[[Any, slice], Any], block: Array, rows: slice) -> Any:
    """In a matrix that is stored gene by gene, a few samples lie scattered, so they are gathered once."""
    return func(dense(block), rows)


def probe_of(matrix: Any, totals: Array) -> Array:
    """From the least total to the greatest, so that the order of the samples decides nothing."""
    filled = np.flatnonzero(totals > 0)
    if len(filled) == 0:
        return np.empty((0, matrix.shape[1]))
    if not in_memory(matrix):  # scattered rows would read every chunk again
        rows = slice(int(filled[0]), min(int(filled[0]) + PROBE_ROWS, matrix.shape[0]))
        return dense(matrix[rows])[totals[rows] > 0]
    ranks = np.linspace(0, len(filled) - 1, min(PROBE_ROWS, len(filled))).round().astype(int)
    return dense(matrix[filled[np.argsort(totals[filled], kind="stable")[ranks]]])


def _measure_block(undo: Undo | None, block: Any, _: slice | None = None) -> Array:
    if sparse.issparse(block) and (undo is None or undo(np.zeros(1))[0] == 0):
        values = _packed(block)
    else:
        values = np.asarray(block.toarray() if sparse.issparse(block) else block)
    if undo is not None:
        values = undo(dense(values))
    elif values.dtype.kind != "f":
        values = dense(values)
    least = values.min(axis=1)  # NaN beside a gap
    top = np.fmax.reduce(values, axis=1)
    if undo is None and not (np.isfinite(least).all() and np.isfinite(top).all()):
        values = dense(values)  # infinities become gaps
        least = values.min(axis=1)
        top = np.fmax.reduce(values, axis=1)
    if (least > 0).all():
        detected, bottom = np.full(len(values), values.shape[1]), least
    else:
        detected, bottom = _above_zero(values)
    tolerance = 0 if undo is None else ROUNDING
    whole = _are_whole(values[:, :100], tolerance)
    if whole.any():
        whole = _are_whole(values, tolerance)
    return np.column_stack([_row_totals(values, least.min()), detected, bottom, top, whole])


def _above_zero(values: Array) -> tuple[Array, Array]:
    """How many such values each row has, and the least of them."""
    positive = values > 0
    with np.errstate(invalid="ignore", divide="ignore"):
        others_out = values / positive  # faster than a mask
    np.abs(others_out, out=others_out)
    return positive.sum(axis=1, dtype=np.int32), np.fmin.reduce(others_out, axis=1, initial=np.inf)


def _are_whole(values: Array, tolerance: float) -> Array:
    gaps = np.rint(values)
    gaps -= values
    np.abs(gaps, out=gaps)
    return ~np.any(gaps > (tolerance * values if tolerance else 0), axis=1)


def _packed(block: Any) -> Array:
    """Each row's stored values, side by side, and then zeros."""
    block = sparse.csr_array(block)
    lengths = np.diff(block.indptr)
    values = np.zeros((block.shape[0], max(1, lengths.max())), dtype=block.dtype)
    values[np.arange(values.shape[1]) < lengths[:, None]] = block.data[: block.indptr[-1]]
    return values


def _gene_ranges(values: Array) -> tuple[Array, Array]:
    return np.fmin.reduce(values), np.fmax.reduce(values)


def _summarize_block(block: Any, _: slice) -> tuple[Array, Array, Array]:
    rows = _measure_block(None, block)
    filled = rows[:, 0] > 0
    if not filled.any():
        nothing = np.full(block.shape[1], np.nan, dtype=np.float32)
        return rows, nothing, nothing
    if not filled.all():
        block = block[filled]
    if sparse.issparse(block) and np.isfinite(block.data).all():
        low = dense(block.min(axis=0)).ravel()
        high = dense(block.max(axis=0)).ravel()
    else:
        values = np.asarray(block) if isinstance(block, np.ndarray) else dense(block)
        low, high = _gene_ranges(values)
        if np.isinf(low).any() or np.isinf(high).any():
            low, high = _gene_ranges(dense(values))
    # Single precision halves what thousands of blocks hold; the ranges are only compared loosely.
    return rows, low.astype(np.float32), high.astype(np.float32)
