"""Per-sample markers and scores: their distributions, ROC curves and correlations, and how one was trained."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes

from .._clinical import obs
from .._core import store
from .._core.arguments import as_list, check_anndata, check_numbers
from .._core.docstrings import shared_parameters
from .._core.errors import InputError, check_choice
from .._core.types import Array
from .._core.variables import check_variables
from ..tl._compare import correlations
from ..tl._shared import one_per_subject
from . import _style as style
from ._footnote import endpoint, footnote, n_drawn, n_of, n_used
from ._heatmap import draw_heatmap
from ._survival import latest, time_label

MAX_WRITTEN = 12


@shared_parameters
def distribution(adata: AnnData, marker: str, groupby: str | None = None, *, ax: Axes | None = None) -> Axes:
    """A marker's values in each group.

    Parameters
    ----------
    adata
        {adata}
    marker
        A numeric column of ``obs``, or ``"table:column"`` of ``obsm``.
    groupby
        {groupby}
    ax
        {ax}

    Examples
    --------
    .. plot::

        adata = aml.datasets.simulate_cohort()
        aml.pl.distribution(adata, "true_x", "group")
    """
    check_anndata(adata)
    check_variables(adata, marker, groupby)
    ax = style.axes(adata, ax, (5.5, 4))
    values = obs.numbers(adata, marker)
    groups = style.groups_of(adata, groupby)
    style.boxes_by_group(ax, values, groups)
    footnote(ax, n_drawn(values, groups))
    return style.label_axes(ax, groupby or "", marker)


@shared_parameters
def roc(adata: AnnData, *, at: float | None = None, key: str | None = None, ax: Axes | None = None) -> Axes:
    """The curves of the latest :func:`tl.roc` or :func:`tl.time_auc`: one score's by horizon, or all at one horizon.

    Parameters
    ----------
    adata
        {adata}
    at
        One of the horizons of :func:`tl.time_auc`. By default all of a single score's, or else the first.
    key
        {key}
    ax
        {ax}

    Examples
    --------
    .. plot::

        adata = aml.datasets.simulate_cohort()
        aml.tl.time_auc(adata, ["true_risk", "age"], time="os_months", event="os_status", at=[12, 24])
        aml.pl.roc(adata, at=24)
    """
    check_anndata(adata)
    check_numbers(at=at)
    call = latest(adata, ("roc", "time_auc"), key)
    ax = style.axes(adata, ax, (6.5, 4))
    curves = call["curves"]
    table = call["table"].reset_index()
    by = "score"
    title = None
    if "time" in table and at is None and table["score"].nunique() == 1:
        by = "time"
        title = table["score"].iloc[0]
    elif "time" in table:
        horizons = {obs.label(time): time for time in table["time"].unique()}
        at = table["time"].iloc[0] if at is None else horizons[obs.level_of(horizons, at, "the horizon")]
        curves = curves[curves["time"] == at]
        table = table[table["time"] == at]
        title = f"{time_label(call['params'])}: {at:g}"
    shades = style.colours(len(table))
    for level, shade in zip(table[by], shades, strict=True):
        line = curves[curves[by] == level]
        ax.plot(line["false_positive_rate"], line["true_positive_rate"], color=shade)
    ax.plot([0, 1], [0, 1], color=style.GREY, linestyle="--", linewidth=0.8)
    ax.set(xlim=(-0.01, 1), ylim=(0, 1.01), aspect="equal")
    style.legend(
        ax,
        [f"{obs.label(level)[:20]}: {area:.2f}" for level, area in zip(table[by], table["auc"], strict=True)],
        shades,
        title=f"AUC by {by}",
        marker="",
    )
    footnote(ax, n_used(adata, call), endpoint(adata, call) if call["tool"] == "time_auc" else "")
    return style.label_axes(ax, "1 − specificity", "Sensitivity", title)


@shared_parameters
def auc_by_time(adata: AnnData, *, key: str | None = None, ax: Axes | None = None) -> Axes:
    """Each score's AUC at each horizon, with 95% intervals.

    Parameters
    ----------
    adata
        {adata}
    key
        {key}
    ax
        {ax}

    Examples
    --------
    .. plot::

        adata = aml.datasets.simulate_cohort()
        aml.tl.time_auc(adata, ["true_risk", "age"], time="os_months", event="os_status", at=[12, 24])
        aml.pl.auc_by_time(adata)
    """
    call = store.result(adata, "time_auc", key)
    table = call["table"]
    ax = style.axes(adata, ax, (6.5, 3.5))
    names = table["score"].unique()
    horizons = table["time"].unique()
    shades = style.colours(len(names))
    for i, (name, shade) in enumerate(zip(names, shades, strict=True)):
        own = table[table["score"] == name]
        x = np.arange(len(horizons)) + 0.5 * ((i + 0.5) / len(names) - 0.5)
        ax.vlines(x, own["ci_low"], own["ci_high"], color=shade)
        ax.scatter(x, own["auc"], color=shade)
    ax.axhline(0.5, color=style.GREY, linestyle="--", linewidth=0.8)
    style.ticks(ax, "x", [f"{t:g}" for t in horizons])
    style.legend(ax, names, shades)
    footnote(ax, n_used(adata, call), endpoint(adata, call), "lines are 95% intervals")
    return style.label_axes(ax, time_label(call["params"]), "AUC")


@shared_parameters
def score_correlations(
    adata: AnnData,
    scores: Sequence[str],
    *,
    method: Literal["pearson", "spearman", "kendall"] = "pearson",
    marks: style.Marks = None,
    ax: Axes | None = None,
) -> Axes:
    """Correlations between scores.

    Parameters
    ----------
    adata
        {adata}
    scores
        Numeric columns of ``obs``, or ``"table:column"`` of ``obsm``.
    method
        The kind of correlation.
    marks
        {marks} The correlations and tests are then those of :func:`tl.correlate`, on one sample a patient.
    ax
        {ax}

    Examples
    --------
    .. plot::

        adata = aml.datasets.simulate_cohort()
        scores = ["true_risk", "age", "true_fractions:stem", "true_fractions:myeloid"]
        aml.pl.score_correlations(adata, scores, marks="q_value")
    """
    check_anndata(adata)
    check_variables(adata, *as_list(scores))
    check_choice("method", method, ("pearson", "spearman", "kendall"))
    check_choice("marks", marks, ("q_value", "p_value", None))
    scores = as_list(scores)
    values = pd.DataFrame({name: obs.numbers(adata, name) for name in scores})
    table = values.corr(method)
    stars = np.full(table.shape, "", dtype=object)
    if marks:
        table, stars = _tested_correlations(adata, list(values), method, marks)
    room = 0.4 * np.clip(len(table), 6, MAX_WRITTEN) + 0.06 * min(42, max(map(len, scores), default=0))
    ax = style.axes(adata, ax, (2.4 + room, 1 + room))
    draw_heatmap(ax, table, "Correlation", 1)
    style.ticks(ax, "x", list(table.columns), crowded=True)  # square cells are narrow
    ax.set_aspect("equal", anchor="C")
    for (i, j), r in np.ndenumerate(table.to_numpy()):
        words = f"{r:.2f}\n{stars[i, j]}".strip() if len(table) <= MAX_WRITTEN else str(stars[i, j])
        if words:
            ax.text(j, i, words, ha="center", va="center", fontsize=8, color="white" if abs(r) > 0.6 else style.INK)
    footnote(ax, f"{method.capitalize()}’s correlation", _n_pairs(adata, values, marks))
    return style.label_axes(ax, style.marks_key(marks) if marks else "")


def _n_pairs(adata: AnnData, values: pd.DataFrame, marks: style.Marks) -> str:
    """Each pair of scores has the samples in which both are known."""
    known = values.notna().to_numpy(int)
    if marks:
        known = known[one_per_subject(adata, None, obs.mask(adata, None))]
    sizes = known.T @ known
    if sizes.min() == sizes.max():
        return n_of(sizes.max())
    return f"n = {sizes.min():,} to {sizes.max():,} samples"


def _tested_correlations(adata: AnnData, names: list[str], method: str, marks: str) -> tuple[pd.DataFrame, Array]:
    """The correlations as they were tested, on one sample a patient, and their marks."""
    if method == "kendall":
        raise InputError("Significance is marked for Pearson's and Spearman's correlations, not for Kendall's.")
    pairs = correlations(adata, names, None, None, method, one_per_subject(adata, None, obs.mask(adata, None)))
    r = np.eye(len(names))
    stars = np.full(r.shape, "", dtype=object)
    above = np.triu_indices(len(names), 1)
    for cells in (above, above[::-1]):
        r[cells] = pairs["r"]
        stars[cells] = [style.stars(p).replace("ns", "") for p in pairs[marks]]
    return pd.DataFrame(r, names, names), stars


@shared_parameters
def lasso_path(adata: AnnData, *, key: str | None = None, ax: Axes | None = None) -> Axes:
    """The LASSO's coefficients along λ, with each feature's share of selections. The band spans the repeats' λ.

    Parameters
    ----------
    adata
        {adata}
    key
        {key}
    ax
        {ax}

    Examples
    --------
    .. plot::

        adata = aml.datasets.simulate_cohort()
        outcome = {"time": "os_months", "event": "os_status"}
        aml.tl.lasso_cox(adata, **outcome, use="true_fractions", n_repeats=5, n_outer=0)  # needs R
        aml.pl.lasso_path(adata)
    """
    call = store.result(adata, "lasso_cox", key)
    ax = style.axes(adata, ax, (7, 4))
    table = call["table"]
    path = call["path"]
    named = np.lexsort((-table["mean_coef"].abs(), -table["selected"]))[: len(style.PALETTE)]
    others = np.setdiff1d(np.flatnonzero(path["coef"].any(axis=1)), named)
    ax.plot(path["lambda"], path["coef"][others].T, color="#dddddd", linewidth=0.7)
    for row, shade in zip(named, style.PALETTE, strict=False):
        ax.plot(path["lambda"], path["coef"][row], color=shade)
    ax.axvspan(call["lambda"].min(), call["lambda"].max(), color=style.GREY, alpha=0.25, linewidth=1)
    ax.set_xscale("log")
    ax.xaxis.set_major_formatter("{x:g}")  # an exponent would be too small to print
    footnote(ax, n_used(adata, call), endpoint(adata, call))
    style.legend(
        ax,
        [f"{table.index[row][:20]} ({table['selected'].iloc[row]:.0%})" for row in named],
        style.PALETTE,
        title="Selected in",
        marker="",
    )
    return style.label_axes(ax, "λ", "Coefficient")
