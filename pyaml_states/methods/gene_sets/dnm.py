"""Dynamic network mechanisms: a module of features that, in one group, vary much, together, and apart from the rest."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ..._core.types import Array
from .._jit import in_threads
from ..resampling import permute_labels
from . import dnm_loops as loops

MIN_CANDIDATES = 10
MIN_MEMBERS = 3
N_DRAWS = 50
BATCH = 20  # permutations that are searched in threads
FLAT = 1e-12  # of the highest SD; any less is rounding


@dataclass(frozen=True)
class Settings:
    top_share: float
    max_p: float
    n_outside: int
    n_samples: int | None = None


@dataclass(frozen=True)
class Module:
    group: int
    members: Array
    outside: Array
    parts: Array  # groups × (mean SD, mean |r| inside, mean |r| with the outside features)
    typical_sd: Array  # of all features, in each group
    scores: Array  # in each group
    statistic: float  # the score in its own group over its highest in another, each in units of the typical SD


@dataclass(frozen=True)
class _Group:
    spread: Array  # each feature's SD
    unit: Array  # features × samples, centred and of length 1; padded with zeros, which include a spare row
    size: int

    @classmethod
    def of(cls, values: Array, columns: Array) -> "_Group":
        size = len(columns)
        unit = np.zeros((len(values) + 1, size + -size % loops.LANES), dtype=values.dtype)
        length = np.empty(len(values))
        loops.normalise(values, columns, unit, length)
        flat = np.flatnonzero(length <= FLAT * length.max())
        unit[flat] = length[flat] = 0
        return cls(length / np.sqrt(size - 1), unit, size)


class _Lists(NamedTuple):
    """A list of features for each module, end to end."""

    features: Array
    starts: Array

    def of(self, module: int) -> Array:
        return np.sort(self.features[self.starts[module] : self.starts[module + 1]])


@dataclass(frozen=True)
class _Modules:
    """All that one search finds, with a row for each."""

    group: Array
    members: _Lists
    outside: _Lists
    parts: Array
    typical_sd: Array

    @property
    def scores(self) -> Array:
        return self.parts[..., 0] * self.parts[..., 1] / np.maximum(self.parts[..., 2], 1e-300)

    @property
    def statistics(self) -> Array:
        relative = self.scores / self.typical_sd
        own = self.group[:, None] == np.arange(len(self.typical_sd))
        return relative[own] / relative.max(axis=1, where=~own, initial=1e-300)


def search(values: Array, labels: Array, settings: Settings, rng: np.random.Generator) -> list[Module]:
    """Every module, the best first. ``values`` is features × samples; the controls have the label 0."""
    found = _modules(values, _columns(labels, settings, rng), settings)
    if found is None:
        return []
    rows = zip(found.group.tolist(), found.parts, found.scores, found.statistics.tolist(), strict=True)
    modules = [
        Module(group, found.members.of(i), found.outside.of(i), parts, found.typical_sd, scores, statistic)
        for i, (group, parts, scores, statistic) in enumerate(rows)
    ]
    return sorted(modules, key=lambda module: -module.scores[module.group] / module.typical_sd[module.group])


def _columns(labels: Array, settings: Settings, rng: np.random.Generator) -> list[Array]:
    """Each group's samples, or a draw of them; none if the groups are too few or too small."""
    columns = [np.flatnonzero(labels == code) for code in range(labels.max() + 1)]
    if len(columns) < 2 or min(map(len, columns)) < 3:  # subjects with many samples can empty a permuted group
        return []
    if settings.n_samples:
        return [rng.choice(own, min(settings.n_samples, len(own)), replace=False) for own in columns]
    return columns


def _modules(values: Array, columns: list[Array], settings: Settings) -> _Modules | None:
    if not columns:
        return None
    groups = [_Group.of(values, own) for own in columns]
    features, sizes = zip(*(_clusters(group, settings) for group in groups), strict=True)
    found_in = np.repeat(np.arange(len(groups)), [len(own) for own in sizes])
    if not len(found_in):
        return None
    members = _Lists(np.concatenate(features), np.concatenate([[0], *sizes]).cumsum())
    outside = _outside(groups[0], members, settings.n_outside)
    parts = np.empty((len(groups), len(found_in), 3))
    for group, out in zip(groups, parts, strict=True):
        loops.describe(group.spread, group.unit, *members, *outside, out)
    typical = np.array([_typical(group.spread) for group in groups])
    return _Modules(found_in, members, outside, parts.swapaxes(0, 1), typical)


def permuted(
    values: Array, labels: Array, subject: Array | None, settings: Settings, rng: np.random.Generator
) -> Iterator[float]:
    """Without end: the highest statistic among a permutation's modules."""
    residuals = _residuals(values, labels).astype(np.float32)  # twice as fast, and a draw needs few digits
    while True:
        batch = [_columns(permute_labels(labels, subject, rng), settings, rng) for _ in range(BATCH)]
        yield from in_threads(partial(_highest, residuals, batch, settings), BATCH, 1, "Searching for modules")


def _highest(values: Array, batch: list[list[Array]], settings: Settings, span: slice) -> float:
    found = _modules(values, batch[span.start], settings)
    return 0.0 if found is None else found.statistics.max()


def stability(
    modules: list[Module], values: Array, labels: Array, settings: Settings, rng: np.random.Generator
) -> Array:
    """For each module, the share of further draws whose best module is in its group and holds half its members."""
    hits = np.zeros(len(modules))
    for _ in range(N_DRAWS):
        for best in search(values, labels, settings, rng)[:1]:
            hits += [own.group == best.group and np.isin(own.members, best.members).mean() >= 0.5 for own in modules]
    return hits / N_DRAWS


def _residuals(values: Array, labels: Array) -> Array:
    """Without each group's means and typical SD, which shuffling would otherwise turn into modules."""
    out = np.empty(values.shape)
    for group in np.unique(labels):
        part = values[:, labels == group]
        part = part - part.mean(axis=1, keepdims=True)
        out[:, labels == group] = part / _typical(part.std(axis=1))
    return out


def _typical(spread: Array) -> float:
    """The median of the features that vary. Sorting is several times as fast as ``np.median``."""
    varying = np.sort(spread[spread > FLAT * spread.max()])
    if not len(varying):
        return 1.0
    return float(varying[(len(varying) - 1) // 2] + varying[len(varying) // 2]) / 2


def _outside(controls: _Group, members: _Lists, n_outside: int) -> _Lists:
    """For each cluster, the features that are closest to each of its members in the controls."""
    unit = controls.unit[:-1, : controls.size]
    count = min(n_outside, len(unit))
    every, rows = np.unique(members.features, return_inverse=True)  # the groups' clusters share most of their members
    outside = _Lists(np.empty(count * len(rows), dtype=np.int64), np.zeros_like(members.starts))
    loops.closest_outside(unit[every] @ unit.T, rows, *members, count, *outside)
    return outside


def _clusters(group: _Group, settings: Settings) -> tuple[Array, Array]:
    """Among the most variable features, the clusters in which every pair correlates at p ≤ ``max_p``.

    Returns their members, end to end, and their sizes. A cluster of all features has no outside, and is left out.
    """
    k = min(len(group.spread), max(MIN_CANDIDATES, round(settings.top_share * len(group.spread))))
    candidates = np.sort(np.argpartition(group.spread, -k)[-k:])
    unit = group.unit[candidates]
    df = group.size - 2
    t = stdtrit(df, 1 - settings.max_p / 2)
    least = unit.dtype.type(t / np.sqrt(df + t * t))
    labels = np.arange(k)
    bits = f"i{unit.itemsize}"  # positive floats order as their bits do, and a maximum over integers vectorises
    loops.complete_linkage(np.abs(unit @ unit.T).view(bits), least.view(bits), labels)
    sizes = np.bincount(labels)
    kept = (sizes >= MIN_MEMBERS) & (sizes < len(group.spread))
    order = np.argsort(labels, kind="stable")
    return candidates[order[kept[labels[order]]]], sizes[kept]


def overlap_tail(shared: int, sizes: tuple[int, int, int], n_genes: int) -> float:
    """The chance that three random sets have this many genes or more that are shared by two of them (Yang's Eq. 7)."""
    from scipy.stats import hypergeom

    a, b, c = sizes
    both = np.arange(min(a, b) + 1)
    return float(
        np.nansum(hypergeom.pmf(both, n_genes, a, b) * hypergeom.sf(shared - both - 1, n_genes, a + b - 2 * both, c))
    )
