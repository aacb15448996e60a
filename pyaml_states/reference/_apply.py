"""Applying a reference's models to new samples, one after another."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.errors import InputError, format_names, warn
from .._core.types import Array
from .._scale import Expression
from ..tl._shared import Model, Slots
from ..tl._transition import GivenDosing, PassageModel
from ._cohort import Cohort
from ._coverage import Coverage, judge
from ._freeze import Parts
from ._new_samples import MIN_ALIGNED, Genes, NewSamples
from ._units import OtherUnitError

RANGE_COLUMNS = ("out_of_range", "out_of_range_reason", "reference_distance")
ALIGN_ADVICE = "If they are like patients from another lab, --align (in Python, align=True) places them."


@dataclass(frozen=True)
class Unmatched:
    """New samples in another unit than the cohort's."""

    source: Expression
    cause: str


def read_genes(new: AnnData, layer: str | None, cohort: Cohort, align: bool) -> Genes | Unmatched | None:
    if cohort.genes.empty or not new.n_vars:
        return None
    try:
        return Genes(new, layer, cohort, align)
    except OtherUnitError as error:
        return Unmatched(Expression(new, layer), str(error))


def with_dosing(parts: Parts, new: AnnData, dosing: GivenDosing | None, treatment_start: str | None) -> Parts:
    """The same parts, with the new subjects' dosing in place of the study's."""
    changed = {
        key: replace(part, model=part.model.with_dosing(new, dosing, treatment_start))
        for key, part in parts.kept.items()
        if isinstance(part.model, PassageModel)
    }
    if not changed:
        raise InputError("dosing needs a reference with times to leukaemia, and this has none. Leave it out.")
    return replace(parts, kept=parts.kept | changed)


def apply_parts(
    parts: Parts, new: AnnData, genes: Genes | Unmatched | None, *, history: bool
) -> tuple[Slots, pd.DataFrame]:
    """The results of the models that can be applied, and a row for each model on what it lacked."""
    # Later models read earlier results, and the user's own columns, from here.
    given = {name for part in parts.kept.values() for name in part.given if name in new.obs or name in new.obsm}
    tables: Any = {name: new.obsm[name] for name in given if name in new.obsm}
    so_far = AnnData(obs=new.obs.copy(), obsm=tables, uns=dict(new.uns))
    matched = genes if isinstance(genes, Genes) else None
    samples = NewSamples(so_far, genes.source if genes else None, history=history, genes=matched)
    slots: Slots = {"obs": {}, "obsm": {}}
    coverage: dict[str, Coverage] = {}
    for key, part in parts.kept.items():
        model = part.model
        if isinstance(genes, Unmatched) and model.genes is not None:
            model, coverage[key] = _in_other_unit(model, new, genes)
        else:
            coverage[key] = judge(model, matched, {*slots["obs"], *slots["obsm"], *given})
        if not coverage[key].applied:
            continue
        found = model.transform(samples)
        slots["obs"] |= found.get("obs", {})
        slots["obsm"] |= found.get("obsm", {})
        so_far.obs = so_far.obs.assign(**found.get("obs", {}))
        so_far.obsm.update(found.get("obsm", {}))
        if caution := model.caution(so_far):
            warn(caution)
    _report(coverage, f" {genes.cause}" if isinstance(genes, Unmatched) else "")
    return slots, pd.DataFrame([asdict(item) for item in coverage.values()], pd.Index(list(coverage), name="model"))


def _in_other_unit(model: Model, new: AnnData, genes: Unmatched) -> tuple[Model, Coverage]:
    try:
        return model.for_unit(new, genes.source), Coverage()
    except InputError as cause:
        return model, Coverage(applied=False, note=str(cause).rstrip("."))


def _report(coverage: dict[str, Coverage], cause: str) -> None:
    left_out = with_reasons({key: item.note for key, item in coverage.items() if not item.applied})
    if not any(item.applied for item in coverage.values()):
        raise InputError(f"None of the reference's results can be computed for these samples: {left_out}.{cause}")
    if left_out:
        warn(f"These results of the reference are left out: {left_out}.{cause}")
    if rough := with_reasons({key: item.note for key, item in coverage.items() if item.applied and item.note}):
        warn(f"Other values stand in for missing genes, so these results are approximate: {rough}.")


def with_reasons(reasons: dict[str, str]) -> str:
    """Each reason once, after the results that it holds for."""
    keys: dict[str, list[str]] = {}
    for key, reason in reasons.items():
        keys.setdefault(reason, []).append(key)
    return "; ".join(f"{format_names(own, 20)}, since {reason}" for reason, own in keys.items())


def could_align(outside: Array) -> bool:
    """Whether enough samples are out of range together for their platform to be the likely cause."""
    return len(outside) >= MIN_ALIGNED and bool(outside.mean() > 0.5)


def range_columns(new: AnnData, genes: Genes | Unmatched | None) -> dict[str, Any]:
    if isinstance(genes, Unmatched):  # their distance cannot be measured
        unknown = (np.zeros(new.n_obs, dtype=bool), pd.Categorical([""] * new.n_obs), np.full(new.n_obs, np.nan))
        return dict(zip(RANGE_COLUMNS, unknown, strict=True))
    distance = np.zeros(new.n_obs) if genes is None else genes.distances()
    unlike = "its expression is unlike any in the reference; is it from another platform, unit or tissue?"
    reasons = np.select([np.isnan(distance), distance > 1], ["it is empty", unlike], "")
    flagged = reasons != ""
    if flagged.any():
        advice = f" {ALIGN_ADVICE}" if genes and not genes.align and could_align(flagged) else ""
        warn(
            f"{flagged.sum()} of {new.n_obs} samples are out of the reference's range "
            f"({format_names(new.obs_names[flagged])}): {reasons[flagged][0]}{advice}"
        )
    return dict(zip(RANGE_COLUMNS, (flagged, pd.Categorical(reasons), distance), strict=True))
