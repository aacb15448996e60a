"""A card as a form, which each sample's values fill."""

from typing import Any

from . import sample_table
from .cards import PARTS, estimate_text, skill_words
from .pages import Form, imprint
from .step import Analysis


def card_form(analysis: Analysis, template: str) -> Form:
    return Form(template, subtitles=sample_table.subtitles(analysis), **card_context(analysis))


def card_context(analysis: Analysis) -> dict[str, Any]:
    return {
        "cards": analysis.cards,
        "part_titles": PARTS,
        "skill_words": skill_words,
        "estimate_text": estimate_text,
        **imprint(analysis.adata),
    }
