"""Gene sets that hold more of a list than chance would."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core import store
from ..._core.arguments import check_anndata, check_counts
from ..._core.docstrings import shared_parameters
from ..._core.errors import check_range, warn
from ..._core.labels import named_test
from ..._core.types import Array, Seed
from ...methods.gene_sets import overlap as method
from ...methods.stats import q_values
from .._shared import inputs
from .._shared.sets import GeneSets, Sets, flags, resolve

MIN_SAMPLES = 4
N_DRAWS = 500


@shared_parameters
def enrich(
    adata: AnnData,
    genes: Iterable[str],
    gene_sets: GeneSets,
    *,
    groupby: str | None = None,
    n_draws: int = N_DRAWS,
    min_size: int = 5,
    max_size: int | None = None,
    layer: str | None = None,
    mask_obs: obs.Mask = None,
    key_added: str = "enrich",
    rng: Seed = 0,
) -> pd.DataFrame:
    """Test which sets hold more of the listed genes than chance would, with the measured genes as the background.

    Genes of a set rise and fall together, so a list that comes from expression takes them in clumps. Chance is
    therefore judged from lists of the genes that follow random contrasts of these samples.

    Parameters
    ----------
    adata
        {adata}
    genes
        The list, such as the genes that differ between two groups.
    gene_sets
        {gene_sets}
    groupby
        The column whose groups, or numbers, gave the list. Its effect is then no part of chance, which gives more
        power, above all in a small study.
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
    A row per set, best first: ``overlap``, ``n_genes``, ``expected``, the ``test`` with its ``p_value``, ``q_value``,
    and ``genes``. ``p_value`` is never below the hypergeometric ``p_value_textbook``, also named
    ``p_value_independent``.

    Examples
    --------
    >>> sets = aml.datasets.simulate_gene_sets()
    >>> aml.tl.enrich(aml.datasets.simulate_cohort(8), sets["SIMULATED_PROCESS_1"][:30], sets).index[0]
    'SIMULATED_PROCESS_1'
    """
    check_anndata(adata)
    check_counts(n_draws=n_draws, min_size=min_size, max_size=max_size)
    if n_draws:
        check_range("n_draws", n_draws, 100, 100_000)
    sets = resolve(adata, gene_sets, min_size, max_size)
    chosen = flags(adata, sets, genes)
    design = None if groupby is None else _design(adata, groupby)
    rows = obs.mask(adata, mask_obs)
    if design is not None:
        rows = rows & ~np.isnan(design).any(axis=1)
        design = design[rows]
    values = log_values(adata, sets, layer, rows) if n_draws else None
    table = enrichment(sets, chosen, values=values, design=design, n_draws=n_draws, rng=rng)
    params = {
        "n_genes": int(chosen.sum()),
        "n_background": len(chosen),
        "groupby": groupby,
        "n_draws": n_draws,
        "min_size": min_size,
        "max_size": max_size,
        "layer": layer,
        "rng": rng,
    }
    store.save(adata, key_added, "enrich", params, table=table)
    return table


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
    design: Array | None = None,
    n_draws: int = N_DRAWS,
    rng: Seed = 0,
) -> pd.DataFrame:
    """Without ``values`` the genes count as independent. ``design`` (samples × terms) is what made the list."""
    overlap = (sets.members @ chosen.astype(float)).astype(int)
    size = np.diff(sets.members.indptr)
    expected = size * chosen.mean()
    p = independent = method.independent_p(overlap, size, chosen.sum(), len(chosen))
    test: Any = "hypergeometric"
    if values is not None and chosen.any() and _shows_correlation(values, design):
        expected, p = method.correlated_p(sets.members, chosen, values, design, n_draws, np.random.default_rng(rng))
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


def _shows_correlation(values: Array, design: Array | None) -> bool:
    spare = len(values) - (0 if design is None else np.linalg.matrix_rank(design - design.mean(axis=0)))
    if spare < MIN_SAMPLES:
        warn(
            f"{len(values)} samples are too few to show how genes are correlated, so they count as independent. For a "
            "list that comes from expression, these p-values are too small."
        )
    return spare >= MIN_SAMPLES
