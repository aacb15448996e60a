"""The outcome that a survival tool analyses; who is left out, why, and whether that biases it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core.arguments import as_list
from ..._core.errors import InputError, format_names, warn
from ..._core.types import Array
from ...methods.stats import standard_error
from ...methods.survival.cox import RiskSets
from ...methods.survival.nonparametric import concordance

# The difference between the shares lost with and without an event at which an analysis is refused. Gaps in the time
# bias a curve directly; gaps in a covariate are common, and bias it less.
MAX_TIME_GAP = 0.25
MAX_COVARIATE_GAP = 0.5
_CHANCE = 0.01
_NAMED = 30


@dataclass(frozen=True)
class Outcome:
    rows: Array  # which samples are used; the other arrays hold only those
    time: Array
    event: Array
    stratum: Array
    cluster: Array | None
    params: dict[str, Any]
    baseline: Array  # the samples that were asked for and are no patient's later ones, with or without an outcome

    @property
    def counts(self) -> dict[str, int]:
        """Of people: samples of one patient that share an outcome count once."""
        events = self.event
        if self.cluster is not None:
            people = np.unique(np.column_stack([self.cluster, self.time, self.event]), axis=0)
            events = people[:, 2] if len(people) == self.cluster.max() + 1 else events
        return {"n": len(events), "n_events": int(events.sum())}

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
    as_stored: bool = False,
) -> Outcome:
    """The samples among ``rows`` whose outcome and stratum are known. The others are named, each with the reason.

    ``lacking`` marks the gaps of other columns that are needed, by column. ``excluded`` marks the samples that the
    method itself leaves out, by reason. ``as_stored`` is for the rows of a stored call, whose questions are settled.
    """
    times, events = obs.times_and_events(adata, time, event, event_value, rows, ask=not as_stored)
    patient, later = obs.patients(adata, subject, times, events, rows, as_stored=as_stored)
    levels = {name: obs.factor(adata, name).codes for name in as_list(strata)}
    gaps = {name: own < 0 for name, own in levels.items()} | dict(lacking or {})
    reasons = _reasons(times, events, obs.time_names(time), event, gaps, later, excluded or {})
    keep = rows & (reasons == "")
    if not keep.any():
        raise InputError(f"No sample has {time!r}, {event!r} and the other columns all filled in.")
    if not events[keep].any():
        raise InputError(
            f"There are no events in {event!r} among the {keep.sum()} usable samples, so survival cannot be compared."
        )
    samples = adata.obs_names.to_numpy(object)
    lost = rows & ~keep
    if lost.any():
        eligible = rows & ~np.isin(reasons, [*later, *(excluded or {})])
        listed = _listed(samples[lost], reasons[lost])
        _report(listed, lost.sum(), rows.sum(), events[eligible], np.isnan(times[eligible]), ~keep[eligible])
    name, cluster = obs.subjects(adata, patient or False, keep)
    if subject is None and cluster is not None and cluster.max() + 1 == len(cluster):
        name = cluster = None
    if cluster is not None and cluster.max() < 4:
        raise InputError(
            f"The samples come from only {cluster.max() + 1} values of {name!r}, too few to estimate a variance "
            f"between them. If that column names no patients: {obs.advice(name, 'role', 'none')}."
        )
    params = {
        "time": time,
        "event": event,
        "event_value": event_value,
        "subject": name,
        "strata": as_list(strata),
        "rows": adata.obs_names[keep],
        "left_out": samples[lost].tolist(),
        "left_out_reason": reasons[lost].tolist(),
    }
    stratum = np.zeros(keep.sum(), dtype=int)
    if levels:
        stratum = np.unique(np.column_stack(list(levels.values()))[keep], axis=0, return_inverse=True)[1].ravel()
    baseline = rows & ~np.any([*later.values()], axis=0)
    return Outcome(keep, times[keep], events[keep], stratum, cluster, params, baseline)


def held_out_concordance(known: Outcome, scores: Array, fold: Array) -> pd.DataFrame:
    """Only samples of one fold are compared: each fold had a model of its own."""
    value, influence = concordance(known.time, known.event, scores, fold)
    return pd.DataFrame(
        {"concordance": [value], "se": standard_error(influence, known.cluster), **known.counts},
        index=["cross-validated"],
    )


def _reasons(
    times: Array,
    events: Array,
    time: Sequence[str],
    event: str,
    gaps: Mapping[str, Array],
    later: Mapping[str, Array],
    excluded: Mapping[str, Array],
) -> Array:
    """For each sample, the first reason to leave it out, or an empty text."""
    where = format_names(time)
    causes = {
        "no outcome": np.isnan(times) & np.isnan(events),
        **later,
        f"no status in {event!r}": np.isnan(events),
        f"an event, but no time in {where}": np.isnan(times) & (events == 1),
        f"no event, and no time in {where}": np.isnan(times),
        **excluded,
        **{f"no value of {name!r}": missing for name, missing in gaps.items()},
    }
    found = np.full(len(times), "", dtype=object)
    for reason, applies in reversed(causes.items()):
        found[np.asarray(applies)] = reason
    return found


def _listed(samples: Array, reasons: Array) -> str:
    groups = {why: samples[reasons == why] for why in dict.fromkeys(reasons)}
    return "; ".join(f"{len(names)} with {why} ({format_names(names, _NAMED)})" for why, names in groups.items())


def _report(listed: str, n_lost: int, n: int, events: Array, timeless: Array, dropped: Array) -> None:
    """Name the samples that are lost, or refuse if the loss depends much on the outcome."""
    bias = ""
    for missing, limit in ((timeless, MAX_TIME_GAP), (dropped, MAX_COVARIATE_GAP)):
        with_event = missing[events == 1]
        without = missing[events == 0]
        if not _beyond_chance(with_event, without):
            continue
        bias = (
            f" The loss depends on the outcome: it is {with_event.sum()} of {len(with_event)} samples with an event, "
            f"and {without.sum()} of {len(without)} without."
        )
        if abs(with_event.mean() - without.mean()) >= limit:
            raise InputError(
                f"Leaving out {listed} would bias the survival analysis.{bias} Check the columns and their order, or "
                "fill in the gaps. To analyse the other samples all the same, choose them with mask_obs."
            )
    warn(f"The survival analysis leaves out {n_lost} of {n} samples: {listed}.{bias}")


def _beyond_chance(one: Array, other: Array) -> bool:
    from scipy.stats import fisher_exact

    if not (len(one) and len(other) and (one.any() or other.any())):
        return False
    return bool(fisher_exact([[one.sum(), (~one).sum()], [other.sum(), (~other).sum()]]).pvalue < _CHANCE)
