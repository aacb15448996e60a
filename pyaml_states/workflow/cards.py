"""One card per sample, the same for the cohort's own and for new ones. Each model says what its rows are."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from anndata import AnnData

from .._clinical import obs
from .._core import store
from .._core.types import Array
from ..reference import MIN_SAMPLES, Reference, place
from ..tl._shared import Entry, Model, Row, Shares, Skill, out_of_reach
from . import diagnosis
from .card_content import (
    Cards,
    Chart,
    Line,
    span_text,
)
from .names import heading, in_words
from .wording import count, listed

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
_RESULTS = {  # by the key under which run stores each
    "surprisal": "surprisal analysis (barcode and free energy)",
    "gsva": "GSVA scores",
    "faime": "FAIME scores",
    "lasso": "trained score",
    "rxa_gsp": "RXA-GSP score",
    "survival_probability": "chances of survival",
    "state_space": "disease axis",
    "critical_points": "landmarks on the axis",
    "time_to_leukemia": "time to leukaemia",
}


def reference_name(reference: Reference, where: str) -> str:
    """``where`` is what the user calls it."""
    name = f"{where} ({reference.name})" if reference.name else where
    return f"{name}: {_size(reference.n_samples, reference.n_patients)}"


def _size(n_samples: int, n_subjects: int | None) -> str:
    if n_subjects in (None, n_samples):
        return count(n_samples, "sample")
    return f"{count(n_samples, 'sample')} of {count(n_subjects or 0, 'subject')}"


def lacking_text(reference: Reference) -> str:
    """Which of the cohort's results a reference cannot give, if any."""
    if not reference.left_out:
        return ""
    text = f"This reference lacks the cohort’s {listed(_RESULTS.get(key, key) for key in reference.left_out)}."
    if not reference.private:
        text += " The cohort’s own lab can give predict its results folder, which has every model."
    return text


def of_reference(adata: AnnData, reference: Reference, cohort: str) -> Cards:
    """For samples that the reference has been applied to. ``cohort`` is its :func:`reference_name`."""
    made = make(adata, reference.models, reference.distributions, reference.n_samples, reference.summaries)
    repeats = reference.n_patients not in (None, reference.n_samples)
    return replace(made, cohort=f"Reference: {cohort}", has_repeats=repeats, lacking=lacking_text(reference))


def of_cohort(made: Cards, adata: AnnData, source: str) -> Cards:
    """For a cohort's own samples."""
    if adata.n_obs == 1:
        return made
    codes = obs.subjects(adata, None, obs.mask(adata, None))[1]
    n_subjects = None if codes is None else int(codes.max()) + 1
    cohort = f"Cohort: {source}, {_size(adata.n_obs, n_subjects)}"
    return replace(made, cohort=cohort, has_repeats=n_subjects is not None)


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
    made = replace(made, flags=diagnosis.flags(adata), passed=diagnosis.passed(adata), not_aml=lineages)
    made = replace(made, contradictions=diagnosis.contradictions(adata))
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


def which_to_believe(scores: Sequence[tuple[str, Skill]], where: str = "the cohort") -> str:
    """Sentences on the scores that were tested, each given with its title: alone, and beyond the clinical factors."""
    first = scores[0][1]
    endpoint = first.endpoint or "the outcome"
    proven = [title for title, skill in scores if skill.beats_chance]
    others = [title for title, _ in scores if title not in proven]
    text = f"No score on its own was shown to predict {endpoint} in {where}."
    if proven:
        text = f"Taken alone, {listed(proven)} predicted {endpoint} better than chance in {where}"
        if others:
            text += f"; {listed(others)} {'was' if len(others) == 1 else 'were'} not shown to"
        text += "."
    if first.adds is None:
        return text
    if adding := [title for title, skill in scores if skill.adds]:
        return f"{text} {listed(adding)} added to {factors_text(first)}."
    nothing = "It was not" if len(scores) == 1 else "None was"
    return f"{text} {nothing} shown to add to {factors_text(first)}."


def factors_text(skill: Skill) -> str:
    return listed(map(in_words, skill.factors)) or "the clinical factors"


def skill_words(skill: Skill | None, prognostic: bool = True) -> str:
    if skill is not None and skill.beats_chance:
        return "Predicts"
    if skill is None and prognostic:
        return "Not tested"
    return "Not shown to predict"


def adds_words(skill: Skill) -> str:
    if skill.adds is None:
        return ""
    return "Adds" if skill.adds else "Not shown to add"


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
    skill = source.risk and source.risk.skill
    ignored = f", without {factors_text(skill)}" if skill and skill.factors else ""
    meaning = f"From the {source.label} alone{ignored}. {row.meaning}"
    warning = f"{row.warning} {source.warning}".strip()
    if skill and not skill.beats_chance:
        warning += f" The {source.label} was not shown to predict in the cohort."
    return replace(row, meaning=meaning, warning=warning.strip())


def _line(row: Row, percentiles: pd.DataFrame, points: Mapping[str, pd.DataFrame], outside: Array) -> Line:
    doubts = _doubts(row, outside)
    trusted = (np.array(doubts) == "") & ~pd.isna(row.values)
    if row.column not in percentiles:
        return Line(row, None, "", doubts, trusted)
    if row.part == "composition":  # its remark is a place among other patients, which would read as a second answer
        row = replace(row, remarks=None)
    spread = ""
    if len(known := points.get(row.column, pd.DataFrame())):
        spread = span_text(row, *row.scale * np.interp([5, 95], known["percentile"], known["value"]))
    return Line(row, np.where(trusted, percentiles[row.column], np.nan), spread, doubts, trusted)


def _doubts(entry: Entry, outside: Array) -> list[str]:
    doubted = np.zeros(len(outside), dtype=bool) if entry.doubted is None else entry.doubted
    return np.select([outside, doubted], ["Unreliable: out of range.", f"Unreliable. {entry.doubt}"], "").tolist()
