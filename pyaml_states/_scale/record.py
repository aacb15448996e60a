"""Where a layer's scale is kept.

Everything that a tool needs is in one ``obsm`` array, a row per sample, since that is what ``anndata.concat`` keeps
and what no renaming can break. ``uns`` repeats it in words, and ``varm`` has each gene's range.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.labels import storable
from .._core.store import detach
from .._core.types import Array
from . import format_1
from .inference import SCALES, UNITS, UNKNOWN_LOG
from .summary import Sizes

KEY = "expression_scale"
JOINED = "recorded before the samples were joined"

# Stored as their position here, from 1: add to these only at the end.
_SCALE_CODES = (UNKNOWN_LOG, *SCALES)
_UNIT_CODES = (None, *UNITS)
_FLAGS = ("declared", "logged", "raw", "centred", "standardised", "few_genes", "panel", "umi", "reads")
_OWN_LOGS = 2  # a value of "declared", since concat needs the arrays of every release to be equally wide
_COLUMNS = ("scale", "unit", "pseudocount", "n_genes", "stamp", "library", *_FLAGS, *Sizes._fields)


@dataclass(frozen=True)
class Scale:
    scale: str
    unit: str | None
    declared: bool
    reason: str
    sizes: Sizes  # of the values as they were stored; with `low` and `high`, shows whether they changed since
    library: Array  # what the linear values are divided by to make them per million; NaN where they are not
    low: Array  # per gene; NaN once samples were joined
    high: Array
    logged: bool  # scanpy's log1p had been run on some layer
    n_genes: int
    pseudocount: float | None = None  # added before "log2"; None if the logarithms are used as they are
    raw: bool = False  # under the logarithm are counts
    centred: bool = False  # nearly every gene has values on both sides of zero
    standardised: bool = False  # each gene was centred or scaled on these very samples
    few_genes: bool = False  # the library sizes are the totals of a few genes
    panel: bool = False  # and those are known to be a small part of the genome
    umi: bool = False  # declared as counts of molecules, to which a gene's length adds nothing
    reads: bool = False  # declared as reads from all along the transcripts
    own_logs: bool = False  # declared as logarithms, which the log view then gives as they are
    # Never stored. For a reference's new samples: the total and the pseudocount under its cohort's own logarithms.
    log_form: tuple[float, float] | None = None

    @property
    def usual_total(self) -> float:
        """What a sample adds up to on the linear scale, with all its genes."""
        known = self.library[self.library > 0]
        return float(np.median(known)) if len(known) else 1e6

    @property
    def totals(self) -> Array:
        return self.sizes.totals

    @property
    def integer(self) -> bool:
        return bool(self.sizes.whole.all())


def save(adata: AnnData, layer: str | None, record: Scale) -> None:
    detach(adata)
    stamp = float(np.nansum(record.totals) + np.nansum(record.high, dtype=float))  # ties the three slots together
    columns = {
        "scale": _SCALE_CODES.index(record.scale) + 1,
        "unit": _UNIT_CODES.index(record.unit) + 1,
        "pseudocount": np.nan if record.pseudocount is None else record.pseudocount,
        "n_genes": record.n_genes,
        "stamp": stamp,
        "library": record.library,
        **{flag: getattr(record, flag) for flag in _FLAGS},
        "declared": _OWN_LOGS if record.own_logs else record.declared,
        **record.sizes._asdict(),
    }
    rows = [np.broadcast_to(columns[name], adata.n_obs) for name in _COLUMNS]
    adata.obsm[_key(layer)] = np.column_stack(rows).astype(np.float64)
    adata.varm[_key(layer)] = np.column_stack([record.low, record.high])
    words = {"scale": record.scale, "unit": record.unit or "", "declared": record.declared, "reason": record.reason}
    adata.uns[KEY] = {**adata.uns.get(KEY, {}), _name(layer): {**words, "stamp": stamp}}


def stored(adata: AnnData, layer: str | None) -> Scale | None:
    """The record, by the scale of the first sample that has one. Samples without one have NaN totals."""
    table = _table(adata, layer)
    if table is None:
        old = format_1.fields(adata, KEY, _name(layer))
        return None if old is None else Scale(**old, centred=is_centred(old["low"], old["high"], adata.n_obs))
    has_record = ~np.isnan(table["scale"])
    if not has_record.any():
        return None
    recorded = {name: column[has_record] for name, column in table.items()}
    first = {name: column[0] for name, column in recorded.items()}
    words = adata.uns.get(KEY, {}).get(_name(layer), {})
    intact = (recorded["stamp"] == words.get("stamp")).all()
    ranges = np.full((adata.n_vars, 2), np.nan)
    if intact and _key(layer) in adata.varm:
        ranges = np.asarray(adata.varm[_key(layer)])
    flags: dict[str, Any] = {flag: bool(recorded[flag].any()) for flag in _FLAGS}
    flags["reads"] = bool(recorded["reads"].all())
    library = table["library"]
    if not np.isnan(library).all():
        library[np.isnan(library)] = 1e6  # joined with samples that were per million already
    flags["own_logs"] = bool((recorded["declared"] == _OWN_LOGS).all()) and _parts_are_alike(library, table["stamp"])
    return Scale(
        scale=_SCALE_CODES[int(first["scale"]) - 1],
        unit=_UNIT_CODES[int(first["unit"]) - 1],
        reason=str(words["reason"]) if intact else JOINED,
        sizes=Sizes(*(table[name] for name in Sizes._fields)),
        library=library,
        low=ranges[:, 0],
        high=ranges[:, 1],
        n_genes=int(recorded["n_genes"].max()),
        pseudocount=None if np.isnan(first["pseudocount"]) else float(first["pseudocount"]),
        **flags,
    )


def _parts_are_alike(library: Array, stamp: Array) -> bool:
    """Logarithms per 10,000 that were joined with some per million must be brought to one total."""
    if (stamp == stamp[0]).all():
        return True
    totals = pd.Series(library).groupby(stamp).median()
    return not totals.gt(0).all() or is_same_total(totals.min(), totals.max())


def is_same_total(first: float, second: float) -> bool:
    """To the nearest power of ten, which tells 10,000, a million and a library's reads apart."""
    return round(np.log10(first / second)) == 0


def kinds(adata: AnnData, layer: str | None) -> pd.Series | None:
    """What each sample was recorded as, in words, if samples of several kinds were joined."""
    table = _table(adata, layer)
    if table is None:
        return None
    recorded = np.flatnonzero(~np.isnan(table["scale"]))
    names = ("scale", "unit", "raw", "pseudocount", "few_genes", "umi")
    facts = np.nan_to_num(np.column_stack([table[name][recorded] for name in names]))
    if (facts == facts[:1]).all():
        return None
    words = pd.Series([_in_words(*row) for row in facts], recorded).reindex(range(adata.n_obs))
    return words if words.nunique() > 1 else None


def genes_recorded(adata: AnnData, layer: str | None) -> Array:
    """How many genes each sample had when it was recorded; NaN for one that was not."""
    table = _table(adata, layer)
    return np.full(adata.n_obs, np.nan) if table is None else table["n_genes"]


def _in_words(scale: float, unit: float, raw: float, pseudocount: float, few_genes: float, umi: float) -> str:
    words = _SCALE_CODES[int(scale) - 1]
    if words != "counts":
        words += f" {'counts' if raw else _UNIT_CODES[int(unit) - 1] or 'of no stated unit'}"
    if umi:
        words += " of UMIs"
    if pseudocount:
        words += f" plus {pseudocount:.3g}"
    return f"{words} with the library sizes of a panel" if few_genes else words


def _name(layer: str | None) -> str:
    return "X" if layer is None else f"layers:{storable(layer, always=True)}"


def _key(layer: str | None) -> str:
    return f"{KEY}_{_name(layer).replace(':', '_', 1)}"


def _table(adata: AnnData, layer: str | None) -> dict[str, Array] | None:
    found = adata.obsm.get(_key(layer))
    # Transposing an AnnData puts the genes' ranges here.
    if found is None or found.shape[1] != len(_COLUMNS):
        return None
    rows = np.array(found, dtype=np.float64)
    rows[~(rows[:, 0] > 0)] = np.nan  # an outer join fills in the samples that had no record
    return dict(zip(_COLUMNS, np.ascontiguousarray(rows.T), strict=True))


def is_centred(low: Array, high: Array, n_samples: int) -> bool:
    return bool(n_samples >= 5 and np.mean((low < 0) & (high > 0)) > 0.9)
