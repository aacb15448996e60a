"""Predicted times against observed ones, beside the obvious guesses."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core import provenance, store
from ..._core.arguments import check_anndata, check_flags
from ..._core.docstrings import shared_parameters
from ..._core.errors import InputError
from ..._core.labels import named_test
from ..._core.log import track
from ..._core.types import Array
from ...methods.survival.nonparametric import concordance, kaplan_meier
from ...methods.transition import baselines
from ...methods.transition.curves import at_times, median_and_interval
from ...methods.transition.ensemble import Ensemble
from ...methods.transition.visits import Visits
from ._series import Series
from ._stored_arms import arm_ensemble, arm_row, endpoint_of, is_treated, known_ensemble, stored_study, threshold_of
from ._study import Study

LEVEL = 0.9
MAX_FOLDS = 12
PREDICTORS = {"model": "predicted", "kaplan_meier": "kaplan_meier", "straight_line": "straight_line"}  # their columns
_WORKING = ["expected", "rising"]  # columns that are not stored

Fold = tuple[Array, Array, Ensemble]  # the rows to predict, the rows of the fit, and the fit


@shared_parameters
def validate_dynamics(
    adata: AnnData,
    *,
    group: Any = None,
    time: str | None = None,
    event: str | None = None,
    event_value: Any = None,
    leave_one_out: bool | None = None,
    key: str | None = None,
    key_added: str = "validate_dynamics",
) -> pd.DataFrame:
    """Compare the times predicted for an arm's subjects with those observed, and with two obvious guesses.

    The guesses are the other subjects' Kaplan–Meier median, which ignores the state, and a straight line at their pace.
    The times are to the arm's endpoint. If that is relapse, they count from each treated subject's visit at the start
    of its treatment, which then stands for its first.

    See :doc:`/methods/dynamics` for the method.

    Parameters
    ----------
    adata
        With a result of :func:`fit_dynamics`.
    group
        The arm. By default the disease arm.
    time
        The observed time of leukaemia or relapse, on ``timepoint``'s clock. By default it is the first visit at
        or past the fit's threshold, after any response, which is late by up to the gap between visits, or else the
        subject's death.
    event
        The column that says whether leukaemia came at that time.
    event_value
        {event_value}
    leave_one_out
        Predict each subject from a fit to the others, with the model chosen anew; with over 12 subjects, in 12 folds.
        By default that is done unless ``fit_dynamics`` left subjects out by ``mask_obs``, which are then predicted.
    key
        {key}
    key_added
        {key_added}

    Returns
    -------
    A row per subject, for its first visit: ``predicted`` with ``low`` and ``high`` (90%), ``kaplan_meier``,
    ``straight_line``, ``observed``, ``event`` and ``endpoint``. ``uns`` also has the same for all ``visits``; the
    ``predicted`` and ``observed`` curves; each predictor's mean absolute ``errors``; and a ``summary`` with
    ``beats_baselines``, the intervals' coverage and width, the one-sample log-rank test and the concordance.

    The errors at the ``first_visit`` and at ``later_visits`` are among subjects whose event came, which favours short
    guesses if many had none. ``all_visits`` counts every subject until the study's end, and decides the verdict.

    See Also
    --------
    time_to_leukemia : The forecasts that are checked.
    validate_treatment : Check the treated subjects' paths.
    pl.predicted_survival : Plot predicted and observed curves.

    References
    ----------
    - Rockne et al. 2020, Cancer Res. https://doi.org/10.1158/0008-5472.CAN-20-0354

    Examples
    --------
    >>> adata = aml.datasets.simulate_time_series(40)
    >>> series = {"subject": "subject", "timepoint": "time", "x": "x", "disease_side": "high"}
    >>> aml.tl.fit_dynamics(adata, **series, mask_obs=adata.obs["subject"] < "S021")
    >>> len(aml.tl.validate_dynamics(adata))
    20
    """
    check_anndata(adata)
    if leave_one_out is not None:
        check_flags(leave_one_out=leave_one_out)
    if (time is None) != (event is None):
        raise InputError("Give both time and event, or neither.")
    call, study = stored_study(adata, key, deaths=True)
    series = study.series
    row = arm_row(call, group)
    stored = arm_ensemble(call, group)
    arm = series.of_arm(row.name)
    training = provenance.used_rows(adata, call) & series.known
    unseen = arm & ~np.isin(series.subject.codes, series.subject.codes[training])
    leave_one_out = not unseen.any() if leave_one_out is None else leave_one_out
    if not leave_one_out and not unseen.any():
        raise InputError(
            "Every subject was used for the fit. Keep some out with fit_dynamics(mask_obs=...), or pass "
            "leave_one_out=True."
        )
    threshold = study.sign * threshold_of(row)
    outcomes = observed_outcomes(series.visits(arm), stored, threshold)
    if time is not None and event is not None:
        outcomes = _with_given(outcomes, series, *obs.outcome(adata, time, event, event_value))
    own = outcomes.reindex(series.subject.codes)
    # A subject that does not respond fails at once, and leaving it out would flatter the predictions.
    until_start = (series.time <= own["start"].to_numpy()) & (stored.remission is not None)
    wanted = arm & ((series.time < own["end"].to_numpy()) | until_start)
    if not leave_one_out:
        wanted &= unseen
    if not wanted.any():
        raise InputError("No subject is followed from before leukaemia, so there is nothing to validate.")
    folds = refitted(study, row, wanted, training) if leave_one_out else [(wanted, training & arm, stored)]
    times = np.linspace(0, (outcomes["end"] - outcomes["start"]).max(), 100)
    results = [_predict(series, fold, outcomes, threshold, times) for fold in folds]
    if not results:
        raise InputError("With any one subject left out, the others are too few to fit a landscape.")
    visits = pd.concat([table for table, _ in results], ignore_index=True).sort_values(["code", "time"])
    visits = visits.drop(columns="code").reset_index(drop=True)
    first = visits[visits["first"]]
    endpoint = endpoint_of(row)
    table = first.set_index("subject").drop(columns=["time", "first", "left", *_WORKING]).assign(endpoint=endpoint)
    errors = _errors(visits)
    params = {"group": row.name, "endpoint": endpoint, "time": time, "event": event, "leave_one_out": leave_one_out}
    store.save(
        adata,
        key_added,
        "validate_dynamics",
        params | {"timepoint": call["params"]["timepoint"]},
        table=table,
        visits=visits.drop(columns=_WORKING),
        errors=errors,
        summary=pd.DataFrame([{"endpoint": endpoint, **_summary(first, errors), "concordance": _concordance(first)}]),
        predicted=pd.DataFrame({"time": times, "survival": np.vstack([curves for _, curves in results]).mean(axis=0)}),
        observed=pd.DataFrame(kaplan_meier(first["observed"].to_numpy(), first["event"].to_numpy(float))),
    )
    return table


def observed_outcomes(visits: Visits, fit: Ensemble, threshold: float) -> pd.DataFrame:
    """By subject's code: the visit at which its wait began, when that ended, and whether in the endpoint."""
    if fit.remission is None:
        start = visits.time[visits.first]
        end, event = baselines.first_passages(visits, threshold)
    else:
        start = visits.by_subject(np.minimum, np.where(fit.awaits_relapse(visits), visits.time, np.inf))
        end, event = baselines.relapses(visits, threshold, fit.remission)
    outcomes = pd.DataFrame({"start": start, "end": end, "event": event}, visits.subject[visits.first])
    return outcomes[np.isfinite(start)]


def _with_given(outcomes: pd.DataFrame, series: Series, end: Array, event: Array) -> pd.DataFrame:
    given = pd.DataFrame({"time": series.time, "end": end, "event": event}, series.subject.codes)[series.known]
    given = given.sort_values("time").groupby(level=0).first()
    return outcomes.assign(end=given["end"], event=given["event"]).dropna()


def held_out_subjects(series: Series, rows: Array) -> Iterator[Array]:
    """The rows of each subject in turn, or of each fold of subjects."""
    codes = np.unique(series.subject.codes[rows])
    for fold in track(range(min(len(codes), MAX_FOLDS)), "Leaving subjects out"):
        yield np.isin(series.subject.codes, codes[fold::MAX_FOLDS])


def refitted(study: Study, row: pd.Series, wanted: Array, training: Array) -> Iterator[Fold]:
    """The arm of this ``row`` without each subject. Its threshold and remission define the outcome, so they stay."""
    name = str(row.name)
    arm = study.series.of_arm(name)
    disease = None if name == study.disease else study.fit_disease_arm(training)
    study = replace(study, threshold=study.sign * threshold_of(row), endpoint=endpoint_of(row))
    if study.endpoint == "relapse":
        study = replace(study, remission=study.sign * row["remission"])
    for held_out in held_out_subjects(study.series, wanted):
        others = training & ~held_out
        if not (others & arm).any():
            continue
        fit = study.fit_disease_arm(others) if disease is None else study.fit_other_arm(name, others, disease)
        # Without the only treated subject, there is no drug to predict it by.
        if not np.isnan(fit.row["threshold"]) and is_treated(fit.row) == is_treated(row):
            yield wanted & held_out, others & arm, fit.ensemble or known_ensemble(fit.row, study.sign)


def _predict(
    series: Series, fold: Fold, outcomes: pd.DataFrame, threshold: float, times: Array
) -> tuple[pd.DataFrame, Array]:
    """A row per visit from the start of each subject's wait, and the curves from those starts at ``times``."""
    rows, others, fit = fold
    visits = series.visits(rows)
    own = outcomes.loc[visits.subject]
    elapsed = visits.time - own["start"].to_numpy()
    observed = np.maximum(own["end"].to_numpy() - visits.time, 0)
    forecast = fit.forecast(visits, elapsed >= 0)
    curves = forecast.free[visits.order]
    known = outcomes[outcomes.index.isin(series.subject.codes[others])]
    waits = (known["end"] - known["start"]).to_numpy()
    still_free = np.array(
        [np.interp(wait, forecast.times, curve) for wait, curve in zip(observed, curves, strict=True)]
    )
    table = pd.DataFrame(median_and_interval(forecast.times, curves, LEVEL), columns=["predicted", "low", "high"])
    table = table.assign(
        kaplan_meier=baselines.by_kaplan_meier(waits, known["event"].to_numpy(), elapsed),
        straight_line=baselines.by_straight_line(series.visits(others), visits, threshold),
        observed=observed,
        event=own["event"].to_numpy(int),
        subject=np.asarray(series.subject.categories)[visits.subject],
        code=visits.subject,
        time=visits.time,
        first=elapsed == 0,
        expected=-np.log(np.maximum(still_free, 1e-300)),
        left=times[-1] - elapsed,
        rising=visits.x,
    )
    return table[elapsed >= 0], at_times(forecast.times, curves[elapsed == 0], times)


def _errors(visits: pd.DataFrame) -> pd.DataFrame:
    """Only ``all_visits`` includes the subjects without an event, so only it can say which predictor is the best."""
    seen = visits["event"] > 0
    observed, event, left = visits[["observed", "event", "left"]].to_numpy(float).T
    rows = {}
    for name, column in PREDICTORS.items():
        errors = (visits[column] - observed).abs()
        rows[name] = {
            "first_visit": errors[seen & visits["first"]].mean(),
            "later_visits": errors[seen & ~visits["first"]].mean(),
            "all_visits": baselines.errors_within_study(visits[column].to_numpy(), observed, event, left).mean(),
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("predictor")


def _summary(first: pd.DataFrame, errors: pd.DataFrame) -> dict[str, Any]:
    events = first[first["event"] > 0]
    expected = first["expected"].sum()
    overall = errors["all_visits"]
    return {
        "n": len(first),
        "n_events": len(events),
        "error": errors.loc["model", "first_visit"],
        "error_kaplan_meier": errors.loc["kaplan_meier", "first_visit"],
        "error_straight_line": errors.loc["straight_line", "first_visit"],
        "beats_baselines": len(events) > 0 and bool(overall["model"] < overall.drop("model").min()),
        "coverage": events["observed"].between(events["low"], events["high"]).mean(),
        "interval_width": (first["high"] - first["low"]).median(),
        "expected_events": expected,
        **named_test("one-sample log-rank, exact", *baselines.one_sample_logrank(len(events), expected)),
    }


def _concordance(first: pd.DataFrame) -> float:
    """By the state, in whose order any one fit puts the subjects.

    Times from different folds would not do: a fit that lacks an early case predicts later times, just for that case.
    """
    return concordance(*first[["observed", "event", "rising"]].to_numpy(float).T)[0]
