"""The form of a reference that others may have: whatever was learned from the cohort hides each single patient."""

from dataclasses import replace

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.errors import InputError, warn
from .._core.types import Array
from .._scale import Columns, Expression
from ..methods import privacy
from ..methods.privacy import MIN_PATIENTS, Noise
from ..tl._shared import CannotFreezeError, Sharing
from ._apply import with_reasons
from ._cohort import Cohort
from ._freeze import Part, Parts

OWN_USE = "For your own lab, Reference.load takes the cohort's results, and private=True keeps everything."
TILE_VALUES = 2**25  # of the matrix, held at one time
LOG_STEP = 2**-12  # to which means and SDs are rounded, so that the file compresses


def sharing_of(adata: AnnData, source: Expression | None, patient: Array, cohort: Cohort) -> Sharing:
    """``cohort`` is the exact one. Its figures are the secret from which all the noise follows."""
    if source is None:
        numbers = adata.obs.select_dtypes("number").to_numpy(float, na_value=np.nan)
        return Sharing(Noise().of(numbers), np.empty(0), np.empty(0), adata, None, patient)
    secret = Noise().of(cohort.mean, cohort.sd)
    mean, sd, n_patients = _robust_moments(source, patient, secret)
    # Figures that differ, be it only by who counts as one patient, must not share noise that cancels between them.
    noise = secret.of(mean, sd)
    # Winsorizing narrows every gene, and the distances and alignments that use the SDs need their full size.
    varying = sd > privacy.MIN_SD
    if varying.any():
        sd *= np.median(cohort.sd[varying] / sd[varying])
    return Sharing(noise, *with_noise(cohort, mean, sd, n_patients, noise), adata, source, patient)


def _robust_moments(source: Expression, patient: Array, noise: Noise) -> Array:
    # Dealt by the patients' sizes, since their names and their order can change while the cohort does not.
    sizes = np.bincount(patient, np.nan_to_num(source.record.totals + source.record.sizes.top, posinf=0))
    draws = noise.normal(len(sizes))[np.argsort(np.argsort(sizes))]
    weights = privacy.patient_weights(patient, draws)
    n_samples, n_genes = source.matrix.shape
    tiles = np.array_split(np.arange(n_genes), 1 + n_samples * n_genes // TILE_VALUES)
    return np.hstack([
        privacy.winsorized_moments(source.values("log", Columns.of(tile)), patient, weights) for tile in tiles
    ])  # fmt: skip


def with_noise(cohort: Cohort, mean: Array, sd: Array, n_patients: Array, noise: Noise) -> tuple[Array, Array]:
    by_name = np.argsort(np.argsort(cohort.genes.index.to_numpy(str)))
    draws = noise.normal(2, len(by_name))[:, by_name]
    mean, sd = privacy.noisy_moments(mean - cohort.zero, sd, n_patients, draws, from_zero=bool(cohort.pseudocount))
    return np.rint(mean / LOG_STEP) * LOG_STEP + cohort.zero, np.rint(sd / LOG_STEP) * LOG_STEP


def shareable_cohort(cohort: Cohort, sharing: Sharing) -> Cohort:
    if cohort.genes.empty:
        return cohort
    return replace(cohort, genes=cohort.genes.assign(mean=sharing.mean, sd=sharing.sd))


def shareable(parts: Parts, sharing: Sharing) -> Parts:
    """Each model in the form that it shares. One that has none is left out, with those that are computed from it."""
    safe = Parts(left_out=dict(parts.left_out))
    for key, part in parts.kept.items():
        own = replace(sharing, fitted=_fitted(part, sharing.adata))
        try:
            if own.n_patients is not None and own.n_patients < MIN_PATIENTS:
                raise CannotFreezeError(f"it was fitted to {own.n_patients} patients, and needs {MIN_PATIENTS}")
            model = part.model.shareable(own)
        except CannotFreezeError as reason:
            safe.left_out[key] = str(reason)
        else:
            safe.add(key, replace(part, model=replace(model, trained_on=pd.Index([]))))
    return safe


def report_unshared(safe: Parts, whole: Parts) -> None:
    reasons = with_reasons({key: reason for key, reason in safe.left_out.items() if key not in whole.left_out})
    if not safe.kept:
        raise InputError(f"No result can be shared: {reasons}. {OWN_USE}")
    if reasons:
        warn(f"The reference leaves out {reasons}. {OWN_USE}")


def _fitted(part: Part, adata: AnnData | None) -> Array | None:
    if adata is None or not part.complete:
        return None
    rows = adata.obs_names.isin(part.model.trained_on)
    # A model that names no samples, or whose samples have been renamed, is of the whole cohort.
    return rows if 0 < rows.sum() == len(part.model.trained_on) else np.ones(adata.n_obs, dtype=bool)
