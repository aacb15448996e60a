"""A docstring's LaTeX as plain text, for R's help in the console."""

import re
from html.entities import html5

# Greek letters and most signs have the same name in LaTeX and in HTML. These do not, or should stay words.
_WORDS = {word: word for word in ("exp", "ln", "log", "max", "min")}
_SPELLINGS = _WORDS | {"mid": "|", "sqrt": "√", "left": "", "right": "", ",": ""}


def plain_formula(latex: str) -> str:
    """It knows symbols, subscripts and roots, so docstrings write a fraction with a slash."""
    text = re.sub(r"\\mathrm\{(\w+)\}", r"\1", latex)
    text = re.sub(r"\\([A-Za-z]+|,)", _symbol, text)
    text = re.sub(r"(?<=[_^])\{(\w+)\}", r"\1", text)
    return " ".join(text.replace("{", "(").replace("}", ")").split())


def _symbol(command: re.Match[str]) -> str:
    return _SPELLINGS.get(command[1], html5.get(f"{command[1]};", command[0]))
