"""The cells of a table of samples, as numbers, text and gaps."""

import re
from contextlib import suppress

import pandas as pd

from .._clinical import obs
from .._core.errors import InputError
from .._core.text import decimal_mark, is_number, to_numbers


def typed(cells: pd.DataFrame, where: str, decimal: str | None = None, usual: str | None = ".") -> pd.DataFrame:
    """Text columns with gaps as NaN, and as numbers where they are numbers."""
    columns = {name: _without_percent(obs.tidy(cells[name].astype(object))) for name in cells.columns}
    distinct = {name: column.dropna().unique() for name, column in columns.items()}
    numeric = [name for name, cells in distinct.items() if not obs.named_as_id(name) and _are_amounts(list(cells))]
    every_number = [cell for name in numeric for cell in distinct[name]]
    for name in numeric:
        # A column shows its own mark if it can; a list such as "8,21" elsewhere must not decide for it.
        own = decimal or _mark(list(distinct[name]), every_number, usual, f"column {name!r} of {where}")
        numbers, bad = to_numbers(columns[name], own)
        if bad.empty:
            whole = (numbers % 1 == 0).all() and numbers.abs().max() < 2**53
            columns[name] = numbers.astype("int64") if whole else numbers
    return pd.DataFrame(columns, index=cells.index)


def tidied(table: pd.DataFrame) -> pd.DataFrame:
    """A table whose columns have their types already, with its text as that of a file would be."""
    table = table.copy()
    for position in range(table.shape[1]):
        table.isetitem(position, obs.tidy(table.iloc[:, position]))
    return table


def _without_percent(column: pd.Series) -> pd.Series:
    if column.dtype == object and all(str(cell).endswith("%") and is_number(cell[:-1]) for cell in column.dropna()):
        return column.map(lambda cell: cell[:-1].strip(), na_action="ignore")
    return column


def _are_amounts(cells: list[object]) -> bool:
    """Not 007, nor more digits than a float keeps: those are IDs."""
    texts = [str(cell) for cell in cells]
    return all(is_number(text) and not re.fullmatch(r"0\d.*|\d{16,}", text) for text in texts) and not obs.are_signed(
        texts
    )


def _mark(own: list[str], everything: list[str], usual: str | None, where: str) -> str:
    """The decimal mark that the column shows; or else the other columns; or else the one usual in such a file."""
    if len({mark for cell in own for mark in cell if mark in ".,"}) == 2:
        return decimal_mark(own, usual, where) or "."
    for cells in (own, everything):
        with suppress(InputError):
            return decimal_mark(cells, None, where) or "."
    # 707 and 26 beside 1.588, 2.043 and 1.916 are hardly fractions.
    n_whole = sum(cell.isdecimal() and int(cell) >= 10 for cell in own)
    n_marked = sum(not cell.isdecimal() for cell in own)
    return decimal_mark(own, None if min(n_whole, n_marked) >= 3 else usual, where) or "."
