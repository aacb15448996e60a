"""The cophenetic correlation (CCC) of a network's commute-time distances (Tripathi and Deem 2015).

An adjacency matrix here is symmetric, non-negative and connected; its diagonal is ignored.
"""

import numpy as np
from scipy.linalg.lapack import dpftrf, dpftri, dtfttr, dtrttf

from ..._core.errors import InputError
from ..._core.types import Array
from .._jit import fast_helper, fast_kernel, kernel
from ..stats import standardize


def distances(adjacency: Array) -> Array:
    """The square roots of the commute times.

    They are effective resistances times the volume. Tying the best-linked node to the ground makes the Laplacian
    positive definite, and its Cholesky inverse stays accurate even where degrees span many orders of magnitude.
    """
    n = len(adjacency)
    matrix, ground, volume = _grounded_laplacian(adjacency)
    # LAPACK is faster on a triangle in its rectangular packed format.
    matrix = dtrttf(matrix.T, uplo="L")[0]
    factor, failed = dpftrf(n, matrix, uplo="L", overwrite_a=1)
    if failed:
        raise InputError("The network is disconnected, or as good as: some commute times are infinite.")
    inverse = dtfttr(n, dpftri(n, factor, uplo="L", overwrite_a=1)[0], uplo="L")[0].T
    _resistances_to_distances(inverse, ground, volume)
    return inverse


def degree_distances(adjacency: Array) -> Array:
    """What the distances would be if only the degrees mattered, as on a dense network they nearly do."""
    degree = adjacency.sum(axis=1, where=~np.eye(len(adjacency), dtype=bool))
    share = degree.sum() / degree
    matrix = np.sqrt(np.add.outer(share, share))
    np.fill_diagonal(matrix, 0)
    return matrix


def ccc(adjacency: Array) -> float:
    return cophenetic_correlation(distances(adjacency))


def both(adjacency: Array) -> tuple[float, float]:
    """The CCC, and the degree-only CCC."""
    return ccc(adjacency), cophenetic_correlation(degree_distances(adjacency))


def correlation_network(values: Array) -> Array:
    """|r| between the columns; NaN for one that is constant."""
    unit = standardize(values, axis=0) / np.sqrt(len(values) - 1)
    return np.abs(unit.T @ unit)


def shuffled(adjacency: Array, rng: np.random.Generator) -> Array:
    """The same link weights, on random links."""
    n = len(adjacency)
    return _shuffle_links(adjacency, rng.random(n * (n - 1) // 2))


def cohort_network(cohort: Array, sample: Array) -> Array:
    """Eq. 2. ``cohort`` is genes × patients."""
    return _manhattan(np.square(cohort - sample[:, None]))


def tissue_network(tissues: Array, sample: Array) -> Array:
    """Eq. 3. ``tissues`` is genes × tissues."""
    deviations = np.square(tissues - sample[:, None])
    return deviations @ deviations.T


@fast_kernel
def inspect(adjacency: Array) -> tuple[float, float, float]:
    """The numbers of links that are negative or missing, that are 0, and that differ from their mirror image."""
    invalid = zero = lopsided = 0.0
    for i in range(len(adjacency)):
        for j in range(i):
            a, b = adjacency[i, j], adjacency[j, i]
            invalid += 0.0 if (a >= 0) & (b >= 0) & (a + b < np.inf) else 1.0
            zero += 1.0 if a == 0 else 0.0
            lopsided += 1.0 if abs(a - b) > 1e-6 * abs(a) else 0.0
    return invalid, zero, lopsided


@fast_kernel
def _grounded_laplacian(adjacency: Array) -> tuple[Array, int, float]:
    n = len(adjacency)
    matrix, ground, volume = np.empty((n, n)), 0, 0.0
    for i in range(n):
        for j in range(n):
            matrix[i, j] = -adjacency[i, j]
        matrix[i, i] = degree = 0.0
        for j in range(n):
            degree -= matrix[i, j]
        matrix[i, i], volume = degree, volume + degree
        if degree > matrix[ground, ground]:
            ground = i
    for i in range(n):
        matrix[i, ground] = matrix[ground, i] = 0.0
    matrix[ground, ground] = 1.0
    return matrix, ground, volume


@fast_kernel
def _resistances_to_distances(inverse: Array, ground: int, volume: float) -> None:
    """In place, from the upper triangle."""
    n = len(inverse)
    inverse[ground, ground] = 0.0
    own = np.empty(n)
    for i in range(n):
        own[i] = inverse[i, i]
    for i in range(n):
        row, others = inverse[i, i:], own[i:]
        for j in range(n - i):
            row[j] = np.sqrt(abs(volume * (own[i] + others[j] - 2 * row[j])))
    for i in range(n):
        for j in range(i):
            inverse[i, j] = inverse[j, i]


@fast_helper
def _mean_and_squares(distance: Array) -> tuple[float, float]:
    """Of the distances between different nodes. Leaves a huge diagonal, so that no node is its own neighbour."""
    n = len(distance)
    every = distance.reshape(n * n)
    mean = 0.0
    for j in range(n * n):
        mean += every[j]
    mean /= n * (n - 1)
    for i in range(n):
        distance[i, i] = mean
    squares = 0.0
    for j in range(n * n):
        squares += (every[j] - mean) ** 2
    for i in range(n):
        distance[i, i] = 1e300
    return mean, squares


@fast_kernel
def cophenetic_correlation(distance: Array) -> float:
    """Of average linkage, by the nearest-neighbour chain. Overwrites its argument. NaN if all distances are equal.

    A merge's height is the mean of the distances that it stands for, so the cophenetic distances' covariance with the
    real ones is their own variance, and the correlation is the ratio of the two SDs.
    """
    n = len(distance)
    mean, total = _mean_and_squares(distance)
    explained = 0.0
    # Positive floats order as their bits do, and a minimum over integers vectorises. The last bits carry the column.
    bits, mask = distance.view(np.int64), (1 << 14) - 1
    size = np.empty(n)
    chain = np.empty(n + 1, dtype=np.int64)
    gone = np.empty(n, dtype=np.int64)
    for j in range(n):
        size[j] = 1
        gone[j] = j
    length, alive = 0, 0
    for _ in range(n - 1):
        if length == 0:
            chain[0], length = alive, 1
        while True:
            a, least = chain[length - 1], np.int64(2**63 - 1)
            for j in range(n):
                least = min(least, (bits[a, j] & ~mask) | gone[j])
            b = least & mask
            if length > 1 and (bits[a, chain[length - 2]] & ~mask) <= least:
                b = chain[length - 2]
                break
            chain[length], length = b, length + 1
        length, alive = length - 2, a
        explained += size[a] * size[b] * (distance[a, b] - mean) ** 2
        share = size[a] / (size[a] + size[b])
        merged, other = distance[a], distance[b]
        for j in range(n):
            merged[j] = share * merged[j] + (1 - share) * other[j]
        for j in range(n):
            distance[j, a] = merged[j]
        size[a], gone[b], distance[a, a] = size[a] + size[b], 2**63 - 1, 1e300
    return np.sqrt(2 * explained / total) if total > 1e-22 * (n * mean) ** 2 else np.nan


@kernel
def _shuffle_links(adjacency: Array, uniform: Array) -> Array:
    n, links, count = len(adjacency), np.empty(len(uniform)), 0
    for i in range(n):
        for j in range(i):
            place = int(uniform[count] * (count + 1))  # Fisher and Yates's shuffle, inside out
            links[count], links[place] = links[place], adjacency[i, j]
            count += 1
    result = np.zeros((n, n))
    for i in range(n):
        for j in range(i):
            count -= 1
            result[i, j] = result[j, i] = links[count]
    return result


@fast_kernel
def _manhattan(rows: Array) -> Array:
    result = np.zeros((len(rows), len(rows)))
    for i in range(len(rows)):
        for j in range(i):
            total = 0.0
            for k in range(rows.shape[1]):
                total += abs(rows[i, k] - rows[j, k])
            result[i, j] = result[j, i] = total
    return result
