"""Normal tissues, against which any sample has a network."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._core.errors import InputError
from ..._core.log import track
from ..._core.types import Array
from ...methods.blas import one_blas_thread
from ...methods.networks import hierarchy
from .._shared import inputs
from .._shared.card import Entry, Row
from .._shared.model import Call, CannotFreezeError, Model
from .._shared.samples import GeneView, Samples, Slots
from .._shared.sharing import Sharing
from ._adjacency import checked


@dataclass(frozen=True, kw_only=True, eq=False)
class HierarchyModel(Model, tools=("sample_ccc",)):
    others: Array  # genes × tissues

    @classmethod
    def load(cls, adata: AnnData, call: Call) -> Self:
        if "tissues" not in call:
            raise CannotFreezeError("CCC against the cohort needs every patient's profile")
        genes = GeneView.find(adata, call, "log", call["params"]["genes"], aliases=True)
        return cls(name=call["name"], genes=genes, others=call["tissues"].to_numpy())

    def transform(self, samples: Samples) -> Slots:
        return slots_of(self.name, samples.map(self._both, self.genes, "Reading"))

    def _both(self, values: Array) -> Array:
        complete = ~np.any(np.isnan(values), axis=1)
        network = partial(hierarchy.tissue_network, np.ascontiguousarray(self.others))
        return inputs.spread(measure(map(network, values[complete]), complete.sum()), complete)

    def shareable(self, cohort: Sharing) -> Self:
        return self  # the tissues are the user's, and nothing is learned from the cohort

    def markers(self, table: pd.DataFrame) -> dict[str, pd.Series]:
        return {self.name: table[self.name]}

    @property
    def label(self) -> str:
        return "Network hierarchy (CCC)"

    def describe(self, adata: AnnData) -> list[Entry]:
        meaning = "How like a tree the sample’s gene network is, up to 1."
        values = adata.obs[self.name].to_numpy()
        return [Row(part="other", label=self.label, meaning=meaning, values=values, column=self.name)]


def measure(networks: Iterator[Array], n: int) -> Array:
    """For each of n patients' networks, its CCC and its degree-only CCC; NaN if it is disconnected."""
    result = np.full((n, 2), np.nan)
    with one_blas_thread():
        for i in track(range(n), "Networks of single patients"):
            with suppress(InputError):
                result[i] = hierarchy.both(checked(next(networks)))
    return result


def slots_of(name: str, measures: Array) -> Slots:
    return {"obs": {name: measures[:, 0], f"{name}_degree_only": measures[:, 1]}}
