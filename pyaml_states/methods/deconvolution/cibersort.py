"""Cell-type fractions from a signature and linear mixtures, after CIBERSORT (Newman et al. 2015)."""

from collections.abc import Callable
from typing import Literal, get_args

import numpy as np

from ..._core.types import Array
from .._jit import in_threads
from ..stats import standardize
from . import regression, svr, weighted

NUS = np.array([0.25, 0.5, 0.75])
REGRESSIONS: dict[str, Callable[[Array, Array], Array]] = {
    "weighted": weighted.solve_with_even_prior,
    "nnls": regression.nnls,
    "robust": regression.huber,
    "lts": regression.least_trimmed_squares,
}
Method = Literal["svr", "weighted", "nnls", "robust", "lts"]
METHODS: tuple[Method, ...] = get_args(Method)


def deconvolve(signature: Array, mixtures: Array, *, method: str = "svr", solver: str = "exact") -> Array:
    """A row per mixture: the fractions, then the fit's correlation and RMSE. NaN where there is no fit."""
    signature = np.ascontiguousarray(signature)  # the last bit of a sum follows the layout, and the solver magnifies it
    scaled = (signature - signature.mean()) / signature.std(ddof=1)
    z = standardize(mixtures)
    usable = ~np.isnan(z).any(axis=1)
    result = np.full((len(mixtures), signature.shape[1] + 2), np.nan)
    if not usable.any():
        return result
    if method == "svr":
        weights = svr.solve(scaled, z[usable], NUS) if solver == "exact" else _libsvm(scaled, z[usable])
    else:
        levelled = mixtures[usable] * (signature.mean() / mixtures[usable].mean(axis=1, keepdims=True))
        weights = REGRESSIONS[method](signature, levelled)[:, None]
    result[usable] = _best(scaled, z[usable], weights)
    return result


def content(signature: Array, mixtures: Array, fractions: Array) -> Array:
    """How much of the signature's cells each sample holds: its median ratio to the fit, in the upper half of genes."""
    fitted = fractions @ signature.T
    ratios = np.where(fitted >= np.median(fitted, axis=1, keepdims=True), mixtures / np.maximum(fitted, 1e-300), np.nan)
    return np.sort(ratios, axis=1)[:, len(signature) // 4]


def platform_factors(signature: Array, mixtures: Array) -> Array:
    """What to multiply each gene by to bring the mixtures to the signature's platform.

    As in CIBERSORTx's B-mode (Newman et al. 2019), the mixtures are compared with those rebuilt from their own first
    fractions, and a gene's mean log ratio is shrunk by empirical Bayes, as ComBat's locations are. Whatever bias the
    first fractions have stays for good, so they are fitted on the log scale, where a platform's effect is even noise.
    """
    mixtures = mixtures[mixtures.sum(axis=1) > 0]
    observed = mixtures * (signature.mean() / mixtures.mean(axis=1, keepdims=True))
    floor = 0.1 * np.median(signature[signature > 0])
    rebuilt = regression.log_scale(signature, observed, floor) @ signature.T
    ratios = np.log(rebuilt + floor) - np.log(observed + floor)
    ratios -= np.median(ratios, axis=1, keepdims=True)
    shift = ratios.mean(axis=0)
    error = ratios.var(axis=0, ddof=1) / len(ratios)
    spread = max(shift.var() - error.mean(), 0)
    return np.exp((shift - shift.mean()) * spread / (spread + error + 1e-300))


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
    errors = np.tensordot(fractions, signature.T, 1)
    errors -= mixtures[:, None]
    rmse = np.sqrt(np.einsum("scg,scg->sc", errors, errors) / mixtures.shape[1])
    chosen = np.arange(len(mixtures)), np.nan_to_num(rmse, nan=np.inf).argmin(axis=1)
    fitted = standardize(fractions[chosen] @ signature.T)
    correlation = np.einsum("sg,sg->s", fitted, mixtures) / (mixtures.shape[1] - 1)
    return np.column_stack([fractions[chosen], correlation, rmse[chosen]])


def _libsvm(signature: Array, mixtures: Array) -> Array:
    from sklearn.svm import NuSVR

    def fit(rows: slice) -> list[Array]:
        return [NuSVR(kernel="linear", nu=nu, C=1).fit(signature, mixtures[rows.start]).coef_[0] for nu in NUS]

    return np.array(in_threads(fit, len(mixtures), 1, "Deconvolving with libsvm"))
