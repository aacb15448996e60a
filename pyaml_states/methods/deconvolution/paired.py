"""Changes within patients."""

from typing import Any

import numpy as np

from ..._core.types import Array
from ..compare.textbook import signed_rank


def changes(before: Array, after: Array) -> dict[str, Any]:
    """For each column of patients × quantities, over the patients who have both values."""
    difference = after - before
    known = ~np.isnan(difference)
    n = known.sum(axis=0)
    with np.errstate(invalid="ignore"):
        first, second = np.where(known, [before, after], 0).sum(axis=1) / n
    tests = [signed_rank(column[~np.isnan(column)]) for column in difference.T]
    return {
        "before": first,
        "after": second,
        "change": second - first,
        "rose": (difference > 0).sum(axis=0),
        "fell": (difference < 0).sum(axis=0),
        "test": tests[0].test,
        "p_value": np.array([found.p_value for found in tests]),
        "n": n,
    }
