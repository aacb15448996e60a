"""The samples that a model is applied to."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._core import provenance
from ..._core.errors import InputError
from ..._core.types import Array
from ..._scale import Columns, Expression, View
from ...pp import match


class Slots(TypedDict, total=False):
    obs: dict[str, Any]
    obsm: dict[str, Any]


@dataclass(frozen=True)
class GeneView:
    """Some of the fitted cohort's genes, on one scale."""

    view: View
    columns: Columns
    stand_ins: Array | None = None  # for missing genes; by default a reference derives them

    @classmethod
    def find(cls, adata: AnnData, call: Any, view: View, names: Iterable[str], *, aliases: bool = False) -> "GeneView":
        """The genes of a stored call, which must all be there still."""
        try:
            found = match(adata, list(names), what="the result", min_share=1, aliases=aliases)
        except InputError as error:
            raise provenance.stale(call, "genes have been dropped or renamed") from error
        return cls(view, found.columns)


@dataclass
class Samples:
    """A tool's own cohort. A reference's new samples are a subclass, which finds the genes under their names."""

    adata: AnnData  # with the clinical columns, and the results that the model needs
    source: Expression | None = None
    rows: Array | None = None  # the others get no result
    history: bool = False  # whether a subject's earlier visits count

    @property
    def names(self) -> pd.Index:
        return self.adata.obs_names

    def map(self, func: Callable[[Array], Array], genes: GeneView | None, description: str, height: int = 1) -> Array:
        """Apply a per-sample function to blocks of samples × genes, and stack the results."""
        if self.source is None or genes is None:
            raise InputError("This needs expression values.")
        return self.masked(self.source.map(func, genes.view, genes.columns, description, height))

    def masked(self, result: Array) -> Array:
        if self.rows is not None:
            result[~self.rows] = np.nan
        return result

    def missing(self, genes: GeneView) -> Array:
        """Which of the genes are not measured here, although the cohort expresses them."""
        return np.zeros(genes.columns.size, dtype=bool)
