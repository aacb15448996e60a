"""GSVA's first step: where each value lies in its gene's distribution over the samples.

Rounding decides the order of tied genes later on, so the sums run over the samples in their own order, as R's do.
Arrays are samples × genes. Given a ``reference``, the distribution is that of its samples and not of the values' own.
"""

from decimal import Decimal, localcontext
from functools import cache
from math import isqrt

import numpy as np
from scipy.special import ndtr

from ..._core.types import Array
from .._jit import in_threads, kernel

LANES = 32  # genes that go through the Gaussian kernel side by side
SMALL_COUNT = 256  # below it, Poisson probabilities come from one table
_PHI = ndtr(10 * np.arange(10_001) / 10_000)  # R reads Φ from this table, with the index truncated


def transform(values: Array, kind: str, reference: Array | None = None) -> Array:
    """The log odds of each value's cumulative probability."""
    pool = values if reference is None else reference
    out = np.empty(values.shape)

    def work(genes: slice) -> None:
        x, others = np.ascontiguousarray(values[:, genes]), np.ascontiguousarray(pool[:, genes])
        if kind == "gaussian":
            totals = _gaussian(x, others, reference is None)
        else:
            totals = (_poisson if kind == "poisson" else _empirical)(
                np.ascontiguousarray(x.T), np.ascontiguousarray(others.T)
            ).T
        share = totals / len(pool)
        with np.errstate(divide="ignore"):
            out[:, genes] = -np.log((1 - share) / share)

    # The Poisson kernel shares work between genes, and so does the Gaussian's set-up for a few new samples.
    step = 4096 if kind == "poisson" else LANES if reference is None else 1024
    in_threads(work, values.shape[1], step, "Estimating each gene's distribution")
    return out


def _gaussian(x: Array, others: Array, same: bool) -> Array:
    totals, width = np.zeros(x.shape), others.std(axis=0, ddof=1) / 4
    (_gaussian_pairs if same else _gaussian_against)(x, others, width, _PHI, totals)
    return totals


@kernel
def _table_index(difference: float, width: float) -> int:
    return np.uint32(min(abs(difference / width) / 10 * 10_000, 10_000.0))  # type: ignore[return-value]


@kernel
def _gaussian_pairs(x: Array, _: Array, width: Array, table: Array, totals: Array) -> None:
    """Each pair once, for both of its samples. Each total still gets its terms in the samples' order."""
    n, lanes = x.shape
    index, found, own = np.empty(lanes, dtype=np.uint32), np.empty(lanes), np.empty(lanes)
    for k in range(n):
        for g in range(lanes):
            own[g] = totals[k, g] + 0.5
        for j in range(k + 1, n):
            for g in range(lanes):
                index[g] = _table_index(x[j, g] - x[k, g], width[g])
            for g in range(lanes):
                found[g] = table[index[g]]
            for g in range(lanes):
                below = x[j, g] < x[k, g]
                totals[j, g] += 1 - found[g] if below else found[g]
                own[g] += found[g] if below else 1 - found[g]
        for g in range(lanes):
            totals[k, g] = own[g]


@kernel
def _gaussian_against(x: Array, others: Array, width: Array, table: Array, totals: Array) -> None:
    for j in range(len(x)):
        for k in range(len(others)):
            for g in range(x.shape[1]):
                found = table[_table_index(x[j, g] - others[k, g], width[g])]
                totals[j, g] += 1 - found if x[j, g] < others[k, g] else found


def _empirical(x: Array, others: Array) -> Array:
    """This and the Poisson kernel take genes × samples."""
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
    _poisson_terms(
        counts, np.where(small, others, -1).astype(np.int64), _poisson_table(), genes[order], large[order] + 0.5, totals
    )
    return totals


@kernel
def _poisson_terms(counts: Array, small: Array, table: Array, genes: Array, means: Array, totals: Array) -> None:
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
    for gene in range(len(counts)):
        for k in range(small.shape[1]):
            if small[gene, k] >= 0:
                for j in range(counts.shape[1]):
                    totals[gene, j] += table[small[gene, k], np.uint64(min(counts[gene, j], table.shape[1] - 1))]
