"""Samples in the state space and on the landscape."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from .._clinical import obs
from .._core import store
from .._core.arguments import check_anndata
from .._core.docstrings import shared_parameters
from .._core.types import Array
from .._core.variables import check_variables
from .._scale import Expression
from ..get import landscape
from ..methods.transition.landscape import potential_of
from ..pp import match
from ..tl._transition import StateKeys
from . import _style as style
from ._footnote import footnote, n_drawn

_VERDICTS = {
    "supported": "The data support a barrier",
    "not supported": "The data do not support a barrier",
    "not testable": "A barrier cannot be tested in this design",
}


@shared_parameters
def state_space(
    adata: AnnData,
    *,
    color: str | None = None,
    subject: str | None = None,
    timepoint: str | None = None,
    key: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The samples on the disease axis and the largest other component, with each subject's trajectory.

    Parameters
    ----------
    adata
        {adata}
    color
        {color} By default the groups of the axis.
    subject
        The column of ``obs`` whose samples are joined. By default that of :func:`tl.fit_dynamics`, if it has run.
    timepoint
        {timepoint} It orders each subject's path, and has the same default.
    key
        {key}
    ax
        {ax}

    Examples
    --------
    .. plot::

        adata = aml.datasets.simulate_cohort()
        aml.tl.state_space(adata, "group", control="healthy", n_perm=0)
        aml.tl.critical_points(adata, n_boot=0)
        aml.pl.state_space(adata)
    """
    call = store.result(adata, "state_space", key)
    check_variables(adata, color)
    other, x = np.asarray(adata.obsm[StateKeys(call["name"]).embedding]).T
    ax = style.axes(adata, ax)
    color = color or call["params"]["groupby"]
    if "timepoint" in call["params"]:
        subject = subject or call["params"]["subject"]
        timepoint = timepoint or call["params"]["timepoint"]
    draw_paths(ax, adata, other, x, subject, timepoint)
    style.scatter(ax, other, x, style.colouring(adata, color), color)
    mark_points(ax, adata, call["params"]["x"], vertical=False)
    footnote(ax, n_drawn(x))
    row = call["table"].iloc[0]
    if row.get("axis") == "progression":
        return style.label_axes(ax, "Largest other direction", "Disease axis")
    if row.get("n_components", 1) > 1:
        return style.label_axes(ax, "Largest other direction", f"Disease axis ({row['n_components']} PCs combined)")
    return style.label_axes(ax, f"PC{row['other_component']}", f"Disease axis (PC{row['component']})")


@shared_parameters
def potential(adata: AnnData, *, color: str | None = None, key: str | None = None, ax: Axes | None = None) -> Axes:
    """The potential, in units of D, with the samples on it; coloured by a column of groups or of numbers.

    Parameters
    ----------
    adata
        {adata}
    color
        {color} By default the groups, or else the states.
    key
        {key}
    ax
        {ax}

    Examples
    --------
    .. plot::

        adata = aml.datasets.simulate_cohort()
        aml.tl.state_space(adata, "group", control="healthy", n_perm=0)
        aml.tl.critical_points(adata, n_boot=0)
        aml.pl.potential(adata)
    """
    call = store.result(adata, "critical_points", key)
    check_variables(adata, color)
    color = color or call["params"].get("groupby") or StateKeys(call["name"]).label
    return landscape_with(adata, style.colouring(adata, color), color, key, ax)


def landscape_with(
    adata: AnnData, colours: Array | pd.Categorical, title: str, key: str | None, ax: Axes | None
) -> Axes:
    call = store.result(adata, "critical_points", key)
    points = np.asarray(call["points"])
    x = obs.numbers(adata, call["params"]["x"])
    margin = 0.25 * np.ptp(points)
    grid = np.linspace(np.nanmin([*x, points.min() - margin]), np.nanmax([*x, points.max() + margin]), 400)
    height = _potential(adata, call, grid)
    between = np.interp(np.linspace(points.min(), points.max(), 100), grid, height)
    bottom = between.min()
    top = between.max() + max(2, 0.8 * np.ptp(between))
    ax = style.axes(adata, ax)
    ax.plot(grid, height, color=style.INK, linewidth=1.2)
    # Lifted off the curve by a little, so that they do not hide one another; those far up a wall sit at the top.
    lift = np.random.default_rng(0).uniform(0.01, 0.1, len(x)) * (top - bottom)
    y = np.interp(x, grid, height).clip(max=top) + lift
    style.scatter(ax, x, y, colours, title)
    ax.set_ylim(min(bottom, np.nanmin(y)) - 0.05 * (top - bottom), top + 0.14 * (top - bottom))
    mark_points(ax, adata, call["params"]["x"], vertical=True, call=call)
    what = "−ln of the samples’ density" if call.get("fit") == "centroids" else "Potential (U / D)"
    footnote(ax, n_drawn(x))
    return style.label_axes(ax, "Disease axis", what, _VERDICTS.get(call.get("barrier")))


def _potential(adata: AnnData, call: Any, grid: Array) -> Array:
    """U/D, which is 0 at c1."""
    points = np.asarray(call["points"])
    if "potential" in call:
        places, heights = call["potential"][np.argsort(call["potential"][:, 0])].T
        return np.interp(grid, places, heights) - np.interp(points[0], places, heights)
    if np.isnan(call["steepness"]):
        fitted = landscape(adata)
        return (fitted.potential(grid) - fitted.potential(points[0])) / fitted.diffusion
    return potential_of(points, call["steepness"], grid)


@shared_parameters
def gene(
    adata: AnnData,
    name: str,
    *,
    against: str = "state_x",
    color: str | None = None,
    layer: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A gene's log expression against the state, or against any other column, such as the time.

    Parameters
    ----------
    adata
        {adata}
    name
        The gene's symbol or ID.
    against
        {against}
    color
        {color} By default the groups of the axis.
    layer
        {layer}
    ax
        {ax}

    Examples
    --------
    .. plot::

        adata = aml.datasets.simulate_cohort()
        aml.tl.state_space(adata, "group", control="healthy", n_perm=0)
        aml.tl.critical_points(adata, n_boot=0)
        aml.pl.gene(adata, "SIM0301")
    """
    check_anndata(adata)
    check_variables(adata, against, color, layer=layer)
    columns = match(adata, [name], what="this plot", min_share=1, aliases=True).columns
    y = Expression(adata, layer).values("log", columns)[:, 0]
    return _against(adata, y, f"{name} (log expression)", against, color, ax)


@shared_parameters
def marker(
    adata: AnnData, name: str, *, against: str = "state_x", color: str | None = None, ax: Axes | None = None
) -> Axes:
    """A measured marker, such as the share of blasts, against the state: Rockne's Fig. 2E.

    Parameters
    ----------
    adata
        {adata}
    name
        A numeric column of ``obs``, a gene, or ``"table:column"`` of ``obsm``.
    against
        {against}
    color
        {color} By default the groups of the axis.
    ax
        {ax}

    Examples
    --------
    .. plot::

        adata = aml.datasets.simulate_cohort()
        aml.tl.state_space(adata, "group", control="healthy", n_perm=0)
        aml.tl.critical_points(adata, n_boot=0)
        aml.pl.marker(adata, "true_fractions:blast")
    """
    check_anndata(adata)
    check_variables(adata, name, against, color)
    return _against(adata, obs.numbers(adata, name), name, against, color, ax)


def _against(adata: AnnData, y: Array, label: str, against: str, color: str | None, ax: Axes | None) -> Axes:
    x = obs.numbers(adata, against)
    if color is None and store.results(adata, "state_space"):
        color = store.result(adata, "state_space")["params"]["groupby"]
    groups = style.colouring(adata, color)
    ax = style.axes(adata, ax)
    draw_paths(ax, adata, x, y, None, None)
    style.scatter(ax, x, y, groups, color)
    mark_points(ax, adata, against, vertical=True)
    footnote(ax, n_drawn(x, y))
    return style.label_axes(ax, "Disease axis" if against == "state_x" else against, label)


def draw_paths(ax: Axes, adata: AnnData, x: Any, y: Any, subject: str | None, timepoint: str | None) -> None:
    fitted = store.result(adata, "fit_dynamics")["params"] if store.results(adata, "fit_dynamics") else {}
    subject, timepoint = subject or fitted.get("subject"), timepoint or fitted.get("timepoint")
    if subject and timepoint:
        table = (
            pd.DataFrame({"x": x, "y": y, "who": obs.factor(adata, subject), "t": obs.numbers(adata, timepoint)})
            .dropna()
            .sort_values("t")
        )
        paths = [part[["x", "y"]].to_numpy() for _, part in table.groupby("who", observed=True)]
        ax.add_collection(
            LineCollection(paths, colors=style.GREY, linewidths=0.6, alpha=float(np.clip(15 / len(paths), 0.1, 0.6)))
        )


def mark_points(ax: Axes, adata: AnnData, x: str, *, vertical: bool, call: Any = None) -> None:
    call = call or next(
        (found for found in reversed(store.results(adata, "critical_points").values()) if found["params"]["x"] == x),
        None,
    )
    for name, value in {} if call is None else call["table"]["x"].items():
        (ax.axvline if vertical else ax.axhline)(value, color=style.GREY, linewidth=0.8, linestyle=":", zorder=1)
        place: dict[str, Any] = (
            {"xy": (value, 1), "xycoords": ("data", "axes fraction"), "va": "top"}
            if vertical
            else {"xy": (0, value), "xycoords": ("axes fraction", "data"), "va": "center"}
        )
        ax.annotate(
            name,
            xytext=(3, 0),
            textcoords="offset points",
            fontsize=9,
            bbox={"facecolor": "white", "edgecolor": "none", "pad": 1, "alpha": 0.8},
            zorder=4,
            **place,
        )
