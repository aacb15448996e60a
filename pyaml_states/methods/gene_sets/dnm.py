"""Dynamic network mechanisms: a module of features that, in one group, vary much, together, and apart from the rest."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from scipy.special import stdtrit
from scipy.stats import hypergeom

from ..._core.types import Array

MIN_CANDIDATES, MIN_MEMBERS = 10, 3


@dataclass(frozen=True)
class Settings:
    top_share: float
    max_p: float
    n_outside: int


@dataclass(frozen=True)
class Module:
    group: int
    members: Array
    outside: Array
    parts: Array  # groups × (mean SD, mean |r| inside, mean |r| with the outside features)

    @property
    def scores(self) -> Array:
        return self.parts[:, 0] * self.parts[:, 1] / np.maximum(self.parts[:, 2], 1e-300)

    @property
    def statistic(self) -> float:
        """The score in its own group, over its highest in another."""
        return float(self.scores[self.group] / max(np.delete(self.scores, self.group).max(), 1e-300))


def residuals(values: Array, labels: Array) -> Array:
    """Features × samples, centred within each group and scaled so that shuffling mixes spreads and not means."""
    out = np.empty(values.shape)
    for group in np.unique(labels):
        part = values[:, labels == group]
        out[:, labels == group] = (part - part.mean(axis=1, keepdims=True)) * np.sqrt(
            part.shape[1] / (part.shape[1] - 1)
        )
    return out


def search(values: Array, groups: list[Array], settings: Settings, *, best_only: bool = False) -> list[Module]:
    """Every module, the best first. ``values`` is features × samples; ``groups`` lists columns, the controls' first."""
    spreads, units = [], []
    for columns in groups:
        part = values.take(columns, axis=1)
        part -= part.mean(axis=1, keepdims=True)
        length = np.sqrt(np.einsum("ij,ij->i", part, part))
        part /= np.where(length > 1e-12 * length.max(), length, np.inf)[:, None]
        spreads.append(length / np.sqrt(len(columns) - 1))
        units.append(part)

    def describe(group: int, members: Array, outside: Array) -> Array:
        own, k = units[group][members], len(members)
        inside = (np.abs(own @ own.T).sum() - np.square(own).sum()) / (k * (k - 1))
        return np.array([spreads[group][members].mean(), inside, np.abs(own @ units[group][outside].T).mean()])

    found = []
    for group, (spread, unit) in enumerate(zip(spreads, units, strict=True)):
        for members in _clusters(spread, unit, settings):
            likeness = np.abs(units[0][members] @ units[0].T)
            likeness[:, members] = -1
            k = min(settings.n_outside, len(values) - len(members))
            if k > 0:
                outside = np.unique(np.argpartition(likeness, -k, axis=1)[:, -k:])
                sd, inside, across = describe(group, members, outside)
                found.append((sd * inside / max(across, 1e-300), group, members, outside))
    found.sort(key=lambda item: -item[0])
    return [
        Module(group, members, outside, np.array([describe(other, members, outside) for other in range(len(groups))]))
        for _, group, members, outside in found[: 1 if best_only else None]
    ]


def _clusters(spread: Array, unit: Array, settings: Settings) -> list[Array]:
    """Among the most variable features, the clusters in which every pair correlates at p ≤ ``max_p``."""
    k = min(len(spread), max(MIN_CANDIDATES, round(settings.top_share * len(spread))))
    candidates = np.sort(np.argpartition(spread, -k)[-k:])
    distance = (1 - np.abs(unit[candidates] @ unit[candidates].T)).clip(0)
    df = unit.shape[1] - 2
    t = stdtrit(df, 1 - settings.max_p / 2)
    labels = fcluster(linkage(squareform(distance, checks=False), "complete"), 1 - t / np.sqrt(df + t * t), "distance")
    return [candidates[labels == label] for label in np.flatnonzero(np.bincount(labels) >= MIN_MEMBERS)]


def overlap_tail(shared: int, sizes: tuple[int, int, int], n_genes: int) -> float:
    """The chance that three random sets have this many genes or more that are shared by two of them (Yang's Eq. 7)."""
    a, b, c = sizes
    both = np.arange(min(a, b) + 1)
    return float(
        np.nansum(hypergeom.pmf(both, n_genes, a, b) * hypergeom.sf(shared - both - 1, n_genes, a + b - 2 * both, c))
    )
