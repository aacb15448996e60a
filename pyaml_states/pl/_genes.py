"""Genes and pathways as vectors in the state space."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Circle
from matplotlib.ticker import MaxNLocator

from .._clinical import obs
from .._core import store
from .._core.arguments import as_list, check_anndata, check_counts, check_numbers
from .._core.docstrings import shared_parameters
from .._core.errors import InputError, check_range, not_found
from .._core.variables import check_variables
from ..pp import match
from ..tl._transition import eigengenes as eigengene_table
from . import _style as style
from ._fold_changes import fold_changes
from ._footnote import footnote, n_of, n_used
from ._heatmap import draw_heatmap, draw_tracks


@shared_parameters
def eigengenes(
    adata: AnnData, genes: Sequence[str] | None = None, *, max_angle: float = 30, ax: Axes | None = None
) -> Axes:
    """Every gene's loadings, with the eigengenes marked and arrows for ``genes`` (by default the top five).

    Parameters
    ----------
    adata
        {adata}
    genes
        The genes to draw as arrows.
    max_angle
        The largest angle, in degrees, between an eigengene and the direction of disease.
    ax
        {ax}

    Examples
    --------
    .. plot::

        adata = aml.datasets.simulate_cohort()
        aml.tl.state_space(adata, "group", control="healthy", n_perm=0)
        aml.pl.eigengenes(adata)
    """
    check_anndata(adata)
    check_numbers(max_angle=max_angle)
    if genes is not None:
        genes = as_list(genes)
    table = eigengene_table(adata, max_angle=max_angle).dropna()
    ax = style.axes(adata, ax)
    for rows, shade in ((~table["eigengene"], style.PALE), (table["eigengene"], style.RED)):
        style.cloud(ax, table["other"][rows], table["disease"][rows], shade, 4)
    if genes is not None:
        genes = adata.var_names[match(adata, genes, what="this plot", min_share=1, aliases=True).columns.source]
    chosen = _chosen(table, genes, table.nlargest(5, "disease").index)
    _arrows(ax, chosen.set_axis(style.symbols(adata, chosen.index)))
    footnote(ax, n_used(adata, store.result(adata, "state_space")))
    return style.label_axes(ax, "Loading on the other component", "Loading on the disease axis")


@shared_parameters
def loading_angles(adata: AnnData, *, max_angle: float = 30, ax: Axes | None = None) -> Axes:
    """A radial histogram of the directions of the genes' loadings: Rockne's Fig. 3A. Disease is at the top.

    A wedge spans 10°, and its length is its number of genes. The eigengenes' part of it is red.

    Parameters
    ----------
    adata
        {adata}
    max_angle
        The largest angle, in degrees, between an eigengene and the direction of disease.
    ax
        {ax}

    Examples
    --------
    .. plot::

        adata = aml.datasets.simulate_cohort()
        aml.tl.state_space(adata, "group", control="healthy", n_perm=0)
        aml.pl.loading_angles(adata)
    """
    check_anndata(adata)
    check_numbers(max_angle=max_angle)
    table = eigengene_table(adata, max_angle=max_angle).dropna()
    angles = np.degrees(np.arctan2(table["other"], table["disease"]))
    edges = np.arange(-180, 181, 10)
    every = np.histogram(angles, edges)[0]
    chosen = np.histogram(angles[table["eigengene"]], edges)[0]
    ax = style.axes(adata, ax, (6.5, 4.6))
    # The axes are plain ones, as for every plot, so the wedges are drawn as shapes.
    arcs = np.radians(np.linspace(edges[:-1], edges[1:], 5, axis=1))
    wedges = np.insert(np.stack([np.sin(arcs), np.cos(arcs)], axis=-1), 0, 0, axis=1)
    for counts, shade in ((every, style.PALE), (chosen, style.RED)):
        ax.add_collection(
            PolyCollection(list(wedges * counts[:, None, None]), facecolors=shade, edgecolors="white", linewidths=0.4)
        )
    rings = MaxNLocator(3, integer=True).tick_values(0, every.max())[1:]
    for count in rings:
        ax.add_patch(Circle((0, 0), count, fill=False, color=style.GREY, linewidth=0.5, linestyle=":"))
        ax.text(0.707 * count, -0.707 * count, f"{count:,.0f}", fontsize=8, ha="center", va="center")
    reach = 1.04 * rings[-1]
    ax.text(0, reach, "Towards disease", ha="center", va="bottom", fontsize=9)
    ax.text(0, -reach, "Towards health", ha="center", va="top", fontsize=9)
    ax.set(xlim=(-reach, reach), ylim=(-1.1 * reach, 1.1 * reach), aspect="equal")
    ax.set_axis_off()
    labels = [f"eigengenes ({chosen.sum():,})", f"other genes ({every.sum() - chosen.sum():,})"]
    style.legend(ax, labels, [style.RED, style.PALE], marker="s")
    footnote(ax, n_used(adata, store.result(adata, "state_space")))
    return ax


@shared_parameters
def eigengene_heatmap(
    adata: AnnData,
    genes: Sequence[str] | None = None,
    *,
    n_genes: int = 30,
    max_angle: float = 30,
    tracks: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The eigengenes' expression against the controls' mean, with the samples in order of state: Rockne's Fig. 3A.

    Parameters
    ----------
    adata
        {adata}
    genes
        The genes to draw. By default the eigengenes with the largest loadings; after :func:`tl.state_events`, the
        leukaemia eigengenes.
    n_genes
        How many genes are drawn by default.
    max_angle
        The largest angle, in degrees, between an eigengene and the direction of disease.
    tracks
        Columns of ``obs``, of groups or of numbers, to show as strips over the samples. White is a missing value. By
        default the groups of the axis.
    ax
        {ax}

    Examples
    --------
    .. plot::

        adata = aml.datasets.simulate_cohort()
        aml.tl.state_space(adata, "group", control="healthy", n_perm=0)
        aml.tl.critical_points(adata, n_boot=0)
        aml.pl.eigengene_heatmap(adata, n_genes=20, tracks=["group", "state_label"])
    """
    check_counts(n_genes=n_genes)
    check_numbers(max_angle=max_angle)
    if genes is not None:
        genes = as_list(genes)
    if tracks is not None:
        tracks = as_list(tracks)
    params = store.result(adata, "state_space")["params"]
    check_variables(adata, *as_list(tracks))
    if genes is None:
        genes = _top_eigengenes(adata, n_genes, max_angle)
    table = fold_changes(adata, genes, params.get("layer"), params["groupby"], params["control"])
    x = obs.numbers(adata, params["x"])
    order = np.argsort(x, kind="stable")[: np.isfinite(x).sum()]
    ax = style.axes(adata, ax, (8.5, 2.4 + 0.14 * min(table.shape[1], 40)))
    limit = np.nanpercentile(table.abs(), 98)
    table.columns = style.symbols(adata, table.columns)
    draw_heatmap(ax, table.iloc[order].T, "log2 fold change over the controls", limit)
    draw_tracks(ax, adata, [params["groupby"]] if tracks is None else tracks, order)
    footnote(ax, n_of(len(order)))
    return style.label_axes(ax, "Samples, from health to disease")


def _top_eigengenes(adata: AnnData, n_genes: int, max_angle: float) -> list[str]:
    check_range("n_genes", n_genes, 1)
    table = eigengene_table(adata, max_angle=max_angle)
    chosen = table["eigengene"]
    if store.results(adata, "state_events"):
        changes = store.result(adata, "state_events")["table"]["leukemia_eigengene"]
        if changes.notna().all():
            chosen = chosen & changes.astype(bool)
    if not chosen.any():
        raise InputError("No gene is a leukaemia eigengene. Raise max_angle, or name the genes.")
    return list(table[chosen].nlargest(n_genes, "disease").index)


@shared_parameters
def pathway_vectors(
    adata: AnnData, pathways: Sequence[str] | None = None, *, key: str | None = None, ax: Axes | None = None
) -> Axes:
    """Pathways as arrows; dashed for their differential genes alone.

    By default the four furthest each way among those at q < 0.05, or among all if none is.

    Parameters
    ----------
    adata
        {adata}
    pathways
        The names of the sets to draw.
    key
        {key}
    ax
        {ax}

    Examples
    --------
    .. plot::

        adata = aml.datasets.simulate_cohort()
        aml.tl.state_space(adata, "group", control="healthy", n_perm=0)
        aml.tl.pathway_vectors(adata, aml.datasets.simulate_gene_sets(), n_perm=0)
        aml.pl.pathway_vectors(adata)
    """
    if pathways is not None:
        pathways = as_list(pathways)
    table = store.result(adata, "pathway_vectors", key)["table"]
    ax = style.axes(adata, ax, (7.5, 4))
    names = table.index
    if "q_value" in table:
        clear = table["q_value"] < 0.05
        if clear.any():
            names = names[clear]
        elif pathways is None:
            ax.set_title("No set points along the axis beyond chance", loc="left", fontsize=10)
    _arrows(ax, _chosen(table, pathways, names[:4].append(names[4:][-4:])))
    footnote(ax, n_used(adata, store.result(adata, "state_space")))
    return style.label_axes(ax, "Summed loading on the other component", "Summed loading on the disease axis")


def _chosen(table: pd.DataFrame, names: Sequence[str] | None, default: pd.Index) -> pd.DataFrame:
    for name in set(() if names is None else names) - set(table.index):
        raise not_found(name, "vector for", table.index)
    return table.loc[default if names is None else list(names)]


def _arrows(ax: Axes, table: pd.DataFrame) -> None:
    shades = [shade for shade in style.colours(len(table) + 2) if shade not in (style.RED, "#F0E442")][: len(table)]
    for prefix, dashes in (("", "-"), ("differential_", "--")):
        for (_, row), shade in zip(table.iterrows(), shades, strict=True):
            if f"{prefix}disease" in row:
                tip = row[f"{prefix}other"], row[f"{prefix}disease"]
                ax.annotate(
                    "",
                    tip,
                    (0, 0),
                    arrowprops={
                        "arrowstyle": "->",
                        "color": shade,
                        "linestyle": dashes,
                        "linewidth": 1.6,
                        "shrinkA": 0,
                        "shrinkB": 0,
                    },
                )
                ax.update_datalim([tip, (0, 0)])
    ax.axhline(0, color=style.GREY, linewidth=0.6)
    ax.axvline(0, color=style.GREY, linewidth=0.6)
    ax.set_aspect("equal", adjustable="datalim")  # so that angles are true
    ax.autoscale_view()
    style.legend(ax, table.index, shades, marker="")
