"""Wilcoxon's tests of thousands of features at once, with pairs and covariates. Values are features × samples."""

from collections.abc import Callable
from functools import cache, partial
from math import comb
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtr

from ..._core.types import Array
from ..ranking import doubled_ranks
from ..stats import two_sided
from . import design, location
from .design import Part
from .groups import signed_z
from .textbook import EXACT_BELOW, RANK_SUM, SIGNED_RANK

TILE = 2**15  # values that are tested together, so that they stay in the processor's cache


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
    return float(two_sided(design.weights(parts) @ signed_z([_smallest_p(part) for part in parts], 1)))


def largest_z(parts: list[Part]) -> float:
    """The z of a feature without ties that parts the groups completely."""
    limits = []
    for part in parts:
        n = len(part.tested)
        limits.append(np.sqrt(1.5 * n * (n + 1) / (2 * n + 1) if part.paired else 3 * np.prod(part.sizes) / (n + 1)))
    return float(design.weights(parts) @ limits)


def _smallest_p(part: Part) -> float:
    n = len(part.tested)
    return 2 / (2**n if part.paired else comb(n, part.sizes[0]))


def _scores(values: Array, paired: bool) -> Array:
    """Twice the ranks, about 0. Changes have signed ranks, among those that are not 0."""
    if not paired:
        return doubled_ranks(values) - (values.shape[1] + 1.0)
    n_unchanged = np.count_nonzero(values == 0, axis=1)
    return np.sign(values) * (doubled_ranks(np.abs(values)) - 2 * n_unchanged[:, None])


def _with_gaps(values: Array, part: Part) -> Tests:
    """Each feature is tested on the subjects that have it."""
    found = _test(values, part)
    gapped = np.flatnonzero(np.isnan(values.sum(axis=1)))
    for column in (found.difference, found.z, found.p_value, found.p_value_textbook):
        column[gapped] = np.nan
    found.n[gapped] = 0
    patterns, pattern = np.unique(~np.isnan(values[gapped]), axis=0, return_inverse=True)
    for number, known in enumerate(patterns):
        rows = gapped[pattern.ravel() == number]
        own = part.subset(known)
        if min(own.sizes) > 0 and own.is_estimable:
            for column, some in zip(found, _test(values[np.ix_(rows, known)], own), strict=True):
                column[rows] = some
    return found


def _test(values: Array, part: Part) -> Tests:
    test = np.empty(len(values), dtype=object)
    test.fill(name([part]))
    with np.errstate(divide="ignore", invalid="ignore"):  # a feature that does not vary has no test
        if part.paired:
            z, textbook = _signed_rank(_in_tiles(_signed_sums, values), part)
            p_value = textbook.copy()
        else:
            sums = _in_tiles(partial(_sums_by_group, case=part.tested.astype(np.int64)), values)
            z, textbook = _rank_sum(sums, part)
            skewed = location.skewed_p(z, sums[1, 1], sums[1, 4], part.tested - part.tested.mean())
            welch = _separate_variances_p(sums, part)
            p_value = np.max([textbook, skewed, welch], axis=0)
            test[skewed > textbook] = RANK_SUM + location.FOR_SKEW
            test[welch > np.maximum(textbook, skewed)] = f"Welch t{location.ON_NORMAL_SCORES}"
        if part.is_adjusted:
            adjusted = _adjusted_signed_rank if part.paired else _adjusted_rank_sum
            z, p_value = _in_tiles(partial(adjusted, part=part), values)
            p_value = np.maximum(p_value, _smallest_p(part))  # ranks cannot show more, whatever the approximation says
            test.fill(name([part]))
    return Tests(values @ part.effect, test, z, p_value, textbook, np.full(len(values), len(part.tested)))


def _in_tiles(work: Callable[[Array], Array], values: Array) -> Array:
    """The work's results for each feature, along their last axis."""
    height = 1 + TILE // values.shape[1]
    starts = range(0, len(values), height)
    return np.concatenate([work(np.ascontiguousarray(values[start : start + height])) for start in starts], axis=-1)


def _signed_sums(changes: Array) -> Array:
    ranks = _scores(changes, paired=True)
    return np.array([ranks.sum(axis=1), np.einsum("ij,ij->i", ranks, ranks)])


def _sums_by_group(values: Array, case: Array) -> Array:
    """The sums of :func:`_terms` over the group and over everyone: 2 × terms × features."""
    n = len(case)
    terms = _terms(n)
    # Without ties, it is enough to know which places in the sorted row are the group's. So each value's last bit is
    # replaced by its group, and sorted along with it. That is quicker than ranking.
    marked = (values + 0.0).view(np.int64)  # −0 becomes 0
    marked &= ~1
    marked |= case
    marked.view(np.float64).sort(axis=1)
    in_group = (marked & 1).astype(float)
    marked >>= 1
    n_ties = np.count_nonzero(marked[:, 1:] == marked[:, :-1], axis=1)
    by_place = np.ascontiguousarray(terms[:, 2 : 2 * n + 1 : 2])
    sums = np.empty((2, len(terms), len(values)))
    sums[0] = by_place @ in_group.T
    sums[1] = by_place.sum(axis=1, keepdims=True)
    tied = np.flatnonzero(n_ties)
    if not len(tied):
        return sums
    # Most ties are zeros. They need no ranking either, since they share the mean of the first places.
    some = values[tied]
    n_lowest = np.count_nonzero(some == some.min(axis=1, keepdims=True), axis=1)
    lowest_in_group = in_group[tied] * (np.arange(n) < n_lowest[:, None])
    shared = terms[:, n_lowest + 1]
    sums[0][:, tied] += shared * lowest_in_group.sum(axis=1) - by_place @ lowest_in_group.T
    sums[1][:, tied] += shared * n_lowest - by_place.cumsum(axis=1)[:, n_lowest - 1]
    others = tied[n_ties[tied] >= n_lowest]
    if len(others):
        own = terms.take(doubled_ranks(values[others]), axis=1)
        sums[:, :, others] = np.moveaxis(own @ np.column_stack([case, np.ones(n)]), 2, 0)
    return sums


@cache
def _terms(n: int) -> Array:
    """For each doubled rank of ``n`` values: itself about 0, its square, its normal score, that squared, its cube."""
    doubled = np.arange(2 * n + 1)
    normal = ndtri(doubled.clip(1) / (2 * n + 2))
    centred = doubled - n - 1
    return np.array([centred, centred**2, normal, normal**2, centred**3])


def _signed_rank(sums: Array, part: Part) -> tuple[Array, Array]:
    total, squares = sums
    n = len(part.tested)
    # Ties, and changes of 0, lower the sum of squares.
    return _textbook(total / 4, np.sqrt(squares) / 4, squares == 2 * n * (n + 1) * (2 * n + 1) // 3, part.sizes)


def _rank_sum(sums: Array, part: Part) -> tuple[Array, Array]:
    total, squares = sums[0, 0], sums[1, 1]
    n = len(part.tested)
    spread = np.sqrt(squares * np.prod(part.sizes) / (n * (n - 1))) / 2
    return _textbook(total / 2, spread, squares == (n**3 - n) // 3, part.sizes)


def _textbook(excess: Array, spread: Array, untied: Array, sizes: tuple[int, ...]) -> tuple[Array, Array]:
    """z and the p of ``wilcox.test``, from the statistic less its mean, and its SD.

    The p is exact for few values without ties. Otherwise it is the normal one, with a correction for continuity.
    """
    p_value = two_sided((np.abs(excess) - 0.5).clip(0) / spread)
    if max(sizes) < EXACT_BELOW:
        lower_tail = _lower_tail(sizes)
        statistic = np.rint((len(lower_tail) - 1) / 2 - np.abs(excess[untied])).astype(int)
        p_value[untied] = np.minimum(2 * lower_tail[statistic.clip(0)], 1)
    return excess / spread, p_value


@cache
def _lower_tail(sizes: tuple[int, ...]) -> Array:
    """The exact distribution of the signed-rank statistic or, for two sizes, of Mann and Whitney's."""
    if len(sizes) == 1:
        ways: Array = np.ones(1)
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


def _adjusted_rank_sum(values: Array, part: Part) -> Array:
    """z and p by Quade's (1967) analysis of covariance: the ranks' residuals from the covariates, against the group's.

    The residuals' variance may depend on the covariates, as it does where a gene is silent in one batch. For one factor
    this is the exact variance of a shuffle within its levels (Mantel 1963).
    """
    basis = part.basis
    ranks = _scores(values, paired=False)
    residuals = ranks - (ranks @ basis) @ basis.T
    weights = (basis @ (part.contrast**2 @ basis)).clip(0)
    squares = np.square(residuals)
    variance = squares @ (weights / _freedom(basis))
    z = np.where(variance > design.NEGLIGIBLE, residuals @ part.contrast / np.sqrt(variance), np.nan)
    cubes = np.einsum("ij,ij->i", squares, residuals)
    skewed = location.skewed_p(z, squares.sum(axis=1), cubes, part.contrast)
    return np.array([z, np.maximum(two_sided(z), skewed)])


def _adjusted_signed_rank(changes: Array, part: Part) -> Array:
    """z and p of the intercept, when the signed ranks are regressed on the covariates' changes (Conover and Iman 1981).

    The pairs that tell most may vary more than the others, so the test is made with the pooled variance and with the
    sandwich estimate, and the larger p stands.
    """
    direction = part.contrast / np.linalg.norm(part.contrast)
    model = np.column_stack([part.basis, direction])
    df = len(model) - model.shape[1]
    ranks = _scores(changes, paired=True)
    squares = np.square(ranks - (ranks @ model) @ model.T)
    estimate = ranks @ direction
    pooled = 2 * stdtr(df, -np.abs(estimate) / np.sqrt(squares.sum(axis=1) / df))
    # The sandwich rests on the pairs that tell most, and has only as many degrees of freedom (Satterthwaite).
    n_telling = 1 / np.sum(direction**4)
    sandwich = 2 * stdtr(n_telling - 1, -np.abs(estimate) / np.sqrt(squares @ (direction**2 / _freedom(model))))
    p_value = np.maximum(pooled, sandwich)
    return np.array([np.where(np.isnan(p_value), np.nan, signed_z(p_value, estimate)), p_value])


def _freedom(basis: Array) -> Array:
    """The share of each subject's variance that its residual keeps: 1 less its leverage."""
    return np.maximum(1 - np.square(basis).sum(axis=1), design.NEGLIGIBLE)


def _separate_variances_p(sums: Array, part: Part) -> Array:
    """Welch's p on normal scores where the smaller group is the more spread out, as in ``location``; else 0."""
    sizes = np.array(part.sizes)
    p_value = np.zeros(sums.shape[-1])
    if sizes.min() < 2:
        return p_value
    by_group = np.array([sums[1] - sums[0], sums[0]]) / sizes[:, None, None]
    means = by_group[:, 2]
    variances = (by_group[:, 3] - means**2).clip(0) * (sizes / (sizes - 1))[:, None]
    wide = location.understates(variances, sizes) & (variances.sum(axis=0) > design.NEGLIGIBLE)
    p_value[wide] = location.welch(means[:, wide], variances[:, wide], sizes[:, None])[2]
    return p_value
