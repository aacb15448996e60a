"""Cox regression for a batch of models that share their outcome.

Arrays are samples × terms × models, so that every inner loop runs along the models. One model is a batch of one.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np

from ..._core.types import Array
from .._jit import in_threads
from .risk_sets import RiskSets as RiskSets
from .sandwich import cluster_sums, sandwich

OK, SINGULAR, DIVERGED = 0, 1, 2
MAX_STEPS = 30
# From some models' positions and coefficients (terms × models) to their log-likelihood, score and information.
Derivatives = Callable[[Array, Array], tuple[Array, Array, Array]]


@dataclass
class Fit:
    coef: Array  # models × terms; NaN unless the status is OK
    covariance: Array  # models × terms × terms; the sandwich, if there are clusters
    status: Array
    last_step: Array  # in SDs of each term; shows which term ran away
    loglik: Array
    adjusted_se: Array  # models × terms; with df, what intervals and tests should use
    df: Array

    @property
    def se(self) -> Array:
        return np.sqrt(np.diagonal(self.covariance, axis1=1, axis2=2))


@dataclass
class Moments:
    """What the derivatives and residuals of the partial likelihood are made of. Samples are in the risk sets' order."""

    x: Array
    risk: RiskSets
    ratio: Array  # each sample's hazard ratio
    hazard: Array  # each event's step of the baseline hazard
    mean: Array  # each event's mean x among those at risk

    @classmethod
    def at(cls, x: Array, coef: Array, risk: RiskSets) -> "Moments":
        if coef.any():
            ratio = np.einsum("npm,pm->nm", x, coef)
            np.exp(ratio, out=ratio)
            mean = risk.sum_at_risk(x * ratio[:, None])
        else:  # where each fit starts, the models share their ratios and their hazards
            ratio = np.ones((len(x), 1))
            mean = risk.sum_at_risk(x)
        hazard = risk.sum_at_risk(ratio)
        np.reciprocal(hazard, out=hazard)
        mean *= hazard[:, None]
        return cls(x, risk, ratio, hazard, mean)

    def expected(self) -> Array:
        """Each sample's expected number of events."""
        expected = self.risk.sum_exposed(self.hazard)
        expected *= self.ratio
        return expected

    def information(self) -> Array:
        return _cross_products(self.x * self.expected()[:, None], self.x) - _cross_products(self.mean, self.mean)

    def variance_shares(self, covariance: Array) -> Array:
        """Each sample's part of each coefficient's model-based variance: samples × terms × models."""
        x = np.einsum("npm,mpq->nqm", self.x, covariance)
        mean = np.einsum("epm,mpq->eqm", self.mean, covariance)
        steps = mean * self.hazard[:, None]
        about_mean = self.risk.sum_exposed(mean * steps) - 2 * x * self.risk.sum_exposed(steps)
        return self.ratio[:, None] * about_mean + x**2 * self.expected()[:, None]

    def score_residuals(self) -> Array:
        residuals = self.ratio[:, None] * self.risk.sum_exposed(self.mean * self.hazard[:, None])
        residuals -= self.x * self.expected()[:, None]
        tied = self.risk.deaths[self.risk.deaths > 0]
        shared = np.add.reduceat(self.mean, np.cumsum(tied) - tied) / tied[:, None, None]
        residuals[self.risk.died] += self.x[self.risk.died] - np.repeat(shared, tied, axis=0)
        return residuals


def _cross_products(left: Array, right: Array) -> Array:
    """Models × terms × terms, summed over the rows."""
    if left.shape[2] == 1:  # einsum's inner loop runs along the models
        return (left[:, :, 0].T @ right[:, :, 0])[None]
    return np.einsum("npm,nqm->mpq", left, right)


def fit(x: Array, risk: RiskSets, cluster: Array | None = None, fixed: Array | None = None) -> Fit:
    """Maximise the partial likelihood of each model. With ``cluster``, the covariance is the robust one.

    ``fixed`` (samples × terms) are further terms that every model has, after its own.
    """
    shared = np.empty((len(x), 0)) if fixed is None else fixed[risk.order]

    def work(models: slice) -> Fit:
        own = x[:, :, models][risk.order]
        if shared.size:
            own = np.concatenate([own, shared[:, :, None].repeat(own.shape[2], axis=2)], axis=1)
        return _fit(own, risk, cluster)

    chunk = max(1, 100_000 // (len(x) * (x.shape[1] + shared.shape[1])))  # so that a chunk's arrays stay in the cache
    if x.shape[2] == 1:
        return work(slice(None))
    parts = in_threads(work, x.shape[2], chunk, "Fitting Cox models")
    return Fit(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Fit)))


def moments(x: Array, coef: Array, risk: RiskSets) -> Moments:
    """Those of one model, whose ``x`` is samples × terms in the caller's order."""
    return Moments.at(np.ascontiguousarray(x[risk.order][:, :, None], dtype=np.float64), coef[:, None], risk)


def null_loglik(risk: RiskSets) -> float:
    return float(-np.log(risk.sum_at_risk(np.ones((len(risk.died), 1)))).sum())


def robust_score_test(x: Array, risk: RiskSets, cluster: Array) -> float:
    """The score statistic at β = 0 for one model, with the variance taken between clusters."""
    residuals = moments(x, np.zeros(x.shape[1]), risk).score_residuals()
    totals = cluster_sums(residuals, cluster[risk.order])[:, :, 0]
    score = totals.sum(axis=0)
    return float(score @ np.linalg.pinv(totals.T @ totals) @ score)


def _fit(x: Array, risk: RiskSets, cluster: Array | None) -> Fit:
    x = np.ascontiguousarray(x, dtype=np.float64)
    center = x.mean(axis=0)
    x -= center
    spread = np.sqrt(np.einsum("npm,npm->pm", x, x) / len(x))
    spread[spread <= 1e-12 * np.abs(center)] = np.inf  # constant: the term becomes 0, and the model singular
    x *= 1 / spread
    coef, covariance, status, step, loglik = newton(_derivatives(x, risk), np.zeros(x.shape[1:]), 1e-10 * risk.n_events)
    with np.errstate(all="ignore"):
        good = status == OK
        coef[:, ~good] = np.nan
        covariance[~good] = np.nan
        se = np.sqrt(np.diagonal(covariance, axis1=1, axis2=2))
        df = np.full(se.shape, np.inf)
        if cluster is not None and good.any():
            found = Moments.at(np.ascontiguousarray(x[:, :, good]), coef[:, good], risk)
            covariance[good], se[good], df[good] = sandwich(
                found.score_residuals(), found.variance_shares(covariance[good]), covariance[good], cluster[risk.order]
            )
    spread = spread.T
    covariance /= spread[:, :, None] * spread[:, None, :]
    return Fit(coef.T / spread, covariance, status, step.T, loglik, se / spread, df)


def _derivatives(x: Array, risk: RiskSets) -> Derivatives:
    observed = x[risk.died].sum(axis=0)

    def at(models: Array, coef: Array) -> tuple[Array, Array, Array]:
        own = x if len(models) == x.shape[2] else x.take(models, axis=2)
        found = Moments.at(own, coef, risk)
        loglik = (observed[:, models] * coef).sum(axis=0) + np.log(found.hazard).sum(axis=0)
        return loglik, observed[:, models] - found.mean.sum(axis=0), found.information()

    return at


@np.errstate(all="ignore")
def newton(
    derivatives: Derivatives, start: Array, floor: float, tolerance: float = 2e-8
) -> tuple[Array, Array, Array, Array, Array]:
    """Newton's method with step halving, from ``start`` (terms × models). Models leave the batch as they finish.

    Returns the coefficients, their covariance, the status, the last step and the log-likelihood. A model is singular
    if its information at the start has an eigenvalue below ``floor``.
    """
    n_terms, n_models = start.shape
    coef = start.copy()
    step = np.zeros((n_terms, n_models))
    covariance = np.full((n_models, n_terms, n_terms), np.nan)
    best = np.full(n_models, -np.inf)
    status = np.full(n_models, DIVERGED)
    active = np.arange(n_models)
    for iteration in range(MAX_STEPS):
        loglik, score, information = derivatives(active, coef[:, active])
        so_far = best[active]
        better = np.isfinite(loglik) & (loglik >= so_far - 1e-9 * np.abs(so_far))
        inverse, singular = _invert(information, floor if iteration == 0 else 1e-13)
        if iteration == 0:
            status[singular] = SINGULAR
        if not better.all():
            worse = active[~better]
            step[:, worse] /= 2
            coef[:, worse] -= step[:, worse]
        best[active[better]] = loglik[better]
        covariance[active[better]] = inverse[better]
        usable = better & ~singular
        moving = active[usable]
        change = np.einsum("mpq,qm->pm", inverse, score)[:, usable].clip(-10, 10)
        step[:, moving] = change
        coef[:, moving] += change
        status[moving[np.abs(change).max(axis=0) < tolerance]] = OK
        active = active[(status[active] != OK) & ~(better & singular)]
        if not len(active):
            break
    return coef, covariance, status, step, best


def _invert(information: Array, floor: float) -> tuple[Array, Array]:
    if information.shape[1] == 1:
        return 1 / information, ~(information[:, 0, 0] > floor)
    singular = ~(np.linalg.eigvalsh(np.where(np.isfinite(information), information, 0))[:, 0] > floor)
    if singular.any():
        information = np.where(singular[:, None, None], np.eye(information.shape[1]), information)
    return np.linalg.inv(information), singular


@dataclass
class Limit:
    """One model whose other terms stand when a level's hazard ratio is 0 or infinite.

    As such a coefficient runs away, the samples on its two sides stop sharing risk sets. The limit of the likelihood is
    therefore that of a model stratified by the level.
    """

    fit: Fit | None  # of the columns in `fitted`; None if there are none
    fitted: Array  # positions among the columns
    infinite: Array  # a flag per column
    direction: Array  # per column: −1 or 1 if its coefficient ran away, else 0
    stratum: Array
    risk: RiskSets

    @property
    def loglik(self) -> float:
        return null_loglik(self.risk) if self.fit is None else float(self.fit.loglik[0])

    def predictor(self, x: Array) -> Array:
        """Numbers in the order of the rows' risks."""
        finite = np.zeros(len(x)) if self.fit is None else (x[:, self.fitted] * self.fit.coef[0]).sum(axis=1)
        if not self.direction.any():
            return finite
        return finite + (np.ptp(finite) + 1) * ((x > x.min(axis=0)) @ self.direction)

    def by_column(self, values: Array) -> Array:
        """From a value per fitted column to one per column, missing where a term has no estimate."""
        out = np.full(len(self.infinite), np.nan)
        out[self.fitted] = values
        out[self.infinite] = np.nan
        return out


def fit_to_limit(x: Array, stratum: Array, risk_sets: Callable[[Array], RiskSets], cluster: Array | None) -> Limit:
    """``risk_sets`` makes the risk sets of given strata. A fit that fails for another cause keeps its status."""
    direction = np.zeros(x.shape[1])
    risk = risk_sets(stratum)
    # A level whose samples all leave before the first event has no estimate either.
    members = (x > x.min(axis=0))[risk.order]
    is_exposed = risk.sum_exposed(np.ones(risk.n_events)) > 0
    infinite = members.any(axis=0) & ~members[is_exposed].any(axis=0)
    fitted = np.flatnonzero(~infinite)
    while len(fitted):
        found = fit(x[:, fitted, None], risk, cluster)
        away = runaway(found)
        columns = x[:, fitted[away]]
        if not away.any() or any(len(np.unique(column)) > 2 for column in columns.T):
            return Limit(found, fitted, infinite, direction, stratum, risk)
        direction[fitted[away]] = np.sign(found.last_step[0, away])
        side = (columns > columns.min(axis=0)) @ direction[fitted[away]]
        stratum = np.unique(np.column_stack([stratum, side]), axis=0, return_inverse=True)[1].ravel()
        risk = risk_sets(stratum)
        infinite[fitted[away]] = True
        # Contrasts among the runaway terms can be finite, so those that still add something stay in the model.
        remaining = _independent(x, np.concatenate([fitted[~away], fitted[away]]), risk)
        if len(remaining) == len(fitted):
            return Limit(found, fitted, infinite, direction, stratum, risk)
        infinite[np.setdiff1d(fitted, remaining)] = True
        fitted = np.sort(remaining)
    return Limit(None, fitted, infinite, direction, stratum, risk)


def runaway(fit: Fit) -> Array:
    """Which terms of a single model were still moving when it gave up."""
    step = np.abs(fit.last_step[0])
    # A leap of several standard deviations ends the fit before the other terms can settle.
    share = 0.99 if step.max() > 2 else 0.01
    return (fit.status[0] == DIVERGED) & (step > share * step.max())


def _independent(x: Array, columns: Array, risk: RiskSets) -> Array:
    """Those of the columns that tell something within the risk sets which the earlier ones do not."""
    own = x[:, columns]
    own = (own - own.mean(axis=0)) / own.std(axis=0)
    information = moments(own, np.zeros(len(columns)), risk).information()[0]
    kept: list[int] = []
    for position in range(len(columns)):
        trial = [*kept, position]
        if np.linalg.eigvalsh(information[np.ix_(trial, trial)])[0] > 1e-9 * risk.died.sum():
            kept = trial
    return columns[kept]
