"""Each departure from a textbook test, on a cohort that had no part in choosing it. Set no rule by these rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import pyaml_states as aml

from ..harness import Check
from . import _cached as cohorts
from . import comparisons, networks, states, survival
from .comparisons import WIDE_FEW

NAME = "Beat AML"
BEAT = partial(survival.Setting, NAME)
DEATHS = partial(survival.Setting, "Beat AML's deaths of disease")
check = partial(Check, planted_runs=50, quick=1)


def _of_groups(output: str, setting: str, trial: Callable[..., Any], effect: str) -> Check:
    return check("compare_groups", output, f"{NAME}, {setting}", partial(trial, source=cohorts.beataml), effect=effect)


def _of_outcomes(tool: str, of: str, trial: Callable[..., Any], setting: survival.Setting, effect: float) -> Check:
    return replace(survival.p_values(tool, trial, [(setting, effect)], of)[0], planted_runs=50)


_cox = partial(survival.regression, aml.tl.cox)
_fine_gray = partial(survival.regression, aml.tl.fine_gray)
_gray = partial(survival.groups, aml.tl.cumulative_incidence)
_paired = partial(survival.paired, partial(aml.tl.time_auc, at=12), BEAT((40,)))
_drift = partial(states.barrier, NAME, 150, 10)

CHECKS = [
    _of_outcomes("cox", "a gene", partial(_cox, "gene"), BEAT((12,), True), 1.6),
    _of_outcomes("cox", "a group", partial(_cox, "group"), BEAT((56, 4), True), 2.2),
    _of_outcomes("fine_gray", "a gene", partial(_fine_gray, "gene"), DEATHS((40,)), 1.1),
    _of_outcomes("added_value", "a gene", survival.added, BEAT((20,)), 1.6),
    _of_outcomes("logrank", "groups", partial(survival.groups, aml.tl.logrank), BEAT((56, 4)), 2.2),
    _of_outcomes("cumulative_incidence", "Gray's test", _gray, DEATHS((56, 4)), 2.2),
    check("roc", "p", f"{NAME}, 30 v 10, spread × 1.5", partial(survival.area_p, BEAT((30, 10)), 1.5), effect="1.5 SD"),
    check("time_auc", "p of a paired difference", f"{NAME}, 40", _paired, effect="HR 2.7"),
    *(
        _of_groups(output, str(WIDE_FEW), partial(comparisons.compare_groups, test, WIDE_FEW, 2.5), "2.5 SD")
        for test, output in comparisons.TESTS.items()
    ),
    _of_groups("ANOVA p", "linear, 40 v 5", partial(comparisons.compare_amounts, 1), "4-fold"),
    check("critical_points", "barrier", f"{NAME}, 150 along a steady drift", _drift, "verdict", states.STATES),
    Check("group_ccc", "95% interval", f"{NAME}, 20", partial(networks.group_interval, NAME, 20), "interval", quick=0),
]
