"""Clinical tables."""

import re
from collections import Counter
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

import pandas as pd

from .._clinical import obs
from .._core.errors import InputError, format_names, warn
from .._core.text import decimal_mark, is_number, to_numbers
from ._source import FilePath, read_text
from ._table import Table, find_table

_ESCAPE = re.compile("^'(?=[-=+@])")  # keeps a cell from being a formula in a spreadsheet


def read_clinical(
    path: FilePath, *, id_column: str | None = None, sheet: str | None = None, decimal: str | None = None
) -> pd.DataFrame:
    """Read a table with a row per sample or patient, from delimited text, a workbook, an R file or GEO's files.

    Titles, empty rows and cBioPortal's ``#`` lines are skipped. ``[Not Available]``, ``'--``, ``N.D.`` and the like are
    missing. Columns of numbers become numeric, TRUE and FALSE become booleans, and IDs stay text.

    Parameters
    ----------
    path
        The file.
    id_column
        The column that becomes the index. By default the first, if it holds distinct names; or else one named like an
        ID; or else the first of distinct names.
    sheet
        The sheet of a workbook; by default the first that holds a table.
    decimal
        ``"."`` or ``","``; only needed where the file leaves it open.
    """
    from ._geo import geo_samples, is_geo
    from ._rds import is_r_file, read_r_table

    name = Path(path).name
    if is_r_file(Path(path)):
        frame = tidied(read_r_table(Path(path), sheet))
        return frame if id_column is None else frame.set_index(obs.find(id_column, frame, f"column in {name} named"))
    data = read_text(path, sheet)
    if is_geo(data):
        return geo_samples(data, name)
    return clinical_frame(find_table(data, name), id_column, decimal)


def clinical_frame(table: Table, id_column: str | None = None, decimal: str | None = None) -> pd.DataFrame:
    body = _patient_rows(table)
    used = [i for i, name in enumerate(table.header) if name or (body[i] != "").any()]
    if _starts_with_row_numbers(table, body, used):
        used = used[1:]
    names = [table.header[i] or f"column_{i + 1}" for i in used]
    names[0] = table.header[used[0]] or index_name(table.header)
    body = body[used].set_axis(_distinct(names), axis=1)
    key = _key(body) if id_column is None else obs.find(id_column, body.columns, f"column in {table.name} named")
    values = typed(body.drop(columns=key), table.name, decimal, table.usual_decimal)
    return values.set_axis(pd.Index(body[key].tolist(), name=key))


def _patient_rows(table: Table) -> pd.DataFrame:
    """Without empty rows, repeated headers, comments, units and totals."""
    body = table.body(dtype=object).fillna("").map(lambda cell: _ESCAPE.sub("", cell.strip()))
    body = body[(body != "").any(axis=1)]
    # TCGA's own tables repeat the header twice, in other words.
    body = body[~body[0].str.match(r"CDE_ID|bcr_patient_(uuid|barcode)$") & (body[0] != (table.header[0] or None))]
    body = body[~body[0].str.match(r"#(?!\s?\d+$)")]  # a comment, but not patient #12
    has_numbers = [any(map(is_number, row)) for row in body.to_numpy()[:2]]
    if has_numbers == [False, True] and body.iloc[0, 0] == "":
        body = body[1:]  # the columns' units
    return body[~body[0].str.fullmatch(r"(grand )?totals?:?|sum|mean|average", case=False)]


def _starts_with_row_numbers(table: Table, body: pd.DataFrame, used: list[int]) -> bool:
    """Unless nothing else names the rows."""
    if len(used) <= 2 or table.header[used[0]]:
        return False
    counted = body[used[0]].tolist() in ([str(i + start) for i in range(len(body))] for start in (0, 1))
    return counted and any(obs.named_as_id(table.header[i]) or _holds_names(body[i]) for i in used[1:])


def _key(body: pd.DataFrame) -> str:
    if _holds_names(body.iloc[:, 0]):
        return str(body.columns[0])
    # The GDC's tables start with the project's ID, which names no row.
    named = [name for name in body.columns if obs.named_as_id(name) and body[name].nunique() >= min(2, len(body))]
    return str((named or [name for name in body.columns if _holds_names(body[name])] or body.columns)[0])


def index_name(columns: Container[str]) -> str:
    """What to call row names that have no header."""
    return "row_name" if "id" in columns else "id"


def _holds_names(cells: pd.Series) -> bool:
    return cells.is_unique and not any(map(is_number, cells))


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


def _distinct(names: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    result = []
    for name in names:
        seen[name] += 1
        result.append(name if seen[name] == 1 else f"{name}.{seen[name] - 1}")
    if result != names:
        warn(
            f"More than one column is named {format_names(name for name, n in seen.items() if n > 1)}; the later ones "
            "got a number."
        )
    return result
