"""An event, such as relapse, that another, such as death in remission, can rule out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.special import chdtrc

from ..._clinical import obs
from ..._core import store
from ..._core.arguments import ENGINES, TIES, check_anndata, check_counts, check_numbers
from ..._core.docstrings import shared_parameters
from ..._core.errors import InputError, check_choice, check_range, format_names, warn
from ..._core.labels import named_test
from ..._core.types import Array, Seed
from ...methods.survival import competing as estimators
from ...methods.survival import permutation
from ...methods.survival.cox import Limit
from .._shared.outcome import Outcome
from .._shared.training import cross_validated_column, is_cross_validated
from ._logrank import as_in_r, degrees_of_freedom, grouped_outcome, method, one_sided, require_groups
from ._regression import (
    Rows,
    Study,
    baseline_params,
    fit_rows,
    fitted_baselines,
    fitted_columns,
    model_rows,
    term_table,
)


@shared_parameters
def cumulative_incidence(
    adata: AnnData,
    by: str | None = None,
    *,
    time: obs.Time,
    event: str,
    event_value: Any = None,
    competing: Any,
    at: float | Sequence[float] | None = None,
    split: Literal["median", "mean"] | float = "median",
    strata: str | Sequence[str] | None = None,
    landmark: float | None = None,
    known_at_start: str | Sequence[str] | None = None,
    subject: obs.Subject = None,
    engine: Literal["native", "r"] = "native",
    n_perm: int = 1999,
    mask_obs: obs.Mask = None,
    key_added: str = "cumulative_incidence",
    rng: Seed = 0,
) -> pd.DataFrame:
    r"""The share who have had an event by each time, when another can rule it out; and Gray's test between groups.

    One minus Kaplan–Meier overstates that share, as it lets those who died go on to relapse.

    If :math:`d_j` of the :math:`n_j` patients at risk have the event at time :math:`t_j`, and :math:`S` is the
    probability of having had no event of any kind, the Aalen–Johansen estimate is

    .. math:: F(t) = \sum_{t_j \le t} S(t_{j-1}) \, d_j / n_j

    See :doc:`/methods/survival` for the method.

    Parameters
    ----------
    adata
        {adata}
    by
        A column of groups, or of numbers to split. By default the cohort is one group.
    time
        {time}
    event
        The column of ``obs`` with the kind of each patient's first event.
    event_value
        The kind of interest, or a list of them.
    competing
        {competing}
    at
        Return only these times. By default, every time at which someone leaves.
    split
        {split}
    strata
        {strata}
    landmark
        {landmark}
    known_at_start
        {known_at_start}
    subject
        {subject}
    engine
        {engine}
    n_perm
        Where a group is too small for the χ² approximation, or patients have several samples, the p-value comes from up
        to this many permutations.
    mask_obs
        {mask_obs}
    key_added
        {key_added}
    rng
        {rng}

    Returns
    -------
    A row per group and time: ``incidence``, ``se``, ``ci_low``, ``ci_high``, ``competing_incidence`` and the counts.
    With groups, each row also has Gray's ``test``, with its ``statistic``, ``p_value`` and ``p_value_textbook``.
    ``uns`` has the whole ``curves``, the ``test`` and the ``groups``.

    See Also
    --------
    fine_gray : Adjust for covariates.
    pl.cumulative_incidence : Plot the curves.

    References
    ----------
    - Gray 1988, Ann Stat. https://doi.org/10.1214/aos/1176350951

    Examples
    --------
    >>> adata = aml.datasets.simulate_cohort(6)
    >>> adata.obs["first"] = ["relapse", "death", "relapse", "censored", "death", "censored"]
    >>> adata.obs["months"] = [1, 2, 3, 4, 5, 6]
    >>> options = {"time": "months", "event": "first", "event_value": "relapse", "competing": "death"}
    >>> aml.tl.cumulative_incidence(adata, **options, at=4)["incidence"].round(2).tolist()
    [0.33]
    """
    check_anndata(adata)
    check_counts(n_perm=n_perm)
    check_numbers(landmark=landmark)
    check_choice("engine", engine, ENGINES)
    check_range("n_perm", n_perm, 1)
    rows = obs.mask(adata, mask_obs)
    by = by and cross_validated_column(adata, by, rows)
    cause = causes(adata, event, event_value, competing, rows)
    study = Study(time, event, event_value, subject, strata, landmark, known_at_start)
    known, groups, cutoff = grouped_outcome(adata, by, split, study, rows, {str(competing): np.isnan(cause)})
    cause = cause[known.rows]
    lines, versions = _curves(known, cause, groups, engine)
    times = None if at is None else np.unique(np.asarray(at, dtype=float))
    table = lines if times is None else _at_times(lines, times)
    test = None
    if by is not None:
        require_groups(groups, by, cutoff)
        group = groups.codes.astype(int)
        found = _gray(known, cause, group, n_perm, np.random.default_rng(rng))
        if is_cross_validated(adata, by):
            found = one_sided(found, _gray_score(known, cause, group))
        if engine == "r":
            found = _gray_in_r(found, known, cause, group)
        row = {**found, "method": method(found), **known.counts, "cutoff": cutoff}
        test = pd.DataFrame(row, index=pd.Index([by], name="by"))
        table = table.assign(**{name: value for name, value in found.items() if name != "df"})
    totals = lines.groupby("group", sort=False).agg(
        n=("n_at_risk", "first"), n_events=("n_events", "sum"), n_competing=("n_competing", "sum")
    )
    params = {**known.params, "by": by, "cutoff": cutoff, "competing": competing, "at": times}
    tables = {"table": table, "curves": lines, "test": test, "groups": totals}
    store.save(adata, key_added, "cumulative_incidence", params, r_versions=versions, **tables)
    return table


@shared_parameters
def fine_gray(
    adata: AnnData,
    covariates: str | Sequence[str],
    *,
    time: obs.Time,
    event: str,
    event_value: Any = None,
    competing: Any,
    baseline: Mapping[str, Any] | None = None,
    strata: str | Sequence[str] | None = None,
    landmark: float | None = None,
    known_at_start: str | Sequence[str] | None = None,
    subject: obs.Subject = None,
    estimator: Literal["survival", "cmprsk"] = "survival",
    ties: Literal["efron", "breslow"] | None = None,
    engine: Literal["native", "r"] = "native",
    mask_obs: obs.Mask = None,
    key_added: str = "fine_gray",
) -> pd.DataFrame:
    r"""Fine and Gray's model of how covariates bear on an event's cumulative incidence.

    A ratio above 1 means that more patients come to have the event, be it because it strikes faster or because fewer
    are lost to the competing one. For the rate among those still at risk, use :func:`cox` with the same
    ``event_value``.

    A patient with the covariates :math:`x` has the cumulative incidence

    .. math:: F(t) = 1 - \exp(-H_0(t) \exp(\sum_j \beta_j x_j))

    See :doc:`/methods/survival` for the method.

    Parameters
    ----------
    adata
        {adata}
    covariates
        Columns of ``obs``, or ``"table:column"`` from ``obsm``. Text and categories are factors.
    time
        {time}
    event
        The column of ``obs`` with the kind of each patient's first event.
    event_value
        The kind of interest, or a list of them.
    competing
        {competing}
    baseline
        {baseline}
    strata
        {strata}
    landmark
        {landmark}
    known_at_start
        {known_at_start}
    subject
        {subject}
    estimator
        ``"survival"`` equals R's ``finegray`` and ``coxph``, with a robust variance and by default Efron's ties.
        ``"cmprsk"`` equals ``crr``, with Breslow's ties and a variance that allows for the estimated censoring; it
        takes no strata or repeated patients. Without tied times their coefficients are the same.
    ties
        {ties} By default the estimator's own.
    engine
        {engine}
    mask_obs
        {mask_obs}
    key_added
        {key_added}

    Returns
    -------
    A row per term, as from :func:`cox`. ``hr`` is the ratio of subdistribution hazards.

    See Also
    --------
    cumulative_incidence : The curves, and Gray's test.
    pl.forest : Plot the ratios.

    References
    ----------
    - Fine and Gray 1999, J Am Stat Assoc. https://doi.org/10.1080/01621459.1999.10474144

    Examples
    --------
    >>> adata = aml.datasets.simulate_cohort(90)
    >>> adata.obs["first"] = ["relapse", "death", "censored"] * 30
    >>> options = {"time": "os_months", "event": "first", "event_value": "relapse", "competing": "death"}
    >>> list(aml.tl.fine_gray(adata, "age", **options).index)
    ['age']
    """
    check_anndata(adata)
    check_choice("ties", ties, (*TIES, None))
    check_numbers(landmark=landmark)
    check_choice("engine", engine, ENGINES)
    check_choice("estimator", estimator, ("survival", "cmprsk"))
    usable = obs.mask(adata, mask_obs)
    columns = fitted_columns(adata, covariates, usable)
    names = list(columns.values())
    if not names:
        raise InputError("A Fine–Gray model needs at least one covariate.")
    cause = causes(adata, event, event_value, competing, usable)
    study = Study(time, event, event_value, subject, strata, landmark, known_at_start)
    known = study.outcome(adata, names, usable, {str(competing): np.isnan(cause)})
    cause = cause[known.rows]
    ties = ties or ("efron" if estimator == "survival" else "breslow")
    levels = fitted_baselines(adata, baseline, columns)
    rows = model_rows(adata, names, known, levels)
    limit, native = fit_subdistribution(rows, cause, estimator, ties)
    reply = None
    if engine == "r" and limit.fit is not None:
        from r_shims import survival

        in_r = survival.fine_gray if estimator == "survival" else survival.crr
        reply = in_r(**fine_gray_for_r(rows, limit, cause, estimator, ties))
    table = term_table(adata, _by_patient(rows), known, limit, native, in_r=reply, n_competing=int((cause == 2).sum()))
    table = table.rename(index=dict(zip(names, columns, strict=True)))
    params = {**known.params, "covariates": names, "competing": competing, "estimator": estimator, "ties": ties}
    params |= baseline_params(levels)
    store.save(adata, key_added, "fine_gray", params, r_versions=reply and reply.get("versions"), table=table)
    return table


def causes(adata: AnnData, event: str, event_value: Any, competing: Any, rows: Array | None = None) -> Array:
    """0 for censored, 1 for the event, 2 for a competing one, and NaN where that is not known."""
    had_event = obs.events(adata, event, event_value, rows)
    status = obs.factor(adata, event)
    if isinstance(competing, str) and competing in adata.obs and competing not in status.categories:
        return np.where(had_event == 0, 2 * obs.events(adata, competing, None, rows), had_event)
    competed = obs.in_levels(status, competing, event)
    if (competed & (had_event == 1)).any():
        both = status[competed & (had_event == 1)].unique()
        raise InputError(f"{format_names(both)} of {event!r} is named both as the event and as competing with it.")
    others = status[(had_event == 0) & ~competed].unique()
    if len(others) > 1:
        warn(
            f"{format_names(others, 8)} in {event!r} all count as censored, as if the event could still follow. Add "
            "those that rule it out to competing (--competing)."
        )
    return had_event + 2 * competed


def _by_patient(rows: Rows) -> Rows:
    """Fine and Gray's variance is always the robust one."""
    return replace(rows, cluster=np.arange(len(rows.time))) if rows.cluster is None else rows


def fit_subdistribution(rows: Rows, cause: Array, estimator: str, ties: str) -> tuple[Limit, dict[str, Any] | None]:
    """The fit and, for cmprsk's estimator, the coefficients with its covariance."""
    if estimator == "cmprsk" and (rows.stratum.any() or rows.cluster is not None or ties != "breslow"):
        raise InputError("estimator='cmprsk' takes no strata, repeated patients or Efron's ties. Use 'survival'.")
    weights = estimators.Subdistribution(rows.time, cause, rows.stratum, ties, estimator == "survival")
    limit = fit_rows(_by_patient(rows), weights.risk_sets)
    if estimator == "survival" or limit.fit is None:
        return limit, None
    coef = limit.fit.coef[0]
    return limit, {"coef": coef, "covariance": weights.covariance(rows.x[:, limit.fitted], coef, limit.risk)}


def fine_gray_for_r(rows: Rows, limit: Limit, cause: Array, estimator: str, ties: str) -> dict[str, Any]:
    """The arguments of the estimator's R function."""
    arguments = {"x": rows.x[:, limit.fitted], "time": rows.time, "cause": cause}
    if estimator == "survival":
        return {**arguments, "stratum": limit.stratum, "censoring": rows.stratum, "cluster": rows.cluster, "ties": ties}
    if limit.infinite.any():
        raise InputError("cmprsk cannot fit a level without events. Use estimator='survival', or engine='native'.")
    return arguments


def _curves(known: Outcome, cause: Array, groups: pd.Categorical, engine: str) -> tuple[pd.DataFrame, Any]:
    lines = []
    for level in groups.categories:
        own = np.asarray(groups == level)
        cluster = None if known.cluster is None else known.cluster[own]
        curve = estimators.cumulative_incidence(known.time[own], cause[own], cluster)
        lines.append(pd.DataFrame({"group": level, **curve}))
    table = pd.concat(lines, ignore_index=True)
    if engine == "native":
        return table, None
    from r_shims import survival

    reply = survival.cumulative_incidence(groups.codes, time=known.time, cause=cause)
    # survfit's clustered variance of several states depends on its version, so only the estimates are taken from it.
    taken = ["incidence", "competing_incidence", "se"][: 3 if known.cluster is None else 2]
    return table.assign(**{name: reply[name] for name in taken}), reply["versions"]


def _at_times(lines: pd.DataFrame, times: Array) -> pd.DataFrame:
    """Each curve's value at the times, with the counts up to them. It is unknown after a group's last follow-up."""
    rows = []
    counts = ["n_events", "n_competing", "n_censored"]
    estimates = lines.columns.drop(["group", "time", "n_at_risk", *counts])
    for group, line in lines.groupby("group", sort=False):
        for time in times:
            past = line[line["time"] <= time]
            values = past[estimates].iloc[-1] if len(past) else pd.Series(0.0, estimates)
            if time > line["time"].iloc[-1] and line["n_censored"].iloc[-1]:
                values = values * np.nan
            at_risk = np.max(line["n_at_risk"][line["time"] >= time].to_numpy(), initial=0)
            rows.append({"group": group, "time": time, "n_at_risk": at_risk, **past[counts].sum(), **values})
    return pd.DataFrame(rows)


def _gray_score(known: Outcome, cause: Array, group: Array) -> float:
    """Positive if the last of two groups has the higher incidence."""
    return float(estimators.gray(known.time, cause, group[None], known.stratum)[0][0, -1])


def _gray(known: Outcome, cause: Array, group: Array, n_perm: int, rng: np.random.Generator) -> dict[str, Any]:
    def statistics(labels: Array) -> Array:
        return permutation.chi_square(*estimators.gray(known.time, cause, labels, known.stratum))

    df = degrees_of_freedom(estimators.gray(known.time, cause, group[None], known.stratum)[1][0])
    statistic = statistics(group[None])[0]
    test = {"statistic": statistic, "df": df, **named_test("Gray", chdtrc(df, statistic))}
    if known.cluster is not None or permutation.too_few(group, known.event, None):
        test["test"] = "Gray, permuted"
        test["p_value"] = permutation.permutation_p(statistics, group, known.stratum, known.cluster, n_perm, rng)
    return test


def _gray_in_r(test: dict[str, Any], known: Outcome, cause: Array, group: Array) -> dict[str, Any]:
    from r_shims import survival

    reply = survival.gray(group, time=known.time, cause=cause, stratum=known.stratum)
    return as_in_r(test, "Gray" if known.cluster is None else "Gray, with samples as patients", reply)
