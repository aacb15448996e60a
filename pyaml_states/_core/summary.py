"""One pass over a matrix, for the facts from which its scale is judged."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from .blocks import dense, in_memory, map_blocks
from .types import Array

PROBE_ROWS = 32


@dataclass(frozen=True)
class Summary:
    totals: Array  # per sample, of absolute values: 0 marks an empty sample
    low: Array  # per gene
    high: Array
    integer: bool
    probe: Array  # the first few samples that are not empty

    @property
    def minimum(self) -> float:
        return float(np.fmin.reduce(self.low))

    @property
    def maximum(self) -> float:
        return float(np.fmax.reduce(self.high))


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


def summarize(matrix: Any) -> Summary:
    width = (
        max(1, matrix.nnz // matrix.shape[0])
        if sparse.issparse(matrix)
        else matrix.shape[1] // (1 if in_memory(matrix) else 8)
    )
    parts = map_blocks(matrix, _summarize_block, width=width, description="Checking the scale")
    totals, low, high, integer = zip(*parts, strict=True)
    all_totals = np.concatenate(totals)
    first = int(np.argmax(all_totals > 0))
    probe = dense(matrix[first : min(first + PROBE_ROWS, matrix.shape[0])])
    probe = probe[all_totals[first : first + len(probe)] > 0]
    return Summary(all_totals, np.fmin.reduce(low), np.fmax.reduce(high), all(integer), probe)


def _summarize_block(block: Any, _: slice) -> tuple[Array, Array, Array, bool]:
    totals = row_totals(block)
    if not (totals > 0).any():
        nothing = np.full(block.shape[1], np.nan, dtype=np.float32)
        return totals, nothing, nothing, True
    if (totals == 0).any():
        block = block[totals > 0]
    if sparse.issparse(block) and np.isfinite(block.data).all():
        low, high, values = dense(block.min(axis=0)).ravel(), dense(block.max(axis=0)).ravel(), block.data
    else:
        values = dense(block)
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    integer = block.dtype.kind != "f" or (is_integer(values[:1]) and is_integer(values))
    # Single precision halves what thousands of blocks hold; the ranges are only compared loosely.
    return totals, low.astype(np.float32), high.astype(np.float32), integer
