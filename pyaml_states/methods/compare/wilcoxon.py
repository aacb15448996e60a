"""Wilcoxon's tests of thousands of features at once, with pairs and covariates. Values are features × samples."""

from functools import cache
from math import comb
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from ..._core.types import Array
from ..ranking import doubled_ranks
from ..stats import two_sided
from . import design, location
from .design import Part
from .groups import signed_z
from .textbook import EXACT_BELOW, RANK_SUM, SIGNED_RANK

TILE = 2**16  # values that are tested together, so that they stay in the processor's cache


class Tests(NamedTuple):
    """An entry for each feature."""

    difference: Array
    test: Array
    z: Array
    p_value: Array
    p_value_textbook: Array
    n: Array


def compare(values: Array, parts: list[Part]) -> Tests:
    """Pairs and other subjects are tested apart, and combined as in :func:`groups.compare`."""
    found = [_with_gaps(part.values(values), part) for part in parts]
    if len(found) == 1:
        return found[0]
    within, between = found
    weights = design.weights(parts)
    z = weights @ [signed_z(own.p_value, own.z) for own in found]
    z[np.isnan(within.z) & np.isnan(between.z)] = np.nan
    differences = np.array([within.difference, between.difference])
    with np.errstate(invalid="ignore"):
        difference = weights**2 @ np.nan_to_num(differences) / (weights**2 @ ~np.isnan(differences))
    test = np.full(len(z), name(parts), dtype=object)
    return Tests(difference, test, z, two_sided(z), within.p_value_textbook, within.n + between.n)


def name(parts: list[Part]) -> str:
    words = [" and ".join(SIGNED_RANK if part.paired else RANK_SUM for part in parts)]
    if len(parts) > 1:
        words.append("weighted z")
    if any(part.is_adjusted for part in parts):
        words.append("adjusted for covariates")
    return ", ".join(words)


def smallest_p(parts: list[Part]) -> float:
    """The p of a feature that parts the groups completely."""
    perfect = []
    for part in parts:
        values = np.arange(1.0, len(part.tested) + 1) + len(part.tested) * part.tested
        if part.is_adjusted:
            perfect.append(_test(values[None], part).p_value[0])
        elif part.paired:
            perfect.append(2 * 0.5 ** len(values))
        else:
            perfect.append(2 / comb(len(values), part.sizes[0]))
    return float(two_sided(design.weights(parts) @ signed_z(np.array(perfect), 1)))


def scores(values: Array, paired: bool) -> Array:
    """Twice the ranks, about 0. Changes have signed ranks, among those that are not 0."""
    if not paired:
        return doubled_ranks(values) - (values.shape[1] + 1.0)
    n_unchanged = np.count_nonzero(values == 0, axis=1)
    return np.sign(values) * (doubled_ranks(np.abs(values)) - 2 * n_unchanged[:, None])


def _with_gaps(values: Array, part: Part) -> Tests:
    """Each feature is tested on the subjects that have it."""
    n = len(values)
    numbers = np.full((4, n), np.nan)
    found = Tests(numbers[0], np.full(n, name([part]), dtype=object), *numbers[1:], np.zeros(n, dtype=int))
    has_gap = np.isnan(values.sum(axis=1))
    complete = np.flatnonzero(~has_gap)
    height = 1 + TILE // values.shape[1]
    for start in range(0, len(complete), height):
        rows = complete[start : start + height]
        _fill(found, rows, _test(values[rows], part))
    patterns, pattern = np.unique(~np.isnan(values[has_gap]), axis=0, return_inverse=True)
    for number, known in enumerate(patterns):
        rows = np.flatnonzero(has_gap)[pattern.ravel() == number]
        own = part.subset(known)
        if min(own.sizes) > 0 and own.is_estimable:
            _fill(found, rows, _test(values[np.ix_(rows, known)], own))
    return found


def _fill(whole: Tests, rows: Array, some: Tests) -> None:
    for column, values in zip(whole, some, strict=True):
        column[rows] = values


def _test(values: Array, part: Part) -> Tests:
    ranks = scores(np.ascontiguousarray(values), part.paired)
    test = np.full(len(values), name([part]), dtype=object)
    with np.errstate(divide="ignore", invalid="ignore"):  # a feature that does not vary has no test
        z, textbook = _textbook(ranks, part)
        p_value = textbook
        if part.is_adjusted:
            z = _adjusted_z(ranks, part)
            p_value = two_sided(z)
        elif not part.paired:
            separate = _separate_variances_p(ranks, part)
            test[separate > textbook] = f"Welch t{location.ON_NORMAL_SCORES}"
            p_value = np.where(separate > textbook, separate, textbook)
    return Tests(values @ part.effect, test, z, p_value, textbook, np.full(len(values), len(part.tested)))


def _textbook(ranks: Array, part: Part) -> tuple[Array, Array]:
    """z, and the p of ``wilcox.test``: exact for few values without ties, and else normal, corrected for continuity."""
    n = ranks.shape[1]
    squares = np.einsum("ij,ij->i", ranks, ranks)
    # `excess` is the statistic less its mean. Ties, and changes of 0, lower the sum of squares.
    if part.paired:
        excess = ranks.sum(axis=1) / 4
        spread = np.sqrt(squares) / 4
        untied = squares == 2 * n * (n + 1) * (2 * n + 1) // 3
    else:
        excess = ranks @ part.tested / 2
        spread = np.sqrt(squares * np.prod(part.sizes) / (n * (n - 1))) / 2
        untied = squares == (n**3 - n) // 3
    p_value = two_sided((np.abs(excess) - 0.5).clip(0) / spread)
    if max(part.sizes) < EXACT_BELOW:
        lower_tail = _lower_tail(part.sizes)
        statistic = np.rint((len(lower_tail) - 1) / 2 - np.abs(excess[untied])).astype(int)
        p_value[untied] = np.minimum(2 * lower_tail[statistic], 1)
    return excess / spread, p_value


@cache
def _lower_tail(sizes: tuple[int, ...]) -> Array:
    """The exact distribution of the signed-rank statistic or, for two sizes, of Mann and Whitney's."""
    if len(sizes) == 1:
        ways = np.ones(1)
        for rank in range(1, sizes[0] + 1):  # each rank is in the sum, or is not
            ways = np.pad(ways, (0, rank)) + np.pad(ways, (rank, 0))
        return np.cumsum(ways) / ways.sum()
    few, many = sorted(sizes)
    # ways[k, u]: the orders in which k subjects of the smaller group stand above u of the other's, in total.
    ways = np.zeros((few + 1, few * many + 1))
    ways[0, 0] = 1
    for below in range(many + 1):
        for k in range(1, few + 1):
            ways[k, below:] += ways[k - 1, : ways.shape[1] - below]
    return np.cumsum(ways[few]) / ways[few].sum()


def _adjusted_z(ranks: Array, part: Part) -> Array:
    """Quade's (1967) analysis of covariance: the ranks' residuals from the covariates, against the group's.

    The residuals' variance may depend on the covariates, as it does where a gene is silent in one batch. For one factor
    this is the exact variance of a shuffle within its levels (Mantel 1963).
    """
    basis = part.basis
    residuals = ranks - (ranks @ basis) @ basis.T
    weights = part.contrast**2
    if not part.paired:
        weights = (basis @ (weights @ basis)).clip(0)
    leverage = np.square(basis).sum(axis=1)
    variance = np.square(residuals) @ (weights / np.maximum(1 - leverage, design.NEGLIGIBLE))
    return np.where(variance > design.NEGLIGIBLE, residuals @ part.contrast / np.sqrt(variance), np.nan)


def _separate_variances_p(ranks: Array, part: Part) -> Array:
    """Welch's p on normal scores where the smaller group is the more spread out, as in ``location``; else 0."""
    sizes = np.array(part.sizes)
    p_value = np.zeros(len(ranks))
    if sizes.min() < 2 or not location.can_understate(sizes):
        return p_value
    n = sizes.sum()
    normal = ndtri(np.arange(2 * n + 2) / (2 * n + 2)).take(ranks.astype(np.intp) + (n + 1))
    averaging = np.array([1 - part.tested, part.tested]) / sizes[:, None]
    means = averaging @ normal.T
    variances = (averaging @ np.square(normal).T - means**2).clip(0) * (sizes / (sizes - 1))[:, None]
    wide = location.understates(variances, sizes) & (variances.sum(axis=0) > design.NEGLIGIBLE)
    p_value[wide] = location.welch(means[:, wide], variances[:, wide], sizes[:, None])[2]
    return p_value
