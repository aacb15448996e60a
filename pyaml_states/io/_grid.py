"""A table's cells, parsed: columns of text and a block of numbers. Nothing here knows a sample from a gene."""

import re
import warnings
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, takewhile

import numpy as np
import pandas as pd

from .._core.errors import InputError, format_names, warn
from .._core.text import MISSING, decimal_mark, is_missing, is_number, to_numbers
from .._core.types import Array
from ._plain import parse_plain
from ._table import Table

WIDE = 1000  # columns past which parsing row by row beats pandas, which pays for each column
JUDGED_CELLS = 40  # of a column, to tell text from numbers
_NA_VALUES = frozenset(
    {spell(token) for token in MISSING for spell in (str.lower, str.upper, str.title)} | {"NaN", "NA_real_"}
)
_CHROMOSOME = re.compile(r"(chr)?([XYZW]|MT?|Un.*)|(GL|KI|JH|MU|CHR_|HG|HSCHR)\w+(\.\d+)?")


@dataclass(frozen=True)
class Grid:
    name: str
    header: list[str]
    text: pd.DataFrame  # its columns are positions in the header
    numeric: list[int]  # the positions of the columns of `values`
    values: Array  # floats, unless they were parsed as compact
    described: dict[str, list[str]] = field(default_factory=dict)  # rows of text under the header, at its width
    value_name: str = ""  # what a long table called its values

    @property
    def numeric_names(self) -> list[str]:
        return [self.header[i] for i in self.numeric]

    def rows(self, keep: Array) -> "Grid":
        return (
            self if keep.all() else replace(self, text=self.text[keep].reset_index(drop=True), values=self.values[keep])
        )

    def labels(self, position: int) -> pd.Series:
        """A column as text without padding; gaps are empty."""
        if position not in self._labels:
            cells = self.text[position] if position in self.text else _as_text(pd.Series(self.numbers(position)))
            self._labels[position] = pd.Series(list(map(str.strip, cells.fillna("").tolist())), dtype=object)
        return self._labels[position]

    def numbers(self, position: int) -> Array:
        return np.asarray(self.values[:, self.numeric.index(position)], dtype=float)

    def block(self, columns: list[int]) -> Array:
        """These columns of ``values``; not a copy, if they stand together."""
        if columns == list(range(columns[0], columns[-1] + 1)):
            return self.values[:, columns[0] : columns[-1] + 1]
        return self.values[:, columns]

    @cached_property
    def _labels(self) -> dict[int, pd.Series]:
        return {}


def parse(
    table: Table, as_text: Collection[int], decimal: str | None, *, described: bool = True, compact: bool = False
) -> Grid:
    """Columns that hold words become text, and so do those in ``as_text``. Empty, unnamed ones are left out."""
    used = filled_columns(table)
    text = [i for i in used if i in as_text or _holds_text(table, i)]
    numeric = sorted(set(used) - set(text))
    words = list(takewhile(lambda row: _is_words(row, numeric), table.head[:-1])) if described else []
    rows = {row[used[0]].strip() or f"row_{n + 1}": row for n, row in enumerate(words)}
    if words:  # Firehose's second header, or a row of groups
        warn(f"Rows {format_names(rows)} of {table.name} hold text, so they annotate the samples.")
        table = table.without_rows(len(words))
    mark = decimal or _decimal_mark(table, numeric)
    grid = _at_once(table, text, numeric, mark, compact)
    if grid is None:
        grid = (_by_row if len(numeric) > WIDE else _by_column)(table, text, numeric, mark)
        if grid.numeric and np.isnan(grid.values[:, -1]).any():
            table.check_widths(short=True)
    return replace(_without_fillers(grid), described=rows)


def from_frame(frame: pd.DataFrame, name: str, as_text: Collection[int]) -> Grid:
    frame = _with_numbers(frame, as_text)
    kinds = [dtype.kind for dtype in frame.dtypes]
    numeric = [i for i, kind in enumerate(kinds) if kind in "fiu" and i not in as_text]
    text = {i: _as_text(frame.iloc[:, i]).to_numpy() for i in sorted(set(range(len(kinds))) - set(numeric))}
    return Grid(
        name,
        [str(column) for column in frame.columns],
        pd.DataFrame(text, index=pd.RangeIndex(len(frame)), dtype=object),
        numeric,
        frame.iloc[:, numeric].to_numpy(np.float64, na_value=np.nan),
    )


def _with_numbers(frame: pd.DataFrame, as_text: Collection[int]) -> pd.DataFrame:
    """Transposing a table that has a column of names, in pandas or R, leaves its numbers as objects or text."""
    frame = frame.copy(deep=False)
    for i, dtype in enumerate(frame.dtypes):
        if i > 0 and dtype.kind == "O" and i not in as_text:
            with suppress(ValueError, TypeError):
                frame.isetitem(i, frame.iloc[:, i].to_numpy(object, na_value=np.nan).astype(np.float64))
    return frame


def note_numbers(cells: pd.Series) -> pd.Series:
    """A column of annotation as numbers. Cells that are none, or whose mark is in doubt, stop nothing."""
    has_commas = cells.dtype.kind not in "fiu" and cells.str.contains(r"^-?0,\d|,\d\d?$|,\d{4}").eq(True).any()
    return to_numbers(cells, "," if has_commas else ".")[0]


def filled_columns(table: Table) -> list[int]:
    return [i for i, name in enumerate(table.header) if name or any(row[i].strip() for row in table.head)]


def _holds_text(table: Table, column: int) -> bool:
    judged = table.head[: 1 if len(table.header) > WIDE else 3]
    if all(row[column].replace(".", "", 1).isdigit() for row in judged):
        return False
    cells = [row[column] for row in table.head[:JUDGED_CELLS] if not is_missing(row[column])]
    if all(map(is_number, cells[:3])):
        return False
    return sum(map(_is_value, cells)) < len(cells) / 2


def _without_fillers(grid: Grid) -> Grid:
    """Spacers, rules, comments and footnotes: rows with no number, and no cell that could be a name."""
    keep = np.ones(len(grid.values), bool)
    if grid.numeric:
        doubtful = np.isnan(grid.values[:, 0])
        keep[doubtful] = ~np.isnan(grid.values[doubtful]).all(axis=1)
    for row, cells in zip(np.flatnonzero(~keep), grid.text[~keep].fillna("").to_numpy(), strict=True):
        words = [cell.strip() for cell in cells if re.search(r"[^\W_]", cell)]
        keep[row] = bool(words) and not words[0].startswith(("#", "!")) and (len(words) > 1 or " " not in words[0])
    if not keep.any():
        raise InputError(f"{grid.name} has a header but no values.")
    return grid.rows(keep)


def _is_value(cell: str) -> bool:
    return is_number(cell) or cell.strip().lstrip("+-").lower() == "inf"


def _is_words(row: list[str], columns: list[int]) -> bool:
    if any(_is_value(row[i]) for i in columns):
        return False
    return sum(not is_missing(row[i]) for i in columns) > 1


def _as_text(column: pd.Series) -> pd.Series:
    cells = column.astype(object)
    if column.dtype.kind == "f":
        return cells.map(lambda cell: str(cell).removesuffix(".0"), na_action="ignore").astype(object)
    return cells.map(str, na_action="ignore").astype(object)


def _decimal_mark(table: Table, numeric: list[int]) -> str | None:
    columns = numeric[:: 1 + len(numeric) // WIDE]
    cells = [row[i] for row in table.head[: max(5, 4000 // (1 + len(columns)))] for i in columns]
    below = (row[i] for _, row in table.rows() for i in numeric if i < len(row))
    if sum(map(str.isdigit, cells)) < len(cells) / 2:
        mark = decimal_mark(cells, table.usual_decimal, table.name)
    else:  # among counts, 1.264 is as likely over a thousand as a fraction
        try:
            mark = decimal_mark(cells, None, table.name)
        except InputError:
            return decimal_mark(islice(below, 1_000_000), None, table.name)
    if mark is None and table.usual_decimal is None:  # no fraction yet: any further down must settle it
        return decimal_mark((cell for cell in below if not cell.isdigit()), None, table.name)
    return mark


def _by_column(table: Table, text: list[int], numeric: list[int], mark: str | None) -> Grid:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        body = table.body(
            dtype=dict.fromkeys(text, object), na_values=dict.fromkeys(numeric, _NA_VALUES), decimal=mark or "."
        )
    unparsed = [i for i, dtype in zip(numeric, body.dtypes[numeric], strict=True) if dtype.kind not in "fiu"]
    if unparsed:
        raw = table.body(dtype=object, usecols=unparsed)
        mark = mark or decimal_mark(raw.stack().dropna().unique(), table.usual_decimal, table.name)
    for i in unparsed:
        body[i], bad = to_numbers(raw[i], mark or ".")
        # Sorted chromosomes show their first X after thousands of rows, and a column of rare notes its first note.
        are_chromosomes = all(map(_CHROMOSOME.fullmatch, bad.unique())) and body[i].nunique() < 40
        if len(bad) and (are_chromosomes or body[i].isna().all()):
            body[i] = raw[i]
            text = sorted([*text, i])
            numeric = [other for other in numeric if other != i]
        elif len(bad):
            raise _not_a_number(table, bad.iloc[0], i, body.loc[bad.index[0], text])
    return Grid(table.name, table.header, body[text], numeric, body[numeric].to_numpy(np.float64))


def _at_once(table: Table, text: list[int], numeric: list[int], mark: str | None, compact: bool) -> Grid | None:
    if not numeric or table.separator in (" ", mark):
        return None
    parsed = parse_plain(table, text, numeric, mark or ".", _NA_VALUES, compact=compact)
    return parsed and Grid(table.name, table.header, parsed[0], numeric, parsed[1])


def _by_row(table: Table, text: list[int], numeric: list[int], mark: str | None) -> Grid:
    width = len(table.header)
    positions = np.array(numeric)
    labels: list[Array] = []
    values = np.empty((table.data.count(b"\n") + 1, len(numeric)))
    for _, row in table.rows():
        if len(row) != width:
            if any(row[width:]) or 1 < len(row) <= numeric[-1]:
                table.check_widths(short=True)
            row = (row + [""] * width)[:width]
        cells = np.array(row, dtype=object)
        numbers, bad = _row_numbers(cells[positions], mark, table)
        if len(bad):
            raise _not_a_number(table, bad.iloc[0], numeric[bad.index[0]], cells[text])
        values[len(labels)] = numbers
        labels.append(cells[text])
    return Grid(table.name, table.header, pd.DataFrame(labels, columns=text), numeric, values[: len(labels)])


def _row_numbers(cells: Array, mark: str | None, table: Table) -> tuple[Array, pd.Series]:
    none = pd.Series(dtype=object)
    if mark != ",":
        with suppress(ValueError):
            return cells.astype(np.float64), none
    with suppress(ValueError):
        swap = str.maketrans(",.", ".," if mark == "," else ",.")
        plain = "\0".join(cells).translate(swap).split("\0")
        return np.array(["nan" if cell in _NA_VALUES else cell for cell in plain], dtype=object).astype(float), none
    mark = mark or decimal_mark(cells, table.usual_decimal, table.name) or "."
    numbers, bad = to_numbers(pd.Series(cells, dtype=object), mark)
    return numbers.to_numpy(), bad


def _not_a_number(table: Table, cell: str, column: int, labels: Iterable[str]) -> InputError:
    return InputError(
        f"{table.name} has {cell!r} in column {table.header[column]!r}, row {' '.join(map(str, islice(labels, 2)))!r}, "
        "where a number belongs. Correct or empty that cell."
    )
