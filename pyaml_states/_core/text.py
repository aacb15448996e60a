"""Numbers and missing values as people write them in tables."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from .errors import InputError
from .types import Array

# "None" and "Normal" are findings, not gaps, so they are not here. Stored digests of columns depend on this list;
# spellings that only clinical tables need belong in _clinical/words.py.
_ABSENT = ("unknown", "not available", "not reported", "not applicable", "not evaluated", "not done", "missing")
MISSING = frozenset({
    "", "na", "n/a", "n.a.", "<na>", "nan", "null", "nd", "n.d.", "n.d", "-", "--", "'--", "---", ".", "?", "–", "—",
    "#n/a", "#na", "#div/0!", "#value!", "#num!", "#ref!", "[discrepancy]", "[pending]",
    *_ABSENT, *(f"[{words}]" for words in _ABSENT),
})  # fmt: skip
_GROUPING = "[ \u00a0\u202f'’]"
_NUMBER = re.compile(r"[-+−]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?")
# How pandas, Python and R print a difference of dates.
_DAYS = r"([-+]?\d+(?:\.\d+)?) ?days?(?:,? 0?0:00:00)?"
_EITHER = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING or cell == "NaT"  # but NAT is normal adjacent tissue


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(re.sub(rf"(?<=\d){_GROUPING}(?=\d{{3}})", "", cell.strip())) is not None


def without_missing(column: pd.Series) -> pd.Series:
    """Text with the spellings of "missing" as NaN, and no padding."""
    cells = [str(cell).strip() for cell in column.astype(object).tolist()]
    gaps = column.isna().to_numpy() | np.array([is_missing(cell) for cell in cells], dtype=bool)
    return pd.Series(np.where(gaps, np.nan, np.array(cells, dtype=object)), column.index, object, column.name)


def decimal_mark(cells: Iterable[str], usual: str | None, where: str) -> str | None:
    """The decimal mark that these cells show, None if they show none, or an error if ``1,234`` could be either.

    ``usual`` is the mark that settles such a doubt: a file with commas or tabs between cells writes 1.234 for a
    fraction, but one with semicolons may not.
    """
    shown: dict[str, str] = {}
    doubtful, n_doubtful, n_small = None, 0, 0
    for cell in cells:
        cell = cell.strip()
        marks = [char for char in cell if char in ".,"]
        n_small += cell.isdecimal() and 0 < int(cell) < 1000
        if not marks or not is_number(cell):
            continue
        if _EITHER.fullmatch(cell):
            doubtful = cell if doubtful is None or "," in cell else doubtful
            n_doubtful += 1
        elif marks.count(marks[-1]) == 1:
            shown.setdefault(marks[-1], cell)
        elif re.fullmatch(r"[-+]?\d{1,3}([.,]\d{3})+", cell):
            shown.setdefault(",."[marks[-1] == ","], cell)
    if len(shown) == 2:
        raise InputError(f"{where} mixes decimal points ({shown['.']}) and decimal commas ({shown[',']}). Use one.")
    if shown or doubtful is None:
        return next(iter(shown), None)
    if n_doubtful >= 20 and n_small >= 3:  # fractions would not all have three digits while small numbers have none
        return "." if "," in doubtful else ","
    if usual is not None and usual in doubtful:
        return usual
    raise InputError(
        f"In {where}, {doubtful!r} may be a fraction or a number in the thousands. Pass decimal='.' or decimal=',' "
        "(--decimal on the command line), or save the file without thousands separators."
    )


def to_floats(values: pd.Series | pd.DataFrame) -> Array:
    """Numbers of any type as floats, with NaN for the gaps. It may be a view."""
    if values.ndim == 1 and isinstance(values.dtype, np.dtype):  # pandas would first search these for gaps
        return np.asarray(values.values, dtype=float)
    return values.to_numpy(float, na_value=np.nan)


def to_numbers(column: pd.Series, decimal: str = ".") -> tuple[pd.Series, pd.Series]:
    """The column as floats, and the cells that are neither numbers nor missing. Differences of dates give days."""
    if column.dtype.kind == "m" or (column.dtype == object and pd.api.types.infer_dtype(column) == "timedelta"):
        column = pd.to_timedelta(column) / pd.Timedelta(days=1)
    if pd.api.types.is_numeric_dtype(column):
        return pd.Series(column.to_numpy(float, na_value=np.nan), index=column.index), column.iloc[:0]
    text = without_missing(column)
    cells = [cell.replace("−", "-") if isinstance(cell, str) else "nan" for cell in text.tolist()]
    if re.fullmatch(_DAYS, next((cell for cell in text if isinstance(cell, str)), "")):
        cells = [re.sub(f"^{_DAYS}$", r"\1", cell) for cell in cells]
    thousands = re.compile(f"(?:{_GROUPING}|{re.escape(',.'[decimal == ','])})")
    grouped = re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:{thousands.pattern}\d{{3}})+(?:{re.escape(decimal)}\d*)?")
    plain = [(thousands.sub("", cell) if grouped.fullmatch(cell) else cell).replace(decimal, ".") for cell in cells]
    numbers = pd.to_numeric(pd.Series(plain, column.index, object, column.name), errors="coerce").astype(float)
    return numbers, text[numbers.isna().to_numpy() & text.notna().to_numpy()]


def listed(items: Iterable[object], last: str = "and") -> str:
    """As a sentence has them: "a, b and c"."""
    texts = [str(item) for item in items]
    return f" {last} ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))
