"""Which column names the patient, which the visit, and so which samples are from after diagnosis."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd

from .._core.errors import InputError, format_names
from .._core.types import Array
from . import dates
from . import words as known
from .columns import CODE, FEW, MANY, Column, advice, as_levels, as_numbers, cells, words

ROLES = ("patient", "visit", "batch", "clinical", "none")
Table = Mapping[str, tuple[pd.Series, Column]]
_MIN_PATIENTS = 4
_FEW_ROWS = 4  # on average; larger groups are more often batches or sites
_MOST = 0.8  # of a patient's pairs of rows, which leaves room for slips
_MAX_PAIRS = 200  # more add nothing to the evidence
_MAX_ROWS = 50_000  # beyond this the rows are cells


def id_codes(values: pd.Series, column: Column) -> Array:
    """A code per row, in the IDs' order, or −1 where there is no ID. Only padding is ignored."""
    if values.dtype.kind in "fiu":
        return pd.factorize(as_numbers(values, column), sort=True)[0]
    codes, texts = cells(values)
    merged = pd.factorize(np.array([None if text in column.missing else text for text in texts], dtype=object))[0]
    return np.append(merged, -1)[codes]


def pairs(codes: Array) -> tuple[Array, Array]:
    """Each row that repeats an ID, with the first row of that ID."""
    if codes.max(initial=-1) < 0:
        return np.empty(0, dtype=int), np.empty(0, dtype=int)
    _, first, own = np.unique(codes, return_index=True, return_inverse=True)
    again = np.flatnonzero((codes >= 0) & (first[own] != np.arange(len(codes))))
    return first[own[again]], again


def name_stems(names: pd.Index) -> list[str]:
    """The patient's part of barcodes, or of names such as P07_relapse."""
    texts = names.tolist()
    if all(map(known.BARCODE.match, texts)):
        return [re.sub("[._]", "-", found[0].upper()) for found in map(known.BARCODE.match, texts) if found]
    return list(map(_stem, texts))


@lru_cache(maxsize=_MAX_ROWS)
def _stem(name: str) -> str:
    return re.sub(r"[-_. ][^-_. ]*$|(?<=\d)[A-Za-z]+$", "", name)


def named_patients(table: Table) -> list[str]:
    """The columns whose name suggests the patient, and whose values are IDs, not classes such as MUD and haplo."""
    found = []
    for name, (values, column) in table.items():
        is_sure = known.PATIENT.fullmatch(words(name))
        if not (is_sure or known.MAYBE_PATIENT.fullmatch(words(name))) or column.kind == "yes/no":
            continue
        ids = as_levels(values, replace(column, kind="ID"))
        texts = list(ids.categories)
        if is_sure:
            is_coded = all(len(text) <= 2 or CODE.fullmatch(text) for text in texts)
            holds_ids = is_coded or len(ids) <= _FEW_ROWS * len(texts) or len(texts) > MANY
        else:  # such a name needs a code, such as D1, for most rows; or many numbers
            pattern = r"[^\W\d]*[ _-]?\d+\w*" if len(texts) > MANY else r"[^\W\d]+[ _-]?\d+\w*"
            is_coded = len(texts) > 2 and all(re.fullmatch(pattern, text) for text in texts)
            if words(name) == "case":  # the FAB types M0 to M7 are such codes too
                is_coded &= len(texts) > min(FEW, len(ids) / 3)
            holds_ids = ids.notna().mean() >= _MOST and (is_coded or len(texts) > max(FEW, len(ids) / 2))
        if holds_ids:
            found.append(name)
    return found


def _is_serial(distinct: Array) -> bool:
    """Whole numbers that are nearly consecutive, or all of one length, unlike amounts."""
    if distinct.min() < 0 or (distinct % 1).any():
        return False
    one_length = distinct.min() >= 100 and len(f"{distinct.min():.0f}") == len(f"{distinct.max():.0f}")
    return bool(one_length or 2 * len(distinct) > np.ptp(distinct))


def _facts(table: Table) -> dict[str, Array]:
    """The measurements and dates, as numbers."""
    facts = {}
    for name, (values, column) in table.items():
        if column.kind == "number":
            facts[name] = as_numbers(values, column)
        elif column.kind == "date":
            facts[name] = pd.Series(id_codes(values, column)).replace(-1, np.nan).to_numpy() + 0.5
    return facts


def agreeing_ids(table: Table, outcome: tuple[Array, Array] | None = None) -> tuple[str, str] | None:
    """The column with many levels whose rows agree on a patient's facts, far beyond chance; and the reason.

    The facts are the table's measurements, or else the given times and events.
    """
    facts = _facts(table) if outcome is None else {"the time": outcome[0], "the status": outcome[1]}
    matrix = np.array(list(facts.values())).T
    if not 0 < len(matrix) <= _MAX_ROWS:
        return None
    fact_names = np.array(list(facts), dtype=object)
    needed = np.where(fact_names == "the status", 1, _MOST)  # two values often agree by chance
    found = []
    for name, codes, n_ids in _possible_ids(table, outcome):
        values, column = table[name]
        first, again = (rows[:_MAX_PAIRS] for rows in pairs(codes))
        both = (~np.isnan(matrix[first]) & ~np.isnan(matrix[again])).sum(axis=0)
        agreed = (both > 0) & ((matrix[first] == matrix[again]).sum(axis=0) >= needed * both) & (fact_names != name)
        if not agreed.any():
            continue
        amounts = pd.Series(as_numbers(values, column))
        if not column.numeric:  # such as "days: 35"
            amounts = pd.Series(values.astype(str).str.extract(r"[:=] ?(\d+\.?\d*)")[0].to_numpy(float))
        is_text_id = not column.numeric and (column.kind == "ID" or " " not in "".join(cells(values)[1]))
        is_id = is_text_id or column.kind == "ID" or (column.numeric and _is_serial(amounts.dropna().unique()))
        is_small = (codes >= 0).sum() <= _FEW_ROWS * n_ids
        evidence = {}
        for fact in fact_names[agreed]:
            own = facts[fact]
            # Months repeat with days without being anyone's ID.
            ranks = pd.DataFrame({"fact": own, "id": amounts}).corr("spearman")
            follows = abs(ranks.iloc[0, 1]) > (0.7 if n_ids > MANY else 0.95)
            weight = _surprise(codes, own, first, again, outcome is None) - np.log(len(agreed))
            if weight > 0 and not follows and (fact != "the status" or (is_text_id and is_small)):
                evidence[fact] = weight
        # A plate's rows share its date and its yield too, so large groups, and amounts, need more facts.
        n_doubts = (not is_id) + (not is_small) + (not is_small and n_ids <= MANY)
        is_plausible = n_doubts == 0 or (n_doubts == 1 and len(evidence) >= 3) or (outcome and (is_id or is_small))
        chance = 2e-3 if is_text_id or (is_id and outcome) else 1e-10
        if is_plausible and sum(evidence.values()) > -np.log(chance) and not (amounts % 1 > 0).any():
            reason = f"its repeated rows agree on {format_names(evidence, 3)}"
            found.append((is_text_id, sum(evidence.values()), name, reason))
    return max(found)[2:] if found else None


def _possible_ids(table: Table, outcome: tuple[Array, Array] | None) -> Iterator[tuple[str, Array, int]]:
    """The columns that are filled in and varied enough to name patients, each with its codes and their number."""
    for name, (values, column) in table.items():
        is_binary = column.kind == "yes/no" and column.numeric and not column.doubtful
        if column.kind == "date" or is_binary:
            continue
        if column.numeric and _is_measurement(as_numbers(values, column), outcome):
            continue
        codes = id_codes(values, column)
        filled = codes[codes >= 0]
        n_ids = int(np.count_nonzero(np.bincount(filled)))
        if n_ids >= _MIN_PATIENTS and len(filled) >= len(codes) / 2:
            yield name, codes, n_ids


def _is_measurement(amounts: Array, outcome: tuple[Array, Array] | None) -> bool:
    """Numbers with fractions are no IDs, and neither is the time itself."""
    if (np.floor(amounts) < amounts).any():
        return True
    return outcome is not None and bool((np.isnan(outcome[0]) | (amounts == outcome[0])).all())


def _surprise(codes: Array, fact: Array, first: Array, again: Array, must_vary: bool) -> float:
    """Minus the log of the chance that the pairs would agree as they do, were they different patients."""
    each = pd.Series(fact[codes >= 0]).groupby(codes[codes >= 0]).first().dropna()
    counts = each.value_counts()
    shares = each.map(counts / len(each)).reindex(np.unique(codes[again][fact[first] == fact[again]]))
    if must_vary:
        # A fact that is nearly constant repeats in any grouping, and a site's number only spells the site again.
        is_respelled = len(counts) == len(each) and _is_serial(counts.index.to_numpy())
        if is_respelled or shares.mean() > 1 / _MIN_PATIENTS:
            return 0.0
    return float(-np.log(shares).sum())


def _differing(codes: Array, patient: Array) -> float:
    """The share of the pairs of one patient's samples that differ in a column's codes."""
    first, again = pairs(np.where(codes >= 0, patient, -1))
    return float(np.mean(codes[first] != codes[again])) if len(first) else 0.0


def first_levels(values: pd.Series, column: Column, patient: Array | None) -> list[str]:
    """The levels that mean diagnosis, or else the first of ordered ones, such as T0 and T1."""
    visits = as_levels(values, column)
    levels = list(visits.categories)
    if named := [text for text in levels if _is_baseline(text)]:
        # A level is later if it says so, or if it follows a patient's diagnosis. "Secondary" does neither.
        later = {text for text in levels if known.AFTER_BASELINE.search(words(text))}
        if patient is not None:
            later.update(visits[np.isin(patient, patient[visits.isin(named)]) & (patient >= 0)].dropna())
        return [text for text in levels if text in named or text not in later]
    numbered = [re.fullmatch(r"(\D*)(\d+)", text) for text in levels]
    if all(numbered) and len({found[1] for found in numbered if found}) == 1:
        return [min(filter(None, numbered), key=lambda found: int(found[2]))[0]]
    return levels[:1] if getattr(values.dtype, "ordered", False) else []


@lru_cache(maxsize=_MAX_ROWS)
def _is_baseline(level: str) -> bool:
    return bool(known.BASELINE.search(words(level))) and not known.AFTER_BASELINE.search(words(level))


def find_visit(table: Table, patient: Array | None) -> tuple[str, str] | None:
    """The column that is named as the visit, or has a level for diagnosis and others for later; and the reason."""
    found = []
    for name, (values, column) in table.items():
        levels = cells(values)[1] if column.kind == "levels" else []
        has_baseline = any(map(_is_baseline, levels))
        is_named = known.VISIT.fullmatch(words(name))
        if not (has_baseline or is_named):
            continue
        differs = 0 if patient is None else _differing(id_codes(values, column), patient)
        if has_baseline and (differs > 0.5 or any(known.RELAPSE.search(words(text)) for text in levels)):
            found.append((differs > 0, True, differs, -len(levels), name, "its levels are diagnosis and later visits"))
        elif is_named:
            found.append((differs > 0, False, differs, 0, name, "it is named so"))
    return max(found)[4:] if found else None


def _telling_apart(table: Table, patient: Array) -> dict[str, int]:
    """The dates and the columns of few levels in which a patient's samples differ, each with its number of levels."""
    sizes = {}
    for name, (values, column) in table.items():
        if column.kind in ("ID", "text"):
            continue
        codes = id_codes(values, column)
        n_levels = int(codes.max()) + 1
        if (2 * n_levels <= len(codes) or column.kind == "date") and _differing(codes, patient) >= _MOST:
            sizes[name] = n_levels
    return sizes


def lateness(
    table: Table, names: pd.Index, patient: Array, ask: bool, dismissed: Collection[str]
) -> tuple[Array, str] | None:
    """For each sample a rank, of which a patient's lowest is the baseline; infinite if it is known to be later.

    Also what tells. None if nothing tells the samples of a patient apart, but for columns that the user ``dismissed``.
    """
    visit = next((name for name, (_, column) in table.items() if column.role == "visit"), None)
    if visit is not None:
        values, column = table[visit]
        if column.baseline:
            levels = as_levels(values, column)
            ranks = np.select([levels.isin(column.baseline), levels.isna()], [0, 1], np.inf)
            return ranks, f"{visit!r} other than {format_names(column.baseline)}"
        if column.numeric or column.kind == "date":
            ranks = as_numbers(values, column) if column.numeric else dates.day_numbers({visit: values})[0]
            return np.nan_to_num(ranks, nan=1e300), f"a later {visit!r}"
    elif any(_differing(id_codes(*table[name]), patient) >= _MOST for name in dismissed):
        return None
    elif all(map(known.BARCODE.match, names)):
        kinds = [known.BARCODE.sub("", name)[1:3] for name in names]
        return np.where(np.isin(kinds, ["", *known.PRIMARY_TUMOUR]), 0, np.inf), "a barcode that is no primary tumour's"
    elif (is_first := np.array(list(map(_is_baseline, names.tolist())))).any():
        is_later = [bool(known.AFTER_BASELINE.search(words(name))) for name in names]
        return np.select([is_first, is_later], [0, np.inf], 1), "a name that does not say diagnosis"
    if not ask:
        return None
    # Whatever tells a patient's samples apart may be the visit, in words that are not known here.
    sizes = _telling_apart(table, patient)
    if visit is None and not sizes:
        return None
    name = visit or min(sizes, key=sizes.__getitem__)
    levels = pd.Series(as_levels(*table[name])).value_counts().index
    answer = ("role", "visit") if table[name][1].kind == "date" else ("baseline", levels[0])
    raise InputError(
        f"Some patients have several samples with one outcome, which differ in {name!r} ({format_names(levels)}). "
        f"Survival from diagnosis needs the first of each. Say which that is, as in {advice(name, *answer)}. "
        f"If they are all from one visit: {advice(name, 'role', 'none')}."
    )
