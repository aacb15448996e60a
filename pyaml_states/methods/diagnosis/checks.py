"""Whether a sample is sound, and is the one that its label says."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from ..._core.types import Array
from .levels import quantile

SEXES = ("female", "male", "both", "unclear")
EXPRESSED = 2.0  # CPM, for XIST and for the Y genes' mean
MALE_Y = 130.0  # the Y genes' mean CPM in a male sample
BOTH = 20.0  # CPM of XIST and of the Y genes at once: each from about a tenth of the cells
MIN_READS = 1e6
MOST_UNDETECTED = 0.1  # of the weak genes that every sound library has
MIN_COMPARED = 50  # genes
USUAL_READS = 1e7  # taken for a library of unknown depth
TECHNICAL_VARIANCE = 0.01  # in log2, between two sequencing runs of one library
STRANGER_ODDS = 10
MIN_COHORT = 10
OUTLYING = 3.0  # robust z of the log distance from the cohort's median


@dataclass(frozen=True)
class CheckGenes:
    """Positions among the model's genes."""

    xist: Array
    y: Array
    weak: Array  # at 2 to 8 CPM in every kind of blood cell
    inherited: Array  # whose level is set by the genotype
    same_person: Array  # the mean absolute difference in each inherited gene, between two samples of one patient
    strangers: Array  # and of two patients


def sexes(genes: CheckGenes, levels: Array, t_cells: Array) -> Array:
    """Each sample's position in ``SEXES``. Blasts that have lost Y, or the inactive X, read as unclear at worst."""
    xist = np.exp2(levels[:, genes.xist[0]]) - 1
    y = quantile(np.exp2(levels[:, genes.y]) - 1, 0.5, 2)
    # Without XIST, only the T cells can show a woman: a man's keep their Y when his blasts lose it.
    lacks_y = np.isnan(xist) & (t_cells > 0.02) & (y < 0.05 * MALE_Y * t_cells.clip(max=0.1))
    rules = {
        "both": (xist > BOTH) & (y > BOTH),
        "female": ((xist > EXPRESSED) & (xist > 10 * np.nan_to_num(y)) & ~(np.isnan(y) & (xist < BOTH))) | lacks_y,
        "male": (y > EXPRESSED) & (y > np.nan_to_num(xist, nan=EXPRESSED * 2)),
    }
    return np.select(list(rules.values()), [SEXES.index(name) for name in rules], SEXES.index("unclear"))


def undetected(genes: CheckGenes, levels: Array) -> Array:
    """The share of the weak genes that have no read, which shows a shallow library in any unit."""
    weak = levels[:, genes.weak]
    n = np.sum(~np.isnan(weak), axis=1)
    return np.sum(weak == 0, axis=1) / np.where(n >= MIN_COMPARED, n, np.nan)


def twins(levels: Array, reads: Array) -> Array:
    """For each sample the nearest other that differs by little more than counting noise, or −1.

    ``levels`` holds well-expressed genes, and no gaps.
    """
    cpm = np.exp2(levels) - 1
    # Poisson variance, carried through the logarithm.
    noise = np.mean(cpm / (cpm + 1) ** 2, axis=1) * 1e6 / np.nan_to_num(reads, nan=USUAL_READS) / np.log(2) ** 2
    centred = levels - levels.mean(axis=0)
    squares = np.mean(centred**2, axis=1)
    nearest = np.full(len(levels), -1)
    for rows in np.array_split(np.arange(len(levels)), 1 + len(levels) // 256):
        distance = squares[rows, None] + squares - 2 * centred[rows] @ centred.T / levels.shape[1]
        excess = distance / (TECHNICAL_VARIANCE + 1.25 * (noise[rows, None] + noise))
        excess[np.arange(len(rows)), rows] = np.inf
        nearest[rows] = np.where(excess.min(axis=1) < 1, excess.argmin(axis=1), -1)
    return nearest


def stranger_log_odds(genes: CheckGenes, first: Array, second: Array) -> Array:
    """How much likelier the differences in the inherited genes are between two people than within one.

    Each difference has a Laplace distribution. A gene counts for no more than odds of e² to 1 that these are strangers,
    since a clone can lose or silence any one.
    """
    difference = np.abs(first - second)
    terms = np.log(genes.same_person / genes.strangers) + difference * (1 / genes.same_person - 1 / genes.strangers)
    return np.nansum(np.minimum(terms, 2), axis=-1)


def unlike_their_patient(genes: CheckGenes, inherited: Array, patient: Array) -> Array:
    """Which samples look like a stranger to most of their patient's other samples."""
    unlike = np.zeros(len(patient), dtype=bool)
    for code in np.flatnonzero(np.bincount(patient) > 1):
        rows = np.flatnonzero(patient == code)
        for row in rows:
            strangers = stranger_log_odds(genes, inherited[row], inherited[rows]) > np.log(STRANGER_ODDS)
            unlike[row] = strangers.sum() > (len(rows) - 1) / 2
    return unlike


def outliers(levels: Array) -> Array:
    """Which samples lie far further from the cohort's median than the others do, and at least twice as far."""
    distance = np.sqrt(np.mean((levels - np.median(levels, axis=0)) ** 2, axis=1))
    logs = np.log(distance.clip(1e-6))
    excess = logs - np.median(logs)
    return excess > max(OUTLYING * 1.4826 * np.median(np.abs(excess)), np.log(2))


def principal_components(levels: Array) -> Array:
    """The samples' first two, each with its largest loading positive. Missing for fewer than three samples."""
    if len(levels) < 3:
        return np.full((len(levels), 2), np.nan)
    centred = levels - levels.mean(axis=0)
    n_genes = levels.shape[1]
    loadings = eigh(centred.T @ centred, subset_by_index=(n_genes - 2, n_genes - 1))[1][:, ::-1]
    return centred @ (loadings * np.sign(loadings[np.abs(loadings).argmax(axis=0), [0, 1]]))
