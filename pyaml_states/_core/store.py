"""Writing a tool's results into an AnnData, whole or not at all, and finding them again."""

import sys
import warnings
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData, ImplicitModificationWarning

from .._version import __version__
from . import format_1, provenance, variables
from .arguments import check_anndata, check_flags
from .errors import InputError, format_names
from .labels import RESERVED, storable, storable_names

FORMAT_VERSION = 3
PACKAGE_KEY = "pyaml_states"
SLOTS = ("obs", "var", "obsm", "varm")


def check_version(adata: AnnData) -> None:
    check_anndata(adata)
    found = int(adata.uns.get(PACKAGE_KEY, {}).get("format_version", FORMAT_VERSION))
    if found > FORMAT_VERSION:
        raise InputError(
            f"These results are in format version {found}, from a newer pyaml_states; this one ({__version__}) reads "
            f"up to version {FORMAT_VERSION}. Upgrade pyaml_states."
        )


def note(adata: AnnData, **facts: Any) -> None:
    """Record facts about the cohort as a whole, such as which column names the patient."""
    adata.uns[PACKAGE_KEY] = {**adata.uns.get(PACKAGE_KEY, {}), **plain(facts), "format_version": FORMAT_VERSION}


def noted(adata: AnnData, fact: str, default: Any = None) -> Any:
    return adata.uns.get(PACKAGE_KEY, {}).get(fact, default)


def detach(adata: AnnData) -> None:
    """Turn a view into an object of its own, so that writing to it leaves its parent alone."""
    if adata.is_view:
        if adata.isbacked:
            raise InputError("Results cannot be stored in a view of a backed AnnData. Use mask_obs, or .to_memory().")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ImplicitModificationWarning)
            adata.uns = dict(adata.uns)


def target(adata: AnnData, copy: bool) -> AnnData:
    check_anndata(adata)
    check_flags(copy=copy)
    if not copy:
        return adata
    return adata.to_memory(copy=True) if adata.isbacked else adata.copy()


def save(
    adata: AnnData,
    key: str,
    tool: str,
    params: Mapping[str, Any],
    *,
    r_versions: Mapping[str, str] | None = None,
    reads: Iterable[str] = (),
    obs: Mapping[str, Any] | None = None,
    var: Mapping[str, Any] | None = None,
    obsm: Mapping[str, Any] | None = None,
    varm: Mapping[str, Any] | None = None,
    **tables: Any,
) -> None:
    """Store one call's results. Only what an earlier call of the same tool wrote is ever replaced.

    The call records the columns that its parameters name (see :mod:`provenance`), and any others in ``reads``.
    """
    given = dict(zip(SLOTS, (obs or {}, var or {}, obsm or {}, varm or {}), strict=True))
    check_free(adata, tool, key, **given)
    variables.check_call(adata, params, reads)
    ours = results(adata)
    own = {name for slot in ("obs", "obsm") for name in given[slot]}
    entry = plain({
        "tool": tool,
        "params": params,
        "inputs": provenance.record(adata, params, reads, own),
        "attrs": {name: table.attrs for name, table in tables.items() if getattr(table, "attrs", None)} or None,
        "engine": "r" if r_versions else "native",
        "versions": {**python_versions(), **(r_versions or {})},
        "slots": {slot: list(items) for slot, items in given.items() if items},
        "order": 1 + max((int(other["order"]) for other in ours.values()), default=0),
        **tables,
    })  # fmt: skip
    detach(adata)
    if key in ours:
        discard(adata, key)
    for slot, items in given.items():
        held = getattr(adata, slot) if items else {}  # anndata checks every table whenever obsm is asked for
        for name, value in items.items():
            held[name] = plain(value) if isinstance(value, pd.DataFrame) else value
    adata.uns[key] = entry
    note(adata)


def check_free(adata: AnnData, tool: str, key: str, **names: Iterable[str]) -> None:
    """Refuse if the key, or a name in one of the slots, holds something of the user's or of another tool."""
    check_version(adata)
    if not isinstance(key, str) or not key or key != storable(key, always=True):
        raise InputError(f"key_added={key!r} must be a name without a slash.")
    writers = {f"uns[{key!r}]": results(adata).get(key)} if key in adata.uns else {}
    for slot, items in names.items():
        writers |= {f"{slot}[{name!r}]": writer(adata, slot, name) for name in items if name in getattr(adata, slot)}
    if taken := [place for place, call in writers.items() if call is None]:
        raise InputError(f"{tool} would overwrite your own {', '.join(taken)}. Pass key_added, or rename yours.")
    if others := {call["tool"] for call in writers.values() if call} - {tool}:
        raise InputError(
            f"{tool} would overwrite the result of {format_names(sorted(others))}. Pass another key_added."
        )


def discard(adata: AnnData, key: str) -> None:
    """Remove a stored call, with the columns and tables that are still its own."""
    call = adata.uns[key]
    for slot, names in call["slots"].items():
        held = getattr(adata, slot)
        for name in names:
            if name in held and writer(adata, slot, name) is call:
                del held[name]
    del adata.uns[key]


def results(adata: AnnData, tool: str | None = None) -> dict[str, Any]:
    """The stored calls, or those of one tool, by key, oldest first."""
    check_anndata(adata)
    found = {key: entry for key, entry in adata.uns.items() if _is_call(entry)}
    found = dict(sorted(found.items(), key=lambda item: int(item[1]["order"])))
    for call in found.values():  # here, since users open results with anndata too
        if "inputs" not in call and "former_statistics" not in call:  # later formats record each call's inputs
            format_1.upgrade(call, found)
    return {key: entry for key, entry in found.items() if tool in (None, entry["tool"])}


def _is_call(entry: Any) -> bool:
    return isinstance(entry, Mapping) and "tool" in entry and "slots" in entry and "order" in entry


def result(adata: AnnData, tool: str, key: str | None = None) -> Any:
    """One tool's stored call: the one under ``key``, or else the latest. A stale one is refused."""
    check_version(adata)
    found = results(adata, tool)
    if not found:
        raise InputError(f"This needs the result of aml.tl.{tool}; run that first.")
    if key is not None and key not in found:
        raise InputError(f"There is no result of {tool} under the key {key!r}. The keys are: {format_names(found)}.")
    call = found[key] if key is not None else list(found.values())[-1]
    require_fresh(adata, call)
    return call


def require_fresh(adata: AnnData, call: Mapping[str, Any]) -> None:
    if cause := stale_cause(adata, call):
        raise provenance.stale(call, cause)


def stale_cause(adata: AnnData, call: Mapping[str, Any]) -> str | None:
    """Why a stored call no longer describes the data, if it does not. Per-sample results outlive subsetting."""
    if "apart" in call:
        return "batches that were analysed apart have been joined"
    if not len(call["slots"]) and not provenance.same_samples(adata, call):
        return "samples have been dropped"
    changed = provenance.changed(adata, call)
    if changed is None:
        changed = [name for name in provenance.names(call) if _written_after(adata, name, call)]
    return f"{format_names(changed)} has been changed or computed again" if changed else None


def _written_after(adata: AnnData, name: str, call: Mapping[str, Any]) -> bool:
    source = writer(adata, "obs", name) or writer(adata, "obsm", name.partition(":")[0])
    return source is not None and int(source["order"]) > int(call["order"])


def writer(adata: AnnData, slot: str, name: str) -> Any:
    """The latest stored call that wrote this column or table, or None if it is the user's."""
    found = [entry for entry in results(adata).values() if name in list(entry["slots"].get(slot, ()))]
    return found[-1] if found else None


def plain(value: Any) -> Any:
    """The same content in types that ``write_h5ad`` takes in every supported version."""
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, pd.DataFrame):
        return _plain_table(value)
    if isinstance(value, Mapping):
        return {str(name): plain(item) for name, item in value.items() if item is not None}
    if isinstance(value, list | tuple | set | pd.Index):
        items = value.tolist() if isinstance(value, pd.Index) else list(value)
        return np.array(items, dtype=object if any(isinstance(item, str) for item in items) else None)
    return "generator" if isinstance(value, np.random.Generator) else value


def _plain_table(given: pd.DataFrame) -> pd.DataFrame:
    table = given.copy()
    table.attrs = {}
    names = storable_names(given.columns.tolist())
    if names != given.columns.tolist() or given.columns.name is not None or not names:
        table.columns = names
    if table.index.name is not None:
        name = storable(table.index.name, always=True)
        table.index.name = None if name in names or name in RESERVED else name
    dtypes = dict(enumerate(table.dtypes.tolist()))
    text = [i for i, dtype in dtypes.items() if dtype.kind in "OMT" and not isinstance(dtype, pd.CategoricalDtype)]
    are_plain = all(dtypes[i] == np.object_ or dtypes[i].name == "str" for i in text)
    if not text or (are_plain and _are_strings(table.take(text, axis=1))):
        return table
    for position in text:
        column = table.iloc[:, position].map(_text, na_action="ignore")
        table.isetitem(position, column.astype("category") if column.isna().any() or column.empty else column)
    return table


def _are_strings(table: pd.DataFrame) -> bool:
    return pd.api.types.infer_dtype(table.to_numpy(object).ravel(), skipna=False) == "string"


def _text(cell: Any) -> str:
    return "; ".join(map(str, cell)) if isinstance(cell, list | tuple) else str(cell)


@cache
def python_versions() -> dict[str, str]:
    packages = ("anndata", "numpy", "scipy", "pandas", "numba", "scikit-learn")
    return {"pyaml_states": __version__, "python": sys.version.split()[0], **{name: version(name) for name in packages}}
