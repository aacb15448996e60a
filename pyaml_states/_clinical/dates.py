"""Calendar dates, in their usual spellings, as day numbers."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from .._core.errors import InputError, format_names
from .._core.text import to_numbers, without_missing
from .._core.types import Array
from .words import MONTHS

_EPOCH = pd.Timestamp("1970-01-01")
_CLOCK = (
    r"[ T:]\s*\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?\s*(?:[AaPp][Mm])?\s*(?:Z|[A-Z]{3,4}|[+-]\d\d:?\d\d)?(?=(?: \d{4})?$)"
)
_WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+"
# Three parts, of which one may be a month's name; but not a karyotype or a code that holds such a run.
SHAPE = re.compile(
    r"^(?:[^\W\d]+,? )?(?:\d{1,4}([-/.]) ?\d\d?\1 ?\d{2,4}|\d{4}[-/.年]\d\d?[-/.月]\d\d?"
    r"|\d\d?\w{0,2}\W*(?:of |de )?[^\W\d]{3,}\W*(?:de )?\d{2,4}|\d{4}\W[^\W\d]{3,}\W\d\d?"
    r"|[^\W\d]{3,}\W+\d\d?\w{0,2}\W+\d{2,4})(?:$|[ T:日])"
)
# These can be read in one way only, so a column may mix them.
_PLAIN_FORMATS = ("%Y-%m-%d", "%d-%b-%Y", "%b-%d-%Y", "%Y-%b-%d", "%d-%b-%y", "%b-%d-%y")
_DAY_FIRST = ("%d-%m-%Y", "%d-%m-%y")
_MONTH_FIRST = ("%m-%d-%Y", "%m-%d-%y")
# Dates that are kept as plain numbers: the range that all of a column lies in, and the length of their unit in days.
_COUNTED_DATES = (
    (10_000, 60_000, 1.0),  # the day numbers of spreadsheets, R, SAS and Stata
    (3e8, 2.5e9, 1 / 86_400),  # Unix time
    (3e11, 2.5e12, 1 / 86_400_000),  # the same in milliseconds, as from JSON
    (1.2e10, 1.5e10, 1 / 86_400),  # SPSS
    (715_000, 750_000, 1.0),  # MATLAB
)
_MIN_EVIDENCE = 3  # fewer numbers than this can lie in such a range by chance


def are_counted(numbers: pd.Series) -> bool:
    """Whether numbers only make sense as dates."""
    return _day_length(numbers) is not None or _run_together(numbers) is not None


def day_numbers(columns: Mapping[str, pd.Series], rows: Array | None = None) -> list[Array]:
    """Each column's days since one origin. They are read together, since one may show the other's order of parts."""
    stacked = pd.concat([without_missing(column) for column in columns.values()], ignore_index=True)
    numbers, bad = to_numbers(stacked)
    if bad.empty and (length := _day_length(numbers)):
        return np.split(np.floor(numbers.to_numpy() * length), len(columns))
    spelled = _run_together(numbers) if bad.empty else None
    if spelled is None:  # a spreadsheet's day numbers among dates have only lost their format
        serials = pd.to_datetime(numbers[numbers.between(25_000, 60_000)], unit="D", origin="1899-12-30")
        spelled = stacked.mask(stacked.index.isin(serials.index), serials.dt.strftime("%Y-%m-%d"))
    if rows is not None:  # the other rows may show the order too, but need not be readable
        readable = _parsed(_tidied(spelled), (*_PLAIN_FORMATS, *_DAY_FIRST, *_MONTH_FIRST)).notna()
        spelled = spelled.where(readable | np.tile(rows, len(columns)))
    days = (_calendar(spelled, format_names(columns)) - _EPOCH).dt.days
    return np.split(days.to_numpy(float, na_value=np.nan), len(columns))


def _day_length(numbers: pd.Series) -> float | None:
    if numbers.count() < _MIN_EVIDENCE:
        return None
    return next((length for low, high, length in _COUNTED_DATES if low <= numbers.min() <= numbers.max() <= high), None)


def _run_together(numbers: pd.Series) -> pd.Series | None:
    """20190315, 15032019 or 190315, with dashes between the parts; or None if the numbers are no such dates."""
    known = numbers.dropna()
    # Of 050315 a reader keeps 50315, and of 000315 only 315.
    least = known.median() if len(known) >= 3 * _MIN_EVIDENCE else known.min()
    if known.empty or least < 10_000 or known.min() < 0 or known.max() >= 1e8 or (known % 1 != 0).any():
        return None
    digits = known.astype("int64").astype(str)
    layouts: list[tuple[pd.Series, str, tuple[str, ...]]]
    if known.max() < 1e6:
        layouts = [(digits.str.zfill(6), r"(..)(..)(..)", ("%y-%m-%d", _DAY_FIRST[1], _MONTH_FIRST[1]))]
    else:
        layouts = [
            (digits, r"^([12][90]..)(..)(..)", ("%Y-%m-%d",)),
            (digits.str.zfill(8), r"(..)(..)([12][90]..)$", (_DAY_FIRST[0], _MONTH_FIRST[0])),
        ]
    for text, parts, formats in layouts:
        spelled = text.str.replace(parts, r"\1-\2-\3", regex=True)
        if _parsed(spelled, formats).notna().mean() >= 0.9:
            return spelled.astype(object).reindex(numbers.index)
    return None


def _tidied(cells: pd.Series) -> pd.Series:
    """Three parts with dashes between, and a month's name as its first three letters in English."""

    def month(found: re.Match[str]) -> str:
        name = found[0]
        return f"-{MONTHS.get(name[:4]) or MONTHS.get(name[:3], name[:3])}-"

    text = cells.astype(str).astype(object).str.replace(_CLOCK, "", regex=True).str.lower()
    text = text.str.replace(_WEEKDAY + r"|(?<=\d)(?:st|nd|rd|th)\b|\b(?:of|de)\b", "", regex=True)
    text = text.str.replace(r"[^\W\d]{3,}", month, regex=True)
    return text.str.replace(r"[\W_年月日]+", "-", regex=True).str.strip("-")


def _parsed(text: pd.Series, formats: tuple[str, ...]) -> pd.Series:
    dates = pd.Series(pd.NaT, text.index, dtype="datetime64[s]")
    for layout in formats:
        found = pd.to_datetime(text, format=layout, errors="coerce")
        dates = dates.fillna(found.where(found.dt.year.between(1880, 2100)).astype("datetime64[s]"))
    return dates


def _calendar(cells: pd.Series, where: str) -> pd.Series:
    written = cells.dropna()
    text = _tidied(written)
    dates = _parsed(text, _PLAIN_FORMATS)
    rest = dates.isna()
    if rest.any():
        others = _in_one_order(text[rest], written[rest], where)
        _check_not_half_converted(dates[~rest], others, written[rest], where)
        dates = dates.fillna(others)
    return dates.reindex(cells.index)


def _in_one_order(text: pd.Series, written: pd.Series, where: str) -> pd.Series:
    """Dates such as 03/04/2019, in the order of day and month that fits them all."""
    day_first = _parsed(text, _DAY_FIRST)
    month_first = _parsed(text, _MONTH_FIRST)
    fitting = [dates for dates in (day_first, month_first) if dates.notna().all()]
    # Read with its days as years, 19-03-25 scatters a cohort over three decades.
    year_first = _parsed(text, ("%y-%m-%d",))
    if year_first.notna().all() and all(2 * _span(year_first) < _span(dates) for dates in fitting):
        return year_first
    # Where the parts are set off by dots, the day comes first.
    if len(fitting) == 2 and not day_first.equals(month_first) and not written.str.contains(".", regex=False).all():
        raise InputError(
            f"In {where}, {written[day_first != month_first].iloc[0]!r} may have the day or the month first, and no "
            "other date settles it. Write the dates as YYYY-MM-DD."
        )
    if fitting:
        return fitting[0]
    if (unread := day_first.isna() & month_first.isna()).any():
        raise InputError(
            f"{where} must hold whole dates, but {format_names(written[unread].unique())} cannot be read as such. "
            "Correct or empty those cells."
        )
    raise InputError(
        f"In {where}, {written[month_first.isna()].iloc[0]!r} has the day first, but "
        f"{written[day_first.isna()].iloc[0]!r} has the month first. Write the dates as YYYY-MM-DD."
    )


def _span(dates: pd.Series) -> pd.Timedelta:
    return dates.max() - dates.min()


def _check_not_half_converted(plain: pd.Series, others: pd.Series, written: pd.Series, where: str) -> None:
    """A spreadsheet that expects the other order converts the dates that it can, wrongly, and leaves the rest."""
    if min(len(plain), len(others)) >= _MIN_EVIDENCE and (plain.dt.day <= 12).all() and (others.dt.day > 12).all():
        raise InputError(
            f"In {where}, the dates up to the 12th of a month are spelled otherwise than the later ones, such as "
            f"{written.iloc[0]!r}. A spreadsheet has probably swapped their days and months. Go back to the original."
        )
