"""From columns of ``obs`` to a fitted proportional-hazards model, for each tool that fits one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core.arguments import as_list, check_type
from ..._core.errors import InputError, check_range, format_names, warn
from ..._core.labels import named_test, original
from ..._core.types import Array
from ...methods.survival import cox as solver
from ...methods.survival import nonparametric, sandwich
from ...methods.survival.cox import Limit, fit_to_limit, runaway
from ...methods.survival.onset import episodes
from ...methods.survival.risk_sets import LateEntry, RiskSets
from .._shared.covariates import (
    Term,
    check_known,
    complete_rows,
    design,
    lacks_early_events,
    later_columns,
    require_variation,
)
from .._shared.outcome import Outcome, outcome
from .._shared.training import cross_validated_column, is_cross_validated
from ._onset import onset_times

WALD = "Wald"
ROBUST_WALD = "robust Wald"
FEW_PATIENTS = "robust t, corrected for few patients"
ONE_SIDED = ", one-sided for a cross-validated score"


@dataclass(frozen=True)
class Study:
    """The arguments that say whose outcome is analysed, and from when."""

    time: obs.Time
    event: str
    event_value: Any = None
    subject: obs.Subject = None
    strata: str | Sequence[str] | None = None
    landmark: float | None = None
    known_at_start: str | Sequence[str] | None = None
    onset: Mapping[str, str] = field(default_factory=dict)

    def outcome(
        self, adata: AnnData, names: Sequence[str], rows: Array, lacking: Mapping[str, Array] | None = None
    ) -> Outcome:
        """The outcome of those among ``rows`` who have a value of each of ``names``, and reach the landmark.

        ``lacking`` marks the gaps of anything else that is needed.
        """
        fixed = [name for name in names if name not in self.onset]
        gaps = {name: ~complete_rows(adata, [name], rows) for name in fixed}
        for name, column in self.onset.items():
            if name in names:
                gaps[column] = np.isnan(onset_times(adata, name, column, self.time, rows))
        excluded = {}
        if self.landmark is not None:
            excluded["no follow-up beyond the landmark"] = ~self._reach_landmark(adata, self.landmark, rows)
        known = outcome(
            adata,
            self.time,
            self.event,
            self.event_value,
            rows,
            subject=self.subject,
            strata=self.strata,
            lacking=gaps | dict(lacking or {}),
            excluded=excluded,
        )
        times, events = np.full((2, adata.n_obs), np.nan)
        times[known.rows] = known.time
        events[known.rows] = known.event
        at_start = [*fixed, *as_list(self.strata)]
        check_known(later_columns(adata, at_start, self.known_at_start, times, events), self.landmark)
        known.params.update(landmark=self.landmark, time_unit=obs.time_unit(adata, self.time))
        if self.known_at_start:
            known.params.update(known_at_start=as_list(self.known_at_start))
        if self.onset:
            known.params.update(onset=list(self.onset), columns=list(self.onset.values()))
        return known

    def _reach_landmark(self, adata: AnnData, landmark: float, rows: Array) -> Array:
        check_range("landmark", landmark, 0)
        times = obs.outcome(adata, self.time, self.event, self.event_value, rows)[0]
        if not (times > landmark).any():
            raise InputError(f"No one is followed beyond the landmark {landmark:g}. Is it in {self.time!r}'s unit?")
        return times > landmark


@dataclass(frozen=True)
class Rows:
    """A model's data: a row per sample or, where covariates begin during follow-up, per stretch of it."""

    terms: dict[str, Term]
    x: Array
    time: Array
    event: Array
    stratum: Array
    cluster: Array | None
    start: Array | None = None

    def risk_sets(self, stratum: Array, ties: str) -> RiskSets:
        if self.start is None:
            return RiskSets(self.time, self.event, stratum, ties)
        return LateEntry(self.start, self.time, self.event, stratum, ties)

    def terms_of(self, covariate: str) -> Array:
        """Which columns belong to this covariate."""
        return np.array([term.covariate == covariate for term in self.terms.values()], dtype=bool)

    def concordance(self, limit: Limit) -> float:
        """Harrell's C of a model of these rows, within their own strata."""
        risk = limit.predictor(self.x)
        if self.start is not None or limit.stratum is not self.stratum:
            return nonparametric.concordance(self.time, self.event, risk, self.stratum, self.start)[0]
        rank = np.unique(risk, return_inverse=True)[1][None, limit.risk.order]
        return float(nonparametric.weighted_concordance(limit.risk, rank, np.ones(rank.shape))[0])

    def for_r(self, limit: Limit) -> dict[str, Any]:
        return {
            "x": self.x[:, limit.fitted],
            "start": self.start,
            "time": self.time,
            "event": self.event,
            "stratum": limit.stratum,
            "cluster": self.cluster,
        }


def fitted_columns(
    adata: AnnData, covariates: str | Sequence[str] | None, rows: Array, onset: Mapping[str, str] | None = None
) -> dict[str, str]:
    """Each covariate with the column that is fitted for it, which is its cross-validated twin if it has one."""
    check_type("onset", onset, Mapping | None, "a dict, such as {'transplant': 'days_to_transplant'}")
    given = as_list(covariates)
    if len(set(given)) < len(given):
        raise InputError(f"A covariate is listed twice in {format_names(given, 20)}.")
    late = list(onset or ())
    parts = {name: obs.parts(adata, name) for name in given if name not in late}
    for name in parts:
        if timed := set(name.split(":")) & set(late):
            raise InputError(f"{name!r} cannot be fitted: {format_names(timed)} has an onset, so it cannot interact.")
    fitted = {name: cross_validated_column(adata, name, rows) for name in obs.parts(adata, *parts)}
    terms = {name: ":".join(fitted[part] for part in own) for name, own in parts.items()}
    return {name: terms.get(name, name) for name in [*given, *late]}


def fitted_baselines(adata: AnnData, baseline: Mapping[str, Any] | None, columns: Mapping[str, str]) -> dict[str, Any]:
    check_type("baseline", baseline, Mapping | None, "a dict, such as {'risk': 'Favorable'}")
    fitted: dict[str, str] = {}
    for name, column in columns.items():
        fitted |= zip(obs.parts(adata, original(name)), obs.parts(adata, column), strict=True)
    if unknown := set(map(original, baseline or ())) - set(fitted):
        raise InputError(f"baseline names {format_names(unknown)}, which are not among the covariates.")
    return {fitted[original(name)]: level for name, level in (baseline or {}).items()}


def baseline_params(baseline: Mapping[str, Any]) -> dict[str, list[str]]:
    """For the stored call. Its table does not say which factor of an interaction a baseline belongs to."""
    return {"factors": list(baseline), "baselines": list(map(obs.label, baseline.values()))} if baseline else {}


def stored_baselines(params: Mapping[str, Any]) -> dict[str, Any]:
    return dict(zip(params.get("factors", ()), params.get("baselines", ()), strict=True))


def model_rows(adata: AnnData, names: Sequence[str], known: Outcome, baseline: Mapping[str, Any]) -> Rows:
    onset = dict(zip(known.params.get("onset", ()), known.params.get("columns", ()), strict=False))
    fixed = [name for name in names if name not in onset]
    own = {name: level for name, level in baseline.items() if name in obs.parts(adata, *fixed)}
    x, terms = design(adata, fixed, known.rows, own, known.event)
    rows = Rows(terms, x, known.time, known.event, known.stratum, known.cluster)
    late = {name: _onsets(adata, name, onset[name], known) for name in names if name in onset}
    return _with_onsets(rows, late, known.params["landmark"]) if late else rows


def _onsets(adata: AnnData, name: str, column: str, known: Outcome) -> Array:
    times = onset_times(adata, name, column, known.params["time"], known.rows)[known.rows]
    if (after := np.isfinite(times) & (times > known.time)).any():
        warn(
            f"{name!r} begins after the end of follow-up for {format_names(adata.obs_names[known.rows][after])}, so "
            f"it does not count for them. Is {column!r} in the unit of {known.params['time']!r}?"
        )
    if not (times < known.time).any():
        raise InputError(f"{name!r} begins during no one's follow-up, so its effect cannot be estimated.")
    return times


def _with_onsets(rows: Rows, late: Mapping[str, Array], landmark: float | None) -> Rows:
    terms = rows.terms | {name: Term(name) for name in late}
    onsets = np.column_stack(list(late.values()))
    if landmark is not None:
        begun = 1.0 * (onsets <= landmark)
        for name, values in zip(late, begun.T, strict=True):
            require_variation(f"{name} by the landmark", values)
        return replace(rows, terms=terms, x=np.column_stack([rows.x, begun]))
    cut = episodes(rows.time, rows.event, onsets)
    cluster = None if rows.cluster is None else rows.cluster[cut.sample]
    x = np.column_stack([rows.x[cut.sample], cut.begun])
    return Rows(terms, x, cut.time, cut.event, rows.stratum[cut.sample], cluster, cut.start)


def fit_rows(rows: Rows, risk_sets: Callable[[Array], RiskSets]) -> Limit:
    """The fit, or an error that names what prevents it."""
    terms = np.array(list(rows.terms))
    n_events = int(rows.event.sum())
    if n_events <= len(terms):
        raise InputError(
            f"{n_events} events are too few to estimate {len(terms)} terms ({format_names(terms)}). Use fewer "
            "covariates."
        )
    limit = fit_to_limit(rows.x, rows.stratum, risk_sets, rows.cluster)
    status = solver.OK if limit.fit is None else limit.fit.status[0]
    if status == solver.SINGULAR:
        raise InputError(
            f"The terms {format_names(terms[_collinear(rows, limit)])} are collinear, or constant within the risk "
            "sets or strata. Leave one out."
        )
    separating = [i for i in np.flatnonzero(limit.infinite) if abs(np.corrcoef(rows.x[:, i], rows.event)[0, 1]) > 0.999]
    if limit.fit is not None and status == solver.DIVERGED:
        separating = list(limit.fitted[runaway(limit.fit)])
    if separating:
        raise InputError(
            f"Perfect separation: {format_names(terms[separating])} orders the events without exception, so its "
            "hazard ratio is infinite. If it restates the outcome, leave it out; else use fewer covariates."
        )
    return limit


def _collinear(rows: Rows, limit: Limit) -> Array:
    x = rows.x[:, limit.fitted]
    scaled = (x - x.mean(axis=0)) / np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 1)
    information = solver.moments(scaled, np.zeros(x.shape[1]), limit.risk).information()[0]
    return limit.fitted[np.abs(np.linalg.eigh(information)[1][:, 0]) > 0.01]


def term_table(
    adata: AnnData, rows: Rows, known: Outcome, limit: Limit, reply: Any = None, *, in_r: Any = None, **figures: float
) -> pd.DataFrame:
    """A row per term. ``reply`` has a ``coef`` and a ``covariance`` to report in place of the native fit's.

    ``in_r`` has those of R's engine. They are not adjusted, and the native p is kept beside R's. ``figures`` are
    further columns, of the whole model.
    """
    coef = se = adjusted = df = np.empty(0)
    if (fit := limit.fit) is not None:
        coef = fit.coef[0] if reply is None else reply["coef"]
        se = fit.se[0] if reply is None else np.sqrt(np.diag(reply["covariance"]))
        df = fit.df[0]
        adjusted = np.where(np.isinf(df), se, fit.adjusted_se[0])
    labels = list(rows.terms)
    onsets = known.params.get("onset", ())
    covariates = [term.covariate for term in rows.terms.values()]
    held_out = held_out_terms(adata, covariates) & np.array([name not in onsets for name in covariates])
    coefs, errors, adjusted_errors, dfs = map(limit.by_column, (coef, se, adjusted, df))
    robust = rows.cluster is not None
    columns = hazard_ratios(coefs, errors, adjusted_errors, dfs, held_out, robust=robust)
    if in_r is not None:
        calibrated = columns["p_value"]
        coefs = limit.by_column(in_r["coef"])
        errors = limit.by_column(in_r["se"])
        columns = hazard_ratios(coefs, errors, errors, np.full(len(coefs), np.inf), robust=robust)
        columns["p_value_calibrated"] = calibrated
    notes = [_note(rows, i) if infinite else "" for i, infinite in enumerate(limit.infinite)]
    if limit.infinite.any():
        warn(
            f"No hazard ratio can be estimated for {format_names(np.array(labels)[limit.infinite])} "
            f"({'; '.join(dict.fromkeys(filter(None, notes))).replace('not estimable: ', '')}). The other terms stand."
        )
    if len(coef) > 1 and known.event.sum() < 5 * len(coef):
        warn(
            f"The model has {known.event.sum():.0f} events for {len(coef)} terms; with under five a term, its "
            "intervals are unreliable."
        )
    for name in (label for label in labels if label in onsets):
        begun = rows.x[:, labels.index(name)] > 0
        if cause := lacks_early_events(
            rows.risk_sets(rows.stratum, "breslow"), rows.event, {name: begun, f"no {name}": ~begun}
        ):
            warn(f"{cause} Is its onset in the unit of time?")
    described = dict(zip(Term._fields, np.array(list(rows.terms.values()), dtype=object).T, strict=True))
    table = {**described, **columns, **known.counts, **figures, "note": np.array(notes, dtype=object)}
    return pd.DataFrame(table, index=pd.Index(labels, name="term"))


def hazard_ratios(
    coef: Array, se: Array, adjusted: Array, df: Array, held_out: Any = False, *, robust: bool = False
) -> dict[str, Array]:
    """The columns of a result. ``held_out`` marks the terms that are cross-validated scores."""
    z = coef / adjusted
    adjusted = adjusted * np.where(held_out, sandwich.CROSS_VALIDATED, 1)
    margin, p_value = sandwich.wald(coef, adjusted, df)
    p_value = np.where(held_out, sandwich.cross_validated_p(z), p_value)
    test = np.where(np.isfinite(df), FEW_PATIENTS, ROBUST_WALD if robust else WALD).astype(object)
    test = np.where(held_out, test + ONE_SIDED, test)
    with np.errstate(over="ignore"):
        return {
            "coef": coef,
            "se": se,
            "hr": np.exp(coef),
            "ci_low": np.exp(coef - margin),
            "ci_high": np.exp(coef + margin),
            "statistic": coef / adjusted,
            **named_test(test, p_value, sandwich.wald(coef, se, np.inf)[1]),
            "se_adjusted": adjusted,
            "df": np.where(np.isinf(df), np.nan, df),
        }


def held_out_terms(adata: AnnData, names: Sequence[str]) -> Array:
    """The terms that test a cross-validated score. Beside its interaction, a score's term has no expected sign."""
    interacting = obs.parts(adata, *(name for name in names if len(obs.parts(adata, name)) > 1))
    return np.array([name not in interacting and is_cross_validated(adata, name) for name in names], dtype=bool)


def _note(rows: Rows, position: int) -> str:
    column = rows.x[:, position]
    term = list(rows.terms.values())[position]
    if not rows.event[column > column.min()].any():
        return "not estimable: no events in this level"
    in_baseline = column == column.min()
    if term.level:
        in_baseline = ~rows.x[:, rows.terms_of(term.covariate)].any(axis=1)
    if not rows.event[in_baseline].any():
        return "not estimable: no events in the baseline"
    return "not estimable: its events and the others' do not overlap in time"
