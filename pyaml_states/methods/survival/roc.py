"""The interval and test of the area under a ROC curve."""

from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit, logit

from ..._core.types import Array
from .. import stats
from .permutation import permutation_p
from .risk_sets import running_sum
from .sandwich import MANY, wald

N_PERM = 9999


def area_with_test(values: Array, positive: Array, cluster: Array | None, rng: np.random.Generator) -> dict[str, Any]:
    """The area, DeLong's error, 95% limits from the logit scale, and the test against a half.

    With a small group DeLong's test rejects too often. The limits then use t, and the p comes from permuting the
    studentised area (Neubert and Brunner 2007), which also holds when the groups differ in spread.
    """
    area, influence = stats.auc(values, positive)
    se = stats.standard_error(influence, cluster)
    units = np.arange(len(values)) if cluster is None else cluster
    sides = [
        np.bincount(np.unique(units[own], return_inverse=True)[1], influence[own]) for own in (positive, ~positive)
    ]
    few = min(map(len, sides)) < MANY
    limits = np.full(2, np.nan)
    if se > 1e-12 and 0 < area < 1:  # with no overlap there is no variance to rest on
        margin = wald(0, se / (area * (1 - area)), _welch(sides) if few else np.inf)[0]
        limits = expit(logit(area) + np.array([-margin, margin]))
    found = {"auc": area, "se": se, "ci_low": limits[0], "ci_high": limits[1]}
    textbook = delong_p(area, stats.standard_error(influence))
    if few or np.isnan(limits[0]):
        order = np.lexsort((positive, values))
        statistics = partial(_studentised, values[order])
        own = None if cluster is None else cluster[order]
        p_value = permutation_p(statistics, 1 * positive[order], np.zeros(len(order)), own, N_PERM, rng)
        return found | {"test": "studentised AUC, permuted", "p_value": p_value, "p_value_textbook": textbook}
    test = "DeLong" if cluster is None else "DeLong, by patient"
    return found | {"test": test, "p_value": delong_p(area, se), "p_value_textbook": textbook}


def delong_p(area: float, se: float) -> float:
    """Against a half. Groups that do not overlap have no variance, and so a p of 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(stats.two_sided(np.float64(area - 0.5) / se))


def _welch(sides: list[Array]) -> float:
    parts = np.array([np.square(side).sum() for side in sides])
    df = np.array([max(len(side) - 1, 1) for side in sides])
    return float(parts.sum() ** 2 / (parts**2 / df).sum()) if parts.any() else float(df.min())


def _studentised(ordered: Array, labels: Array) -> Array:
    """The squared distance of the area from a half, over its variance, for each row of 0/1 labels."""
    first = np.searchsorted(ordered, ordered)
    last = np.searchsorted(ordered, ordered, "right")
    # A small group's own variance is so noisy that it would cost power, so that of equal spreads is added to it.
    n_cases = labels.sum(axis=1)
    variance = (len(ordered) + 1) / (12 * n_cases * (len(ordered) - n_cases))
    for own in (labels.T, 1 - labels.T):
        others = running_sum(1 - own)
        placement = (others[first] + others[last]) / (2 * others[-1])
        size = own.sum(axis=0)
        area = (own * placement).sum(axis=0) / size
        variance += (own * (placement - area) ** 2).sum(axis=0) / (size * np.maximum(size - 1, 1))
    return (area - 0.5) ** 2 / variance
