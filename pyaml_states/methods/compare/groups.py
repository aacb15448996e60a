"""Comparing groups whose subjects may be their own, shared with other groups, or some of each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import ndtri

from ..._core.types import Array
from ..stats import two_sided
from . import location, tables, textbook
from .textbook import Result


@dataclass(frozen=True)
class Family:
    """The tests for one kind of value."""

    between: Callable[[list[Array]], Result]  # of independent groups
    within: Callable[[Array], Result]  # of subjects × groups, with no gap
    centre: Callable[[Array], Any]
    has_direction: bool = True
    pair_among: Callable[[list[Array], int, int], Result] | None = None  # for a pair among several independent groups


RANKS = Family(location.rank_test, textbook.paired_rank_test, np.median)
MEANS = Family(location.mean_test, textbook.paired_mean_test, np.mean, pair_among=location.tukey)


def of_levels(n_levels: int, rng: np.random.Generator) -> Family:
    """For level codes. The mean of two levels' codes is the second's share."""
    return Family(partial(tables.level_test, rng=rng), tables.paired_level_test, np.mean, n_levels <= 2)


def compare(values: Array, names: list[str], family: Family) -> list[dict[str, Any]]:
    """A row for all the groups, if there are more than two, and one for each pair.

    ``values`` is subjects × groups, and missing where a subject is not in a group.
    """
    values = values[~np.isnan(values).all(axis=1)]
    samples = _samples(values)
    independent = sum(map(len, samples)) == len(values)
    rows = []
    for first, second in combinations(range(len(names)), 2):
        used = _used(values[:, [first, second]])
        if independent and len(names) > 2 and family.pair_among:
            found = family.pair_among(samples, first, second)
        else:
            found = _two_groups(used, family)
        rows.append(_row(f"{names[second]} v {names[first]}", _difference(used, family), found, len(used)))
    if len(names) == 2:
        return rows
    if independent:
        found = family.between(samples)
    else:
        complete = ~np.isnan(values).any(axis=1)
        found = family.within(values[complete])
        if not complete.all() or np.isnan(found.p_value):
            p_value = _bonferroni([row["p_value"] for row in rows])
            found = Result("smallest p of the pairs, Bonferroni", np.nan, p_value, found.p_value_textbook)
    return [_row("all", np.nan, found, len(values)), *rows]


def _samples(values: Array) -> list[Array]:
    return [column[~np.isnan(column)] for column in values.T]


def _used(values: Array) -> Array:
    return values[counted(~np.isnan(values))]


def counted(seen: Array) -> Array:
    """Of subjects × two groups, the subjects that count. Unpaired ones do only if the other group has some too."""
    paired = seen[:, 0] & seen[:, 1]
    return seen[:, 0] | seen[:, 1] if seen[~paired].any(axis=0).all() else paired


def part_weights(sizes: list[tuple[int, ...]]) -> Array:
    """For a weighted z (Kuan and Huang 2013). Two groups count by 1 / (1/n₁ + 1/n₂), and so n pairs by n / 2."""
    information = np.array([1 / (1 / own[0] + 1 / own[-1]) for own in sizes])
    return np.sqrt(information / information.sum())


def signed_z(p_values: Any, directions: Any) -> Array:
    """The normal deviates of two-sided p-values. A test without an answer counts as 0."""
    return np.nan_to_num(-ndtri(np.maximum(p_values, 1e-300) / 2) * np.sign(directions))


def _two_groups(values: Array, family: Family) -> Result:
    paired = ~np.isnan(values).any(axis=1)
    if not paired.any():
        return family.between(_samples(values))
    within = family.within(values[paired])
    if paired.all():
        return within
    # The two parts are independent. R's paired tests drop the second, so the textbook p is that of the first.
    rest = _samples(values[~paired])
    between = family.between(rest)
    name = f"{within.test} and {between.test}"
    p_values = [within.p_value, between.p_value]
    if not family.has_direction or np.isnan(p_values).all():
        return Result(f"{name}, Bonferroni", np.nan, _bonferroni(p_values), within.p_value_textbook)
    weights = part_weights([(paired.sum(),), tuple(map(len, rest))])
    statistic = float(weights @ signed_z(p_values, [within.direction, between.direction]))
    return Result(f"{name}, weighted z", statistic, float(two_sided(statistic)), within.p_value_textbook)


def _difference(values: Array, family: Family) -> float:
    if not family.has_direction:
        return np.nan
    if not np.isnan(values).any():
        return float(family.centre(values[:, 1] - values[:, 0]))
    first, second = _samples(values)
    return float(family.centre(second) - family.centre(first))


def _bonferroni(p_values: list[float]) -> float:
    return float(np.minimum(1, len(p_values) * np.fmin.reduce(p_values)))


def _row(comparison: str, difference: float, found: Result, n: int) -> dict[str, Any]:
    return {"comparison": comparison, "difference": difference, **found.columns(), "n": n}
