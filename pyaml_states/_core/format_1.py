"""What a call that was stored in format 1 lacks."""

from collections.abc import Mapping
from typing import Any

# Format 1 did not record the name from which a call's columns are built: it is in the first that the call wrote.
_NAMED_BY = {
    "deconvolve": ("obsm", ""),
    "state_space": ("obs", "_x"),
    "critical_points": ("obs", "_label"),
    "surprisal": ("varm", ""),
    **dict.fromkeys(("score", "rxa_gsp", "sample_ccc", "pam", "time_to_leukemia"), ("obs", "")),
    **dict.fromkeys(("faime", "gsva", "ssgsea"), ("obsm", "")),
}


def upgrade(call: Any, calls: Mapping[str, Any]) -> None:
    """In place. ``calls`` are all of the cohort's, oldest first."""
    tool = call["tool"]
    params = call["params"]
    call["former_statistics"] = True  # its intervals and tests are not those that today's tools give
    if "name" not in call and tool in _NAMED_BY:
        slot, ending = _NAMED_BY[tool]
        call["name"] = str(call["slots"][slot][0]).removesuffix(ending)
    if tool in ("differential", "state_events"):
        params.setdefault("legacy", True)
    elif tool == "score":
        call["trained_here"] = bool(call.get("trained_here") or call.get("n_trained"))
    elif tool == "state_space":
        # An untested axis was marked as separated.
        call["table"]["separation"] = call["table"]["separated"].map({True: "separated", False: "not separated"})
    elif tool == "fit_dynamics":
        # Every arm had wells, the last of which was leukaemia, and was never left again.
        params["model"] = "wells"
        params["recovers"] = False
        table = call["table"]
        last_point = table.filter(regex=r"^c\d$").astype(float).ffill(axis=1).iloc[:, -1]
        table["threshold"] = last_point.where(table["alpha"].notna())
    elif tool == "time_to_leukemia":
        # The fit was named only if the user had named it, and else it was the latest.
        fits = [key for key, fit in calls.items() if fit["tool"] == "fit_dynamics" and fit["order"] < call["order"]]
        params.setdefault("key", fits[-1] if fits else "")
