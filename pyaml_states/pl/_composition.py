import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes

from .._clinical import obs
from .._core import store
from .._core.arguments import check_anndata
from .._core.docstrings import shared_parameters
from .._core.errors import InputError
from .._core.variables import check_variables
from ..methods.deconvolution.marrow import TYPES
from . import _style as style
from ._footnote import footnote, n_drawn, n_of
from ._fractions import stack

# The leukaemic types run from purple (primitive) to yellow (mature); the normal ones are blue, green and grey.
SHADES = (
    "#3B0F70", "#7B2F9E", "#B679C9", "#C2365F", "#F1683C", "#F9A242", "#F7DC6F",
    "#1B6B4A", "#7CC6A4", "#14508C", "#3F88C5", "#8FC1E8", "#C9E3F5", "#CCCCCC", "#777777",
)  # fmt: skip
MATURITY = "Maturity (0: stem and progenitor, 1: monocyte)"


@shared_parameters
def composition(
    adata: AnnData, groupby: str | None = None, *, use: str = "composition", ax: Axes | None = None
) -> Axes:
    """Each sample's composition, from primitive to mature; or the mean of each group, such as a subtype.

    Samples whose composition is unreliable are left out, and counted in the title.

    Parameters
    ----------
    adata
        {adata}
    groupby
        {groupby} Without it each sample has its own bar.
    use
        The ``key_added`` of :func:`tl.composition`.
    ax
        {ax}

    Examples
    --------
    .. plot::

        adata = aml.datasets.simulate_marrow(24)
        aml.tl.composition(adata)
        aml.pl.composition(adata)
    """
    check_anndata(adata)
    check_variables(adata, groupby)
    reliable = _reliable(adata, use)
    table = obs.table(adata, use)[list(TYPES)][reliable]
    maturity = obs.numbers(adata, f"{use}_maturity")[reliable]
    label = f"{len(table)} samples, by rising maturity"
    if groupby is not None:
        groups = obs.factor(adata, groupby)[reliable]
        maturity = pd.Series(maturity).groupby(groups, observed=True).mean().to_numpy()
        by_group = table.groupby(groups, observed=True)
        table = by_group.mean().set_axis([f"{name} ({n})" for name, n in by_group.size().items()])
        label = f"{groupby} (samples), by rising maturity"
    ax = style.axes(adata, ax, (8, 4.4))
    stack(ax, table.iloc[np.argsort(maturity, kind="stable")], SHADES)
    left_out = f"Without {(~reliable).sum()} unreliable samples" if not reliable.all() else None
    footnote(ax, n_of(reliable.sum() if groupby is None else by_group.size().sum()))
    return style.label_axes(ax, label, "Share of the RNA", left_out)


def _reliable(adata: AnnData, use: str) -> np.ndarray:
    obs.table(adata, use)
    reliable = obs.column(adata, f"{use}_reliable").to_numpy(bool)
    if not reliable.any():
        raise InputError(
            f"No sample's composition is reliable. aml.pl.fractions(adata, use={use!r}) shows them anyway."
        )
    return reliable


@shared_parameters
def maturity(adata: AnnData, groupby: str | None = None, *, use: str = "composition", ax: Axes | None = None) -> Axes:
    """The cohort on the maturity axis, against its leukaemic share. Unreliable samples are crosses.

    Parameters
    ----------
    adata
        {adata}
    groupby
        {groupby}
    use
        The ``key_added`` of :func:`tl.composition`.
    ax
        {ax}

    Examples
    --------
    .. plot::

        adata = aml.datasets.simulate_marrow(24)
        aml.tl.composition(adata)
        aml.pl.maturity(adata)
    """
    check_anndata(adata)
    check_variables(adata, groupby)
    obs.table(adata, use)
    x = obs.numbers(adata, f"{use}_maturity")
    y = obs.numbers(adata, f"{use}_leukemic")
    reliable = obs.column(adata, f"{use}_reliable").to_numpy(bool)
    ax = style.axes(adata, ax, (6.5, 4.2))
    style.scatter(ax, x[reliable], y[reliable], style.groups_of(adata, groupby)[reliable], groupby)
    ax.scatter(x[~reliable], y[~reliable], marker="x", s=18, color=style.GREY, linewidths=1)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    notes = []
    if n_crosses := (~reliable & ~np.isnan(x)).sum():
        notes.append(f"×: {n_crosses} unreliable")
    if n_hidden := np.isnan(x).sum():
        notes.append(f"{n_hidden} without a maturity are not shown")
    footnote(ax, n_drawn(x, y))
    return style.label_axes(ax, MATURITY, "Leukaemic share", "; ".join(notes) or None)


@shared_parameters
def composition_change(
    adata: AnnData, feature: str = "maturity", *, key: str | None = None, ax: Axes | None = None
) -> Axes:
    """A line per patient between the two visits, for ``"maturity"``, ``"leukemic"`` or a cell type.

    Parameters
    ----------
    adata
        {adata}
    feature
        What is drawn: a row of the table of :func:`tl.composition_change`.
    key
        {key}
    ax
        {ax}

    Examples
    --------
    .. plot::

        adata = aml.datasets.simulate_marrow(24)
        aml.tl.composition(adata)
        adata.obs["patient"] = list(range(12)) * 2
        adata.obs["visit"] = ["diagnosis"] * 12 + ["relapse"] * 12
        aml.tl.composition_change(adata, "visit", subject="patient")
        aml.pl.composition_change(adata)
    """
    call = store.result(adata, "composition_change", key)
    name = obs.find(feature, call["before"].columns, "feature")
    row = call["table"].iloc[call["before"].columns.get_loc(name)]
    values = np.array([call["before"][name], call["after"][name]])
    ax = style.axes(adata, ax, (4.2, 4.2))
    for pair in values.T:
        ax.plot(pair, color=style.RED if pair[1] > pair[0] else style.BLUE, alpha=0.6, marker="o", markersize=3, lw=1)
    ax.plot([row["before"], row["after"]], color=style.INK, marker="s", linewidth=2.5)
    ax.set_xlim(-0.25, 1.25)
    style.ticks(ax, "x", [call["params"]["before"], call["params"]["after"]])
    label = {"maturity": "Maturity", "leukemic": "Leukaemic share"}.get(name, name)
    title = f"Each patient, and their mean; q = {row['q_value']:.2g}"
    footnote(ax, n_of(row["n"], "patients"), "q is corrected for the other features")
    return style.label_axes(ax, y=label, title=title)
