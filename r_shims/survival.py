"""R's survival, cmprsk and pROC packages."""

from typing import Any

from numpy.typing import ArrayLike

from .session import call

_PACKAGES = ("survival",)


def cox(x: ArrayLike, *, ties: str, **outcome: ArrayLike | None) -> dict[str, Any]:
    """``coxph``. ``outcome`` is ``time``, ``event``, ``stratum``, ``cluster`` and, for late entry, ``start``."""
    return call("survival", "cox", _PACKAGES, x=x, ties=ties, **outcome)


def proportional_hazards(x: ArrayLike, *, ties: str, **outcome: ArrayLike | None) -> dict[str, Any]:
    """``cox.zph``: χ², degrees of freedom and p for each column, then for the whole model."""
    return call("survival", "proportional_hazards", _PACKAGES, x=x, ties=ties, **outcome)


def logrank(group: ArrayLike, **outcome: ArrayLike | None) -> dict[str, Any]:
    """``survdiff``, or ``coxph``'s robust score test if there are clusters."""
    return call("survival", "logrank", _PACKAGES, group=group, **outcome)


def likelihood_ratio(base: ArrayLike, x: ArrayLike, *, ties: str, **outcome: ArrayLike) -> dict[str, Any]:
    """Twice the gain in ``coxph``'s log-likelihood from the terms ``base`` to the terms ``x``."""
    return call("survival", "likelihood_ratio", _PACKAGES, base=base, x=x, ties=ties, **outcome)


def cumulative_incidence(group: ArrayLike, *, time: ArrayLike, cause: ArrayLike) -> dict[str, Any]:
    """``survfit``, group after group. A ``cause`` is 0 for censoring, 1 for the event and 2 for a competing one."""
    return call("survival", "cumulative_incidence", _PACKAGES, group=group, time=time, cause=cause)


def gray(group: ArrayLike, **outcome: ArrayLike) -> dict[str, Any]:
    """The test of ``cmprsk::cuminc``. survival has none."""
    return call("survival", "gray", ("cmprsk",), group=group, **outcome)


def fine_gray(x: ArrayLike, *, ties: str, **outcome: ArrayLike | None) -> dict[str, Any]:
    """``finegray``, with censoring estimated within ``censoring``, and then a weighted ``coxph``."""
    return call("survival", "fine_gray", _PACKAGES, x=x, ties=ties, **outcome)


def crr(x: ArrayLike, *, time: ArrayLike, cause: ArrayLike) -> dict[str, Any]:
    return call("survival", "crr", ("cmprsk",), x=x, time=time, cause=cause)


def roc(values: ArrayLike, case: ArrayLike) -> dict[str, Any]:
    """``pROC::roc``, with DeLong's variance and interval."""
    return call("survival", "roc", ("pROC",), values=values, case=case)
