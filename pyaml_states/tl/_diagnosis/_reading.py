"""Reading any matrix as the built-in models' genes, a block of samples at a time."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._core.errors import InputError, format_names, warn
from ..._core.types import Array
from ..._scale import HOW, NO_LINEAR_FORM, Columns, Expression, is_additive
from ...datasets import diagnosis_model
from ...methods.diagnosis import levels, lineage
from ...methods.diagnosis.figures import Figures, Profile, profile
from ...pp import Match, match, species

# Why a sample gets no result. The first that applies is given, and blocks return its position.
REASONS = (
    "",
    "the sample is B-lymphoid",
    "the sample is T-lymphoid",
    "the sample is not blood or marrow",
    "the values are from an array, and the model holds only for sequencing",
    "the values do not look like gene expression",
    "the logarithms may not be to base 2, so their scale must be declared",
    "too few of the model’s genes are measured",
    "the sample holds little leukaemia",
    "the sample is not clearly myeloid",
)


def _find(adata: AnnData) -> Match:
    if species(adata) != "human":
        names = format_names(adata.var_names)
        raise InputError(f"The built-in models are of human samples, but the genes are the mouse’s ({names}).")
    return match(adata, diagnosis_model()[0].tolist(), what="the built-in models", min_share=0, aliases=True)


def why_unreadable(adata: AnnData, source: Expression) -> str:
    """Why the built-in models cannot be applied to this matrix at all; empty if they can."""
    try:
        return _obstacle(source, _find(adata))
    except InputError:
        return "the genes are not known as human ones"


def _obstacle(source: Expression, found: Match) -> str:
    record = source.record
    if source.scale == "logratio" or record.standardised or (record.centred and source.scale in NO_LINEAR_FORM):
        return "log ratios, z-scores and centred values do not say how much of each gene there is"
    weight = diagnosis_model()[1].baseline.weight
    if np.count_nonzero(weight[found.found]) < levels.MIN_ANCHORS:
        return f"only {len(found.found)} of the built-in models’ {len(weight):,} genes are measured"
    return ""


def map_profiles(
    adata: AnnData, source: Expression, func: Callable[[Figures, Profile], Array], description: str
) -> Array:
    """``func`` of each block of samples, stacked. In a matrix that the models cannot read, no gene is measured."""
    genes, figures = diagnosis_model()
    found = _find(adata)
    if why := _obstacle(source, found):
        warn(f"The built-in models say nothing of these samples: {why}.")
        unmeasured = func(figures, profile(figures, np.full((1, len(genes)), np.nan), sequenced=True))
        return np.repeat(unmeasured, adata.n_obs, axis=0)
    if source.scale in NO_LINEAR_FORM and not _is_base_2(source, found):
        func = partial(_in_other_base, func)
    return _map(source, found, func, description)


def _is_base_2(source: Expression, found: Match) -> bool:
    """VST, rlog, voom and cqn all give base 2, and nothing records that. In another base the genes differ less."""
    contrasts = _map(source, found, _contrast, "Checking the logarithms’ base")[:, 0]
    contrasts = contrasts[~np.isnan(contrasts)]
    if len(contrasts) and np.median(contrasts) < levels.LEAST_CONTRAST:
        warn(
            "The genes differ too little for logarithms to base 2, so there is no subtype or drug response, and the "
            f"lineage and sample checks are in doubt. Undo the logarithm, or say which it is. {HOW}"
        )
        return False
    if source.evidence.has_zeros:  # log(x + 1) often comes in other bases
        warn(f"The built-in models take these logarithms as base 2. If they are not, their results are off. {HOW}")
    return True


def _contrast(figures: Figures, samples: Profile) -> Array:
    """An array's is low in any base, and it gets no result anyway."""
    return np.where(samples.is_array, np.nan, levels.contrast(figures.baseline, samples.levels))[:, None]


def _in_other_base(func: Callable[[Figures, Profile], Array], figures: Figures, samples: Profile) -> Array:
    return func(figures, samples._replace(is_other_base=True))


def _map(source: Expression, found: Match, func: Callable[[Figures, Profile], Array], description: str) -> Array:
    is_log = source.scale in NO_LINEAR_FORM
    work = partial(_apply, func, diagnosis_model()[1], found.found, is_log, source.linear_unit)
    columns = found.columns
    if not is_additive(source.record):
        work = partial(_on_highest, work, np.unique(columns.target, return_index=True)[1])
        columns = Columns.of(columns.source)
    return source.map(work, "log" if is_log else "linear", columns, description)


def _on_highest(work: Callable[[Array], Array], starts: Array, values: Array) -> Array:
    """A gene's highest row stands for it. A mean would count the empty copies on the MHC's other haplotypes."""
    return work(np.fmax.reduceat(values, starts, axis=1))


def _apply(
    func: Callable[[Figures, Profile], Array],
    figures: Figures,
    found: Array,
    is_log: bool,
    unit: str | None,
    values: Array,
) -> Array:
    linear = np.full((len(values), len(figures.baseline.typical)), np.nan)
    linear[:, found] = np.exp2(values) if is_log else values
    samples = profile(figures, linear, sequenced=unit not in (None, "intensity"))
    return func(figures, samples._replace(is_array=samples.is_array | (unit == "intensity")))


def reasons(samples: Profile, is_measured: Array) -> Array:
    """Each sample's position in ``REASONS``: the first that applies."""
    names = np.array(lineage.LINEAGES)[lineage.lineages(samples.programmes)]
    has_markers = ~np.isnan(samples.programmes[:, 0])
    applies = [
        *(names == name for name in lineage.NOT_AML),
        samples.is_array,
        samples.is_unlike,
        np.full(len(names), samples.is_other_base),
        ~is_measured,
        lineage.is_mostly_normal(samples.programmes),
        (names == "unclear") & has_markers,
    ]
    return np.select(applies, range(1, len(REASONS)), 0)


def as_text(texts: Array | list[str]) -> Array:
    """A column of text, as every supported anndata writes it."""
    return np.array(list(map(str, texts)), dtype=object)


def as_categories(codes: Array, names: tuple[str, ...]) -> pd.Categorical:
    return pd.Categorical.from_codes(codes.astype(int), categories=list(names))
