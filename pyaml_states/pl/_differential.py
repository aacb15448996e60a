"""What differs between two groups."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes

from .._clinical import obs
from .._core import store
from .._core.arguments import as_list, check_counts, check_numbers
from .._core.docstrings import shared_parameters
from .._core.errors import InputError, check_range
from .._core.variables import check_variables
from .._scale import Columns
from ..tl._compare import TwoGroups, is_of_genes, strength, strongest
from ..tl._shared import inputs
from . import _style as style
from ._footnote import UNCORRECTED, footnote, n_of, n_used
from ._heatmap import draw_heatmap, draw_tracks


@shared_parameters
def volcano(
    adata: AnnData,
    *,
    key: str | None = None,
    max_q: float = 0.05,
    min_log2_fc: float | None = None,
    n_labels: int = 8,
    ax: Axes | None = None,
) -> Axes:
    """Fold change against significance, from :func:`tl.differential`.

    Parameters
    ----------
    adata
        {adata}
    key
        {key}
    max_q
        A gene is coloured if its q is below this.
    min_log2_fc
        It must also have an absolute log2 fold change above this: by default 1 for genes, and 0 for scores, whose
        differences are no fold changes.
    n_labels
        The most genes to name.
    ax
        {ax}

    Examples
    --------
    .. plot::

        adata = aml.datasets.simulate_cohort()
        aml.tl.differential(adata, "group", "AML", control="healthy")
        aml.pl.volcano(adata)
    """
    check_counts(n_labels=n_labels)
    check_numbers(max_q=max_q, min_log2_fc=min_log2_fc)
    call = store.result(adata, "differential", key)
    if min_log2_fc is None:
        min_log2_fc = 1 if is_of_genes(call) else 0
    table = call["table"].dropna(subset="p_value")
    x = table["log2_fc"]
    y = style.significance(table["p_value"])
    changed = (table["q_value"] < max_q) & (x.abs() > min_log2_fc)
    ax = style.axes(adata, ax)
    for rows, shade in ((~changed, style.PALE), (changed & (x < 0), style.BLUE), (changed & (x > 0), style.RED)):
        style.cloud(ax, x[rows], y[rows], shade, style.point_size(rows.sum()))
    named = strength(table).abs()[changed].nlargest(10 * n_labels).index
    placed: list[tuple[float, float]] = []
    for name, label in zip(named, style.symbols(adata, named), strict=True):
        spot = x[name] / np.ptp(x), y[name] / np.ptp(y)
        if len(placed) < n_labels and all(abs(spot[0] - a) > 0.2 or abs(spot[1] - b) > 0.05 for a, b in placed):
            ax.annotate(
                style.text(label, 20), (x[name], y[name]), (0, 3), textcoords="offset points", ha="center", fontsize=8
            )
            placed.append(spot)
    limits = f"a corrected q < {max_q:g}" + f" and a change beyond {min_log2_fc:g}" * (min_log2_fc > 0)
    footnote(ax, n_used(adata, call), UNCORRECTED, f"colour marks {limits}")
    title = f"{(changed & (x > 0)).sum()} up, {(changed & (x < 0)).sum()} down"
    return style.label_axes(ax, "log2 fold change" if is_of_genes(call) else "Difference", "−log10 p", title)


@shared_parameters
def differential_heatmap(
    adata: AnnData, *, key: str | None = None, n_genes: int = 30, tracks: Sequence[str] = (), ax: Axes | None = None
) -> Axes:
    """The strongest genes of :func:`tl.differential` on each side, as z-scores of their log expression.

    The genes are chosen by log2 fold change × −log p, those with q < 0.05 first. They therefore part the groups even
    where none passes: the title says how many do. The values are not adjusted for covariates.

    Parameters
    ----------
    adata
        {adata}
    key
        {key}
    n_genes
        How many genes to draw, half from each side.
    tracks
        Columns of ``obs``, of groups or of numbers, to show as strips over the samples. White is a missing value.
    ax
        {ax}

    Examples
    --------
    .. plot::

        adata = aml.datasets.simulate_cohort()
        aml.tl.differential(adata, "group", "AML", control="healthy")
        aml.pl.differential_heatmap(adata, n_genes=20, tracks=["sex"])
    """
    check_counts(n_genes=n_genes)
    check_range("n_genes", n_genes, 2)
    call = store.result(adata, "differential", key)
    check_variables(adata, *as_list(tracks))
    if not is_of_genes(call):
        raise InputError("This call compared scores. Name one of genes with key, or use aml.pl.score_heatmap.")
    params = call["params"]
    up, down = strongest(call["table"], n_genes // 2)
    shown = pd.concat([up, down[::-1]])
    groups = TwoGroups.of_call(adata, call)
    position = shown.index.get_indexer(adata.var_names)
    if len(set(position) - {-1}) < len(shown):
        raise InputError("Genes have been dropped or renamed since this comparison. Run aml.tl.differential again.")
    columns = Columns(np.flatnonzero(position >= 0), position[position >= 0])
    values = pd.DataFrame(inputs.expression(adata, params.get("layer")).values("log", columns, groups.rows))
    z = ((values - values.mean()) / values.std()).to_numpy()
    # The controls come first, and each level's samples run from the most like a control to the least.
    levels = obs.factor(adata, params["groupby"], keep=groups.rows)[groups.rows]
    order = np.lexsort((np.nan_to_num(z) @ np.sign(shown["log2_fc"].to_numpy()), levels.codes, groups.case))
    ax = style.axes(adata, ax, (8.5, 1.6 + 0.14 * min(len(shown), 45) + 0.4 * len(as_list(tracks))))
    draw_heatmap(ax, pd.DataFrame(z[order].T, style.symbols(adata, shown.index), groups.samples[order]), "z-score", 2.5)
    style.sample_ticks(ax, list(groups.samples[order]), levels[order])
    draw_tracks(ax, adata, as_list(tracks), np.flatnonzero(groups.rows)[order])
    footnote(ax, n_of(len(order)), "the genes were chosen for their difference", "q is corrected for all genes tested")
    n_passed = (shown["q_value"] < 0.05).sum()
    return style.label_axes(ax, "Samples", "", f"{n_passed} of these {len(shown)} genes have q < 0.05")
