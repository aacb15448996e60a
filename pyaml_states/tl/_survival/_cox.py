from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core import provenance, store
from ..._core.arguments import ENGINES, TIES, check_anndata, check_numbers
from ..._core.docstrings import shared_parameters
from ..._core.errors import InputError, check_choice
from ..._core.labels import named_test
from ...methods.survival.cox import Limit
from .._shared.outcome import Outcome, outcome
from ._regression import (
    Rows,
    Study,
    baseline_params,
    fit_rows,
    fitted_baselines,
    fitted_columns,
    model_rows,
    stored_baselines,
    term_table,
)


@shared_parameters
def cox(
    adata: AnnData,
    covariates: str | Sequence[str],
    *,
    time: obs.Time,
    event: str,
    event_value: Any = None,
    baseline: Mapping[str, Any] | None = None,
    strata: str | Sequence[str] | None = None,
    onset: Mapping[str, str] | None = None,
    landmark: float | None = None,
    known_at_start: str | Sequence[str] | None = None,
    subject: obs.Subject = None,
    ties: Literal["efron", "breslow"] = "efron",
    engine: Literal["native", "r"] = "native",
    mask_obs: obs.Mask = None,
    key_added: str = "cox",
) -> pd.DataFrame:
    r"""Fit one Cox proportional-hazards model, on the samples that have every value.

    A patient with the covariates :math:`x` has the hazard

    .. math:: h(t) = h_0(t) \exp(\sum_j \beta_j x_j)

    so that :math:`\exp(\beta_j)` is the hazard ratio for one unit of :math:`x_j`. See :doc:`/methods/survival` for the
    method.

    Parameters
    ----------
    adata
        {adata}
    covariates
        Columns of ``obs``, or ``"table:column"`` from ``obsm``. Text and categories are factors. ``"a:b"`` is an
        interaction, as in R's formulas, so list ``"a"`` and ``"b"`` too: ``["score", "age", "score:age"]``.
    time
        {time}
    event
        {event}
    event_value
        {event_value} So ``"Relapse"`` gives the cause-specific hazard of relapse.
    baseline
        {baseline}
    strata
        {strata}
    onset
        {onset}
    landmark
        {landmark} An ``onset`` then counts as it stood at the landmark.
    known_at_start
        {known_at_start}
    subject
        {subject} Repeated patients get a robust variance.
    ties
        {ties}
    engine
        {engine}
    mask_obs
        {mask_obs}
    key_added
        {key_added}

    Returns
    -------
    A row per term, with ``coef``, ``se``, ``hr``, ``ci_low``, ``ci_high``, the ``test`` with its ``statistic`` and
    ``p_value``, ``n``, ``n_events`` and the model's ``concordance``. A numeric covariate keeps its name, and a level is
    ``"name[level]"``. A level without events has missing values, and the cause in ``note``. ``coef``, ``se`` and
    ``p_value_textbook`` are R's. The interval, ``statistic`` and ``p_value`` use ``se_adjusted`` and, where it is
    given, a t distribution on ``df``: these differ from ``se`` and the normal only if few patients carry a clustered
    term, or the term is a cross-validated score. Also in ``uns["cox"]["table"]``.

    See Also
    --------
    added_value : Test what a score adds to the covariates.
    proportional_hazards : Check the model's assumption.
    cox_screen : One model for each gene.
    pl.forest : Plot the hazard ratios.

    References
    ----------
    - Cox 1972, J R Stat Soc B. https://doi.org/10.1111/j.2517-6161.1972.tb00899.x

    Examples
    --------
    >>> adata = aml.datasets.simulate_cohort(100)
    >>> list(aml.tl.cox(adata, ["age", "sex"], time="os_months", event="os_status").index)
    ['age', 'sex[male]']
    """
    check_anndata(adata)
    check_choice("ties", ties, TIES)
    check_numbers(landmark=landmark)
    check_choice("engine", engine, ENGINES)
    rows = obs.mask(adata, mask_obs)
    columns = fitted_columns(adata, covariates, rows, onset)
    names = list(columns.values())
    study = Study(time, event, event_value, subject, strata, landmark, known_at_start, onset or {})
    known = study.outcome(adata, names, rows)
    levels = fitted_baselines(adata, baseline, columns)
    table, versions = fit_model(adata, names, known, levels, ties, engine)
    if names != list(columns):
        table = table.rename(index=dict(zip(names, columns, strict=True)))  # `covariate` shows a twin
    params = {**known.params, "covariates": names, "ties": ties, **baseline_params(levels)}
    store.save(adata, key_added, "cox", params, r_versions=versions, table=table)
    return table


@shared_parameters
def cox_table(
    adata: AnnData,
    covariates: Sequence[str],
    *,
    time: obs.Time,
    event: str,
    threshold: float = 0.05,
    event_value: Any = None,
    baseline: Mapping[str, Any] | None = None,
    strata: str | Sequence[str] | None = None,
    onset: Mapping[str, str] | None = None,
    landmark: float | None = None,
    known_at_start: str | Sequence[str] | None = None,
    subject: obs.Subject = None,
    ties: Literal["efron", "breslow"] = "efron",
    engine: Literal["native", "r"] = "native",
    mask_obs: obs.Mask = None,
    key_added: str = "cox_table",
) -> pd.DataFrame:
    """Fit a Cox model to each covariate alone, and then one to all those with a term at p ≤ ``threshold``.

    See :doc:`/methods/survival` for the method.

    Parameters
    ----------
    adata
        {adata}
    covariates
        Columns of ``obs``, or ``"table:column"`` from ``obsm``. Text and categories are factors. An interaction,
        ``"a:b"``, is not fitted alone: it is always in the joint model, and so are ``"a"`` and ``"b"`` if listed.
    time
        {time}
    event
        {event}
    threshold
        The largest p-value, alone, at which a covariate enters the joint model. 1 keeps them all.
    event_value
        {event_value}
    baseline
        {baseline}
    strata
        {strata}
    onset
        {onset}
    landmark
        {landmark}
    known_at_start
        {known_at_start}
    subject
        {subject}
    ties
        {ties}
    engine
        {engine}
    mask_obs
        {mask_obs}
    key_added
        {key_added}

    Returns
    -------
    The rows of :func:`cox`, with ``model`` set to ``"univariate"`` or ``"multivariable"``.

    See Also
    --------
    cox : One model, with the covariates that you choose.
    pl.forest : Plot the hazard ratios.

    References
    ----------
    - Cox 1972, J R Stat Soc B. https://doi.org/10.1111/j.2517-6161.1972.tb00899.x
    - Yang et al. 2015, BMC Bioinformatics. https://doi.org/10.1186/s12859-015-0510-7

    Examples
    --------
    >>> adata = aml.datasets.simulate_cohort(100)
    >>> table = aml.tl.cox_table(adata, ["age", "sex"], time="os_months", event="os_status", threshold=1)
    >>> table["model"].tolist()
    ['univariate', 'univariate', 'multivariable', 'multivariable']
    """
    check_anndata(adata)
    check_choice("ties", ties, TIES)
    check_numbers(threshold=threshold, landmark=landmark)
    check_choice("engine", engine, ENGINES)
    rows = obs.mask(adata, mask_obs)
    columns = fitted_columns(adata, covariates, rows, onset)
    levels = fitted_baselines(adata, baseline, columns)
    study = Study(time, event, event_value, subject, strata, landmark, known_at_start, onset or {})
    tables = []
    chosen = []
    alone: dict[str, dict[str, Any]] = {}  # whom each covariate's own model used
    if not columns:
        raise InputError("A Cox model needs at least one covariate.")
    interactions = [name for name in columns.values() if len(obs.parts(adata, name)) > 1]
    for name in columns.values():
        if name in interactions:
            chosen.append(name)
            continue
        known = study.outcome(adata, [name], rows)
        table, versions = fit_model(adata, [name], known, levels, ties, engine)
        tables.append(table.assign(model="univariate"))
        alone[str(len(alone))] = {"rows": known.params["rows"], "subject": known.params.get("subject")}
        if (table["p_value"] <= threshold).any() or name in obs.parts(adata, *interactions):
            chosen.append(name)
        if table["baseline"].iloc[0]:  # the two models share it, whoever lacks another covariate
            levels[name] = table["baseline"].iloc[0]
    if chosen:
        known = study.outcome(adata, chosen, rows)
        table, versions = fit_model(adata, chosen, known, levels, ties, engine)
        tables.append(table.assign(model="multivariable"))
    table = pd.concat(tables)
    params = {**known.params, "covariates": list(columns.values()), "threshold": threshold, "ties": ties}
    params |= {"alone": alone, **baseline_params(levels)}
    store.save(adata, key_added, "cox_table", params, r_versions=versions, table=table)
    return table


@shared_parameters
def proportional_hazards(
    adata: AnnData, *, key: str | None = None, key_added: str = "proportional_hazards"
) -> pd.DataFrame:
    """Test whether a stored Cox model's hazard ratios hold over time, by R's ``cox.zph``.

    This is a score test of whether each term's scaled Schoenfeld residuals follow a trend in time. See
    :doc:`/methods/survival` for the method.

    Parameters
    ----------
    adata
        {adata}
    key
        {key}
    key_added
        {key_added}

    Returns
    -------
    A row per term and one for the whole model (``"GLOBAL"``). A small ``p_value`` means that the effect changes with
    time.

    See Also
    --------
    cox : Fit the model. Its ``strata`` take a factor whose effect changes.

    References
    ----------
    - Grambsch and Therneau 1994, Biometrika. https://doi.org/10.1093/biomet/81.3.515
    """
    from r_shims import survival

    call = store.result(adata, "cox", key)
    rows, limit = stored_fit(adata, call)
    if limit.fit is None:
        raise InputError("No term of this Cox model could be estimated, so there is nothing to test.")
    reply = survival.proportional_hazards(ties=call["params"]["ties"], **rows.for_r(limit))
    by_term = np.column_stack([limit.by_column(values) for values in reply["table"][:-1].T])
    table = pd.DataFrame(
        np.vstack([by_term, reply["table"][-1]]),
        index=pd.Index([*call["table"].index, "GLOBAL"], name="term"),
        columns=["statistic", "df", "p_value"],
    )
    table = table.assign(**named_test("score test of the Schoenfeld residuals", table["p_value"]))
    key = key or list(store.results(adata, "cox"))[-1]
    store.save(adata, key_added, "proportional_hazards", {"key": key}, r_versions=reply["versions"], table=table)
    return table


def stored_outcome(adata: AnnData, params: Mapping[str, Any]) -> Outcome:
    known = outcome(
        adata,
        params["time"],
        params["event"],
        params.get("event_value"),
        provenance.used_rows(adata, {"tool": "cox", "params": params}),
        subject=params.get("subject", False),
        strata=list(params["strata"]),
        as_stored=True,
    )
    known.params.update(landmark=params.get("landmark"), time_unit=params.get("time_unit"))
    if "onset" in params:
        known.params.update(onset=list(params["onset"]), columns=list(params["columns"]))
    return known


def stored_rows(adata: AnnData, call: Mapping[str, Any]) -> Rows:
    """The data of a stored table of terms."""
    terms = call["table"]
    params = call["params"]
    baseline = stored_baselines(params)
    baseline |= {term.covariate: term.baseline for term in terms.itertuples() if term.level}
    return model_rows(adata, list(params["covariates"]), stored_outcome(adata, params), baseline)


def stored_fit(adata: AnnData, call: Mapping[str, Any]) -> tuple[Rows, Limit]:
    rows = stored_rows(adata, call)
    return rows, fit_rows(rows, partial(rows.risk_sets, ties=call["params"]["ties"]))


def fit_model(
    adata: AnnData, names: list[str], known: Outcome, baseline: Mapping[str, Any], ties: str, engine: str
) -> tuple[pd.DataFrame, Any]:
    if not names:
        raise InputError("A Cox model needs at least one covariate.")
    rows = model_rows(adata, names, known, baseline)
    # The native fit comes first on either engine, so that both refuse the same models in the same words.
    limit = fit_rows(rows, partial(rows.risk_sets, ties=ties))
    reply = None
    if engine == "r" and limit.fit is not None:
        from r_shims import survival

        reply = survival.cox(ties=ties, **rows.for_r(limit))
    table = term_table(adata, rows, known, limit, in_r=reply, concordance=rows.concordance(limit))
    return table, reply and reply["versions"]
