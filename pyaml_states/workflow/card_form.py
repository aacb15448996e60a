"""A card as a form, which each sample's values fill."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from . import sample_table
from .card_content import PARTS
from .cards import estimate_text, skill_words
from .diagnosis import DRUGS_KEY
from .pages import Form, imprint
from .step import Analysis


def card_form(analysis: Analysis, template: str) -> Form:
    return Form(template, subtitles=sample_table.subtitles(analysis), **card_context(analysis))


def card_pages(analysis: Analysis) -> Iterator[str]:
    """Each sample's card, as a page of its own. That of a sample that is no AML has no trace of an AML result."""
    cards = analysis.cards
    if cards is None:
        return
    form = bare = card_form(analysis, "card_page.html")
    if any(cards.not_aml):
        bare = card_form(replace(analysis, cards=cards.without_results()), "card_page.html")
    for sample, lineage in enumerate(cards.not_aml):
        yield (bare if lineage else form).filled(sample)


def card_context(analysis: Analysis) -> dict[str, Any]:
    return {
        "cards": analysis.cards,
        "part_titles": PARTS,
        "drugs_key": DRUGS_KEY,
        "skill_words": skill_words,
        "estimate_text": estimate_text,
        **imprint(analysis.adata),
    }
