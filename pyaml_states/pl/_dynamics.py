"""Plots of a time series and its fitted dynamics."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from .._clinical import obs
from .._core import store
from .._core.arguments import check_anndata, check_counts, check_flags
from .._core.docstrings import shared_parameters
from .._core.errors import InputError
from .._core.types import Array, Seed
from .._core.variables import check_variables
from ..get import landscape
from ..methods.transition.snapshots import fit_landscape, smoothed_density
from ..methods.transition.visits import Visits
from ..tl._transition import arm_row, is_treated, stored_study, threshold_of
from . import _style as style
from ._footnote import footnote, n_of, n_with_events
from ._states import draw_paths, mark_points
from ._survival import draw_curve


@shared_parameters
def trajectories(adata: AnnData, *, key: str | None = None, ax: Axes | None = None) -> Axes:
    """Each subject's state over time, by arm. A cross marks a death.

    A bar at the top is an arm's dosing. Where subjects have dates of their own, their paths are thick while dosed.

    Parameters
    ----------
    adata
        {adata}
    key
        {key}
    ax
        {ax}

    Examples
    --------
    .. plot::

        mice = aml.datasets.simulate_time_series(12)
        aml.tl.fit_dynamics(mice, subject="subject", timepoint="time", x="x", disease_side="high", model="wells")
        aml.pl.trajectories(mice)
    """
    call = store.result(adata, "fit_dynamics", key)
    params = call["params"]
    time = obs.numbers(adata, params["timepoint"])
    x = obs.numbers(adata, params["x"])
    arms = style.groups_of(adata, params.get("groupby"))
    ax = style.axes(adata, ax)
    draw_paths(ax, adata, time, x, params["subject"], params["timepoint"])
    style.scatter(ax, time, x, arms, params.get("groupby"))
    study = stored_study(adata, key, deaths=True)[1]
    visits = study.series.visits(study.series.known)
    died = visits.last & visits.died
    if died.any():
        ax.scatter(visits.end[died], study.sign * visits.x[died], marker="x", s=25, color=style.INK, zorder=4)
    if "dosing" in call and "treatment_start" not in params:
        _draw_dosing(ax, call["dosing"], list(arms.categories), np.nanmax(time))
    elif visits.dosed.any():
        _draw_own_dosing(ax, visits, study.sign)
    mark_points(ax, adata, params["x"], vertical=False)
    footnote(ax, _n_visits(visits))
    return style.label_axes(ax, params["timepoint"], _axis_label(params["x"]))


def _draw_dosing(ax: Axes, dosing: pd.DataFrame, arms: list[str], end: float) -> None:
    shades = dict(zip(arms, style.colours(len(arms)), strict=True))
    ax.margins(y=0.12)
    for place, (arm, periods) in enumerate(dosing.groupby("arm", observed=True)):
        top = 1 - 0.025 * place
        for start, stop in periods[["start", "stop"]].to_numpy():
            ax.axvspan(start, min(stop, end), top - 0.018, top, color=shades.get(arm, style.GREY), linewidth=0)


def _draw_own_dosing(ax: Axes, visits: Visits, sign: int) -> None:
    stretches = []
    for first in np.flatnonzero(visits.first & visits.dosed):
        own = visits.origin == first
        time = visits.time[own]
        for start, stop in visits.windows[visits.dosing_from[first] : visits.dosing_to[first]].clip(time[0], time[-1]):
            knots = np.unique(time.clip(start, stop))
            stretches.append(np.column_stack([knots, sign * np.interp(knots, time, visits.x[own])]))
    ax.add_collection(LineCollection(stretches, colors=style.INK, linewidths=2.2, alpha=0.6, zorder=2))


def _n_visits(visits: Visits) -> str:
    return f"{n_of(len(visits.x))} of {visits.first.sum()} subjects"


def _endpoint(params: Mapping[str, Any]) -> str:
    return "relapse" if params.get("endpoint") == "relapse" else "leukaemia"


def _axis_label(x: str) -> str:
    return "Disease axis" if x == "state_x" else x


def _arm_visits(adata: AnnData, group: Any, key: str | None) -> tuple[Mapping[str, Any], Visits, Array, Array]:
    """The fit's parameters and the arm's visits, with their times since the first and their states."""
    call, study = stored_study(adata, key)
    visits = study.series.visits(study.series.of_arm(arm_row(call, group).name))
    return call["params"], visits, visits.time - visits.time[visits.origin], study.sign * visits.x


@shared_parameters
def density(
    adata: AnnData,
    *,
    over: str = "time",
    group: Any = None,
    fokker_planck: bool = False,
    key: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The density of states over time or pseudotime.

    Over ``"time"`` it is what the fitted dynamics predict from the first visits, untreated and without deaths. Over a
    column such as ``"pseudotime"`` it is what the samples show; or, with ``fokker_planck``, how the landscape of
    :func:`tl.critical_points` carries the healthy state along, at the pace that fits the samples best.

    Parameters
    ----------
    adata
        {adata}
    over
        ``"time"``, or a column of ``obs``.
    group
        The arm, by default the diseased one. Used over ``"time"`` only.
    fokker_planck
        Over a column, solve the Fokker–Planck equation instead of smoothing the samples: Uechi's Fig. 6.
    key
        {key}
    ax
        {ax}

    Examples
    --------
    .. plot::

        mice = aml.datasets.simulate_time_series(12)
        aml.tl.fit_dynamics(mice, subject="subject", timepoint="time", x="x", disease_side="high", model="wells")
        aml.pl.density(mice)
    """
    check_anndata(adata)
    check_flags(fokker_planck=fokker_planck)
    if over == "time":
        params, visits, t, x = _arm_visits(adata, group, key)
        name = params["x"]
        table = landscape(adata, group, key=key).density(x[visits.first], np.linspace(0, t.max(), 80))
        over = f"{params['timepoint']} since the first visit"
    else:
        check_variables(adata, over)
        call = store.result(adata, "critical_points" if fokker_planck else "state_space", key)
        name = call["params"]["x"]
        t, x = pd.DataFrame({"t": obs.numbers(adata, over), "x": obs.numbers(adata, name)}).dropna().to_numpy().T
        table = _carried_density(call, t, x) if fokker_planck else smoothed_density(t, x)
    ax = style.axes(adata, ax)
    top = np.percentile(table.max(axis=1), 85)
    mesh = ax.pcolormesh(table.index, table.columns, table.T, cmap="Blues", vmin=0, vmax=top, rasterized=True)
    ax.figure.colorbar(mesh, ax=ax, label="Density", extend="max")
    ax.scatter(t, x, s=style.point_size(len(x)) / 2, color=style.RED, linewidths=0, alpha=0.7)
    ax.set_ylim(
        max(table.columns.min(), x.min() - 0.3 * np.ptp(x)), min(table.columns.max(), x.max() + 0.3 * np.ptp(x))
    )
    mark_points(ax, adata, name, vertical=False)
    footnote(ax, n_of(len(x)))
    return style.label_axes(ax, over, _axis_label(name))


def _carried_density(points: Mapping[str, Any], t: Array, x: Array) -> pd.DataFrame:
    if not np.isfinite(points["steepness"]):
        raise InputError("These critical points are landmarks only, with no potential to carry a density.")
    fitted = fit_landscape(points["points"], points["steepness"], t - t.min(), x)
    table = fitted.density(fitted.points[0], np.linspace(0, np.ptp(t), 80))
    return table.set_axis(table.index + t.min())


@shared_parameters
def potentials(adata: AnnData, *, key: str | None = None, ax: Axes | None = None) -> Axes:
    """Every arm's fitted potential, in units of its own D, over the states that its samples reach.

    Parameters
    ----------
    adata
        {adata}
    key
        {key}
    ax
        {ax}

    Examples
    --------
    .. plot::

        mice = aml.datasets.simulate_mice()
        aml.tl.state_space(mice, "group", control="control", subject="mouse", n_perm=0)
        aml.tl.fit_dynamics(mice, subject="mouse", timepoint="month", groupby="group")
        aml.pl.potentials(mice)
    """
    call = store.result(adata, "fit_dynamics", key)
    table = call["table"]
    arms = [arm for arm, row in table.iterrows() if np.isfinite(threshold_of(row)) or row.get("model") == "stable"]
    shades = dict(zip(table.index, style.colours(len(table)), strict=True))
    ax = style.axes(adata, ax)
    for arm in arms:
        fitted = landscape(adata, arm, key=key)
        x = _arm_visits(adata, arm, key)[3]
        low, high = np.percentile(x, [0.5, 99.5])
        grid = np.linspace(min(low, fitted.points.min()), max(high, fitted.points.max()), 300)
        ax.plot(grid, fitted.potential(grid) / fitted.diffusion, color=shades[arm])
        ax.scatter(fitted.points, fitted.potential(fitted.points) / fitted.diffusion, color=shades[arm], s=18)
    labels = [f"{arm}: {table.loc[arm].get('model', 'wells')}{_drug_note(call, arm)}" for arm in arms]
    style.legend(ax, labels, [shades[arm] for arm in arms], title=call["params"].get("groupby"), marker="")
    footnote(ax, n_of(table.loc[arms, "n"].sum()) + f" of {table.loc[arms, 'n_subjects'].sum():.0f} subjects")
    return style.label_axes(ax, _axis_label(call["params"]["x"]), "Potential (U / D)")


def _drug_note(call: Mapping[str, Any], group: Any) -> str:
    """A treated arm's landscape is the one that it has between doses."""
    return ", without the drug" if is_treated(arm_row(call, group)) else ""


@shared_parameters
def simulated_paths(
    adata: AnnData,
    group: Any = None,
    *,
    n_paths: int = 40,
    key: str | None = None,
    rng: Seed = 0,
    ax: Axes | None = None,
) -> Axes:
    """Paths simulated in an arm's fitted landscape from its subjects' first states, behind the observed ones.

    The simulated subjects get no drug, and do not die.

    Parameters
    ----------
    adata
        {adata}
    group
        The arm, by default the diseased one.
    n_paths
        The number of paths to simulate.
    key
        {key}
    rng
        {rng}
    ax
        {ax}

    Examples
    --------
    .. plot::

        mice = aml.datasets.simulate_time_series(12)
        aml.tl.fit_dynamics(mice, subject="subject", timepoint="time", x="x", disease_side="high", model="wells")
        aml.pl.simulated_paths(mice)
    """
    check_anndata(adata)
    check_counts(n_paths=n_paths)
    params, visits, t, x = _arm_visits(adata, group, key)
    paths = landscape(adata, group, key=key).simulate(np.resize(x[visits.first], n_paths), t.max(), rng=rng)
    ax = style.axes(adata, ax)
    ax.plot(paths.index, paths, color=style.BLUE, linewidth=0.6, alpha=0.35)
    breaks = np.flatnonzero(visits.first)
    ax.plot(
        np.insert(t, breaks, np.nan), np.insert(x, breaks, np.nan), ".-", color=style.RED, linewidth=0.7, markersize=3
    )
    note = _drug_note(store.result(adata, "fit_dynamics", key), group)
    style.legend(ax, [f"simulated{note}", "observed"], [style.BLUE, style.RED], marker="")
    mark_points(ax, adata, params["x"], vertical=False)
    footnote(ax, _n_visits(visits), f"{n_paths} simulated paths")
    return style.label_axes(ax, f"{params['timepoint']} since the first visit", _axis_label(params["x"]))


@shared_parameters
def predicted_survival(
    adata: AnnData | Mapping[str, AnnData], *, key: str | None = None, ax: Axes | None = None
) -> Axes:
    """Predicted (dashed) and observed time free of leukaemia or relapse, from :func:`tl.validate_dynamics`.

    Several cohorts, by name, are drawn together.

    Parameters
    ----------
    adata
        One cohort, or a mapping from names to cohorts.
    key
        {key}
    ax
        {ax}

    Examples
    --------
    .. plot::

        mice = aml.datasets.simulate_time_series(30)
        training = mice.obs["subject"].isin(mice.obs["subject"].unique()[:15])
        aml.tl.fit_dynamics(mice, subject="subject", timepoint="time", x="x", disease_side="high", mask_obs=training)
        aml.tl.validate_dynamics(mice)
        aml.pl.predicted_survival(mice)
    """
    cohorts = dict(adata) if isinstance(adata, Mapping) else {"observed": adata}
    calls = [store.result(cohort, "validate_dynamics", key) for cohort in cohorts.values()]
    if not calls:
        raise InputError("Give at least one cohort.")
    for cohort in cohorts.values():
        ax = style.axes(cohort, ax)
    assert ax is not None
    several = isinstance(adata, Mapping)
    shades = style.colours(len(calls))
    for call, shade in zip(calls, shades, strict=True):
        draw_curve(ax, call["observed"], shade)
        predicted = call["predicted"]
        ax.plot(predicted["time"], predicted["survival"], color=shade if several else style.RED, linestyle="--")
    ax.set_ylim(0, 1.03)
    if several:
        style.legend(ax, cohorts, shades, marker="")
        title = "Observed, and predicted (dashed)"
    else:
        style.legend(ax, ["observed", "predicted"], [style.BLUE, style.RED], marker="", dashed=1)
        title = f"Observed against predicted: {style.p_text(calls[0]['summary']['p_value'].iloc[0])}"
    params = calls[0]["params"]
    since = "the start of treatment" if _endpoint(params) == "relapse" else "the first visit"
    sizes = [n_with_events(call["summary"]) for call in calls]
    if several:
        sizes = [f"{name}: {size}" for name, size in zip(cohorts, sizes, strict=True)]
    footnote(ax, *sizes, f"endpoint: {_endpoint(params)}")
    return style.label_axes(ax, f"{params['timepoint']} since {since}", f"Free of {_endpoint(params)}", title)


@shared_parameters
def treated_paths(adata: AnnData, *, key: str | None = None, ax: Axes | None = None) -> Axes:
    """Each treated subject's path, and that predicted for it (dashed), from :func:`tl.validate_treatment`.

    Parameters
    ----------
    adata
        {adata}
    key
        {key}
    ax
        {ax}

    Examples
    --------
    .. plot::

        mice = aml.datasets.simulate_time_series(8, dosing=(4, 7))
        columns = {"subject": "subject", "timepoint": "time", "x": "x"}
        aml.tl.fit_dynamics(mice, **columns, disease_side="high", model="wells", dosing=(4, 7))
        aml.tl.validate_treatment(mice)
        aml.pl.treated_paths(mice)
    """
    call = store.result(adata, "validate_treatment", key)
    ax = style.axes(adata, ax)
    for _, path in call["paths"].groupby("subject", observed=True):
        ax.plot(path["time"], path["observed"], ".-", color=style.BLUE, linewidth=0.7, markersize=4, alpha=0.7)
        ax.plot(path["time"], path["model"], "--", color=style.RED, linewidth=0.9)
    style.legend(ax, ["observed", "predicted"], [style.BLUE, style.RED], marker="", dashed=1)
    errors = call["summary"].iloc[0]
    title = f"Mean error {errors['model']:.3g}, against {errors['last_value']:.3g} if the last value stayed"
    footnote(ax, n_of(call["paths"]["subject"].nunique(), f"subjects of the arm {call['params']['group']}"))
    return style.label_axes(ax, call["params"]["timepoint"], _axis_label(call["params"]["x"]), title)


@shared_parameters
def schedules(adata: AnnData, *, key: str | None = None, ax: Axes | None = None) -> Axes:
    """The predicted time free of leukaemia or relapse under each schedule of :func:`tl.compare_schedules`.

    Parameters
    ----------
    adata
        {adata}
    key
        {key}
    ax
        {ax}

    Examples
    --------
    .. plot::

        mice = aml.datasets.simulate_time_series(8, dosing=(4, 7))
        columns = {"subject": "subject", "timepoint": "time", "x": "x"}
        aml.tl.fit_dynamics(mice, **columns, disease_side="high", model="wells", dosing=(4, 7))
        aml.tl.compare_schedules(mice, {"short": (4, 5), "long": (4, 10)})
        aml.pl.schedules(mice)
    """
    call = store.result(adata, "compare_schedules", key)
    curves = call["curves"]
    shades = [style.GREY, *style.colours(curves.shape[1] - 1)]
    ax = style.axes(adata, ax)
    for (_, curve), shade in zip(curves.items(), shades, strict=True):
        ax.plot(curves.index, curve, color=shade)
    ax.set_ylim(0, 1.03)
    style.legend(ax, curves.columns, shades, marker="")
    params = call["params"]
    since = params.get("since", "last visit" if "from_subject" in params else "start")
    basis = f"Predicted by the fit to the arm {params['group']}"
    if "n_subjects" in params:
        basis += f", with {n_of(params['n_subjects'], 'subjects')}"
    footnote(ax, basis)
    return style.label_axes(ax, f"{params['timepoint']} since the {since}", f"Free of {_endpoint(params)} (predicted)")
