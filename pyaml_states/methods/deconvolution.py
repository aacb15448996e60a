"""CIBERSORT (Newman et al. 2015): cell-type fractions from a signature and linear mixtures on the same genes."""

import numpy as np

from .._core.types import Array
from . import svr
from ._jit import in_threads
from .stats import standardize

NUS = np.array([0.25, 0.5, 0.75])


def deconvolve(signature: Array, mixtures: Array, *, solver: str = "exact") -> Array:
    """A row per mixture: the fractions, then the fit's correlation and RMSE. NaN where there is no fit."""
    scaled = (signature - signature.mean()) / signature.std(ddof=1)
    mixtures = standardize(mixtures)
    usable = ~np.isnan(mixtures).any(axis=1)
    result = np.full((len(mixtures), signature.shape[1] + 2), np.nan)
    if usable.any():
        y = mixtures[usable]
        result[usable] = _best(scaled, y, svr.solve(scaled, y, NUS) if solver == "exact" else _libsvm(scaled, y))
    return result


def null_correlations(
    signature: Array, mixtures: Array, n_perm: int, rng: np.random.Generator, **options: str
) -> Array:
    """The fit's correlation for random mixtures, drawn from the values of all the samples."""
    pool = np.sort(mixtures[~np.isnan(mixtures)])
    random = np.stack([rng.choice(pool, len(signature), replace=False) for _ in range(n_perm)])
    return deconvolve(signature, random, **options)[:, -2]


def _best(signature: Array, mixtures: Array, weights: Array) -> Array:
    """Of each sample's candidate weights, the fractions that fit best."""
    # Weights within the solver's precision of 0 are 0; normalising would blow them up if they were the only ones.
    weights = np.where(weights > 1e-9, weights, 0)
    with np.errstate(invalid="ignore"):
        fractions = weights / weights.sum(axis=2, keepdims=True)
    fitted = np.einsum("sck,gk->scg", fractions, signature)
    rmse = np.sqrt(np.square(fitted - mixtures[:, None]).mean(axis=2))
    chosen = np.arange(len(mixtures)), np.nan_to_num(rmse, nan=np.inf).argmin(axis=1)
    correlation = (standardize(fitted[chosen]) * mixtures).sum(axis=1) / (mixtures.shape[1] - 1)
    return np.column_stack([fractions[chosen], correlation, rmse[chosen]])


def _libsvm(signature: Array, mixtures: Array) -> Array:
    from sklearn.svm import NuSVR

    def fit(rows: slice) -> list[Array]:
        return [NuSVR(kernel="linear", nu=nu, C=1).fit(signature, mixtures[rows.start]).coef_[0] for nu in NUS]

    return np.array(in_threads(fit, len(mixtures), 1, "Deconvolving with libsvm"))
