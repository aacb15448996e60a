"""Finding the table in a file as people save it: separator, title rows, header and decimal mark."""

import csv
import io
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import pandas as pd

from .._core.errors import InputError, format_names
from .._core.text import is_missing, is_number
from ._source import FilePath, read_text

HEAD_ROWS = 200
HEAD_BYTES = 1 << 20  # of long rows, fewer are looked at
csv.field_size_limit(1 << 28)  # featureCounts lists every exon of a gene in one cell


@dataclass
class Table:
    name: str
    data: bytes
    separator: str
    header: list[str]
    head: list[list[str]]  # the first rows below the header, padded to its width
    header_line: int  # this and the next count lines from 0
    body_line: int

    @property
    def usual_decimal(self) -> str | None:
        return None if self.separator == ";" else "."

    @property
    def body_start(self) -> int:
        """Where the rows below the header begin in ``data``."""
        stream = io.BytesIO(self.data)
        return sum(map(len, islice(stream, self.body_line)))

    def body(self, **options: Any) -> pd.DataFrame:
        """The rows below the header, with columns numbered from 0."""
        stream = io.BytesIO(self.data)
        stream.seek(self.body_start)
        try:
            return pd.read_csv(stream, sep=self.separator, header=None, names=range(len(self.header)), index_col=False,
                               keep_default_na=False, skipinitialspace=self.separator != "\t", **options)  # fmt: skip
        except pd.errors.ParserError as error:
            self.check_widths()
            raise InputError(
                f"{self.name} cannot be read as a table; is a quotation mark left open? ({error})"
            ) from error

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row below the header, with its line number."""
        return ((first + 1, row) for first, _, row in _rows(self.data, self.separator) if first >= self.body_line)

    def without_rows(self, n_rows: int) -> "Table":
        """Without the first rows below the header."""
        line, _ = next(islice(self.rows(), n_rows, None))
        return replace(self, head=self.head[n_rows:], body_line=line - 1)

    def check_widths(self, *, short: bool = False) -> None:
        for line, row in self.rows():
            if any(row[len(self.header) :]) or (short and 1 < len(row) < len(self.header)):
                raise InputError(
                    f"Line {line} of {self.name} ({row[0][:40]!r}) has {len(row)} cells, but the header has "
                    f"{len(self.header)}. "
                    "Is the file cut short, or does a cell hold the separator without quotation marks?"
                )


def read_table(path: FilePath, sheet: str | None = None) -> Table:
    return find_table(read_text(path, sheet), Path(path).name)


def find_table(data: bytes, name: str, expected: Collection[str] = ()) -> Table:
    """The header is the first row with an ``expected`` name, in any letter case; or else the one that looks like it."""
    row_bytes = 1 + min(len(data), 8 * HEAD_BYTES) // (1 + data.count(b"\n", 0, 8 * HEAD_BYTES))
    n_rows = min(HEAD_ROWS, max(8, HEAD_BYTES // row_bytes))
    separator = _separator(data, min(60, n_rows))
    if separator is None:
        raise InputError(f"{name} holds no table: that needs a header and rows, with at least two columns.")
    rows = list(islice(_rows(data, separator), n_rows))
    named = (i for i, (*_, row) in enumerate(rows) if any(cell.strip().lower() in expected for cell in row[1:]))
    start = next(named, None) if expected else None
    if start is None:
        start = _header_position([row for *_, row in rows])
    header_line, body_line, header = rows[start]
    below = [row for *_, row in rows[start + 1 :]]
    if not below:
        raise InputError(f"{name} has a header but no rows.")
    width = Counter(len(row) for row in below).most_common(1)[0][0]
    if width == len(header) + 1 and any(row[-1] for row in below if len(row) == width):
        header = ["", *header]  # R leaves out the cell above the row names
    header = [cell.strip() for cell in header] + [""] * (width - len(header))
    header[0] = header[0].removeprefix("#").strip()
    head = [(row + [""] * len(header))[: len(header)] for row in below]
    table = Table(name, data, separator, header, head, header_line, body_line)
    if len(below[0]) > len(header):  # pandas would cut the rows to fit, or take their first cells as an index
        table.check_widths()
    return table


def check_unique(samples: list[str], where: str) -> None:
    if repeated := [name for name, n in Counter(samples).items() if n > 1]:
        raise InputError(f"{where} has more than one sample named {format_names(repeated)}. Give each its own name.")


def _rows(data: bytes, separator: str) -> Iterator[tuple[int, int, list[str]]]:
    """The rows that are not empty, each with its first line and the line after its last."""
    reader = csv.reader(
        (line.decode() for line in io.BytesIO(data)), delimiter=separator, skipinitialspace=separator != "\t"
    )
    first = 0
    for row in reader:
        if any(cell.strip() for cell in row):
            yield first, reader.line_num, row
        first = reader.line_num


def _separator(data: bytes, n_rows: int) -> str | None:
    """The separator that cuts the rows most evenly. Commas also come as decimal marks, so they rank late."""
    best = None
    best_share = 0.3
    for separator in "\t;,| ":
        widths = [len(row) for *_, row in islice(_rows(data, separator), n_rows) if not row[0].startswith(("#", "!"))]
        cut = [width for width in widths if width > 1]
        if len(cut) >= min(2, len(widths)) and cut:
            usual = Counter(cut).most_common(1)[0][0]
            share = (len(cut) + sum(width in (usual, usual - 1) for width in cut)) / (2 * len(widths))
            if share > best_share + (0.2 if best else 0):
                best = separator
                best_share = share
    return best


def _header_position(rows: list[list[str]]) -> int:
    filled = [sum(map(bool, map(str.strip, row))) for row in rows]
    wide = sorted(filled)[len(filled) * 3 // 4]
    comment = [row[0].lstrip().startswith("#") for row in rows]
    # A header names every column, except perhaps the first.
    full = [
        i for i, row in enumerate(rows) if filled[i] >= max(2, 0.8 * wide - 1) or (wide == 2 and not row[0].strip())
    ]
    start = next((i for i in full if not comment[i]), 0)

    def is_text(row: list[str]) -> bool:
        return not any(is_number(cell) or (cell.strip() and is_missing(cell)) for cell in row[1:])

    def heads_numbers(i: int) -> bool:
        columns = list(zip_longest(*rows[i + 1 : i + 11], fillvalue=""))[1:]
        return is_text(rows[i]) and any(
            2 * sum(map(is_number, cells)) > sum(not is_missing(cell) for cell in cells)
            for name, cells in zip(rows[i][1:], columns, strict=False)
            if name.strip()
        )

    while start + 2 < len(rows) and filled[start + 1] > filled[start] and heads_numbers(start + 1):
        start += 1  # a title that happens to fill a few cells
    if start - 1 in full and comment[start - 1] and start - 2 not in full and not is_text(rows[start]):
        return start - 1  # a header that is written as a comment
    return start
