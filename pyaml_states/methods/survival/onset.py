"""Covariates that turn from 0 to 1 during follow-up."""

from dataclasses import dataclass

import numpy as np

from ..._core.types import Array
from .risk_sets import merge_close_times


@dataclass
class Episodes:
    """Stretches of follow-up, (start, time], within which no covariate changes."""

    sample: Array
    start: Array
    time: Array
    event: Array
    begun: Array  # episodes × covariates


def episodes(time: Array, event: Array, onsets: Array) -> Episodes:
    """Cut each sample's follow-up at its ``onsets`` (samples × covariates; NaN for never).

    A covariate counts just after its onset, so one that begins on the day of the event does not explain it.
    """
    both = np.column_stack([time, np.where(onsets < time[:, None], onsets, time[:, None])])
    both = merge_close_times(both.ravel()).reshape(both.shape)
    time = both[:, 0]
    onsets = np.where(both[:, 1:] < time[:, None], both[:, 1:], np.inf)
    ends = np.sort(both, axis=1)
    ends[(ends == 0) & (time[:, None] > 0)] = -1  # an onset at 0 holds from the start
    onsets[onsets == 0] = -1
    starts = np.column_stack([np.full(len(time), -1.0), ends[:, :-1]])  # before 0, so that events at 0 stay in
    sample, piece = np.nonzero(ends > starts)
    start = starts[sample, piece]
    end = ends[sample, piece]
    return Episodes(sample, start, end, event[sample] * (end == time[sample]), 1.0 * (onsets[sample] <= start[:, None]))
