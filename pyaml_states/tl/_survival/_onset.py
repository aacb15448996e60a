"""Covariates that are only known after follow-up has begun.

A patient must live long enough to have a transplant. Fitted from the start, it takes the credit for that time.
"""

import numpy as np
from anndata import AnnData

from ..._clinical import obs
from ..._core.errors import InputError, format_names
from ..._core.types import Array
from ..._core.variables import check_facts
from ._time_unit import converted


def onset_times(adata: AnnData, name: str, column: str, time: obs.Time, rows: Array) -> Array:
    """When the covariate begins, in the unit of ``time``: infinite for never, and NaN where that is not known.

    An empty time means never, unless a column called ``name`` says otherwise.
    """
    check_facts(adata, column)
    times = obs.since_start(adata, column, time, rows)
    times = converted(times, obs.time_unit(adata, column), obs.time_unit(adata, time))
    if (negative := rows & (times < 0)).any():
        raise InputError(
            f"{column!r} is negative for {format_names(adata.obs_names[negative])}. Give times since the start of "
            "follow-up, and leave those of patients without it empty."
        )
    had = _had_it(adata, name, times) if name in adata.obs and name != column else None
    if had is None:
        _check_is_time(times[rows], column)
        return np.where(np.isnan(times), np.inf, times)
    # Some tables fill in the last follow-up, or 0, for those who never had it.
    times = np.where(had == 0, np.inf, times)
    _check_is_time(times[rows], column)
    return times


def _had_it(adata: AnnData, name: str, times: Array) -> Array:
    """Any level but the one for "no" is a kind of it, such as the type of donor."""
    groups = obs.factor(adata, name)
    never = np.array([obs.means_never(level) for level in groups.categories], dtype=bool)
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
