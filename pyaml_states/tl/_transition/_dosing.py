"""When each arm was treated."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..._clinical import obs
from ..._core.errors import InputError
from ..._core.types import Array
from ...methods.transition.motion import NO_DOSING

Periods = Sequence[float | None] | Sequence[Sequence[float | None]]


def read_periods(periods: Periods | None) -> Array:
    """Rows of start and stop, in order and with overlaps merged. A stop of None means that dosing went on."""
    refusal = InputError(f"Dosing must be (start, stop), or a list of them, with each stop the later; not {periods!r}.")
    try:
        given = np.array([] if periods is None else periods, dtype=float, ndmin=2)
    except (TypeError, ValueError):
        raise refusal from None
    if given.size == 0:
        return NO_DOSING
    if given.shape[1:] != (2,):
        raise refusal
    given[np.isnan(given[:, 1]), 1] = np.inf
    if not (np.isfinite(given[:, 0]) & (given[:, 1] > given[:, 0])).all():
        raise refusal
    merged: list[list[float]] = []
    for start, stop in sorted(given.tolist()):
        if merged and start <= merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], stop)
        else:
            merged.append([start, stop])
    return np.array(merged)


def read_dosing(dosing: Mapping[Any, Periods] | Periods | None, arms: Iterable[str]) -> dict[str, Array]:
    """The periods of each treated arm."""
    arms = list(arms)
    if dosing is None:
        return {}
    if not isinstance(dosing, Mapping):
        if len(arms) > 1:
            raise InputError(f"There are several arms, so say which was treated: dosing={{{arms[-1]!r}: {dosing!r}}}.")
        dosing = {arms[0]: dosing}
    periods = {obs.level_of(arms, arm, "the arms"): read_periods(given) for arm, given in dosing.items()}
    return {arm: rows for arm, rows in periods.items() if len(rows)}


def dosing_table(dosing: Mapping[str, Array]) -> pd.DataFrame | None:
    rows = [(arm, start, stop) for arm, periods in dosing.items() for start, stop in periods]
    return pd.DataFrame(rows, columns=["arm", "start", "stop"]) if rows else None


def stored_dosing(call: Mapping[str, Any]) -> dict[str, Array]:
    if "dosing" not in call:
        return {}
    by_arm = call["dosing"].groupby("arm", observed=True)
    return {str(arm): np.array(rows[["start", "stop"]], dtype=float, order="C") for arm, rows in by_arm}
