"""Kaplan–Meier curves of survival and of censoring, the log-rank test and concordance."""

import numpy as np
from scipy.special import ndtri

from ..._core.types import Array
from .._jit import helper, kernel
from .risk_sets import RiskSets, distinct_times
from .sandwich import cluster_sums

Z95 = float(ndtri(0.975))
BLOCK = 100_000  # samples × times that are held at once


def kaplan_meier(time: Array, event: Array, cluster: Array | None = None) -> dict[str, Array]:
    """A row per distinct time, with a 95% interval on the log scale: Greenwood's, or the robust one for clusters."""
    times, position = distinct_times(time)
    leaving, deaths = np.bincount(position), np.bincount(position, event)
    at_risk = leaving[::-1].cumsum()[::-1]
    survival = np.cumprod(1 - deaths / at_risk)
    with np.errstate(divide="ignore", invalid="ignore"):
        variance = greenwood = np.cumsum(deaths / (at_risk * (at_risk - deaths)))
        if cluster is not None:
            variance, steps = np.zeros(len(times)), np.arange(len(times))
            patients = np.unique(cluster)
            n_blocks = min(len(patients), 1 + len(time) * len(times) // BLOCK)
            for block in np.array_split(patients, n_blocks):
                members = np.flatnonzero(np.isin(cluster, block))
                last = position[members, None]  # each sample's influence on log S, at every time
                own_death = (steps >= last) * event[members, None] / (at_risk - deaths)[last]
                influence = greenwood[np.minimum(steps, last)] - np.nan_to_num(own_death)
                variance += (cluster_sums(influence, cluster[members]) ** 2).sum(axis=0)
        margin = Z95 * np.sqrt(variance)
        low, high = (np.where(survival > 0, survival * np.exp(sign * margin), np.nan) for sign in (-1, 1))
    return {
        "time": times,
        "n_at_risk": at_risk,
        "n_events": deaths.astype(int),
        "n_censored": leaving - deaths.astype(int),
        "survival": survival,
        "ci_low": low,
        "ci_high": np.minimum(high, 1),
    }


def survival_at(time: Array, event: Array, cluster: Array | None, horizon: float) -> tuple[float, float, float]:
    """The curve at one time, with its limits; NaN if that lies beyond the follow-up."""
    curve = kaplan_meier(time, event, cluster)
    last = np.searchsorted(curve["time"], horizon, "right") - 1
    if last < 0:
        return 1.0, np.nan, np.nan
    if horizon > curve["time"][-1] and curve["survival"][-1] > 0:
        return np.nan, np.nan, np.nan
    return curve["survival"][last], curve["ci_low"][last], curve["ci_high"][last]


def median_time(time: Array, survival: Array) -> float:
    """Where the curve reaches a half; the middle of the stretch if it rests there. NaN if it never does."""
    reached, passed = time[survival <= 0.5 + 1e-9], time[survival < 0.5 - 1e-9]
    return float(np.nan if len(reached) == 0 else (reached[0] + passed[0]) / 2 if len(passed) else reached[0])


def chance_of_follow_up(
    position: Array, failed: Array, counts: Array | None = None, *, failures_first: bool = True
) -> Array:
    """The Kaplan–Meier estimate of censoring, just before each sample's time, whose rank is ``position``.

    ``counts`` (resamples × samples) gives a row for each resample. At a tied time, failures leave before the
    censorings, unless ``failures_first`` is false.
    """
    weights = np.ones((1, len(position))) if counts is None else counts
    shape = (len(weights), position.max() + 1)
    cells = (position + shape[1] * np.arange(shape[0])[:, None]).ravel()
    leaving = np.bincount(cells, weights.ravel()).reshape(shape)
    censored = np.bincount(cells, (weights * ~failed).ravel()).reshape(shape)
    at_risk = np.cumsum(leaving[:, ::-1], axis=1)[:, ::-1]
    if failures_first:
        at_risk = at_risk - leaving + censored
    followed = np.ones(shape)
    followed[:, 1:] = np.cumprod(1 - censored / np.maximum(at_risk, 1), axis=1)[:, :-1]
    return followed[0, position] if counts is None else followed[:, position]


def logrank(time: Array, event: Array, members: Array, stratum: Array | None = None) -> tuple[Array, Array]:
    """Observed minus expected events, and their covariance, for 0/1 memberships of samples × groups × comparisons."""
    risk = RiskSets(time, event, stratum, "breslow")
    members = np.ascontiguousarray(members[risk.order], dtype=np.float64)
    at_risk = risk.sum_at_risk(np.ones((len(time), 1)))[:, 0]
    share = risk.sum_at_risk(members) / at_risk[:, None, None]
    weight = (at_risk - np.repeat(risk.deaths, risk.deaths)) / np.maximum(at_risk - 1, 1)
    weighted = share * weight[:, None, None]
    covariance = weighted.sum(axis=0).T[:, :, None] * np.eye(members.shape[1]) - np.einsum(
        "egc,ehc->cgh", weighted, share
    )
    return (members[risk.died].sum(axis=0) - share.sum(axis=0)).T, covariance


def best_cutoff(
    values: Array, time: Array, event: Array, n_perm: int, rng: np.random.Generator
) -> tuple[float, float, float]:
    """The cut-off between the 10th and 90th percentile with the largest log-rank score, its χ², and a corrected p.

    This is the maximally selected rank statistic (Lausen and Schumacher 1992); the p repeats the search on
    permutations.
    """
    risk, n = RiskSets(time, event, ties="breslow"), len(values)
    scores = np.empty(n)
    scores[risk.order] = risk.died - risk.sum_exposed(1 / risk.sum_at_risk(np.ones((n, 1))))[:, 0]
    order = np.lexsort((scores, values))
    values, scores = values[order], scores[order]
    below = np.flatnonzero(np.diff(values) > 0) + 1
    below = below[(below >= 0.1 * n) & (below <= 0.9 * n)]
    if len(below) == 0:
        return np.nan, np.nan, np.nan
    variance = below * (n - below) / n * scores.var(ddof=1)

    def statistics(ordered: Array) -> Array:
        return np.cumsum(ordered)[below - 1] ** 2 / variance

    observed = statistics(scores)
    hits = sum(statistics(rng.permutation(scores)).max() >= observed.max() - 1e-12 for _ in range(n_perm))
    return float(values[below[observed.argmax()] - 1]), float(observed.max()), (1 + hits) / (1 + n_perm)


def concordance(
    time: Array, event: Array, risk: Array, stratum: Array | None = None, start: Array | None = None
) -> tuple[float, Array]:
    """Harrell's C, within strata, and each row's influence on it, whose squares sum to its variance.

    With ``start``, rows enter late.
    """
    n = len(time)
    if not np.any(event):
        return np.nan, np.zeros(n)
    rank = np.unique(risk, return_inverse=True)[1]
    counts = np.ones(n)
    if start is not None:
        # A row of weight −1, censored at each start, takes out the pairs from before it.
        time = np.append(time, start)
        event = np.append(event, np.zeros(n))
        counts = np.append(counts, -counts)
        rank = np.tile(rank, 2)
        stratum = None if stratum is None else np.tile(stratum, 2)
    sets = RiskSets(time, event, stratum)
    counted = _count_pairs(sets.times, rank[None, sets.order], counts[None, sets.order], True)[:, 0]
    agree, pairs = (np.bincount(sets.order % n, own) for own in counted)
    if not pairs.any():
        return np.nan, pairs
    value = agree.sum() / pairs.sum()
    return float(value), 2 * (agree - value * pairs) / pairs.sum()


def weighted_concordance(risk: RiskSets, rank: Array, counts: Array) -> Array:
    """Harrell's C for each row of integer ``rank``, below the number of samples, in the order of the risk sets.

    A sample counts as often as ``counts`` says, which has a row for each of those, or one for all.
    """
    counted = _count_pairs(risk.times, np.ascontiguousarray(rank), np.ascontiguousarray(counts, dtype=float), False)
    agree, pairs = counted.sum(axis=2)
    with np.errstate(invalid="ignore"):
        return agree / pairs


@kernel
def _count_pairs(times: Array, rank: Array, counts: Array, for_both: bool) -> Array:
    """Each sample's concordant pairs (ties a half), and all its pairs: 2 × rows × samples.

    A pair is counted for the one that dies first or, with ``for_both``, for both. A censored sample outlives one that
    died at the same time.
    """
    n_rows, n = rank.shape
    out = np.zeros((2, n_rows, n))
    tree = np.zeros(n + 1)
    same = np.zeros(n + 1)
    for row in range(n_rows):
        weight = counts[row % len(counts)]
        _against_later(times, rank[row], weight, tree, same, out[0, row], out[1, row])
        if for_both:
            _against_earlier(times, rank[row], weight, tree, same, out[0, row], out[1, row])
    return out


@helper
def _against_later(
    times: Array, rank: Array, weight: Array, tree: Array, same: Array, agree: Array, pairs: Array
) -> None:
    """From the last time back: each death against those who outlive it."""
    total = 0.0
    for t in range(len(times)):
        start, stop, deaths, opens = times[t, 0], times[t, 1], times[t, 2], times[t, 3]
        if opens:
            total = _clear(tree, same)
        for i in range(start, stop - deaths):
            total += _insert(tree, same, rank[i], weight[i])
        for i in range(stop - deaths, stop):
            agree[i] += weight[i] * _below(tree, same, rank[i])
            pairs[i] += weight[i] * total
        for i in range(stop - deaths, stop):
            total += _insert(tree, same, rank[i], weight[i])


@helper
def _against_earlier(
    times: Array, rank: Array, weight: Array, tree: Array, same: Array, agree: Array, pairs: Array
) -> None:
    """From the first time on: each sample against those who died before it."""
    total = _clear(tree, same)
    for t in range(len(times) - 1, -1, -1):
        start, stop, deaths, opens = times[t, 0], times[t, 1], times[t, 2], times[t, 3]
        for i in range(stop - deaths, stop):
            agree[i] += weight[i] * (total - _below(tree, same, rank[i]))
            pairs[i] += weight[i] * total
        for i in range(stop - deaths, stop):
            total += _insert(tree, same, rank[i], weight[i])
        for i in range(start, stop - deaths):
            agree[i] += weight[i] * (total - _below(tree, same, rank[i]))
            pairs[i] += weight[i] * total
        if opens:
            total = _clear(tree, same)


@helper
def _clear(tree: Array, same: Array) -> float:
    for node in range(len(tree)):
        tree[node] = same[node] = 0.0
    return 0.0


@helper
def _insert(tree: Array, same: Array, rank: int, weight: float) -> float:
    """Add to a Fenwick tree over the ranks."""
    same[rank] += weight
    node = rank + 1
    while node < len(tree):
        tree[node] += weight
        node += node & -node
    return weight


@helper
def _below(tree: Array, same: Array, rank: int) -> float:
    """The weight of the lower ranks, and half of this one's."""
    total = same[rank] / 2
    while rank > 0:
        total += tree[rank]
        rank -= rank & -rank
    return total
