"""The models of a cohort's stored results, without those that are stale."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core import provenance, store
from .._core.errors import InputError, format_names
from .._core.log import logger
from .._core.types import Array
from .._scale import Expression
from ..tl._shared import Call, CannotFreezeError, GeneModel, GeneView, Model, Samples, inputs, model_type

N_PROBES = 3
TOLERANCE = 0.03  # of a result's range; rounding reorders GSVA's tied genes by up to half of that


@dataclass(frozen=True)
class Part:
    tool: str
    model: Model
    writes: tuple[str, ...]  # its columns of obs, and its tables
    given: tuple[str, ...] = ()  # the user's own columns and tables that it reads, which a new sample must bring
    complete: bool = field(default=True, metadata={"saved": False})  # all its training samples are in the cohort


@dataclass
class Parts:
    """By the key of the stored call, in the order in which they are applied."""

    kept: dict[str, Part] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)  # with the reason

    def add(self, key: str, part: Part) -> None:
        written = {name for other in self.kept.values() for name in other.writes}
        if unmet := [name for name in part.model.needs if name not in {*written, *part.given}]:
            self.left_out[key] = f"it is computed from {format_names(unmet)}, which the reference does not give"
        else:
            self.kept[key] = part


def freeze(adata: AnnData) -> tuple[Parts, Expression | None]:
    """Every result that can be applied to one sample, and the matrix that they read."""
    calls = {key: call for key, call in store.results(adata).items() if model_type(call["tool"])}
    parts = Parts()
    loaded = {}
    for key, call in calls.items():
        try:
            loaded[key] = _load(adata, call)
        except CannotFreezeError as reason:
            logger.info("%s is not frozen: %s.", key, reason)
    models = {key: model for key, model in loaded.items() if model is not None}
    needed = {name: GeneModel.call_for(adata, name) for model in models.values() for name in model.needs}
    genes = {name: call for name, call in needed.items() if call is not None}
    calls |= genes
    models = {name: GeneModel.load(adata, call) for name, call in genes.items()} | models
    source = _matrix(adata, [calls[key] for key, model in models.items() if model.genes is not None])
    for key in _in_order_of_need(models, calls):
        try:
            writes = _verified(adata, source, calls[key], models[key])
        except CannotFreezeError as reason:
            parts.left_out[key] = str(reason)
        else:
            given = tuple(name for name in models[key].needs if name not in genes and _is_users(adata, name))
            complete = provenance.same_samples(adata, calls[key])
            parts.add(key, Part(calls[key]["tool"], models[key], writes, given, complete))
    return parts, source


def _is_users(adata: AnnData, name: str) -> bool:
    return not (store.writer(adata, "obs", name) or store.writer(adata, "obsm", name.partition(":")[0]))


def _load(adata: AnnData, call: Call) -> Model | None:
    kind = model_type(call["tool"])
    return kind.load(adata, call) if kind else None


def _in_order_of_need(models: dict[str, Model], calls: dict[str, Call]) -> list[str]:
    """An input that was computed again, with the same values, is stored after the results that need it."""
    writers = {name: key for key in models for names in calls[key]["slots"].values() for name in names}
    inputs_of = {key: {writers.get(name, key) for name in model.needs} - {key} for key, model in models.items()}
    depth = partial(_depth, inputs_of)
    latest = {key: position for position, key in enumerate(models)}
    for key in sorted(models, key=depth):
        latest[key] = max(latest[other] for other in (key, *inputs_of[key]))
    return sorted(models, key=lambda key: (latest[key], depth(key)))


def _depth(inputs_of: dict[str, set[str]], key: str) -> int:
    return 1 + max((_depth(inputs_of, other) for other in inputs_of[key]), default=0)


def _matrix(adata: AnnData, calls: list[Call]) -> Expression | None:
    layers = {call["params"].get("layer") for call in calls}
    if len(layers) > 1:
        raise InputError(
            f"The results come from different layers ({format_names(layers)}), but a reference takes one matrix."
        )
    if not layers:
        return None
    inputs.require_distinct_genes(adata)
    return inputs.expression(adata, layers.pop())


@dataclass
class _Probes(Samples):
    """A few of the cohort's samples, which alone are read."""

    def map(self, func: Callable[[Array], Array], genes: GeneView | None, description: str, height: int = 1) -> Array:
        if self.source is None or genes is None or self.rows is None:
            return super().map(func, genes, description, height)
        return inputs.spread(func(self.source.values(genes.view, genes.columns, self.rows)), self.rows)


def _verified(adata: AnnData, source: Expression | None, call: Call, model: Model) -> tuple[str, ...]:
    """The names that the model writes, once it is known to give the cohort its stored results."""
    changed = provenance.changed(adata, call)
    cause = store.stale_cause(adata, call)
    if cause and (changed is None or set(changed) & set(model.needs)):
        raise CannotFreezeError(f"it is stale, as {cause} since")
    if gone := [name for name in model.needs if not _is_there(adata, name)]:
        raise CannotFreezeError(f"it is stale, as {format_names(gone)} has been removed since")
    rows = _probe_rows(adata, call) if model.genes is not None or not model.reproduces_cohort else None
    slots: Any = model.transform(_Probes(adata, source, rows))
    for slot, items in slots.items():
        stored = getattr(adata, slot)
        if model.reproduces_cohort and any(
            name in stored and _differ(new, stored[name]) for name, new in items.items()
        ):
            raise CannotFreezeError("it is stale, as the cohort's values have been changed since")
    return tuple(name for items in slots.values() for name in items)


def _is_there(adata: AnnData, name: str) -> bool:
    return name in adata.obs or name in adata.obsm or GeneModel.call_for(adata, name) is not None


def _probe_rows(adata: AnnData, call: Call) -> Array:
    known = np.zeros(adata.n_obs, dtype=bool)
    for slot in ("obs", "obsm"):
        stored = getattr(adata, slot)
        for values in (pd.DataFrame(stored[name]) for name in call["slots"].get(slot, ()) if name in stored):
            known |= values.select_dtypes("float").notna().any(axis=1).to_numpy()
    candidates = np.flatnonzero(known) if known.any() else np.arange(adata.n_obs)
    chosen = candidates[np.linspace(0, len(candidates) - 1, N_PROBES).astype(int)]
    return np.isin(np.arange(adata.n_obs), chosen)


def _differ(new: Any, stored: Any) -> bool:
    """Labels follow from the numbers, so only numbers are compared."""
    new = np.asarray(new)
    stored = np.asarray(stored)
    if new.dtype.kind != "f" or stored.dtype.kind != "f" or not np.isfinite(stored).any():
        return False
    if new.shape != stored.shape:
        return True
    finite = stored[np.isfinite(stored)]
    with np.errstate(invalid="ignore"):
        return bool((np.abs(new - stored) > TOLERANCE * np.ptp(finite) + 1e-6 * np.abs(finite).max()).any())
