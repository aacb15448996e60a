from dataclasses import asdict, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core import store
from ..._core.arguments import check_anndata, check_counts, check_flags, check_numbers, check_type
from ..._core.docstrings import shared_parameters
from ..._core.errors import check_choice, check_range, format_names, warn
from ..._core.log import logger
from ..._core.types import Seed
from ...io import signature_unit
from ...methods.deconvolution import cibersort
from .._shared import inputs
from .._shared.samples import GeneView, Samples, Slots
from ._donors import calibrate
from ._fractions import report_fits
from ._mixtures import checked_signature, fingerprint, share_genes
from ._model import OPTIONS, FractionModel

MIN_MIXTURES = 20


@shared_parameters
def deconvolve(
    adata: AnnData,
    signature: pd.DataFrame,
    *,
    method: cibersort.Method = "svr",
    solver: Literal["exact", "libsvm"] = "exact",
    n_perm: int = 0,
    n_boot: int = 0,
    absolute: bool = False,
    batch_correction: bool = False,
    min_coverage: float = 0.5,
    layer: str | None = None,
    mask_obs: obs.Mask = None,
    key_added: str | None = None,
    rng: Seed = 0,
    copy: bool = False,
) -> AnnData | None:
    r"""Estimate each sample's cell-type fractions, by default with CIBERSORT's ν-support vector regression.

    Counts and CPM are first brought to the signature's unit: unless that is CPM, they are divided by gene length.

    A sample's linear expression :math:`y` is modelled as a mixture of the signature's cell types :math:`S`, with
    fractions :math:`f` that are not negative and sum to 1:

    .. math:: y_i \approx \sum_k S_{ik} f_k

    See :doc:`/methods/deconvolution` for the method.

    Parameters
    ----------
    adata
        {adata}
    signature
        Linear values, genes × cell types.
    method
        ``"svr"``; ``"weighted"``, which fits relative errors and errs least on most known mixtures; or ``"nnls"``,
        ``"robust"`` (Huber's) or ``"lts"`` (least trimmed squares).
    solver
        ``"exact"`` finds the optimum. ``"libsvm"`` stops early, where CIBERSORTx stops, and so gives its digits.
    n_perm
        Random mixtures to draw for the p-value of the fit.
    n_boot
        Mixtures to simulate from each held-out donor, at least 20, for 95% intervals in ``obsm["fractions_low"]`` and
        ``["fractions_high"]``. Only a signature straight from :func:`build_signature` knows its donors; any other
        gets a warning, and no intervals.
    absolute
        Also write ``obsm["fractions_absolute"]``: the fractions times the amount of the signature's cells in the
        sample. They add up to less than 1 where other cells are present, if the samples and the signature share a unit.
    batch_correction
        First adjust each gene for the difference between the samples' platform and the signature's. Needs 10 samples.
    min_coverage
        Refuse if a smaller share of the signature's genes is measured.
    layer
        {layer}
    mask_obs
        {mask_obs}
    key_added
        {key_added}
    rng
        {rng}
    copy
        {copy}

    Returns
    -------
    Writes ``obsm["fractions"]``; ``obs["fractions_r"]``, ``["fractions_rmse"]`` and, with permutations,
    ``["fractions_p"]``; and ``uns["deconvolve"]``, with the signature and the genes that were missing.
    ``obs["fractions_reliable"]`` is False, with a warning, where the rank correlation of the sample with its fit,
    ``obs["fractions_rank_r"]``, is under 0.5.

    See Also
    --------
    composition : A built-in model of a whole marrow.
    build_signature : Make a signature from sorted or single cells.
    score : LSCA, from HemLin9 fractions.
    pl.fractions : Plot the fractions.

    References
    ----------
    - Newman et al. 2015, Nat Methods. https://doi.org/10.1038/nmeth.3337
    - Han et al. 2024, Front Cell Dev Biol. https://doi.org/10.3389/fcell.2024.1345660

    Examples
    --------
    >>> adata = aml.datasets.simulate_cohort(20)
    >>> aml.tl.deconvolve(adata, aml.datasets.simulate_signature())
    >>> bool((adata.obsm["fractions"] - adata.obsm["true_fractions"]).abs().mean().max() < 0.05)
    True
    """
    check_anndata(adata)
    check_type("signature", signature, pd.DataFrame, "a table, as from aml.io.read_signature(path)")
    check_counts(n_perm=n_perm, n_boot=n_boot)
    check_numbers(min_coverage=min_coverage)
    check_flags(absolute=absolute, batch_correction=batch_correction)
    check_choice("method", method, cibersort.METHODS)
    check_choice("solver", solver, ("exact", "libsvm"))
    check_range("n_perm", n_perm, 0, 100_000)
    check_range("n_boot", n_boot, 0, 10_000)
    adata = store.target(adata, copy)
    rows = obs.mask(adata, mask_obs)
    source = inputs.expression(adata, layer)
    signature = checked_signature(signature)
    shared = share_genes(adata, source, signature, min_coverage)
    logger.info(
        "Deconvolving on %d of the signature's %d genes; unit conversion: %s.",
        len(shared.signature),
        len(signature),
        shared.conversion,
    )
    matrix = shared.signature.to_numpy()
    factors = shared.factors
    random = np.random.default_rng(rng)
    if batch_correction:
        check_range("For batch correction, the number of samples", rows.sum(), 10)
        factors = factors * cibersort.platform_factors(matrix, source.values("linear", shared.columns, rows) * factors)
    null = np.empty(0)
    if n_perm:
        mixtures = source.values("linear", shared.columns, rows) * factors
        null = np.sort(cibersort.null_correlations(matrix, mixtures, n_perm, random, method=method, solver=solver))
    params: dict[str, Any] = {
        "method": method,
        "solver": solver,
        "n_perm": n_perm,
        "n_boot": n_boot,
        "absolute": absolute,
        "batch_correction": batch_correction,
        "rng": rng,
        "min_coverage": min_coverage,
        "n_genes": len(matrix),
        "aliases": bool(signature.attrs.get("aliases")),
        "conversion": shared.conversion,
        "signature_unit": signature_unit(signature),
        "signature_fingerprint": fingerprint(signature),
    }
    calibration = None
    if n_boot:
        calibration = calibrate(signature, shared.signature, method, max(n_boot, MIN_MIXTURES), random)
    model = FractionModel(
        name=key_added or "fractions",
        genes=GeneView("linear", shared.columns),
        signature=shared.signature,
        factors=factors,
        null=null,
        calibration=calibration,
        **{name: params[name] for name in OPTIONS},
    )
    slots = model.transform(Samples(adata, source, rows))
    report_fits(adata.obs_names, rows, slots, model.keys, "the signature")
    model = _without_idle_intervals(model, slots)
    inputs.save(
        adata,
        source,
        key_added or "deconvolve",
        "deconvolve",
        params,
        **slots,
        name=model.name,
        signature=signature,
        model=pd.DataFrame({"factor": factors}, shared.signature.index),
        missing_genes=shared.missing,
        null=null,
        calibration=None if model.calibration is None else asdict(model.calibration),
    )
    return adata if copy else None


def _without_idle_intervals(model: FractionModel, slots: Slots) -> FractionModel:
    """Name the samples that get no interval. If none gets one, the tables of intervals go too."""
    if model.calibration is None:
        return model
    tables = slots["obsm"]
    fitted = tables[model.name].iloc[:, 0].notna()
    without = fitted & tables[model.keys.of("low")].iloc[:, 0].isna()
    if without.any():
        warn(
            f"{without.sum()} of {fitted.sum()} samples have no intervals ({format_names(fitted.index[without])}). "
            "They lie much further from the signature than its held-out donors, on whom the errors were measured. "
            "Are they from another platform, or were the donors only technical replicates?"
        )
    if without.sum() < fitted.sum():
        return model
    del tables[model.keys.of("low")], tables[model.keys.of("high")]
    return replace(model, calibration=None)
