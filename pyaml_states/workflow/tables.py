"""Tables for spreadsheets, in which text stays text."""

import re
from pathlib import Path
from typing import Any

import pandas as pd
from anndata import AnnData

from .._core import store

_FORMULA = re.compile(r"^(?=\s*[-=+@])")


def write_tsv(table: pd.DataFrame, path: Path, adata: AnnData) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe, which ``read_clinical`` takes off again."""

    def escape(cell: Any) -> Any:
        return _FORMULA.sub("'", cell) if isinstance(cell, str) else cell

    def as_cells(column: pd.Series) -> pd.Series:
        if column.dtype == float:
            return column.astype(object)  # Python prints the same digits as NumPy, and sooner
        return column if column.dtype.kind in "biuf" else column.astype(object).map(escape)

    table = labelled(table, adata).rename(index=escape, columns=escape)
    table = table.apply(as_cells)
    table.to_csv(path, sep="\t", na_rep="NA")


def labelled(table: pd.DataFrame, adata: AnnData) -> pd.DataFrame:
    if table.index.name in table:  # a clinical table's ID column often has the same heading
        same = table[table.index.name].dropna()
        repeats = (same.astype(str) == same.index).all()
        table = table.drop(columns=table.index.name) if repeats else table.rename_axis("sample_in_matrix")
    return table.assign(simulated=True) if store.noted(adata, "simulated") else table
