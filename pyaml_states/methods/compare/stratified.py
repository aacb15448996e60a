"""Comparisons within strata, such as batches: only samples of one stratum are set against each other."""

from collections.abc import Callable
from itertools import combinations
from typing import Any, Literal

import numpy as np
import pandas as pd
import scipy
from scipy.special import chdtrc, fdtrc, ndtri

from ..._core.types import Array
from ..stats import correlation_p
from .location import MAX_INFLATION, allowing_for_skew
from .textbook import Result, result

Kind = Literal["rank", "anova", "levels"]


def compare(values: Array, group: Array, stratum: Array, names: list[str], kind: Kind) -> list[dict[str, Any]]:
    """A row for all the groups, if there are more than two, and one for each pair. The samples are independent."""
    chosen = {f"{names[b]} v {names[a]}": [a, b] for a, b in combinations(range(len(names)), 2)}
    if len(names) > 2:
        chosen = {"all": list(range(len(names))), **chosen}
    has_direction = kind != "levels" or values.max() <= 1
    rows = []
    for comparison, members in chosen.items():
        used = np.isin(group, members)
        used[used] = in_mixed_strata(group[used], stratum[used])
        own = values[used], group[used], stratum[used]
        found = _TESTS[kind](*own) if used.any() else Result("no stratum has both groups")
        difference = np.nan
        if has_direction and len(members) == 2 and used.any():
            difference = _difference(*own, np.median if kind == "rank" else np.mean)
        rows.append({"comparison": comparison, "difference": difference, **found.columns(), "n": used.sum()})
    return rows


def in_mixed_strata(group: Array, stratum: Array) -> Array:
    """A stratum that holds one group alone says nothing about the groups."""
    return pd.Series(group).groupby(stratum).transform("nunique").to_numpy() > 1


def _difference(values: Array, group: Array, stratum: Array, centre: Callable[[Array], Any]) -> float:
    """Each stratum's difference, weighted by n₁n₂ / n. For means, that is the linear model's coefficient."""
    differences = []
    weights = []
    for own in np.unique(stratum):
        first, second = (values[(stratum == own) & (group == code)] for code in np.unique(group))
        differences.append(centre(second) - centre(first))
        weights.append(len(first) * len(second) / (len(first) + len(second)))
    return float(np.average(differences, weights=weights))


def _centred(columns: Array, stratum: Array) -> Array:
    table = pd.DataFrame(columns)
    return (table - table.groupby(stratum).transform("mean")).to_numpy(float)


def _indicators(codes: Array) -> Array:
    return (codes[:, None] == np.unique(codes)[1:]).astype(float)


def _conditional_test(name: str, scores: Array, group: Array, stratum: Array) -> Result:
    """The groups' sums of scores against their variance over all relabellings within the strata."""
    scores = _centred(scores, stratum)
    groups = _centred(_indicators(group), stratum)
    sums = (groups.T @ scores).ravel()
    variance = np.zeros((len(sums), len(sums)))
    for own in np.unique(stratum):
        rows = stratum == own
        variance += np.kron(groups[rows].T @ groups[rows], scores[rows].T @ scores[rows]) / max(1, rows.sum() - 1)
    if not len(sums) or np.abs(variance).max() < 1e-20:
        return Result(name)
    inverse, freedom = scipy.linalg.pinvh(variance, rtol=1e-10, return_rank=True)
    statistic = sums @ inverse @ sums
    return result(name, statistic, chdtrc(freedom, statistic))


def level_test(codes: Array, group: Array, stratum: Array) -> Result:
    """``mantelhaen.test(correct = FALSE)``."""
    return _conditional_test("Cochran–Mantel–Haenszel", _indicators(codes), group, stratum)


def rank_test(values: Array, group: Array, stratum: Array) -> Result:
    """van Elteren's (1960) test: Wilcoxon's within each stratum, with its ranks divided by n + 1."""
    by_stratum = pd.Series(values).groupby(stratum)
    scores = (by_stratum.rank() / (by_stratum.transform("size") + 1)).to_numpy()
    of_two = len(np.unique(group)) == 2
    name = "van Elteren" if of_two else "Kruskal–Wallis within strata"
    found = _conditional_test(name, scores[:, None], group, stratum)
    if of_two and not np.isnan(found.p_value):
        ranks, contrast = _centred(np.column_stack([scores, _indicators(group)]), stratum).T
        z = np.sign(ranks @ contrast) * np.sqrt(found.statistic)
        found = allowing_for_skew(found, z, ranks, contrast)
    # Unlike the ranks themselves, normal scores show a group's spread even when it lies at one end.
    return _allowing_for_spread(found, ndtri(scores), group, stratum)


def mean_test(values: Array, group: Array, stratum: Array) -> Result:
    """The groups' F in ``anova(lm(y ~ stratum + group))``."""
    name = "ANOVA within strata"
    basis, effects, residuals, freedom = _fit(values, group, stratum)
    if freedom < 1 or np.abs(residuals).max() <= 1e-12 * np.abs(values).max():
        return Result(name)
    statistic = np.mean(effects**2) / (residuals @ residuals / freedom)
    found = result(name, statistic, fdtrc(basis.shape[1], freedom, statistic))
    return _allowing_for_spread(found, values, group, stratum)


def _fit(values: Array, group: Array, stratum: Array) -> tuple[Array, Array, Array, int]:
    """An orthonormal basis of what the groups add to the strata, the effects on it, the residuals and their df."""
    basis = scipy.linalg.orth(_centred(_indicators(group), stratum), rcond=1e-10)
    centred = _centred(values, stratum)[:, 0]
    effects = basis.T @ centred
    return basis, effects, centred - basis @ effects, len(values) - len(np.unique(stratum)) - basis.shape[1]


def _allowing_for_spread(found: Result, scores: Array, group: Array, stratum: Array) -> Result:
    """As in ``location``: where the pooled variance understates the error, the HC2 sandwich's larger p stands."""
    basis, effects, residuals, freedom = _fit(scores, group, stratum)
    if np.isnan(found.p_value) or freedom < 1:
        return found
    _, position, sizes = np.unique(stratum, return_inverse=True, return_counts=True)
    leverage = 1 / sizes[position] + np.sum(basis**2, axis=1)
    variances = residuals**2 / np.maximum(1 - leverage, 1e-10)
    shares = np.sum(basis**2, axis=1) * variances  # of the effects' variance
    if shares.sum() <= MAX_INFLATION * len(effects) * (residuals @ residuals) / freedom:
        return found
    # Satterthwaite's degrees of freedom, with each group's variance taken from its own samples.
    by_group = pd.Series(shares).groupby(group)
    own_freedom = (pd.Series(1 - leverage).groupby(group).sum()).clip(lower=1)
    freedom = shares.sum() ** 2 / (by_group.sum() ** 2 / own_freedom).sum()
    statistic = effects @ effects / shares.sum()
    p_value = float(fdtrc(len(effects), freedom, statistic))
    if p_value <= found.p_value:
        return found
    return found._replace(test=f"{found.test}, separate variances", statistic=float(statistic), p_value=p_value)


_TESTS = {"rank": rank_test, "anova": mean_test, "levels": level_test}


def common_odds_ratio(first: Array, second: Array, stratum: Array) -> float:
    """Mantel and Haenszel's, of two arrays of truth values."""
    cells = pd.DataFrame({"a": first & second, "b": first & ~second, "c": ~first & second, "d": ~first & ~second})
    counts = cells.groupby(stratum).sum()
    n = counts.sum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(np.divide((counts["a"] * counts["d"] / n).sum(), (counts["b"] * counts["c"] / n).sum()))


def correlation(x: Array, y: Array, stratum: Array, *, ranks: bool) -> tuple[float, float]:
    """The partial correlation given the strata, and the p of x in ``lm(y ~ stratum + x)``."""
    both = np.column_stack([x, y])
    if ranks:
        both = scipy.stats.rankdata(both, axis=0)
    centred = _centred(both, stratum)
    lengths = np.linalg.norm(centred, axis=0)
    if (lengths <= 1e-12 * np.linalg.norm(both, axis=0)).any():
        return np.nan, np.nan
    r = float(np.clip(centred[:, 0] @ centred[:, 1] / lengths.prod(), -1, 1))
    return r, float(correlation_p(np.array([r]), np.array([len(x) - len(np.unique(stratum)) + 1]))[0])
