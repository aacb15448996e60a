from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core import store
from ..._core.arguments import check_anndata, check_numbers
from ..._core.docstrings import shared_parameters
from ..._core.errors import InputError, format_names, warn
from ..._core.types import Array
from ..._scale import Expression
from ...datasets import HEMLIN9_FINGERPRINT, TITLES
from ...pp import match
from .._shared import inputs
from .._shared.samples import GeneView, Samples
from .._shared.training import Training, with_other_specimens
from ._score_model import NATURAL_LOG_CPM, ScoreModel
from ._weights import as_series, training_of


@shared_parameters
def score(
    adata: AnnData,
    weights: str | pd.Series | pd.DataFrame | Mapping[str, float],
    *,
    use: str | None = None,
    min_coverage: float = 0.8,
    layer: str | None = None,
    mask_obs: obs.Mask = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    r"""A weighted sum of cell-type fractions or of log2 expression. Higher is worse.

    With the weights :math:`w` and the sample's values :math:`y`, the score is :math:`\sum_i w_i y_i`. See
    :doc:`/methods/survival` for the method.

    Parameters
    ----------
    adata
        {adata}
    weights
        ``"lsca"``, ``"lsc17"``, ``"plsc6"``, ``"aps"``, a Series, or the table that :func:`lasso_cox` returns. Or
        ``"linclass7"``, which needs counts or CPM and is no risk score: high is primitive, and low is mature.
    use
        The ``obsm`` table that the weights apply to. By default that is the genes, except for ``"lsca"`` and for
        weights that name cell types, which use ``"fractions"``.
    min_coverage
        Refuse if a smaller share of the score's genes is measured. The missing ones are named in a warning.
    layer
        {layer}
    mask_obs
        {mask_obs}
    key_added
        The score's column in ``obs``. By default the name of the weights, or ``"score"``.
    copy
        {copy}

    Returns
    -------
    Writes ``obs[name]`` and ``obs[name + "_group"]``, which is ``"high"`` above the median of the patients'
    baseline samples, where :func:`logrank` cuts too. The name is ``key_added``, else the score's or the Series' name,
    else ``"score"``. ``uns[name]`` has the weights and the cut-off.

    With weights from :func:`lasso_cox`, ``obs[name + "_trained"]`` marks their training patients, and
    ``obs[name + "_cv"]`` gives those a score from a model that did not see them. A score of fractions gets
    ``obs[name + "_reliable"]`` from them.

    See Also
    --------
    lasso_cox : Train weights of your own.
    added_value : Test the score beside clinical covariates.
    datasets.score_weights : The published weights.

    References
    ----------
    - Han et al. 2024, Front Cell Dev Biol. https://doi.org/10.3389/fcell.2024.1345660
    - Ng et al. 2016, Nature. https://doi.org/10.1038/nature20598
    - Elsayed et al. 2020, Leukemia. https://doi.org/10.1038/s41375-019-0604-8
    - Docking et al. 2021, Nat Commun. https://doi.org/10.1038/s41467-021-22625-y
    - Zeng et al. 2022, Nat Med. https://doi.org/10.1038/s41591-022-01819-x

    Examples
    --------
    >>> adata = aml.datasets.simulate_cohort(20)
    >>> aml.tl.score(adata, {"SIM0001": 0.5, "SIM0002": -0.2})
    >>> adata.obs["score_group"].value_counts().to_dict()
    {'low': 10, 'high': 10}
    """
    check_anndata(adata)
    check_numbers(min_coverage=min_coverage)
    adata = store.target(adata, copy)
    rows = obs.mask(adata, mask_obs)
    published = weights.lower() if isinstance(weights, str) else None
    series = as_series(weights)
    training = training_of(adata, weights)
    name = key_added or published or _given_name(weights)
    if use is None:
        use = training.use if training else _default_table(adata, series, published)
    source = None
    if use is None:
        source = inputs.expression(adata, layer)
        source.require("log2")
        if published:
            source.require_library()  # a panel's total is no library size: LSC17 would be off by 2 SD
        model = _gene_model(adata, name, series, published, min_coverage)
        model = replace(model, factor=_log_factor(source, published))
    else:
        _check_table(adata, series, use, published)
        model = ScoreModel(name=name, features=series.index, weights=series.to_numpy(), use=use)
    values = model.scores(Samples(adata, source, rows))
    inputs.report_missing(adata.obs_names[rows], np.isnan(values[rows]), "score", "lacks a value that the score needs")
    # One sample is its own median, and so in neither half.
    first = values[obs.first_samples(adata, np.isfinite(values))]
    model = replace(model, cutoff=float(np.median(first)) if len(first) > 1 else np.nan)
    columns = model.columns(values) | model.reliability(adata)
    if (doubtful := ~np.isnan(values) & np.logical_not(columns.get(model.reliable, True))).any():
        warn(
            f"{doubtful.sum()} of {(~np.isnan(values)).sum()} values of {name!r} rest on unreliable fractions "
            f"({format_names(adata.obs_names[doubtful])}); obs[{model.reliable!r}] marks them."
        )
    if training is not None:
        columns |= _training_columns(adata, model, values, training, use, layer)
    inputs.save(
        adata,
        source,
        name,
        "score",
        {"published": published, "use": use, "min_coverage": min_coverage, "factor": model.factor},
        obs=columns,
        name=name,
        weights=pd.DataFrame({"weight": model.weights}, model.features),
        cutoff=model.cutoff,
        left_out=model.left_out or None,
        n_weights=len(series),
        trained_here=bool(np.any(columns.get(model.keys.trained, False))),
    )
    return adata if copy else None


def used_hemlin9(call: Mapping[str, Any], use: str = "fractions") -> bool:
    facts = call.get("models", {}).get(use, call["params"])  # a reference has facts for each of its models
    return bool(np.isclose(facts.get("signature_fingerprint", 0), HEMLIN9_FINGERPRINT, rtol=2e-6))


def _given_name(weights: Any) -> str:
    return weights.name if isinstance(weights, pd.Series) and isinstance(weights.name, str) else "score"


def _default_table(adata: AnnData, weights: pd.Series, published: str | None) -> str | None:
    names_cell_types = "fractions" in adata.obsm and weights.index.isin(obs.table(adata, "fractions").columns).all()
    return "fractions" if published == "lsca" or names_cell_types else None


def _gene_model(
    adata: AnnData, name: str, weights: pd.Series, published: str | None, min_coverage: float
) -> ScoreModel:
    what = f"the score {published or ''}".strip()
    found = match(adata, weights.index.tolist(), what=what, min_share=min_coverage, aliases=bool(published))
    if found.missing:
        warn(
            f"The score {TITLES.get(published or '', 'given')} leaves out {format_names(found.missing)}, not "
            "measured here; its values cannot be compared with other cohorts'."
        )
    weights = weights.iloc[found.found]
    return ScoreModel(
        name=name,
        genes=GeneView("log2", found.columns),
        features=weights.index,
        weights=weights.to_numpy(),
        left_out=format_names(found.missing) if found.missing else "",
    )


def _log_factor(source: Expression, published: str | None) -> float:
    """What log2 values are multiplied by, to be on the score's own scale."""
    if published not in NATURAL_LOG_CPM:
        return 1.0
    if source.linear_unit != "cpm" or (source.scale == "log2" and source.record.pseudocount is None):
        raise InputError(
            f"{TITLES[published or '']} is defined on ln(1 + CPM), and these values are {source.scale}"
            f"{f' ({source.unit})' if source.unit else ''}. Pass counts, or CPM declared with unit='cpm'."
        )
    return float(np.log(2))


def _training_columns(
    adata: AnnData, model: ScoreModel, values: Array, training: Training, use: str | None, layer: str | None
) -> dict[str, Any]:
    """Who the weights were trained on and, if they were cross-validated, the score's twin."""
    position = training.find(_feature_values(adata, training.features, use, layer))
    trained = with_other_specimens(adata, None, position) >= 0
    columns: dict[str, Any] = {model.keys.trained: trained}
    if trained.any() and not np.isnan(training.held_out).all():
        # No model that left the patient out has scored their other specimens, so these get no value.
        twin = np.select(
            [np.isnan(values), position >= 0, trained], [np.nan, training.held_out[position], np.nan], values
        )
        if not np.isnan(twin).all():
            columns |= replace(model, name=model.keys.twin.score, cutoff=float(np.nanmedian(twin))).columns(twin)
    return columns


def _feature_values(adata: AnnData, features: list[str], use: str | None, layer: str | None) -> Array:
    """Samples × features, with NaN for those that are not here."""
    if use is not None:
        return obs.table(adata, use).reindex(columns=features).to_numpy(float)
    found = match(adata, features, what="the score", min_share=0)
    values = np.full((adata.n_obs, len(features)), np.nan)
    values[:, found.found] = inputs.expression(adata, layer).values("log2", found.columns)
    return values


def _check_table(adata: AnnData, weights: pd.Series, use: str, published: str | None) -> None:
    if use == "fractions" and use not in adata.obsm:
        raise InputError(
            "This score needs cell-type fractions. Run aml.tl.deconvolve(adata, aml.datasets.hemlin9()) first."
        )
    values, names, _ = inputs.features(adata, use, None)
    call = store.writer(adata, "obsm", use)
    if published == "lsca" and call is not None and not used_hemlin9(call, use):
        raise InputError(
            "LSCA's weights were trained on fractions from the HemLin9 signature, and these come from another. "
            "Deconvolve with aml.datasets.hemlin9(), or train weights for your signature with aml.tl.lasso_cox."
        )
    if published == "lsca" and call is not None and call["params"].get("method", "svr") != "svr":
        warn(
            f"LSCA's weights were trained on fractions from method='svr'. These are from {call['params']['method']!r}, "
            "so the score is not the published one."
        )
    if missing := weights.index.difference(names).tolist():
        raise InputError(f"obsm[{use!r}] has no column {format_names(missing)}; it has {format_names(names, 10)}.")
    if published == "lsca" and np.nanmax(values[:, names.get_indexer(weights.index)].sum(axis=1)) > 1.01:
        raise InputError(
            f"LSCA needs fractions that add up to 1, but those in obsm[{use!r}] add up to more. Are they percentages?"
        )
