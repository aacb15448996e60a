"""A gene that another model takes as its variable."""

from dataclasses import dataclass
from typing import Self

from anndata import AnnData

from ..._core import labels
from .model import Call, Model
from .samples import GeneView, Samples, Slots
from .sharing import Sharing


@dataclass(frozen=True, kw_only=True, eq=False)
class GeneModel(Model, tools=(labels.GENE,)):
    """Gives new samples the gene's log expression on the cohort's scale, as a column such as ``gene:KIT``."""

    @classmethod
    def call_for(cls, adata: AnnData, name: str) -> Call | None:
        """What stands for a stored call, since no tool computes a gene. None if the name is not a gene's."""
        values = labels.gene(adata, name) if ":" in name and name not in adata.obs else None
        if values is None:
            return None
        params = {"layer": values.attrs["layer"], "gene": values.attrs["gene"]}
        return {"tool": labels.GENE, "name": name, "params": params, "slots": {"obs": [name]}}

    @classmethod
    def load(cls, adata: AnnData, call: Call) -> Self:
        genes = GeneView.find(adata, call, "log", [call["params"]["gene"]], aliases=True)
        return cls(name=call["name"], genes=genes)

    def transform(self, samples: Samples) -> Slots:
        return {"obs": {self.name: samples.map(lambda values: values[:, 0], self.genes, "Reading")}}

    def shareable(self, cohort: Sharing) -> Self:
        return self  # it has learned nothing from the cohort

    @property
    def label(self) -> str:
        return self.name
