"""The times at which predictions are made and judged."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from anndata import AnnData

from ..._clinical import obs
from ..._core.errors import InputError, check_range
from ..._core.types import Array
from ...methods.survival.prediction import round_horizons
from .._shared.outcome import Outcome
from ._cox import stored_outcome
from ._time_unit import stored_unit

Horizons = float | Sequence[float] | Array | None


def chosen_horizons(known: Outcome, at: Horizons) -> Array:
    """The user's, in order, if each has events before it and samples after it. By default, a few round times."""
    time = known.params["time"]
    if at is None:
        unit = stored_unit(known.params)
        return round_horizons(known.time, known.event, obs.DAYS_IN["years"] / obs.DAYS_IN[unit] if unit else None)
    horizons = np.unique(np.asarray(at, dtype=float))
    check_range("The number of horizons", len(horizons), 1, 1000)
    for horizon in horizons:
        if problem := horizon_problem(known, horizon):
            raise InputError(f"{problem} Is it in {time!r}'s unit?")
    return horizons


def default_horizons(adata: AnnData, params: Mapping[str, Any]) -> list[float]:
    """Those for the samples of a stored call."""
    return chosen_horizons(stored_outcome(adata, params), None).tolist()


def horizon_problem(known: Outcome, horizon: float) -> str:
    n_cases = int(known.event[known.time <= horizon].sum())
    n_controls = int((known.time > horizon).sum())
    if n_controls < 2:
        return (
            f"The horizon {horizon:g} is at or past the last follow-up ({known.time.max():g}): {n_controls} samples "
            "are followed beyond it."
        )
    return f"Too few events by the horizon {horizon:g}: there are {n_cases}." if n_cases < 2 else ""
