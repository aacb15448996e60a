"""A figure as a PNG image. A report has dozens, and most of their cost is text and compression."""

import struct
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from isal import isal_zlib
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg, get_hinting_flag
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font

from .._core.types import Array


def png(figure: Figure) -> bytes:
    canvas = _Canvas(figure)
    canvas.draw()
    return _encoded(np.asarray(canvas.buffer_rgba()))


class _Canvas(FigureCanvasAgg):
    def __init__(self, figure: Figure) -> None:
        super().__init__(figure)
        self.renderer = _Renderer(*self.get_width_height(), figure.dpi)

    def get_renderer(self) -> RendererAgg:
        return self.renderer


class _Renderer(RendererAgg):
    """Sets each text once for all figures, where matplotlib would set it to measure it and again to draw it."""

    def get_text_width_height_descent(self, s: str, prop: FontProperties, ismath: Any) -> tuple[float, float, float]:
        line = self._line(s, prop, ismath)
        return super().get_text_width_height_descent(s, prop, ismath) if line is None else line.size

    def draw_text(
        self,
        gc: Any,
        x: float,
        y: float,
        s: str,
        prop: FontProperties,
        angle: float,
        ismath: Any = False,
        mtext: Any = None,
    ) -> None:
        *colour, opacity = gc.get_rgb()
        line = self._line(s, prop, ismath)
        if line is None or angle not in (0, 90) or opacity < 1:
            super().draw_text(gc, x, y, s, prop, angle, ismath, mtext)
            return
        ink = line.ink
        left = x + line.left
        bottom = self.height - y + line.bottom
        if angle:
            ink = np.rot90(ink)
            left = x - line.bottom - len(line.ink)
            bottom = self.height - y + line.left
        image = np.empty((*ink.shape, 4), np.uint8)
        image[..., :3] = np.round(255 * np.array(colour))
        image[..., 3] = ink
        self.draw_image(gc, round(left), round(bottom), image[::-1])

    def _line(self, text: str, prop: FontProperties, ismath: Any) -> "_Line | None":
        return None if ismath else _set_line(text, findfont(prop), prop.get_size_in_points(), self.dpi)


@dataclass(frozen=True)
class _Line:
    """In pixels."""

    ink: Array
    size: tuple[float, float, float]  # width, height and descent
    left: float  # the ink's corner, from the start of the baseline
    bottom: float


@lru_cache(maxsize=2048)
def _set_line(text: str, font_file: str, points: float, dpi: float) -> _Line | None:
    """None if the text needs a glyph from another font."""
    font = get_font(font_file)
    if not text.strip() or not all(font.get_char_index(ord(letter)) for letter in text):
        return None
    font.clear()
    font.set_size(points, dpi)
    font.set_text(text, 0, flags=get_hinting_flag())
    font.draw_glyphs_to_bitmap()
    ink = np.array(font.get_image())
    width, height = np.divide(font.get_width_height(), 64)  # FreeType counts in 64ths
    descent = font.get_descent() / 64
    return _Line(ink, (width, height, descent), font.get_bitmap_offset()[0] / 64, height - descent + 1 - len(ink))


def _encoded(pixels: Array) -> bytes:
    """Without filters, which gain nothing on flat colours. Pillow's file is as large, and takes 20 times as long."""
    height, width, _ = pixels.shape
    rows = np.pad(pixels.reshape(height, -1), ((0, 0), (1, 0)))  # each starts with its filter, 0
    chunks = [
        b"IHDR" + struct.pack(">II5B", width, height, 8, 6, 0, 0, 0),  # 8 bits each of R, G, B and A
        b"IDAT" + isal_zlib.compress(rows, 2),
        b"IEND",
    ]
    framed = [struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", isal_zlib.crc32(chunk)) for chunk in chunks]
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)
