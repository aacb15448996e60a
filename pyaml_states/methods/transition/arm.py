"""One arm of a study, from its visits to its forecasts and the figures that describe it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit

from ..._core.types import Array
from .ensemble import N_DRAWS, Ensemble
from .estimate import Estimate, Posterior, estimate, posterior
from .motion import Frame, Values
from .visits import NO_DOSING, Visits

POSITIONS = ("c1", "c2", "c3", "threshold", "target")  # the figures that are places on the coordinate
MAX_DOUBT = 0.025  # that a drug does anything; with more, 95% intervals reach to no effect


@dataclass(frozen=True)
class Arm:
    fit: Estimate
    visits: Visits
    threshold: float | None = None  # the state that the user counts as leukaemia

    @property
    def frame(self) -> Frame:
        return self.fit.family.frame

    @property
    def kind(self) -> str:
        return self.fit.family.kind

    @cached_property
    def posterior(self) -> Posterior:
        return posterior(self.fit)

    @property
    def progresses(self) -> bool:
        """Whether there is a leukaemic state for its subjects to reach."""
        if self.kind == "drift":
            return self.fit.values["speed"] > 0
        return self.kind == "wells" or self.threshold is not None

    @cached_property
    def typical_end(self) -> float:
        """The median state at death, or with no deaths at the last visit; of the untreated, if there are any."""
        visits = self.visits
        if visits.dosed.all() and not visits.died.any():  # their last visits may be in remission
            return float(np.median(self.frame.inward(visits.by_subject(np.maximum, visits.x))))
        ends = visits.last & ~visits.first
        for preferred in (visits.died, ~visits.dosed):
            if (ends & preferred).any():
                ends &= preferred
        left = np.where(visits.died, visits.end - visits.time, 0) / self.frame.gap
        return float(np.median((self.frame.inward(visits.x) + self.fit.values.get("speed", 0) * left)[ends]))

    def goals(self, values: Values) -> Array:
        """The state that counts as leukaemia, under each set of parameters."""
        n = len(values["diffusion"])
        if self.threshold is not None:
            return np.full(n, self.frame.inward(self.threshold))
        if self.kind != "drift":
            return values["c3"]
        if "c3" not in values:
            return np.full(n, self.typical_end)
        # c3 is as far as a subject can live. If most die well short of it, the state at their deaths counts.
        short = self.fit.values["c3"] - self.typical_end
        return values["c3"] - (short if short > self.frame.step_sd else 0)

    @property
    def goal(self) -> float:
        """The best estimate of that state, on the coordinate itself."""
        return float(self.frame.outward(self.goals(self.fit.family.natural(self.fit.theta)))[0])

    def ensemble(self) -> Ensemble:
        """Of a treated arm, a share of the draws has a drug that does nothing: the chance that this is so."""
        n_inert = round(N_DRAWS * self.chance_of_no_effect)
        if n_inert == 0:
            return self._drawn(N_DRAWS)
        return self._drawn(N_DRAWS - n_inert).joined(self._without_drug._drawn(n_inert))

    def _drawn(self, n: int) -> Ensemble:
        return Ensemble.of(self.posterior, self.goals(self.fit.family.natural(self.posterior.theta)), n)

    @cached_property
    def _without_drug(self) -> "Arm":
        family = replace(self.fit.family, dosing=NO_DOSING)
        fits = [estimate(family, self.fit.rows), estimate(family, self.fit.rows, like=self.fit)]
        return replace(self, fit=max(fits, key=lambda fit: fit.height))

    @cached_property
    def chance_of_no_effect(self) -> float:
        """From even odds. The drug's parameters cannot say so: at any values, it replaces the disease's force."""
        if not len(self.fit.family.dosing):
            return 0.0
        return float(expit(self._without_drug.fit.log_evidence - self.fit.log_evidence))

    @property
    def drug_works(self) -> bool:
        return self.chance_of_no_effect < MAX_DOUBT

    def figures(self) -> dict[str, Array]:
        """Each parameter in the data's units, with the ends of its 95% interval."""
        best = self._in_data_units(self.fit.family.natural(self.fit.theta))
        draws = self._in_data_units(self.posterior.smooth())
        figures = {}
        for name, value in best.items():
            low, high = np.percentile(draws[name], [2.5, 97.5])
            figures[name] = np.array([value[0], min(low, value[0]), max(high, value[0])])
        if not self.drug_works:
            figures["strength"][1] = 0
        if self.fit.family.deaths:
            figures["c3"] = self._with_grid_error(figures["c3"])
        if self.progresses and "c3" not in figures:  # a definition, not an estimate: it has no interval
            figures["threshold"][1:] = np.nan
            figures["c3"] = figures["threshold"]
        return figures

    def _with_grid_error(self, figures: Array) -> Array:
        """Deaths can fix a place more finely than the grid does, so its interval also allows for a cell's width."""
        best, *ends = self.frame.inward(figures)
        margins = np.hypot(np.array(ends) - best, 1.96 * self.frame.spacing / np.sqrt(12))
        return self.frame.outward([best, best - margins[0], best + margins[1]])

    def _in_data_units(self, values: Values) -> Values:
        span = self.frame.span
        gap = self.frame.gap
        units = {
            "alpha": 1 / (span**2 * gap),
            "diffusion": span**2 / gap,
            "noise": span,
            "speed": span / gap,
            "pull": 1 / gap,
            "jump": span,
            "strength": 1 / gap,
            "half_life": gap,
            "rebound": span,
            "pace_sd": 1,
        }
        if self.progresses:
            values = values | {"threshold": self.goals(values)}
        places = {name: self.frame.outward(values[name]) for name in POSITIONS if name in values}
        return places | {name: values[name] * unit for name, unit in units.items() if name in values}
