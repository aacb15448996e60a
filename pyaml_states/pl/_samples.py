import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes

from .._clinical import obs
from .._core import store
from .._core.arguments import check_anndata
from .._core.docstrings import shared_parameters
from .._core.errors import InputError
from .._core.variables import check_variables
from . import _style as style
from ._footnote import footnote, n_drawn

MAX_NAMED = 8


@shared_parameters
def sample_checks(adata: AnnData, color: str | None = None, *, key: str | None = None, ax: Axes | None = None) -> Axes:
    """The samples' first two principal components, with a ring round each that :func:`tl.check_samples` flagged.

    Parameters
    ----------
    adata
        {adata}
    color
        {color} By default the lineage.
    key
        {key}
    ax
        {ax}

    Examples
    --------
    .. plot::

        adata = aml.datasets.corces2016()
        aml.tl.check_samples(adata, subject=False)
        aml.pl.sample_checks(adata)
    """
    check_anndata(adata)
    check_variables(adata, color)
    prefix = store.result(adata, "check_samples", key)["prefix"]
    x, y = obs.table(adata, f"{prefix}sample_pca").to_numpy().T
    if np.isnan(x).all():
        raise InputError("Principal components need three samples with enough of the well-expressed genes.")
    color = color or f"{prefix}lineage"
    flagged = np.flatnonzero((adata.obs[f"{prefix}sample_flags"] != "").to_numpy() & ~np.isnan(x))

    ax = style.axes(adata, ax)
    style.scatter(ax, x, y, style.colouring(adata, color), color)
    ax.scatter(x[flagged], y[flagged], s=110, facecolors="none", edgecolors=style.INK, linewidths=0.9, zorder=4)
    if len(flagged) <= MAX_NAMED:
        for place, row in enumerate(flagged[np.argsort(y[flagged])]):
            # A name points inwards, where there is room. Neighbours, as a repeated library is, go below and above.
            side = -1 if x[row] > np.mean(ax.get_xlim()) else 1
            look = {"textcoords": "offset points", "fontsize": 8, "ha": "left" if side > 0 else "right", "zorder": 5}
            look["bbox"] = {"facecolor": "white", "edgecolor": "none", "pad": 0.5, "alpha": 0.7}
            ax.annotate(style.text(adata.obs_names[row]), (x[row], y[row]), (8 * side, 4 if place % 2 else -9), **look)  # type: ignore[arg-type]
    footnote(ax, n_drawn(x))
    return style.label_axes(ax, "PC1", "PC2", f"{len(flagged)} flagged, and ringed" if len(flagged) else None)
