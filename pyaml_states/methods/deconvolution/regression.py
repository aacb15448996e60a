"""Non-negative least squares for many small problems, and its robust relatives.

Each takes a genes × types design and samples × genes responses, and returns samples × types.
"""

from collections.abc import Callable

import numpy as np
import scipy

from ..._core.types import Array

HUBER = 1.345
TRIMMED_SHARE = 0.25
MAX_STEPS = 100


def nnls(design: Array, responses: Array, weights: Array | None = None) -> Array:
    """Solved on each problem's small triangular factor, so that the number of genes hardly matters."""
    scale = np.linalg.norm(design, axis=0)
    design = design / np.where(scale > 0, scale, 1)
    k = design.shape[1]
    if weights is None:
        gram = (design.T @ design)[None]
        moments = responses @ design
    else:
        products = (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)
        gram = (weights @ products).reshape(-1, k, k)
        moments = (weights * responses) @ design
    lower = np.linalg.cholesky(gram + 1e-13 * np.trace(gram, axis1=1, axis2=2)[:, None, None] * np.eye(k))
    targets = np.linalg.solve(lower, moments[:, :, None])[:, :, 0]
    factors = np.broadcast_to(lower.transpose(0, 2, 1), (len(targets), k, k))
    solutions = [scipy.optimize.nnls(*problem, maxiter=30 * k)[0] for problem in zip(factors, targets, strict=True)]
    return np.array(solutions) / np.where(scale > 0, scale, 1)


def huber(design: Array, responses: Array) -> Array:
    """Huber's M-estimate, with the residuals' scale from their median."""
    return _reweighted(design, responses, _huber_weights, nnls(design, responses))


def log_scale(design: Array, responses: Array, floor: float) -> Array:
    """Huber's estimate for errors in log(response + floor), by damped Gauss–Newton steps."""
    coef = np.full((len(responses), design.shape[1]), 1 / design.shape[1])
    for _ in range(30):
        fitted = coef @ design.T + floor
        errors = np.log((responses + floor) / fitted)
        coef = (coef + nnls(design, fitted * (1 + errors) - floor, _huber_weights(np.abs(errors)) / fitted**2)) / 2
    return coef


def _huber_weights(residuals: Array) -> Array:
    limit = HUBER * np.median(residuals, axis=1, keepdims=True) / 0.6745
    limit += 1e-12 * residuals.max(axis=1, keepdims=True) + 1e-300
    return limit / np.maximum(residuals, limit)


def least_trimmed_squares(design: Array, responses: Array) -> Array:
    """Fits the best-fitting three quarters of the genes, by concentration steps from Huber's estimate."""

    def weigh(residuals: Array) -> Array:
        return (residuals <= np.quantile(residuals, 1 - TRIMMED_SHARE, axis=1, keepdims=True)) * 1.0

    return _reweighted(design, responses, weigh, huber(design, responses))


def _reweighted(design: Array, responses: Array, weigh: Callable[[Array], Array], coef: Array) -> Array:
    active = np.arange(len(coef))
    for _ in range(MAX_STEPS):
        new = nnls(design, responses[active], weigh(np.abs(responses[active] - coef[active] @ design.T)))
        moving = np.abs(new - coef[active]).max(axis=1) > 1e-7 * new.max(axis=1)
        coef[active] = new
        if not len(active := active[moving]):
            break
    return coef
