"""The room that a table's column needs, from its text alone. report.css fits the table by that."""

import math
from collections.abc import Sequence
from typing import Any

LONG_WORD = 14  # characters; a longer word, such as a sample's name, may be broken
PADDING = 1.4
_CAPITAL = 1.2  # the widths of characters against a digit's, in a wide font and with a little to spare
_SMALL = 0.9
_OTHER = 1.05


def room(title: str, cells: Sequence[str], *, numeric: bool) -> dict[str, Any]:
    """The column's least width, in digits, and the classes of its cells."""
    classes = ["number"] if numeric else []
    longest = max(map(len, cells), default=0)
    words = [_longest_word(title), _longest_word(" ".join(cells))]
    if max(map(len, words)) > LONG_WORD:
        classes.append("breakable")
    # For a stacked table, in which each cell stands under its own title.
    if longest > 40 or not title:
        classes.append("long")
    elif longest > 12:
        classes.append("medium")
    width = max(min(_width(word), LONG_WORD * _CAPITAL) for word in words)
    return {"width": math.ceil(width + PADDING), "classes": " ".join(classes)}


def _longest_word(text: str) -> str:
    return max(text.split(), key=len, default="")


def _width(word: str) -> float:
    n_capitals = sum(map(str.isupper, word))
    n_small = sum(map(str.islower, word))
    return _CAPITAL * n_capitals + _SMALL * n_small + _OTHER * (len(word) - n_capitals - n_small)
