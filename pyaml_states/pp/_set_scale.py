from anndata import AnnData

from .._core import scale as scales


def set_scale(adata: AnnData, scale: str, *, unit: str | None = None, layer: str | None = None) -> None:
    """Declare what the expression values are, so that each tool can convert them exactly.

    Parameters
    ----------
    scale
        ``"counts"``, ``"linear"``, ``"log2"``, ``"log2p1"`` (log2 of x + 1), ``"log1p"`` (natural log of x + 1) or
        ``"logratio"``. A declaration that the values contradict is refused.
    unit
        ``"tpm"``, ``"fpkm"``, ``"cpm"`` or ``"intensity"``: what the values were before any logarithm.

    Returns
    -------
    Writes ``expression_scale`` in ``uns``, ``obsm`` (library sizes) and ``varm`` (each gene's range, which shows later
    whether the values have changed).

    Examples
    --------
    >>> adata = aml.datasets.simulate_cohort(20)
    >>> aml.pp.set_scale(adata, "counts")
    >>> adata.uns["expression_scale"]["X"]["scale"]
    'counts'
    """
    scales.save(adata, layer, scales.declare(adata, layer, scale, unit))
