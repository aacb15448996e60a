"""Writing files whole or not at all."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import anndata
import pandas as pd
from anndata import AnnData

from .._core import store
from .._core.labels import storable_names
from ._source import FilePath


@contextmanager
def whole_file(path: FilePath) -> Iterator[Path]:
    """Yields a path to write to. It replaces ``path`` only once it is complete and on the disk."""
    path = Path(path).expanduser()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {path.parent} to write {path.name} in.")
    with TemporaryDirectory(prefix=".partial-", dir=path.parent) as folder:
        draft = Path(folder) / path.name
        yield draft
        flush(draft)
        draft.replace(path)


def flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def write(adata: AnnData, path: FilePath) -> None:
    """Write an h5ad file.

    Unlike ``write_h5ad``, this takes any column name, and a failure leaves the old file whole.
    """
    layers = {name: layer for name, layer in adata.layers.items() if name is not None}
    slots = {name: dict(getattr(adata, name)) for name in ("uns", "obsm", "varm", "obsp", "varp")}
    copy = AnnData(
        adata.X, obs=store.plain(adata.obs), var=store.plain(adata.var), layers=layers, raw=adata.raw, **slots
    )
    relabel(copy)
    with (
        whole_file(path) as draft,
        warnings.catch_warnings(),
        anndata.settings.override(allow_write_nullable_strings=True),
    ):
        warnings.filterwarnings("ignore", "Forward slashes")
        copy.write_h5ad(draft, convert_strings_to_categoricals=False)


def relabel(adata: AnnData) -> None:
    """Spell the slashes in column names in the way that the installed anndata can store."""
    adata.obs.columns, adata.var.columns = storable_names(adata.obs.columns), storable_names(adata.var.columns)
    for slot in (adata.obsm, adata.varm):
        for key in [key for key, table in slot.items() if isinstance(table, pd.DataFrame)]:
            slot[key] = slot[key].set_axis(storable_names(slot[key].columns), axis=1)
