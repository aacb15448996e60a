"""The report: one HTML file that needs nothing else."""

from collections import ChainMap
from collections.abc import Sequence
from typing import Any, get_args

from .. import get
from .._core import store
from . import blocks, glossary, overview, sample_table, summary
from .card_form import card_context, card_form
from .names import Names
from .pages import TEMPLATES
from .step import Analysis, Chapter, Outcome
from .steps import STEPS
from .wording import p_text


def render(
    analysis: Analysis,
    outcomes: list[Outcome],
    *,
    title: str = "",
    reference: str = "",
    links: Sequence[tuple[str, str]] = (),
    card_files: Sequence[tuple[str, str]] = (),
) -> str:
    """Without outcomes, it is the page of new samples. That links to each sample's file.

    ``reference`` says which cohort new samples were placed in. ``links`` are related pages, as titles and addresses.
    """
    adata = analysis.adata
    names = Names(adata, analysis.markers, analysis.words)
    shown = sorted((outcome for outcome in outcomes if outcome.status != "skipped"), key=_position)
    headlines = summary.headlines(analysis, shown, names)
    scores = summary.scores(analysis, headlines)
    openings = {outcome.title: summary.of_step(outcome, headlines) for outcome in shown}
    words = {outcome.title: _words(outcome, openings[outcome.title]) for outcome in shown}
    terms = [term for step in (*STEPS, *(outcome.step for outcome in shown)) for term in step.terms]
    used = {step: glossary.terms_in(text, terms) for step, text in words.items()}
    return TEMPLATES.get_template("report.html").render(
        title=title or ("Time series report" if analysis.options.is_time_series else "AML cohort report"),
        source=analysis.source,
        is_series=analysis.options.is_time_series,
        endpoint=analysis.endpoint if analysis.options.time and outcomes else "",
        facts=overview.facts(analysis),
        checks=overview.checks(analysis, outcomes),
        headlines=headlines,
        openings=openings,
        identity=summary.identity(analysis, outcomes),
        scores=scores,
        believe=summary.which_scores(scores, of_reference=not outcomes),
        chapters=_chapters(shown),
        skipped=[outcome for outcome in outcomes if outcome.status == "skipped"],
        terms=used,
        glossary=glossary.in_order(ChainMap(*used.values())),
        methods=get.methods(adata, list(store.results(adata).values())),
        samples=_samples(analysis),
        reference=reference,
        links=links,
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


def _words(outcome: Outcome, headlines: list[summary.Headline]) -> str:
    """All the text of a step's section, in which the glossary looks for its terms."""
    texts = [f"{one.sentence} {one.evidence} {one.detail}" for one in headlines]
    texts.append(outcome.methods)
    for block in outcome.blocks:
        texts += [block.get("text", ""), block.get("caption", ""), *(block.get("labels") or [])]
        for column in block.get("columns", []):
            texts += [column["title"], *column["cells"]]
    return " ".join(texts)
