"""Stored results against a table that the user already has."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._clinical import obs
from .._core.errors import InputError, format_names
from .._core.types import Array
from ..get import call_tables
from ..io import FilePath, loose, match_ids, read_clinical
from ._judge import DIFFERS, TINY, Gap, as_numbers, differences, is_ratio, verdict

# What R and CIBERSORTx call our columns.
_THEIR_NAMES = {
    "logFC": "log2_fc", "P.Value": "p_value", "PValue": "p_value", "Pr(>|z|)": "p_value", "adj.P.Val": "q_value",
    "FDR": "q_value", "se(coef)": "se", "exp(coef)": "hr", "Correlation": "fractions_r", "RMSE": "fractions_rmse",
    "AveExpr": "mean_log2", "logCPM": "mean_log2", "t": "statistic", "F": "statistic", "LR": "statistic",
    "lower .95": "ci_low", "upper .95": "ci_high",
}  # fmt: skip
_LIBSVM = (
    "CIBERSORTx stops before the optimum; solver='libsvm' gives its digits, if it had the same expression values and "
    "no quantile normalisation or batch correction."
)
EXACT = 1e-6


def compare_tables(
    adata: AnnData, calls: Mapping[str, Any], against: pd.DataFrame | FilePath
) -> dict[str, dict[str, Any]]:
    given = against if isinstance(against, pd.DataFrame) else read_clinical(against)
    given = given.select_dtypes("number")
    named = given.rename(columns=_THEIR_NAMES)
    # Their barcodes may be longer or shorter than ours.
    own = match_ids(adata.obs_names.tolist(), pd.Series(given.index))[0]
    by_sample = named.iloc[own[own >= 0]].set_axis(adata.obs_names[own >= 0])
    layouts = ((by_sample, len(given)), (named, len(given)), (given.T, given.shape[1]))
    rows = {}
    for key, call in calls.items():
        tried = (_compare(ours, theirs, n_rows) for ours in _results(adata, call) for theirs, n_rows in layouts)
        if (row := next(filter(None, tried), None)) is None:
            continue
        if row["verdict"] == DIFFERS and call["params"].get("solver") == "exact":
            row["note"] += f" {_LIBSVM}"
        rows[key] = {"tool": call["tool"], **row}
    if not rows:
        raise InputError(
            f"No stored result has the table's rows ({format_names(given.index, 3)}) and columns "
            f"({format_names(given.columns)})."
        )
    return rows


def _compare(ours: pd.DataFrame, theirs: pd.DataFrame, n_rows: int) -> dict[str, Any] | None:
    """None if the tables share no cell."""
    our_rows, their_rows = _shared(ours.index, theirs.index)
    our_columns, their_columns = _shared(ours.columns, theirs.columns)
    if not len(our_rows) or not len(our_columns):
        return None
    left = ours.iloc[our_rows, our_columns]
    right = as_numbers(theirs.iloc[their_rows, their_columns])
    gaps = [_gap(name, *pair) for name, *pair in zip(left.columns, as_numbers(left).T, right.T, strict=True)]
    count = f"{len(left):,} of their {n_rows:,} rows"
    return {
        **verdict(gaps, count if len(left) < n_rows else ""),
        "quantity": f"{count}, {len(our_columns)} columns",
        "not_checked": format_names(theirs.columns.delete(their_columns)),
    }


def _results(adata: AnnData, call: Mapping[str, Any]) -> Iterator[pd.DataFrame]:
    slots = call["slots"]
    per_sample = [obs.table(adata, name) for name in list(slots.get("obsm", ()))[:1]] + [
        adata.obs[list(slots.get("obs", ()))]
    ]
    yield pd.concat(per_sample, axis=1).select_dtypes("number")
    if "table" in call:
        yield call_tables(call)["table"].select_dtypes("number").drop(columns=["n", "n_events"], errors="ignore")


def _shared(ours: pd.Index, theirs: pd.Index) -> tuple[Array, Array]:
    """The positions, on each side, of the labels that both have once."""
    left = _positions(ours)
    right = _positions(theirs)
    both = left.index.intersection(right.index)
    return left[both].to_numpy(), right[both].to_numpy()


def _positions(labels: pd.Index) -> pd.Series:
    """By label as R may have respelt it; its terms run a factor's name and level together."""
    keys = pd.Index([loose(str(label).replace("[", "").replace("]", "")) for label in labels])
    return pd.Series(np.arange(len(keys)), keys)[~keys.duplicated(keep=False)]


def _gap(name: str, ours: Array, theirs: Array) -> Gap:
    """To 1e-6, or to the digits that their column was rounded to if those are fewer."""
    floor = TINY if is_ratio(name) else 1.0
    tolerance = EXACT
    known = theirs[np.isfinite(theirs) & (theirs != 0)]
    if digits := _digits(known):
        floor = np.maximum(1, 2 * np.abs(known).max(initial=0))
        tolerance = 0.51 * 10.0**-digits / floor
    elif digits := _digits(known / 10.0 ** np.floor(np.log10(np.abs(known)))):
        floor = TINY
        tolerance = 0.51 * 10.0**-digits
    return Gap(name, len(ours), float(differences(ours, theirs, floor).max()), tolerance)


def _digits(values: Array) -> int | None:
    """The decimals that values were rounded to, if they are 2 to 5."""
    return next((digits for digits in range(2, 6) if np.allclose(values.round(digits), values, 1e-12, 0)), None)
