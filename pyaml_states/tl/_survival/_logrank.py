from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.special import chdtrc, ndtri

from ..._clinical import obs
from ..._core import store
from ..._core.arguments import ENGINES, check_anndata, check_counts, check_numbers
from ..._core.docstrings import shared_parameters
from ..._core.errors import InputError, check_choice, check_range
from ..._core.labels import named_test
from ..._core.types import Array, Seed
from ...methods.survival import cox as solver
from ...methods.survival import nonparametric, permutation, sandwich
from .._shared.covariates import MAX_LEVELS
from .._shared.groups import risk_groups, split_groups
from .._shared.outcome import Outcome
from .._shared.training import cross_validated_column, is_cross_validated
from ._endpoint import warn_of_rivals
from ._regression import ONE_SIDED, Study, hazard_ratios


@shared_parameters
def kaplan_meier(
    adata: AnnData,
    by: str | None = None,
    *,
    time: obs.Time,
    event: str,
    event_value: Any = None,
    split: Literal["median", "mean"] | float = "median",
    landmark: float | None = None,
    known_at_start: str | Sequence[str] | None = None,
    subject: obs.Subject = None,
    mask_obs: obs.Mask = None,
    key_added: str = "kaplan_meier",
) -> pd.DataFrame:
    r"""Survival curves with 95% intervals, for the cohort or for each group of ``by``.

    If :math:`d_j` of the :math:`n_j` patients at risk have the event at time :math:`t_j`, the estimate is

    .. math:: S(t) = \prod_{t_j \le t} (1 - d_j / n_j)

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
        {event}
    event_value
        {event_value}
    split
        {split}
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
    A row per group and time: ``n_at_risk``, ``n_events``, ``n_censored``, ``survival``, ``ci_low`` and ``ci_high``.

    See Also
    --------
    logrank : Test whether the curves differ.
    cumulative_incidence : For an event that another can rule out.
    pl.kaplan_meier : Plot the curves.

    References
    ----------
    - Kaplan and Meier 1958, J Am Stat Assoc. https://doi.org/10.1080/01621459.1958.10501452

    Examples
    --------
    >>> adata = aml.datasets.simulate_cohort(100)
    >>> aml.tl.kaplan_meier(adata, "sex", time="os_months", event="os_status")["group"].unique().tolist()
    ['female', 'male']
    """
    check_anndata(adata)
    check_numbers(landmark=landmark)
    study = Study(time, event, event_value, subject, None, landmark, known_at_start)
    rows = obs.mask(adata, mask_obs)
    by = by and cross_validated_column(adata, by, rows)
    known, groups, cutoff = grouped_outcome(adata, by, split, study, rows)
    warn_of_rivals(adata, event, event_value)
    table = _stacked(_curves(known, groups))
    store.save(adata, key_added, "kaplan_meier", {**known.params, "by": by, "cutoff": cutoff}, table=table)
    return table


@shared_parameters
def logrank(
    adata: AnnData,
    by: str,
    *,
    time: obs.Time,
    event: str,
    event_value: Any = None,
    split: Literal["median", "mean", "best"] | float = "median",
    strata: str | Sequence[str] | None = None,
    landmark: float | None = None,
    known_at_start: str | Sequence[str] | None = None,
    subject: obs.Subject = None,
    engine: Literal["native", "r"] = "native",
    n_perm: int = 9999,
    mask_obs: obs.Mask = None,
    key_added: str = "logrank",
    rng: Seed = 0,
) -> pd.DataFrame:
    """Test whether groups differ in survival. With several samples a patient, this is the robust score test.

    Where a group is too small for the χ² approximation, the p-value comes from up to ``n_perm`` permutations.

    For two groups the statistic is :math:`(O - E)^2 / V`, from one group's observed events :math:`O`, the number
    :math:`E` that equal hazards would give, and the variance :math:`V` of their difference. See
    :doc:`/methods/survival` for the method.

    Parameters
    ----------
    adata
        {adata}
    by
        A column of groups, or of numbers to split.
    time
        {time}
    event
        {event}
    event_value
        {event_value}
    split
        {split} ``"best"`` searches for the cut-off, and corrects the p-value for that by permutations.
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
        {n_perm}
    mask_obs
        {mask_obs}
    key_added
        {key_added}
    rng
        {rng}

    Returns
    -------
    One row: the ``test`` with its ``statistic``, ``df`` and ``p_value``; ``n``, ``n_events``, ``cutoff`` and, for two
    groups that were not searched for, the second's ``hr`` with its interval. ``method`` says whether the p-value comes
    from χ² or from permutations. ``p_value_textbook`` is that of R's ``survdiff``, which does not allow for a search.
    ``uns["logrank"]`` also has the ``curves`` and each group's median.

    See Also
    --------
    kaplan_meier : The curves.
    cox : Adjust for covariates.

    References
    ----------
    - Mantel 1966, Cancer Chemother Rep.
    - Lausen and Schumacher 1992, Biometrics. https://doi.org/10.2307/2532740

    Examples
    --------
    >>> adata = aml.datasets.simulate_cohort(200)
    >>> bool(aml.tl.logrank(adata, "true_risk", time="os_months", event="os_status")["p_value"].iloc[0] < 0.01)
    True
    """
    check_anndata(adata)
    check_counts(n_perm=n_perm)
    check_numbers(landmark=landmark)
    check_choice("engine", engine, ENGINES)
    check_range("n_perm", n_perm, 1)
    rows = obs.mask(adata, mask_obs)
    by = cross_validated_column(adata, by, rows)
    study = Study(time, event, event_value, subject, strata, landmark, known_at_start)
    known, groups, cutoff = grouped_outcome(adata, by, "median" if split == "best" else split, study, rows)
    generator = np.random.default_rng(rng)
    versions = None
    if split == "best":
        if strata or known.cluster is not None or engine == "r" or np.isnan(cutoff):
            raise InputError(
                "A cut-off is searched for natively, in a numeric column, without strata and with one sample a "
                "patient (use mask_obs)."
            )
        values = obs.numbers(adata, by, known.rows)[known.rows]
        cutoff, statistic, p_value = nonparametric.best_cutoff(values, known.time, known.event, n_perm, generator)
        groups = risk_groups(values, cutoff).remove_unused_categories()
        require_groups(groups, by, cutoff)
        test = _test(known, groups.codes, None, generator)
        test |= {"test": "maximally selected log-rank, permuted", "statistic": statistic, "p_value": p_value}
    else:
        require_groups(groups, by, cutoff)
        test = _test(known, groups.codes, n_perm, generator)
    held_out = is_cross_validated(adata, by)
    if held_out:
        test = one_sided(test, _scores(known, groups.codes[None])[0][0, -1])
    if engine == "r":
        from r_shims import survival

        reply = survival.logrank(groups.codes, **known.for_r)
        test = as_in_r(test, _name(known), reply)
        versions = reply["versions"]
    ratio = dict.fromkeys(("hr", "ci_low", "ci_high"), np.nan)
    if len(groups.categories) == 2 and split != "best":
        columns = _ratio(known, 1.0 * groups.codes[:, None], held_out, engine)
        ratio = {name: columns[name][0] for name in ratio}
    table = pd.DataFrame(
        {**test, **known.counts, "cutoff": cutoff, **ratio, "method": method(test)}, index=pd.Index([by], name="by")
    )
    warn_of_rivals(adata, event, event_value)
    curves = _curves(known, groups)
    store.save(
        adata,
        key_added,
        "logrank",
        {**known.params, "by": by, "split": split},
        r_versions=versions,
        table=table,
        curves=_stacked(curves),
        groups=_summary(curves),
    )
    return table


def grouped_outcome(
    adata: AnnData,
    by: str | None,
    split: str | float,
    study: Study,
    rows: Array,
    lacking: dict[str, Array] | None = None,
) -> tuple[Outcome, pd.Categorical, float]:
    """The outcome, the group of each sample that has one, and the cut-off if the groups come from numbers."""
    if by is None:
        known = study.outcome(adata, [], rows, lacking)
        return known, pd.Categorical(["all"] * len(known.time)), np.nan
    known = study.outcome(adata, [by], rows, lacking)
    # Later samples with times of their own are among the baseline ones, but do not move the cut-off.
    groups, cutoff = split_groups(adata, by, split, known.baseline, at_baseline=study.subject is not False)
    groups = groups[known.rows]
    if not np.bincount(groups.codes, minlength=len(groups.categories)).all():
        groups = groups.remove_unused_categories()
    return known, groups, cutoff


def require_groups(groups: pd.Categorical, by: str, cutoff: float) -> None:
    if len(groups.categories) < 2 and not np.isnan(cutoff):
        raise InputError(
            f"Every sample with an outcome lies on one side of the cut-off {cutoff:g} of {by!r}. Pass another number "
            "as split, or make the column categorical."
        )
    if not 2 <= len(groups.categories) <= MAX_LEVELS:
        raise InputError(
            f"{by!r} makes {len(groups.categories)} group(s) among the samples with an outcome; the test takes 2 to "
            f"{MAX_LEVELS}."
        )


def degrees_of_freedom(covariance: Array) -> int:
    df = int(np.linalg.matrix_rank(covariance, tol=1e-10))
    if df == 0:
        raise InputError("The groups are never at risk at the same time as an event, so they cannot be compared.")
    return df


def _curves(known: Outcome, groups: pd.Categorical) -> dict[str, dict[str, Array]]:
    """Each group's curve, as columns."""
    curves = {}
    for code, level in enumerate(groups.categories):
        own = groups.codes == code
        cluster = None if known.cluster is None else known.cluster[own]
        curves[level] = nonparametric.kaplan_meier(known.time[own], known.event[own], cluster)
    return curves


def _stacked(curves: dict[str, dict[str, Array]]) -> pd.DataFrame:
    lines = list(curves.values())
    group = np.array(list(curves), dtype=object).repeat([len(line["time"]) for line in lines])
    return pd.DataFrame({"group": group} | {name: np.concatenate([line[name] for line in lines]) for name in lines[0]})


def _summary(curves: dict[str, dict[str, Array]]) -> pd.DataFrame:
    lines = curves.values()
    columns = {
        "n": np.array([line["n_at_risk"][0] for line in lines]),
        "n_events": np.array([line["n_events"].sum() for line in lines]),
        "median_time": np.array([nonparametric.median_time(line["time"], line["survival"]) for line in lines]),
    }
    return pd.DataFrame(columns, index=pd.Index(list(curves), name="group"))


def _scores(known: Outcome, labels: Array) -> tuple[Array, Array]:
    """The log-rank scores and their covariance, for each row of labels."""
    members = labels.T[:, None] == np.arange(1, labels.max() + 1)[:, None]
    return nonparametric.logrank(known.time, known.event, members, known.stratum)


def _name(known: Outcome) -> str:
    return "log-rank" if known.cluster is None else "robust log-rank"


def _test(known: Outcome, group: Array, n_perm: int | None, rng: np.random.Generator) -> dict[str, Any]:
    """Without ``n_perm`` it is the textbook test."""

    def statistics(labels: Array) -> Array:
        return permutation.chi_square(*_scores(known, labels))

    difference, covariance = _scores(known, group[None])
    df = degrees_of_freedom(covariance[0])
    statistic = permutation.chi_square(difference, covariance)[0]
    robust = statistic
    if known.cluster is not None:
        members = group[:, None] == np.arange(1, group.max() + 1)
        robust = solver.robust_score_test(members, known.risk_sets("breslow"), known.cluster)
    test = {"statistic": robust, "df": df, **named_test(_name(known), chdtrc(df, robust))}
    if n_perm and permutation.too_few(group, known.event, known.cluster):
        p_value = permutation.permutation_p(statistics, group, known.stratum, known.cluster, n_perm, rng)
        test |= {"test": "log-rank, permuted", "statistic": statistic, "p_value": p_value}
    return test


def _ratio(known: Outcome, x: Array, held_out: bool, engine: str) -> dict[str, Array]:
    fit = solver.fit(x[:, :, None], known.risk_sets(), known.cluster)
    if engine == "native" or fit.status[0] != solver.OK:
        return hazard_ratios(fit.coef[0], fit.se[0], fit.adjusted_se[0], fit.df[0], held_out)
    from r_shims import survival

    reply = survival.cox(x, ties="efron", **known.for_r)
    return hazard_ratios(reply["coef"], reply["se"], reply["se"], np.array([np.inf]))


def one_sided(test: dict[str, Any], excess: float) -> dict[str, Any]:
    """The test for a cross-validated score. ``excess`` is of events in the group that the score calls high."""
    p_value = float(sandwich.cross_validated_p(-np.sign(excess) * ndtri(test["p_value"] / 2)))
    return test | {"test": test["test"] + ONE_SIDED, "p_value": p_value}


def as_in_r(test: dict[str, Any], name: str, reply: dict[str, Any]) -> dict[str, Any]:
    """R's χ² test in place of ours, whose p is kept beside it."""
    found = {"statistic": reply["statistic"][0], "df": int(reply["df"][0]), **named_test(name, reply["p_value"][0])}
    return found | {"p_value_calibrated": test["p_value"]}


def method(test: dict[str, Any]) -> str:
    """Where the p-value comes from."""
    source = "permutation" if "permuted" in test["test"] else "chi-square"
    return source + ONE_SIDED if test["test"].endswith(ONE_SIDED) else source
