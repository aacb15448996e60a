"""What one column is, judged by its values; and those values as levels or as numbers."""

import re
import shlex
import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from .._core.errors import InputError, format_names
from .._core.labels import folded, original
from .._core.text import to_floats, to_numbers
from .._core.types import Array
from . import dates
from . import words as known

KINDS = ("number", "yes/no", "levels", "ID", "date", "text")
FEW = 10  # up to so many distinct numbers may be codes
MANY = 15  # more levels than this are not a classification, unless each has several rows
CODE = re.compile(r"(?:[^\W\d]+ )?[\w#.:/-]*\d[\w.:/-]*")  # Pt1, Mouse 12, 09-00705; but not t(8;21)
_AMOUNT = re.compile(r"([<>≤≥]=?)?\s*([-+−]?[\d.,' ]*\d(?:[eE][-+]?\d+)?)\s*(%|days?,? 0?0:00:00|(?<= )[^\W\d]\S*)?")
_LIKE_A_CODE = re.compile(r"-(\d)\1*|7+|8+|-?9+[78]?")  # as for "unknown": -1, 88, 999, 998


@dataclass(frozen=True)
class Column:
    """A column's entry in the record."""

    kind: str
    reason: str
    numeric: bool = False  # whether models take it as a number, as they do 0 and 1
    missing: list[str] = field(default_factory=list)  # the cells that stand for a gap
    doubtful: list[str] = field(default_factory=list)  # the cells that the question is about
    question: str = ""
    caveat: str = ""  # what a model that uses it should mention
    role: str = "none"
    baseline: list[str] = field(default_factory=list)  # of a visit: the levels that come first


def label(value: Any) -> str:
    """A level as text, so that 1, 1.0 and "1" are the same level."""
    return str(int(value)) if isinstance(value, float | np.floating) and float(value).is_integer() else str(value)


@lru_cache(maxsize=4096, typed=True)
def words(text: Any) -> str:
    """A name or a level as lower-case words, whether spaces, signs or capitals part them."""
    parted = re.sub(
        r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", unicodedata.normalize("NFC", original(text))
    )
    return " ".join(re.findall(r"[^\W\d_]+|\d+", parted.casefold()))


def named_as_id(name: Any) -> bool:
    return known.ID.fullmatch(words(name)) is not None


def advice(name: Any, option: str, value: Any) -> str:
    """A correction of the record, as Python and the command line spell it."""
    typed = ",".join(value) if isinstance(value, list) else value
    flag = shlex.quote(f"{original(name)}:{option}={typed}")
    return f"aml.pp.set_clinical(adata, {original(name)!r}, {option}={value!r}) (--set-clinical {flag})"


def cells(values: pd.Series) -> tuple[Array, list[str]]:
    """Each row's position among the distinct cells, or −1 if it is empty; and those cells as text, in order."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        codes, distinct = values.array.codes, values.dtype.categories
    elif values.dtype.kind in "mM":  # NumPy's own would not be written as dates
        codes, distinct = values.factorize(sort=True)
    elif values.dtype.kind == "O" and pd.api.types.infer_dtype(values.values) != "string":
        codes, distinct = values.map(label, na_action="ignore").factorize(sort=True)  # a cell may be a list
    else:
        codes, distinct = pd.factorize(values.values, sort=True)
    return codes, [label(item).strip() for item in distinct.tolist()]


def _counts(codes: Array, texts: list[str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for text, n in zip(texts, np.bincount(codes + 1, minlength=len(texts) + 1)[1:].tolist(), strict=True):
        if n:
            counts[text] += n
    return counts


def _holds_numbers(values: pd.Series) -> bool:
    if values.dtype == object:
        return pd.api.types.infer_dtype(values) in ("integer", "floating", "mixed-integer-float", "timedelta")
    return values.dtype.kind in "fium"


def describe(values: pd.Series, declared: Mapping[str, Any]) -> Column:
    """Settle a column's kind and missing values. A declaration is obeyed, unless it calls text a number."""
    kind = declared.get("kind")
    if values.dtype.kind == "M":
        column = Column("date", "it holds dates")
    elif _holds_numbers(values):
        column = Column("number", "it holds numbers", numeric=True, missing=declared.get("missing", []))
        column = _of_numbers(values, column)
    else:
        column = _of_text(values, declared)
    if kind is None:
        return column
    column = replace(column, kind=kind, reason="declared", doubtful=[], question="", caveat="")
    if kind == "number" and (strays := _strays(_counts(*cells(values)), column)) and not _holds_numbers(values):
        raise InputError(f"{values.name!r} cannot be numbers: it has {format_names(strays)}. Declare those as missing.")
    return replace(column, numeric=kind == "number")


def _ask(column: Column, name: Any, doubtful: list[str], cause: str, otherwise: str = "") -> Column:
    mend = advice(name, "missing", doubtful) if len(doubtful) <= FEW else "missing= in aml.pp.set_clinical"
    question = f"Column {original(name)!r} has {format_names(doubtful)} {cause}."
    question += f" If that is a code for a missing value, say so: {mend}."
    question += f" If not: {advice(name, 'kind', otherwise)}." if otherwise else " If not, correct those cells."
    return replace(column, doubtful=doubtful, question=question)


def _of_numbers(values: pd.Series, column: Column) -> Column:
    amounts = as_numbers(values, column)
    amounts = amounts[~np.isnan(amounts)]
    distinct, counts = np.unique(amounts, return_counts=True)
    codes = _codes_for_gaps(amounts, distinct, counts)
    if not len(amounts):
        column = replace(column, kind="text", reason="it is empty")
    elif len(distinct) - len(codes) == 2 and set(distinct).difference(codes) == {0, 1}:
        column = replace(column, kind="yes/no", reason="it holds 0 and 1")
    elif named_as_id(values.name) and (amounts % 1 == 0).all():
        column = replace(column, kind="ID", reason="it is named so")
    if codes:
        cause = "as its only negative number" if max(codes) < 0 else "apart from all its other numbers"
        return _ask(column, values.name, list(map(label, codes)), cause, "number")
    return column


def _codes_for_gaps(amounts: Array, distinct: Array, counts: Array) -> list[float]:
    """The numbers that may stand for "unknown", such as the 9 beside 0 and 1, or an age of −1 or 888."""
    ends = {*distinct[:2].tolist(), *distinct[-3:].tolist()}
    like_codes = [value for value in ends if _LIKE_A_CODE.fullmatch(label(value))]
    if len(distinct) > FEW and not like_codes:
        return []
    typical = np.isin(distinct, like_codes)
    if np.isin([-2, -1, 0], distinct).all():  # a scale that runs through zero, as copy numbers do
        typical &= np.abs(distinct) > 2
    small = np.isin(distinct, (0, 1, 2, 3, 4))
    if 2 <= small.sum() <= 3 and not small.all():  # two or three codes
        others = distinct[~small]
        apart = (others < 0) | (others - distinct[small].max() >= 3 * np.ptp(distinct[small]))
        lone = len(others) == 1 and counts[~small][0] < len(amounts) / 5
        if apart.all() and (lone or typical[~small].all()):
            return others.tolist()
    if small.sum() > 3 and np.setdiff1d(distinct, range(6)).tolist() == [9] and counts[-1] >= 3:
        return [9.0]  # a count's tail would not skip 6 to 8
    rest = amounts[~np.isin(amounts, distinct[typical & ((distinct < 0) | (distinct > 70))])]
    if len(rest) < FEW - 1 or not np.ptp(rest):
        return []
    # Once, 999 may be the tail of a skewed count: it must then lie further out than the rest reach from their median.
    top = np.abs(rest).max()
    once = max(5, top / np.median(np.abs(rest[rest != 0])))
    far = np.abs(distinct) > top * np.where(counts > 1, 2, once)
    return distinct[typical & (((distinct < 0) & (rest.min() >= 0)) | (far & (np.abs(distinct) > 70)))].tolist()


def _gaps(counts: Mapping[str, int], declared: list[str] | None) -> list[str]:
    """The cells that mean missing. Those with a second meaning do not, where the column needs them as a level."""
    gaps = [text for text in counts if folded(text) in known.MISSING or text == "NaT" or text in (declared or ())]
    for spelling in known.MAY_BE_LEVELS:
        rest = {folded(text) for text in counts if text not in gaps}
        is_level = len(rest) < 2 and not any(map(_AMOUNT.fullmatch, rest))
        is_level |= spelling in known.NO and not rest.isdisjoint(("+", "++"))
        if is_level or declared == []:
            gaps = [text for text in gaps if text.casefold() != spelling or text in (declared or ())]
    rest = {folded(text) for text in counts if text not in gaps}
    return gaps + [text for text in counts if folded(text) == "u" and rest == {"y", "n", "u"}]


def _of_text(values: pd.Series, declared: Mapping[str, Any]) -> Column:
    every = _counts(*cells(values))
    column = Column("levels", "", missing=_gaps(every, declared.get("missing")))
    counts = {text: n for text, n in every.items() if text not in column.missing}
    n_known = sum(counts.values())
    sample = list(counts)[:200]
    if not counts:
        return replace(column, kind="text", reason="it is empty")
    if 2 * sum(dates.SHAPE.match(text) is not None for text in sample) > len(sample):
        return replace(column, kind="date", reason="most cells are dates")
    is_varied = 2 * len(counts) > n_known
    has_fractions = any(re.fullmatch(r"\d+[.,]\d*[1-9]", text) for text in sample)
    if named_as_id(values.name) and (is_varied or len(counts) > FEW) and not has_fractions:
        return replace(column, kind="ID", reason="it is named so")
    if found := _of_written_numbers(values, column, counts):
        return _of_numbers(values, found) if not found.question else found
    is_name = is_varied and n_known > 0.8 * len(values) and (len(counts) > MANY or len(counts) == n_known)
    if is_name and sum(CODE.fullmatch(text) is not None for text in sample) >= 0.8 * len(sample):
        return replace(column, kind="ID", reason="its cells are distinct codes")
    if len(counts) > MANY and (is_varied or len(counts) > 50):
        kind = "ID" if is_name and "".join(sample).isalnum() else "text"
        return replace(column, kind=kind, reason=f"it has {len(counts)} different cells")
    return _of_levels(values.name, column, counts, every, "missing" in declared)


def _strays(counts: Mapping[str, int], column: Column) -> list[str]:
    return [text for text in counts if text not in column.missing and not _AMOUNT.fullmatch(text)]


def _of_written_numbers(values: pd.Series, column: Column, counts: Mapping[str, int]) -> Column | None:
    """Numbers as text, with a unit, a bound or stray words; or None, if they are a few codes."""
    parts = [found for text in counts if (found := _AMOUNT.fullmatch(text))]
    plain = [found for found in parts if not found[1]]
    units = {found[3].removesuffix("s") for found in parts if found[3]}
    strays = _strays(counts, column)
    is_category = getattr(getattr(values.dtype, "categories", None), "dtype", np.dtype("O")).kind != "O"
    if is_category or len(units) > 1 or are_signed(list(counts)) or any(re.match(r"0\d", text) for text in counts):
        return None
    # Saving makes categories of text that repeats, so a few such numbers are levels, unless a gap made them text.
    are_amounts = "%" in units or (not units and (column.missing or max(counts.values()) == 1))
    if not (len(plain) > max(FEW, len(strays)) or (are_amounts and len(plain) == len(counts))):
        return None
    column = replace(column, kind="number", reason="its cells are numbers", numeric=True)
    strays += [found[0] for found in parts if units and not found[3] and re.match(r"0[.,]\d", found[2])]  # 0.4 by 40%
    if strays:
        return _ask(column, values.name, strays, "among its numbers")
    if bounds := [found[0] for found in parts if found[1]]:
        return replace(column, caveat=f"bounds such as {bounds[0]!r} count as that number")
    return column


def are_signed(texts: list[str]) -> bool:
    """Such as +8, -7 and -5, which are chromosomes gained and lost."""
    return any(text.startswith("+") for text in texts) and all(re.fullmatch(r"[-+−]?[12]?\d", text) for text in texts)


def _of_levels(name: Any, column: Column, counts: Mapping[str, int], every: Counter[str], is_declared: bool) -> Column:
    changes = _respellings(counts)
    levels = [text for text in counts if text not in changes]
    yes = [text for text in levels if folded(text) in known.YES]
    no = [text for text in levels if folded(text) in known.NO]
    others = [text for text in levels if text not in yes + no]
    merged = f"; {format_names(changes)} count as {format_names(dict.fromkeys(changes.values()))}" if changes else ""
    column = replace(column, reason=f"it has {len(levels)} level{'s' * (len(levels) > 1)}{merged}")
    if not others:
        return replace(column, kind="yes/no", reason=f"it holds {format_names(no + yes)}{merged}")
    if yes and no and len(others) == 1 and not _AMOUNT.fullmatch(others[0]) and others[0].strip("+"):
        spellings = [text for text in counts if changes.get(text, text) in others]
        return _ask(column, name, spellings, f"beside {format_names(no + yes)}", "levels")
    commonest = every.most_common(1)[0][0]
    if commonest in column.missing and commonest.casefold() in known.MAY_BE_LEVELS and not is_declared:
        column = replace(column, missing=[text for text in column.missing if text != commonest])
        return _ask(column, name, [commonest], "as its commonest value", "levels")
    if named_as_id(name) and all(map(_AMOUNT.fullmatch, levels)):
        return replace(column, caveat="it is named like an ID, so its numbers count as levels")
    return column


def _respellings(counts: Mapping[str, int]) -> dict[str, str]:
    """The levels that are another spelling of a commoner one, each with that one."""
    keys = {text: re.sub(r"^(\d+)\.0+$", r"\1", folded(text)) for text in counts}
    distinct = set(keys.values())
    if len(distinct) == 1 and re.fullmatch(r"([^mfwyn])\1?", min(distinct)):  # the genotypes AA, Aa and aa
        return {}
    initials = {
        key: [word for word in distinct if len(word) > 2 and word[0] == key] for key in distinct if len(key) == 1
    }
    if distinct <= known.YES | known.NO:
        keys = {text: str(key in known.YES) for text, key in keys.items()}
    elif len(distinct) == 2 * len(initials) > 2 and all(len(found) == 1 for found in initials.values()):
        keys = {text: key[0] for text, key in keys.items()}  # m and f beside male and female
    usual: dict[str, str] = {}
    for text in sorted(counts, key=lambda text: (-counts[text], text.isupper(), text)):
        usual.setdefault(keys[text], text)
    return {text: usual[keys[text]] for text in counts if usual[keys[text]] != text}


def level_codes(values: pd.Series, column: Column, keep: Array | None = None) -> tuple[Array, list[str]]:
    """Each row's position among the levels, or −1 if it is missing or outside ``keep``; and the levels in use.

    They are in the column's own order, each in its commonest spelling.
    """
    codes, texts = cells(values)
    counts = {text: n for text, n in _counts(codes, texts).items() if text not in column.missing}
    is_exact = column.kind == "ID" or column.role == "patient" or values.dtype.kind != "O"
    changes = {} if is_exact else _respellings(counts)
    levels = [text for text in counts if text not in changes]
    if keep is not None and not keep.all():
        codes = np.where(keep, codes, -1)
        used = {changes.get(text, text) for text in _counts(codes, texts)}
        levels = [level for level in levels if level in used]
    position = {level: code for code, level in enumerate(levels)}
    recoded = np.array([*(position.get(changes.get(text, text), -1) for text in texts), -1])
    return recoded[codes], levels


def as_levels(values: pd.Series, column: Column, keep: Array | None = None) -> pd.Categorical:
    codes, levels = level_codes(values, column, keep)
    return pd.Categorical.from_codes(codes, dtype=_dtype_of(tuple(levels)), validate=False)


@lru_cache(maxsize=32)
def _dtype_of(levels: tuple[str, ...]) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(list(levels))


def as_numbers(values: pd.Series, column: Column) -> Array:
    """Floats, with NaN for each cell that is no number. Differences of dates are in days."""
    if values.dtype.kind in "fiub":
        amounts = to_floats(values)
    elif _holds_numbers(values):
        amounts = to_numbers(values)[0].to_numpy()
    else:
        codes, texts = cells(values)
        written = [
            found[2] if (found := _AMOUNT.fullmatch(text)) and text not in column.missing else "" for text in texts
        ]
        has_commas = any(re.search(r",\d\d?$", text) for text in written)
        return np.append(to_numbers(pd.Series(written, dtype=object), "," if has_commas else ".")[0], np.nan)[codes]
    gaps = np.isinf(amounts)
    if column.missing:
        gaps |= np.isin(amounts, pd.to_numeric(column.missing, errors="coerce"))
    return np.where(gaps, np.nan, amounts)


def tidy(values: pd.Series) -> pd.Series:
    """A column of text as a reader returns it: gaps empty, one spelling for each level, TRUE and FALSE as booleans."""
    if values.dtype.kind != "O" or pd.api.types.infer_dtype(values.astype(object)) not in ("string", "boolean"):
        return values
    column = describe(values, {})
    if column.kind == "levels":  # a doubtful gap stays in sight, so that it can be declared a level
        sure = [text for text in column.missing if text.casefold() not in known.MAY_BE_LEVELS]
        column = replace(column, missing=sure)
    levels = as_levels(values, column)
    tidied = pd.Series(levels, values.index, name=values.name)
    if len(levels.categories) and set(map(folded, levels.categories)) <= {"true", "false"}:
        truth = tidied.astype(object).map(lambda text: folded(text) == "true", na_action="ignore")
        return truth.astype("boolean" if truth.isna().any() else bool)
    if isinstance(values.dtype, pd.CategoricalDtype):
        return tidied.cat.as_ordered() if values.dtype.ordered else tidied
    return tidied.astype(object)


def risk_rank(level: str) -> float:
    """A level's place from favourable (0) to adverse (4), by its name; NaN if that does not tell."""
    if folded(level) in known.YES | known.NO:
        return 4.0 * (folded(level) in known.YES)
    own = words(level).split()
    ranks = [known.RISK[word] for word in own if word in known.RISK]
    if not ranks or known.NEVER.search(words(level)):
        return np.nan
    rank = float(np.mean(ranks))  # "FavorableOrIntermediate" lies between the two
    second = rank == 2 and own[-1] in ("2", "ii")  # ELN 2010's Intermediate-II
    return rank + 0.5 * second + 0.5 * np.sign(rank - 2) * ("very" in own)
