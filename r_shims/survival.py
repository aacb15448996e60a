"""R's survival package."""

from typing import Any

from numpy.typing import ArrayLike

from .session import call

_PACKAGES = ("survival",)


def cox(x: ArrayLike, *, ties: str, **outcome: ArrayLike | None) -> dict[str, Any]:
    """``coxph``. ``outcome`` is ``time``, ``event``, ``stratum`` and ``cluster``, here and below."""
    return call("survival", "cox", _PACKAGES, x=x, ties=ties, **outcome)


def proportional_hazards(x: ArrayLike, *, ties: str, **outcome: ArrayLike | None) -> dict[str, Any]:
    """``cox.zph``: χ², degrees of freedom and p for each column, then for the whole model."""
    return call("survival", "proportional_hazards", _PACKAGES, x=x, ties=ties, **outcome)


def logrank(group: ArrayLike, **outcome: ArrayLike | None) -> dict[str, Any]:
    """``survdiff``, or ``coxph``'s robust score test if there are clusters."""
    return call("survival", "logrank", _PACKAGES, group=group, **outcome)
