"""Bringing new samples to a reference's genes and unit, and measuring how far they lie from its cohort."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core import scale as scales
from .._core.errors import InputError
from .._core.expression import Columns, Expression, View
from .._core.types import Array
from ..pp._match import check_orientation, match

MIN_COVERAGE = 0.98
SD_FLOOR = 0.25  # so that a gene that hardly varies in the cohort does not decide the distance


def describe_cohort(adata: AnnData, source: Expression) -> tuple[pd.DataFrame, dict[str, Any]]:
    mean, sd = source.moments("log", None)
    genes = pd.DataFrame({"mean": mean, "sd": sd}, index=adata.var_names)
    if "map_genes" in adata.uns:
        genes["original_id"] = adata.var["original_id"].astype(object)
    record, distances = source.record, source.map(partial(_distances, mean, sd), "log", None, "Freezing")
    return genes, {
        "scale": record.scale,
        "unit": record.unit or "",
        "mapped": "map_genes" in adata.uns,
        # If the cohort's library sizes were of these genes alone, a new sample's must be too.
        "closed": bool(np.nanmedian(source.map(_totals, "linear", None, "Freezing")) > 0.999999e6)
        if _per_read(record.scale, record.unit)
        else False,
        # From a percentile, so that one odd sample in the cohort does not widen the range by half again.
        "edge": max(1.5 * np.nanquantile(distances, 0.9), 1.01 * np.nanmax(distances)),
    }


class Alignment:
    def __init__(self, new: AnnData, layer: str | None, genes: pd.DataFrame, universe: Mapping[str, Any]) -> None:
        check_orientation(new)
        self.genes, self.source = genes, Expression(new, layer, _record(new, layer, universe))
        self.position = _positions(new, genes, bool(universe["mapped"]))
        self.missing = genes.index[~np.isin(np.arange(len(genes)), self.position)]
        record = self.source.record
        if universe["closed"] and (self.position < 0).any():
            own = Columns.of(np.flatnonzero(self.position >= 0))
            share = self.source.map(_totals, "linear", own, "Reading") / 1e6
            self.source.record = replace(record, library=np.nan_to_num(record.library, nan=1e6) * share)

    def map(self, func: Callable[[Array], Array], view: View, source: Array, target: Array, typical: Array) -> Array:
        """``source`` and ``target`` say which of the reference's genes make each of the function's."""
        goal = np.full(len(self.genes) + 1, -1)
        goal[source] = target
        columns = np.flatnonzero(goal[self.position] >= 0)
        columns = columns[np.argsort(goal[self.position[columns]], kind="stable")]
        present, compact = np.unique(goal[self.position[columns]], return_inverse=True)
        if len(present) < 0.8 * len(typical):
            raise InputError(
                f"Only {len(present)} of the {len(typical)} genes of one of the reference's results are measured."
            )
        return self.source.map(
            partial(_filled, func, present, typical), view, Columns(columns, compact), "Applying the reference"
        )

    def distances(self) -> Array:
        mean, every = self.genes["mean"].to_numpy(), np.arange(len(self.genes))
        return self.map(partial(_distances, mean, self.genes["sd"].to_numpy()), "log", every, every, mean)


def _positions(new: AnnData, genes: pd.DataFrame, mapped: bool) -> Array:
    """For each of the new columns, the reference's gene that it belongs to, or −1."""
    names = [str(name) for name in new.var_names.tolist()]
    if mapped:  # the same pipeline gives the same IDs, which the cohort's own mapping then covers
        own = {name: i for i, ids in enumerate(genes["original_id"].tolist()) for name in str(ids).split("; ")}
        position = np.array([own.get(name, -1) for name in names])
        if len(np.unique(position[position >= 0])) == len(genes):
            return position
    columns = match(new, genes.index.tolist(), what="the reference", min_share=MIN_COVERAGE, aliases=mapped)
    position = np.full(len(names), -1)
    position[columns.columns.source] = columns.found[columns.columns.target]
    return position


def _record(new: AnnData, layer: str | None, universe: Mapping[str, Any]) -> scales.Scale:
    """The new samples' scale.

    What their values leave open is taken to be as in the cohort; the distance then checks it.
    """
    scale, unit = str(universe["scale"]), str(universe["unit"]) or None
    try:
        record = scales.resolve(new, layer)
    except InputError:
        if scale == "log":
            raise
        record = scales.declare(new, layer, scale, unit)
    if not record.declared and record.scale == "log" and scale in ("counts", "linear"):
        raise InputError(
            f"The reference is of {unit or scale} values, and the new samples look logarithmic. Declare their scale "
            "(set_scale, or --scale)."
        )
    # One deep sample may have no zero, by which counts are otherwise known.
    open_linear = (record.scale, record.unit) == ("linear", None) and (
        scale == "linear" or (scale == "counts" and record.integer)
    )
    if not record.declared and scale != "log" and (record.scale == "log" or open_linear):
        record = scales.declare(new, layer, scale, unit)
    kinds = [
        (_per_read(*pair), pair[0] in ("log", "log2", "logratio"), pair[0] == "logratio")
        for pair in ((scale, unit), (record.scale, record.unit))
    ]
    if kinds[0] != kinds[1] or (unit and record.unit and unit != record.unit):
        raise InputError(
            f"The reference is of {scale} values (unit: {unit or 'none'}), but the new samples are {record.scale} "
            f"(unit: {record.unit or 'none'}). "
            "Give them in the reference's unit, or declare it if they are."
        )
    return record


def _per_read(scale: str, unit: str | None) -> bool:
    return scale == "counts" or unit == "cpm"


def _totals(values: Array) -> Array:
    return np.nansum(values, axis=1)


def _filled(func: Callable[[Array], Array], present: Array, typical: Array, values: Array) -> Array:
    if len(present) < len(typical):
        given, values = values, np.tile(typical, (len(values), 1))
        values[:, present] = given
        values[np.isnan(given).all(axis=1)] = np.nan
    return func(values)


def _distances(mean: Array, sd: Array, values: Array) -> Array:
    """The root mean square z-score over the genes that the sample has."""
    squares = np.square((values - mean) / (sd + SD_FLOOR))
    with np.errstate(invalid="ignore"):
        return np.sqrt(np.nansum(squares, axis=1) / (~np.isnan(squares)).sum(axis=1))
