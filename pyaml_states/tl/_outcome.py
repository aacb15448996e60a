"""What the survival tools share: the usable samples, covariates as numbers, and the columns of a result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core import obs, store
from .._core.errors import InputError, some, warn
from .._core.labels import original
from .._core.log import logger
from .._core.text import to_numbers
from .._core.types import Array
from ..methods.cox import RiskSets
from ..methods.stats import standard_error, two_sided
from ..methods.survival import Z95, concordance

ENGINES = ("native", "r")
MAX_LEVELS = 50


@dataclass(frozen=True)
class Outcome:
    rows: Array  # which samples are used; the other arrays hold only those
    time: Array
    event: Array
    stratum: Array
    cluster: Array | None
    params: dict[str, Any]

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
) -> Outcome:
    """The samples among ``rows`` whose outcome and stratum are known."""
    times, events = obs.outcome(adata, time, event, event_value)
    codes = np.column_stack(
        [np.zeros(adata.n_obs, dtype=int), *(obs.factor(adata, name).codes for name in as_list(strata))]
    )
    keep = rows & ~np.isnan(times) & (codes >= 0).all(axis=1)
    if not keep.any():
        raise InputError(f"No sample has {time!r}, {event!r} and the other columns all filled in.")
    if not events[keep].any():
        raise InputError(
            f"There are no events in {event!r} among the {keep.sum()} usable samples, so survival cannot be compared."
        )
    if keep.sum() < adata.n_obs:
        logger.info("Survival analysis uses %d of %d samples.", keep.sum(), adata.n_obs)
    name, cluster = obs.subjects(adata, subject, keep)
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
    }
    return Outcome(
        keep, times[keep], events[keep], np.unique(codes[keep], axis=0, return_inverse=True)[1].ravel(), cluster, params
    )


def as_list(names: str | Sequence[str] | None) -> list[str]:
    return [] if names is None else [names] if isinstance(names, str) else list(names)


def honest(adata: AnnData, name: str, rows: Array) -> str:
    """The column to evaluate for this one: its cross-validated twin, if it was trained on these very samples."""
    values = obs.column(adata, name)
    call = store.writer(adata, "obs", values.name) if name in adata.obs or ":" not in name else None
    if call is None or not (call.get("trained_here") or call.get("n_trained")):
        return name
    score = min(call["slots"]["obs"], key=len)  # the call's other columns add a suffix to it
    suffix = values.name.removeprefix(score)
    if suffix.startswith("_cv"):
        return name
    twin = f"{score}_cv{suffix}"
    if twin not in adata.obs:
        warn(
            f"{name!r} was trained on these samples without cross-validation, so its performance here "
            "is too optimistic."
        )
        return name
    if adata.obs[score][rows].equals(adata.obs[f"{score}_cv"][rows]):
        return name
    warn(f"{name!r} was trained on these samples, so its cross-validated values ({twin!r}) are evaluated in its place.")
    return twin


def is_numeric(adata: AnnData, name: str) -> bool:
    """Numbers, also as text beside "N.D."; but a few numbers as text or categories, and booleans, are factors."""
    values = obs.column(adata, name)
    if pd.api.types.is_numeric_dtype(values):
        return not pd.api.types.is_bool_dtype(values)
    numbers, bad = to_numbers(values)
    if len(bad) and numbers.nunique() > max(10, bad.nunique()):
        raise InputError(
            f"Column {name!r} is mostly numbers, but it also has {some(bad.unique())}. Correct or empty those cells."
        )
    if len(bad) or numbers.isna().all():
        return False
    if pd.api.types.infer_dtype(values) == "string" and values.dropna().duplicated().any():
        values = values.astype("category")  # as write_h5ad does, so that saving changes no model
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values.cat.categories.dtype.kind not in "fiub" and (
            numbers.nunique() > 10 or numbers.count() < values.count()
        )
    return True


def complete_rows(adata: AnnData, covariates: Sequence[str], rows: Array) -> Array:
    for name in covariates:
        rows = rows & ~(
            np.isnan(obs.numbers(adata, name)) if is_numeric(adata, name) else obs.factor(adata, name).isna()
        )
    return rows


def design(
    adata: AnnData, covariates: Sequence[str], rows: Array, baseline: Mapping[str, Any] | None = None
) -> tuple[Array, pd.DataFrame]:
    """The covariates of ``rows`` as numbers, a factor as an indicator per level but its baseline; and what each column
    is.
    """
    columns, terms = [], {}
    baseline = {original(name): level for name, level in (baseline or {}).items()}
    if unknown := set(baseline) - set(map(original, covariates)):
        raise InputError(f"baseline names {some(unknown)}, which are not among the covariates.")
    for name in map(original, covariates):
        if name not in baseline and is_numeric(adata, name):
            columns.append(obs.numbers(adata, name)[rows])
            terms[name] = (name, "", "")
            constant = np.ptp(columns[-1]) == 0
        else:
            groups = obs.factor(adata, name, baseline.get(name), rows)[rows]
            if len(groups.categories) > MAX_LEVELS:
                raise InputError(
                    f"{name!r} has {len(groups.categories)} levels ({some(groups.categories)}); the limit is "
                    f"{MAX_LEVELS}. Merge some."
                )
            for code, level in enumerate(groups.categories[1:], 1):
                columns.append((groups.codes == code).astype(float))
                terms[f"{name}[{level}]"] = (name, level, groups.categories[0])
            constant = len(groups.categories) < 2
        if constant:
            raise InputError(
                f"{name!r} is constant among the {rows.sum()} usable samples, so its effect cannot be estimated. "
                "Leave it out."
            )
    if len(terms) < len(columns):
        raise InputError(f"A covariate is listed twice in {some(covariates, 20)}.")
    table = pd.DataFrame(
        list(terms.values()), index=pd.Index(list(terms), name="term"), columns=["covariate", "level", "baseline"]
    )
    return np.column_stack(columns) if columns else np.empty((rows.sum(), 0)), table


def hazard_columns(coef: Array, se: Array) -> dict[str, Array]:
    with np.errstate(over="ignore"):
        return {
            "coef": coef,
            "se": se,
            "hr": np.exp(coef),
            "ci_low": np.exp(coef - Z95 * se),
            "ci_high": np.exp(coef + Z95 * se),
            "statistic": coef / se,
            "p_value": two_sided(coef / se),
        }


def held_out_concordance(known: Outcome, scores: Array, fold: Array) -> pd.DataFrame:
    """Only samples of one fold are compared: each fold had a model of its own."""
    value, influence = concordance(known.time, known.event, scores, fold)
    return pd.DataFrame(
        {"concordance": [value], "se": standard_error(influence, known.cluster), **known.counts},
        index=["cross-validated"],
    )
