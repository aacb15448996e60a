"""Ex vivo drug response, by ridge regression."""

from dataclasses import dataclass

import numpy as np

from ..._core.types import Array
from .levels import patterns

LEVEL = 0.9  # of the prediction intervals
MIN_SHARE = 0.8  # of the genes
AUC_RANGE = (0, 300)  # of the assay


@dataclass(frozen=True)
class Ridge:
    genes: Array  # positions among the model's genes
    centre: Array
    nuisance: Array  # genes × the directions in which units and laboratories differ
    drugs: Array
    weights: Array  # genes × drugs
    intercept: Array
    # The rest is by drug, and was measured by cross-validation.
    margin: Array  # half the width of the interval
    n: Array
    rho: Array
    rho_single_gene: Array


def features(levels: Array, centre: Array, nuisance: Array) -> Array:
    """What is left of the levels beside the nuisance directions. A gene that is not measured gets 0, the average."""
    residuals = np.zeros(levels.shape)
    for rows, measured in patterns(levels):
        if measured.mean() < MIN_SHARE:
            residuals[rows] = np.nan
            continue
        basis = np.linalg.qr(nuisance[measured])[0]
        centred = levels[np.ix_(rows, measured)] - centre[measured]
        residuals[np.ix_(rows, measured)] = centred - centred @ basis @ basis.T
    return residuals


def predict(model: Ridge, levels: Array) -> Array:
    """Samples × drugs: the area under the dose–response curve."""
    values = features(levels[:, model.genes], model.centre, model.nuisance)
    return (values @ model.weights + model.intercept).clip(*AUC_RANGE)
