"""The quasi-potential, and what a sample does in it."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.polynomial import Polynomial
from numpy.typing import ArrayLike

from ..._core.docstrings import shared_parameters
from ..._core.errors import InputError, check_range
from ..._core.types import Array, Seed
from .chain import Chain, mean_passage_times, place
from .warp import Warp

WALL = 30  # in units of D: how far up the outer slopes the grid reaches
MAX_LANGEVIN_STEPS = 5_000_000
_OTHER_SCALE = (
    "These landscapes lie on different scales of the coordinate, so they cannot be mixed. Fit the treatment with "
    'fit_dynamics(dosing=...), or fit the papers\' form with model="wells".'
)


def potential_of(points: Array, alpha: float, x: ArrayLike) -> Array:
    """U with U′ = α Π(x − c), and U = 0 at the first point."""
    return alpha * Polynomial.fromroots(points - points[0]).integ()(np.asarray(x, dtype=float) - points[0])


class Landscape:
    """A sample as a particle: dX = −U′(X) dt + √(2D) dB, with U′(x) = α (x − c1)(x − c2)(x − c3).

    Parameters
    ----------
    points
        The critical points from health to disease, rising or falling: three for two wells, five for three. Leukaemia is
        reaching the last. A single point is one well, which can describe a treated state.
    alpha, diffusion
        α and D. Times are in their unit.

    Examples
    --------
    >>> landscape = aml.Landscape([0, 0.35, 1], alpha=4, diffusion=0.02)
    >>> round(landscape.mean_passage_time(0), 1)
    22.0
    >>> landscape.survival(0, [0, 6, 12]).round(2)
    array([1.  , 0.86, 0.63])
    """

    def __init__(self, points: ArrayLike, *, alpha: float, diffusion: float) -> None:
        self.points = np.array(points, dtype=float, ndmin=1)
        self.alpha = float(alpha)
        self.diffusion = float(diffusion)
        # The mathematics works on sign · x, along which disease lies upwards.
        self._sign = -1.0 if self.points[-1] < self.points[0] else 1.0
        if (
            self.points.shape not in ((1,), (3,), (5,))
            or not np.isfinite(self.points).all()
            or (np.diff(self._sign * self.points) <= 0).any()
        ):
            raise InputError(
                f"A landscape needs 3 or 5 distinct points in order from health to disease, not {self.points.tolist()}."
            )
        if not (0 < self.alpha < np.inf and 0 < self.diffusion < np.inf):
            raise InputError(f"alpha and diffusion must be positive, not {alpha} and {diffusion}.")

    def __repr__(self) -> str:
        return (
            f"Landscape({[float(f'{c:.4g}') for c in self.points]}, alpha={self.alpha:.4g}, "
            f"diffusion={self.diffusion:.4g})"
        )

    def potential(self, x: ArrayLike) -> Any:
        """U(x), which is 0 at the first point.

        Parameters
        ----------
        x
            A state, or an array of them.
        """
        return potential_of(self.points, self.alpha, x)

    def force(self, x: ArrayLike) -> Any:
        """−U′(x): the expected velocity.

        Parameters
        ----------
        x
            A state, or an array of them.
        """
        return -self.alpha * np.prod(np.asarray(x, dtype=float)[..., None] - self.points, axis=-1)

    def stationary(self, x: ArrayLike) -> Any:
        """The density in the long run, proportional to exp(−U/D).

        Parameters
        ----------
        x
            A state, or an array of them.
        """
        grid = self._grid(self.points, size=8000)
        floor = self.potential(self.points).min()
        total = np.exp((floor - self.potential(self._sign * grid)) / self.diffusion).sum() * (grid[1] - grid[0])
        return np.exp((floor - self.potential(x)) / self.diffusion) / total

    def density(self, x0: ArrayLike, t: ArrayLike) -> Any:
        """The Fokker–Planck density after some time.

        Returns a Series indexed by an even, rising grid of x; for several times, a DataFrame with a row for each.

        Parameters
        ----------
        x0
            The start, or several, which are weighted equally.
        t
            A time since the start, or several.
        """
        starts = _finite(x0, "x0").ravel()
        times = _times(t)
        grid = self._grid(starts)
        mass = self._evolve(grid, place(grid, self._sign * starts).mean(axis=0), times.ravel())
        table = pd.DataFrame(
            mass / (grid[1] - grid[0]), pd.Index(times.ravel(), name="t"), pd.Index(self._sign * grid, name="x")
        ).sort_index(axis=1)
        return table if times.ndim else table.iloc[0]

    def survival(self, x0: ArrayLike, t: ArrayLike) -> Any:
        """The probability of not having reached the last point by ``t``; shaped as ``x0``, then ``t``.

        Parameters
        ----------
        x0
            The start, or several.
        t
            A time since the start, or several.
        """
        starts = _finite(x0, "x0")
        times = _times(t)
        grid = self._grid(starts, absorbing=True)
        curves = self._survival(grid, self._sign * starts.ravel(), times.ravel())
        curves[:, times.ravel() == 0] = (self._sign * starts.ravel() < grid[-1])[:, None]
        return _plain(curves.clip(0, 1).reshape(starts.shape + times.shape))

    def mean_passage_time(self, x0: ArrayLike) -> Any:
        """The mean time to reach the last point.

        Parameters
        ----------
        x0
            The start, or several.
        """
        starts = _finite(x0, "x0")
        grid = self._grid(starts, absorbing=True, size=8000)
        return _plain(
            np.interp(
                self._sign * starts, grid, mean_passage_times(grid, self.potential(self._sign * grid), self.diffusion)
            )
        )

    @shared_parameters
    def simulate(
        self, x0: ArrayLike, t: ArrayLike, *, n_paths: int | None = None, absorb: bool = False, rng: Seed = 0
    ) -> pd.DataFrame:
        """Simulated Langevin paths: a row per time and a column per path.

        Parameters
        ----------
        x0
            One start, or one per path.
        t
            The times to record, or the end of 200 even steps.
        n_paths
            The number of paths. By default one for each start.
        absorb
            Let a path stay at the last point once it has touched it.
        rng
            {rng}
        """
        times = _times(t)
        random = np.random.default_rng(rng)
        times = np.unique(times) if times.ndim else np.linspace(0, times, 201)
        starts = _finite(x0, "x0")
        if n_paths is not None and (n_paths < 1 or starts.size not in (1, n_paths)):
            raise InputError(f"x0 must be one start or one per path; there are {starts.size}, for {n_paths} paths.")
        x = np.array(np.broadcast_to(starts.ravel(), n_paths or starts.size), dtype=float)
        longest = 0.02 / self._stiffness(starts)
        end = self.points[-1]
        if times[-1] / longest > MAX_LANGEVIN_STEPS:
            raise InputError(
                f"Paths to t = {times[-1]:g} would take over {MAX_LANGEVIN_STEPS:,} steps. Use survival() or density()."
            )
        arrived = absorb & (self._sign * (x - end) >= 0)
        paths = []
        for start, stop in zip(np.append(0, times), times, strict=False):
            n = int(np.ceil((stop - start) / longest))
            for now in np.linspace(start, stop, n, endpoint=False):
                dt = (stop - start) / n
                kick = random.normal(0, np.sqrt(2 * self.diffusion * dt), len(x))
                drift = self._force_at(x, now) * dt
                new = x + kick + (drift + self._force_at(x + drift + kick, now + dt) * dt) / 2  # Heun's method
                if absorb:  # the path may have touched the point between two steps
                    arrived |= (end - x) * (end - new) <= self.diffusion * dt * random.exponential(size=len(x))
                x = new
            paths.append(np.where(arrived, end, x))
        return pd.DataFrame(paths, pd.Index(times, name="t")).rename_axis(columns="simulated path")

    def treat(
        self,
        treated: "Landscape",
        dosing: Sequence[float] | Sequence[Sequence[float]],
        *,
        strength: float = 1,
        half_life: float = 0,
    ) -> "Landscape":
        """This landscape under treatment: U + γ g(t) (U_treated − U), with the same methods.

        Parameters
        ----------
        treated
            The landscape at full effect. Its diffusion is not used.
        dosing
            ``(start, stop)``, or a list of them. g is 1 during dosing.
        strength
            γ, from 0 to 1.
        half_life
            The time in which g halves after dosing. With 0 the effect ends at once.

        Examples
        --------
        >>> untreated = aml.Landscape([0, 0.35, 1], alpha=4, diffusion=0.02)
        >>> dosed = untreated.treat(aml.Landscape([0, 0.9, 1], alpha=4, diffusion=0.02), (6, 9), half_life=1)
        >>> round(dosed.mean_passage_time(0) - untreated.mean_passage_time(0), 1)
        6.8
        """
        return TreatedLandscape(self, treated._on_scale(Warp()), dosing, strength, half_life)

    def _take_points_of(self, other: "Landscape") -> None:
        self.points = other.points
        self.alpha = other.alpha
        self.diffusion = other.diffusion
        self._sign = other._sign

    def _on_scale(self, warp: Warp) -> "Landscape":
        """The landscape whose force acts on a coordinate with this warp."""
        if warp != Warp():
            raise InputError(_OTHER_SCALE)
        return self

    def _force_at(self, x: Array, t: float) -> Array:
        return self.force(x)

    def _stiffness(self, starts: Array) -> float:
        """The fastest rate at which paths relax, where they can go."""
        x = self._sign * self._grid(starts, size=200, wall=8)
        return float(np.abs(np.gradient(self.force(x), x)).max())

    def _evolve(self, grid: Array, mass: Array, times: Array) -> Array:
        return self._chain(grid).advance(np.tile(mass, (len(times), 1)), times)

    def _survival(self, grid: Array, starts: Array, times: Array) -> Array:
        alive = np.tile((grid < grid[-1]).astype(float), (len(times), 1))
        curves = self._chain(grid, absorbing=True).advance(alive, times, backward=True)
        return np.column_stack([np.interp(starts, grid, curve) for curve in curves])

    def _chain(self, grid: Array, *, absorbing: bool = False) -> Chain:
        return Chain(grid, self.potential(self._sign * grid), self.diffusion, absorbing=absorbing)

    def _bounds(self, wall: float) -> Array:
        """The two x, beyond the outer wells, at which U has risen by ``wall`` × D."""
        bounds = []
        for well in (self.points.min(), self.points.max()):
            roots = (Polynomial.fromroots(self.points - well).integ() - wall * self.diffusion / self.alpha).roots()
            bounds.append(well + roots.real[np.abs(roots.imag) < 1e-7 * np.abs(roots)])
        return np.array([bounds[0].min(), bounds[1].max()])

    def _grid(self, starts: Array, *, absorbing: bool = False, size: int | None = None, wall: float = WALL) -> Array:
        if absorbing and len(self.points) == 1:
            raise InputError("A single well has no state of leukaemia to reach.")
        reach = self._sign * self._bounds(wall)
        margin = 0.05 * np.ptp(reach)
        low = min(reach.min(), (self._sign * starts).min() - margin)
        high = self._sign * self.points[-1] if absorbing else max(reach.max(), (self._sign * starts).max() + margin)
        return np.linspace(low, high, size or int(np.clip(5 * (high - low) / self._finest(), 400, 1500)))

    def _finest(self) -> float:
        """The shortest distance over which a density changes much."""
        curvature = self.alpha * np.abs(Polynomial.fromroots(self.points).deriv()(self.points)).max()
        return float(np.sqrt(self.diffusion / curvature))


def _finite(values: ArrayLike, name: str) -> Array:
    array = np.asarray(values, dtype=float)
    if array.size == 0 or not np.isfinite(array).all():
        raise InputError(f"{name} must be one or more finite numbers.")
    return array


def _times(t: ArrayLike) -> Array:
    times = _finite(t, "t")
    if (times < 0).any():
        raise InputError("t must not be negative.")
    return times


def _plain(values: Array) -> Any:
    return values if values.ndim else float(values)


STEPS = 6000
WASHOUT = 16  # half-lives after which the drug counts as gone


class TreatedLandscape(Landscape):
    """See :meth:`Landscape.treat`. ``potential`` and ``stationary`` describe the time without the drug."""

    def __init__(
        self, untreated: Landscape, treated: Landscape, dosing: Sequence[Any], strength: float, half_life: float
    ) -> None:
        if isinstance(untreated, TreatedLandscape):
            raise InputError("Give all the dosing periods in one call of treat().")
        self._take_points_of(untreated)
        check_range("strength", strength, 0, 1)  # beyond 1, the mixed potential need not confine
        check_range("half_life", half_life, 0)
        self.untreated = untreated
        self.treated = treated
        self.strength = strength
        self.half_life = half_life
        self.dosing = np.atleast_2d(_finite(dosing, "dosing"))
        if self.dosing.shape[1:] != (2,):
            raise InputError(f"dosing must be (start, stop), or a list of them, not {dosing!r}.")
        if (self.dosing < 0).any() or (np.diff(self.dosing) <= 0).any():
            raise InputError(
                f"Each dosing period must start at 0 or later and stop after it starts, not {self.dosing.tolist()}."
            )
        self._end = self.dosing.max() + WASHOUT * half_life

    def __repr__(self) -> str:
        return (
            f"{self.untreated!r}.treat({self.treated!r}, {self.dosing.tolist()}, strength={self.strength}, "
            f"half_life={self.half_life})"
        )

    def potential(self, x: ArrayLike) -> Any:
        return self.untreated.potential(x)

    def force(self, x: ArrayLike) -> Any:
        return self.untreated.force(x)

    def stationary(self, x: ArrayLike) -> Any:
        return self.untreated.stationary(x)

    def effect(self, t: float) -> float:
        """γ g(t)."""
        since = np.maximum(t - self.dosing[self.dosing[:, 0] <= t, 1], 0).min(initial=np.inf)
        return self.strength * (1.0 if since == 0 else 0.5 ** (since / self.half_life) if self.half_life else 0.0)

    def mean_passage_time(self, x0: ArrayLike) -> Any:
        starts = _finite(x0, "x0")
        grid = self._grid(starts, absorbing=True)
        (mass,), waited = self._through_schedule(
            grid, place(grid, self._sign * starts.ravel()), np.array([self._end]), absorbing=True
        )
        return _plain(
            (waited + mass @ mean_passage_times(grid, self.potential(self._sign * grid), self.diffusion)).reshape(
                starts.shape
            )
        )

    def _force_at(self, x: Array, t: float) -> Array:
        share = self.effect(t)
        return (1 - share) * self.force(x) + share * self.treated.force(x)

    def _stiffness(self, starts: Array) -> float:
        return max(
            self.untreated._stiffness(starts),
            self.treated._stiffness(np.append(starts, self.points)),
            1 / np.diff(self.dosing).min(),
        )

    def _bounds(self, wall: float) -> Array:
        treated = self.treated._bounds(wall * self.diffusion / self.treated.diffusion)
        both = np.append(self.untreated._bounds(wall), treated)
        return np.array([both.min(), both.max()])

    def _finest(self) -> float:
        return self.untreated._finest()

    def _evolve(self, grid: Array, mass: Array, times: Array) -> Array:
        during = self._through_schedule(grid, mass[None], np.minimum(times, self._end), absorbing=False)[0][:, 0]
        return self._chain(grid).advance(during, np.maximum(times - self._end, 0))

    def _survival(self, grid: Array, starts: Array, times: Array) -> Array:
        during = self._through_schedule(grid, place(grid, starts), np.minimum(times, self._end), absorbing=True)[0]
        return np.einsum("tsx,xt->st", during, super()._survival(grid, grid, np.maximum(times - self._end, 0)))

    def _through_schedule(self, grid: Array, mass: Array, times: Array, *, absorbing: bool) -> tuple[Array, Array]:
        """The rows of ``mass`` at each time, and the time that each has spent unabsorbed by the last."""
        base = self.potential(self._sign * grid)
        treated = self.treated.potential(self._sign * grid)
        # Even steps within each stretch between the schedule's turns, so that a short pulse is resolved too.
        turns = np.unique(np.concatenate([[0, self._end], self.dosing.ravel(), self.dosing[:, 1] + 3 * self.half_life]))
        steps = np.interp(
            np.linspace(0, len(turns) - 1, max(100, STEPS // (len(turns) - 1)) * (len(turns) - 1) + 1),
            np.arange(len(turns)),
            turns,
        )
        steps = np.union1d(steps[steps < times.max()], np.append(times, 0))
        kept = {0.0: mass}
        waited = np.zeros(len(mass))
        wanted = set(times.tolist())
        for start, stop in pairwise(steps):
            potential = base + self.effect((start + stop) / 2) * (treated - base)
            mass = Chain(grid, potential, self.diffusion, absorbing=absorbing).implicit_step(mass, stop - start)
            waited += (stop - start) * mass[:, :-1].sum(axis=1)
            if stop in wanted:
                kept[stop] = mass
        return np.stack([kept[t] for t in times]), waited
