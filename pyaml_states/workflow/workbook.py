"""The results as an Excel workbook, in which text stays text."""

import math
import re
from pathlib import Path

import pandas as pd
from anndata import AnnData
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from .. import get
from .._core import store
from ..get import call_tables
from ..tl._compare import is_of_genes
from ..tl._survival import stored_endpoint
from .tables import labelled

MAX_SHEET_CELLS = 150_000
_INTERNAL = ("signature", "curves", "fold_ids", "model")


def write_workbook(adata: AnnData, path: Path) -> None:
    sheets = {"samples": labelled(get.samples(adata), adata)}
    for key, call in store.results(adata).items():
        sheets |= {
            key if name == "table" else f"{key} {name}": table
            for name, table in call_tables(call).items()
            if name not in _INTERNAL and len(table)
        }
    genes = {
        key: _tested(sheets[key]) for key, call in store.results(adata, "differential").items() if is_of_genes(call)
    }
    sheets |= genes
    always = {"samples", *genes}
    fitting = {name: table for name, table in sheets.items() if name in always or table.size <= MAX_SHEET_CELLS}
    about = {
        "Use": "For research use only",
        **({"Data": "Simulated"} if store.noted(adata, "simulated") else {}),
        **store.python_versions(),
    }
    for key, call in store.results(adata).items():
        if "time" in call["params"] and "event" in call["params"]:
            about[f"Endpoint of {key}"] = stored_endpoint(adata, call["params"])
    if left_out := [name for name in sheets if name not in fitting]:
        about["Too large for a sheet; see results.h5ad"] = ", ".join(left_out)
    try:
        # Its rows wait in the draft folder, so that no patient's data is left elsewhere.
        with Workbook(path, {"constant_memory": True, "tmpdir": path.parent}) as book:
            for name, table in {**fitting, "about": pd.DataFrame({"value": about})}.items():
                _add_sheet(book, name, table)
    except FileCreateError as error:
        raise error.args[0] from error  # the disk's own error, which the command words plainly


def _tested(genes: pd.DataFrame) -> pd.DataFrame:
    """A comparison's genes, the clearest first, with the columns that a reader sorts by. results.h5ad has the rest."""
    tested = genes.dropna(subset="p_value").sort_values("p_value", kind="stable")
    return tested[["log2_fc", "mean_log2", "p_value", "q_value"]]


def _add_sheet(book: Workbook, name: str, table: pd.DataFrame) -> None:
    if not isinstance(table.index, pd.RangeIndex):
        table = table.reset_index(names=table.index.name or " ", allow_duplicates=True)
    sheet = book.add_worksheet(_sheet_name(name, {other.name.lower() for other in book.worksheets()}))
    sheet.freeze_panes(1, 1)
    sheet.set_column(0, 0, min(50, 4 + max(len(str(cell)) for cell in table.iloc[:200, 0])))
    bold = book.add_format({"bold": True})
    for column, title in enumerate(table.columns):
        sheet.write_string(0, column, str(title), bold)
    for row, cells in enumerate(table.to_numpy(object, na_value=None).tolist(), 1):
        for column, cell in enumerate(cells):
            if isinstance(cell, bool):
                sheet.write_boolean(row, column, cell)
            elif isinstance(cell, int | float) and math.isfinite(cell):
                sheet.write_number(row, column, cell)
            elif cell is not None:
                sheet.write_string(row, column, str(cell))  # never write(), which would make "=A1" a formula


def _sheet_name(name: str, taken: set[str]) -> str:
    """Excel takes 31 characters, and not these."""
    name = re.sub(r"[\\/*?:\[\]']", "_", name)[:31]
    return f"{name[:27]} {len(taken)}" if name.lower() in taken else name
