"""An R argument as the Python value that its user means. The function's own checks then apply."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._core.errors import InputError, format_names
from ..io._r_objects import data_frame
from ..io._r_values import Value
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
    items = {name: argument(item, None) for name, item in value.items().items()}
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
        return dict(zip(value.texts("names"), map(_whole_if_so, values.tolist()), strict=True))
    if value.shape:
        return np.asarray(values).reshape(value.shape, order="F")
    items = [_whole_if_so(item) for item in values.tolist()]
    return items[0] if len(items) == 1 else items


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
