"""The disease axis: principal components, and the largest set of top genes on which two groups do not overlap.

Everything works on the samples × samples Gram matrix, from which dropping a gene subtracts one outer product.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh
from scipy.sparse.linalg import eigsh

from ..._core.log import progress
from ..._core.types import Array
from .._blas import one_blas_thread
from .information import mutual_information

N_COMPONENTS = 10
SPAN = 16  # eigenvectors from each end of a block that span its screen
BLOCK = 256
LANCZOS_FROM = 1000  # samples, from which iterating beats a full reduction


@one_blas_thread()
def top_eigen(gram: Array, k: int) -> tuple[Array, Array]:
    """The k largest eigenvalues and their vectors, largest first, without those that are rounding noise."""
    n = len(gram)
    if n < LANCZOS_FROM:
        values, vectors = eigh(gram, subset_by_index=(max(0, n - k), n - 1), check_finite=False)
    else:
        values, vectors = eigsh(gram, k, which="LA", v0=np.random.default_rng(0).normal(size=n), ncv=40 + 2 * k)
    real = values > 1e-11 * values[-1]
    return values[real][::-1], vectors[:, real][:, ::-1]


def gaps(scores: Array, ill: Array) -> Array:
    """The distance between the groups on each component (…, samples, components); negative where they overlap."""
    sick, well = scores[..., ill, :], scores[..., ~ill, :]
    return np.maximum(sick.min(axis=-2) - well.max(axis=-2), well.min(axis=-2) - sick.max(axis=-2))


@dataclass(frozen=True)
class Axes:
    variance: Array  # eigenvalues of the Gram matrix
    vectors: Array  # samples × components, each of length 1, with the ill on the positive side
    chosen: int
    gap: float  # on the chosen component, in its SDs


def axes(gram: Array, ill: Array, component: int | None) -> Axes:
    """``component`` counts from 0. By default it is the one that separates the groups best."""
    variance, vectors = top_eigen(gram, max(N_COMPONENTS, 1 + (component or 0)))
    shift = vectors[ill].mean(axis=0) - vectors[~ill].mean(axis=0)
    distance = gaps(vectors, ill) * np.sqrt(len(ill))
    chosen = (
        int(np.lexsort((np.abs(shift), distance > 1e-9))[-1])
        if component is None
        else min(component, len(variance) - 1)
    )
    return Axes(variance, vectors * np.where(shift < 0, -1, 1), chosen, float(distance[chosen]))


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
    n, fewest = len(ranked), 1 + (component or 0)
    gram = ranked.T @ ranked
    upper = top_eigen(gram, SPAN + (component or 0))[1]
    watched = slice(0, N_COMPONENTS) if component is None else slice(component, component + 1)
    with progress("Selecting genes", n) as advance:
        while n >= fewest:
            size = int(np.clip(n // 8, 1, BLOCK))
            block = ranked[n - size : n][::-1]
            if size < 4:
                if axes(gram, ill, component).gap > 1e-9:
                    return n
                n, gram = n - 1, ranked[: n - 1].T @ ranked[: n - 1]
                continue
            rest = gram - block.T @ block
            lower = top_eigen(rest, SPAN + (component or 0))[1]
            basis = np.linalg.qr(np.hstack([upper, lower]))[0]
            projected = block @ basis
            removed = projected[:, :, None] * projected[:, None, :]
            small = basis.T @ gram @ basis - (np.cumsum(removed, axis=0) - removed)
            vectors = np.linalg.eigh(small)[1][:, :, ::-1][:, :, : min(upper.shape[1], watched.stop)][:, :, watched]
            screened = gaps(basis @ vectors, ill).max(axis=1, initial=-np.inf) * np.sqrt(len(ill))
            if screened.max() > -0.05:
                # The screen is exact at the block's ends and worst near its middle, which sets the tolerance.
                half = block[: size // 2]
                exact = gaps(top_eigen(gram - half.T @ half, watched.stop)[1][:, watched], ill).max() * np.sqrt(
                    len(ill)
                )
                for dropped in np.flatnonzero(screened > -1e-4 - 10 * abs(exact - screened[size // 2])):
                    if axes(gram - block[:dropped].T @ block[:dropped], ill, component).gap > 1e-9:
                        return int(n - dropped)
            n, gram, upper = n - size, rest, lower
            advance(size)
    return 0


@one_blas_thread()
def held_out(values: Array, ill: Array, fold: Array, component: int | None, tie_order: Array | None) -> Array:
    """Each sample's place on an axis made without its fold, on which controls average 0 and the ill 1.

    With ``tie_order``, genes are ranked and selected within each fold too, trying sizes that shrink by 15% a step.
    """
    result = np.full(len(ill), np.nan)
    gram = values @ values.T
    for left_out in np.unique(fold):
        train, test = np.flatnonzero(fold != left_out), np.flatnonzero(fold == left_out)
        if min(ill[train].sum(), (~ill[train]).sum()) < 2:
            continue
        kernel = _centred(gram, train)
        found = axes(kernel[np.ix_(train, train)], ill[train], component)
        if tie_order is not None and found.gap <= 0:
            order, n, part = rank_genes(values, train, ill[train], tie_order)[1], values.shape[1], gram
            while n > 1 + (component or 0):
                dropped = values[:, np.sort(order[(fewer := max(1 + (component or 0), int(n * 0.85))) : n])]
                n, part = fewer, part - dropped @ dropped.T
                if (smaller := axes(_centred(part, train)[np.ix_(train, train)], ill[train], component)).gap > 0:
                    kernel, found = _centred(part, train), smaller
                    break
        x = kernel[:, train] @ found.vectors[:, found.chosen]
        origin = x[train][~ill[train]].mean()
        result[test] = (x[test] - origin) / max(x[train][ill[train]].mean() - origin, 1e-300)
    return result


def _centred(gram: Array, train: Array) -> Array:
    """The Gram matrix after centring each gene on the training samples."""
    means = gram[:, train].mean(axis=1)
    return gram - means[:, None] - means + means[train].mean()
