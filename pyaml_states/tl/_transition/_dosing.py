"""When each subject was treated: by its arm's schedule, from a table, or from columns of ``obs``."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core.errors import InputError, format_names
from ..._core.types import Array
from ...methods.transition.visits import NO_DOSING

Periods = Sequence[float | None] | Sequence[Sequence[float | None]]
GivenDosing: TypeAlias = Mapping[Any, Periods] | Periods | pd.DataFrame | str | Sequence[str]

_NUMBER = r"-?\d+(?:\.\d+)?"
_PERIOD = re.compile(rf"\s*({_NUMBER})\s*[-–]\s*({_NUMBER})?\s*")


def read_periods(periods: Periods | Array | None) -> Array:
    """Rows of start and stop, in order and with overlaps merged. A stop of None means that dosing went on."""
    refusal = InputError(f"Dosing must be (start, stop), or a list of them, with each stop the later; not {periods!r}.")
    try:
        given = np.array([] if periods is None else periods, dtype=float, ndmin=2)
    except (TypeError, ValueError):
        raise refusal from None
    if given.size == 0:
        return NO_DOSING
    if given.shape[1:] != (2,):
        raise refusal
    given[np.isnan(given[:, 1]), 1] = np.inf
    if not (np.isfinite(given[:, 0]) & (given[:, 1] > given[:, 0])).all():
        raise refusal
    merged: list[list[float]] = []
    for start, stop in sorted(given.tolist()):
        if merged and start <= merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], stop)
        else:
            merged.append([start, stop])
    return np.array(merged)


def parse_periods(text: str) -> list[tuple[float, float]] | None:
    """From a text such as ``6-10, 14-``; None if it is not one."""
    periods = []
    for part in re.split("[,;]", text):
        match = _PERIOD.fullmatch(part)
        if match is None or float(match[2] or "inf") <= float(match[1]):
            return None
        periods.append((float(match[1]), float(match[2] or "inf")))
    return periods


def periods_text(periods: Array) -> str:
    return ", ".join(f"{start:g} to {stop:g}".replace("to inf", "on") for start, stop in periods)


@dataclass(frozen=True)
class Dosing:
    """The periods come from one of the first three fields."""

    by_arm: pd.DataFrame | None = None  # arm, start and stop
    # Subject, start and stop. A reference names no subject, so it does not save them.
    by_subject: pd.DataFrame | None = field(default=None, metadata={"saved": False})
    columns: tuple[str, ...] = ()  # one with periods as text, or a start and a stop
    treatment_start: str = ""  # the column from whose time each subject's periods count

    @classmethod
    def given(
        cls,
        dosing: GivenDosing | None,
        treatment_start: str | None,
        subject: str,
        arms: Iterable[str],
        *,
        for_all: bool = False,
    ) -> Self:
        """Bare periods are for every arm if there is only one, if they count from a start, or with ``for_all``."""
        start = treatment_start or ""
        if dosing is None and start:
            raise InputError("treatment_start needs dosing too, counted from that start: dosing=(0, 1), for example.")
        if dosing is None:
            return cls()
        if isinstance(dosing, pd.DataFrame):
            return cls(by_subject=_subjects_table(dosing, subject), treatment_start=start)
        names = [dosing] if isinstance(dosing, str) else dosing
        if isinstance(names, list | tuple) and len(names) in (1, 2) and all(isinstance(name, str) for name in names):
            return cls(columns=tuple(map(str, names)), treatment_start=start)
        arms = list(arms)
        if not isinstance(dosing, Mapping):
            if len(arms) > 1 and not (start or for_all):
                raise InputError(
                    f"There are several arms, so say which was treated: dosing={{{arms[-1]!r}: {dosing!r}}}."
                )
            dosing = dict.fromkeys(arms, dosing)  # type: ignore[arg-type]
        periods = {obs.level_of(arms, arm, "the arms"): read_periods(given) for arm, given in dosing.items()}
        return cls(by_arm=periods_table(periods, "arm"), treatment_start=start)

    @classmethod
    def stored(cls, call: Mapping[str, Any]) -> Self:
        params = call["params"]
        columns = tuple(map(str, params.get("dosing_columns", ())))
        return cls(call.get("dosing"), call.get("dosing_by_subject"), columns, str(params.get("treatment_start", "")))

    @property
    def reads(self) -> list[str]:
        return [name for name in (*self.columns, self.treatment_start) if name]

    def of_arm(self, arm: str) -> Array:
        """The periods that all its subjects have on the study's clock, if there are such."""
        return NO_DOSING if self.treatment_start else _periods_by(self.by_arm, "arm").get(arm, NO_DOSING)

    def of_subjects(self, adata: AnnData, subject: pd.Categorical, arm: pd.Categorical) -> dict[int, Array]:
        """The periods of each treated subject, by its code, on the clock of the visits."""
        if self.columns:
            by_name = _periods_by(self._from_columns(adata, subject), "subject")
        elif self.by_subject is not None:
            by_name = _periods_by(self.by_subject, "subject")
        else:
            by_arm = _periods_by(self.by_arm, "arm")
            pairs = pd.DataFrame({"subject": subject, "arm": arm}).dropna().drop_duplicates().to_numpy()
            by_name = {name: by_arm[own] for name, own in pairs if own in by_arm}
        if self.treatment_start:
            starts = _starts(adata, self.treatment_start, subject)
            by_name = {name: periods + starts[name] for name, periods in by_name.items() if name in starts}
        return {code: by_name[name] for code, name in enumerate(subject.categories) if name in by_name}

    def _from_columns(self, adata: AnnData, subject: pd.Categorical) -> pd.DataFrame:
        """A period may stand in any of a subject's rows, and each row may have another."""
        if len(self.columns) == 2:
            start, stop = (obs.numbers(adata, name, as_given=True) for name in self.columns)
            table = pd.DataFrame({"subject": subject, "start": start, "stop": stop})
            return table.dropna(subset=["start", "stop"], how="all").drop_duplicates()
        rows = []
        texts = pd.DataFrame({"subject": subject, "text": obs.factor(adata, self.columns[0])})
        for name, text in texts.dropna().drop_duplicates().to_numpy():
            periods = parse_periods(text)
            if periods is None:
                raise InputError(
                    f"The dosing column {self.columns[0]!r} has {text!r} for {name!r}. It must hold periods such as "
                    "'6-10, 14-18', and be empty for the untreated. If it holds each subject's first day of "
                    "treatment, give it as treatment_start, with the periods from then on as dosing."
                )
            rows += [(name, *period) for period in periods]
        return pd.DataFrame(rows, columns=["subject", "start", "stop"])


def _subjects_table(table: pd.DataFrame, subject: str) -> pd.DataFrame:
    if table.index.name in (subject, "subject"):
        table = table.reset_index()
    table = table.rename(columns={subject: "subject"}).rename(columns=lambda name: str(name).strip().lower())
    if not {"subject", "start", "stop"} <= set(table.columns):
        raise InputError(
            f"A table of dosing needs the columns {subject!r}, 'start' and 'stop', with a row for each period. This "
            f"one has {format_names(table.columns)}."
        )
    table = table[["subject", "start", "stop"]].dropna(subset=["start", "stop"], how="all")
    table = table.assign(subject=table["subject"].map(obs.label))
    return periods_table(_periods_by(table, "subject"), "subject")


def _starts(adata: AnnData, column: str, subject: pd.Categorical) -> pd.Series:
    """A subject's start may stand in any of its rows. One without any is untreated."""
    starts = pd.Series(obs.numbers(adata, column, as_given=True)).groupby(subject, observed=True)
    several = starts.nunique() > 1
    if several.any():
        raise InputError(
            f"Subjects {format_names(several.index[several])} have several values of {column!r}. Give each the one "
            "time at which its treatment began."
        )
    return starts.first().dropna()


def _periods_by(table: pd.DataFrame | None, column: str) -> dict[str, Array]:
    found = {}
    for name, rows in [] if table is None else table.groupby(column, observed=True):
        try:
            found[str(name)] = read_periods(rows[["start", "stop"]].to_numpy().tolist())
        except InputError as cause:
            raise InputError(f"For the {column} {name!r}: {cause}") from None
    return found


def periods_table(periods: Mapping[str, Array], column: str) -> pd.DataFrame | None:
    rows = [(name, start, stop) for name, own in periods.items() for start, stop in own]
    return pd.DataFrame(rows, columns=[column, "start", "stop"]) if rows else None
