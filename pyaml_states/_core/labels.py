"""Columns' names: as a user gives them, as tables of tests share them, and where h5ad cannot store them (``HSC/MPP``).

HDF5 reads a slash as a path, and anndata 0.13 refuses it in a column name. Where it cannot be stored, a column's name
holds the look-alike U+2215 instead. Every tool takes either spelling, and every output shows the slash. The few names
that HDF5 or anndata keep for themselves have look-alikes too, in a file only.
"""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import anndata
import numpy as np
import pandas as pd
from anndata import AnnData

from .errors import InputError, not_found

STAND_IN = "\u2215"
RESERVED = {"": "\u2800", ".": "\u2024", "_index": "\uff3findex"}
GENE = "gene"  # the prefix that says that a name is a gene's
_SYMBOL = re.compile(r"[A-Z][A-Za-z0-9.-]*")
_RESERVED_BACK = {stand_in: name for name, stand_in in RESERVED.items()}


def storable(name: Any, *, always: bool = False) -> str:
    refused = always or getattr(anndata.settings, "disallow_forward_slash_in_h5ad", False)
    return str(name).replace("/", STAND_IN) if refused else original(name)


def storable_names(names: Iterable[Any]) -> list[str]:
    return [RESERVED.get(name, name) for name in usable_names(names)]


def usable_names(names: Iterable[Any]) -> list[str]:
    """As near to the user's own as the installed anndata allows in memory."""
    names = [original(name) for name in names]
    taken = set(names)
    # "HSC" beside "HSC/MPP" would be both a column and a folder, in any version.
    clash = any("/" in name and (name.split("/")[0] in taken or {"", "."} & set(name.split("/"))) for name in names)
    return [storable(name, always=clash) for name in names]


def original(name: Any) -> str:
    return _RESERVED_BACK.get(name, str(name)).replace(STAND_IN, "/")


def restored(table: pd.DataFrame) -> pd.DataFrame:
    names = table.columns.tolist()
    are_text = table.columns.inferred_type == "string"
    if are_text and STAND_IN not in "".join(names) and _RESERVED_BACK.keys().isdisjoint(names):
        return table.set_axis(table.columns.rename(None), axis=1)
    return table.set_axis([original(name) for name in names], axis=1)


def folded(text: str) -> str:
    """Without what typing varies: letter case, spacing, a final full stop, and how accents are stored."""
    return " ".join(unicodedata.normalize("NFKC", original(text)).casefold().split()).removesuffix(".")


def find(name: Any, names: Any, what: str) -> Any:
    """The one of ``names`` that is meant, whatever its letter case and whatever parts its words."""
    found = _closest(name, names)
    if found is None:
        raise not_found(name, what, names)
    return found


def _closest(name: Any, names: Any) -> Any:
    for fold in (original, folded, lambda text: re.sub(r"[ _.]+", " ", folded(text))):
        wanted = fold(name)
        matches = [other for other in names if fold(other) == wanted]
        if len(matches) == 1:
            return matches[0]
    return None


def column(adata: AnnData, name: str) -> pd.Series:
    """A column of ``obs``, or else a gene's log expression. ``"fractions:GMP"`` names a column of an ``obsm`` table."""
    if pd.api.types.is_list_like(name):
        raise InputError(
            f"A column's name is needed here, not a {type(name).__name__}. Put the values in adata.obs, and name them."
        )
    if name in adata.obs and adata.obs.columns.is_unique:
        return adata.obs[name]
    key, _, feature = str(name).partition(":")
    if feature and key in adata.obsm:
        frame = adata.obsm[key]
        is_table = isinstance(frame, pd.DataFrame) and frame.columns.is_unique
        if is_table and feature == original(feature) and feature in frame.columns:  # spares a copy of the table
            return frame[feature]
        frame = table(adata, key)
        return frame[find(feature, frame.columns, f"column of obsm[{key!r}] named")]
    if (own := own_column(adata, name)) is not None:
        return adata.obs[own]
    if (values := gene(adata, str(name))) is not None:
        return values
    missing = not_found(name, "sample column", adata.obs.columns)
    raise InputError(f"{missing} No measured gene has that name either.") if adata.n_vars else missing


def full_name(adata: AnnData, name: str) -> str:
    """The one spelling by which a column is found again. A gene's has its prefix."""
    values = column(adata, name)
    key, _, feature = str(name).partition(":")
    is_in_table = feature and key in adata.obsm and name not in adata.obs
    return name if is_in_table else str(values.name)


def own_column(adata: AnnData, name: str) -> Any:
    """The name in ``obs`` that is meant, or None."""
    if name in adata.obs and adata.obs.columns.is_unique:
        return name
    return _closest(name, adata.obs.columns)


def gene(adata: AnnData, name: str) -> pd.Series | None:
    """The log expression of ``"KIT"`` or ``"gene:KIT"`` in ``X``, or of ``"counts:KIT"`` in a layer; or else None.

    The result's name has the prefix, so that it cannot be taken for a column. Its ``attrs`` name gene and layer.
    """
    prefix, _, wanted = name.partition(":")
    if not wanted or (prefix != GENE and prefix not in adata.layers):
        prefix, wanted = GENE, name
    # Letter case counts, or a column that is missing, such as "sct", would be found among the genes.
    could_be_translated = not wanted.islower() and ":" not in wanted
    if not adata.n_vars or not (could_be_translated or wanted in adata.var_names):
        return None
    layer = None if prefix == GENE else prefix
    values = _genes().gene_variable(adata, wanted, layer)
    if values is not None:
        values.attrs = {"gene": values.name, "layer": layer}
        values.name = f"{prefix}:{values.name}"
    return values


def is_gene(values: pd.Series) -> bool:
    """Of what :func:`column` gave."""
    return "gene" in values.attrs


def is_gene_name(adata: AnnData, name: str) -> bool:
    """Whether a measured gene has exactly this name, or this symbol for its ID."""
    if name in adata.var_names:
        return True
    return bool(adata.n_vars and _SYMBOL.fullmatch(name) and _genes().is_symbol_of_id(adata, name))


def _genes() -> Any:
    """The one import against the layers' order: genes are variables too, and finding one takes the scale and IDs."""
    from .. import pp

    return pp


def parts(adata: AnnData, *terms: str) -> list[str]:
    """The columns that model terms are made of: ``"score:age"`` has two, and ``"fractions:GMP"`` is one."""
    found = []
    for term in terms:
        rest = str(term).split(":")
        while rest:
            # A column's own name may hold colons, so the longest that exists is taken. An unknown rest stays whole.
            sizes = range(len(rest), 0, -1) if len(rest) > 1 else ()
            size = next((size for size in sizes if _exists(adata, ":".join(rest[:size]))), len(rest))
            found.append(":".join(rest[:size]))
            rest = rest[size:]
    return list(dict.fromkeys(found))


def _exists(adata: AnnData, name: str) -> bool:
    try:
        column(adata, name)
    except InputError:
        return False
    return True


def table(adata: AnnData, use: str) -> pd.DataFrame:
    if use not in adata.obsm:
        raise not_found(use, "obsm table", adata.obsm)
    found = adata.obsm[use]
    if not isinstance(found, pd.DataFrame):
        found = pd.DataFrame(np.asarray(found), index=adata.obs_names).add_prefix(f"{use}_")
    return restored(found)


def named_test(test: Any, p_value: Any, textbook: Any = None) -> dict[str, Any]:
    """The columns that every table of tests has.

    ``textbook`` is the p of the plain R call: by default the same one, and NaN where R has no such call.
    """
    return {"test": test, "p_value": p_value, "p_value_textbook": p_value if textbook is None else textbook}
