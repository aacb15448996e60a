"""Whether a signature's genes belong together: by function, and by co-expression."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core import store
from ..._core.arguments import as_list, check_anndata, check_counts, check_numbers
from ..._core.docstrings import shared_parameters
from ..._core.errors import InputError, check_choice, check_range, format_names, warn
from ..._core.labels import named_test
from ..._core.types import Seed
from ...methods.compare.textbook import SPEARMAN_BY_T, has_ties, spearman_p
from ...methods.gene_sets import similarity as go
from ...methods.gene_sets.coexpression import CHANGES, Pairs
from ...methods.stats import correlation_p
from ...pp import human_genes, match, translate
from .._shared import inputs
from .._shared.permutation import permutation_test

MAX_GO_GENES = 300
MAX_PAIR_GENES = 2000


@shared_parameters
def go_similarity(
    adata: AnnData,
    genes: Sequence[str],
    *,
    ontology: Literal["BP", "MF", "CC"] = "BP",
    combine: Literal["max", "avg", "rcmax", "BMA"] = "max",
    threshold: float = 1,
    n_draws: int = 2000,
    key_added: str = "go_similarity",
    rng: Seed = 0,
) -> pd.DataFrame:
    """Test whether human genes share more function than random ones, by Lin's GO similarity. Needs R's GOSemSim.

    The random sets come from a pool of annotated genes, at least 200 and three times the list's length.

    See :doc:`/methods/gene_sets` for the method.

    Parameters
    ----------
    adata
        {adata}
    genes
        The genes, by symbol or ID.
    ontology
        Biological process, molecular function or cellular component.
    combine
        How GOSemSim turns the similarities of two genes' terms into one.
    threshold
        The similarity from which a pair counts.
    n_draws
        The number of random sets. 0 skips the test.
    key_added
        {key_added}
    rng
        {rng}

    Returns
    -------
    One row: ``n_genes`` with an annotation; ``n_pairs`` with a similarity of at least ``threshold``, and its empirical
    ``p_value``; ``mean`` similarity, and ``mean_p_value``. ``uns`` also has the ``similarity`` matrix.

    See Also
    --------
    coexpression : Whether the genes are co-expressed.
    pl.go_network : Plot the similar pairs.

    References
    ----------
    - Yang et al. 2015, BMC Bioinformatics. https://doi.org/10.1186/s12859-015-0510-7
    - Yu et al. 2010, Bioinformatics. https://doi.org/10.1093/bioinformatics/btq064
    """
    from r_shims import gosemsim

    check_anndata(adata)
    check_counts(n_draws=n_draws)
    check_numbers(threshold=threshold)
    check_choice("ontology", ontology, ("BP", "MF", "CC"))
    check_choice("combine", combine, ("max", "avg", "rcmax", "BMA"))
    entrez = {symbol: int(number) for number, symbol in human_genes().entrez.items()}
    names = list(dict.fromkeys(translate(as_list(genes))))
    known = [name for name in names if name in entrez]
    if not max(2, len(names) / 2) <= len(known) <= MAX_GO_GENES:
        raise InputError(
            f"GO similarity takes 2 to {MAX_GO_GENES} human genes; {len(known)} of {format_names(names)} are "
            "recognised."
        )
    random = np.random.default_rng(rng)
    reply = gosemsim.similarity(
        [entrez[name] for name in known],
        ontology=ontology,
        combine=combine,
        n_pool=max(200, 3 * len(known)) if n_draws else 0,
        seed=int(random.integers(2**30)),
    )
    similarity = pd.DataFrame(reply["genes"], known, known).dropna(how="all").dropna(how="all", axis=1)
    if missing := [name for name in names if name not in similarity.index]:
        warn(f"{format_names(missing, 10)} have no curated {ontology} annotation, and are left out.")
    observed, p, null = go.against_pool(similarity.to_numpy(), reply["pool"], threshold, n_draws, random)
    row = {"n_genes": len(similarity), "n_pairs": int(observed[0]), **named_test("random gene lists", p[0], np.nan)}
    table = pd.DataFrame([row | {"mean": observed[1], "mean_p_value": p[1]}])
    params = {"ontology": ontology, "combine": combine, "threshold": threshold, "n_draws": n_draws, "rng": rng}
    store.save(
        adata,
        key_added,
        "go_similarity",
        params,
        r_versions=reply["versions"],
        table=table,
        similarity=similarity,
        null=null[:, 0],
    )
    return table


@shared_parameters
def coexpression(
    adata: AnnData,
    genes: Sequence[str],
    groupby: str,
    group: Any,
    *,
    control: Any = None,
    min_r: float = 0.6,
    max_p: float = 0.05,
    n_perm: int = 1000,
    subject: obs.Subject = None,
    layer: str | None = None,
    mask_obs: obs.Mask = None,
    key_added: str = "coexpression",
    rng: Seed = 0,
) -> pd.DataFrame:
    """Find the pairs of genes whose co-expression (Spearman's ``|ρ| > min_r`` at p < ``max_p``) a group gains or loses.

    See :doc:`/methods/gene_sets` for the method.

    Parameters
    ----------
    adata
        {adata}
    genes
        The genes whose pairs are examined.
    groupby
        {groupby}
    group, control
        A level of ``groupby`` each, or a list. By default the controls are all the other levels.
    min_r, max_p
        A pair is co-expressed if its ``|ρ|`` is above the first and its p below the second.
    n_perm
        {n_perm}
    subject
        {subject}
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
    A row per pair: ρ and p in each group, and ``change``: ``"gained"``, ``"lost"``, ``"kept"`` or ``"none"``. A small
    group gains pairs by chance, so ``uns["coexpression"]["summary"]`` tests both counts by permuting the samples,
    with each pair weighted by its change in ``|ρ|``.

    See Also
    --------
    dnm : Search for a module that is correlated in one group.
    pl.coexpression_network : Plot the pairs.

    References
    ----------
    - Yang et al. 2015, BMC Bioinformatics. https://doi.org/10.1186/s12859-015-0510-7

    Examples
    --------
    >>> genes = aml.datasets.simulate_gene_sets()["SIMULATED_MODULE_1"]
    >>> pairs = aml.tl.coexpression(aml.datasets.simulate_cohort(), genes, "group", "AML", n_perm=0)
    >>> set(pairs["change"])
    {'gained'}
    """
    check_anndata(adata)
    check_counts(n_perm=n_perm)
    check_numbers(min_r=min_r, max_p=max_p)
    genes = as_list(genes)
    check_range("The number of genes", len(genes), 2, MAX_PAIR_GENES)
    controls, cases = inputs.two_groups(adata, groupby, group, control, obs.mask(adata, mask_obs))
    source = inputs.expression(adata, layer)
    found = match(adata, genes, what="the list", min_share=0.5, aliases=True)
    rows = (controls | cases) & (source.record.totals > 0)
    values = source.values("log", found.columns, rows)
    labels = cases[rows]
    if min(labels.sum(), (~labels).sum()) < 5:
        raise InputError(
            f"Correlations need at least 5 samples a group; there are {labels.sum()} and {(~labels).sum()}."
        )
    usable = inputs.varying_genes(values, pd.Index(found.keys))
    names = np.array(genes, dtype=object)[found.found[usable]]
    pairs = Pairs(values[:, usable], labels, min_r, max_p)
    table = pd.DataFrame({"gene_1": names[pairs.first], "gene_2": names[pairs.second]})
    table["test"] = SPEARMAN_BY_T
    for name, own in (("group", labels), ("control", ~labels)):
        rho = table[f"r_{name}"] = pairs.correlations(own)
        tied = np.array([has_ties(gene) for gene in values[np.ix_(own, usable)].T])
        table[f"p_value_{name}"] = correlation_p(rho, own.sum())
        table[f"p_value_textbook_{name}"] = spearman_p(rho, int(own.sum()), tied[pairs.first] | tied[pairs.second])
    table["change"] = np.array(CHANGES)[pairs.changes(labels)[0]]
    counts = table["change"].value_counts().reindex(["gained", "lost"], fill_value=0)
    draws = pairs.permuted(obs.subjects(adata, subject, rows)[1], np.random.default_rng(rng))
    p, _ = permutation_test(pairs.statistics(labels), draws, n_perm)
    summary = pd.DataFrame({"n": counts, **named_test("weighted count, permuted", p, np.nan)}).rename_axis(index=None)
    params = {
        "groupby": groupby,
        "group": group,
        "control": control,
        "min_r": min_r,
        "max_p": max_p,
        "rows": adata.obs_names[rows],
        "n_perm": n_perm,
        "rng": rng,
    }
    inputs.save(
        adata, source, key_added, "coexpression", params, table=table, summary=summary, missing_genes=found.missing
    )
    return table
