"""Reading what R sends: plain vectors, lists and their attributes, serialized in this machine's byte order.

rdata, which reads users' files, takes seconds over a cohort's gene names. This gives the same tree for the few types
that the R package sends.
"""

import struct
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from rdata.parser import RObjectType

from r_shims.objects import NA_INTEGER

from ..io import Value

_HEADER_BYTES = 14
_PAIR_OF_INTEGERS = struct.Struct("2i")


class _Info(NamedTuple):
    type: RObjectType


class _Node(NamedTuple):
    info: _Info
    value: Any = None
    attributes: Any = None
    tag: Any = None
    referenced_object: None = None


def parse(data: memoryview) -> Value:
    """The arrays are views of ``data``."""
    return Value(_Reader(data).node())


@cache
def _info(flags: int) -> _Info:
    return _Info(RObjectType(flags & 0xFF))


class _Reader:
    def __init__(self, data: memoryview) -> None:
        self.data = data
        self.position = _HEADER_BYTES
        self.symbols: list[_Node] = []

    def node(self) -> _Node:
        flags = self._integer()
        info = _info(flags)
        if info.type is RObjectType.NILVALUE:
            return _Node(info)
        if info.type is RObjectType.REF:
            return self.symbols[(flags >> 8) - 1]
        if info.type is RObjectType.SYM:
            self.symbols.append(_Node(info, self._strings(1)[0]))
            return self.symbols[-1]
        if info.type is RObjectType.LIST:
            tag = self.node()
            return _Node(info, (self.node(), self.node()), tag=tag)
        content = self._content(info.type)
        has_attributes = flags & 1 << 9
        return _Node(info, content, self.node() if has_attributes else None)

    def _content(self, kind: RObjectType) -> Any:
        if kind is RObjectType.S4:
            return None
        length = self._integer()
        if kind is RObjectType.VEC:
            return [self.node() for _ in range(length)]
        if kind is RObjectType.STR:
            return self._strings(length)
        dtype = np.float64 if kind is RObjectType.REAL else np.int32
        numbers: Any = np.frombuffer(self.data, dtype, length, self.position)
        self.position += numbers.nbytes
        if kind is RObjectType.REAL:
            return numbers
        missing = numbers == NA_INTEGER
        if kind is RObjectType.LGL:
            numbers = numbers > 0
        return np.ma.masked_array(numbers, missing) if missing.any() else numbers

    def _integer(self) -> int:
        self.position += 4
        return struct.unpack_from("i", self.data, self.position - 4)[0]

    def _strings(self, count: int) -> list[Any]:
        """As text, since a node for each gene's name would keep the garbage collector busy."""
        found = []
        end = self.position
        for _ in range(count):
            flags, length = _PAIR_OF_INTEGERS.unpack_from(self.data, end)
            start = end + 8
            end = start + max(length, 0)
            found.append(Value.decoded(self.data[start:end].tobytes() if length >= 0 else None, flags >> 12))
        self.position = end
        return found
