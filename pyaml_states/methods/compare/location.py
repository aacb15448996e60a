"""Whether independent groups differ in level, by tests that also hold when they differ in spread.

The textbook tests pool the groups' variances, which understates the error when the smaller group varies more. Where it
does, the test with separate variances is made too, and the larger p stands.
"""

import numpy as np
import scipy
from scipy.special import ndtri, stdtr

from ..._core.types import Array
from . import textbook
from .textbook import Result

# A test at 5% whose variance is understated by this factor is wrong in 7.4%, within Bradley's (1978) limit of 7.5%.
MAX_INFLATION = 1.2


def rank_test(samples: list[Array]) -> Result:
    # Unlike the ranks themselves, normal scores show a group's spread even when it lies at one end.
    ranks = scipy.stats.rankdata(np.concatenate(samples))
    scores = np.split(ndtri(ranks / (len(ranks) + 1)), np.cumsum([len(part) for part in samples])[:-1])
    return _allowing_for_spread(textbook.rank_test(samples), scores, " on normal scores")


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
    t, df = _welch([scaled[first], scaled[second]])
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
    # The variance between the means that the groups' own variances imply, against what the pooled variance implies.
    if np.average(variances, weights=sizes.sum() - sizes) <= MAX_INFLATION * np.average(variances, weights=sizes - 1):
        return found
    if len(samples) == 2:
        t, df = _welch(samples)
        return _larger(found, f"Welch t{scale}", t, 2 * stdtr(df, -abs(t)))
    from statsmodels.stats.oneway import anova_generic

    separate = anova_generic(means, variances, sizes, use_var="bf")
    return _larger(found, f"Brown–Forsythe ANOVA{scale}", separate.statistic, separate.pvalue)


def _larger(found: Result, test: str, statistic: float, p_value: float) -> Result:
    if p_value > found.p_value:
        return found._replace(test=test, statistic=float(statistic), p_value=float(p_value))
    return found


def _welch(samples: list[Array]) -> tuple[float, float]:
    """t, and its degrees of freedom."""
    means, variances, sizes = _summaries(samples)
    errors = variances / sizes
    return (means[1] - means[0]) / np.sqrt(errors.sum()), errors.sum() ** 2 / np.sum(errors**2 / (sizes - 1))


def _pooled_error(variances: Array, sizes: Array, pair: list[int]) -> float:
    return float(np.average(variances, weights=sizes - 1) * np.sum(1 / sizes[pair]))


def _range_p(statistic: float, n_groups: int, df: float) -> float:
    return float(scipy.stats.studentized_range.sf(statistic, n_groups, df))


def _summaries(samples: list[Array]) -> Array:
    return np.array([(part.mean(), part.var(ddof=1), len(part)) for part in samples]).T
