from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core import store
from ..._core.arguments import as_list, check_anndata
from ..._core.docstrings import shared_parameters
from ..._core.errors import InputError, check_choice, format_names
from ..._core.types import Array, Seed
from ...methods.compare import groups as method
from ...methods.compare import stratified
from ...methods.stats import q_values
from .._shared import inputs
from .._shared.covariates import MAX_LEVELS
from .._shared.groups import one_per_subject, stratum_codes, with_stratum

MAX_GROUPS = 20


@shared_parameters
def compare_groups(
    adata: AnnData,
    groupby: str,
    columns: str | Sequence[str] | None = None,
    *,
    use: str = "fractions",
    test: Literal["rank", "anova"] = "rank",
    strata: str | Sequence[str] | None = None,
    subject: obs.Subject = None,
    mask_obs: obs.Mask = None,
    key_added: str = "compare_groups",
    rng: Seed = 0,
) -> pd.DataFrame:
    """Test whether per-sample values differ between groups: ``columns`` of ``obs``, or else those of ``obsm[use]``.

    See :doc:`/methods/findings` for the tests.

    Parameters
    ----------
    adata
        {adata}
    groupby
        {groupby}
    columns
        Columns of ``obs``, or genes, to compare. Yes/no and other levels are compared by Fisher's or the χ² test.
    use
        The table in ``obsm`` to compare, where no ``columns`` are given.
    test
        For numbers. ``"rank"``: Wilcoxon's test, and Kruskal–Wallis over more than two groups. ``"anova"``: the t test,
        or ANOVA and Tukey's test. These find too much when the smaller group is the more spread out, so Welch's test
        then takes their place.
    strata
        Columns, such as a batch, within whose groups the comparison is made. The tests are then van Elteren's,
        ANOVA with the strata as a term, and the Cochran–Mantel–Haenszel test. A stratum that holds only one of the
        groups is left out, and a patient's first sample by name stands for the patient.
    subject
        {subject} Patients who are in two groups, as with two visits, are tested as pairs: by the signed-rank, the
        paired t or McNemar's test. If both groups have other patients too, the two parts' tests are combined. A
        patient's samples within one group are averaged; of levels, the first by name counts.
    mask_obs
        {mask_obs}
    key_added
        {key_added}
    rng
        {rng} Only tables of levels with few patients in a cell need random draws.

    Returns
    -------
    For each feature a row per pair of groups and, for more than two, one for ``"all"``: ``difference`` (of medians, of
    means for ANOVA, or of the shares of a second level; for pairs, the median or mean change), the ``test`` with its
    ``statistic`` and ``p_value``, ``q_value``, and ``n`` patients. ``p_value_textbook``, which is also named
    ``p_value_equal_spread``, is what R's plain test gives.

    See Also
    --------
    differential : Compare every gene, also allowing for covariates.
    correlate : Relate two numbers.

    References
    ----------
    - Wilcoxon 1945, Biometrics Bull. https://doi.org/10.2307/3001968
    - Benjamini and Hochberg 1995, J R Stat Soc B. https://doi.org/10.1111/j.2517-6161.1995.tb02031.x

    Examples
    --------
    >>> table = aml.tl.compare_groups(aml.datasets.simulate_cohort(60), "group", use="true_fractions")
    >>> table.set_index("feature").loc["blast", "comparison"]
    'AML v healthy'
    """
    check_anndata(adata)
    if columns is not None:
        columns = as_list(columns)
    check_choice("test", test, ("rank", "anova"))
    rows = obs.factor(adata, groupby, keep=obs.mask(adata, mask_obs)).notna()
    subject = obs.subjects(adata, subject, rows)[0] or False
    strata = as_list(strata)
    if strata:
        rows = _independent_rows(adata, groupby, subject, with_stratum(adata, strata, rows))
        table = _stratified_tests(adata, compared_values(adata, columns, use, rows), groupby, test, strata, rows)
    else:
        table = group_tests(adata, compared_values(adata, columns, use, rows), groupby, test, subject, rows, rng)
    table["p_value_equal_spread"] = table["p_value_textbook"]
    params = {"groupby": groupby, "columns": columns, "use": use, "test": test, "subject": subject, "rng": rng}
    params |= {"strata": strata or None, "rows": adata.obs_names[rows]}
    store.save(adata, key_added, "compare_groups", params, table=table)
    return table


def compared_values(adata: AnnData, columns: Sequence[str] | None, use: str, rows: Array) -> pd.DataFrame:
    """A column for each feature: numbers, or a categorical."""
    if columns is None:
        values, names, _ = inputs.features(adata, use, None)
        return pd.DataFrame(values, columns=names)
    return pd.DataFrame({name: _column(adata, name, rows) for name in columns})


def _column(adata: AnnData, name: str, rows: Array) -> Array | pd.Categorical:
    values = obs.covariate(adata, name, rows)
    if not isinstance(values, pd.Categorical):
        is_yes_or_no = set(values[~np.isnan(values)]) == {0, 1}
        return pd.Categorical(values) if is_yes_or_no else values
    if len(values.categories) > MAX_LEVELS:
        raise InputError(
            f"{name!r} has {len(values.categories)} levels, such as {format_names(values.categories, 3)}; the test "
            f"takes up to {MAX_LEVELS}. Merge the rare ones."
        )
    return values


def group_tests(
    adata: AnnData, values: pd.DataFrame, groupby: str, test: str, subject: obs.Subject, rows: Array, rng: Seed = 0
) -> pd.DataFrame:
    groups = obs.factor(adata, groupby, keep=rows)
    results = []
    for (name, column), by_subject in zip(values.items(), _by_subject(adata, values, groups, subject), strict=True):
        tested = _tested_groups(np.count_nonzero(~np.isnan(by_subject), axis=0), groupby, name)
        family = method.RANKS if test == "rank" else method.MEANS
        if column.dtype == "category":
            family = method.of_levels(len(column.cat.categories), np.random.default_rng(rng))
        found = method.compare(by_subject[:, tested], list(groups.categories[tested]), family)
        results += [{"feature": name, **row} for row in found]
    return _with_q_values(pd.DataFrame(results))


def _independent_rows(adata: AnnData, groupby: str, subject: obs.Subject, rows: Array) -> Array:
    cluster = obs.subjects(adata, subject, rows)[1]
    if cluster is not None and (pd.Series(obs.factor(adata, groupby).codes[rows]).groupby(cluster).nunique() > 1).any():
        raise InputError(
            f"Some values of {subject!r} are in two groups of {groupby!r}, and pairs cannot be tested within strata. "
            "If a patient's samples share their stratum, pairing allows for it already: leave strata out. If not, use "
            "aml.tl.differential, with the strata as covariates."
        )
    return one_per_subject(adata, subject, rows)


def _stratified_tests(
    adata: AnnData, values: pd.DataFrame, groupby: str, test: Literal["rank", "anova"], strata: list[str], rows: Array
) -> pd.DataFrame:
    groups = obs.factor(adata, groupby, keep=rows)
    stratum = stratum_codes(adata, strata)
    require_mixed_strata(groupby, groups.codes[rows], strata, stratum[rows])
    results = []
    for name, column in values.items():
        has_levels = column.dtype == "category"
        known = rows & column.notna().to_numpy()
        tested = _tested_groups(np.bincount(groups.codes[known], minlength=len(groups.categories)), groupby, name)
        known &= tested[groups.codes]
        numbers = (column.cat.codes if has_levels else column).to_numpy(float)[known]
        codes = (np.cumsum(tested) - 1)[groups.codes[known]]
        names = list(groups.categories[tested])
        found = stratified.compare(numbers, codes, stratum[known], names, "levels" if has_levels else test)
        results += [{"feature": name, **row} for row in found]
    return _with_q_values(pd.DataFrame(results))


def require_mixed_strata(name: str, group: Array, strata: list[str], stratum: Array) -> None:
    if not stratified.in_mixed_strata(group, stratum).any():
        raise InputError(
            f"No stratum of {format_names(strata)} holds two groups of {name!r}, so their effects cannot be told "
            "apart. Without strata, the test is of both together."
        )


def _tested_groups(sizes: Array, groupby: str, feature: object) -> Array:
    tested = sizes > 1
    if not 2 <= tested.sum() <= MAX_GROUPS:
        raise InputError(
            f"{groupby!r} has {tested.sum()} group(s) with two or more values of {feature!r}; the test takes 2 to "
            f"{MAX_GROUPS}."
        )
    return tested


def _with_q_values(table: pd.DataFrame) -> pd.DataFrame:
    q_value = table.groupby(table["comparison"] == "all")["p_value"].transform(q_values)
    table.insert(table.columns.get_loc("n"), "q_value", q_value)
    return table


def _by_subject(adata: AnnData, values: pd.DataFrame, groups: pd.Categorical, subject: obs.Subject) -> Iterator[Array]:
    """For each feature, subjects × groups: the mean of a subject's numbers, or the code of its first level."""
    rows = groups.notna()
    cluster = obs.subjects(adata, subject, rows)[1]
    if cluster is None:
        cluster = np.arange(rows.sum())
    shape = (cluster.max(initial=-1) + 1, len(groups.categories))
    cells = cluster * shape[1] + groups.codes[rows]
    by_name = np.argsort(np.array(adata.obs_names[rows], dtype=str))
    for _, column in values[rows].items():
        table = np.full(np.prod(shape), np.nan)
        if column.dtype == "category":
            known = by_name[column.notna().to_numpy()[by_name]]
            filled, first = np.unique(cells[known], return_index=True)
            table[filled] = column.cat.codes.to_numpy()[known[first]]
        else:
            means = column.groupby(cells).mean()
            table[means.index] = means
        yield table.reshape(shape)
