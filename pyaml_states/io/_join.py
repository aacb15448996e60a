"""Joining a clinical table to the samples, by ID and never by position."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from functools import lru_cache

import numpy as np
import pandas as pd
from anndata import AnnData

from .._clinical.obs import BARCODE, find, label, named_as_id, settle, with_role
from .._core import store
from .._core.arguments import check_anndata
from .._core.docstrings import shared_parameters
from .._core.errors import InputError, format_names, warn
from .._core.labels import storable_names
from .._core.log import logger
from .._core.text import to_numbers, without_missing
from ._cells import tidied
from ._clinical import index_name, read_clinical
from ._file_names import FILE, spellings
from ._source import FilePath


@shared_parameters
def join_clinical(
    adata: AnnData, clinical: FilePath | pd.DataFrame, *, id_column: str | None = None, decimal: str | None = None
) -> None:
    """Add a clinical table's columns to ``obs``.

    The ID column is the one that matches the most samples. IDs match across letter case and across the dots and ``X``
    that R puts in names; TCGA and TARGET barcodes also match at the level of the sample or the patient. A patient
    on several rows gets what the rows agree on. If patients have several samples, that is recorded, and the tests then
    cluster on the patient.

    Parameters
    ----------
    adata
        {adata}
    clinical
        A table with a row per sample or patient, or a file for :func:`read_clinical`.
    id_column
        The column that holds the samples' or patients' names.
    decimal
        ``"."`` or ``","``; only needed where the file leaves it open.

    Returns
    -------
    Writes ``obs``, and in ``uns["pyaml_states"]`` the ``join`` (the samples without a row, and the number of rows
    without a sample) and the ``subject`` column.
    """
    check_anndata(adata)
    table = _flat(tidied(clinical) if isinstance(clinical, pd.DataFrame) else read_clinical(clinical, decimal=decimal))
    candidates = list(table.columns) if id_column is None else [find(id_column, table.columns, "clinical column")]
    key, found = _best_match(adata, table, candidates)
    joined = _agreed(table, key, found, adata.obs_names)
    for name in joined.select_dtypes("category"):  # a factor's levels may be the names of the whole cohort
        of_others = set(table[name].dropna()) - set(joined[name])
        joined[name] = joined[name].cat.set_categories(
            [own for own in table[name].cat.categories if own not in of_others]
        )
    joined = _without_clashes(joined, adata.obs, key)
    unmatched = adata.obs_names[[not rows for rows in found]]
    if len(unmatched):
        warn(
            f"{len(unmatched)} of {adata.n_obs} samples have no row in the clinical table: "
            f"{format_names(unmatched, 10)}."
        )
    n_joined = adata.n_obs - len(unmatched)
    logger.info("Joined %d of %d samples by the clinical column %r.", n_joined, adata.n_obs, key)
    store.detach(adata)
    obs = pd.concat(
        [adata.obs, store.plain(joined.astype(dict.fromkeys(_with_gaps(table, joined), "boolean")))], axis=1
    )
    adata.obs = obs.set_axis(storable_names(obs.columns), axis=1)
    # The other rows are other patients', so nothing but their number is kept.
    n_unused = int(table[key].drop([row for rows in found for row in rows]).nunique())
    join = {
        "column": str(key),
        "n_joined": n_joined,
        "samples_without_row": unmatched,
        "n_rows_without_sample": n_unused,
    }
    store.note(adata, join=join)
    if len({rows[0] for rows in found if rows}) < n_joined and str(key) in adata.obs:
        store.note(adata, subject=str(key))
    settle(adata)


def _agreed(table: pd.DataFrame, key: str, found: list[list[int]], samples: pd.Index) -> pd.DataFrame:
    """A row per sample. Of several rows, it has each value that no other row contradicts."""
    first = np.array([rows[0] if rows else -1 for rows in found])
    joined = table.reindex(first).set_axis(samples)
    several = [i for i, rows in enumerate(found) if len(rows) > 1]
    if not several:
        return joined
    rows = np.concatenate([found[i] for i in several])
    owner = np.repeat(several, [len(found[i]) for i in several])
    disputed = {}
    for name in table.columns.drop(key):
        cells = pd.DataFrame({"owner": owner, "row": rows, "text": without_missing(table[name].iloc[rows]).to_numpy()})
        values = cells.dropna().drop_duplicates(["owner", "text"])
        differs = values["owner"].duplicated(keep=False)
        source = first.copy()
        source[values["owner"]] = values["row"].mask(differs, -1)
        joined[name] = table[name].reindex(source).set_axis(samples)
        if differs.any():
            disputed[name] = samples[values["owner"][differs].unique()]
    _report_disputes(disputed, key, table.shape[1] - 1)
    return joined.drop(columns=[name for name in disputed if joined[name].isna().all()])


def _report_disputes(disputed: dict[str, pd.Index], key: str, n_columns: int) -> None:
    if not disputed:
        return
    times = Counter(sample for samples in disputed.values() for sample in samples)
    if strangers := [sample for sample, n in times.items() if n == n_columns]:
        raise InputError(
            f"The clinical column {key!r} has several different rows for {format_names(strangers)}, which agree on "
            "nothing. Keep one row for each."
        )
    fewest_first = sorted(disputed.items(), key=lambda item: len(item[1]))
    listed = "; ".join(f"{name!r} for {format_names(samples)}" for name, samples in fewest_first[:10])
    more = f"; and {len(disputed) - 10} more columns" if len(disputed) > 10 else ""
    warn(f"The clinical table has several rows for some samples. What they disagree on is left empty: {listed}{more}.")


def _without_clashes(joined: pd.DataFrame, obs: pd.DataFrame, key: str) -> pd.DataFrame:
    shared = [name for name in joined if name in obs]
    same = [name for name in shared if name == key or joined[name].astype(object).equals(obs[name].astype(object))]
    clashes = [name for name in shared if name not in same]
    if clashes:
        warn(
            f"The samples already have columns {format_names(clashes)}; the clinical table's got the suffix "
            "'_clinical'."
        )
    return joined.drop(columns=same).rename(columns={name: f"{name}_clinical" for name in clashes})


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    """The distinct rows, with the index among the columns unless it only numbers them."""
    if not table.columns.is_unique:
        repeated = table.columns[table.columns.duplicated()].unique()
        raise InputError(f"The clinical table has more than one column named {format_names(repeated)}. Rename them.")
    index = table.index
    numbered = index.name is None and (
        isinstance(index, pd.RangeIndex)
        or (index.dtype.kind in "iu" and any(named_as_id(name) for name in table.columns))
    )
    levels = {
        name or index_name(table.columns): index.get_level_values(i)
        for i, name in enumerate(index.names)
        if not numbered and name not in table.columns
    }
    table = pd.concat([pd.DataFrame(levels, index=range(len(table))), table.reset_index(drop=True)], axis=1)
    for name in table.select_dtypes("timedelta"):
        table[name] = to_numbers(table[name])[0]  # days, which a file can store
    return table[~table.astype(str).duplicated()].reset_index(drop=True)


def _with_gaps(table: pd.DataFrame, joined: pd.DataFrame) -> list[str]:
    """The columns of booleans that samples without a row have made objects."""
    return [name for name in table.select_dtypes(bool) if name in joined and joined[name].dtype == object]


@lru_cache(maxsize=1 << 14)  # each sample is tried against every column
def loose(name: str) -> str:
    return re.sub(r"^X(?=\d)", "", re.sub(r"[\W_]", "-", unicodedata.normalize("NFKC", name).strip().upper()))


def _opposite(one: str, other: str) -> bool:
    return any({a, b} == {"+", "-"} for a, b in zip(one.strip()[::-1], other.strip()[::-1], strict=False))


def _barcode(extra: int) -> Callable[[str], str | None]:
    def cut(name: str) -> str | None:
        found = BARCODE.match(name.strip())
        return loose(name)[: found.end() + extra] if found and len(name.strip()) >= found.end() + extra else None

    return cut


# From the strictest reading of an ID to the loosest: as written, R's spelling, then a barcode's vial, sample and
# patient.
_SPELLINGS = (str.strip, loose, _barcode(4), _barcode(3), _barcode(0))


def _rows_of(samples: list[str], ids: pd.Series) -> list[list[int]]:
    """Each sample's rows, under the strictest reading that gives it any."""
    found: list[list[int]] = [[] for _ in samples]
    texts = ids.dropna().map(label)
    for spell in _SPELLINGS:
        index: dict[str | None, list[int]] = {}
        for row, name in texts.items():
            index.setdefault(spell(name), []).append(row)
        for i, sample in enumerate(samples):
            if not found[i] and (key := spell(sample)):
                found[i] = [row for row in index.get(key, []) if not _is_another(sample, texts[row], spell)]
        if all(found):
            break
    return found


def _is_another(sample: str, name: str, spell: Callable[[str], str | None]) -> bool:
    if spell is loose:  # R spells both CD34+ and CD34- with a dot, but neither is the other
        return _opposite(sample, name)
    # Another sample of the same patient is not this one.
    return spell is _SPELLINGS[-1] and bool(_barcode(3)(sample) and _barcode(3)(name))


def match_ids(samples: list[str], ids: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each sample's row (-1 for none), and the samples that fit several rows."""
    found = _rows_of(samples, ids)
    rows = np.array([rows[0] if len(rows) == 1 else -1 for rows in found])
    return rows, [sample for sample, own in zip(samples, found, strict=True) if len(own) > 1]


def _best_match(adata: AnnData, table: pd.DataFrame, candidates: list[str]) -> tuple[str, list[list[int]]]:
    sources = [adata.obs_names.tolist()]
    if patient := with_role(adata, "patient"):
        sources.append([label(name) for name in adata.obs[patient]])  # a table per patient, after one per sample
    # Measurements could match numbered samples by chance.
    candidates = candidates[:1] + [
        name for name in candidates[1:] if table[name].dtype.kind not in "fiub" or named_as_id(name)
    ]
    for samples in sources:
        key, found = _best_column(samples, table, candidates)
        if any(found):
            break
    if FILE in adata.obs and not all(found):
        columns = [key] if any(found) else candidates
        for names in spellings([label(file) for file in adata.obs[FILE]]):
            other_key, other = _best_column(names, table, columns)
            if sum(len(rows) == 1 for rows in other) > sum(map(bool, found)):
                samples, key, found = names, other_key, other
    if not any(found):
        raise _no_match(adata, table, candidates[0])
    _check_one_id_each(samples, found, table[key])
    return key, found


def _best_column(samples: list[str], table: pd.DataFrame, candidates: list[str]) -> tuple[str, list[list[int]]]:
    """The one that fits the most samples, and of those the one that gives the fewest of them several rows."""
    matches = {name: _rows_of(samples, table[name]) for name in candidates}
    merit = {name: (sum(map(bool, found)), -sum(len(rows) > 1 for rows in found)) for name, found in matches.items()}
    key = max(merit, key=merit.__getitem__)
    if rivals := [name for name in merit if merit[name] == merit[key] and matches[name] != matches[key]]:
        raise InputError(
            f"The clinical columns {format_names([key, *rivals])} all fit the sample names, differently. Pass "
            "id_column (--id-column)."
        )
    return key, matches[key]


def _check_one_id_each(samples: list[str], found: list[list[int]], ids: pd.Series) -> None:
    """Rows are one patient's if their IDs are equal, or are barcodes. Pt1 and PT1 may be two patients."""
    for sample, rows in zip(samples, found, strict=True):
        if len(rows) > 1 and not BARCODE.match(sample):
            names = dict.fromkeys(label(name).strip() for name in ids[rows])
            if len(names) > 1:
                raise InputError(
                    f"The clinical column {ids.name!r} has several different rows that {sample!r} could mean: "
                    f"{format_names(names)}. Spell the sample as one of them."
                )


def _no_match(adata: AnnData, table: pd.DataFrame, column: str) -> InputError:
    transposed = set(adata.obs_names) & set(table.columns)
    hint = " The table looks transposed: it needs a row per sample." if transposed else ""
    return InputError(
        f"No column of the clinical table holds the sample names. The samples are {format_names(adata.obs_names)}; "
        f"the table's column {column!r} has {format_names(table[column])}.{hint}"
    )
