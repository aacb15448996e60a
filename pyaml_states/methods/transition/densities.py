"""Wells as the modes of a fitted density. Disease lies towards higher x throughout.

``share`` has a row of sample weights, summing to 1, for each fit. So all the bootstrap draws are fitted at once.
"""

from dataclasses import dataclass

import numpy as np
import scipy
from numpy.polynomial import legendre
from scipy.special import expit, logsumexp

from ..._core.types import Array
from .landscape import potential_of

GRID = np.linspace(-1.6, 1.6, 641)  # where the samples span −1 to 1
MIN_WIDTH = 0.01  # of a Gaussian well, on that scale


@dataclass(frozen=True)
class Fits:
    """A row per fit."""

    points: Array  # missing where the density lacks the wells
    loglik: Array  # per sample
    potential: Array  # U/D on the grid


def polynomial(z: Array, share: Array, n_wells: int) -> Fits:
    """The maximum likelihood of exp(−U/D): an exponential family in U's coefficients, so the optimum is unique."""
    degree = 2 * n_wells
    basis = legendre.legvander(GRID, degree)[:, 1:]
    observed = share @ legendre.legvander(z, degree)[:, 1:]
    coef = _newton(basis, observed)
    potential = coef @ basis.T
    loglik = -(observed * coef).sum(axis=1) - _log_integral(-potential)
    return Fits(np.array([_turning_points(row) for row in coef]), loglik, potential)


def _log_integral(log_density: Array) -> Array:
    top = log_density.max(axis=1)
    return top + np.log(np.exp(log_density - top[:, None]).sum(axis=1) * (GRID[1] - GRID[0]))


def _newton(basis: Array, observed: Array) -> Array:
    degree = basis.shape[1]
    products = (basis[:, :, None] * basis[:, None, :]).reshape(len(basis), -1)
    coef = np.zeros(observed.shape)
    normalizer = _log_integral(-coef @ basis.T)
    active = np.arange(len(coef))
    for _ in range(100):
        mass = np.exp(-coef[active] @ basis.T - normalizer[active, None]) * (GRID[1] - GRID[0])
        expected = mass @ basis
        covariance = (mass @ products).reshape(-1, degree, degree) - expected[:, :, None] * expected[:, None, :]
        gradient = expected - observed[active]
        step = np.linalg.solve(covariance + 1e-13 * np.eye(degree), gradient[:, :, None])[:, :, 0]
        moving = (gradient * step).sum(axis=1) > 1e-13
        active = active[moving]
        if not len(active):
            break
        _step_uphill(basis, observed, coef, normalizer, active, step[moving])
    return coef


def _step_uphill(basis: Array, observed: Array, coef: Array, normalizer: Array, rows: Array, step: Array) -> None:
    """Halve each row's step until its likelihood rises. Updates ``coef`` and ``normalizer``."""
    for _ in range(30):
        trial = _log_integral(-(coef[rows] + step) @ basis.T)
        better = trial + (observed[rows] * step).sum(axis=1) <= normalizer[rows] + 1e-12
        coef[rows[better]] += step[better]
        normalizer[rows[better]] = trial[better]
        rows = rows[~better]
        step = step[~better] / 2
        if not len(rows):
            return


def _turning_points(coef: Array) -> Array:
    roots = legendre.legroots(legendre.legder(np.append(0, coef)))
    if coef[-1] <= 0 or np.abs(roots.imag).max() > 0 or np.abs(roots).max() > 1.3:
        return np.full(len(coef) - 1, np.nan)
    return np.sort(roots.real)


def steepness(points: Array, potential: Array) -> float:
    """α/D of the papers' polynomial through these points whose barriers are, in sum, as high as this potential's."""
    heights = np.interp(points, GRID, potential)
    return float(np.abs(np.diff(heights)).sum() / np.abs(np.diff(potential_of(points, 1, points))).sum())


def single_well_loglik(z: Array, share: Array, points: Array, start_steepness: float) -> float:
    """The best quartic with one well has a flat shoulder, where a well and the barrier have merged."""

    def cost(values: Array) -> float:
        merged = values[[0, 1, 1]]
        scale = np.exp(values[2])
        normalizer = _log_integral(-potential_of(merged, scale, GRID)[None])[0]
        return float(share @ potential_of(merged, scale, z) + normalizer)

    log_scale = np.log(start_steepness / 2)
    starts = ([points[0], points[1:].mean(), log_scale], [points[2], points[:2].mean(), log_scale])
    bounds = [(-3, 3), (-3, 3), (-10, 20)]
    return -min(scipy.optimize.minimize(cost, start, method="L-BFGS-B", bounds=bounds).fun for start in starts)


def two_widths(z: Array, share: Array, upper: Array) -> Fits:
    """Two Gaussian wells, each of its own width, by EM from ``upper``: which samples start in the higher one."""
    powers = np.vander(z, 3, increasing=True)
    whole = share @ powers
    high = (share * upper) @ powers
    active = np.arange(len(share))
    for _ in range(200):
        log_odds = _log_gaussian(high[active]) - _log_gaussian(whole[active] - high[active])
        updated = (share[active] * expit(log_odds @ powers.T)) @ powers
        moving = np.abs(updated - high[active]).max(axis=1) > 1e-6
        high[active] = updated
        active = active[moving]
        if not len(active):
            break
    parts = np.stack([_log_gaussian(whole - high), _log_gaussian(high)])
    loglik = (share * np.logaddexp(*(parts @ powers.T))).sum(axis=1)
    potential = -logsumexp(parts @ np.vander(GRID, 3, increasing=True).T, axis=0)
    lower, upper = np.sort(-parts[:, :, 1] / (2 * parts[:, :, 2]), axis=0)
    return Fits(_with_barrier(lower, upper, potential), loglik, potential)


def _log_gaussian(moments: Array) -> Array:
    """A well's weighted log density as coefficients of 1, z and z², from its sums of those."""
    weight = moments[:, 0].clip(1e-12)
    mean = moments[:, 1] / weight
    variance = (moments[:, 2] / weight - mean**2).clip(MIN_WIDTH**2)
    constant = np.log(weight) - np.log(2 * np.pi * variance) / 2 - mean**2 / (2 * variance)
    return np.column_stack([constant, mean / variance, -0.5 / variance])


def _with_barrier(low: Array, high: Array, potential: Array) -> Array:
    between = (low[:, None] < GRID[1:-1]) & (high[:, None] > GRID[1:-1])
    peak = between & (potential[:, 1:-1] > np.maximum(potential[:, :-2], potential[:, 2:]))
    # The vertex of a parabola through the peak and its neighbours.
    index = 1 + peak.argmax(axis=1)
    left, top, right = (potential[np.arange(len(index)), index + step] for step in (-1, 0, 1))
    offset = (right - left) / (2 * (2 * top - left - right).clip(1e-12))
    points = np.column_stack([low, GRID[index] + offset * (GRID[1] - GRID[0]), high])
    return np.where(peak.any(axis=1, keepdims=True), points, np.nan)
