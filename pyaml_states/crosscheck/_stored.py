"""Every number that a call stored, and which of them have been compared."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core import store
from .._core.labels import original, restored
from .._core.types import Array
from ._twin import Part

_BOOKKEEPING = ("tool", "params", "inputs", "attrs", "engine", "versions", "slots", "order")
_ASIDES = ("cutoff", "time", "df", "p_value_calibrated")  # in a main table, but not what it reports
WIDE = 25  # a table with more columns is named as a whole


class StoredNumbers:
    def __init__(self, adata: AnnData, call: Mapping[str, Any], given: Collection[str] = ()) -> None:
        entries = {name: entry for name, entry in call.items() if name not in (*_BOOKKEEPING, *given)}
        self.tables = dict(_slots(adata, call))
        self.tables |= {name: table for name, table in _entries(entries) if name not in given}
        self._compared = {name: np.zeros(table.shape, dtype=bool) for name, table in self.tables.items()}
        # Values that R was asked for, but gives by another test. As against those that a subset skips.
        self._left_to_us = {name: np.zeros(table.shape, dtype=bool) for name, table in self.tables.items()}

    def take(self, part: Part) -> pd.DataFrame | None:
        """The part's values, which then count as compared. None if the call did not store them."""
        table = self.tables.get(part.table)
        if table is None:
            return None
        names = table.columns if part.columns is None else np.atleast_1d(part.columns)
        columns = table.columns.get_indexer([original(name) for name in names])
        if (columns < 0).any():
            return None
        rows = np.arange(len(table))[part.rows]
        if part.among is not None:
            self._left_to_us[part.table][np.ix_(rows[~part.among], columns)] = True
            rows = rows[part.among]
        self._compared[part.table][np.ix_(rows, columns)] = True
        return table.iloc[rows, columns]

    def compared(self) -> str:
        return _listed({name: np.any(done, axis=0) for name, done in self._compared.items()}, self.tables)

    def not_compared(self) -> str:
        return _listed({name: self._untouched(name) for name in self.tables}, self.tables)

    def headlines_not_compared(self) -> str:
        """Of the tool's own table and its results for each sample, and of the p-values anywhere."""
        found = {}
        for name, table in self.tables.items():
            is_main = name in ("table", "obs") or name.startswith("obsm/")
            headline = (is_main | (table.columns == "p_value")) & ~table.columns.isin(_ASIDES)
            found[name] = headline & (
                self._untouched(name) | np.any(self._left_to_us[name] & self._missed(name), axis=0)
            )
        return _listed(found, self.tables)

    def subsets(self) -> str:
        """The columns of which only some values were compared, with how many."""
        found = []
        for name, done in self._compared.items():
            partly = np.any(done, axis=0) & np.any(self._missed(name), axis=0)
            if partly.any():
                total = (done | self._missed(name))[:, partly].any(axis=1).sum()
                count = done[:, partly].any(axis=1).sum()
                found.append(f"{_listed({name: partly}, self.tables)} ({count:,} of {total:,} rows)")
        return "; ".join(found)

    def _untouched(self, name: str) -> Array:
        return np.any(self._missed(name), axis=0) & ~np.any(self._compared[name], axis=0)

    def _missed(self, name: str) -> Array:
        return self.tables[name].notna().to_numpy(bool) & ~self._compared[name]


def _slots(adata: AnnData, call: Mapping[str, Any]) -> Iterator[tuple[str, pd.DataFrame]]:
    for slot, names in call["slots"].items():
        held = getattr(adata, slot)
        own = [name for name in names if name in held and store.writer(adata, slot, name) is call]
        if slot in ("obs", "var"):
            yield slot, restored(held[own])
        else:
            yield from ((f"{slot}/{name}", restored(pd.DataFrame(held[name]))) for name in own)


def _entries(entries: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, pd.DataFrame]]:
    for name, entry in entries.items():
        if isinstance(entry, Mapping):
            yield from _entries(entry, f"{prefix}{name}/")
        elif isinstance(entry, pd.DataFrame):
            yield prefix + name, restored(entry.select_dtypes(["number", "bool"]))
        elif (values := np.atleast_1d(entry)).dtype.kind in "fiu" and values.size:
            yield prefix + name, restored(pd.DataFrame(values.reshape(len(values), -1)))


def _listed(chosen: Mapping[str, Array], tables: Mapping[str, pd.DataFrame]) -> str:
    """Such as ``obs: fec, fec_divergence; obsm/surprisal; noise``."""
    parts = []
    for name, flags in chosen.items():
        columns = tables[name].columns[flags]
        if flags.all() and len(flags) and (name not in ("obs", "var", "table") or len(flags) > WIDE):
            parts.append(name)
        elif len(columns) > WIDE:
            parts.append(f"{name} ({len(columns):,} of {len(flags):,} columns)")
        elif len(columns):
            parts.append(f"{name}: {', '.join(columns)}")
    return "; ".join(parts)
