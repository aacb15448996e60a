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
    r"""Score gene sets in each sample by FAIME, from the ranks of that sample's genes.

    A gene of rank :math:`r` among :math:`n`, counted from the lowest, has the weight

    .. math:: w = r \exp(\alpha (r / n - 1))

    A set's score is the mean weight of its genes, less the mean weight of all the others. See :doc:`/methods/gene_sets`
    for the method.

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

    See Also
    --------
    gsva : Scores relative to the cohort.
    ssgsea : Another score from each sample's ranks.
    dnm : Find modules among the scores.

    References
    ----------
    - Yang et al. 2015, BMC Bioinformatics. https://doi.org/10.1186/s12859-015-0510-7
    - Yang et al. 2012, PLoS Comput Biol. https://doi.org/10.1371/journal.pcbi.1002350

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
    """Score gene sets by GSVA, as R's GSVA 1.46 does. A sample's scores depend on the other samples.

    Each gene's value becomes its smoothed quantile among the samples. A running sum, as in GSEA, then walks down each
    sample's genes in that order. The score is the sum's maximum plus its minimum. See :doc:`/methods/gene_sets` for the
    method.

    Parameters
    ----------
    adata
        {adata}
    gene_sets
        {gene_sets}
    kcdf
        ``"gaussian"`` or ``"none"`` on log expression; ``"poisson"`` on raw counts. ``"binned"`` is the Gaussian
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

    See Also
    --------
    faime : Scores that need no other sample.
    ssgsea : The same walk on each sample's own ranks.
    differential : Compare the scores between groups.

    References
    ----------
    - Hänzelmann et al. 2013, BMC Bioinformatics. https://doi.org/10.1186/1471-2105-14-7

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
    r"""Score gene sets in each sample by ssGSEA, as R's GSVA 1.46 does.

    A running sum, as in GSEA, walks down each sample's genes from the most expressed. A gene of rank :math:`r` in the
    set has the weight :math:`r^\alpha`, and the score is the total of the running sum over all the genes. See
    :doc:`/methods/gene_sets` for the method.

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

    See Also
    --------
    gsva : Scores relative to the cohort.
    faime : Another score from each sample's ranks.

    References
    ----------
    - Barbie et al. 2009, Nature. https://doi.org/10.1038/nature08460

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
