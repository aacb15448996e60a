"""Forecasts that carry the error of the fit: the average over draws of the parameters.

Where subjects differ in pace, each draw also has a pace, and a subject's visits so far weigh the draws.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ..._core.types import Array
from .._jit import in_threads
from . import lattice, pace
from .curves import quantiles
from .estimate import Posterior
from .landscape import Landscape
from .motion import POINTS, Frame, Values, as_parameters, energy
from .visits import NO_DOSING, Visits
from .warp import Warp

N_DRAWS = 96
SPAN = 24  # draws to a thread
FOLLOWED = 5  # how many lengths of the study are computed; after that the hazard counts as constant
N_TIMES = 120
N_LATER_TIMES = 80
RECOVERY = 0.25  # without a barrier, a subject has recovered once it is back by this share of the way
KNOWN_NODES = 200  # for a landscape that is taken as known
KNOWN_DURATION = 20  # likewise, in usual gaps


@dataclass(frozen=True)
class Forecast:
    """Curves with a row for each visit, in the caller's order."""

    times: Array  # after the visit
    free: Array  # the probability of no leukaemia, or no relapse, by then
    unresponsive: Array  # that of no remission by then; it has no columns unless the endpoint is relapse
    log_weight: Array  # of these draws, given the visits so far


class Tracked(NamedTuple):
    """The visits under one draw."""

    parameters: Array
    grid: Array
    well: int  # the node below which a subject has recovered
    masses: Array
    waiting: Array  # the part of them that has yet to reach the goal
    log_weight: Array


@dataclass(frozen=True)
class Ensemble:
    frame: Frame
    draws: Values  # equally likely; "goal" is the state that counts as leukaemia
    dosing: Array = field(default_factory=lambda: NO_DOSING)  # the arm's, if all its subjects had the same dates
    remission: float | None = None  # the state that counts as one, if the endpoint is relapse

    @classmethod
    def of(cls, posterior: Posterior, goals: Array, n: int) -> "Ensemble":
        family = posterior.family
        values = family.natural(posterior.theta) | {"goal": goals}
        # Evenly through the draws in order of their times, so that few stand for all.
        order = np.argsort(_log_mean_passage(values, family.frame))
        picked = order[np.searchsorted(posterior.weights[order].cumsum(), (np.arange(n) + 0.5) / n)]
        draws = {name: value[picked] for name, value in values.items()}
        if family.paced:
            draws["pace"] = pace.dealt(draws["pace_sd"])
        return cls(family.frame, draws)

    @classmethod
    def known(cls, landscape: Landscape, *, noise: float, start: float, start_sd: float, gap: float) -> "Ensemble":
        """One draw: a landscape with rising points, taken as exact. ``gap`` is the usual one between visits."""
        origin = landscape.points[0]
        span = np.ptp(landscape.points)
        low, high = (landscape._bounds(40) - origin) / span
        spacing = (high - low) / KNOWN_NODES
        diffusion = landscape.diffusion * gap / span**2
        frame = Frame(
            warp=Warp(),
            origin=float(origin),
            span=float(span),
            gap=gap,
            low=float(low),
            high=float(high),
            spacing=float(spacing),
            start=float((start - origin) / span),
            start_sd=float(start_sd / span),
            step_sd=float(np.sqrt(2 * diffusion)),
            duration=KNOWN_DURATION,
        )
        points = frame.inward(landscape.points)
        values = dict(zip(POINTS, points, strict=False))
        values["alpha"] = landscape.alpha * gap * span ** (len(points) - 1)
        values |= {"diffusion": diffusion, "noise": max(noise / span, spacing), "goal": 1, "recovery": points[-2]}
        return cls(frame, {name: np.array([value], dtype=float) for name, value in values.items()})

    def joined(self, other: "Ensemble") -> "Ensemble":
        """With the draws of a simpler model, in which the parameters that it lacks are 0."""
        absent = np.zeros(len(other.draws["goal"]))
        draws = {name: np.append(values, other.draws.get(name, absent)) for name, values in self.draws.items()}
        return replace(self, draws=draws)

    def each(self) -> Iterator["Ensemble"]:
        for index in range(len(self.draws["goal"])):
            yield self._some(slice(index, index + 1))

    @property
    def healthy(self) -> float:
        """The state in which subjects start."""
        healthy = self.frame.start
        if "c2" in self.draws:
            healthy = min(healthy, self.draws["c1"].mean())
        elif self.remission is not None and self.frame.outward(healthy) > self.remission:
            healthy = 0  # they were first seen ill, so the lowest states stand for health
        return float(self.frame.outward(healthy))

    def typical_time(self) -> float:
        """The median time from the healthy state, untreated."""
        forecast = self.forecast(Visits(np.zeros(1, int), np.zeros(1), np.array([self.healthy])))
        return float(quantiles(forecast.times, forecast.free, [0.5])[0, 0])

    def awaits_relapse(self, visits: Visits) -> Array:
        """Which visits' endpoint is relapse: those from half a usual gap before the subject's treatment."""
        return (self.remission is not None) & (visits.time >= visits.treatment_start - self.frame.gap / 2)

    def paths(self, visits: Visits) -> Array:
        """The expected state at each visit, in the caller's order. A visit with no ``x`` is predicted."""
        means = (((one.masses @ one.grid)[:, None], one.log_weight) for one in self._tracked(visits))
        return visits.unsorted(self.frame.outward(_mixed(means)[0][:, 0]))

    def forecast(self, visits: Visits, treated: Array | None = None) -> Forecast:
        """``treated`` replaces :meth:`awaits_relapse`, as a schedule that starts late or never needs."""
        frame = self.frame
        last_turn = visits.windows[np.isfinite(visits.windows)].max(initial=-np.inf)
        followed = max(FOLLOWED * frame.duration, (last_turn - visits.time.min()) / frame.gap + frame.duration)
        times = followed * np.linspace(0, 1, N_TIMES) ** 2
        later = followed * np.geomspace(1, 1e5, N_LATER_TIMES)[1:]
        if treated is None:
            treated = self.awaits_relapse(visits)

        def mixed(span: slice) -> tuple[Array, Array]:
            return _mixed(self._some(span)._curves(visits, treated, times, later))

        curves, log_weight = _mixed(in_threads(mixed, len(self.draws["goal"]), SPAN, "Predicting"))
        free, unresponsive = np.hsplit(visits.unsorted(curves.clip(0, 1)), [len(times) + len(later)])
        return Forecast(np.append(times, later) * frame.gap, free, unresponsive, visits.unsorted(log_weight))

    def _some(self, span: slice) -> "Ensemble":
        return replace(self, draws={name: values[span] for name, values in self.draws.items()})

    def _curves(self, visits: Visits, treated: Array, times: Array, later: Array) -> Iterator[tuple[Array, Array]]:
        """For each draw: the forecast's two kinds of curve side by side, and their log weights."""
        rows = self.frame.rows(visits)
        windows = visits.windows / self.frame.gap
        dosed = visits.dosed
        unanswered = np.zeros(len(rows), dtype=bool)
        if self.remission is not None:
            # Falling ill brings the treatment about, so a forecast from before it must not know its date.
            unanswered = treated & ~visits.has_responded(self.remission)
            dosed = dosed & treated & ~unanswered
        plain = ~dosed & ~unanswered
        width = len(times) + len(later)
        for parameters, grid, well, masses, waiting, log_weight in self._tracked(visits):
            accidents = parameters["accidents"]
            curves = np.zeros((len(rows), width if self.remission is None else 2 * width))
            if plain.any():
                left = lattice.survival_from_nodes(parameters, grid, waiting.shape[1], times)
                curves[plain, :width] = waiting[plain] @ _extended(left, times, later, accidents)
            if dosed.any():
                left = lattice.survival_under_dosing(parameters, grid, windows, rows[dosed], waiting[dosed], times)
                curves[dosed, :width] = _extended(left, times, later, accidents)
            if unanswered.any():
                own = (rows[unanswered], masses[unanswered], waiting[unanswered])
                responded, in_remission, clear = lattice.response(parameters, grid, windows, *own, well, times)
                ever = responded[:, -1:]
                # Free of relapse are those in remission, those who will be, and the others until their first passage.
                left = in_remission + (ever - responded) + np.minimum(clear, 1 - ever).clip(0)
                curves[unanswered, :width] = _extended(left, times, later, accidents)
                curves[unanswered, width:] = 1 - np.hstack([responded, ever.repeat(len(later), axis=1)])
            yield curves, log_weight

    def _tracked(self, visits: Visits) -> Iterator[Tracked]:
        frame = self.frame
        rows = frame.rows(visits)
        rows["y"] = rows["y"].clip(frame.low - 1, frame.high + 1)
        windows = visits.windows / frame.gap
        parameters = as_parameters(self.draws)
        for index, (goal, recovery) in enumerate(zip(self.draws["goal"], self._recoveries(), strict=True)):
            # A node lies exactly on the goal.
            ill = max(2, int((goal - frame.low + 0.5) / frame.spacing))
            above = max(3, int((frame.high - goal) / frame.spacing))
            grid = goal + frame.spacing * np.arange(-ill, above)
            well = min(ill, int(np.searchsorted(grid, recovery)))
            one = parameters[index : index + 1]
            masses, waiting, density = lattice.track(one, grid, frame.start, frame.start_sd, windows, rows, well, ill)
            yield Tracked(one, grid, well, masses, waiting, density * ("pace" in self.draws))

    def _recoveries(self) -> Array:
        """Under each draw, the state below which a subject that was ill waits again."""
        goals = self.draws["goal"]
        if self.remission is not None:
            return np.full(len(goals), self.frame.inward(self.remission))
        for name in ("recovery", "c2"):
            if name in self.draws:
                return self.draws[name]
        return goals - RECOVERY * (goals - self.frame.start)


def _mixed(parts: Iterable[tuple[Array, Array]]) -> tuple[Array, Array]:
    """The weighted mean of tables that have a log weight for each row, and its own log weights."""
    parts = iter(parts)
    mean, total = next(parts)
    for values, log_weight in parts:
        total = np.logaddexp(total, log_weight)
        values -= mean
        values *= np.exp(log_weight - total)[:, None]
        mean += values
    return mean, total


def _extended(left: Array, times: Array, later: Array, accidents: Array) -> Array:
    """Survival curves, continued at the hazard with which they end; less that of accidents, so that a cure is one."""
    end = left[:, -1:]
    hazard = np.log((left[:, -5:-4] + 1e-300) / (end + 1e-300)) / (times[-1] - times[-5])
    hazard = (hazard - accidents).clip(0)
    return np.hstack([left, end * np.exp(-np.minimum(hazard * (later - times[-1]), 200))])


def _log_mean_passage(values: Values, frame: Frame) -> Array:
    """Roughly, from where subjects start: only its order among the draws is used."""
    y = np.linspace(frame.low, values["goal"], 80)
    heights = energy(values, y)
    steps = np.logaddexp.accumulate(-heights) + heights
    ahead = (y >= frame.start + values.get("jump", 0)) | (y == y[-1])
    total = np.logaddexp.reduce(np.where(ahead, steps, -np.inf))
    return total + np.log((y[1] - y[0]) ** 2 / values["diffusion"])
