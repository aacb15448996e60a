from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

from pyaml_states.pl import _style as style
from pyaml_states.pl._footnote import footnote
from pyaml_states.pl._fractions import stack
from pyaml_states.workflow.names import Names
from pyaml_states.workflow.pictures import svg
from pyaml_states.workflow.step import Figure

CROWD = np.random.default_rng(0).dirichlet(np.ones(15), 5000)


def drawn(draw):
    return svg(Figure("A caption", draw), Names(AnnData(), {}))


def test_text_stays_text():
    labels = ["</text><script>alert(1)</script>", "a & $b$", "bell\x07x"]
    with pytest.warns(UserWarning, match="Glyph 7"):
        image = ElementTree.fromstring(drawn(lambda ax: style.ticks(ax, "y", labels)))
    texts = [text.text for text in image.iter("{http://www.w3.org/2000/svg}text")]
    assert texts[-3:] == [*labels[:2], "bell x"]


@pytest.mark.parametrize(
    "draw",
    [
        lambda ax: [ax.scatter(*part.T) for part in np.split(CROWD[:, :2], 10)],
        lambda ax: ax.plot(CROWD[:, 0], CROWD[:, 1], "|"),
        lambda ax: ax.vlines(np.arange(5000), 0, CROWD[:, 0]),
        lambda ax: stack(ax, pd.DataFrame(CROWD), style.colours(15)),
    ],
)
def test_thousands_of_samples_keep_a_figure_small(draw):
    assert len(drawn(draw)) < 500_000


def test_an_axis_multiplier_is_not_under_the_title():
    image = ElementTree.fromstring(drawn(lambda ax: style.label_axes(ax, title="A title").plot([0, 3e7])))
    styles = {text.text: text.get("style") for text in image.iter("{http://www.w3.org/2000/svg}text")}
    assert "text-anchor: end" in styles["1e7"] and "text-anchor: start" in styles["A title"]


def test_long_labels_a_legend_and_the_footnote_stay_inside_the_figure():
    plots = []

    def draw(ax):
        ax.imshow(np.eye(3), aspect="auto")
        style.ticks(ax, "y", ["W" * 20, "b", "c"])
        style.ticks(ax, "x", ["a long name for a group"] * 3)
        style.legend(ax, ["a long name for a level"], [style.RED])
        style.write_below(ax, "A key", 0)
        footnote(ax, "n = 3 samples", "a long remark " * 9)
        plots.append(style.label_axes(ax, "Across", "Up", "A title"))

    drawn(draw)
    (ax,) = plots
    ax.figure.draw_without_rendering()
    extent = ax.get_tightbbox()
    assert (extent.min >= 0).all() and (extent.max <= ax.figure.bbox.max).all()
    key, note = (text.get_window_extent() for text in ax.texts)
    assert note.y1 < key.y0
