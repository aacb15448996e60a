"""How R repeats survival curves, their tests, and tables of hazard ratios."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from r_shims import survival, twins

from ..._core import store
from ..._core.types import Array
from ...methods.survival.cox import Limit
from ...tl._shared import Outcome, features, split_groups
from ...tl._survival import (
    ROBUST_WALD,
    WALD,
    adjustment,
    causes,
    fine_gray_for_r,
    fit_subdistribution,
    stored_fit,
    stored_outcome,
    stored_rows,
)
from .._twin import EVERY_ROW, Comparison, Job, NoTwin, Part, Reply, same_names, twin_of

N_FEATURES = 200
FITTED = 1e-6  # the tolerance of anything that comes from an iteration
LIMITS = ("ci_low", "ci_high")


def run(function: str, /, *packages: str, **arguments: Any) -> dict[str, Any]:
    return twins.run(function, "survival", *packages, **arguments)


def without(reply: Reply, names: Collection[str]) -> Reply:
    return {name: values for name, values in reply.items() if name not in names}


def counts(job: Job, known: Outcome, table: str = "table", rows: Any = EVERY_ROW) -> Comparison:
    n_rows = len(job.call[table].iloc[rows])
    return same_names(run("counted", event=known.event, times=n_rows), table, rows)


def _groups(job: Job, cutoff: float, known: Outcome) -> Array:
    if "by" not in job.params:
        return np.zeros(len(known.time))
    split = "median" if np.isnan(cutoff) else cutoff
    return split_groups(job.adata, job.params["by"], split, known.rows)[0].codes[known.rows]


def _curves(known: Outcome, group: Array, table: str) -> Comparison:
    reply = run("survival_curves", group=group, time=known.time, event=known.event, cluster=known.cluster)
    return same_names(reply, table)


@twin_of("kaplan_meier")
def kaplan_meier(job: Job) -> Iterator[Comparison]:
    known = stored_outcome(job.adata, job.params)
    yield _curves(known, _groups(job, job.params["cutoff"], known), "table")


@twin_of("logrank")
def logrank(job: Job) -> Iterator[Comparison]:
    known = stored_outcome(job.adata, job.params)
    row = job.call["table"].iloc[0]
    group = _groups(job, row["cutoff"], known)
    yield counts(job, known)
    yield _curves(known, group, "curves")
    yield same_names(run("survival_medians", group=group, time=known.time, event=known.event), "groups")
    reply = run("logrank_test", group=group, **known.for_r)
    yield same_names(reply, tolerance=FITTED, textbook=is_chi_square(job.call["table"]))
    if np.isfinite(row["hr"]):
        is_plain = known.cluster is None and "one-sided" not in row.get("method", "")
        reply = run("group_ratio", group=group, **known.for_r)
        by_r = "p_value_calibrated" in row
        yield same_names(reply, tolerance=FITTED, textbook=[is_plain or by_r or job.has_former_statistics])


def is_chi_square(tests: pd.DataFrame) -> Array:
    """The rows whose p is the textbook one. Format 1 names no method, and has no other."""
    if "method" not in tests:
        return np.ones(len(tests), dtype=bool)
    return np.asarray(tests["method"] == "chi-square")


def is_wald(terms: pd.DataFrame) -> Array:
    """The rows whose test and interval are R's. Earlier releases name no test."""
    if "test" in terms:
        return np.asarray(terms["test"].isin([WALD, ROBUST_WALD]))
    return np.asarray(terms.get("se_adjusted", terms["se"]).fillna(0) == terms["se"].fillna(0))


def _terms(job: Job, positions: Array, limit: Limit, estimator: str, arguments: Mapping[str, Any]) -> Comparison:
    """``positions`` are the model's rows of the stored table."""
    if limit.fit is None:
        raise NoTwin("no term could be estimated")
    fitted = positions[limit.fitted]
    own = job.call["table"].iloc[fitted]
    packages = ["cmprsk"] if estimator == "cmprsk" else []
    reply = run("model_terms", *packages, estimator=estimator, shown=~limit.infinite[limit.fitted], **arguments)
    # R's concordance would leave out the pairs that a level without events separates.
    compared = without(reply, ["concordance"] if limit.infinite.any() else [])
    return same_names(compared, rows=fitted, tolerance=FITTED, textbook=is_wald(own))


def cox_model(job: Job, params: Mapping[str, Any], chosen: Any = EVERY_ROW) -> Iterator[Comparison]:
    """One model, which has the ``chosen`` rows of the stored table."""
    table = job.call["table"]
    positions = np.arange(len(table))[chosen]
    rows, limit = stored_fit(job.adata, {"table": table.iloc[positions], "params": params})
    yield counts(job, stored_outcome(job.adata, params), rows=positions)
    if limit.fit is not None:
        yield _terms(job, positions, limit, "cox", {"ties": params["ties"], **rows.for_r(limit)})


@twin_of("cox")
def cox(job: Job) -> Iterator[Comparison]:
    yield from cox_model(job, job.params)


@twin_of("proportional_hazards")
def proportional_hazards(job: Job) -> Iterator[Comparison]:
    """R computed these in the first place, so the check is that the installed R gives them again."""
    model = store.result(job.adata, "cox", job.params.get("key"))
    if model["order"] > job.call["order"]:
        raise NoTwin("a Cox model has been fitted since; run it again")
    rows, limit = stored_fit(job.adata, model)
    reply = survival.proportional_hazards(ties=model["params"]["ties"], **rows.for_r(limit))
    if limit.infinite[limit.fitted].any():
        raise NoTwin("a term's hazard ratio is infinite")
    positions = np.append(np.arange(len(model["table"]))[limit.fitted], len(model["table"]))
    yield Comparison(reply, {"table": Part("table", ["statistic", "df", "p_value"], positions)}, FITTED)
    yield Comparison(reply, {"p": Part("table", "p_value_textbook", positions)}, FITTED)


@twin_of("cox_table")
def cox_table(job: Job) -> Iterator[Comparison]:
    table = job.call["table"]
    together = (table["model"] == "multivariable").to_numpy()
    if together.any():
        yield from cox_model(job, {**job.params, "covariates": table["covariate"][together].unique()}, together)
    if "alone" not in job.params:
        raise NoTwin("it does not record the samples of each covariate alone; run it again")
    shared = {name: value for name, value in job.params.items() if name != "subject"}
    for i, name in enumerate(table["covariate"][~together].unique()):
        params = {**shared, **job.params["alone"][str(i)], "covariates": [name]}
        yield from cox_model(job, params, ~together & (table["covariate"] == name).to_numpy())


@twin_of("cox_screen")
def cox_screen(job: Job) -> Iterator[Comparison]:
    params = job.params
    table = job.call["table"]
    known, fixed = adjustment(job.adata, list(params["covariates"]), stored_outcome(job.adata, params), params["ties"])
    chosen = job.pick(table["coef"].notna(), N_FEATURES)
    values = features(job.adata, params.get("use"), params.get("layer"), rows=known.rows)[0][:, chosen]
    reply = run("screen_terms", values=values, fixed=fixed, ties=params["ties"], **known.for_r)
    yield same_names(reply, rows=chosen, tolerance=FITTED, textbook=is_wald(table[chosen]))
    yield job.q_values()


def _causes(job: Job, known: Outcome) -> Array:
    params = job.params
    return causes(job.adata, params["event"], params.get("event_value"), params["competing"])[known.rows]


@twin_of("fine_gray")
def fine_gray(job: Job) -> Iterator[Comparison]:
    estimator = job.params["estimator"]
    ties = job.params["ties"]
    known = stored_outcome(job.adata, job.params)
    rows = stored_rows(job.adata, job.call)
    cause = _causes(job, known)
    limit = fit_subdistribution(rows, cause, estimator, ties)[0]
    yield counts(job, known)
    yield Comparison(
        run("counted", event=cause == 2, times=len(rows.terms)), {"n_events": Part("table", "n_competing")}
    )
    arguments = fine_gray_for_r(rows, limit, cause, estimator, ties)
    if estimator == "cmprsk" and "p_value_calibrated" not in job.call["table"]:
        arguments |= {"gtol": 1e-10, "maxiter": 50}  # by default crr stops a little short of the optimum
    yield _terms(job, np.arange(len(rows.terms)), limit, estimator, arguments)


@twin_of("cumulative_incidence")
def cumulative_incidence(job: Job) -> Iterator[Comparison]:
    known = stored_outcome(job.adata, job.params)
    cause = _causes(job, known)
    group = _groups(job, job.params["cutoff"], known)
    unchecked = () if known.cluster is None else ("se", *LIMITS)
    for table, at in (("curves", None), ("table", job.params.get("at"))):
        reply = run("incidence_curves", group=group, time=known.time, cause=cause, at=at)
        yield same_names(without(reply, unchecked), table, tolerance=1e-7)
    yield same_names(run("incidence_counts", group=group, cause=cause), "groups")
    if "test" not in job.call:
        return
    yield counts(job, known, "test")
    arguments = {"group": group, "time": known.time, "cause": cause, "stratum": known.stratum}
    for table in ("test", "table"):
        n_rows = len(job.call[table])
        reply = run("gray_test", "cmprsk", times=n_rows, **arguments)
        textbook = is_chi_square(job.call["test"]).repeat(n_rows)
        yield same_names(reply, table, tolerance=FITTED, textbook=textbook, of_test=["p_value"])
