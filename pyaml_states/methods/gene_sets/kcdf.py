"""GSVA's first step: where each value lies in its gene's distribution over the samples.

Rounding decides the order of tied genes later on, so the sums run over the samples in their own order, as R's do.
Arrays are samples × genes. Given a ``reference``, the distribution is that of its samples and not of the values' own.
"""

from decimal import Decimal, localcontext
from functools import cache
from math import isqrt

import numpy as np

from ..._core.types import Array
from .._jit import in_threads, kernel
from . import binned
from .normal_table import PHI, steps_per_unit, table_index

SMALL_COUNT = 256  # below it, Poisson probabilities come from one table


def transform(values: Array, kind: str, reference: Array | None = None) -> Array:
    """The log odds of each value's cumulative probability, which overwrite the values."""
    kernels = {"gaussian": _gaussian, "binned": binned.sums, "poisson": _poisson, "none": _empirical}

    def work(genes: slice) -> None:
        x = np.ascontiguousarray(values[:, genes].T)
        others = x if reference is None else np.ascontiguousarray(reference[:, genes].T)
        share = kernels[kind](x, others) / others.shape[1]
        with np.errstate(divide="ignore"):
            values[:, genes] = -np.log((1 - share) / share).T

    # The Poisson kernel shares work between genes.
    in_threads(work, values.shape[1], 8192 if kind == "poisson" else 256, "Estimating each gene's distribution")
    return values


def _gaussian(x: Array, others: Array) -> Array:
    """The kernels take genes × samples, and return sums."""
    totals = np.zeros(x.shape)
    _gaussian_terms(x, others, x is others, steps_per_unit(others), PHI, totals)
    return totals


@kernel
def _gaussian_terms(x: Array, others: Array, same: bool, steps: Array, table: Array, totals: Array) -> None:
    """Within one cohort, each pair is looked up once for both of its samples, four samples against all later ones."""
    n = x.shape[1]
    index = np.empty((4, n), dtype=np.uint32)
    for gene in range(len(x)):
        row, total, scale = x[gene], totals[gene], steps[gene]
        for start in range(0, n, 4):
            stop = min(start + 4, n)
            for k in range(start if same else 0, stop if same else others.shape[1]):
                for j in range(start, stop):
                    total[j] += table[table_index((row[j] - others[gene, k]) * scale)]
            if not same or stop == n:
                continue
            later, later_total = row[stop:], total[stop:]
            for k in range(4):
                value = row[start + k]
                for j in range(len(later)):
                    index[k, j] = table_index((later[j] - value) * scale)
            t0, t1, t2, t3 = total[start], total[start + 1], total[start + 2], total[start + 3]
            for j in range(len(later)):
                p0, p1, p2, p3 = table[index[0, j]], table[index[1, j]], table[index[2, j]], table[index[3, j]]
                later_total[j] = later_total[j] + p0 + p1 + p2 + p3
                t0, t1, t2, t3 = t0 + (1 - p0), t1 + (1 - p1), t2 + (1 - p2), t3 + (1 - p3)
            total[start], total[start + 1], total[start + 2], total[start + 3] = t0, t1, t2, t3


def _empirical(x: Array, others: Array) -> Array:
    return np.array([pool.searchsorted(row, "right") for row, pool in zip(x, np.sort(others, axis=1), strict=True)])


@cache
def _poisson_table() -> Array:
    """Correctly rounded, as R's mostly are. SciPy's last digits reorder ten times as many tied genes."""
    table = np.ones((SMALL_COUNT, 2 * SMALL_COUNT))
    with localcontext(prec=28):
        for count, row in enumerate(table):
            mean = count + Decimal("0.5")
            term = total = (-mean).exp()
            for value in range(count + 9 * isqrt(count) + 35):
                row[value] = float(total)
                term *= mean / (value + 1)
                total += term
    return table


def _poisson(x: Array, others: Array) -> Array:
    counts, totals = np.floor(x + 1e-7).astype(np.int64), np.zeros(x.shape)
    small = (others < SMALL_COUNT) & (others == np.floor(others))
    genes, large = np.nonzero(~small)[0], others[~small]
    order = np.argsort(large)
    _add_large_means(counts, genes[order], large[order] + 0.5, totals)
    _add_small_means(counts, np.where(small, others, -1).astype(np.int64), _poisson_table(), totals)
    return totals


@kernel
def _add_large_means(counts: Array, genes: Array, means: Array, totals: Array) -> None:
    """Large means come sorted, so that each one's distribution is built once, over the span where it is not 0 or 1."""
    cdf, low, size = np.empty(int(18 * np.sqrt(means[-1])) + 64 if len(means) else 1), 0, 0
    for i in range(len(means)):
        mean = means[i]
        if i == 0 or mean != means[i - 1]:
            reach, mode = int(9 * np.sqrt(mean)) + 25, int(mean)
            low = max(mode - reach, 0) - 1
            size = mode + reach - low + 1
            cdf[mode - low] = 1.0
            for count in range(mode + 1, mode + reach + 1):
                cdf[count - low] = cdf[count - low - 1] * (mean / count)
            for count in range(mode, low, -1):
                cdf[count - low - 1] = cdf[count - low] * (count / mean)
            cdf[0] = 0.0
            for place in range(1, size):
                cdf[place] += cdf[place - 1]
        gene, scale = genes[i], 1 / cdf[size - 1]
        for j in range(counts.shape[1]):
            totals[gene, j] += cdf[np.uint64(min(max(counts[gene, j] - low, 0), size - 1))] * scale


@kernel
def _add_small_means(counts: Array, small: Array, table: Array, totals: Array) -> None:
    for gene in range(len(counts)):
        for k in range(small.shape[1]):
            if small[gene, k] >= 0:
                for j in range(counts.shape[1]):
                    totals[gene, j] += table[small[gene, k], np.uint64(min(counts[gene, j], table.shape[1] - 1))]
