"""The samples of a time series. Disease lies towards higher x."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from ..._core.types import Array

NO_DOSING = np.empty((0, 2))


class Visits:
    """Samples in order of subject and time."""

    def __init__(
        self,
        subject: Array,
        time: Array,
        x: Array,
        *,
        end: ArrayLike = np.nan,
        died: ArrayLike = False,
        dosing: Mapping[int, Array] | None = None,
    ) -> None:
        """``end`` is when the subject ``died`` or was last known to live.

        ``dosing`` has each treated subject's periods, as rows of start and stop in order.
        """
        self.order = np.lexsort((time, subject))
        self.subject = subject[self.order]
        self.time = time[self.order]
        self.x = x[self.order]
        self.end = np.broadcast_to(end, len(x))[self.order]
        self.died = np.broadcast_to(died, len(x))[self.order]
        self.first = np.diff(self.subject, prepend=-1) != 0
        self.last = np.roll(self.first, -1)
        self.gap = np.where(self.first, 0, np.diff(self.time, prepend=0))
        index = np.arange(len(x))
        self.origin = np.maximum.accumulate(np.where(self.first, index, 0))  # each row's first visit

        periods = [(dosing or {}).get(code, NO_DOSING) for code in self.subject[self.first]]
        own = np.cumsum(self.first) - 1
        counts = np.array([len(rows) for rows in periods], dtype=int)
        self.windows = np.vstack([NO_DOSING, *periods])  # one subject's periods after another's
        self.dosing_to = counts.cumsum()[own]
        self.dosing_from = self.dosing_to - counts[own]
        self.dosed = counts[own] > 0  # at any time
        self.treatment_start = np.full(len(x), np.inf)
        self.treatment_start[self.dosed] = self.windows[self.dosing_from[self.dosed], 0]

    @property
    def usual_gap(self) -> float:
        return float(np.median(self.gap[~self.first]))

    @property
    def pace(self) -> float:
        """The slope of a straight line through each subject's visits, pooled, without the steps under a drug."""
        steps = np.flatnonzero(~self.first)
        dosing_left = self.dosing_left
        steps = steps[dosing_left[steps - 1] == dosing_left[steps]]
        if not len(steps):
            return 0.0
        return float((self.x[steps] - self.x[steps - 1]).sum() / self.gap[steps].sum())

    @property
    def dosing_left(self) -> Array:
        """How long each visit's subject is still to be dosed, up to twice as long as the visits go on."""
        horizon = self.time.max() + np.ptp(self.time)
        left = np.zeros(len(self.x))
        for row in np.flatnonzero(self.dosed):
            periods = self.windows[self.dosing_from[row] : self.dosing_to[row]]
            left[row] = np.diff(periods.clip(self.time[row], horizon)).sum()
        return left

    @property
    def states_at_treatment(self) -> Array:
        """Of each treated subject that was seen by then, at its last visit before the drug."""
        before = self.dosed & (self.time <= self.treatment_start)
        return self.x[before & (self.last | ~np.roll(before, -1))]

    def has_responded(self, remission: float) -> Array:
        """Whether this visit or an earlier one, from the start of treatment on, lay below ``remission``."""
        below = (self.time >= self.treatment_start) & (self.x < remission)
        latest = np.maximum.accumulate(np.where(below, np.arange(len(below)), -1))
        return latest >= self.origin

    def by_subject(self, summary: np.ufunc, values: Array) -> Array:
        return summary.reduceat(values, np.flatnonzero(self.first))

    def unsorted(self, values: Array) -> Array:
        out = np.empty_like(values)
        out[self.order] = values
        return out
