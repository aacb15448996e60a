"""Dividing samples into groups."""

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core.arguments import check_numbers
from ..._core.errors import check_choice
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


def one_per_subject(adata: AnnData, subject: obs.Subject, rows: Array) -> Array:
    cluster = obs.subjects(adata, subject, rows)[1]
    if cluster is None:
        return rows
    by_name = np.argsort(np.array(adata.obs_names[rows], dtype=str))
    return np.isin(
        np.arange(adata.n_obs), np.flatnonzero(rows)[by_name[np.unique(cluster[by_name], return_index=True)[1]]]
    )
