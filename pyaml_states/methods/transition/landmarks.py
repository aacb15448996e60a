"""The landmarks c1, c2, c3 … of samples at one time, which exist whether or not there is a barrier between them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import ndtr, stdtrit

from ..._core.types import Array
from ..blas import one_blas_thread
from ..resampling import bootstrap_rows
from . import densities, wells

MIN_RATIO_FOR_WIDTHS = 6.63  # χ² at 1%, for the one parameter that two widths add to the papers' quartic
MIN_WELL_SAMPLES = 3
BATCH_CELLS = 1_000_000


@dataclass(frozen=True)
class Landmarks:
    points: Array
    fit: str  # "polynomial", "two widths", "boltzmann", "kde" or "centroids"
    steepness: float  # α/D; missing for centroids
    grid: Array
    potential: Array  # U/D on the grid, or for centroids, minus the logarithm of a kernel density


@one_blas_thread()
def by_likelihood(x: Array, weights: Array, n_wells: int) -> Landmarks:
    """The papers' polynomial; or two Gaussian wells, if they fit clearly better; or, with no wells, centroids."""
    middle, half = wells.span(x)
    points, fit, potential = _choose((x - middle) / half, weights[None] / weights.sum(), n_wells)
    if fit[0] == "centroids":
        return by_centroids(x, weights, n_wells)
    steepness = densities.steepness(points[0], potential[0]) / half ** (2 * n_wells)
    return Landmarks(middle + half * points[0], str(fit[0]), steepness, middle + half * densities.GRID, potential[0])


def _choose(z: Array, share: Array, n_wells: int, n_effective: float | None = None) -> tuple[Array, Array, Array]:
    """For each row of weights: the points, the name of the fit that gave them, and its potential."""
    centres = wells.centroids(z, share, n_wells)
    best = densities.polynomial(z, share, n_wells)
    points = best.points
    potential = best.potential
    fit = np.full(len(share), "polynomial")
    if n_wells == 2:
        other = densities.two_widths(z, share, z > centres[:, 1:2])
        ratio = 2 * (other.loglik - best.loglik) * (n_effective or 1 / np.square(share).sum())
        below = z < other.points[:, 1:2]
        peopled = np.minimum((below & (share > 0)).sum(axis=1), (~below & (share > 0)).sum(axis=1))
        better = (peopled >= MIN_WELL_SAMPLES) & (ratio > MIN_RATIO_FOR_WIDTHS)
        points[better] = other.points[better]
        potential[better] = other.potential[better]
        fit[better] = "two widths"
    lacking = np.isnan(points[:, 0])
    points[lacking] = centres[lacking]
    fit[lacking] = "centroids"
    return points, fit, potential


def by_centroids(x: Array, weights: Array, n_wells: int) -> Landmarks:
    points = wells.centroids(x, weights[None] / weights.sum(), n_wells)[0]
    grid = _grid(x)
    return Landmarks(points, "centroids", np.nan, grid, -wells.log_density(x, weights, grid, wells.bandwidth(x)))


def by_rule(x: Array, rule: Callable[[Array], wells.Wells], name: str, n_wells: int) -> Landmarks:
    """By the papers' rule or the authors', which weigh samples equally; or centroids, where it finds no wells."""
    try:
        found = rule(x)
    except wells.NoBarrierError:
        return by_centroids(x, np.ones(len(x)), n_wells)
    grid = _grid(x)
    return Landmarks(found.points, name, found.steepness, grid, found.potential(grid))


def _grid(x: Array) -> Array:
    middle, half = wells.span(x)
    return middle + half * densities.GRID


@one_blas_thread()
def bootstrap(
    x: Array,
    weights: Array,
    subject: Array,
    stratum: Array,
    *,
    rule: Callable[[Array], wells.Wells] | None,
    n_wells: int,
    n_boot: int,
    rng: np.random.Generator,
) -> tuple[Array, float]:
    """95% intervals (2 × points), and the share of draws that had the wells. Each draw chooses its own fit."""
    if n_boot < 2:
        return np.full((2, 2 * n_wells - 1), np.nan), np.nan
    fit = partial(_fit_draws, x, weights, n_wells) if rule is None else partial(_rule_draws, x, rule, n_wells)
    n_batches = min(n_boot, 1 + n_boot * (len(x) + len(densities.GRID)) // BATCH_CELLS)
    results = [
        fit([bootstrap_rows(subject, stratum, rng) for _ in batch])
        for batch in np.array_split(np.arange(n_boot), n_batches)
    ]
    points, had_wells = (np.concatenate(part) for part in zip(*results, strict=True))
    # Percentiles of few subjects are too narrow, as a normal interval is beside Student's (Hesterberg 2015).
    n = max(3, len(np.unique(subject)) // n_wells)
    tail = ndtr(np.sqrt(n / (n - 1)) * stdtrit(n - 1, 0.025))
    return np.quantile(points, [tail, 1 - tail], axis=0), float(had_wells.mean())


def _fit_draws(x: Array, weights: Array, n_wells: int, draws: list[Array]) -> tuple[Array, Array]:
    middle, half = wells.span(x)
    share = np.array([np.bincount(rows, weights[rows], len(x)) for rows in draws], dtype=float)
    share /= share.sum(axis=1, keepdims=True)
    points, fit, _ = _choose((x - middle) / half, share, n_wells, weights.sum() ** 2 / np.square(weights).sum())
    return middle + half * points, fit != "centroids"


def _rule_draws(
    x: Array, rule: Callable[[Array], wells.Wells], n_wells: int, draws: list[Array]
) -> tuple[Array, Array]:
    found = [by_rule(x[rows], rule, "rule", n_wells) for rows in draws]
    return np.array([one.points for one in found]), np.array([one.fit != "centroids" for one in found])
