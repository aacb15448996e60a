"""A gene as a per-sample variable, which stands wherever a column can."""

import pandas as pd
from anndata import AnnData

from .._core.errors import InputError
from .._scale import Expression
from ._gene_facts import genes_of, id_kind, species_of
from ._match import SYMBOL_COLUMN, common_keys, match


def gene_variable(adata: AnnData, gene: str, layer: str | None) -> pd.Series | None:
    """The gene's log expression, named by its symbol in the matrix; None if it is not measured."""
    try:
        found = match(adata, [gene], what="the variable", min_share=1, aliases=True)
    except InputError:
        return None
    values = Expression(adata, layer).values("log", found.columns)[:, 0]
    return pd.Series(values, adata.obs_names, name=found.keys[0])


def is_symbol_of_id(adata: AnnData, name: str) -> bool:
    """Whether the matrix has IDs, of which one stands for exactly this symbol."""
    # Translating every ID is slow, so a few of them first show whether there are any.
    has_symbols_beside = any(SYMBOL_COLUMN.fullmatch(str(column)) for column in adata.var.columns)
    first = adata.var_names[:20].tolist()
    if not has_symbols_beside and (id_kind(first) == "name" or name not in genes_of(species_of(first)).symbols):
        return False
    return name in common_keys(adata, [name], aliases=True)[0]
