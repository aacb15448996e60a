"""Whether new samples are in a reference's unit."""

from dataclasses import replace

from anndata import AnnData

from .. import _scale as scales
from .._core.errors import InputError
from .._scale import Expression, UndecidedScale
from ..pp import require_per_read
from ._cohort import Cohort, counts_tags

_ARRAY_LIKE = ("log", "log2", "logratio")


class OtherUnitError(InputError):
    """The new samples are sound, but their values cannot be compared with the cohort's."""


def in_unit_of(cohort: Cohort, new: AnnData, layer: str | None) -> Expression:
    """What the new values leave open is taken to be as in the cohort, if they bear that out."""
    try:
        record = scales.resolve(new, layer)
    except UndecidedScale:
        if cohort.scale == "log":
            raise
        record = scales.declare(new, layer, cohort.scale, cohort.unit)
    if cohort.scale == "log" and not record.declared and record.scale in ("log2", "log2p1", "log1p"):
        record = scales.declare(new, layer, "log", None, check=False)  # the cohort's were taken as given too
    if cohort.as_given:
        record = replace(record, pseudocount=None)
    if not record.declared:
        record = _settled(cohort, new, layer, record)
    elif cohort.own_logs and cohort.unit and (record.scale, record.unit) == (cohort.scale, None):
        record = _as_cohorts(cohort, new, layer)  # one sample may not show the unit that the cohort did
    per_read = record.scale == "counts" or record.unit == "cpm"
    differ = (
        per_read != cohort.per_read
        or (record.scale in _ARRAY_LIKE) != (cohort.scale in _ARRAY_LIKE)
        or (record.scale == "logratio") != (cohort.scale == "logratio")
        or (cohort.unit and record.unit and cohort.unit != record.unit)
    )
    if differ:
        raise OtherUnitError(
            f"The reference is of {cohort.scale} values (unit: {cohort.unit or 'none'}), but the new samples are "
            f"{record.scale} (unit: {record.unit or 'none'}). Give them in the reference's unit, or declare it if they "
            "are. Ten or more samples can be aligned instead: align=True (--align)."
        )
    source = Expression(new, layer, record)
    if per_read and not cohort.as_given:
        _require_same_counting(cohort, source)
    return source


def logged_as(cohort: Cohort, record: scales.Scale) -> scales.Scale:
    """The record whose log view is made as the cohort's was, whatever was declared of the new samples."""
    if not cohort.own_logs:
        return replace(record, own_logs=False)
    is_logged = record.scale not in ("counts", "linear") and not record.raw
    # Without a pseudocount, a zero has no logarithm in the cohort's form.
    if is_logged and (scales.is_same_total(record.usual_total, cohort.total) or not cohort.pseudocount):
        return replace(record, own_logs=True)
    return replace(record, own_logs=False, log_form=(cohort.total, cohort.pseudocount or 1))


def _require_same_counting(cohort: Cohort, source: Expression) -> None:
    """Reads rise with gene length and UMIs do not, so every model would be off."""
    differ = counts_tags(source) != cohort.tags
    undecided = cohort.tags and not source.record.reads  # by its values alone, a sample of tags can pass for reads
    if differ and not undecided:
        kinds = ("reads of whole transcripts", "UMIs or 3′ tags")
        raise OtherUnitError(
            f"The reference counts {kinds[cohort.tags]}, but the new samples seem to count {kinds[not cohort.tags]}. "
            f"If they do not, declare unit={'umi' if cohort.tags else 'reads'!r} (--unit). Ten or more samples can be "
            "aligned instead: align=True (--align)."
        )


def _settled(cohort: Cohort, new: AnnData, layer: str | None, record: scales.Scale) -> scales.Scale:
    if record.scale == "log" and cohort.scale in ("counts", "linear"):
        raise InputError(
            f"The reference is of {cohort.unit or cohort.scale} values, and the new samples look logarithmic. Declare "
            "their scale (set_scale, or --scale)."
        )
    # One deep sample may have no zero, by which counts are otherwise known.
    linear_too = cohort.scale == "linear" or (cohort.scale == "counts" and record.integer)
    open_linear = record.scale == "linear" and record.unit is None and linear_too
    if cohort.scale == "log" or not (record.scale == "log" or open_linear):
        return record
    return _as_cohorts(cohort, new, layer)


def _as_cohorts(cohort: Cohort, new: AnnData, layer: str | None) -> scales.Scale:
    taken = scales.declare(new, layer, cohort.scale, None)
    if taken.scale not in ("counts", "logratio") and taken.unit is None and cohort.unit != "intensity":
        require_per_read(Expression(new, layer, taken), cohort.per_read, what="the reference")
    return scales.declare(new, layer, cohort.scale, cohort.unit)
