"""For each tool: how R repeats a stored call. Slow twins take an even spread of the samples or features."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from anndata import AnnData

from r_shims import glmnet, survival, twins

from .. import tl
from .._core import obs
from .._core.expression import Expression
from .._core.types import Array
from ..methods import hierarchy
from ..pp._match import match
from ..tl._ccc import node_values
from ..tl._cox import stored_model, stored_outcome
from ..tl._inputs import features, two_groups
from ..tl._logrank import split_groups
from ..tl._outcome import design
from ..tl._set_runner import score_in_r, stored_members, view_for

Call = Mapping[str, Any]


@dataclass
class Comparison:
    quantity: str
    ours: Any
    reply: Mapping[str, Any]
    tolerance: float
    field: str = "value"


class NoTwin(Exception):
    """The message says why this call cannot be repeated."""


def _spread(usable: Any, n: int) -> Array:
    positions = np.flatnonzero(usable)
    return positions[np.unique(np.linspace(0, len(positions) - 1, n).round().astype(int))]


def _slot(adata: AnnData, call: Call, slot: str) -> Any:
    return getattr(adata, slot)[call["slots"][slot][0]]


def _view(adata: AnnData, call: Call, view: Any, genes: Any, rows: Array | None = None, aliases: bool = False) -> Array:
    columns = match(adata, list(genes), what="the stored result", min_share=1, aliases=aliases).columns
    return Expression(adata, call["params"].get("layer")).values(view, columns, rows)


def _rows(adata: AnnData, call: Call) -> Array:
    rows = adata.obs_names.isin(call["params"]["rows"])
    if rows.sum() != len(call["params"]["rows"]):
        raise NoTwin("samples have been dropped since")
    return rows


def deconvolve(adata: AnnData, call: Call) -> Comparison:
    if call["params"]["method"] != "svr":
        raise NoTwin("only the ν-SVR has an R twin")
    ours, model, exact = _slot(adata, call, "obsm").to_numpy(), call["model"], call["params"]["solver"] == "exact"
    rows = _spread(~np.isnan(ours[:, 0]), 25)
    mixtures = (
        _view(adata, call, "linear", model.index, np.isin(np.arange(adata.n_obs), rows)) * model["factor"].to_numpy()
    )
    reply = twins.run(
        "fractions", signature=call["signature"].loc[model.index], mixtures=mixtures, tolerance=1e-8 if exact else 1e-3
    )
    return Comparison("fractions", ours[rows], reply, 1e-3 if exact else 1e-6)


def score(adata: AnnData, call: Call) -> Comparison:
    ours, weights, params = _slot(adata, call, "obs").to_numpy(), call["weights"]["weight"], call["params"]
    values = (
        obs.table(adata, params["use"])[weights.index].to_numpy()
        if "use" in params
        else _view(adata, call, "log2", weights.index, aliases="published" in params)
    )
    return Comparison(
        "scores",
        ours[~np.isnan(ours)],
        twins.run("weighted_sum", values=values[~np.isnan(ours)], weights=weights),
        1e-9,
    )


def logrank(adata: AnnData, call: Call) -> Comparison:
    if call["params"]["split"] == "best":
        raise NoTwin("its p comes from random permutations")
    known, row = stored_outcome(adata, call["params"]), call["table"].iloc[0]
    groups = split_groups(
        adata, call["params"]["by"], "median" if np.isnan(row["cutoff"]) else row["cutoff"], known.rows
    )[0]
    return Comparison(
        "χ²", row["statistic"], survival.logrank(groups.codes[known.rows], **known.for_r), 1e-7, "statistic"
    )


def cox(adata: AnnData, call: Call) -> Comparison:
    known, x = stored_model(adata, call)
    return Comparison(
        "coefficients", call["table"]["coef"], survival.cox(x, ties=call["params"]["ties"], **known.for_r), 1e-7, "coef"
    )


def cox_screen(adata: AnnData, call: Call) -> Comparison:
    params, ours, known = call["params"], call["table"]["coef"].to_numpy(), stored_outcome(adata, call["params"])
    chosen, values = (
        _spread(~np.isnan(ours), 200),
        features(adata, params.get("use"), params.get("layer"), rows=known.rows)[0],
    )
    fixed = design(adata, list(params["covariates"]), known.rows)[0]
    return Comparison(
        "coefficients",
        ours[chosen],
        twins.run("screen", values=values[:, chosen], fixed=fixed, ties=params["ties"], **known.for_r),
        1e-7,
    )


def lasso_cox(adata: AnnData, call: Call) -> Comparison:
    params, known = call["params"], stored_outcome(adata, call["params"])
    x = features(adata, params.get("use"), params.get("layer"), "log2", known.rows)[0]
    reply = glmnet.lasso_cox(
        x,
        known.time,
        known.event,
        call["fold_ids"].loc[adata.obs_names[known.rows]].iloc[:, :5],
        alpha=params["alpha"],
        rule=params["rule"],
    )
    return Comparison("λ of the first repeats", np.atleast_1d(call["lambda"])[:5], reply, 1e-9, "lambda")


def _markers(adata: AnnData, call: Call) -> dict[str, Array]:
    known = stored_outcome(adata, call["params"])
    return {
        "values": np.column_stack([obs.numbers(adata, name)[known.rows] for name in call["params"]["columns"]]),
        "time": known.time,
        "event": known.event,
    }


def concordance(adata: AnnData, call: Call) -> Comparison:
    return Comparison(
        "concordance", call["table"]["concordance"], twins.run("concordance", **_markers(adata, call)), 1e-9
    )


def time_auc(adata: AnnData, call: Call) -> Comparison:
    return Comparison(
        "AUC", call["table"]["auc"], twins.run("time_auc", **_markers(adata, call), at=call["params"]["at"]), 1e-6
    )


def differential(adata: AnnData, call: Call) -> Comparison:
    names = ("method", "use", "test", "filter_genes", "normalize", "trend", "layer", "control")
    params, scratch = (
        call["params"],
        AnnData(
            adata.X,
            adata.obs.copy(),
            adata.var,
            dict(adata.uns),
            layers={k: v for k, v in adata.layers.items() if k},
            obsm=dict(adata.obsm),
            varm=dict(adata.varm),
        ),
    )
    options: dict[str, Any] = {name: params.get(name) for name in names} | {
        "covariates": list(params["covariates"]),
        "subject": params.get("subject", False),
    }
    table = tl.differential(
        scratch, params["groupby"], params["group"], **options, mask_obs=_rows(adata, call), key_added="crosscheck"
    )
    columns, kept = (
        ["log2_fc", "mean_log2", "statistic", "p_value"],
        table["p_value"].notna() | (params["method"] == "limma"),
    )
    return Comparison(
        "fold changes and tests",
        call["table"][columns][kept],
        {"table": table[columns][kept].to_numpy(), "versions": scratch.uns["crosscheck"]["versions"]},
        1e-10,
        "table",
    )


def state_space(adata: AnnData, call: Call) -> Comparison:
    params, rows = call["params"], _rows(adata, call)
    ill = ~obs.in_levels(obs.factor(adata, params["groupby"]), params["control"], params["groupby"])[rows]
    reply = twins.run(
        "state_x",
        values=_view(adata, call, "log", call["model"].index, rows),
        ill=ill,
        component=call["table"]["component"].iloc[0],
    )
    return Comparison("state_x", _slot(adata, call, "obs")[rows], reply, 1e-7)


def surprisal(adata: AnnData, call: Call) -> Comparison:
    params, rows = call["params"], _rows(adata, call)
    linear = _view(adata, call, "linear", _slot(adata, call, "varm").dropna().index, rows) + params["pseudocount"]
    return Comparison(
        "λ",
        _slot(adata, call, "obsm")[rows],
        twins.run("surprisal_amplitudes", linear=linear, n_processes=params["n_processes"]),
        1e-6,
    )


def gene_set_scores(adata: AnnData, call: Call) -> Comparison:
    params, tool, (_, genes, members) = call["params"], call["tool"], stored_members(call)
    ours = _slot(adata, call, "obsm").to_numpy()
    rows = (
        _rows(adata, call)
        if tool == "gsva"
        else np.isin(np.arange(adata.n_obs), _spread(~np.isnan(ours).all(axis=1), 25))
    )
    values = _view(adata, call, view_for(params), genes, rows)
    if tool == "faime":
        sets, own = members.nonzero()
        return Comparison(
            "scores",
            ours[rows],
            twins.run(
                "faime",
                values=values,
                set=sets + 1,
                gene=own + 1,
                alpha=params["alpha"],
                normalize=bool(params["normalize"]),
            ),
            1e-9,
        )
    chosen = _spread(~np.isnan(ours).all(axis=0), 25)
    reply = score_in_r(tool, members[chosen], params, values)
    # With the Poisson kernel, the last digit of a probability can reorder tied genes.
    return Comparison(
        "scores",
        ours[rows][:, chosen] * call["model"]["spread"],
        reply,
        1e-3 if params.get("kcdf") == "poisson" else 1e-9,
        "scores",
    )


def dnm(adata: AnnData, call: Call) -> Comparison:
    params = call["params"]
    if "members" not in call or "n_samples" in params or len(params["exclude"]):
        raise NoTwin("it found no module, or searched on a subsample or without some genes")
    best, (values, names, _) = call["table"].iloc[0], features(adata, params.get("use"), params.get("layer"))
    own = values[_rows(adata, call) & np.asarray(obs.factor(adata, params["groupby"]) == best["group"])]
    return Comparison(
        "the best module's score",
        best["score"],
        twins.run("module_score", **{part: own[:, names.get_indexer(call[part])] for part in ("members", "outside")}),
        1e-9,
    )


def sample_ccc(adata: AnnData, call: Call) -> Comparison:
    ours, values = _slot(adata, call, "obs").to_numpy()[_rows(adata, call)], node_values(adata, call).to_numpy()
    rows, others = _spread(~np.isnan(ours), 25), call["tissues"].to_numpy().T if "tissues" in call else values
    # Eq. 3's weights span so many orders of magnitude that the pseudoinverse loses digits.
    return Comparison(
        "CCC",
        ours[rows],
        twins.run("sample_ccc", values=values[rows], others=others, equation=call["params"]["equation"]),
        1e-5 if "tissues" in call else 1e-9,
    )


def group_ccc(adata: AnnData, call: Call) -> Comparison:
    groups = obs.factor(adata, call["params"]["groupby"])[_rows(adata, call)]
    values = node_values(adata, call).to_numpy()[groups == call["table"].index[0]]
    return Comparison(
        "CCC of the first group's whole network (the draws are random)",
        hierarchy.ccc(hierarchy.correlation_network(values)),
        twins.run("group_ccc", values=values),
        1e-9,
    )


def pam(adata: AnnData, call: Call) -> Comparison:
    params, rows = call["params"], _slot(adata, call, "obs").notna().to_numpy()
    reply = twins.run(
        "medoids",
        values=obs.table(adata, params["use"])[list(params["features"])][rows],
        n_clusters=params["n_clusters"],
    )
    return Comparison("medoids", 1 + np.flatnonzero(adata.obs_names[rows].isin(call["medoids"])), reply, 0)


def cox_table(adata: AnnData, call: Call) -> Comparison:
    table = call["table"][call["table"]["model"] == "multivariable"]
    if table.empty:
        raise NoTwin("no covariate reached the multivariable model")
    return cox(adata, {"table": table, "params": {**call["params"], "covariates": table["covariate"].unique()}})


def rxa_gsp(adata: AnnData, call: Call) -> Comparison:
    if not call["trained_here"]:
        raise NoTwin("it was trained on another cohort")
    known = stored_outcome(adata, call["params"])
    values = obs.table(adata, call["params"]["use"])[call["weights"].index].to_numpy()[known.rows]
    return Comparison(
        "coefficients",
        call["weights"]["coef"],
        twins.run("screen", values=values, fixed=values[:, :0], **known.for_r),
        1e-7,
    )


def critical_points(adata: AnnData, call: Call) -> Comparison:
    params, points = call["params"], call["points"]
    if params["method"] != "likelihood" or len(points) != 3:
        raise NoTwin("only the likelihood for two wells has an R twin")
    rows = _rows(adata, call)
    stratum = np.zeros(rows.sum(), dtype=int)
    if "groupby" in params:
        stratum += obs.in_levels(obs.factor(adata, params["groupby"]), params["control"], params["groupby"])[rows]
    x, barrier = (
        (values - points[0]) / (points[2] - points[0]) for values in (obs.numbers(adata, params["x"])[rows], points)
    )
    reply = twins.run("critical_points", x=x, weights=1 / np.bincount(stratum)[stratum], start=[0, 0.5, 1, 4])
    return Comparison("points, from c1 = 0 to c3 = 1", barrier, reply, 1e-3)


def correlate(adata: AnnData, call: Call) -> Comparison:
    params, rows = call["params"], _rows(adata, call)
    table = call["table"][call["table"]["score"] == params["scores"][0]]
    others = [
        obs.numbers(adata, f"{params['use']}:{name}" if "use" in params else name) for name in table["feature"][:200]
    ]
    reply = twins.run(
        "correlations",
        x=obs.numbers(adata, params["scores"][0])[rows],
        y=np.column_stack(others)[rows],
        method=params["method"],
    )
    return Comparison("the first score's correlations", table["r"][:200], reply, 1e-9)


def roc(adata: AnnData, call: Call) -> Comparison:
    params = call["params"]
    values, sides = (
        obs.numbers(adata, params["marker"]),
        two_groups(adata, params["groupby"], params["group"], params.get("control"), _rows(adata, call)),
    )
    return Comparison(
        "AUC", call["table"]["auc"], twins.run("roc_auc", cases=values[sides[1]], controls=values[sides[0]]), 1e-9
    )


_OWN = (
    cox_table,
    rxa_gsp,
    critical_points,
    correlate,
    roc,
    deconvolve,
    score,
    logrank,
    cox,
    cox_screen,
    lasso_cox,
    concordance,
    time_auc,
    differential,
    state_space,
    surprisal,
    dnm,
    sample_ccc,
    group_ccc,
    pam,
)
CHECKS: dict[str, Callable[[AnnData, Call], Comparison]] = {check.__name__: check for check in _OWN} | dict.fromkeys(
    ("faime", "gsva", "ssgsea"), gene_set_scores
)
