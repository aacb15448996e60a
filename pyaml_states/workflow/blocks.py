"""A step's text, figures and tables, as the report's template takes them."""

import base64
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._core.labels import original
from .._core.types import Array
from ..tl._shared import value_text
from .findings import P_VALUES
from .names import Names, heading
from .step import Figure, Table
from .widths import room
from .wording import p_number, ratio_number

MAX_ROWS = 60
_HEADINGS = {
    "n": "n",
    "r": "r",
    "z": "z",
    "c1": "c1",
    "c2": "c2",
    "c3": "c3",
    "hr": "Hazard ratio",
    "p_value": "p, uncorrected",
    "p_value_calibrated": "Calibrated p",
    "p_value_textbook": "Textbook p",
    "q_value": "q, corrected",
    "n_events": "Events",
    "n_genes": "Genes",
    "n_subjects": "Subjects",
    "n_deaths": "Deaths",
    "n_at_risk": "At risk",
    "se": "Standard error",
    "coef": "Weight",
    "auc": "AUC",
    "ccc": "CCC",
    "ccc_degree_only": "CCC from link totals",
    "ccc_norm": "Normalised CCC",
    "log2_fc": "log2 fold change",
    "brier_null": "Brier score without a model",
    "x": "Place on the axis",
}
_NAME_LIST = re.compile(r" \(((?:'[^']*', ){2,}'[^']*'(?: and \d+ more)?)\)")
_ESTIMATES = ("hr", "concordance", "auc", "difference", "estimate", "gain", "incidence", "brier")


def prepare(block: str | Figure | Table, names: Names) -> dict[str, Any]:
    if isinstance(block, str):
        return {"kind": "text", "text": names(block), "folded": False}
    if isinstance(block, Table):
        block = _with_test_in_caption(block)
    content = _figure(block, names) if isinstance(block, Figure) else _table(block, names)
    return {"caption": names(block.caption), "folded": block.folded} | content


def _figure(block: Figure, names: Names) -> dict[str, Any]:
    from .pictures import size_of, svg  # here, since predict draws nothing, and starts sooner without matplotlib

    width, height = (round(96 * inches) for inches in size_of(block))
    image = base64.b64encode(svg(block, names).encode()).decode()
    return {"kind": "figure", "svg": image, "width": width, "height": height}


def _table(block: Table, names: Names) -> dict[str, Any]:
    frame = _without_repeated_p(block.frame.head(MAX_ROWS))
    limits = _limits(frame)
    merged = {name for pair in limits.values() for name in pair}
    columns = []
    for name, values in frame.items():
        if name in merged:
            continue
        title = _HEADINGS.get(name) or heading(names.label(original(name)))
        if name in limits:
            title += f" ({block.level:.0%} interval)"
        if values.dtype.kind in "fiu":
            content = _numbers(name, frame[[name, *limits.get(name, ())]].to_numpy(float, na_value=np.nan))
        else:
            content = {"numeric": False, "cells": [_cell(cell, names) for cell in values], "intervals": []}
        texts = [*content["cells"], *(text.replace(" ", ".") for text in content["intervals"])]  # each is one word
        columns.append({"title": title, **content, **room(title, texts, numeric=content["numeric"])})
    labelled = not pd.api.types.is_integer_dtype(frame.index) or frame.index.name is not None
    labels = [names.label(original(label)) for label in frame.index] if labelled else []
    label_room = room("Name", labels, numeric=False)
    return {
        "kind": "table",
        "columns": columns,
        "corner": heading(names.label(str(frame.index.name or "name"))),
        "labels": labels,
        "label_classes": label_room["classes"],
        "width": label_room["width"] * labelled + sum(column["width"] for column in columns),
        "n_rows": len(frame),
        "n_total": len(block.frame),
    }


def _with_test_in_caption(block: Table) -> Table:
    """A test is named once if every row has the same."""
    if "test" not in block.frame or block.frame["test"].nunique(dropna=False) != 1:
        return block
    caption = f"{block.caption.removesuffix('.')}. Test: {block.frame['test'].iloc[0]}"
    return replace(block, caption=caption, frame=block.frame.drop(columns="test"))


def _without_repeated_p(frame: pd.DataFrame) -> pd.DataFrame:
    """A second p-value is shown only if it reads differently in some row."""
    for name in frame.columns.intersection(P_VALUES[1:]):
        both = frame[["p_value", name]].dropna().to_numpy(float)
        if all(p_number(first) == p_number(second) for first, second in both):
            frame = frame.drop(columns=name)
    return frame


def _limits(frame: pd.DataFrame) -> dict[Any, tuple[str, str]]:
    """Each estimate that has an interval, and the columns of its limits."""
    found = {name: (f"{name}_low", f"{name}_high") for name in frame if {f"{name}_low", f"{name}_high"} <= {*frame}}
    if {"ci_low", "ci_high"} <= {*frame}:
        before = [name for name in frame.columns[: frame.columns.get_loc("ci_low")] if name != "se"]
        if owners := [name for name in before if name in _ESTIMATES] or before:
            found[owners[-1]] = ("ci_low", "ci_high")
    return {name: pair for name, pair in found.items() if frame[name].dtype.kind in "fiu"}


def _numbers(name: Any, table: Array) -> dict[str, Any]:
    """``table`` has the estimates, and perhaps their limits."""
    sizes = np.abs(table[np.isfinite(table)])
    style = _style(name, sizes)
    if style is value_text:  # rounding error around a true 0
        table = np.where(np.abs(table) < 1e-12 * sizes.max(), 0, table)

    def text(number: float) -> str:
        if np.isnan(number):
            return "–"
        return style(number).replace("-", "−") if np.isfinite(number) else value_text(number)

    intervals = ["" if np.isnan(limits).all() else f"({' to '.join(map(text, limits))})" for limits in table[:, 1:]]
    return {"numeric": True, "cells": [text(number) for number in table[:, 0]], "intervals": intervals}


def _style(name: Any, sizes: Array) -> Callable[[float], str]:
    """One for a whole column, so that its digits line up."""
    if name in (*P_VALUES, "q_value"):
        return p_number
    if name == "hr":
        return ratio_number
    if (sizes == sizes.round()).all():
        return "{:z,.0f}".format
    return "{:z.3f}".format if 0.01 <= sizes.max() <= 1 else value_text


def split_note(note: str) -> tuple[str, str]:
    """A note without its long lists of names, and those lists."""
    return _NAME_LIST.sub("", note), "; ".join(_NAME_LIST.findall(note))


def _cell(cell: Any, names: Names) -> str:
    if isinstance(cell, list | tuple):
        return ", ".join(map(str, cell))
    if pd.isna(cell):
        return "–"
    if isinstance(cell, bool | np.bool_):
        return "yes" if cell else "no"
    return value_text(float(cell)) if isinstance(cell, float | np.floating) else names.label(original(cell))
