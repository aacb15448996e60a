"""Each layer's expression scale: declared, or recorded and still true, or traced, or inferred."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from anndata import AnnData

from .._core.blocks import dense, map_blocks
from .._core.errors import InputError, check_choice, format_names, not_found
from .._core.log import logger
from .._core.store import check_version
from .._core.types import Array
from . import checks, declaration, inference, tracing
from .evidence import MILLION, Values, describe
from .inference import HOW, NO_LINEAR_FORM, UNKNOWN_LOG, UndecidedScale, Verdict
from .record import KEY, Scale, genes_recorded, is_centred, kinds, save, stored
from .summary import is_integer, probe_rows

__all__ = ["KEY", "Scale", "describe", "save", "stored"]

STATED = "stated by the file"
PER_MILLION = "made by normalize"
COUNTED = ("umi", "reads")  # what was counted, which a declaration may give in place of the unit
_UNIT_SPELLINGS = {"rpkm": "fpkm", "rpm": "cpm"}


def get_matrix(adata: AnnData, layer: str | None) -> Any:
    if layer is not None and layer not in adata.layers:
        raise not_found(layer, "layer", [name for name in adata.layers if name is not None])
    matrix = adata.X if layer is None else adata.layers[layer]
    if matrix is None or 0 in matrix.shape:
        raise InputError(f"This AnnData holds no expression values (its shape is {adata.n_obs} × {adata.n_vars}).")
    if matrix.dtype.kind not in "fiub":
        raise InputError(f"{describe(layer)} holds {matrix.dtype} values, not numbers.")
    return matrix


def values_of(adata: AnnData, layer: str | None) -> Values:
    return _not_empty(Values(adata, get_matrix(adata, layer), layer))


def _not_empty(values: Values) -> Values:
    if not values.summary.sizes.totals.any():
        raise InputError(f"{values.where} holds only zeros or missing values.")
    return values


def largest(adata: AnnData, layer: str | None) -> float:
    return values_of(adata, layer).summary.maximum


def declare(
    adata: AnnData,
    layer: str | None,
    scale: str,
    unit: str | None,
    *,
    reason: str | None = None,
    pseudocount: float | None = None,
    library: Array | None = None,
    check: bool = True,
) -> Scale:
    """A record for a declared scale. A ``reason`` marks values that this package made, which need no check."""
    values = values_of(adata, layer)
    if reason is not None:
        own_totals = scale == "counts" or (unit == "cpm" and reason != PER_MILLION)
        return _build(adata, values, Verdict(scale, unit, reason, own_totals=own_totals), declared=True)
    scale, unit = _spelled(scale, unit)
    if unit in COUNTED:
        again = partial(declare, adata, layer, scale, pseudocount=pseudocount, library=library, check=check)
        record = again(None)
        record = record if scale == "counts" or record.unit == "cpm" else again("cpm")
        return replace(record, umi=unit == "umi", reads=unit == "reads", own_logs=record.own_logs and not record.raw)
    if scale == "log2" and pseudocount is None:
        pseudocount = declaration.find_pseudocount(values, unit)
    if check:
        checks.check_logged_samples(values)
        declaration.check_declaration(values, scale, unit, pseudocount)
    verdict = declaration.complete(values, scale, unit, pseudocount)
    # An array's logarithms are never converted. Counts, and sizes that differ by sample, ask to be normalised.
    own_logs = (scale in ("log2p1", "log1p") or pseudocount is not None) and unit != "counts"
    if library is not None:
        seen = values.read_as(scale, pseudocount)
        declaration.check_library(seen, library)
        if verdict.unit is None and scale != "counts" and (seen.whole or (seen.multiples and seen.per_read)):
            verdict = replace(verdict, unit="cpm")
        record = _build(adata, values, replace(verdict, own_totals=False), declared=True)
        return replace(record, library=library, own_logs=own_logs and not record.raw and np.ptp(library) == 0)
    earlier = _earlier(adata, layer, values, verdict, unit)
    if earlier is not None:  # genes may have been dropped since
        return replace(earlier, declared=True, reason=verdict.reason, own_logs=own_logs)
    if check:
        checks.check_samples(values, verdict)
    return replace(_build(adata, values, verdict, declared=True), own_logs=own_logs)


def state(
    adata: AnnData,
    layer: str | None,
    scale: str,
    unit: str | None = None,
    *,
    pseudocount: float | None = None,
    library: Array | None = None,
    check: bool = True,
) -> None:
    """Check and record what a file says of its own values. Raises an InputError if they contradict it."""
    library = None if library is None else np.asarray(library, dtype=float)
    record = declare(adata, layer, scale, unit, pseudocount=pseudocount, library=library, check=check)
    save(adata, layer, replace(record, reason=STATED))


def carry(adata: AnnData, layer: str | None, record: Scale) -> None:
    """Keep a record's scale and library sizes for values that this package has just rearranged."""
    save(adata, layer, _renewed(adata, values_of(adata, layer), record))


def resolve(adata: AnnData, layer: str | None, values: Values | None = None) -> Scale:
    """The stored record if it still holds, or else a newly inferred one. Writes nothing.

    A caller that will look at the ``values`` too passes them, so that they are summarised once.
    """
    check_version(adata)
    values = values or Values(adata, get_matrix(adata, layer), layer)
    record = stored(adata, layer)
    if record is None:
        return _judge(adata, layer, values, None)
    joined = np.isnan(record.high).all()
    if joined:
        checks.check_padding(values, genes_recorded(adata, layer), record.sizes.detected)
    changed = _changed(adata, layer, record)
    if _was_mixed(adata, layer, changed):
        return _judge(adata, layer, values, None)
    if not changed.any():
        return _after_joining(adata, layer, values, record) if joined else record
    if changed.mean() < 0.5:
        return _after_edits(adata, layer, values, record, changed)
    return _judge(adata, layer, values, record)


def _spelled(scale: str, unit: str | None) -> tuple[str, str | None]:
    scale = str(scale).lower()
    if unit is not None:
        unit = _UNIT_SPELLINGS.get(str(unit).lower(), str(unit).lower())
    check_choice("scale", scale, (*inference.SCALES, UNKNOWN_LOG))
    check_choice("unit", unit, (*inference.UNITS, "counts", *COUNTED, None))
    if unit == "counts" and scale in ("counts", "linear"):
        return "counts", None
    if unit == "counts" and scale in NO_LINEAR_FORM:
        raise InputError(f"Counts on the scale {scale!r} cannot be recovered, so they cannot be normalised.")
    return scale, unit


def _changed(adata: AnnData, layer: str | None, record: Scale) -> Array:
    logged_since = "log1p" in adata.uns and not record.logged
    return tracing.changed_samples(get_matrix(adata, layer), record, logged_since=logged_since)


def _was_mixed(adata: AnnData, layer: str | None, changed: Array) -> bool:
    """Were samples of several kinds joined? Refuses them, unless their values have been changed since."""
    words = kinds(adata, layer)
    if words is None:
        return False
    held = words[~changed].dropna()
    if held.nunique() < 2 and (held.nunique() == 1 or not _is_only_transformed(adata, layer)):
        return True
    groups = [f"{kind} ({format_names(adata.obs_names[words == kind], 3)})" for kind in words.dropna().unique()]
    raise InputError(
        f"{describe(layer)} joins samples that were recorded as {' and as '.join(groups)}. {checks.MIXED} If they are "
        "alike after all, declare that with aml.pp.set_scale."
    )


def _is_only_transformed(adata: AnnData, layer: str | None) -> bool:
    """One logarithm of all the samples leaves their units as different as they were."""
    record = stored(adata, layer)
    return record is not None and tracing.follow(get_matrix(adata, layer), record, _log1p_scale(adata)) is not None


def _after_joining(adata: AnnData, layer: str | None, values: Values, record: Scale) -> Scale:
    """The genes' ranges are lost, so make up for what they would have shown, and take them anew."""
    _not_empty(values)
    small = values.summary.maximum <= 20 and np.median(record.sizes.top) > 200
    if small and record.scale in ("counts", "linear") and not record.integer and adata.n_vars >= 5:
        raise UndecidedScale(
            f"{describe(layer)} was recorded as {record.scale}, but its values are now as small as logarithms. {HOW}"
        )
    if record.unit is None and record.scale != "counts":  # the parts may differ in what neither stated
        checks.check_samples(values, _verdict(record))
    return _renewed(adata, values, record)


def _verdict(record: Scale) -> Verdict:
    return Verdict(record.scale, record.unit, record.reason, raw=record.raw, pseudocount=record.pseudocount)


def _after_edits(adata: AnnData, layer: str | None, values: Values, record: Scale, changed: Array) -> Scale:
    """A few samples were edited or added: the scale stands if they fit it, but their library sizes do not."""
    _not_empty(values)
    checks.check_logged_samples(values)
    checks.check_samples(values, _verdict(record))
    library = record.library
    if not np.isnan(library).all():
        totals = values.read_as(record.scale, record.pseudocount).sizes.totals
        if np.median(totals[~changed] / library[~changed].clip(1e-300)) < 0.9:
            totals = np.zeros(adata.n_obs)  # unknown without the other genes: these samples get no result
        library = np.where(changed, totals, library)
    return replace(_renewed(adata, values, record), library=library)


def _judge(adata: AnnData, layer: str | None, values: Values, own: Scale | None) -> Scale:
    _not_empty(values)
    where = describe(layer)
    record = _traced(adata, layer, values, own, _log1p_scale(adata))
    if record is None:
        if own is not None:
            logger.warning("%s changed after it was recorded as %r; inferring its scale anew.", where, own.scale)
        checks.check_logged_samples(values)
        # If log1p alone had changed recorded values, they would have been traced.
        only_log = own is None and _only_log(adata, layer)
        verdict = inference.infer(values, _log1p_scale(adata) if only_log else None)
        checks.check_samples(values, verdict)
        _check_library_is_known(values, own, verdict)
        record = _build(adata, values, verdict, declared=False)
    unit = f" ({record.unit})" if record.unit else ""
    logger.info("%s is taken as %s%s: %s.", where, record.scale, unit, record.reason)
    return record


def _check_library_is_known(values: Values, own: Scale | None, verdict: Verdict) -> None:
    if own is None or values.genome_wide or len(values.genes) >= own.n_genes or verdict.total is None:
        return
    if values.read_as(verdict.scale, verdict.pseudocount).common_total is not None:
        raise InputError(
            f"{values.where} was scaled to a common total after most of its genes were dropped, which loses each "
            "sample's share of the whole. Normalise before you drop genes, or not at all: the tools do it themselves."
        )


def _earlier(adata: AnnData, layer: str | None, values: Values, verdict: Verdict, unit: str | None) -> Scale | None:
    """What is already known of these values, if it agrees with a new declaration."""
    record = stored(adata, layer)
    if kinds(adata, layer) is not None:
        return None
    if record is None or record.scale != verdict.scale or _changed(adata, layer, record).any():
        record = _traced(adata, layer, values, record, verdict.scale)
    if record is None or (record.scale, record.pseudocount) != (verdict.scale, verdict.pseudocount):
        return None
    if unit in inference.SEQUENCING_UNITS and record.unit is None and not np.isnan(record.library).all():
        record = replace(record, unit=unit)  # the library sizes were given first
    if unit is not None and record.unit != verdict.unit:
        return None
    if unit is None and record.unit is None and verdict.unit is not None:
        return None
    return _renewed(adata, values, record)


def _traced(adata: AnnData, layer: str | None, values: Values, own: Scale | None, claimed: str | None) -> Scale | None:
    """A record for values that scanpy's steps, or a copy, made from recorded ones."""
    others = (stored(adata, name) for name in dict.fromkeys([None, *adata.layers]) if name != layer)
    for old in (own, *(other for other in others if other and other.scale == "counts")):
        if old is None:
            continue
        if old is not own and _is_copy(values, old):
            return replace(_renewed(adata, values, old), reason="it is a copy of the recorded counts")
        trace = tracing.follow(values.matrix, old, claimed)
        if trace is None or (old is not own and trace.scale == "linear" and values.summary.integer):
            continue
        counts = old.scale == "counts"
        if counts and trace.scale == "linear" and values.summary.integer:  # rescaled, and still whole
            return replace(_renewed(adata, values, old), library=trace.library)
        return replace(
            _renewed(adata, values, old),
            scale=trace.scale,
            unit="cpm" if counts else old.unit,
            declared=False,
            own_logs=False,
            reason=trace.reason,
            library=trace.library,
            raw=counts and not trace.normalised,
        )
    return None


def _is_copy(values: Values, counts: Scale) -> bool:
    if len(values.genes) < counts.n_genes and counts.integer:
        return not tracing.changed_samples(values.matrix, counts, logged_since=False).any()
    return bool(np.allclose(values.summary.sizes.totals, counts.totals, rtol=tracing.EXACT, atol=0))


def _renewed(adata: AnnData, values: Values, record: Scale) -> Scale:
    summary = values.summary
    facts = {"sizes": summary.sizes, "low": summary.low, "high": summary.high}
    return replace(record, n_genes=adata.n_vars, logged="log1p" in adata.uns, **facts)  # type: ignore[arg-type]


def _build(adata: AnnData, values: Values, verdict: Verdict, declared: bool) -> Scale:
    summary = values.summary
    library = np.full(adata.n_obs, np.nan)
    few_genes = verdict.own_totals and not values.genome_wide
    seen = values.read_as(verdict.scale, verdict.pseudocount)
    scaled_as_panel = verdict.total is not None and not values.genome_wide and seen.common_total is not None
    if verdict.own_totals:
        library = seen.sizes.totals
    elif verdict.total not in (None, MILLION):
        library[:] = verdict.total
    return Scale(
        verdict.scale,
        verdict.unit,
        declared,
        verdict.reason,
        summary.sizes,
        library,
        summary.low,
        summary.high,
        "log1p" in adata.uns,
        adata.n_vars,
        pseudocount=verdict.pseudocount,
        raw=verdict.raw,
        centred=is_centred(summary.low, summary.high, adata.n_obs),
        standardised=verdict.scale in ("log2", *NO_LINEAR_FORM) and _is_standardised(adata, values, declared),
        few_genes=few_genes,
        panel=(few_genes or scaled_as_panel) and seen.real,
    )


def _is_standardised(adata: AnnData, values: Values, declared: bool) -> bool:
    """Does nearly every gene have a mean of exactly 0 or an SD of exactly 1, or did it before samples were dropped?"""
    scaled_by_scanpy = {"mean", "std"} <= set(adata.var.columns)
    if scaled_by_scanpy and not declared and np.mean(values.summary.probe < 0) > 0.2:
        return True
    varying = np.flatnonzero(values.summary.high > values.summary.low)
    if adata.n_obs < 3 or len(varying) < 10:
        return False
    columns = varying[:: max(1, len(varying) // 100)]
    genes = np.concatenate(map_blocks(values.matrix, lambda block, _: dense(block, columns), width=len(columns)))
    spread = np.nanstd(genes, axis=0, ddof=1)
    exact = (np.abs(np.nanmean(genes, axis=0)) < 0.02 * spread / np.sqrt(adata.n_obs)) | (np.abs(spread - 1) < 1e-4)
    return bool(exact.mean() > 0.4)


def _log1p_scale(adata: AnnData) -> str | None:
    if "log1p" not in adata.uns:
        return None
    return {None: "log1p", np.e: "log1p", 2: "log2p1"}.get(adata.uns["log1p"].get("base"))


def _only_log(adata: AnnData, layer: str | None) -> bool:
    """Is this the one matrix that scanpy's log1p can have made?"""
    if "log1p" not in adata.uns:
        return False
    own = probe_rows(get_matrix(adata, layer))
    for name in {None, *adata.layers} - {layer}:
        if name is None and adata.X is None:
            continue
        other = probe_rows(get_matrix(adata, name))
        logarithmic = np.nanmin(other) >= 0 and np.nanmax(other) <= 40 and not is_integer(other)
        if logarithmic and not np.array_equal(own, other):
            return False
    return True
