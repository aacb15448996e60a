"""What an outcome is called, and whether it treats a rival event as censoring."""

from collections.abc import Mapping
from typing import Any

from anndata import AnnData

from ..._clinical import obs
from ..._core.errors import format_names, warn


def stored_endpoint(adata: AnnData, params: Mapping[str, Any]) -> str:
    """The name of a stored call's outcome, for a plot or a page. A name that is declared afterwards counts too."""
    return obs.endpoint_name(adata, params["time"], params["event"], params.get("event_value"))


def rivals_text(rivals: list[str], event: str) -> str:
    return (
        f"{format_names(rivals)} in {event!r} would count as censored, as if the event could still follow, which "
        "overstates its chance. If that rules the event out, use cumulative_incidence (--competing); else count it as "
        "an event too, or recode the column as 0 and 1."
    )


def warn_of_rivals(adata: AnnData, event: str, event_value: Any) -> None:
    if rivals := obs.censored_rivals(adata, event, event_value):
        warn(f"These Kaplan–Meier curves may mislead: {rivals_text(rivals, event)}")
