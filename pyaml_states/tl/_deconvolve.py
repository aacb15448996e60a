from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core import obs, store
from .._core.errors import check_choice, check_range
from .._core.log import logger
from .._core.types import Array, Seed
from ..io._signature import signature_unit
from ..methods import deconvolution
from ..methods.stats import empirical_p
from . import _inputs
from ._mixtures import checked_signature, fingerprint, share_genes


def deconvolve(
    adata: AnnData,
    signature: pd.DataFrame,
    *,
    method: str = "svr",
    solver: str = "exact",
    n_perm: int = 0,
    min_coverage: float = 0.5,
    layer: str | None = None,
    mask_obs: obs.Mask = None,
    key_added: str | None = None,
    rng: Seed = 0,
    copy: bool = False,
) -> AnnData | None:
    """Estimate each sample's cell-type fractions, by CIBERSORT's ν-support vector regression.

    Counts and CPM are first brought to the signature's unit: unless that is CPM, they are divided by gene length.

    Parameters
    ----------
    signature
        Linear values, genes × cell types.
    solver
        ``"exact"`` finds the optimum. ``"libsvm"`` stops early, where CIBERSORTx stops, and so gives its digits.
    n_perm
        Random mixtures to draw for the p-value of the fit.
    min_coverage
        Refuse if a smaller share of the signature's genes is measured.

    Returns
    -------
    Writes ``obsm["fractions"]``; ``obs["fractions_r"]``, ``["fractions_rmse"]`` and, with permutations,
    ``["fractions_p"]``; and ``uns["deconvolve"]``, with the signature and the genes that were missing.

    Examples
    --------
    >>> adata = aml.datasets.simulate_cohort(20)
    >>> aml.tl.deconvolve(adata, aml.datasets.simulate_signature())
    >>> bool((adata.obsm["fractions"] - adata.obsm["true_fractions"]).abs().mean().max() < 0.05)
    True
    """
    check_choice("method", method, ("svr",))
    check_choice("solver", solver, ("exact", "libsvm"))
    check_range("n_perm", n_perm, 0, 100_000)
    adata = store.target(adata, copy)
    rows, source, signature = obs.mask(adata, mask_obs), _inputs.expression(adata, layer), checked_signature(signature)
    shared = share_genes(adata, source, signature, min_coverage)
    logger.info(
        "Deconvolving on %d of the signature's %d genes; unit conversion: %s.",
        len(shared.signature),
        len(signature),
        shared.conversion,
    )
    options: dict[str, Any] = {"solver": solver}
    matrix = shared.signature.to_numpy()
    result = source.map(partial(_fit, matrix, shared.factors, options), "linear", shared.columns, "Deconvolving")
    result[~rows] = np.nan
    _inputs.report_missing(
        adata.obs_names[rows],
        np.isnan(result[rows, 0]),
        "fractions",
        "is empty, constant or incomplete on the signature's genes, or resembles none of its cell types",
    )
    name = key_added or "fractions"
    columns = {f"{name}_r": result[:, -2], f"{name}_rmse": result[:, -1]}
    null = np.empty(0)
    if n_perm:
        mixtures = source.values("linear", shared.columns, rows) * shared.factors
        null = deconvolution.null_correlations(matrix, mixtures, n_perm, np.random.default_rng(rng), **options)
        columns[f"{name}_p"] = empirical_p(result[:, -2], null)
    params = {
        "method": method,
        "solver": solver,
        "n_perm": n_perm,
        "min_coverage": min_coverage,
        "rng": rng,
        "n_genes": len(shared.signature),
        "conversion": shared.conversion,
        "signature_unit": signature_unit(signature),
        "signature_fingerprint": fingerprint(signature),
    }
    _inputs.save(
        adata, source, key_added or "deconvolve", "deconvolve", params, obs=columns,
        obsm={name: pd.DataFrame(result[:, :-2], adata.obs_names, signature.columns)},
        signature=signature, missing_genes=shared.missing, null=np.sort(null),
    )  # fmt: skip
    return adata if copy else None


def _fit(signature: Array, factors: Array, options: dict[str, Any], mixtures: Array) -> Array:
    return deconvolution.deconvolve(signature, mixtures * factors, **options)
