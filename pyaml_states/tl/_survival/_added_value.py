from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.special import chdtrc

from ..._clinical import obs
from ..._core import store
from ..._core.arguments import ENGINES, TIES, as_list, check_anndata, check_counts, check_numbers
from ..._core.docstrings import shared_parameters
from ..._core.errors import InputError, check_choice, check_range, format_names
from ..._core.labels import named_test, original
from ..._core.types import Array, Seed
from ...methods.stats import q_values
from ...methods.survival import sandwich
from ...methods.survival.cox import Limit, fit_to_limit
from ...methods.survival.gain import area_factor, corrected_gain
from ...methods.survival.nonparametric import Z95
from ...methods.survival.permutation import likelihood_ratio_p
from .._shared.outcome import Outcome
from .._shared.training import is_cross_validated
from ._horizons import Horizons, chosen_horizons
from ._regression import (
    ONE_SIDED,
    ROBUST_WALD,
    Rows,
    Study,
    baseline_params,
    fit_rows,
    fitted_baselines,
    fitted_columns,
    model_rows,
    term_table,
)

LIKELIHOOD_RATIO = "likelihood ratio"
N_PERM = 1999


@shared_parameters
def added_value(
    adata: AnnData,
    scores: str | Sequence[str],
    covariates: str | Sequence[str] | None,
    *,
    time: obs.Time,
    event: str,
    event_value: Any = None,
    at: Horizons = None,
    n_boot: int = 500,
    baseline: Mapping[str, Any] | None = None,
    strata: str | Sequence[str] | None = None,
    landmark: float | None = None,
    known_at_start: str | Sequence[str] | None = None,
    subject: obs.Subject = None,
    ties: Literal["efron", "breslow"] = "efron",
    engine: Literal["native", "r"] = "native",
    mask_obs: obs.Mask = None,
    key_added: str = "added_value",
    rng: Seed = 0,
) -> pd.DataFrame:
    r"""Does each score tell more about survival than the covariates, such as age and ELN risk, already do?

    A Cox model of the covariates is compared with one that also has the score, on the samples that have them all. Read
    the p-value for whether the score adds anything, and the gains for how much: a gain's interval often includes 0
    where the test is clear.

    With :math:`L_0` and :math:`L_1` the two models' partial likelihoods, the statistic is :math:`2 \ln(L_1 / L_0)`. See
    :doc:`/methods/survival` for the method.

    Parameters
    ----------
    adata
        {adata}
    scores
        Numbers or groups. Each is added on its own.
    covariates
        What is known already: columns of ``obs``. ``None`` compares each score with no model.
    time
        {time}
    event
        {event}
    event_value
        {event_value}
    at
        Horizons for the gain in time-dependent AUC. By default, up to three round times. With strata there is no AUC.
    n_boot
        Resamples of patients, to each of which both models are fitted again. They measure how much of a gain comes from
        judging the models on the patients that they were fitted to. With 0 the figures are uncorrected.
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
    ties
        {ties}
    engine
        {engine}
    mask_obs
        {mask_obs}
    key_added
        {key_added}
    rng
        {rng}

    Returns
    -------
    A row per score: the ``test`` with its ``statistic``, ``df``, ``p_value``, ``p_value_textbook`` and ``q_value``; the
    adjusted ``hr`` with ``ci_low`` and ``ci_high``; ``concordance_base`` and ``concordance`` without and with it, and
    ``concordance_gain`` with ``concordance_gain_low`` and ``_high``, all corrected for optimism; the same for ``auc``
    at the middle horizon, ``time``; and ``n`` and ``n_events``. ``uns["added_value"]["by_time"]`` has every horizon.
    The test is the likelihood ratio's, which is permuted if there are under 30 events beyond the model's terms. With
    several samples a patient the likelihood ratio does not hold, and the test is the robust Wald test.

    See Also
    --------
    concordance : Judge a score by itself.
    cox : The whole adjusted model.
    pl.added_value : Plot the gains.

    References
    ----------
    - Cox 1972, J R Stat Soc B. https://doi.org/10.1111/j.2517-6161.1972.tb00899.x
    - Harrell et al. 1996, Stat Med.

    Examples
    --------
    >>> adata = aml.datasets.simulate_cohort(200)
    >>> table = aml.tl.added_value(adata, "true_risk", ["age", "sex"], time="os_months", event="os_status")
    >>> bool(table.loc["true_risk", "p_value"] < 0.01)
    True
    """
    check_anndata(adata)
    check_choice("ties", ties, TIES)
    check_counts(n_boot=n_boot)
    check_numbers(landmark=landmark)
    check_choice("engine", engine, ENGINES)
    check_range("n_boot", n_boot, 0, 100_000)
    check_range("The number of scores", len(as_list(scores)), 1, 100)
    if both := set(as_list(scores)) & set(as_list(covariates)):
        raise InputError(f"{format_names(both)} is both a score and a covariate, so it can add nothing.")
    if as_list(strata) and at is not None:
        raise InputError("Patients of different strata have no common order of risk, so there is no AUC. Leave out at.")
    usable = obs.mask(adata, mask_obs)
    base = fitted_columns(adata, covariates, usable)
    columns = fitted_columns(adata, scores, usable)
    levels = fitted_baselines(adata, baseline, base | columns)
    study = Study(time, event, event_value, subject, strata, landmark, known_at_start)
    outcomes = {name: study.outcome(adata, [*base.values(), column], usable) for name, column in columns.items()}
    smallest = min(outcomes.values(), key=lambda known: len(known.time))
    horizons = np.empty(0) if as_list(strata) else chosen_horizons(smallest, at)
    seed = np.random.default_rng(rng).integers(2**62)  # so that a score's figures do not depend on the other scores
    found = {}
    by_time = []
    for name, known in outcomes.items():
        rows = model_rows(adata, [*base.values(), columns[name]], known, levels)
        own = rows.terms_of(original(columns[name]))
        test, versions = _nested_test(adata, rows, own, known, ties, engine, np.random.default_rng(seed))
        concordance, *areas = _gains(rows, own, ties, horizons, int(n_boot), np.random.default_rng(seed))
        middle = areas[len(areas) // 2] if areas else {}
        found[name] = {**test, **concordance, **middle, **known.counts}
        by_time += [{"score": name, **row} for row in areas]
    table = pd.DataFrame.from_dict(found, orient="index").rename_axis("score")
    table.insert(table.columns.get_loc("p_value_textbook") + 1, "q_value", q_values(table["p_value"].to_numpy()))
    used = np.any([known.rows for known in outcomes.values()], axis=0)
    params = {
        **smallest.params,
        "rows": adata.obs_names[used],
        "scores": list(columns.values()),
        "covariates": list(base.values()),
        "at": horizons,
        "n_boot": n_boot,
        "ties": ties,
        **baseline_params(levels),
    }
    aucs = pd.DataFrame(by_time) if by_time else None
    store.save(adata, key_added, "added_value", params, r_versions=versions, table=table, by_time=aucs)
    return table


def nested_fits(rows: Rows, own: Array, ties: str) -> tuple[Limit, Limit]:
    """The models without and with the terms in ``own``."""
    risk_sets = partial(rows.risk_sets, ties=ties)
    full = fit_rows(rows, risk_sets)
    return fit_to_limit(rows.x[:, ~own], rows.stratum, risk_sets, None), full


def _nested_test(
    adata: AnnData, rows: Rows, own: Array, known: Outcome, ties: str, engine: str, rng: np.random.Generator
) -> tuple[dict[str, Any], Any]:
    base, full = nested_fits(rows, own, ties)
    reply = None
    if engine == "r" and full.fit is not None:
        from r_shims import survival

        reply = survival.cox(ties=ties, **rows.for_r(full))
    terms = term_table(adata, rows, known, full, in_r=reply)[own]
    test = _likelihood_ratio(rows, own, base, full, rng) if known.cluster is None else _robust_wald(full, own)
    if is_cross_validated(adata, terms["covariate"].iloc[0]):
        z = np.sign(terms["coef"].iloc[0]) * np.sqrt(test["statistic"])
        name = test["test"].removesuffix(", permuted")
        test |= {"test": name + ONE_SIDED, "p_value": float(sandwich.cross_validated_p(z))}
    if reply is not None:
        test = _in_r(rows, own, base, full, ties, reply) | {"p_value_calibrated": test["p_value"]}
    columns = ("coef", "se", "hr", "ci_low", "ci_high")
    ratio = {name: terms[name].iloc[0] if len(terms) == 1 else np.nan for name in columns}
    return test | ratio, reply and reply["versions"]


def _chi_square(test: str, statistic: float, df: int) -> dict[str, Any]:
    return {"statistic": statistic, "df": df, **named_test(test, float(chdtrc(df, statistic)))}


def _likelihood_ratio(rows: Rows, own: Array, base: Limit, full: Limit, rng: np.random.Generator) -> dict[str, Any]:
    test = _chi_square(LIKELIHOOD_RATIO, max(2 * (full.loglik - base.loglik), 0.0), int(own.sum()))
    if rows.event.sum() - len(own) < sandwich.MANY_DF:  # χ² then rejects too often
        p_value = likelihood_ratio_p(rows.x[:, ~own], rows.x[:, own], base, N_PERM, rng)
        test |= {"test": f"{LIKELIHOOD_RATIO}, permuted", "p_value": p_value}
    return test


def _robust_wald(full: Limit, own: Array, reply: dict[str, Any] | None = None) -> dict[str, Any]:
    """With R's ``reply``, its test of its own fit."""
    if full.fit is None or full.infinite[own].any():
        return _chi_square(ROBUST_WALD, np.nan, int(own.sum()))
    tested = own[full.fitted]
    coef = (full.fit.coef[0] if reply is None else reply["coef"])[tested]
    covariance = (full.fit.covariance[0] if reply is None else reply["covariance"])[np.ix_(tested, tested)]
    statistic, _ = sandwich.joint_wald(coef, covariance, np.sqrt(np.diag(covariance)), np.array([np.inf]))
    test = _chi_square(ROBUST_WALD, statistic, len(coef))
    df = full.fit.df[0, tested]
    if reply is None and np.isfinite(df).any():
        statistic, p_value = sandwich.joint_wald(coef, covariance, full.fit.adjusted_se[0, tested], df)
        test |= {"test": "robust F, corrected for few patients", "statistic": statistic / len(coef), "p_value": p_value}
    return test


def _in_r(rows: Rows, own: Array, base: Limit, full: Limit, ties: str, fit: dict[str, Any]) -> dict[str, Any]:
    from r_shims import survival

    if rows.cluster is not None:  # R's anova refuses a robust variance
        return _robust_wald(full, own, fit)
    reply = survival.likelihood_ratio(
        rows.x[:, base.fitted],
        rows.x[:, full.fitted],
        time=rows.time,
        event=rows.event,
        base_stratum=base.stratum,
        stratum=full.stratum,
        ties=ties,
    )
    return _chi_square(LIKELIHOOD_RATIO, max(reply["statistic"][0], 0.0), int(own.sum()))


def _gains(
    rows: Rows, own: Array, ties: str, horizons: Array, n_boot: int, rng: np.random.Generator
) -> list[dict[str, float]]:
    """The columns for concordance, and then those for the AUC at each horizon."""
    units = np.arange(len(rows.time)) if rows.cluster is None else rows.cluster
    gain = corrected_gain(rows.x, int((~own).sum()), rows.risk_sets(rows.stratum, ties), horizons, units, n_boot, rng)
    factors = [Z95, *(area_factor(rows.time, rows.event, horizon, len(rows.terms)) for horizon in horizons)]
    found = []
    for i, name in enumerate(["concordance", *["auc"] * len(horizons)]):
        columns = {
            f"{name}_base": gain.base[i],
            name: gain.full[i],
            f"{name}_gain": gain.gain[i],
            f"{name}_gain_low": gain.gain[i] - factors[i] * gain.se[i],
            f"{name}_gain_high": gain.gain[i] + factors[i] * gain.se[i],
            f"{name}_gain_apparent": gain.apparent[i],
        }
        found.append({"time": horizons[i - 1], **columns} if i else columns)
    return found
