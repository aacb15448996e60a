"""Filling gaps from the nearest genes (Troyanskaya et al. 2001)."""

import numpy as np

from .._core.types import Array

BLOCK = 1000  # genes whose distances are held at a time


def nearest_genes(values: Array, k: int) -> Array:
    """Each gap gets the mean of the ``k`` nearest genes that its sample has. Samples are rows.

    This is what scikit-learn's ``KNNImputer`` gives, but a gene's neighbours are ranked once, not once for each gap.
    """
    genes = np.ascontiguousarray(values.T)
    known, filled = ~np.isnan(genes), genes.copy()
    gapped, means = np.flatnonzero(~known.all(axis=1)), np.nanmean(values, axis=1)
    given, weights = np.nan_to_num(genes), known.astype(float)
    squares = np.square(given)
    for start in range(0, len(gapped), BLOCK):
        block = gapped[start : start + BLOCK]
        # The mean squared difference over the samples that both genes have. scikit-learn counts those without BLAS.
        sums = squares[block] @ weights.T + weights[block] @ squares.T - 2 * given[block] @ given.T
        shared = weights[block] @ weights.T
        for gene, distances in zip(block, sums / np.where(shared > 0, shared, np.nan), strict=True):
            order, gaps = np.argsort(distances)[: np.isfinite(distances).sum()], np.flatnonzero(~known[gene])
            reach = 2 * k
            while len(gaps):  # look further only for the gaps that the nearest genes share
                near = np.ix_(order[:reach], gaps)
                used = known[near] & (known[near].cumsum(axis=0) <= k)
                count = used.sum(axis=0)
                total = np.where(used, genes[near], 0).sum(axis=0)
                filled[gene, gaps] = np.where(count > 0, total / np.maximum(count, 1), means[gaps])
                gaps, reach = gaps[(count < k) & (reach < len(order))], 4 * reach
    return np.ascontiguousarray(filled.T)
