from typing import Any

import numpy as np


def judge(ours: Any, theirs: Any, tolerance: float) -> dict[str, Any]:
    """A value that is missing on one side only is an infinite difference."""
    ours, theirs = (np.asarray(values, dtype=float).ravel() for values in (ours, theirs))
    gaps = np.abs(ours - theirs) / np.maximum(1, np.abs(theirs))
    largest = np.where(np.isnan(ours) != np.isnan(theirs), np.inf, np.nan_to_num(gaps)).max()
    return {
        "n": len(ours),
        "max_difference": largest,
        "tolerance": tolerance,
        "verdict": "agrees" if largest <= tolerance else "differs",
    }
