"""An AnnData as the bytes of an h5ad file. anndata encodes it; plain arrays take quicker ways to the same datasets."""

import posixpath
from collections.abc import Callable
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.experimental import write_dispatched
from anndata.io import write_elem
from isal import isal_zlib
from numpy.typing import DTypeLike
from scipy import sparse

from .._core.types import Array

LARGE = 10_000  # values, from which an array is compressed
IN_HEADER = 1000  # values, up to which a dataset's header holds them, which saves a write
WIDE = 50  # columns, from which a table of numbers is written in one sweep
_GZIP = {"compression": "gzip", "compression_opts": 1, "shuffle": True}
_VERSION = ("v108", "v108")  # HDF5's first format that takes the names of any number of columns as one attribute
_LINK = h5py.h5p.create(h5py.h5p.LINK_CREATE)
_LINK.set_char_encoding(h5py.h5t.CSET_UTF8)
_LINK.set_create_intermediate_group(True)


def image(adata: AnnData, *, compress: bool, whole_counts: bool) -> bytes:
    """Built in memory: when a write to the disk fails, HDF5 can crash the process.

    With ``whole_counts``, a compressed X of whole numbers is stored as integers, which take half the room.
    """
    content = BytesIO()
    counts = adata.X if whole_counts and _is_whole(adata.X) else None
    with h5py.File(content, "w", libver=_VERSION) as file, h5py.File(BytesIO(), "w", libver=_VERSION) as scratch:
        write_dispatched(file, "/", adata, _Writer(_Stamps(scratch), compress, counts).write)
    return content.getvalue()


@dataclass
class _Stamps:
    """anndata writes one small dataset of each type and shape. To fill and copy that is ten times as fast."""

    file: h5py.File
    made: dict[tuple[Any, ...], tuple[Any, Any]] = field(default_factory=dict)

    def add(self, group: h5py.Group, name: str, element: Any) -> None:
        values = np.asarray(element, object if isinstance(element, str) else None, order="C")
        like = (type(element), values.dtype, values.shape)
        if like not in self.made:
            key = str(len(self.made))
            layout = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
            if 0 < values.size <= IN_HEADER:
                layout.set_layout(h5py.h5d.COMPACT)
            write_elem(self.file, key, element, dataset_kwargs={"dcpl": layout})
            self.made[like] = (self.file[key].id, h5py.h5t.py_create(values.dtype))
        stamp, in_memory = self.made[like]
        stamp.write(h5py.h5s.ALL, h5py.h5s.ALL, values, in_memory)
        h5py.h5o.copy(stamp, b".", group.id, name.encode(), lcpl=_LINK)


@dataclass
class _Writer:
    stamps: _Stamps
    compress: bool
    counts: Array | None
    gene_lists: dict[tuple[Any, ...], str] = field(default_factory=dict)  # where each was first written

    def write(
        self, encode: Callable[..., None], group: h5py.Group, key: str, element: Any, *, iospec: Any, **_: Any
    ) -> None:
        is_large = isinstance(element, np.ndarray) and element.size >= LARGE
        if not is_large and _is_plain(element):
            self.stamps.add(group, key, element)
        elif is_large and self.compress and _is_numbers(element):
            dataset = _add_compressed(group, key, element, np.int32 if element is self.counts else element.dtype)
            dataset.attrs.update({"encoding-type": iospec.encoding_type, "encoding-version": iospec.encoding_version})
        elif is_large and (first := self._earlier_copy(element, posixpath.join(group.name, key))):
            group[key] = group[first]
        elif isinstance(element, pd.DataFrame) and _is_wide(element):
            encode(group, key, element.iloc[:, :0], dataset_kwargs={})
            self._add_columns(group[key], element)
        elif self.compress and _is_large_csr(element):
            encode(group, key, type(element)(element.shape, dtype=element.dtype), dataset_kwargs={})
            _add_entries(group[key], element)
        else:
            compressed = self.compress and (is_large or sparse.issparse(element))
            encode(group, key, element, dataset_kwargs=_GZIP if compressed else {})

    def _earlier_copy(self, names: Array, path: str) -> str | None:
        """Many results list the same genes, so each list is stored once."""
        if names.dtype != object or names.ndim != 1:
            return None
        first = self.gene_lists.setdefault(tuple(names.tolist()), path)
        return None if first == path else first

    def _add_columns(self, group: h5py.Group, table: pd.DataFrame) -> None:
        """For the scores of thousands of gene sets."""
        names = table.columns.tolist()
        group.attrs["column-order"] = names
        for name, values in zip(names, table.to_numpy().T, strict=True):
            self.stamps.add(group, name, values)


def _add_entries(group: h5py.Group, matrix: Any) -> None:
    """In place of an empty matrix's."""
    for name in ("data", "indices", "indptr"):
        values = getattr(matrix, name)
        del group[name]
        _add_compressed(group, name, values, values.dtype, maxshape=(None,))


def _add_compressed(group: h5py.Group, key: str, values: Array, dtype: DTypeLike, **options: Any) -> h5py.Dataset:
    """HDF5's shuffle and gzip filters, applied here: ISA-L compresses five times as fast as zlib."""
    dataset = group.create_dataset(key, values.shape, dtype, **_GZIP, **options)
    chunk = np.empty(dataset.chunks, dtype)
    words = chunk.ravel().view(f"<u{chunk.itemsize}")
    by_byte = np.empty((chunk.itemsize, chunk.size), np.uint8)
    for place in dataset.iter_chunks():
        part = values[place]
        if part.shape != chunk.shape:  # at an edge
            chunk.fill(0)
        chunk[tuple(map(slice, part.shape))] = part
        for byte, row in enumerate(by_byte):
            row[:] = words >> (8 * byte)
        dataset.id.write_direct_chunk([side.start for side in place], isal_zlib.compress(by_byte, 1))
    return dataset


def _is_plain(element: Any) -> bool:
    is_texts = type(element) is np.ndarray and element.dtype == object and element.ndim == 1
    return is_texts or type(element) in (str, int, float, bool) or _is_numbers(element)


def _is_numbers(element: Any) -> bool:
    is_numpy = type(element) is np.ndarray or isinstance(element, np.generic)
    return is_numpy and element.dtype.kind in "biuf" and element.itemsize <= 8


def _is_large_csr(element: Any) -> bool:
    return sparse.issparse(element) and element.format == "csr" and element.nnz >= LARGE and _is_numbers(element.data)


def _is_wide(table: pd.DataFrame) -> bool:
    """And of floats alone, under names that need none of anndata's checks."""
    names = table.columns
    if len(names) < WIDE or not 0 < len(table) < LARGE or not (table.dtypes == np.float64).all():
        return False
    plain = all(isinstance(name, str) and "/" not in name for name in names)
    return plain and names.is_unique and not names.isin(["_index", table.index.name]).any()


def _is_whole(matrix: Any) -> bool:
    if not _is_numbers(matrix) or matrix.dtype.kind != "f":
        return False
    rows = matrix.T if matrix.flags.f_contiguous else matrix
    blocks = np.array_split(rows, 1 + rows.size // 100_000)  # each stays in the processor's cache
    with np.errstate(invalid="ignore"):
        return all((block.astype(np.int32) == block).all() for block in blocks)
