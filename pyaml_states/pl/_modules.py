"""Dynamic network mechanisms, and the empirical p of a risk score."""

from string import ascii_lowercase
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib import colormaps
from matplotlib.axes import Axes

from .._clinical import obs
from .._core import store
from .._core.arguments import check_anndata, check_numbers
from .._core.docstrings import shared_parameters
from .._core.errors import InputError
from ..tl._shared import features
from . import _style as style
from ._footnote import endpoint, footnote, n_of, n_used, n_with_events
from ._networks import draw_network, ring


@shared_parameters
def module_network(
    adata: AnnData, group: Any = None, *, min_r: float = 0.4, key: str | None = None, ax: Axes | None = None
) -> Axes:
    """The best module (squares) and its outside sets (circles) in one group, by default its own: Yang's Fig. 3.

    Nodes are shaded by their SD, on one scale for all groups. Links show correlations beyond ``min_r``: red if
    positive.

    Parameters
    ----------
    adata
        {adata}
    group
        The group in which the correlations and SDs are taken.
    min_r
        The absolute correlation beyond which a link is drawn.
    key
        {key}
    ax
        {ax}

    Examples
    --------
    .. plot::

        adata = aml.datasets.simulate_modules()
        aml.tl.dnm(adata, "group", control="A", n_perm=39)
        aml.pl.module_network(adata)
    """
    check_anndata(adata)
    check_numbers(min_r=min_r)
    call = _with_module(adata, key)
    params, members, outside = call["params"], list(call["members"])[:20], list(call["outside"])[:60]
    values, names, _ = features(adata, params.get("use"), params.get("layer"))
    table = pd.DataFrame(values, columns=names)[members + outside]
    groups = obs.factor(adata, params["groupby"], keep=adata.obs_names.isin(params["rows"]))
    group = (
        call["table"]["group"].iloc[0] if group is None else obs.level_of(groups.categories, group, params["groupby"])
    )
    spreads, r = table.groupby(groups, observed=True).std(), table[groups == group].corr()
    places = ring(members, 0.5) | ring(outside)
    edges = [(a, b) for i, a in enumerate(members) for b in table.columns[i + 1 :] if abs(r.loc[a, b]) > min_r]
    strength = np.array([r.loc[edge] for edge in edges])
    ax = style.axes(adata, ax, (6.5, 5))
    shading: dict[str, Any] = {"cmap": "viridis", "vmin": 0, "vmax": spreads.max(axis=None)}
    nodes = draw_network(
        ax,
        places,
        edges,
        edge_style={"colors": colormaps[style.DIVERGING]((strength + 1) / 2), "linewidths": 2 * strength**2},
        c=spreads.loc[group],
        s=45,
        **shading,
    )
    x, y = np.array([places[name] for name in members]).T
    ax.scatter(
        x,
        y,
        c=spreads.loc[group, members],
        marker="s",
        s=130,
        zorder=2,
        **shading,
    )
    is_light = spreads.loc[group, members] > 0.6 * shading["vmax"]
    for letter, across, up, light in zip(ascii_lowercase, x, y, is_light, strict=False):
        ink = style.INK if light else "white"
        ax.annotate(letter, (across, up), ha="center", va="center", fontsize=style.SMALL, color=ink)
    key_lines = [
        f"{letter}  {style.text(name, 44)}" for letter, name in zip(ascii_lowercase, members[:8], strict=False)
    ]
    key_text = "\n".join(key_lines + ["…"] * (len(members) > 8))
    ax.annotate(key_text, (0, 0), xycoords="axes fraction", va="top", fontsize=style.SMALL, gid=style.BELOW)
    ax.figure.colorbar(nodes, ax=ax, label="SD", shrink=0.6)
    ax.set_aspect("equal", anchor="C")
    footnote(ax, n_of((groups == group).sum()))
    return style.label_axes(ax, title=group)


@shared_parameters
def module_scores(adata: AnnData, *, key: str | None = None, ax: Axes | None = None) -> Axes:
    """The best module's score in each group, against the score that its own group would reach by chance.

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

        adata = aml.datasets.simulate_modules()
        aml.tl.dnm(adata, "group", control="A", n_perm=39)
        aml.pl.module_scores(adata)
    """
    check_anndata(adata)
    call, ax = _with_module(adata, key), style.axes(adata, ax, (6, 3.5))
    scores, best = call["scores"]["score"], call["table"].iloc[0]
    ax.bar(np.arange(len(scores)), scores, 0.6, color=np.where(scores.index == best["group"], style.RED, style.BLUE))
    style.ticks(ax, "x", list(scores.index))
    if len(call["null"]):
        # The score at which the statistic, which is proportional to it, would reach the null's quantile.
        ax.axhline(
            np.quantile(call["null"], 0.95) * best["score"] / best["statistic"],
            color=style.INK,
            linestyle="--",
            linewidth=1,
        )
        style.legend(ax, ["95% of permutations"], [style.INK], marker="", dashed=0)
    footnote(ax, n_used(adata, call))
    return style.label_axes(
        ax, call["params"]["groupby"], "Module score", style.p_text(best["p_value"]) if len(call["null"]) else None
    )


@shared_parameters
def empirical_p(adata: AnnData, *, key: str | None = None, ax: Axes | None = None) -> Axes:
    """The log-rank z of :func:`tl.rxa_gsp` in the validation samples, among those of randomly chosen sets.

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
        aml.tl.faime(adata, aml.datasets.simulate_gene_sets(40))
        sets = ["SIMULATED_DISEASE_UP"], ["SIMULATED_DISEASE_DOWN"]
        training = adata.obs["sex"] == "male"
        aml.tl.rxa_gsp(adata, *sets, time="os_months", event="os_status", mask_obs=training)
        aml.pl.empirical_p(adata)
    """
    call = store.result(adata, "rxa_gsp", key)
    if "validation" not in call:
        raise InputError(
            "There is no empirical p: it needs samples that were not used for training (train= or mask_obs=)."
        )
    row, ax = call["validation"].iloc[0], style.axes(adata, ax, (6, 3.5))
    ax.hist(call["null"], bins=40, color=style.GREY, edgecolor="white")
    ax.axvline(row["statistic"], color=style.RED)
    style.legend(ax, ["random sets", "this score"], [style.GREY, style.RED], marker="s")
    footnote(ax, n_with_events(call["validation"]), endpoint(adata, call))
    return style.label_axes(
        ax, "Log-rank z (positive: the high group does worse)", "Draws", f"Empirical {style.p_text(row['empirical_p'])}"
    )


def _with_module(adata: AnnData, key: str | None) -> Any:
    call = store.result(adata, "dnm", key)
    if "members" not in call:
        raise InputError("DNM found no module, so there is none to draw.")
    return call
