"""Whether the values are still the recorded ones, or were made from them by a step that can be followed."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._core.blocks import dense, in_memory, map_blocks
from .._core.types import Array
from .evidence import MILLION, one_read, to_linear
from .inference import SEQUENCING_UNITS
from .record import Scale
from .summary import PROBE_ROWS, Sizes, measure, probe_rows, totals_and_tops

EXACT = 1e-6
SINGLE_PRECISION = 2e-5


@dataclass(frozen=True)
class Trace:
    scale: str
    library: Array
    normalised: bool
    reason: str


def changed_samples(matrix: Any, record: Scale, *, logged_since: bool) -> Array:
    """Which samples no longer hold the recorded values. Dropping genes or samples is no change."""
    n_samples = matrix.shape[0]
    on_disk = not in_memory(matrix) and n_samples > PROBE_ROWS and not np.isnan(record.totals).any()
    if on_disk and not _changed(probe_rows(matrix), record, logged_since).any():
        return np.zeros(n_samples, dtype=bool)  # which spares a pass over the disk
    return _changed(matrix, record, logged_since)


def _changed(matrix: Any, record: Scale, logged_since: bool) -> Array:
    old = record.sizes.first(matrix.shape[0])
    totals, tops = totals_and_tops(matrix)
    same = _is_same(totals, tops, old, EXACT)
    if same.all() or not _may_have_lost_genes(matrix, record):
        return ~same
    new = measure(matrix)
    if logged_since and np.nanmax(new.top) <= 40 < np.nanmax(old.top) and not new.whole.all():
        return ~same
    return ~(same | _is_part(matrix, new, record, "linear"))


def follow(matrix: Any, record: Scale, claimed: str | None) -> Trace | None:
    """How recorded counts or linear values became these: by a logarithm, by a factor per sample, or by both.

    Inference alone would lose the unit, and take library sizes from whichever genes are left. ``claimed`` is the
    logarithm that scanpy or the user says was taken; any other must be borne out exactly.
    """
    if record.scale not in ("counts", "linear") or np.isnan(record.totals).any():
        return None
    probe = probe_rows(matrix)
    if np.nanmin(probe, initial=0) < 0:
        return None
    logarithms = ("log1p", "log2p1") if np.nanmax(probe, initial=0) <= 40 else ()
    for scale in dict.fromkeys([*(name for name in logarithms if name == claimed), *logarithms, "linear"]):
        new = measure(matrix, partial(to_linear, scale=scale))
        if scale != "linear" and _is_same_or_part(matrix, new, record, scale, trusted=scale == claimed):
            return Trace(scale, record.library, False, f"{scale} was taken of the recorded values")
        factors = _factors(matrix, new, record, scale)
        if factors is not None:
            library = np.nan_to_num(record.library, nan=MILLION) * factors
            return Trace(scale, library, True, "each sample's recorded values were scaled by a factor")
    return None


def _close(new: Array, old: Array, tolerance: float) -> Array:
    return np.isclose(new, old, rtol=tolerance, atol=0)


def _is_same(totals: Array, tops: Array, old: Sizes, tolerance: float) -> Array:
    unknown = np.isinf(old.top)
    same_top = _close(np.fmax(tops, 0), np.fmax(old.top, 0), tolerance)
    return _close(totals, old.totals, tolerance) & (same_top | unknown)


def _may_have_lost_genes(matrix: Any, record: Scale) -> bool:
    """An outer join can bring the number of genes back to what it was."""
    return matrix.shape[1] != record.n_genes or bool(np.isnan(record.high).all())


def _is_same_or_part(matrix: Any, new: Sizes, record: Scale, scale: str, *, trusted: bool) -> bool:
    same = _is_same(new.totals, new.top, record.sizes, SINGLE_PRECISION)
    if same.all():
        return True
    if not (trusted or record.integer) or not _may_have_lost_genes(matrix, record):
        return False
    return bool((same | _is_part(matrix, new, record, scale)).all())


def _is_part(matrix: Any, new: Sizes, record: Scale, scale: str) -> Array:
    """Which samples hold what could be some of their recorded values."""
    old = record.sizes.first(len(new.totals))
    slack = 1 + SINGLE_PRECISION
    part = (new.totals <= old.totals * slack) & (new.whole >= old.whole) & (new.bottom * slack >= old.bottom)
    part &= ~(new.top > old.top + SINGLE_PRECISION * np.abs(old.top))
    if record.scale in ("counts", "linear", "log2p1", "log1p"):
        part &= new.detected < old.detected
    totals = new.totals[new.totals > 0]
    equal = len(totals) > 1 and not new.whole.all() and _close(totals, totals[0], EXACT).all()
    if equal and not _close(new.totals, old.totals, 1e-3).all():
        return np.zeros_like(part)  # no choice of genes makes the totals equal
    if np.isnan(record.high).all():
        return part
    return part & np.concatenate(map_blocks(matrix, partial(_within, record.low, record.high, scale)))


def _within(low: Array, high: Array, scale: str, block: Any, _: slice) -> Array:
    columns = np.arange(0, len(low), max(1, len(low) // 500))
    values = to_linear(dense(block, columns), scale)
    slack = SINGLE_PRECISION * np.maximum(np.abs(low), np.abs(high))[columns]
    outside = ((values < low[columns] - slack) | (values > high[columns] + slack)) & (values != 0)
    return outside.mean(axis=1) <= 0.005


def _factors(matrix: Any, new: Sizes, record: Scale, scale: str) -> Array | None:
    """What each sample was multiplied by, if that is all that happened to it."""
    old = record.sizes
    filled = new.totals > 0
    if record.scale == "linear":
        # Other factors are a normalisation of the user's own, which is not ours to undo.
        one_total = _close(new.totals[filled], new.totals.max(), 1e-4).all()
        if record.unit not in SEQUENCING_UNITS or not one_total:
            return None
    with np.errstate(invalid="ignore", divide="ignore"):
        factors = np.where(filled, new.totals / old.totals, 0)
        proportional = _close(new.top, old.top * factors, 1e-4) & _close(new.bottom, old.bottom * factors, 1e-4)
    if (proportional & (new.detected == old.detected))[filled].all():
        return factors
    if not record.integer or record.scale != "counts" or matrix.shape[1] >= record.n_genes:
        return None
    if np.isnan([one_read(row) for row in to_linear(probe_rows(matrix), scale)]).mean() > 0.5:
        return None
    steps = np.concatenate(map_blocks(matrix, partial(_steps, scale)))
    # Samples too weak to show their step were scaled to the total that the others were.
    totals = (steps * record.library)[~np.isnan(steps)]
    if _close(totals, np.median(totals), 1e-4).mean() > 0.7:
        return np.median(totals) / np.where(record.library > 0, record.library, np.inf)
    return None if np.isnan(steps[filled]).any() else np.nan_to_num(steps)


def _steps(scale: str, block: Any, _: slice) -> Array:
    return np.array([one_read(row) for row in to_linear(dense(block), scale)])
