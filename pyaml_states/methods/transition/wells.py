"""Critical points from samples at one time. Disease lies towards higher x throughout."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import Legendre, legendre
from scipy.optimize import minimize
from scipy.special import logsumexp

from ..._core.errors import InputError
from ..._core.types import Array
from .._blas import one_blas_thread
from .landscape import potential_of

# A barrier must pass both: a likelihood ratio against the best single well, and a count that finds the valley emptier
# than either well. The first alone finds barriers in flat data, to which a double well is the closer polynomial.
MIN_LIKELIHOOD_RATIO = 2.71
MIN_VALLEY_Z = 1.28
MIN_VALLEY_Z_ALONE = 1.645  # for the methods that have no likelihood
MIN_VALLEY_Z_SEARCHED = 3.0  # for a valley that was looked for anywhere between the wells
STRAY_GAP = 0.4  # as a share of the other samples' range


class NoBarrierError(InputError):
    """The samples do not show the wells that were asked for."""


@dataclass(frozen=True)
class Wells:
    points: Array
    steepness: float  # α/D
    likelihood_ratio: float = np.nan


def strays(x: Array) -> Array:
    """Which values, up to two at each end, lie far beyond all the others.

    So few cannot show a well, and under a quartic's steep walls a single one outweighs the rest of the data.
    """
    ordered, far = np.sort(x), np.zeros(len(x), dtype=bool)
    if len(x) < 20 or (reach := STRAY_GAP * (ordered[-3] - ordered[2])) == 0:
        return far
    for k in (1, 2):
        if ordered[k] - ordered[k - 1] > reach:
            far |= x < ordered[k]
        if ordered[-k] - ordered[-k - 1] > reach:
            far |= x > ordered[-k - 1]
    return far


@one_blas_thread()
def likelihood(x: Array, weights: Array, n_wells: int, *, test: bool = True) -> Wells:
    """Maximise the likelihood of exp(−U/D).

    That is an exponential family in U's coefficients, so the optimum is unique.
    """
    middle, half = (x.max() + x.min()) / 2, np.ptp(x) / 2
    z, grid, share = (x - middle) / half, np.linspace(-1.6, 1.6, 1601), weights / weights.sum()
    coef, loglik = _polynomial_density(z, share, grid, 2 * n_wells)
    slope = Legendre(np.append(0, coef)).deriv()
    roots = slope.roots()
    if coef[-1] <= 0 or np.abs(roots.imag).max() > 0 or np.abs(roots).max() > 1.3:
        raise NoBarrierError(f"the best-fitting potential has fewer than {n_wells} wells")
    roots, leading = np.sort(roots.real), legendre.leg2poly(slope.coef)[-1]
    ratio = np.nan
    if test:
        fewer = (
            _best_single_well(z, share, grid, roots, leading)
            if n_wells == 2
            else _polynomial_density(z, share, grid, 4)[1]
        )
        ratio = 2 * (loglik - fewer) / np.square(share).sum()
        if ratio < MIN_LIKELIHOOD_RATIO:
            raise NoBarrierError(f"a potential with fewer wells fits as well (likelihood ratio {ratio:.2f})")
    return Wells(middle + half * roots, leading / half ** (2 * n_wells), ratio)


def _polynomial_density(z: Array, share: Array, grid: Array, degree: int) -> tuple[Array, float]:
    basis, observed = legendre.legvander(grid, degree)[:, 1:], share @ legendre.legvander(z, degree)[:, 1:]

    def loglik(coef: Array) -> float:
        return float(-observed @ coef - np.logaddexp.reduce(-basis @ coef))

    coef = np.zeros(degree)
    best = loglik(coef)
    for _ in range(200):
        mass = np.exp(-basis @ coef + observed @ coef + best)
        centred = basis - mass @ basis
        gradient = mass @ basis - observed
        step = np.linalg.lstsq((centred.T * mass) @ centred, gradient, rcond=1e-14)[0]
        if gradient @ step < 1e-13:
            break
        size = 1.0
        while (value := loglik(coef + size * step)) < best and size > 1e-9:
            size /= 2
        coef, best = coef + size * step, value
    return coef, best


def _best_single_well(z: Array, share: Array, grid: Array, roots: Array, leading: float) -> float:
    """The best quartic with one well has a flat shoulder, where a well and the barrier have merged."""

    def cost(values: Array) -> float:
        points, steepness = values[[0, 1, 1]], np.exp(values[2])
        return float(share @ potential_of(points, steepness, z) + logsumexp(-potential_of(points, steepness, grid)))

    starts = ([roots[0], roots[1:].mean(), np.log(leading / 2)], [roots[2], roots[:2].mean(), np.log(leading / 2)])
    return -min(minimize(cost, start, method="L-BFGS-B", bounds=[(-3, 3), (-3, 3), (-10, 20)]).fun for start in starts)


def valley_z(x: Array, weights: Array, subject: Array, points: Array) -> Array:
    """For each barrier: by how many standard errors a window on it holds less than an equal one on its emptier well.

    Under any density with one mode, the middle of three equal windows cannot be the emptiest.
    """
    scores = []
    for left, barrier, right in zip(points[:-2:2], points[1::2], points[2::2], strict=True):
        sides = []
        for well in (left, right):
            width = min(0.35 * abs(well - barrier), 0.5 * min(barrier - left, right - barrier))
            excess = np.bincount(subject, weights * ((np.abs(x - well) < width) * 1.0 - (np.abs(x - barrier) < width)))
            outliers = (np.abs(x - well) < width).sum() < 3
            sides.append(0.0 if outliers else excess.sum() / max(np.linalg.norm(excess), 1e-300))
        scores.append(min(sides))
    return np.array(scores)


def deepest_valley_z(x: Array, weights: Array, subject: Array, points: Array) -> Array:
    """:func:`valley_z` at the best of several places between each two wells.

    Beside a tight well and a wide one, a polynomial's barrier lies up the wide one's flank, away from the real valley.
    """
    moved, scores = points.copy(), []
    for share in np.linspace(0.2, 0.8, 7):
        moved[1::2] = points[:-2:2] + share * np.diff(points[::2])
        scores.append(valley_z(x, weights, subject, moved))
    return np.max(scores, axis=0)


def boltzmann(x: Array, steepness: float | None = None) -> Wells:
    """Uechi's rule: the wells are 2-means centroids, and the barrier makes exp(−ΔU/D) the ratio of their counts."""
    x = np.sort(x)
    below = np.arange(1, len(x))
    split = 1 + int(np.argmax(np.cumsum(x - x.mean())[:-1] ** 2 / (below * (len(x) - below))))  # 2-means, exactly
    low, high = x[:split], x[split:]
    if min(np.ptp(low), np.ptp(high)) == 0 and steepness is None:
        raise NoBarrierError("one of the two clusters is a single value, so its spread is unknown")
    span = high.mean() - low.mean()
    # A well's variance is D/U″, and the two wells' U″ add up to α·span², wherever the barrier lies.
    steepness = steepness or (1 / low.var(ddof=1) + 1 / high.var(ddof=1)) / span**2
    barrier = (low.mean() + high.mean()) / 2 - 6 * np.log(len(high) / len(low)) / (steepness * span**3)
    if not low.mean() < barrier < high.mean():
        raise NoBarrierError(
            f"the ratio of {len(low)} to {len(high)} samples puts c2 ({barrier:.4g}) outside the wells"
        )
    return Wells(np.array([low.mean(), barrier, high.mean()]), steepness)


def bandwidth(x: Array) -> float:
    """0.75 × R's ``nrd0``."""
    quartiles = np.percentile(x, [25, 75])
    return float(0.75 * 0.9 * min(x.std(ddof=1), np.ptp(quartiles) / 1.34 or np.inf) * len(x) ** -0.2)


def kde(x: Array, n_wells: int | None, width: float | None = None) -> Wells:
    """The extrema of a Gaussian kernel density; of more than three wells, the most prominent."""
    width = width or bandwidth(x)
    grid = np.linspace(x.min() - width, x.max() + width, 4001)
    log_density = np.concatenate(
        [
            logsumexp(-0.5 * ((part[:, None] - x) / width) ** 2, axis=1)
            for part in np.array_split(grid, 1 + len(x) // 250)
        ]
    )
    turns = list(np.flatnonzero(np.diff(np.diff(log_density) > 0)) + 1)
    if len(turns) < 2 * (n_wells or 2) - 1:
        raise NoBarrierError(f"the kernel density has {(len(turns) + 1) // 2} mode(s)")
    while len(turns) > 2 * (n_wells or 3) - 1:
        faintest = int(np.argmin(np.abs(np.diff(np.exp(log_density[turns])))))
        del turns[faintest : faintest + 2]
    points = grid[turns]
    shape, height = potential_of(points, 1, points), -log_density[turns]
    return Wells(points, float(np.abs(np.diff(height)).sum() / np.abs(np.diff(shape)).sum()))


def nearest(x: Array, points: Array) -> Array:
    """The index of each x's nearest point, or −1 where x is missing."""
    return np.where(np.isnan(x), -1, np.abs(x[:, None] - points).argmin(axis=1))
