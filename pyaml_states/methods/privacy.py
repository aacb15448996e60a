"""Summaries that hold no patient's own value, and how much of a patient a set of vectors gives back."""

import numpy as np

from .._core.types import Array

GROUP_SIZE = 5  # the fewest patients behind a point of a distribution
MAX_POINTS = 100


def shortest_between(low: float, high: float) -> float:
    """A number with few digits, well inside the interval."""
    if not high > low:
        return low
    step = 10.0 ** np.floor(np.log10((high - low) / 2))
    return float(np.rint((low + high) / 2 / step) * step)


def significant(values: Array | float, digits: int) -> Array:
    """Rounded to so many significant digits."""
    with np.errstate(divide="ignore", invalid="ignore"):
        step = 10.0 ** (np.floor(np.log10(np.abs(values))) - digits + 1)
        return np.where(step > 0, np.rint(values / step) * step, values)


def percentile_points(values: Array) -> tuple[Array, Array]:
    """Points of the distribution function, as values and percentiles. Each is the mean of five or more patients."""
    ordered = np.sort(values[np.isfinite(values)])
    n = len(ordered)
    if n < 2 * GROUP_SIZE:
        return np.empty(0), np.empty(0)
    groups = np.array_split(np.arange(n), min(n // GROUP_SIZE, MAX_POINTS))
    means = np.array([ordered[group].mean() for group in groups])
    levels = np.array([100 * group.mean() / (n - 1) for group in groups])
    # The ends continue the outer segments: the lowest and highest values are single patients'.
    first = means[0] - levels[0] * (means[1] - means[0]) / (levels[1] - levels[0])
    last = means[-1] + (100 - levels[-1]) * (means[-1] - means[-2]) / (levels[-1] - levels[-2])
    return np.r_[first, means, last], np.r_[0, levels, 100]


def orthonormal_basis(vectors: Array) -> Array:
    norms = np.linalg.norm(vectors, axis=0)
    basis, singular, _ = np.linalg.svd(vectors[:, norms > 0] / norms[norms > 0], full_matrices=False)
    return basis[:, singular > 1e-10]


def explained_shares(bases: list[Array], domains: Array, deviations: Array) -> Array:
    """Rows of ``deviations`` × bases: the share of the sum of squares that lies in a basis's span.

    A basis is vectors × genes, and has a row of ``domains``, which is 1 for the genes that count. It is 0 at the other
    genes. The deviations are overwritten.
    """
    explained = np.column_stack([np.square(basis @ deviations.T).sum(axis=0) for basis in bases])
    squares = np.square(deviations, out=deviations)
    return explained / np.column_stack([squares @ domain for domain in domains]).clip(1e-300)
