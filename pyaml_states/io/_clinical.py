"""Clinical tables."""

import re
from collections import Counter
from collections.abc import Container
from pathlib import Path

import pandas as pd

from .._clinical import obs
from .._core.errors import format_names, warn
from .._core.text import is_number
from ._cells import tidied, typed
from ._geo import geo_samples, is_geo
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
