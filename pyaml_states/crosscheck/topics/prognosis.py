"""How R repeats the measures of how well a score predicts."""

from collections.abc import Iterator
from itertools import compress
from typing import Any

import numpy as np

from ..._clinical import obs
from ..._core.labels import original
from ..._core.types import Array
from ...tl._shared import Outcome, complete_rows, is_cross_validated, marker_values
from ...tl._survival import LIKELIHOOD_RATIO, ROBUST_WALD, SurvivalModel, model_rows, stored_baselines, stored_outcome
from .._twin import EVERY_ROW, OF_TEST, Comparison, Job, NoTwin, Part, Reply, same_names, twin_of
from .survival import FITTED, LIMITS, counts, cox_model, run, without

N_SAMPLES = 500


def _markers(job: Job, known: Outcome) -> dict[str, Array]:
    values = np.column_stack([marker_values(job.adata, name, known.rows)[known.rows] for name in job.params["columns"]])
    return {"values": values, "time": known.time, "event": known.event}


def _measures(
    job: Job, reply: Reply, name: str, rows: Any = EVERY_ROW, pairs: Any = EVERY_ROW, *, with_errors: bool = True
) -> Iterator[Comparison]:
    table = job.call["table"].iloc[rows]
    parts = {"estimate": Part("table", name, rows), "difference": Part("comparisons", "difference", pairs)}
    parts |= {column: Part("table", column, rows) for column in ("time", "n", "n_events") if column in reply}
    if with_errors:
        parts |= {"se": Part("table", "se", rows), "pair_se": Part("comparisons", "se", pairs)}
    if "df" not in table:  # earlier releases do not say which intervals and tests are the textbook's
        yield Comparison(reply, parts, FITTED)
        return
    yield Comparison(reply, parts | {"p": Part("comparisons", "p_value_textbook", pairs)}, FITTED)
    if with_errors:
        held_out = np.array([is_cross_validated(job.adata, column) for column in job.params["columns"]])
        parts = {column: Part("table", column, rows, table["df"].isna().to_numpy() & ~held_out) for column in LIMITS}
        is_z = job.call["comparisons"]["test"].iloc[pairs].isin(["paired z", "paired z, by patient"]).to_numpy()
        yield Comparison(reply, parts | {"p": Part("comparisons", "p_value", pairs, is_z)}, FITTED)


@twin_of("concordance")
def concordance(job: Job) -> Iterator[Comparison]:
    known = stored_outcome(job.adata, job.params)
    reply = run("concordances", **_markers(job, known), stratum=known.stratum, cluster=known.cluster)
    yield from _measures(job, reply, "concordance")
    yield counts(job, known)


@twin_of("time_auc")
def time_auc(job: Job) -> Iterator[Comparison]:
    """R's errors are for one sample a patient."""
    known = stored_outcome(job.adata, job.params)
    markers = _markers(job, known)
    n_scores = markers["values"].shape[1]
    n_pairs = n_scores * (n_scores - 1) // 2
    for i, horizon in enumerate(np.atleast_1d(job.params["at"])):
        reply = run("areas", "riskRegression", **markers, at=horizon)
        rows = np.arange(n_scores) + i * n_scores
        pairs = np.arange(n_pairs) + i * n_pairs
        yield from _measures(job, reply, "auc", rows, pairs, with_errors=known.cluster is None)


@twin_of("added_value")
def added_value(job: Job) -> Iterator[Comparison]:
    """The correction for optimism comes from random resamples, so R repeats the figures without it."""
    adata = job.adata
    params = job.params
    horizons = np.atleast_1d(params["at"])
    for i, name in enumerate(params["scores"]):
        row = job.call["table"].iloc[i]
        known = stored_outcome(adata, {**params, "rows": adata.obs_names[complete_rows(adata, [name], job.rows)]})
        # One design for both, since the columns of an interaction depend on the other terms.
        model = model_rows(adata, [*params["covariates"], name], known, stored_baselines(params))
        own = model.terms_of(original(name))
        base, x = model.x[:, ~own], model.x[:, own]
        reply = run("added_value", "riskRegression", base=base, x=x, ties=params["ties"], at=horizons, **known.for_r)
        columns = ["df", "n", "n_events"]
        if not np.isnan(row["p_value"]):
            columns += ["p_value_textbook", *_of_named_test(row.get("test", ""), "p_value_calibrated" in row)]
        if any(term.level for term in compress(model.terms.values(), own)) or np.isnan(row["hr"]):
            columns = [column for column in columns if column not in LIMITS]
        else:
            columns += ["coef", "se", "hr"]
        parts = {column: Part("table", column, [i], np.array([False])) for column in OF_TEST}
        yield Comparison(reply, parts | {column: Part("table", column, [i]) for column in columns}, FITTED)
        yield from _gains(job, reply, i, len(horizons))
    yield job.q_values()


def _of_named_test(test: str, by_r: bool) -> list[str]:
    """The columns of ``added_value`` that R's plain call gives too."""
    if by_r or test in (LIKELIHOOD_RATIO, ROBUST_WALD):
        return ["statistic", "p_value", *LIMITS]
    return ["statistic", *LIMITS] if test == f"{LIKELIHOOD_RATIO}, permuted" else []


def _gains(job: Job, reply: Reply, row: int, n_horizons: int) -> Iterator[Comparison]:
    """Pairs of R's field and the stored column. The main table has the AUCs of the middle horizon."""
    pairs = [(f"{name}_gain", f"{name}_gain_apparent") for name in ("concordance", "auc")] + [("time", "time")]
    if job.params["n_boot"] < 2:
        pairs += [(name + end, name + end) for name in ("concordance", "auc") for end in ("_base", "", "_gain")]
    middle = np.arange(n_horizons) == n_horizons // 2
    for field, column in pairs:
        if field.startswith("concordance"):
            yield Comparison(reply, {field: Part("table", column, [row])}, FITTED)
        elif n_horizons:
            yield Comparison(reply, {field: Part("by_time", column, np.arange(n_horizons) + row * n_horizons)}, FITTED)
            yield Comparison(reply, {field: Part("table", column, [row] * n_horizons, middle)}, FITTED)


@twin_of("survival_model")
def survival_model(job: Job) -> Iterator[Comparison]:
    adata = job.adata
    yield from cox_model(job, {**job.params, "ties": "efron"})
    model = SurvivalModel.load(adata, job.call)
    if model.coef == 0:
        raise NoTwin("the score did not predict survival, so its coefficient was set to 0")
    known = stored_outcome(adata, job.params)
    scores = obs.numbers(adata, model.score)
    chosen = job.pick(~np.isnan(scores), N_SAMPLES)
    x = obs.numbers(adata, job.params["covariates"][0])[known.rows]
    reply = run("chances", x=x, new=scores[chosen], time=known.time, event=known.event, at=model.horizons)
    fields = ("chance", "low", "high") if known.cluster is None else ("chance",)
    parts = {field: Part(f"obsm/{name}", rows=chosen) for field, name in zip(fields, model.tables, strict=False)}
    yield Comparison(reply, parts, FITTED)


@twin_of("calibration")
def calibration(job: Job) -> Iterator[Comparison]:
    known = stored_outcome(job.adata, job.params)
    table = job.call["table"]
    chances = obs.table(job.adata, job.params["use"]).rename(columns=str)[table.index].to_numpy()[known.rows]
    reply = run("calibration", "riskRegression", chances=chances, time=known.time, event=known.event, at=table["time"])
    errors = [name for name in reply if name == "se" or name.endswith(("_low", "_high"))]
    yield same_names(without(reply, () if known.cluster is None else errors), tolerance=FITTED)
