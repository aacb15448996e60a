"""What a fitted treatment predicts: for left-out subjects, and under other schedules."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core import provenance, store
from ..._core.arguments import check_anndata, check_numbers
from ..._core.docstrings import shared_parameters
from ..._core.errors import InputError, check_range, format_names, warn
from ..._core.types import Array
from ...methods.transition import baselines
from ...methods.transition.curves import median_and_interval, quantiles
from ...methods.transition.ensemble import Ensemble
from ...methods.transition.outlook import Outlook, outlook_of
from ...methods.transition.visits import Visits
from .._shared.model import Call
from ._dosing import Periods, read_periods
from ._series import Series
from ._stored_arms import arm_ensemble, arm_row, endpoint_of, is_treated, stored_study, threshold_of
from ._study import Study
from ._validate_dynamics import LEVEL, observed_outcomes, refitted

UNTREATED = "no further dosing"
MAX_STRETCH = 2  # how many times the study's longest period of dosing a schedule may last, without a warning


@shared_parameters
def compare_schedules(
    adata: AnnData,
    schedules: Mapping[str, Periods],
    *,
    group: Any = None,
    subject: Any = None,
    horizon: float | None = None,
    level: float = 0.9,
    key: str | None = None,
    key_added: str = "compare_schedules",
) -> pd.DataFrame:
    r"""Predict the time to leukaemia, or to relapse, under other schedules of a drug that :func:`fit_dynamics` fitted.

    The drug is taken to act in every period as it did in the study. Toxicity and resistance are not modelled.

    With the exposure :math:`g`, which is 1 during dosing and then decays, the drug's strength :math:`\kappa` and its
    target :math:`z`, the untreated force :math:`F(x)` becomes

    .. math:: (1 - g) F(x) + g \kappa (z - x)

    A fitted rebound is added as the drug wears off. The diffusion is Rockne's, and this model of a drug is ours. See
    :doc:`/methods/dynamics` for the method.

    Parameters
    ----------
    adata
        With a result of :func:`fit_dynamics` that was given ``dosing``.
    schedules
        By name, ``(start, stop)`` or a list of them, on the arm's ``clock``. That is ``timepoint``'s own; or, if the
        subjects were treated on dates of their own, it starts at each one's treatment.
    group
        The treated arm whose drug is meant, if there are several.
    subject
        Start from this subject's last visit, after the dosing that it has had. By default the times count from the
        study's start; or, for relapse, from the start of treatment, in subjects as ill as the arm's were then.
    horizon
        How far ahead ``probability`` and ``gain`` look. By default twice the length of the study.
    level
        The coverage of the times' intervals.
    key
        {key}
    key_added
        {key_added}

    Returns
    -------
    A row per schedule, after one for no further dosing: the median ``time`` with ``low`` and ``high``, the
    ``probability`` of the ``endpoint`` by the horizon, and the ``gain`` in mean time free of it until then, with its
    95% interval. For relapse, also the median ``time_to_remission`` and the ``remission_probability``; a subject that
    does not respond counts until its first passage, which is 0 if it is past the threshold already. ``uns`` also has
    the survival ``curves``.

    See Also
    --------
    validate_treatment : Check the fitted drug first.
    pl.schedules : Plot the schedules' curves.

    References
    ----------
    - Rockne et al. 2020, Cancer Res. https://doi.org/10.1158/0008-5472.CAN-20-0354

    Examples
    --------
    >>> mice = aml.datasets.simulate_time_series(20, dosing=(4, 7))
    >>> aml.tl.fit_dynamics(mice, subject="subject", timepoint="time", x="x", disease_side="high", dosing=(4, 7))
    >>> table = aml.tl.compare_schedules(mice, {"short": (4, 5), "long": (4, 10)})
    >>> bool(table.loc["long", "gain"] > table.loc["short", "gain"] > 0)
    True
    """
    check_anndata(adata)
    check_numbers(horizon=horizon)
    check_range("level", level, 0.01, 0.999)
    if not isinstance(schedules, Mapping) or UNTREATED in schedules:
        raise InputError(f"schedules must map names other than {UNTREATED!r} to dosing periods: {{'early': (2, 6)}}.")
    call, study = stored_study(adata, key)
    own_arm = None if subject is None else _arm_of(study.series, subject)
    name = _treated_arm(call, own_arm if group is None and own_arm in _treated_arms(call) else group)
    row = arm_row(call, name)
    ensemble = arm_ensemble(call, name)
    horizon = 2 * ensemble.frame.duration * ensemble.frame.gap if horizon is None else horizon
    check_range("horizon", horizon, 1e-12)
    own_clock = row.get("clock") == "treatment"
    if subject is not None:
        since = "last visit"
        history = _history(study.series, subject, name)
    elif own_clock or ensemble.remission is not None:
        since = "start of treatment"
        history = _at_treatment(study.series, name)
    else:
        since = "start"
        first = study.series.time[study.series.of_arm(name)].min()
        history = Visits(np.zeros(1, int), np.array([first]), np.array([ensemble.healthy]))
    plans = {str(plan): read_periods(periods) for plan, periods in {UNTREATED: None, **schedules}.items()}
    planned = {plan: _planned(history, periods, own_clock) for plan, periods in plans.items()}
    _warn_of_guesses(study, name, plans, own_clock)
    times = np.linspace(0, horizon, 200)
    outlooks = {plan: outlook_of(ensemble, visits, times, level) for plan, visits in planned.items()}
    table = _table(outlooks).assign(endpoint=endpoint_of(row))
    curves = pd.DataFrame({plan: outlook.curve for plan, outlook in outlooks.items()}, pd.Index(times, name="t"))
    params = {"group": name, "from_subject": subject, "horizon": horizon, "level": level}
    params |= {"timepoint": call["params"]["timepoint"], "endpoint": endpoint_of(row), "since": since}
    params["n_subjects"] = int(row["n_subjects"])
    store.save(adata, key_added, "compare_schedules", params, table=table, curves=curves)
    return table


def _warn_of_guesses(study: Study, arm: str, plans: dict[str, Array], own_clock: bool) -> None:
    """What the study never tried rests on the model's form alone."""
    given = {name: periods for name, periods in plans.items() if len(periods)}
    tried = study.series.dosing_of(arm)
    start = 0 if own_clock else tried[0][0, 0]
    if own_clock and given and all(periods[0, 0] > 0 for periods in given.values()):
        warn(
            f"The subjects of the arm {arm!r} were treated on dates of their own, so schedules count from each one's "
            "start of treatment, and all of these begin after it. A schedule that begins then starts at 0."
        )
    if early := [name for name, periods in given.items() if periods[0, 0] < start]:
        warn(
            f"The schedules {format_names(early)} start before the study's dosing did, at {start:g}. How the drug acts "
            "on healthier subjects was not seen, so their results are extrapolations."
        )
    longest = np.diff(np.vstack(tried)).max()
    if long := [name for name, periods in given.items() if np.diff(periods).max() > MAX_STRETCH * longest]:
        warn(
            f"The schedules {format_names(long)} dose for far longer than the study's {longest:g}. Their results "
            "assume that the drug never stops working."
        )
    stopping = [name for name, periods in given.items() if np.isfinite(periods[0, 1])]
    if stopping and not study.sees_withdrawal(arm):
        warn(
            f"No visit of the arm {arm!r} follows an end of dosing, so the half-life is unknown. The results of "
            f"{format_names(stopping)} rest on a guess: about one gap between visits."
        )


def _table(outlooks: dict[str, Outlook]) -> pd.DataFrame:
    columns = ["time", "low", "high", "probability", "gain", "ci_low", "ci_high"]
    if outlooks[UNTREATED].remission:
        columns += ["time_to_remission", "remission_probability"]
    rows = {}
    for name, outlook in outlooks.items():
        gain = outlook.gain_over(outlooks[UNTREATED])
        rows[name] = [*outlook.median_and_interval, 1 - outlook.curve[-1], *gain, *outlook.remission]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("schedule")


def _treated_arms(call: Call) -> list[str]:
    return [arm for arm, row in call["table"].iterrows() if is_treated(row)]


def _treated_arm(call: Call, group: Any) -> str:
    arms = _treated_arms(call)
    if not arms:
        raise InputError("No treatment has been fitted. Run aml.tl.fit_dynamics with dosing={arm: (start, stop)}.")
    if group is None and len(arms) > 1:
        raise InputError(f"The arms {format_names(arms)} were treated. Name one with group.")
    return arms[0] if group is None else obs.level_of(arms, group, "the treated arms")


def _rows_of(series: Series, subject: Any) -> Array:
    rows = series.known & obs.in_levels(series.subject, subject, "the subjects")
    if not rows.any():
        raise InputError(f"The subject {subject!r} has no visit with a time and a state.")
    return rows


def _arm_of(series: Series, subject: Any) -> str:
    return str(series.arm[_rows_of(series, subject)][0])


def _history(series: Series, subject: Any, treated_arm: str) -> Visits:
    """A subject that has had another drug is known only by its last state."""
    rows = _rows_of(series, subject)
    if _arm_of(series, subject) == treated_arm:
        return series.visits(rows)
    if (series.time > series.treatment_start())[rows].any():
        rows &= series.is_last()
    return replace(series, dosing={}).visits(rows)


def _at_treatment(series: Series, arm: str) -> Visits:
    history = series.until_treatment(series.of_arm(arm))
    if not len(history.x):
        raise InputError(f"No subject of the arm {arm!r} is seen by the start of its treatment. Name one with subject.")
    return history


def _planned(history: Visits, plan: Array, own_clock: bool) -> Visits:
    """Each subject with its dosing so far, and then the plan. Its own clock starts now, if it is yet to be treated."""
    dosing = {}
    for row in np.flatnonzero(history.last):
        now = history.time[row]
        had = history.windows[history.dosing_from[row] : history.dosing_to[row]]
        origin = min(history.treatment_start[row], now) if own_clock else 0
        periods = [(start, min(stop, now)) for start, stop in had if start < now]
        periods += [(max(start, now), stop) for start, stop in plan + origin if stop > now]
        dosing[history.subject[row]] = read_periods(periods)
    return Visits(history.subject, history.time, history.x, dosing=dosing)


@shared_parameters
def validate_treatment(
    adata: AnnData, *, group: Any = None, key: str | None = None, key_added: str = "validate_treatment"
) -> pd.DataFrame:
    """Predict each treated subject's path from its visits before dosing, by a fit to the other subjects.

    If the arm's endpoint is relapse, its times to remission and to relapse are predicted too.

    See :doc:`/methods/dynamics` for the method.

    Parameters
    ----------
    adata
        With a result of :func:`fit_dynamics` that was given ``dosing``.
    group
        The treated arm, if there are several.
    key
        {key}
    key_added
        {key_added}

    Returns
    -------
    A row per subject, with the mean absolute error over its ``n`` later visits: of the ``model``, of its ``last_value``
    before dosing, and of the ``others_mean`` at the same times of the arm's clock. For relapse, it also has times from
    the start of treatment: ``predicted`` with ``low`` and ``high`` (90%), the others' ``kaplan_meier`` median,
    ``observed`` and ``event``, and ``predicted_remission`` and ``observed_remission``. ``uns`` also has the ``paths``,
    and a ``summary`` with the ``endpoint``, the mean errors, ``beats_last_value`` and, for relapse,
    ``beats_kaplan_meier``.

    See Also
    --------
    validate_dynamics : Check the predicted times.
    compare_schedules : Forecast under other dosing.
    pl.treated_paths : Plot the paths.

    References
    ----------
    - Rockne et al. 2020, Cancer Res. https://doi.org/10.1158/0008-5472.CAN-20-0354

    Examples
    --------
    >>> mice = aml.datasets.simulate_time_series(8, dosing=(8, 11))
    >>> series = {"subject": "subject", "timepoint": "time", "x": "x", "disease_side": "high"}
    >>> aml.tl.fit_dynamics(mice, **series, dosing=(8, 11))
    >>> aml.tl.validate_treatment(mice).columns[:4].tolist()
    ['model', 'last_value', 'others_mean', 'n']
    """
    check_anndata(adata)
    call, study = stored_study(adata, key, deaths=True)
    name = _treated_arm(call, group)
    row = arm_row(call, name)
    series = study.series
    arm = series.of_arm(name)
    before = arm & (series.time <= series.treatment_start())
    codes = series.subject.codes
    followed = arm & np.isin(codes, codes[before]) & np.isin(codes, codes[arm & ~before])
    if not followed.any():
        raise InputError(f"No subject of the arm {name!r} is seen both before and after dosing starts.")
    folds = list(refitted(study, row, followed, provenance.used_rows(adata, call)))
    if not folds:
        raise InputError(f"With any one subject left out, the arm {name!r} is too small to fit its treatment.")
    paths = pd.concat([_paths(study, *fold) for fold in folds], ignore_index=True)
    errors = paths[["model", "last_value", "others_mean"]].sub(paths["observed"], axis=0).abs()
    by_subject = errors.groupby(paths["subject"], sort=False)
    table = by_subject.mean().assign(n=by_subject.size())
    means = table.drop(columns="n").mean()
    summary = {"endpoint": endpoint_of(row), "n": len(table), **means}
    summary["beats_last_value"] = bool(means["model"] < means["last_value"])
    if endpoint_of(row) == "relapse":
        times = pd.concat([_relapses(series, study.sign * threshold_of(row), *fold) for fold in folds])
        table = table.join(times)
        summary |= _relapse_summary(times)
    params = {"group": name, "endpoint": endpoint_of(row)}
    params |= {"x": call["params"]["x"], "timepoint": call["params"]["timepoint"]}
    store.save(
        adata, key_added, "validate_treatment", params, table=table, paths=paths, summary=pd.DataFrame([summary])
    )
    return table


def _paths(study: Study, rows: Array, others: Array, fit: Ensemble) -> pd.DataFrame:
    series = study.series
    start = series.treatment_start()
    blinded = replace(series, rising=np.where(series.time <= start, series.rising, np.nan)).visits(rows)
    aligned = replace(series, time=series.time - start).visits(others & np.isfinite(start))
    states = {
        "observed": series.visits(rows).x,
        "model": fit.paths(blinded)[blinded.order],
        "last_value": pd.Series(blinded.x).ffill().to_numpy(),
        "others_mean": baselines.mean_path(aligned, blinded.time - blinded.treatment_start),
    }
    table = study.sign * pd.DataFrame(states)
    table = table.assign(subject=np.asarray(series.subject.categories)[blinded.subject], time=blinded.time)
    return table[np.isnan(blinded.x)]


def _relapses(series: Series, threshold: float, rows: Array, others: Array, fit: Ensemble) -> pd.DataFrame:
    """A row per left-out subject, with times from its start of treatment."""
    assert fit.remission is not None
    history = series.until_treatment(rows)
    forecast = fit.forecast(history)
    now = history.order[history.last]
    visits = series.visits(rows)
    end, event = baselines.relapses(visits, threshold, fit.remission)
    known = observed_outcomes(series.visits(others), fit, threshold)
    waits = (known["end"] - [series.dosing[code][0, 0] for code in known.index]).clip(lower=0).to_numpy()
    names = np.asarray(series.subject.categories)[visits.subject[visits.first]]
    predicted = median_and_interval(forecast.times, forecast.free[now], LEVEL)
    return pd.DataFrame(predicted, names, ["predicted", "low", "high"]).assign(
        kaplan_meier=baselines.by_kaplan_meier(waits, known["event"].to_numpy(), np.zeros(len(names))),
        observed=np.maximum(end - history.time[history.last], 0),
        event=event.astype(int),
        predicted_remission=quantiles(forecast.times, forecast.unresponsive[now], [0.5])[:, 0],
        observed_remission=baselines.remissions(visits, fit.remission),
    )


def _relapse_summary(times: pd.DataFrame) -> dict[str, Any]:
    observed, event = times[["observed", "event"]].to_numpy(float).T
    ours, theirs = (
        baselines.errors_within_study(times[name].to_numpy(), observed, event, observed.max()).mean()
        for name in ("predicted", "kaplan_meier")
    )
    return {
        "n_events": int(event.sum()),
        "error": ours,
        "error_kaplan_meier": theirs,
        "beats_kaplan_meier": bool(event.any() and ours < theirs),
    }
