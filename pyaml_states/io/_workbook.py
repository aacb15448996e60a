"""A sheet of an Excel or OpenDocument workbook as tab-separated text."""

import csv
import io
import re
import zipfile
from datetime import datetime, time
from typing import Any

from .._core.errors import InputError, format_names, not_found, warn

MAX_BYTES = 2 << 30
MAX_CELLS = 200_000_000
_ZIP = b"PK\x03\x04"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


def is_workbook(data: bytes) -> bool:
    """By content: many a file named .xls is text."""
    return data.startswith((_ZIP, _OLD_EXCEL))


def sheet_text(data: bytes, name: str, sheet: str | None) -> bytes:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if data.startswith(_ZIP):
            _check_size(data, name)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        rows = _choose_sheet(book, name, sheet).to_python()
    except (zipfile.BadZipFile, CalamineError) as error:
        raise InputError(f"{name} is not a whole workbook ({error}). Save it again as .xlsx or .csv.") from error
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(map(_cell_text, row) for row in rows)
    return text.getvalue().encode()


def _check_size(data: bytes, name: str) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(item.file_size for item in archive.infolist()) > MAX_BYTES:
            raise InputError(f"{name} holds more than {MAX_BYTES / 2**30:g} GB, a workbook's limit. Save it as .csv.")
        starts = [archive.open(part).read(2000) for part in archive.namelist() if part.startswith("xl/worksheets/")]
    for letters, n_rows in re.findall(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', b"".join(starts)):
        n_columns = sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters)))
        if n_columns * int(n_rows) > MAX_CELLS:
            raise InputError(
                f"A sheet of {name} reaches cell {(letters + n_rows).decode()}, past the limit of {MAX_CELLS:,} cells. "
                "Delete the rows and columns beyond the table, or save it as .csv."
            )


def _choose_sheet(book: Any, name: str, sheet: str | None) -> Any:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    if sheet is not None:
        if sheet not in book.sheet_names:
            raise not_found(sheet, f"sheet in {name} named", book.sheet_names)
        return book.get_sheet_by_name(sheet, load_merged_cells=False)
    shown = (
        book.get_sheet_by_name(page.name, load_merged_cells=False)
        for page in book.sheets_metadata
        if page.visible == SheetVisibleEnum.Visible and page.typ == SheetTypeEnum.WorkSheet
    )
    tables = [page for page in shown if _has_table(page)]
    if not tables:
        raise InputError(f"{name} has no sheet with a table.")
    if len(tables) > 1:
        others = format_names(page.name for page in tables[1:])
        warn(
            f"Read the sheet {tables[0].name!r} of {name}, and not {others}. To read another, move it to the front, "
            "or name it with sheet= (--sheet, for the expression)."
        )
    return tables[0]


def _has_table(page: Any) -> bool:
    filled = (sum(cell != "" for cell in row) for row in page.to_python(nrows=100))
    return sum(n > 1 for n in filled) > 1


def _cell_text(cell: Any) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date().isoformat()
    return str(cell)
