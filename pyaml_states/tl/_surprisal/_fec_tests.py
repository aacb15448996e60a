"""Uechi's tests of the free energy change."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core import store
from ..._core.arguments import check_anndata
from ..._core.docstrings import shared_parameters
from ..._core.errors import InputError
from ...methods.compare.textbook import spearman
from .._compare import group_tests
from .._shared.outcome import outcome
from .._survival import screen
from ._model import stored_keys


@shared_parameters
def fec_tests(
    adata: AnnData,
    *,
    groupby: str | None = None,
    time: obs.Time | None = None,
    event: str | None = None,
    event_value: Any = None,
    subject: obs.Subject = None,
    key: str | None = None,
    key_added: str = "fec_tests",
) -> pd.DataFrame:
    """Test the absolute free energy change against groups and survival, as Uechi et al. do.

    It is compared between the levels of ``groupby`` (by default the state labels, if there are any) by ANOVA and
    Tukey's test, correlated with the number of active processes, and, given ``time`` and ``event``, put in a Cox model.

    See :doc:`/methods/surprisal` for the method.

    Parameters
    ----------
    adata
        {adata}
    groupby
        {groupby} State labels come from the same expression as the energy, so their test only describes them.
    time
        {time}
    event
        {event}
    event_value
        {event_value}
    subject
        {subject}
    key
        {key}
    key_added
        {key_added}

    Returns
    -------
    A row per ``test``: ``comparison``, ``estimate`` (a difference of means, Spearman's ρ, or the hazard ratio per SD),
    ``p_value``, ``p_value_textbook`` and ``n``. The groups are tested as by :func:`compare_groups`.

    See Also
    --------
    surprisal : Compute the free energy change.
    pl.fec : Plot it.

    References
    ----------
    - Uechi et al. 2024, npj Syst Biol Appl. https://doi.org/10.1038/s41540-024-00352-6

    Examples
    --------
    >>> adata = aml.datasets.simulate_cohort(60)
    >>> aml.tl.surprisal(adata)
    >>> aml.tl.fec_tests(adata, groupby="group")["test"].tolist()
    ['Tukey', 'Spearman']
    """
    check_anndata(adata)
    if (time is None) != (event is None):
        raise InputError("Give both time and event, or neither.")
    keys = stored_keys(adata, key)
    size = np.abs(obs.numbers(adata, keys.fec))
    known = ~np.isnan(size)
    if np.ptp(size[known]) == 0:
        raise InputError("No sample has an active process, so every FEC is 0 and there is nothing to test.")
    groupby = groupby or ("state_label" if "state_label" in adata.obs else None)
    rows: list[dict[str, Any]] = []
    if groupby is not None:
        tests = group_tests(adata, pd.DataFrame({"fec": size}), groupby, "anova", subject, known)
        # For two groups, Tukey's test is the t test.
        tests = tests.replace({"test": {"Student t": "Tukey"}, "comparison": {"all": groupby}})
        rows += tests.rename(columns={"difference": "estimate"}).to_dict("records")
    subject_name, cluster = obs.subjects(adata, subject, known)
    params: dict[str, Any] = {
        "groupby": groupby,
        "time": time,
        "event": event,
        "subject": subject_name,
        "surprisal": keys.name,
    }
    pairs = pd.DataFrame({"fec": size, "count": obs.numbers(adata, keys.n_processes)})[known]
    pairs = pairs if cluster is None else pairs.groupby(cluster).mean()
    if pairs["count"].nunique() > 1:
        found = spearman(pairs["fec"].to_numpy(), pairs["count"].to_numpy())
        row = {"test": "Spearman", "comparison": "number of processes", "estimate": found.statistic, "n": len(pairs)}
        rows.append(found.columns() | row)
    if time is not None and event is not None:
        followed = outcome(adata, time, event, event_value, known, subject=subject)
        x = size[followed.rows, None]
        row = screen(x / (x.std(ddof=1) or 1), followed, x[:, :0]).iloc[0].to_dict()
        name = "Cox" if followed.cluster is None else f"Cox, {row['test']}"
        rows.append(row | {"test": name, "comparison": "survival", "estimate": row["hr"]})
        params["outcome"] = followed.params
    table = pd.DataFrame(rows, columns=["test", "comparison", "estimate", "p_value", "p_value_textbook", "n"])
    store.save(adata, key_added, "fec_tests", params, reads=[keys.fec], table=table)
    return table
