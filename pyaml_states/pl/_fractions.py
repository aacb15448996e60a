from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes

from .._clinical import obs
from .._core.arguments import check_anndata, check_type
from .._core.docstrings import shared_parameters
from .._core.errors import InputError, check_choice
from .._core.types import Array
from .._core.variables import check_variables
from ..tl._compare import group_tests
from . import _style as style
from ._footnote import footnote, n_drawn, n_of
from ._heatmap import draw_heatmap


@shared_parameters
def fractions(adata: AnnData, *, use: str = "fractions", sort_by: str | None = None, ax: Axes | None = None) -> Axes:
    """Each sample's cell-type fractions, stacked; in order of the column ``sort_by``, or of the commonest type.

    Parameters
    ----------
    adata
        {adata}
    use
        {use_fractions}
    sort_by
        The column of ``obs`` that orders the samples.
    ax
        {ax}

    Examples
    --------
    .. plot::

        adata = aml.datasets.simulate_cohort(60)
        aml.tl.deconvolve(adata, aml.datasets.simulate_signature())
        aml.pl.fractions(adata)
    """
    check_anndata(adata)
    check_variables(adata, sort_by)
    table = obs.table(adata, use)
    key = obs.column(adata, sort_by) if sort_by else table[table.mean().idxmax()]
    table = table.iloc[key.reset_index(drop=True).sort_values(kind="stable").index].dropna()
    ax = style.axes(adata, ax, (8, 4))
    stack(ax, table, style.colours(table.shape[1]))
    label = f"{len(table)} samples, by rising {sort_by or key.name}"
    footnote(ax, n_of(len(table)))
    return style.label_axes(ax, label, "Fraction", _unreliable_note(adata, use))


def stack(ax: Axes, table: pd.DataFrame, shades: Sequence[Any]) -> None:
    """A bar for each row, in one filled shape for each column."""
    edges = np.arange(len(table) + 1) - 0.5
    ax.stackplot(edges, np.vstack([table, table.iloc[-1]]).T, step="post", colors=shades, linewidth=0)
    if len(table) <= 80:
        ax.vlines(edges, 0, 1, color="white", linewidth=0.8)
    ax.set(xlim=(edges[0], edges[-1]), ylim=(0, 1))
    style.ticks(ax, "x", list(table.index))
    style.legend(ax, table.columns[::-1], shades[::-1], marker="s")


def _unreliable(adata: AnnData, use: str) -> Array:
    """The samples that have fractions, and are marked."""
    reliable = np.asarray(adata.obs.get(f"{use}_reliable", True), dtype=bool)
    return ~reliable & obs.table(adata, use).iloc[:, 0].notna().to_numpy()


def _unreliable_note(adata: AnnData, use: str) -> str | None:
    n = _unreliable(adata, use).sum()
    return f"Includes {n} unreliable samples" if n else None


@shared_parameters
def fractions_by_group(
    adata: AnnData,
    groupby: str | None = None,
    *,
    use: str = "fractions",
    marks: style.Marks = None,
    ax: Axes | None = None,
) -> Axes:
    """Each cell type's fractions, in each group: Han's Fig. 1.

    Parameters
    ----------
    adata
        {adata}
    groupby
        {groupby}
    use
        {use_fractions}
    marks
        {marks} The test is :func:`tl.compare_groups`'s rank test, over all the groups.
    ax
        {ax}

    Examples
    --------
    .. plot::

        adata = aml.datasets.simulate_cohort(60)
        aml.tl.deconvolve(adata, aml.datasets.simulate_signature())
        aml.pl.fractions_by_group(adata, "group", marks="q_value")
    """
    check_anndata(adata)
    check_variables(adata, groupby)
    check_choice("marks", marks, ("q_value", "p_value", None))
    table = obs.table(adata, use)
    groups = style.groups_of(adata, groupby)
    stars = _stars(adata, table, groupby, marks) if marks else []
    ax = style.axes(adata, ax, (8, 4))
    n = len(groups.categories)
    shades = style.colours(n)
    cells = [(column, code) for column in range(table.shape[1]) for code in range(n)]
    samples = [table.to_numpy()[groups.codes == code, column] for column, code in cells]
    style.boxes(
        ax,
        samples,
        [column + 0.8 * ((code + 0.5) / n - 0.5) for column, code in cells],
        [shades[code] for _, code in cells],
        0.68 / n,
    )
    style.ticks(ax, "x", list(table.columns))
    if groupby:
        style.legend(ax, groups.categories, shades, title=groupby)
    for column, mark in enumerate(stars):
        ax.text(column, 0.99, mark, transform=ax.get_xaxis_transform(), ha="center", va="top", fontsize=9)
    if marks:
        ax.set_ylim(top=1.06 * ax.get_ylim()[1])
    footnote(ax, n_drawn(table.iloc[:, 0], groups))
    return style.label_axes(ax, style.marks_key(marks) if marks else "", "Fraction", _unreliable_note(adata, use))


def _stars(adata: AnnData, table: pd.DataFrame, groupby: str | None, marks: str) -> list[str]:
    if groupby is None:
        raise InputError("Significance marks compare groups, so they need groupby.")
    tests = group_tests(adata, table.reset_index(drop=True), groupby, "rank", None, obs.mask(adata, None))
    overall = tests.drop_duplicates("feature")  # a type's first row is over all the groups
    return [style.stars(p) for p in overall[marks]]


@shared_parameters
def fit_quality(adata: AnnData, *, use: str = "fractions", ax: Axes | None = None) -> Axes:
    """How well the signature explains each sample: the rank correlation of fitted with observed expression.

    Unreliable samples are grey.

    Parameters
    ----------
    adata
        {adata}
    use
        {use_fractions}
    ax
        {ax}

    Examples
    --------
    .. plot::

        adata = aml.datasets.simulate_cohort(60)
        aml.tl.deconvolve(adata, aml.datasets.simulate_signature())
        aml.pl.fit_quality(adata)
    """
    check_anndata(adata)
    poor = _unreliable(adata, use)
    ranked = f"{use}_rank_r" in adata.obs  # or else there is only Pearson's
    r = obs.numbers(adata, f"{use}_rank_r" if ranked else f"{use}_r")
    ax = style.axes(adata, ax, (6, 3))
    ax.hist(
        [r[poor], r[~poor & ~np.isnan(r)]],
        bins=np.arange(min(0, np.floor(np.nanmin(r) * 10) / 10), 1.001, 0.025).tolist(),
        color=[style.GREY, style.BLUE],
        edgecolor="white",
        stacked=True,
    )
    ax.axvline(np.nanmedian(r), color=style.INK, linestyle="--", linewidth=1)
    ax.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    label = f"{'Rank correlation' if ranked else 'Correlation'} of fitted with observed expression"
    title = f"Median {np.nanmedian(r):.2f}" + (f"; {poor.sum()} unreliable" if poor.any() else "")
    footnote(ax, n_drawn(r))
    return style.label_axes(ax, label, "Samples", title)


@shared_parameters
def signature(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """A signature's log2 values, z-scored by gene, with the genes in order of the type that they mark.

    Parameters
    ----------
    table
        Genes × cell types, on the linear scale.
    ax
        {ax}

    Examples
    --------
    .. plot::

        aml.pl.signature(aml.datasets.simulate_signature())
    """
    check_type("table", table, pd.DataFrame, "a table")
    log = np.log2(table + 1)
    z = log.sub(log.mean(axis=1), axis=0).div(log.std(axis=1), axis=0).fillna(0)
    ax = style.axes(None, ax, (5, 6))
    draw_heatmap(ax, z.iloc[np.lexsort((-z.max(axis=1), z.to_numpy().argmax(axis=1)))], "z-score", 2.5)
    footnote(ax, n_of(table.shape[1], "cell types"))
    return style.label_axes(ax, y=f"{len(table)} genes", title=f"Condition number {np.linalg.cond(table):.3g}")


@shared_parameters
def fractions_vs_truth(
    adata: AnnData, *, truth: str = "true_fractions", use: str = "fractions", ax: Axes | None = None
) -> Axes:
    """Estimated fractions against the known ones in ``obsm[truth]``.

    Parameters
    ----------
    adata
        {adata}
    truth
        The table of ``obsm`` with the known fractions. A type that it lacks counts as 0.
    use
        {use_fractions}
    ax
        {ax}

    Examples
    --------
    .. plot::

        adata = aml.datasets.simulate_cohort(60)
        aml.tl.deconvolve(adata, aml.datasets.simulate_signature())
        aml.pl.fractions_vs_truth(adata)
    """
    check_anndata(adata)
    estimated = obs.table(adata, use)
    true = obs.table(adata, truth).reindex(columns=estimated.columns, fill_value=0).to_numpy()
    ax = style.axes(adata, ax, (6, 4.2))
    types = pd.Categorical(np.tile(estimated.columns, len(true)), estimated.columns)
    style.scatter(ax, true.ravel(), estimated.to_numpy().ravel(), types)
    ax.axline((0, 0), slope=1, color=style.GREY, linestyle="--", linewidth=0.8)
    ax.set_aspect("equal")
    footnote(ax, n_drawn(estimated.iloc[:, 0], true[:, 0]))
    return style.label_axes(
        ax, "True fraction", "Estimated fraction", f"Mean error {np.nanmean(np.abs(estimated - true)):.3f}"
    )
