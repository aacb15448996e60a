"""Writing an h5ad file with anndata, in the encodings that anndata 0.10 and R's readers know too."""

import warnings
from collections.abc import Callable
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.experimental import write_dispatched
from anndata.io import write_elem
from scipy import sparse

# HDF5's earlier format, which write_h5ad uses, holds at most 4,000 or so column names. GO has more gene sets.
_HDF5_FORMAT = ("v108", "v108")
_GZIP = {"compression": "gzip", "compression_opts": 1, "shuffle": True}
_DISK_BLOCK = 4096  # bytes; a smaller array gains nothing from compression


def write_h5ad(adata: AnnData, path: Path, *, compress: bool) -> None:
    content = BytesIO()  # if the disk fills while HDF5 writes to it, the process crashes
    with warnings.catch_warnings(), h5py.File(content, "w", libver=_HDF5_FORMAT) as file:
        warnings.filterwarnings("ignore", "Forward slashes")
        _keep_metadata_cached(file)
        write_dispatched(file, "/", adata, partial(_write_element, compress=compress))
    path.write_bytes(content.getvalue())


def _keep_metadata_cached(file: h5py.File) -> None:
    """HDF5 2.0 fails with "Read only entry modified" if it evicts part of a wide table's index while it reads that."""
    cache = file.id.get_mdc_config()
    cache.evictions_enabled = False
    cache.incr_mode = cache.flash_incr_mode = cache.decr_mode = 0  # resizing, which needs evictions
    file.id.set_mdc_config(cache)


def _write_element(
    write: Callable[..., None], group: h5py.Group, key: str, element: Any, *, compress: bool, **_: Any
) -> None:
    if element is None:  # such as an absent raw; older readers have no null
        return
    if isinstance(element, np.ndarray) and element.size == 0 and element.dtype in (np.int64, np.uint64):
        element = element.astype(np.int32)  # rhdf5 fails on an empty array of 64-bit integers
    options = _GZIP if compress and _is_worth_compressing(group, element) else {}
    if isinstance(getattr(element, "dtype", None), pd.StringDtype):  # pandas 3's text, which R's readers lack
        texts = np.asarray(element, dtype=object)
        if pd.isna(texts).any():
            write_dispatched(group, key, pd.Categorical(texts), partial(_write_element, compress=compress))
        else:
            write_elem(group, key, texts, dataset_kwargs=options)
    else:
        write(group, key, element, dataset_kwargs=options)


def _is_worth_compressing(group: h5py.Group, element: Any) -> bool:
    if sparse.issparse(element):
        return True
    # Scores hardly shrink, and thousands of gene sets have a column each.
    return getattr(element, "nbytes", 0) >= _DISK_BLOCK and not group.name.startswith("/obsm")
