"""Which columns of numbers are samples: an ordered list of rules, each of which recognises one kind of other column.

A rule sees the columns that the earlier ones left, and returns those that it recognises.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, permutations

import numpy as np
import pandas as pd

from .._core.types import Array
from .._scale import Typical
from . import _headers as headers
from ._measures import split_measure

PROBE_ROWS = 2000  # the rules look at this many genes, spread over the table
ENOUGH_ROWS = 10  # with fewer, samples show any of these patterns by chance
ENOUGH_TO_RANK = 50
MAX_DOUBTFUL = 40  # of the columns with names of their own, those nearest the table's sides are examined
MAX_CHROMOSOMES = 25
MAX_AVERAGED = 200  # columns, among which means are looked for
EXACT = 0.002  # the relative error of a computed column; the deepest replicates differ by more
ALIKE = 0.7  # the rank correlation that samples of one cohort reach
UNRELATED = 0.35
OTHER_DISTRIBUTION = 0.3  # the largest gap between two cumulative distributions
LIKE_LENGTHS = 0.65  # the correlation of logarithms with the built-in lengths; real counts reach 0.5
_SPREAD = re.compile(r"(?<![a-z])(sd|se|sem|std|st\.?dev|std\.?err(or)?|err(or)?|cv|mad|iqr)(?![a-z])", re.I)
_LIMIT = re.compile(
    r"(?<![a-z])(lo|hi|low(er)?|high|upper|min|max|[lu]c[li]|[lu]b|[lu]95|ci|2\.5|97\.5)(?![a-z])", re.I
)


@dataclass(frozen=True)
class Columns:
    names: list[str]
    values: Array  # some genes × these columns
    statistics: dict[str, Array]  # the same genes' values in the columns that are known not to be samples
    genes: list[str]

    @cached_property
    def doubtful(self) -> list[int]:
        """Columns that are named neither like another, as ``P1`` and ``P2`` are, nor for a unit of expression."""
        patterns = [headers.pattern(name) for name in self.names]
        shared = Counter(patterns)
        measures = [split_measure(name) for name in self.names]
        # A lone "Transcript count" among samples that name no unit is no sample's counts.
        lone = sum(map(bool, measures)) == 1 and len(measures) > 2
        own = [i for i, measure in enumerate(measures) if shared[patterns[i]] == 1 and (lone or measure is None)]
        return sorted({*own[: MAX_DOUBTFUL // 2], *own[-MAX_DOUBTFUL // 2 :]})

    def known(self, column: int) -> Array:
        values = self.values[:, column]
        return values[np.isfinite(values)]


def not_samples(columns: Columns, *, cohort: bool) -> dict[int, str]:
    """What each column is that is not a sample. A ``cohort``'s samples are also expected to resemble each other."""
    found: dict[int, str] = {}
    if len(columns.values) < ENOUGH_ROWS:
        return found
    left = list(range(len(columns.names)))
    for kind, rule in (RULES | COHORT_RULES if cohort else RULES).items():
        own = sorted(set(rule(columns))) if left else []
        found |= {left[i]: kind for i in own}
        if own:
            left = np.delete(left, own).tolist()
            statistics = columns.statistics | {columns.names[i]: columns.values[:, i] for i in own}
            names = np.delete(np.array(columns.names, dtype=object), own).tolist()
            columns = replace(columns, names=names, values=np.delete(columns.values, own, 1), statistics=statistics)
    return found


def _whole(values: Array) -> bool:
    return values.size > 0 and bool((values == np.rint(values)).all())


def _ranks(values: Array) -> Array:
    """Each column's ranks, scaled so that the product of two columns is their rank correlation."""
    ranks = pd.DataFrame(values).rank()
    return _standardised(ranks.fillna(ranks.mean()).fillna(0).to_numpy())


def _standardised(values: Array) -> Array:
    centred = values - values.mean(axis=0)
    return centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-12)


def _is_probability(values: Array) -> bool:
    values = values[np.isfinite(values)]
    return values.size > 0 and values.min() >= 0 and values.max() <= 1 and not _whole(values)


def _constant(columns: Columns) -> Iterable[int]:
    """A column of zeros is a failed library, which the tools name."""
    for i in columns.doubtful:
        levels = np.unique(columns.known(i))
        if len(levels) == 1 and levels[0] != 0:
            yield i


def _row_numbers(columns: Columns) -> Iterable[int]:
    for i in columns.doubtful:
        steps = np.diff(columns.values[:, i])
        if columns.values[0, i] in (0, 1) and steps[0] > 0 and (steps == steps[0]).all() and len(columns.names) > 1:
            yield i


def _coordinates(columns: Columns) -> Iterable[int]:
    """A start, an end that is always a little past it, and their distance."""
    for i in range(min(len(columns.names) - 1, PROBE_ROWS)):
        start = columns.values[:, i]
        span = columns.values[:, i + 1] - start
        is_ordered = not (span < 0).any() and (span > 0).mean() > 0.9
        if is_ordered and _whole(columns.known(i)) and np.nanmedian(start) > max(1e5, 20 * np.nanmedian(span)):
            yield from (i, i + 1)
            yield from (k for k in columns.doubtful if (np.abs(columns.values[:, k] - span) <= 1).mean() > 0.9)


def _codes(columns: Columns) -> Iterable[int]:
    """Chromosomes, strands and flags take a few whole values, where expression takes many."""
    few = []
    for i in columns.doubtful:
        levels, sizes = np.unique(columns.known(i), return_counts=True)
        is_flag = set(levels) == {0, 1} and sizes[1] > 0.15 * sizes.sum()  # so many single reads would bring twos
        is_tally = len(levels) > 2 and sizes[-1] > max(ENOUGH_ROWS, sizes[1])  # reads thin out towards the top
        is_code = is_flag or is_tally or 0 not in levels
        if _whole(levels) and is_code and len(levels) <= min(MAX_CHROMOSOMES, sizes.sum() / 2):
            few.append(i)
    rest = columns.values[:, np.delete(np.arange(len(columns.names)), few)[:1]]
    return few if rest.size and len(np.unique(rest[:, 0])) > min(MAX_CHROMOSOMES, len(rest) / 2) else []


def _probabilities(columns: Columns) -> Iterable[int]:
    small = np.flatnonzero(np.fmax.reduce(columns.values) <= 1).tolist()
    if small and np.abs(columns.values[np.isfinite(columns.values)]).max(initial=0) > 5:
        yield from (i for i in small if _is_probability(columns.values[:, i]))


def _lengths(columns: Columns) -> Iterable[int]:
    """In any unit, and also one for each sample, as quantifiers give them."""
    positive = np.flatnonzero((columns.values > 0).mean(axis=0) > 0.98)
    if len(positive) == 0 or len(columns.genes) < ENOUGH_TO_RANK:
        return []
    typical = Typical.of(columns.genes)
    values = columns.values[typical.columns][:, positive]
    rows = (values > 0).all(axis=1) & (typical.length > 0)
    if rows.sum() < ENOUGH_TO_RANK:
        return []
    logs = _standardised(np.log(np.column_stack([typical.length[rows], values[rows]])))
    by_chance = np.tanh(np.arctanh(0.5) + 3 / np.sqrt(rows.sum()))  # which matters on a panel
    return positive[logs[:, 0] @ logs[:, 1:] > max(LIKE_LENGTHS, by_chance)].tolist()


def _places(columns: Columns) -> Iterable[int]:
    """The genes' ranks: whole numbers, evenly spread."""
    found = []
    for i in columns.doubtful:
        values = np.sort(columns.known(i))
        if len(values) >= ENOUGH_TO_RANK and values[0] > 0 and _whole(2 * values):
            gap = np.abs(values / values[-1] - np.linspace(0, 1, len(values))).max()
            if gap < 0.05:
                found.append(i)
    return found if 2 * len(found) < len(columns.names) else []


def _spreads(columns: Columns) -> Iterable[int]:
    """Named as another column's SD or error, and mostly below it. SD alone may be stable disease."""
    named = [i for i, name in enumerate(columns.names) if _SPREAD.search(name)]
    owners = {_stem(name): i for i, name in enumerate(columns.names) if i not in named} if named else {}
    for i in named:
        owner = owners.get(_stem(_SPREAD.sub("", columns.names[i])))
        if owner is not None:
            spread, value = columns.values[:, [i, owner]].T
            strong = value >= np.nanquantile(value, 0.75)
            if np.mean(spread[strong] < 0.5 * value[strong]) > 0.9:
                yield i


def _stem(name: str) -> str:
    return re.sub(r"[\W_]|(?<![a-z])(mean|avg|average)(?![a-z])", "", name.lower())


def _test_statistics(columns: Columns) -> Iterable[int]:
    """t, F, a likelihood ratio or log odds: the larger it is, the smaller the p-value."""
    p_values = [values for values in columns.statistics.values() if _is_probability(values)]
    for p in p_values:
        for i in columns.doubtful:
            both = np.column_stack([p, columns.values[:, i], np.abs(columns.values[:, i])])
            ranks = _ranks(both[np.isfinite(both).all(axis=1)])
            if len(ranks) >= ENOUGH_ROWS and (ranks[:, 0] @ ranks[:, 1:]).min() < -0.95:
                yield i


def _compared_means(columns: Columns) -> Iterable[int]:
    """The two sides of a fold change, such as Cuffdiff's ``value_1`` and ``value_2``, and that fold change."""
    n = len(columns.names)
    near = sorted({*range(min(n, 3)), *range(max(0, n - 3), n), *columns.doubtful[-4:]})
    changes = [(None, values) for values in columns.statistics.values()] + [(i, columns.values[:, i]) for i in near]
    with np.errstate(all="ignore"):
        for a, b in permutations(near if columns.statistics else [], 2):
            ratio = np.log2(columns.values[:, b] / columns.values[:, a])
            for own, change in changes:
                shown = np.isfinite(ratio + change) & (np.abs(ratio) > 0.1)
                if shown.sum() >= ENOUGH_ROWS / 2 and (np.abs(ratio - change)[shown] < 0.01).mean() > 0.9:
                    yield from {a, b, own} - {None}  # type: ignore[misc]


def _limits(columns: Columns) -> Iterable[int]:
    """Named like limits, as sorted fractions can be too, and one below and one above a third column for every gene."""
    named = [i for i, name in enumerate(columns.names) if _LIMIT.search(name)]
    for low, high in pairwise(named):
        for middle in {low - 1, low + 1, high + 1} - {low, high, -1, len(columns.names)}:
            below, value, above = columns.values[:, [low, middle, high]].T
            if ((below > value) | (value > above)).mean() < 0.02:
                yield from (low, high)


def _summaries(columns: Columns) -> Iterable[int]:
    """The sum, mean, spread or extreme of a run of other columns."""
    if not columns.doubtful:
        return
    complete = columns.values[np.isfinite(columns.values).all(axis=1)]
    rows = complete[np.argsort(-np.abs(complete).min(axis=1, initial=np.inf))[:ENOUGH_ROWS]]
    if len(rows) < ENOUGH_ROWS:
        return
    n = rows.shape[1]
    sides = {*range(min(n, 6)), *range(max(0, n - 8), n + 1)}
    ends = range(n + 1) if n <= 24 else sides
    for start, stop in ((start, stop) for start in ends for stop in ends if stop - start > 1):
        outside = [i for i in columns.doubtful if not start <= i < stop]
        run = rows[:, start:stop]
        made = [run.sum(1), run.mean(1), run.std(1, ddof=1), run.var(1, ddof=1), run.std(1)] if outside else []
        # An extreme that is always the same column's is a copy of that column, and may be a sample.
        picks = [np.median(run, 1), run.min(1), run.max(1)] if outside else []
        made += [pick for pick in picks if not (run == pick[:, None]).all(axis=0).any()]
        for summary in made:
            slack = np.minimum(0.051, 0.001 * np.ptp(run, axis=1)) + 1e-5 * np.abs(summary)
            close = (np.abs(rows[:, outside] - summary[:, None]) <= slack[:, None]).all(axis=0)
            yield from np.compress(close & (np.ptp(run) > 0), outside).tolist()


def _group_means(columns: Columns) -> Iterable[int]:
    """The mean of some other columns, wherever they stand, and whether or not each was first divided by its depth."""
    complete = np.isfinite(columns.values).all(axis=1)
    n = len(columns.names)
    if not columns.doubtful or not 2 < n <= min(MAX_AVERAGED, complete.sum() / ENOUGH_ROWS):
        return
    values = columns.values[complete]
    sizes = np.linalg.norm(values, axis=1)
    strong = sizes > np.median(sizes)  # in which rounding matters least
    rows = values[strong] / sizes[strong, None]
    norms = np.linalg.norm(rows, axis=0).clip(1e-300)
    products = (rows / norms).T @ (rows / norms)
    unexplained = np.diag(np.linalg.inv(products + 1e-10 * np.eye(n))) ** -0.5
    totals = np.abs(values).sum(axis=0)
    for i in (i for i in columns.doubtful if unexplained[i] < EXACT and totals[i] > 0):
        from scipy.optimize import nnls  # slow to import

        weights, residual = nnls(np.delete(rows, i, axis=1), rows[:, i])
        shares = weights * np.delete(totals, i)
        used = shares > 0.002 * shares.sum()
        if residual < EXACT * norms[i] and used.sum() > 1 and (_even(weights[used], 1.05) or _even(shares[used], 2)):
            yield i


def _even(values: Array, ratio: float) -> bool:
    return bool(values.max() < ratio * values.min())


def _whole_among_ratios(columns: Columns) -> Iterable[int]:
    signed = ((columns.values < 0).mean(axis=0) > 0.2).mean() > 0.5
    for i in columns.doubtful if signed else []:
        values = columns.known(i)
        if _whole(values) and values.min() > 0:
            yield i


def _unlike_the_samples(columns: Columns) -> Iterable[int]:
    """Neither in the samples' order of genes nor distributed as they are. One of the two is only a poor sample."""
    if len(columns.values) < ENOUGH_TO_RANK or not columns.doubtful:
        return
    spread = columns.values[:, :: 1 + len(columns.names) // MAX_DOUBTFUL]
    ranks = _ranks(spread)
    alike = ranks.T @ ranks > ALIKE
    core = alike[alike.sum(axis=1).argmax()]
    if core.sum() < 2:
        return
    consensus = _ranks(ranks[:, core].mean(axis=1))[:, 0]
    zeros = np.median((spread[:, core] == 0).mean(axis=0))
    agreement = consensus @ _ranks(columns.values[:, columns.doubtful])
    for i, r in zip(columns.doubtful, agreement, strict=True):
        values = columns.known(i)
        is_shallow = values.size == 0 or (values.min() == 0 and (values == 0).mean() > max(zeros, 0.5))
        # Long genes have more reads, so lengths do follow the samples; but no length is zero.
        limit = ALIKE if zeros > 0.1 and values.all() and _whole(values) else UNRELATED
        if (
            r < limit
            and not is_shallow
            and min(distribution_gap(values, x) for x in spread[:, core].T) > OTHER_DISTRIBUTION
        ):
            yield i


def distribution_gap(a: Array, b: Array) -> float:
    """The Kolmogorov–Smirnov distance."""
    a = np.sort(a)
    b = np.sort(b[np.isfinite(b)])
    both = np.concatenate([a, b])
    return float(np.abs(a.searchsorted(both, "right") / len(a) - b.searchsorted(both, "right") / len(b)).max())


Rule = Callable[[Columns], Iterable[int]]
RULES: dict[str, Rule] = {
    "the same for every gene": _constant,
    "row numbers": _row_numbers,
    "coordinates": _coordinates,
    "confidence limits": _limits,
    "the spread of another column": _spreads,
    "the genes' lengths": _lengths,
}
COHORT_RULES: dict[str, Rule] = {
    "codes, such as chromosomes": _codes,
    "p-values or shares": _probabilities,
    "the genes' ranks": _places,
    "a test statistic": _test_statistics,
    "part of a fold change": _compared_means,
    "a summary of other columns": _summaries,
    "a mean of other columns": _group_means,
    "whole numbers among log ratios": _whole_among_ratios,
    "unlike the samples in order and distribution": _unlike_the_samples,
}
