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
TILE_VALUES = 1 << 16  # few enough to stay in the cache
LONG_ROW = 4000  # values past which a loop over the rows costs next to nothing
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


def row_totals(block: Any, _: slice | None = None) -> Array:
    if sparse.issparse(block):
        block = abs(block).astype(np.float64)
        block.data[~np.isfinite(block.data)] = 0
        return np.asarray(block.sum(axis=1)).ravel()
    block = np.asarray(block)
    totals = (block if block.min(initial=0) >= 0 else np.abs(block)).sum(axis=1, dtype=np.float64)
    broken = ~np.isfinite(totals)
    totals[broken] = np.nansum(np.abs(dense(block[broken])), axis=1)
    return totals


def totals_and_tops(block: Any, _: slice) -> Array:
    """The two sizes that are quickest to take. Totals alone would not tell CPM from TPM."""
    if sparse.issparse(block):
        block = _packed(sparse.csr_array(block))
    block = np.asarray(block)
    if block.dtype in (np.float64, np.int32):
        # Numbers without a sign are in the order of their bits, so one pass finds the top and any sign or gap.
        tops = block.view(f"u{block.itemsize}").max(axis=1).view(block.dtype)
        if (np.isfinite(tops) & ~np.signbit(tops)).all():
            return np.column_stack([np.einsum("ij->i", block, dtype=np.float64), tops])
    tops = np.fmax.reduce(block, axis=1).astype(np.float64)
    broken = np.isinf(tops)
    tops[broken] = np.fmax.reduce(dense(block[broken]), axis=1)
    return np.column_stack([row_totals(block), tops])


def measure(matrix: Any, undo: Undo | None = None) -> Sizes:
    """Each sample's sizes, after ``undo`` has inverted a logarithm."""
    return Sizes(*np.concatenate(map_blocks(matrix, partial(_measure_block, undo), width=_width(matrix))).T)


def summarize(matrix: Any) -> Summary:
    by_gene = isinstance(matrix, np.ndarray) and np.isfortran(matrix) and matrix.shape[1] >= LONG_ROW
    if by_gene and (plain := _summarize_by_gene(np.asarray(matrix))):
        parts = [plain]
    else:
        parts = map_blocks(matrix, _summarize_block, width=_width(matrix), description="Checking the scale")
    rows, low, high = zip(*parts, strict=True)
    sizes = Sizes(*np.concatenate(rows).T)
    return Summary(sizes, np.fmin.reduce(low), np.fmax.reduce(high), _probe(matrix, sizes.totals))


def _width(matrix: Any) -> int:
    if sparse.issparse(matrix):
        return max(1, matrix.nnz // matrix.shape[0])
    return matrix.shape[1] if in_memory(matrix) else max(1, matrix.shape[1] // 8)


def probe_of(matrix: Any) -> Array:
    """A summary's probe, without the rest of it."""
    return _probe(matrix, np.concatenate(map_blocks(matrix, row_totals, width=_width(matrix))))


def _probe(matrix: Any, totals: Array) -> Array:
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
        values = _packed(sparse.csr_array(block))
    else:
        values = np.asarray(block.toarray() if sparse.issparse(block) else block)
    if undo is not None:
        values = undo(dense(values))
    elif values.dtype.kind != "f" or np.isinf(values).any():
        values = dense(values)
    positive = values > 0
    with np.errstate(invalid="ignore", divide="ignore"):
        bottom = np.fmin.reduce(np.abs(values / positive), axis=1, initial=np.inf)  # faster than a mask
    detected = positive.sum(axis=1, dtype=np.int32)
    tolerance = 0 if undo is None else ROUNDING
    whole = _are_whole(values[:, :100], tolerance)
    if whole.any():
        whole = _are_whole(values, tolerance)
    return np.column_stack([row_totals(values), detected, bottom, np.fmax.reduce(values, axis=1), whole])


def _are_whole(values: Array, tolerance: float) -> Array:
    gaps = np.rint(values)
    gaps -= values
    np.abs(gaps, out=gaps)
    return ~np.any(gaps > (tolerance * values if tolerance else 0), axis=1)


def _packed(block: sparse.csr_array) -> Array:
    """Each row's stored values, side by side, and then zeros."""
    lengths = np.diff(block.indptr)
    values = np.zeros((block.shape[0], max(1, lengths.max())), dtype=block.dtype)
    values[np.arange(values.shape[1]) < lengths[:, None]] = block.data[: block.indptr[-1]]
    return values


def _summarize_plain(values: Array) -> tuple[Array, Array, Array] | None:
    """The quick way, a sample at a time while it is in the cache; None if there is a gap, a sign or an empty sample."""
    rows = np.empty((len(values), len(Sizes._fields)))
    low = np.full(values.shape[1], np.inf)
    high = np.zeros(values.shape[1])
    for i, row in enumerate(np.ascontiguousarray(values, dtype=np.float64)):
        # Numbers without a sign are in the order of their bits, and zero less one is the greatest of those.
        bits = row.view(np.uint64)
        top = bits.max().view(np.float64)
        if not 0 < top < np.inf:
            return None
        least = bits.min()
        bottom = (least or (bits - 1).min() + 1).view(np.float64)
        detected = len(row) if least else np.count_nonzero(bits)
        whole = bottom % 1 == 0 and (row == np.rint(row)).all()
        rows[i] = row.sum(), detected, bottom, top, whole
        np.minimum(low, row, out=low)
        np.maximum(high, row, out=high)
    return rows, low.astype(np.float32), high.astype(np.float32)


def _summarize_by_gene(matrix: Array) -> tuple[Array, Array, Array] | None:
    """The same for a matrix that is stored gene by gene, a few genes at a time."""
    genes = matrix.T
    totals = np.zeros(len(matrix))
    detected = np.zeros(len(matrix))
    top = np.zeros(len(matrix), dtype=np.uint64)
    below = np.full(len(matrix), np.iinfo(np.uint64).max, dtype=np.uint64)
    whole = np.ones(len(matrix), dtype=bool)
    low, high = np.empty((2, len(genes)), dtype=np.float32)
    height = max(1, TILE_VALUES // len(matrix))
    for start in range(0, len(genes), height):
        span = slice(start, start + height)
        tile = np.asarray(genes[span], dtype=np.float64)
        bits = tile.view(np.uint64)
        np.maximum(top, bits.max(axis=0), out=top)
        if top.max() >= np.float64(np.inf).view(np.uint64):
            return None
        totals += tile.sum(axis=0)
        low[span] = bits.min(axis=1).view(np.float64)
        high[span] = bits.max(axis=1).view(np.float64)
        has_zeros = not low[span].all()
        detected += (bits > 0).sum(axis=0, dtype=np.int32) if has_zeros else len(tile)
        np.minimum(below, (bits - 1).min(axis=0) if has_zeros else bits.min(axis=0) - 1, out=below)
        if whole.any():
            whole &= (tile == np.rint(tile)).all(axis=0)
    if not top.all():
        return None
    return np.column_stack([totals, detected, (below + 1).view(np.float64), top.view(np.float64), whole]), low, high


def _summarize_block(block: Any, _: slice) -> tuple[Array, Array, Array]:
    if isinstance(block, np.ndarray) and block.shape[1] >= LONG_ROW and (plain := _summarize_plain(np.asarray(block))):
        return plain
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
        is_plain = isinstance(block, np.ndarray) and not np.isinf(block).any()
        values = np.asarray(block) if is_plain else dense(block)
        low = np.fmin.reduce(values)
        high = np.fmax.reduce(values)
    # Single precision halves what thousands of blocks hold; the ranges are only compared loosely.
    return rows, low.astype(np.float32), high.astype(np.float32)
