"""Variances between clusters, and tests that hold when few clusters carry a coefficient."""

import numpy as np
from scipy.special import chdtrc, expit, fdtrc, logit, ndtr, stdtr, stdtrit

from ..._core.types import Array

# From these sizes on the textbook tests hold their level on real outcomes.
MANY = 20  # patients who carry an estimate
MANY_DF = 30  # degrees of freedom, or events beyond a model's terms
# A pair of folds enters a statistic of cross-validated values twice, as each trains the other's model. With no signal,
# that can double its variance.
CROSS_VALIDATED = np.sqrt(2)


def cluster_sums(values: Array, cluster: Array) -> Array:
    order = np.argsort(cluster, kind="stable")
    return np.add.reduceat(values[order], np.unique(cluster[order], return_index=True)[1])


def sandwich(residuals: Array, shares: Array, covariance: Array, cluster: Array) -> tuple[Array, Array, Array]:
    """The robust covariance, and for each coefficient a standard error and degrees of freedom to test it with.

    ``residuals`` (of the score) and ``shares`` (of the model-based variance) are samples × terms × models. The sandwich
    is too small and too variable where a few clusters carry a coefficient. There each cluster's part is corrected for
    its leverage (Kauermann and Carroll 2001), and the reference is t with Satterthwaite's degrees of freedom under the
    model (Bell and McCaffrey 2002), which are the effective number of clusters.
    """
    influence = np.einsum("cpm,mpq->cqm", cluster_sums(residuals, cluster), covariance)
    robust = np.einsum("cpm,cqm->mpq", influence, influence)
    leverage = cluster_sums(shares, cluster) / shares.sum(axis=0)
    effective = 1 / np.square(leverage).sum(axis=0)
    few = effective < MANY
    # One cluster can carry a whole coefficient; the floor keeps the division finite.
    discount = np.where(few, np.maximum(1 - leverage, 0.05), 1)
    variance = (np.square(influence) / discount).sum(axis=0)
    return robust, np.sqrt(variance).T, np.where(few, effective, np.inf).T


def from_influence(influence: Array, cluster: Array | None) -> tuple[float, float]:
    """A standard error from each sample's influence, and its degrees of freedom, which are infinite if there are many.

    They are Satterthwaite's, from the scatter of the patients' parts of the variance (Pan and Wall 2002).
    """
    squares = np.square(influence if cluster is None else np.bincount(cluster, influence))
    if not squares.any():
        return 0.0, np.inf
    n = len(squares)
    with np.errstate(divide="ignore"):
        df = min(n - 1, 2 * squares.sum() ** 2 / (n * squares.var()))
    if df >= MANY_DF:
        return float(np.sqrt(squares.sum())), np.inf
    return float(np.sqrt(squares.sum() * n / (n - 1))), float(df)


def share_limits(value: float, se: float, df: float) -> tuple[float, float]:
    """The 95% limits of a figure between 0 and 1. With few degrees of freedom they come from the logit scale."""
    margin = stdtrit(df, 0.975) * se
    if np.isinf(df) or not 0 < value < 1:
        return max(value - margin, 0.0), min(value + margin, 1.0)
    margin /= value * (1 - value)
    return float(expit(logit(value) - margin)), float(expit(logit(value) + margin))


def wald(coef: Array | float, se: Array | float, df: Array | float) -> tuple[Array, Array]:
    """The half-width of the 95% interval, and the two-sided p."""
    return stdtrit(df, 0.975) * se, 2 * stdtr(df, -np.abs(coef / se))


def joint_wald(coef: Array, covariance: Array, se: Array, df: Array) -> tuple[float, float]:
    """Wald's χ² for several terms and its p, with the covariance scaled to the standard errors ``se``."""
    scaled = coef / se
    spread = np.sqrt(np.diag(covariance))
    statistic = float(scaled @ np.linalg.pinv(covariance / np.outer(spread, spread)) @ scaled)
    if np.isinf(df).all():
        return statistic, float(chdtrc(len(coef), statistic))
    return statistic, float(fdtrc(len(coef), df.min(), statistic / len(coef)))


def cross_validated_p(z: Array | float) -> Array:
    """One-sided: with no signal a cross-validated score tends to point the wrong way, so that is no finding."""
    return ndtr(-np.asarray(z) / CROSS_VALIDATED)
