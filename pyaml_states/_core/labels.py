"""Column names that h5ad cannot store, such as ``HSC/MPP``.

HDF5 reads a slash as a path, and anndata 0.13 refuses it in a column name. Where it cannot be stored, a column's name
holds the look-alike U+2215 instead. Every tool takes either spelling, and every output shows the slash. The few names
that HDF5 or anndata keep for themselves have look-alikes too, in a file only.
"""

from collections.abc import Iterable
from typing import Any

import anndata
import pandas as pd

STAND_IN = "\u2215"
RESERVED = {"": "\u2800", ".": "\u2024", "_index": "\uff3findex"}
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
    return table.set_axis([original(name) for name in table.columns.tolist()], axis=1)
