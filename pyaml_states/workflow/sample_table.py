"""The table of samples, as the columns from which the page's script draws it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._clinical import obs
from .._core.labels import original
from .._core.types import Array
from ..tl._shared import Row, value_text
from .card_content import Cards, Chart, Line
from .names import heading, in_words, result_columns
from .pages import packed
from .step import Analysis
from .widths import room

MAX_CLINICAL_COLUMNS = 300
RELIABILITY = "Reliability"


@dataclass(frozen=True)
class Column:
    title: str
    group: str
    texts: list[str]
    numbers: Array | None = None  # to sort, filter and export by
    shown: bool = False
    doubted: Array | None = None
    limits: tuple["Column", ...] = ()  # of its interval, which the export puts beside it

    def for_page(self) -> dict[str, Any]:
        found: dict[str, Any] = {"title": self.title, "group": self.group, "shown": self.shown, **packed(self.texts)}
        found |= room(self.title, found["levels"], numeric=self.numbers is not None)
        found["limits"] = [limit.for_page() for limit in self.limits]
        if self.numbers is not None:
            # JSON has no infinity; the script reads it from text.
            special = {np.inf: "Infinity", -np.inf: "-Infinity"}
            found["numbers"] = [None if x != x else special.get(x, x) for x in self.numbers.tolist()]
        if self.doubted is not None:
            found["doubted"] = np.flatnonzero(self.doubted).tolist()
        return found


def identity(analysis: Analysis) -> dict[str, str]:
    """The columns that say whose sample it is, by what the pages call them."""
    adata = analysis.adata
    options = analysis.options
    found = {
        "Subject": options.subject or obs.with_role(adata, "patient"),
        "Visit": options.timepoint or obs.with_role(adata, "visit"),
    }
    columns = {title: name for title, name in found.items() if name and name in adata.obs}
    if options.timepoint and not obs.VISIT.fullmatch(obs.words(options.timepoint)):
        columns[f"Visit ({obs.named_unit(options.timepoint) or in_words(options.timepoint)})"] = columns.pop("Visit")
    for name in (options.group, options.state):
        if name and name in adata.obs and name not in columns.values():
            columns.setdefault(heading(name), name)
    return columns


def texts(values: pd.Series) -> list[str]:
    """A clinical column as the pages write it."""
    return _clinical(values, "", "").texts


def columns(analysis: Analysis) -> list[dict[str, Any]]:
    adata = analysis.adata
    known = identity(analysis)
    found = [Column("Sample", "Sample", adata.obs_names.tolist(), shown=True)]
    found += [_clinical(adata.obs[name], title, "Sample", shown=True) for title, name in known.items()]
    if analysis.cards:
        found += _results(analysis.cards)
    used = result_columns(adata) | set(known.values())
    others = [name for name in adata.obs if name not in used][:MAX_CLINICAL_COLUMNS]
    found += [_clinical(adata.obs[name], heading(name), "Clinical") for name in others]
    taken: set[str] = set()
    return [column.for_page() | {"title": _free(column.title, taken)} for column in found]


def _free(title: str, taken: set[str]) -> str:
    while title in taken:
        title += " (clinical)"
    taken.add(title)
    return title


def _results(cards: Cards) -> Iterator[Column]:
    yield Column(RELIABILITY, "Sample", cards.reliability, shown=True)
    if any(cards.flags):
        yield Column("Flags", "Sample", cards.flags)
    for part, lines in cards.parts.items():
        for line in lines:
            yield from _of_line(line)
        if part == "scores" and len(cards.scores) > 1:
            yield _votes(cards.scores)
    for chart in cards.charts:
        yield from _of_chart(chart)


def _of_line(line: Line) -> Iterator[Column]:
    row = line.row
    title = f"{row.label} ({row.unit})" if row.unit else row.label
    name = row.risk.title if row.risk else row.label
    by_place = row.risk is not None and line.percentiles is not None  # a score's own value says little
    numbers = None if row.values.dtype == object else _rounded(row.values)
    doubted = ~line.trusted & ~pd.isna(row.values)
    yield Column(title, "Results", line.texts, numbers, row.listed and not by_place, doubted, _limits(row, title))
    if line.percentiles is not None:
        shown = row.listed and by_place
        yield Column(f"{name} percentile", "Results", line.places, line.percentiles.round(5), shown, doubted)
    if line.halves:
        yield Column(f"{name} half", "Results", line.halves, doubted=doubted)


def _limits(row: Row, title: str) -> tuple[Column, ...]:
    if row.limits is None:
        return ()
    found = []
    for side, values in zip(("lower", "upper"), row.limits, strict=True):
        texts = [row.style(value) if math.isinf(value) else "" for value in values.tolist()]  # the others are numbers
        found.append(Column(f"{title}, {side} {row.level:.0%} limit", "Results", texts, _rounded(values)))
    return tuple(found)


def _votes(scores: list[Line]) -> Column:
    halves = np.array([line.halves for line in scores])
    high = (halves == "higher-risk half").sum(axis=0)
    given = (halves != "").sum(axis=0)
    texts = [f"{own} of {total}" if total else "" for own, total in zip(high, given, strict=True)]
    return Column("Scores in the higher-risk half", "Results", texts, np.where(given > 0, high, np.nan), shown=True)


def _of_chart(chart: Chart) -> Iterator[Column]:
    shares = chart.shares
    doubted = np.array(chart.doubts) != ""
    if shares.listed:
        commonest = shares.table.fillna(0).idxmax(axis=1).where(shares.table.notna().any(axis=1), "")
        yield Column("Commonest cell type", "Results", commonest.tolist(), shown=True, doubted=doubted)
    for bars in chart.groups.values():
        for bar in bars:
            yield Column(f"{bar.name} (%)", shares.label, bar.texts, bar.percents.round(2), doubted=doubted)


def _clinical(values: pd.Series, title: str, group: str, shown: bool = False) -> Column:
    codes, levels = pd.factorize(values)
    is_number = values.dtype.kind in "iuf"
    texts = np.array([*(_given_number(level) if is_number else original(level) for level in levels), ""], dtype=object)
    numbers = values.to_numpy(float, na_value=np.nan) if is_number else None
    return Column(title, group, texts[codes].tolist(), numbers, shown)


def _given_number(value: float) -> str:
    """As it was written, unless it is a computed one with endless digits."""
    if float(value).is_integer():
        return f"{int(value)}".replace("-", "−")
    text = f"{value:.7g}"
    return text.replace("-", "−") if float(text) == value and "e" not in text else value_text(value)


def _rounded(values: Array) -> Array:
    return np.array([float(f"{value:.6g}") for value in values.tolist()])
