import pandas as pd

from ..pp._match import SYMBOL_COLUMN
from ._source import FilePath
from ._table import read_table


def read_gene_map(path: FilePath) -> pd.Series:
    """Read a table of IDs (its first column) and their genes, for :func:`pp.map_genes`.

    The genes are in the column with a name such as ``symbol`` or ``Gene Symbol``, or else in the second.
    """
    table = read_table(path)
    column = next((i for i, name in enumerate(table.header) if i and SYMBOL_COLUMN.fullmatch(name)), 1)
    body = table.body(dtype=object, usecols=[0, column]).fillna("").map(str.strip)
    # The header is a pair too if the file has none, and harmless if it has.
    return pd.Series([table.header[column], *body[column]], [table.header[0], *body[0]])
