"""p-values for tests that have too few events for the χ² approximation."""

from collections.abc import Callable

import numpy as np

from ..._core.types import Array
from ..resampling import permute_labels
from . import cox

FEW_EVENTS = 5
FEW_CLUSTERS = 15  # with an event
ENOUGH_HITS = 100  # by then the p is known to a tenth of itself


def too_few(group: Array, event: Array, cluster: Array | None) -> bool:
    """Whether the smallest group's share of the events is too small. It does not depend on who had them."""
    if cluster is None:
        return bool(np.bincount(group).min() * event.mean() < FEW_EVENTS)
    smallest = min(len(np.unique(cluster[group == level])) for level in np.unique(group))
    return bool(smallest * event.mean() < FEW_CLUSTERS)


def permutation_p(
    statistics: Callable[[Array], Array],
    group: Array,
    stratum: Array,
    cluster: Array | None,
    n_perm: int,
    rng: np.random.Generator,
) -> float:
    """``statistics`` takes a row of labels per draw. Labels move within strata, and by cluster.

    The draws stop early once the p is clearly large (Besag and Clifford 1991).
    """
    observed = statistics(group[None])[0] * (1 - 1e-10)
    hits = 0
    done = 0
    while done < n_perm and hits < ENOUGH_HITS:
        size = min(n_perm - done, 200, 1 + 1_000_000 // len(group))
        hits += int((statistics(_shuffled(group, stratum, cluster, size, rng)) >= observed).sum())
        done += size
    return (1 + hits) / (1 + done)


def _shuffled(group: Array, stratum: Array, cluster: Array | None, size: int, rng: np.random.Generator) -> Array:
    labels = np.tile(group, (size, 1))
    for level in np.unique(stratum):
        rows = np.flatnonzero(stratum == level)
        units = rows if cluster is None else cluster[rows]
        _, first, position = np.unique(units, return_index=True, return_inverse=True)
        own = group[rows][first]
        if (own[position] == group[rows]).all():
            labels[:, rows] = rng.permuted(np.tile(own, (size, 1)), axis=1)[:, position]
        else:
            labels[:, rows] = [permute_labels(group[rows], units, rng) for _ in range(size)]
    return labels


def chi_square(difference: Array, covariance: Array) -> Array:
    """The quadratic form of each row of differences, in the directions that have a variance."""
    variance, directions = np.linalg.eigh(covariance)
    variance[variance <= 1e-10 * variance[:, -1:]] = np.inf
    return (np.einsum("cg,cgh->ch", difference, directions) ** 2 / variance).sum(axis=1)


def likelihood_ratio_p(x: Array, added: Array, base: cox.Limit, n_perm: int, rng: np.random.Generator) -> float:
    """For the terms ``added`` to the model ``base`` of the terms ``x``.

    What is permuted is the part of them that the other terms do not explain (Potter 2005), so that their correlation
    with those terms is no evidence.
    """
    fixed = x[:, base.fitted]
    others = np.column_stack([base.stratum[:, None] == np.unique(base.stratum), fixed])
    residuals = added - others @ np.linalg.lstsq(others, added)[0]

    def statistics(orders: Array) -> Array:
        return 2 * (cox.fit(residuals[orders].transpose(1, 2, 0), base.risk, fixed=fixed).loglik - base.loglik)

    return permutation_p(statistics, np.arange(len(x)), base.stratum, None, n_perm, rng)
