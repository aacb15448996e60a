"""Linear ν-SVR, solved to its optimum by a primal-dual interior-point method.

With cost 1 and residuals r = y − Sw − b, the problem is

    min ½|w|² + νnε + Σξ   subject to   ε + ξ − r ≥ 0,   ε + ξ + r ≥ 0,   ξ ≥ 0.

The slacks ξ and all the duals can be eliminated gene by gene, which leaves one dense system in (w, b, ε) per step. The
steps are Mehrotra's predictor and corrector. They start from a rough fit of absolute errors, which all ν share.
"""

import numpy as np

from ..._core.types import Array
from .._jit import fast_helper, fast_kernel, in_threads, inline_kernel
from . import dense

MAX_STEPS = 100
GAP = 1e-11  # mean complementarity at which to stop
ACCEPTED_GAP = 1e-7  # degenerate problems run out of precision first; beyond this they count as unsolved
ROUGH_STEPS = 4

# The work array has a row per block of genes. Within it each quantity lies at a fixed offset, so the compiler can
# see that none overlap, and vectorises a loop over all of them. Each has three parts, one per constraint.
BLOCK = 128
PART = BLOCK + 8  # not a power of two, at which the parts would compete for the same places in the cache
SLACK = 0  # the third slack is ξ
DUAL = 3 * PART
SLACK_STEP = 6 * PART
DUAL_STEP = 9 * PART  # until the step is known: what each dual would become if its slack stood still
INVERSE_SLACK = 12 * PART
PIVOT = 15 * PART  # one part: the reciprocal of what eliminating ξ divides by
BLOCK_SIZE = 16 * PART

Three = tuple[float, float, float]


def solve(signature: Array, mixtures: Array, nus: Array) -> Array:
    """The weights w for each mixture (a row) and each ν: samples × ν × cell types. NaN where unsolved."""
    design = dense.padded(np.vstack([signature.T, np.ones(len(signature))]))
    mixtures = np.ascontiguousarray(mixtures, dtype=np.float64)
    nus = np.asarray(nus, dtype=np.float64)
    evening = 1 / (1 + np.square(signature, dtype=np.float64).sum(axis=1))
    weights = np.empty((len(mixtures), len(nus), signature.shape[1]))

    def solve_rows(rows: slice) -> None:
        blocks = dense.aligned_zeros(-(-len(signature) // BLOCK), BLOCK_SIZE)
        terms = dense.aligned_zeros(3, design.shape[1])
        _solve_all(design, evening, mixtures[rows], nus, blocks, terms, weights[rows])

    in_threads(solve_rows, len(mixtures), 16, "Deconvolving")
    return weights


@fast_kernel
def _solve_all(
    design: Array, evening: Array, mixtures: Array, nus: Array, work: Array, terms: Array, weights: Array
) -> None:
    n = mixtures.shape[1]
    residuals = np.zeros(design.shape[1])
    rough = np.zeros(weights.shape[2] + 2)
    for sample in range(len(mixtures)):
        spread = _rough_fit(design, evening, mixtures[sample], rough, residuals)
        for i in range(len(nus)):
            point = rough.copy()  # w, b and ε
            point[-1] = (1 - nus[i]) * spread / 2
            _start(work, residuals, point[-1], spread, n)
            if not _solve_one(design, work, terms, point, nus[i], n, weights[sample, i]) < ACCEPTED_GAP:
                for j in range(weights.shape[2]):
                    weights[sample, i, j] = np.nan


@inline_kernel
def _rough_fit(design: Array, evening: Array, y: Array, point: Array, residuals: Array) -> float:
    """Fill in w, b and the residuals by reweighted least squares. Returns the residuals' mean size."""
    m = len(point) - 1
    weight = np.zeros(len(residuals))
    normal = np.zeros((len(design), len(design)))
    spread = 0.0
    for step in range(ROUGH_STEPS):
        for g in range(len(y)):
            weight[g] = 1 / (abs(residuals[g]) + 0.3 * spread) if step else evening[g]
            residuals[g] = weight[g] * y[g]
        dense.weighted_gram(design, weight, normal, m)
        dense.project(design, residuals, point, m)
        for j in range(m - 1):
            normal[j, j] += 1
        dense.cholesky(normal, m)
        dense.substitute(normal, point, m)
        dense.combine(design, point, residuals, m)
        spread = 0.0
        for g in range(len(y)):
            residuals[g] = y[g] - residuals[g]
            spread += abs(residuals[g])
        spread = spread / len(y) + 1e-3
    return spread


@fast_helper
def _start(work: Array, residuals: Array, epsilon: float, spread: float, n: int) -> None:
    """Feasible slacks, and duals that give a gene's three constraints the same complementarity."""
    for number in range(len(work)):
        block = work[number]
        own = residuals[number * BLOCK :]
        for g in range(min(BLOCK, n - number * BLOCK)):
            excess = max(abs(own[g]) - epsilon, 0.0) + 0.7 * spread
            slacks = (epsilon + excess - own[g], epsilon + excess + own[g], excess)
            inverse = _reciprocals(slacks)
            _put(block, SLACK + g, slacks)
            _put(block, DUAL + g, _scaled(inverse, 1 / _total(inverse)))
            _put(block, SLACK_STEP + g, (0.0, 0.0, 0.0))
            _put(block, DUAL_STEP + g, (0.0, 0.0, 0.0))


@inline_kernel
def _solve_one(design: Array, work: Array, terms: Array, point: Array, nu: float, n: int, weights: Array) -> float:
    """Fill in the weights at the smallest gap, which is returned."""
    m = len(point)
    curvature = terms[0]
    coupling = terms[1]
    gradient = terms[2]
    direction = np.zeros(m)
    normal = np.zeros((len(design) + 1, len(design) + 1))
    best = np.inf
    step = 0.0
    infeasibility = 1e-3  # of the starting duals, in units of the gap; each step removes its own share
    for _ in range(MAX_STEPS):
        gap, corner, pull = _advance(work, step, curvature, coupling, gradient, n)
        if max(gap, infeasibility) < best:
            best = max(gap, infeasibility)
            for j in range(len(weights)):
                weights[j] = point[j]
        if best <= GAP or not gap > 0:
            break
        _factorise(design, curvature, coupling, corner, normal, m)
        step, second_order = _newton(design, work, normal, gradient, pull - nu * n, point, direction, n)
        step = min(1.0, step)
        centre = gap * max(0.0, 1 - step + step * step * second_order / gap) ** 3
        pull = _aim(work, centre, gradient, n)
        step, _ = _newton(design, work, normal, gradient, pull - nu * n, point, direction, n)
        step = min(1.0, (1 - min(0.005, max(gap, 1e-4))) * step)
        dense.advance(point, direction, step)
        infeasibility *= 1 - step
    return best


@fast_helper
def _advance(work: Array, step: float, curvature: Array, coupling: Array, gradient: Array, n: int) -> Three:
    """Take the step, and fill in each gene's terms for the predictor. Returns the gap, and ε's curvature and pull."""
    gap = corner = pull = 0.0
    for number in range(len(work)):
        block = work[number]
        first = number * BLOCK
        own_curvature = curvature[first:]
        own_coupling = coupling[first:]
        own_gradient = gradient[first:]
        for g in range(min(BLOCK, n - first)):
            slacks = _sum(_get(block, SLACK + g), _scaled(_get(block, SLACK_STEP + g), step))
            duals = _sum(_get(block, DUAL + g), _scaled(_get(block, DUAL_STEP + g), step))
            inverse = _reciprocals(slacks)
            d1, d2, d3 = _product(duals, inverse)
            pivot = 1 / (d1 + d2 + d3)
            _put(block, SLACK + g, slacks)
            _put(block, DUAL + g, duals)
            _put(block, DUAL_STEP + g, (0.0, 0.0, 0.0))
            _put(block, INVERSE_SLACK + g, inverse)
            block[PIVOT + g] = pivot
            own_curvature[g] = (4 * d1 * d2 + d3 * (d1 + d2)) * pivot
            own_coupling[g] = d3 * (d1 - d2) * pivot
            own_gradient[g] = (d1 - d2) * pivot
            gap += _total(_product(slacks, duals))
            corner += d3 * (d1 + d2) * pivot
            pull += (d1 + d2) * pivot
    return gap / (3 * n), corner, pull


@inline_kernel
def _factorise(design: Array, curvature: Array, coupling: Array, corner: float, normal: Array, m: int) -> None:
    """The Cholesky factor of the system in (w, b, ε)."""
    dense.weighted_gram(design, curvature, normal, m - 1)
    dense.project(design, coupling, normal[m - 1], m - 1)
    normal[m - 1, m - 1] = corner
    for j in range(m - 2):
        normal[j, j] += 1
    dense.cholesky(normal, m)


@fast_helper
def _aim(work: Array, centre: float, gradient: Array, n: int) -> float:
    """Fill in the corrector's targets, and each gene's pull on the fit. Returns their pull on ε."""
    pull = 0.0
    for number in range(len(work)):
        block = work[number]
        own_gradient = gradient[number * BLOCK :]
        for g in range(min(BLOCK, n - number * BLOCK)):
            inverse = _get(block, INVERSE_SLACK + g)
            p1, p2, p3 = _product(_get(block, SLACK_STEP + g), _get(block, DUAL_STEP + g))
            t1, t2, t3 = _product((centre - p1, centre - p2, centre - p3), inverse)
            d1, d2, _ = _product(_get(block, DUAL + g), inverse)
            excess = (t1 + t2 + t3 - 1) * block[PIVOT + g]
            _put(block, DUAL_STEP + g, (t1, t2, t3))
            own_gradient[g] = t1 - t2 - (d1 - d2) * excess
            pull += t1 + t2 - (d1 + d2) * excess
    return pull


@fast_helper
def _newton(
    design: Array, work: Array, factor: Array, gradient: Array, pull: float, point: Array, direction: Array, n: int
) -> tuple[float, float]:
    """Fill in the step. Returns the longest one that keeps everything positive, and the gap's second-order term."""
    m = len(point)
    direction[m - 1] = pull
    dense.project(design, gradient, direction, m - 1)
    for j in range(m - 2):
        direction[j] -= point[j]
    dense.substitute(factor, direction, m)
    change = gradient  # of the fit; the gradient is no longer needed
    dense.combine(design, direction, change, m - 1)
    return _gene_steps(work, change, direction[m - 1], n)


@fast_helper
def _gene_steps(work: Array, change: Array, widening: float, n: int) -> tuple[float, float]:
    # Positive floats order as their bits do, and a maximum over integers vectorises where one over floats does not.
    reach = np.float64(1e-300).view(np.int64)
    second_order = 0.0
    for number in range(len(work)):
        block = work[number]
        own_change = change[number * BLOCK :]
        for g in range(min(BLOCK, n - number * BLOCK)):
            duals = _get(block, DUAL + g)
            inverse = _get(block, INVERSE_SLACK + g)
            targets = _get(block, DUAL_STEP + g)
            d1, d2, _ = _product(duals, inverse)
            upper = widening + own_change[g]
            lower = widening - own_change[g]
            excess = (_total(targets) - 1 - d1 * upper - d2 * lower) * block[PIVOT + g]
            slack_steps = (excess + upper, excess + lower, excess)
            shrink = _scaled(_product(slack_steps, inverse), -1.0)
            dual_steps = _sum(targets, _product(duals, _sum(shrink, (-1.0, -1.0, -1.0))))
            dual_shrink = _scaled(_product(dual_steps, _reciprocals(duals)), -1.0)
            _put(block, SLACK_STEP + g, slack_steps)
            _put(block, DUAL_STEP + g, dual_steps)
            second_order += _total(_product(slack_steps, dual_steps))
            reach = max(reach, max(_largest_bits(shrink), _largest_bits(dual_shrink)))
    return 1 / float(np.int64(reach).view(np.float64)), second_order / (3 * n)


@fast_helper
def _get(block: Array, at: int) -> Three:
    return block[at], block[at + PART], block[at + 2 * PART]


@fast_helper
def _put(block: Array, at: int, values: Three) -> None:
    block[at], block[at + PART], block[at + 2 * PART] = values


@fast_helper
def _sum(a: Three, b: Three) -> Three:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@fast_helper
def _product(a: Three, b: Three) -> Three:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@fast_helper
def _scaled(a: Three, factor: float) -> Three:
    return a[0] * factor, a[1] * factor, a[2] * factor


@fast_helper
def _total(a: Three) -> float:
    return a[0] + a[1] + a[2]


@fast_helper
def _reciprocals(a: Three) -> Three:
    """With one division."""
    return _scaled((a[1] * a[2], a[0] * a[2], a[0] * a[1]), 1 / (a[0] * a[1] * a[2]))


@fast_helper
def _largest_bits(a: Three) -> np.int64:
    return max(np.float64(a[0]).view(np.int64), np.float64(a[1]).view(np.int64), np.float64(a[2]).view(np.int64))
