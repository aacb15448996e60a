from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core.arguments import TIES, as_list, check_anndata, check_numbers
from ..._core.docstrings import shared_parameters
from ..._core.errors import InputError, check_choice, format_names, warn
from ..._core.types import Array
from ...methods.stats import q_values
from ...methods.survival import cox as solver
from ...methods.survival.cox import fit_to_limit
from .._shared import inputs
from .._shared.covariates import design
from .._shared.outcome import Outcome
from ._regression import Study, hazard_ratios

_NOTES = np.array(["", "constant, collinear or without events", "perfect separation"], dtype=object)


@shared_parameters
def cox_screen(
    adata: AnnData,
    *,
    time: obs.Time,
    event: str,
    use: str | None = None,
    covariates: str | Sequence[str] | None = None,
    event_value: Any = None,
    strata: str | Sequence[str] | None = None,
    landmark: float | None = None,
    known_at_start: str | Sequence[str] | None = None,
    subject: obs.Subject = None,
    ties: Literal["efron", "breslow"] = "efron",
    layer: str | None = None,
    mask_obs: obs.Mask = None,
    key_added: str = "cox_screen",
) -> pd.DataFrame:
    """Fit a Cox model to each gene, or to each column of ``obsm[use]``, adjusted for ``covariates``.

    A feature is fitted on the samples that have a value for it.

    See :doc:`/methods/survival` for the method.

    Parameters
    ----------
    adata
        {adata}
    time
        {time}
    event
        {event}
    use
        The ``obsm`` table of features. By default the genes.
    covariates
        Columns of ``obs`` that every model is adjusted for.
    event_value
        {event_value}
    strata
        {strata}
    landmark
        {landmark}
    known_at_start
        {known_at_start}
    subject
        {subject}
    ties
        {ties}
    layer
        {layer}
    mask_obs
        {mask_obs}
    key_added
        {key_added}

    Returns
    -------
    A row per feature, in their own order, with the columns of :func:`cox` and ``q_value``. A feature that cannot be
    fitted has missing values, and the cause in ``note``.

    See Also
    --------
    cox : One model, with several covariates.
    lasso_cox : Combine many features into a score.

    References
    ----------
    - Cox 1972, J R Stat Soc B. https://doi.org/10.1111/j.2517-6161.1972.tb00899.x
    - Benjamini and Hochberg 1995, J R Stat Soc B. https://doi.org/10.1111/j.2517-6161.1995.tb02031.x

    Examples
    --------
    >>> adata = aml.datasets.simulate_cohort(100)
    >>> aml.tl.cox_screen(adata, time="os_months", event="os_status", use="true_fractions")["coef"].idxmax()
    'stem'
    """
    check_anndata(adata)
    check_choice("ties", ties, TIES)
    check_numbers(landmark=landmark)
    adjust = as_list(covariates)
    study = Study(time, event, event_value, subject, strata, landmark, known_at_start)
    known = study.outcome(adata, adjust, obs.mask(adata, mask_obs))
    values, names, source = inputs.features(adata, use, layer, rows=known.rows)
    limited, fixed = adjustment(adata, adjust, known, ties)
    table = screen(values, limited, fixed, ties).set_axis(names.rename("feature"))
    failed = (table["note"] != "").to_numpy()
    if failed.all():
        raise InputError(f"No feature can be fitted: {format_names(table['note'].unique())}.")
    if failed.any():
        warn(
            f"No hazard ratio can be estimated for {format_names(names[failed])}: "
            f"{format_names(table['note'][failed].unique())}."
        )
    inputs.save(
        adata,
        source,
        key_added,
        "cox_screen",
        {**known.params, "use": use, "covariates": adjust, "ties": ties},
        table=table,
    )
    return table


def adjustment(adata: AnnData, covariates: Sequence[str], known: Outcome, ties: str) -> tuple[Outcome, Array]:
    """The covariates as numbers. A level without events becomes a stratum, so that it fails no feature's model."""
    x = design(adata, covariates, known.rows, events=known.event)[0]
    limit = fit_to_limit(x, known.stratum, partial(solver.RiskSets, known.time, known.event, ties=ties), None)
    return replace(known, stratum=limit.stratum), x[:, limit.fitted]


def screen(values: Array, known: Outcome, fixed: Array, ties: str = "efron") -> pd.DataFrame:
    n = values.shape[1]
    estimates = np.full((4, n), np.nan)
    status = np.full(n, solver.SINGULAR)
    counts = np.zeros((2, n), dtype=int)
    for rows, columns in _missing_patterns(values):
        counts[:, columns] = [[rows.sum()], [known.event[rows].sum()]]
        if known.event[rows].sum() <= fixed.shape[1]:
            continue
        risk = solver.RiskSets(known.time[rows], known.event[rows], known.stratum[rows], ties)
        part = values if rows.all() and len(columns) == n else values[np.ix_(rows, columns)]
        fit = solver.fit(part[:, None], risk, None if known.cluster is None else known.cluster[rows], fixed[rows])
        estimates[:, columns] = [fit.coef[:, 0], fit.se[:, 0], fit.adjusted_se[:, 0], fit.df[:, 0]]
        status[columns] = fit.status
    coef, se, adjusted, df = estimates
    result = hazard_ratios(coef, se, adjusted, df, robust=known.cluster is not None)
    return pd.DataFrame(
        {
            **result,
            "q_value": q_values(result["p_value"]),
            "n": counts[0],
            "n_events": counts[1],
            "note": _NOTES[status],
        }
    )


def _missing_patterns(values: Array) -> list[tuple[Array, Array]]:
    """The samples that have a value, with the features that they have it for."""
    present = ~np.isnan(values)
    if present.all():
        return [(present[:, 0], np.arange(values.shape[1]))]
    groups: dict[bytes, list[int]] = {}
    for column, pattern in enumerate(np.packbits(present, axis=0).T):
        groups.setdefault(pattern.tobytes(), []).append(column)
    return [(present[:, columns[0]], np.array(columns)) for columns in groups.values()]
