"""Tables for spreadsheets, in which text stays text."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Font

from .. import get
from .._core import store
from ..get._results import call_tables

MAX_SHEET_CELLS = 150_000
_FORMULA = re.compile(r"^(?=\s*[-=+@])")
_INTERNAL = ("signature", "curves", "fold_ids", "model")


def write_tsv(table: pd.DataFrame, path: Path, adata: AnnData) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe, which ``read_clinical`` takes off again."""

    def escape(cell: Any) -> Any:
        return _FORMULA.sub("'", cell) if isinstance(cell, str) else cell

    table = _labelled(table, adata).astype(object).map(escape).rename(index=escape, columns=escape)
    table.to_csv(path, sep="\t", na_rep="NA")


def write_workbook(adata: AnnData, path: Path) -> None:
    sheets = {"samples": _labelled(get.samples(adata), adata)}
    for key, call in store.results(adata).items():
        sheets |= {
            key if name == "table" else f"{key} {name}": table
            for name, table in call_tables(call).items()
            if name not in _INTERNAL and len(table)
        }
    fitting = {name: table for name, table in sheets.items() if name == "samples" or table.size <= MAX_SHEET_CELLS}
    about = {
        "Use": "For research use only",
        **({"Data": "Simulated"} if store.noted(adata, "simulated") else {}),
        **store.python_versions(),
    }
    if left_out := [name for name in sheets if name not in fitting]:
        about["Too large for a sheet; see results.h5ad"] = ", ".join(left_out)
    book = Workbook(write_only=True)
    for name, table in {**fitting, "about": pd.DataFrame({"value": about})}.items():
        sheet = book.create_sheet(re.sub(r"[\\/*?:\[\]]", "_", name)[:31])
        sheet.freeze_panes = "B2"
        table = (
            table
            if isinstance(table.index, pd.RangeIndex)
            else table.reset_index(names=table.index.name or " ", allow_duplicates=True)
        )
        sheet.column_dimensions["A"].width = min(50, 4 + max(len(str(cell)) for cell in table.iloc[:200, 0]))
        header = [_cell(sheet, str(column)) for column in table.columns]
        for cell in header:
            cell.font = Font(bold=True)
        sheet.append(header)
        for row in table.itertuples(index=False, name=None):
            sheet.append([_cell(sheet, value) for value in row])
    book.save(path)


def _labelled(table: pd.DataFrame, adata: AnnData) -> pd.DataFrame:
    if table.index.name in table:  # a clinical table's ID column often has the same heading
        same = table[table.index.name].dropna()
        repeats = (same.astype(str) == same.index).all()
        table = table.drop(columns=table.index.name) if repeats else table.rename_axis("sample_in_matrix")
    return table.assign(simulated=True) if store.noted(adata, "simulated") else table


def _cell(sheet: Any, value: Any) -> Any:
    if not isinstance(value, str):
        if pd.isna(value):
            return None
        if isinstance(value, bool | int | float | np.number | np.bool_) and np.isfinite(value):
            return value
    cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", str(value)))
    cell.data_type = "s"  # else "=A1" would be a formula
    return cell
