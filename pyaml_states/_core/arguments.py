"""Plain checks of what a user passes. Each public function calls those that it needs, before anything else."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from os import PathLike
from types import UnionType
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .errors import InputError, shown

ENGINES = ("native", "r")
TIES = ("efron", "breslow")


def check_anndata(adata: Any, name: str = "adata") -> None:
    if isinstance(adata, AnnData):
        return
    if adata is None:
        mend = "Tools change the AnnData in place and return None, unless you pass copy=True."
    elif isinstance(adata, pd.DataFrame):
        mend = (
            "Make one with aml.io.read(table) if it has a row per gene, aml.io.read(table, transpose=True) if it has a "
            "row per sample, or anndata.AnnData(obs=table) if it is a clinical table."
        )
    else:
        mend = "Read a file first, so that the results have a place: adata = aml.io.read(path)."
    raise InputError(f"{name} must be an AnnData, not {shown(adata)}. {mend}")


def check_type(name: str, value: Any, kind: type | UnionType, wanted: str) -> None:
    if not isinstance(value, kind):
        raise InputError(f"{name} must be {wanted}, not {shown(value)}.")


def check_path(name: str, value: Any) -> None:
    check_type(name, value, str | PathLike, "a file's path")


def check_counts(**given: Any) -> None:
    """Counts, sizes and ranks. None stands for a value that the function chooses."""
    for name, value in given.items():
        is_whole = isinstance(value, Integral) and not isinstance(value, bool)
        if value is not None and not (is_whole and value >= 0):
            raise InputError(f"{name} must be a whole number that is not negative, not {shown(value)}.")


def check_numbers(**given: Any) -> None:
    """NaN is refused too: it fails every comparison, so as a threshold it would select nothing, in silence."""
    for name, value in given.items():
        is_number = isinstance(value, Real) and not isinstance(value, bool)
        if value is not None and not (is_number and not math.isnan(value)):
            raise InputError(f"{name} must be a number, not {shown(value)}.")


def check_flags(**given: Any) -> None:
    """Python would take any text, such as "no", as True, and None as False whatever the default."""
    for name, value in given.items():
        is_flag = isinstance(value, Integral | np.bool_) and value in (0, 1)
        if not is_flag:
            raise InputError(f"{name} must be True or False, not {shown(value)}.")


def as_list(names: Any) -> list[str]:
    """One name or several, as a list. True or False for each gene stands for the names of the true ones."""
    if names is None:
        return []
    if isinstance(names, str | Integral):
        return [str(names)]
    if isinstance(names, pd.Series) and names.dtype == bool:
        names = names.index[names]
    if isinstance(names, set | frozenset):
        names = sorted(names, key=str)
    if isinstance(names, pd.DataFrame | AnnData) or not isinstance(names, Iterable):
        raise InputError(f"A name or a list of names is needed here, not {shown(names)}.")
    return [_as_name(name) for name in names if not _is_gap(name)]


def _is_gap(item: Any) -> bool:
    return not isinstance(item, str) and pd.api.types.is_scalar(item) and pd.isna(item)


def _as_name(item: Any) -> str:
    # Entrez IDs and some samples' names are whole numbers.
    if not isinstance(item, str | Integral):
        raise InputError(f"A list of names is needed here, but it holds {shown(item)}. Give a column by its name.")
    return str(item)
