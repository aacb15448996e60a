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
from ...methods.transition.ensemble import Ensemble
from ...methods.transition.outlook import outlook_of
from ...methods.transition.visits import Visits
from ._dosing import Periods, read_periods
from ._stored_arms import arm_ensemble, stored_study
from ._study import Study
from ._validate_dynamics import held_out_subjects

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
    """Predict the time to leukaemia under other schedules of a treatment that :func:`fit_dynamics` fitted.

    The drug is taken to act in every period as it did in the study. Toxicity and resistance are not modelled.

    Parameters
    ----------
    adata
        With a result of :func:`fit_dynamics` that was given ``dosing``.
    schedules
        By name, ``(start, stop)`` or a list of them, on ``timepoint``'s clock.
    group
        The treated arm whose drug is meant, if there are several.
    subject
        Start from this subject's last visit, after the dosing that it has had. By default, from the study's start.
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
    ``probability`` of leukaemia by the horizon, and the ``gain`` in mean time free of it until then, with its 95%
    interval. ``uns`` also has the survival ``curves``.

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
    own_arm = None if subject is None else _arm_of(study, subject)
    name = _treated_arm(study, own_arm if group is None and own_arm in study.dosing else group)
    ensemble = arm_ensemble(call, name)
    assert ensemble is not None
    horizon = 2 * ensemble.frame.duration * ensemble.frame.gap if horizon is None else horizon
    check_range("horizon", horizon, 1e-12)
    if own_arm is None:
        history = ensemble.at_start(study.series.time[study.series.of_arm(name)].min())
    else:
        history = _history(study, subject, own_arm, name)
    had = ensemble.dosing if own_arm == name else ensemble.dosing[:0]
    plans = {UNTREATED: None, **schedules}
    dosings = {str(plan): _spliced(had, read_periods(periods), history.time[-1]) for plan, periods in plans.items()}
    _warn_of_guesses(study, name, dosings)
    table, curves = _compared(ensemble, history, dosings, horizon, level)
    params = {"group": name, "from_subject": subject, "horizon": horizon, "level": level}
    params["timepoint"] = call["params"]["timepoint"]
    store.save(adata, key_added, "compare_schedules", params, table=table, curves=curves)
    return table


def _warn_of_guesses(study: Study, arm: str, dosings: dict[str, Array]) -> None:
    """What the study never tried rests on the model's form alone."""
    given = {name: periods for name, periods in dosings.items() if len(periods)}
    start = study.dosing[arm][0, 0]
    if early := [name for name, periods in given.items() if periods[0, 0] < start]:
        warn(
            f"The schedules {format_names(early)} start before the study's dosing did, at {start:g}. How the drug acts "
            "on healthier subjects was not seen, so their results are extrapolations."
        )
    longest = np.diff(study.dosing[arm]).max()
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


def _compared(
    ensemble: Ensemble, history: Visits, dosings: dict[str, Array], horizon: float, level: float
) -> tuple[pd.DataFrame, pd.DataFrame]:
    times = np.linspace(0, horizon, 200)
    outlooks = {
        name: outlook_of(replace(ensemble, dosing=rows), history, times, level) for name, rows in dosings.items()
    }
    rows = {
        name: [*outlook.median_and_interval, 1 - outlook.curve[-1], *outlook.gain_over(outlooks[UNTREATED])]
        for name, outlook in outlooks.items()
    }
    columns = ["time", "low", "high", "probability", "gain", "ci_low", "ci_high"]
    table = pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("schedule")
    return table, pd.DataFrame({name: outlook.curve for name, outlook in outlooks.items()}, pd.Index(times, name="t"))


def _treated_arm(study: Study, group: Any) -> str:
    if not study.dosing:
        raise InputError("No treatment has been fitted. Run aml.tl.fit_dynamics with dosing={arm: (start, stop)}.")
    if group is None and len(study.dosing) > 1:
        raise InputError(f"The arms {format_names(study.dosing)} were treated. Name one with group.")
    return next(iter(study.dosing)) if group is None else obs.level_of(study.dosing, group, "the treated arms")


def _rows_of(study: Study, subject: Any) -> Array:
    rows = study.series.known & obs.in_levels(study.series.subject, subject, "the subjects")
    if not rows.any():
        raise InputError(f"The subject {subject!r} has no visit with a time and a state.")
    return rows


def _arm_of(study: Study, subject: Any) -> str:
    return str(study.series.arm[_rows_of(study, subject)][0])


def _history(study: Study, subject: Any, own_arm: str, treated_arm: str) -> Visits:
    """A subject that has had another drug is known only by its last state."""
    rows = _rows_of(study, subject)
    if own_arm != treated_arm and own_arm in study.dosing:
        rows &= study.series.time == study.series.last_time()
    series = study.series
    order = np.argsort(series.time[rows])
    return Visits(np.zeros(rows.sum(), int), series.time[rows][order], series.rising[rows][order])


def _spliced(had: Array, planned: Array, now: float) -> Array:
    """The dosing so far, then the plan."""
    past = [(start, min(stop, now)) for start, stop in had if start < now]
    return read_periods(past + [(max(start, now), stop) for start, stop in planned if stop > now])


@shared_parameters
def validate_treatment(
    adata: AnnData, *, group: Any = None, key: str | None = None, key_added: str = "validate_treatment"
) -> pd.DataFrame:
    """Predict each treated subject's path from its visits before dosing, by a fit to the other subjects.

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
    before dosing, and of the ``others_mean`` at the same times. ``uns`` also has the ``paths``, and a ``summary`` of
    the mean errors with ``beats_last_value``.

    Examples
    --------
    >>> mice = aml.datasets.simulate_time_series(8, dosing=(8, 11))
    >>> series = {"subject": "subject", "timepoint": "time", "x": "x", "disease_side": "high"}
    >>> aml.tl.fit_dynamics(mice, **series, dosing=(8, 11))
    >>> aml.tl.validate_treatment(mice).columns.tolist()
    ['model', 'last_value', 'others_mean', 'n']
    """
    check_anndata(adata)
    call, study = stored_study(adata, key, deaths=True)
    name = _treated_arm(study, group)
    series = study.series
    training = provenance.used_rows(adata, call)
    arm = series.of_arm(name)
    before = arm & (series.time <= study.dosing[name][0, 0])
    later = arm & ~before & np.isin(series.subject.codes, series.subject.codes[before])
    if not later.any():
        raise InputError(f"No subject of the arm {name!r} is seen both before and after dosing starts.")
    disease = None if name == study.disease else study.fit_disease_arm(training)
    parts = []
    for held_out in held_out_subjects(series, later):
        others = training & ~held_out
        if not (others & arm).any():
            continue
        fit = study.fit_disease_arm(others) if disease is None else study.fit_other_arm(name, others, disease)
        if fit.ensemble is not None:
            parts.append(_paths(study, fit.ensemble, held_out & (before | later), before, others & arm))
    if not parts:
        raise InputError(f"With any one subject left out, the arm {name!r} is too small to fit its treatment.")
    paths = pd.concat(parts, ignore_index=True)
    errors = paths[["model", "last_value", "others_mean"]].sub(paths["observed"], axis=0).abs()
    by_subject = errors.groupby(paths["subject"], sort=False)
    table = by_subject.mean().assign(n=by_subject.size())
    means = table.drop(columns="n").mean()
    summary = {"n": len(table), **means, "beats_last_value": bool(means["model"] < means["last_value"])}
    params = {"group": name, "x": call["params"]["x"], "timepoint": call["params"]["timepoint"]}
    store.save(
        adata, key_added, "validate_treatment", params, table=table, paths=paths, summary=pd.DataFrame([summary])
    )
    return table


def _paths(study: Study, ensemble: Ensemble, rows: Array, before: Array, others: Array) -> pd.DataFrame:
    series = study.series
    blinded = replace(series, rising=np.where(before, series.rising, np.nan)).visits(rows)
    hidden = np.isnan(blinded.x)
    states = {
        "observed": series.visits(rows).x,
        "model": ensemble.paths(blinded)[blinded.order],
        "last_value": pd.Series(blinded.x).ffill().to_numpy(),
        "others_mean": baselines.mean_path(series.visits(others), blinded.time),
    }
    table = study.sign * pd.DataFrame(states)
    return table.assign(subject=np.asarray(series.subject.categories)[blinded.subject], time=blinded.time)[hidden]
