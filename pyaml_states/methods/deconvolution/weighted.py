"""Non-negative least squares on relative errors, of the family of DWLS (Tsoucas et al. 2019).

With μ = Sw the fit and c a floor, a gene's error is e = ln((y + c) / (μ + c)) − Pz, and follows Student's t. The
patterns P are optional directions in which real samples stray from any mixture, with z ~ N(0, 1). Each damped
Gauss–Newton step is one small quadratic program. The number of steps is fixed, so the result is continuous in the data.
"""

import numpy as np

from ..._core.types import Array
from .._jit import fast_helper, fast_kernel, in_threads, inline_kernel
from . import dense

STEPS = 14  # enough to come within about 0.001 of the optimum
CAUTIOUS_STEPS = 3  # the first ones go half-way
DAMPING = 0.8
DEGREES_OF_FREEDOM = 4.0
_ROOT_OF_HALF = np.sqrt(0.5).view(np.int64)  # its bits


def typical_level(signature: Array) -> float:
    """The median over genes of their mean."""
    means = signature.mean(axis=1)
    return float(np.median(means[means > 0]))


def solve_with_even_prior(signature: Array, mixtures: Array) -> Array:
    """Keeps look-alike types from trading places, by a t prior with the scale of uniformly random fractions."""
    k = signature.shape[1]
    return solve(signature, mixtures, penalty=k * (k + 1) * (np.eye(k) - 1 / k), heavy_tails=True)


def solve(
    signature: Array,
    mixtures: Array,
    *,
    floor: float | None = None,
    precision: Array | None = None,
    patterns: Array | None = None,
    penalty: Array | None = None,
    heavy_tails: bool = False,
    steps: int = STEPS,
) -> Array:
    """The weights w, samples × cell types. They add up to the sample's level, in units of the signature.

    ``floor`` is c, by default the signature's typical level. ``precision`` weighs the genes, ``patterns`` is genes ×
    patterns, and ``penalty`` is the precision matrix of a prior on the fractions: Gaussian, or with ``heavy_tails``
    Student's t. It counts in proportion to the errors' variance, so an exact mixture is recovered exactly.
    """
    n_genes, n_types = signature.shape
    level = typical_level(signature)
    relative_floor = 1.0 if floor is None else floor / level
    precision = np.ones(n_genes) if precision is None else precision / np.median(precision)
    patterns = np.empty((n_genes, 0)) if patterns is None else patterns
    penalty = np.zeros((n_types, n_types)) if penalty is None else np.array(penalty, dtype=np.float64, order="C")
    design = dense.padded(np.vstack([signature.T / level, patterns.T]))
    # Square roots, so that no few genes set the level at which the search starts.
    start = np.square(np.sqrt(mixtures.clip(0)).mean(axis=1) / np.sqrt(signature.mean(axis=1)).mean())[:, None]
    levelled = np.ascontiguousarray(mixtures.clip(0) / (start * level), dtype=np.float64)
    unknowns = np.zeros((len(mixtures), n_types + patterns.shape[1]))

    def work(rows: slice) -> None:
        jacobian = dense.padded(design)
        terms = dense.aligned_zeros(5, design.shape[1])
        for y, found in zip(levelled[rows], unknowns[rows], strict=True):
            _solve_one(design, jacobian, terms, y, relative_floor, precision, penalty, heavy_tails, steps, found)

    in_threads(work, len(mixtures), 32, "Deconvolving")
    return unknowns[:, :n_types] * start


@fast_kernel
def _solve_one(
    design: Array, jacobian: Array, terms: Array, y: Array, floor: float, precision: Array, penalty: Array,
    heavy_tails: bool, steps: int, target: Array,
) -> None:  # fmt: skip
    """``target`` ends as the last step's optimum, which unlike the damped point has exact zeros."""
    n_types = len(penalty)
    n_unknowns = len(target)
    # Rows that are unpacked, and not indexed, lose their known layout, and no loop over them would vectorise.
    fitted = terms[0]
    stray = terms[1]
    errors = terms[2]
    weights = terms[3]
    response = terms[4]
    normal = np.zeros((len(design), len(design)))
    moments = np.zeros(n_unknowns)
    point = np.zeros(n_unknowns)
    for j in range(n_types):
        point[j] = target[j] = 1 / n_types
    variance = 100.0
    for step in range(steps):
        total = 0.0
        for j in range(n_types):
            total += point[j]
        dense.combine(design, point, fitted, n_types)
        dense.combine(design[n_types:], point[n_types:], stray, n_unknowns - n_types)
        _linearise(design, n_types, y, fitted, floor * total, jacobian, errors, response)
        dense.advance(errors, stray, -1.0)
        variance = _student_weights(errors, precision, variance, weights)
        for g in range(len(y)):
            response[g] *= weights[g]
        dense.weighted_gram(jacobian, weights, normal, n_unknowns)
        dense.project(jacobian, response, moments, n_unknowns)
        strength = _prior_weight(penalty, point, total) if heavy_tails else 1.0
        _add_priors(normal, penalty, variance, strength / (total * total), n_unknowns)
        _minimise(normal, moments, n_types, target)
        pace = 0.5 if step < CAUTIOUS_STEPS else DAMPING
        for j in range(n_unknowns):
            point[j] += pace * (target[j] - point[j])


@fast_helper
def _linearise(
    design: Array, n_types: int, y: Array, fitted: Array, floor: float, jacobian: Array, errors: Array, response: Array
) -> None:
    """Fill in the log errors, their slopes in the weights, and the response of the linear problem."""
    for g in range(len(y)):
        response[g] = 1 / (fitted[g] + floor)
    for j in range(n_types):
        for g in range(len(y)):
            jacobian[j, g] = design[j, g] * response[g]
    for g in range(len(y)):
        errors[g] = _log((y[g] + floor) * response[g])
        response[g] = errors[g] + fitted[g] * response[g]


@fast_helper
def _log(x: float) -> float:
    """Of a positive number, to rounding. Unlike a call to the C library, this lets a loop vectorise."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _ROOT_OF_HALF) >> 52
    mantissa = float(np.int64(bits - (exponent << 52)).view(np.float64))  # between √½ and √2
    ratio = (mantissa - 1) / (mantissa + 1)
    series = 0.0  # of artanh, since ln(mantissa) = 2 artanh(ratio)
    for odd in range(17, 0, -2):
        series = series * (ratio * ratio) + 1 / odd
    return exponent * np.log(2.0) + 2 * ratio * series


@fast_helper
def _student_weights(errors: Array, precision: Array, variance: float, weights: Array) -> float:
    """A few EM steps for the t distribution's squared scale, which is returned."""
    for _ in range(3):
        squares = 0.0
        for g in range(len(precision)):
            square = errors[g] * errors[g]
            weights[g] = (
                precision[g] * (DEGREES_OF_FREEDOM + 1) / (DEGREES_OF_FREEDOM + precision[g] * square / variance)
            )
            squares += weights[g] * square
        variance = squares / len(precision) + 1e-20
    return variance


@fast_helper
def _prior_weight(penalty: Array, point: Array, total: float) -> float:
    """The EM weight of a t prior on the fractions: it lets go of a sample that lies far from its centre."""
    distance = 0.0
    for i in range(len(penalty)):
        for j in range(len(penalty)):
            distance += point[i] * penalty[i, j] * point[j]
    return (DEGREES_OF_FREEDOM + len(penalty) - 1) / (DEGREES_OF_FREEDOM + distance / (total * total))


@fast_helper
def _add_priors(normal: Array, penalty: Array, variance: float, strength: float, n_unknowns: int) -> None:
    for i in range(len(penalty)):
        for j in range(i + 1):
            normal[i, j] += variance * strength * penalty[i, j]
    for i in range(len(penalty), n_unknowns):
        normal[i, i] += variance


@inline_kernel
def _minimise(normal: Array, moments: Array, n_bounded: int, x: Array) -> None:
    """Move x to the minimum of ½xᵀAx − bᵀx with its first ``n_bounded`` entries non-negative, by active sets."""
    factor = np.zeros(normal.shape)
    goal = np.zeros(len(x))
    free = np.zeros(len(x))
    for j in range(len(x)):
        free[j] = j >= n_bounded or x[j] > 0
    for _ in range(6 * n_bounded):
        _solve_free(normal, moments, free, factor, goal)
        changed = _move_to_bound(x, goal, n_bounded)
        if changed < 0:
            changed = _most_promising(normal, moments, free, x)
        if changed < 0:
            return
        free[changed] = 1 - free[changed]


@inline_kernel
def _solve_free(normal: Array, moments: Array, free: Array, factor: Array, goal: Array) -> None:
    """The optimum with the other entries at 0: an empty row has no pivot, and so stays there."""
    for i in range(len(goal)):
        goal[i] = moments[i]
        for j in range(i + 1):
            factor[i, j] = normal[i, j] * free[i] * free[j]
    dense.cholesky(factor, len(goal))
    dense.substitute(factor, goal, len(goal))


@fast_helper
def _move_to_bound(x: Array, goal: Array, n_bounded: int) -> int:
    """Move towards the goal. Returns the entry that reached 0 on the way, or −1."""
    step = 1.0
    blocking = -1
    for j in range(n_bounded):
        if goal[j] < 0 and x[j] / (x[j] - goal[j]) < step:
            step = x[j] / (x[j] - goal[j])
            blocking = j
    for j in range(len(x)):
        x[j] += step * (goal[j] - x[j])
    if blocking >= 0:
        x[blocking] = 0
    return blocking


@fast_helper
def _most_promising(normal: Array, moments: Array, free: Array, x: Array) -> int:
    """The entry held at 0 whose rise would gain most, or −1."""
    steepest = 1e-9
    found = -1
    for i in range(len(x)):
        if free[i]:
            continue
        slope = moments[i]
        for j in range(len(x)):
            slope -= normal[max(i, j), min(i, j)] * x[j]
        slope /= np.sqrt(normal[i, i])
        if slope > steepest:
            steepest = slope
            found = i
    return found
