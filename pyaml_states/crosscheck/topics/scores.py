"""How R repeats a weighted score, and the training of one."""

from collections.abc import Iterator

import numpy as np

from r_shims import glmnet, twins

from ..._clinical import obs
from ...tl._shared import ScoreKeys, features
from ...tl._survival import stored_outcome
from .._twin import Comparison, Job, Part, same_names, twin_of
from .survival import counts, run

N_REPEATS = 10


@twin_of("score", given=("weights",))
def score(job: Job) -> Iterator[Comparison]:
    params = job.params
    keys = ScoreKeys(job.name)
    weights = job.call["weights"]["weight"]
    scored = job.adata.obs[keys.score].notna().to_numpy()
    if "use" in params:
        values = obs.table(job.adata, params["use"])[weights.index].to_numpy()
    else:
        values = job.genes("log2", weights.index, aliases="published" in params)
    reply = twins.run(
        "scored", values=values[scored], weights=weights * params.get("factor", 1), cutoff=job.call["cutoff"]
    )
    parts = {"score": Part("obs", keys.score, scored), "group": Part("obs", keys.group, scored)}
    yield Comparison(reply, parts | {"median": Part("cutoff")}, floor=1)


@twin_of("lasso_cox")
def lasso_cox(job: Job) -> Iterator[Comparison]:
    params = job.params
    table = job.call["table"]
    known = stored_outcome(job.adata, params)
    samples = job.adata.obs_names[known.rows]
    x, names, _ = features(job.adata, params.get("use"), params.get("layer"), "log2", known.rows)
    x = x[:, names.isin(table.index)]
    folds = job.call["fold_ids"].loc[samples]
    chosen = job.pick(np.ones(folds.shape[1], dtype=bool), N_REPEATS)
    yield counts(job, known)
    fit = glmnet.lasso_cox(x, known.time, known.event, folds.loc[:, chosen], alpha=params["alpha"], rule=params["rule"])
    yield Comparison(fit, {"lambda": Part("lambda", rows=chosen)})
    if chosen.all():
        yield same_names(twins.run("lasso_weights", coef=fit["coef"], x=x, min_selected=params["min_selected"]))
    if "performance" in job.call:
        held_out = job.call["held_out"].loc[samples]
        outcome = {"time": known.time, "event": known.event}
        reply = run("held_out_index", score=held_out["score"], fold=held_out["fold"], times=len(table), **outcome)
        parts = {"concordance": Part("performance", "concordance"), "cv_concordance": Part("table", "cv_concordance")}
        yield Comparison(reply, parts)
        yield counts(job, known, "performance")
