"""Dividing samples into groups."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core.arguments import check_numbers
from ..._core.errors import check_choice, format_names, warn
from ..._core.types import Array


def risk_groups(values: Array, cutoff: float) -> pd.Categorical:
    # A sample at the cut-off stays low however its sum was rounded.
    high = values > cutoff + 1e-10 * abs(cutoff)
    return pd.Categorical.from_codes(np.where(np.isnan(values - cutoff), -1, high), categories=["low", "high"])


def split_groups(
    adata: AnnData, by: str, split: str | float, rows: Array, *, at_baseline: bool = False
) -> tuple[pd.Categorical, float]:
    """With ``at_baseline``, later samples get a group but do not move the cut-off, as in a score's own halves."""
    values = obs.covariate(adata, by, rows)
    if isinstance(values, pd.Categorical):
        return values, np.nan
    if not isinstance(split, str):
        check_numbers(split=split)
        return risk_groups(values, split), float(split)
    check_choice("split", split, ("median", "mean"))
    if len(np.unique(values[~np.isnan(values)])) <= 2:
        return obs.factor(adata, by, keep=~np.isnan(values)), np.nan
    among = ~np.isnan(values)
    if at_baseline:
        among = obs.first_samples(adata, among)
    cutoff = float(np.median(values[among]) if split == "median" else np.mean(values[among]))
    return risk_groups(values, cutoff), cutoff


def stratum_codes(adata: AnnData, strata: Sequence[str]) -> Array:
    """A number for each combination of the columns' levels, and −1 where one of them is missing."""
    levels = [obs.factor(adata, name).codes for name in strata]
    codes = np.column_stack([np.zeros(adata.n_obs, dtype=int), *levels])
    return np.where((codes < 0).any(axis=1), -1, np.unique(codes, axis=0, return_inverse=True)[1].ravel())


def with_stratum(adata: AnnData, strata: Sequence[str], rows: Array) -> Array:
    """Those of ``rows`` whose stratum is known. The others are named."""
    if not strata:
        return rows
    lost = rows & (stratum_codes(adata, strata) < 0)
    if lost.any():
        names = format_names(adata.obs_names[lost])
        warn(f"{lost.sum()} samples with no value of {format_names(strata)} are left out ({names}).")
    return rows & ~lost


def one_per_subject(adata: AnnData, subject: obs.Subject, rows: Array) -> Array:
    cluster = obs.subjects(adata, subject, rows)[1]
    if cluster is None:
        return rows
    by_name = np.argsort(np.array(adata.obs_names[rows], dtype=str))
    return np.isin(
        np.arange(adata.n_obs), np.flatnonzero(rows)[by_name[np.unique(cluster[by_name], return_index=True)[1]]]
    )
