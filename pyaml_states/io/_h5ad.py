"""An AnnData as an h5ad file.

Results have thousands of small elements, and anndata takes a quarter of a millisecond for each. So the common kinds are
written here, by the published format (anndata.readthedocs.io/en/stable/fileformat-prose.html), and the rest by anndata.
"""

import posixpath
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.experimental import write_dispatched
from anndata.io import write_elem
from scipy import sparse

from .._core.types import Array
from ._hdf5 import GZIP, TEXT, Stamps, add_compressed, new_file

LARGE = 10_000  # values, from which an array is compressed


def save(adata: AnnData, path: Path, *, compress: bool, whole_counts: bool) -> None:
    """With ``whole_counts``, a compressed X of whole numbers is stored as integers, which take half the room."""
    with new_file(path) as file, Stamps() as stamps:
        writer = _Writer(stamps, compress, adata.X if whole_counts and _is_whole(adata.X) else None)

        def write(encode: Callable[..., None], group: h5py.Group, key: str, element: Any, **_: Any) -> None:
            if element is adata:
                encode(group, key, element, dataset_kwargs={})
            else:
                writer.add(group, posixpath.basename(key), element)

        write_dispatched(file, "/", adata, write)


class _Writer:
    def __init__(self, stamps: Stamps, compress: bool, counts: Array | None) -> None:
        self.stamps = stamps
        self.compress = compress
        self.counts = counts
        self.gene_lists: dict[tuple[str, ...], h5py.Dataset] = {}

    def add(self, group: h5py.Group, key: str, element: Any) -> None:
        if not _is_name(key):
            self._by_anndata(group, key, element)
        elif (values := _plain_values(element)) is not None:
            self._array(group, key, values)
        elif type(element) is dict and all(isinstance(name, str) for name in element):
            self._members(self.stamps.group(group, key, "dict", "0.1.0"), element.items())
        elif isinstance(element, pd.DataFrame) and _is_plain_table(element):
            self._table(self.stamps.group(group, key, "dataframe", "0.2.0"), element)
        elif isinstance(element, pd.Categorical):
            factor = self.stamps.group(group, key, "categorical", "0.2.0", ordered=bool(element.ordered))
            self._members(factor, [("codes", element.codes), ("categories", element.categories.to_numpy())])
        elif self.compress and sparse.issparse(element) and element.format == "csr":
            matrix = self.stamps.group(group, key, "csr_matrix", "0.1.0", shape=element.shape)
            self._members(matrix, [(name, getattr(element, name)) for name in ("data", "indices", "indptr")])
        else:
            self._by_anndata(group, key, element)

    def _by_anndata(self, group: h5py.Group, key: str, element: Any) -> None:
        write_elem(group, key, element, dataset_kwargs=GZIP if self.compress else {})

    def _members(self, group: h5py.Group, members: Iterable[tuple[str, Any]]) -> None:
        for key, element in members:
            self.add(group, key, element)

    def _table(self, group: h5py.Group, table: pd.DataFrame) -> None:
        index = table.index.name or "_index"
        names = table.columns.tolist()
        group.attrs["_index"] = index
        group.attrs["column-order"] = names
        self.add(group, index, table.index.values)
        if set(table.dtypes) == {np.dtype(float)}:  # thousands of gene sets' scores, without a Series for each
            self._members(group, zip(names, table.to_numpy().T, strict=True))
        else:
            self._members(group, [(name, column.values) for name, column in table.items()])

    def _array(self, group: h5py.Group, key: str, values: Array) -> None:
        is_text = values.dtype == object
        kinds = ("string-array", "array") if values.ndim else ("string", "numeric-scalar")
        kind = kinds[0] if is_text else kinds[1]
        if values.size < LARGE:
            self.stamps.dataset(group, key, values, kind, "0.2.0")
            return
        if is_text:
            dataset = self._texts(group, key, values)
        elif self.compress:
            dataset = add_compressed(group, key, values, np.int32 if values is self.counts else values.dtype)
        else:
            dataset = group.create_dataset(key, data=values)
        dataset.attrs.update({"encoding-type": kind, "encoding-version": "0.2.0"})

    def _texts(self, group: h5py.Group, key: str, values: Array) -> h5py.Dataset:
        """Many results list the same genes, so each list is stored once."""
        content = (str(values.shape), *values.ravel().tolist())
        if content in self.gene_lists:
            group[key] = self.gene_lists[content]
        else:
            options = GZIP if self.compress else {}
            self.gene_lists[content] = group.create_dataset(key, data=values, dtype=TEXT, **options)
        return self.gene_lists[content]


def _is_name(key: str) -> bool:
    """And not a path, which versions of anndata treat differently."""
    return "/" not in key and key not in ("", ".")


def _plain_values(element: Any) -> Array | None:
    """A scalar or array of numbers or of text, as an array. None for anything else."""
    if isinstance(element, str):
        return np.array(str(element), object)
    if type(element) is not np.ndarray and _converts(element):
        element = np.asarray(element)
    if type(element) is not np.ndarray:
        return None
    if element.dtype.kind in "biuf":
        return element
    is_text = element.dtype.kind in "OU" and pd.api.types.infer_dtype(element.ravel(), skipna=False) == "string"
    return element.astype(object, copy=False) if is_text else None


def _converts(element: Any) -> bool:
    """Numbers, and the columns of text of pandas 3."""
    if isinstance(element, pd.api.extensions.ExtensionArray):
        return bool(element.dtype == "str")
    return isinstance(element, int | float | np.generic)


def _is_plain_table(table: pd.DataFrame) -> bool:
    """Its names need none of anndata's checks."""
    names = [*table.columns.tolist(), "_index", *([] if table.index.name is None else [table.index.name])]
    is_named = all(isinstance(name, str) and name for name in names)
    return is_named and len(set(names)) == len(names) and table.index.nlevels == 1


def _is_whole(matrix: Any) -> bool:
    if type(matrix) is not np.ndarray or matrix.dtype.kind != "f":
        return False
    rows = matrix.T if matrix.flags.f_contiguous else matrix
    blocks = np.array_split(rows, 1 + rows.size // 100_000)  # each stays in the processor's cache
    with np.errstate(invalid="ignore"):
        return all((block.astype(np.int32) == block).all() for block in blocks)
