"""How well a per-sample marker predicts. Higher values are taken to be worse."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core import store
from ..._core.arguments import ENGINES, as_list, check_anndata, check_counts, check_flags, check_numbers
from ..._core.docstrings import shared_parameters
from ..._core.errors import InputError, check_choice, check_range
from ..._core.labels import named_test
from ..._core.types import Array, Seed
from ...methods import stats
from ...methods.survival import nonparametric, sandwich
from ...methods.survival.roc import area_with_test
from ...methods.survival.time_auc import Censoring, roc_curve
from .._shared import inputs
from .._shared.covariates import marker_values
from .._shared.outcome import Outcome
from .._shared.training import cross_validated_column, is_cross_validated
from ._horizons import Horizons, chosen_horizons
from ._regression import Study

CURVE_POINTS = 400
_RATES = ["false_positive_rate", "true_positive_rate"]
_COMPARISON = ["score", "against", "difference", "se", "test", "p_value", "p_value_textbook"]


@shared_parameters
def roc(
    adata: AnnData,
    marker: str,
    groupby: str,
    group: Any,
    *,
    control: Any = None,
    subject: obs.Subject = None,
    engine: Literal["native", "r"] = "native",
    mask_obs: obs.Mask = None,
    key_added: str = "roc",
    rng: Seed = 0,
) -> pd.DataFrame:
    """The ROC curve of a marker for telling ``group`` from ``control`` (by default, from every other level).

    The area is the probability that a random case has a higher marker than a random control, with ties counted as half.
    See :doc:`/methods/survival` for the method.

    Parameters
    ----------
    adata
        {adata}
    marker
        A column of ``obs``, or ``"table:column"`` from ``obsm``. Higher values point to ``group``.
    groupby
        {groupby}
    group
        The level, or levels, of ``groupby`` that count as cases.
    control
        The level, or levels, to tell them from. By default all the others.
    subject
        {subject}
    engine
        {engine} R's pROC counts every sample as a patient.
    mask_obs
        {mask_obs}
    key_added
        {key_added}
    rng
        {rng}

    Returns
    -------
    One row: ``auc``, DeLong's ``se``, a 95% interval on the logit scale, the ``test`` against 0.5 with its
    ``p_value``, and the two counts. With under 20 patients in a group, the p-value comes from permutations;
    ``p_value_textbook`` is always DeLong's.

    See Also
    --------
    time_auc : The same for survival, with censoring.
    pl.roc : Plot the curve.

    References
    ----------
    - DeLong et al. 1988, Biometrics. https://doi.org/10.2307/2531595
    - Neubert and Brunner 2007, Comput Stat Data Anal. https://doi.org/10.1016/j.csda.2006.05.024

    Examples
    --------
    >>> float(aml.tl.roc(aml.datasets.simulate_cohort(40), "true_x", "group", "AML")["auc"].iloc[0])
    1.0
    """
    check_anndata(adata)
    check_choice("engine", engine, ENGINES)
    rows = obs.mask(adata, mask_obs)
    column = cross_validated_column(adata, marker, rows)
    values = marker_values(adata, column, rows)
    controls, cases = inputs.two_groups(adata, groupby, group, control, rows & ~np.isnan(values))
    rows = controls | cases
    values = values[rows]
    positive = cases[rows]
    if min(cases.sum(), controls.sum()) < 2:
        raise InputError(
            f"A ROC curve needs two or more samples on each side; there are {cases.sum()} and {controls.sum()}."
        )
    subject_name, cluster = obs.subjects(adata, subject, rows)
    found = area_with_test(values, positive, cluster, np.random.default_rng(rng))
    versions = None
    if engine == "r":
        from r_shims import survival

        reply = survival.roc(values, 1.0 * positive)
        versions = reply["versions"]
        name = "DeLong" if cluster is None else "DeLong, with samples as patients"
        estimates = {column: reply[column][0] for column in ("auc", "se", "ci_low", "ci_high")}
        found = estimates | named_test(name, reply["p_value"][0]) | {"p_value_calibrated": found["p_value"]}
    table = pd.DataFrame({**found, "n": len(values), "n_events": positive.sum()}, pd.Index([marker], name="score"))
    curves = _curve(values, positive / positive.sum(), ~positive / (~positive).sum())
    params = {"marker": column, "groupby": groupby, "group": group, "control": control}
    store.save(
        adata,
        key_added,
        "roc",
        {**params, "rows": adata.obs_names[rows], "subject": subject_name or False},
        r_versions=versions,
        table=table,
        curves=pd.DataFrame(curves, columns=_RATES).assign(score=marker),
    )
    return table


@shared_parameters
def time_auc(
    adata: AnnData,
    scores: str | Sequence[str],
    *,
    time: obs.Time,
    event: str,
    at: Horizons = None,
    event_value: Any = None,
    landmark: float | None = None,
    known_at_start: str | Sequence[str] | None = None,
    subject: obs.Subject = None,
    mask_obs: obs.Mask = None,
    key_added: str = "time_auc",
) -> pd.DataFrame:
    r"""The area under each score's time-dependent ROC curve, at each horizon, on the samples that have every score.

    Censoring is allowed for by inverse-probability weights, as in R's ``riskRegression::Score``. Scores are as in
    :func:`concordance`.

    The area is the probability that a patient with an event by the horizon :math:`t` has a higher score :math:`x` than
    one who is still free of it:

    .. math:: \mathrm{AUC}(t) = P(x_i > x_j \mid T_i \le t < T_j)

    See :doc:`/methods/survival` for the method.

    Parameters
    ----------
    adata
        {adata}
    scores
        Columns of ``obs`` in which higher is worse: numbers, or ordered risk groups.
    time
        {time}
    event
        {event}
    at
        The horizons, in the unit of ``time``. By default, up to three round times.
    event_value
        {event_value}
    landmark
        {landmark}
    known_at_start
        {known_at_start}
    subject
        {subject}
    mask_obs
        {mask_obs}
    key_added
        {key_added}

    Returns
    -------
    A row per score and horizon: ``score``, ``time``, ``auc``, ``se`` and a 95% interval, which rests on t if ``df`` is
    given. ``uns["time_auc"]`` also has the paired tests between scores, as ``comparisons``, and the ``curves``.

    See Also
    --------
    concordance : One figure for the whole follow-up.
    pl.auc_by_time : Plot the areas.

    References
    ----------
    - Uno et al. 2007, J Am Stat Assoc. https://doi.org/10.1198/016214507000000149
    - Blanche et al. 2013, Stat Med. https://doi.org/10.1002/sim.5958

    Examples
    --------
    >>> adata = aml.datasets.simulate_cohort()
    >>> aml.tl.time_auc(adata, ["true_risk", "age"], time="os_months", event="os_status", at=[12, 24]).shape[0]
    4
    """
    check_anndata(adata)
    check_numbers(landmark=landmark)
    study = Study(time, event, event_value, subject, None, landmark, known_at_start)
    known, markers, held_out = _markers(adata, scores, study, mask_obs)
    censoring = Censoring(known.time, known.event)
    table = []
    comparisons = []
    curves: dict[tuple[str, float], Array] = {}
    horizons = chosen_horizons(known, at)
    if not len(horizons):
        raise InputError("No round time has both events before it and samples after it. Name the horizons with at.")
    for horizon in horizons:
        n_cases = int(known.event[known.time <= horizon].sum())
        own, pairs = _with_comparisons(
            {name: censoring.auc(values, horizon) for name, values in markers.items()},
            known,
            held_out,
            None,  # R's Score knows no repeated patients
            "auc",
            time=horizon,
        )
        table += [row | {"n": len(known.time), "n_events": n_cases} for row in own]
        comparisons += pairs
        groups = censoring.groups(horizon)
        curves |= {(name, horizon): _curve(values, *groups) for name, values in markers.items()}
    lengths = [len(curve) for curve in curves.values()]
    points = pd.DataFrame(np.concatenate(list(curves.values())), columns=_RATES).assign(
        score=pd.Categorical([name for name, _ in curves], list(markers)).repeat(lengths),
        time=np.repeat([horizon for _, horizon in curves], lengths),
    )
    result = pd.DataFrame(table)
    store.save(
        adata,
        key_added,
        "time_auc",
        {**known.params, "scores": list(markers), "at": horizons},
        table=result,
        comparisons=pd.DataFrame(comparisons, columns=[*_COMPARISON, "time"]),
        curves=points,
    )
    return result


@shared_parameters
def concordance(
    adata: AnnData,
    scores: str | Sequence[str],
    *,
    time: obs.Time,
    event: str,
    event_value: Any = None,
    strata: str | Sequence[str] | None = None,
    landmark: float | None = None,
    known_at_start: str | Sequence[str] | None = None,
    subject: obs.Subject = None,
    mask_obs: obs.Mask = None,
    key_added: str = "concordance",
) -> pd.DataFrame:
    """Harrell's C of each score: the share of comparable pairs in which the higher score fails first.

    A score may be ordered risk groups: an ordered categorical, or names such as favourable, intermediate and adverse.

    See :doc:`/methods/survival` for the method.

    Parameters
    ----------
    adata
        {adata}
    scores
        Columns of ``obs`` in which higher is worse: numbers, or ordered risk groups.
    time
        {time}
    event
        {event}
    event_value
        {event_value}
    strata
        Columns, such as a batch, within whose groups the pairs are compared.
    landmark
        {landmark}
    known_at_start
        {known_at_start}
    subject
        {subject}
    mask_obs
        {mask_obs}
    key_added
        {key_added}

    Returns
    -------
    A row per score: ``concordance``, ``se`` and a 95% interval, which rests on t if ``df`` is given. The paired tests
    are ``comparisons`` in ``uns``.

    See Also
    --------
    time_auc : The same question at one time.
    added_value : The gain over clinical covariates.

    References
    ----------
    - Harrell et al. 1996, Stat Med.

    Examples
    --------
    >>> table = aml.tl.concordance(aml.datasets.simulate_cohort(), "true_risk", time="os_months", event="os_status")
    >>> bool(table.loc["true_risk", "concordance"] > 0.6)
    True
    """
    check_anndata(adata)
    check_numbers(landmark=landmark)
    study = Study(time, event, event_value, subject, strata, landmark, known_at_start)
    known, markers, held_out = _markers(adata, scores, study, mask_obs)
    estimates = {
        name: nonparametric.concordance(known.time, known.event, values, known.stratum)
        for name, values in markers.items()
    }
    if any(np.isnan(value) for value, _ in estimates.values()):
        raise InputError("No sample is known to have outlived another, so there is no pair to compare.")
    own, pairs = _with_comparisons(estimates, known, held_out, known.cluster, "concordance")
    table = pd.DataFrame(own).set_index("score").assign(**known.counts)
    comparisons = pd.DataFrame(pairs, columns=_COMPARISON)
    store.save(
        adata, key_added, "concordance", {**known.params, "scores": list(markers)}, table=table, comparisons=comparisons
    )
    return table


@shared_parameters
def survival_groups(
    adata: AnnData,
    *,
    time: obs.Time,
    event: str,
    n_groups: int = 2,
    events_only: bool = True,
    event_value: Any = None,
    key_added: str = "survival_group",
    copy: bool = False,
) -> AnnData | None:
    """Label the samples by quantile of survival time, ``"Q1"`` the shortest, for tools that compare groups.

    These groups are defined by the outcome, so use them to describe expression, and never to test survival. See
    :doc:`/methods/hierarchy` for the method.

    Parameters
    ----------
    adata
        {adata}
    time
        {time}
    event
        {event}
    n_groups
        The number of quantiles.
    events_only
        Label only the samples with an event, since a censored time is not a survival time.
    event_value
        {event_value}
    key_added
        {key_added}
    copy
        {copy}

    See Also
    --------
    group_ccc : Compare the groups' networks.
    compare_groups : Compare their fractions or scores.

    References
    ----------
    - Tripathi and Deem 2015, Phys Biol. https://doi.org/10.1088/1478-3975/12/1/016016
    - Han et al. 2024, Front Cell Dev Biol. https://doi.org/10.3389/fcell.2024.1345660

    Examples
    --------
    >>> adata = aml.datasets.simulate_cohort()
    >>> aml.tl.survival_groups(adata, time="os_months", event="os_status", n_groups=3)
    >>> list(adata.obs["survival_group"].cat.categories)
    ['Q1', 'Q2', 'Q3']
    """
    check_anndata(adata)
    check_counts(n_groups=n_groups)
    check_flags(events_only=events_only)
    adata = store.target(adata, copy)
    times, events = obs.outcome(adata, time, event, event_value)
    times = np.where(events == 1, times, np.nan) if events_only else times
    check_range("n_groups", n_groups, 2, len(np.unique(times[~np.isnan(times)])))
    edges = np.nanquantile(times, np.arange(1, n_groups) / n_groups)
    labels = pd.Categorical.from_codes(
        np.where(np.isnan(times), -1, np.searchsorted(edges, times)),
        categories=[f"Q{i + 1}" for i in range(n_groups)],
        ordered=True,
    )
    store.save(
        adata,
        key_added,
        "survival_groups",
        {"time": time, "event": event, "events_only": events_only},
        obs={key_added: labels},
        edges=edges,
    )
    return adata if copy else None


def _markers(
    adata: AnnData, scores: str | Sequence[str], study: Study, mask_obs: obs.Mask
) -> tuple[Outcome, dict[str, Array], set[str]]:
    """The outcome, each score's values, and which scores are cross-validated."""
    rows = obs.mask(adata, mask_obs)
    check_range("The number of scores", len(as_list(scores)), 1, 100)
    columns = {name: cross_validated_column(adata, name, rows) for name in as_list(scores)}
    values = {name: marker_values(adata, column, rows) for name, column in columns.items()}
    known = study.outcome(adata, list(columns.values()), rows)
    known.params["columns"] = list(columns.values())
    held_out = {name for name, column in columns.items() if is_cross_validated(adata, column)}
    return known, {name: own[known.rows] for name, own in values.items()}, held_out


def _with_comparisons(
    estimates: Mapping[str, tuple[float, Array]],
    known: Outcome,
    held_out: set[str],
    cluster_in_r: Array | None,
    name: str,
    **labels: float,
) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """From each score's estimate and influence function: their rows, and those of their differences."""

    def error(influence: Array, *scores: str) -> tuple[float, float, float]:
        se, df = sandwich.from_influence(influence, known.cluster)
        widening = sandwich.CROSS_VALIDATED if held_out.intersection(scores) else 1
        return stats.standard_error(influence, known.cluster), widening * se, df

    own = []
    for score, (value, influence) in estimates.items():
        se, adjusted, df = error(influence, score)
        low, high = sandwich.share_limits(value, adjusted, df)
        limits = {"ci_low": low, "ci_high": high, "df": df if np.isfinite(df) else np.nan}
        own.append({"score": score, **labels, name: value, "se": se, **limits})
    pairs = []
    for first, second in combinations(estimates, 2):
        difference = estimates[second][0] - estimates[first][0]
        influence = estimates[second][1] - estimates[first][1]
        se, adjusted, df = error(influence, first, second)
        test = "paired z" if np.isinf(df) else "paired t"
        if known.cluster is not None:
            test += ", by patient"
        if held_out.intersection([first, second]):
            test += ", with twice the variance for a cross-validated score"
        p_value = textbook = np.nan
        if se > 1e-14:
            p_value = float(sandwich.wald(difference, adjusted, df)[1])
            textbook = float(stats.two_sided(difference / stats.standard_error(influence, cluster_in_r)))
        row = {"score": second, "against": first, "difference": difference, "se": se}
        pairs.append(row | named_test(test, p_value, textbook) | labels)
    return own, pairs


def _curve(values: Array, cases: Array, controls: Array) -> Array:
    rates = np.column_stack(roc_curve(values, cases, controls))
    return rates[np.unique(np.linspace(0, len(rates) - 1, CURVE_POINTS).round().astype(int))]
