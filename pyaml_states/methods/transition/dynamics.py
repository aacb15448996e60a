"""A landscape from noisy, irregular visits, as a hidden Markov model on a grid. Disease lies towards higher x."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy.optimize import minimize

from ..._core.types import Array
from .._blas import one_blas_thread
from .chain import Chain, apply_powers
from .landscape import Landscape

NAMES = ("c1", "c2", "c3", "alpha", "diffusion", "noise")
FIT_NODES = 90
OUTLIER = 1e-9  # a floor under each visit's likelihood, so that one wild sample cannot void a subject
TIME_STEPS = 128  # gaps between visits are rounded to this fraction of the usual gap


class Visits:
    """Samples in order of subject and time, grouped by their place in the subject's series."""

    def __init__(self, subject: Array, time: Array, x: Array) -> None:
        self.order = np.lexsort((time, subject))
        self.subject, self.time, self.x = subject[self.order], time[self.order], x[self.order]
        self.first = np.diff(self.subject, prepend=-1) != 0
        self.last = np.roll(self.first, -1)
        self.gap = np.where(self.first, 0, np.diff(self.time, prepend=0))
        index = np.arange(len(x))
        self.origin = np.maximum.accumulate(np.where(self.first, index, 0))  # each row's first visit
        place = index - self.origin
        self.rounds = np.split(np.argsort(place, kind="stable"), np.cumsum(np.bincount(place))[:-1])

    def unsorted(self, values: Array) -> Array:
        out = np.empty_like(values)
        out[self.order] = values
        return out


@dataclass(frozen=True)
class Model:
    landscape: Landscape
    noise: float  # SD of measurement
    start: tuple[float, float]  # mean and SD of the first visits
    step: float  # the unit to which gaps are rounded

    def prior(self, grid: Array) -> Array:
        """Where subjects start; with a little weight everywhere, for a subject first seen late."""
        spread = np.sqrt(max(self.start[1] ** 2 - self.noise**2, (grid[1] - grid[0]) ** 2))
        bell = np.exp(-0.5 * ((grid - self.start[0]) / spread) ** 2) + 1e-300
        return 0.95 * bell / bell.sum() + 0.05 / len(grid)


def filtered(
    model: Model, visits: Visits, grid: Array, last: int | None = None
) -> Iterator[tuple[Array, Array, Array | None, Array]]:
    """For each round of visits: its rows, the state's distribution given the visits so far, and their likelihoods.

    With ``last``, a node, the third item is the part of that distribution whose paths have never reached it.
    """
    energy = model.landscape.potential(grid)
    counts = np.where(visits.first, 0, np.maximum(1, np.rint(visits.gap / model.step)))
    levels = max(1, int(counts.max()).bit_length())
    powers = list(islice(Chain(grid, energy, model.landscape.diffusion).powers(model.step), levels))
    killed = []
    if last is not None and counts.any():
        chain = Chain(grid[: last + 1], energy[: last + 1], model.landscape.diffusion, absorbing=True)
        killed = [matrix[:-1, :-1] for matrix in islice(chain.powers(model.step), levels)]
    before = visits.rounds[0]
    state = np.tile(model.prior(grid), (len(before), 1))
    waiting = None if last is None else state[:, :last] * 1.0
    noise = max(model.noise, 0.6 * (grid[1] - grid[0]))
    for rows in visits.rounds:
        if rows is not before:
            source = np.searchsorted(before, rows - 1)
            state = apply_powers(powers, state[source], counts[rows])
            waiting = None if waiting is None else apply_powers(killed, waiting[source], counts[rows])
        distance = (visits.x[rows, None].clip(grid[0], grid[-1]) - grid) / noise
        emission = np.exp(-0.5 * np.minimum(distance * distance, 200)) / (noise * np.sqrt(2 * np.pi))
        state = (state + OUTLIER / len(grid)) * emission
        likelihood = state.sum(axis=1)
        state /= likelihood[:, None]
        if waiting is not None:
            # The floor keeps the share of paths that had not arrived.
            waiting = (
                (waiting + OUTLIER / len(grid) * waiting.sum(axis=1, keepdims=True))
                * emission[:, :last]
                / likelihood[:, None]
            )
        yield rows, state, waiting, likelihood
        before = rows


@dataclass(frozen=True)
class Fit:
    model: Model
    low: Array  # 95% intervals, in the order of NAMES
    high: Array
    likelihood_ratio: float  # against a single harmonic well


def usual_step(visits: Visits) -> float:
    return float(np.median(visits.gap[~visits.first])) / TIME_STEPS


@one_blas_thread()
def fit(visits: Visits) -> Fit:
    """Maximise the likelihood over c1, c2, c3, α, D and the noise."""
    low, high = np.percentile(visits.x, [2, 98])
    span, gap = high - low, usual_step(visits) * TIME_STEPS
    grid = np.linspace(visits.x.min() - 0.15 * span, visits.x.max() + 0.15 * span, FIT_NODES)
    start = float(visits.x[visits.first].mean()), float(visits.x[visits.first].std())
    jump = np.median(np.abs(np.diff(visits.x)[~visits.first[1:]])) / 0.6745 or 0.05 * span
    finest = np.log(0.6 * (grid[1] - grid[0]) / span)

    # Parameters in units of the data's span and the usual gap, and on scales on which the likelihood is near quadratic.
    def natural(v: Array) -> Array:
        c1, width = low + span * v[0], span * (v[1] - v[0])
        return np.array(
            [
                c1,
                c1 + width / (1 + np.exp(-v[2])),
                c1 + width,
                np.exp(v[3]) / span**2 / gap,
                np.exp(v[4]) * span**2 / gap,
                np.exp(v[5]) * span,
            ]
        )

    def double_well(v: Array) -> Model:
        *points, alpha, diffusion, noise = natural(v)
        return Model(Landscape(points, alpha=alpha, diffusion=diffusion), noise, start, gap / TIME_STEPS)

    def single_well(v: Array) -> Model:
        well = Landscape([low + span * v[0]], alpha=np.exp(v[1]) / gap, diffusion=np.exp(v[2]) * span**2 / gap)
        return Model(well, np.exp(v[3]) * span, start, gap / TIME_STEPS)

    def cost(build: Callable[[Array], Model]) -> Callable[[Array], float]:
        return lambda v: (
            -sum(float(np.log(likelihood).sum()) for *_, likelihood in filtered(build(v), visits, grid)) / len(visits.x)
        )

    spread = [np.log(0.4 * (jump / span) ** 2), max(finest + 0.2, np.log(0.4 * jump / span))]
    spread_bounds = [(-12, 1), (finest, 0)]
    # The wells lie where there are samples: a well that no subject came near would be an invented one.
    bounds = np.array(
        [((visits.x.min() - low) / span, 0.48), (0.52, (visits.x.max() - low) / span), (-4, 4), (-4, 7), *spread_bounds]
    )
    guesses = [
        np.array([c1, c3, c2, alpha, *spread])
        for c1 in (0.05, 0.2)
        for c3 in (0.8, 0.95)
        for c2 in (-1.5, 0)
        for alpha in (0.3, 2)
    ]
    options = {"method": "L-BFGS-B", "options": {"ftol": 1e-8, "eps": 1e-6}}
    best = minimize(cost(double_well), min(guesses, key=cost(double_well)), bounds=bounds, **options)
    null = minimize(cost(single_well), [0.5, -2, *spread], bounds=[(-5, 10), (-8, 3), *spread_bounds], **options)
    # Wald intervals on those scales. What the data do not identify runs to the bounds.
    values, vectors = np.linalg.eigh(_hessian(cost(double_well), best.x) * len(visits.x))
    draws = best.x + np.random.default_rng(0).normal(size=(4000, 6)) / np.sqrt(np.maximum(values, 0.05)) @ vectors.T
    interval = np.percentile(natural(draws.clip(*bounds.T).T), [2.5, 97.5], axis=1)
    return Fit(double_well(best.x), interval[0], interval[1], 2 * (null.fun - best.fun) * len(visits.x))


def _hessian(cost: Callable[[Array], float], at: Array, h: float = 5e-3) -> Array:
    shifts, centre = np.eye(len(at)) * h, cost(at)

    def curvature(shift: Array) -> float:
        return (cost(at + shift) - 2 * centre + cost(at - shift)) / h**2

    hessian = np.diag([curvature(shift) for shift in shifts])
    for i, j in zip(*np.triu_indices(len(at), 1), strict=True):
        hessian[i, j] = hessian[j, i] = (curvature(shifts[i] + shifts[j]) - hessian[i, i] - hessian[j, j]) / 2
    return hessian


def msd_slopes(visits: Visits) -> Array:
    """Per subject with three or more visits: the slope of (x(t) − x(0))² on t > 0, with an intercept."""
    later = ~visits.first
    subject = np.unique(visits.subject[later], return_inverse=True)[1]
    t, squared = visits.time[later], (visits.x - visits.x[visits.origin])[later] ** 2
    t = t - (np.bincount(subject, t) / np.bincount(subject))[subject]
    enough = np.bincount(subject) > 1
    return np.bincount(subject, t * squared)[enough] / np.bincount(subject, t * t)[enough]
