"""An order of samples, where there is no time series."""

import pandas as pd
from anndata import AnnData

from ..._core import store
from ..._core.arguments import check_anndata
from ..._core.docstrings import shared_parameters
from ..._core.errors import InputError
from ...pp import match
from .._shared import inputs


@shared_parameters
def pseudotime(
    adata: AnnData, marker: str = "KIT", *, layer: str | None = None, key_added: str = "pseudotime", copy: bool = False
) -> AnnData | None:
    """Order the samples by a marker gene, as Uechi et al. do with KIT. This is an order, and never a time.

    A sample whose marker has the rank :math:`r` among :math:`n` gets :math:`(r - 1) / (n - 1)`. See
    :doc:`/methods/transition` for the method.

    Parameters
    ----------
    adata
        {adata}
    marker
        The gene whose expression gives the order.
    layer
        {layer}
    key_added
        {key_added}
    copy
        {copy}

    Returns
    -------
    Writes ``obs["pseudotime"]``: the marker's rank, from 0 to 1.

    See Also
    --------
    fit_dynamics : Real times, from a time series.
    pl.density : Plot the states along the order.

    References
    ----------
    - Uechi et al. 2024, npj Syst Biol Appl. https://doi.org/10.1038/s41540-024-00352-6

    Examples
    --------
    >>> adata = aml.datasets.simulate_cohort(20)
    >>> aml.tl.pseudotime(adata, "SIM0301")
    >>> adata.obs["pseudotime"].agg(["min", "max"]).tolist()
    [0.0, 1.0]
    """
    check_anndata(adata)
    adata = store.target(adata, copy)
    source = inputs.expression(adata, layer)
    ranks = pd.Series(
        source.values("log", match(adata, [marker], what="the marker", min_share=1, aliases=True).columns)[:, 0]
    ).rank()
    if ranks.nunique() < 2:
        raise InputError(f"The marker {marker!r} is constant, so it gives no order.")
    inputs.save(
        adata,
        source,
        key_added,
        "pseudotime",
        {"gene": marker},
        obs={key_added: ((ranks - 1) / (ranks.count() - 1)).to_numpy()},
    )
    return adata if copy else None
