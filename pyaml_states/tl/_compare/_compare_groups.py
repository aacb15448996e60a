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
from ...methods.stats import q_values
from .._shared import inputs
from .._shared.covariates import MAX_LEVELS

MAX_GROUPS = 20


@shared_parameters
def compare_groups(
    adata: AnnData,
    groupby: str,
    columns: str | Sequence[str] | None = None,
    *,
    use: str = "fractions",
    test: Literal["rank", "anova"] = "rank",
    subject: obs.Subject = None,
    mask_obs: obs.Mask = None,
    key_added: str = "compare_groups",
    rng: Seed = 0,
) -> pd.DataFrame:
    """Test whether per-sample values differ between groups: ``columns`` of ``obs``, or else those of ``obsm[use]``.

    Parameters
    ----------
    adata
        {adata}
    groupby
        {groupby}
    columns
        Columns of ``obs`` to compare. Yes/no and other levels are compared by Fisher's or the χ² test.
    use
        The table in ``obsm`` to compare, where no ``columns`` are given.
    test
        For numbers. ``"rank"``: Wilcoxon's test, and Kruskal–Wallis over more than two groups. ``"anova"``: the t test,
        or ANOVA and Tukey's test. These find too much when the smaller group is the more spread out, so Welch's test
        then takes their place.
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
    table = group_tests(adata, compared_values(adata, columns, use, rows), groupby, test, subject, rows, rng)
    table["p_value_equal_spread"] = table["p_value_textbook"]
    params = {"groupby": groupby, "columns": columns, "use": use, "test": test, "subject": subject, "rng": rng}
    store.save(adata, key_added, "compare_groups", {**params, "rows": adata.obs_names[rows]}, table=table)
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
        tested = np.count_nonzero(~np.isnan(by_subject), axis=0) > 1
        if not 2 <= tested.sum() <= MAX_GROUPS:
            raise InputError(
                f"{groupby!r} has {tested.sum()} group(s) with two or more values of {name!r}; the test takes 2 to "
                f"{MAX_GROUPS}."
            )
        family = method.RANKS if test == "rank" else method.MEANS
        if column.dtype == "category":
            family = method.of_levels(len(column.cat.categories), np.random.default_rng(rng))
        found = method.compare(by_subject[:, tested], list(groups.categories[tested]), family)
        results += [{"feature": name, **row} for row in found]
    table = pd.DataFrame(results)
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
