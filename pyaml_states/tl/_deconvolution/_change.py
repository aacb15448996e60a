"""How a patient's composition changes between two visits."""

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core import store
from ..._core.arguments import check_anndata
from ..._core.docstrings import shared_parameters
from ..._core.errors import InputError, format_names, warn
from ...methods.deconvolution import paired
from ...methods.stats import q_values
from .._shared import inputs
from ._composition import SUMMARIES
from ._fractions import FractionKeys

MIN_PAIRS = 2


@shared_parameters
def composition_change(
    adata: AnnData,
    timepoint: str,
    *,
    subject: str | None = None,
    before: str | float = "diagnosis",
    after: str | float = "relapse",
    use: str = "composition",
    mask_obs: obs.Mask = None,
    key_added: str = "composition_change",
) -> pd.DataFrame:
    """Test the change in composition within patients, such as from diagnosis to relapse.

    A patient's samples of one visit are averaged. Samples whose fractions are unreliable are left out.

    Each cell type gets Wilcoxon's signed-rank test of the patients' differences between the two visits. See
    :doc:`/methods/deconvolution` for the method.

    Parameters
    ----------
    adata
        {adata}
    timepoint, before, after
        The column of visits, and its two levels.
    subject
        The patient's column, by default the one that :func:`io.read` recorded.
    use
        The ``obsm`` table of fractions, from :func:`composition` or :func:`deconvolve`.
    mask_obs
        {mask_obs}
    key_added
        {key_added}

    Returns
    -------
    A row for the leukaemic share, the maturity and each cell type: the means ``before`` and ``after``, their
    ``change``, how many patients ``rose`` and ``fell``, and Wilcoxon's signed-rank ``p_value`` with its ``q_value``
    and ``n``. ``uns`` also has each patient's values, ``before`` and ``after``.

    See Also
    --------
    composition : Estimate the fractions.
    compare_groups : Compare any values between groups.
    pl.composition_change : Plot the pairs.

    References
    ----------
    - Wilcoxon 1945, Biometrics Bull. https://doi.org/10.2307/3001968

    Examples
    --------
    >>> adata = aml.datasets.simulate_marrow(12)
    >>> adata.obs["patient"] = list("abcdef") * 2
    >>> adata.obs["visit"] = ["diagnosis"] * 6 + ["relapse"] * 6
    >>> aml.tl.composition(adata)
    >>> int(aml.tl.composition_change(adata, "visit", subject="patient").loc["maturity", "n"])
    6
    """
    check_anndata(adata)
    subject = subject or obs.with_role(adata, "patient")
    if not subject:
        raise InputError("Samples are paired by patient. Pass subject=, the patient's column.")
    visits = obs.factor(adata, timepoint)
    sides = [obs.in_levels(visits, level, timepoint) for level in (before, after)]
    if (sides[0] & sides[1]).any():
        raise InputError(f"before and after name the same level of {timepoint!r}.")
    rows = _reliable(adata, use, obs.mask(adata, mask_obs) & (sides[0] | sides[1]))
    values = _quantities(adata, use)
    patients = np.asarray(obs.factor(adata, subject))
    first, second = (values[rows & side].groupby(patients[rows & side]).mean() for side in sides)
    first, second = first.align(second, join="inner", axis=0)
    if len(first) < MIN_PAIRS:
        raise InputError(
            f"{len(first)} patient(s) in {subject!r} have a sample at both {before!r} and {after!r}; a test needs "
            f"{MIN_PAIRS}."
        )
    table = pd.DataFrame(paired.changes(first.to_numpy(), second.to_numpy()), values.columns.rename("feature"))
    table.insert(len(table.columns) - 1, "p_value_textbook", table["p_value"])  # the test is R's own
    table.insert(len(table.columns) - 1, "q_value", q_values(table["p_value"].to_numpy()))
    params = {"timepoint": timepoint, "subject": subject, "before": before, "after": after, "use": use}
    store.save(adata, key_added, "composition_change", params, table=table, before=first, after=second)
    return table


def _quantities(adata: AnnData, use: str) -> pd.DataFrame:
    fractions, names, _ = inputs.features(adata, use, None)
    keys = FractionKeys(use)
    summaries = {name: obs.numbers(adata, keys.of(name)) for name in SUMMARIES if keys.of(name) in adata.obs}
    return pd.DataFrame(summaries | dict(zip(names, fractions.T, strict=True)))


def _reliable(adata: AnnData, use: str, rows: np.ndarray) -> np.ndarray:
    reliable = np.asarray(adata.obs.get(FractionKeys(use).reliable, True), dtype=bool)
    if (poor := rows & ~reliable).any():
        warn(f"{poor.sum()} samples with unreliable fractions are left out ({format_names(adata.obs_names[poor])}).")
    return rows & reliable
