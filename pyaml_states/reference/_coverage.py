"""Whether the genes that new samples lack matter to a model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._core.errors import format_names
from ..methods.profiles import SD_FLOOR
from ..tl._shared import Model
from ._new_samples import Genes

NEGLIGIBLE = 0.02
MAX_MISSING = 0.1
MAX_Z = 5  # a gene that every patient of the cohort has far above the floor may be missing for another reason


@dataclass(frozen=True)
class Coverage:
    n_missing: int = 0
    missing_weight: float = 0.0  # the share of the model's influence, times each gene's SD in the cohort
    missing_reads: float = 0.0  # the share of the library size that is estimated
    applied: bool = True
    note: str = ""


def judge(model: Model, genes: Genes | None, available: set[str]) -> Coverage:
    if unmet := [name for name in model.needs if name not in available]:
        return Coverage(applied=False, note=f"it needs {format_names(unmet)}")
    if model.genes is None:
        return Coverage()
    if genes is None:
        return Coverage(applied=False, note="it needs expression values")
    if genes.align and model.genes.view == "counts":
        return Coverage(applied=False, note="it needs counts, which aligned values are not")
    cohort = genes.cohort
    own = cohort.representatives(model.genes.columns)
    lacking = genes.lacking(model.genes)
    weights = model.influence() * np.nan_to_num(cohort.sd[own]).clip(1e-3)
    shares = pd.Series(weights / weights.sum(), cohort.genes.index[own])
    credible = (genes.weak & (cohort.mean - genes.floor <= MAX_Z * (cohort.sd + SD_FLOOR)))[own]
    unknown = shares[lacking & ~credible]
    weak = shares[lacking & credible]
    weight = float(unknown.sum())
    reads = 0.0 if genes.align else genes.guessed_reads  # aligning takes out a wrong library size with the rest
    note = ""
    if weight > NEGLIGIBLE:
        note = f"{weight:.0%} of its weight is on genes that are missing ({_heaviest(unknown)})"
    elif reads > NEGLIGIBLE:
        note = f"the missing genes usually hold {reads:.0%} of the reads, so the library sizes are uncertain"
    elif weak.sum() > NEGLIGIBLE:
        note = f"the file lacks weak genes, so {_heaviest(weak)} are taken as not expressed"
    # A model that brings stand-ins of its own is judged by the number of genes that they replace.
    few = model.genes.stand_ins is not None and lacking.mean() <= 0.2 and genes.absent.mean() <= 0.02
    return Coverage(int(lacking.sum()), weight, reads, bool(few or max(weight, reads) <= MAX_MISSING), note)


def _heaviest(shares: pd.Series) -> str:
    return format_names(shares.sort_values(ascending=False).index, 3)
