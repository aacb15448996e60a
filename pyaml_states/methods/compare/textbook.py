"""The classical tests, with the choices that R makes by default: exact or approximate, and corrections for ties."""

from functools import cache
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.polynomial.polynomial import polyval2d
from scipy.special import fdtrc, ndtr, stdtr

from ..._core.types import Array
from ..stats import correlation_p

EXACT_BELOW = 50  # values, for Wilcoxon's tests
RANK_SUM = "Wilcoxon rank-sum"
SIGNED_RANK = "Wilcoxon signed-rank"
SPEARMAN_BY_T = "Spearman, t approximation"
SPEARMAN_EXACT_UP_TO = 9
SPEARMAN_SERIES_BELOW = 1291
# Best and Roberts's (1975) Edgeworth series: a row for each power of z², and a column for each power of 1 / n.
_EDGEWORTH = np.array(
    [
        [0.2274, 0.2531, 0.1745],
        [-0.0758, 0.1033, 0.3932],
        [0, -0.0879, -0.0151],
        [0, 0.0072, -0.0831],
        [0, 0, 0.0131],
        [0, 0, -0.00046],
    ]
)


class Result(NamedTuple):
    test: str
    statistic: float = np.nan
    p_value: float = np.nan
    p_value_textbook: float = np.nan
    direction: float = np.nan  # positive if the second of two groups is the higher

    def columns(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if name != "direction"}


def result(test: str, statistic: float, p_value: float, direction: float = np.nan) -> Result:
    return Result(test, float(statistic), float(p_value), float(p_value), float(direction))


def rank_test(samples: list[Array]) -> Result:
    """``wilcox.test`` of the second group against the first, or ``kruskal.test``."""
    name = RANK_SUM if len(samples) == 2 else "Kruskal–Wallis"
    pooled = np.concatenate(samples)
    if np.ptp(pooled) == 0:
        return Result(name)
    if len(samples) > 2:
        return result(name, *scipy.stats.kruskal(*samples))
    first, second = samples
    exact = max(len(first), len(second)) < EXACT_BELOW and not has_ties(pooled)
    statistic, p_value = scipy.stats.mannwhitneyu(second, first, method="exact" if exact else "asymptotic")
    return result(name, statistic, p_value, statistic - len(first) * len(second) / 2)


def signed_rank(differences: Array) -> Result:
    """``wilcox.test(paired = TRUE)``."""
    name = SIGNED_RANK
    changed = differences[differences != 0]
    n = len(changed)
    if n == 0:
        return Result(name)
    exact = n < EXACT_BELOW and n == len(differences) and not has_ties(np.abs(changed))
    p_value = scipy.stats.wilcoxon(changed, correction=True, method="exact" if exact else "asymptotic").pvalue
    statistic = scipy.stats.rankdata(np.abs(changed))[changed > 0].sum()
    return result(name, statistic, p_value, statistic - n * (n + 1) / 4)


def paired_rank_test(values: Array) -> Result:
    """For subjects × groups: the signed-rank test, or ``friedman.test``."""
    if values.shape[1] == 2:
        return signed_rank(values[:, 1] - values[:, 0])
    if len(values) < 2 or not np.ptp(values, axis=1).any():
        return Result("Friedman")
    return result("Friedman", *scipy.stats.friedmanchisquare(*values.T))


def mean_test(samples: list[Array]) -> Result:
    """``aov``, which for two groups is ``t.test(var.equal = TRUE)``."""
    name = "Student t" if len(samples) == 2 else "ANOVA"
    if all(np.ptp(part) == 0 for part in samples):
        return Result(name)
    statistic, p_value = scipy.stats.f_oneway(*samples)
    if len(samples) > 2:
        return result(name, statistic, p_value)
    t = np.sign(samples[1].mean() - samples[0].mean()) * np.sqrt(max(statistic, 0))
    return result(name, t, p_value, t)


def paired_mean_test(values: Array) -> Result:
    """For subjects × groups: ``t.test(paired = TRUE)``, or ``aov`` with the subjects as blocks."""
    n, n_groups = values.shape
    name = "paired t" if n_groups == 2 else "ANOVA within subjects"
    changes = values - values[:, :1]
    if n < 2 or not np.ptp(changes, axis=0).any():
        return Result(name)
    if n_groups == 2:
        t = changes[:, 1].mean() / scipy.stats.sem(changes[:, 1])
        return result(name, t, 2 * stdtr(n - 1, -abs(t)), t)
    changes -= changes.mean(axis=1, keepdims=True)
    statistic = n * np.square(changes.mean(axis=0)).sum() / changes.var(axis=0, ddof=1).sum()
    return result(name, statistic, fdtrc(n_groups - 1, (n - 1) * (n_groups - 1), statistic))


def spearman(x: Array, y: Array) -> Result:
    """The statistic is ρ. The textbook p is that of ``cor.test``, which without ties is exact or from a series.

    The series can reach 0 in the tail, so the p-value is then that of the t approximation.
    """
    n = len(x)
    if n < 3 or np.ptp(x) == 0 or np.ptp(y) == 0:
        return Result(SPEARMAN_BY_T)
    ranks = scipy.stats.rankdata([x, y], axis=1)
    rho = float(np.corrcoef(ranks)[0, 1])
    tied = has_ties(x) or has_ties(y)
    textbook = float(spearman_p(np.array([rho]), n, tied)[0])
    if n <= SPEARMAN_EXACT_UP_TO and not tied:
        return result("Spearman, exact", rho, textbook)
    return Result(SPEARMAN_BY_T, rho, float(correlation_p(np.array(rho), n)), textbook)


def spearman_p(rho: Array, n: int, tied: Array | bool) -> Array:
    """``cor.test(method = "spearman")``, for correlations of ``n`` values each."""
    by_t = correlation_p(rho, n)
    if n >= SPEARMAN_SERIES_BELOW:
        return by_t
    # The sum of squared differences of ranks is symmetric, so its upper tail serves for both signs.
    largest = (n**3 - n) / 3
    distance = np.round((1 + np.abs(rho)) * largest / 2)
    if n <= SPEARMAN_EXACT_UP_TO:
        tail = 1 - np.searchsorted(_rank_distances(n), distance) / len(_rank_distances(n))
    else:
        z = (2 * (distance - 1) / largest - 1) * np.sqrt(n - 1)
        tail = ndtr(-z) + z / n * polyval2d(z**2, np.full(z.shape, 1 / n), _EDGEWORTH) * np.exp(-(z**2) / 2)
    return np.where(tied, by_t, np.clip(2 * tail, 0, 1))


@cache
def _rank_distances(n: int) -> Array:
    return np.sort(np.square(np.array(list(permutations(range(n)))) - np.arange(n)).sum(axis=1))


def has_ties(values: Array) -> bool:
    return len(np.unique(values)) < len(values)
