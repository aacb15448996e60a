"""Fitting the arms of a study. Validation refits them in the same way, without some of the subjects."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._core.types import Array
from ...methods.transition import displacement
from ...methods.transition.arm import POSITIONS, Arm
from ...methods.transition.choice import Choice, choose, with_treatment
from ...methods.transition.ensemble import RECOVERY, Ensemble
from ...methods.transition.visits import Visits
from ...methods.transition.wells import NoBarrierError, Wells
from ._series import Series
from ._state_models import point_names

MIN_STEPS = 12
TIME_STEPS = 128  # the table's time_step is this fraction of the usual gap
ILL_AT_TREATMENT = 0.25  # the share of subjects past the threshold by then, from which the endpoint is relapse
_FIGURES = ("c1", "c2", "c3", "alpha", "diffusion", "noise", "threshold", "speed")


@dataclass(frozen=True)
class ArmFit:
    row: dict[str, Any]  # of the stored table, on the user's coordinate
    arm: Arm | None = None
    ensemble: Ensemble | None = None


@dataclass(frozen=True)
class Study:
    series: Series
    sign: int
    disease: str
    method: str
    model: str
    threshold: float | None = None  # on the rising coordinate
    endpoint: str = "auto"  # of the treated arms
    remission: float | None = None  # on the rising coordinate
    counts_from_treatment: bool = False  # whether the user's dosing did
    wells: Wells | None = None  # the disease arm's, for the papers' method

    def fit_disease_arm(self, training: Array) -> ArmFit:
        return self._fit(self.disease, training, None)

    def fit_other_arm(self, name: str, training: Array, disease: ArmFit) -> ArmFit:
        """It shares the disease arm's scale; if it drifts or is treated, also the state that counts as leukaemia."""
        return self._fit(name, training, disease.arm)

    def sees_withdrawal(self, name: str) -> bool:
        """Whether a treated arm is seen after a period of dosing, as its half-life and rebound need."""
        visits = self.series.visits(self.series.of_arm(name))
        return bool((visits.time[visits.dosed] > visits.windows[visits.dosing_from[visits.dosed], 1]).any())

    def _fit(self, name: str, training: Array, disease: Arm | None) -> ArmFit:
        rows = training & self.series.of_arm(name)
        visits = self.series.visits(rows)
        treated = visits.dosed.any()
        row = _described(visits, self.sign)
        if note := _why_unfit(visits, self.method):
            return ArmFit(row | {"note": note})
        if self.method == "msd":
            return ArmFit(row | _by_displacement(visits, self.sign, self.wells if name == self.disease else None))
        if treated and disease is not None and not disease.visits.dosed.any():
            both = self.series.visits(rows | (training & self.series.of_arm(self.disease)))
            arm = Arm(with_treatment(disease.fit.family, both), both, disease.goal)
        else:
            warp = None if disease is None else disease.frame.warp
            choice = choose(visits, self.model, warp)
            arm = self._with_goal(Arm(choice.fit, visits), disease)
            row |= _evidence(choice, arm)
        row |= _figures(arm, self.sign)
        ensemble = arm.ensemble() if arm.progresses else None
        if not treated:
            return ArmFit(row, arm, ensemble)
        row |= {"effect": _verdict(arm.drug_works), "chance_of_no_effect": arm.chance_of_no_effect}
        if not self.sees_withdrawal(name):
            row |= {column: np.nan for column in row if column.startswith(("half_life", "rebound"))}
        staggered = self.counts_from_treatment or np.ptp(visits.treatment_start[visits.dosed]) > 0
        row["clock"] = "treatment" if staggered else "study"
        if ensemble is not None and self._is_about_relapse(arm, visits, staggered):
            remission = _remission(arm, visits) if self.remission is None else self.remission
            row |= {"endpoint": "relapse", "remission": self.sign * remission}
            ensemble = replace(ensemble, remission=remission)
        return ArmFit(row, arm, ensemble)

    def _is_about_relapse(self, arm: Arm, visits: Visits, staggered: bool) -> bool:
        """Subjects that are treated on dates of their own, or once ill, have no common wait from the study's start."""
        if self.endpoint != "auto":
            return self.endpoint == "relapse"
        ill = visits.by_subject(np.maximum, (visits.x >= arm.goal) & (visits.time <= visits.treatment_start))
        return staggered or self.remission is not None or ill[visits.dosed[visits.first]].mean() >= ILL_AT_TREATMENT

    def _with_goal(self, arm: Arm, disease: Arm | None) -> Arm:
        if disease is None:
            return replace(arm, threshold=self.threshold)
        if arm.kind == "stable":
            return arm
        return replace(arm, threshold=disease.goal if arm.kind == "drift" else self.threshold)


def _remission(arm: Arm, visits: Visits) -> float:
    """Part of the way back to the healthiest samples, from the threshold or, if lower, the usual state at treatment."""
    states = visits.states_at_treatment
    ill = min(arm.goal, np.median(states)) if len(states) else arm.goal
    return float(arm.frame.outward((1 - RECOVERY) * arm.frame.inward(ill)))


def _described(visits: Visits, sign: int) -> dict[str, Any]:
    slopes = displacement.slopes(visits)
    return {
        "model": "",
        **dict.fromkeys(_FIGURES, np.nan),
        "barrier": "not testable",
        "note": "",
        "endpoint": "leukemia",
        "n": len(visits.x),
        "n_subjects": int(visits.first.sum()),
        "n_deaths": int(visits.died[visits.last].sum()),
        "msd_slope": slopes.mean() if len(slopes) else np.nan,
        "start_mean": sign * visits.x[visits.first].mean(),
        "start_sd": visits.x[visits.first].std(),
        "furthest": sign * visits.x.max(),
        "time_step": np.nan if visits.first.all() else visits.usual_gap / TIME_STEPS,
    }


def _why_unfit(visits: Visits, method: str) -> str:
    steps = int((~visits.first).sum())
    if steps == 0:
        return "there is one visit per subject"
    if np.ptp(np.percentile(visits.x, [2, 98])) == 0:
        return "its states are constant, a single well"
    if method == "likelihood" and steps < MIN_STEPS:
        return f"{steps} steps between visits are too few; {MIN_STEPS} are needed"
    return ""


def _figures(arm: Arm, sign: int) -> dict[str, Any]:
    row: dict[str, Any] = {"model": arm.kind, "scale": arm.frame.warp.name}
    if arm.kind == "drift":
        row["c1"] = sign * arm.visits.x[arm.visits.first].mean()
    for name, figures in arm.figures().items():
        value, *interval = sign * figures if name in POSITIONS else figures
        row |= {name: value, f"{name}_low": min(interval), f"{name}_high": max(interval)}
    return row


def _evidence(choice: Choice, arm: Arm) -> dict[str, Any]:
    return {
        "barrier": _verdict(choice.barrier_supported),
        "note": ", and ".join(_notes(choice, arm)),
        "likelihood_ratio": choice.likelihood_ratio,
        **{f"held_out_{kind}": density for kind, density in choice.held_out.items()},
    }


def _verdict(supported: bool) -> str:
    return "supported" if supported else "not supported"


def _notes(choice: Choice, arm: Arm) -> list[str]:
    if arm.kind == "stable":
        return ["its subjects do not move steadily or cross a barrier, and a single well predicts them as well as any"]
    if arm.kind == "drift":
        return [] if arm.progresses else ["its subjects move away from the disease side"]
    notes = []
    if not choice.wells_supported:
        notes.append("a simpler model predicts left-out subjects about as well, so the barrier is not established")
    if not arm.visits.died.any() and arm.frame.inward(arm.visits.x.max()) < arm.fit.values["c3"]:
        notes.append("no subject is seen to settle in the last well, so only the furthest samples bear on c3")
    return notes


def _by_displacement(visits: Visits, sign: int, wells: Wells | None) -> dict[str, Any]:
    diffusion, low, high = displacement.diffusion(visits)
    if not diffusion > 0:
        return {"note": "the squared displacement does not grow with time, or no subject has three visits"}
    row = {"diffusion": diffusion, "diffusion_low": low, "diffusion_high": high}
    try:
        wells = wells or displacement.wells_of(visits)
    except NoBarrierError as cause:
        return row | {"note": f"the samples show a single well ({cause}), so there is a diffusion but no landscape"}
    points = dict(zip(point_names(len(wells.points)), sign * wells.points, strict=True))
    return row | points | {"model": "wells", "alpha": wells.steepness * diffusion, "threshold": sign * wells.points[-1]}
