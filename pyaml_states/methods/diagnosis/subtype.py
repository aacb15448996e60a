"""The genetic subtype, by linear discriminant analysis with a factor model's covariance.

A sample of component k is normal with mean μ_k and covariance FF' + diag(ψ). Leaving out a gene only drops its row,
so one model serves any panel exactly, and cohorts with different genes train it together. Beside the patients'
variation, F holds the directions in which laboratories and units differ, so that those count for nothing.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from ..._core.types import Array
from .levels import patterns

SUBTYPES = ("PML::RARA", "RUNX1::RUNX1T1", "CBFB::MYH11", "KMT2A-r", "NPM1", "CEBPA", "NUP98::NSD1", "other")
OTHER = SUBTYPES.index("other")
NO_CALL = "no call"
SURE = 2 / 3  # twice as likely as all the rest together
MIN_GENES = 200
N_EVIDENCE = 5
FURTHEST = 3  # SDs beyond every component's mean, past which a value is more likely an annotation's fault


@dataclass(frozen=True)
class Discriminant:
    genes: Array  # positions among the model's genes
    means: Array  # components × genes. The first are the subtypes; any more are further kinds of "other"
    factors: Array  # genes × factors
    noise: Array  # ψ
    prior: Array  # of each component
    temperature: Array  # one number, which calibrates the probabilities


def log_likelihoods(model: Discriminant, levels: Array) -> tuple[Array, Array]:
    """Samples × components, up to a constant; and the genes that speak most for each sample's likeliest component.

    Those are positions among the model's genes, and speak against "other". A sample with too few genes gets NaN.
    """
    scores = np.full((len(levels), len(model.means)), np.nan)
    evidence = np.full((len(levels), N_EVIDENCE), np.nan)
    reach = FURTHEST * np.sqrt(model.noise + np.sum(model.factors**2, axis=1))
    values = levels[:, model.genes].clip(model.means.min(axis=0) - reach, model.means.max(axis=0) + reach)
    for rows, measured in patterns(values):
        if measured.sum() < MIN_GENES:
            continue
        contrasts = (model.means - model.means[OTHER])[:, measured]
        weights = _solve(model.factors[measured], model.noise[measured], contrasts.T)
        deviations = values[np.ix_(rows, measured)] - model.means[OTHER, measured]
        scores[rows] = deviations @ weights - np.sum(contrasts * weights.T, axis=1) / 2

        best = probabilities(model, scores[rows]).argmax(axis=1)
        terms = (deviations - contrasts[best] / 2) * weights.T[best]
        # Only a gene that is raised in the subtype is shown, not one that merely cancels another's noise.
        terms[(contrasts[best] <= 0) | (weights.T[best] <= 0)] = 0
        strongest = np.argsort(-terms, axis=1, kind="stable")[:, :N_EVIDENCE]
        speaks = np.take_along_axis(terms, strongest, axis=1) > 0
        evidence[rows] = np.where(speaks, model.genes[measured][strongest], np.nan)
    return scores, evidence


def _solve(factors: Array, noise: Array, right: Array) -> Array:
    """(FF' + diag(ψ))⁻¹ times ``right``, by the Woodbury identity."""
    scaled = factors / noise[:, None]
    core = np.eye(factors.shape[1]) + factors.T @ scaled
    return right / noise[:, None] - scaled @ np.linalg.solve(core, scaled.T @ right)


def probabilities(model: Discriminant, scores: Array) -> Array:
    """Samples × ``SUBTYPES``."""
    components = softmax(scores / model.temperature + np.log(model.prior), axis=1)
    return np.column_stack([components[:, :OTHER], components[:, OTHER:].sum(axis=1)])
