"""The coordinate that the landscape tools work on, and its direction."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core import store
from ..._core.errors import InputError, check_choice, format_names, warn
from ..._core.labels import full_name, original
from ..._core.types import Array
from ...methods.transition.wells import strays
from .._shared.samples import Samples
from ._state_models import PointsModel, lacks_separation, point_names


@dataclass(frozen=True)
class Axis:
    name: str
    side: str
    rising: Array  # the coordinate, turned so that disease lies upwards
    made_by: dict[str, Any]  # the parameters of the state_space call that made it, if one did

    @property
    def sign(self) -> int:
        return 1 if self.side == "high" else -1


def read_axis(adata: AnnData, x: str, disease_side: str | None, *, series: bool = False) -> Axis:
    """A ``series`` need not separate: most samples may precede the disease, and its fit has its own test."""
    if x == "state_x" and x not in adata.obs:
        raise InputError("There is no disease axis yet. Run aml.tl.state_space, or name your own coordinate with x=.")
    values = obs.numbers(adata, x)
    call = store.writer(adata, "obs", x)
    made_here = call is not None and call["tool"] == "state_space"
    if made_here and not series and lacks_separation(call):
        raise InputError(
            f"No separation: {x!r} does not tell controls from disease in cross-validation, so it is not "
            "a disease axis."
        )
    if disease_side is None and not made_here:
        raise InputError(f"The direction of {x!r} is unknown. Pass disease_side='high' or 'low'.")
    side = disease_side or "high"
    check_choice("disease_side", side, ("high",) if made_here else ("high", "low"))
    return Axis(
        full_name(adata, x), side, values if side == "high" else -values, dict(call["params"]) if made_here else {}
    )


def stray_rows(axis: Axis, rows: Array) -> Array:
    """The one or two of ``rows`` whose state lies far beyond all the others'."""
    far = rows & ~np.isnan(axis.rising)
    far[far] = strays(axis.rising[far])
    return far


def report_strays(adata: AnnData, axis: Axis, far: Array) -> None:
    if far.any():
        warn(
            f"Samples {format_names(adata.obs_names[far])} lie far beyond all the others on {axis.name!r}, and are "
            "left out of the fit. Check their quality."
        )


def control_point(axis: Axis, controls: Array, rows: Array) -> float | None:
    """c1*: the mean of the controls among ``rows``, or if there are none, of all the controls."""
    controls = controls & ~np.isnan(axis.rising)
    own = controls & rows if (controls & rows).any() else controls
    return float(axis.sign * axis.rising[own].mean()) if own.any() else None


def group_names(adata: AnnData, params: Mapping[str, Any]) -> tuple[str, str]:
    """The user's names for the controls and for the others of a call; empty if it had no groups."""
    groupby = params.get("groupby")
    if groupby is None or params.get("control") is None:
        return "", ""
    groups = obs.factor(adata, groupby)
    controls = obs.in_levels(groups, params["control"], groupby)
    others = ~controls
    if params.get("disease") is not None:
        others = obs.in_levels(groups, params["disease"], groupby)
    elif "rows" in params:
        others &= adata.obs_names.isin(params["rows"])
    control = _name(groups[controls], groupby)
    return control, _name(groups[others], groupby) or "the other groups"


def _name(groups: pd.Categorical, groupby: str) -> str:
    """One or two levels by name. A level such as 1 or Yes means nothing without its column."""
    levels = list(groups.remove_unused_categories().categories)
    if not 1 <= len(levels) <= 2:
        return ""
    name = " or ".join(levels)
    is_bare = sum(map(str.isalpha, levels[0])) <= 1 or not np.isnan(obs.risk_rank(levels[0]))
    return f"{original(groupby)} = {name}" if is_bare else name


def save_points(
    adata: AnnData,
    axis: Axis,
    key_added: str | None,
    params: dict[str, Any],
    points: Array,
    interval: Array,
    **results: Any,
) -> None:
    """``points`` and ``interval`` (2 × points) are on the rising coordinate."""
    low, high = np.sort(axis.sign * interval, axis=0)
    table = pd.DataFrame(
        {"x": axis.sign * points, "ci_low": low, "ci_high": high},
        index=pd.Index(point_names(len(points)), name="point"),
    )
    model = PointsModel(name=key_added or "state", x=axis.name, points=axis.sign * points)
    slots = model.transform(Samples(adata))
    labels = slots["obs"][model.keys.label]
    store.save(
        adata,
        key_added or "critical_points",
        "critical_points",
        {**params, "x": axis.name, "disease_side": axis.side},
        **slots,
        name=model.name,
        ends=group_names(adata, axis.made_by or params),
        points=axis.sign * points,
        table=table.assign(n=labels.value_counts().to_numpy()),
        **results,
    )
