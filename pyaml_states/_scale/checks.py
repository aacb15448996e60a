"""Whether the values bear out a declared scale, and whether each sample is on the scale of the rest."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._core.blocks import dense, map_blocks
from .._core.errors import InputError, format_names
from .._core.types import Array
from . import inference
from .evidence import MILLION, Evidence, Values, is_power_of_ten, one_read, to_linear
from .inference import SEQUENCING_UNITS, UNKNOWN_LOG, Doubt, Verdict, adds_up_to_a_million
from .typical import MIDWAY

NO_LINEAR_FORM = (UNKNOWN_LOG, "logratio")
MAX_COMPARED_SAMPLES = 5000  # beyond that they are cells, which are too shallow to show a unit one by one
MIXED = (
    "All samples must be on one scale and unit. Convert each part before you join them (aml.pp.normalize), or leave "
    "those samples out."
)

Odd = tuple[Array, str]  # which samples, and what sets them apart


def complete(values: Values, scale: str, unit: str | None, pseudocount: float | None) -> Verdict:
    """A declaration, with what it leaves open filled in from the values."""
    verdict = Verdict(scale, unit, "declared", own_totals=scale == "counts", pseudocount=pseudocount)
    if scale in ("counts", *NO_LINEAR_FORM) or unit == "intensity":
        return verdict
    if unit == "counts":
        return replace(verdict, unit="cpm", raw=True, own_totals=True)
    if scale == "log2" and verdict.pseudocount is None:
        return verdict
    seen = values.read_as(scale, verdict.pseudocount)
    found = Verdict(scale, None, "")
    with suppress(Doubt):  # which the declaration settles
        found = inference.find_unit(seen)
    counted = found.scale == "counts" or found.raw
    if unit is not None:
        too_large = np.median(seen.totals) > inference.MOST_NORMALISED_TOTAL
        own_totals = unit == "cpm" and (bool(too_large) or (found.own_totals and not counted))
        return replace(verdict, own_totals=own_totals, total=found.total)
    if counted and not seen.logged and not _shows_reads(seen):
        return verdict
    unit = "cpm" if counted else found.unit
    return replace(verdict, unit=unit, own_totals=found.own_totals, total=found.total, raw=found.raw)


def _shows_reads(seen: Evidence) -> bool:
    """Enough to normalise values although they were declared linear."""
    return seen.real and bool(seen.per_read or seen.depth_spread > inference.DEPTH_SPREAD)


def find_pseudocount(values: Values, unit: str | None) -> float | None:
    """What was added before the log2: zeros show it, as a floor. None for values that are not from sequencing."""
    if not values.could_be_log or unit == "intensity":
        return None
    if small := inference.small_pseudocount(values):
        return small
    if unit is not None:
        return values.floor_as_pseudocount
    proven = inference.proven_logarithm(values)
    if proven is None or proven.scale == "log1p":
        return None
    return 1.0 if proven.scale == "log2p1" else proven.pseudocount


def check_declaration(values: Values, where: str, scale: str, unit: str | None, pseudocount: float | None) -> None:
    for rule in CONTRADICTIONS:
        if cause := rule(values, scale, unit, pseudocount):
            declared = f"on the scale {scale!r}" + (f" with the unit {unit!r}" if unit else "")
            raise InputError(
                f"{where} cannot be {declared}: {cause}. Correct the declaration (set_scale, or --scale and --unit), "
                "or leave it out to have it inferred. If you are sure of it, pass check=False (--no-scale-check)."
            )


def _negative(values: Values, scale: str, *_: Any) -> str | None:
    if values.summary.minimum < 0 and scale in ("counts", "linear", "log2p1", "log1p"):
        return f"it has negative values (down to {values.summary.minimum:.4g})"
    return None


def _too_large_for_a_logarithm(values: Values, scale: str, *_: Any) -> str | None:
    if scale not in ("counts", "linear") and values.summary.maximum > 100:
        return f"its values reach {values.summary.maximum:.4g}, which no logarithm of expression does"
    return None


def _logarithms(values: Values, scale: str, *_: Any) -> str | None:
    summary = values.summary
    if scale not in ("counts", "linear") or summary.integer or not 3 < summary.maximum <= 30:
        return None
    if len(values.genes) >= 200 and summary.maximum < 12 * summary.probe[summary.probe > 0].mean():
        return f"its values reach only {summary.maximum:.3g} and have no long tail, as logarithms do"
    if not values.read_as("linear").multiples and (proven := inference.proven_logarithm(values)):
        return f"its values are logarithms, which invert exactly as {proven.scale!r}"
    return None


def _another_base(values: Values, scale: str, *_: Any) -> str | None:
    if scale not in ("log2", "log2p1", "log1p") or values.summary.integer:
        return None
    proven = inference.proven_logarithm(values)
    if proven is not None and (proven.scale == "log1p") != (scale == "log1p"):
        return f"inverted as {proven.scale!r}, and only so, its values are counts or shares of one total"
    return None


def _normalised_already(values: Values, scale: str, unit: str | None, pseudocount: float | None) -> str | None:
    if "counts" not in (scale, unit):
        return None
    if scale == "counts" and unit:
        return f"counts have no unit, but unit={unit!r} was given"
    seen = values.read_as(scale, pseudocount)
    if not seen.whole and (seen.common_total is not None or seen.multiples):
        return "its values are fractional and already normalised for depth"
    if seen.whole and _leans_flat(seen) and adds_up_to_a_million(seen.totals).mean() > 0.7:
        return "each sample adds up to a million, and expression does not rise with gene length, as in rounded TPM"
    if seen.whole_share < 0.05 and not seen.whole and _leans_flat(seen) and seen.level < inference.DEEP_LEVEL:
        return "its values are fractional, small and do not rise with gene length, as TPM and FPKM"
    return None


def _counts_as_a_unit(values: Values, scale: str, unit: str | None, pseudocount: float | None) -> str | None:
    if unit not in SEQUENCING_UNITS or scale in NO_LINEAR_FORM:
        return None
    seen = values.read_as(scale, pseudocount)
    large = np.median(seen.totals) > 3e6 or seen.level > 2.5
    if large and (seen.whole or seen.whole_share > 0.05):
        return f"its values are whole numbers, and as large as counts are and {unit.upper()} are not"
    return None


def _another_length_trend(values: Values, scale: str, unit: str | None, pseudocount: float | None) -> str | None:
    if unit not in SEQUENCING_UNITS or scale in NO_LINEAR_FORM:
        return None
    seen = values.read_as(scale, pseudocount)
    trend = f"its trend with gene length is {seen.trend:.2f}, where CPM have about 0, and TPM and FPKM about −1"
    if unit == "cpm":
        return trend if _leans_flat(seen) and not seen.multiples else None
    if seen.multiples:
        return f"its values are whole multiples of one in each sample, which CPM are and {unit.upper()} are not"
    return trend if seen.per_read or (values.genome_wide and seen.trend > MIDWAY + 0.1) else None


def _leans_flat(seen: Evidence) -> bool:
    """Less than it takes to infer a unit: a declaration that is refused in error can be insisted on."""
    if not seen.values.genome_wide:
        return seen.trend < MIDWAY - 0.6
    return seen.per_read is False or seen.trend < MIDWAY - (0.15 if len(seen.totals) >= 5 else 0.3)


CONTRADICTIONS: tuple[Callable[[Values, str, str | None, float | None], str | None], ...] = (
    _negative,
    _too_large_for_a_logarithm,
    _logarithms,
    _another_base,
    _normalised_already,
    _counts_as_a_unit,
    _another_length_trend,
)


def check_logged_samples(values: Values, where: str) -> None:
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
        _refuse(values, where, (small, f"reach only {sizes.top[small].max():.3g}, as logarithms do"))
    _refuse(values, where, (large, "hold linear values, where the rest hold logarithms"))


def check_samples(values: Values, where: str, verdict: Verdict) -> None:
    """Refuse samples that are not in the unit of the rest."""
    if verdict.scale in NO_LINEAR_FORM or len(values.samples) < 2 or len(values.genes) < 50:
        return
    seen = values.read_as(verdict.scale, verdict.pseudocount)
    counts = verdict.scale == "counts" or verdict.raw
    for rule in ODD_AMONG_COUNTS if counts else ODD_AMONG_NORMALISED:
        if (odd := rule(seen, verdict)) and odd[0].any():
            _refuse(values, where, odd)


def check_edited(values: Values, where: str, verdict: Verdict, edited: Array) -> None:
    """Refuse edited samples that no longer fit the recorded scale."""
    sizes = values.summary.sizes
    if verdict.scale == "counts" and sizes.whole[~edited].all() and not sizes.whole[edited].all():
        _refuse(values, where, (sizes.whole == 0, "are no longer whole numbers, as the other counts are"))
    if verdict.scale != "logratio" and edited.any():
        ratio = sizes.top / np.nanmedian(sizes.top[~edited])
        far = 1.3 if verdict.scale not in ("counts", "linear") else 100
        outside = (sizes.top < np.nanmin(sizes.top[~edited])) | (sizes.top > np.nanmax(sizes.top[~edited]))
        odd = edited & outside & (sizes.totals > 0) & (sizes.whole == 0) & ((ratio > far) | (ratio < 1 / far))
        if odd.any() and len(values.genes) >= 50:
            _refuse(values, where, (odd, "were changed, and no longer have the range of the rest"))
    check_samples(values, where, verdict)


def check_padding(values: Values, where: str, n_genes: Array, detected: Array) -> None:
    """Refuse zeros that an outer join wrote for unmeasured genes. The last two are each sample's, before the join."""
    now = values.summary.sizes.detected
    kept = np.nan_to_num(now / np.maximum(detected, 1), nan=1)
    cut = kept < 0.5 * kept.max()  # to a panel, after it was recorded
    padded = (n_genes < len(values.genes)) | (cut & (now < 0.5 * np.median(now[~cut])))
    first = int(padded.argmax())
    if padded.any() and not np.isnan(dense(values.matrix[first : first + 1])).any():
        raise InputError(
            f"{where} has zeros for genes that {format_names(values.samples[padded])} lacked before they were joined. "
            "Join with join='inner', or join dense matrices, whose gaps stay missing. If zero is right for those "
            "genes, declare the scale again with aml.pp.set_scale."
        )


def _refuse(values: Values, where: str, odd: Odd) -> None:
    rows, cause = odd
    raise InputError(
        f"{where} mixes scales or units: {rows.sum()} of its {len(rows)} samples "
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
    if not fractional.any() and seen.likeness.level.min() > inference.PER_MILLION_LEVELS[1]:
        return None
    every = seen.likeness_of_all()
    deep = every.level > 2.5
    small = every.real & (every.level < inference.PER_MILLION_LEVELS[1])
    known = deep & ~np.isnan(every.trend)
    flat = every.trend < (np.median(every.trend[known]) - 0.45 if known.any() else -np.inf)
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
    if not seen.values.genome_wide or verdict.unit == "intensity":
        return None
    ratio = totals / np.median(totals[filled])
    return filled & ((ratio > 10) | (ratio < 0.1)), "have totals over tenfold from the others'"


def _another_trend(seen: Evidence, verdict: Verdict) -> Odd | None:
    if len(seen.values.samples) > MAX_COMPARED_SAMPLES or verdict.unit == "intensity" or not seen.has_zeros:
        return None
    stepped = np.zeros(len(seen.values.samples), dtype=bool)
    if not np.isnan(seen.steps).all() or (seen.real and len(stepped) > len(seen.steps)):
        stepped = np.concatenate(map_blocks(seen.values.matrix, partial(_stepped, seen.scale, seen.pseudocount)))
    others = ~stepped & (seen.sizes.detected >= 50)
    if not others.any():
        return None
    per_read = "rise with gene length, as CPM do and the rest do not"
    flat = "do not rise with gene length, as the rest do"
    if not seen.real:
        others &= seen.sizes.whole == 0  # a cell with the median depth keeps its counts
        return _fewer((stepped, "are normalised counts, and the rest are not"), (others, "are not normalised counts"))
    every = seen.likeness_of_all()
    known = ~np.isnan(every.trend)
    both = (stepped & known).any() and (others & known).any()
    if both and np.median(every.trend[others & known]) < min(MIDWAY, np.median(every.trend[stepped & known]) - 0.4):
        return _fewer((stepped, per_read), (others, flat))
    clear = every.margin + 0.1
    if (every.trend > MIDWAY + clear).any() and (others & (every.trend < MIDWAY - clear)).any():
        return _fewer((every.trend > MIDWAY, per_read), (others & (every.trend < MIDWAY), flat))
    return None


def _stepped(scale: str, pseudocount: float, block: Any, _: slice) -> Array:
    steps = np.array([one_read(row) for row in to_linear(dense(block), scale, pseudocount)])
    return ~np.isnan(steps) & ~is_power_of_ten(steps)


ODD_AMONG_COUNTS = (_per_million_among_counts, _length_normalised_among_counts)
ODD_AMONG_NORMALISED = (_counts_among_normalised, _another_total, _another_trend)
