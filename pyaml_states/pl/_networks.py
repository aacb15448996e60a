"""Drawing a network, for the plots that have one."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from . import _style as style


def draw_network(
    ax: Axes,
    places: Mapping[str, Any],
    edges: list[tuple[str, str]],
    *,
    edge_style: dict[str, Any],
    labelled: Any,
    **node_style: Any,
) -> Any:
    ax.add_collection(LineCollection([(places[a], places[b]) for a, b in edges], zorder=1, **edge_style))
    x, y = np.array(list(places.values())).reshape(-1, 2).T
    nodes = ax.scatter(x, y, zorder=2, edgecolors="white", linewidths=0.5, **node_style)
    for name in labelled:
        ax.annotate(style.text(name, 24), places[name], (0, 6), textcoords="offset points", ha="center", fontsize=7)
    ax.margins(0.1)
    ax.set_axis_off()
    return nodes


def spring(network: Any) -> dict[str, Any]:
    import networkx

    return networkx.spring_layout(network, k=2.5 / np.sqrt(max(len(network), 1)), iterations=200, seed=0)
