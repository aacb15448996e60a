"""The one entry point for expression data."""

from collections.abc import Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import anndata
import pandas as pd
from anndata import AnnData

from .._core import scale as scales
from .._core import store
from .._core.errors import InputError, check_choice
from .._core.inference import HOW, UNKNOWN_LOG
from ..pp._collapse import rename_and_collapse
from ..pp._match import check_orientation
from ._join import join_clinical, note_subject
from ._matrix import table_to_anndata
from ._source import FilePath, existing, suffix
from ._table import read_table
from ._write import relabel

Clinical: TypeAlias = FilePath | pd.DataFrame


def read(
    path: FilePath,
    *,
    clinical: Clinical | Sequence[Clinical] | None = None,
    scale: str | None = None,
    unit: str | None = None,
    layer: str | None = None,
    id_column: str | None = None,
    transpose: bool = False,
    sheet: str | None = None,
    decimal: str | None = None,
) -> AnnData:
    """Read expression data, and join clinical data to it.

    Parameters
    ----------
    path
        A genes × samples table (delimited text, also gzipped, or xlsx) or an h5ad file. Annotation columns go to
        ``var`` and the counters' summary rows to ``obs``; repeated genes are merged as by :func:`pp.collapse_genes`.
    clinical, id_column
        One or more tables with a row per sample or patient; see :func:`join_clinical`.
    scale, unit, layer
        What the values (of this layer) are; see :func:`pp.set_scale`. By default that is inferred.
    transpose
        The table has a row per sample.
    sheet
        The sheet of a workbook; by default the first that holds a table.
    decimal
        ``"."`` or ``","``; only needed where the file leaves it open.
    """
    check_choice("decimal", decimal, (None, ".", ","))
    path = existing(path)
    if suffix(path) == ".h5ad":
        adata = _read_h5ad(path)
    else:
        adata = table_to_anndata(read_table(path, sheet), decimal=decimal, transpose=transpose)
    check_orientation(adata)
    _record_scale(adata, scale, unit, layer)
    if not adata.var_names.is_unique and scales.stored(adata, None):
        rename_and_collapse(adata, adata.var_names.tolist(), "auto")
    tables = [clinical] if isinstance(clinical, str | PathLike | pd.DataFrame) else clinical or []
    for table in tables:
        join_clinical(adata, table, id_column=id_column, decimal=decimal)
    note_subject(adata)
    return adata


def _read_h5ad(path: Path) -> AnnData:
    try:
        adata = anndata.read_h5ad(path)
    except (OSError, KeyError) as error:
        raise InputError(f"{path} is not a whole h5ad file ({error}).") from error
    store.check_version(adata)
    relabel(adata)
    return adata


def _record_scale(adata: AnnData, scale: str | None, unit: str | None, layer: str | None) -> None:
    if scale is None and unit is not None:
        scale = "linear" if scales.largest(adata, layer) > 100 else scales.resolve(adata, layer).scale
        if scale == UNKNOWN_LOG:
            raise InputError(
                f"The unit is {unit!r}, but the values look logarithmic, and their base is not known. {HOW}"
            )
    if scale is not None:
        scales.save(adata, layer, scales.declare(adata, layer, scale, unit))
    else:
        with suppress(InputError):  # the first tool asks again, and by then the user may have declared it
            scales.save(adata, layer, scales.resolve(adata, layer))
