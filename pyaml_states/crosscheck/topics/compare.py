"""How R repeats the comparisons between groups and scores."""

from collections.abc import Iterator
from inspect import signature

import numpy as np
from anndata import AnnData

from r_shims import twins

from ... import tl
from ..._clinical import obs
from ..._core.types import Array
from ...tl._shared.inputs import features, two_groups
from .._twin import Comparison, Job, NoTwin, Part, Reply, same_names, twin_of

N_CORRELATIONS = 2000
STUDENTISED = 1e-4  # the two programs integrate the studentised range to different depths
SHIM_COLUMNS = ["log2_fc", "mean_log2", "statistic", "p_value"]


@twin_of("differential")
def differential(job: Job) -> Iterator[Comparison]:
    """R computed these in the first place, so the check is that the installed R gives them again."""
    adata = job.adata
    layers = {name: layer for name, layer in adata.layers.items() if name}
    slots = {name: dict(getattr(adata, name)) for name in ("uns", "obsm", "varm")}
    scratch = AnnData(adata.X, obs=adata.obs.copy(), var=adata.var, layers=layers, **slots)
    options = {name: job.params[name] for name in signature(tl.differential).parameters if name in job.params}
    options |= {"covariates": list(job.params["covariates"]), "subject": job.params.get("subject", False)}
    table = tl.differential(scratch, **options, mask_obs=job.rows, key_added="crosscheck")
    kept = table["p_value"].notna().to_numpy() | (job.params["method"] == "limma")
    reply = {"table": table[SHIM_COLUMNS].to_numpy()[kept], "versions": scratch.uns["crosscheck"]["versions"]}
    yield Comparison(reply, {"table": Part("table", SHIM_COLUMNS, kept)}, 1e-10)
    yield job.q_values()


@twin_of("pam")
def pam(job: Job) -> Iterator[Comparison]:
    rows = job.adata.obs[job.name].notna().to_numpy()
    values = obs.table(job.adata, job.params["use"])[list(job.params["features"])][rows]
    reply = twins.run("clusters", "cluster", values=values, n_clusters=job.params["n_clusters"])
    yield Comparison(reply, {"cluster": Part("obs", job.name, rows)})


@twin_of("correlate")
def correlate(job: Job) -> Iterator[Comparison]:
    table = job.call["table"]
    chosen = job.pick(np.ones(len(table), dtype=bool), N_CORRELATIONS)
    prefix = f"{job.params['use']}:" if "use" in job.params else ""
    scores = {name: obs.numbers(job.adata, name) for name in job.params["scores"]}
    x = np.column_stack([scores[name] for name in table["score"][chosen]])
    y = np.column_stack([obs.numbers(job.adata, prefix + name) for name in table["feature"][chosen]])
    yield same_names(twins.run("correlations", x=x[job.rows], y=y[job.rows], method=job.params["method"]), rows=chosen)
    yield job.q_values()


@twin_of("compare_groups")
def compare_groups(job: Job) -> Iterator[Comparison]:
    params = job.params
    table = job.call["table"]
    overall = (table["comparison"] == "all").to_numpy()
    yield job.q_values(rows=overall)
    yield job.q_values(rows=~overall)
    if "rows" not in params:
        raise NoTwin("it does not record its samples; run it again")
    if "columns" in params:
        values = np.column_stack([obs.numbers(job.adata, name) for name in np.atleast_1d(params["columns"])])
    else:
        values = features(job.adata, params["use"], None)[0]
    ranks = params["test"] == "rank"
    yield same_names(group_tests(job, values, job.rows, ranks=ranks), tolerance=1e-7 if ranks else STUDENTISED)


def subject_codes(job: Job, rows: Array) -> Array:
    cluster = obs.subjects(job.adata, job.params.get("subject", False), rows)[1]
    return np.arange(rows.sum()) if cluster is None else cluster


def group_tests(job: Job, values: Array, rows: Array, *, ranks: bool) -> Reply:
    group = obs.factor(job.adata, job.params["groupby"], keep=rows).codes
    rows = rows & (group >= 0)
    return twins.run(
        "group_tests", values=values[rows], group=group[rows], subject=subject_codes(job, rows), ranks=ranks
    )


@twin_of("agreement", given=("counts",))
def agreement(job: Job) -> Iterator[Comparison]:
    counts = job.call["counts"]
    matched = set(counts.index) == set(counts.columns)
    test = job.call["table"]["test"].iloc[0]
    reply = twins.run(
        "agreement",
        counts=counts,
        partner=1 + counts.columns.get_indexer(counts.index) if matched else None,
        test={"Fisher": "fisher", "χ²": "chisq"}.get(test, "none"),
    )
    yield same_names(reply, tolerance=1e-7)


@twin_of("roc")
def roc(job: Job) -> Iterator[Comparison]:
    params = job.params
    values = obs.numbers(job.adata, params["marker"])
    controls, cases = two_groups(job.adata, params["groupby"], params["group"], params.get("control"), job.rows)
    subject = subject_codes(job, job.rows)
    rows = cases | controls
    reply = twins.run("roc_test", values=values[rows], case=cases[rows], subject=subject[rows[job.rows]])
    if job.has_former_statistics:
        reply = {name: reply[name] for name in ("auc", "n", "n_events", "versions")}
    yield same_names(reply)
