from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core import store
from ..._core.arguments import check_anndata, check_numbers
from ..._core.docstrings import shared_parameters
from ..._core.errors import InputError, check_choice, check_range
from ..._core.log import logger, track
from ..._core.types import Array
from ...methods.transition.warp import propose_warp
from ...methods.transition.wells import Wells
from . import _passage_model  # noqa: F401  (it freezes this tool's results)
from ._axis import Axis, control_point, read_axis, report_strays, save_points, stray_rows
from ._dosing import Dosing, GivenDosing
from ._dynamics_checks import check_disease_arm, check_dosing, check_remission, check_threshold, warn_of_arms_by_outcome
from ._series import Series, read_series, with_deaths, with_dosing
from ._stored_arms import arm_tables
from ._study import Study


@shared_parameters
def fit_dynamics(
    adata: AnnData,
    *,
    subject: str,
    timepoint: str,
    x: str = "state_x",
    disease_side: Literal["high", "low"] | None = None,
    groupby: str | None = None,
    disease: Any = None,
    model: Literal["auto", "wells", "drift"] = "auto",
    method: Literal["likelihood", "msd"] = "likelihood",
    time: str | None = None,
    event: str | None = None,
    event_value: Any = None,
    dosing: GivenDosing | None = None,
    treatment_start: str | None = None,
    threshold: float | None = None,
    remission: float | None = None,
    endpoint: Literal["auto", "leukemia", "relapse"] = "auto",
    mask_obs: obs.Mask = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    r"""Fit how the subjects of each arm of a time series move along a coordinate. Visits may be irregular.

    The state :math:`X` follows a diffusion, with Brownian motion :math:`B`, and each visit measures it with error:

    .. math:: dX = F(X) \, dt + \sqrt{2 D} \, dB

    The force :math:`F` pulls towards a stable state, is a constant drift, or is that of the papers' double well,
    :math:`F(x) = -\alpha (x - c_1)(x - c_2)(x - c_3)`. See :doc:`/methods/dynamics` for the method.

    Parameters
    ----------
    adata
        A sample per visit. It needs no genes if ``x`` is given.
    subject
        The column of ``obs`` that names each sample's animal or patient.
    timepoint
        {timepoint} All results are in its unit.
    x
        The column of ``obs`` with the state: the axis of :func:`state_space`, or any coordinate or marker.
    disease_side
        Whether disease lies at high or low values of ``x``. Not needed for the axis of :func:`state_space`.
    groupby
        The column of arms. By default that of :func:`state_space`, if it made ``x``.
    disease
        The disease arm, untreated if there is such a one. By default that of :func:`state_space`, or else the arm that
        progresses fastest.
    model
        ``"auto"`` compares a stable state, constant drift and two wells by how each predicts left-out subjects, and
        takes the simplest that the data support. It allows for a jump after the first visit, and for a skewed ``x``.
        Each subject has a pace of its own.
        ``"drift"`` forces drift. ``"wells"`` forces the papers' form, with neither a jump nor a change of scale.
    method
        ``"likelihood"`` fits a hidden Markov model, with measurement noise. ``"msd"`` is the papers' mean squared
        displacement: D is half its slope, and the points and α/D are those of :func:`critical_points`.
    time
        The column that says when each subject died or was last known to live, on ``timepoint``'s clock. Without it, a
        series that ends early counts as lost to follow-up.
    event
        The column that says whether the subject died then.
    event_value
        {event_value}
    dosing
        Each treated arm's ``(start, stop)``, or a list of them: ``{"D": (6, 10)}``. A stop of None means that dosing
        went on. For dates of each subject's own: a table with a row per period, and the columns ``subject``, ``start``
        and ``stop``; a pair of columns of ``obs``, with the start and the stop; or one column, with texts such as
        ``"6-7, 9-10"``. A treated arm is fitted together with the disease arm, plus the drug's ``strength`` (the rate
        at which it pulls the state to its ``target``), its ``half_life``, and the ``rebound`` as it wears off.
    treatment_start
        The column with the time at which each subject's treatment began, empty for the untreated. The periods of
        ``dosing`` then count from it: ``[(0, 1), (3, 4)]`` is two cycles.
    threshold
        The state that counts as leukaemia, and as relapse. By default it is c3 with wells. With drift it is the median
        state at death or, with no deaths, at the last visit; if every subject was treated, at its worst visit.
    remission
        The state that a treated subject must fall below to have responded. By default a quarter of the way back to
        health, from the threshold or, if that is healthier, from the median state at treatment.
    endpoint
        What the times of a treated arm are to: ``"leukemia"``, the first passage of the threshold, or ``"relapse"``,
        the first after the response. ``"auto"`` takes relapse if subjects are treated on dates of their own, if a
        quarter of them have reached the threshold by then, or if ``remission`` is given.
    mask_obs
        The training samples. The others still get labels and velocities. The likelihood also leaves out, with a
        warning, one or two samples that lie far beyond all the others, unless a death follows them.
    key_added
        {key_added}
    copy
        {copy}

    Returns
    -------
    ``uns["fit_dynamics"]["table"]`` has a row per arm: its ``model``, the parameters with 95% intervals, whether a
    ``barrier`` and a treatment's ``effect`` are supported, its ``endpoint``, and a ``note``. Only wells have a c2.
    ``pace_sd`` is the SD of the logarithm of the subjects' paces. Writes ``obs["state_velocity"]``, the change since
    the previous visit per unit of time. The disease arm's points become ``uns["critical_points"]`` and
    ``obs["state_label"]``; under drift they are the start, halfway and the threshold. :func:`get.landscape` returns a
    fit.

    See Also
    --------
    time_to_leukemia : Forecast from the fit.
    validate_dynamics : Check the forecasts.
    compare_schedules : Forecast under other dosing.
    pl.trajectories : Plot the subjects' paths.

    References
    ----------
    - Rockne et al. 2020, Cancer Res. https://doi.org/10.1158/0008-5472.CAN-20-0354

    Examples
    --------
    >>> adata = aml.datasets.simulate_time_series(40)
    >>> aml.tl.fit_dynamics(adata, subject="subject", timepoint="time", x="x", disease_side="high")
    >>> aml.get.landscape(adata).points.round() + 0
    array([0., 0., 1.])
    """
    check_anndata(adata)
    check_choice("disease_side", disease_side, ("high", "low", None))
    check_numbers(threshold=threshold, remission=remission)
    _check_options(model, method, dosing, threshold)
    check_choice("endpoint", endpoint, ("auto", "leukemia", "relapse"))
    if dosing is None and (endpoint == "relapse" or remission is not None):
        raise InputError("Remission and relapse follow a treatment, so they need dosing.")
    adata = store.target(adata, copy)
    axis = read_axis(adata, x, disease_side, series=True)
    inherited = groupby is None and bool(axis.made_by)
    if inherited:
        groupby = axis.made_by["groupby"]
        disease = _inherited_disease(axis, disease)
    series = read_series(adata, axis, subject, timepoint, groupby, last_label=inherited)
    series = with_deaths(adata, series, time, event, event_value)
    training = obs.mask(adata, mask_obs)
    _require_repeats(series, training, subject)
    far = _strays(axis, series, training) & (method == "likelihood")
    training &= ~far
    arms = [arm for arm in series.arm.categories if (training & series.of_arm(arm)).any()]
    schedule = Dosing.given(dosing, treatment_start, subject, arms)
    series = with_dosing(adata, series, schedule)
    check_dosing(series, schedule, training, timepoint)
    controls = _controls(adata, axis)
    if disease is None:
        disease = _fastest_arm(series, training, arms, controls)
    study = Study(
        series=series,
        sign=axis.sign,
        disease=obs.level_of(arms, disease, str(groupby)),
        method=method,
        model=model,
        threshold=None if threshold is None else axis.sign * threshold,
        endpoint=endpoint,
        remission=None if remission is None else axis.sign * remission,
        counts_from_treatment=treatment_start is not None,
        wells=_stored_wells(adata, axis) if method == "msd" else None,
    )
    check_threshold(study, training, x)
    velocity = f"{key_added or 'state'}_velocity"
    store.check_free(adata, "fit_dynamics", key_added or "fit_dynamics", obs=[velocity])

    report_strays(adata, axis, far)
    main = study.fit_disease_arm(training)
    check_disease_arm(study, training, main, axis, named=groupby is not None)
    if inherited and len(arms) > 1:
        warn_of_arms_by_outcome(study, str(groupby), controls)
    logger.info("The disease arm is %r.", study.disease)
    fits = {
        arm: main if arm == study.disease else study.fit_other_arm(arm, training, main)
        for arm in track(arms, "Fitting dynamics")
    }
    check_remission(study, fits)

    if study.wells is None and not np.isnan(main.row["threshold"]):
        _save_landmarks(adata, axis, key_added, main.row, control_point(axis, controls, training))
    params = {
        "subject": subject,
        "timepoint": timepoint,
        "x": axis.name,
        "disease_side": axis.side,
        "groupby": groupby,
        "disease": study.disease,
        "model": model,
        "method": method,
        "time": time,
        "event": event,
        "event_value": event_value,
        "threshold": threshold,
        "remission": remission,
        "endpoint": endpoint,
        "treatment_start": treatment_start,
        "dosing_columns": schedule.columns or None,
        "last_label": inherited,
        "rows": adata.obs_names[training],
    }
    store.save(
        adata,
        key_added or "fit_dynamics",
        "fit_dynamics",
        params,
        obs={velocity: axis.sign * _velocities(series)},
        reads=schedule.reads,
        dosing=schedule.by_arm,
        dosing_by_subject=schedule.by_subject,
        **arm_tables(fits),
    )
    return adata if copy else None


def _check_options(model: str, method: str, dosing: Any, threshold: float | None) -> None:
    check_choice("model", model, ("auto", "wells", "drift"))
    check_choice("method", method, ("likelihood", "msd"))
    if threshold is not None:
        check_range("threshold", threshold, -np.inf)
    if method == "msd" and (model == "drift" or dosing is not None or threshold is not None):
        raise InputError('method="msd" fits the papers\' wells only. Leave it out to use drift, dosing or a threshold.')


def _inherited_disease(axis: Axis, disease: Any) -> Any:
    named: Any = axis.made_by.get("disease")
    return named if disease is None and np.ndim(named) == 0 else disease


def _require_repeats(series: Series, training: Array, subject: str) -> None:
    if not series.subject[training & series.known & series.arm.notna()].value_counts().gt(1).any():
        raise InputError(
            f"There is one visit per subject in {subject!r}, so there is no time scale to fit. aml.tl.critical_points "
            "and pseudotime need none."
        )


def _strays(axis: Axis, series: Series, training: Array) -> Array:
    """The sickest sample of a skewed marker is no stray: it must stand apart on the scales that suit a marker too."""
    rows = training & series.known
    far = stray_rows(axis, rows)
    # A death bears out the samples that led to it, and would be lost with them.
    fatal = far & series.died & series.is_last()
    far &= ~series.subject.isin(series.subject[fatal])
    if far.any():
        far &= stray_rows(replace(axis, rising=propose_warp(series.visits(rows))(axis.rising)), rows)
    if far.any() and abs(np.sign(axis.rising[rows]).sum()) == rows.sum():
        far &= stray_rows(replace(axis, rising=np.log(np.abs(np.where(rows, axis.rising, 1)))), rows)
    return far


def _controls(adata: AnnData, axis: Axis) -> Array:
    if not axis.made_by:
        return np.zeros(adata.n_obs, dtype=bool)
    return obs.in_levels(obs.factor(adata, axis.made_by["groupby"]), axis.made_by["control"], "control")


def _fastest_arm(series: Series, training: Array, arms: list[str], controls: Array) -> str:
    """Among the arms that fall ill, an untreated one if there is any. Known controls come last."""
    visits = {arm: series.visits(training & series.of_arm(arm)) for arm in arms}
    candidates = [arm for arm in arms if not visits[arm].first.all()]
    candidates = [arm for arm in candidates if not controls[series.arm == arm].all()] or candidates
    untreated = [arm for arm in candidates if not visits[arm].dosed.any()]
    if len(untreated) < len(candidates):
        # An untreated arm may be the controls: it counts if its subjects get half as far as those of any arm.
        healthy = np.percentile(series.rising[training & series.known], 10)
        reach = {arm: visits[arm].by_subject(np.maximum, visits[arm].x).mean() - healthy for arm in candidates}
        candidates = [arm for arm in candidates if reach[arm] >= max(reach.values()) / 2] or candidates
        candidates = [arm for arm in candidates if arm in untreated] or candidates
    return max(candidates, key=lambda arm: visits[arm].pace)


def _stored_wells(adata: AnnData, axis: Axis) -> Wells | None:
    """The latest critical points that were fitted to this coordinate as it is now."""
    for call in reversed(store.results(adata, "critical_points").values()):
        params = call["params"]
        same_axis = params["x"] == axis.name and params["disease_side"] == axis.side
        if same_axis and params["method"] != "dynamics" and not store.stale_cause(adata, call):
            return Wells(axis.sign * call["points"], call["steepness"])
    return None


def _save_landmarks(
    adata: AnnData, axis: Axis, key_added: str | None, row: Mapping[str, Any], control: float | None
) -> None:
    wells = row["model"] == "wells"
    names = ["c1", "c2", "c3"] if wells else ["start_mean", "halfway", "threshold"]
    values = pd.Series({**row, "halfway": (row["start_mean"] + row["threshold"]) / 2})
    points, low, high = (
        axis.sign * values.reindex([name + end for name in names]).to_numpy(float) for end in ("", "_low", "_high")
    )
    save_points(
        adata,
        axis,
        key_added and f"{key_added}_points",
        {"method": "dynamics", "groupby": axis.made_by.get("groupby"), "control": axis.made_by.get("control")},
        points,
        np.stack([low, high]),
        steepness=row["alpha"] / row["diffusion"] if row.get("scale", "linear") == "linear" else np.nan,
        control_point=control,
        barrier=row["barrier"],
    )


def _velocities(series: Series) -> Array:
    visits = series.visits(series.known)
    velocity = np.full(len(series.time), np.nan)
    velocity[series.known] = visits.unsorted(np.diff(visits.x, prepend=0) / np.where(visits.first, np.nan, visits.gap))
    return velocity
