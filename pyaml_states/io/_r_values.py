"""R's saved objects as Python's, without R. Nothing in a file is ever run."""

import lzma
import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, tzinfo
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from scipy import sparse

from .._core.errors import warn
from .._core.types import Array

_ATOMIC = ("LGL", "INT", "REAL", "STR")
_LATIN1 = 1 << 2
_SECONDS = {"secs": 1, "mins": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}
_SPARSE = ("dgCMatrix", "dgTMatrix", "dgRMatrix")


class UnreadableError(Exception):
    """The file is not R's, or uses a part of its format that the parser lacks."""


def load(data: bytes) -> dict[str, "Value"]:
    """The objects of a workspace by name, or an ``.rds`` file's one object under the empty name."""
    from rdata.parser import parse_data

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about file endings, and tags on code
            root = Value(parse_data(data).object)
    except (NotImplementedError, ValueError, AssertionError, IndexError, KeyError, RecursionError, MemoryError,
            EOFError, lzma.LZMAError, TypeError) as error:  # fmt: skip
        raise UnreadableError(str(error) or type(error).__name__) from error
    return root.pairs() if data.startswith(b"RD") else {"": root}


@dataclass(frozen=True)
class Value:
    """A view of one node of rdata's parse tree. Only what is asked for is converted."""

    raw: Any

    @staticmethod
    def decoded(text: bytes | None, encoding: int) -> Any:
        """One of R's strings, by its flags for the encoding; NaN for NA."""
        if text is None:
            return np.nan
        return text.decode("latin-1" if encoding & _LATIN1 else "utf-8", errors="replace")

    @property
    def node(self) -> Any:
        return self.raw.referenced_object or self.raw

    @property
    def type(self) -> str:
        return self.node.info.type.name

    @property
    def is_null(self) -> bool:
        return self.type in ("NILVALUE", "NIL", "SYM")  # an S4 slot holds NULL as a symbol

    @cached_property
    def attributes(self) -> dict[str, "Value"]:
        """They are also the slots of an S4 object."""
        pairs = Value(self.node.attributes).pairs() if self.node.attributes else {}
        return {name: value for name, value in pairs.items() if not value.is_null}

    @property
    def classes(self) -> list[str]:
        return self.texts("class")

    @property
    def is_table(self) -> bool:
        return "data.frame" in self.classes or {"listData", "nrows"} <= set(self.attributes)

    @property
    def is_matrix(self) -> bool:
        is_plain = self.type in ("INT", "REAL") and len(self.shape) == 2
        return is_plain or bool({*_SPARSE, "dgeMatrix"} & set(self.classes))

    @property
    def shape(self) -> tuple[int, ...]:
        dim = self.slot("dim") or self.slot("Dim")
        return tuple(int(size) for size in dim.node.value) if dim else ()

    def slot(self, *path: str) -> "Value | None":
        own = self.attributes.get(path[0])
        return own.slot(*path[1:]) if own and path[1:] else own

    def texts(self, *path: str) -> list[Any]:
        own = self.slot(*path) if path else self
        return [_text(cell) for cell in own.node.value] if own and own.type == "STR" else []

    def pairs(self) -> dict[str, "Value"]:
        found = {}
        cell = self
        while cell.type == "LIST":
            first, rest = cell.node.value
            if cell.node.tag:
                found[_text(Value(cell.node.tag).node.value)] = Value(first)
            cell = Value(rest)
        return found

    def items(self, stem: str = "item") -> dict[str, "Value"]:
        """The members of a list, an environment or one of Bioconductor's lists. Each gets a name of its own."""
        if inner := self.slot("listData") or self.slot(".xData"):
            return inner.items(stem)
        if self.type == "ENV":
            table = Value(self.node.value.hash_table)
            buckets = [self.node.value.frame, *(table.node.value if table.type == "VEC" else [])]
            return {name: value for bucket in buckets for name, value in Value(bucket).pairs().items()}
        if self.type != "VEC":
            return {}
        members = self.node.value
        names = self.texts("names") or [""] * len(members)
        return dict(zip(_distinct(names, stem), map(Value, members), strict=True))

    def dimnames(self) -> list[list[Any]]:
        names = self.slot("dimnames") or self.slot("Dimnames")
        return [own.texts() for own in names.items().values()] if names else [[], []]

    def row_names(self) -> list[Any]:
        return self.texts("row.names") or self.texts("rownames")

    def matrix(self) -> Any:
        if self.type in _ATOMIC:
            return np.asarray(self.vector()).reshape(self.shape, order="F")
        part = {name: np.asarray(self.attributes[name].node.value) for name in "xijp" if name in self.attributes}
        if "dgeMatrix" in self.classes:
            return part["x"].reshape(self.shape, order="F")
        if "dgTMatrix" in self.classes:
            return sparse.csc_matrix((part["x"], (part["i"], part["j"])), self.shape)
        if "dgRMatrix" in self.classes:
            return sparse.csr_matrix((part["x"], part["j"], part["p"]), self.shape)
        return sparse.csc_matrix((part["x"], part["i"], part["p"]), self.shape)

    def vector(self) -> Any:
        """An atomic vector, a factor or a run-length encoding; None for anything else.

        Dates become text, and their differences days.
        """
        if "Rle" in self.classes:
            return self.attributes["values"].vector().repeat(self.attributes["lengths"].vector())
        if self.type not in _ATOMIC:
            return None
        if self.type == "STR":
            return np.array(self.texts(), dtype=object)
        missing = np.ma.getmaskarray(self.node.value)
        values = np.ma.getdata(self.node.value)
        if self.type == "LGL":
            return pd.arrays.BooleanArray(values, missing) if missing.any() else values
        if "integer64" in self.classes:  # bit64 keeps its integers in the bytes of doubles
            values = np.asarray(values, dtype=np.float64).view(np.int64)
            missing = values == np.iinfo(np.int64).min
        if "levels" in self.attributes:
            return self._factor(np.where(missing, 0, values))
        with np.errstate(invalid="ignore"):  # adding zero quiets R's NA, a signalling NaN
            numbers = np.where(missing, np.nan, values) if missing.any() else values + np.int64(0)
        return self._times(numbers) if {"Date", "POSIXct", "difftime"} & set(self.classes) else numbers

    def _factor(self, codes: Array) -> pd.Categorical:
        levels = pd.Index((self.slot("values") or self.attributes["levels"]).vector())
        kept = np.where(levels.isna(), -1, np.cumsum(levels.notna()) - 1)
        return pd.Categorical.from_codes(np.append(-1, kept)[codes], levels.dropna(), ordered="ordered" in self.classes)

    def _times(self, numbers: Array) -> Array:
        if "difftime" in self.classes:
            (unit,) = self.texts("units")
            return numbers * _SECONDS[unit] / _SECONDS["days"]
        if "Date" in self.classes:
            return pd.to_datetime(numbers, unit="D", errors="coerce").strftime("%Y-%m-%d").to_numpy(object)
        zone = self._zone()
        times = pd.to_datetime(numbers, unit="s", errors="coerce", utc=True).floor("s").to_pydatetime()
        texts = [np.nan if time is pd.NaT else f"{time.astimezone(zone):%Y-%m-%d %H:%M:%S}" for time in times]
        return np.array(texts, dtype=object)

    def _zone(self) -> tzinfo | None:
        """As in R, times that name no zone are in this computer's, which is None, and an unknown zone is UTC."""
        name = next(iter(self.texts("tzone")), "")
        try:
            return ZoneInfo(name) if name else None
        except (KeyError, ValueError, OSError):
            return UTC

    def frame(self, left_out: list[str], skip: Collection[str] = ()) -> pd.DataFrame:
        """A data frame's flat columns. The others' names are added to ``left_out``."""
        columns = {}
        for name, value in self.items().items():
            column = value.vector() if len(value.shape) < 2 else None
            if "difftime" in value.classes and value.texts("units") != ["days"]:
                warn(f"The column {name!r} holds durations in {value.texts('units')[0]}, which are read as days.")
            if column is not None:
                columns[name] = column
            elif name not in skip:
                left_out.append(name)
        table = pd.DataFrame(columns)
        index = self.slot("index")  # what write_rds keeps where row names cannot hold it
        if index and index.type == "VEC":
            title, labels = index.items().values()
            return _with_index(table, pd.Index(labels.vector(), name=title.texts()[0] or None))
        names = self.row_names() if "data.frame" in self.classes else []
        return _with_index(table, pd.Index(names)) if names else table

    def plain(self, name: str, left_out: list[str]) -> Any:
        """Vectors, matrices, and lists and tables of them. Anything else is None, and is added to ``left_out``."""
        if self.is_table:
            return self.frame(left_out)
        if "numeric_version" in self.classes:
            return ", ".join(".".join(map(str, own.node.value)) for own in self.items().values())
        if (vector := self.vector()) is not None:
            array = np.asarray(vector)
            if self.shape:
                return array.reshape(self.shape, order="F")
            return array.tolist()[0] if len(array) == 1 and "AsIs" not in self.classes else array
        if self.type == "VEC" and not self.classes and (self.slot("names") or not self.node.value):
            return self.plain_items(left_out)
        left_out.extend([] if self.is_null else [name])
        return None

    def plain_items(self, left_out: list[str]) -> dict[str, Any]:
        items = {name: value.plain(name, left_out) for name, value in self.items().items()}
        return {name: item for name, item in items.items() if item is not None}


def _with_index(table: pd.DataFrame, index: pd.Index) -> pd.DataFrame:
    return table.set_axis(index) if len(table.columns) else pd.DataFrame(index=index)


def _text(node: Any) -> Any:
    if isinstance(node, str | float):  # the R package's parser decodes as it reads
        return node
    return Value.decoded(node.value, node.info.gp)


def _distinct(names: list[Any], stem: str) -> Iterator[str]:
    seen: dict[str, int] = {}
    for position, given in enumerate(names):
        name = given if isinstance(given, str) and given else f"{stem}{position + 1}"
        seen[name] = seen.get(name, -1) + 1
        yield f"{name}.{seen[name]}" if seen[name] else name
