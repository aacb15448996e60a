import io

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from pyaml_states.workflow.pictures import png


def both(draw):
    """The pixels of our image, and of matplotlib's own."""
    figures = [Figure((2.1, 1.7), dpi=130) for _ in range(2)]
    for figure in figures:
        draw(figure)
    canvas = FigureCanvasAgg(figures[1])
    canvas.draw()
    content = png(figures[0])
    Image.open(io.BytesIO(content)).verify()
    return np.asarray(Image.open(io.BytesIO(content))), np.asarray(canvas.buffer_rgba())


def test_all_but_text_is_the_same_to_the_pixel():
    values = np.random.default_rng(0).random((9, 7))
    ours, theirs = both(lambda figure: figure.add_subplot(xticks=[], yticks=[]).imshow(values))
    np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("text", ["Hazard (gy)", "−0.25", "_Éj", " λ1", "two\nlines", "$x^2$"])
@pytest.mark.parametrize("look", [{"rotation": 45}, {}, {"rotation": 90}, {"alpha": 0.5}, {"ha": "right", "size": 7}])
def test_text_lies_within_a_pixel_of_matplotlibs(text, look):
    found = []
    for pixels in both(lambda figure: figure.text(0.43, 0.31, text, color="#D55E00", **look)):
        ink = 255.0 - pixels[..., :3]
        blue = ink[..., 2]
        found.append((ink.sum(axis=(0, 1)), (np.indices(blue.shape) * blue).sum(axis=(1, 2)) / blue.sum()))
    (our_ink, our_centre), (their_ink, their_centre) = found
    np.testing.assert_allclose(our_ink, their_ink, rtol=0.03)
    # matplotlib 3.10 itself sets upright text a pixel off.
    np.testing.assert_allclose(our_centre, their_centre, atol=1 if matplotlib.__version_info__ >= (3, 11) else 2)
