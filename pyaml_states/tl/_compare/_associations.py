"""Clusters of scores, and how scores and groups go together."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core import store
from ..._core.arguments import as_list, check_anndata, check_counts
from ..._core.docstrings import shared_parameters
from ..._core.errors import InputError, check_choice, check_range
from ..._core.labels import named_test
from ..._core.types import Array, Seed
from ...methods.compare import medoids, stratified, tables, textbook
from ...methods.stats import correlation_p, q_values
from .._shared import inputs
from .._shared.groups import one_per_subject, split_groups, stratum_codes, with_stratum
from ._compare_groups import require_mixed_strata

MAX_PAM_SAMPLES = 10_000


@shared_parameters
def pam(
    adata: AnnData,
    *,
    use: str = "gsva",
    features: Sequence[str] | None = None,
    n_clusters: int = 2,
    mask_obs: obs.Mask = None,
    key_added: str = "pam",
    copy: bool = False,
) -> AnnData | None:
    r"""Cluster the samples around medoids, by Euclidean distance on ``obsm[use]`` or some of its columns.

    Partitioning around medoids looks for the samples :math:`m_k` that minimise :math:`\sum_i \min_k d(x_i, m_k)`, the
    sum of every sample's distance to the nearest of them.

    Parameters
    ----------
    adata
        {adata}
    use
        The table in ``obsm`` that holds the scores.
    features
        Some of its columns; by default all.
    n_clusters
        How many clusters to make.
    mask_obs
        {mask_obs}
    key_added
        {key_added}
    copy
        {copy}

    Returns
    -------
    Writes ``obs["pam"]``: ``"PAM1"``, ``"PAM2"``, … in order of the medoids' first feature.

    See Also
    --------
    agreement : Compare the clusters with other groups.
    pl.score_heatmap : Plot the scores.

    References
    ----------
    - Kaufman and Rousseeuw 1990, Finding Groups in Data. https://doi.org/10.1002/9780470316801

    Examples
    --------
    >>> adata = aml.datasets.simulate_cohort(40)
    >>> aml.tl.pam(adata, use="true_fractions")
    >>> list(adata.obs["pam"].cat.categories)
    ['PAM1', 'PAM2']
    """
    check_anndata(adata)
    check_counts(n_clusters=n_clusters)
    if features is not None:
        features = as_list(features)
    adata = store.target(adata, copy)
    table = selected(adata, use, features).dropna(how="all", axis=1)
    rows = obs.mask(adata, mask_obs) & table.notna().all(axis=1).to_numpy()
    check_range("The number of samples", rows.sum(), 2, MAX_PAM_SAMPLES)
    values = table.to_numpy()[rows]
    check_range("n_clusters", n_clusters, 2, len(np.unique(values, axis=0)))
    labels, centres = medoids.pam(values, n_clusters)
    order = np.argsort(values[centres, 0])
    codes = np.full(adata.n_obs, -1)
    codes[rows] = np.argsort(order)[labels]
    column = pd.Categorical.from_codes(codes, categories=[f"PAM{i + 1}" for i in range(n_clusters)])
    params = {"use": use, "features": table.columns, "n_clusters": n_clusters}
    store.save(
        adata,
        key_added,
        "pam",
        params,
        obs={key_added: column},
        name=key_added,
        medoids=adata.obs_names[rows][centres[order]],
    )
    return adata if copy else None


@shared_parameters
def agreement(
    adata: AnnData,
    first: str,
    second: str,
    *,
    strata: str | Sequence[str] | None = None,
    subject: obs.Subject = None,
    mask_obs: obs.Mask = None,
    key_added: str = "agreement",
    rng: Seed = 0,
) -> pd.DataFrame:
    """Fisher's exact test of two groupings, such as clusters against risk groups. Numbers are split at their median.

    Where patients have several samples, the first by name stands for each.

    Cohen's kappa is :math:`(p_o - p_e) / (1 - p_e)`, from the observed share in agreement and the share that chance
    would give. See :doc:`/methods/findings` for the tests.

    Parameters
    ----------
    adata
        {adata}
    first, second
        The two columns of ``obs``, or genes.
    strata
        Columns, such as a batch, within whose groups the comparison is made. The test and the odds ratio are then
        Mantel and Haenszel's.
    subject
        {subject}
    mask_obs
        {mask_obs}
    key_added
        {key_added}
    rng
        {rng}

    Returns
    -------
    One row: the ``test`` with its ``statistic`` and ``p_value``, ``n`` and, for two levels each, the ``odds_ratio``;
    where both have the same levels, the share in ``agreement`` and Cohen's ``kappa``. The ``counts`` are in ``uns``.
    Larger tables get the χ² test or, if a cell expects under five samples, Fisher's on 99,999 random tables; their
    ``p_value_textbook`` is always the χ² test's.

    See Also
    --------
    pam : Cluster the samples.
    compare_groups : Compare values between groups.

    References
    ----------
    - Han et al. 2024, Front Cell Dev Biol. https://doi.org/10.3389/fcell.2024.1345660

    Examples
    --------
    >>> float(aml.tl.agreement(aml.datasets.simulate_cohort(40), "age", "age")["kappa"].iloc[0])
    1.0
    """
    check_anndata(adata)
    rows = obs.mask(adata, mask_obs)
    a, b = (split_groups(adata, name, "median", rows)[0] for name in (first, second))
    strata = as_list(strata)
    rows = one_per_subject(adata, subject, with_stratum(adata, strata, a.notna() & b.notna()))
    counts = pd.crosstab(a[rows], b[rows]).rename_axis(index=None, columns=None)
    if min(counts.shape) < 2:
        raise InputError(f"{first!r} and {second!r} must each have two or more groups among the same samples.")
    by_stratum = None
    if strata:
        x, y, stratum = a.codes[rows], b.codes[rows], stratum_codes(adata, strata)[rows]
        require_mixed_strata(first, x, strata, stratum)
        require_mixed_strata(second, y, strata, stratum)
        row = stratified.level_test(x, y, stratum).columns()
        odds_ratio = stratified.common_odds_ratio(x == x.max(), y == y.max(), stratum)
        by_stratum = pd.DataFrame({"first": x, "second": y, "stratum": stratum}).value_counts().reset_index(name="n")
    else:
        row = tables.independence(counts.to_numpy(), np.random.default_rng(rng)).columns()
        odds_ratio = row["statistic"]
    row["odds_ratio"] = odds_ratio if counts.shape == (2, 2) else np.nan
    row |= {"agreement": np.nan, "kappa": np.nan, "n": rows.sum()}
    if set(counts.index) == set(counts.columns):
        row |= tables.agreement(counts[list(counts.index)].to_numpy())
    table = pd.DataFrame([row])
    store.save(
        adata,
        key_added,
        "agreement",
        {"first": first, "second": second, "strata": strata or None, "rng": rng},
        table=table,
        counts=counts.set_axis(counts.index.tolist()),
        by_stratum=by_stratum,
    )
    return table


@shared_parameters
def correlate(
    adata: AnnData,
    scores: str | Sequence[str],
    *,
    use: str | None = None,
    features: Sequence[str] | None = None,
    method: Literal["pearson", "spearman"] = "pearson",
    strata: str | Sequence[str] | None = None,
    subject: obs.Subject = None,
    mask_obs: obs.Mask = None,
    key_added: str = "correlate",
) -> pd.DataFrame:
    """Correlate columns of ``obs`` with those of ``obsm[use]``, or without ``use`` with one another.

    See :doc:`/methods/findings` for the tests.

    Parameters
    ----------
    adata
        {adata}
    scores
        One or more columns of ``obs``, or genes.
    use
        The table in ``obsm`` to correlate them with.
    features
        Some of its columns; by default all.
    method
        Whether to correlate the values or their ranks.
    strata
        Columns, such as a batch, whose groups' means are taken off first, which gives the partial correlation.
    subject
        {subject}
    mask_obs
        {mask_obs}
    key_added
        {key_added}

    Returns
    -------
    A row per pair: ``score``, ``feature``, ``r``, the ``test`` with its ``p_value``, ``q_value`` and ``n``.
    ``p_value_textbook`` is that of R's ``cor.test``.

    See Also
    --------
    compare_groups : Compare values between groups.
    pl.score_correlations : Plot the correlations.

    References
    ----------
    - Benjamini and Hochberg 1995, J R Stat Soc B. https://doi.org/10.1111/j.2517-6161.1995.tb02031.x
    - Han et al. 2024, Front Cell Dev Biol. https://doi.org/10.3389/fcell.2024.1345660

    Examples
    --------
    >>> table = aml.tl.correlate(aml.datasets.simulate_cohort(60), "true_risk", use="true_fractions")
    >>> table.loc[table["r"].idxmax(), "feature"]
    'stem'
    """
    check_anndata(adata)
    if features is not None:
        features = as_list(features)
    check_choice("method", method, ("pearson", "spearman"))
    strata = as_list(strata)
    rows = one_per_subject(adata, subject, with_stratum(adata, strata, obs.mask(adata, mask_obs)))
    table = correlations(adata, scores, use, features, method, rows, strata)
    params = {"scores": list(dict.fromkeys(as_list(scores))), "use": use, "method": method, "strata": strata or None}
    store.save(adata, key_added, "correlate", {**params, "rows": adata.obs_names[rows]}, table=table)
    return table


def correlations(
    adata: AnnData,
    scores: str | Sequence[str],
    use: str | None,
    features: Sequence[str] | None,
    method: str,
    rows: Array,
    strata: Sequence[str] = (),
) -> pd.DataFrame:
    own = pd.DataFrame({name: obs.numbers(adata, name, rows) for name in as_list(scores)}, index=adata.obs_names)[rows]
    others = own if use is None else selected(adata, use, features)[rows]
    parts = []
    for position, name in enumerate(own):
        partners = others.iloc[:, position + 1 :] if use is None else others
        n = partners[own[name].notna()].count().to_numpy(int)
        if strata:
            tests = _partial(own[name], partners, stratum_codes(adata, strata)[rows], method)
        elif method == "pearson":
            tests = _pearson(own[name], partners, n)
        else:
            tests = _spearman(own[name], partners)
        parts.append(pd.DataFrame({"score": name, "feature": partners.columns, **tests, "n": n}))
    if not any(map(len, parts)):
        raise InputError("Correlation needs two scores, or a score and a table (use=).")
    table = pd.concat([part for part in parts if len(part)], ignore_index=True)
    table.insert(table.columns.get_loc("n"), "q_value", q_values(table["p_value"].to_numpy()))
    return table


def _pearson(score: pd.Series, partners: pd.DataFrame, n: Array) -> dict[str, Any]:
    with np.errstate(invalid="ignore", divide="ignore"):
        r = partners.corrwith(score).to_numpy(float)
    return {"r": r, **named_test("Pearson", correlation_p(r, n))}


def _spearman(score: pd.Series, partners: pd.DataFrame) -> dict[str, Any]:
    x = score.to_numpy()
    found = []
    for y in partners.to_numpy().T:
        known = ~np.isnan(x + y)
        found.append(textbook.spearman(x[known], y[known]))
    table = pd.DataFrame(found, columns=textbook.Result._fields)
    return {"r": table["statistic"], **named_test(table["test"], table["p_value"], table["p_value_textbook"])}


def _partial(score: pd.Series, partners: pd.DataFrame, stratum: Array, method: str) -> dict[str, Any]:
    x = score.to_numpy()
    found = np.full((partners.shape[1], 2), np.nan)
    for position, y in enumerate(partners.to_numpy().T):
        known = ~np.isnan(x + y)
        found[position] = stratified.correlation(x[known], y[known], stratum[known], ranks=method == "spearman")
    return {"r": found[:, 0], **named_test(f"partial {method.capitalize()}", found[:, 1])}


def selected(adata: AnnData, use: str, features: Sequence[str] | None) -> pd.DataFrame:
    values, names, _ = inputs.features(adata, use, None)
    table = pd.DataFrame(values, adata.obs_names, names)
    if features is None:
        return table
    what = f"column of obsm[{use!r}] named"
    return table[[name if name in names else obs.find(name, names, what) for name in as_list(features)]]
