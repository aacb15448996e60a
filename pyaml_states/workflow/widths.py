"""The room that a table's column needs, from its text alone. report.css fits the table by that."""

import re
from collections.abc import Sequence
from typing import Any

# All widths are in digits, with a little to spare.
MAX_WORD = 18  # a longer word, such as a sample's name, may be broken
BROKEN_WORD = 15  # as in report.css
PADDING = 1.3
UPRIGHT_TITLE = 4  # a title of two lines that is turned on its side
_NARROW = re.compile(r"[ijlftrI.,:;()/-]")
_WIDE = re.compile(r"[A-HJ-Zmw%−<>]")


def room(title: str, cells: Sequence[str], *, numeric: bool) -> dict[str, Any]:
    """The column's least width, with its title level and upright, and the classes of its cells."""
    classes = ["number"] if numeric else []
    title_width = _widest_word(title)
    cell_width = _widest_word(" ".join(cells))
    width = upright_width = max(title_width, cell_width)
    if title_width > MAX_WORD or (cell_width > MAX_WORD and not numeric):
        classes.append("breakable")
        width = upright_width = BROKEN_WORD
    elif numeric:
        upright_width = max(UPRIGHT_TITLE, cell_width)
    # In a stacked table, where each cell stands under its own title, these get more of the line.
    longest = max(map(len, cells), default=0)
    if longest > 40 or not title:
        classes.append("long")
        width = upright_width = max(width, MAX_WORD)  # a sentence does not read at one word a line
    elif longest > 12:
        classes.append("medium")
    return {
        "width": round(width + PADDING, 1),
        "upright_width": round(upright_width + PADDING, 1),
        "classes": " ".join(classes),
    }


def _widest_word(text: str) -> float:
    words = sorted(set(text.split()), key=len)[-20:]  # the widest is among the longest
    widths = [1.04 * len(word) - 0.42 * len(_NARROW.findall(word)) + 0.2 * len(_WIDE.findall(word)) for word in words]
    return max(widths, default=0)
