"""Survival times and statuses, the samples that they are for, and what only happens during follow-up."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.errors import InputError, format_names
from .._core.labels import folded, original
from .._core.types import Array
from . import dates, record, roles
from . import words as known
from .columns import advice, as_levels, as_numbers, label, level_codes, risk_rank, words

Time = str | tuple[str, ...] | list[str]
DAYS_IN = {"days": 1.0, "weeks": 7.0, "months": 30.4375, "years": 365.25}
_TIME_FORMS = (
    "time is one column of durations; or two, the time of the event and that of last follow-up; or the dates of the "
    "start and the end; or the dates of the start, the event and last follow-up (--time A,B on the command line)."
)
_MIN_LOST = 3


def _meaning(level: str) -> float:
    """1 for a level that says that the event came, 0 for one that says that it did not, and else NaN."""
    if known.NO_EVENT.search(words(level)):  # as in "no event"; but "dead without relapse" says both
        return np.nan if known.DEATH.search(words(level)) else 0.0
    if known.EVENT.search(words(level)):
        return 1.0
    return float(level[0]) if re.match(r"[01]\s*:", level) else np.nan


def _status(adata: AnnData, name: str, event_value: Any, rows: Array | None, ask: bool = True) -> tuple[Array, str]:
    """The status, and what its direction rests on: "answer", "words", or for 0 and 1 only "convention"."""
    values, entry = record.read(adata, name)
    if ask:  # naming the event would make a 9 for unknown count as censored
        record.put_question(values, entry, rows)
    if event_value is None:
        event_value = record.declarations(adata).get(original(values.name), {}).get("event_value")
    if event_value is not None:
        status = as_levels(values, entry)
        return np.where(status.isna(), np.nan, record.in_levels(status, event_value, name)), "answer"
    codes, levels = level_codes(values, entry, rows)
    keys = {folded(level) for level in levels}
    basis = "words"
    if keys <= known.YES | known.NO | {"t", "f"}:
        found = [float(folded(level) in known.YES | {"t"}) for level in levels]
        if ask and not _names_event(name, levels):
            if not keys <= {"0", "1"}:
                raise _which_event(name, levels, "its name does not say whether yes is the event")
            basis = "convention"
    else:
        found = [_meaning(level) for level in levels]
    if np.isnan(found).any() or (ask and len(set(found)) < len(found)):
        raise _which_event(name, levels, "it is not clear which means an event")
    return np.array([*found, np.nan])[codes], basis


def _names_event(name: str, levels: Sequence[str]) -> bool:
    """Whether the name says that yes is the event. Any unknown word may deny that, as in "ohne Ereignis"."""
    title = re.sub(r"\w+ free survival", "efs", words(name))  # "event-free survival event" is an event
    if known.NO_EVENT.search(title) and not known.DEATH.search(title):
        raise _which_event(name, levels, "by its name it may mark the samples without an event")
    is_coded = set(map(folded, levels)) <= {"0", "1", "true", "false", "t", "f"}
    says_event = known.EVENT.search(title) or (is_coded and known.STATUS.search(title))
    for pattern in (known.EVENT, known.STATUS, known.NEUTRAL):
        title = pattern.sub("", title)
    return bool(says_event) and not title.strip()


def _which_event(name: str, levels: Sequence[str], cause: str) -> InputError:
    message = f"Column {name!r} holds {format_names(levels, 8)}, and {cause}. Name the event with event_value "
    message += f"(--event-value on the command line), or once for all tools: {advice(name, 'event_value', 'VALUE')}."
    if len(levels) > 2:
        message += f" The rest count as censored, so declare one that means unknown: {advice(name, 'missing', 'CODE')}."
    return InputError(message)


def events(adata: AnnData, name: str, event_value: Any = None, rows: Array | None = None) -> Array:
    """1 for an event, 0 for none, NaN where unknown. Only the cells in ``rows`` must be clear."""
    return _status(adata, name, event_value, rows)[0]


def _doubt(times: Array, status: Array, basis: str) -> str:
    """An event cuts follow-up short, so those who had one have the shorter times, or at least not the longer."""
    usable = (times >= 0) & ~np.isnan(status)
    died = status[usable] == 1
    n_pairs = died.sum() * (~died).sum()
    z = longer = 0.0
    if n_pairs:  # Mann and Whitney's test
        ended = np.sort(times[usable][died])
        censored = np.sort(times[usable][~died])
        shorter = censored.searchsorted(ended, "left") + censored.searchsorted(ended, "right")  # a tie counts once
        longer = shorter.sum() / (2 * n_pairs)
        z = (longer - 0.5) / np.sqrt((len(died) + 1) / (12 * n_pairs))
    # Overruling a name takes more evidence (p < 0.0005) than standing in for one (p < 0.005), and neither is a trifle.
    if z > 3.29 and longer > 0.65:
        return "the samples that would have the event have clearly the longer times"
    if basis == "convention" and not (z < -2.58 and longer < 0.35):
        return "neither its name nor the times show that 1 is the event"
    return ""


def time_names(time: Time) -> list[str]:
    """Stored results hold several names as an array."""
    several = isinstance(time, list | tuple | np.ndarray | pd.Index) and all(isinstance(name, str) for name in time)
    return list(time) if several else [time]  # type: ignore[list-item]


def _dates(adata: AnnData, name: str) -> pd.Series | None:
    """The column's cells if they are dates, also as numbers such as 20190315."""
    values, entry = record.read(adata, name)
    if entry.kind == "date":
        return pd.Series(as_levels(values, entry)).astype(object)
    amounts = as_numbers(values, entry)
    # No duration has a median of 27 years in days, so smaller numbers need no second look.
    large = np.count_nonzero(amounts >= 10_000)
    if not large or large < np.count_nonzero(amounts < 10_000):
        return None
    return pd.Series(amounts) if dates.are_counted(pd.Series(amounts)) else None


def _date_columns(adata: AnnData, time: Time) -> dict[str, pd.Series]:
    """The time's columns if they are dates, which they must be all, or none."""
    found = {name: _dates(adata, name) for name in time_names(time)}
    dated = {name: cells for name, cells in found.items() if cells is not None}
    if not 1 <= len(found) <= 3 or (len(found) == 3 and not dated):
        raise InputError(f"{format_names(found)} are not what is needed. {_TIME_FORMS}")
    if not dated:
        return {}
    # A column of deaths may have too few cells to show what it holds.
    others = {name: pd.Series(as_numbers(*record.read(adata, name))) for name in found if name not in dated}
    if len(found) == 1 or any(cells.count() >= _MIN_LOST for cells in others.values()):
        raise InputError(f"Column {next(iter(dated))!r} holds dates, which are not durations. {_TIME_FORMS}")
    return {name: (dated | others)[name] for name in found}


def _times(adata: AnnData, time: Time, status: Array, rows: Array) -> Array:
    """Each sample's time: in days if it comes from dates, or else in the columns' unit."""
    if dated := _date_columns(adata, time):
        start, *ends = dates.day_numbers(dated, rows)
        return np.where(status == 1, ends[0], ends[-1]) - start
    names = time_names(time)
    values = [record.numbers(adata, name, rows) for name in names]
    for name, own in zip(names, values, strict=True):
        own = own[~np.isnan(own)]
        is_years = len(own) >= 2 * _MIN_LOST and own.min() >= 1950 and own.max() <= 2050
        # Some durations in a cohort are short, in any unit.
        if is_years or (len(own) >= 3 * _MIN_LOST and own.min() > max(3000, 0.3 * own.max())):
            raise InputError(
                f"Column {name!r} runs from {own.min():.15g} to {own.max():.15g}, so it holds calendar years, ages or "
                "dates, which are not durations. Subtract the start, or write the dates as YYYY-MM-DD."
            )
    # A start and an end would otherwise pass for death and follow-up.
    unexpected = values[0][(status == 0) & (np.abs(values[0] - values[-1]) > 0)]
    if len(unexpected) > 0.5 * (status == 0).sum() and (len(set(unexpected)) >= _MIN_LOST or not np.nanmax(values[0])):
        raise InputError(
            f"Column {names[0]!r} is taken for the time of the event, but most samples without an event have one too. "
            f"If it is the start, subtract it from {names[1]!r}. {_TIME_FORMS}"
        )
    return np.where(status == 1, values[0], values[-1])


def _check_both_kinds_remain(where: str, event: str, time: Array, status: Array) -> None:
    """Refuse columns that would drop everyone with an event, or everyone without."""
    lost = np.isnan(time)
    both = "If death and follow-up times stand in two columns, pass both, in this order: "
    both += "time=('days_to_death', 'days_to_last_followup'), or --time A,B. Dates need the start's column first."
    for kind, word in ((0, "without"), (1, "with")):
        if (status == kind).sum() >= _MIN_LOST and lost[status == kind].all() and not lost[status == 1 - kind].all():
            raise InputError(f"The time in {where} is empty for every sample {word} an event. {both}")
    zero, died = time == 0, status == 1
    if died.sum() >= 2 * _MIN_LOST and zero[died].mean() > 0.8 and zero[status == 0].sum() < 0.2 * (status == 0).sum():
        raise InputError(f"The time in {where} is 0 for nearly every event, so it is last follow-up alone. {both}")
    unmarked = ~lost & np.isnan(status)
    if unmarked.sum() >= max(_MIN_LOST, 0.2 * (~lost).sum()) and died.any() and not (status == 0).any():
        raise InputError(
            f"Column {event!r} marks only events, and is empty for {unmarked.sum()} samples that have a time. If those "
            "had no event, say so in the column; leaving them out would make survival look worse than it is."
        )


def times_and_events(
    adata: AnnData, time: Time, event: str, event_value: Any = None, rows: Array | None = None, *, ask: bool = True
) -> tuple[Array, Array]:
    """Each with its own gaps, for saying why a sample has no outcome. Both are missing outside ``rows``."""
    rows = record.mask(adata, None) if rows is None else rows
    status, basis = _status(adata, event, event_value, rows, ask)
    times = np.where(rows, _times(adata, time, status, rows), np.nan)
    where = format_names(time_names(time))
    _check_both_kinds_remain(where, event, times[rows], status[rows])
    if (times < 0).any():
        mend = "Correct or empty those times." if (times > 0).any() else "Of dates, the start comes first."
        raise InputError(f"The time in {where} is negative for {format_names(adata.obs_names[times < 0])}. {mend}")
    if ask and basis != "answer":
        # The whole column shows its direction better than a subset does.
        meanings = status if rows.all() else _by_level(record.factor(adata, event), status, rows)
        everyone = as_numbers(*record.read(adata, time)) if isinstance(time, str) else times
        if _doubt(everyone, meanings, basis):
            if patient := record.usual_subject(adata, record.record(adata), (times, status)):
                # Each patient is one piece of evidence.
                repeats = roles.pairs(roles.id_codes(*record.read(adata, patient)))[1]
                everyone = np.where(np.isin(np.arange(len(rows)), repeats), np.nan, everyone)
            if cause := _doubt(everyone, meanings, basis):
                raise _which_event(event, record.factor(adata, event).categories, cause)
    return times, np.where(rows, status, np.nan)


def _by_level(groups: pd.Categorical, status: Array, rows: Array) -> Array:
    """For every sample, the status that its level has among ``rows``."""
    meaning = np.full(len(groups.categories) + 1, np.nan)
    meaning[groups.codes[rows]] = status[rows]
    return meaning[groups.codes]


def outcome(
    adata: AnnData, time: Time, event: str, event_value: Any = None, rows: Array | None = None
) -> tuple[Array, Array]:
    """Times and events, both NaN where either is unknown."""
    times, status = times_and_events(adata, time, event, event_value, rows)
    unknown = np.isnan(times) | np.isnan(status)
    return np.where(unknown, np.nan, times), np.where(unknown, np.nan, status)


def patients(
    adata: AnnData, subject: record.Subject, times: Array, status: Array, rows: Array, *, as_stored: bool = False
) -> tuple[str | None, dict[str, Array]]:
    """The patient's column, if there is one; and by reason, the samples among ``rows`` that are not baseline ones."""
    if subject is False:
        return None, {}
    table = record.record(adata)
    name = record.usual_subject(adata, table, (times, status)) if subject is None else subject
    name = record.subject_codes(adata, name, np.ones(len(rows), dtype=bool), was_named=subject is not None)[0]
    return name, {} if as_stored else _later_samples(adata, table, name, times, rows)


def _later_samples(
    adata: AnnData, table: roles.Table, patient: str | None, times: Array, rows: Array, ask: bool = True
) -> dict[str, Array]:
    """The samples among ``rows`` that are not their patient's one baseline sample, by reason.

    Where a patient's samples have different times, each counts from its own day, and all of them stay.
    """
    declared = record.declarations(adata)
    codes = roles.id_codes(*record.read(adata, patient)) if patient else np.full(adata.n_obs, -1)
    first, again = roles.pairs(np.where(np.isnan(times), -1, codes))
    is_shared = len(first) > 0 and np.mean(times[first] == times[again]) >= 0.5
    has_baseline = any("baseline" in own and own.get("role") == "visit" for own in declared.values())
    if len(first) and not is_shared and not has_baseline:
        return {}
    dismissed = [name for name in table if declared.get(original(name), {}).get("role") == "none"]
    found = roles.lateness(table, adata.obs_names, codes, ask and is_shared, dismissed)
    if found is None:
        return {}
    ranks, reason = found
    later = rows & np.isinf(ranks)
    if not (rows & ~later & ~np.isnan(times)).any():  # the user chose the later samples
        later[:] = False
    order = np.lexsort((adata.obs_names.to_numpy(str), ranks, np.isnan(times)))
    order = order[(rows & ~later)[order]]
    earliest, repeats = (order[own] for own in roles.pairs(codes[order]))
    later[repeats[ranks[repeats] > ranks[earliest]]] = True
    twins = np.isin(np.arange(len(rows)), repeats) & ~later
    return {reason: later, "another sample of that patient and visit, first by name": twins}


def baseline_rows(
    adata: AnnData, time: Time, event: str, event_value: Any, subject: record.Subject, rows: Array
) -> Array:
    """``rows`` without the later samples."""
    times, status = times_and_events(adata, time, event, event_value, rows)
    table = record.record(adata)
    patient = record.usual_subject(adata, table, (times, status)) if subject is None else subject
    return rows & ~np.any([*_later_samples(adata, table, patient or None, times, rows).values()], axis=0)


def first_samples(adata: AnnData, rows: Array) -> Array:
    """The same, as far as the record shows it without an outcome."""
    table = record.record(adata)
    later = _later_samples(adata, table, record.usual_subject(adata, table), np.zeros(adata.n_obs), rows, ask=False)
    return rows & ~np.any([*later.values()], axis=0)


def named_unit(time: Time) -> str:
    """One of ``DAYS_IN``, or "" if the names do not say."""
    names = words(" ".join(map(str, time_names(time))))
    found = [unit for unit, pattern in known.UNITS.items() if pattern.search(names)]
    return found[0] if len(found) == 1 else ""


def time_unit(adata: AnnData, time: Time) -> str:
    """Dates and their differences give days, whatever their names."""
    names = time_names(time)
    in_days = any(record.column(adata, name).dtype.kind == "m" or _dates(adata, name) is not None for name in names)
    if in_days:
        return "days"
    declared = record.declarations(adata)
    units = [declared.get(original(record.column(adata, name).name), {}).get("unit") for name in names]
    return next(filter(None, units), named_unit(time))


def since_start(adata: AnnData, name: str, time: Time, rows: Array | None = None) -> Array:
    """When something happened: a column of durations as it is, and dates as days from the start of ``time``."""
    own = _dates(adata, name)
    if own is None:
        return record.numbers(adata, name, rows)
    if not (dated := _date_columns(adata, time)):
        raise InputError(f"Column {name!r} holds dates, so time must be dates too, the start's first.")
    days = dict(zip(dated | {name: own}, dates.day_numbers(dated | {name: own}, rows), strict=True))
    return days[name] - days[next(iter(dated))]


def endpoint_name(adata: AnnData, time: Time, event: str, event_value: Any = None) -> str:
    """What the user declared, such as "overall survival"; else the columns as they are, as in "os_days/os_event"."""
    declared = record.declarations(adata).get(original(record.column(adata, event).name), {})
    counted = declared.get("event_value", [])
    if event_value is not None:
        counted = [label(value) for value in np.atleast_1d(np.asarray(event_value, dtype=object))]
    # One column of first events holds several endpoints. The name is that of the declared one.
    is_declared_event = set(map(folded, counted)) == set(map(folded, declared.get("event_value", counted)))
    if "endpoint" in declared and is_declared_event:
        return str(declared["endpoint"])
    name = "/".join(map(original, [*time_names(time), event]))
    if counted:
        name += f" = {' or '.join(counted)}"
    return name


def are_other_endpoints(first: str, second: str) -> bool:
    """Whether two endpoints' names plainly say different things, as "efs_days" and "overall survival" do."""
    kinds = set()
    for name in (first, second):
        kinds.add(next((pattern for pattern in known.ENDPOINTS if pattern.search(words(name))), None))
    return len(kinds - {None}) == 2


def censored_rivals(adata: AnnData, event: str, event_value: Any) -> list[str]:
    """The statuses that count as censored, but look like events of another kind: a death, or the 2 of 0, 1 and 2."""
    if event_value is None and "event_value" not in record.declarations(adata).get(original(event), {}):
        return []
    status = record.factor(adata, event)
    counted = status[events(adata, event, event_value) == 1].unique()
    others = [level for level in status.categories if level not in counted]
    deaths = [level for level in others if known.DEATH.search(words(level))]
    if len(others) == 1 or any(known.DEATH.search(words(level)) for level in counted):
        return deaths  # nothing but another death rules out a death
    return [level for level in others if level in deaths or not (_meaning(level) == 0 or folded(level) in known.NO)]


def named_as_later(name: str) -> bool:
    """Whether the name can only mean something during follow-up, such as a transplant."""
    is_later = known.LATER.search(words(name)) or known.LATER.search(folded(name))
    return bool(is_later) and not known.EARLIER.search(words(name))


def means_never(level: str) -> bool:
    return risk_rank(level) == 0 or bool(known.NEVER.search(words(level)))
