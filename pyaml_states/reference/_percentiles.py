"""Where a result lies in the cohort."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

import numpy as np
import pandas as pd
from anndata import AnnData

from .._clinical import obs
from .._core import store
from .._core.types import Array
from ..methods.privacy import Noise, percentile_points
from ..tl._shared import Model, Sharing, is_cross_validated
from ._freeze import Parts

MIN_SAMPLES = 10  # a place among fewer says nothing
Points = dict[str, pd.DataFrame]  # for each marker, points of its distribution function: value and percentile


def marker_points(adata: AnnData, parts: Parts, sharing: Sharing | None = None, *, own_cards: bool = False) -> Points:
    """Without ``sharing`` they are exact, and lie on patients' own values.

    Only the cohort's ``own_cards`` have cross-validated scores to place.
    """
    markers = _markers(adata.obs, (part.model for part in parts.kept.values()))
    scores = {call["name"] for call in store.results(adata, "score").values()}
    points = {}
    for name, marker in markers.items():
        if is_cross_validated(adata, name) and not own_cards:
            continue
        values = marker.to_numpy(float)
        if name in scores or is_cross_validated(adata, name):  # among the samples whose median parts its halves
            values = np.where(obs.first_samples(adata, np.isfinite(values)), values, np.nan)
        if sharing is None or sharing.patient is None:
            points[name] = exact_points(values)
        else:
            points[name] = shared_points(values, sharing.patient, sharing.noise)
    return points


def exact_points(values: Array) -> pd.DataFrame:
    if not np.isfinite(values).any():
        return pd.DataFrame({"value": [], "percentile": []})
    levels = np.linspace(0, 100, 101)
    return pd.DataFrame({"value": np.nanpercentile(values, levels), "percentile": levels})


def shared_points(values: Array, patient: Array, noise: Noise) -> pd.DataFrame:
    points, levels = percentile_points(values, patient, noise)
    return pd.DataFrame({"value": points, "percentile": levels})


def redrawn(exact: Points, n_patients: int, noise: Noise) -> Points:
    """Exact points in the form that is shared, where the cohort's values are no longer at hand."""
    levels = np.linspace(0, 100, n_patients)
    return {
        name: shared_points(np.interp(levels, points["percentile"], points["value"]), np.arange(n_patients), noise)
        for name, points in exact.items()
        if len(points)
    }


def place(table: pd.DataFrame, models: Iterable[Model], points: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    columns = {}
    markers = _markers(table, models)
    for name, known in points.items():
        if name in markers and len(known):
            levels = known.groupby("value")["percentile"].mean()  # tied values share their middle
            columns[name] = np.where(markers[name].isna(), np.nan, np.interp(markers[name], levels.index, levels))
    return pd.DataFrame(columns, index=table.index)


def _markers(table: pd.DataFrame, models: Iterable[Model]) -> dict[str, pd.Series]:
    markers: dict[str, pd.Series] = {}
    for model in models:
        with suppress(KeyError):  # it was not applied
            markers |= model.markers(table)
    return markers
