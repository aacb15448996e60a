from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

from pyaml_states.pl import _style as style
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
