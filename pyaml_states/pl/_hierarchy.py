from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from scipy.cluster import hierarchy as trees
from scipy.spatial.distance import squareform

from .._clinical import obs
from .._core import store
from .._core.arguments import check_anndata, check_counts
from .._core.docstrings import shared_parameters
from .._core.errors import InputError
from ..methods.networks import hierarchy
from ..tl._networks import node_values
from . import _style as style
from ._footnote import footnote, n_of
from ._networks import draw_network, spring


@shared_parameters
def gene_network(
    adata: AnnData, group: Any = None, *, sample: str | None = None, n_links: int = 250, ax: Axes | None = None
) -> Axes:
    """The strongest links of a group's network (from :func:`tl.group_ccc`) or a sample's (:func:`tl.sample_ccc`).

    Parameters
    ----------
    adata
        {adata}
    group
        The level of the stored call's ``groupby`` whose network is drawn. Give this or ``sample``.
    sample
        {sample}
    n_links
        How many of the strongest links are drawn.
    ax
        {ax}

    Examples
    --------
    .. plot::

        adata = aml.datasets.simulate_cohort()
        aml.tl.group_ccc(adata, adata.var_names[::40], "group", n_draws=20, n_null=20, n_perm=0)
        aml.pl.gene_network(adata, "AML", n_links=100)
    """
    import networkx

    check_anndata(adata)
    check_counts(n_links=n_links)
    links, title, basis = _adjacency(adata, group, sample)
    first, second = np.triu_indices(len(links), 1)
    strongest = np.argsort(-links.to_numpy()[first, second])[:n_links]
    edges = list(zip(links.index[first[strongest]], links.index[second[strongest]], strict=True))
    network, ax = networkx.Graph(edges), style.axes(adata, ax, (6.5, 5.5))
    degree = pd.Series(dict(network.degree))
    hubs = degree.nlargest(6).index
    draw_network(
        ax,
        spring(network),
        edges,
        edge_style={"colors": style.GREY, "linewidths": 0.5},
        s=10 + 70 * degree / degree.max(),
        color=np.where(degree.index.isin(hubs), style.RED, style.BLUE),
    )
    # Hubs lie close together, so their names would cover one another.
    names = ", ".join(style.text(name, 12) for name in hubs)
    ax.text(0.5, 0, f"Most linked, in red: {names}", transform=ax.transAxes, ha="center", fontsize=8)
    footnote(ax, basis)
    return style.label_axes(ax, title=title)


@shared_parameters
def dendrogram(adata: AnnData, group: Any = None, *, sample: str | None = None, ax: Axes | None = None) -> Axes:
    """The average-linkage tree of that network's commute-time distances.

    Parameters
    ----------
    adata
        {adata}
    group
        The level of the stored call's ``groupby`` whose network is drawn. Give this or ``sample``.
    sample
        {sample}
    ax
        {ax}

    Examples
    --------
    .. plot::

        adata = aml.datasets.simulate_cohort()
        aml.tl.group_ccc(adata, adata.var_names[::40], "group", n_draws=20, n_null=20, n_perm=0)
        aml.pl.dendrogram(adata, "AML")
    """
    check_anndata(adata)
    links, title, basis = _adjacency(adata, group, sample)
    ax, tree = (
        style.axes(adata, ax, (8, 4)),
        trees.linkage(squareform(hierarchy.distances(links.to_numpy()), checks=False), "average"),
    )
    leaves = trees.dendrogram(tree, ax=ax, no_labels=True, link_color_func=lambda _: style.BLUE)["leaves"]
    for lines in ax.collections:
        lines.set_linewidth(0.7)
    style.ticks(ax, "x", list(links.index[leaves]), 10 * np.arange(len(leaves)) + 5)
    ax.set_ylim(bottom=max(0, tree[0, 2] - 0.1 * np.ptp(tree[:, 2])))
    footnote(ax, basis)
    return style.label_axes(ax, f"{len(links)} genes", "Commute-time distance", title)


@shared_parameters
def group_ccc(adata: AnnData, *, key: str | None = None, ax: Axes | None = None) -> Axes:
    """Each group's normalised CCC with its 95% interval. Random networks lie at 0.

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
        aml.tl.group_ccc(adata, adata.var_names[::40], "group", n_draws=20, n_null=20, n_perm=0)
        aml.pl.group_ccc(adata)
    """
    call, ax = store.result(adata, "group_ccc", key), style.axes(adata, ax, (5.5, 3.5))
    table, x = call["table"], np.arange(len(call["table"]))
    ax.vlines(x, table["ci_low"], table["ci_high"], color=style.BLUE)
    ax.scatter(x, table["ccc_norm"], color=style.BLUE, zorder=3)
    ax.axhline(0, color=style.GREY, linestyle="--")
    ax.set_xlim(-0.6, len(x) - 0.4)
    style.ticks(ax, "x", list(table.index))
    style.legend(ax, ["observed", "random networks"], [style.BLUE, style.GREY], marker="", dashed=1)
    p = table["p_value"].iloc[0]
    footnote(ax, n_of(table["n"].sum()))
    return style.label_axes(
        ax, call["params"]["groupby"], "Normalised CCC", None if np.isnan(p) else f"Between groups: {style.p_text(p)}"
    )


def _adjacency(adata: AnnData, group: Any, sample: str | None) -> tuple[pd.DataFrame, str, str]:
    if (group is None) == (sample is None):
        raise InputError("Name either a group or a sample.")
    call = store.result(adata, "group_ccc" if sample is None else "sample_ccc")
    params, values = call["params"], node_values(adata, call)
    if sample is None:
        groups = obs.factor(adata, params["groupby"])[adata.obs_names.isin(params["rows"])]
        members = obs.in_levels(groups, group, params["groupby"])
        links = hierarchy.correlation_network(values[members].to_numpy())
        basis = n_of(members.sum())
    else:
        basis = "One sample, against " + ("normal tissues" if "tissues" in call else n_of(len(values)))
        own = values.loc[obs.find(sample, values.index, "sample with a CCC named")].to_numpy()
        links = (
            hierarchy.tissue_network(call["tissues"].to_numpy(), own)
            if "tissues" in call
            else hierarchy.cohort_network(values.to_numpy().T.copy(), own)
        )
    title = f"{sample or group}: CCC {hierarchy.ccc(links):.3f}"
    return pd.DataFrame(np.ascontiguousarray(links), values.columns, values.columns), title, basis
