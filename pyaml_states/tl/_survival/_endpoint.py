"""What an outcome's columns say that it is, and whether it treats a rival event as censoring."""

import re
from typing import Any

from anndata import AnnData

from ..._clinical import obs
from ..._core.errors import format_names, warn
from .._shared.covariates import words

OVERALL = "overall survival"
_BY_NAME = {
    "efs|event free": "event-free survival",
    "rfs|dfs|lfs|(relapse|disease|leuka?emia) free": "relapse-free survival",
    "pfs|progression free": "progression-free survival",
    "relapsed?|recurrence": "freedom from relapse",
    "os|overall|vital|death": OVERALL,
}
_DEATH = "dead|deaths?|died|deceased|nrm|trm|mortality"
_CENSORING = "0|no|none|false|alive|living|lost|ltfu|free|remission|cr|ccr|censor(ed|ing)?"


def says(text: str, pattern: str) -> bool:
    """Whether the text has one of these whole words or phrases, however it parts its words."""
    return re.search(rf"\b({pattern})\b", " ".join(words(text))) is not None


def endpoint_name(time: obs.Time, event: str) -> str:
    """Such as "event-free survival", or "" if the names do not say."""
    names = " ".join(map(str, [event, *obs.time_names(time)]))
    return next((name for pattern, name in _BY_NAME.items() if says(names, pattern)), "")


def censored_rivals(adata: AnnData, event: str, event_value: Any) -> list[str]:
    """The statuses that count as censored, but look like events of another kind: a death, or the 2 of 0, 1 and 2."""
    if event_value is None:
        return []
    status = obs.factor(adata, event)
    counted = status[obs.in_levels(status, event_value, event)].unique()
    others = [level for level in status.categories if level not in counted]
    deaths = [level for level in others if says(level, _DEATH)]
    if len(others) == 1 or any(says(level, _DEATH) for level in counted):
        return deaths  # nothing but another death rules out a death
    return [level for level in others if level in deaths or not says(level, _CENSORING)]


def rivals_text(rivals: list[str], event: str) -> str:
    return (
        f"{format_names(rivals)} in {event!r} would count as censored, as if the event could still follow, which "
        "overstates its chance. If that rules the event out, use cumulative_incidence (--competing); else count it as "
        "an event too, or recode the column as 0 and 1."
    )


def warn_of_rivals(adata: AnnData, event: str, event_value: Any) -> None:
    if rivals := censored_rivals(adata, event, event_value):
        warn(f"These Kaplan–Meier curves may mislead: {rivals_text(rivals, event)}")
