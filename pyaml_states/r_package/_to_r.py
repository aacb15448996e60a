"""A Python result as the object that an R user expects."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from r_shims import objects

from .._core.labels import restored
from ..io import experiment_parts

DPI = 150


def result(value: Any) -> dict[str, Any]:
    """The reply's field for this result."""
    if isinstance(value, AnnData):
        return {"experiment": experiment_parts(value)}
    return {"value": _plain(value)}


def picture(axes: Any, file: str | None, width: float | None, height: float | None) -> dict[str, Any]:
    """The figure's pixels, as R's graphics devices take them."""
    from matplotlib import pyplot

    figure = axes.figure
    try:
        figure.set_size_inches(width or figure.get_figwidth(), height or figure.get_figheight())
        if file is not None:
            figure.savefig(file, dpi=2 * DPI)
        figure.set_dpi(DPI)
        figure.canvas.draw()
        pixels = np.asarray(figure.canvas.buffer_rgba())
    finally:
        pyplot.close(figure)
    return {"picture": {"pixels": pixels.view(np.int32).ravel(), "dim": pixels.shape[:2]}}


def _plain(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        return _with_attrs(objects.frame(restored(_with_row_names(value))), value)
    if isinstance(value, pd.Series) and pd.api.types.infer_dtype(value).startswith("mixed"):
        return _plain(value.to_dict())
    if isinstance(value, pd.Series):
        named = objects.vector(value)
        named.attributes["names"] = objects.strings(value.index)
        return _with_attrs(named, value)
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple | pd.Index):
        return objects.vector(value)
    if value is None or np.isscalar(value) or isinstance(value, np.ndarray):
        return value
    return _plain(_fields(value))


def _fields(value: Any) -> dict[str, Any]:
    """What can be said of an object without its methods."""
    if hasattr(value, "edges"):
        import networkx

        nodes = pd.DataFrame([{"name": node, **facts} for node, facts in value.nodes.items()])
        return {"nodes": nodes, "edges": networkx.to_pandas_edgelist(value)}
    return {name: item for name, item in vars(value).items() if not name.startswith("_") and not callable(item)}


def _with_row_names(table: pd.DataFrame) -> pd.DataFrame:
    """An index that R's row names cannot hold becomes the first column."""
    index = table.index
    if index.nlevels == 1 and index.dtype.kind not in "iuf" and index.is_unique and not index.hasnans:
        return table.rename_axis(None) if len(table) else table.reset_index(drop=True)
    is_position = index.names == [None] and index.dtype.kind in "iu"
    return table.reset_index(drop=is_position, allow_duplicates=True)


def _with_attrs(converted: objects.Vector, table: Any) -> objects.Vector:
    if table.attrs and (attrs := objects.to_r(table.attrs)):
        converted.attributes["attrs"] = attrs
    return converted
