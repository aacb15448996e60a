import pandas as pd

from ..pp import id_kind, symbol_column
from ._source import FilePath
from ._table import read_table


def read_gene_map(path: FilePath) -> pd.Series:
    """Read a table of IDs and their genes, in any order of columns, for :func:`pp.map_genes`.

    The genes are in the column that holds known symbols; or else in the one with a name such as ``Gene Symbol``, or
    else in the second. The IDs are in the first other column, and in any further column of Ensembl IDs.

    Parameters
    ----------
    path
        Delimited text or a workbook.
    """
    table = read_table(path)
    body = table.body(dtype=object).fillna("").set_axis(table.header, axis=1)
    columns = [[name, *map(str.strip, body.iloc[:, position])] for position, name in enumerate(table.header)]
    # The header is a pair too if the file has none, and harmless if it has.
    symbols = columns.pop(symbol_column(body))
    ids = [columns[0], *(column for column in columns[1:] if id_kind(column[1:]) == "ensembl")]
    return pd.concat([pd.Series(symbols, column) for column in ids])
