"""How a model did beside simple guesses in left-out subjects, in the words of the report and the cards."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ._series import ALL

BASELINES = {
    "kaplan_meier": "the other subjects’ Kaplan–Meier median",
    "straight_line": "a straight line",
    "last_value": "its last value before dosing",
    "others_mean": "the other subjects’ mean path",
}


def of_arm(call: Mapping[str, Any]) -> str:
    """Words for the arm that a validation was of, where the study has arms."""
    group = call["params"].get("group", ALL)
    return "" if group == ALL else f" of the arm {group}"


def against_guesses(error: float, guesses: Mapping[str, float]) -> str:
    """Such as "worse than a straight line (1.18)". The model is called better only if it beats every guess."""
    known = {name: own for name, own in guesses.items() if not np.isnan(own)}
    outcome = "worse than"
    shown = [name for name in known if known[name] < error]
    if not shown:
        outcome = "no better than"
        shown = [name for name in known if known[name] == error]
    if not shown:
        outcome = "better than"
        shown = list(known)
    return f"{outcome} " + " and ".join(f"{BASELINES[name]} ({known[name]:.3g})" for name in shown)
