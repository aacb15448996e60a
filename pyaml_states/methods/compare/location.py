"""Whether independent groups differ in level, by tests that also hold when they differ in spread.

The textbook tests pool the groups' variances, which understates the error when the smaller group varies more. Where it
does, the test with separate variances is made too, and the larger p stands.
"""

from typing import Any

import numpy as np
import scipy
from scipy.special import ndtri, stdtr

from ..._core.types import Array
from . import textbook
from .textbook import Result

# A test at 5% whose variance is understated by this factor is wrong in 7.4%, within Bradley's (1978) limit of 7.5%.
MAX_INFLATION = 1.2
ON_NORMAL_SCORES = " on normal scores"


def rank_test(samples: list[Array]) -> Result:
    # Unlike the ranks themselves, normal scores show a group's spread even when it lies at one end.
    ranks = scipy.stats.rankdata(np.concatenate(samples))
    scores = np.split(ndtri(ranks / (len(ranks) + 1)), np.cumsum([len(part) for part in samples])[:-1])
    return _allowing_for_spread(textbook.rank_test(samples), scores, ON_NORMAL_SCORES)


def mean_test(samples: list[Array]) -> Result:
    return _allowing_for_spread(textbook.mean_test(samples), *_for_means(samples))


def tukey(samples: list[Array], first: int, second: int) -> Result:
    """One pair among several groups. The statistic is the studentised range."""
    pair = [first, second]
    means, variances, sizes = _summaries(samples)
    if not variances.any():
        return Result("Tukey")
    statistic = abs(means[second] - means[first]) / np.sqrt(_pooled_error(variances, sizes, pair) / 2)
    found = textbook.result("Tukey", statistic, _range_p(statistic, len(samples), np.sum(sizes - 1)))
    scaled, scale = _for_means(samples)
    _, variances, _ = _summaries(scaled)
    if np.sum(variances[pair] / sizes[pair]) <= MAX_INFLATION * _pooled_error(variances, sizes, pair):
        return found
    t, df, _ = welch(*_summaries([scaled[first], scaled[second]]))
    statistic = np.sqrt(2) * abs(t)
    return _larger(found, f"Games–Howell{scale}", statistic, _range_p(statistic, len(samples), df))


def _for_means(samples: list[Array]) -> tuple[list[Array], str]:
    """The values on which separate variances are taken, and the words for them.

    A fold change widens a group of amounts, which is no sign of a larger error. So values that cannot be negative are
    compared by the logarithms of their means, with the delta method's variances (Hedges et al. 1999).
    """
    if all(part.min() >= 0 and part.any() for part in samples):
        return [np.log(part.mean()) + part / part.mean() - 1 for part in samples], " of log means"
    return samples, ""


def _allowing_for_spread(found: Result, samples: list[Array], scale: str) -> Result:
    if np.isnan(found.p_value) or min(map(len, samples)) < 2 or all(np.ptp(part) == 0 for part in samples):
        return found
    means, variances, sizes = _summaries(samples)
    if not understates(variances, sizes):
        return found
    if len(samples) == 2:
        t, _, p_value = welch(means, variances, sizes)
        return _larger(found, f"Welch t{scale}", t, p_value)
    from statsmodels.stats.oneway import anova_generic

    separate = anova_generic(means, variances, sizes, use_var="bf")
    return _larger(found, f"Brown–Forsythe ANOVA{scale}", separate.statistic, separate.pvalue)


def _larger(found: Result, test: str, statistic: float, p_value: float) -> Result:
    if p_value > found.p_value:
        return found._replace(test=test, statistic=float(statistic), p_value=float(p_value))
    return found


def understates(variances: Array, sizes: Array) -> Any:
    """Whether the groups' own variances, a row each, imply more variance between the means than the pooled one does."""
    own = sizes.sum() - sizes
    pooled = sizes - 1
    return own @ variances / own.sum() > MAX_INFLATION * (pooled @ variances) / pooled.sum()


def welch(means: Array, variances: Array, sizes: Array) -> tuple[Any, Any, Any]:
    """t, its degrees of freedom and its p, from a row for each of two groups."""
    errors = variances / sizes
    t = (means[1] - means[0]) / np.sqrt(errors.sum(axis=0))
    df = errors.sum(axis=0) ** 2 / np.sum(errors**2 / (sizes - 1), axis=0)
    return t, df, 2 * stdtr(df, -np.abs(t))


def _pooled_error(variances: Array, sizes: Array, pair: list[int]) -> float:
    return float(np.average(variances, weights=sizes - 1) * np.sum(1 / sizes[pair]))


def _range_p(statistic: float, n_groups: int, df: float) -> float:
    return float(scipy.stats.studentized_range.sf(statistic, n_groups, df))


def _summaries(samples: list[Array]) -> Array:
    return np.array([(part.mean(), part.var(ddof=1), len(part)) for part in samples]).T
