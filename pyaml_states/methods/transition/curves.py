"""Reading survival curves, which are rows of probabilities at common times."""

from collections.abc import Sequence

import numpy as np

from ..._core.types import Array


def quantiles(times: Array, curves: Array, levels: Sequence[float]) -> Array:
    """When each curve falls to 1 − level; infinite if it never does."""
    result = np.empty((len(curves), len(levels)))
    rows = np.arange(len(curves))
    for column, left in enumerate(1 - np.array(levels)):
        after = np.argmax(curves <= left, axis=1)
        before = np.maximum(after - 1, 0)
        fall = np.maximum(curves[rows, before] - curves[rows, after], 1e-300)
        crossing = times[before] + (times[after] - times[before]) * (curves[rows, before] - left) / fall
        result[:, column] = np.where(curves[rows, after] <= left, crossing, np.inf)
    return result


def at_times(times: Array, curves: Array, wanted: Array) -> Array:
    """The curves at other times."""
    position = np.interp(wanted, times, np.arange(len(times)))
    before = np.minimum(position.astype(int), len(times) - 2)
    share = position - before
    return curves[:, before] * (1 - share) + curves[:, before + 1] * share


def summary_of(times: Array, curves: Array, level: float, horizon: float) -> Array:
    """For each curve: the median time, its interval, and the probability of the event by the horizon."""
    return np.hstack([median_and_interval(times, curves, level), 1 - at_times(times, curves, np.array([horizon]))])


def median_and_interval(times: Array, curves: Array, level: float) -> Array:
    return quantiles(times, curves, [0.5, (1 - level) / 2, (1 + level) / 2])
