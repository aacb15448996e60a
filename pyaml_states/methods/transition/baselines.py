"""The obvious guesses at the time to leukaemia, which a model has to beat."""

import numpy as np
from scipy.special import chdtrc, gammainc, pdtr

from ..._core.types import Array
from ..survival.nonparametric import kaplan_meier, median_time
from .visits import Visits


def by_kaplan_meier(time: Array, event: Array, elapsed: Array) -> Array:
    """The other subjects' median wait, among those still free after ``elapsed``. It ignores the state.

    Where their curve never falls to a half, it is the wait until the last of them was seen.
    """
    waits = np.zeros(len(elapsed))
    for now in np.unique(elapsed):
        at_risk = time > now
        if at_risk.any():
            curve = kaplan_meier(time[at_risk], event[at_risk])
            waits[elapsed == now] = np.nan_to_num(median_time(curve["time"], curve["survival"]), nan=time.max()) - now
    return waits


def by_straight_line(others: Visits, visits: Visits, threshold: float) -> Array:
    """The distance left, over the other subjects' pace, plus the dosing that is left. NaN if they do not advance."""
    pace = others.pace
    if pace <= 0:
        return np.full(len(visits.x), np.nan)
    return np.maximum(threshold - visits.x, 0) / pace + visits.dosing_left


def errors_within_study(predicted: Array, observed: Array, event: Array, left: Array) -> Array:
    """The absolute error, with predictions cut at the time that is ``left`` of the study, as observations are.

    Uncut, a right prediction beyond the study's end could only lose: those who bear it out are never seen to.
    For a subject without an event, only a prediction that was outlived is known to be wrong.
    """
    excess = np.minimum(predicted, left) - observed
    return np.where(event > 0, np.abs(excess), np.maximum(-excess, 0))


def first_passages(visits: Visits, threshold: float, counted: Array | bool = True) -> tuple[Array, Array]:
    """For each subject, the first ``counted`` visit at or past the threshold or else its death, and if either came."""
    crossed = visits.by_subject(np.minimum, np.where(counted & (visits.x >= threshold), visits.time, np.inf))
    died = visits.died[visits.last]
    # Life after the last visit does not show that the state stayed short of the threshold.
    end = np.where(died, visits.end[visits.last], visits.time[visits.last])
    return np.minimum(crossed, end), (np.isfinite(crossed) | died).astype(float)


def relapses(visits: Visits, threshold: float, remission: float) -> tuple[Array, Array]:
    """The first passages after the response. For a subject that has none, they count from its treatment."""
    responded = visits.has_responded(remission)
    ever = responded[visits.last][np.cumsum(visits.first) - 1]
    return first_passages(visits, threshold, np.where(ever, responded, visits.time >= visits.treatment_start))


def remissions(visits: Visits, remission: float) -> Array:
    """For each subject, the time from its treatment to the first visit in remission; infinite if there is none."""
    waits = np.where(visits.has_responded(remission), visits.time - visits.treatment_start, np.inf)
    return visits.by_subject(np.minimum, waits)


def mean_path(others: Visits, times: Array) -> Array:
    """The other subjects' mean state at each time, among those followed so long, or else at their last visits."""
    starts = np.flatnonzero(others.first)[1:]
    pairs = zip(np.split(others.time, starts), np.split(others.x, starts), strict=True)
    paths = np.array([np.interp(times, time, x) for time, x in pairs])
    followed = others.time[others.last, None] >= times
    return np.average(paths, axis=0, weights=followed | ~followed.any(axis=0))


def one_sample_logrank(events: int, expected: float) -> tuple[float, float]:
    """The two-sided p-value of a Poisson count, and that of the χ² approximation, which R's ``survdiff`` gives."""
    at_least = gammainc(events, expected) if events else 1.0
    textbook = chdtrc(1, (events - expected) ** 2 / expected) if expected > 0 else np.nan
    return float(min(1, 2 * min(pdtr(events, expected), at_least))), float(textbook)
