"""Writing files whole or not at all."""

import errno
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core import store
from .._core.arguments import check_anndata, check_flags, check_path
from .._core.docstrings import shared_parameters
from .._core.files import NoFileError
from .._core.labels import storable_names, usable_names
from ._h5ad import write_h5ad
from ._source import FilePath

_DRAFT = ".partial-"


@contextmanager
def whole_file(path: FilePath) -> Iterator[Path]:
    """Yields a path for a file or a folder of files. It replaces ``path`` only once it is complete and on the disk."""
    check_path("path", path)
    path = Path(path).expanduser()
    if not path.parent.is_dir():
        raise NoFileError(f"There is no folder {path.parent} to write {path.name} in.")
    with draft_folder(path.parent, output=path) as folder:
        draft = folder / path.name
        yield draft
        flush(folder)
        draft.replace(path)


@contextmanager
def draft_folder(parent: Path, *, output: Path) -> Iterator[Path]:
    """A hidden folder that is removed again. If the disk fills, the error names the output, and not its draft."""
    try:
        with TemporaryDirectory(prefix=_DRAFT, dir=parent) as folder:
            yield Path(folder)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        final = Path(*(part for part in output.parts if not part.startswith(_DRAFT)))
        raise OSError(f"Cannot write {final}: {os.strerror(error.errno)}.") from None


def flush(folder: Path) -> None:
    for parent, _, names in os.walk(folder):
        for name in names:
            with Path(parent, name).open("rb+", buffering=0) as file:
                os.fsync(file.fileno())


@shared_parameters
def write(adata: AnnData, path: FilePath, *, compress: bool = False) -> None:
    """Write an h5ad file.

    Unlike ``write_h5ad``, this takes any column name and any number of columns, the file also opens in anndata 0.10
    and in R, and a failure leaves the old file whole.

    Parameters
    ----------
    adata
        {adata}
    path
        The file to write.
    compress
        Use gzip, which makes the file smaller and takes longer.
    """
    check_anndata(adata)
    check_flags(compress=compress)
    with whole_file(path) as draft:
        write_draft(adata, draft, compress=compress)


def write_draft(adata: AnnData, path: Path, *, compress: bool, whole_counts: bool = False) -> None:
    layers = {name: layer for name, layer in adata.layers.items() if name is not None}
    slots = {name: dict(getattr(adata, name)) for name in ("uns", "obsm", "varm", "obsp", "varp")}
    # In parts, since anndata cannot move a backed raw to another object.
    raw = None if adata.raw is None else {"X": adata.raw.X, "var": adata.raw.var, "varm": dict(adata.raw.varm)}
    matrix = _as_integers(adata.X) if whole_counts else adata.X
    copy = AnnData(matrix, obs=store.plain(adata.obs), var=store.plain(adata.var), layers=layers, raw=raw, **slots)
    relabel(copy, storable_names)
    write_h5ad(copy, path, compress=compress)


def _as_integers(matrix: Any) -> Any:
    """A dense matrix of whole numbers as integers, which take half the room. Any other stays as it is."""
    if not isinstance(matrix, np.ndarray) or matrix.dtype.kind != "f":
        return matrix
    with np.errstate(invalid="ignore"):  # NaN and large numbers come out as others
        integers = matrix.astype(np.int32)
    return integers if np.array_equal(integers, matrix) else matrix


def relabel(adata: AnnData, spell: Callable[[Iterable[Any]], list[str]] = usable_names) -> None:
    """Spell column names in the way that the installed anndata can store."""
    adata.obs.columns = spell(adata.obs.columns)
    adata.var.columns = spell(adata.var.columns)
    for slot in (adata.obsm, adata.varm):
        for key in [key for key, table in slot.items() if isinstance(table, pd.DataFrame)]:
            table = slot[key].copy(deep=False)
            table.columns = spell(table.columns)
            slot[key] = table
