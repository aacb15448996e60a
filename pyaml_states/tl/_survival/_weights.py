"""A score's weights, however they are given, and the record of their training."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._core import store
from ..._core.arguments import check_type
from ..._core.errors import InputError, format_names
from ..._core.labels import original
from ...datasets import ScoreName, score_weights
from .._shared.training import Training
from . import _format_1

TRAINING = "training"  # the column, and the key in attrs
MIN_COSINE = 0.98  # rounded or rescaled weights still point the same way


def as_series(weights: Any) -> pd.Series:
    """The weights that are not 0."""
    if isinstance(weights, str):
        return score_weights(cast(ScoreName, weights))
    check_type("weights", weights, Mapping | pd.Series | pd.DataFrame, "a score's name, or a dict or table of weights")
    if isinstance(weights, pd.DataFrame):
        weights = _weight_column(weights)
    series = pd.to_numeric(pd.Series(weights), errors="coerce").astype(float).rename(index=original)
    if (bad := ~np.isfinite(series) | series.index.duplicated()).any():
        raise InputError(f"The weights of {format_names(series.index[bad])} are missing, not numbers, or given twice.")
    if not series.any():
        raise InputError(
            "Every weight is 0, so there is no score. If they come from lasso_cox, it selected no feature."
        )
    return series[series != 0]


def _weight_column(table: pd.DataFrame) -> pd.Series:
    if "feature" in table:  # read back from a file without index_col
        table = table.set_index("feature")
    if "coef" in table:
        return table["coef"]
    if table.shape[1] != 1:
        raise InputError(f"A table of weights needs a column 'coef'; this one has {format_names(table.columns)}.")
    return table.iloc[:, 0]


def with_training(table: pd.DataFrame, training: Training) -> pd.DataFrame:
    """In each row with a weight, so that any filter keeps it; and in ``attrs``, which a single column inherits."""
    text = training.text()
    table = table.assign(**{TRAINING: np.where(table["coef"] != 0, text, "")})
    table.attrs = {TRAINING: text}
    return table


def training_of(adata: AnnData, weights: Any) -> Training | None:
    """The record that the weights carry or, for bare numbers, that of the stored call that made them."""
    if isinstance(weights, str):
        return None
    if text := _carried(weights):
        return Training.from_text(text)
    given = as_series(weights)
    for call in reversed(store.results(adata, "lasso_cox").values()):
        coef = call["table"]["coef"].rename(index=original)
        if not given.index.isin(coef.index[coef != 0]).all():
            continue
        if given @ coef[given.index] >= MIN_COSINE * np.linalg.norm(given) * np.linalg.norm(coef):
            text = _carried(call["table"])
            return Training.from_text(text) if text else _format_1.training(adata, call)
    return None


def _carried(weights: Any) -> str:
    cells = weights[TRAINING] if isinstance(weights, pd.DataFrame) and TRAINING in weights else []
    carried = getattr(weights, "attrs", {}).get(TRAINING, "")
    return next((cell for cell in cells if isinstance(cell, str) and cell), carried)
