"""What a list of genes has in common: shared function, and co-expression."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from .._core import store
from .._core.docstrings import shared_parameters
from .._core.errors import InputError
from . import _style as style
from ._footnote import UNCORRECTED, footnote, n_of, n_used
from ._networks import draw_network, label_ring, ring


@shared_parameters
def go_network(adata: AnnData, *, key: str | Sequence[str] | None = None, ax: Axes | None = None) -> Axes:
    """Genes, linked where their GO similarity reaches the threshold of :func:`tl.go_similarity`: Yang's Fig. 5A.

    Parameters
    ----------
    adata
        {adata}
    key
        {key} Several, such as one for each ontology, are drawn together.
    ax
        {ax}

    Examples
    --------
    .. plot::

        from anndata import AnnData

        adata = AnnData()  # it only holds the result
        genes = aml.datasets.yang_signature("lsc+")
        aml.tl.go_similarity(adata, genes, ontology="MF", n_draws=0)  # needs R
        aml.pl.go_network(adata)
    """
    keys: Sequence[str | None] = [key] if key is None or isinstance(key, str) else key
    calls = [store.result(adata, "go_similarity", name) for name in keys]
    if not calls:
        raise InputError("Give at least one key.")
    genes = list(dict.fromkeys(gene for call in calls for gene in call["similarity"].index))
    shades = style.colours(len(calls))
    edges = []
    colours = []
    widths = []
    labels = []
    for position, (call, shade) in enumerate(zip(calls, shades, strict=True)):
        similarity = call["similarity"]
        first, second = np.nonzero(np.triu(similarity >= call["params"]["threshold"], 1))
        edges += list(zip(similarity.index[first], similarity.index[second], strict=True))
        colours += [to_rgba(shade, 1 if call is calls[-1] else 0.4)] * len(first)
        widths += [0.8 + 0.7 * (len(calls) - 1 - position)] * len(first)  # a shared link shows both colours
        p = call["table"]["p_value"].iloc[0]
        labels.append(f"{call['params']['ontology']}: {len(first)} pairs" + f", {style.bare_p(p)}" * bool(p >= 0))
    places = ring(genes)
    ax = style.axes(adata, ax, (7.5, 5.2))
    draw_network(ax, places, edges, edge_style={"colors": colours, "linewidths": widths}, s=35, color=style.INK)
    label_ring(ax, genes)
    style.legend(ax, labels, shades, title="Shared function", marker="")
    footnote(ax, n_of(len(genes), "genes"), UNCORRECTED)
    return ax


@shared_parameters
def coexpression_volcano(adata: AnnData, *, key: str | None = None, ax: Axes | None = None) -> Axes:
    """Each pair's correlation against its p-value, in both groups of :func:`tl.coexpression`: Yang's Fig. 5B1.

    Pairs beyond the dotted lines count as co-expressed.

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
        genes = aml.datasets.simulate_gene_sets()["SIMULATED_MODULE_1"] + ["SIM0001", "SIM0301", "SIM0600"]
        aml.tl.coexpression(adata, genes, "group", "AML", n_perm=99)
        aml.pl.coexpression_volcano(adata)
    """
    call = store.result(adata, "coexpression", key)
    params = call["params"]
    table = call["table"]
    ax = style.axes(adata, ax, (7, 4))
    for side, shade in (("control", style.GREY), ("group", style.RED)):
        y = style.significance(table[f"p_value_{side}"])
        style.cloud(ax, table[f"r_{side}"], y, shade, style.point_size(len(table)))
    for r in (-params["min_r"], params["min_r"]):
        ax.axvline(r, color=style.INK, linestyle=":", linewidth=0.8)
    ax.axhline(style.significance(params["max_p"]), color=style.INK, linestyle=":", linewidth=0.8)
    ax.set_xlim(-1.03, 1.03)
    labels = [_levels(params["group"]), _levels(params.get("control", "the others"))]
    style.legend(ax, labels, [style.RED, style.GREY], title=params["groupby"])
    footnote(ax, n_used(adata, call), UNCORRECTED)
    return style.label_axes(ax, "Spearman’s ρ", "−log10 p", _changes(call["summary"]))


@shared_parameters
def coexpression_network(adata: AnnData, *, key: str | None = None, ax: Axes | None = None) -> Axes:
    """The pairs that the group of :func:`tl.coexpression` gains (solid) or loses (dashed): Yang's Fig. 5B2.

    A link's colour and width show the correlation in the group that has it.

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
        genes = aml.datasets.simulate_gene_sets()["SIMULATED_MODULE_1"] + ["SIM0001", "SIM0301", "SIM0600"]
        aml.tl.coexpression(adata, genes, "group", "AML", n_perm=99)
        aml.pl.coexpression_network(adata)
    """
    call = store.result(adata, "coexpression", key)
    table = call["table"]
    places = ring(list(pd.unique(table[["gene_1", "gene_2"]].to_numpy().ravel())))
    table = table[table["change"].isin(["gained", "lost"])]
    gained = (table["change"] == "gained").to_numpy()
    r = np.where(gained, table["r_group"], table["r_control"])
    look = {
        "colors": np.where(r > 0, style.RED, style.BLUE),
        "linewidths": 2 * r**2,
        "linestyles": np.where(gained, "solid", "dashed").tolist() or "solid",
    }
    ax = style.axes(adata, ax, (7, 5.2))
    edges = list(zip(table["gene_1"], table["gene_2"], strict=True))
    draw_network(ax, places, edges, edge_style=look, s=35, color=style.INK)
    label_ring(ax, style.symbols(adata, places))
    style.legend(ax, ["positive", "negative"], [style.RED, style.BLUE], title="Dashed if lost", marker="")
    footnote(ax, n_used(adata, call), UNCORRECTED)
    return style.label_axes(ax, title=_changes(call["summary"]))


def _levels(levels: object) -> str:
    return ", ".join(map(str, np.atleast_1d(np.asarray(levels))))


def _changes(summary: pd.DataFrame) -> str:
    """A small group gains pairs by chance, so the counts come with their tests."""
    parts = []
    for row in summary.itertuples():
        test = "" if np.isnan(row.p_value) else f" ({style.bare_p(row.p_value)})"
        parts.append(f"{row.n} {row.Index}{test}")
    return ", ".join(parts)
