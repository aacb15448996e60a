"""What the survival tools share: the usable samples, covariates as numbers, and the columns of a result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core.arguments import as_list
from ..._core.errors import InputError
from ..._core.types import Array
from ...methods.stats import standard_error
from ...methods.survival.cox import RiskSets
from ...methods.survival.nonparametric import concordance
from . import left_out


@dataclass(frozen=True)
class Outcome:
    rows: Array  # which samples are used; the other arrays hold only those
    time: Array
    event: Array
    stratum: Array
    cluster: Array | None
    params: dict[str, Any]
    left_out: pd.Series = field(default_factory=lambda: pd.Series(dtype=object))  # the reason, by sample

    @property
    def counts(self) -> dict[str, int]:
        return {"n": len(self.time), "n_events": int(self.event.sum())}

    @property
    def for_r(self) -> dict[str, Any]:
        return {"time": self.time, "event": self.event, "stratum": self.stratum, "cluster": self.cluster}

    def risk_sets(self, ties: str = "efron") -> RiskSets:
        return RiskSets(self.time, self.event, self.stratum, ties)


def outcome(
    adata: AnnData,
    time: obs.Time,
    event: str,
    event_value: Any,
    rows: Array,
    *,
    subject: obs.Subject = False,
    strata: str | Sequence[str] | None = None,
    lacking: Mapping[str, Array] | None = None,
    excluded: Mapping[str, Array] | None = None,
) -> Outcome:
    """The samples among ``rows`` whose outcome and stratum are known. The others are named, each with the reason.

    ``lacking`` marks the gaps of other columns that are needed, by column. ``excluded`` marks the samples that the
    method itself leaves out, by reason.
    """
    times, events = obs.times_and_events(adata, time, event, event_value)
    levels = {name: obs.factor(adata, name).codes for name in as_list(strata)}
    codes = np.column_stack([np.zeros(adata.n_obs, dtype=int), *levels.values()])
    gaps = {name: own < 0 for name, own in levels.items()} | dict(lacking or {})
    reasons = left_out.reasons(times, events, obs.time_names(time), event, gaps, excluded or {})
    keep = rows & (reasons == "")
    if not keep.any():
        raise InputError(f"No sample has {time!r}, {event!r} and the other columns all filled in.")
    if not events[keep].any():
        raise InputError(
            f"There are no events in {event!r} among the {keep.sum()} usable samples, so survival cannot be compared."
        )
    lost = pd.Series(reasons, adata.obs_names, name="reason")[rows & ~keep]
    if len(lost):
        eligible = rows & ~np.isin(reasons, list(excluded or {}))
        left_out.report(lost, int(rows.sum()), events[eligible], np.isnan(times[eligible]), ~keep[eligible])
    name, cluster = obs.subjects(adata, subject, keep, (times, events))
    if cluster is not None and cluster.max() < 4:
        raise InputError(
            f"The samples come from only {cluster.max() + 1} values of {name!r}, too few to estimate a variance "
            "between them."
        )
    params = {
        "time": time,
        "event": event,
        "event_value": event_value,
        "subject": name,
        "strata": as_list(strata),
        "rows": adata.obs_names[keep],
        "left_out": lost.index,
        "left_out_reason": lost.tolist(),
    }
    stratum = np.unique(codes[keep], axis=0, return_inverse=True)[1].ravel()
    return Outcome(keep, times[keep], events[keep], stratum, cluster, params, lost)


def held_out_concordance(known: Outcome, scores: Array, fold: Array) -> pd.DataFrame:
    """Only samples of one fold are compared: each fold had a model of its own."""
    value, influence = concordance(known.time, known.event, scores, fold)
    return pd.DataFrame(
        {"concordance": [value], "se": standard_error(influence, known.cluster), **known.counts},
        index=["cross-validated"],
    )
