"""Reading the data back from a plot, without rendering it."""

import re

import numpy as np
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.text import Text

from tests.helpers import close

RED = "#d55e00"
BLUE = "#0072b2"
GREY = "#999999"


def draw(plot, *arguments, **options):
    ax = Figure().add_subplot()
    assert plot(*arguments, ax=ax, **options) is ax
    assert_true_alone(ax)
    return ax


def assert_true_alone(ax):
    """Every plot gives its n, and says of a p or q that it shows whether that is corrected."""
    assert re.search(r"n = [1-9]|One sample", footnote(ax))
    words = " ".join(text.get_text() for text in ax.findobj(Text))
    if re.search(r"\bp [=<≤]|log10 p", words):
        assert "uncorrected" in words
    if re.search(r"\bq [=<≤]", words):
        assert re.search(r"\bcorrected", words)


def same(actual, expected, atol=1e-9):
    assert np.shape(actual) == np.shape(expected)
    assert np.isfinite(np.asarray(expected, dtype=float)).any()
    close(actual, expected, atol, 1e-7)


def xy(x, y):
    return np.column_stack([np.asarray(x, dtype=float), np.asarray(y, dtype=float)])


def scatters(ax):
    return [item for item in ax.collections if isinstance(item, PathCollection)]


def points(ax, i=0):
    return np.asarray(scatters(ax)[i].get_offsets())


def point_colours(ax, i=0):
    return np.array([to_hex(shade) for shade in scatters(ax)[i].get_facecolors()])


def links(ax):
    return [item for item in ax.collections if isinstance(item, LineCollection)]


def segments(ax, i=0):
    return np.array(links(ax)[i].get_segments())


def linked(ax, names):
    """The pairs of nodes that a network's lines join, in order, given the nodes' names."""
    at = {tuple(place): name for place, name in zip(points(ax), names, strict=True)}
    return [frozenset((at[tuple(start)], at[tuple(end)])) for start, end in segments(ax)]


def band(collection, x):
    """The bottom and top of a filled band at one of its corners."""
    corners = collection.get_paths()[0].vertices
    heights = corners[np.isclose(corners[:, 0], x), 1]
    return heights.min(), heights.max()


def image(ax, i=0):
    return np.ma.filled(ax.images[i].get_array().astype(float), np.nan)


def texts(ax):
    return [text.get_text() for text in ax.texts if text.get_gid() != "footnote"]


def footnote(ax):
    found = [text.get_text() for text in ax.texts if text.get_gid() == "footnote"]
    assert len(found) == 1, "A plot gives its n in one call of pl._footnote.footnote"
    return found[0].replace("\n", " ")


def ticks(axis):
    return [text.get_text() for text in axis.get_ticklabels()]


def legend(ax):
    """Each label with its colour."""
    box = ax.get_legend()
    return {
        text.get_text(): to_hex(handle.get_color()) for text, handle in zip(box.texts, box.legend_handles, strict=True)
    }


def assert_coloured_by(ax, groups, i=0):
    assert point_colours(ax, i).tolist() == [legend(ax)[group] for group in groups]


def log_cpm(adata):
    counts = adata.to_df().astype(float)
    return np.log2(1e6 * counts.div(counts.sum(axis=1), axis=0) + 1)
