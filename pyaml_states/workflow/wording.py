"""Numbers and lists as a sentence has them."""

import pandas as pd

from .._core.text import listed as listed
from ..tl._shared import value_text


def p_number(p: float) -> str:
    if p < 1e-4:
        return "<0.0001"
    digits = 4 if f"{p:.2g}" == "0.05" else 2  # so that it shows on which side of 0.05 it lies
    return f"{p:.{digits}g}"


def p_text(p: float) -> str:
    return f"p = {p_number(p)}".replace("= <", "< ")


def ratio_number(ratio: float) -> str:
    return f"{ratio:.2f}" if 0.1 <= ratio < 10 else value_text(ratio)


def ratio_text(row: pd.Series) -> str:
    ratio, low, high = (ratio_number(row[name]) for name in ("hr", "ci_low", "ci_high"))
    return f"{ratio} (95% interval {low} to {high})"


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}" if n == 1 else f"{n:,} {noun}s"
