import numpy as np
import pandas as pd
from anndata import AnnData

from .._clinical import obs
from .._core.arguments import check_anndata
from .._core.docstrings import shared_parameters
from .._scale import Expression
from ..pp import match
from ..tl._gene_sets import compute, scoring_call, stored_sets


@shared_parameters
def gene_sets(adata: AnnData, use: str = "faime") -> dict[str, list[str]]:
    """The sets behind the scores in ``obsm[use]``, each with the genes that were really used.

    Parameters
    ----------
    adata
        {adata}
    use
        The table in ``obsm`` that holds the scores.
    """
    check_anndata(adata)
    return stored_sets(scoring_call(adata, use))


@shared_parameters
def score_drivers(adata: AnnData, gene_set: str, sample: str | None = None, *, use: str = "faime") -> pd.DataFrame:
    """Which genes drive a set's score.

    Parameters
    ----------
    adata
        {adata}
    gene_set
        The set's name.
    sample
        A sample's name, for each gene's contribution to its score.
    use
        The table in ``obsm`` that holds the scores.

    Returns
    -------
    A row per gene, the strongest first: its ``correlation`` with the score across the samples and, for a ``sample``,
    its ``contribution``: how much lower that sample's unnormalised score would be if the set lacked the gene.

    Examples
    --------
    >>> adata = aml.datasets.simulate_cohort(20)
    >>> aml.tl.faime(adata, aml.datasets.simulate_gene_sets())
    >>> aml.get.score_drivers(adata, "SIMULATED_DISEASE_UP", "simulated_020").shape
    (40, 2)
    """
    check_anndata(adata)
    call, scores = scoring_call(adata, use), obs.table(adata, use)
    params, name = call["params"], obs.find(gene_set, scores.columns, "scored gene set")
    genes = stored_sets(call)[name]
    found = match(adata, genes, what="the set", min_share=1)
    values = pd.DataFrame(Expression(adata, params.get("layer")).values("log", found.columns), adata.obs_names, genes)
    with np.errstate(invalid="ignore", divide="ignore"):
        table = values.corrwith(scores[name]).to_frame("correlation").rename_axis("gene")
    if sample is None:
        return table.sort_values("correlation", ascending=False)
    sample = obs.find(sample, adata.obs_names, "sample")
    sets = {"whole": genes} | {f"less {gene}": [other for other in genes if other != gene] for gene in genes}
    options = {**params, "normalize": False, "min_size": 1, "max_size": None, "engine": "native"}
    row = (
        compute(adata, call["tool"], sets, options, adata.obs_names.isin(params["rows"]))
        .table.loc[sample]
        .reindex(list(sets))
        .to_numpy()
    )
    return table.assign(contribution=row[0] - row[1:]).sort_values("contribution", ascending=False)
