"""An AnnData as the parts of a SummarizedExperiment, which ``r_shims/R/experiment.R`` puts together."""

from hashlib import blake2b
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from .. import _scale as scales
from .._core.blocks import check_size, dense
from .._core.labels import restored

VARM_COLUMN = "varm(_[0-9a-f]{8})?"


def experiment_parts(adata: AnnData) -> dict[str, Any]:
    assays = {name: assay(layer) for name, layer in adata.layers.items() if name is not None}
    if adata.X is not None:
        record = scales.stored(adata, None)
        usual = "counts" if record and record.scale == "counts" else "expression"
        name = next(name for name in (usual, "X", "main") if name not in assays)
        assays = {name: assay(adata.X), **assays}
    layout = {"has_x": adata.X is not None, "index_names": [adata.obs.index.name or "", adata.var.index.name or ""]}
    return {
        "assays": assays,
        "samples": adata.obs_names.to_numpy(object),
        "genes": adata.var_names.to_numpy(object),
        "obs": annotation(adata.obs),
        "var": annotation(adata.var),
        "obsm": {key: annotation(item) for key, item in adata.obsm.items()},
        "varm": {key: annotation(item) for key, item in adata.varm.items()},
        "varm_column": varm_column(adata),
        "metadata": {**adata.uns, "anndata": layout},
    }


def varm_column(adata: AnnData) -> str:
    """The column of rowData in which the genes' tables are nested.

    R's ``cbind`` refuses batches whose columns of one name differ, so the name ends in a digest of the content.
    ``aml_varm`` finds it.
    """
    digest = blake2b(digest_size=4)
    for name, item in adata.varm.items():
        digest.update(name.encode())
        table = pd.DataFrame(annotation(item))
        if table.size:
            digest.update(pd.util.hash_pandas_object(table, index=False).to_numpy().tobytes())
    return f"varm_{digest.hexdigest()}"


def assay(values: Any) -> Any:
    """Genes × samples."""
    if sparse.issparse(values):
        columns = sparse.csc_matrix(values.T)
        return {"i": columns.indices, "p": columns.indptr, "x": columns.data, "dims": columns.shape}
    check_size(*values.shape)
    return (values if isinstance(values, np.ndarray) else dense(values[:])).T


def annotation(item: Any) -> Any:
    """A table or a matrix with a row per sample or gene, without those rows' names."""
    if isinstance(item, pd.DataFrame):
        return restored(item).reset_index(drop=True)
    return item.toarray() if sparse.issparse(item) else np.asarray(item)
