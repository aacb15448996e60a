"""Covariates that are only known after follow-up has begun.

A patient must live long enough to have a transplant. Fitted from the start, it takes the credit for that time.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from anndata import AnnData

from ..._clinical import obs
from ..._clinical.dates import holds_dates
from ..._core import store
from ..._core.arguments import as_list
from ..._core.errors import InputError, format_names, warn
from ..._core.labels import original
from ..._core.types import Array
from ...methods.survival.onset import events_expected_before_first
from ...methods.survival.risk_sets import RiskSets
from .._shared.covariates import MAX_LEVELS, is_numeric, risk_rank
from ._endpoint import says
from ._time_unit import converted, time_unit

# Parts of a name, which may run its words together, as "MRDpos" does.
_PARTS = re.compile(
    r"tran?splant|trapiant|allograft|autograft|greffe|h[sp]ct|allo.?[sh]ct|gvhd|consolidat|maintenance|salvage"
    r"|postremission|reinduction|conditioning|(?<![a-z])mrd"
)
_PHRASES = (
    r"sct|hct(?! ci)|bmt|asct|pbsct|tpl|szt|kmt|allo|allogeneic|dli|mrd|residual|graft|donor (type|source)|stem cell tx"
    r"|os|efs|dfs|rfs|lfs|pfs|nrm|trm|early death|eoi|orr|pif|best resp|bestresp|cycles|courses"
    r"|induction (failure|outcome|result)|(post|after|end of|second) (induction|remission)"
    r"|day ([7-9]|\d\d+)|d (14|15|16|21|22|28|29|30|100)"
)
# These also name pathways and scores, so they count only for a column of labels or of times.
_STATES = "response|responders?|responded|remission|cri?|refractory|relapsed?|recurred|progressed"
_TIMES = "days?|weeks?|months?|years?|time|date|duration"
_EARLIER = (
    "prior(?! to)|previous|history|baseline|eligible|eligibility|planned|predicted|score"
    r"|(at|prior to|before) (diagnosis|enroll?ment|sampling)"
)
_NEVER = "n|no|not|non|none|never|without"
# Under proportional hazards, the events expected of a group before its first are exponential with mean 1.
MAX_MISSING_EVENTS = 8


def looks_later(adata: AnnData, name: str) -> bool:
    """Whether a column's name or levels speak of transplant, response, relapse or residual disease."""
    if not _is_clinical(adata, name) or says(original(name), _EARLIER):
        return False
    labels = not is_numeric(adata, name) or obs.column(adata, name).nunique() <= 2
    if _speaks_of_later(original(name), labels or says(original(name), _TIMES)):
        return True
    levels = obs.factor(adata, name).categories[: 4 * MAX_LEVELS] if labels else ()
    return any(_speaks_of_later(level, True) and not says(level, _EARLIER) for level in levels)


def _is_clinical(adata: AnnData, name: str) -> bool:
    """As against computed from the sample's expression."""
    own = obs.column(adata, name).name
    return own in adata.obs and store.writer(adata, "obs", own) is None


def _speaks_of_later(text: str, states: bool) -> bool:
    return bool(_PARTS.search(text.casefold())) or says(text, _PHRASES) or (states and says(text, _STATES))


def may_be_later(adata: AnnData, name: str, params: Mapping[str, Any]) -> bool:
    """Whether a column is groups that nobody has vouched for."""
    if name in params.get("onset", ()):
        return True
    if not _is_clinical(adata, name) or _among(adata, name, params.get("known_at_start")):
        return False
    return not is_numeric(adata, name) or obs.column(adata, name).nunique() <= 2


def warn_if_immortal(risk: RiskSets, members: Mapping[str, Array]) -> None:
    """Whatever it is called, a group that one must survive to join has no early events."""
    if not members:
        return
    # The rest together, too: each kind of transplant may be too rare to show it.
    members = {**members, **{f"all but {name}": ~inside for name, inside in members.items()}}
    missing = events_expected_before_first(risk, np.column_stack(list(members.values())))
    if missing.max() > MAX_MISSING_EVENTS:
        warn(
            f"{list(members)[missing.argmax()]!r} has no early events: at its own rate, {missing.max():.0f} were "
            "expected before its first. If patients had to survive to join it, as for a transplant or a response, its "
            "effect is flattered: give its times as onset (--onset), in the unit of time, or use a landmark."
        )


def _among(adata: AnnData, name: str, names: str | Sequence[str] | None) -> bool:
    return obs.column(adata, name).name in {obs.column(adata, other).name for other in as_list(names)}


def later_columns(adata: AnnData, names: Iterable[str], known_at_start: str | Sequence[str] | None) -> list[str]:
    return [name for name in names if not _among(adata, name, known_at_start) and looks_later(adata, name)]


def check_known(
    adata: AnnData, names: Iterable[str], known_at_start: str | Sequence[str] | None, landmark: float | None
) -> None:
    later = later_columns(adata, names, known_at_start)
    if later and landmark is not None:
        warn(
            f"{format_names(later)} is taken as settled by the landmark, {landmark:g}. If it can change after that, "
            "it still takes the credit for the time that patients had to survive: give its times as onset."
        )
    elif later:
        raise InputError(
            f"{format_names(later)} looks like something that happens during follow-up. Patients must survive to reach "
            "it, so counting it from time 0 would flatter it. Give its times to aml.tl.cox, as onset={'name': "
            "'column'} (--onset NAME=COL); or start at a time by which it is settled, with landmark (--landmark); or, "
            "if it was known at time 0, name it in known_at_start (--known-at-start)."
        )


def onset_times(adata: AnnData, name: str, column: str, time: obs.Time) -> Array:
    """When the covariate begins, in the unit of ``time``: infinite for never, and NaN where that is not known.

    An empty time means never, unless a column called ``name`` says otherwise.
    """
    unit = "days" if holds_dates(obs.column(adata, column)) else time_unit(adata, column)
    times = converted(obs.since_start(adata, column, time), unit, time_unit(adata, time))
    if (times < 0).any():
        raise InputError(
            f"{column!r} is negative for {format_names(adata.obs_names[times < 0])}. Give times since the start of "
            "follow-up, and leave those of patients without it empty."
        )
    had = _had_it(adata, name, times) if name in adata.obs and name != column else None
    if had is None:
        _check_is_time(times, column)
        return np.where(np.isnan(times), np.inf, times)
    # Some tables fill in the last follow-up, or 0, for those who never had it.
    times = np.where(had == 0, np.inf, times)
    _check_is_time(times, column)
    return times


def _had_it(adata: AnnData, name: str, times: Array) -> Array:
    """Any level but the one for "no" is a kind of it, such as the type of donor."""
    groups = obs.factor(adata, name)
    never = np.array([risk_rank(level) == 0 or says(level, _NEVER) for level in groups.categories], dtype=bool)
    if not never.any():  # then it is one, such as "chemotherapy", in which nobody has a time
        sizes = groups.value_counts().to_numpy()
        timed = groups[times > 0].value_counts().to_numpy()
        never = (timed == 0) & (sizes > groups.isna().sum())
    return np.append(~never, np.nan if never.any() else 0)[groups.codes]


def _check_is_time(times: Array, column: str) -> None:
    given = times[np.isfinite(times)]
    if len(given) and set(given) <= {0, 1} and not np.isnan(times).any() and not np.isinf(times).any():
        raise InputError(f"{column!r} holds only 0 and 1, but an onset needs the time at which it began.")
    if len(given) > 4 and (given == 0).mean() > 0.25:
        raise InputError(
            f"{column!r} is 0 for {(given == 0).sum()} samples, which would mean from the start. If it means never, "
            "empty those cells; if it does mean from the start, give them a small positive time."
        )
