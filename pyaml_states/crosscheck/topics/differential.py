"""How R repeats the gene-by-gene comparison of two groups."""

from collections.abc import Iterator
from inspect import signature

import numpy as np
from anndata import AnnData

from r_shims import twins

from ... import tl
from ..._clinical import obs
from ..._core.types import Array
from ..._scale import resolve
from ...methods.compare.depth import MIN_GENES, MIN_PART
from ...methods.compare.textbook import RANK_SUM, SIGNED_RANK
from ...tl._compare import TwoGroups, is_of_genes
from ...tl._shared import inputs
from .._twin import Comparison, Job, Part, twin_of
from .._units import converted_in_r

N_RANK_TESTS = 300
SHIM_COLUMNS = ["log2_fc", "mean_log2", "statistic", "p_value"]


@twin_of("differential")
def differential(job: Job) -> Iterator[Comparison]:
    if job.params["method"] == "wilcoxon":
        yield _rank_tests(job)
    else:
        yield _again(job)
    yield job.q_values()


def _again(job: Job) -> Comparison:
    """R computed these in the first place, so the check is that the installed R gives them again."""
    adata = job.adata
    layers = {name: layer for name, layer in adata.layers.items() if name}
    slots = {name: dict(getattr(adata, name)) for name in ("uns", "obsm", "varm")}
    scratch = AnnData(adata.X, obs=adata.obs.copy(), var=adata.var, layers=layers, **slots)
    options = {name: job.params[name] for name in signature(tl.differential).parameters if name in job.params}
    options |= {"covariates": list(job.params["covariates"]), "subject": job.params.get("subject", False)}
    table = tl.differential(scratch, **options, mask_obs=job.rows, key_added="crosscheck")
    kept = table["p_value"].notna().to_numpy() | (job.params["method"] == "limma")
    parts = {
        "table": Part("table", SHIM_COLUMNS, kept),
        "table[, 4]": Part("table", "p_value_textbook", kept),
        "rep(n, length(keep))": Part("table", "n"),
    }
    reply = {field: table[part.columns].to_numpy()[part.rows] for field, part in parts.items()}
    return Comparison(reply | {"versions": scratch.uns["crosscheck"]["versions"]}, parts, 1e-10)


def _rank_tests(job: Job) -> Comparison:
    """``wilcox.test`` knows no covariates, and of pairs among other subjects it takes only the pairs."""
    table = job.call["table"]
    groups = TwoGroups.of_call(job.adata, job.call)
    kept = table["mean_log2"].notna().to_numpy()
    chosen = job.pick(kept, N_RANK_TESTS)
    subject = np.arange(len(groups.case)) if groups.cluster is None else groups.cluster
    reply = twins.run("rank_tests", values=_values(job, kept, chosen), case=1.0 * groups.case, subject=subject)
    tests = table["test"][chosen]
    is_plain = ~tests.str.contains("weighted z|adjusted").to_numpy(bool)
    parts = {
        "mean_log2": Part("table", "mean_log2", chosen),
        "p_value_textbook": Part("table", "p_value_textbook", chosen),
        "p_value": Part("table", "p_value", chosen, tests.isin([RANK_SUM, SIGNED_RANK]).to_numpy()),
        "log2_fc": Part("table", "log2_fc", chosen, is_plain),
        "n": Part("table", "n", chosen, is_plain),
    }
    return Comparison(reply, parts, 1e-7)


def _values(job: Job, kept: Array, chosen: Array) -> Array:
    """Samples × the chosen features. Counts are normalised on all the genes that were kept."""
    adata = job.adata
    params = job.params
    if "columns" in params:
        return np.column_stack([obs.numbers(adata, name)[job.rows] for name in job.call["table"].index[chosen]])
    if not is_of_genes(job.call):
        return inputs.features(adata, params["use"], None, rows=job.rows)[0][:, chosen]
    layer = params.get("layer")
    record = resolve(adata, layer)
    columns = job.columns(job.call["table"].index[kept])
    if record.scale != "counts" and not record.raw:
        return converted_in_r(adata, layer, "log", columns.subset(chosen[kept]), job.rows)
    library = record.library[job.rows]
    is_whole = inputs.expression(adata, layer).values("counts", rows=job.rows).sum() > MIN_PART * library.sum()
    return twins.run(
        "log_cpm",
        counts=converted_in_r(adata, layer, "counts", columns, job.rows),
        library=library,
        by_ratios=bool(params["normalize"] == "RLE" and is_whole),
        min_genes=MIN_GENES,
        chosen=1.0 * chosen[kept],
    )["values"]
