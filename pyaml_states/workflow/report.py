"""The report: one HTML file that needs nothing else."""

import re
from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, get_args

import pandas as pd
from anndata import AnnData

from .._core import store
from . import blocks, findings, glossary, overview, sample_table
from .card_form import card_context, card_form
from .cards import best_first, which_to_believe
from .names import Names
from .pages import TEMPLATES
from .step import Analysis, Chapter, Outcome
from .steps import STEPS
from .wording import listed, p_text

_EVIDENCE = re.compile(r"(.*) \(((?:n = |corrected p |could not be tested)[^()]*)\)\.", re.S)


@dataclass(frozen=True)
class Headline:
    sentence: str
    evidence: str  # its n and corrected p
    detail: str
    kind: str  # holds, unclear or described
    caution: str
    step: str
    anchor: str


def render(
    analysis: Analysis,
    outcomes: list[Outcome],
    *,
    title: str = "",
    validation: str = "",
    card_files: Sequence[tuple[str, str]] = (),
) -> str:
    """Without outcomes, it is the page of new samples. That links to each sample's file, and to any validation."""
    adata = analysis.adata
    names = Names(adata, analysis.markers, analysis.words)
    shown = sorted((outcome for outcome in outcomes if outcome.status != "skipped"), key=_position)
    headlines = _headlines(adata.uns["findings"]["table"], shown, names) if outcomes else []
    words = {outcome.title: _words(outcome, headlines) for outcome in shown}
    terms = [term for step in (*STEPS, *(outcome.step for outcome in shown)) for term in step.terms]
    used = {step: glossary.terms_in(text, terms) for step, text in words.items()}
    return TEMPLATES.get_template("report.html").render(
        title=title or ("Time series report" if analysis.options.timepoint else "AML cohort report"),
        source=analysis.source,
        # The main results of a time series and of a validation have no p-value.
        describes=bool(analysis.options.timepoint) or analysis.cards is None,
        facts=overview.facts(analysis),
        checks=overview.checks(analysis, outcomes),
        headlines=headlines,
        scores=best_first(analysis.cards) if analysis.cards and outcomes else [],
        which_to_believe=which_to_believe,
        chapters=_chapters(shown),
        skipped=[outcome for outcome in outcomes if outcome.status == "skipped"],
        terms=used,
        glossary=glossary.in_order(ChainMap(*used.values())),
        methods=[*(outcome.methods for outcome in outcomes if outcome.methods), _software(adata)],
        samples=_samples(analysis),
        validation=validation,
        card_files=card_files,
        names=names,
        p_text=p_text,
        notes=_notes(shown, names),
        **card_context(analysis),
    )


def _samples(analysis: Analysis) -> dict[str, Any] | None:
    if analysis.cards is None:
        return None
    form = card_form(analysis, "card.html")
    return {
        "columns": sample_table.columns(analysis),
        "card": {"pieces": form.pieces, "blanks": form.blanks},
        "simulated": bool(store.noted(analysis.adata, "simulated")),
    }


def _notes(outcomes: list[Outcome], names: Names) -> dict[str, list[tuple[str, str]]]:
    """Each step's notes. One that several steps give stands with the first."""
    first = {note: outcome.title for outcome in reversed(outcomes) for note in outcome.notes}
    return {
        outcome.title: [blocks.split_note(names.note(note)) for note in outcome.notes if first[note] == outcome.title]
        for outcome in outcomes
    }


def _position(outcome: Outcome) -> tuple[int, int]:
    return get_args(Chapter).index(outcome.step.chapter), outcome.step.rank


def _chapters(outcomes: list[Outcome]) -> dict[str, list[Outcome]]:
    chapters: dict[str, list[Outcome]] = {}
    for outcome in outcomes:
        chapters.setdefault(outcome.step.chapter, []).append(outcome)
    return chapters


def _headlines(table: pd.DataFrame, outcomes: list[Outcome], names: Names) -> list[Headline]:
    return [
        Headline(
            *_split(_with_minus(names(row.headline))),
            detail=_with_minus(names(_detail(row, table["p_value"].count()))),
            kind=_kind(row),
            caution=names(row.caution),
            step=outcome.title,
            anchor=outcome.anchor,
        )
        for outcome in outcomes
        for row in table[table["step"] == outcome.title].itertuples()
    ]


def _with_minus(text: str) -> str:
    """A line can break after a hyphen, and leave a number without its sign."""
    return re.sub(r"(?<=[ (])-(?=\d)", "−", text)


def _split(headline: str) -> tuple[str, str]:
    found = _EVIDENCE.fullmatch(headline)
    return (f"{found[1]}.", found[2]) if found else (headline, "")


def _detail(row: Any, n_tests: int) -> str:
    detail = row.text.removeprefix(row.headline).removesuffix(row.caution)
    if not row.holds and row.p_uncorrected < findings.LEVEL:  # else a small p in a figure would seem to contradict it
        detail += f" Uncorrected, {p_text(row.p_uncorrected)}: among {n_tests} tested findings, chance could give that."
    return detail.strip()


def _kind(row: Any) -> str:
    if row.holds:
        return "holds"
    return "described" if pd.isna(row.p_value) else "unclear"


def _words(outcome: Outcome, headlines: list[Headline]) -> str:
    """All the text of a step's section, in which the glossary looks for its terms."""
    texts = [f"{one.sentence} {one.evidence} {one.detail}" for one in headlines if one.step == outcome.title]
    texts.append(outcome.methods)
    for block in outcome.blocks:
        texts += [block.get("text", ""), block.get("caption", ""), *(block.get("labels") or [])]
        for column in block.get("columns", []):
            texts += [column["title"], *column["cells"]]
    return " ".join(texts)


def _software(adata: AnnData) -> str:
    versions = dict(store.python_versions())
    for call in store.results(adata).values():
        versions |= call["versions"]
    own = versions.pop("pyaml_states")
    others = listed(f"{name} {version}" for name, version in versions.items())
    return f"Analyses used pyaml_states {own}, with {others.replace('python', 'Python')}."
