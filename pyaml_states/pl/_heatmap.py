"""Heat maps of scores, signatures and correlations."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from .._clinical import obs
from .._core.arguments import as_list, check_anndata
from .._core.docstrings import shared_parameters
from .._core.errors import InputError
from .._core.types import Array
from .._core.variables import check_variables
from ..tl._compare import selected
from . import _style as style
from ._footnote import footnote, n_drawn


def draw_heatmap(ax: Axes, table: pd.DataFrame, label: str, limit: float) -> None:
    image = ax.imshow(
        table.to_numpy(float), aspect="auto", interpolation="nearest", cmap=style.DIVERGING, vmin=-limit, vmax=limit
    )
    ax.figure.colorbar(image, ax=ax, label=label, shrink=0.7)
    style.ticks(ax, "y", list(table.index))
    style.ticks(ax, "x", list(table.columns))


def draw_tracks(ax: Axes, adata: AnnData, names: Sequence[str], order: Array) -> None:
    """A strip of colours over a heat map for each column of ``obs``, and a line of its key under the plot."""
    if not len(names):
        return
    bottom = ax.get_ylim()[0]
    height = max(0.6, bottom / 22)
    tops = -0.5 - height * (len(names) + 0.3 - np.arange(len(names)))
    used = 0
    for row, (name, top) in enumerate(zip(names, tops, strict=True)):
        shades, key = _track(adata, name, used)
        used += len(key) * ("…" not in key)
        extent = (-0.5, len(order) - 0.5, top + 0.9 * height, top)
        ax.imshow(shades[order][None], aspect="auto", interpolation="nearest", extent=extent)
        _write_key(ax, name, key, row)
    rows = list(ax.get_yticks())
    labels = [label.get_text() for label in ax.get_yticklabels()]
    ax.set_yticks([*rows, *(tops + 0.45 * height)], [*labels, *map(style.text, names)], fontsize=8)
    ax.set_ylim(bottom, tops[0])


def _track(adata: AnnData, name: str, used: int) -> tuple[Array, dict[str, Any]]:
    """Each sample's colour, white if it has no value, and what the colours mean."""
    values = obs.column(adata, name)
    if values.dtype.kind in "fiu" and values.nunique() > len(style.PALETTE):
        numbers = obs.numbers(adata, name)
        low = np.nanmin(numbers)
        high = np.nanmax(numbers)
        scale = colormaps["viridis"].with_extremes(bad="white")
        key = {f"{low:.3g}": scale(0.0), "…": scale(0.5), f"{high:.3g}": scale(1.0)}
        return scale((numbers - low) / (high - low)), key
    groups = obs.factor(adata, name)
    n = len(groups.categories)
    if n > len(style.PALETTE):
        raise InputError(f"{name!r} has {n} levels; a track can tell {len(style.PALETTE)} apart.")
    shades = list(np.roll(style.PALETTE, -used)[:n])  # each track goes on where the last one stopped
    return to_rgba_array([*shades, "white"])[groups.codes], dict(zip(groups.categories, shades, strict=True))


def _write_key(ax: Axes, name: str, key: dict[str, Any], row: int) -> None:
    last = style.write_below(ax, f"{style.text(name, 24)}:", row, va="bottom")
    after: dict[str, Any] = {"textcoords": "offset points", "va": "bottom", "fontsize": 8.5}
    for level, shade in key.items():
        last = ax.annotate("■", (1, 0), (7, 0), xycoords=last, color=shade, **after)
        last = ax.annotate(style.text(level, max(8, 60 // len(key))), (1, 0), (1, 0), xycoords=last, **after)


@shared_parameters
def score_heatmap(
    adata: AnnData,
    features: Sequence[str] | None = None,
    *,
    use: str = "faime",
    groupby: str | None = None,
    tracks: Sequence[str] = (),
    ax: Axes | None = None,
) -> Axes:
    """Gene-set scores, z-scored by set; by default of the 25 most variable sets.

    Samples are sorted within their group.

    Parameters
    ----------
    adata
        {adata}
    features
        The sets to draw, in this order.
    use
        The table of ``obsm`` that holds the scores.
    groupby
        {groupby}
    tracks
        Columns of ``obs``, of groups or of numbers, to show as strips over the samples. White is a missing value.
    ax
        {ax}

    Examples
    --------
    .. plot::

        adata = aml.datasets.simulate_cohort()
        aml.tl.faime(adata, aml.datasets.simulate_gene_sets(14))
        aml.pl.score_heatmap(adata, groupby="group", tracks=["sex", "age"])
    """
    check_anndata(adata)
    check_variables(adata, groupby, *as_list(tracks))
    if features is not None:
        features = as_list(features)
    tracks = as_list(tracks)
    table = selected(adata, use, features)
    groups = style.groups_of(adata, groupby)
    table = table[table.std().nlargest(25).index] if features is None else table
    z = (table - table.mean()) / table.std().replace(0, np.nan)
    left, _, right = np.linalg.svd(z.fillna(0), full_matrices=False)
    order = np.lexsort((left[:, 0], groups.codes))
    ax = style.axes(adata, ax, (9, 1.5 + 0.2 * min(table.shape[1], 40) + 0.4 * len(tracks)))
    draw_heatmap(ax, z.iloc[order, np.argsort(right[0]) if features is None else slice(None)].T, "z-score", 2.5)
    style.sample_ticks(ax, adata.obs_names[order], groups[order])
    draw_tracks(ax, adata, tracks, order)
    footnote(ax, n_drawn(table.iloc[:, 0]))
    return style.label_axes(ax, "Samples")
