"""A study's dynamics, ready to give any sample its time to leukaemia, or to remission and relapse."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core import provenance, store
from ..._core.errors import InputError, format_names
from ..._core.types import Array
from ...methods.transition.curves import summary_of
from ...methods.transition.ensemble import Ensemble
from ...methods.transition.lone_visit import lone_summary
from ...methods.transition.visits import Visits
from .._shared.card import Entry, Row, percent_text, value_text
from .._shared.model import Call, CannotFreezeError, Model
from .._shared.samples import Samples, Slots
from .._shared.sharing import Sharing
from ._axis import Axis
from ._dosing import Dosing, GivenDosing, periods_table, periods_text
from ._guesses import against_guesses, of_arm
from ._series import ALL, read_series
from ._stored_arms import (
    arm_ensemble,
    arm_row,
    known_ensemble,
    known_landscape,
    leads_to_leukemia,
    sign_of,
    threshold_of,
)

_FITTED = ("c1", "c2", "c3", "c4", "c5", "alpha", "diffusion", "noise", "start_mean", "start_sd", "time_step")
_EVENTS = ("leukemia", "remission", "relapse")


@dataclass(frozen=True)
class TimeKeys:
    time: str

    def of(self, quantity: str) -> str:
        """``low``, ``high`` or ``probability``; or ``given``, for the arm and dosing that the times assume."""
        return f"{self.time}_{quantity}"

    def to(self, event: str) -> "TimeKeys":
        """The names for ``remission`` or ``relapse``."""
        if event == "leukemia":
            return self
        return TimeKeys(f"{self.time.removesuffix('_leukemia')}_{event}")

    @property
    def columns(self) -> list[str]:
        return [self.time, self.of("low"), self.of("high"), self.of("probability")]


@dataclass(frozen=True)
class ArmDynamics:
    name: str
    ensemble: Ensemble | None = None  # None if the arm does not lead to leukaemia

    @property
    def has_drug(self) -> bool:
        return self.ensemble is not None and "strength" in self.ensemble.draws


@dataclass(frozen=True, kw_only=True, eq=False)
class PassageModel(Model, tools=("time_to_leukemia", "fit_dynamics")):
    x: str
    sign: int  # turns x so that disease lies upwards
    subject: str
    timepoint: str
    level: float
    horizon: float
    arms: tuple[ArmDynamics, ...] = ()  # the first is for a sample whose arm is not given
    groupby: str = ""
    dosing: Dosing | None = None
    unbeaten: dict[str, str] = field(default_factory=dict)  # by validation that a guess won or tied: its verdict
    # Formats 1 and 2 have one arm only: its draws, or a landscape that is taken as known.
    ensemble: Ensemble | None = None
    fit: dict[str, float] | None = None
    recovers: bool = False  # whether leukaemia, once reached, can be left again in that landscape
    reproduces_cohort: ClassVar[bool] = False  # there, each subject has its own history

    def __post_init__(self) -> None:
        if not self.arms:
            ensemble = self.ensemble or known_ensemble(self.fit or {}, self.sign, recovers=self.recovers)
            object.__setattr__(self, "arms", (ArmDynamics(ALL, ensemble),))
            object.__setattr__(self, "dosing", Dosing(periods_table({ALL: ensemble.dosing}, "arm")))
            object.__setattr__(self, "ensemble", None)

    @property
    def keys(self) -> TimeKeys:
        return TimeKeys(self.name)

    @property
    def needs(self) -> tuple[str, ...]:
        return (self.x,)

    @classmethod
    def of(cls, name: str, fit: Call, arm: Any = None, level: float = 0.9, horizon: float | None = None) -> Self:
        """From a stored call of ``fit_dynamics``: for all its arms, or with one ``arm`` for every sample."""
        params = fit["params"]
        main = arm_ensemble(fit, arm)
        arms = [ArmDynamics(str(arm_row(fit, arm).name), main)]
        for other in fit["table"].index.drop(arms[0].name) if arm is None else []:
            arms.append(ArmDynamics(other, arm_ensemble(fit, other) if leads_to_leukemia(fit, other) else None))
        if horizon is None:
            horizon = min(float(f"{main.typical_time():.2g}"), 1e300)
        return cls(
            name=name,
            trained_on=pd.Index(params["rows"]),
            x=params["x"],
            sign=sign_of(fit),
            subject=params["subject"],
            timepoint=params["timepoint"],
            level=level,
            horizon=horizon,
            arms=tuple(arms),
            groupby=params.get("groupby", "") if arm is None else "",
            dosing=Dosing.stored(fit),
        )

    @classmethod
    def load(cls, adata: AnnData, call: Call) -> Self | None:
        params = call["params"]
        if call["tool"] == "time_to_leukemia":
            fit = _fit_behind(adata, call)
            model = cls.of(call["name"], fit, params.get("group"), params["level"], params["horizon"])
        # A fit from which no times were asked still gives a new sample the default ones.
        elif store.results(adata, "time_to_leukemia") or call is not store.result(adata, "fit_dynamics"):
            return None
        elif np.isnan(threshold_of(arm_row(call, None))):
            raise CannotFreezeError("the disease arm has no landscape")
        else:
            fit = call
            model = cls.of("time_to_leukemia", call)
        if "draws" not in fit and "endpoint" not in fit["params"]:  # a known landscape, stored in format 1 or 2
            model = replace(model, fit=arm_row(fit, params.get("group")).reindex(_FITTED).astype(float).to_dict())
        return replace(model, unbeaten=_unbeaten(adata, fit))

    def with_dosing(self, new: AnnData, dosing: GivenDosing | None, treatment_start: str | None) -> Self:
        """For new subjects, in place of the study's. A ``treatment_start`` alone moves the study's own periods."""
        if not any(arm.has_drug for arm in self.arms):
            raise InputError("No drug was fitted to this study, so it can say nothing of dosing. Leave the dosing out.")
        if dosing is None and self.dosing is not None and self.dosing.treatment_start and treatment_start:
            given = replace(self.dosing, treatment_start=treatment_start)
        else:
            given = Dosing.given(dosing, treatment_start, self.subject, [arm.name for arm in self.arms], for_all=True)
        for name in given.reads:
            obs.column(new, name)  # the study's own columns may be absent, but not these
        if given.by_subject is not None:
            obs.column(new, self.subject)
        return replace(self, dosing=given)

    def transform(self, samples: Samples) -> Slots:
        adata = samples.adata
        x = self.sign * obs.numbers(adata, self.x)
        known = ~np.isnan(x)
        if samples.rows is not None:
            known &= samples.rows
        who = obs.factor(adata, self.subject) if self.subject in adata.obs else pd.Categorical(adata.obs_names)
        arm, periods = self._arms_and_dosing(adata, who)
        if samples.history:
            subject = who.codes.astype(np.int64)
            time = self._visit_times(adata, known)
        else:
            subject = np.arange(adata.n_obs)
            time = self._lone_times(adata, known & np.isin(who.codes, list(periods)))
            periods = {row: periods[code] for row, code in enumerate(who.codes) if code in periods}

        has_relapse = any(own.ensemble and own.ensemble.remission is not None for own in self.arms)
        results = {event: np.full((len(x), 4), np.nan) for event in (_EVENTS if has_relapse else ["leukemia"])}
        dosed = np.isin(subject, list(periods))  # whether the sample's time assumes the drug
        for dynamics in self.arms:
            rows = np.flatnonzero(known & (arm == dynamics.name))
            if dynamics.ensemble is None or not len(rows):
                continue
            if self.fit is not None and dynamics is self.arms[0] and not samples.history:
                results["leukemia"][rows] = self._as_stored(self.fit, x[rows])
                continue
            visits = Visits(subject[rows], time[rows], x[rows], dosing=periods if dynamics.has_drug else None)
            forecast = dynamics.ensemble.forecast(visits)
            summary = summary_of(forecast.times, forecast.free, self.level, self.horizon)
            treated = visits.unsorted(dynamics.ensemble.awaits_relapse(visits))
            results["leukemia"][rows[~treated]] = summary[~treated]
            if dynamics.ensemble.remission is not None:
                dosed[rows] = treated
            if treated.any():
                results["relapse"][rows[treated]] = summary[treated]
                waits = forecast.unresponsive[treated]
                results["remission"][rows[treated]] = summary_of(forecast.times, waits, self.level, self.horizon)

        columns: dict[str, Any] = {}
        for event, result in results.items():
            columns |= dict(zip(self.keys.to(event).columns, result.T, strict=True))
        if self.groupby or self.arms[0].has_drug:
            given = [self._given(arm[row], periods[subject[row]] if dosed[row] else None) for row in range(len(x))]
            columns[self.keys.of("given")] = pd.Categorical(np.where(known, given, ""))
        return {"obs": columns}

    def _arms_and_dosing(self, adata: AnnData, who: pd.Categorical) -> tuple[Array, dict[int, Array]]:
        """Each sample's arm, which is that of its subject's last labelled visit, and each subject's periods."""
        arm = pd.Series(self.arms[0].name, range(adata.n_obs), dtype=object)
        labelled = self.groupby in adata.obs
        if labelled:
            labels = pd.Series(obs.factor(adata, self.groupby)).astype(object)
            if self.timepoint in adata.obs:
                labels = labels.iloc[np.argsort(obs.numbers(adata, self.timepoint, as_given=True), kind="stable")]
            arm = labels.groupby(who.codes[labels.index]).transform("last").sort_index()
            arm = arm.where(who.codes >= 0, labels)
        periods = self._periods(adata, who, arm)
        dosed = np.isin(who.codes, list(periods))
        treated = [own.name for own in self.arms if own.has_drug]
        if dosed.any() and not labelled and treated and not self.arms[0].has_drug:
            if len(treated) > 1:
                raise InputError(
                    f"The arms {format_names(treated)} each had a drug. Say which is meant, in a column "
                    f"{self.groupby!r} (predict's --arm)."
                )
            arm[dosed] = treated[0]
        return arm.fillna("").to_numpy(), periods

    def _periods(self, adata: AnnData, who: pd.Categorical, arm: pd.Series) -> dict[int, Array]:
        """New subjects that lack the study's columns of dosing are untreated."""
        dosing = self.dosing or Dosing()
        try:
            for name in dosing.reads:
                obs.column(adata, name)
        except InputError:
            return {}
        return dosing.of_subjects(adata, who, pd.Categorical(arm))

    def _given(self, arm: str, periods: Array | None) -> str:
        """The arm and the dosing that a sample's times assume, or why it has none."""
        dynamics = next((own for own in self.arms if own.name == arm), None)
        if dynamics is None:
            return f"the study has no arm {arm}" if arm else "no arm is given"
        name = f"arm {arm}, " if self.groupby else ""
        if dynamics.ensemble is None:
            return f"{name}which does not lead to leukaemia"
        if dynamics.has_drug and periods is not None:
            return f"{name}dosed from {periods_text(periods)}"
        return f"{name}with the disease and no drug"

    def _as_stored(self, fit: dict[str, float], x: Array) -> Array:
        return lone_summary(
            known_landscape(fit, self.sign),
            x,
            noise=float(np.nan_to_num(fit["noise"])),
            start=self.sign * fit["start_mean"],
            start_sd=fit["start_sd"],
            level=self.level,
            horizon=self.horizon,
        )

    def _lone_times(self, adata: AnnData, dosed: Array) -> Array:
        """A sample is its subject's only visit, so its time matters only under dosing."""
        if not dosed.any():
            return np.zeros(adata.n_obs)
        time = np.full(adata.n_obs, np.nan)
        if self.timepoint in adata.obs:
            time = obs.numbers(adata, self.timepoint, as_given=True)
        if np.isnan(time[dosed]).any():
            raise InputError(f"These dynamics include a dosing schedule, so every sample needs its {self.timepoint!r}.")
        return np.where(dosed, time, 0)

    def _visit_times(self, adata: AnnData, rows: Array) -> Array:
        if not rows.any():
            return np.zeros(adata.n_obs)
        axis = Axis(self.x, "high", np.where(rows, 0, np.nan), {})
        series = read_series(adata, axis, self.subject, self.timepoint, None)
        if not series.known[rows].all():
            raise InputError(f"history=True needs {self.subject!r} and {self.timepoint!r} for every sample.")
        return series.time

    def caution(self, adata: AnnData) -> str:
        names = [arm.name for arm in self.arms]
        if self.groupby not in adata.obs:
            if len(names) == 1:
                return ""
            return (
                f"The samples' arm is not given, so those without dosing are taken to be in the disease arm "
                f"{names[0]!r}. Give it in a column {self.groupby!r} (predict's --arm): {format_names(names)}."
            )
        unknown = obs.factor(adata, self.groupby).categories.difference(names)
        if len(unknown):
            return f"The study has no arm {format_names(unknown)}, so those samples get no time: {format_names(names)}."
        return ""

    def shareable(self, cohort: Sharing) -> Self:
        return self  # a few numbers on one axis, and none by gene

    @property
    def label(self) -> str:
        return "Time to leukaemia"

    def describe(self, adata: AnnData) -> list[Entry]:
        rows: list[Entry] = [self._time_row(adata)]
        column = self.keys.of("given")
        if column in adata.obs:
            meaning = (
                f"The times hold only if this does. Dosing is in {clock_unit(self.timepoint)}, and taken as given."
            )
            given = adata.obs[column].astype(object).replace("", None).to_numpy(object)
            rows.append(Row(part="state", label="The times assume", meaning=meaning, values=given, column=column))
        return rows

    def _time_row(self, adata: AnnData) -> Row:
        """One time for each sample: to relapse once its subject is treated, and else to leukaemia."""
        found = {event: adata.obs.reindex(columns=self.keys.to(event).columns).to_numpy(float) for event in _EVENTS}
        remission = found["remission"][:, 0]
        treated = ~np.isnan(remission)
        time, low, high, probability = np.where(treated[:, None], found["relapse"], found["leukemia"]).T
        unit = clock_unit(self.timepoint)

        def duration(value: float) -> str:
            return {0: "reached", np.inf: "not expected"}.get(value) or f"{value_text(value)} {unit}"

        remarks = []
        for row in range(len(time)):
            words = [f"To relapse. Remission: {duration(remission[row])}."] if treated[row] else []
            if time[row] > 0:
                event = "relapse" if treated[row] else "leukaemia"
                words.append(
                    f"Chance of {event} within {self.horizon:g} {unit}: {percent_text(100 * probability[row])}."
                )
            remarks.append(" ".join(words))
        meaning = "The median time from this sample until the state counts as leukaemia, or until death."
        if treated.any():
            meaning += " From the start of treatment on, only what follows the response counts."
        return Row(
            part="state",
            label="Time to leukaemia or relapse" if treated.any() else self.label,
            meaning=meaning,
            values=time,
            column=self.keys.time,
            style=duration,
            unit=unit,
            limits=(np.where(time == 0, np.nan, low), high),
            level=self.level,
            remarks=remarks,
            warning=" ".join(self.unbeaten.values()),
            listed=True,
        )


def _unbeaten(adata: AnnData, fit: Call) -> dict[str, str]:
    """A sentence for each of the fit's validations of times that did not beat its guesses."""
    unit = clock_unit(fit["params"]["timepoint"])
    found = {}
    for key, call in store.results(adata).items():
        endpoint = call["params"].get("endpoint", "leukemia")
        if call["order"] < fit["order"]:
            continue
        if call["tool"] == "validate_dynamics" and "errors" in call:
            guesses = call["errors"]["all_visits"].to_dict()
            error = guesses.pop("model")
        elif call["tool"] == "validate_treatment" and endpoint == "relapse":
            summary = call["summary"].iloc[0]
            guesses = {"kaplan_meier": summary["error_kaplan_meier"]}
            error = summary["error"]
        else:
            continue
        times = f"times to {endpoint.replace('leukemia', 'leukaemia')}"
        if not call["summary"]["n_events"].iloc[0]:
            found[key] = f"The {times} are untested, since no left-out subject got that far."
        elif any(guess <= error for guess in guesses.values()):
            found[key] = (
                f"In left-out subjects{of_arm(call)} the {times} were off by {error:.3g} {unit} on average: "
                f"{against_guesses(error, guesses)}."
            )
    return found


def clock_unit(timepoint: str) -> str:
    return obs.named_unit(timepoint) or f"units of {timepoint}"


def _fit_behind(adata: AnnData, times: Call) -> Call:
    """The fit that gave these times."""
    key = times["params"]["key"]
    fit = store.results(adata, "fit_dynamics").get(key)
    if fit is None or fit["order"] > times["order"]:
        raise provenance.stale(times, "the dynamics have been fitted again")
    return store.result(adata, "fit_dynamics", key)
