"""The hierarchy of any network, and of each patient's."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core import store
from ..._core.arguments import as_list, check_anndata, check_flags, check_type
from ..._core.docstrings import shared_parameters
from ..._core.errors import InputError, check_choice, format_names, warn
from ..._core.log import logger
from ..._core.types import Array
from ..._scale import Expression
from ...datasets import bullinger_genes
from ...methods.networks import cohort, hierarchy
from ...pp import Match, match, translate
from .._shared import inputs
from .._shared.samples import GeneView, Samples
from ._adjacency import check_size, checked
from ._model import HierarchyModel, measure, slots_of

MIN_NODES = 4
MAX_COHORT = 10_000


def ccc(adjacency: Any, *, degree_only: bool = False) -> float:
    """The cophenetic correlation of a network: how like a tree its commute-time distances are.

    The distance between two nodes is the square root of their commute time. The result is Pearson's correlation of
    those distances with the heights at which the nodes join in an average-linkage tree. See :doc:`/methods/hierarchy`
    for the method.

    Parameters
    ----------
    adjacency
        A symmetric matrix of non-negative weights. Its diagonal is ignored.
    degree_only
        Give the CCC that the degrees alone imply, which on a dense network is nearly the same.

    See Also
    --------
    commute_times : The distances, squared.
    group_ccc : The CCC of each group's network.
    sample_ccc : The CCC of each patient's network.

    References
    ----------
    - Tripathi and Deem 2015, Phys Biol. https://doi.org/10.1088/1478-3975/12/1/016016

    Examples
    --------
    >>> round(aml.tl.ccc([[0, 9, 1, 1], [9, 0, 1, 1], [1, 1, 0, 9], [1, 1, 9, 0]]), 6)
    1.0
    """
    check_flags(degree_only=degree_only)
    matrix = checked(adjacency)
    value = hierarchy.cophenetic_correlation(
        (hierarchy.degree_distances if degree_only else hierarchy.distances)(matrix)
    )
    if np.isnan(value):
        raise InputError("All the network's distances are equal, so their correlation is not defined.")
    return value


def commute_times(adjacency: Any) -> Array:
    """The expected number of steps of a random walk from each node to each other, and back.

    With :math:`V` the sum of all the nodes' degrees, and :math:`M` the pseudoinverse of the graph Laplacian, that is

    .. math:: V (M_{ii} + M_{jj} - 2 M_{ij})

    See :doc:`/methods/hierarchy` for the method.

    Parameters
    ----------
    adjacency
        A symmetric matrix of non-negative weights. Its diagonal is ignored.

    See Also
    --------
    ccc : How like a tree these distances are.

    References
    ----------
    - Tripathi and Deem 2015, Phys Biol. https://doi.org/10.1088/1478-3975/12/1/016016

    Examples
    --------
    >>> aml.tl.commute_times([[0, 1, 0], [1, 0, 1], [0, 1, 0]])[0].round(6)
    array([0., 4., 8.])
    """
    return hierarchy.distances(checked(adjacency)) ** 2


def find_nodes(adata: AnnData, genes: Sequence[str] | None) -> tuple[Match, pd.Index]:
    """The listed genes that are measured. Several probes of one gene make one node."""
    wanted = bullinger_genes() if genes is None else as_list(genes)
    check_size(len(wanted))
    found = match(adata, wanted, what="the network", min_share=0.5, aliases=genes is None)
    if found.missing:
        (logger.info if genes is None else warn)(
            f"{len(found.missing)} of the network's genes are not measured: {format_names(found.missing)}."
        )
    return found, pd.Index([wanted[i] for i in found.found])


def usable_nodes(values: Array, names: pd.Index) -> Array:
    usable = inputs.varying_genes(values, names)
    if (constant := np.ptp(values, axis=0) == 0).any():
        warn(f"The constant genes {format_names(names[constant])} are left out of the network.")
    if usable.sum() < MIN_NODES:
        raise InputError(f"A network needs at least {MIN_NODES} genes that vary; there are {usable.sum()}.")
    return usable


@shared_parameters
def sample_ccc(
    adata: AnnData,
    genes: Sequence[str] | None = None,
    *,
    tissues: pd.DataFrame | None = None,
    tissue_scale: Literal["linear", "log", "logratio"] | None = None,
    allow_scale_mismatch: bool = False,
    layer: str | None = None,
    mask_obs: obs.Mask = None,
    key_added: str = "ccc",
    copy: bool = False,
) -> AnnData | None:
    r"""The hierarchy of each patient's own network of genes, from log expression.

    Let :math:`d_{im}` be the squared difference in gene :math:`i` between the patient and the cohort's patient
    :math:`m`. Two genes are linked by :math:`\sum_m |d_{im} - d_{jm}|` (the paper's Eq. 2). With
    ``tissues``, :math:`m` runs over those, and the link is :math:`\sum_m d_{im}
    d_{jm}` (Eq. 3). The result is that network's :func:`ccc`. See :doc:`/methods/hierarchy` for the method.

    Parameters
    ----------
    adata
        {adata}
    genes
        The nodes; by default :func:`datasets.bullinger_genes`.
    tissues
        Genes × normal tissues, for Eq. 3. Without it, the links compare the patient with the cohort (Eq. 2).
    tissue_scale
        ``"linear"``, ``"log"`` or ``"logratio"``. By default values over 100 are linear, and others log.
    allow_scale_mismatch
        Take the tissues as they are, although they are on another scale or unit than the samples, as the paper does.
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
    Writes ``obs["ccc"]`` and ``obs["ccc_degree_only"]``.

    See Also
    --------
    group_ccc : The hierarchy of each group's network.
    roc : How well the result tells two groups apart.

    References
    ----------
    - Tripathi and Deem 2015, Phys Biol. https://doi.org/10.1088/1478-3975/12/1/016016

    Examples
    --------
    >>> adata = aml.datasets.simulate_cohort(20)
    >>> aml.tl.sample_ccc(adata, adata.var_names[300:360])
    >>> bool(adata.obs["ccc"].corr(adata.obs["ccc_degree_only"]) > 0.95)
    True
    """
    check_anndata(adata)
    check_type("tissues", tissues, pd.DataFrame | None, "a table, as from aml.io.read_signature(path)")
    check_choice("tissue_scale", tissue_scale, (None, "linear", "log", "logratio"))
    check_flags(allow_scale_mismatch=allow_scale_mismatch)
    adata = store.target(adata, copy)
    found, names = find_nodes(adata, genes)
    source = inputs.expression(adata, layer)
    rows = obs.mask(adata, mask_obs) & (source.record.totals > 0)
    values = source.values("log", found.columns, rows)
    columns = found.columns
    if tissues is not None:
        tissues = _tissue_rows(tissues, names, source, tissue_scale, allow_scale_mismatch)
        shared = names.isin(tissues.index)
        values = values[:, shared]
        columns = columns.subset(shared)
        names = tissues.index
    complete = ~np.isnan(values).any(axis=1)
    if complete.mean() >= 0.5:  # a few incomplete samples lose their result; otherwise the incomplete genes go
        values, rows[rows] = values[complete], complete
    if tissues is None and not 3 <= len(values) <= MAX_COHORT:
        raise InputError(
            f"Eq. 2 compares each patient with the cohort, and takes 3 to {MAX_COHORT:,} patients; there are "
            f"{len(values):,}."
        )
    usable = usable_nodes(values if tissues is None else np.vstack([values, tissues.T]), names)
    if tissues is None:
        measures = measure(cohort.networks(values[:, usable].T), len(values))
        slots = slots_of(key_added, inputs.spread(measures, rows))
    else:
        nodes = GeneView("log", columns.subset(usable))
        model = HierarchyModel(name=key_added, genes=nodes, others=tissues.to_numpy()[usable])
        slots = model.transform(Samples(adata, source, rows))
    wanted = obs.mask(adata, mask_obs)
    inputs.report_missing(
        adata.obs_names[wanted],
        np.isnan(slots["obs"][key_added][wanted]),
        "CCC",
        "is empty or incomplete, or has a disconnected network",
    )
    params = {
        "equation": 2 if tissues is None else 3,
        "genes": names[usable],
        "allow_scale_mismatch": allow_scale_mismatch,
        "rows": adata.obs_names[rows],
    }
    inputs.save(
        adata,
        source,
        "sample_ccc" if key_added == "ccc" else key_added,
        "sample_ccc",
        params,
        **slots,
        name=key_added,
        missing_genes=found.missing,
        tissues=None if tissues is None else tissues[usable],
    )
    return adata if copy else None


def _tissue_rows(
    tissues: pd.DataFrame, names: pd.Index, source: Expression, scale: str | None, allow_mismatch: bool
) -> pd.DataFrame:
    """The tissues' rows for these genes, on the scale of the samples' log view."""
    if not isinstance(tissues, pd.DataFrame) or any(dtype.kind not in "fiu" for dtype in tissues.dtypes):
        raise InputError("tissues must be a genes × tissues DataFrame of numbers, with the genes as its index.")
    scale = scale or ("linear" if tissues.max(axis=None) > 100 else "log")
    own = "linear" if source.scale in ("counts", "linear") else "logratio" if source.scale == "logratio" else "log"
    units = (tissues.attrs.get("unit"), source.linear_unit)
    matched = own == scale and (None in units or units[0] == units[1])
    if not (matched or allow_mismatch):
        raise InputError(
            f"Scale mismatch: the samples are {source.scale} ({units[1] or 'unit unknown'}) and the tissues {scale} "
            f"({units[0] or 'unit unknown'}), "
            "so their differences mean nothing. Bring them to one scale and unit, or pass allow_scale_mismatch=True."
        )
    table = tissues.dropna().groupby(level=0).mean()
    current = dict(zip(translate(table.index.tolist()), table.index, strict=True))
    rows = {
        name: name if name in table.index else current.get(new)
        for name, new in zip(names, translate(names.tolist()), strict=True)
    }
    rows = {name: row for name, row in rows.items() if row is not None}
    if len(rows) < len(names) / 2:
        raise InputError(
            f"The tissues have only {len(rows)} of the {len(names)} genes. They have {format_names(tissues.index)}; "
            f"the network has {format_names(names)}."
        )
    logger.info("%d of the %d genes are in the tissue table.", len(rows), len(names))
    table = table.loc[list(rows.values())].set_axis(list(rows))
    return np.log2(table + 1) if matched and scale == "linear" else table


def node_values(adata: AnnData, call: Mapping[str, Any]) -> pd.DataFrame:
    """The samples × genes from which a stored call made its networks."""
    params = call["params"]
    rows, genes = adata.obs_names.isin(params["rows"]), list(params["genes"])
    columns = match(adata, genes, what="the network", min_share=1, aliases=True).columns
    return pd.DataFrame(
        Expression(adata, params.get("layer")).values("log", columns, rows), adata.obs_names[rows], genes
    )
