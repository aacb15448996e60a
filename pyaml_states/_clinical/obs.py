"""Columns of ``obs`` as tools need them: numbers, factors, survival outcomes, subjects and masks."""

import re
from collections import Counter
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.errors import InputError, format_names, not_found, warn
from .._core.labels import original, restored
from .._core.store import noted
from .._core.text import is_missing
from .._core.types import Array
from . import followup, patients
from .dates import day_numbers, holds_dates
from .levels import as_categories, folded, respellings
from .levels import label as label

Subject = str | Literal[False] | None
Mask: TypeAlias = str | Array | pd.Series | None
Time = str | tuple[str, ...] | list[str]


def find(name: Any, names: Any, what: str) -> Any:
    """The one of ``names`` that is meant, whatever its letter case and whatever parts its words."""
    for fold in (original, _folded, lambda text: re.sub(r"[ _.]+", " ", _folded(text))):
        matches = [other for other in names if fold(other) == fold(name)]
        if len(matches) == 1:
            return matches[0]
    raise not_found(name, what, names)


def _folded(name: Any) -> str:
    return folded(original(name))


def column(adata: AnnData, name: str) -> pd.Series:
    """A column of ``obs``; ``"fractions:GMP"`` names a column of an ``obsm`` table."""
    if pd.api.types.is_list_like(name):
        raise InputError(
            f"A column's name is needed here, not a {type(name).__name__}. Put the values in adata.obs, and name them."
        )
    if name == patients.IN_NAMES:
        return pd.Series(patients.name_stems(adata.obs_names), adata.obs_names, name=name)
    key, _, feature = str(name).partition(":")
    if name not in adata.obs and feature and key in adata.obsm:
        frame = table(adata, key)
        return frame[find(feature, frame.columns, f"column of obsm[{key!r}] named")]
    return adata.obs[find(name, adata.obs.columns, "sample column")]


def table(adata: AnnData, use: str) -> pd.DataFrame:
    if use not in adata.obsm:
        raise not_found(use, "obsm table", adata.obsm)
    found = adata.obsm[use]
    if not isinstance(found, pd.DataFrame):
        found = pd.DataFrame(np.asarray(found), index=adata.obs_names).add_prefix(f"{use}_")
    return restored(found)


def numbers(adata: AnnData, name: str) -> Array:
    """A column as floats. Differences of dates are in days."""
    return followup.finite_numbers(column(adata, name), name)


def factor(adata: AnnData, name: str, first: Any = None, keep: Array | None = None) -> pd.Categorical:
    """A column as levels, with ``first`` as the baseline. Samples outside ``keep`` are missing."""
    values = as_categories(column(adata, name))
    codes = values.cat.codes.to_numpy()
    names = [label(item).strip() for item in values.cat.categories.tolist()]
    counts: Counter[str] = Counter()
    for text, n in zip(names, np.bincount(codes[codes >= 0], minlength=len(names)).tolist(), strict=True):
        counts[text] += 0 if is_missing(text) else n
    changes = {} if name == noted(adata, "subject") else respellings(+counts, name)
    names = [changes.get(text, text) for text in names]
    if keep is not None:
        codes = np.where(keep, codes, -1)
    used = {names[code] for code in np.unique(codes[codes >= 0])}
    levels = [text for text in +counts if text in used]
    if first is not None:
        first = level_of(levels, first, name)
        levels = [first, *(level for level in levels if level != first)]
    position = {level: code for code, level in enumerate(levels)}
    recoded = np.array([*(position.get(text, -1) for text in names), -1])
    return pd.Categorical.from_codes(recoded[codes], categories=levels)


def level_of(levels: Any, wanted: Any, name: str) -> str:
    return str(find(label(wanted), list(levels), f"sample with {name!r} equal to"))


def in_levels(groups: pd.Categorical, wanted: Any, name: str) -> Array:
    """Which samples are in the level, or in any of a list of levels."""
    items = wanted if pd.api.types.is_list_like(wanted) else [wanted]
    return np.asarray(groups.isin([level_of(groups.categories, item, name) for item in items]))


def mask(adata: AnnData, mask_obs: Mask) -> Array:
    if mask_obs is None:
        return np.ones(adata.n_obs, dtype=bool)
    given = column(adata, mask_obs) if isinstance(mask_obs, str) else mask_obs
    if isinstance(given, pd.Series) and set(given.index) == set(adata.obs_names) and given.index.is_unique:
        given = given.loc[adata.obs_names]
    keep = np.array(given)
    if keep.dtype != bool or keep.shape != (adata.n_obs,):
        raise InputError(f"mask_obs must be one True or False for each of the {adata.n_obs} samples.")
    if not keep.any():
        raise InputError("mask_obs selects no sample.")
    return keep


def events(adata: AnnData, name: str, event_value: Any = None) -> Array:
    """1 for an event, 0 for none, NaN where unknown."""
    status = factor(adata, name)
    if event_value is not None:
        return np.where(status.isna(), np.nan, in_levels(status, event_value, name))
    return np.append(followup.meanings(list(status.categories), name), np.nan)[status.codes]


def time_names(time: Time) -> list[str]:
    """Stored results hold several names as an array."""
    several = isinstance(time, list | tuple | np.ndarray) and all(isinstance(name, str) for name in time)
    return list(time) if several else [time]  # type: ignore[list-item]


def _time_columns(adata: AnnData, time: Time) -> dict[str, pd.Series]:
    columns = [column(adata, name) for name in time_names(time)]
    return dict(zip(time_names(time), columns, strict=True))


def times_and_events(adata: AnnData, time: Time, event: str, event_value: Any = None) -> tuple[Array, Array]:
    """Each with its own gaps, for saying why a sample has no outcome."""
    status = events(adata, event, event_value)
    columns = _time_columns(adata, time)
    times = followup.times(columns, status)
    followup.check_both_kinds_remain(list(columns), event, times, status)
    if (times < 0).any():
        mend = "Correct or empty those times." if (times > 0).any() else "Of dates, the start comes first."
        raise InputError(
            f"The time in {format_names(columns)} is negative for {format_names(adata.obs_names[times < 0])}. {mend}"
        )
    return times, status


def outcome(adata: AnnData, time: Time, event: str, event_value: Any = None) -> tuple[Array, Array]:
    """Times and events, both NaN where either is unknown.

    ``time`` is a column of durations, or two (the event's, then last follow-up's), or the dates of the start and the
    end, or of the start, the event and last follow-up. Dates give days.
    """
    times, status = times_and_events(adata, time, event, event_value)
    unknown = np.isnan(times) | np.isnan(status)
    return np.where(unknown, np.nan, times), np.where(unknown, np.nan, status)


def is_from_dates(adata: AnnData, time: Time) -> bool:
    """Whether ``time`` comes from dates or their differences, and so is in days whatever its name."""
    columns = _time_columns(adata, time)
    return followup.are_dates(columns) or all(column.dtype.kind == "m" for column in columns.values())


def since_start(adata: AnnData, name: str, time: Time) -> Array:
    """When something happened, on the axis of ``time``: a column of durations as it is, and dates from the start's."""
    values = column(adata, name)
    if not holds_dates(values):
        return numbers(adata, name)
    columns = _time_columns(adata, time)
    if not followup.are_dates(columns):
        raise InputError(f"Column {name!r} holds dates, so time must be dates too, the start's first.")
    days = dict(zip(columns | {name: values}, day_numbers(columns | {name: values}), strict=True))
    return days[name] - days[next(iter(columns))]


def subject_column(obs: pd.DataFrame) -> str | None:
    """The column that names the patient, by its name or by what repeats along with it."""
    named = patients.named_column(obs)
    if named is not None and patients.has_repeats(obs[named]):
        return named
    return patients.repeating_column(obs) or named


def subjects(
    adata: AnnData, subject: Subject, keep: Array, outcome: tuple[Array, Array] | None = None
) -> tuple[str | None, Array | None]:
    """The subject column and a code per kept sample, or two Nones if the samples are independent.

    With ``subject=None`` the column that :func:`io.read` recorded is used, or else one is looked for as it would.
    ``False`` counts every sample on its own. An ``outcome`` (times and events) that repeats can show the column too.
    """
    if subject is False:
        return None, None
    name = subject if subject is not None else _usual_subject(adata, keep, outcome)
    if name is None:
        return None, None
    codes = patients.id_codes(column(adata, name))[keep].astype(np.int64)
    codes[codes < 0] = codes.max(initial=0) + 1 + np.arange((codes < 0).sum())
    distinct, codes = np.unique(codes, return_inverse=True)
    return (str(name), codes) if subject or len(distinct) < len(codes) else (None, None)


def _usual_subject(adata: AnnData, keep: Array, outcome: tuple[Array, Array] | None) -> str | None:
    recorded = noted(adata, "subject")
    if recorded in adata.obs:
        return str(recorded)
    guess = subject_column(adata.obs)
    if guess is None and patients.in_names(adata.obs):
        guess = patients.IN_NAMES
    if guess is None and outcome is not None:
        times, status = outcome
        guess = patients.repeating_column(adata.obs, times) or patients.column_sharing_status(adata.obs, status)
    if guess is None or not patients.has_repeats(column(adata, guess)[keep]):
        return None
    warn(f"Samples that share a value of {guess!r} are taken to be one patient's. If not, pass subject=False.")
    return guess
