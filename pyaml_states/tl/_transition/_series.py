"""A time series as the dynamics tools need it: visits, arms and deaths."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core.errors import InputError, format_names, warn
from ..._core.types import Array
from ...methods.transition.visits import Visits
from ._axis import Axis
from ._dosing import Dosing

ALL = "all"
ROUNDING = 0.25  # a death may be recorded this share of the usual gap before the last visit


@dataclass(frozen=True)
class Series:
    subject: pd.Categorical
    time: Array
    rising: Array
    arm: pd.Categorical
    known: Array  # samples with a subject, a time and a state
    end: Array  # when the subject died or was last known to live; NaN if that is not given
    died: Array
    dosing: dict[int, Array] = field(default_factory=dict)  # each treated subject's periods, by its code

    def visits(self, rows: Array) -> Visits:
        """A subject whose last visit is not among ``rows`` is followed no further than they go."""
        codes = self.subject.codes.astype(np.int64)
        whole = np.isin(codes, codes[rows & self.is_last()])
        return Visits(
            codes[rows],
            self.time[rows],
            self.rising[rows],
            end=np.where(whole, self.end, np.nan)[rows],
            died=(whole & self.died)[rows],
            dosing=self.dosing,
        )

    def until_treatment(self, rows: Array) -> Visits:
        """The treated subjects' visits up to their first dose, with a last one at that time, unmeasured if need be."""
        start = self.treatment_start()
        table = pd.DataFrame({"code": self.subject.codes, "time": self.time, "x": self.rising, "start": start})
        table = table[rows & (self.time <= start) & np.isfinite(start)]
        table = pd.concat([table, table.assign(time=table["start"], x=np.nan)]).drop_duplicates(["code", "time"])
        codes = table["code"].to_numpy(np.int64)
        return Visits(codes, table["time"].to_numpy(), table["x"].to_numpy(), dosing=self.dosing)

    def treatment_start(self) -> Array:
        """Of each sample's subject; infinite if it was never treated."""
        starts = {code: periods[0, 0] for code, periods in self.dosing.items()}
        return pd.Series(starts, dtype=float).reindex(self.subject.codes, fill_value=np.inf).to_numpy()

    def dosing_of(self, arm: str) -> list[Array]:
        """The periods of each of its treated subjects."""
        return [self.dosing[code] for code in np.unique(self.subject.codes[self.of_arm(arm)]) if code in self.dosing]

    @property
    def treated_arms(self) -> list[str]:
        return [arm for arm in self.arm.categories if self.dosing_of(arm)]

    def of_arm(self, arm: str) -> Array:
        return self.known & (self.arm == arm)

    def last_time(self) -> Array:
        return pd.Series(self.time).where(self.known).groupby(self.subject.codes).transform("max").to_numpy()

    def is_last(self) -> Array:
        return self.time == self.last_time()


def read_series(
    adata: AnnData, axis: Axis, subject: str, timepoint: str, groupby: str | None, *, last_label: bool = False
) -> Series:
    """A visit without a label is in its subject's arm.

    ``last_label`` puts a subject whose label changes, as from healthy to ill, in the arm of its last visit.
    """
    who = obs.factor(adata, subject)
    time = obs.numbers(adata, timepoint, as_given=True)  # week −1 is a visit like any other
    known = who.notna() & ~np.isnan(time) & ~np.isnan(axis.rising)
    if not known.any():
        raise InputError(f"No sample has {subject!r}, {timepoint!r} and {axis.name!r} all filled in.")
    arm = pd.Categorical([ALL]).repeat(adata.n_obs) if groupby is None else obs.factor(adata, groupby)
    series = Series(who, time, axis.rising, arm, known, np.full(adata.n_obs, np.nan), np.zeros(adata.n_obs, bool))
    visits = series.visits(known)
    if (repeated := ~visits.first & (visits.gap == 0)).any():
        cases = (
            f"{who.categories[code]} at {t:g}"
            for code, t in zip(visits.subject[repeated], visits.time[repeated], strict=True)
        )
        raise InputError(
            f"Repeated timepoints: a subject has two samples at one {timepoint!r} ({format_names(cases)}). Keep one, "
            "or average them."
        )
    codes = arm.codes[known][visits.order]
    final = pd.Series(codes).where(codes >= 0).groupby(visits.subject).transform("last").fillna(-1).to_numpy(int)
    if (changed := (codes != final) & (codes >= 0)).any() and not last_label:
        raise InputError(
            f"Subjects {format_names(who.categories[np.unique(visits.subject[changed])])} change their {groupby!r}. "
            "Each must stay in one arm."
        )
    arm = arm.copy()
    arm[known] = pd.Categorical.from_codes(visits.unsorted(final), dtype=arm.dtype)
    return replace(series, arm=arm)


def with_dosing(adata: AnnData, series: Series, dosing: Dosing) -> Series:
    return replace(series, dosing=dosing.of_subjects(adata, series.subject, series.arm))


def with_deaths(adata: AnnData, series: Series, time: str | None, event: str | None, event_value: Any) -> Series:
    """A subject's death may stand in any of its rows. One that lived needs no time: it is then its last visit's."""
    if time is None and event is None:
        return series
    if time is None or event is None:
        raise InputError("Give both time and event, or neither.")
    status = obs.events(adata, event, event_value)
    died = _per_subject(series, status, "max") == 1
    # Rows written at a visit say that the subject was alive then; only those of its final status are read.
    given = np.where(status == died, obs.numbers(adata, time), np.nan)
    end = _per_subject(series, given, "max")
    last = series.last_time()
    visits = series.visits(series.known)
    tolerance = 0 if visits.first.all() else ROUNDING * visits.usual_gap
    faults = {
        f"died, but have no {time!r}. Fill it in": died & np.isnan(end),
        f"have several values of {time!r}. Give each one time of death": died
        & (end - _per_subject(series, given, "min") > tolerance),
        f"have samples after their death in {time!r}. It must be on the clock of the timepoints": died
        & (end < last - tolerance),
    }
    for fault, rows in faults.items():
        if (rows & series.known).any():
            raise InputError(f"Subjects {format_names(series.subject[rows & series.known].unique())} {fault}.")
    length = np.ptp(series.time[series.known])
    if (late := died & series.known).any() and np.median((end - last)[late]) > length > 0:
        warn(f"Most deaths in {time!r} come long after the last visit. Check that it has the timepoints' unit.")
    return replace(series, end=np.maximum(end, last), died=died)


def _per_subject(series: Series, values: Array, summary: str) -> Array:
    return pd.Series(values).groupby(series.subject.codes).transform(summary).to_numpy()
