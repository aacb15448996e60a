from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from ..._clinical import obs
from ..._core import store
from ..._core.arguments import check_anndata, check_counts, check_numbers
from ..._core.docstrings import shared_parameters
from ..._core.errors import check_range, warn
from ..._core.labels import named_test
from ..._core.types import Array, Seed
from ...methods.stats import q_values
from ...methods.transition.pathways import pointing
from ...methods.transition.separation import shuffles
from .._shared import inputs
from .._shared.sets import GeneSets, Sets, flags, resolve
from ._state_models import StateKeys


@shared_parameters
def eigengenes(adata: AnnData, *, max_angle: float = 30) -> pd.DataFrame:
    """Each gene as the vector of its loadings in the state space. This stores nothing.

    A gene's coordinates are its loadings on the disease axis and on the largest other component. See
    :doc:`/methods/transition` for the method.

    Parameters
    ----------
    adata
        {adata}
    max_angle
        The largest angle of an eigengene from the direction of disease, in degrees.

    Returns
    -------
    A row per gene: ``other`` and ``disease``; ``angle``, in degrees from the direction of disease; and ``eigengene``,
    for an angle of at most ``max_angle``.

    See Also
    --------
    pathway_vectors : Sum the vectors over gene sets.
    pl.eigengenes : Plot them.

    References
    ----------
    - Rockne et al. 2020, Cancer Res. https://doi.org/10.1158/0008-5472.CAN-20-0354

    Examples
    --------
    >>> adata = aml.datasets.simulate_cohort(60)
    >>> aml.tl.state_space(adata, "group", control="healthy")
    >>> bool(aml.tl.eigengenes(adata).loc["SIM0301", "eigengene"])
    True
    """
    check_numbers(max_angle=max_angle)
    keys = StateKeys(store.result(adata, "state_space")["name"])
    table = _with_angle(adata.varm[keys.loadings].rename_axis("gene"))
    return table.assign(eigengene=table["angle"] <= max_angle)


@shared_parameters
def pathway_vectors(
    adata: AnnData,
    gene_sets: GeneSets,
    *,
    genes: Iterable[str] | None = None,
    min_size: int = 5,
    n_perm: int = 999,
    key_added: str = "pathway_vectors",
    rng: Seed = 0,
) -> pd.DataFrame:
    r"""Each pathway as the sum of its genes' vectors in the state space, and again of its differential genes' alone.

    A set's ``disease`` coordinate is :math:`\sum_{i \in S}
    w_i`, the sum of its genes' loadings on the disease axis. See :doc:`/methods/transition` for the method.

    Parameters
    ----------
    adata
        {adata}
    gene_sets
        {gene_sets}
    genes
        The differential genes. By default those of any event of :func:`state_events`, if that has been run.
    min_size
        {min_size}
    n_perm
        Shuffles of the labels among the subjects, for the test. 0 skips it.
    key_added
        {key_added}
    rng
        {rng}

    Returns
    -------
    A row per pathway, from the most towards disease: ``n_genes``, ``other``, ``disease`` and ``angle``; and with
    differential genes, the same four for those, starting with ``differential_``. ``p_value`` asks whether the set both
    leans along the axis more than other genes do (by the z in ``statistic``) and follows the groups. ``q_value``
    controls the false discovery rate over the sets, and ``p_corrected`` the chance of any false one.

    See Also
    --------
    eigengenes : The genes' own vectors.
    enrich : Test gene sets in any comparison.
    pl.pathway_vectors : Plot the vectors.

    References
    ----------
    - Rockne et al. 2020, Cancer Res. https://doi.org/10.1158/0008-5472.CAN-20-0354

    Examples
    --------
    >>> adata = aml.datasets.simulate_cohort(60)
    >>> aml.tl.state_space(adata, "group", control="healthy")
    >>> aml.tl.pathway_vectors(adata, aml.datasets.simulate_gene_sets()).index[[0, -1]].tolist()
    ['SIMULATED_DISEASE_UP', 'SIMULATED_DISEASE_DOWN']
    """
    check_anndata(adata)
    check_counts(min_size=min_size, n_perm=n_perm)
    check_range("n_perm", n_perm, 0, 20_000)
    loadings = eigengenes(adata)[["other", "disease"]].to_numpy()
    sets = resolve(adata, gene_sets, min_size)
    if sets.columns is not None:
        loadings = sets.columns.merge(loadings.T, add=True).T
    if genes is None and store.results(adata, "state_events"):
        genes = _event_genes(adata)

    def total(chosen: Array) -> pd.DataFrame:
        sums = sets.members @ (np.column_stack([np.ones(len(chosen)), loadings]) * chosen[:, None])
        return _with_angle(pd.DataFrame(sums, sets.names, ["n_genes", "other", "disease"]).astype({"n_genes": int}))

    table = total(np.ones(len(loadings), dtype=bool))
    if n_perm:
        table = table.assign(**_test(adata, sets, loadings[:, 1], n_perm, np.random.default_rng(rng)))
    differential = None if genes is None else flags(adata, sets, genes)
    if differential is not None:
        table = table.join(total(differential).add_prefix("differential_"))
    table = table.sort_values("disease", ascending=False, kind="stable")
    x = store.result(adata, "state_space")["params"]["x"]
    params = {"min_size": min_size, "n_perm": n_perm, "rng": rng, "x": x}
    store.save(
        adata, key_added, "pathway_vectors", params, table=table, model=_members(sets, table.index, differential)
    )
    return table


def _members(sets: Sets, order: pd.Index, differential: Array | None) -> dict[str, Any]:
    """The genes of each row of the table, for the crosscheck."""
    members = sets.members[sets.names.get_indexer(order)]
    used, indices = np.unique(members.indices, return_inverse=True)
    model = {"genes": sets.genes[used], "indptr": members.indptr, "indices": indices.astype(np.int32)}
    if differential is not None:
        model["differential"] = differential[used]
    return model


def _event_genes(adata: AnnData) -> list[str] | None:
    events = store.result(adata, "state_events")["table"][["early", "transition", "persistent", "leukemia_eigengene"]]
    return events.index[events.eq(True).any(axis=1)].intersection(adata.var_names).tolist() or None


def _test(adata: AnnData, sets: Sets, loadings: Array, n_perm: int, rng: np.random.Generator) -> dict[str, Any]:
    params = store.result(adata, "state_space")["params"]
    rows = adata.obs_names.isin(params["rows"])
    if rows.sum() < len(params["rows"]):
        warn("The sets are not tested: samples that the axis was fitted on have been dropped or renamed.")
        return {}
    ill = ~obs.in_levels(obs.factor(adata, params["groupby"]), params["control"], params["groupby"])[rows]
    cluster = obs.subjects(adata, params.get("subject", False), rows)[1]
    labels = shuffles(ill, np.arange(len(ill)) if cluster is None else cluster, n_perm, rng)
    members = sets.members.multiply(loadings != 0).tocsr()  # not the genes that the axis left out, which may have gaps
    members.eliminate_zeros()
    source = inputs.expression(adata, params.get("layer"))
    scores = source.map(partial(_sums, members), "log", sets.columns, "Scoring the sets")[rows]
    statistic, p_value, corrected = pointing(members, loadings, scores.T, labels)
    test = named_test("larger p of z among the genes and z between the groups", p_value, np.nan)
    return {"statistic": statistic, **test, "q_value": q_values(p_value), "p_corrected": corrected}


def _sums(members: sparse.csr_array, values: Array) -> Array:
    return values @ members.T


def _with_angle(table: pd.DataFrame) -> pd.DataFrame:
    angle = np.degrees(np.arctan2(table["other"].abs(), table["disease"]))
    return table.assign(angle=angle.where((table["other"] != 0) | (table["disease"] != 0)))
