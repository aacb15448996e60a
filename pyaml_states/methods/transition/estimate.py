"""Fitting one model of a time series: its best parameters, how it predicts left-out subjects, and its posterior."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import logsumexp, softmax

from ..._core.types import Array
from .motion import Family, Values

MAX_REFITTED = 8  # with more subjects, one Newton step from the full fit is as good as a refit
BATCH = 128  # draws in a round of importance sampling
MAX_ROUNDS = 5
ENOUGH_DRAWS = 120  # effective ones
TAIL = 8  # the proposal's degrees of freedom

_GUESSES: dict[str, Mapping[str, Sequence[float]]] = {
    "stable": {"pull": (-3, -1.5, 0), "c1": (0.5, 1)},
    "drift": {"speed": (-0.05, 0, 0.05, 0.15)},
    "wells": {"c1": (-0.2, 0.1), "c2": (-2, -0.5), "alpha": (0, 1.5), "c3": (-0.6, -0.25)},
}


@dataclass(frozen=True)
class Estimate:
    family: Family
    rows: Array
    theta: Array
    log_likelihoods: Array  # of each row
    scores: Array  # their gradients: parameters × rows

    @property
    def values(self) -> dict[str, float]:
        return {name: float(value[0]) for name, value in self.family.natural(self.theta).items()}

    @property
    def height(self) -> float:
        """The log posterior."""
        return float(self.log_likelihoods.sum() + self.family.log_prior(self.theta))

    @property
    def gradient(self) -> Array:
        return self.scores.sum(axis=1) - (self.theta - self.family.prior_mean) / self.family.prior_sd**2

    @property
    def information(self) -> Array:
        """Each row is scored given the earlier ones, so the scores are uncorrelated and their squares add up to it."""
        return self.scores @ self.scores.T + np.diag(self.family.prior_sd**-2)

    @property
    def log_evidence(self) -> float:
        """Of the whole model, by Laplace's approximation."""
        return float(self.height - np.linalg.slogdet(self.information)[1] / 2 - np.log(self.family.prior_sd).sum())

    def z(self, name: str) -> float:
        """A parameter in units of its standard error."""
        index = list(self.family.priors).index(name)
        return float(self.theta[index] / np.sqrt(np.linalg.inv(self.information)[index, index]))


def estimate(family: Family, rows: Array, like: Estimate | None = None) -> Estimate:
    """The mode of the posterior, climbed to from the best of a few guesses, or from the fit of a model ``like`` it."""
    guesses = dict(_GUESSES[family.kind])
    if family.deaths:
        guesses["c3"] = (-0.6, -0.35, -0.15)
    if len(family.dosing):
        guesses["strength"] = (-1, 0.5)
    if like is not None:
        known = dict(zip(like.family.priors, like.theta, strict=True))
        guesses |= {name: [known[name]] for name in family.priors if name in known and name != "c3"}
    combinations = list(product(*guesses.values()))
    starts = np.tile(family.prior_mean, (len(combinations), 1))
    starts[:, [list(family.priors).index(name) for name in guesses]] = combinations
    return _climb(family, rows, starts[np.argmax(_log_posterior(family, rows, starts))], tolerance=0.01)


def _log_posterior(family: Family, rows: Array, theta: Array) -> Array:
    return family.log_likelihoods(theta, rows).sum(axis=1) + family.log_prior(theta)


def _scored(family: Family, rows: Array, theta: Array) -> Estimate:
    shifts = 1e-4 * family.prior_sd
    densities = family.log_likelihoods(np.vstack([theta, theta + np.diag(shifts)]), rows)
    return Estimate(family, rows, theta, densities[0], (densities[1:] - densities[0]) / shifts[:, None])


def _newton_step(family: Family, information: Array, gradient: Array) -> Array:
    step = np.linalg.solve(information, gradient)
    return step / max(1.0, np.abs(step / family.prior_sd).max())


def _climb(family: Family, rows: Array, theta: Array, *, tolerance: float) -> Estimate:
    """Scoring steps (Berndt, Hall, Hall and Hausman 1974), each at the best of a few lengths."""
    current = _scored(family, rows, theta)
    for _ in range(40):
        step = _newton_step(family, current.information, current.gradient)
        if step @ current.gradient < tolerance:
            break
        for lengths in ((0.5, 1, 2.2), (0.02, 0.06, 0.2)):
            trials = current.theta + np.outer(lengths, step)
            heights = _log_posterior(family, rows, trials)
            if heights.max() > current.height:
                break
        else:
            break
        current = _scored(family, rows, trials[np.argmax(heights)])
    return current


def held_out(fit: Estimate) -> Array:
    """Each subject's log density under the parameters fitted to the other subjects."""
    family = fit.family
    starts = np.flatnonzero(fit.rows["first"])
    information = fit.information
    gradient = fit.gradient
    densities = np.empty(len(starts))
    for index, own in enumerate(map(slice, starts, [*starts[1:], None])):
        scores = fit.scores[:, own]
        if len(starts) <= MAX_REFITTED:
            theta = _climb(family, np.delete(fit.rows, own), fit.theta, tolerance=0.1).theta
        else:
            theta = fit.theta + _newton_step(family, information - scores @ scores.T, gradient - scores.sum(axis=1))
        densities[index] = family.log_likelihoods(theta, fit.rows[own]).sum()
    return densities


@dataclass(frozen=True)
class Posterior:
    family: Family
    theta: Array  # a row per draw
    weights: Array

    @property
    def moments(self) -> tuple[Array, Array]:
        mean = self.weights @ self.theta
        centred = self.theta - mean
        return mean, (centred.T * self.weights) @ centred

    def smooth(self) -> Values:
        """Many draws with the posterior's moments, whose quantiles are steadier than those of the weighted few."""
        mean, covariance = self.moments
        root = np.linalg.cholesky(covariance + 1e-12 * np.eye(len(mean)))
        return self.family.natural(mean + _balanced(np.random.default_rng(0), 4000, len(mean)) @ root.T)


def posterior(fit: Estimate) -> Posterior:
    """Importance sampling from a Student's t at the mode, which each round moves towards what has been found."""
    random = np.random.default_rng(0)
    mean = fit.theta
    covariance = np.linalg.inv(fit.information)
    proposals = []
    theta = np.empty((0, len(mean)))
    heights = np.empty(0)
    for _ in range(MAX_ROUNDS):
        root = np.linalg.cholesky(covariance)
        proposals.append((mean, root))
        stretch = np.tile(np.sqrt(TAIL / random.chisquare(TAIL, BATCH // 2)), 2)
        new = mean + stretch[:, None] * _balanced(random, BATCH, len(mean)) @ root.T
        theta = np.vstack([theta, new])
        heights = np.append(heights, _log_posterior(fit.family, fit.rows, new))
        weights = softmax(heights - logsumexp([_log_t(theta, *proposal) for proposal in proposals], axis=0))
        weights = np.minimum(weights, len(weights) ** -0.5)  # truncated, as by Ionides (2008)
        result = Posterior(fit.family, theta, weights / weights.sum())
        effective = 1 / np.sum(result.weights**2)
        if effective >= ENOUGH_DRAWS:
            break
        trust = effective / (effective + len(mean))
        found_mean, found_covariance = result.moments
        mean = mean + trust * (found_mean - mean)
        covariance = covariance + trust * (found_covariance - covariance)
    return result


def _balanced(random: np.random.Generator, n: int, size: int) -> Array:
    """Normal draws in opposite pairs, with a covariance of exactly the identity."""
    half = random.normal(size=(n // 2, size))
    half = half @ np.linalg.inv(np.linalg.cholesky(half.T @ half / len(half))).T
    return np.vstack([half, -half])


def _log_t(theta: Array, mean: Array, root: Array) -> Array:
    distances = np.sum(np.linalg.solve(root, (theta - mean).T) ** 2, axis=0)
    return -(TAIL + len(mean)) / 2 * np.log1p(distances / TAIL) - np.log(np.diag(root)).sum()
