"""Quick ways to write HDF5. The files are ordinary ones, which any HDF5 library reads."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO, Self
from uuid import uuid4

import h5py
import numpy as np
from isal import isal_zlib
from numpy.typing import DTypeLike

from .._core.types import Array

GZIP = {"compression": "gzip", "compression_opts": 1, "shuffle": True}
TEXT = h5py.string_dtype()
_VERSION = ("v108", "v108")  # the first that takes the names of any number of columns as one attribute
_IN_HEADER = 1000  # values, up to which a dataset's header holds them, which saves a write
_UTF8 = h5py.h5p.create(h5py.h5p.LINK_CREATE)
_UTF8.set_char_encoding(h5py.h5t.CSET_UTF8)


class _Disk:
    """A file that goes on in memory once the disk refuses a write. HDF5 can crash the process if it sees one fail."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.failure: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self.file, name)

    def write(self, data: Any) -> None:
        rest = memoryview(data)
        while rest:
            try:
                rest = rest[self.file.write(rest) :]
            except OSError as error:
                self._leave_disk(error)

    def truncate(self, size: int) -> None:
        try:
            self.file.truncate(size)
        except OSError as error:
            self._leave_disk(error)

    def _leave_disk(self, error: OSError) -> None:
        self.failure = error
        position = self.file.tell()
        self.file.seek(0)
        self.file = BytesIO(self.file.read())
        self.file.seek(position)


@contextmanager
def new_file(path: Path) -> Iterator[h5py.File]:
    """A write that failed is raised once the file is closed."""
    with path.open("wb+", buffering=0) as opened:
        disk = _Disk(opened)
        with h5py.File(disk, "w", libver=_VERSION) as file:
            yield file
    if disk.failure:
        raise disk.failure


class Stamps:
    """Small datasets and groups with their two attributes of encoding.

    One of each kind and shape is kept in memory. Filling it and copying it is ten times as fast as making another.
    """

    def __enter__(self) -> Self:
        self._file = h5py.File(uuid4().hex, "w", driver="core", backing_store=False, libver=_VERSION)
        self._made: dict[tuple[Any, ...], Any] = {}
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def dataset(self, parent: h5py.Group, key: str, values: Array, kind: str, version: str) -> None:
        like = (kind, values.dtype, values.shape)
        if like not in self._made:
            dtype = TEXT if values.dtype == object else values.dtype
            layout = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
            if 0 < values.size <= _IN_HEADER:
                layout.set_layout(h5py.h5d.COMPACT)
            stamp = self._file.create_dataset(str(len(self._made)), values.shape, dtype, dcpl=layout)
            stamp.attrs.update({"encoding-type": kind, "encoding-version": version})
            self._made[like] = (stamp.id, h5py.h5t.py_create(dtype))
        source, in_memory = self._made[like]
        source.write(h5py.h5s.ALL, h5py.h5s.ALL, np.asarray(values, order="C"), in_memory)
        h5py.h5o.copy(source, b".", parent.id, key.encode(), lcpl=_UTF8)

    def group(self, parent: h5py.Group, key: str, kind: str, version: str, **attrs: Any) -> h5py.Group:
        like = (kind, *attrs.items())
        if like not in self._made:
            stamp = self._file.create_group(str(len(self._made)))
            stamp.attrs.update({"encoding-type": kind, "encoding-version": version, **attrs})
            self._made[like] = stamp.id
        h5py.h5o.copy(self._made[like], b".", parent.id, key.encode(), lcpl=_UTF8)
        return h5py.Group(h5py.h5g.open(parent.id, key.encode()))


def add_compressed(group: h5py.Group, key: str, values: Array, dtype: DTypeLike) -> h5py.Dataset:
    """HDF5's shuffle and gzip filters, applied here: ISA-L compresses five times as fast as zlib."""
    dataset = group.create_dataset(key, values.shape, dtype, **GZIP)
    chunk = np.empty(dataset.chunks, dtype)
    by_byte = chunk.reshape(-1, 1).view(np.uint8).T
    for place in dataset.iter_chunks():
        part = values[place]
        if part.shape != chunk.shape:  # at an edge
            chunk.fill(0)
        chunk[tuple(map(slice, part.shape))] = part
        packed = isal_zlib.compress(np.ascontiguousarray(by_byte), 1)
        dataset.id.write_direct_chunk([side.start for side in place], packed)
    return dataset
