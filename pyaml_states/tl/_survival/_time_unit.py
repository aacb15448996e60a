"""Times in their unit."""

from collections.abc import Mapping
from typing import Any

from ..._clinical import obs
from ..._core.types import Array


def stored_unit(params: Mapping[str, Any]) -> str:
    return str(params.get("time_unit") or obs.named_unit(params["time"]))


def converted(values: Array, unit: str, to: str) -> Array:
    """Times in another unit. If either is not known, they are taken to be the same."""
    return values * (obs.DAYS_IN[unit] / obs.DAYS_IN[to]) if unit and to else values


def time_text(value: float, unit: str) -> str:
    return f"{value:.10g} {unit.removesuffix('s') if value == 1 else unit}".strip()
