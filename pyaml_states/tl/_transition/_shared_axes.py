"""A state space's loadings, with noise that hides each patient and averages out of the projections."""

from functools import partial

import numpy as np

from ..._core.types import Array
from ...methods.privacy import FULL_AXIS_NOISE, MIN_SD, all_but_furthest, axis_noise
from .._shared.model import CannotFreezeError
from .._shared.samples import GeneView
from .._shared.sharing import Sharing

MIN_CORRELATION = 0.99  # of the projections with the exact ones
MIN_WITHOUT_FURTHEST = 0.98  # the same without the furthest patient, where the range is narrower


def noisy_axes(genes: GeneView, axes: Array, offset: Array, cohort: Sharing) -> tuple[GeneView, Array, Array]:
    """The genes, loadings and offsets to share. The other component is missing if it cannot bear its noise."""
    if cohort.source is None or cohort.adata is None or cohort.patient is None or cohort.fitted is None:
        raise CannotFreezeError("the noise for its loadings is set by the samples that they came from, which are gone")
    own = np.zeros(genes.columns.size, dtype=int)
    own[genes.columns.target] = genes.columns.source
    mean, sd = (figure[own] for figure in cohort.source.log_moments)
    measured = cohort.source.map(partial(_measure, mean, axes), genes.view, genes.columns, "Adding noise")
    rows = cohort.fitted & ~np.isnan(measured[:, 0])
    patient = cohort.patient[rows]
    lengths = measured[rows, 0]
    exact = measured[rows, 1:]
    # Even the list of genes must not say which of them only a patient or two express.
    used = cohort.sd[own] > 0
    if not axes[used, 1].any():
        raise CannotFreezeError("its genes vary in only a patient or two")
    spread = cohort.sd[own][used] + MIN_SD
    # A loading grows with its gene's SD, so it would stand out of the noise where that SD is one patient's doing.
    noisy = axes[used] * np.minimum(1, 2 * cohort.sd[own][used] / sd[used].clip(1e-12))[:, None]
    by_name = np.argsort(np.argsort(cohort.adata.var_names[own[used]].to_numpy(str)))
    # The other component is often the first, which describes much of some patients, and may differ between cohorts.
    sizes = [FULL_AXIS_NOISE, axis_noise(noisy[:, 1], spread, exact[:, 1] - exact[:, 1].mean(), lengths, patient)]
    for axis, x, size in zip(noisy.T, exact.T, sizes, strict=True):
        # The same draws at two sizes would cancel, where a component is the disease axis once and the other one again.
        draws = cohort.noise.of(x, size).normal(len(axis))[by_name]
        axis += size * np.linalg.norm(axis) * spread / np.linalg.norm(spread) * draws
    shared = GeneView(genes.view, genes.columns.subset(used))
    found = cohort.source.map(partial(_project, noisy), shared.view, shared.columns, "Adding noise")[rows]
    # Noise does not average out along a strong component, such as ageing, and the other component measures that error.
    # So the axis is the mix of the two that is nearest to the exact one. Both are noisy: it tells no more of any gene.
    mix = np.linalg.lstsq(found - found.mean(axis=0), exact[:, 1], rcond=None)[0]
    noisy[:, 1] = noisy @ mix
    found[:, 1] = found @ mix
    with np.errstate(invalid="ignore", divide="ignore"):
        kept = np.array([_agree(*pair, patient) for pair in zip(found.T, exact.T, strict=True)])
        scale = np.where(kept, exact.std(axis=0) / found.std(axis=0), np.nan)
    if not kept[1]:
        raise CannotFreezeError("the noise that would hide each patient's part in it would also move the samples on it")
    # The cohort keeps its mean and spread, and with them its landmarks.
    centre = exact.mean(axis=0) + mean @ axes - offset
    return shared, noisy * scale, found.mean(axis=0) * scale - centre


def _agree(found: Array, exact: Array, patient: Array) -> bool:
    rows = all_but_furthest(exact - exact.mean(), patient)
    whole = np.corrcoef(found, exact)[0, 1]
    return bool(whole >= MIN_CORRELATION and np.corrcoef(found[rows], exact[rows])[0, 1] >= MIN_WITHOUT_FURTHEST)


def _project(axes: Array, values: Array) -> Array:
    return values @ axes


def _measure(mean: Array, axes: Array, values: Array) -> Array:
    """A row per sample: the length of its deviation from the mean, and its projections."""
    values -= mean
    return np.column_stack([np.linalg.norm(values, axis=1), values @ axes])
