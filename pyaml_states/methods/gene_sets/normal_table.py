"""GSVA's Gaussian kernel as R reads it: from a table of Φ in steps of 0.001, with the index truncated towards 0."""

import numpy as np
from scipy.special import ndtr

from ..._core.types import Array
from .._jit import helper

_HALF = ndtr(10 * np.arange(10_001) / 10_000)
PHI = np.concatenate([1 - _HALF[:0:-1], _HALF])


def steps_per_unit(x: Array) -> Array:
    """For genes × samples, the table's steps in one unit of each gene. The bandwidth is a quarter of its SD."""
    return 1000 / (x.std(axis=1, ddof=1) / 4)


@helper
def table_index(steps: float) -> int:
    return np.uint32(np.int32(min(max(steps, -10_000.0), 10_000.0)) + 10_000)  # type: ignore[return-value]
