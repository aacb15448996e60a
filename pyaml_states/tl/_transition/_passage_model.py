"""One arm's dynamics, ready to give any sample its time to leukaemia."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core import provenance, store
from ..._core.errors import InputError
from ..._core.types import Array
from ...methods.transition.ensemble import Ensemble
from ...methods.transition.passage import KnownLandscape
from ...methods.transition.visits import Visits
from .._shared.card import Entry, Row, percent_text, value_text
from .._shared.model import Call, CannotFreezeError, Model
from .._shared.samples import Samples, Slots
from .._shared.sharing import Sharing
from ._axis import Axis
from ._series import read_series
from ._stored_arms import arm_ensemble, arm_row, known_landscape, sign_of, threshold_of

_FITTED = ("c1", "c2", "c3", "c4", "c5", "alpha", "diffusion", "noise", "start_mean", "start_sd", "time_step")


@dataclass(frozen=True)
class TimeKeys:
    time: str

    def of(self, quantity: str) -> str:
        """``low``, ``high`` or ``probability``."""
        return f"{self.time}_{quantity}"

    @property
    def columns(self) -> list[str]:
        return [self.time, self.of("low"), self.of("high"), self.of("probability")]


@dataclass(frozen=True, kw_only=True, eq=False)
class PassageModel(Model, tools=("time_to_leukemia", "fit_dynamics")):
    x: str
    sign: int  # turns x so that disease lies upwards
    subject: str
    timepoint: str
    level: float
    horizon: float
    ensemble: Ensemble | None = None
    fit: dict[str, float] | None = None  # instead: a landscape that is taken as known
    recovers: bool = False  # whether leukaemia, once reached, can be left again in that landscape
    reproduces_cohort: ClassVar[bool] = False  # there, each subject has its own arm and history

    @property
    def keys(self) -> TimeKeys:
        return TimeKeys(self.name)

    @property
    def needs(self) -> tuple[str, ...]:
        return (self.x,)

    @classmethod
    def of(cls, name: str, fit: Call, arm: Any = None, level: float = 0.9, horizon: float | None = None) -> Self:
        """From a stored call of ``fit_dynamics``; by default for its disease arm."""
        params = fit["params"]
        ensemble = arm_ensemble(fit, arm)
        model = cls(
            name=name,
            trained_on=pd.Index(params["rows"]),
            x=params["x"],
            sign=sign_of(fit),
            subject=params["subject"],
            timepoint=params["timepoint"],
            level=level,
            horizon=horizon or 0,
            ensemble=ensemble,
            fit=None if ensemble else arm_row(fit, arm).reindex(_FITTED).astype(float).to_dict(),
            recovers=bool(params.get("recovers", True)),
        )
        if horizon is not None:
            return model
        return replace(model, horizon=min(float(f"{model._dynamics.typical_time():.2g}"), 1e300))

    @property
    def _dynamics(self) -> Ensemble | KnownLandscape:
        return self.ensemble or known_landscape(self.fit or {}, self.sign, recovers=self.recovers)

    @classmethod
    def load(cls, adata: AnnData, call: Call) -> Self | None:
        if call["tool"] == "time_to_leukemia":
            params = call["params"]
            fit = _fit_behind(adata, call)
            return cls.of(call["name"], fit, params.get("group"), params["level"], params["horizon"])
        # A fit from which no times were asked still gives a new sample the default ones.
        if store.results(adata, "time_to_leukemia") or call is not store.result(adata, "fit_dynamics"):
            return None
        if np.isnan(threshold_of(arm_row(call, None))):
            raise CannotFreezeError("the disease arm has no landscape")
        return cls.of("time_to_leukemia", call)

    def transform(self, samples: Samples) -> Slots:
        x = self.sign * obs.numbers(samples.adata, self.x)
        known = ~np.isnan(x)
        if samples.rows is not None:
            known &= samples.rows
        subject, time = self._history(samples.adata, known) if samples.history else self._alone(samples.adata, known)
        result = np.full((len(x), 4), np.nan)
        if known.any():
            visits = Visits(subject[known], time[known], x[known])
            result[known] = self._dynamics.summary(visits, self.level, self.horizon)
        return {"obs": dict(zip(self.keys.columns, result.T, strict=True))}

    def _alone(self, adata: AnnData, rows: Array) -> tuple[Array, Array]:
        """Each sample as its subject's only visit. Its time matters only under a schedule of dosing."""
        time = np.zeros(adata.n_obs)
        if self.ensemble is not None and len(self.ensemble.dosing):
            time = obs.numbers(adata, self.timepoint) if self.timepoint in adata.obs else time * np.nan
        if np.isnan(time[rows]).any():
            raise InputError(f"These dynamics include a dosing schedule, so every sample needs its {self.timepoint!r}.")
        return np.arange(adata.n_obs), time

    def _history(self, adata: AnnData, rows: Array) -> tuple[Array, Array]:
        axis = Axis(self.x, "high", np.where(rows, 0, np.nan), {})
        series = read_series(adata, axis, self.subject, self.timepoint, None)
        if not series.known[rows].all():
            raise InputError(f"history=True needs {self.subject!r} and {self.timepoint!r} for every sample.")
        return series.subject.codes.astype(np.int64), series.time

    def shareable(self, cohort: Sharing) -> Self:
        return self  # a few numbers on one axis, and none by gene

    @property
    def label(self) -> str:
        return "Time to leukaemia"

    def describe(self, adata: AnnData) -> list[Entry]:
        keys = self.keys
        time, low, high, probability = adata.obs.reindex(columns=keys.columns).to_numpy(float).T
        unit = clock_unit(self.timepoint)

        def duration(value: float) -> str:
            return {0: "reached", np.inf: "not expected"}.get(value) or f"{value_text(value)} {unit}"

        return [
            Row(
                part="state",
                label=self.label,
                meaning="The median time from this sample until the state counts as leukaemia, or until death.",
                values=time,
                column=keys.time,
                style=duration,
                unit=unit,
                limits=(np.where(time == 0, np.nan, low), high),
                level=self.level,
                listed=True,
            ),
            Row(
                part="state",
                label=f"Chance of leukaemia within {self.horizon:g} {unit}",
                meaning="From the same model, counted from this sample.",
                values=100 * probability,
                column=keys.of("probability"),
                style=percent_text,
                unit="%",
            ),
        ]


def clock_unit(timepoint: str) -> str:
    return obs.named_unit(timepoint) or f"units of {timepoint}"


def _fit_behind(adata: AnnData, times: Call) -> Call:
    """The fit that gave these times."""
    key = times["params"]["key"]
    fit = store.results(adata, "fit_dynamics").get(key)
    if fit is None or fit["order"] > times["order"]:
        raise provenance.stale(times, "the dynamics have been fitted again")
    return store.result(adata, "fit_dynamics", key)
