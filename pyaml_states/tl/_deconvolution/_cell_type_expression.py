import numpy as np
import pandas as pd
from anndata import AnnData

from ... import _scale as scales
from ..._clinical import obs
from ..._core import store
from ..._core.arguments import check_anndata, check_type
from ..._core.blocks import check_size
from ..._core.docstrings import shared_parameters
from ..._core.errors import InputError, format_names, warn
from ..._core.labels import storable
from ..._core.log import track
from ..._core.types import Array
from ...methods.deconvolution import cell_profiles
from .._shared import inputs
from ._mixtures import checked_signature, share_genes

MIN_FRACTION = 0.01
MAX_ERROR = 0.5
MIN_RECOVERED = 0.1


@shared_parameters
def cell_type_expression(
    adata: AnnData,
    signature: pd.DataFrame,
    *,
    use: str | None = None,
    layer: str | None = None,
    mask_obs: obs.Mask = None,
) -> AnnData:
    r"""Estimate each cell type's expression of every gene, in the cohort and in each sample.

    The model is that of TCA (Rahmani et al. 2019) with priors; it is not CIBERSORTx's high-resolution mode. A sample's
    deviation from the cohort is shared out among its cell types, so a difference between groups that shows in one
    type's layer need not arise in that type.

    A gene's bulk level is :math:`\sum_k f_k z_k` plus noise, where :math:`f_k` is the fraction of type :math:`k`. The
    estimate of the type's own level :math:`z_k` is its conditional mean, given the bulk level. See
    :doc:`/methods/deconvolution` for the method.

    Parameters
    ----------
    adata
        {adata}
    signature
        Linear values, genes × cell types.
    use
        The ``obsm`` table of fractions. By default they are estimated from the signature.
    layer
        {layer}
    mask_obs
        {mask_obs}

    Returns
    -------
    A new AnnData: the linear bulk values in ``X``, and a layer per cell type in the same unit, ready for ``layer=`` of
    any tool. ``varm["profile"]`` has the cohort's means. ``varm["reliable"]`` marks the genes whose mean is known to
    50% and whose variation between samples can be recovered to 10% or more; keep to those.

    See Also
    --------
    deconvolve : Estimate the fractions.
    gsva : Score gene sets in one type's layer.

    References
    ----------
    - Rahmani et al. 2019, Nat Commun. https://doi.org/10.1038/s41467-019-11052-9
    - Wang et al. 2021, Genome Res. https://doi.org/10.1101/gr.268722.120

    Examples
    --------
    >>> cells = aml.tl.cell_type_expression(aml.datasets.simulate_cohort(), aml.datasets.simulate_signature())
    >>> cells.varm["profile"].loc["SIM0001"].idxmax()
    'stem'
    """
    check_anndata(adata)
    check_type("signature", signature, pd.DataFrame, "a table, as from aml.io.read_signature(path)")
    inputs.require_distinct_genes(adata)
    source = inputs.expression(adata, layer)
    signature = checked_signature(signature)
    rows = obs.mask(adata, mask_obs)
    types = signature.columns
    shared = share_genes(adata, source, signature, 0.5)
    check_size(rows.sum(), adata.n_vars * (len(types) + 1))
    fractions = shared.fractions(source) if use is None else _given_fractions(adata, use, types)
    inputs.report_missing(
        adata.obs_names[rows], np.isnan(fractions[rows, 0]), "fractions", "is empty or incomplete, and is left out"
    )
    rows = rows & ~np.isnan(fractions).any(axis=1)
    if rows.sum() < 2 * len(types) + 2:
        raise InputError(f"{len(types)} cell types need at least {2 * len(types) + 2} samples; there are {rows.sum()}.")
    values = source.values("linear", rows=rows)
    fractions = fractions[rows]
    if (rare := fractions.mean(axis=0) < MIN_FRACTION).any():
        warn(
            f"{format_names(types[rare])} make up under {MIN_FRACTION:.0%} of the cohort, so their expression is a "
            "guess; none of it is marked reliable."
        )
    pattern = np.full((adata.n_vars, len(types)), np.nan)
    pattern[shared.columns.source] = shared.signature.to_numpy()[shared.columns.target]
    usable = inputs.varying_genes(values, adata.var_names)
    found = cell_profiles.estimate(values[:, usable], fractions, pattern[usable])
    result = AnnData(
        values,
        obs=adata.obs[rows].copy(),
        var=adata.var.copy(),
        obsm={"fractions": store.plain(pd.DataFrame(fractions, adata.obs_names[rows], types))},
    )
    means = np.repeat(values.mean(axis=0)[:, None], len(types), axis=1)
    recovered = np.zeros(pattern.shape)
    means[usable] = found.means
    for k, name in enumerate(track(types, "Expression by cell type")):
        own = values.copy()
        own[:, usable], recovered[usable, k] = cell_profiles.per_sample(values[:, usable], fractions, found, k)
        result.layers[storable(name, always=True)] = own
    reliable = (inputs.spread(found.relative_error, usable) <= MAX_ERROR) & (recovered >= MIN_RECOVERED) & ~rare
    tables = {
        name: pd.DataFrame(table, adata.var_names, types)
        for name, table in {"profile": means, "reliable": reliable, "recovered": recovered}.items()
    }
    result.uns.update({key: adata.uns[key] for key in (store.PACKAGE_KEY, "map_genes") if key in adata.uns})
    store.save(
        result, "cell_type_expression", "cell_type_expression", {"use": use, "variation": found.variation}, varm=tables
    )
    for name in {None, *result.layers}:
        scales.save(
            result,
            name,
            scales.declare(result, name, "linear", source.linear_unit, reason=scales.PER_MILLION),
        )
    return result


def _given_fractions(adata: AnnData, use: str, types: pd.Index) -> Array:
    table = obs.table(adata, use)
    if set(types) != set(table.columns):
        raise InputError(
            f"obsm[{use!r}] has the cell types {format_names(table.columns)}, but the signature has "
            f"{format_names(types)}."
        )
    fractions = table[types].to_numpy(float)
    if (fractions < -1e-9).any() or (fractions.sum(axis=1) > 1.05).any():
        raise InputError(
            f"obsm[{use!r}] must hold fractions that add up to 1, but its values are negative or add up to more. "
            "Are they percentages, or absolute scores?"
        )
    return fractions
