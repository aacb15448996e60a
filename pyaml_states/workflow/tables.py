"""Tables for spreadsheets, in which text stays text."""

import re
from pathlib import Path
from typing import Any

import pandas as pd
from anndata import AnnData

from .. import get
from .._core import store
from ..get._results import call_tables
from ..io._xlsx import MAX_COLUMNS, write_xlsx

MAX_SHEET_CELLS = 150_000
_FORMULA = re.compile(r"^(?=\s*[-=+@])")
_INTERNAL = ("signature", "curves", "fold_ids", "model")


def write_tsv(table: pd.DataFrame, path: Path, adata: AnnData) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe, which ``read_clinical`` takes off again."""

    def escape(cell: Any) -> Any:
        return _FORMULA.sub("'", cell) if isinstance(cell, str) else cell

    table = _labelled(table, adata).rename(index=escape, columns=escape)
    table = table.apply(lambda column: column if column.dtype.kind in "biuf" else column.astype(object).map(escape))
    table.to_csv(path, sep="\t", na_rep="NA")


def write_workbook(adata: AnnData, path: Path) -> None:
    sheets = {"samples": _labelled(get.samples(adata), adata)}
    for key, call in store.results(adata).items():
        sheets |= {
            key if name == "table" else f"{key} {name}": table
            for name, table in call_tables(call).items()
            if name not in _INTERNAL and len(table)
        }
    fitting = {name: table for name, table in sheets.items() if _fits(name, table)}
    about = {
        "Use": "For research use only",
        **({"Data": "Simulated"} if store.noted(adata, "simulated") else {}),
        **store.python_versions(),
    }
    if left_out := [name for name in sheets if name not in fitting]:
        about["Too large for a sheet; see results.h5ad"] = ", ".join(left_out)
    fitting["about"] = pd.DataFrame({"value": about})
    write_xlsx({name: _with_labels(table) for name, table in fitting.items()}, path)


def _fits(name: str, table: pd.DataFrame) -> bool:
    return table.shape[1] < MAX_COLUMNS and (name == "samples" or table.size <= MAX_SHEET_CELLS)


def _with_labels(table: pd.DataFrame) -> pd.DataFrame:
    if isinstance(table.index, pd.RangeIndex):
        return table
    return table.reset_index(names=table.index.name or " ", allow_duplicates=True)


def _labelled(table: pd.DataFrame, adata: AnnData) -> pd.DataFrame:
    if table.index.name in table:  # a clinical table's ID column often has the same heading
        same = table[table.index.name].dropna()
        repeats = (same.astype(str) == same.index).all()
        table = table.drop(columns=table.index.name) if repeats else table.rename_axis("sample_in_matrix")
    return table.assign(simulated=True) if store.noted(adata, "simulated") else table
