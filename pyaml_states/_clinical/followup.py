"""Survival times and statuses, from the columns that tables hold them in."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from .._core.errors import InputError, format_names
from .._core.text import to_numbers
from .._core.types import Array
from .dates import day_numbers, far_from_zero, holds_dates, holds_years

_EVENT = {"1", "true", "t", "yes", "y", "dead", "deceased", "died", "death", "event", "relapse", "relapsed", "recurred",
          "progressed", "recurred/progressed", "progression"}  # fmt: skip
_NO_EVENT = {"0", "false", "f", "no", "n", "alive", "living", "censored", "censor", "diseasefree", "disease free",
             "no event", "no relapse"}  # fmt: skip
_TIME_FORMS = (
    "time is one column of durations; or two, the time of the event and that of last follow-up; or the dates of the "
    "start and the end; or the dates of the start, the event and last follow-up (--time A,B on the command line)."
)
_MIN_LOST = 3
_CODES = [sign * (10**digits - 1) for sign in (-1, 1) for digits in range(2, 8) if (sign, digits) != (1, 2)]


def meanings(levels: Sequence[str], name: str) -> list[float]:
    """1 for each level that means an event, and 0 for each that means none."""
    words = [re.sub(r"^[01]\s*:\s*", "", level).casefold() for level in levels]
    found = [_meaning(level, word) for level, word in zip(levels, words, strict=True)]
    if np.isnan(found).any():
        raise InputError(
            f"Column {name!r} holds {format_names(levels, 8)}, and it is not clear which means an event. Name it with "
            "event_value (--event-value on the command line)."
        )
    names_the_living = re.search(
        r"censor|(?<![a-z])cens(?![a-z])|cnsr|alive|living|surviv(ed|or|ing)", name, re.I
    ) and not re.search("dead|death", name, re.I)
    if names_the_living and set(words) <= {"0", "1", "true", "false", "yes", "no", "t", "f", "y", "n"}:
        raise InputError(
            f"By its name, column {name!r} may mark the samples without an event. Name the event with event_value "
            "(--event-value)."
        )
    return found


def _meaning(level: str, word: str) -> float:
    if word in _EVENT:
        return 1.0
    if word in _NO_EVENT:
        return 0.0
    return float(level[0]) if re.match(r"[01]\s*:", level) else np.nan


def finite_numbers(column: pd.Series, name: str) -> Array:
    values, bad = to_numbers(column)
    if len(bad) and holds_dates(column):
        raise InputError(
            f"Column {name!r} must hold numbers, but it has dates. Subtract the date that they count from."
        )
    if len(bad):
        raise InputError(
            f"Column {name!r} must hold numbers, but it has {format_names(bad.unique())}. Correct or empty those cells."
        )
    numbers = np.where(np.isinf(values), np.nan, values)
    check_no_codes(numbers, name)
    return numbers


def check_no_codes(values: Array, name: str) -> None:
    """Refuse −99, 9999 and the like, which stand for "unknown" where they lie far from all the other values."""
    coded = np.isin(values, _CODES)
    for code in np.unique(values[coded]):
        others = values[~coded & ~np.isnan(values)]
        if len(others) >= 3 * _MIN_LOST and (code < 0 <= others.min() or abs(code) > 3 * np.abs(others).max()):
            raise InputError(
                f"Column {name!r} has {code:g} in {(values == code).sum()} rows, far from its other values, so that "
                "looks like a code for a missing value. Empty those cells."
            )


def are_dates(columns: Mapping[str, pd.Series]) -> bool:
    """Whether the time's columns are dates; they must be so all, or none."""
    if not 1 <= len(columns) <= 3:
        raise InputError(_TIME_FORMS)
    dated = [name for name, column in columns.items() if holds_dates(column)]
    # A column of deaths may have too few cells to show what it holds.
    others = [name for name, column in columns.items() if name not in dated and to_numbers(column)[0].count() >= 3]
    if dated and (others or len(columns) == 1):
        raise InputError(f"Column {dated[0]!r} holds dates, which are not durations. {_TIME_FORMS}")
    if len(columns) == 3 and not dated:
        raise InputError(f"{format_names(columns)} are not dates. {_TIME_FORMS}")
    return bool(dated)


def times(columns: Mapping[str, pd.Series], status: Array) -> Array:
    """Each sample's time: in days if it comes from dates, or else in the columns' unit."""
    if are_dates(columns):
        start, *ends = day_numbers(columns)
        return np.where(status == 1, ends[0], ends[-1]) - start
    values = [finite_numbers(column, name) for name, column in columns.items()]
    for name, own in zip(columns, values, strict=True):
        if holds_years(own):
            raise InputError(f"Column {name!r} holds calendar years, which are not durations. {_TIME_FORMS}")
        if far_from_zero(own):
            raise InputError(
                f"Column {name!r} runs from {np.nanmin(own):.15g} to {np.nanmax(own):.15g}, so it holds dates or ages, "
                "which are not durations. Subtract the start, or write the dates as YYYY-MM-DD."
            )
    if len(values) == 2:
        _check_first_is_of_events(list(columns), values[0], values[1], status)
    return np.where(status == 1, values[0], values[-1])


def _check_first_is_of_events(names: list[str], first: Array, second: Array, status: Array) -> None:
    """Two columns of numbers that are a start and an end would otherwise pass for death and follow-up."""
    unexpected = first[(status == 0) & ~np.isnan(first) & ~np.isnan(second) & (first != second)]
    varied = len(np.unique(unexpected)) >= _MIN_LOST
    if len(unexpected) > 0.5 * (status == 0).sum() and (varied or np.nanmax(first) == 0):
        raise InputError(
            f"Column {names[0]!r} is taken for the time of the event, but most samples without an event have one too. "
            f"If it is the start, subtract it from {names[1]!r}. {_TIME_FORMS}"
        )


def check_both_kinds_remain(names: Sequence[str], event: str, time: Array, status: Array) -> None:
    """Refuse columns that would drop everyone with an event, or everyone without."""
    lost = np.isnan(time)
    for kind, word in ((0, "without"), (1, "with")):
        if (status == kind).sum() >= _MIN_LOST and lost[status == kind].all() and not lost[status == 1 - kind].all():
            raise InputError(
                f"The time in {format_names(names)} is empty for every sample {word} an event, so all of those would "
                "be left out. If death and follow-up times stand in two columns, pass both, in this order: "
                "time=('days_to_death', 'days_to_last_followup'), or --time A,B. Dates need the start's column first."
            )
    zero = time == 0
    if (
        (status == 1).sum() >= 2 * _MIN_LOST
        and zero[status == 1].mean() > 0.8
        and zero[status == 0].sum() < 0.2 * (status == 0).sum()
    ):
        raise InputError(
            f"The time in {format_names(names)} is 0 for nearly every sample with an event, so it "
            "looks like last follow-up alone. Pass both: time=('days_to_death', 'days_to_last_followup')."
        )
    unmarked = ~lost & np.isnan(status)
    if unmarked.sum() >= max(_MIN_LOST, 0.2 * (~lost).sum()) and (status == 1).any() and not (status == 0).any():
        raise InputError(
            f"Column {event!r} marks only events, and is empty for {unmarked.sum()} samples that have a time. If those "
            "had no event, say so in the column; leaving them out would make survival look worse than it is."
        )
