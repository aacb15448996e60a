"""What a declaration leaves open, and whether the values plainly contradict it. If they do not, it stands."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from .._core.errors import InputError, format_names
from .._core.types import Array
from . import inference
from .evidence import MILLION, MOST_NORMALISED_TOTAL, Evidence, Values
from .inference import COUNTS_LEVEL, FLOOR, NO_LINEAR_FORM, OTHER_BASE, SEQUENCING_UNITS, Verdict

CORRECT = "Correct the declaration (set_scale, or --scale and --unit), or leave it out to have it inferred."
INSIST = "If you are sure of it, pass check=False (--no-scale-check)."


def complete(values: Values, scale: str, unit: str | None, pseudocount: float | None) -> Verdict:
    """A declaration, with what it leaves open filled in from the values."""
    verdict = Verdict(scale, unit, "declared", own_totals=scale == "counts", pseudocount=pseudocount)
    if scale in ("counts", *NO_LINEAR_FORM) or unit == "intensity":
        return verdict
    if unit == "counts":
        return replace(verdict, unit="cpm", raw=True, own_totals=True)
    if scale == "log2" and pseudocount is None:
        return verdict
    seen = values.read_as(scale, pseudocount)
    found = Verdict(scale, None, "")
    with suppress(InputError):  # a question, which the declaration answers
        found = inference.find_unit(seen)
    if found.total is None and unit in (None, "cpm") and _is_far_below_a_million(seen):
        found = replace(found, own_totals=True)
    counted = found.scale == "counts" or found.raw
    if unit is not None:
        too_large = np.median(seen.totals) > MOST_NORMALISED_TOTAL
        own_totals = unit == "cpm" and (bool(too_large) or (found.own_totals and not counted))
        return replace(verdict, own_totals=own_totals, total=found.total)
    shows_reads = seen.real and (seen.per_read or seen.depth_spread > inference.DEPTH_SPREAD)
    if counted and not seen.logged and not shows_reads:
        return verdict
    unit = "cpm" if counted else found.unit
    if scale in ("log2p1", "log1p") and values.summary.minimum < 0 and unit in ("tpm", "fpkm"):
        unit = None  # a batch correction leaves only a trend with gene length, which some libraries' CPM have too
    return replace(verdict, unit=unit, own_totals=found.own_totals, total=found.total, raw=found.raw)


def _is_far_below_a_million(seen: Evidence) -> bool:
    """As after normalize_total, once batch correction has blurred the common total."""
    return seen.values.genome_wide and seen.has_zeros and seen.level < inference.PER_MILLION_LEVELS[0]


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


def check_declaration(values: Values, scale: str, unit: str | None, pseudocount: float | None) -> None:
    summary = values.summary
    linear = scale in ("counts", "linear")
    refusal = f"{values.where} cannot be on the scale {scale!r}" + (f" with the unit {unit!r}" if unit else "")
    # These leave nothing to compute with, so they cannot be insisted on.
    if linear and summary.minimum < 0:
        raise InputError(f"{refusal}: it has negative values (down to {summary.minimum:.4g}). {CORRECT} {FLOOR}")
    if not linear and summary.maximum > 100:
        raise InputError(f"{refusal}: its values reach {summary.maximum:.4g}, which no logarithm does. {CORRECT}")
    if scale == "counts" and unit:
        raise InputError(f"{refusal}: counts have no unit. {CORRECT}")
    if scale in NO_LINEAR_FORM:
        return
    cause = _against_linear(values) if linear else _against_logarithm(values, scale)
    cause = cause or _against_unit(values.read_as(scale, pseudocount), "counts" if scale == "counts" else unit)
    if cause:
        raise InputError(f"{refusal}: {cause}. {CORRECT} {INSIST}")


def check_library(seen: Evidence, library: Array) -> None:
    """Normalisation factors move a library size, but not tenfold."""
    bad = ~(np.isfinite(library) & (library >= 0.1 * seen.sizes.totals))
    if bad.any():
        raise InputError(
            f"The library sizes of {format_names(seen.values.samples[bad])} are missing, or far below the samples' own "
            "totals. Give them in the values' unit: reads, not millions of reads or size factors."
        )


def _against_linear(values: Values) -> str | None:
    summary = values.summary
    if summary.integer or not 3 < summary.maximum <= 30:
        return None
    if len(values.genes) >= 200 and summary.maximum < 12 * summary.probe[summary.probe > 0].mean():
        return f"its values reach only {summary.maximum:.3g} and have no long tail, as logarithms do"
    if not values.read_as("linear").multiples and (proven := inference.proven_logarithm(values)):
        return f"its values are logarithms, which invert exactly as {proven.scale!r}"
    return None


def _against_logarithm(values: Values, scale: str) -> str | None:
    summary = values.summary
    if scale != "log2" and summary.minimum < 0:
        # Batch correction scatters zeros a little to either side. A pseudocount or centring goes much further.
        probe = summary.probe
        if values.floor or -probe[probe < 0].sum() > 0.05 * probe[probe > 0].sum():
            return f"it has many negative values (down to {summary.minimum:.4g})"
    proven = None if summary.integer else inference.proven_logarithm(values)
    if proven is not None and (proven.scale == "log1p") != (scale == "log1p"):
        return f"inverted as {proven.scale!r}, and only so, its values are counts or shares of one total"
    if proven is None and not summary.integer and _is_decimal(values):
        return f"its values invert exactly as log10(x + 1). {OTHER_BASE.removesuffix('.')}"
    return None


def _is_decimal(values: Values) -> bool:
    seen = values.read_as("log10p1")
    return seen.whole_share > 0.1 or seen.common_total in (1e4, MILLION)


def _against_unit(seen: Evidence, unit: str | None) -> str | None:
    if unit not in ("counts", *SEQUENCING_UNITS):
        return None
    counted = seen.whole or seen.whole_share > 0.05
    if unit == "counts":
        if not seen.whole and (seen.common_total is not None or seen.multiples):
            return "its values are fractional and already normalised for depth"
        if seen.whole and seen.per_read is not True and seen.real and inference.adds_up_to_a_million(seen):
            return "each sample adds up to a million, as rounded TPM do"
        if counted:
            return None
    elif counted and (np.median(seen.totals) > 3e6 or seen.level > COUNTS_LEVEL):
        return f"its values are whole numbers, and as large as counts are and {unit.upper()} are not"
    if unit in ("tpm", "fpkm") and seen.plainly_per_read:
        return "one read has the same value in genes of any length, as in CPM"
    if unit in ("counts", "cpm") and seen.level < inference.DEEP_LEVEL and seen.plainly_per_read is False:
        return "the value of one read falls with gene length, as in TPM and FPKM"
    return None
