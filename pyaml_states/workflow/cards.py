"""One card per sample, the same for the cohort's own and for new ones. Each model says what its rows are."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core import store
from .._core.types import Array
from ..reference import MIN_SAMPLES, Reference, place
from ..tl._shared.card import Entry, Risk, Row, Shares, out_of_reach, percent_text
from ..tl._shared.model import Model
from . import diagnosis
from .names import heading
from .step import listed

MAX_CARDS = 10_000
RELIABLE = "reliable"
UNCHECKED = "not checked"
NOT_PLACED = "not placed"
OUT_OF_RANGE = "out of range"
NOT_AML = "not AML"
FLAGGED = "flagged"
ALIGNED = (
    "The samples were aligned to the reference. That assumes a like mix of patients, and makes each result depend on "
    "the other samples."
)
SAME_PIPELINE = (
    "Percentiles and halves hold only for a sample that was taken, sequenced and counted as the cohort’s were. Another "
    "laboratory’s samples can all be shifted, and one sample cannot show that."
)
NEAR_EDGE = "It is less like the cohort than nearly all the cohort’s own samples are, as another laboratory’s often is."
OTHER_UNIT = "It is in another unit than the cohort, so whether it is like the cohort could not be checked."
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
            "" if math.isnan(low) else f"{opening} {_span(self.row, low, high)}"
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
    cohort: str = ""  # which cohort a reference is
    flags: list[str] = field(default_factory=list)  # by sample: what its checks found
    not_aml: list[str] = field(default_factory=list)  # by sample: its lineage, if that rules out every AML result

    def without_results(self) -> "Cards":
        """For a page on which no sample is an AML."""
        lines = [line for line in self.lines if line.row.part == "identity"]
        return replace(self, lines=lines, charts=[], left_out=[], caveat="")

    @property
    def is_aml(self) -> list[str]:
        """By sample, a text that is empty where the AML results are hidden."""
        return ["" if lineage else "yes" for lineage in self.not_aml]

    @property
    def parts(self) -> dict[str, list[Line]]:
        found = {part: [line for line in self.lines if line.row.part == part] for part in PARTS}
        return {part: lines for part, lines in found.items() if lines or (part == "composition" and self.charts)}

    @property
    def scores(self) -> list[Line]:
        """Those that put samples into halves of risk."""
        return [line for line in self.lines if line.halves]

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
        """By sample, one sentence on whether the scores agree."""
        risks = [line.row.risk for line in self.scores if line.row.risk]
        patterns = list(zip(*(line.halves for line in self.scores), strict=True))
        sentences = {pattern: _verdict(risks, pattern) for pattern in set(patterns)}
        return [sentences[pattern] for pattern in patterns]


def of_reference(adata: AnnData, reference: Reference, where: str) -> Cards:
    """For samples that the reference has been applied to. ``where`` is what the user calls it."""
    made = make(adata, reference.models, reference.distributions, reference.n_samples, reference.summaries)
    size = f"{reference.n_samples:,} samples"
    if reference.n_patients not in (None, reference.n_samples):
        size += f" of {reference.n_patients:,} subjects"
    name = f"{where} ({reference.name})" if reference.name else where
    return replace(made, cohort=f"{name}: {size}")


def make(
    adata: AnnData,
    models: Mapping[str, Model],
    points: Mapping[str, pd.DataFrame],
    n_cohort: int,
    summaries: Mapping[str, pd.DataFrame] | None = None,
) -> Cards:
    """``points`` has the cohort's distribution of each marker, and ``summaries`` the form of it that may be printed."""
    applied = store.results(adata, "reference").get("reference", {})
    coverage = applied.get("coverage", pd.DataFrame())
    entries: list[Entry] = []
    missing: dict[str, list[str]] = {}
    for key, model in models.items():
        note = coverage["note"].get(key, "") if len(coverage) else ""
        if key in coverage.index and not coverage.loc[key, "applied"]:
            missing.setdefault(note, []).append(model.label)
        else:
            entries += [_approximate(entry, note) for entry in model.describe(adata)]
    outside = np.asarray(adata.obs["out_of_range_reason"] if len(coverage) else [""] * adata.n_obs, dtype=str)
    # For a sample that is no AML, that is the one reason to give.
    not_aml = diagnosis.not_aml(adata)
    outside = np.where(not_aml, "", outside)
    entries = [_withheld(entry, not_aml) for entry in entries]
    left_out = [
        f"{listed(labels)} {'is' if len(labels) == 1 else 'are'} not given: {note}." for note, labels in missing.items()
    ]
    if n_cohort < MIN_SAMPLES:
        points = {}
    unplaced = _unplaced(adata, (outside != "") | not_aml)
    percentiles = place(adata.obs, models.values(), points)
    if summaries is not None:
        percentiles = percentiles.round()  # the decimals say how far a value lies from two patients' own
    percentiles.loc[unplaced != ""] = np.nan
    rows = _told_apart([entry for entry in entries if isinstance(entry, Row)])
    printed = points if summaries is None else summaries
    lines = [_line(_with_source(row, rows), percentiles, printed, outside != "") for row in rows]
    # The built-in models need no cohort, so the reference's range does not bear on them.
    lines += [_line(row, pd.DataFrame(), {}, np.zeros_like(not_aml)) for row in diagnosis.card_rows(adata)]
    charts = [Chart(entry, _doubts(entry, outside != "")) for entry in entries if isinstance(entry, Shares)]
    charts.sort(key=lambda chart: not chart.shares.groups)  # the marrow's composition leads
    caveat = ""
    if applied and applied["params"].get("align"):
        caveat = ALIGNED
    elif applied and percentiles.notna().any(axis=None):
        caveat = SAME_PIPELINE
    names = adata.obs_names.tolist()
    placed = bool(len(coverage) and adata.n_vars)
    made = Cards(names, n_cohort, lines, charts, outside.tolist(), left_out, placed, caveat, unplaced.tolist())
    lineages = np.where(not_aml, adata.obs["lineage"] if not_aml.any() else "", "").tolist()
    made = replace(made, flags=diagnosis.flags(adata), not_aml=lineages)
    return made.without_results() if not_aml.all() else made


def _withheld(entry: Entry, samples: Array) -> Entry:
    """The entry with no value for these samples."""
    if not samples.any() or not isinstance(entry, Row | Shares):
        return entry

    def blank(values: Array) -> Array:
        return np.where(samples if values.ndim == 1 else samples[:, None], np.nan, values)

    doubted = None if entry.doubted is None else entry.doubted & ~samples
    limits = entry.limits and (blank(entry.limits[0]), blank(entry.limits[1]))
    if isinstance(entry, Row):
        return replace(entry, values=blank(entry.values), limits=limits, doubted=doubted)
    table = pd.DataFrame(blank(entry.table.to_numpy()), entry.table.index, entry.table.columns)
    return replace(entry, table=table, limits=limits or entry.limits, doubted=doubted)


def _unplaced(adata: AnnData, outside: Array) -> Array:
    far = out_of_reach(adata) & ~outside
    if not far.any():
        return np.full(adata.n_obs, "")
    return np.select([far & adata.obs["reference_distance"].isna(), far], [OTHER_UNIT, NEAR_EDGE], "")


def best_first(cards: Cards) -> list[Line]:
    """The scores that were tested against outcomes."""
    skills = {line: line.row.risk.skill for line in cards.lines if line.row.risk and line.row.risk.skill}
    return sorted(skills, key=lambda line: -skills[line].concordance[0])


def which_to_believe(scores: list[Line]) -> str:
    """One sentence on the scores that were tested."""
    risks = [line.row.risk for line in scores if line.row.risk]
    proven = [risk.title for risk in risks if risk.skill and risk.skill.beats_chance]
    others = [risk.title for risk in risks if risk.title not in proven]
    if not proven:
        return "No score was shown to predict the outcome in this cohort."
    text = f"Taken alone, {listed(proven)} predicted the outcome better than chance"
    return f"{text}; {listed(others)} {'was' if len(others) == 1 else 'were'} not shown to." if others else f"{text}."


def ordinal(percentile: float) -> str:
    if math.isnan(percentile):
        return ""
    number = round(percentile)
    if number in (0, 100):
        return ">99th" if number else "<1st"
    ending = "th" if number // 10 == 1 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{ending}"


def skill_words(risk: Risk) -> str:
    if risk.skill is not None and risk.skill.beats_chance:
        return "Better than chance"
    if risk.skill is None and risk.prognostic:
        return "Not tested"
    return "Not shown to predict"


def estimate_text(triple: Array, digits: int = 2) -> str:
    value, low, high = (f"{number:z.{digits}f}".replace("-", "−") for number in triple)
    return f"{value} ({low} to {high})"


def _approximate(entry: Entry, note: str) -> Entry:
    if not note:
        return entry
    return replace(entry, warning=f"{entry.warning} Approximate: {note}.".strip(), lacks_genes=True)


def _told_apart(rows: list[Row]) -> list[Row]:
    """Rows of one label, such as two scores with the user's own weights, take their columns' names."""
    counts = Counter(row.label for row in rows)
    return [_named(row) if counts[row.label] > 1 and row.column else row for row in rows]


def _named(row: Row) -> Row:
    name = heading(row.column)
    return replace(row, label=f"{row.label} ({name})", risk=row.risk and replace(row.risk, title=name))


def _with_source(row: Row, rows: list[Row]) -> Row:
    """A result of one other row names it, and shares its warning."""
    source = next((other for other in rows if row.source and other.column == row.source), None)
    if source is None:
        return row
    meaning = f"From the {source.label} alone. {row.meaning}"
    warning = f"{row.warning} {source.warning}".strip()
    if source.risk and source.risk.skill and not source.risk.skill.beats_chance:
        warning += f" The {source.label} was not shown to predict in the cohort."
    return replace(row, meaning=meaning, warning=warning.strip())


def _line(row: Row, percentiles: pd.DataFrame, points: Mapping[str, pd.DataFrame], outside: Array) -> Line:
    doubts = _doubts(row, outside)
    trusted = (np.array(doubts) == "") & ~pd.isna(row.values)
    if row.column not in percentiles:
        return Line(row, None, "", doubts, trusted)
    spread = ""
    if len(known := points.get(row.column, pd.DataFrame())):
        spread = _span(row, *row.scale * np.interp([5, 95], known["percentile"], known["value"]))
    return Line(row, np.where(trusted, percentiles[row.column], np.nan), spread, doubts, trusted)


def _doubts(entry: Entry, outside: Array) -> list[str]:
    doubted = np.zeros(len(outside), dtype=bool) if entry.doubted is None else entry.doubted
    return np.select([outside, doubted], ["Unreliable: out of range.", f"Unreliable. {entry.doubt}"], "").tolist()


def _span(row: Row, low: float, high: float) -> str:
    start = row.style(low)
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
    if len(higher) + len(lower) < 2:
        return ""
    if not (higher and lower):
        names = listed(risk.title for risk in higher + lower)
        return f"{names} agree: this sample is in the cohort’s {'higher' if higher else 'lower'}-risk half."
    verb = "puts" if len(higher) == 1 else "put"
    return (
        f"The scores disagree: {listed(risk.title for risk in higher)} {verb} this sample in the higher-risk half, and "
        f"{listed(risk.title for risk in lower)} in the lower{_whom_to_believe(higher, lower)}."
    )


def _whom_to_believe(higher: list[Risk], lower: list[Risk]) -> str:
    if not any(risk.skill for risk in higher + lower):
        return "; none was tested against outcomes in the cohort"
    up, down = ([risk.title for risk in side if risk.skill and risk.skill.beats_chance] for side in (higher, lower))
    if up and down:
        return "; scores on both sides predicted better than chance in the cohort, so the risk is unsettled"
    if up or down:
        return f"; only {listed(up or down)} predicted better than chance in the cohort"
    return "; none was shown to predict outcomes in the cohort"
