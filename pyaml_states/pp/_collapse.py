import warnings
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from .. import _scale as scales
from .._clinical.obs import find
from .._core import store
from .._core.arguments import check_anndata
from .._core.blocks import check_size, dense, in_memory, map_blocks
from .._core.docstrings import shared_parameters
from .._core.errors import InputError, check_choice
from .._core.log import logger
from .._core.types import Array
from .._scale import Columns, from_linear, is_additive, is_integer, to_linear
from ._match import length_column

Merging = Literal["auto", "sum", "mean", "median", "max_mean"]


@shared_parameters
def collapse_genes(
    adata: AnnData, *, by: str | None = None, method: Merging = "auto", copy: bool = False
) -> AnnData | None:
    """Merge the columns that stand for one gene, in ``X`` and in every layer.

    Parameters
    ----------
    adata
        {adata}
    by
        A column of ``var`` that names each column's gene. By default, columns with equal names are merged.
    method
        ``"auto"`` sums counts, CPM, TPM and FPKM, and averages anything else. ``"median"`` is Han's rule for probes;
        ``"max_mean"``, which keeps the probe with the highest mean, is Yang's. ``"sum"`` and ``"mean"`` force those.
    copy
        {copy}

    Returns
    -------
    Changes ``adata`` in place. ``var["original_id"]`` lists the merged columns' names. Where they are
    summed, a column of lengths gets their mean, weighted by abundance.

    Examples
    --------
    >>> adata = aml.datasets.simulate_cohort(20)
    >>> adata.var["gene"] = ["A", "A", *adata.var_names[2:]]
    >>> aml.pp.collapse_genes(adata, by="gene")
    >>> adata.var.loc["A", "original_id"]
    'SIM0001; SIM0002'
    """
    check_anndata(adata)
    check_choice("method", method, ("auto", "sum", "mean", "median", "max_mean"))
    adata = store.target(adata, copy)
    names = adata.var_names.to_series()
    if by is not None:
        own = adata.var[find(by, adata.var.columns, "gene column")].astype(object)
        names = own.where(own.notna(), names)
    rename_and_collapse(adata, [str(name) for name in names], method)
    return adata if copy else None


def rename_and_collapse(adata: AnnData, names: Sequence[str], method: Merging) -> None:
    codes, unique = pd.factorize(np.array(names, dtype=object))
    originals = [str(name) for name in adata.var.get("original_id", adata.var_names).tolist()]
    if len(unique) < len(names):
        if adata.isbacked or not in_memory(scales.get_matrix(adata, None)):
            raise InputError(
                "Merging repeated genes needs the matrix in memory. The per-sample tools merge them as they go."
            )
        layers = [None, *(name for name in adata.layers if name is not None)]
        records = {layer: scales.resolve(adata, layer) for layer in layers}
        keep = _representatives(adata.X, codes) if method == "max_mean" else np.unique(codes, return_index=True)[1]
        merged = (adata if method == "max_mean" else _without_matrices(adata))[:, keep].copy()
        if method != "max_mean":
            originals = _joined(originals, codes, keep)
            for layer, record in records.items():
                put(merged, layer, _merge(scales.get_matrix(adata, layer), codes, keep, method, record))
            if (column := length_column(adata)) and is_additive(records[None]):
                merged.var[column] = _merged_lengths(adata, column, codes, records[None])
        else:
            originals = [originals[i] for i in keep]
        merged.var_names = pd.Index(unique)
        for layer, record in records.items():
            scales.carry(merged, layer, record)
        logger.info("Merged %d repeated gene rows (%s).", len(names) - len(unique), method)
        adata._init_as_actual(merged)
    store.detach(adata)
    adata.var_names = pd.Index(unique)
    adata.var["original_id"] = originals


def _without_matrices(adata: AnnData) -> AnnData:
    """Since copying them, only to replace them, takes longer than merging."""
    slots = {name: dict(getattr(adata, name)) for name in ("uns", "obsm", "varm", "obsp", "varp")}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(Variable|Observation) names are not unique")
        return AnnData(obs=adata.obs, var=adata.var, raw=adata.raw, **slots)


def check_not_backed(adata: AnnData, step: str) -> None:
    if adata.isbacked:
        raise InputError(f"{step} changes the matrix, which a backed AnnData keeps on disk. Pass copy=True.")


def put(adata: AnnData, layer: str | None, values: Any) -> None:
    store.detach(adata)
    if layer is None:
        adata.X = None  # else anndata may cast the new values to the old type
        adata.X = values
    else:
        adata.layers[layer] = values


def _joined(originals: list[str], codes: Array, first: Array) -> list[str]:
    joined = [originals[i] for i in first.tolist()]
    groups: dict[int, dict[str, None]] = {}
    for i in np.flatnonzero(np.bincount(codes)[codes] > 1).tolist():
        groups.setdefault(codes[i], {})[originals[i]] = None
    for code, group in groups.items():
        joined[code] = "; ".join(group)
    return joined


def _representatives(matrix: Any, codes: Array) -> Array:
    means = (
        np.asarray(matrix.mean(axis=0)).ravel() if sparse.issparse(matrix) else pd.DataFrame(matrix).mean().to_numpy()
    )
    order = np.lexsort((-np.nan_to_num(means, nan=-np.inf), codes))
    return order[np.unique(codes[order], return_index=True)[1]]


def _merge(matrix: Any, codes: Array, first: Array, method: str, record: scales.Scale) -> Any:
    """``first`` is each gene's first column."""
    add = method == "sum" or (method == "auto" and is_additive(record))
    if add and record.scale in ("log", "logratio"):
        raise InputError("Logarithms of unknown base and log ratios cannot be summed. Use method='mean' or 'max_mean'.")
    if sparse.issparse(matrix) and add and record.scale in ("counts", "linear"):
        return sparse.csr_matrix(matrix @ sparse.csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes))))
    check_size(*matrix.shape)
    source = np.flatnonzero(np.bincount(codes)[codes] > 1)
    repeated, target = np.unique(codes[source], return_inverse=True)
    values = dense(matrix, source)
    if add:
        total = Columns(source, target).merge(to_linear(values, record.scale, record.pseudocount), add=True)
        together = from_linear(total, record.scale, record.pseudocount)
    else:
        together = pd.DataFrame(values.T).groupby(target).agg("median" if method == "median" else "mean").to_numpy().T
    merged = matrix.take(first, axis=1) if _stays_compact(matrix, together) else dense(matrix, first)
    merged[:, repeated] = together
    return merged


def _merged_lengths(adata: AnnData, column: str, codes: Array, record: scales.Scale) -> Array:
    """As in tximport, a gene's length is the mean of its transcripts', weighted by their abundance in the cohort."""
    lengths = pd.to_numeric(adata.var[column].astype(object), errors="coerce").to_numpy(float)
    source = np.flatnonzero((np.bincount(codes)[codes] > 1) & (lengths > 0))

    def total(block: Any, _: slice) -> Array:
        return np.nansum(to_linear(dense(block, source), record.scale, record.pseudocount), axis=0)

    abundance = np.zeros(len(codes))
    abundance[source] = np.sum(map_blocks(adata.X, total, width=len(source)), axis=0)
    if record.scale == "counts" or record.unit == "cpm":
        abundance[source] /= lengths[source]
    weights = np.bincount(codes, abundance)
    merged = pd.Series(lengths).groupby(codes).mean().to_numpy(copy=True)  # for the genes that have no reads
    return np.divide(np.bincount(codes, abundance * np.nan_to_num(lengths)), weights, out=merged, where=weights > 0)


def _stays_compact(matrix: Any, together: Array) -> bool:
    is_compact = type(matrix) is np.ndarray and matrix.dtype == np.int32
    return is_compact and np.abs(together).max() < 2**31 and is_integer(together)
