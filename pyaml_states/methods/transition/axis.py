"""The disease axis: principal components, and the largest set of top genes on which two groups do not overlap.

Selection works on the samples × samples Gram matrix, from which dropping a gene subtracts one outer product.
"""

from dataclasses import dataclass

import numpy as np
import scipy
from scipy.linalg import eigh
from scipy.sparse.linalg import eigsh

from ..._core.log import progress
from ..._core.types import Array
from ..blas import one_blas_thread
from .information import mutual_information

N_COMPONENTS = 10  # among which the best is chosen
MAX_COMBINED = 50
SPAN = 16  # eigenvectors from each end of a block that span its screen
BLOCK = 256
WHOLE_UP_TO = 6  # samples for each wanted eigenvector, up to which finding them all is quicker
LANCZOS_FROM = 1000  # samples, from which iterating beats a full reduction


@dataclass(frozen=True)
class Tall:
    """In place of the Gram matrix of more samples than genes: the values, and their smaller product."""

    values: Array
    by_gene: Array  # genes × genes

    def trace(self) -> float:
        return float(self.by_gene.trace())


def gram_of(values: Array) -> Array | Tall:
    """Of centred samples × genes."""
    return Tall(values, values.T @ values) if len(values) > values.shape[1] else values @ values.T


@one_blas_thread()
def top_eigen(gram: Array | Tall, k: int) -> tuple[Array, Array]:
    """The k largest eigenvalues and their vectors, largest first, without those that are rounding noise."""
    if isinstance(gram, Tall):
        values, loadings = top_eigen(gram.by_gene, k)
        return values, gram.values @ loadings / np.sqrt(values)
    n = len(gram)
    if n < WHOLE_UP_TO * k:
        values, vectors = eigh(gram, driver="evd", check_finite=False)
        values = values[-k:]
        vectors = vectors[:, -k:]
    elif n < LANCZOS_FROM:
        values, vectors = eigh(gram, subset_by_index=(max(0, n - k), n - 1), check_finite=False)
    else:
        values, vectors = eigsh(gram, k, which="LA", v0=np.random.default_rng(0).normal(size=n), ncv=40 + 2 * k)
    real = values > 1e-11 * values[-1]
    return values[real][::-1], vectors[:, real][:, ::-1]


def gaps(scores: Array, ill: Array) -> Array:
    """The distance between the groups on each component (…, samples, components); negative where they overlap."""
    sick = scores[..., ill, :]
    well = scores[..., ~ill, :]
    return np.maximum(sick.min(axis=-2) - well.max(axis=-2), well.min(axis=-2) - sick.max(axis=-2))


@dataclass(frozen=True)
class Axes:
    variance: Array  # eigenvalues of the Gram matrix
    vectors: Array  # samples × components, each of length 1, with the ill on the positive side
    chosen: int
    gap: float  # on the chosen component, in its SDs


def axes(gram: Array | Tall, ill: Array, component: int | None) -> Axes:
    """``component`` counts from 0. By default it is the one that separates the groups best."""
    variance, vectors = top_eigen(gram, max(N_COMPONENTS, 1 + (component or 0)))
    chosen = int(best_component(vectors, ill[None])[0]) if component is None else min(component, len(variance) - 1)
    gap = gaps(vectors, ill)[chosen] * np.sqrt(len(ill))
    return Axes(variance, vectors * np.where(ill @ vectors < 0, -1, 1), chosen, float(gap))


def best_component(vectors: Array, labels: Array) -> Array:
    """For each row of labels: the component with the largest shift, among those without overlap if there are any."""
    n = len(vectors)
    n_ill = labels.sum(axis=1, keepdims=True)
    # Groups do not overlap exactly if one of them has all the highest ranks. Ties count as overlap.
    ranks = scipy.stats.rankdata(vectors.round(10), axis=0) - (n + 1) / 2
    apart = np.abs(labels @ ranks) >= n_ill * (n - n_ill) / 2
    return np.argmax(np.abs(labels @ vectors) + n * apart, axis=1)


def n_combined(n_samples: int) -> int:
    """How many components a discriminant uses. With all of them it would put each group's samples on one point."""
    return min(MAX_COMBINED, max(1, 2 * (n_samples - 1) // 3))


@dataclass(frozen=True)
class Plane:
    loadings: Array  # genes × the largest other direction and the disease axis
    other: int  # the component that the first is, or is nearest to
    n_components: int  # that make the disease axis


def component_plane(values: Array, found: Axes) -> Plane:
    other = min(int(found.chosen == 0), len(found.variance) - 1)
    pair = [other, found.chosen]
    loadings = values.T @ found.vectors[:, pair] / np.sqrt(found.variance[pair])
    return Plane(loadings * [other != found.chosen, 1], other, 1)


def combined_plane(values: Array, gram: Array | Tall, ill: Array) -> Plane:
    """Fisher's discriminant among the top components, and the direction of most variance at right angles to it."""
    variance, vectors = top_eigen(gram, n_combined(len(ill)))
    shift = ill @ vectors
    disease = shift / np.sqrt(variance)
    disease /= np.linalg.norm(disease)
    across = np.eye(len(disease)) - np.outer(disease, disease)
    other = across @ np.linalg.eigh(across * variance @ across)[1][:, -1]
    if other @ (np.sqrt(variance) * shift) < 0:
        other = -other
    mixture = vectors / np.sqrt(variance) @ np.column_stack([other, disease])
    return Plane(values.T @ mixture, int(np.abs(other).argmax()), len(variance))


def rank_genes(values: Array, rows: Array, ill: Array, tie_order: Array) -> tuple[Array, Array]:
    """Each gene's mutual information in these rows, and the genes from best to worst."""
    information = mutual_information(values, rows[~ill], rows[ill])
    return information, np.lexsort((tie_order, -information.round(11)))


@one_blas_thread()
def select(ranked: Array, ill: Array, component: int | None) -> int:
    """The largest n whose top n genes separate the groups, or 0. ``ranked`` is centred genes × samples, best first.

    The gap is not monotone in n, so every n is looked at: a block at a time, in the span of the block's two ends' top
    eigenvectors, with an exact check wherever that screen finds the gap near or above 0.
    """
    n = len(ranked)
    gram = ranked.T @ ranked
    upper = top_eigen(gram, SPAN + (component or 0))[1]
    with progress("Selecting genes", n) as advance:
        while n >= 1 + (component or 0):
            size = int(np.clip(n // 8, 1, BLOCK))
            if size < 4:
                if axes(gram, ill, component).gap > 1e-9:
                    return n
                n -= 1
                gram = ranked[:n].T @ ranked[:n]
                continue
            block = ranked[n - size : n][::-1]
            rest = gram - block.T @ block
            lower = top_eigen(rest, SPAN + (component or 0))[1]
            for dropped in _screen(gram, block, upper, lower, ill, watched_components(component)):
                if axes(gram - block[:dropped].T @ block[:dropped], ill, component).gap > 1e-9:
                    return int(n - dropped)
            n -= size
            gram = rest
            upper = lower
            advance(size)
    return 0


def watched_components(component: int | None) -> slice:
    return slice(0, N_COMPONENTS) if component is None else slice(component, component + 1)


def _screen(gram: Array, block: Array, upper: Array, lower: Array, ill: Array, watched: slice) -> Array:
    """The numbers of the block's genes after whose dropping the groups may separate."""
    basis = np.linalg.qr(np.hstack([upper, lower]))[0]
    projected = block @ basis
    removed = projected[:, :, None] * projected[:, None, :]
    small = basis.T @ gram @ basis - (np.cumsum(removed, axis=0) - removed)
    vectors = np.linalg.eigh(small)[1][:, :, ::-1][:, :, : upper.shape[1]][:, :, watched]
    screened = gaps(basis @ vectors, ill).max(axis=1, initial=-np.inf) * np.sqrt(len(ill))
    if screened.max() <= -0.05:
        return np.empty(0, dtype=int)
    # The screen is exact at the block's ends and worst near its middle, which sets the tolerance.
    half = block[: len(block) // 2]
    exact = gaps(top_eigen(gram - half.T @ half, watched.stop)[1][:, watched], ill).max() * np.sqrt(len(ill))
    return np.flatnonzero(screened > -1e-4 - 10 * abs(exact - screened[len(half)]))
