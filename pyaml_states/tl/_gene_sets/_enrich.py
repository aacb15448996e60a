"""Gene sets that lean to one side of a comparison, or that hold more of a list than chance would."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core import store
from ..._core.arguments import as_list, check_anndata, check_counts
from ..._core.docstrings import shared_parameters
from ..._core.errors import InputError, check_range, warn
from ..._core.labels import named_test
from ..._core.log import logger
from ..._core.types import Array, Seed
from ...methods.gene_sets import overlap as method
from ...methods.stats import q_values
from .._compare import TwoGroups
from .._shared import inputs
from .._shared.covariates import complete_rows
from .._shared.covariates import design as covariate_terms
from .._shared.sets import GeneSets, Sets, flags, resolve
from ._ranked import call_behind, ranked_enrichment, source_call

MIN_SAMPLES = 4
N_DRAWS = 500
UNKNOWN = method.Origin()


@shared_parameters
def enrich(
    adata: AnnData,
    genes: pd.DataFrame | Iterable[str],
    gene_sets: GeneSets,
    *,
    groupby: str | None = None,
    covariates: str | Sequence[str] | None = None,
    n_draws: int = N_DRAWS,
    min_size: int = 5,
    max_size: int | None = None,
    layer: str | None = None,
    mask_obs: obs.Mask = None,
    key_added: str = "enrich",
    rng: Seed = 0,
) -> pd.DataFrame:
    """Test which gene sets differ between two groups, or hold more of a list of genes than chance would.

    Given the whole table of :func:`differential`, it compares each set's mean t with that of the other genes. That
    needs no cut-off, gives each set a direction, and allows for the same covariates and pairs. Prefer it to a list.

    Genes of a set rise and fall together, so a list that comes from expression takes them in clumps. For a list, chance
    is therefore judged from the genes that follow random contrasts of these samples. :doc:`/methods/groups` describes
    both tests.

    Parameters
    ----------
    adata
        {adata}
    genes
        The table that :func:`differential` returned, or a list of genes. A table brings its own samples, layer, groups
        and covariates, and needs no random draws.
    gene_sets
        {gene_sets}
    groupby
        The column whose groups, or numbers, gave the list. Its effect is then no part of chance, which gives far
        more power. If every listed gene has q < 0.1 in a stored call of :func:`differential`, the default is that
        call's groups, samples and covariates.
    covariates
        Columns of ``obs``, such as a batch, that were allowed for when the list was made.
    n_draws
        The random lists. With 0 the test is hypergeometric, which suits a list that does not come from expression.
    min_size
        {min_size}
    max_size
        {max_size}
    layer
        {layer}
    mask_obs
        {mask_obs}
    key_added
        {key_added}
    rng
        {rng}

    Returns
    -------
    A row per set, best first, with ``n_genes``, the ``test``, its ``p_value`` and ``q_value``. ``p_value_textbook``
    takes the genes as independent.

    For a table, also ``direction`` (``"up"`` in the group, or ``"down"``), ``mean_t``, the t ``statistic``, and
    ``leading_genes``: up to 20 with p < 0.05 on that side, the strongest first.

    For a list, also ``overlap``, ``expected`` and ``genes``. ``p_value`` is then never below the hypergeometric
    ``p_value_textbook``, also named ``p_value_independent``.

    See Also
    --------
    differential : Make the table of genes.
    gsva : Score the sets in each sample.

    References
    ----------
    - Wu and Smyth 2012, Nucleic Acids Res.
    - Benjamini and Hochberg 1995, J R Stat Soc B. https://doi.org/10.1111/j.2517-6161.1995.tb02031.x

    Examples
    --------
    >>> sets = aml.datasets.simulate_gene_sets()
    >>> adata = aml.datasets.simulate_cohort(60)
    >>> genes = aml.tl.differential(adata, "group", "AML", control="healthy")
    >>> aml.tl.enrich(adata, genes, sets).loc["SIMULATED_DISEASE_UP", "direction"]
    'up'
    >>> aml.tl.enrich(adata, sets["SIMULATED_PROCESS_1"][:30], sets, n_draws=0).index[0]
    'SIMULATED_PROCESS_1'
    """
    check_anndata(adata)
    check_counts(n_draws=n_draws, min_size=min_size, max_size=max_size)
    if n_draws:
        check_range("n_draws", n_draws, 100, 100_000)
    sets = resolve(adata, gene_sets, min_size, max_size)
    if isinstance(genes, pd.DataFrame):
        if any(option is not None for option in (groupby, covariates, layer, mask_obs)):
            raise InputError(
                "A table of differential brings its own groupby, covariates, layer and mask_obs. Give them to "
                "aml.tl.differential, and leave them out here."
            )
        return _of_table(adata, genes, sets, min_size, max_size, key_added)
    if not isinstance(genes, list):  # an iterator can be read only once
        genes = as_list(genes)
    chosen = flags(adata, sets, genes)
    adjust = as_list(covariates)
    behind = None
    if n_draws and groupby is None and not adjust and mask_obs is None:
        behind = call_behind(adata, as_list(genes))
    if behind is None:
        rows, origin = _origin(adata, groupby, adjust, obs.mask(adata, mask_obs))
    else:
        logger.info("The listed genes passed in uns[%r], so its groups and covariates are used.", behind[0])
        groups = TwoGroups.of_call(adata, behind[1])
        rows = groups.rows
        origin = method.Origin(groups.case[:, None].astype(float), groups.fixed, groups.cluster)
    values = log_values(adata, sets, layer, rows) if n_draws else None
    table = enrichment(sets, chosen, values=values, origin=origin, n_draws=n_draws, rng=rng)
    if n_draws and origin.design is None and table["q_value"].min() >= 0.05 > q_values(table["p_value_textbook"]).min():
        warn(
            "No set passes once the genes' correlation is allowed for, though some do in the hypergeometric test. If "
            "the list came from comparing groups of these samples, name their column in groupby: that has more power."
        )
    params = {
        "n_genes": int(chosen.sum()),
        "n_background": len(chosen),
        "groupby": groupby,
        "covariates": adjust,
        "list_from": behind and behind[0],
        "n_draws": n_draws,
        "min_size": min_size,
        "max_size": max_size,
        "layer": layer,
        "rng": rng,
    }
    store.save(adata, key_added, "enrich", params, table=table)
    return table


def _of_table(
    adata: AnnData, genes: pd.DataFrame, sets: Sets, min_size: int, max_size: int | None, key_added: str
) -> pd.DataFrame:
    key, call = source_call(adata, genes)
    table, n_background = ranked_enrichment(adata, call, sets, min_size, max_size)
    shared = ("groupby", "group", "control", "covariates", "subject", "layer", "rows")
    params = {name: call["params"].get(name) for name in shared}
    params |= {"differential": key, "n_background": n_background, "min_size": min_size, "max_size": max_size}
    store.save(adata, key_added, "enrich", params, table=table)
    return table


def _origin(adata: AnnData, groupby: str | None, adjust: list[str], rows: Array) -> tuple[Array, method.Origin]:
    """The samples that have the groups and the covariates, and those as terms."""
    rows = complete_rows(adata, adjust, rows)
    if groupby is None:
        return rows, method.Origin(fixed=covariate_terms(adata, adjust, rows)[0])
    design = _design(adata, groupby)
    rows = rows & ~np.isnan(design).any(axis=1)
    subject = obs.subjects(adata, None, rows)[1]
    return rows, method.Origin(design[rows], covariate_terms(adata, adjust, rows)[0], subject)


def _design(adata: AnnData, groupby: str) -> Array:
    """Samples × terms; missing where the column is."""
    if obs.is_numeric(adata, groupby):
        return obs.numbers(adata, groupby)[:, None]
    groups = obs.factor(adata, groupby)
    return np.where(groups.isna()[:, None], np.nan, groups.codes[:, None] == np.arange(len(groups.categories)))


def log_values(adata: AnnData, sets: Sets, layer: str | None, rows: Array) -> Array:
    """Samples × the background's genes, for :func:`enrichment`."""
    return inputs.expression(adata, layer).values("log", sets.columns, rows)


def enrichment(
    sets: Sets,
    chosen: Array,
    max_q: float = 1,
    *,
    values: Array | None = None,
    origin: method.Origin = UNKNOWN,
    n_draws: int = N_DRAWS,
    rng: Seed = 0,
) -> pd.DataFrame:
    """Without ``values`` the genes count as independent."""
    overlap = (sets.members @ chosen.astype(float)).astype(int)
    size = np.diff(sets.members.indptr)
    expected = size * chosen.mean()
    p = independent = method.independent_p(overlap, size, chosen.sum(), len(chosen))
    test: Any = "hypergeometric"
    if values is not None and chosen.any() and _shows_correlation(values, origin):
        expected, p = method.correlated_p(sets.members, chosen, values, origin, n_draws, np.random.default_rng(rng))
        test = np.where(p > independent, "overlap of random lists of correlated genes", test)
        p = np.maximum(p, independent)
    table = pd.DataFrame({"overlap": overlap, "n_genes": size, "expected": expected}, index=sets.names)
    table = table.assign(**named_test(test, p, independent), q_value=q_values(p), p_value_independent=independent)
    rows = np.flatnonzero(table["q_value"] <= max_q)
    hits = sets.members[rows][:, np.flatnonzero(chosen)]
    names = sets.genes[chosen].to_numpy()
    genes = [names[hits.indices[start:stop]].tolist() for start, stop in pairwise(hits.indptr)]
    table = table.iloc[rows].assign(genes=pd.Series(genes, sets.names[rows], dtype=object))
    return table.sort_values(["q_value", "p_value_independent"], kind="stable")


def _shows_correlation(values: Array, origin: method.Origin) -> bool:
    terms = [own for own in (origin.design, origin.fixed) if own is not None]
    spare = len(values) + 1 - np.linalg.matrix_rank(np.column_stack([np.ones(len(values)), *terms]))
    if spare < MIN_SAMPLES:
        warn(
            f"{len(values)} samples are too few to show how genes are correlated, so they count as independent. For a "
            "list that comes from expression, these p-values are too small."
        )
    return spare >= MIN_SAMPLES
