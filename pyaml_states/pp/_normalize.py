from dataclasses import replace
from typing import Literal

import numpy as np
from anndata import AnnData

from .. import _scale as scales
from .._core import store
from .._core.arguments import check_anndata, check_flags
from .._core.docstrings import shared_parameters
from .._core.errors import InputError, check_choice, format_names, warn
from .._core.types import Array
from .._scale import GENOME_WIDE, Expression
from ..methods.normalization import quantile_normalize
from ._collapse import check_not_backed, put
from ._match import gene_lengths
from ._units import DECLARE_UNIT, is_per_read, require_whole_transcripts


@shared_parameters
def normalize(
    adata: AnnData,
    *,
    method: Literal["cpm", "tpm", "upper_quartile", "tmm", "quantile"] = "cpm",
    log: bool = False,
    layer: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Normalise between samples. The tools convert counts to CPM themselves, so this is only needed for another method.

    Parameters
    ----------
    adata
        {adata}
    method
        ``"cpm"``; ``"tpm"`` (genes of unknown length become missing); ``"upper_quartile"``; ``"tmm"`` (needs R's
        edgeR); or ``"quantile"``.
    log
        Store log2(x + 1).
    layer
        {layer}
    key_added
        The layer to write. By default the matrix is replaced, and raw counts in ``X`` move to ``layers["counts"]``.
    copy
        {copy}

    Examples
    --------
    >>> adata = aml.datasets.simulate_cohort(20)
    >>> aml.pp.normalize(adata, key_added="cpm")
    >>> round(adata.layers["cpm"][0].sum())
    1000000
    """
    check_anndata(adata)
    check_choice("method", method, ("cpm", "tpm", "upper_quartile", "tmm", "quantile"))
    check_flags(log=log)
    adata = store.target(adata, copy)
    destination = key_added or layer
    if destination is None:
        check_not_backed(adata, "normalize")
    expression = Expression(adata, layer)
    if key_added is not None and key_added in adata.layers:
        earlier = scales.stored(adata, key_added)
        if earlier is None or earlier.reason != scales.PER_MILLION:
            raise InputError(f"normalize would overwrite your own layer {key_added!r}. Pass another key_added.")
    unit = expression.linear_unit
    if method in ("cpm", "tpm") and unit not in ("cpm", *(("tpm", "fpkm") if method == "tpm" else ())):
        raise InputError(
            f"{method.upper()} cannot be made from {expression.scale} values of unit {unit or 'unknown'}; "
            f"it needs counts. {'' if unit else DECLARE_UNIT}".strip()
        )
    values = _normalized(adata, expression, method)
    panel = expression.record.panel
    if method == "tpm":
        unit = "tpm"
        panel = adata.n_vars < GENOME_WIDE and expression.evidence.real  # TPM are shares of these genes
    if destination is None and expression.scale == "counts" and "counts" not in adata.layers:
        put(adata, "counts", adata.X.copy())
        scales.save(adata, "counts", expression.record)
    put(adata, destination, np.log2(values + 1) if log else values)
    record = scales.declare(adata, destination, "log2p1" if log else "linear", unit, reason=scales.PER_MILLION)
    if unit == "cpm":
        record = replace(record, umi=expression.record.umi, reads=expression.record.reads)
    scales.save(adata, destination, replace(record, panel=panel, few_genes=expression.record.few_genes))
    return adata if copy else None


def _normalized(adata: AnnData, expression: Expression, method: str) -> Array:
    values = expression.values("linear")
    if method == "tpm":
        return _tpm(adata, values, expression)
    if method == "quantile":
        if (gaps := np.isnan(values).any(axis=1)).any():
            raise InputError(
                f"Samples {format_names(adata.obs_names[gaps])} have missing values. Impute or drop them first."
            )
        return quantile_normalize(values)
    if method == "upper_quartile":
        quartile = np.percentile(np.nan_to_num(values[:, (values > 0).any(axis=0)]), 75, axis=1)
        if (quartile == 0).any():
            raise InputError(
                f"The upper quartile of {format_names(adata.obs_names[quartile == 0])} is 0. Filter the genes first."
            )
        values /= (quartile / np.exp(np.log(quartile).mean()))[:, None]
    if method == "tmm":
        from r_shims import edger

        values /= edger.tmm_factors(expression.values("counts"), expression.record.library)[:, None]
    return values


def _tpm(adata: AnnData, values: Array, expression: Expression) -> Array:
    if is_per_read(expression):
        require_whole_transcripts(expression)
        lengths = gene_lengths(adata)
        if np.isnan(lengths).all():
            raise InputError("No gene's length is known. Pass lengths= or gtf= to aml.pp.map_genes.")
        if np.isnan(lengths).any():
            warn(
                f"{np.isnan(lengths).sum()} genes of unknown length have no TPM; "
                "filter_genes(max_missing=0) drops them."
            )
        values = values / lengths
    with np.errstate(invalid="ignore"):
        return values * (1e6 / np.nansum(values, axis=1, keepdims=True).clip(1e-300))
