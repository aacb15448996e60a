"""A line on each term that is no single step's. A page explains those that it uses."""

import re
from collections.abc import Iterable, Mapping

from ..tl._survival import MEANINGS
from .step import Term

_TERMS = (
    *((title, re.escape(title), MEANINGS[title]) for title in ("LSCA", "LSC17", "pLSC6", "APS", "LinClass-7")),
    ("RXA-GSP", "RXA-GSP", MEANINGS["RXA-GSP"]),
    ("Hazard ratio", "[Hh]azard ratios?", "How many times as fast events come. Above 1 is worse, and 1 is no effect."),
    ("Cox model", "Cox", "A regression for times to an event, which gives hazard ratios."),
    ("Concordance", "[Cc]oncordance", "How often the higher of two scores has the earlier event; 0.5 is chance."),
    ("AUC", "AUC|ROC", "Area under the ROC curve: how well a score parts two groups. 0.5 is chance, and 1 perfect."),
    ("Kaplan–Meier curve", "Kaplan–Meier", "The share still free of the event, allowing for unequal follow-up."),
    ("Censoring", "censor(ing|ed)", "Follow-up that ended before any event."),
    ("Log-rank test", "log-rank", "Whether survival curves differ more than chance would make them."),
    ("Corrected p", "corrected p", "A p-value that allows for all the findings that this run tested (Holm’s method)."),
    ("p", "p", "How often chance alone would give so strong a result, in this one test."),
    ("q", "q", "A p-value that allows for the other tests in its table, as a false discovery rate."),
    ("SD", "SD", "Standard deviation."),
    ("r, ρ", "r|ρ", "A correlation, from −1 to 1. ρ is of the ranks."),
    ("Principal component", r"[Pp]rincipal components?|PC\d", "One of the main directions in which expression varies."),
    ("Bootstrap", "bootstrap", "Drawing the cohort again from itself, to see how much a result would move."),
    ("Cross-validation", "cross-validat(ed|ion)|held-out", "Judging each patient by a fit to the others."),
    ("CPM, TPM, FPKM", "CPM|TPM|FPKM", "Units of expression, per million reads. TPM and FPKM allow for gene length."),
)  # fmt: skip


def terms_in(text: str, of_steps: Iterable[Term] = ()) -> dict[str, str]:
    terms = dict.fromkeys((*_TERMS, *of_steps))
    found = {term: meaning for term, pattern, meaning in terms if re.search(rf"(?<!\w)({pattern})(?!\w)", text)}
    return in_order(found)


def in_order(found: Mapping[str, str]) -> dict[str, str]:
    return dict(sorted(found.items(), key=lambda item: item[0].casefold()))
