"""Taking out of a reference whatever would give a patient back."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np
from anndata import AnnData

from .._core.types import Array
from .._scale import Expression
from ..methods.privacy import explained_shares, orthonormal_basis
from ..tl._shared import inputs
from ..tl._shared.model import CannotFreezeError, Model
from ._cohort import Cohort
from ._freeze import Parts

MAX_EXPOSURE = 0.88
GENES_PER_VECTOR = 10  # with fewer, some mix of the vectors matches anyone, and so gives nobody away


def shareable_cohort(cohort: Cohort, source: Expression | None) -> Cohort:
    coarse = cohort.coarse()
    return coarse if source is None or exposure([], coarse, source) <= MAX_EXPOSURE else coarse.with_one_sd()


def shareable(parts: Parts, cohort: Cohort, adata: AnnData | None, source: Expression | None) -> Parts:
    """Each model in its coarse form. One whose loadings expose a patient, with those before it, is left out."""
    safe = Parts(left_out=dict(parts.left_out))
    for key, part in parts.kept.items():
        try:
            model = part.model.shareable(adata)
            testable = source is not None and part.complete
            # Values that were in the file already reveal no more for being coarser.
            if model.loadings() is not None and (testable or not part.model.holds_values):
                models = [*(other.model for other in safe.kept.values()), model]
                _check_loadings(models, cohort, source if testable else None)
        except CannotFreezeError as reason:
            safe.left_out[key] = str(reason)
        else:
            safe.add(key, replace(part, model=replace(model, trained_on=model.trained_on[:0])))
    return safe


def _check_loadings(models: list[Model], cohort: Cohort, source: Expression | None) -> None:
    if source is None:
        raise CannotFreezeError("its loadings can only be shown to be safe with all the samples that they came from")
    share = exposure(models, cohort, source)
    if share > MAX_EXPOSURE:
        raise CannotFreezeError(f"it would give back {share:.0%} of how one patient differs from the mean")


def exposure(models: Iterable[Model], cohort: Cohort, source: Expression) -> float:
    """The most of any patient's deviation from the mean log profile that a mix of the gene-wise vectors explains.

    It is taken over all the genes, and over each model's own.
    """
    everything = np.ones(len(cohort.genes), dtype=bool)
    vectors = [np.ones(len(everything)), cohort.mean, cohort.sd]
    domains = [everything]
    for model in models:
        loadings = model.loadings()
        if loadings is None or model.genes is None:
            continue
        columns = model.genes.columns
        placed = np.zeros((len(everything), loadings.shape[1]))
        placed[columns.source] = loadings[columns.target]
        vectors.append(placed)
        domains.append(np.isin(np.arange(len(everything)), columns.source))
    stacked = np.nan_to_num(np.column_stack(vectors))
    domains = list({genes.tobytes(): genes for genes in domains}.values())
    wide = [genes for genes in domains if genes.sum() >= GENES_PER_VECTOR * stacked.shape[1]] or [everything]
    bases = [np.ascontiguousarray(inputs.spread(orthonormal_basis(stacked[genes]), genes, 0).T) for genes in wide]
    explain = partial(_explained, bases, np.array(wide, dtype=float), source.log_moments[0])
    return float(source.map(explain, "log", None, "Testing what the reference reveals").max())


def _explained(bases: list[Array], domains: Array, mean: Array, values: Array) -> Array:
    values -= mean
    values[np.isnan(values)] = 0
    return explained_shares(bases, domains, values)
