"""Whether a set's genes lean further to one side of a comparison than other genes do, with no cut-off.

A set's mean t varies for two reasons. The samples are a draw of patients, in which the set's genes rise and fall
together; and the genes are a draw of genes, whose true effects differ. Only the first is correlated. It is measured on
what the groups and the covariates leave of the values, so that a true difference is never taken for noise.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import ndtri, stdtr

from ..._core.types import Array
from ..compare import design
from ..stats import two_sided

MAX_LEADING = 20
MAX_Z = 37.0  # beyond it a p-value is too small for a float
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
    noises = []
    for part, weight in zip(parts, design.weights(parts), strict=True):
        own_t, residuals = _fit(part.values(values), part)
        gene_t += weight * own_t
        noise = weight**2 * np.square(members @ residuals / size[:, None] - residuals.mean(axis=0)).sum(axis=1)
        noises.append((noise, part.df))
    # A fusion's partner can have a t of 30, and would carry every small set that happens to hold it.
    capped = gene_t.clip(*np.quantile(gene_t, [CAPPED, 1 - CAPPED]))
    # The variance of a random set's mean, for each unit of variance among the genes. Noise alone gives t one unit.
    sampling = 1 / size - 1 / len(values)
    of_genes = sampling * max(capped.var() - 1, 0)
    variance = of_genes + sum(noise for noise, _ in noises)
    mean_t = members @ gene_t / size
    excess = members @ capped / size - capped.mean()
    with np.errstate(divide="ignore", invalid="ignore"):  # a set of all the genes has nothing to be compared with
        t = np.where(sampling > 0, excess / np.sqrt(variance), np.nan)
        p_value = np.where(np.isnan(t), np.nan, _banerjee_p(excess, of_genes, noises))
        return Leaning(mean_t, t, p_value, _student_p(mean_t - gene_t.mean(), sampling, gene_t))


def _banerjee_p(excess: Array, known: Array, estimated: list[tuple[Array, int]]) -> Array:
    """The level at which excess² equals the sum of each variance times its own squared critical value (Banerjee 1960).

    ``estimated`` has the variances with their degrees of freedom. Satterthwaite's rule would trust one the more, the
    smaller it came out by chance, and so finds sets in most random studies of three against three.
    """
    t = np.geomspace(1e-4, 1e4, 4000)
    # Student's critical value for each normal one, in logarithms. The two give the same level.
    curves = [np.log(-ndtri(stdtr(df, -t).clip(1e-300))) for _, df in estimated]
    low = np.zeros(len(excess))
    high = np.full(len(excess), MAX_Z)
    for _ in range(40):
        z = (low + high) / 2
        limit = known * z**2
        for (variance, _df), log_z in zip(estimated, curves, strict=True):
            limit += variance * np.exp(2 * np.interp(np.log(z), log_z, np.log(t)))
        passes = excess**2 > limit
        low = np.where(passes, z, low)
        high = np.where(passes, high, z)
    return two_sided(low)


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
