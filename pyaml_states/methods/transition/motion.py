"""The models of a time series: a stable state, constant drift and two wells, each with its optional parts.

Inside, the state runs from about 0 to 1 over the samples, and time is counted in usual gaps between visits.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from ..._core.types import Array
from . import lattice, pace
from .visits import NO_DOSING, Visits
from .warp import Warp

POINTS = ("c1", "c2", "c3", "c4", "c5")
MAX_NODES = 200
ACCIDENTS = 1e-3  # a guess at the deaths per usual gap from other causes, so that one of them cannot drag c3 to health

Values = dict[str, Array]  # each parameter's value in each of several models


@dataclass(frozen=True)
class Frame:
    """What is read off the samples before any fit: the units, the grid and where subjects start."""

    warp: Warp
    origin: float
    span: float
    gap: float
    low: float  # the grid's ends, and its spacing
    high: float
    spacing: float
    start: float  # the first visits' mean and SD
    start_sd: float
    step_sd: float
    duration: float

    @classmethod
    def of(cls, visits: Visits, warp: Warp) -> "Frame":
        origin, top = np.percentile(warp(visits.x), [2, 98])
        y = ((warp(visits.x) - origin) / (top - origin)).clip(-0.75, 1.75)
        later = ~visits.first
        gap = visits.usual_gap
        steps = np.diff(y)[later[1:]]
        lengths = visits.gap[later] / gap
        speed = steps.sum() / lengths.sum()
        scatter = np.abs(steps - speed * lengths) / np.sqrt(np.maximum(lengths, 1))
        step_sd = max(np.percentile(scatter, 68), 0.01)
        low = y.min() - 2 * step_sd - 0.05
        high = y.max() + 2 * step_sd + abs(speed) + 0.05
        # Many deaths fix c3 so well that a coarse grid's bias would show.
        nodes_per_step = np.clip(np.sqrt(len(steps)) / 5, 3.5, 5.5) if visits.died.any() else 3.5
        # The last term keeps the walk's own scatter, which a strong drift forces on it, below the diffusion's.
        spacing = min(0.05, step_sd / nodes_per_step, step_sd**2 / (4 * abs(speed) + 1e-9))
        return cls(
            warp=warp,
            origin=float(origin),
            span=float(top - origin),
            gap=float(gap),
            low=float(low),
            high=float(high),
            spacing=float(max(spacing, (high - low) / MAX_NODES)),
            start=float(y[visits.first].mean()),
            start_sd=float(y[visits.first].std()),
            step_sd=float(step_sd),
            duration=float((visits.time[visits.last] - visits.time[visits.first]).max() / gap),
        )

    @cached_property
    def grid(self) -> Array:
        return np.arange(self.low, self.high + self.spacing, self.spacing)

    def inward(self, x: ArrayLike) -> Array:
        return (self.warp(x) - self.origin) / self.span

    def outward(self, y: ArrayLike) -> Array:
        return self.warp.inverse(self.origin + self.span * np.asarray(y))

    def rows(self, visits: Visits) -> Array:
        """The visits as the lattice reads them."""
        rows = np.zeros(len(visits.x), lattice.ROWS)
        rows["y"] = self.inward(visits.x)
        rows["time"] = visits.time / self.gap
        rows["end"] = np.where(visits.last, visits.end, np.nan) / self.gap
        rows["first"] = visits.first
        rows["died"] = visits.died
        rows["dosed"] = visits.time > visits.treatment_start
        rows["dosing_from"] = visits.dosing_from
        rows["dosing_to"] = visits.dosing_to
        return rows


@dataclass(frozen=True)
class Family:
    """A model whose parameters are yet to be fitted, on scales on which any value is allowed."""

    kind: str  # "stable", "drift" or "wells"
    frame: Frame
    jump: bool = False
    deaths: str = ""  # "wall" if they come on reaching c3, "scattered" if around it
    dosing: Array = field(default_factory=lambda: NO_DOSING)  # the visits' windows, in their own time
    paced: bool = False  # whether each subject has its own factor on the force

    @cached_property
    def priors(self) -> dict[str, tuple[float, float]]:
        """Means and SDs. They are wide: they keep what the data cannot show finite, and its interval long."""
        sd = self.frame.step_sd
        priors = {"diffusion": (np.log(0.3 * sd**2), 1.5), "noise": (np.log(0.4 * sd), 1.0), "wild": (-4.0, 1.5)}
        priors |= {
            "stable": {"c1": (0.5, 1.5), "pull": (-1.5, 1.5)},
            "drift": {"speed": (0.0, 0.5)},
            "wells": {"c1": (0.1, 0.3), "c2": (-0.3, 1.2), "alpha": (1.0, 1.5)},
        }[self.kind]
        if self.deaths or self.kind == "wells":
            priors["c3"] = (np.log(0.8), 0.8)
        if self.deaths:
            priors["accidents"] = (np.log(ACCIDENTS), 2.0)
        if self.deaths == "scattered":
            priors["softness"] = (np.log(0.05), 1.0)
        if self.paced:
            priors["pace_sd"] = (-0.9, 0.8)
        if self.jump:
            priors |= {"jump": (0.0, 0.4), "jump_sd": (np.log(sd), 1.0)}
        if len(self.dosing):
            priors |= {"strength": (-1.0, 1.2), "target": (0.2, 0.4), "half_life": (0.0, 1.2), "rebound": (0.0, 0.25)}
        return priors

    @cached_property
    def prior_mean(self) -> Array:
        return np.array([mean for mean, _ in self.priors.values()])

    @cached_property
    def prior_sd(self) -> Array:
        return np.array([sd for _, sd in self.priors.values()])

    def natural(self, theta: Array) -> Values:
        """The parameters that the rows of ``theta`` stand for."""
        reach = 4 * self.prior_sd
        bounded = np.atleast_2d(theta).clip(self.prior_mean - reach, self.prior_mean + reach)
        values = dict(zip(self.priors, bounded.T, strict=True))
        for name in values.keys() & {"diffusion", "pull", "alpha", "strength", "half_life", "accidents"}:
            values[name] = np.exp(values[name])
        for name, finest in (("noise", 0.5), ("jump_sd", 0.7), ("softness", 0.3)):  # what the grid can resolve
            if name in values:
                values[name] = np.hypot(np.exp(values[name]), finest * self.frame.spacing)
        values["wild"] = expit(values["wild"])
        if self.paced:
            values["pace_sd"] = pace.MAX_SD * expit(values["pace_sd"])
        if "c3" in values:
            values["c3"] = 0.3 + np.exp(values["c3"])
        if self.deaths == "wall":
            values["wall"] = np.ones(len(bounded))
        if self.kind == "wells":
            width = np.maximum(values["c3"] - values["c1"], 0.05)
            values["c1"] = values["c3"] - width
            values["c2"] = values["c1"] + width * expit(values["c2"])
            values["alpha"] = values["alpha"] / width**2
        return values

    def log_prior(self, theta: Array) -> Array:
        return -0.5 * np.sum(((theta - self.prior_mean) / self.prior_sd) ** 2, axis=-1)

    def log_likelihoods(self, theta: Array, rows: Array) -> Array:
        frame = self.frame
        values = self.natural(theta)
        nodes, weights = pace.QUADRATURE[self.kind] if self.paced else (np.zeros(1), np.ones(1))
        paces = np.exp(np.outer(nodes, values.get("pace_sd", 0)))
        parameters = as_parameters(values)[:, None].repeat(len(paces), axis=1)
        for name in lattice.FORCE:
            parameters[name] *= paces.T
        windows = self.dosing / frame.gap
        return lattice.log_likelihoods(parameters, weights, frame.grid, frame.start, frame.start_sd, windows, rows)


def force_coefficients(values: Mapping[str, Array]) -> list[Array]:
    """The force as a polynomial in the state, from the constant term up."""
    if "speed" in values:
        return [values["speed"]]
    if "pull" in values:
        return [values["pull"] * values["c1"], -values["pull"]]
    coefficients = [-values["alpha"]]
    for name in POINTS:
        if name in values:  # multiply by (y − point)
            pairs = zip([0, *coefficients], [*coefficients, 0], strict=True)
            coefficients = [lower - values[name] * same for lower, same in pairs]
    return coefficients


def as_parameters(values: Mapping[str, Array]) -> Array:
    """The lattice's records. A part that the model lacks stays 0."""
    parameters = np.zeros(len(values["diffusion"]), lattice.PARAMETERS)
    for name in values.keys() & set(lattice.FIELDS):
        parameters[name] = values[name]
    for power, coefficient in enumerate(force_coefficients(values)):
        parameters[f"f{power}"] = coefficient * values.get("pace", 1)
    return parameters


def energy(values: Mapping[str, Array], y: Array) -> Array:
    """U/D at ``y``, which has a column for each model."""
    terms = [c * y ** (power + 1) / (power + 1) for power, c in enumerate(force_coefficients(values))]
    return -np.sum(terms, axis=0) / values["diffusion"]
