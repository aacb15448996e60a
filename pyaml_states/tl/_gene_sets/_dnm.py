from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core.arguments import as_list, check_anndata, check_counts, check_numbers
from ..._core.docstrings import shared_parameters
from ..._core.errors import InputError, check_range, format_names, warn
from ..._core.labels import named_test
from ..._core.types import Seed
from ...methods.blas import one_blas_thread
from ...methods.gene_sets import dnm as method
from ...pp import match
from .._shared import inputs
from .._shared.permutation import permutation_test
from ._runner import compute, scoring_call, stored_sets

MIN_GROUP = 5
MAX_CANDIDATES = 5000


@shared_parameters
def dnm(
    adata: AnnData,
    groupby: str,
    *,
    control: Any,
    use: str | None = "faime",
    n_perm: int = 200,
    n_samples: int | None = None,
    exclude: Sequence[str] = (),
    top_share: float = 0.05,
    max_p: float = 0.01,
    n_outside: int | None = None,
    subject: obs.Subject = None,
    layer: str | None = None,
    mask_obs: obs.Mask = None,
    key_added: str = "dnm",
    rng: Seed = 0,
) -> pd.DataFrame:
    r"""Find the module of gene sets, and the group, with the marks of a critical transition (Yang et al. 2015).

    A module is a cluster of highly variable sets that are correlated in one group. Its score is

    .. math:: I = \mathrm{SD} \times r_{\mathrm{in}} / r_{\mathrm{out}}

    The terms are its members' mean standard deviation, and their mean absolute correlations with one another and with
    their outside sets, which are their closest in the controls. Modules are ranked and tested in units of their group's
    median standard deviation, so a group in which everything varies more gains nothing.

    See :doc:`/methods/gene_sets` for the method.

    Parameters
    ----------
    adata
        {adata}
    groupby
        {groupby}
    control
        The level of ``groupby`` in which a module's outside sets are found.
    use
        The table of gene-set scores; ``None`` for the genes, which is the classic dynamic network biomarker.
    n_perm
        Permutations, each of which repeats the whole search. Samples of one ``subject`` are permuted together. They
        stop early once no p can be small.
    n_samples
        Search on this many samples of each group, drawn at random, so that group size cannot decide. ``stability`` is
        then the share of 50 further draws whose best module is in the same group and shares half its members.
    exclude
        Names of features to leave out, or genes, without which the sets are scored again.
    top_share, max_p, n_outside
        The share of most variable features to cluster; the p that all of a module's pairs must reach; and the outside
        features per member, which are its closest in the controls (20, or 5 among fewer than 1,000 features).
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
    A row per module, the best first: ``group``, ``members``, ``outside``, ``score``, ``statistic`` (the score over its
    highest in another group) and ``p_value``, against the highest statistic of each permutation.

    See Also
    --------
    faime : Score the gene sets first.
    rxa_gsp : Turn a module into a risk score.
    pl.module_network : Plot a module.

    References
    ----------
    - Yang et al. 2015, BMC Bioinformatics. https://doi.org/10.1186/s12859-015-0510-7

    Examples
    --------
    >>> adata = aml.datasets.simulate_modules()
    >>> aml.tl.dnm(adata, "group", control="A", n_perm=19).loc[0, ["group", "p_value"]].tolist()
    ['C', np.float64(0.05)]
    """
    check_anndata(adata)
    check_counts(n_perm=n_perm, n_samples=n_samples, n_outside=n_outside)
    check_numbers(max_p=max_p)
    check_range("n_perm", n_perm, 0, 100_000)
    check_range("top_share", top_share, 0, 1)
    table, source = _features(adata, use, layer, as_list(exclude))
    groups = obs.factor(adata, groupby, control, obs.mask(adata, mask_obs) & table.notna().any(axis=1).to_numpy())
    _check_groups(groups, groupby, n_samples)
    rows = groups.notna()
    labels = groups.codes[rows]
    table = _varying(table[rows], top_share)
    values = np.ascontiguousarray(table.to_numpy().T)
    settings = method.Settings(top_share, max_p, n_outside or (20 if len(values) >= 1000 else 5), n_samples)
    subject_name, cluster = obs.subjects(adata, subject, rows)
    random = np.random.default_rng(rng)
    with one_blas_thread():
        modules = method.search(values, labels, settings, random)
    if not modules:
        warn("No three of the most variable features are all correlated in any group, so there is no module.")
    result = _describe(modules, groups.categories, table.columns)
    draws = method.permuted(values, labels, cluster, settings, random)
    p_value, null = permutation_test(result["statistic"].to_numpy(float), draws, n_perm if modules else 0)
    result = result.assign(**named_test("highest statistic, permuted", p_value, np.nan))
    if n_samples:
        result["stability"] = method.stability(modules, values, labels, settings, random)
    winner = {}
    if modules:
        winner["members"] = table.columns[modules[0].members]
        winner["outside"] = table.columns[modules[0].outside]
        winner["scores"] = pd.DataFrame(
            {"score": modules[0].scores, "typical_sd": modules[0].typical_sd}, index=groups.categories
        )
    params = {
        "groupby": groupby,
        "control": control,
        "use": use,
        "n_perm": n_perm,
        "exclude": as_list(exclude),
        "subject": subject_name,
        "rng": rng,
        "rows": adata.obs_names[rows],
        **vars(settings),
    }
    inputs.save(adata, source, key_added, "dnm", params, table=result, null=null, **winner)
    return result


def _check_groups(groups: pd.Categorical, groupby: str, n_samples: int | None) -> None:
    sizes = groups.value_counts()
    if len(sizes) < 2 or sizes.min() < MIN_GROUP:
        raise InputError(
            f"DNM needs two or more groups of at least {MIN_GROUP} samples, but {groupby!r} has "
            f"{format_names((f'{name}: {n}' for name, n in sizes.items()), 10)}. mask_obs leaves small groups out."
        )
    if n_samples is not None:
        check_range("n_samples", n_samples, MIN_GROUP, sizes.min())


def _varying(table: pd.DataFrame, top_share: float) -> pd.DataFrame:
    table = table.loc[:, inputs.varying_genes(table.to_numpy(), table.columns)]
    if not method.MIN_CANDIDATES < table.shape[1] <= MAX_CANDIDATES / max(top_share, 1e-9):
        raise InputError(
            f"DNM needs over {method.MIN_CANDIDATES} features that vary, and clusters at most {MAX_CANDIDATES:,}; "
            f"there are {table.shape[1]:,}."
        )
    return table


def _describe(modules: list[method.Module], groups: pd.Index, features: pd.Index) -> pd.DataFrame:
    rows = [
        (
            groups[module.group],
            features[module.members].tolist(),
            features[module.outside].tolist(),
            module.scores[module.group],
            *module.parts[module.group],
            module.statistic,
        )
        for module in modules
    ]
    columns = ["group", "members", "outside", "score", "sd", "r_inside", "r_outside", "statistic"]
    return pd.DataFrame(rows, columns=columns)


def _features(adata: AnnData, use: str | None, layer: str | None, exclude: list[str]) -> tuple[pd.DataFrame, Any]:
    if use == "faime" and use not in adata.obsm:
        raise InputError("DNM works on gene-set scores: run aml.tl.faime first, or pass use=None for the genes.")
    values, names, source = inputs.features(adata, use, layer)
    table = pd.DataFrame(values, adata.obs_names, names)
    genes = [name for name in exclude if name not in names]
    if genes and use is not None:
        call = scoring_call(adata, use)
        params = {**call["params"], "exclude": [*call["params"]["exclude"], *genes]}
        table = compute(adata, call["tool"], stored_sets(call), params, adata.obs_names.isin(params["rows"])).table
    elif genes:
        found = match(adata, exclude, what="the list to exclude", min_share=0)
        exclude = [*exclude, *adata.var_names[found.columns.source]]
    return table.drop(columns=exclude, errors="ignore"), source


def overlap_probability(gene_sets: Mapping[str, Iterable[str]], *, n_genes: int = 22_000) -> pd.Series:
    """How surprising the genes shared by two of three sets are, among ``n_genes`` (Yang's Eq. 7).

    The p-value is the hypergeometric probability that three random sets of these sizes have at least as many genes in
    two or more of them. See :doc:`/methods/gene_sets` for the method.

    Parameters
    ----------
    gene_sets
        Three sets' names, each with its genes.
    n_genes
        The number of genes from which random sets would be drawn.

    See Also
    --------
    dnm : Find a module of gene sets.
    enrich : Test one gene list against many sets.

    References
    ----------
    - Yang et al. 2015, BMC Bioinformatics. https://doi.org/10.1186/s12859-015-0510-7

    Examples
    --------
    >>> result = aml.tl.overlap_probability(aml.datasets.yang_gene_sets("lsc-"))
    >>> result["n_shared"], f"{result['p_value']:.1e}"
    (6, '5.7e-15')
    """
    check_counts(n_genes=n_genes)
    if len(gene_sets) != 3:
        raise InputError(f"The formula is for three sets; there are {len(gene_sets)}.")
    a, b, c = (set(genes) for genes in gene_sets.values())
    check_range("n_genes", n_genes, len(a | b | c))
    shared = sorted((a & b) | (a & c) | (b & c))
    p_value = method.overlap_tail(len(shared), (len(a), len(b), len(c)), n_genes)
    return pd.Series(
        {
            "n_shared": len(shared),
            "genes": shared,
            **named_test("exact overlap of three sets", p_value, np.nan),
        }
    )
