"""Competing risks. A ``cause`` is 0 for censoring, 1 for the event of interest and 2 for one that rules it out."""

import numpy as np

from ..._core.types import Array
from . import cox
from .nonparametric import Z95, chance_of_follow_up
from .risk_sets import RiskSets, WeightedRiskSets, distinct_times, running_sum, time_ranks


def cumulative_incidence(time: Array, cause: Array, cluster: Array | None = None) -> dict[str, Array]:
    """Aalen and Johansen's estimate at each distinct time, with the delta method's error and a log-scale interval."""
    times, position = distinct_times(time)
    censored, events, competing = (np.bincount(position, cause == kind) for kind in range(3))
    at_risk = _from_the_end(censored + events + competing)
    failures = events + competing
    before = _before(np.cumprod(1 - failures / at_risk), 1)
    incidence = np.cumsum(before * events / at_risk)
    # A sample's influence at time t is direct(t) − incidence(t) × indirect(t). Both grow while it is at risk, and jump
    # when it fails.
    per_failure = np.where(failures < at_risk, 1 / np.maximum(at_risk - failures, 1), 0)
    indirect = -np.cumsum(per_failure * failures / at_risk)
    direct = -np.cumsum((before * events / at_risk + incidence * per_failure * failures) / at_risk)
    own_indirect = indirect[position] + (cause > 0) * per_failure[position]
    own_direct = direct[position] + (cause == 1) * (before / at_risk)[position]
    own_direct += (cause > 0) * (incidence * per_failure)[position]
    variance = _influence_squares(
        position, cluster, np.column_stack([direct, indirect]), np.column_stack([own_direct, own_indirect]), incidence
    )
    se = np.sqrt(np.maximum(variance, 0))
    with np.errstate(divide="ignore", invalid="ignore"):
        factor = np.exp(Z95 * se / incidence)
    return {
        "time": times,
        "n_at_risk": at_risk.astype(int),
        "n_events": events.astype(int),
        "n_competing": competing.astype(int),
        "n_censored": censored.astype(int),
        "incidence": incidence,
        "se": se,
        "ci_low": incidence / factor,
        "ci_high": np.minimum(incidence * factor, 1),
        "competing_incidence": np.cumsum(before * competing / at_risk),
    }


def _influence_squares(position: Array, cluster: Array | None, waiting: Array, own: Array, incidence: Array) -> Array:
    """At each time, the sum over clusters of their squared influence.

    A sample's two parts are ``waiting`` (a row per time) before its own time, and ``own`` from then on. A cluster's sum
    changes only when one of its samples leaves, so its outer product can be accumulated.
    """
    cluster = np.arange(len(position)) if cluster is None else np.unique(cluster, return_inverse=True)[1]
    order = np.lexsort((position, cluster))
    sizes = np.bincount(cluster)
    change = np.column_stack([own, -np.ones(len(own))])[order]  # its own two parts come, and one fewer is waiting
    sums = running_sum(change)
    earlier = sums[:-1] - sums[np.repeat(np.cumsum(sizes) - sizes, sizes)]
    earlier[:, 2] += np.repeat(sizes, sizes)
    later = earlier + change
    products = np.zeros((len(incidence), 3, 3))
    products[0, 2, 2] = np.square(sizes).sum()
    np.add.at(products, position[order], later[:, :, None] * later[:, None] - earlier[:, :, None] * earlier[:, None])
    weights = np.column_stack([np.ones(len(incidence)), -incidence, waiting[:, 0] - incidence * waiting[:, 1]])
    return np.einsum("ti,tij,tj->t", weights, products.cumsum(axis=0), weights)


def gray(time: Array, cause: Array, labels: Array, stratum: Array) -> tuple[Array, Array]:
    """Gray's (1988) scores for all groups but the first, and their covariance, for each row of ``labels`` from 0."""
    n_draws = len(labels)
    n_groups = labels.max() + 1
    score = np.zeros((n_draws, n_groups))
    covariance = np.zeros((n_draws, n_groups, n_groups))
    for level in np.unique(stratum):
        rows = stratum == level
        position = time_ranks(time[rows])
        shape = (3, position.max() + 1, n_draws, n_groups)
        cells = (cause[rows].astype(int), position, np.arange(n_draws)[:, None], labels[:, rows])
        counts = np.bincount(np.ravel_multi_index(cells, shape).ravel(), minlength=np.prod(shape)).reshape(shape)
        with np.errstate(divide="ignore", invalid="ignore"):
            own_score, own_covariance = _gray_in_stratum(*counts)
        score += own_score
        covariance += own_covariance
    return score[:, 1:], covariance[:, 1:, 1:]


def _gray_in_stratum(censored: Array, events: Array, competing: Array) -> tuple[Array, Array]:
    """From counts of times × draws × groups."""
    at_risk = _from_the_end(censored + events + competing)
    divisor = np.maximum(at_risk, 1)
    survival = np.cumprod(1 - (events + competing) / divisor, axis=0)
    before = _before(survival, 1)
    size = np.where(at_risk > 0, at_risk / before, 0)  # how many would be followed had no one failed
    event_free = size * (1 - _before(np.cumsum(before * events / divisor, axis=0), 0))
    all_events = events.sum(axis=2, keepdims=True)
    score = (events - all_events * event_free / event_free.sum(axis=2, keepdims=True)).sum(axis=0)

    total = size.sum(axis=2, keepdims=True)
    pooled_step = all_events / total
    pooled = np.cumsum(pooled_step, axis=0)
    remaining = 1 - _before(pooled, 0)
    pooled_hazard = np.where(remaining != 0, pooled_step / remaining, 0)
    ratio = np.where(survival > 0, (1 - pooled) / survival, 0)
    # The variances of the two causes' increments, each less a hypergeometric share for ties.
    event_ties = np.where((all_events > 1) & (total * before != 1), 1 - (all_events - 1) / (total * before - 1), 1)
    event_variance = np.where(at_risk > 0, event_ties * pooled_step / size, 0)
    competing_ties = 1 - (competing - 1) / np.maximum(at_risk - 1, 1)
    competing_variance = competing_ties * competing * (before / divisor) ** 2
    n_groups = size.shape[2]
    covariance = np.zeros((size.shape[1], n_groups, n_groups))
    for own in range(n_groups):
        contrast = size * ((np.arange(n_groups) == own) - size[:, :, [own]] / total)
        steps = contrast * pooled_hazard
        later = _from_the_end(steps) - steps
        through_events = contrast + (1 - ratio[:, :, [own]]) * later
        through_competing = ratio[:, :, [own]] * later
        for effect, variance in ((through_events, event_variance), (through_competing, competing_variance)):
            covariance += effect.transpose(1, 2, 0) @ (effect * variance[:, :, [own]]).transpose(1, 0, 2)
    return score, covariance


class Subdistribution:
    """Fine and Gray's (1999) risk sets: after a competing event a sample stays, weighted by its chance of follow-up.

    That chance is estimated within ``stratum``. At a tied time, survival's estimator lets failures leave before the
    censorings, and cmprsk's does not.
    """

    def __init__(self, time: Array, cause: Array, stratum: Array, ties: str, failures_first: bool = True) -> None:
        self.position = time_ranks(time)
        self.cause = cause
        self.stratum = stratum
        self.ties = ties
        self.followed = np.empty(len(time))  # just before each sample's own time
        for level in np.unique(stratum):
            rows = stratum == level
            self.followed[rows] = chance_of_follow_up(
                self.position[rows], cause[rows] > 0, failures_first=failures_first
            )

    def risk_sets(self, stratum: Array) -> RiskSets:
        stays = (self.cause == 2) / self.followed
        return WeightedRiskSets(self.position, self.cause == 1, stratum, self.ties, self.position, stays, self.followed)

    def covariance(self, x: Array, coef: Array, risk: RiskSets) -> Array:
        """Fine and Gray's own sandwich, which allows for the estimation of the weights. It is for one stratum."""
        found = cox.moments(x - x.mean(axis=0), coef, risk)
        residuals = found.score_residuals()[:, :, 0] + self._through_weights(found)
        influence = np.linalg.solve(found.information()[0], residuals.T)
        return influence @ influence.T

    def _through_weights(self, found: cox.Moments) -> Array:
        """What each sample's censoring adds to the score, in the order of the risk sets: their ψ."""
        order = found.risk.order
        position = self.position[order]
        cause = self.cause[order]
        followed = self.followed[order]
        n_times = position.max() + 1
        with_one = np.column_stack([np.ones(len(order)), found.x[:, :, 0]])
        stayed = _by_time(position, with_one * ((cause == 2) * found.ratio[:, 0] / followed)[:, None], n_times)
        stayed = running_sum(stayed)[:-1]
        with_one = np.column_stack([np.ones(len(found.mean)), found.mean[:, :, 0]])
        ahead = _by_time(position[cause == 1], with_one * (followed[cause == 1, None] * found.hazard), n_times)
        ahead = _from_the_end(ahead)
        at_risk = _from_the_end(np.bincount(position))[:, None]
        effect = (stayed[:, 1:] * ahead[:, :1] - stayed[:, :1] * ahead[:, 1:]) / at_risk
        expected = np.cumsum(effect * np.bincount(position, cause == 0)[:, None] / at_risk, axis=0)
        return (cause == 0)[:, None] * effect[position] - expected[position]


def _by_time(position: Array, values: Array, n_times: int) -> Array:
    sums = np.zeros((n_times, values.shape[1]))
    np.add.at(sums, position, values)
    return sums


def _from_the_end(values: Array) -> Array:
    return np.cumsum(values[::-1], axis=0)[::-1]


def _before(curve: Array, start: float) -> Array:
    """A step function just before each of its times."""
    return np.concatenate([np.full_like(curve[:1], start), curve[:-1]])
