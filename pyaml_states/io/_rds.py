"""Bioconductor objects, in and out. Both directions need R."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from .._core import scale as scales
from .._core import store
from .._core.blocks import MAX_DENSE_VALUES, check_size, dense
from .._core.errors import InputError, warn
from .._core.labels import restored, storable
from ._formats import Stated
from ._source import FilePath
from ._write import whole_file


def write_rds(adata: AnnData, path: FilePath) -> None:
    """Write a SummarizedExperiment with every result.

    ``X`` is the first assay (``counts`` or ``expression``), and the layers follow. ``obs`` and ``var`` are ``colData``
    and ``rowData``; ``obsm`` and ``varm`` tables are nested columns of those, such as ``colData(se)$obsm$fractions``,
    so they follow subsetting. ``uns`` is ``metadata``. :func:`read` gives the same AnnData back.
    """
    from r_shims import bioconductor

    assays = {name: _matrix(layer) for name, layer in adata.layers.items() if name is not None}
    if adata.X is not None:
        record = scales.stored(adata, None)
        name = next(
            name
            for name in ("counts" if record and record.scale == "counts" else "expression", "X", "main")
            if name not in assays
        )
        assays = {name: _matrix(adata.X), **assays}
    nested = {slot: {key: _nested(item) for key, item in getattr(adata, slot).items()} for slot in ("obsm", "varm")}
    metadata = {
        **adata.uns,
        "anndata": {
            "has_x": adata.X is not None,
            "index_names": [adata.obs.index.name or "", adata.var.index.name or ""],
        },
    }
    with whole_file(path) as draft:
        bioconductor.write(
            str(draft), assays=assays, obs=restored(adata.obs), var=restored(adata.var), metadata=metadata, **nested
        )


def read_rds(path: Path) -> tuple[AnnData, Stated]:
    from r_shims import RError, bioconductor

    try:
        content = bioconductor.read(str(path), MAX_DENSE_VALUES)
    except RError as error:
        raise InputError(f"{path.name} cannot be read. {error}") from error
    if content["left_out"]:
        warn(
            f"{', '.join(np.atleast_1d(content['left_out']))} of {path.name} have no counterpart in AnnData, "
            "and were not read."
        )
    uns = store.plain(content["metadata"])
    own, assays = (
        uns.pop("anndata", None),
        {storable(name, always=True): values.T for name, values in content["assays"].items()},
    )
    main = (
        None
        if not assays or (own and not own["has_x"])
        else "counts"
        if own is None and "counts" in assays
        else next(iter(assays))
    )
    obs, var = store.plain(content["obs"]), store.plain(content["var"])
    for table, name in zip((obs, var), own["index_names"] if own else ("", ""), strict=True):
        table.index = pd.Index(
            content["names"]["obs" if table is obs else "var"], dtype=object, name=name or None
        ).astype(str)
    nested = {
        slot: {
            key: store.plain(item).set_axis(index) if isinstance(item, pd.DataFrame) else item
            for key, item in content[slot].items()
        }
        for slot, index in (("obsm", obs.index), ("varm", var.index))
    }
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(Variable|Observation) names are not unique")
        adata = AnnData(assays.pop(main) if main else None, obs=obs, var=var, uns=uns, layers=assays, **nested)
    store.check_version(adata)
    return adata, Stated("counts" if main == "counts" and own is None else None)


def _matrix(values: Any) -> Any:
    """Genes × samples."""
    if sparse.issparse(values):
        return sparse.csc_matrix(values.T)
    check_size(*values.shape)
    return (values if isinstance(values, np.ndarray) else dense(values[:])).T


def _nested(item: Any) -> Any:
    return (
        restored(item).reset_index(drop=True)
        if isinstance(item, pd.DataFrame)
        else item.toarray()
        if sparse.issparse(item)
        else np.asarray(item)
    )
