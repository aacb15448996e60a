"""What every tool does before its mathematics: getting a view of the matrix, or a table in its place."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ... import _scale as scales
from ..._clinical import obs
from ..._core import provenance, store
from ..._core.errors import InputError, format_names, warn
from ..._core.labels import storable
from ..._core.types import Array
from ..._scale import Columns, Expression, View
from ...pp import check_orientation


def expression(adata: AnnData, layer: str | None) -> Expression:
    check_orientation(adata)
    if layer is not None and layer not in adata.layers and storable(layer, always=True) in adata.layers:
        layer = storable(layer, always=True)  # a cell type such as HSC/MPP
    return Expression(adata, layer)


def distinct_genes(names: Sequence[str]) -> tuple[pd.Index, Columns | None]:
    """The genes once each, and how to merge the columns if any is repeated."""
    codes, unique = pd.factorize(np.array(names, dtype=object))
    return pd.Index(unique), None if len(unique) == len(names) else Columns(np.arange(len(names)), codes)


def require_distinct_genes(adata: AnnData) -> None:
    if not adata.var_names.is_unique:
        raise InputError(
            f"Genes {format_names(adata.var_names[adata.var_names.duplicated()].unique())} are repeated. Run "
            "aml.pp.collapse_genes first."
        )


def features(
    adata: AnnData, use: str | None, layer: str | None, view: View = "log", rows: Array | None = None
) -> tuple[Array, pd.Index, Expression | None]:
    """Samples × features from ``obsm[use]``, or from the genes if ``use`` is None."""
    if use is None:
        source = expression(adata, layer)
        names, columns = distinct_genes(adata.var_names.tolist())
        return source.values(view, columns, rows), names, source
    table = obs.table(adata, use)
    provenance.require_comparable(adata, use)
    if any(dtype.kind not in "fiub" for dtype in table.dtypes.unique()):
        text = [name for name, dtype in table.dtypes.items() if dtype.kind not in "fiub"]
        raise InputError(f"obsm[{use!r}] must hold numbers, but its columns {format_names(text)} do not.")
    values = table.to_numpy(np.float64, na_value=np.nan)
    values = values if rows is None or rows.all() else values[rows]
    return np.where(np.isinf(values), np.nan, values) if np.isinf(values).any() else values, table.columns, None


def report_missing(names: pd.Index, missing: Any, result: str, cause: str) -> None:
    if missing.all():
        raise InputError(f"All samples are left with no {result}: each {cause}. aml.pp.impute fills gaps.")
    if missing.any():
        warn(
            f"{missing.sum()} of {len(missing)} samples have no {result} ({format_names(names[missing])}): each "
            f"{cause}."
        )


def save(
    adata: AnnData, source: Expression | None, key: str, tool: str, params: dict[str, Any], **results: Any
) -> None:
    """Store a call's results, and with them the scale and library sizes that it used."""
    if source is not None:
        params = {**params, "layer": source.layer, "scale": source.scale, "unit": source.unit}
        params["converted_to"] = ", ".join(sorted(source.converted_to)) or None
    store.save(adata, key, tool, params, **results)
    if source is not None:
        scales.save(adata, source.layer, source.record)


def narrowed(values: Array, keep: Array) -> Array:
    """The columns that ``keep`` marks, in the memory of ``values``, which is overwritten."""
    if keep.all():
        return values
    columns = np.flatnonzero(keep)
    out = values.ravel()[: len(values) * len(columns)].reshape(len(values), len(columns))
    for target, row in zip(out, values, strict=True):
        target[:] = row.take(columns)
    return out


def spread(values: Array, rows: Array, fill: float = np.nan) -> Array:
    """Values of the selected samples, with NaN for the others."""
    out = np.full((len(rows), *values.shape[1:]), fill, dtype=float)
    out[rows] = values
    return out


def varying_genes(values: Array, names: pd.Index) -> Array:
    """Which genes are complete and not constant. Incomplete ones are reported."""
    spread = np.ptp(values, axis=0)
    if np.isnan(spread).any():
        if np.isnan(spread).mean() > 0.5:
            raise InputError(
                f"{np.isnan(spread).sum()} of {len(names)} genes have missing values. Run aml.pp.impute, or drop the "
                "incomplete samples."
            )
        warn(
            f"{np.isnan(spread).sum()} genes with missing values are left out "
            f"({format_names(names[np.isnan(spread)])}); aml.pp.impute would keep them."
        )
    if (spread > 0).sum() < 2:
        raise InputError("Fewer than two genes vary between these samples.")
    return spread > 0


def two_groups(adata: AnnData, groupby: str, group: Any, control: Any, rows: Array) -> tuple[Array, Array]:
    """Who is a control and who is in the group, among ``rows``. Either may be None, for everyone else with a label."""
    levels = obs.factor(adata, groupby)
    if group is None or control is None:  # a code for unknown must not pass for one of everyone else
        obs.covariate(adata, groupby, rows, as_factor=True)
    sides = [None if wanted is None else obs.in_levels(levels, wanted, groupby) for wanted in (control, group)]
    first, second = (rows & (levels.notna() & ~other if own is None else own) for own, other in (sides, sides[::-1]))  # type: ignore[operator]
    if (first & second).any():
        raise InputError(f"The control and the group overlap in {groupby!r}.")
    if not first.any() or not second.any():
        raise InputError(
            f"Two groups are needed, but these samples hold only one group of {groupby!r}: "
            f"{format_names(levels[rows].dropna().unique())}."
        )
    return first, second
