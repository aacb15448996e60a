"""The line under a plot that keeps it true when it is taken alone: its n, its endpoint, and what its p allows for."""

import textwrap
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from ..tl._survival import stored_endpoint
from . import _style as style

GID = "footnote"
UNCORRECTED = "p-values are uncorrected"
_LINE = 88  # characters


def footnote(ax: Axes, *facts: str) -> None:
    """Under the horizontal axis, and under any text that the plot has written there."""
    lines = textwrap.wrap("; ".join(filter(None, facts)), _LINE, break_on_hyphens=False)
    ax.annotate(
        "\n".join(style.text(line, _LINE) for line in lines),
        (0, 0),
        (0, -6),
        xycoords=partial(_with_labels, ax),
        textcoords="offset points",
        va="top",
        fontsize=style.SMALL,
        color=style.QUIET,
        annotation_clip=False,
        gid=GID,
    )


def _with_labels(ax: Axes, renderer: Any) -> Bbox:
    texts = [text for text in ax.texts if text.get_gid() == style.BELOW]
    boxes = [ax.bbox, *(text.get_window_extent(renderer) for text in texts)]
    if ax.axison:  # an axis's label lies beyond its tick labels, even if it is empty
        left = ax.yaxis.label.get_window_extent(renderer).x0
        bottom = ax.xaxis.label.get_window_extent(renderer).y0
        boxes.append(Bbox.from_bounds(left, bottom, 0, 0))
    return Bbox.union(boxes)


def n_of(n: Any, noun: str = "samples") -> str:
    return f"n = {n:,.0f} {noun}"


def n_drawn(*columns: Any) -> str:
    """The samples that have a value in each of the columns."""
    return n_of(np.all([pd.notna(np.asarray(column)) for column in columns], axis=0).sum())


def n_used(adata: AnnData, call: Mapping[str, Any]) -> str:
    """The samples that a stored call rests on."""
    return n_of(len(call["params"].get("rows", adata.obs_names)))


def n_with_events(table: pd.DataFrame) -> str:
    """A table's rows can be models of their own, on other samples."""
    spans = []
    for name in ("n", "n_events"):
        ends = dict.fromkeys([table[name].min(), table[name].max()])
        spans.append(" to ".join(f"{end:,.0f}" for end in ends))
    return f"n = {spans[0]}, {spans[1]} {'event' if spans[1] == '1' else 'events'}"


def endpoint(adata: AnnData, call: Mapping[str, Any]) -> str:
    return f"endpoint: {stored_endpoint(adata, call['params'])}"
