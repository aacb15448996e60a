import re
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core import store
from ..._core.arguments import check_anndata
from ..._core.docstrings import shared_parameters
from ..._core.errors import InputError, format_names, warn
from ..._core.types import Array
from ...methods import stats
from ...methods.survival import cox as solver
from ...methods.survival import nonparametric, prediction, sandwich
from ...methods.survival.time_auc import Censoring
from .._shared.outcome import Outcome
from ._endpoint import rivals_text
from ._horizons import horizon_problem
from ._regression import Study
from ._time_unit import converted, stored_unit

GROUP_SIZE = 25  # patients behind each point of the calibration plot, at least
MAX_GROUPS = 10


@shared_parameters
def calibration(
    adata: AnnData,
    use: str = "survival_probability",
    *,
    time: obs.Time,
    event: str,
    event_value: Any = None,
    subject: obs.Subject = None,
    mask_obs: obs.Mask = None,
    key_added: str = "calibration",
) -> pd.DataFrame:
    """Do predicted chances of survival come true? Apply it to a cohort that the model has not seen.

    The Brier score is the mean of :math:`(a - S)^2`, where :math:`S` is the predicted chance and :math:`a` is 1 for a
    patient who is alive at that time. Patients are weighted by the inverse probability of not being censored. See
    :doc:`/methods/survival` for the method.

    Parameters
    ----------
    adata
        {adata}
    use
        A table in ``obsm`` with a column per time, named like ``"365"`` or ``"12 months"``, as :func:`survival_model`
        and a Reference write it. Times are converted if the name of ``time`` gives another unit.
    time
        {time}
    event
        {event}
    event_value
        {event_value}
    subject
        {subject}
    mask_obs
        {mask_obs}
    key_added
        {key_added}

    Returns
    -------
    A row per time. ``predicted`` and ``observed`` are the mean chance and the Kaplan–Meier estimate. ``ratio`` is
    observed over expected events, and should be 1. ``slope`` should be 1 too; below it, the chances spread too widely.
    Each has limits in ``_low`` and ``_high``. ``brier`` is the mean squared error, with ``se``, ``ci_low`` and
    ``ci_high``; ``brier_null`` is that of giving everyone the observed chance, and ``skill`` is 1 minus their ratio.
    ``uns["calibration"]["groups"]`` compares patients in groups of predicted chance.

    See Also
    --------
    survival_model : Predict the chances.
    pl.calibration : Plot predicted against observed survival.

    References
    ----------
    - Graf et al. 1999, Stat Med.

    Examples
    --------
    >>> cohort = aml.datasets.simulate_cohort(300)
    >>> aml.tl.score(cohort, {"SIM0001": 0.5, "SIM0002": -0.2})
    >>> aml.tl.survival_model(cohort, "score", time="os_months", event="os_status", at=12)
    >>> new = aml.Reference.from_adata(cohort).apply(aml.datasets.simulate_cohort(300, rng=1), copy=True)
    >>> list(aml.tl.calibration(new, time="os_months", event="os_status").index)
    ['12 months']
    """
    check_anndata(adata)
    chances = obs.table(adata, use)
    values = chances.to_numpy(float)
    if ((values < 0) | (values > 1)).any():
        raise InputError(f"obsm[{use!r}] must hold chances of survival, between 0 and 1.")
    if rivals := obs.censored_rivals(adata, event, event_value):
        raise InputError(rivals_text(rivals, event))
    study = Study(time, event, event_value, subject)
    known = study.outcome(adata, [], obs.mask(adata, mask_obs), {use: np.isnan(values).any(axis=1)})
    _warn_if_fitted_here(adata, use, known)
    found = {}
    groups = []
    for label, horizon in _usable_horizons(chances.columns, known).items():
        predicted = chances[label].to_numpy(float)[known.rows]
        found[str(label)] = {
            "time": horizon,
            **_in_the_large(known, predicted, horizon),
            **_slope(known, predicted, horizon),
            **_brier(known, predicted, horizon),
            "n": len(predicted),
            "n_events": int(known.event[known.time <= horizon].sum()),
        }
        groups += [{"horizon": str(label), **row} for row in _groups(known, predicted, horizon)]
    table = pd.DataFrame.from_dict(found, orient="index").rename_axis("horizon")
    store.save(adata, key_added, "calibration", {**known.params, "use": use}, table=table, groups=pd.DataFrame(groups))
    return table


def _warn_if_fitted_here(adata: AnnData, use: str, known: Outcome) -> None:
    call = store.writer(adata, "obsm", use)
    if (
        call is not None
        and call["tool"] == "survival_model"
        and known.params["rows"].isin(call["params"]["rows"]).any()
    ):
        warn("These chances were fitted to some of the same patients, so they look better here than in a new cohort.")


def _usable_horizons(labels: pd.Index, known: Outcome) -> dict[Any, float]:
    """The time of each column, in the outcome's unit, if the follow-up can judge it."""
    time = known.params["time"]
    horizons = {}
    for label in labels:
        number = re.match(r"\s*\d+\.?\d*(e[+-]?\d+)?", str(label))
        if number is None:
            raise InputError(f"The column {label!r} names no time. Call it, for example, '365' or '12 months'.")
        horizons[label] = float(
            converted(np.array(float(number[0])), obs.named_unit(str(label)), stored_unit(known.params))
        )
    problems = {label: text for label, horizon in horizons.items() if (text := horizon_problem(known, horizon))}
    if len(problems) == len(horizons):
        raise InputError(
            f"The chances are for {format_names(labels)}, which {time!r} cannot judge. {next(iter(problems.values()))} "
            "If the units differ, put the unit in the column's name, as in 'os_months'."
        )
    for label, text in problems.items():
        warn(f"The chances at {label} cannot be judged. {text}")
    return {label: horizon for label, horizon in horizons.items() if label not in problems}


def _observed(known: Outcome, rows: Array, horizon: float) -> dict[str, float]:
    cluster = None if known.cluster is None else known.cluster[rows]
    value, low, high = nonparametric.survival_at(known.time[rows], known.event[rows], cluster, horizon)
    return {"observed": value, "observed_low": low, "observed_high": high}


def _in_the_large(known: Outcome, predicted: Array, horizon: float) -> dict[str, float]:
    seen = _observed(known, np.ones(len(predicted), dtype=bool), horizon)
    expected = 1 - predicted.mean()
    return {
        "predicted": predicted.mean(),
        **seen,
        "ratio": (1 - seen["observed"]) / expected,
        "ratio_low": (1 - seen["observed_high"]) / expected,
        "ratio_high": (1 - seen["observed_low"]) / expected,
    }


def _slope(known: Outcome, predicted: Array, horizon: float) -> dict[str, float]:
    """The coefficient of the predicted log cumulative hazard, in a Cox model of the follow-up to the horizon."""
    x = np.log(-np.log(predicted.clip(1e-300, 1 - 1e-15)))
    fit = solver.fit(
        x[:, None, None], solver.RiskSets(known.time, known.event * (known.time <= horizon)), known.cluster
    )
    slope = fit.coef[0, 0]
    margin = sandwich.wald(fit.coef[0], fit.adjusted_se[0], fit.df[0])[0][0]
    return {"slope": slope, "slope_low": slope - margin, "slope_high": slope + margin}


def _brier(known: Outcome, predicted: Array, horizon: float) -> dict[str, float]:
    censoring = Censoring(known.time, known.event)
    value, influence = prediction.brier(censoring, predicted, horizon)
    se = stats.standard_error(influence, known.cluster)
    observed = nonparametric.survival_at(known.time, known.event, None, horizon)[0]
    null = observed * (1 - observed)
    return {
        "brier": value,
        "se": se,
        "ci_low": max(value - nonparametric.Z95 * se, 0.0),
        "ci_high": value + nonparametric.Z95 * se,
        "brier_null": null,
        "skill": 1 - value / null,
    }


def _groups(known: Outcome, predicted: Array, horizon: float) -> list[dict[str, float]]:
    n_groups = int(np.clip(len(predicted) // GROUP_SIZE, 1, MAX_GROUPS))
    group = np.searchsorted(np.quantile(predicted, np.arange(1, n_groups) / n_groups), predicted)
    members = [group == level for level in np.unique(group)]
    return [{"n": own.sum(), "predicted": predicted[own].mean(), **_observed(known, own, horizon)} for own in members]
