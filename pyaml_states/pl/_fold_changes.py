"""Named genes against a baseline, for the plots that show fold changes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._clinical import obs
from .._core.errors import InputError
from .._scale import Expression
from ..pp import match


def fold_changes(
    adata: AnnData, genes: Sequence[str], layer: str | None, groupby: str | None, control: Any
) -> pd.DataFrame:
    """Samples × genes: log2 expression less the controls' mean or, without controls, less the cohort's median."""
    if (groupby is None) != (control is None):
        raise InputError("Give both groupby and control, or neither.")
    genes = list(dict.fromkeys(genes))
    found = match(adata, genes, what="this plot", min_share=1, aliases=True)
    source = Expression(adata, layer)
    source.require("log2")
    values = source.values("log", found.columns)
    table = pd.DataFrame(values, adata.obs_names, np.array(genes, dtype=object)[found.found])
    if groupby is None:
        return table - table.median()
    return table - table[obs.in_levels(obs.factor(adata, groupby), control, groupby)].mean()
