"""The one kind of damage that HDF5 does not report.

It keeps text in heaps that have no checksum. It steps through a heap by its items' sizes, so where a copy or a disk has
left zeros, it never ends, and no signal reaches it.
"""

import mmap
import struct
from pathlib import Path

_HEAP = b"GCOL\x01\x00\x00\x00"  # "Global Heap", in the HDF5 file format specification
_HEADER = struct.Struct("<H6xQ")  # an item's number and size; the heap's own size stands in the same place


def check_heaps(path: Path) -> None:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        start = content.find(_HEAP)
        while 0 <= start <= len(content) - _HEADER.size:
            end = min(start + _HEADER.unpack_from(content, start)[1], len(content))
            _check_items(content, start + _HEADER.size, end)
            start = content.find(_HEAP, start + 1)


def _check_items(content: mmap.mmap, position: int, end: int) -> None:
    while position + _HEADER.size <= end:
        number, size = _HEADER.unpack_from(content, position)
        if number == 0 and size == 0:
            raise OSError(f"its text is overwritten with zeros at byte {position:,}")
        if number == 0:  # the free space, whose size includes its header
            position += size
        else:
            position += _HEADER.size + -(-size // 8) * 8
