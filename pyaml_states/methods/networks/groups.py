"""The hierarchy of a group's co-expression network, from equally many of each group's patients."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from ..._core.types import Array
from . import hierarchy

TEST_DRAWS = 10
MEASURES = ("ccc", "ccc_null", "ccc_norm", "z", "ccc_degree_only")


@dataclass(frozen=True)
class Networks:
    values: Array  # patients × genes
    labels: Array
    n_samples: int
    rng: np.random.Generator

    def measure(self, group: int, n_null: int) -> tuple[Array, Array]:
        """The ``MEASURES`` of one draw, and which of the group's patients it holds."""
        values = self.values[self.labels == group]
        rows = self._rows(len(values))
        links = _network(values[rows])
        raw, by_degree = hierarchy.both(links)
        null = np.array([self._shuffled_ccc(links) for _ in range(n_null)])
        excess = raw - null.mean()
        measures = [raw, null.mean(), excess / (1 - null.mean()), excess / null.std(ddof=1), by_degree]
        return np.array(measures), np.bincount(rows, minlength=len(values))

    def interval(self, draws: Array, held: Array) -> tuple[float, float]:
        """A 95% interval for the mean of the ``draws``, by the delete-d jackknife. ``held`` is draws × patients."""
        n = held.shape[1]
        if n == self.n_samples or len(draws) < 2:
            return np.nan, np.nan
        error = _additive_part(draws, held).std() * np.sqrt(self.n_samples / (n - self.n_samples))
        margin = stdtrit(n - 1, 0.975) * error
        return draws.mean() - margin, min(draws.mean() + margin, 1)

    def contrasts(self) -> Array:
        """The variance of the groups' normalised CCCs, then each pair's distance, from a few draws."""
        return self._contrasts(self.values, self.labels)

    def permuted(self) -> Iterator[Array]:
        """The contrasts under shuffled labels, without end."""
        # Shuffling would turn the groups' differences in mean into correlations that neither has.
        centred = self.values.copy()
        for group in np.unique(self.labels):
            centred[self.labels == group] -= self.values[self.labels == group].mean(axis=0)
        while True:
            yield self._contrasts(centred, self.rng.permutation(self.labels))

    def _contrasts(self, values: Array, labels: Array) -> Array:
        norms = np.array([self._quick_norm(values[labels == group]) for group in range(labels.max() + 1)])
        first, second = np.triu_indices(len(norms), 1)
        return np.append(norms.var(), np.abs(norms[second] - norms[first]))

    def _quick_norm(self, values: Array) -> float:
        networks = (_network(values[self._rows(len(values))]) for _ in range(TEST_DRAWS))
        raw, null = np.mean([(hierarchy.ccc(links), self._shuffled_ccc(links)) for links in networks], axis=0)
        return (raw - null) / (1 - null)

    def _rows(self, n_patients: int) -> Array:
        return self.rng.choice(n_patients, self.n_samples, replace=False)

    def _shuffled_ccc(self, links: Array) -> float:
        return hierarchy.ccc(hierarchy.shuffled(links, self.rng))


def _network(values: Array) -> Array:
    """Without the genes that are constant."""
    links = hierarchy.correlation_network(values)
    flat = np.isnan(links.diagonal())
    return links[np.ix_(~flat, ~flat)] if flat.any() else links


def _additive_part(draws: Array, held: Array) -> Array:
    """What of each draw is a sum of its patients' own effects; all of it, if there are no more draws than patients.

    The jackknife is right for such a sum, but overstates the jumps of a tree, which average out over the draws. This is
    the infinitesimal jackknife for a mean over subsamples (Efron 2014).
    """
    return held @ np.linalg.lstsq(held, draws)[0]


def can_be_flat(values: Array, n_samples: int) -> Array:
    """The genes that are constant in some draw of ``n_samples`` rows."""
    ordered = np.sort(values, axis=0)
    return (ordered[n_samples - 1 :] == ordered[: len(ordered) - n_samples + 1]).any(axis=0)
