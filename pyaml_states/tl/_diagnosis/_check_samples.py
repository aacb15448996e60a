"""Whether each sample is sound, and is the one that its label says."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import genetics, obs
from ..._core import store
from ..._core.arguments import check_anndata
from ..._core.docstrings import shared_parameters
from ..._core.types import Array
from ..._scale import Expression
from ...datasets import diagnosis_model
from ...methods.diagnosis import checks, lineage
from ...methods.diagnosis.figures import Figures, Profile
from ...methods.diagnosis.levels import WELL_EXPRESSED
from .._shared import inputs
from ._reading import as_categories, as_text, map_profiles

MIN_INHERITED = 5


@dataclass(frozen=True)
class Check:
    checked: Array  # which samples could be checked
    flags: dict[int, str]  # by row
    needs: str  # what the others lack


@shared_parameters
def check_samples(
    adata: AnnData,
    *,
    sex: str | None = None,
    subject: obs.Subject = None,
    layer: str | None = None,
    key_added: str | None = None,
    copy: bool = False,
) -> AnnData | None:
    """Find each sample's lineage, and the samples that are swapped, doubled, nearly empty or outlying.

    It takes human samples in any unit. The lineage, the sex and the depth depend on no other sample. Blasts that have
    lost Y are not taken for a swap. See :doc:`/subtypes` for the rules and how often they err.

    Parameters
    ----------
    adata
        {adata}
    sex
        The column of ``obs`` with the recorded sex, as male and female or M and F. By default it is found.
    subject
        {subject}
    layer
        {layer}
    key_added
        {key_added} It is put before the names below.
    copy
        {copy}

    Returns
    -------
    Writes ``obs["lineage"]``: ``myeloid``, ``B-lymphoid``, ``T-lymphoid``, ``not blood`` or ``unclear``;
    ``obs["expressed_sex"]``: ``female``, ``male``, ``both`` or ``unclear``; and ``obs["sample_flags"]``, which says
    what is amiss and is empty otherwise. ``obsm["sample_pca"]`` has two principal components.
    ``uns["check_samples"]["checks"]`` says how many samples each check could judge, and how many it flagged.

    See Also
    --------
    subtype : The genetic subtype of an AML.
    pl.sample_checks : Plot the checks.

    References
    ----------
    - Bolouri et al. 2018, Nat Med. https://doi.org/10.1038/nm.4439
    - Corces et al. 2016, Nat Genet. https://doi.org/10.1038/ng.3646

    Examples
    --------
    >>> adata = aml.datasets.corces2016()
    >>> aml.tl.check_samples(adata, subject="donor")
    >>> adata.obs.loc[["SU048-Blasts", "5852-Bcell"], "lineage"].tolist()
    ['myeloid', 'B-lymphoid']
    """
    check_anndata(adata)
    adata = store.target(adata, copy)
    sex, recorded_sex = genetics.recorded_sex(adata, sex)
    subject, patient = obs.subjects(adata, subject, np.ones(adata.n_obs, dtype=bool))
    source = inputs.expression(adata, layer)
    genes = diagnosis_model()[1].checks

    result = map_profiles(adata, source, _measure, "Checking the samples")
    lineages, sexes, undetected = result[:, :3].T
    inherited, levels = np.split(result[:, 3:], [len(genes.inherited)], axis=1)
    comparable, levels = _without_gaps(levels)
    reads = _reads(source, adata.n_obs)
    found = {
        "sex": _sex(np.array(checks.SEXES)[sexes.astype(int)], recorded_sex),
        "repeated libraries": _twins(adata.obs_names, comparable, levels, reads),
        "patient identity": _identity(genes, inherited, patient),
        "depth": _depth(reads, source.record.totals),
        "detected genes": _detection(undetected),
        "outliers": _outliers(comparable, levels),
    }

    flags = ["; ".join(own.flags[row] for own in found.values() if row in own.flags) for row in range(adata.n_obs)]
    rows = {name: (own.checked.sum(), len(own.flags), own.needs) for name, own in found.items()}
    components = inputs.spread(checks.principal_components(levels), comparable)
    prefix = "" if key_added is None else f"{key_added}_"
    inputs.save(
        adata,
        source,
        "check_samples" if key_added is None else key_added,
        "check_samples",
        {"sex": sex, "subject": subject},
        reads=[sex] if sex else [],
        obs={
            f"{prefix}lineage": as_categories(lineages, lineage.LINEAGES),
            f"{prefix}expressed_sex": as_categories(sexes, checks.SEXES),
            f"{prefix}sample_flags": as_text(flags),
        },
        obsm={f"{prefix}sample_pca": pd.DataFrame(components, adata.obs_names, ["PC1", "PC2"])},
        prefix=prefix,
        checked={name: own.checked for name, own in found.items()},
        checks=pd.DataFrame.from_dict(rows, orient="index", columns=["n", "n_flagged", "needs"]),
    )
    return adata if copy else None


def _measure(figures: Figures, samples: Profile) -> Array:
    t_cells = samples.programmes[:, list(lineage.PROGRAMMES).index("T")]
    sexes = checks.sexes(figures.checks, samples.levels, t_cells)
    undetected = checks.undetected(figures.checks, samples.levels)
    inherited = samples.levels[:, figures.checks.inherited]
    # On an array a probe can fail to see its gene, or see another.
    sexes[samples.is_array] = checks.SEXES.index("unclear")
    undetected[samples.is_array] = inherited[samples.is_array] = np.nan
    # The inherited genes were measured in AML. In lymphocytes they are at other levels, whoever's those are.
    lineages = lineage.lineages(samples.programmes)
    inherited[lineages != lineage.LINEAGES.index("myeloid")] = np.nan
    well_expressed = samples.levels[:, figures.baseline.typical > WELL_EXPRESSED]
    return np.column_stack([lineages, sexes, undetected, inherited, well_expressed])


def _without_gaps(levels: Array) -> tuple[Array, Array]:
    """The samples that can be compared with one another, and their levels of the genes that they all have."""
    measured = ~np.isnan(levels)
    n_genes = measured.sum(axis=1)
    rows = (n_genes >= checks.MIN_COMPARED) & (n_genes >= np.median(n_genes) / 2)
    genes = measured[rows].all(axis=0)
    if genes.sum() < checks.MIN_COMPARED:
        rows[:] = False
    return rows, levels[np.ix_(rows, genes)]


def _reads(source: Expression, n_samples: int) -> Array:
    """Each library's size, where the values are counts of a whole library."""
    record = source.record
    if (source.scale == "counts" or record.raw) and not record.few_genes:
        return record.library
    return np.full(n_samples, np.nan)


def _flags(flagged: Array, text: str) -> dict[int, str]:
    return dict.fromkeys(np.flatnonzero(flagged).tolist(), text)


def _sex(expressed: Array, recorded: Array) -> Check:
    flags = _flags(expressed == "both", "expresses both XIST and Y genes, as a mixture or a transplant does")
    flags |= _flags((expressed == "male") & (recorded == "female"), "recorded as female, but the expression is male")
    flags |= _flags((expressed == "female") & (recorded == "male"), "recorded as male, but the expression is female")
    checked = (expressed == "both") | ((expressed != "unclear") & (recorded != ""))
    return Check(checked, flags, "a recorded sex, and reads of XIST or the Y genes")


def _twins(names: pd.Index, comparable: Array, levels: Array, reads: Array) -> Check:
    rows = np.flatnonzero(comparable)
    needs = f"two samples, with {checks.MIN_COMPARED} of the well-expressed genes"
    if len(rows) < 2:
        return Check(np.zeros_like(comparable), {}, needs)
    pairs = zip(rows.tolist(), checks.twins(levels, reads[rows]), strict=True)
    return Check(
        comparable, {row: f"the same library as {names[rows[twin]]}" for row, twin in pairs if twin >= 0}, needs
    )


def _identity(genes: checks.CheckGenes, inherited: Array, patient: Array | None) -> Check:
    checked = np.sum(~np.isnan(inherited), axis=1) >= MIN_INHERITED
    patient = np.arange(len(checked)) if patient is None else patient
    checked &= np.bincount(patient, checked)[patient] > 1
    unlike = np.zeros_like(checked)
    unlike[checked] = checks.unlike_their_patient(genes, inherited[checked], patient[checked])
    flags = _flags(unlike, "does not look like the same person as this patient’s other samples")
    return Check(checked, flags, "several myeloid samples of one patient, sequenced genome-wide")


def _depth(reads: Array, totals: Array) -> Check:
    flags = {row: f"too few reads ({reads[row]:,.0f})" for row in np.flatnonzero(reads < checks.MIN_READS).tolist()}
    flags |= _flags(totals == 0, "no reads at all")
    return Check(~np.isnan(reads) | (totals == 0), flags, "genome-wide counts")


def _detection(undetected: Array) -> Check:
    flags = {}
    for row in np.flatnonzero(undetected > checks.MOST_UNDETECTED).tolist():
        flags[row] = f"too few genes ({undetected[row]:.0%} of those that every library should have are missing)"
    return Check(~np.isnan(undetected), flags, "genome-wide sequencing")


def _outliers(comparable: Array, levels: Array) -> Check:
    checked = comparable & (comparable.sum() >= checks.MIN_COHORT)
    outlying = np.zeros_like(checked)
    if checked.any():
        outlying[checked] = checks.outliers(levels)
    return Check(checked, _flags(outlying, "an outlier in this cohort"), f"{checks.MIN_COHORT} samples")
