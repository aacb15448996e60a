"""How R repeats the gene-set scores, enrichment, DNM and RXA-GSP."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from r_shims import twins

from ..._clinical import obs
from ...tl._gene_sets import score_in_r, stored_members, view_for
from ...tl._shared import ScoreKeys, features, two_groups
from ...tl._survival import stored_outcome
from .._twin import Comparison, Job, NoTwin, Part, Reply, same_names, twin_of
from .survival import without

N_PAIRS = 1000
N_SAMPLES = 25
N_SETS = 50
SETS = ("model/indices", "model/indptr")  # the sets' measured genes


@twin_of("faime", given=SETS)
def faime(job: Job) -> Iterator[Comparison]:
    _, genes, members = stored_members(job.call)
    rows = job.pick(job.adata.obsm[job.name].notna().any(axis=1), N_SAMPLES)
    sets, own = members.nonzero()
    reply = twins.run(
        "faime",
        values=job.genes(view_for(job.params), genes, rows),
        set=sets + 1,
        gene=own + 1,
        alpha=job.params["alpha"],
        normalize=bool(job.params["normalize"]),
    )
    yield Comparison(reply, {"scores": Part(f"obsm/{job.name}", rows=rows)})


@twin_of("gsva", "ssgsea", given=SETS)
def walk_scores(job: Job) -> Iterator[Comparison]:
    tool = job.call["tool"]
    if job.params.get("kcdf") == "binned" and not job.params["max_diff"]:
        raise NoTwin("R has no binned kernel, and without max_diff the smallest difference can turn a score's sign")
    _, genes, members = stored_members(job.call)
    scored = job.adata.obsm[job.name].notna()
    rows = job.rows if tool == "gsva" else job.pick(scored.any(axis=1), N_SAMPLES)
    sets = job.pick(scored.any(axis=0), N_SETS)
    values = job.genes(view_for(job.params), genes, rows)
    reply: Reply = score_in_r(tool, members[np.flatnonzero(sets)], job.params, values)
    if tool == "ssgsea":
        reply = _rescaled(job, reply, whole=bool(sets.all() and (rows == job.rows).all()))
    # With the Poisson kernel, the last digit of a probability can reorder tied genes.
    tolerance = 1e-3 if job.params.get("kcdf") == "poisson" else 1e-9
    floor = None
    if job.params.get("kcdf") == "binned":  # against R's exact kernel, which moves a gene by a few places
        tolerance = max(1e-3, 10 / len(genes))
        floor = 1
    yield Comparison(reply, {"scores": Part(f"obsm/{job.name}", scored.columns[sets], rows)}, tolerance, floor)


def _rescaled(job: Job, reply: Reply, *, whole: bool) -> Reply:
    """ssGSEA's scores are divided by their range, which only all the scores show."""
    spread = None if whole and job.params["normalize"] else job.call["model"]["spread"]
    return twins.run("over_range", scores=reply["scores"], spread=spread) | {"versions": reply["versions"]}


@twin_of("enrich")
def enrich(job: Job) -> Iterator[Comparison]:
    table = job.call["table"]
    if "differential" in job.params:
        yield job.q_values()
        raise NoTwin("the sets' genes are not stored, and R has no such test")
    reply = twins.run(
        "overlap_tail",
        overlap=table["overlap"],
        size=table["n_genes"],
        n_listed=job.params["n_genes"],
        n_genes=job.params["n_background"],
    )
    for column in ("p_value_textbook", "p_value_independent"):
        yield Comparison(reply, {"p": Part("table", column)})
    is_plain = np.full(len(table), job.params.get("n_draws", 0) == 0)
    if "test" in table:
        is_plain = (table["test"] == "hypergeometric").to_numpy(bool)
    yield Comparison(reply, {"p": Part("table", "p_value", among=is_plain)})
    yield job.q_values()


@twin_of("coexpression")
def coexpression(job: Job) -> Iterator[Comparison]:
    params = job.params
    if "rows" not in params:
        raise NoTwin("it does not record its samples; run it again")
    table = job.call["table"]
    position, genes = pd.factorize(pd.concat([table["gene_1"], table["gene_2"]]))
    cases = two_groups(job.adata, params["groupby"], params["group"], params.get("control"), job.rows)[1]
    tested = job.pick(np.ones(len(table), dtype=bool), N_PAIRS)
    reply = twins.run(
        "coexpression",
        values=job.genes("log", genes, job.rows, aliases=True),
        case=cases[job.rows],
        pairs=position.reshape(2, -1).T + 1,
        tested=np.flatnonzero(tested) + 1,
        min_r=params["min_r"],
        max_p=params["max_p"],
    )
    textbook = [name for name in reply if name.startswith("p_value_textbook")]
    yield same_names(without(reply, ["n", *textbook]))
    yield Comparison(reply, {name: Part("table", name, tested) for name in textbook})
    yield Comparison(reply, {"n": Part("summary", "n")})


@twin_of("dnm")
def dnm(job: Job) -> Iterator[Comparison]:
    params = job.params
    if "members" not in job.call or "n_samples" in params or len(params["exclude"]):
        raise NoTwin("it found no module, or searched on a subsample or without some genes")
    values, names, _ = features(job.adata, params.get("use"), params.get("layer"))
    varies = np.ptp(values[job.rows], axis=0) > 0
    names = names[varies]
    groups = job.call["scores"].index
    table = job.call["table"]
    reply = twins.run(
        "modules",
        values=values[np.ix_(job.rows, varies)],
        group=1 + groups.get_indexer(np.asarray(obs.factor(job.adata, params["groupby"]))[job.rows]),
        own_group=1 + groups.get_indexer(table["group"]),
        members=np.column_stack([names.isin(listed.split("; ")) for listed in table["members"]]),
        outside=np.column_stack([names.isin(listed.split("; ")) for listed in table["outside"]]),
    )
    parts = {name: Part("table", name) for name in ("score", "sd", "r_inside", "r_outside")}
    parts["best_by_group"] = Part("scores", "score")
    if not job.has_former_statistics:
        parts |= {"statistic": Part("table", "statistic"), "typical_sd": Part("scores", "typical_sd")}
    yield Comparison(reply, parts)


@twin_of("rxa_gsp")
def rxa_gsp(job: Job) -> Iterator[Comparison]:
    weights = job.call["weights"]
    keys = ScoreKeys(job.name)
    values = obs.table(job.adata, job.params["use"])[weights.index].to_numpy()
    reply = twins.run("centred_sum", values=values, coef=weights["coef"], mean=weights["mean"])
    yield Comparison(reply, {"score": Part("obs", keys.score), "group": Part("obs", keys.group)})
    if not job.call["trained_here"]:
        raise NoTwin("its weights were trained on another cohort")
    known = stored_outcome(job.adata, job.params)
    reply = twins.run("set_weights", "survival", values=values[known.rows], **known.for_r)
    yield same_names(reply, "weights", tolerance=1e-7)
