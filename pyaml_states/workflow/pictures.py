"""A step's figure as an SVG image. The browser draws it, which is quicker for us, and sharp at any size."""

import io
import re
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure as Canvas
from matplotlib.text import Text
from matplotlib.ticker import AutoLocator, FixedLocator
from matplotlib.transforms import Bbox

from .names import Names
from .step import Figure

DPI = 130  # of the parts that are pixels
MAX_WIDTH = 8  # inches; a wider figure would be shrunk on paper, and its text with it
MARGIN = (0.14, 0.05)  # inches. At the sides there is room for a reader whose font is wider than the one measured
MAX_SHAPES = 600
MAX_VERTICES = 20_000
_SETTINGS: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "",  # the same figure gives the same file
    "axes.titley": 1.0,  # nothing stands above the axes, and looking for it is slow
    "figure.autolayout": False,  # whatever the user's own settings are
    "figure.constrained_layout.use": False,
    "font.sans-serif": ["DejaVu Sans", "Arial"],
}
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class _Fitted(Canvas):
    """A figure that makes room for its labels as it is drawn.

    matplotlib's layout engines measure everything twice, and with a renderer of their own.
    """

    def draw(self, renderer: Any) -> None:
        extents = [ax.get_tightbbox(renderer, for_layout_only=True) for ax in self.axes]
        outer = Bbox.union([extent for extent in extents if extent is not None])
        inner = Bbox.union([ax.bbox for ax in self.axes])
        margin = np.array(MARGIN) * self.dpi
        before, after = np.abs(outer.get_points() - inner.get_points()) + margin
        # The plot keeps a fifth of the figure, however long its labels are.
        left, bottom = np.minimum(before / self.bbox.size, 0.7)
        right, top = np.maximum(1 - after / self.bbox.size, (left + 0.2, bottom + 0.2))
        self.subplots_adjust(left, bottom, right, top)
        super().draw(renderer)


def size_of(block: Figure) -> tuple[float, float]:
    """In inches, with room for the footnote."""
    width, height = block.size
    return min(width, MAX_WIDTH), height + 0.25


def svg(block: Figure, names: Names) -> str:
    image = io.StringIO()
    with rc_context(_SETTINGS):
        canvas = _Fitted(size_of(block), dpi=DPI)
        block.draw(ax=canvas.add_subplot())
        for ax in canvas.axes:
            _reword(ax, names)
            _rasterize_crowds(ax)
            _spare_work(ax)
            ax.yaxis.OFFSETTEXTPAD = 7  # points, to clear the top tick's label
            ax.yaxis.get_offset_text().set_horizontalalignment("right")  # else "1e6" would lie under the title
        FigureCanvasSVG(canvas).print_svg(image, metadata={"Date": None})  # savefig would draw it twice
    return _NOT_XML.sub(" ", image.getvalue())


def _spare_work(ax: Axes) -> None:
    """Ticks are the dearest part of most plots, and measuring a spine makes them all again."""
    for spine in ax.spines.values():
        spine.set_in_layout(False)
    for axis in (ax.xaxis, ax.yaxis):
        locator = axis.get_major_locator()
        if isinstance(locator, AutoLocator):
            locator.set_params(nbins=7, steps=[1, 2, 5, 10])  # fixed, so that the ticks stay as they were measured


def _rasterize_crowds(ax: Axes) -> None:
    """So that the page stays small for thousands of samples."""
    groups: list[Any] = [part for part in ax.collections if not part.get_rasterized()]
    n_shapes = sum(max(len(part.get_offsets()), len(part.get_paths())) for part in groups)
    n_shapes += sum(np.size(line.get_xdata()) if line.get_marker() != "None" else 1 for line in ax.lines)
    n_vertices = sum(len(path.vertices) for part in groups for path in part.get_paths())
    if n_shapes > MAX_SHAPES or n_vertices > MAX_VERTICES:
        for part in (*groups, *ax.lines):
            part.set_rasterized(True)


def _reword(ax: Any, names: Names) -> None:
    for axis in (ax.xaxis, ax.yaxis):
        if isinstance(axis.get_major_locator(), FixedLocator):  # its labels are made anew at each drawing
            labels = axis.get_major_formatter().format_ticks(axis.get_majorticklocs())
            if (words := [names.label(label) for label in labels]) != labels:
                axis.set_ticklabels(words)
    texts = [ax.xaxis.label, ax.yaxis.label, *(child for child in ax.get_children() if isinstance(child, Text))]
    if legend := ax.get_legend():
        texts += [legend.get_title(), *legend.get_texts()]
    for text in texts:
        text.set_text(names.label(text.get_text()))
