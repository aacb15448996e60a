"""A score's weights."""

import pandas as pd

from .._core.errors import InputError, format_names
from .._core.files import existing
from ._dates import mend_dates
from ._grid import parse
from ._names import is_summary_row, row_names
from ._rds import is_r_file, read_r_table
from ._source import FilePath, read_text
from ._table import find_table

_COLUMNS = ("coef", "weight")


def read_weights(path: FilePath, decimal: str | None = None) -> pd.DataFrame:
    """A row per gene or cell type, with its weight in ``coef``. The other columns stay, as text."""
    path = existing(path)
    data = read_r_table(path).to_csv().encode() if is_r_file(path) else read_text(path)
    table = find_table(data, path.name, _COLUMNS)
    header = [name.lower() for name in table.header]
    column = next((header.index(name) for name in _COLUMNS if name in header), None)
    if column is None:
        raise InputError(
            f"{table.name} needs a header, with genes or cell types in the first column and their numbers in a column "
            f"'weight' or 'coef'. Its first row is {format_names(table.header)}."
        )
    grid = parse(table, set(range(len(header))) - {column}, decimal, described=False)
    if column not in grid.numeric:
        raise InputError(
            f"Column {table.header[column]!r} of {table.name} holds text ({format_names(grid.labels(column))}), where "
            "numbers belong. Correct those cells."
        )
    key = row_names(grid)
    grid = grid.rows(~is_summary_row(grid.labels(key)))
    names = mend_dates(grid.labels(key).tolist())
    # lasso_cox's table says in one of them whom it was trained on.
    others = {header[i]: grid.labels(i).to_numpy() for i in grid.text if header[i] != "feature"}
    return pd.DataFrame(others | {"coef": grid.numbers(column)}, index=names)
