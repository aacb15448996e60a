"""How R repeats the measures of how well a score predicts."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from ..._clinical import obs
from ..._core.types import Array
from ...methods.survival import nonparametric, sandwich
from ...methods.survival.time_auc import Censoring
from ...tl._shared.covariates import complete_rows, design, marker_values
from ...tl._shared.outcome import Outcome
from ...tl._shared.training import is_cross_validated
from ...tl._survival import SurvivalModel, stored_outcome
from .._twin import EVERY_ROW, Comparison, Job, NoTwin, Part, Reply, same_names, twin_of
from .survival import FITTED, LIMITS, counts, cox_model, run, without

N_SAMPLES = 500


def _markers(job: Job, known: Outcome) -> dict[str, Array]:
    values = np.column_stack([marker_values(job.adata, name, known.rows)[known.rows] for name in job.params["columns"]])
    return {"values": values, "time": known.time, "event": known.event}


def _allowances(job: Job, influences: Sequence[Array]) -> dict[str, Array]:
    """For each score and then each pair: by how much its error is widened, and its degrees of freedom if few."""
    held_out = [is_cross_validated(job.adata, name) for name in job.params["columns"]]
    scores = list(zip(influences, held_out, strict=True))
    pairs = [(second - first, one or other) for (first, one), (second, other) in combinations(scores, 2)]
    df = np.array([sandwich.from_influence(influence, None)[1] for influence, _ in scores + pairs])
    n = len(influences[0])
    widening = np.where([flag for _, flag in scores + pairs], sandwich.CROSS_VALIDATED, 1)
    few = np.isfinite(df)
    return {"widening": widening * np.where(few, np.sqrt(n / (n - 1)), 1), "df": np.where(few, df, np.nan)}


def _measures(
    job: Job, reply: Reply, known: Outcome, name: str, rows: Any = EVERY_ROW, pairs: Any = EVERY_ROW
) -> Comparison:
    """R's errors are for one sample a patient."""
    parts = {"estimate": Part("table", name, rows), "difference": Part("comparisons", "difference", pairs)}
    parts |= {column: Part("table", column, rows) for column in ("time", "n", "n_events") if column in reply}
    if known.cluster is None:
        parts |= {"se": Part("table", "se", rows), "pair_se": Part("comparisons", "se", pairs)}
    if known.cluster is None and not job.has_former_statistics:
        parts |= {column: Part("table", column, rows) for column in LIMITS}
        parts["p_value"] = Part("comparisons", "p_value", pairs)
    return Comparison(reply, parts, FITTED)


@twin_of("concordance")
def concordance(job: Job) -> Iterator[Comparison]:
    known = stored_outcome(job.adata, job.params)
    markers = _markers(job, known)
    influences = [nonparametric.concordance(known.time, known.event, values)[1] for values in markers["values"].T]
    yield _measures(job, run("concordances", **markers, **_allowances(job, influences)), known, "concordance")
    yield counts(job, known)


@twin_of("time_auc")
def time_auc(job: Job) -> Iterator[Comparison]:
    known = stored_outcome(job.adata, job.params)
    markers = _markers(job, known)
    censoring = Censoring(known.time, known.event)
    n_scores = markers["values"].shape[1]
    n_pairs = n_scores * (n_scores - 1) // 2
    for i, horizon in enumerate(np.atleast_1d(job.params["at"])):
        influences = [censoring.auc(values, horizon)[1] for values in markers["values"].T]
        reply = run("areas", "riskRegression", **markers, at=horizon, **_allowances(job, influences))
        rows = np.arange(n_scores) + i * n_scores
        yield _measures(job, reply, known, "auc", rows, np.arange(n_pairs) + i * n_pairs)


@twin_of("added_value")
def added_value(job: Job) -> Iterator[Comparison]:
    """The gains that are corrected for optimism come from random resamples, so R repeats the uncorrected ones."""
    adata = job.adata
    params = job.params
    horizons = np.atleast_1d(params["at"])
    for i, name in enumerate(params["scores"]):
        known = stored_outcome(adata, {**params, "rows": adata.obs_names[complete_rows(adata, [name], job.rows)]})
        x, terms = design(adata, [name], known.rows)
        reply = run(
            "added_value",
            "riskRegression",
            base=design(adata, list(params["covariates"]), known.rows, events=known.event)[0],
            x=x,
            one_sided=is_cross_validated(adata, name),
            ties=params["ties"],
            at=horizons,
            **known.for_r,
        )
        unchecked = ["by_time"]
        if known.cluster is not None:
            unchecked += ["p_value", *LIMITS]
        if terms["level"].any() or np.isnan(job.call["table"]["hr"].iloc[i]):
            unchecked += ["coef", "se", "hr", *LIMITS]
        yield same_names(without(reply, unchecked), rows=[i], tolerance=FITTED)
        rows = np.arange(len(horizons)) + i * len(horizons)
        yield Comparison(reply, {"by_time": Part("by_time", "auc_gain_apparent", rows)}, FITTED)
    yield job.q_values()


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
