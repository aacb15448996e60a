"""The record of what a stored call was computed from, by which a stale result is recognised."""

import json
import zlib
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from . import labels, variables
from .blocks import TILE_VALUES
from .errors import InputError
from .text import MISSING, to_floats
from .types import Array


class StaleError(InputError):
    """A stored result no longer describes the data beside it."""


def record(adata: AnnData, params: Mapping[str, Any], also: Iterable[str], own: Collection[str]) -> dict[str, Any]:
    """The number of samples, and digests of each column and table that the call read, other than its ``own``."""
    read = labels.parts(adata, *_named(params), *also)
    found = {name: _read(adata, name) for name in read if name not in own}
    found = {name: values for name, values in found.items() if values is not None}
    return {"n_samples": adata.n_obs, "names": list(found), "digests": _digests(adata, list(found.values()))}


def names(call: Mapping[str, Any]) -> list[str]:
    """The columns and tables that the call read."""
    return list(call["inputs"]["names"]) if "inputs" in call else list(_named(call["params"]))


def changed(adata: AnnData, call: Mapping[str, Any]) -> list[str] | None:
    """The inputs whose values have changed since, or None if the record is of other samples and cannot tell."""
    inputs = call.get("inputs")
    if inputs is None or inputs["n_samples"] != adata.n_obs:
        return None
    found = []
    for name, then in zip(inputs["names"], inputs["digests"], strict=True):
        values = _read(adata, name)
        if values is not None and not (_digests(adata, [values]) == then).any():
            found.append(name)
    return found


def same_samples(adata: AnnData, call: Mapping[str, Any]) -> bool:
    """Whether every sample that the call used is still here, under any name."""
    rows = call["params"].get("rows")
    if rows is not None and pd.Index(rows).isin(adata.obs_names).all():
        return True
    if "inputs" in call:
        return bool(call["inputs"]["n_samples"] == adata.n_obs)
    return rows is None


def used_rows(adata: AnnData, call: Mapping[str, Any]) -> Array:
    """Which samples the call used."""
    rows = adata.obs_names.isin(call["params"]["rows"])
    if rows.sum() != len(call["params"]["rows"]):
        raise stale(call, "samples have been dropped or renamed")
    return rows


def stale(call: Mapping[str, Any], cause: str) -> StaleError:
    return StaleError(f"The result of {call['tool']} is stale: {cause} since. Run aml.tl.{call['tool']} again.")


def require_comparable(adata: AnnData, name: str) -> None:
    """Refuse a column or a table that each batch computed on its own terms before they were joined."""
    for call in adata.uns.values():
        if isinstance(call, Mapping) and {name, name.partition(":")[0]}.intersection(call.get("apart", ())):
            mend = "Apply the reference" if call["tool"] == "reference" else f"Run aml.tl.{call['tool']}"
            raise StaleError(
                f"{name!r} is stale: each batch has its own, and the batches have been joined since. {mend} again, on "
                "them all."
            )


def _named(params: Mapping[str, Any]) -> list[str]:
    return variables.named(params, (*sorted(variables.VARIABLE_PARAMETERS + variables.FACT_PARAMETERS), "use"))


def _read(adata: AnnData, name: str) -> pd.DataFrame | pd.Series | None:
    if name not in adata.obs and name in adata.obsm:  # obsm is slow to ask
        found = adata.obsm[name]
        return found if isinstance(found, pd.DataFrame) else labels.table(adata, name)
    try:
        return labels.column(adata, name)
    except InputError:
        return None


def _digests(adata: AnnData, inputs: list[pd.DataFrame | pd.Series]) -> Array:
    """For each input, one digest that survives reordering the samples, and one that survives renaming them."""
    if not inputs:
        return np.empty(0, dtype=np.uint64)
    declared = json.loads(adata.uns.get("pyaml_states", {}).get("declared", "{}"))
    rows = np.array([_by_row(_comparable(values)) + _declared(declared, values) for values in inputs])
    keys = np.array([_hashed(adata.obs_names.to_numpy(object)), _hashed(np.arange(adata.n_obs))])
    return _hashed(rows[:, None] ^ keys).sum(axis=2)


def _hashed(values: Array) -> Array:
    return pd.util.hash_array(values.ravel(), categorize=False).reshape(values.shape)


@cache
def _column_keys(n_columns: int) -> Array:
    return _hashed(np.arange(1, n_columns + 1))[:, None]


def _by_row(cells: Array) -> Array:
    """A hash of each sample's cells, which are columns × samples."""
    keys = _column_keys(len(cells))
    rows = np.zeros(cells.shape[1], dtype=np.uint64)
    width = 1 + 4 * TILE_VALUES // max(1, len(rows))
    for start in range(0, len(cells), width):
        rows += _hashed(cells[start : start + width] ^ keys[start : start + width]).sum(axis=0)
    return rows


def _declared(declared: Mapping[str, Any], values: pd.DataFrame | pd.Series) -> np.uint64:
    """A column changes, too, when ``pp.set_clinical`` says to read it otherwise. Without that, this is 0."""
    columns = [values.name] if values.ndim == 1 else values.columns
    own = declared.get(labels.original(columns[0]), {}) if len(columns) == 1 else {}
    reading = [own[key] for key in ("kind", "missing", "event_value") if key in own]
    return np.uint64(zlib.crc32(json.dumps(reading).encode()) if reading else 0)


def _comparable(table: pd.DataFrame | pd.Series) -> Array:
    """An integer for each value, which saving and reading it does not change: columns × samples."""
    dtypes = [table.dtype] if table.ndim == 1 else table.dtypes.unique()
    if all(dtype.kind in "fiub" for dtype in dtypes):
        with np.errstate(over="ignore", invalid="ignore"):  # R's NA is a NaN that signals
            values = to_floats(table).astype(np.float32)
            if not np.isfinite(values).all():
                values = np.nan_to_num(values, nan=-np.pi)
            values += 0  # −0 becomes 0
        return np.atleast_2d(values.view(np.uint32).T)
    columns = [table] if table.ndim == 1 else [column for _, column in table.items()]
    return np.array([_hashed_texts(column) for column in columns])


def _hashed_texts(column: pd.Series) -> Array:
    """Stored digests were made in just this way, so it must not follow changes in how cells are read."""
    cells = np.asarray(column.array.astype(object))
    cells = np.where(pd.isna(cells), "", cells)
    codes, distinct = pd.factorize(np.array(list(map(str, cells)), dtype=object))
    texts = [cell.strip() for cell in distinct]
    texts = ["" if cell.lower() in MISSING or cell == "NaT" else cell.casefold() for cell in texts]
    return _hashed(np.array(texts, dtype=object))[codes]
