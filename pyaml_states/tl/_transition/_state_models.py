"""The disease axis and its landmarks, ready to place any sample."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core import provenance, store
from ..._core.errors import format_names
from ..._core.types import Array
from ...methods.transition.wells import nearest
from .._shared.card import Entry, Row, value_text
from .._shared.model import Call, Model
from .._shared.samples import GeneView, Samples, Slots
from .._shared.sharing import Sharing
from .._shared.verdicts import stored_finding
from ._shared_axes import noisy_axes

SAME = 1e-10  # of the cohort's range: only the very same sample has a projection this close


@dataclass(frozen=True)
class StateKeys:
    name: str

    @property
    def x(self) -> str:
        return f"{self.name}_x"

    @property
    def optimism(self) -> str:
        return f"{self.name}_optimism"

    @property
    def embedding(self) -> str:
        return f"X_{self.name}"

    @property
    def loadings(self) -> str:
        return f"{self.name}_loadings"

    @property
    def information(self) -> str:
        return f"{self.name}_mi"

    @property
    def selected(self) -> str:
        return f"{self.name}_selected"

    @property
    def label(self) -> str:
        return f"{self.name}_label"


@dataclass(frozen=True, kw_only=True, eq=False)
class StateModel(Model, tools=("state_space",)):
    axes: Array  # genes × the other component and the disease axis
    # The origin's own coordinates. As a profile it would hold the exact value of a gene that one patient expresses.
    offset: Array
    is_disease_axis: bool = True
    unproven: bool = False  # among a run's findings, it did not hold
    # For the samples with held-out places: their projections, and how far those lie above the places.
    optimism: Array | None = None

    @property
    def keys(self) -> StateKeys:
        return StateKeys(self.name)

    @classmethod
    def load(cls, adata: AnnData, call: Call) -> Self:
        fitted = call["model"]
        axes = fitted[["other", "disease"]].to_numpy()
        x = StateKeys(call["name"]).x
        # In a time series most samples may precede the disease, so its groups need not separate.
        in_series = any(fit["params"]["x"] == x for fit in store.results(adata, "fit_dynamics").values())
        finding = stored_finding(adata, call, "axis", x)
        return cls(
            name=call["name"],
            genes=GeneView.find(adata, call, "log", fitted.index),
            trained_on=pd.Index(call["params"]["rows"]),
            axes=axes,
            offset=fitted["origin"].to_numpy() @ axes,
            is_disease_axis=in_series or not lacks_separation(call),
            unproven=finding is not None and bool(finding["p_value"] >= 0.05),
            optimism=_optimism(adata, call),
        )

    def transform(self, samples: Samples) -> Slots:
        return self.slots(samples.map(self._project, self.genes, "Projecting"))

    def slots(self, coordinates: Array) -> Slots:
        return {"obs": {self.keys.x: coordinates[:, 1]}, "obsm": {self.keys.embedding: coordinates}}

    def _project(self, values: Array) -> Array:
        coordinates = values @ self.axes - self.offset
        if self.optimism is not None:
            # The axis flatters a sample that it was fitted to, which therefore gets its held-out place again.
            projections, optimism = self.optimism.T
            own = pd.Index(projections).get_indexer(coordinates[:, 1], "nearest", tolerance=SAME * np.ptp(projections))
            coordinates[:, 1] -= np.where(own >= 0, optimism[own], 0)
        return coordinates

    def markers(self, table: pd.DataFrame) -> dict[str, pd.Series]:
        return {self.keys.x: table[self.keys.x]}

    def influence(self) -> Array:
        return np.abs(self.axes[:, 1])

    def shareable(self, cohort: Sharing) -> Self:
        if self.genes is None:
            return self
        genes, axes, offset = noisy_axes(self.genes, self.axes, self.offset, cohort)
        return replace(self, genes=genes, axes=axes, offset=offset, optimism=None)

    @property
    def label(self) -> str:
        return "Disease axis"

    def describe(self, adata: AnnData) -> list[Entry]:
        if not self.is_disease_axis:
            return []
        meaning = "The direction of expression that parts the groups. Controls average 0; higher is further from them."
        x = self.keys.x
        values = adata.obs[x].to_numpy()
        row = Row(part="state", label=self.label, meaning=meaning, values=values, column=x, listed=True)
        return [replace(row, unproven=self.unproven)]


@dataclass(frozen=True, kw_only=True, eq=False)
class PointsModel(Model, tools=("critical_points",)):
    x: str
    points: Array  # from health to disease
    # The user's names for the groups at the two ends, if they are known.
    control: str = ""
    disease: str = ""

    @property
    def keys(self) -> StateKeys:
        return StateKeys(self.name)

    @property
    def needs(self) -> tuple[str, ...]:
        return (self.x,)

    @classmethod
    def load(cls, adata: AnnData, call: Call) -> Self:
        params = call["params"]
        control, disease = call.get("ends", ("", ""))
        return cls(
            name=call["name"],
            trained_on=pd.Index(params.get("rows", [])),
            x=params["x"],
            points=call["points"],
            control=str(control),
            disease=str(disease),
        )

    def transform(self, samples: Samples) -> Slots:
        codes = nearest(obs.numbers(samples.adata, self.x), np.asarray(self.points))
        labels = pd.Categorical.from_codes(codes, categories=point_names(len(self.points)), ordered=True)
        return {"obs": {self.keys.label: labels}}

    def shareable(self, cohort: Sharing) -> Self:
        return self  # a few numbers on one axis, and none by gene

    @property
    def label(self) -> str:
        return "Nearest state"

    def describe(self, adata: AnnData) -> list[Entry]:
        names = point_names(len(self.points))
        texts = {point: f"in between ({point})" for point in names}
        texts[names[0]] = f"{self.control or 'healthy'} end ({names[0]})"
        texts[names[-1]] = f"{self.disease or 'disease'} end ({names[-1]})"
        points = np.where(np.abs(self.points) < 1e-4 * np.ptp(self.points), 0, self.points)  # the controls' mean is 0
        places = ", ".join(f"{name} at {value_text(x)}" for name, x in zip(names, points, strict=True))
        meaning = f"The nearest of the landmarks on the axis: {places}."
        column = self.keys.label
        values = adata.obs[column].map(texts).to_numpy(object)
        return [Row(part="state", label=self.label, meaning=meaning, values=values, column=column, listed=True)]


def _optimism(adata: AnnData, call: Call) -> Array | None:
    keys = StateKeys(call["name"])
    if keys.optimism not in call["slots"]["obs"]:
        return None
    if gone := [name for name in (keys.x, keys.optimism) if name not in adata.obs]:
        raise provenance.stale(call, f"{format_names(gone)} has been removed")
    optimism = obs.numbers(adata, keys.optimism)
    projections = obs.numbers(adata, keys.x) + optimism
    known = ~np.isnan(projections)
    distinct, first = np.unique(projections[known], return_index=True)
    return np.column_stack([distinct, optimism[known][first]])


def point_names(n: int) -> list[str]:
    return [f"c{i + 1}" for i in range(n)]


def lacks_separation(call: Call) -> bool:
    """Whether a stored axis failed its test. An untested one did not."""
    return bool(call["table"]["separation"].iloc[0] == "not separated")
