"""How R repeats a deconvolution, and the composition of a marrow."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from r_shims import twins

from ..._core.types import Array
from ...methods.deconvolution import marrow
from ...pp import gene_lengths
from ...tl._deconvolution import CompositionModel, FractionKeys, has_intervals
from .._twin import Comparison, Job, NoTwin, Part, same_names, twin_of

N_SAMPLES = 25
LENGTH_POWERS = {"none": 0, "divided by gene length": -1, "multiplied by gene length": 1}


@twin_of("deconvolve", given=("signature",))
def deconvolve(job: Job) -> Iterator[Comparison]:
    keys = FractionKeys(job.name)
    genes = job.call["model"].index
    aliases = bool(job.params.get("aliases"))
    if not job.params["batch_correction"]:
        columns = job.columns(genes, aliases=aliases)
        lengths = gene_lengths(job.adata)[columns.source]
        power = LENGTH_POWERS[job.params["conversion"]]
        yield same_names(twins.run("length_factors", lengths=lengths, gene=columns.target + 1, power=power), "model")
    fractions = job.adata.obsm[job.name].to_numpy()
    rows = ~np.isnan(fractions[:, 0])
    signature = job.call["signature"].loc[genes]
    mixtures = job.genes("linear", genes, rows, aliases=aliases) * job.call["model"]["factor"].to_numpy()
    reply = twins.run("fit", signature=signature, mixtures=mixtures, fractions=fractions[rows], null=job.call["null"])
    parts = {name: Part("obs", keys.of(name), rows) for name in ("r", "rmse", "rank_r", "reliable", "p")}
    yield Comparison(reply, parts | {"absolute": Part(f"obsm/{keys.of('absolute')}", rows=rows)})
    if "calibration" in job.call:
        fit = {"signature": signature, "mixtures": mixtures, "fractions": fractions[rows]}
        reply = twins.run("fraction_intervals", **fit, **job.call["calibration"])
        yield Comparison(reply, {end: Part(f"obsm/{keys.of(end)}", rows=rows) for end in ("low", "high")})
    yield _fractions(job, signature, mixtures, rows)


def _fractions(job: Job, signature: pd.DataFrame, mixtures: Array, rows: Array) -> Comparison:
    method = job.params["method"]
    if method in ("weighted", "nnls"):
        reply = twins.run(f"{method}_fractions", signature=signature, mixtures=mixtures)
        return Comparison(reply, {"fractions": Part(f"obsm/{job.name}", rows=rows)}, 1e-5)
    if method != "svr":
        raise NoTwin(f"the fractions of method={method!r} have no R twin")
    chosen = job.pick(rows, N_SAMPLES)
    exact = job.params["solver"] == "exact"
    reply = twins.run("svr_fractions", "e1071", signature=signature, mixtures=mixtures[chosen[rows]], exact=exact)
    # An optimum's error does not shrink with the fraction.
    return Comparison(reply, {"fractions": Part(f"obsm/{job.name}", rows=chosen)}, 1e-4 if exact else 1e-6, floor=1)


@twin_of("composition")
def composition(job: Job) -> Iterator[Comparison]:
    model = CompositionModel.load(job.adata, job.call)
    figures = model.figures
    keys = model.keys
    rows = ~np.isnan(job.adata.obsm[job.name].to_numpy()[:, 0])
    reply = twins.run(
        "composition",
        values=job.genes("linear", job.call["genes"], rows, aliases=True),
        per_read=model.per_read,
        platform=model.platform,
        has_intervals=has_intervals(len(figures.signature)),
        twin=np.isin(marrow.TYPES, marrow.LEUKEMIC_TWINS + marrow.NORMAL_TWINS),
        leukemic=np.isin(marrow.TYPES, marrow.LEUKEMIC),
        stage=[marrow.STAGES.get(name, np.nan) for name in marrow.TYPES],
        **vars(figures),
    )
    parts = {name: Part("obs", keys.of(name), rows) for name in ("rank_r", "reliable")}
    for suffix in ("", "_low", "_high", "_percentile"):
        parts[f"types{suffix}"] = Part(f"obsm/{job.name}{suffix}", rows=rows)
        parts[f"summaries{suffix}"] = Part("obs", [keys.of(name) + suffix for name in ("leukemic", "maturity")], rows)
    yield Comparison(reply, parts, 1e-5)


@twin_of("composition_change", given=("before", "after"))
def composition_change(job: Job) -> Iterator[Comparison]:
    yield same_names(twins.run("paired_changes", before=job.call["before"], after=job.call["after"]))
    yield job.q_values()
