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
    labelled: Any = (),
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
    """Places at distances like those along the links. Unlinked parts count as a few steps apart, to stay in view."""
    import networkx

    paths = dict(networkx.shortest_path_length(network))
    apart = 1 + max([1, *(max(lengths.values()) for lengths in paths.values())]) / 2
    distances = {a: {b: paths[a].get(b, apart) for b in network} for a in network}
    return networkx.kamada_kawai_layout(network, dist=distances)
