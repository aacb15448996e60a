"""Evidence for a barrier between the landmarks.

A gap between groups that were recruited apart is none: a steady drift, sampled at both ends, shows it too. So the
evidence must come from within a group, whose own samples fall on both sides.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, ndtr, owens_t

from ..._core.types import Array
from ..blas import one_blas_thread
from . import densities, landmarks, wells

LEVEL = 0.05
MIN_SUBJECTS = 10
SEARCHED_PLACES = np.linspace(0.2, 0.8, 7)
# The windows are placed by the data, which makes valleys look deeper. These factors on their p-values were set by
# simulating the hardest single wells: flat ones, and ones with a flat shoulder.
FITTED_PENALTY = 2.5
SEARCHED_PENALTY = 25


@dataclass(frozen=True)
class Evidence:
    p_value: float = np.nan
    group: int = -1  # the one with the strongest evidence
    n: int = 0  # samples in the groups that could be tested
    likelihood_ratio: float = np.nan
    valley_z: float = np.nan

    @property
    def verdict(self) -> str:
        if np.isnan(self.p_value):
            return "not testable"
        return "supported" if self.p_value < LEVEL else "not supported"


@one_blas_thread()
def evidence(x: Array, subject: Array, group: Array, points: Array) -> Evidence:
    """The strongest evidence in any group that reaches every well, corrected for the number of such groups."""
    groups = [int(code) for code in np.unique(group)]
    if len(groups) > 1:
        groups = [code for code in groups if _reaches_all(x[group == code], subject[group == code], points)]
    groups = [code for code in groups if _large_enough(x[group == code], subject[group == code])]
    if not groups:
        return Evidence()
    tests = {code: _test(x[group == code], subject[group == code], (len(points) + 1) // 2) for code in groups}
    best = min(groups, key=lambda code: tests[code][0])
    p_value, ratio, valley = tests[best]
    return Evidence(min(1.0, p_value * len(groups)), best, int(np.isin(group, groups).sum()), ratio, valley)


def _reaches_all(x: Array, subject: Array, points: Array) -> bool:
    """Whether enough subjects carry each well's label."""
    label = wells.nearest(x, points)
    fewest = min(len(np.unique(subject[label == well])) for well in range(0, len(points), 2))
    return fewest >= landmarks.MIN_WELL_SAMPLES


def _large_enough(x: Array, subject: Array) -> bool:
    return min(len(np.unique(subject)), len(np.unique(x))) >= MIN_SUBJECTS


def _test(x: Array, subject: Array, n_wells: int) -> tuple[float, float, float]:
    """A p-value, the likelihood ratio against fewer wells, and the valley's z.

    A barrier must pass both tests: the ratio alone finds barriers in flat data, to which a double well is the closer
    polynomial. A very clear valley anywhere between the wells also counts, since no polynomial fits some real wells.
    """
    weights = np.ones(len(x))
    middle, half = wells.span(x)
    z = (x - middle) / half
    found = landmarks.by_likelihood(z, weights, n_wells)
    ratio = _likelihood_ratio(z, n_wells) * len(np.unique(subject)) / len(z)  # repeated samples count as one
    valley = float(wells.valley_z(z, weights, subject, found.points).min())
    p_fitted = max(chdtrc(1, ratio) / 2, FITTED_PENALTY * _valley_p(valley))
    p_searched = SEARCHED_PENALTY * ndtr(-_deepest_valley_z(z, subject, found.points))
    return float(min(1, p_fitted, p_searched)), ratio, valley


def _valley_p(z: float) -> float:
    """In flat data, the chance that a window holds this much less than both its neighbours (correlation 1/2)."""
    return float(ndtr(-z) - 2 * owens_t(z, np.sqrt(1 / 3)))


def _likelihood_ratio(z: Array, n_wells: int) -> float:
    share = np.full((1, len(z)), 1 / len(z))
    fits = densities.polynomial(z, share, n_wells)
    points = fits.points[0]
    if np.isnan(points[0]):
        return 0.0
    if n_wells == 2:
        fewer = densities.single_well_loglik(z, share[0], points, densities.steepness(points, fits.potential[0]))
    else:
        fewer = densities.polynomial(z, share, n_wells - 1).loglik[0]
    return float(max(0, 2 * len(z) * (fits.loglik[0] - fewer)))


def _deepest_valley_z(x: Array, subject: Array, points: Array) -> float:
    scores = []
    for place in SEARCHED_PLACES:
        moved = points.copy()
        moved[1::2] = points[:-2:2] + place * np.diff(points[::2])
        scores.append(wells.valley_z(x, np.ones(len(x)), subject, moved))
    return float(np.max(scores, axis=0).min())
