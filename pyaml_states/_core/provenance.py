"""The record of what a stored call was computed from, by which a stale result is recognised."""

import json
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from . import labels
from .blocks import TILE_VALUES
from .errors import InputError
from .text import MISSING
from .types import Array

# In every tool, a parameter with one of these names holds columns of obs.
COLUMN_PARAMETERS = (
    "by", "columns", "covariates", "event", "first", "groupby", "marker", "scores", "second", "strata", "subject",
    "time", "timepoint", "x",
)  # fmt: skip


class StaleError(InputError):
    """A stored result no longer describes the data beside it."""


def record(adata: AnnData, params: Mapping[str, Any], also: Iterable[str], own: Collection[str]) -> dict[str, Any]:
    """The number of samples, and digests of each column and table that the call read, other than its ``own``."""
    read = labels.parts(adata, *_named(params), *also)
    found = {name: _read(adata, name) for name in read if name not in own}
    digests = {name: _digests(adata, values) for name, values in found.items() if values is not None}
    return {"n_samples": adata.n_obs, "names": list(digests), "digests": np.array(list(digests.values()), dtype="u8")}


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
        if values is not None and not (_digests(adata, values) == then).any():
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


def _named(params: Mapping[str, Any]) -> Iterator[str]:
    for parameter in (*COLUMN_PARAMETERS, "use"):
        given = params.get(parameter)
        items = given if isinstance(given, list | tuple | np.ndarray | pd.Index) else [given]
        yield from (str(item) for item in items if isinstance(item, str))


def _read(adata: AnnData, name: str) -> pd.DataFrame | None:
    if name in adata.obsm and name not in adata.obs:
        return labels.table(adata, name)
    try:
        return labels.column(adata, name).to_frame()
    except InputError:
        return None


def _digests(adata: AnnData, table: pd.DataFrame) -> Array:
    """One digest that survives reordering the samples, and one that survives renaming them."""
    cells = _comparable(table)
    by_column = pd.util.hash_array(np.arange(1, cells.shape[1] + 1))
    rows = np.zeros(len(table), dtype=np.uint64)
    width = 1 + TILE_VALUES // max(1, len(table))
    for start in range(0, cells.shape[1], width):
        tile = cells[:, start : start + width] ^ by_column[start : start + width]
        rows += pd.util.hash_array(tile.ravel("F")).reshape(tile.shape, order="F").sum(axis=1)
    rows += _declared(adata, table.columns)
    keys = (table.index.to_numpy(object), np.arange(len(table)))
    return np.array([pd.util.hash_array(rows ^ pd.util.hash_array(key)).sum() for key in keys])


def _declared(adata: AnnData, columns: pd.Index) -> np.uint64:
    """A column changes, too, when ``pp.set_clinical`` says to read it otherwise. Without that, this is 0."""
    declared = json.loads(adata.uns.get("pyaml_states", {}).get("declared", "{}"))
    own = declared.get(labels.original(columns[0]), {}) if len(columns) == 1 else {}
    reading = [own[key] for key in ("kind", "missing", "event_value") if key in own]
    return np.uint64(zlib.crc32(json.dumps(reading).encode()) if reading else 0)


def _comparable(table: pd.DataFrame) -> Array:
    """An integer for each value, which saving and reading it does not change."""
    if all(dtype.kind in "fiub" for dtype in set(table.dtypes)):
        with np.errstate(over="ignore", invalid="ignore"):  # R's NA is a NaN that signals
            values = table.to_numpy(np.float64, na_value=np.nan).astype(np.float32)
            if not np.isfinite(values).all():
                values = np.nan_to_num(values, nan=-np.pi)
            values += 0  # −0 becomes 0
        return values.view(np.uint32)
    return np.column_stack([pd.util.hash_array(_texts(column)) for _, column in table.items()])


def _texts(column: pd.Series) -> Array:
    """Stored digests were made in just this way, so it must not follow changes in how cells are read."""
    cells = [str(cell).strip() for cell in column.astype(object).where(column.notna(), "").tolist()]
    return np.array(["" if cell.lower() in MISSING or cell == "NaT" else cell.casefold() for cell in cells], object)
