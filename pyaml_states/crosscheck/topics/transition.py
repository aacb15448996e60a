"""How R repeats the state space and its landscape."""

from collections.abc import Iterator

import numpy as np

from r_shims import twins

from ..._clinical import obs
from ..._core.types import Array
from ..._scale import View
from ...tl._compare import contrast
from ...tl._shared import features
from ...tl._transition import StateKeys
from .._twin import Comparison, Job, NoTwin, Part, same_names, twin_of

WELL_TWINS = {"polynomial": "quartic_wells", "two widths": "two_widths", "centroids": "two_means"}
VECTOR_COLUMNS = ("n_genes", "other", "disease", "angle")
CONTRAST_FIELDS = {"log2_fc": "table[, 1]", "q_value": 'p.adjust(table[, 4], "BH")'}


def _controls(job: Job) -> Array:
    groupby = job.params.get("groupby")
    if groupby is None:
        return np.zeros(job.adata.n_obs, dtype=bool)
    return obs.in_levels(obs.factor(job.adata, groupby), job.params["control"], groupby)


@twin_of("state_space")
def state_space(job: Job) -> Iterator[Comparison]:
    keys = StateKeys(job.name)
    genes = job.call["model"].index
    placed = ~np.isnan(obs.numbers(job.adata, keys.x))
    row = job.call["table"].iloc[0]
    subject = obs.subjects(job.adata, job.params.get("subject", False), placed)[1]
    by_progress = row.get("axis") == "progression"
    reply = twins.run(
        "state_space",
        values=job.genes("log", genes, placed),
        fitted=job.rows[placed],
        ill=~_controls(job)[job.rows],
        component=row["component"],
        n_components=row.get("n_components", 1),
        n_shares=len(job.call["variance_share"]),
        time=obs.numbers(job.adata, job.params["timepoint"], as_given=True)[job.rows] if by_progress else [],
        subject=np.arange(placed.sum()) if subject is None else subject,
        by_name=np.argsort(np.array(job.adata.obs_names[job.rows], dtype=str)) + 1,
    )
    parts = {name: Part("table", name) for name in ("variance_share", "n_genes", "n", "gap", "auc")}
    parts |= {
        "x": Part("obs", keys.x, placed),
        "plane": Part(f"obsm/{keys.embedding}", rows=placed),
        "model": Part("model"),
        "shares": Part("variance_share"),
    }
    if row.get("n_components", 1) > 1:
        parts["optimism"] = Part("obs", keys.optimism, placed)
    yield Comparison(reply, parts, 1e-7)
    position = job.adata.var_names.get_indexer(genes) + 1
    loadings = job.call["model"][["other", "disease"]]
    reply = twins.run("among_all_genes", values=loadings, position=position, n_genes=job.adata.n_vars)
    yield Comparison(reply, {"values": Part(f"varm/{keys.loadings}")})


@twin_of("critical_points")
def critical_points(job: Job) -> Iterator[Comparison]:
    points = job.call["points"]
    x = obs.numbers(job.adata, job.params["x"])
    placed = ~np.isnan(x)
    # Points that come from dynamics do not say which controls were trained on.
    controls = _controls(job) & (job.rows if "rows" in job.params else False)
    reply = twins.run("nearest_points", x=x[placed], points=points, control=x[controls])
    parts = {"label": Part("obs", rows=placed), "n": Part("table", "n"), "points": Part("table", "x")}
    if controls.any():
        parts["control_point"] = Part("control_point")
    yield Comparison(reply, parts, floor=1)
    if job.params["method"] != "likelihood" or len(points) != 3:
        raise NoTwin("only the likelihood for two wells has an R twin")
    stratum = _controls(job)[job.rows].astype(int)
    reply = twins.run(
        "wells",
        x=x[job.rows],
        weights=1 / np.bincount(stratum)[stratum],
        ends=points[[0, 2]],
        fit=WELL_TWINS[job.call.get("fit", "polynomial")],
    )
    yield Comparison(reply, {"points": Part("points")}, 1e-3, floor=np.ptp(points))


@twin_of("pseudotime")
def pseudotime(job: Job) -> Iterator[Comparison]:
    gene = job.params.get("gene") or job.params["marker"]  # as formats 1 and 2 call it
    marker = job.genes("log", [gene], aliases=True)
    yield Comparison(twins.run("pseudotime", marker=marker), {"order": Part("obs")})


@twin_of("pathway_vectors", given=("model",))
def pathway_vectors(job: Job) -> Iterator[Comparison]:
    table = job.call["table"]
    yield same_names(twins.run("angles", other=table["other"], disease=table["disease"]))
    if "q_value" in table:
        yield job.q_values()
    if "model" not in job.call:
        raise NoTwin("it does not record its sets; run it again")
    model = job.call["model"]
    columns = job.columns(model["genes"])
    loadings = job.adata.varm[StateKeys(job.earlier("state_space").name).loadings]
    for prefix, chosen in (("", np.ones(columns.size)), ("differential_", model.get("differential"))):
        if chosen is None:
            continue
        reply = twins.run(
            "summed_vectors",
            loadings=loadings[["other", "disease"]].to_numpy()[columns.source],
            gene=columns.target + 1,
            chosen=chosen,
            members=model["indices"] + 1,
            sizes=np.diff(model["indptr"]),
        )
        yield Comparison(reply, {name: Part("table", prefix + name) for name in VECTOR_COLUMNS})


@twin_of("state_events")
def state_events(job: Job) -> Iterator[Comparison]:
    """As for ``differential``, the check is that the installed R gives the contrasts again."""
    adata = job.adata
    params = job.params
    space = job.earlier("state_space")
    label = StateKeys(job.earlier("critical_points").name).label
    state = np.where(_controls(space), "c1*", adata.obs[label].astype(str))
    options = {name: params[name] for name in ("method", "test", "legacy")}
    view: View = "declared" if params["method"] == "limma" else "counts"
    for name in job.call["counts"].index:
        group, control = name.split("_v_")
        rows = space.rows & np.isin(state, [group, control])
        values = features(adata, None, params.get("layer"), view, rows)[0]
        cluster = obs.subjects(adata, params.get("subject", False), rows)[1]
        if cluster is not None and cluster.max() + 1 == len(cluster):
            cluster = None
        table, versions = contrast(
            values, adata.obs_names[rows], state[rows] == group, values[:, :0], cluster, **options
        )
        kept = table["p_value"].notna().to_numpy() | (params["method"] == "limma")
        reply = {field: table[column][kept] for column, field in CONTRAST_FIELDS.items()}
        parts = {field: Part("table", f"{column}_{name}", kept) for column, field in CONTRAST_FIELDS.items()}
        yield Comparison(reply | {"versions": versions}, parts)
