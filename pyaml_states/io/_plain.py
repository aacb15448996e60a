"""A table of plain cells in even rows, read by pyarrow straight into the matrix."""

from collections.abc import Collection, Iterator
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from .._core.types import Array
from ._table import Table

BLOCK_BYTES = 1 << 20  # few enough to stay in the cache, since pyarrow converts a column at a time
BLOCK_ROWS = 400  # of short numbers, at the least: pyarrow pays for each column of each block


def parse_plain(
    table: Table, text: list[int], numeric: list[int], mark: str, gaps: Collection[str], *, compact: bool = False
) -> tuple[pd.DataFrame, Array] | None:
    """The columns of text and the block of numbers, or None if a cell or a row needs a closer look."""
    if all(row[i].isdigit() for row in table.head[:: 1 + len(numeric) // 100] for i in numeric):
        dtype = np.int32 if compact else float
        with suppress(pa.ArrowInvalid):  # whole numbers are read a third faster
            return _gather(table, _blocks(table, numeric, pa.int32(), mark, ()), text, numeric, dtype)
    with suppress(pa.ArrowInvalid):
        return _gather(table, _blocks(table, numeric, pa.float64(), mark, gaps), text, numeric, float)
    return None


def _blocks(
    table: Table, numeric: list[int], kind: pa.DataType, mark: str, gaps: Collection[str]
) -> Iterator[pa.RecordBatch]:
    types = dict.fromkeys(map(str, range(len(table.header))), pa.string()) | dict.fromkeys(map(str, numeric), kind)
    size = max(BLOCK_BYTES, BLOCK_ROWS * 3 * len(types))
    yield from csv.open_csv(
        pa.py_buffer(table.data)[table.body_start :],
        csv.ReadOptions(column_names=list(types), block_size=min(size, 1 << 30), use_threads=False),
        csv.ParseOptions(delimiter=table.separator),
        csv.ConvertOptions(column_types=types, null_values=list(gaps), decimal_point=mark),
    )


def _gather(
    table: Table, blocks: Iterator[pa.RecordBatch], text: list[int], numeric: list[int], dtype: type
) -> tuple[pd.DataFrame, Array] | None:
    n_lines = table.data.count(b"\n", table.body_start) + (not table.data.endswith(b"\n"))
    # Whichever side is shorter holds the samples, and each sample's values are wanted side by side.
    by_row = n_lines < len(numeric)
    values: Array = np.empty((n_lines, len(numeric)), dtype, order="C" if by_row else "F")
    cells: dict[int, list[str]] = {i: [] for i in set(range(len(table.header))) - set(numeric)}
    n_rows = 0
    for block in filter(len, blocks):
        numbers = block.select(numeric)
        tensor = numbers.to_tensor(null_to_nan=numbers.field(0).type == pa.float64(), row_major=by_row)
        values[n_rows : n_rows + len(block)] = tensor.to_numpy()
        n_rows += len(block)
        for position, column in cells.items():
            column += block[position].to_pylist()
    if any(map(_is_misquoted, cells.values())):
        return None
    return pd.DataFrame({i: cells[i] for i in text}, index=pd.RangeIndex(n_rows), dtype=object), values[:n_rows]


def _is_misquoted(cells: list[str]) -> bool:
    """A quotation mark that is left open swallows rows, and one after a space is not seen."""
    joined = "\0" + "\0".join(cells)
    return "\n" in joined or "\0 " in joined
