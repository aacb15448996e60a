"""How R repeats the comparisons between groups and scores."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from r_shims import twins

from ..._clinical import obs
from ..._core.types import Array
from ...tl._compare import compared_values
from ...tl._shared import stratum_codes, two_groups
from .._twin import Comparison, Job, NoTwin, Part, Reply, same_names, twin_of

N_CORRELATIONS = 2000
# R integrates the studentised range to about 1e-7, however small the p: a tolerance, and the floor that it applies to.
STUDENTISED = (1e-4, 1e-3)
PARTLY_PAIRED = "weighted z|Bonferroni"  # in the names of such tests
TEXTBOOK = (
    "Wilcoxon rank-sum", "Wilcoxon signed-rank", "Kruskal–Wallis", "Friedman", "Student t", "paired t", "ANOVA",
    "ANOVA within subjects", "Tukey", "Fisher", "χ²", "McNemar", "Cochran–Mantel–Haenszel",
)  # fmt: skip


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
    exact = table.reindex(columns=["test"])["test"][chosen] == "Spearman, exact"
    pairs = {"x": x[job.rows], "y": y[job.rows]}
    if "strata" in job.params:
        ranks = job.params["method"] == "spearman"
        reply = twins.run("partial_correlations", **pairs, stratum=_stratum(job), ranks=ranks)
    else:
        reply = twins.run("correlations", **pairs, method=job.params["method"], exact=1.0 * exact)
    yield same_names(reply, rows=chosen)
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
    columns = list(np.atleast_1d(params["columns"])) if "columns" in params else None
    values = compared_values(job.adata, columns, params["use"], job.rows)
    if "strata" in params:
        groups = obs.factor(job.adata, params["groupby"], keep=job.rows)
        yield same_names(_stratified_tests(job, values, groups, ranks=params["test"] == "rank"), tolerance=1e-7)
        return
    reply = group_tests(job, values, job.rows, ranks=params["test"] == "rank")
    if "test" in table:
        # R's paired tests drop the patients who have one visit.
        is_whole = ~table["test"].str.contains(PARTLY_PAIRED).to_numpy(bool)
        parts = dict(same_names(reply, textbook=table["test"].isin(TEXTBOOK)).parts)
        parts |= {name: Part("table", name, among=is_whole) for name in ("difference", "n")}
    else:
        parts = {name: Part("table", name) for name in ("difference", "n", "p_value_equal_spread")}
    has_tukey = params["test"] == "anova" and overall.any()
    yield Comparison(reply, parts, *STUDENTISED) if has_tukey else Comparison(reply, parts, 1e-7)


def _stratum(job: Job) -> Array:
    return stratum_codes(job.adata, list(job.params["strata"]))[job.rows]


def _stratified_tests(job: Job, values: pd.DataFrame, groups: pd.Categorical, *, ranks: bool) -> Reply:
    return twins.run(
        "stratified_tests",
        values=_as_numbers(values)[job.rows],
        group=groups.codes[job.rows],
        stratum=_stratum(job),
        ranks=ranks,
        has_levels=1.0 * (values.dtypes == "category").to_numpy(),
    )


def _as_numbers(values: pd.DataFrame) -> Array:
    coded = values.apply(
        lambda column: column.cat.codes.where(column.notna()) if column.dtype == "category" else column
    )
    return coded.to_numpy(float)


def subject_codes(job: Job, rows: Array) -> Array:
    cluster = obs.subjects(job.adata, job.params.get("subject", False), rows)[1]
    return np.arange(rows.sum()) if cluster is None else cluster


def group_tests(job: Job, values: pd.DataFrame, rows: Array, *, ranks: bool) -> Reply:
    group = obs.factor(job.adata, job.params["groupby"], keep=rows).codes
    rows = rows & (group >= 0)
    subject = subject_codes(job, rows)
    has_levels = (values.dtypes == "category").to_numpy()
    if "p_value_textbook" not in job.call["table"]:  # earlier releases paired no one, and took 0 and 1 as numbers
        subject = subject * (group.max() + 1) + group[rows]
        has_levels = np.zeros_like(has_levels)
    by_name = np.argsort(np.array(job.adata.obs_names[rows], dtype=str))
    return twins.run(
        "group_tests",
        values=_as_numbers(values)[rows][by_name],
        group=group[rows][by_name],
        subject=subject[by_name],
        ranks=ranks,
        has_levels=1.0 * has_levels,
    )


@twin_of("agreement", given=("counts", "by_stratum"))
def agreement(job: Job) -> Iterator[Comparison]:
    counts = job.call["counts"]
    matched = set(counts.index) == set(counts.columns)
    partner = 1 + counts.columns.get_indexer(counts.index) if matched else None
    within = {"by_stratum": job.call["by_stratum"]} if "strata" in job.params else {}
    reply = twins.run("agreement", counts=counts, partner=partner, **within)
    yield same_names(reply, tolerance=1e-7, textbook=job.call["table"]["test"].isin(TEXTBOOK))


@twin_of("roc")
def roc(job: Job) -> Iterator[Comparison]:
    params = job.params
    values = obs.numbers(job.adata, params["marker"])
    controls, cases = two_groups(job.adata, params["groupby"], params["group"], params.get("control"), job.rows)
    rows = cases | controls
    reply = twins.run("roc_test", "pROC", values=values[rows], case=1.0 * cases[rows])
    row = job.call["table"].iloc[0]
    by_r = "p_value_calibrated" in row
    parts = {name: Part("table", name) for name in ("auc", "n", "n_events", "p_value_textbook")}
    if by_r or not (params.get("subject") or job.has_former_statistics):  # pROC knows no repeated patients
        parts["se"] = Part("table", "se")
    if by_r or row.get("test") == "DeLong":
        scale = "ci" if by_r else "logit"
        parts |= {f"{scale}_{end}": Part("table", f"ci_{end}") for end in ("low", "high")}
        parts["p_value"] = Part("table", "p_value")
    yield Comparison(reply, parts, 1e-7)
