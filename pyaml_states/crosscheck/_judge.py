"""How far two sets of numbers are apart."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._core.types import Array

AGREES = "agrees"
AGREES_ON_SUBSET = "agrees on a subset"
AGREES_IN_PART = "agrees in part"
DIFFERS = "differs"
NOT_CHECKED = "not checked"
# Their small values matter as much as their large ones.
RATIOS = ("p_value", "q_value", "hr")
MAX_NAMED = 25
TINY = 1e-280  # below this, one program has 0 where another has digits
LEAST_SCALE = 1e-3  # a column that is 0 but for rounding has no scale of its own


@dataclass(frozen=True)
class Gap:
    what: str
    n: int
    largest: float
    tolerance: float

    @property
    def excess(self) -> float:
        return self.largest / max(self.tolerance, 1e-15)


def is_ratio(name: Any) -> bool:
    """Also such as ``q_value_c3_v_c1``."""
    return any(name == ratio or str(name).startswith(f"{ratio}_") for ratio in RATIOS)


def is_text(table: pd.DataFrame) -> bool:
    return any(dtype.kind not in "fiub" for dtype in table.dtypes)


def as_text(table: pd.DataFrame) -> Array:
    return table.astype(object).where(table.notna(), "").to_numpy(str)


def as_numbers(table: pd.DataFrame) -> Array:
    return table.to_numpy(np.float64, na_value=np.nan)


def floors(columns: Iterable[str], theirs: Array, given: float | None) -> Array:
    """For each column, the size below which a difference is no longer taken relative to the value."""
    if given is not None:
        return np.full(theirs.shape[1], given)
    scale = np.abs(theirs).max(axis=0, where=np.isfinite(theirs), initial=0)
    return np.where([is_ratio(name) for name in columns], TINY, scale.clip(LEAST_SCALE, 1))


def differences(ours: Array, theirs: Array, floor: Any) -> Array:
    """A value that is missing or infinite on one side only is infinitely far away."""
    same = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
    with np.errstate(invalid="ignore", over="ignore"):
        gaps = np.abs(ours - theirs) / np.maximum(np.abs(theirs), floor)
    return np.where(same, 0, np.nan_to_num(gaps, nan=np.inf, posinf=np.inf))


def gaps_by_column(
    labels: list[str], ours: pd.DataFrame, theirs: Any, tolerance: float, floor: float | None
) -> list[Gap]:
    """``theirs`` is as R holds it, column after column."""
    theirs = np.asarray(theirs)
    if theirs.size != ours.size:
        gaps = np.full(ours.shape, np.inf)
    elif is_text(ours):
        gaps = np.where(as_text(ours) == theirs.reshape(ours.shape, order="F"), 0, np.inf)
    else:
        theirs = theirs.reshape(ours.shape, order="F")
        gaps = differences(as_numbers(ours), theirs, floors(ours.columns, theirs, floor))
    return [Gap(label, len(ours), float(gap), tolerance) for label, gap in zip(labels, gaps.max(axis=0), strict=True)]


def verdict(gaps: list[Gap], subsets: str) -> dict[str, Any]:
    """A step's row, with the difference that comes nearest to its tolerance."""
    worst = max(gaps, key=lambda found: found.excess)
    row = {"n": sum(found.n for found in gaps), "max_difference": worst.largest, "tolerance": worst.tolerance}
    wrong = list(dict.fromkeys(found.what for found in gaps if found.excess > 1))
    if wrong:
        if len(wrong) > MAX_NAMED:
            wrong[MAX_NAMED:] = [f"and {len(wrong) - MAX_NAMED:,} more"]
        return row | {"verdict": DIFFERS, "note": f"Different: {'; '.join(wrong)}."}
    if subsets:
        return row | {"verdict": AGREES_ON_SUBSET, "note": f"Compared in part: {subsets}."}
    return row | {"verdict": AGREES, "note": ""}
