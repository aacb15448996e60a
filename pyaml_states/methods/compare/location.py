"""Whether independent groups differ in level, by tests that also hold when they differ in spread.

The textbook tests pool the groups' variances, which understates the error when the smaller group varies more. Where it
does, the test with separate variances is made too, and the larger p stands.
"""

from typing import Any

import numpy as np
import scipy
from scipy.special import gammaincc, ndtri, stdtr

from ..._core.types import Array
from . import textbook
from .textbook import Result

# A test at 5% whose variance is understated by this factor is wrong in 7.4%, within Bradley's (1978) limit of 7.5%.
MAX_INFLATION = 1.2
MIN_SKEWNESS = 0.01  # it raises a p of 1e-6 by a fifth
ON_NORMAL_SCORES = " on normal scores"
FOR_SKEW = ", allowing for skewed ties"


def rank_test(samples: list[Array]) -> Result:
    found = textbook.rank_test(samples)
    ranks = scipy.stats.rankdata(np.concatenate(samples))
    sizes = [len(part) for part in samples]
    if len(samples) == 2 and not np.isnan(found.p_value):
        in_second = np.repeat([0.0, 1.0], sizes)
        z = np.corrcoef(ranks, in_second)[0, 1] * np.sqrt(len(ranks) - 1)
        found = allowing_for_skew(found, z, ranks - ranks.mean(), in_second - in_second.mean())
    # Unlike the ranks themselves, normal scores show a group's spread even when it lies at one end.
    scores = np.split(ndtri(ranks / (len(ranks) + 1)), np.cumsum(sizes)[:-1])
    return _allowing_for_spread(found, scores, ON_NORMAL_SCORES)


def allowing_for_skew(found: Result, z: float, ranks: Array, contrast: Array) -> Result:
    """``ranks`` and ``contrast``, which tells two groups apart, are centred."""
    p_value = skewed_p(np.array([z]), np.sum(ranks**2), np.sum(ranks**3), contrast)[0]
    return _larger(found, found.test + FOR_SKEW, found.statistic, p_value)


def skewed_p(z: Array, squares: Array, cubes: Array, contrast: Array) -> Array:
    """The p of z by the gamma curve with the shuffled statistic's skewness, where that tail is the long one; else 0.

    A gene that few samples have gives skewed ranks. If a few of those fall into a small group, the normal curve makes
    p many thousand times too small. ``squares`` and ``cubes`` are the sums of the centred scores' powers.
    """
    n = len(contrast)
    of_contrast = np.sum(contrast**3) / np.sum(contrast**2) ** 1.5
    skewness = np.sign(z) * of_contrast * cubes / squares**1.5 * n * np.sqrt(n - 1) / max(n - 2, 1)
    # Within one SD the gamma curve's tail is the smaller, and next to no skewness changes nothing.
    is_long = (skewness > MIN_SKEWNESS) & (np.abs(z) > 1)
    shape = 4 / skewness[is_long] ** 2
    p_value = np.zeros(len(z))
    p_value[is_long] = 2 * gammaincc(shape, shape + np.abs(z[is_long]) * np.sqrt(shape))
    return p_value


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
