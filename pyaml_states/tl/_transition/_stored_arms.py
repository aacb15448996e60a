"""The fitted arms in ``uns``: writing them, and reading back what forecasts and landscapes need."""

from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core import store
from ..._core.errors import InputError, not_found
from ...methods.transition.ensemble import Ensemble
from ...methods.transition.landscape import Landscape
from ...methods.transition.motion import POINTS, Frame
from ...methods.transition.shapes import Drift, Induction, ScaledLandscape
from ...methods.transition.warp import Warp
from .._shared.model import Call
from ._axis import read_axis
from ._dosing import Dosing
from ._series import read_series, with_deaths, with_dosing
from ._study import TIME_STEPS, ArmFit, Study

NEAR = 0.25  # to the disease arm's leukaemic state, as a share of the way there


def arm_tables(fits: Mapping[str, ArmFit]) -> dict[str, pd.DataFrame]:
    tables = {"table": pd.DataFrame.from_dict({name: fit.row for name, fit in fits.items()}, orient="index")}
    frames = {name: asdict(fit.arm.frame) for name, fit in fits.items() if fit.arm}
    draws = [pd.DataFrame(fit.ensemble.draws).assign(arm=name) for name, fit in fits.items() if fit.ensemble]
    if frames:
        flat = {name: frame.pop("warp") | frame for name, frame in frames.items()}
        tables["frames"] = pd.DataFrame.from_dict(flat, orient="index")
    if draws:
        tables["draws"] = pd.concat(draws, ignore_index=True)
    tables["table"].index.name = "arm"
    return tables


def stored_study(adata: AnnData, key: str | None, *, pooled: bool = False, deaths: bool = False) -> tuple[Call, Study]:
    """A stored fit, with the samples now here; ``pooled`` leaves their arms unread, and ``deaths`` reads those."""
    if not store.results(adata, "fit_dynamics"):
        raise InputError(
            "Times need dynamics fitted to a time series: run aml.tl.fit_dynamics. Without one, aml.tl.pseudotime "
            "gives an order."
        )
    call = store.result(adata, "fit_dynamics", key)
    params = call["params"]
    axis = read_axis(adata, params["x"], params["disease_side"], series=True)
    groupby = None if pooled else params.get("groupby")
    series = read_series(adata, axis, params["subject"], params["timepoint"], groupby, last_label=params["last_label"])
    if deaths:
        series = with_deaths(adata, series, params.get("time"), params.get("event"), params.get("event_value"))
    dosing = Dosing.stored(call)
    threshold = params.get("threshold")
    return call, Study(
        series=with_dosing(adata, series, dosing),
        sign=axis.sign,
        disease=params["disease"],
        method=params["method"],
        model=params["model"],
        threshold=None if threshold is None else axis.sign * threshold,
        endpoint=params.get("endpoint", "leukemia"),
        counts_from_treatment=bool(dosing.treatment_start),
    )


def sign_of(call: Call) -> int:
    return 1 if call["params"]["disease_side"] == "high" else -1


def arm_row(call: Call, group: Any) -> pd.Series:
    table = call["table"]
    name = call["params"]["disease"] if group is None else obs.label(group)
    if name not in table.index:
        raise not_found(name, "fitted arm", table.index)
    return table.loc[name]


def threshold_of(row: Mapping[str, Any]) -> float:
    """The state that counts as leukaemia; NaN if the arm does not lead there."""
    return float(row["threshold"])


def endpoint_of(row: Mapping[str, Any]) -> str:
    return str(row.get("endpoint", "leukemia"))


def is_treated(row: Mapping[str, Any]) -> bool:
    """Whether a drug was fitted to the arm."""
    return bool(np.isfinite(row.get("strength", np.nan)))


def leads_to_leukemia(call: Call, arm: str) -> bool:
    """Whether it heads for the disease arm's state. An untreated arm that drifts must be seen to come near it."""
    main = arm_row(call, None)
    row = arm_row(call, arm)
    goal = threshold_of(main)
    near = NEAR * abs(goal - main["c1"])
    if not abs(threshold_of(row) - goal) <= near:
        return False
    if row.get("model") != "drift" or arm == main.name or is_treated(row):
        return True
    return bool(sign_of(call) * (goal - row["furthest"]) < near)


def arm_ensemble(call: Call, group: Any) -> Ensemble:
    """An arm that does not lead to leukaemia is refused."""
    row = arm_row(call, group)
    if np.isnan(threshold_of(row)):
        raise InputError(f"The arm {row.name!r} has no landscape that leads to leukaemia: {row['note']}.")
    if "draws" not in call:
        return known_ensemble(row, sign_of(call), recovers=bool(call["params"].get("recovers", True)))
    draws = call["draws"][call["draws"]["arm"] == row.name].drop(columns="arm").dropna(axis=1)
    values = {name: column.to_numpy(float) for name, column in draws.items()}
    remission = float(sign_of(call) * row["remission"]) if endpoint_of(row) == "relapse" else None
    return Ensemble(_frame(call, row.name), values, Dosing.stored(call).of_arm(row.name), remission)


def known_landscape(row: Mapping[str, Any], sign: int) -> Landscape:
    """On the rising coordinate."""
    return Landscape(sign * _points(row), alpha=row["alpha"], diffusion=row["diffusion"])


def known_ensemble(row: Mapping[str, Any], sign: int, *, recovers: bool = True) -> Ensemble:
    """For a fit without draws, as by the papers' method. Unless it ``recovers``, leukaemia is never left again."""
    ensemble = Ensemble.known(
        known_landscape(row, sign),
        noise=float(np.nan_to_num(row["noise"])),
        start=sign * row["start_mean"],
        start_sd=row["start_sd"],
        gap=float(TIME_STEPS * row["time_step"]),
    )
    if not recovers:
        ensemble.draws["recovery"][:] = -np.inf
    return ensemble


def arm_landscape(call: Call, group: Any) -> Landscape:
    row = arm_row(call, group)
    if np.isnan(threshold_of(row)) and row.get("model") != "stable":
        raise InputError(f"The arm {row.name!r} has no landscape: {row['note']}.")
    if "frames" not in call:
        return Landscape(_points(row), alpha=row["alpha"], diffusion=row["diffusion"])
    frame = _frame(call, row.name)
    sign = sign_of(call)
    inner = _on_warped_scale(row, frame.warp, sign)
    jump = float(np.nan_to_num(row.get("jump", 0)))
    if frame.warp == Warp() and jump == 0:
        return inner
    healthy_below = frame.origin + frame.span * (frame.start + 2.5 * max(frame.start_sd, frame.spacing))
    return ScaledLandscape(inner, frame.warp, sign, Induction(jump, healthy_below))


def _on_warped_scale(row: pd.Series, warp: Warp, sign: int) -> Landscape:
    names = {"stable": ["c1"], "drift": ["c1", "threshold"], "wells": ["c1", "c2", "c3"]}[row["model"]]
    points = sign * warp(sign * row[names].to_numpy(float))
    if row["model"] == "drift":
        return Drift(points, speed=row["speed"], diffusion=row["diffusion"])
    return Landscape(points, alpha=row["pull" if row["model"] == "stable" else "alpha"], diffusion=row["diffusion"])


def _points(row: Mapping[str, Any]) -> np.ndarray:
    points = np.array([row.get(name, np.nan) for name in POINTS], dtype=float)
    return points[~np.isnan(points)]


def _frame(call: Call, arm: Any) -> Frame:
    values = {name: float(value) for name, value in call["frames"].loc[arm].items()}
    warp = Warp(**{item.name: values.pop(item.name) for item in fields(Warp)})
    return Frame(warp=warp, **values)
