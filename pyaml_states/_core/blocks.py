"""Row blocks of a dense, sparse, backed or Dask matrix, so that nothing above cares which it is."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from .errors import InputError
from .log import track
from .types import Array

T = TypeVar("T")
BLOCK_VALUES = 1 << 20
TILE_VALUES = 1 << 13
MAX_DENSE_VALUES = 600_000_000  # 10,000 samples × 60,000 genes, or 4.8 GB


def is_dask(matrix: Any) -> bool:
    return type(matrix).__module__.startswith("dask")


def in_memory(matrix: Any) -> bool:
    return isinstance(matrix, np.ndarray) or sparse.issparse(matrix)


def check_size(n_samples: int, n_features: int) -> None:
    if n_samples * n_features > MAX_DENSE_VALUES:
        raise InputError(
            f"This step needs the whole matrix in memory, and {n_samples:,} samples × {n_features:,} features is past "
            f"its limit of {MAX_DENSE_VALUES:,} values. Fit a subset of the samples and apply it to the rest with "
            "aml.Reference, or keep fewer genes."
        )


def dense(block: Any, columns: Array | None = None) -> Array:
    """A float64 copy, with infinities as missing."""
    if is_dask(block):
        block = block.compute()
    if columns is not None and isinstance(block, np.ndarray) and block.flags.c_contiguous:
        values = np.asarray(block.take(columns, axis=1), dtype=np.float64)  # indexing would turn the layout twice
    else:
        block = block if columns is None else block[:, columns]
        values = _by_row(np.asarray(block.toarray() if sparse.issparse(block) else block))
    if block.dtype.kind == "f" and (infinite := np.isinf(values)).any():
        values[infinite] = np.nan
    return values


def _by_row(block: Array) -> Array:
    """A float64 copy in C order. A matrix that is stored by gene is turned in tiles, which stay in the cache."""
    if block.flags.c_contiguous:
        return block.astype(np.float64)
    values = np.empty(block.shape)
    width = max(64, TILE_VALUES // len(block))
    for start in range(0, block.shape[1], width):
        values[:, start : start + width] = block[:, start : start + width]
    return values


def map_blocks(
    matrix: Any,
    func: Callable[[Any, slice], T],
    *,
    width: int | None = None,
    height: int = 1,
    description: str = "Reading",
) -> list[T]:
    """``func(block, rows)`` for each block of rows, in order; on the user's cluster for a Dask array.

    ``width`` is how many columns ``func`` makes dense, which sets the block's height, unless ``height`` is more.
    """
    height = max(height, BLOCK_VALUES // max(1, width or matrix.shape[1]))
    if is_dask(matrix):
        import dask

        matrix = matrix.rechunk({1: -1})
        starts = np.cumsum((0, *matrix.chunks[0]))
        shared = dask.delayed(func, traverse=False)
        tasks = [
            dask.delayed(_map_chunk)(chunk, shared, int(start), height)
            for chunk, start in zip(matrix.to_delayed().ravel(), starts, strict=False)
        ]
        return [result for chunk in dask.compute(*tasks) for result in chunk]
    if not in_memory(matrix):
        height = min(height, max(1, 16 * BLOCK_VALUES // matrix.shape[1]))  # a read from disk takes whole rows
    return _map_chunk(matrix, func, 0, height, description)


def _map_chunk(
    chunk: Any, func: Callable[[Any, slice], T], offset: int, height: int, description: str = "Reading"
) -> list[T]:
    if sparse.issparse(chunk):
        chunk = chunk.tocsr()
    n = chunk.shape[0]
    spans = [(start, min(start + height, n)) for start in range(0, n, height)]
    return [func(chunk[a:b], slice(offset + a, offset + b)) for a, b in track(spans, description)]
