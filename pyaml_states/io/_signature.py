"""Signature matrices."""

import re

import pandas as pd

from .._core.errors import InputError, check_choice
from .._scale import UNITS
from ..pp import look_like_genes
from ._matrix import Hints, table_to_anndata
from ._source import FilePath
from ._table import read_table


def read_signature(
    path: FilePath, *, unit: str | None = None, sheet: str | None = None, decimal: str | None = None
) -> pd.DataFrame:
    """Read a genes × cell types table of linear expression values.

    Parameters
    ----------
    path
        Delimited text or a workbook.
    unit
        The values' unit. A first header cell such as ``gene (cpm)``, which :func:`tl.build_signature` writes, gives it
        too. An unknown unit is taken to be length-normalised, like TPM and array intensities.
    sheet
        The sheet of a workbook; by default the first that holds a table.
    decimal
        ``"."`` or ``","``; only needed where the file leaves it open.
    """
    table = read_table(path, sheet)
    adata, _ = table_to_anndata(table, Hints(decimal, cohort=False))
    signature = pd.DataFrame(adata.X.T, index=adata.var_names.rename(table.header[0]), columns=adata.obs_names)
    if look_like_genes(signature.columns.tolist()) and signature.shape[1] > signature.shape[0]:
        raise InputError(
            f"The signature {table.name} looks transposed: it needs a row per gene and a column per cell type."
        )
    return with_unit(signature, unit or signature_unit(signature))


def with_unit(signature: pd.DataFrame, unit: str | None) -> pd.DataFrame:
    """Put the unit in the index's name too, where it survives ``to_csv``."""
    check_choice("The signature's unit", unit, (*UNITS, None))
    signature = signature.rename_axis("gene" if unit is None else f"gene ({unit})")
    signature.attrs["unit"] = unit
    return signature


def signature_unit(signature: pd.DataFrame) -> str | None:
    found = re.search(rf"\(({'|'.join(UNITS)})\)", str(signature.index.name).lower())
    return signature.attrs.get("unit") or (found[1] if found else None)
