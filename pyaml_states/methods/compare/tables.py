"""Tests of a table of counts."""

import numpy as np
import scipy
from scipy.special import chdtrc

from ..._core.types import Array
from .textbook import Result, result

MIN_EXPECTED = 5
CELLS_PER_BATCH = 2_000_000


def independence(counts: Array, rng: np.random.Generator, n_tables: int = 99_999) -> Result:
    """Fisher's exact test; for a larger table the χ² test or, if a cell expects few, Fisher's on random tables.

    For 2 × 2, the statistic is the odds ratio.
    """
    if min(counts.shape) < 2:
        return Result("Fisher")
    if counts.shape == (2, 2):
        odds, p_value = scipy.stats.fisher_exact(counts)
        return result("Fisher", odds, p_value, np.sign(odds - 1))
    chi2 = scipy.stats.chi2_contingency(counts)
    if chi2.expected_freq.min() >= MIN_EXPECTED:
        return result("χ²", chi2.statistic, chi2.pvalue)
    method = scipy.stats.MonteCarloMethod(n_resamples=n_tables, batch=1 + CELLS_PER_BATCH // counts.size, rng=rng)
    return Result("Fisher, simulated", np.nan, scipy.stats.fisher_exact(counts, method=method).pvalue, chi2.pvalue)


def level_test(samples: list[Array], rng: np.random.Generator) -> Result:
    """For independent groups of level codes."""
    levels = np.unique(np.concatenate(samples))
    return independence(np.array([(part[:, None] == levels).sum(axis=0) for part in samples]), rng, 9999)


def paired_level_test(codes: Array) -> Result:
    """``mcnemar.test``, for subjects × two groups.

    R has no answer if nobody moves between some two levels. Such pairs of levels are left out of the p-value.
    """
    levels, position = np.unique(codes, return_inverse=True)
    name = "McNemar" if len(levels) <= 2 else "McNemar–Bowker"
    if codes.shape[1] > 2:
        return Result(name)
    counts = np.zeros((len(levels), len(levels)))
    np.add.at(counts, tuple(position.reshape(codes.shape).T), 1)
    above = np.triu_indices(len(levels), 1)
    moves = (counts + counts.T)[above]
    net = (counts - counts.T)[above][moves > 0]
    if not len(net):
        return Result(name)
    excess = np.maximum(np.abs(net) - 1, 0) if len(levels) == 2 else net
    statistic = np.sum(excess**2 / moves[moves > 0])
    found = result(name, statistic, chdtrc(len(net), statistic), net[0] if len(levels) == 2 else np.nan)
    return found if moves.all() else found._replace(p_value_textbook=np.nan)


def agreement(counts: Array) -> dict[str, float]:
    """The share on the diagonal, and Cohen's κ."""
    from statsmodels.stats.inter_rater import cohens_kappa

    with np.errstate(invalid="ignore", divide="ignore"):  # in its standard error, which is not used
        kappa = cohens_kappa(counts, return_results=False)
    return {"agreement": np.trace(counts) / counts.sum(), "kappa": kappa}
