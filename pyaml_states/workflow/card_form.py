"""A card as a form, which each sample's values fill."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .._clinical import obs
from . import sample_table
from .card_content import PARTS
from .cards import adds_words, estimate_text, factors_text, skill_words, which_to_believe
from .diagnosis import DRUGS_KEY
from .names import heading
from .pages import Form, imprint
from .step import Analysis

MAX_HINTED = 4


def card_form(analysis: Analysis, template: str) -> Form:
    return Form(template, who=_who(analysis), later=_later(analysis), **card_context(analysis))


def _who(analysis: Analysis) -> dict[str, list[str]]:
    """What the clinical table says of each sample, under its own headings: whose it is, its tissue, and its risk."""
    adata = analysis.adata
    columns = sample_table.identity(analysis)
    # A name only decides whether a column is shown, never what it means.
    wanted = [
        name
        for name, (_, entry) in obs.record(adata).items()
        if entry.kind == "levels" and obs.ON_CARD.search(obs.words(name))
    ][:MAX_HINTED]
    wanted += [name for name in obs.parts(adata, *analysis.columns(analysis.options.covariates)) if name in adata.obs]
    for _, skill in analysis.cards.skills if analysis.cards else ():
        wanted += [name for name in skill.factors if name in adata.obs]
    for name in wanted:
        if name not in columns.values():
            columns.setdefault(heading(name), name)
    who = {}
    for title, name in columns.items():
        who[title] = [text or "not given" for text in sample_table.texts(adata.obs[name])]
    return who


def _later(analysis: Analysis) -> list[str]:
    """By sample, a text that is empty unless it is not the baseline sample, for which predictions were tested."""
    adata = analysis.adata
    if analysis.cards is None or not analysis.cards.skills:
        return []
    later = ~obs.first_samples(adata, obs.mask(adata, None))
    if visit := obs.with_role(adata, "visit"):  # a new patient's relapse comes without the baseline sample
        later |= [bool(obs.RELAPSE.search(obs.words(text))) for text in sample_table.texts(adata.obs[visit])]
    return np.where(later, "yes", "").tolist()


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
        "adds_words": adds_words,
        "skill_words": skill_words,
        "which_to_believe": which_to_believe,
        "factors_text": factors_text,
        "estimate_text": estimate_text,
        **imprint(analysis.adata),
    }
