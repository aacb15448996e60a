"""Fitting Beat AML's ex vivo drug responses, and choosing the drugs that can be predicted."""

import numpy as np
import pandas as pd
from scipy.stats import rankdata, spearmanr
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import KFold

from pyaml_states._core.types import Array
from pyaml_states.methods.diagnosis.drugs import AUC_RANGE, LEVEL, Ridge, features

from .cohorts import GENOME_WIDE
from .genes import Universe

MIN_PATIENTS = 100  # with fewer, a ρ of 0.5 among so many drugs can be luck
MIN_RHO = 0.5
PENALTIES = np.array([0.3, 1, 3, 10])  # times a patient's mean squared length


def ridge(values: Array, auc: Array) -> RidgeCV:
    return RidgeCV(alphas=PENALTIES * np.mean(np.sum(values**2, axis=1))).fit(values, auc)


def held_out(values: Array, levels: Array, auc: Array) -> tuple[Array, Array]:
    """Each patient's prediction by the ridge and by the best single gene, both chosen without that patient."""
    by_ridge, by_gene = np.empty(len(auc)), np.empty(len(auc))
    for train, test in KFold(10, shuffle=True, random_state=0).split(auc):
        by_ridge[test] = ridge(values[train], auc[train]).predict(values[test]).clip(*AUC_RANGE)
        ranks = rankdata(levels[train], axis=0)
        best = np.abs((ranks - ranks.mean(axis=0)).T @ rankdata(auc[train])).argmax()
        by_gene[test] = np.polyval(np.polyfit(levels[train, best], auc[train], 1), levels[test, best])
    return by_ridge, by_gene


def fit(universe: Universe, aucs: pd.DataFrame) -> Ridge:
    panel = universe.levels["Beat AML"]
    genes = np.flatnonzero(panel.notna().all() & universe.suitable)
    levels = panel.iloc[:, genes]
    centre = levels.mean().to_numpy()
    # Ignoring how Beat AML's pipeline differs from the others puts other laboratories' patients on the same scale.
    elsewhere = np.mean([universe.levels[name].iloc[:, genes].mean() for name in GENOME_WIDE], axis=0)
    nuisance = np.column_stack([universe.baseline.design[genes], centre - elsewhere])
    values = pd.DataFrame(features(levels.to_numpy(), centre, nuisance), levels.index)

    rows = []
    for drug in aucs.columns[aucs.count() >= MIN_PATIENTS]:
        auc = aucs[drug].dropna()
        own = values.loc[auc.index].to_numpy()
        by_ridge, by_gene = held_out(own, levels.loc[auc.index].to_numpy(), auc.to_numpy())
        rho, single = spearmanr(by_ridge, auc)[0], spearmanr(by_gene, auc)[0]
        if rho >= MIN_RHO and rho > single:
            model = ridge(own, auc.to_numpy())
            margin = np.quantile(np.abs(by_ridge - auc), LEVEL)
            rows.append((drug, model.coef_, model.intercept_, margin, len(auc), rho, single))
    print(f"{len(rows)} of {np.sum(aucs.count() >= MIN_PATIENTS)} drugs are kept")
    drugs, weights, *rest = map(np.array, zip(*sorted(rows, key=lambda row: -row[-2]), strict=True))
    return Ridge(genes, centre, nuisance, drugs, weights.T, *rest)
