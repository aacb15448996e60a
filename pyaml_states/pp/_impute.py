from typing import Literal

import numpy as np
from anndata import AnnData

from .. import _scale as scales
from .._core import store
from .._core.arguments import check_anndata, check_counts
from .._core.blocks import check_size, dense
from .._core.docstrings import shared_parameters
from .._core.errors import InputError, check_choice, check_range, format_names
from .._core.log import logger
from ..methods.impute import nearest_genes
from ._collapse import check_not_backed, put


@shared_parameters
def impute(
    adata: AnnData,
    *,
    method: Literal["knn", "mean"] = "knn",
    n_neighbors: int = 10,
    layer: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Fill in missing values, on the stored scale.

    Parameters
    ----------
    adata
        {adata}
    method
        ``"knn"`` averages the most similar genes (Troyanskaya et al. 2001); ``"mean"`` takes the gene's mean.
    n_neighbors
        How many similar genes are averaged.
    layer
        The layer to fill, by default ``X``.
    copy
        {copy}

    Returns
    -------
    Replaces the matrix in place, and writes ``var["n_imputed"]``.

    Examples
    --------
    >>> import anndata, numpy as np
    >>> adata = anndata.AnnData(np.array([[1.5, 2], [np.nan, 4], [2.5, 6]]))
    >>> aml.pp.impute(adata, method="mean")
    >>> float(adata.X[1, 0])
    2.0
    """
    check_anndata(adata)
    check_choice("method", method, ("knn", "mean"))
    check_counts(n_neighbors=n_neighbors)
    check_range("n_neighbors", n_neighbors, 1)
    adata = store.target(adata, copy)
    if layer is None:
        check_not_backed(adata, "impute")
    record = scales.resolve(adata, layer)
    if record.scale == "counts":
        raise InputError(
            "Counts depend on each sample's depth and cannot be imputed. Run aml.pp.normalize(adata, log=True) first."
        )
    check_size(*adata.shape)
    values = dense(scales.get_matrix(adata, layer))
    missing = np.isnan(values)
    for axis, names, what in ((0, adata.var_names, "Genes"), (1, adata.obs_names, "Samples")):
        if (empty := missing.all(axis=axis)).any():
            raise InputError(f"{what} {format_names(names[empty])} have no value to impute from. Drop them first.")
    if method == "mean":
        values = np.where(missing, np.nanmean(values, axis=0), values)
    else:
        values = nearest_genes(values, n_neighbors)
    logger.info("Imputed %d values (%.1f%%).", missing.sum(), 100 * missing.mean())
    store.save(
        adata,
        "impute",
        "impute",
        {"method": method, "n_neighbors": n_neighbors, "layer": layer},
        var={"n_imputed": missing.sum(axis=0)},
    )
    put(adata, layer, values)
    scales.carry(adata, layer, record)
    return adata if copy else None
