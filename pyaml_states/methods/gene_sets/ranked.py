"""Whether a set's genes lean further to one side of a comparison than other genes do, with no cut-off.

A set's mean t varies for two reasons. The samples are a draw of patients, in which the set's genes rise and fall
together; and the genes are a draw of genes, whose true effects differ. Only the first is correlated. It is measured on
what the groups and the covariates leave of the values, so that a true difference is never taken for noise.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import stdtr

from ..._core.types import Array
from ..compare import design

MAX_LEADING = 20
CAPPED = 0.001  # the share of the genes at each end whose t is drawn in


class Leaning(NamedTuple):
    """An entry for each set."""

    mean_t: Array
    t: Array
    p_value: Array
    p_value_independent: Array


def leaning(members: sparse.csr_array, values: Array, parts: list[design.Part]) -> Leaning:
    """``members`` is sets × genes, and ``values`` is genes × samples. Each part needs a degree of freedom to spare."""
    size = np.diff(members.indptr)
    gene_t = np.zeros(len(values))
    variance = np.zeros(len(size))
    uncertainty = np.zeros(len(size))
    for part, weight in zip(parts, design.weights(parts), strict=True):
        own_t, residuals = _fit(part.values(values), part)
        gene_t += weight * own_t
        noise = weight**2 * np.square(members @ residuals / size[:, None] - residuals.mean(axis=0)).sum(axis=1)
        variance += noise
        uncertainty += noise**2 / part.df
    # A fusion's partner can have a t of 30, and would carry every small set that happens to hold it.
    capped = gene_t.clip(*np.quantile(gene_t, [CAPPED, 1 - CAPPED]))
    # The variance of a random set's mean, for each unit of variance among the genes. Noise alone gives t one unit.
    sampling = 1 / size - 1 / len(values)
    variance += sampling * max(capped.var() - 1, 0)
    mean_t = members @ gene_t / size
    excess = members @ capped / size - capped.mean()
    with np.errstate(divide="ignore", invalid="ignore"):  # a set of all the genes has nothing to be compared with
        t = np.where(sampling > 0, excess / np.sqrt(variance), np.nan)
        p_value = 2 * stdtr(variance**2 / uncertainty, -np.abs(t))  # with Satterthwaite's degrees of freedom
        return Leaning(mean_t, t, p_value, _student_p(mean_t - gene_t.mean(), sampling, gene_t))


def _fit(values: Array, part: design.Part) -> tuple[Array, Array]:
    """Each gene's least-squares t, and its residuals with a length of 1, whose products are the genes' correlations."""
    gaps = np.isnan(values)
    if gaps.any():
        means = np.where(gaps, 0, values).sum(axis=1) / np.maximum((~gaps).sum(axis=1), 1)
        values = np.where(gaps, means[:, None], values)
    explained = np.column_stack([part.linear_basis, part.effect / np.linalg.norm(part.effect)])
    fitted = values @ explained
    residuals = values - fitted @ explained.T
    lengths = np.sqrt(np.einsum("ij,ij->i", residuals, residuals))
    lengths[lengths < design.NEGLIGIBLE] = np.inf
    residuals /= lengths[:, None]
    return fitted[:, -1] / lengths * np.sqrt(part.df), residuals


def _student_p(excess: Array, sampling: Array, gene_t: Array) -> Array:
    """Student's test of a set's t against the other genes', which takes them as independent."""
    n = len(gene_t)
    between = excess**2 / sampling
    within = (gene_t.var() * n - between) / (n - 2)
    return np.where(sampling > 0, 2 * stdtr(n - 2, -np.sqrt(between / within)), np.nan)


def leading(members: sparse.csr_array, strength: Array, rising: Array) -> list[Array]:
    """Each set's strongest genes on its own side, as positions. ``strength`` has a sign; 0 leaves a gene out."""
    clear = np.flatnonzero(strength)
    order = clear[np.argsort(strength[clear], kind="stable")]
    in_order = members[:, order]
    in_order.sort_indices()
    found = []
    for up, (start, stop) in zip(rising, pairwise(in_order.indptr), strict=True):
        genes = order[in_order.indices[start:stop]]
        own_side = genes[strength[genes] > 0][::-1] if up else genes[strength[genes] < 0]
        found.append(own_side[:MAX_LEADING])
    return found
