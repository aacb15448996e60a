from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.stats import poisson

from .._core import obs, store
from .._core.errors import InputError, check_range
from .._core.log import logger, track
from .._core.types import Array
from ..methods.survival import concordance, kaplan_meier
from ..methods.transition.dynamics import Model, Visits
from ..methods.transition.passage import Forecast
from ._axis import Axis, outdated, read_axis
from ._fit_dynamics import fit_arm
from ._series import Series, arm_model, arm_row, read_series


def time_to_leukemia(
    adata: AnnData,
    *,
    horizon: float | None = None,
    level: float = 0.9,
    group: Any = None,
    key: str | None = None,
    key_added: str = "time_to_leukemia",
    copy: bool = False,
) -> AnnData | None:
    """Predict when each sample's subject will first reach the leukaemic state, from that visit and its earlier ones.

    Each arm uses its own dynamics, and the time is that to its own last point. Arms that have none, or whose last well
    is not the disease arm's, get no time.

    Parameters
    ----------
    horizon
        The time for the probability, in ``timepoint``'s unit. By default the median time from the healthy state.
    level
        The interval's coverage. It allows for chance and measurement noise, not for error in the fitted landscape.
    group
        Use this arm's dynamics for every sample.

    Returns
    -------
    Writes ``obs["time_to_leukemia"]``, the median, which is 0 once the state has been reached; and the same with
    ``_low``, ``_high`` and ``_probability``.

    Examples
    --------
    >>> adata = aml.datasets.simulate_time_series(40)
    >>> aml.tl.fit_dynamics(adata, subject="subject", timepoint="time", x="x", disease_side="high")
    >>> aml.tl.time_to_leukemia(adata, horizon=6)
    >>> bool(adata.obs["time_to_leukemia"].corr(adata.obs["x"]) < -0.9)
    True
    """
    check_range("level", level, 0.01, 0.999)
    check_range("horizon", 0 if horizon is None else horizon, 0)
    adata = store.target(adata, copy)
    call, axis, series = _stored_series(adata, key, pooled=group is not None)
    if horizon is None:
        horizon = default_horizon(arm_model(arm_row(call, group), axis.sign))
    result = np.full((adata.n_obs, 4), np.nan)
    for model, rows in _models(call, axis, series, group):
        result[rows] = predict(model, series.visits(rows), level, horizon)
    params = {"horizon": horizon, "level": level, "group": group, "key": key}
    store.save(adata, key_added, "time_to_leukemia", params, obs=time_columns(key_added, result))
    return adata if copy else None


def predict(model: Model, visits: Visits, level: float, horizon: float) -> Array:
    return np.column_stack(Forecast(model, visits).summary(np.array([0.5, (1 - level) / 2, (1 + level) / 2]), horizon))


def default_horizon(model: Model) -> float:
    """The median time from the healthy state, to two digits."""
    median = predict(model, Visits(np.zeros(1, int), np.zeros(1), model.landscape.points[:1]), 0.9, 0)[0, 0]
    return min(float(f"{median:.2g}"), 1e300)


def time_columns(name: str, result: Array) -> dict[str, Array]:
    return {name + end: values for end, values in zip(("", "_low", "_high", "_probability"), result.T, strict=True)}


def validate_dynamics(
    adata: AnnData,
    *,
    time: str | None = None,
    event: str | None = None,
    event_value: Any = None,
    leave_one_out: bool | None = None,
    key: str | None = None,
    key_added: str = "validate_dynamics",
) -> pd.DataFrame:
    """Compare the times predicted at the first visit with those observed, in the disease arm's subjects.

    The validation cohort is the subjects that ``fit_dynamics`` left out by ``mask_obs``. If there are none, or with
    ``leave_one_out``, each subject is predicted by a fit to the others.

    Parameters
    ----------
    time, event
        The observed time of leukaemia, on ``timepoint``'s clock, and whether it came. By default that is the first
        visit at or past the last critical point, which is late by up to the gap between visits.

    Returns
    -------
    A row per subject: ``predicted`` with ``low`` and ``high`` (90%), ``observed`` and ``event``. ``uns`` also has the
    ``predicted`` and ``observed`` curves, and a ``summary`` with the one-sample log-rank test and the concordance.
    """
    if (time is None) != (event is None):
        raise InputError("Give both time and event, or neither.")
    call, axis, series = _stored_series(adata, key, pooled=False)
    params = call["params"]
    arm = series.known & (series.arm == params["disease"])
    training = adata.obs_names.isin(params["rows"])
    trained = np.isin(series.subject.codes, series.subject.codes[training])
    leave_one_out = not (arm & ~trained).any() if leave_one_out is None else leave_one_out
    rows = arm if leave_one_out else arm & ~trained
    if not rows.any():
        raise InputError(
            "Every subject was used for the fit. Keep some out with fit_dynamics(mask_obs=...), or pass "
            "leave_one_out=True."
        )
    model, visits = arm_model(arm_row(call, None), axis.sign), series.visits(rows)
    first = np.flatnonzero(rows)[visits.order[visits.first]]
    if time is not None and event is not None:
        end, happened = (values[first] for values in obs.outcome(adata, time, event, event_value))
    else:
        end = np.minimum.reduceat(
            np.where(visits.x >= model.landscape.points[-1], visits.time, np.inf), np.flatnonzero(visits.first)
        )
        end, happened = np.minimum(end, visits.time[visits.last]), np.isfinite(end).astype(float)
    observed = end - series.time[first]
    at_risk = observed > 0
    if not at_risk.any():
        raise InputError("No subject is followed from before leukaemia, so there is nothing to validate.")
    first, observed, happened = first[at_risk], observed[at_risk], happened[at_risk]
    times = np.union1d(np.linspace(0, observed.max(), 100), observed)
    quantiles, curves = np.full((len(first), 3), np.nan), np.full((len(first), len(times)), np.nan)
    for batch in (
        track(np.arange(len(first))[:, None], "Leaving each subject out") if leave_one_out else [np.arange(len(first))]
    ):
        if leave_one_out:
            others = series.visits(arm & training & (series.subject.codes != series.subject.codes[first[batch[0]]]))
            if len(others.x) == 0 or np.isnan((row := pd.Series(fit_arm(others, params["method"], axis)))["alpha"]):
                continue
            model = arm_model(row, axis.sign)
        forecast = Forecast(model, Visits(batch, series.time[first[batch]], series.rising[first[batch]]))
        quantiles[batch], curves[batch] = (
            forecast.summary(np.array([0.5, 0.05, 0.95]), None)[0],
            forecast.survival(times),
        )
    table = pd.DataFrame(
        quantiles, pd.Index(series.subject[first].tolist(), name="subject"), ["predicted", "low", "high"]
    ).assign(observed=observed, event=happened.astype(int))
    fitted = ~np.isnan(quantiles[:, 0])
    if not fitted.any():
        raise InputError("With any one subject left out, the others are too few to fit a landscape.")
    observed, happened, curves = observed[fitted], happened[fitted], curves[fitted]
    expected = -np.log(curves[np.arange(len(curves)), np.searchsorted(times, observed)].clip(1e-300)).sum()
    p_value = min(1, 2 * min(poisson.cdf(happened.sum(), expected), poisson.sf(happened.sum() - 1, expected)))
    summary = {
        "n": len(observed),
        "n_events": int(happened.sum()),
        "expected_events": expected,
        "p_value": p_value,
        "concordance": concordance(observed, happened, -quantiles[fitted, 0])[0],
    }
    store.save(
        adata,
        key_added,
        "validate_dynamics",
        {"time": time, "event": event, "leave_one_out": leave_one_out, "timepoint": params["timepoint"]},
        table=table,
        summary=pd.DataFrame([summary]),
        predicted=pd.DataFrame({"time": times, "survival": curves.mean(axis=0)}),
        observed=pd.DataFrame(kaplan_meier(observed, happened)),
    )
    return table


def _stored_series(adata: AnnData, key: str | None, *, pooled: bool) -> tuple[Any, Axis, Series]:
    if not store.results(adata, "fit_dynamics"):
        raise InputError(
            "Times need dynamics fitted to a time series: run aml.tl.fit_dynamics. Without one, aml.tl.pseudotime "
            "gives an order."
        )
    call = store.result(adata, "fit_dynamics", key)
    params = call["params"]
    if outdated(adata, call):
        raise InputError(
            f"{params['x']!r} has been computed again since the dynamics were fitted. Run aml.tl.fit_dynamics again."
        )
    axis = read_axis(adata, params["x"], params["disease_side"], series=True)
    groupby = None if pooled else params.get("groupby")
    return (
        call,
        axis,
        read_series(adata, axis, params["subject"], params["timepoint"], groupby, last_label=params["last_label"]),
    )


def _models(call: Mapping[str, Any], axis: Axis, series: Series, group: Any) -> Iterator[tuple[Model, Array]]:
    main = arm_model(arm_row(call, group), axis.sign)
    if group is not None:
        yield main, series.known
        return
    for arm in series.arm.categories:
        rows = series.known & (series.arm == arm)
        if arm in call["table"].index and not np.isnan(call["table"].loc[arm, "alpha"]) and rows.any():
            model = arm_model(call["table"].loc[arm], axis.sign)
            if abs(model.landscape.points[-1] - main.landscape.points[-1]) < 0.25 * np.ptp(main.landscape.points):
                yield model, rows
                continue
        logger.info("The arm %r has no dynamics that lead to leukaemia, so its samples get no time.", arm)
