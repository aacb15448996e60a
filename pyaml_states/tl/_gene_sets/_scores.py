from collections.abc import Sequence
from typing import Literal

from anndata import AnnData

from ..._clinical import obs
from ..._core.arguments import ENGINES, as_list, check_anndata, check_counts, check_flags
from ..._core.docstrings import shared_parameters
from ..._core.errors import check_choice, check_range
from .._shared.sets import GeneSets
from ._runner import run


@shared_parameters
def faime(
    adata: AnnData,
    gene_sets: GeneSets,
    *,
    alpha: float = 5,
    normalize: bool = True,
    min_size: int = 5,
    max_size: int | None = None,
    exclude: Sequence[str] = (),
    layer: str | None = None,
    mask_obs: obs.Mask = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """FAIME.α (Yang et al. 2015): per sample, the mean of r·exp(α(r/n − 1)) over a set's genes, less that over the
    rest.

    Parameters
    ----------
    adata
        {adata}
    gene_sets
        A dict of lists, a GMT file, or decoupler's table of ``source`` and ``target``.
    alpha
        How strongly the highest ranks are favoured; 0 weights genes by their plain rank.
    normalize
        z-score each sample across the sets. A score then depends on the whole collection.
    min_size, max_size
        Sets with fewer or more measured genes are left out.
    exclude
        Genes to treat as not measured, such as those of the sex chromosomes.
    layer
        {layer}
    mask_obs
        {mask_obs}
    key_added
        {key_added}
    copy
        {copy}

    Returns
    -------
    Writes ``obsm["faime"]``, and each set's ``coverage`` in ``uns["faime"]``. :func:`get.gene_sets` gives the genes
    used.

    Examples
    --------
    >>> adata = aml.datasets.simulate_cohort(20)
    >>> aml.tl.faime(adata, aml.datasets.simulate_gene_sets())
    >>> adata.obsm["faime"].shape
    (20, 200)
    """
    check_anndata(adata)
    check_counts(min_size=min_size, max_size=max_size)
    check_flags(normalize=normalize)
    exclude = as_list(exclude)
    check_range("alpha", alpha, 0, 100)
    params = {
        "alpha": alpha,
        "normalize": normalize,
        "min_size": min_size,
        "max_size": max_size,
        "exclude": exclude,
        "layer": layer,
    }
    return run(adata, "faime", gene_sets, params, mask_obs, key_added, copy)


@shared_parameters
def gsva(
    adata: AnnData,
    gene_sets: GeneSets,
    *,
    kcdf: Literal["gaussian", "binned", "poisson", "none"] | None = "gaussian",
    tau: float = 1,
    max_diff: bool = True,
    abs_ranking: bool = False,
    min_size: int = 5,
    max_size: int | None = None,
    exclude: Sequence[str] = (),
    engine: Literal["native", "r"] = "native",
    layer: str | None = None,
    mask_obs: obs.Mask = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """GSVA (Hänzelmann et al. 2013), as R's GSVA 1.46 computes it. A sample's scores depend on the other samples.

    Parameters
    ----------
    adata
        {adata}
    gene_sets
        {gene_sets}
    kcdf
        ``"gaussian"`` or ``"none"`` on the log view; ``"poisson"`` on raw counts. ``"binned"`` is the Gaussian
        kernel summed on a grid: its time grows with the samples and not with their square, and with 10,000 genes or
        more its scores are within 0.001 of the exact ones. R has no such kernel, and uses the exact one.
    tau, max_diff, abs_ranking
        R's ``tau``, ``maxDiff`` and ``absRanking``.
    min_size
        {min_size}
    max_size
        {max_size}
    exclude
        Genes to treat as not measured, such as those of the sex chromosomes.
    engine
        {engine}
    layer
        {layer}
    mask_obs
        {mask_obs}
    key_added
        {key_added}
    copy
        {copy}

    Returns
    -------
    Writes ``obsm["gsva"]`` and ``uns["gsva"]``. Constant genes are left out.

    Examples
    --------
    >>> adata = aml.datasets.simulate_cohort(20)
    >>> aml.tl.gsva(adata, aml.datasets.simulate_gene_sets())
    >>> bool(adata.obsm["gsva"]["SIMULATED_DISEASE_UP"].corr(adata.obs["true_x"]) > 0.9)
    True
    """
    check_anndata(adata)
    check_choice("engine", engine, ENGINES)
    check_counts(min_size=min_size, max_size=max_size)
    check_flags(max_diff=max_diff, abs_ranking=abs_ranking)
    exclude = as_list(exclude)
    check_choice("kcdf", str(kcdf).lower(), ("gaussian", "binned", "poisson", "none"))
    check_range("tau", tau, 0, 20)
    params = {
        "kcdf": str(kcdf).lower(),
        "tau": tau,
        "max_diff": max_diff,
        "abs_ranking": abs_ranking,
        "min_size": min_size,
        "max_size": max_size,
        "exclude": exclude,
        "engine": engine,
        "layer": layer,
    }
    return run(adata, "gsva", gene_sets, params, mask_obs, key_added, copy)


@shared_parameters
def ssgsea(
    adata: AnnData,
    gene_sets: GeneSets,
    *,
    alpha: float = 0.25,
    normalize: bool = True,
    min_size: int = 5,
    max_size: int | None = None,
    exclude: Sequence[str] = (),
    engine: Literal["native", "r"] = "native",
    layer: str | None = None,
    mask_obs: obs.Mask = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """ssGSEA (Barbie et al. 2009), as R's GSVA 1.46 computes it.

    Parameters
    ----------
    adata
        {adata}
    gene_sets
        {gene_sets}
    alpha
        The power of the ranks that weights the genes.
    normalize
        Divide by the range of all the scores, which makes them depend on the other samples.
    min_size
        {min_size}
    max_size
        {max_size}
    exclude
        Genes to treat as not measured, such as those of the sex chromosomes.
    engine
        {engine}
    layer
        {layer}
    mask_obs
        {mask_obs}
    key_added
        {key_added}
    copy
        {copy}

    Returns
    -------
    Writes ``obsm["ssgsea"]`` and ``uns["ssgsea"]``.

    Examples
    --------
    >>> adata = aml.datasets.simulate_cohort(20)
    >>> aml.tl.ssgsea(adata, aml.datasets.simulate_gene_sets())
    >>> bool(adata.obsm["ssgsea"]["SIMULATED_DISEASE_UP"].corr(adata.obs["true_x"]) > 0.9)
    True
    """
    check_anndata(adata)
    check_choice("engine", engine, ENGINES)
    check_counts(min_size=min_size, max_size=max_size)
    check_flags(normalize=normalize)
    exclude = as_list(exclude)
    check_range("alpha", alpha, 0, 20)
    params = {
        "alpha": alpha,
        "normalize": normalize,
        "min_size": min_size,
        "max_size": max_size,
        "exclude": exclude,
        "engine": engine,
        "layer": layer,
    }
    return run(adata, "ssgsea", gene_sets, params, mask_obs, key_added, copy)
