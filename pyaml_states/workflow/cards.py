"""One card per sample, the same for the cohort's own and for new ones. Each model says what its rows are."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core import store
from .._core.types import Array
from ..reference import MIN_SAMPLES, Reference, place
from ..tl._shared import Entry, Model, Risk, Row, Shares, out_of_reach
from . import diagnosis
from .card_content import (
    Cards,
    Chart,
    Line,
    span_text,
)
from .names import heading
from .wording import listed

MAX_CARDS = 10_000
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
        spread = span_text(row, *row.scale * np.interp([5, 95], known["percentile"], known["value"]))
    return Line(row, np.where(trusted, percentiles[row.column], np.nan), spread, doubts, trusted)


def _doubts(entry: Entry, outside: Array) -> list[str]:
    doubted = np.zeros(len(outside), dtype=bool) if entry.doubted is None else entry.doubted
    return np.select([outside, doubted], ["Unreliable: out of range.", f"Unreliable. {entry.doubt}"], "").tolist()
