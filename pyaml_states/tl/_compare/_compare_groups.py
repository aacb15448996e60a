from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core import store
from ..._core.arguments import as_list, check_anndata
from ..._core.docstrings import shared_parameters
from ..._core.errors import InputError, check_choice
from ..._core.types import Array
from ...methods.compare import location
from ...methods.stats import q_values
from .._shared import inputs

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
) -> pd.DataFrame:
    """Test whether per-sample numbers differ between groups: ``columns`` of ``obs``, or else those of ``obsm[use]``.

    Parameters
    ----------
    adata
        {adata}
    groupby
        {groupby}
    columns
        Columns of ``obs`` to compare.
    use
        The table in ``obsm`` to compare, where no ``columns`` are given.
    test
        ``"rank"``: Wilcoxon's test, and Kruskal–Wallis over more than two groups. ``"anova"``: ANOVA and Tukey's test.
        These find too much when the smaller group is the more spread out, so ``p_value`` then allows for that.
    subject
        A subject's samples in one group are averaged first.
    mask_obs
        {mask_obs}
    key_added
        {key_added}

    Returns
    -------
    For each feature a row per pair of groups and, for more than two, one for ``"all"``: ``difference`` (of medians, or
    of means for ANOVA), ``statistic``, ``p_value``, ``q_value`` and ``n``. ``p_value_equal_spread`` is the textbook
    test's, as R gives it.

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
    if columns is None:
        values, names, _ = inputs.features(adata, use, None)
    else:
        names = as_list(columns)
        values = np.column_stack([obs.numbers(adata, name, obs.mask(adata, mask_obs)) for name in names])
    rows = obs.factor(adata, groupby, keep=obs.mask(adata, mask_obs)).notna()
    subject = obs.subjects(adata, subject, rows)[0] or False
    table = group_tests(adata, pd.DataFrame(values, columns=names), groupby, test, subject, rows)
    params = {"groupby": groupby, "columns": columns, "use": use, "test": test, "subject": subject}
    store.save(adata, key_added, "compare_groups", {**params, "rows": adata.obs_names[rows]}, table=table)
    return table


def group_tests(
    adata: AnnData, values: pd.DataFrame, groupby: str, test: str, subject: obs.Subject, rows: Array
) -> pd.DataFrame:
    groups = obs.factor(adata, groupby, keep=rows)
    rows = groups.notna()
    cluster = obs.subjects(adata, subject, rows)[1]
    values = values[rows].groupby([groups.codes[rows], np.arange(rows.sum()) if cluster is None else cluster]).mean()
    results = []
    for name, column in values.items():
        parts = {
            groups.categories[code]: part.to_numpy() for code, part in column.dropna().groupby(level=0) if len(part) > 1
        }
        if not 2 <= len(parts) <= MAX_GROUPS:
            raise InputError(
                f"{groupby!r} has {len(parts)} group(s) with two or more values of {name!r}; the test takes 2 to "
                f"{MAX_GROUPS}."
            )
        results += [(name, *row) for row in location.compare(parts, ranks=test == "rank")]
    table = pd.DataFrame(results, columns=["feature", *location.Row._fields])
    table.insert(6, "q_value", table.groupby(table["comparison"] == "all")["p_value"].transform(q_values))
    return table
