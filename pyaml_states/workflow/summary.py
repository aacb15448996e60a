"""The findings as the report shows them: each with one verdict, under the reader's question that it answers."""

import re
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from ..tl._shared import Skill
from ..tl._survival import MEANINGS, stored_skill
from ..tl._transition import clock_unit
from . import diagnosis, findings
from .cards import which_to_believe
from .names import Names
from .step import Analysis, Outcome
from .steps import dynamics
from .wording import count, listed, p_text

MAX_ARMS = 8
_EVIDENCE = re.compile(r"(.*) \(((?:n = |corrected p |could not be tested)[^()]*)\)\.", re.S)
_OF_IDENTITY = ("The leukaemia", "Composition")
_OF_DETAIL = ("Genes and networks", "Other results", "The data")


@dataclass(frozen=True)
class Headline:
    sentence: str
    evidence: str  # its n and corrected p
    detail: str
    kind: str  # holds, unclear or described
    caution: str
    step: str
    anchor: str
    question: str  # are, differs, predicts, or more
    claim: str
    column: str
    p_value: float

    def after(self, previous: "Headline | None") -> "Headline":
        """As it reads in a list, where a caution that was just given is not spelt out again."""
        if previous and self.caution and self.caution == previous.caution:
            return replace(self, caution="The same caution applies.")
        return self


@dataclass(frozen=True)
class Score:
    """A row of the table of what predicts. A reference's has no findings at hand, and so no p."""

    title: str
    meaning: str
    skill: Skill
    alone: Headline | None = None
    beyond: Headline | None = None


def headlines(analysis: Analysis, outcomes: list[Outcome], names: Names) -> list[Headline]:
    if not outcomes:
        return []
    table = analysis.adata.uns["findings"]["table"]
    n_tests = table["p_value"].count()
    found = []
    for outcome in outcomes:
        for row in table[table["step"] == outcome.title].itertuples():
            sentence, evidence = _split(_with_minus(names(row.headline)))
            headline = Headline(
                sentence,
                evidence,
                detail=_with_minus(names(_detail(row, n_tests))),
                kind=_kind(row),
                caution=names(row.caution),
                step=outcome.title,
                anchor=outcome.anchor,
                question=_question(outcome, row),
                claim=row.claim,
                column=row.column,
                p_value=row.p_value,
            )
            found.append(headline)
    return found


def of_step(outcome: Outcome, found: list[Headline]) -> list[Headline]:
    """What a section opens with: the verdicts of other steps that its figures show, and its own."""
    shown = [one for one in found if (one.claim, one.column) in outcome.illustrates]
    return shown + [one for one in found if one.step == outcome.title]


def _question(outcome: Outcome, row: Any) -> str:
    chapter = outcome.step.chapter
    if row.endpoint or chapter == "Outcome" or outcome.step is dynamics.STEP:
        return "predicts"
    if _kind(row) != "described":
        return "differs"
    if chapter in _OF_IDENTITY:
        return "are"
    return "more" if chapter in _OF_DETAIL else "differs"


def scores(analysis: Analysis, found: list[Headline]) -> list[Score]:
    """Those that were tested against outcomes, here or in a reference's cohort. Those that predicted come first."""
    claims = {(one.claim, one.column): one for one in found}
    rows = []
    for column, title in analysis.markers.items() if found else ():
        skill = stored_skill(analysis.adata, column)
        if skill and ("alone", column) in claims:
            title = title[:1].upper() + title[1:] if title.islower() else title
            meaning = MEANINGS.get(title, "")
            rows.append(Score(title, meaning, skill, claims["alone", column], claims.get(("beyond", column))))
    if analysis.cards and not found:
        for line in analysis.cards.lines:
            if line.row.risk and line.row.risk.skill:
                rows.append(Score(line.row.risk.title, line.row.meaning, line.row.risk.skill))
        rows.sort(key=lambda row: -row.skill.concordance[0])
    return sorted(rows, key=lambda row: not row.skill.beats_chance)


def which_scores(rows: list[Score], *, of_reference: bool) -> str:
    if not rows:
        return ""
    where = "the reference’s cohort" if of_reference else "these samples"
    return which_to_believe([(row.title, row.skill) for row in rows], where)


def identity(analysis: Analysis, outcomes: list[Outcome]) -> list[str]:
    """Sentences on the lineages, on the subtypes where no step describes them, and on the arms."""
    adata = analysis.adata
    sentences = []
    if diagnosis.has_run(adata, "check_samples"):
        sentences.append(f"The lineage is {_tally(adata.obs['lineage'])}.")
    if diagnosis.has_run(adata, "subtype") and not outcomes:
        sentences.append(f"By its expression, the subtype is {_tally(adata.obs['subtype'])}.")
    return sentences + _arms(analysis)


def _arms(analysis: Analysis) -> list[str]:
    """What each arm of a time series had, since its label may be a mere letter."""
    table = analysis.adata.obs
    subject = analysis.options.subject
    if not (analysis.options.group and subject in table and "time_to_leukemia_given" in table):
        return []
    sizes = table[subject].groupby(table["time_to_leukemia_given"], observed=True).nunique()
    sizes = sizes[sizes.index.str.startswith("arm ")]
    if len(sizes) > MAX_ARMS:  # each subject has its own dosing, which its cards give
        return []
    unit = clock_unit(str(analysis.options.timepoint))
    sentences = []
    for given, n in sizes.items():
        times = f" (in {unit})" if "dosed" in given else ""
        sentences.append(f"{given[:1].upper()}{given[1:]}{times}: {count(n, 'subject')}.")
    return sentences


def _tally(labels: pd.Series) -> str:
    counts = labels.value_counts()
    counts = counts[counts > 0]
    if len(counts) == 1:
        return f"{counts.index[0]} in every sample"
    return listed(f"{name} in {n:,}" for name, n in counts.items())


def _with_minus(text: str) -> str:
    """A line can break after a hyphen, and leave a number without its sign."""
    return re.sub(r"(?<=[ (])-(?=\d)", "−", text)


def _split(headline: str) -> tuple[str, str]:
    found = _EVIDENCE.fullmatch(headline)
    return (f"{found[1]}.", found[2]) if found else (headline, "")


def _detail(row: Any, n_tests: int) -> str:
    detail = row.text.removeprefix(row.headline).removesuffix(row.caution)
    if not row.holds and row.p_uncorrected < findings.LEVEL:  # else a small p in a figure would seem to contradict it
        detail += f" By itself it has {p_text(row.p_uncorrected)}, which chance could give among {n_tests} findings."
    return detail.strip()


def _kind(row: Any) -> str:
    if row.holds:
        return "holds"
    return "described" if pd.isna(row.p_value) else "unclear"
