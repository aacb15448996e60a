"""Finding the column that says which samples come from one patient."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from .._core.text import is_missing, to_numbers
from .._core.types import Array
from .dates import holds_dates
from .levels import ID_NAME, are_ids, as_categories, label

IN_NAMES = "patient (from the samples' names)"  # stands for a column that need not be in obs
BARCODE = re.compile(r"TCGA[-._]\w\w[-._]\w{4}|TARGET[-._]\d\d[-._][A-Z0-9]{6}", re.I)
_ID = r"(id|identifier|barcode|submitter_id|code|no\.?|nr|number)"
_PATIENT = r"(patient|subject|donor|participant|case)"
_PATIENT_NAME = re.compile(rf"(bcr_)?{_PATIENT}[ _.-]?{_ID}?|.*[ _.-]{_PATIENT}s?[ _.-]?{_ID}", re.I)
# These may also head a strain or a class, so their values must look like IDs too.
_LIKELY_NAME = re.compile(rf"(.*[ _.-])?(mrn|usi|upn|pid|u?subjid)|(mouse|animal|individual|pt)[ _.-]?{_ID}?", re.I)
_ID_TEXT = re.compile(r"(?:[^\W\d]+,? )?[\w#./-]{1,40}")  # a code or a person's name, not a sentence
_DATE = re.compile(r"\d{1,4}([-/.])(\d{1,2}|[A-Za-z]{3})\1\d{2,4}")
_MIN_PATIENTS = 4
_MAX_ROWS = 50_000  # beyond this the rows are cells
_MAX_SAMPLES_EACH = 4  # larger groups that share a number are batches or sites, unless that number is the outcome
_MAX_CHANCE = 1e-5  # small, since every pair of columns is tried
_MAX_CHANCE_OF_OUTCOME = 1e-3
_MAX_CHANCE_OF_ANY = 1e-10  # for a column that does not look like IDs, such as people's names or random numbers


def named_column(table: pd.DataFrame) -> str | None:
    """The column whose name says that it holds the patient; of several, the first with repeats."""
    names = [name for name in table.columns if _is_named(name, table[name])]
    return next((str(name) for name in [*(name for name in names if has_repeats(table[name])), *names]), None)


def _is_named(name: object, column: pd.Series) -> bool:
    text = str(name).strip()
    if _PATIENT_NAME.fullmatch(text):
        return text.lower() != "case" or column.nunique() > 2  # case or control
    return bool(_LIKELY_NAME.fullmatch(text)) and column.nunique() >= _MIN_PATIENTS and _holds_ids(column, named=True)


def id_codes(column: pd.Series) -> Array:
    """A code per row, in the IDs' sorted order, or −1 where there is no ID. Only padding is ignored."""
    values = as_categories(column)
    texts = pd.Series([label(item).strip() for item in values.cat.categories.tolist()], dtype=object)
    merged = pd.factorize(texts.mask(texts.map(is_missing).astype(bool)))[0]
    return np.append(merged, -1)[values.cat.codes.to_numpy()]


def has_repeats(column: pd.Series) -> bool:
    codes = id_codes(column)
    return len(np.unique(codes[codes >= 0])) < (codes >= 0).sum()


def repeating_column(table: pd.DataFrame, outcome: Array | None = None) -> str | None:
    """A column of IDs whose rows share their outcome or, where that is not known, any measurement."""
    if len(table) > _MAX_ROWS:
        return None
    usual = _MAX_CHANCE if outcome is None else _MAX_CHANCE_OF_OUTCOME
    found: list[tuple[bool, float, int, str]] = []
    for name, codes, is_id in _repeated_ids(table):
        if outcome is None and not (is_id and _has_small_groups(codes)):
            continue
        limit, alike = (usual, 0.95) if is_id else (_MAX_CHANCE_OF_ANY, 0.7)
        for values in _measurements(table.drop(columns=name)) if outcome is None else [outcome]:
            chance = _log_chance(codes, values)
            if chance < np.log(limit) and not _follows(table[name], values, alike):
                found.append((not is_id, chance, len(found), str(name)))
    return min(found)[-1] if found else None


def column_sharing_status(table: pd.DataFrame, events: Array) -> str | None:
    """A column of IDs whose few rows share their status, for times that count from each sample's own day."""
    for name, codes, is_id in _repeated_ids(table) if len(table) <= _MAX_ROWS else ():
        known = (codes >= 0) & ~np.isnan(events)
        groups = pd.Series(events[known]).groupby(codes[known])
        if is_id and table[name].dtype.kind == "O" and _has_small_groups(codes) and (groups.nunique() == 1).all():
            status = groups.first()
            shares = status.map(status.value_counts(normalize=True))
            if np.log(shares) @ (groups.size() - 1) < np.log(_MAX_CHANCE_OF_OUTCOME):
                return name
    return None


def _has_small_groups(codes: Array) -> bool:
    return bool((codes >= 0).sum() <= _MAX_SAMPLES_EACH * (codes.max() + 1))


def in_names(table: pd.DataFrame) -> list[str] | None:
    """A barcode's patient, if one repeats; or the start of names such as P07_relapse, if a measurement does with it."""
    if len(table) > _MAX_ROWS:
        return None
    stems = name_stems(table.index)
    if len(set(stems)) == len(stems):
        return None
    if all(map(BARCODE.fullmatch, stems)):
        return stems
    return stems if repeating_column(table.select_dtypes("number").assign(patient=stems)) == "patient" else None


def name_stems(names: pd.Index) -> list[str]:
    barcodes = [re.sub("[._]", "-", found[0].upper()) for name in names if (found := BARCODE.match(name))]
    if len(barcodes) == len(names):
        return barcodes
    return [re.sub(r"[-_. ][^-_. ]*$|(?<=\d)[A-Za-z]+$", "", name) for name in names]


def _repeated_ids(table: pd.DataFrame) -> Iterator[tuple[str, Array, bool]]:
    """The columns with repeats that could tell patients apart, and whether their values look like IDs."""
    # Where an ID and, say, age repeat alike, the ID is the one to name.
    for name, column in sorted(table.items(), key=lambda item: item[1].dtype.kind != "O"):
        if column.dtype.kind in "bmM" or (column.dtype.kind == "f" and (column % 1 > 0).any()):
            continue
        if column.dtype.kind == "O":
            column = column.map(label, na_action="ignore")  # a cell may be a list
        named = ID_NAME.fullmatch(str(name)) is not None
        if not _MIN_PATIENTS <= column.nunique() < column.count():
            continue
        is_id = _holds_ids(column, named=named)
        if is_id or (3 * column.nunique() >= column.count() and not holds_dates(column)):
            yield name, id_codes(column), is_id


def _holds_ids(column: pd.Series, *, named: bool) -> bool:
    distinct = column.dropna().unique()
    if column.dtype.kind in "fiu":
        return named or _are_serial_numbers(np.asarray(distinct, float))
    texts = [label(item).strip() for item in distinct]
    sample = texts[:200]
    if all(map(_DATE.fullmatch, sample)) or sum(_ID_TEXT.fullmatch(text) is not None for text in sample) < 0.8 * len(
        sample
    ):
        return False
    return are_ids(texts, len(texts)) or 3 * len(texts) >= column.count()


def _are_serial_numbers(numbers: Array) -> bool:
    """Nearly consecutive, or all of one length, unlike amounts."""
    if numbers.min() < 0 or not np.isfinite(numbers).all():
        return False
    one_length = numbers.min() >= 100 and len(label(numbers.min())) == len(label(numbers.max()))
    return one_length or 2 * len(numbers) > np.ptp(numbers)


def _measurements(table: pd.DataFrame) -> list[Array]:
    found = []
    for name, column in table.items():
        if column.dtype.kind not in "fiu" or ID_NAME.fullmatch(str(name)):
            continue
        values = column.to_numpy(float, na_value=np.nan)
        distinct = np.unique(values[np.isfinite(values)])
        if len(distinct) >= _MIN_PATIENTS and ((distinct % 1 > 0).any() or not _are_serial_numbers(distinct)):
            found.append(values)
    return found


def _follows(column: pd.Series, values: Array, limit: float) -> bool:
    """Such as months beside days, which repeat together without being anyone's ID."""
    pairs = pd.DataFrame({"column": to_numbers(column)[0].to_numpy(), "values": values})
    return bool(abs(pairs.corr("spearman").iloc[0, 1]) > limit)


def _log_chance(codes: Array, values: Array) -> float:
    """That the rows of one ID would share their values as they do, were they different patients'."""
    known = (codes >= 0) & ~np.isnan(values)
    order = np.lexsort((values[known], codes[known]))
    codes = codes[known][order]
    values = values[known][order]
    again = np.diff(codes) == 0
    shared = again & (np.diff(values) == 0)
    if not again.any() or shared.sum() < 0.8 * again.sum():
        return 0.0
    firsts = values[np.append(True, ~again)]
    distinct, counts = np.unique(firsts, return_counts=True)
    # How often another patient has the value. It is never taken as nil, and a value counts once for each patient.
    repeated = np.unique(np.column_stack([codes[1:][shared], values[1:][shared]]), axis=0)[:, 1]
    holders = counts[np.searchsorted(distinct, repeated).clip(max=len(distinct) - 1)]
    shares = holders / len(firsts)
    # A column that is nearly constant repeats within any grouping.
    return float(np.log(shares).sum()) if shares.mean() <= 1 / _MIN_PATIENTS else 0.0
