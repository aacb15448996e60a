"""The one runner behind FAIME, GSVA and ssGSEA."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core import store
from ..._core.arguments import ENGINES, as_list
from ..._core.errors import InputError, check_choice, format_names, warn
from ..._core.types import Array
from ..._scale import Columns, Expression
from .._shared import inputs
from .._shared.samples import GeneView, Samples
from .._shared.sets import GeneSets, Sets, collection_of, flags, resolve
from ._model import SCORERS, GeneSetModel, options_of, stored_members, view_for

MIN_GSVA_SAMPLES = 3
MAX_KERNEL_SAMPLES = 10_000


@dataclass
class Scores:
    table: pd.DataFrame
    sets: Sets
    source: Expression
    rows: Array
    spread: float = 1.0  # what ssGSEA's scores were divided by
    versions: dict[str, str] = field(default_factory=dict)


def run(
    adata: AnnData,
    tool: str,
    gene_sets: GeneSets,
    params: dict[str, Any],
    mask_obs: obs.Mask,
    key_added: str | None,
    copy: bool,
) -> AnnData | None:
    adata = store.target(adata, copy)
    params = {**params, "exclude": as_list(params["exclude"])}
    found = compute(adata, tool, gene_sets, params, obs.mask(adata, mask_obs))
    members = found.sets.members
    key = key_added or tool
    model = {"genes": found.sets.genes, "indptr": members.indptr, "indices": members.indices, "spread": found.spread}
    params = {**params, "rows": adata.obs_names[found.rows], "collection": collection_of(gene_sets)}
    inputs.save(
        adata,
        found.source,
        key,
        tool,
        params,
        r_versions=found.versions,
        obsm={key: found.table},
        name=key,
        coverage=found.sets.coverage,
        model=model,
    )
    return adata if copy else None


def compute(adata: AnnData, tool: str, gene_sets: GeneSets, params: Mapping[str, Any], rows: Array) -> Scores:
    check_choice("engine", params.get("engine", "native"), ENGINES)
    source = inputs.expression(adata, params.get("layer"))
    if tool != "gsva":
        source.require_levels()  # z-scores have made the genes of one sample alike
    limits = (params["min_size"], params.get("max_size"))
    sets = resolve(adata, gene_sets, *limits)
    view = view_for(params)
    if len(params.get("exclude", ())):
        sets = sets.restricted(~flags(adata, sets, params["exclude"], min_share=0), *limits)
    in_r = params.get("engine") == "r"
    versions = {}
    if tool != "gsva" and not in_r:
        model = _model(tool, sets, params)
        scores = _by_blocks(adata, model, source, rows)
        usable = rows
    else:
        values, usable = _complete_samples(source.values(view, sets.columns, None if rows.all() else rows), rows)
        if tool == "gsva":
            values, sets = _varying(values, sets, params)
        model = _model(tool, sets, params)
        if in_r:
            reply = score_in_r(tool, sets.members, params, values)
            scores = np.where(np.isfinite(reply["scores"]), reply["scores"], np.nan)
            versions = reply["versions"]
        else:
            scores = model.raw_scores(values)
        scores = inputs.spread(scores, usable)
    inputs.report_missing(
        adata.obs_names[rows], np.isnan(scores[rows]).all(axis=1), "gene-set scores", "is empty, constant or incomplete"
    )
    if tool == "ssgsea" and params["normalize"]:
        model = replace(model, spread=float(np.nanmax(scores) - np.nanmin(scores)))
    table = pd.DataFrame(model.normalized(scores), adata.obs_names, sets.names.rename(None))
    return Scores(table, sets, source, usable, model.spread, versions)


def _model(tool: str, sets: Sets, params: Mapping[str, Any]) -> GeneSetModel:
    genes = GeneView(view_for(params), sets.columns or Columns.of(np.arange(len(sets.genes))))
    return GeneSetModel(
        name=tool, genes=genes, method=tool, sets=sets.names, members=sets.members, options=options_of(params)
    )


def _by_blocks(adata: AnnData, model: GeneSetModel, source: Expression, rows: Array) -> Array:
    result = Samples(adata, source, rows).map(
        partial(_with_gap_flag, model.raw_scores), model.genes, "Scoring gene sets"
    )
    scores = result[:, :-1]
    gaps = (result[:, -1] > 0) & ~np.isnan(scores).all(axis=1)
    if gaps.any():
        warn(
            f"Samples {format_names(adata.obs_names[gaps])} have missing values, which FAIME counts as the lowest; "
            "aml.pp.impute would fill them."
        )
    return scores


def _complete_samples(values: Array, rows: Array) -> tuple[Array, Array]:
    """The values of those among ``rows`` that have no gap and are not constant, and which they are."""
    complete = np.ptp(values, axis=1) > 0
    if complete.mean() < 0.5:
        raise InputError(
            f"{(~complete).sum()} of {len(complete)} samples have missing or constant values. Run aml.pp.impute, "
            "or aml.pp.filter_genes(max_missing=0)."
        )
    usable = rows.copy()
    usable[rows] = complete
    return values if complete.all() else values[complete], usable


def score_in_r(tool: str, members: Any, params: Mapping[str, Any], values: Array) -> dict[str, Any]:
    from r_shims import gsva as r_gsva

    options = {name: params[name] for name in ("kcdf", "max_diff", "abs_ranking") if name in params}
    if options.get("kcdf") == "binned":
        options["kcdf"] = "gaussian"
    return r_gsva.score(values, members, method=tool, tau=params["tau" if tool == "gsva" else "alpha"], **options)


def stored_sets(call: Mapping[str, Any]) -> dict[str, list[str]]:
    names, genes, members = stored_members(call)
    return {
        name: own.tolist()
        for name, own in zip(names, np.split(genes.to_numpy()[members.indices], members.indptr[1:-1]), strict=True)
    }


def scoring_call(adata: AnnData, use: str) -> Any:
    obs.table(adata, use)
    call = store.writer(adata, "obsm", use)
    if call is None or call["tool"] not in SCORERS:
        raise InputError(f"obsm[{use!r}] was not made by faime, gsva or ssgsea, so its sets' genes are not known.")
    return call


def _with_gap_flag(score: Callable[[Array], Array], values: Array) -> Array:
    gaps = np.isnan(values.sum(axis=1))
    return np.column_stack([score(values), gaps])


def _varying(values: Array, sets: Sets, params: Mapping[str, Any]) -> tuple[Array, Sets]:
    if len(values) < MIN_GSVA_SAMPLES:
        raise InputError(
            f"GSVA compares samples and needs at least {MIN_GSVA_SAMPLES}; there are {len(values)}. For one sample "
            "use faime, ssgsea or a Reference."
        )
    linear = ("none",) if params.get("engine") == "r" else ("none", "binned")
    if len(values) > MAX_KERNEL_SAMPLES and params["kcdf"] not in linear:
        raise InputError(
            f"GSVA's exact kernels compare every pair of samples, and take up to {MAX_KERNEL_SAMPLES:,}. Pass "
            "kcdf='binned', with the native engine."
        )
    varying = np.ptp(values, axis=0) > 0
    return inputs.narrowed(values, varying), sets.restricted(varying, params["min_size"], params.get("max_size"))
