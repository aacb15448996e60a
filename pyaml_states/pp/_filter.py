from contextlib import suppress

import numpy as np
from anndata import AnnData

from .. import _scale as scales
from .._core import store
from .._core.arguments import check_anndata, check_numbers
from .._core.docstrings import shared_parameters
from .._core.errors import InputError, check_range
from .._core.log import logger
from .._core.types import Array
from .._scale import Expression
from ._collapse import check_not_backed


@shared_parameters
def filter_genes(
    adata: AnnData,
    *,
    min_expression: float | None = 1,
    min_share: float = 0.2,
    max_missing: float = 1,
    layer: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Drop weakly expressed and often missing genes. Library sizes, and so CPM, stay what they were.

    Parameters
    ----------
    adata
        {adata}
    min_expression, min_share
        Keep genes whose linear value (CPM, for counts) reaches ``min_expression`` in this share of the samples.
        ``None`` turns the test off, as log ratios need.
    max_missing
        Keep genes that are missing in at most this share of the samples.
    layer
        {layer}
    copy
        {copy}

    Examples
    --------
    >>> adata = aml.datasets.simulate_cohort(20)
    >>> aml.pp.filter_genes(adata, min_expression=100)
    >>> adata.n_vars < 2000
    True
    """
    check_anndata(adata)
    check_numbers(min_expression=min_expression)
    check_range("min_share", min_share, 0, 1)
    check_range("max_missing", max_missing, 0, 1)
    adata = store.target(adata, copy)
    check_not_backed(adata, "filter_genes")
    expression = Expression(adata, layer)

    def tally(values: Array) -> Array:
        enough = values >= (-np.inf if min_expression is None else min_expression)
        return np.stack([enough.sum(axis=0), np.isnan(values).sum(axis=0)])[None]

    expressed, missing = expression.map(tally, "log" if min_expression is None else "linear", None, "Filtering").sum(
        axis=0
    )
    keep = (missing <= max_missing * adata.n_obs) & ((min_expression is None) | (expressed >= min_share * adata.n_obs))
    if not keep.any():
        raise InputError(f"No gene reaches {min_expression} in {min_share:.0%} of the samples. Lower the thresholds.")
    logger.info("Kept %d of %d genes.", keep.sum(), adata.n_vars)
    records = {layer: expression.record}
    for other in {None, *adata.layers} - {layer}:  # the other layers' library sizes need all the genes too
        with suppress(InputError):
            records[other] = scales.resolve(adata, other)
    store.detach(adata)
    adata._inplace_subset_var(keep)
    for name, record in records.items():
        scales.carry(adata, name, record)
    return adata if copy else None
