"""Whether each sample is on the scale, and in the unit, of the rest."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._core.blocks import dense, map_blocks
from .._core.errors import InputError, format_names
from .._core.types import Array
from .evidence import MIDWAY, MILLION, Evidence, Values, by_floor, steps, to_linear
from .inference import COUNTS_LEVEL, NO_LINEAR_FORM, PER_MILLION_LEVELS, Verdict

MAX_COMPARED_SAMPLES = 5000  # beyond that they are cells, which are too shallow to show a unit one by one
MIXED = (
    "All samples must be on one scale and unit. Convert each part before you join them, with "
    "aml.pp.normalize(part, method='tpm'), or leave those samples out."
)

Odd = tuple[Array, str]  # which samples, and what sets them apart


def check_logged_samples(values: Values) -> None:
    """Refuse logarithms among linear values. This needs no scale, so it comes before any other judgement."""
    sizes = values.summary.sizes
    large = sizes.top > 100
    small = (sizes.top <= 25) & (sizes.whole == 0)
    if len(values.genes) < 10 or not large.any() or not small.any():
        return
    # A failed library is small too, but has lost most of its genes.
    small &= sizes.detected >= 0.3 * np.median(sizes.detected[large])
    if not small.any() or np.median(sizes.top[large]) < 20 * np.median(sizes.top[small]):
        return
    if small.sum() <= large.sum():
        _refuse(values, (small, f"reach only {sizes.top[small].max():.3g}, as logarithms do"))
    _refuse(values, (large, "hold linear values, where the rest hold logarithms"))


def check_samples(values: Values, verdict: Verdict) -> None:
    """Refuse samples that are not in the unit of the rest."""
    if verdict.scale in NO_LINEAR_FORM or verdict.unit == "intensity":
        return
    if len(values.samples) < 2 or len(values.genes) < 50:
        return
    seen = values.read_as(verdict.scale, verdict.pseudocount)
    rules: list[Callable[[Evidence, Verdict], Odd | None]]
    if verdict.scale == "counts" or verdict.raw:
        rules = [_per_million_among_counts, _length_normalised_among_counts]
    else:
        rules = [_counts_among_normalised, _another_total, _another_trend]
    for rule in rules:
        if (odd := rule(seen, verdict)) and odd[0].any():
            _refuse(values, odd)


def check_padding(values: Values, n_genes: Array, detected: Array) -> None:
    """Refuse zeros that an outer join wrote for unmeasured genes. The last two are each sample's, before the join."""
    now = values.summary.sizes.detected
    kept = np.nan_to_num(now / np.maximum(detected, 1), nan=1)
    cut = kept < 0.5 * kept.max()  # to a panel, after it was recorded
    padded = (n_genes < len(values.genes)) | (cut & (now < 0.5 * np.median(now[~cut])))
    first = int(padded.argmax())
    if padded.any() and not np.isnan(dense(values.matrix[first : first + 1])).any():
        raise InputError(
            f"{values.where} has zeros for genes that {format_names(values.samples[padded])} lacked before they were "
            "joined. Join with join='inner', or join dense matrices, whose gaps stay missing. If zero is right for "
            "those genes, declare the scale again with aml.pp.set_scale."
        )


def _refuse(values: Values, odd: Odd) -> None:
    rows, cause = odd
    raise InputError(
        f"{values.where} mixes scales or units: {rows.sum()} of its {len(rows)} samples "
        f"({format_names(values.samples[rows], 10)}) {cause}. {MIXED}"
    )


def _fewer(first: Odd, second: Odd) -> Odd | None:
    """The smaller of two groups of samples, if there are two."""
    if not first[0].any() or not second[0].any():
        return None
    return first if first[0].sum() <= second[0].sum() else second


def _per_million_among_counts(seen: Evidence, _: Verdict) -> Odd | None:
    totals = seen.sizes.totals
    scaled = (np.abs(totals / MILLION - 1) < 1e-3) & (seen.sizes.whole == 0)
    scaled &= np.mean(~scaled & (np.abs(totals / MILLION - 1) < 0.1)) < 0.01  # and not by chance
    return _fewer((scaled, "add up to a million, as CPM and TPM do"), (~scaled & (totals > 0), "hold counts"))


def _length_normalised_among_counts(seen: Evidence, _: Verdict) -> Odd | None:
    if len(seen.values.samples) > MAX_COMPARED_SAMPLES or not seen.real:
        return None
    fractional = seen.sizes.whole == 0
    if not fractional.any() and seen.likeness.level.min() > PER_MILLION_LEVELS[1]:
        return None
    every = seen.likeness_of_all()
    deep = every.level > COUNTS_LEVEL
    small = every.real & (every.level < PER_MILLION_LEVELS[1])
    known = deep & ~np.isnan(every.long)
    flat = every.long < (np.median(every.long[known]) - 0.45 if known.any() else -np.inf)
    # A shallow, degraded library has this trend too. So whole numbers are reads, unless they add up as rounded TPM do.
    flat &= fractional | (np.abs(seen.sizes.totals / MILLION - 1) < 0.02)
    unlike = fractional & ~fractional[deep].any()
    odd = small & (unlike | (flat & (every.level > -3.5) & seen.values.genome_wide))
    return _fewer((odd, "look like TPM or FPKM"), (deep, "hold counts"))


def _counts_among_normalised(seen: Evidence, _: Verdict) -> Odd | None:
    sizes = seen.sizes
    filled = sizes.detected >= 20
    whole = filled & (sizes.whole == 1)
    fractional = filled & (sizes.whole == 0)
    if not whole.any() or not fractional.any():
        return None
    if 2 / 3 < np.median(sizes.totals[whole]) / np.median(sizes.totals[fractional]) < 1.5:
        return None  # only rounded
    return _fewer((whole, "hold whole numbers, as counts do"), (fractional, "are fractional among counts"))


def _another_total(seen: Evidence, verdict: Verdict) -> Odd | None:
    totals = seen.sizes.totals
    filled = totals > 0
    if verdict.own_totals:
        usual = np.median(seen.sizes.top[filled])
        return filled & (seen.sizes.top > 1e3 * usual), "reach a thousand times further than the rest"
    scaled = np.abs(totals / MILLION - 1) < 1e-3
    if scaled.sum() >= 2 and scaled.mean() >= 0.1:
        # Missing values lower a total, but not by much.
        other = filled & (np.abs(totals / MILLION - 1) > 0.1)
        return _fewer((other, "do not add up to a million, as the rest do"), (scaled, "alone add up to a million"))
    if not seen.values.genome_wide:
        return None
    ratio = totals / np.median(totals[filled])
    return filled & ((ratio > 10) | (ratio < 0.1)), "have totals over tenfold from the others'"


def _another_trend(seen: Evidence, _: Verdict) -> Odd | None:
    if len(seen.values.samples) > MAX_COMPARED_SAMPLES or not seen.has_zeros:
        return None
    stepped = np.zeros(len(seen.values.samples), dtype=bool)
    if not np.isnan(seen.steps).all() or (seen.real and len(stepped) > len(seen.steps)):
        stepped = np.concatenate(map_blocks(seen.values.matrix, partial(_stepped, seen.scale, seen.pseudocount)))
    others = ~stepped & (seen.sizes.detected >= 50)
    if not others.any():
        return None
    if not seen.real:
        others &= seen.sizes.whole == 0  # a cell with the median depth keeps its counts
        return _fewer((stepped, "are normalised counts, and the rest are not"), (others, "are not normalised counts"))
    every = seen.likeness_of_all()
    rises, falls = by_floor(every.long, every.floor)
    stepped &= ~falls  # those steps are the last digit of rounded FPKM
    if stepped.any() and np.median(every.long[others]) < min(MIDWAY, np.median(every.long[stepped]) - 0.45):
        falls = others  # their weakest genes may have been dropped
    return _fewer((stepped | rises, "are per read, as CPM are"), (others & falls, "were divided by gene length"))


def _stepped(scale: str, pseudocount: float, block: Any, _: slice) -> Array:
    return ~np.isnan(steps(to_linear(dense(block), scale, pseudocount)))
