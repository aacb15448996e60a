"""Cohorts from different platforms, pooled at the level of gene sets."""

from collections.abc import Mapping
from typing import Any, Literal

import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core import store
from ..._core.arguments import check_anndata, check_flags
from ..._core.docstrings import shared_parameters
from ..._core.errors import InputError, check_choice, format_names
from ...pp import collapse_genes
from .._shared.sets import GeneSets, as_dict
from ._model import MIN_SETS, SCORERS, across_sets
from ._scores import faime, gsva, ssgsea

SUBJECT = "cohort_subject"


@shared_parameters
def pool_cohorts(
    cohorts: Mapping[str, AnnData],
    gene_sets: GeneSets,
    *,
    method: Literal["faime", "gsva", "ssgsea"] = "faime",
    by: str | None = None,
    center_cohorts: bool = False,
    **options: Any,
) -> AnnData:
    """Pool cohorts from different platforms at the level of gene sets, as Yang et al. did. The inputs are not changed.

    In each cohort a gene is represented by its probe with the highest mean, and the sets are scored. Each sample's
    scores are then z-scored across the sets that every cohort could score.

    See :doc:`/methods/gene_sets` for the method.

    Parameters
    ----------
    cohorts
        Each cohort by its name.
    gene_sets
        {gene_sets}
    method
        The tool that scores the sets.
    by
        The column of ``var`` that names each probe's gene, in the cohorts that have it.
    center_cohorts
        Also z-score each set within each cohort. That removes real differences too, unless the cohorts hold the same
        mix.
    options
        Passed to the scoring ``method``.

    Returns
    -------
    An AnnData without genes, with all the cohorts' ``obs``, ``obs["cohort"]`` and ``obsm[method]``. If a cohort knows
    its patients' column, ``obs["cohort_subject"]`` takes that role.

    See Also
    --------
    faime : The default score.
    dnm : Find modules in the pooled scores.

    References
    ----------
    - Yang et al. 2015, BMC Bioinformatics. https://doi.org/10.1186/s12859-015-0510-7

    Examples
    --------
    >>> cohorts = {"a": aml.datasets.simulate_cohort(8), "b": aml.datasets.simulate_cohort(12, rng=1)}
    >>> aml.tl.pool_cohorts(cohorts, aml.datasets.simulate_gene_sets()).obsm["faime"].shape
    (20, 200)
    """
    check_flags(center_cohorts=center_cohorts)
    check_choice("method", method, SCORERS)
    _check_cohorts(cohorts)
    if by is not None and not any(by in cohort.var for cohort in cohorts.values()):
        raise InputError(f"by={by!r} is a column of no cohort's var.")
    scorers: dict[str, Any] = {"faime": faime, "gsva": gsva, "ssgsea": ssgsea}
    sets = as_dict(gene_sets)
    if method != "gsva":
        options.setdefault("normalize", False)  # the z-scores below would undo it
    tables = {}
    for column in ("cohort", SUBJECT):
        if clashes := [name for name, cohort in cohorts.items() if column in cohort.obs]:
            raise InputError(f"Pooling would overwrite the column {column!r} of {format_names(clashes)}. Rename it.")
    for name, cohort in cohorts.items():
        own = store.target(cohort, True)
        collapse_genes(own, by=by if by in own.var else None, method="max_mean")
        scorers[method](own, sets, **options, key_added="pooled")
        tables[name] = obs.table(own, "pooled")
    scores = pd.concat(tables, join="inner")
    if (n_shared := scores.notna().any().sum()) < MIN_SETS:
        raise InputError(
            f"Pooling compares each set with the others, and every cohort could score only {n_shared}. Pass a larger "
            "collection, or lower min_size."
        )
    scores[:] = across_sets(scores.to_numpy(copy=True))
    if center_cohorts:
        scores = scores.groupby(level=0).transform(lambda part: (part - part.mean()) / part.std())
    table = pd.concat({name: cohort.obs for name, cohort in cohorts.items()})
    origin, names = (table.index.get_level_values(level) for level in (0, 1))
    names = names if names.is_unique else pd.Index([f"{cohort}:{sample}" for cohort, sample in table.index])
    pooled = AnnData(obs=store.plain(table.set_axis(names).assign(cohort=pd.Categorical(origin))))
    store.save(
        pooled,
        method,
        "pool_cohorts",
        {"method": method, "center_cohorts": center_cohorts},
        obsm={method: scores.set_axis(names)},
    )
    if patients := _patients(cohorts):
        pooled.obs[SUBJECT] = pd.Categorical(patients)
        store.note(pooled, subject=SUBJECT)
    store.note(pooled, simulated=any(store.noted(cohort, "simulated") for cohort in cohorts.values()))
    return pooled


def _patients(cohorts: Mapping[str, AnnData]) -> list[str | None]:
    """Each sample's patient, kept apart by cohort; empty if no cohort names any."""
    patients: list[str | None] = []
    for name, cohort in cohorts.items():
        column = store.noted(cohort, "subject")
        own = obs.factor(cohort, column) if column in cohort.obs else [None] * cohort.n_obs
        patients += [None if pd.isna(patient) else f"{name}:{patient}" for patient in own]
    return patients if any(patients) else []


def _check_cohorts(cohorts: Mapping[str, AnnData]) -> None:
    if not isinstance(cohorts, Mapping) or not cohorts:
        raise InputError("cohorts must be a dict of AnnData objects by name, such as {'tcga': first, 'beat': second}.")
    for name, cohort in cohorts.items():
        check_anndata(cohort, f"The cohort {name!r}")
