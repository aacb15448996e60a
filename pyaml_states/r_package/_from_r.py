"""An R argument as the Python value that its user means. The function's own checks then apply."""

import typing
from collections.abc import Iterable, Mapping, Sequence
from types import NoneType, UnionType
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._core.errors import InputError, format_names
from ..io import Value, data_frame
from ._experiment import Experiment, is_experiment


def argument(value: Value, hint: Any) -> Any:
    if value.is_null:
        return None
    if is_experiment(value):
        return Experiment(value).adata
    if value.is_table:
        return _with_attrs(_table(value), value)
    if value.is_matrix:
        return _with_attrs(_matrix(value), value)
    if value.type == "VEC":
        return _list(value, hint)
    return _vector(value, hint)


def _table(value: Value) -> pd.DataFrame:
    _check_unique(value.texts("names"))
    return data_frame(value)


def _matrix(value: Value) -> Any:
    values = value.matrix()
    rows, columns = value.dimnames()
    if sparse.issparse(values) or not (rows or columns):
        return values
    return pd.DataFrame(values, rows or None, columns or None)


def _list(value: Value, hint: Any) -> Any:
    items = {name: argument(item, _item_hint(hint)) for name, item in value.items().items()}
    if not value.texts("names") or not _takes_names(hint):
        return list(items.values())
    _check_unique(value.texts("names"))
    return items


def _vector(value: Value, hint: Any) -> Any:
    values = value.vector()
    if value.texts("names") and _takes_names(hint):
        if "Series" in str(hint):
            return _with_attrs(pd.Series(values, value.texts("names")), value)
        _check_unique(value.texts("names"))
        items = [_scalar_or_list([_whole_if_so(item)], _item_hint(hint)) for item in values.tolist()]
        return dict(zip(value.texts("names"), items, strict=True))
    if isinstance(values, pd.arrays.BooleanArray) and pd.Series in _options(hint):
        return pd.Series(values)  # a condition with NA, which selects as subset() does
    if value.shape:
        return np.asarray(values).reshape(value.shape, order="F")
    return _scalar_or_list([_whole_if_so(item) for item in values.tolist()], hint)


def _scalar_or_list(items: list[Any], hint: Any) -> Any:
    """R has no scalars, so one item stays a list where only lists are taken."""
    kinds = {typing.get_origin(option) or option for option in _options(hint)} - {NoneType}
    only_lists = bool(kinds) and kinds <= {Sequence, Iterable, list, tuple}
    return items[0] if len(items) == 1 and not only_lists else items


def _options(hint: Any) -> tuple[Any, ...]:
    return typing.get_args(hint) if typing.get_origin(hint) in (typing.Union, UnionType) else (hint,)


def _item_hint(hint: Any) -> Any:
    """What a named list's items should be."""
    return next((typing.get_args(own)[1] for own in _options(hint) if typing.get_origin(own) is Mapping), None)


def _takes_names(hint: Any) -> bool:
    """R's vectors often have names by the way, as those of ``quantile`` and ``sapply`` do."""
    return any(kind in str(hint) for kind in ("Mapping", "dict", "Series"))


def _whole_if_so(item: Any) -> Any:
    """In R, 1 is a double."""
    return int(item) if isinstance(item, float) and item.is_integer() and abs(item) < 2**53 else item


def _check_unique(names: list[Any]) -> None:
    index = pd.Index(names)
    if index.has_duplicates:
        raise InputError(f"A list or table has the name {format_names(index[index.duplicated()])} more than once.")


def _with_attrs(table: Any, value: Value) -> Any:
    """What a table said of itself when Python returned it, such as a signature's unit."""
    if (attrs := value.slot("attrs")) and isinstance(table, pd.DataFrame | pd.Series):
        table.attrs = attrs.plain_items([])
    return table
