"""What further terms add to a Cox model's discrimination, corrected for optimism (Harrell et al. 1996).

Both models are fitted again to each bootstrap resample. Optimism is their gain there, less the gain that the same
coefficients have in the original samples. A resample is a count per sample, so nothing is copied.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ..._core.types import Array
from .._jit import helper, in_threads, kernel
from .cox import newton
from .nonparametric import chance_of_follow_up, weighted_concordance
from .risk_sets import RiskSets, time_ranks

RIDGE = 1e-6  # holds still a level that a resample lacks


@dataclass
class Gain:
    """Each array has Harrell's C, and then the AUC at each horizon."""

    base: Array  # corrected, like the next two
    full: Array
    gain: Array
    apparent: Array
    se: Array


class _Weighting(NamedTuple):
    counts: Array  # resamples × samples
    groups: list[tuple[Array, Array]]  # at each horizon, the weights of cases and of controls


def draw_counts(units: Array, n_boot: int, rng: np.random.Generator) -> Array:
    """How often each sample is in each resample of the units, which are numbered from 0."""
    n = units.max() + 1
    drawn = rng.integers(n, size=(n_boot, n)) + n * np.arange(n_boot)[:, None]
    return np.bincount(drawn.ravel(), minlength=n_boot * n).reshape(n_boot, n)[:, units]


def corrected_gain(
    x: Array, n_base: int, risk: RiskSets, horizons: Array, units: Array, n_boot: int, rng: np.random.Generator
) -> Gain:
    """The first ``n_base`` columns of ``x`` are the smaller model. Resamples keep each of the ``units`` whole."""
    x = ((x - x.mean(axis=0)) / x.std(axis=0))[risk.order]
    models = [np.ascontiguousarray(x[:, :n_base]), np.ascontiguousarray(x)]
    everyone = np.ones((1, len(x)))
    starts = [_refit(terms, risk, everyone, np.zeros(terms.shape[1]))[0] for terms in models]
    original = _weighting(risk, everyone, horizons)
    apparent = np.array(
        [_measure(terms, coef[None], risk, [original])[0][0] for terms, coef in zip(models, starts, strict=True)]
    )
    if n_boot < 2:
        gain = apparent[1] - apparent[0]
        return Gain(apparent[0], apparent[1], gain, gain, np.full(len(gain), np.nan))
    chunk = max(1, 50_000 // len(x))
    seeds = rng.integers(2**63, size=n_boot)

    def optimism(span: slice) -> Array:
        counts = draw_counts(units[risk.order], span.stop - span.start, np.random.default_rng(seeds[span.start]))
        counts = np.ascontiguousarray(counts, dtype=float)
        weightings = [_weighting(risk, counts, horizons), original]
        found = []
        for terms, start in zip(models, starts, strict=True):
            inside, outside = _measure(terms, _refit(terms, risk, counts, start), risk, weightings)
            found.append(inside - outside)
        return np.stack(found, axis=1)

    drawn = np.ma.masked_invalid(np.concatenate(in_threads(optimism, n_boot, chunk, "Resampling")))
    base, full = apparent - drawn.mean(axis=0).filled(np.nan)
    # The apparent gain stands to the true one as a resample's stands to its own in the original samples.
    se = (drawn[:, 1] - drawn[:, 0]).std(axis=0, ddof=1).filled(np.nan)
    return Gain(base, full, full - base, apparent[1] - apparent[0], se)


def _refit(x: Array, risk: RiskSets, counts: Array, start: Array) -> Array:
    """A row of coefficients per resample. Only the order of risks is needed, so one that runs away does no harm."""
    starts = np.tile(start, (len(counts), 1))
    if not len(start):
        return starts
    return newton(partial(_derivatives, x, risk, counts), starts.T, floor=0, tolerance=1e-5)[0].T


def _measure(x: Array, coef: Array, risk: RiskSets, weightings: list[_Weighting]) -> list[Array]:
    """For each weighting of the samples, a row per resample: its model's C, and its AUC at each horizon."""
    predicted = np.zeros((len(coef), len(x)))
    for column, own in zip(x.T, coef.T, strict=True):  # term by term, so that equal patients tie exactly
        predicted += own[:, None] * column
    rank = _dense_ranks(predicted)
    found = []
    for counts, groups in weightings:
        areas = [_weighted_auc(rank, cases, controls) for cases, controls in groups]
        found.append(np.column_stack([weighted_concordance(risk, rank, counts), *areas]))
    return found


def _dense_ranks(values: Array) -> Array:
    order = np.argsort(values, axis=1)
    ordered = np.take_along_axis(values, order, axis=1)
    rank = np.empty(values.shape, dtype=np.int64)
    np.put_along_axis(rank, order, np.cumsum(np.diff(ordered, axis=1, prepend=ordered[:, :1]) > 0, axis=1), axis=1)
    return rank


def _weighting(risk: RiskSets, counts: Array, horizons: Array) -> _Weighting:
    """Censoring is estimated again in each resample."""
    if not len(horizons):
        return _Weighting(counts, [])
    cases = counts * risk.died / np.maximum(chance_of_follow_up(time_ranks(risk.time), risk.died, counts), 1e-300)
    groups = [(cases * (risk.time <= horizon), counts * (risk.time > horizon)) for horizon in horizons]
    return _Weighting(counts, groups)


@kernel
def _weighted_auc(rank: Array, cases: Array, controls: Array) -> Array:
    """For each row of ``rank``. The weights have a row for each of those, or one for all."""
    n_rows, n = rank.shape
    areas = np.empty(n_rows)
    for row in range(n_rows):
        own = min(row, len(cases) - 1)
        mass = np.zeros((2, n))  # of the cases and the controls at each rank
        for i in range(n):
            mass[0, np.uint64(rank[row, i])] += cases[own, i]
            mass[1, np.uint64(rank[row, i])] += controls[own, i]
        area = all_cases = below = 0.0
        for place in range(n):
            area += mass[0, place] * (below + mass[1, place] / 2)
            all_cases += mass[0, place]
            below += mass[1, place]
        areas[row] = area / (all_cases * below)
    return areas


def _derivatives(x: Array, risk: RiskSets, counts: Array, resamples: Array, coef: Array) -> tuple[Array, Array, Array]:
    """The log-likelihood, score and information of each resample, as if its samples were written out."""
    predictor = x @ coef
    counts = np.ascontiguousarray(counts[resamples].T)
    weights = np.where(counts > 0, counts * np.exp(predictor), 0)
    deaths = counts * risk.died[:, None]
    loglik = (deaths * predictor).sum(axis=0)
    score = x.T @ deaths
    information = np.zeros((x.shape[1], *score.shape))
    terms = np.column_stack([x, np.ones(len(x))])
    _add_risk_sets(terms, risk.times, risk.efron, weights, deaths, loglik, score, information)
    lower = information.transpose(2, 0, 1)
    return loglik, score, lower + np.tril(lower, -1).swapaxes(1, 2) + RIDGE * np.eye(x.shape[1])


@kernel
def _add_risk_sets(
    terms: Array, times: Array, efron: float, weights: Array, deaths: Array, loglik: Array, score: Array,
    information: Array,
) -> None:  # fmt: skip
    """The resamples are the last axis of each array, so that the inner loops are long, and vectorise."""
    n_models = len(loglik)
    # Weighted sums of the outer product of (x, 1) with itself: over those at risk, and over the tied deaths.
    total = np.zeros((terms.shape[1], terms.shape[1], n_models))
    for t in range(len(times)):
        if times[t, 3]:
            total = np.zeros(total.shape)
        for i in range(times[t, 0], times[t, 1]):
            _add_outer(terms[i], weights[i], total)
        if times[t, 2]:
            dying = range(times[t, 1] - times[t, 2], times[t, 1])
            tied = np.zeros(total.shape)
            for i in dying:
                _add_outer(terms[i], weights[i], tied)
            factors = _efron_factors(total, tied, deaths, dying, efron, loglik)
            _take_deaths(total, tied, factors, score, information)


@helper
def _add_outer(row: Array, weights: Array, sums: Array) -> None:
    for j in range(len(row)):
        for k in range(j + 1):
            product = row[j] * row[k]
            for m in range(len(weights)):
                sums[j, k, m] += product * weights[m]


@helper
def _efron_factors(total: Array, tied: Array, deaths: Array, dying: range, efron: float, loglik: Array) -> Array:
    """The rows are 1 / total, and the sums over one time's deaths of g, sg, g², sg² and s²g².

    A death sees the total less the share s of the tied deaths' part, and g is the total over that.
    """
    factors = np.zeros((6, len(loglik)))
    for m in range(len(loglik)):
        count = 0.0
        for i in dying:
            count += deaths[i, m]
        for d in range(int(count)):
            share = efron * d / count
            left = total[-1, -1, m] - share * tied[-1, -1, m]
            g = total[-1, -1, m] / left
            loglik[m] -= np.log(left)
            factors[0, m] = 1 / total[-1, -1, m]
            factors[1, m] += g
            factors[2, m] += share * g
            factors[3, m] += g * g
            factors[4, m] += share * g * g
            factors[5, m] += share * share * g * g
    return factors


@helper
def _take_deaths(total: Array, tied: Array, factors: Array, score: Array, information: Array) -> None:
    """Each death takes the mean of those at risk from the score, and adds their covariance to the information."""
    p = len(score)
    for j in range(p):
        for m in range(score.shape[1]):
            score[j, m] -= (factors[1, m] * total[p, j, m] - factors[2, m] * tied[p, j, m]) * factors[0, m]
        for k in range(j + 1):
            for m in range(score.shape[1]):
                scale = factors[0, m]
                mean = total[p, k, m] * scale
                part = tied[p, k, m] * scale
                moment = factors[1, m] * total[j, k, m] - factors[2, m] * tied[j, k, m]
                moment -= total[p, j, m] * (factors[3, m] * mean - factors[4, m] * part)
                moment += tied[p, j, m] * (factors[4, m] * mean - factors[5, m] * part)
                information[j, k, m] += moment * scale


def area_factor(time: Array, event: Array, horizon: float, n_terms: int) -> float:
    """Standard errors in half of a gain's 95% interval. An AUC rests on the fewer of its cases and controls."""
    fewer = min(event[time <= horizon].sum(), (time > horizon).sum())
    return float(stdtrit(max(fewer - n_terms, 2), 0.975))
