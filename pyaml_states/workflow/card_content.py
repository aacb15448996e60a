"""What the cards hold: their lines and charts, and what those say of each sample."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from .._core.types import Array
from ..tl._shared import Entry, Risk, Row, Shares, Skill, percent_text
from .wording import listed

RELIABLE = "reliable"
UNCHECKED = "not checked"
NOT_PLACED = "not placed"
OUT_OF_RANGE = "out of range"
NOT_AML = "not AML"
FLAGGED = "flagged"
PARTS = {
    "identity": "What the sample is",
    "composition": "What is in the sample",
    "scores": "Risk scores",
    "survival": "Outlook",
    "state": "Disease state",
    "drugs": "Drug response in a laboratory assay",
    "other": "Other measures",
}


@dataclass(frozen=True, eq=False)
class Line:
    """A row in words. Each list has a text for each sample."""

    row: Row
    percentiles: Array | None  # missing where the result is in doubt
    spread: str  # of the cohort
    doubts: list[str]
    trusted: Array

    @cached_property
    def texts(self) -> list[str]:
        style = str if self.row.values.dtype == object else self.row.style
        known = ~pd.isna(self.row.values)
        return [style(value) if found else "" for value, found in zip(self.row.values.tolist(), known, strict=True)]

    @cached_property
    def intervals(self) -> list[str]:
        if self.row.limits is None:
            return []
        opening = f"{self.row.level:.0%} interval"
        return [
            "" if math.isnan(low) else f"{opening} {span_text(self.row, low, high)}"
            for low, high in zip(*self.row.limits, strict=True)
        ]

    @property
    def short_doubts(self) -> list[str]:
        """For a row whose reason stands under a later one."""
        return ["".join(doubt.partition(".")[:2]) for doubt in self.doubts]

    @property
    def remarks(self) -> list[str]:
        if self.row.remarks is None:
            return []
        return np.where(self.trusted, self.row.remarks, "").tolist()

    @cached_property
    def places(self) -> list[str]:
        return [] if self.percentiles is None else [ordinal(value) for value in self.percentiles.tolist()]

    @cached_property
    def positions(self) -> list[str]:
        return _whole(self.percentiles)

    @cached_property
    def halves(self) -> list[str]:
        risk = self.row.risk
        if risk is None or not risk.prognostic or self.percentiles is None:
            return []
        return np.where(
            ~np.isnan(self.percentiles), np.where(risk.high, "higher-risk half", "lower-risk half"), ""
        ).tolist()


@dataclass(frozen=True)
class Bar:
    name: str
    meaning: str
    percents: Array
    low: Array
    high: Array

    @cached_property
    def texts(self) -> list[str]:
        return ["" if math.isnan(value) else percent_text(value) for value in self.percents.tolist()]

    @cached_property
    def ends(self) -> list[list[str]]:
        """The bar's length, and its interval."""
        return [_whole(values) for values in (self.percents, self.low, self.high)]


@dataclass(frozen=True)
class Chart:
    shares: Shares
    doubts: list[str]

    @cached_property
    def groups(self) -> dict[str, list[Bar]]:
        table = self.shares.table
        low, high = self.shares.limits
        bars = [
            Bar(name, self.shares.meanings.get(name, ""), table.iloc[:, i].to_numpy(), low[:, i], high[:, i])
            for i, name in enumerate(table)
        ]
        if self.shares.groups:
            return {title: [bar for bar in bars if bar.name in names] for title, names in self.shares.groups.items()}
        return {"": bars}

    @property
    def has_intervals(self) -> bool:
        return not np.isnan(self.shares.limits[0]).all()


@dataclass(frozen=True)
class Cards:
    names: list[str]
    n_cohort: int
    lines: list[Line]
    charts: list[Chart]
    outside: list[str]  # by sample: why it is out of the reference's range
    left_out: list[str]
    placed: bool  # in a reference, which checks each sample's range
    caveat: str = ""  # for every result
    unplaced: list[str] = field(default_factory=list)  # by sample: why it gets no place in the cohort, though in range
    cohort: str = ""  # which cohort the samples are compared with
    has_repeats: bool = False  # it has several samples of some patients
    lacking: str = ""  # which of its results a reference does not give
    flags: list[str] = field(default_factory=list)  # by sample: what its checks found
    passed: list[str] = field(default_factory=list)  # by sample: the checks that were made, if none found anything
    contradictions: list[str] = field(default_factory=list)  # by sample: recorded genetics unlike its subtype
    not_aml: list[str] = field(default_factory=list)  # by sample: its lineage, if that rules out every AML result

    def without_results(self) -> "Cards":
        """For a page on which no sample is an AML."""
        lines = [line for line in self.lines if line.row.part == "identity"]
        return replace(self, lines=lines, charts=[], left_out=[], caveat="", lacking="")

    @property
    def is_aml(self) -> list[str]:
        """By sample, a text that is empty where the AML results are hidden."""
        return ["" if lineage else "yes" for lineage in self.not_aml]

    @property
    def parts(self) -> dict[str, list[Line]]:
        found = {part: [line for line in self.lines if line.row.part == part] for part in PARTS}
        return {part: lines for part, lines in found.items() if lines or (part == "composition" and self.charts)}

    @property
    def folded(self) -> list[Line]:
        """What was tested in the cohort and not borne out, and the measures that claim nothing."""
        parts = {"other"}
        if any(line.row.unproven for line in self.lines if line.row.part == "state"):
            parts.add("state")  # all of it rests on the axis
        return [line for line in self.lines if line.row.unproven or line.row.part in parts]

    @property
    def scores(self) -> list[Line]:
        """Those that put samples into halves of risk, and have not failed to predict."""
        return [line for line in self.lines if line.halves and not line.row.unproven]

    @property
    def skills(self) -> list[tuple[str, Skill]]:
        """Of the scores that were tested against outcomes, each with its title."""
        risks = [line.row.risk for line in self.lines if line.row.risk]
        return [(risk.title, risk.skill) for risk in risks if risk.skill]

    @cached_property
    def reliability(self) -> list[str]:
        """By sample: ``RELIABLE``, or what is not."""
        entries: list[Entry] = [*(line.row for line in self.lines), *(chart.shares for chart in self.charts)]
        causes: list[dict[str, None]] = [{} for _ in self.names]
        for entry in entries:
            for sample in np.flatnonzero(entry.doubted if entry.doubted is not None else []):
                causes[sample][_short_name(entry)] = None
        checked = self.placed or any(entry.doubted is not None for entry in entries)
        usual = RELIABLE if checked else UNCHECKED
        texts = [f"unreliable {listed(filter(None, found))}" if found else usual for found in causes]
        for position, reason in enumerate(self.unplaced):
            if reason and texts[position] == usual:
                texts[position] = NOT_PLACED
        # The later ones override.
        for label, reasons in ((FLAGGED, self.flags), (OUT_OF_RANGE, self.outside), (NOT_AML, self.not_aml)):
            texts = [label if reason else text for reason, text in zip(reasons, texts, strict=True)]
        return texts

    @cached_property
    def verdicts(self) -> list[str]:
        """By sample, one sentence on where those scores put it."""
        risks = [line.row.risk for line in self.scores if line.row.risk]
        patterns = list(zip(*(line.halves for line in self.scores), strict=True))
        sentences = {pattern: _verdict(risks, pattern) for pattern in set(patterns)}
        return [sentences[pattern] for pattern in patterns]


def ordinal(percentile: float) -> str:
    if math.isnan(percentile):
        return ""
    number = round(percentile)
    if number in (0, 100):
        return ">99th" if number else "<1st"
    ending = "th" if number // 10 == 1 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{ending}"


def span_text(row: Row, low: float, high: float) -> str:
    start = row.style(low)
    if low == 0 and start.isalpha():  # a time that is “reached”
        start = "0"
    end = row.style(high)
    if row.unit and end.endswith(f" {row.unit}"):
        start = start.removesuffix(f" {row.unit}")
    return f"{start} to {end}"


def _whole(values: Array | None) -> list[str]:
    if values is None:
        return []
    levels, codes = np.unique(values.round(), return_inverse=True)
    texts = ["" if math.isnan(level) else str(int(level)) for level in levels.tolist()]
    return np.array(texts, dtype=object)[codes].tolist()


def _short_name(entry: Entry) -> str:
    if isinstance(entry, Shares):
        return "composition" if entry.groups else "fractions"
    if isinstance(entry, Row) and entry.risk:
        return entry.risk.title
    return ""  # it follows from one of those


def _verdict(risks: list[Risk], halves: tuple[str, ...]) -> str:
    higher = [risk for risk, half in zip(risks, halves, strict=True) if half.startswith("higher")]
    lower = [risk for risk, half in zip(risks, halves, strict=True) if half.startswith("lower")]
    if not (higher or lower):
        return ""
    if not (higher and lower):
        names = listed(risk.title for risk in higher + lower)
        half = f"the cohort’s {'higher' if higher else 'lower'}-risk half"
        if len(higher + lower) == 1:
            return f"The {names} score puts this sample in {half}."
        return f"{names} agree: this sample is in {half}."
    verb = "puts" if len(higher) == 1 else "put"
    return (
        f"The scores disagree: {listed(risk.title for risk in higher)} {verb} this sample in the higher-risk half, and "
        f"{listed(risk.title for risk in lower)} in the lower."
    )
