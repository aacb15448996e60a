"""Small statistics that several methods share."""

import numpy as np
from scipy.special import ndtr, stdtr

from .._core.types import Array


def q_values(p: Array) -> Array:
    """Benjamini and Hochberg's adjustment, over the p-values that are not missing."""
    from statsmodels.stats.multitest import fdrcorrection

    q = np.array(p, dtype=float)
    known = ~np.isnan(q)
    q[known] = fdrcorrection(q[known])[1]
    return q


def two_sided(z: Array | float) -> Array:
    return 2 * ndtr(-np.abs(z))


def empirical_p(observed: Array | float, null: Array) -> Array:
    """(1 + hits) / (1 + draws), where a hit is a draw at least as large. Missing draws are no hits."""
    hits = np.count_nonzero(~np.isnan(null)) - np.searchsorted(np.sort(null), observed)
    return np.where(np.isnan(observed), np.nan, (1 + hits) / (1 + len(null)))


def standardize(values: Array, axis: int = -1) -> Array:
    """z-scores with ddof 1; NaN where the values are constant."""
    centred = values - 1.0 * values.take([0], axis=axis)  # so that a constant becomes exactly 0
    centred -= centred.mean(axis=axis, keepdims=True)
    spread = np.sqrt(np.square(centred).sum(axis=axis, keepdims=True) / max(1, values.shape[axis] - 1))
    centred /= np.where(spread > 0, spread, np.nan)
    return centred


def auc(values: Array, positive: Array) -> tuple[float, Array]:
    """The area under the ROC curve, and each sample's influence on it, whose squares sum to DeLong's variance."""
    cases, controls = np.sort(values[positive]), np.sort(values[~positive])

    def share_below(reference: Array, queries: Array) -> Array:
        return (np.searchsorted(reference, queries) + np.searchsorted(reference, queries, "right")) / (
            2 * len(reference)
        )

    placement = np.where(positive, share_below(controls, values), 1 - share_below(cases, values))
    area, size = placement[positive].mean(), np.where(positive, len(cases), len(controls))
    return float(area), (placement - area) / np.sqrt(size * np.maximum(size - 1, 1))


def standard_error(influence: Array, cluster: Array | None = None) -> float:
    return float(np.linalg.norm(influence if cluster is None else np.bincount(cluster, influence)))


def correlation_p(r: Array, n: Array | int) -> Array:
    with np.errstate(divide="ignore", invalid="ignore"):
        return 2 * stdtr(n - 2, -np.abs(r) * np.sqrt((n - 2) / (1 - np.minimum(r * r, 1))))
