"""The unit of a column of times, as far as its name or its dates tell."""

from collections.abc import Mapping
from typing import Any

from anndata import AnnData

from ..._clinical import obs
from ..._core.types import Array
from .._shared.covariates import words

DAYS_IN = {"days": 1.0, "weeks": 7.0, "months": 30.4375, "years": 365.25}
_SPELLINGS = {
    **{spelling: unit for unit in DAYS_IN for spelling in (unit, unit[:-1])},
    **{"wk": "weeks", "wks": "weeks", "mo": "months", "mos": "months", "yr": "years", "yrs": "years"},
}


def named_unit(time: obs.Time) -> str:
    """One of ``DAYS_IN``, or "" if the names do not say."""
    found = {_SPELLINGS[word] for name in obs.time_names(time) for word in words(str(name)) if word in _SPELLINGS}
    return found.pop() if len(found) == 1 else ""


def time_unit(adata: AnnData, time: obs.Time) -> str:
    return "days" if obs.is_from_dates(adata, time) else named_unit(time)


def stored_unit(params: Mapping[str, Any]) -> str:
    return str(params.get("time_unit") or named_unit(params["time"]))


def converted(values: Array, unit: str, to: str) -> Array:
    """Times in another unit. If either is not known, they are taken to be the same."""
    return values * (DAYS_IN[unit] / DAYS_IN[to]) if unit and to else values


def time_text(value: float, unit: str) -> str:
    return f"{value:.10g} {unit.removesuffix('s') if value == 1 else unit}".strip()
