"""Fitting the subtype's discriminant to cohorts that each measure their own genes."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar

from pyaml_states._core.types import Array
from pyaml_states.methods.diagnosis.subtype import OTHER, SUBTYPES, Discriminant, log_likelihoods, probabilities

from .cohorts import GENOME_WIDE
from .genes import Universe

Labels = dict[str, pd.Series]

N_FACTORS = 70
N_MARKERS = 80  # raised in each subtype, beside the panels' genes; and half as many that are lowered
N_ROUNDS = 8
PRIOR_PATIENTS = 2  # a subtype's mean is shrunk as if it had this many more, of no subtype
SPARSITY = 6  # the squared z at which a gene's effect is halved
LABORATORY_VARIANCE = 0.4  # of a gene's log2 level, in a laboratory that was not seen
STRENGTH_SD = 0.25  # patients show a subtype's signature more or less strongly, with their blasts' share
HOX_SUBTYPES = [SUBTYPES.index(name) for name in ("KMT2A-r", "NPM1", "NUP98::NSD1")]
# Between the frequencies in children and in adults. The last two are "other", without and with HOX expression.
PRIOR = np.array([0.06, 0.07, 0.08, 0.08, 0.22, 0.05, 0.03, 0.30, 0.11])
# How far each cohort's levels are taken as the usual ones. Beat AML's were corrected for GC content.
USUAL = {"TARGET": 1, "TCGA": 0.5, "TCGA panel": 1, "Beat AML": 0.01}
FOLDS = 5


@dataclass
class FactorFit:
    """level = the cohort's offset + the component's effect + loadings × the patient's factors + noise."""

    offsets: Array
    effects: Array
    loadings: Array
    noise: Array
    n: Array  # components × genes: the patients who have each measured


def folds(labels: Labels, seed: int = 0) -> list[tuple[Labels, Labels]]:
    """Training and test labels. A patient who is in two cohorts is on the same side in both."""
    patients = pd.concat(labels.values()).index.unique().sort_values()
    fold = pd.Series(np.random.default_rng(seed).permutation(len(patients)) % FOLDS, patients)
    splits = []
    for number in range(FOLDS):
        train = {name: own[fold[own.index] != number] for name, own in labels.items()}
        splits.append((train, {name: own.drop(train[name].index) for name, own in labels.items()}))
    return splits


def choose_genes(universe: Universe, labels: Labels) -> Array:
    """The panels' genes, and the best markers of each subtype that has four genome-wide patients."""
    chosen = universe.on_panel.copy()
    cohorts = [name for name in GENOME_WIDE if name in labels]
    levels = np.vstack([universe.levels[name].loc[labels[name].index] for name in cohorts])
    subtype = np.concatenate([labels[name] for name in cohorts])
    candidates = np.flatnonzero(universe.suitable)
    for name in SUBTYPES[:OTHER]:
        inside, outside = levels[subtype == name], levels[subtype != name]
        if len(inside) >= 4:
            effect = (inside.mean(axis=0) - outside.mean(axis=0)) / np.sqrt(inside.var(0) + outside.var(0) + 0.5)
            order = candidates[np.argsort(-effect[candidates])]
            chosen[order[:N_MARKERS]] = chosen[order[-N_MARKERS // 2 :]] = True
    return np.flatnonzero(chosen)


def fit_factors(levels: Array, component: Array, cohort: Array) -> FactorFit:
    """By expectation–maximisation, in which a gene that a cohort lacks takes no part."""
    measured = ~np.isnan(levels)
    values = np.nan_to_num(levels)
    in_component = np.eye(len(PRIOR))[component]
    in_cohort = np.eye(cohort.max() + 1)[cohort]
    n = in_component.T @ measured

    def fit_means(explained: Array, effects: Array) -> tuple[Array, Array, Array]:
        rest = values - explained
        offsets = in_cohort.T @ ((rest - effects[component]) * measured) / (in_cohort.T @ measured).clip(1)
        effects = in_component.T @ ((rest - offsets[cohort]) * measured) / (n + PRIOR_PATIENTS)
        return offsets, effects, (values - offsets[cohort] - effects[component]) * measured

    effects = np.zeros(n.shape)
    for _ in range(4):
        offsets, effects, residuals = fit_means(np.zeros(values.shape), effects)

    # Start from the principal components of the standardised residuals.
    noise = np.sum(residuals**2, axis=0) / measured.sum(axis=0) + 0.05
    vectors = np.linalg.eigh(residuals / noise @ residuals.T)[1][:, -N_FACTORS:]
    loadings = residuals.T @ vectors / np.sqrt(measured.sum(axis=0))[:, None]

    # Genes that the same cohorts measure share one system of equations.
    in_cohorts = (in_cohort.T @ measured) > 0
    kinds, kind = np.unique(in_cohorts.T, axis=0, return_inverse=True)
    scores = np.zeros((len(values), N_FACTORS))
    for _ in range(N_ROUNDS):
        moments = []
        for own, genes in enumerate(in_cohorts):
            scaled = loadings[genes] / noise[genes, None]
            covariance = np.linalg.inv(np.eye(N_FACTORS) + loadings[genes].T @ scaled)
            found = residuals[np.ix_(cohort == own, genes)] @ scaled @ covariance
            scores[cohort == own] = found
            moments.append(found.T @ found + len(found) * covariance)
        products = residuals.T @ scores
        for number, cohorts in enumerate(kinds):
            moment = np.array(moments)[cohorts].sum(axis=0) + 5 * np.eye(N_FACTORS)
            loadings[kind == number] = np.linalg.solve(moment, products[kind == number].T).T
        noise = (np.sum(residuals**2, axis=0) - np.sum(loadings * products, axis=1)) / measured.sum(axis=0) + 0.02
        offsets, effects, residuals = fit_means(scores @ loadings.T, effects)
    return FactorFit(np.where(in_cohorts, offsets, np.nan), effects, loadings, noise, n)


def with_hox_component(fit: FactorFit, levels: Array, component: Array, cohort: Array) -> Array:
    """Set apart the "other" patients who express HOX genes, so that HOX expression alone names no subtype."""
    direction = fit.effects[HOX_SUBTYPES].mean(axis=0) - fit.effects[OTHER]
    deviations = levels - fit.offsets[cohort] - fit.effects[OTHER]
    likeness = np.nan_to_num(deviations) @ (direction / fit.noise) / (~np.isnan(levels) @ (direction**2 / fit.noise))
    return np.where((component == OTHER) & (likeness > 0.4), OTHER + 1, component)


def fit_uncalibrated(universe: Universe, labels: Labels) -> Discriminant:
    genes = choose_genes(universe, labels)
    levels = np.vstack([universe.levels[name].iloc[:, genes].loc[own.index] for name, own in labels.items()])
    component = np.concatenate([own.map(SUBTYPES.index) for own in labels.values()])
    cohort = np.repeat(np.arange(len(labels)), [len(own) for own in labels.values()])
    component = with_hox_component(fit_factors(levels, component, cohort), levels, component, cohort)
    fit = fit_factors(levels, component, cohort)

    squared_z = fit.effects**2 * (fit.n + PRIOR_PATIENTS) / fit.noise
    effects = fit.effects * squared_z / (squared_z + SPARSITY)
    weights = ~np.isnan(fit.offsets) * np.array([USUAL[name] for name in labels])[:, None]
    usual = np.nansum(fit.offsets * weights, axis=0) / weights.sum(axis=0)

    # What differs between laboratories becomes a factor, and a gene that differs much counts for less.
    shifts = np.nan_to_num(fit.offsets - usual)
    disagreement = np.sum(shifts**2, axis=0) / (np.sum(weights > 0, axis=0) - 1).clip(1)
    unlabelled = [universe.levels["sorted"].filter(regex="Blast|LSC", axis=0), universe.levels["B-ALL"]]
    protocols = np.nan_to_num([table.iloc[:, genes].mean() - usual for table in unlabelled]) / 2
    units = universe.baseline.design[genes] * (1 - np.exp2(-usual.clip(0)))[:, None]
    factors = np.column_stack([fit.loadings, units, shifts.T, protocols.T, STRENGTH_SD * (effects - effects[OTHER]).T])
    noise = fit.noise + LABORATORY_VARIANCE + disagreement / 4
    return Discriminant(genes, usual + effects, factors, noise, PRIOR, np.array(1.0))


def fit(universe: Universe, labels: Labels) -> Discriminant:
    """With the temperature that gives left-out patients' own subtypes the highest probability."""
    scores, truth = [], []
    for train, test in folds(labels, seed=1):
        model = fit_uncalibrated(universe, train)
        for name, own in test.items():
            scores.append(log_likelihoods(model, universe.levels[name].loc[own.index].to_numpy())[0])
            truth += own.map(SUBTYPES.index).tolist()
    model = fit_uncalibrated(universe, labels)

    def loss(temperature: float) -> float:
        found = probabilities(replace(model, temperature=np.array(temperature)), np.vstack(scores))
        return -np.log(found[np.arange(len(truth)), truth]).mean()

    return replace(model, temperature=np.array(minimize_scalar(loss, bounds=(0.3, 10)).x))
