"""The record of a cohort's columns, and the columns as it says to read them.

It is stored as JSON, which every format and R keep as it is. Each entry has a digest of its column, and is settled
again when that no longer fits.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from hashlib import blake2b
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core import labels, provenance, store
from .._core.errors import InputError, format_names, warn
from .._core.labels import find, original
from .._core.text import to_floats
from .._core.types import Array
from .._core.variables import HALVES
from . import roles
from . import words as known
from .columns import Column, advice, as_levels, as_numbers, cells, describe, label, words

Subject = str | Literal[False] | None
Mask: TypeAlias = str | Array | pd.Series | None
IN_NAMES = "patient (from the samples' names)"  # stands for a column that need not be in obs
_parsed = lru_cache(maxsize=8)(json.loads)
_latest: list[dict[str, Any]] = []


def column(adata: AnnData, name: str) -> pd.Series:
    """A column of ``obs`` as it stands, or a gene; ``"fractions:GMP"`` names a column of an ``obsm`` table."""
    if isinstance(name, str) and name == IN_NAMES:
        return pd.Series(roles.name_stems(adata.obs_names), adata.obs_names, name=name)
    return labels.column(adata, name)


def declarations(adata: AnnData) -> dict[str, dict[str, Any]]:
    return dict(_parsed(store.noted(adata, "declared", "{}")))


def _entries(adata: AnnData, columns: Iterable[pd.Series]) -> Iterator[tuple[str, Column]]:
    """Each column's digest, and its entry without a role."""
    declared = declarations(adata)
    records = _records(adata)
    for values in columns:
        name = original(values.name)
        own = declared.get(name, {})
        digest = blake2b(_content(values) + repr(own).encode(), digest_size=8).hexdigest()
        for earlier in records:
            if earlier["digests"].get(name) == digest:
                yield digest, Column(**earlier["columns"][name])
                break
        else:
            yield digest, describe(values, own)


def _content(values: pd.Series) -> bytes:
    # Saving makes categories of text, and R makes floats of large integers, with a NaN of its own.
    if values.dtype.kind in "fiu":
        plain = to_floats(values)
        return np.where(np.isnan(plain), np.nan, plain).tobytes()
    plain = np.asarray(values.array, dtype=object)
    with suppress(TypeError):  # unless a cell is no text
        return "\0".join(plain).encode(errors="backslashreplace")
    return repr([values.dtype.kind, *np.where(pd.isna(plain), "", plain).tolist()]).encode()


def _records(adata: AnnData) -> list[dict[str, Any]]:
    """The stored record, if there is one, and the latest, which serves a table that has none."""
    stored = store.noted(adata, "clinical")
    return [*([_parsed(stored)] if stored else []), *_latest]


def read(adata: AnnData, name: str) -> tuple[pd.Series, Column]:
    values = column(adata, name)
    if labels.is_gene(values):
        return values, Column("number", "it is a gene", numeric=True)
    provenance.require_comparable(adata, str(values.name if values.name in adata.obs else name))
    [(_, entry)] = _entries(adata, [values])
    return values, replace(entry, role="patient") if values.name == store.noted(adata, "subject") else entry


def is_clinical(adata: AnnData, name: str) -> bool:
    """As against computed from the sample's expression."""
    own = column(adata, name).name
    return own in adata.obs and store.writer(adata, "obs", own) is None


def _settled(adata: AnnData) -> tuple[dict[str, tuple[pd.Series, Column]], dict[str, Any]]:
    """Each of the user's columns with its entry, and the record in the form that is stored."""
    written = {name for call in store.results(adata).values() for name in call["slots"].get("obs", ())}
    own = {name: values for name, values in adata.obs.items() if name not in written}
    entries = dict(zip(own, _entries(adata, own.values()), strict=True))
    table = {name: (own[name], entry) for name, (_, entry) in entries.items()}
    digests = {original(name): digest for name, (digest, _) in entries.items()}
    subject = store.noted(adata, "subject")
    record = next((own for own in _records(adata) if (own["digests"], own["noted"]) == (digests, subject)), None)
    if record is None:
        # The patient's column stays so in a subset, which may be too small to show it; but not if it is replaced.
        stored = _parsed(store.noted(adata, "clinical", "{}"))
        was_found = subject in table and (stored.get("noted"), stored.get("n")) == (subject, adata.n_obs)
        is_replaced = was_found and stored["digests"].get(original(subject)) != digests[original(subject)]
        found = _find_roles(table, declarations(adata), None if is_replaced else subject, stored.get("roles", {}))
        columns = {original(name): vars(entry) for name, (_, entry) in table.items()}
        found = {original(name): role for name, role in found.items()}
        record = {"n": adata.n_obs, "noted": subject, "digests": digests, "columns": columns, "roles": found}
        _latest[:] = [record]
    found = {name: record["roles"][original(name)] for name in table if original(name) in record["roles"]}
    for name, (role, reason, baseline) in found.items():
        values, entry = table[name]
        kind = "ID" if role == "patient" and (not entry.numeric or known.PATIENT.fullmatch(words(name))) else entry.kind
        reason = f"{entry.reason}; {role}: {reason}"
        table[name] = (values, replace(entry, kind=kind, role=role, baseline=baseline, reason=reason))
    return table, record


def _find_roles(
    table: roles.Table, declared: Mapping[str, Any], subject: str | None, earlier: Mapping[str, Any]
) -> dict[str, tuple[str, str, list[str]]]:
    """For each column that has one: the role, the reason, and a visit's first levels."""
    given = {name: declared.get(original(name), {}) for name in table}
    found = {name: (own["role"], "declared", own.get("baseline", [])) for name, own in given.items() if "role" in own}
    free = {name: own for name, own in table.items() if name not in found}
    taken = {role: name for name, (role, _, _) in found.items()}
    if "patient" not in taken:
        named = [(name, "it is named so, and holds IDs") for name in roles.named_patients(free)]
        if subject in free:
            named.insert(0, (subject, earlier.get(original(subject), ("", "recorded with the data"))[1]))
        repeating = [own for own in named if len(roles.pairs(roles.id_codes(*table[own[0]]))[0])]
        if best := next(iter(repeating), None) or roles.agreeing_ids(free) or next(iter(named), None):
            found[best[0]] = ("patient", best[1], [])
            taken["patient"] = best[0]
            del free[best[0]]
    patient = roles.id_codes(*table[taken["patient"]]) if "patient" in taken else None
    if "visit" not in taken and (best := roles.find_visit(free, patient)):
        found[best[0]] = ("visit", best[1], [])
    for name, (values, entry) in table.items():
        role, reason, baseline = found.get(name, ("", "", []))
        if role == "visit" and not baseline and not entry.numeric and entry.kind != "date":
            found[name] = (role, reason, roles.first_levels(values, entry, patient))
        elif not role and entry.kind != "ID" and _names_batch(name, entry) and values.nunique() > 1:
            found[name] = ("batch", "it is named so", [])
    return found


def _names_batch(name: str, entry: Column) -> bool:
    is_other = names_outcome(name) or (entry.numeric and words(name).count(" ") > 1)  # as "lab result percent" is
    return bool(known.BATCH.search(words(name)) or (known.MAYBE_BATCH.search(words(name)) and not is_other))


def names_outcome(name: str) -> bool:
    return any(pattern.search(words(name)) for pattern in (known.EVENT, known.LATER, known.OUTCOME))


def record(adata: AnnData) -> dict[str, tuple[pd.Series, Column]]:
    return _settled(adata)[0]


def settle(adata: AnnData) -> None:
    """Store the record. If only the samples' names show the patient, that becomes a column first."""
    if not with_role(adata, "patient") and "patient" not in adata.obs and _patients_in_names(adata, record(adata)):
        store.detach(adata)
        adata.obs["patient"] = roles.name_stems(adata.obs_names)
        store.note(adata, subject="patient")
    if record(adata):
        subject = with_role(adata, "patient")
        found = _settled(adata)[1] | {"noted": subject}
        store.detach(adata)
        store.note(adata, clinical=json.dumps(found), subject=subject)
        if subject is None:
            adata.uns[store.PACKAGE_KEY].pop("subject", None)


def _patients_in_names(adata: AnnData, table: roles.Table) -> bool:
    stems = roles.name_stems(adata.obs_names)
    if len(set(stems)) == len(stems):
        return False
    if all(map(known.BARCODE.fullmatch, stems)):
        return True
    facts = {name: own for name, own in table.items() if own[1].kind == "number"}
    found = roles.agreeing_ids({**facts, IN_NAMES: (column(adata, IN_NAMES), Column("ID", ""))})
    return found is not None and found[0] == IN_NAMES


def with_role(adata: AnnData, role: str) -> str | None:
    return next((name for name, (_, entry) in record(adata).items() if entry.role == role), None)


def subjects(adata: AnnData, subject: Subject, keep: Array) -> tuple[str | None, Array | None]:
    """The subject column and a code per kept sample, or two Nones if the samples are independent.

    ``None`` takes the record's column, and ``False`` counts every sample on its own.
    """
    name = usual_subject(adata, record(adata)) if subject is None else subject
    return subject_codes(adata, name, keep, was_named=subject is not None)


def subject_codes(adata: AnnData, name: Subject, keep: Array, was_named: bool) -> tuple[str | None, Array | None]:
    """A column that the user has not named counts only if an ID repeats, and is then mentioned."""
    if name is None or name is False:
        return None, None
    codes = roles.id_codes(*read(adata, name))[keep].astype(np.int64)
    codes[codes < 0] = codes.max(initial=0) + 1 + np.arange((codes < 0).sum())
    distinct, codes = np.unique(codes, return_inverse=True)
    if not was_named and len(distinct) == len(codes):
        return None, None
    if not was_named and name != store.noted(adata, "subject"):
        warn(
            f"Samples that share a value of {name!r} are taken to be one patient's. If not, pass subject=False"
            + ("." if name == IN_NAMES else f", or say so once: {advice(name, 'role', 'none')}.")
        )
    return str(name), codes


def usual_subject(adata: AnnData, table: roles.Table, outcome: tuple[Array, Array] | None = None) -> str | None:
    """The patient's column in the record ``table``. An ``outcome`` (times and events) that repeats can show it too."""
    if patient := next((name for name, (_, entry) in table.items() if entry.role == "patient"), None):
        return patient
    if _patients_in_names(adata, table) and "role" not in declarations(adata).get("patient", {}):
        return IN_NAMES
    settled = {name for name, own in declarations(adata).items() if "role" in own}
    free = {name: own for name, own in table.items() if own[1].role == "none" and original(name) not in settled}
    best = roles.agreeing_ids(free, outcome) if outcome else None
    return best[0] if best else None


def put_question(values: pd.Series, entry: Column, rows: Array | None) -> None:
    """Stop with the column's question, if one of the cells that it is about is in use."""
    if entry.question and not set(entry.doubtful).isdisjoint(_used(values, rows)):
        raise InputError(entry.question)


def _used(values: pd.Series, rows: Array | None) -> list[str]:
    codes, texts = cells(values if rows is None else values[rows])
    return [texts[code] for code in np.unique(codes[codes >= 0])]


def numbers(adata: AnnData, name: str, rows: Array | None = None, *, as_given: bool = False) -> Array:
    """A column as floats. Only the cells in ``rows`` must be sound. ``as_given`` takes no number for a code."""
    values, entry = read(adata, name)
    if entry.kind == "date":
        raise InputError(
            f"Column {name!r} must hold numbers, but it has dates. Subtract the date that they count from."
        )
    amounts = as_numbers(values, entry)
    if not entry.numeric:
        unread = np.isnan(amounts) if rows is None else np.isnan(amounts) & rows
        if strays := [text for text in _used(values, unread) if text not in entry.missing]:
            raise InputError(
                f"Column {name!r} must hold numbers, but it has {format_names(strays)}. Correct or empty those cells."
            )
    if not (as_given and values.dtype.kind in "fiu"):
        put_question(values, entry, rows)
    return amounts


def factor(adata: AnnData, name: str, first: Any = None, keep: Array | None = None) -> pd.Categorical:
    """A column as levels, with ``first`` as the baseline. Samples outside ``keep`` are missing."""
    groups = _levels(*read(adata, name), keep)
    if first is not None:
        first = level_of(groups.categories, first, name)
        groups = groups.reorder_categories([first, *groups.categories.drop(first)])
    return groups


def _levels(values: pd.Series, entry: Column, keep: Array | None) -> pd.Categorical:
    """A gene's levels are its halves among all the samples, so that each sample has the same one in every call."""
    if not labels.is_gene(values):
        return as_levels(values, entry, keep)
    codes = np.where(values.isna(), -1, values > values.median())
    if keep is not None:
        codes[~keep] = -1
    return pd.Categorical.from_codes(codes, list(HALVES)).remove_unused_categories()


def is_numeric(adata: AnnData, name: str) -> bool:
    return read(adata, name)[1].numeric


def is_continuous(adata: AnnData, name: str, rows: Array) -> bool:
    """Whether the column has more than two different numbers in ``rows``."""
    values, entry = read(adata, name)
    if not entry.numeric:
        return False
    amounts = as_numbers(values, entry)[rows]
    lowest = np.fmin.reduce(amounts, initial=np.inf)
    highest = np.fmax.reduce(amounts, initial=-np.inf)
    return bool(((amounts > lowest) & (amounts < highest)).any())


def covariate(adata: AnnData, name: str, rows: Array, as_factor: bool = False) -> Array | pd.Categorical:
    """A column as a model takes it, missing outside ``rows``: numbers or levels, or else its question."""
    values, entry = read(adata, name)
    if entry.kind == "date" or (entry.kind == "ID" and entry.numeric and not as_factor):
        mend = "Subtract the date that they count from" if entry.kind == "date" else advice(name, "kind", "levels")
        raise InputError(f"Column {name!r} holds {entry.kind}s, which a model cannot take as they are. {mend}.")
    put_question(values, entry, rows)
    if entry.caveat:
        warn(f"In {name!r}, {entry.caveat}.")
    if entry.numeric and not as_factor:
        _ask_if_batches(values, entry)
        return np.where(rows, as_numbers(values, entry), np.nan)
    return _levels(values, entry, rows)


def _ask_if_batches(values: pd.Series, entry: Column) -> None:
    """Numbered batches, taken as an amount, would be allowed for only as far as they lie on a line."""
    if entry.reason == "declared" or labels.is_gene(values) or not known.BATCH.search(words(values.name)):
        return
    distinct = pd.Series(as_numbers(values, entry)).dropna().unique()
    if len(distinct) > 2 and (distinct % 1 == 0).all():
        raise InputError(
            f"Column {original(values.name)!r} holds whole numbers, which may name batches or be an amount. For "
            f"batches: {advice(values.name, 'role', 'batch')}. For an amount: {advice(values.name, 'kind', 'number')}."
        )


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
    if isinstance(given, pd.Series) and given.dtype.kind in "bO":  # booleans with gaps, or as the text that files keep
        truth = given.astype(object).map(lambda cell: {"true": True, "false": False}.get(str(cell).casefold(), cell))
        given = truth.where(given.notna(), False).tolist()
    keep = np.array(given)
    if keep.dtype != bool or keep.shape != (adata.n_obs,):
        raise InputError(f"mask_obs must be one True or False for each of the {adata.n_obs} samples.")
    if not keep.any():
        raise InputError("mask_obs selects no sample.")
    return keep
