"""What scale and unit the values show: two ordered lists of rules, of which the first that fits decides.

`SCALE_RULES` find the logarithm, if any. `UNIT_RULES` then judge the linear values under it. A rule returns its
verdict, returns None to pass, or raises where the values could be two things.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from .._core.errors import InputError
from .evidence import MILLION, Evidence, Values, is_power_of_ten, to_linear

__all__ = ["to_linear"]

SCALES = ("counts", "linear", "log2", "log2p1", "log1p", "logratio")
UNITS = ("tpm", "fpkm", "cpm", "intensity")
SEQUENCING_UNITS = ("cpm", "tpm", "fpkm")
UNKNOWN_LOG = "log"
HOW = (
    "Declare it with aml.pp.set_scale(adata, scale, unit=...), or --scale and --unit on the command line; "
    f"the scales are {', '.join(SCALES)}, and the units {', '.join(UNITS)}."
)

LOST_TOTAL = (
    "holds normalised values, but genes were dropped since, so the total that they were scaled to is not known. If "
    "that was not a million, as with scanpy's normalize_total, declare it too, with library_size="
)

PER_MILLION_LEVELS = (-5.0, 1.2)  # of real CPM, TPM and FPKM, in log2 over typical CPM
DEEP_LEVEL = 0.55
MOST_NORMALISED_TOTAL = 2e6
DEPTH_SPREAD = 0.25  # in log2: two arms that differ 1.4-fold
DEPTH_SPREAD_WITHOUT_ZEROS = 0.35
NORMALISED_SPREAD = 0.8  # which per-million values stay below, however much a few genes take up


class UndecidedScale(InputError):
    """The values leave their scale open, and nothing in them speaks against any declaration."""


class Doubt(Exception):
    """Raised by a rule: what the values show, and what they may therefore be."""

    def __init__(self, finding: str, *, open_to_any: bool = False) -> None:
        super().__init__(finding)
        self.open_to_any = open_to_any


@dataclass(frozen=True)
class Verdict:
    scale: str
    unit: str | None
    reason: str
    total: float | None = None  # what each sample added up to with all its genes
    own_totals: bool = False  # each sample is divided by its own total
    raw: bool = False  # under the logarithm are counts
    pseudocount: float | None = None


def infer(values: Values, where: str, claimed: str | None) -> Verdict:
    """The verdict on undeclared data. ``claimed`` is the logarithm that scanpy says it took of them."""
    try:
        for rule in SCALE_RULES:
            if verdict := rule(values, claimed):
                return verdict
    except Doubt as doubt:
        kind = UndecidedScale if doubt.open_to_any else InputError
        raise kind(f"{where} {doubt}. {HOW}") from None
    raise InputError(
        f"{where} runs from {values.summary.minimum:.4g} to {values.summary.maximum:.4g}: too wide for logarithms, yet "
        "linear values cannot be negative. If these are background-corrected intensities, raise the negative ones to "
        "a floor first."
    )


def find_unit(seen: Evidence) -> Verdict:
    """The verdict on values whose logarithm, if any, is known. Raises `Doubt`."""
    verdict = next(found for rule in UNIT_RULES if (found := rule(seen)))
    if not seen.logged:
        return verdict
    if verdict.scale == "counts":
        verdict = replace(verdict, unit="cpm", raw=True)
    pseudocount = seen.pseudocount if seen.scale == "log2" else None
    return replace(verdict, scale=seen.scale, pseudocount=pseudocount, reason=f"as {seen.scale}, {verdict.reason}")


def proven_logarithm(values: Values) -> Evidence | None:
    """The one reading under which the values are whole numbers, multiples of one read, or shares of a round total."""
    for seen in _logarithms(values):
        total = seen.common_total
        if seen.whole_share > 0.1 or seen.multiples or total in (1e4, MILLION):
            return seen
        if total is not None and seen.has_zeros:
            return seen
    return None


def small_pseudocount(values: Values) -> float | None:
    """0.1, 0.01 or 0.001, if the least value is its log2, as in Xena's log2(TPM + 0.001)."""
    least = values.summary.minimum
    tolerance = 2e-5 if values.floor is None else 2e-3
    if -21 < least < -3 and is_power_of_ten(2.0**least, tolerance):
        return 10.0 ** round(least * np.log10(2))
    return None


def _logarithms(values: Values) -> Iterator[Evidence]:
    if values.summary.minimum >= 0:
        yield values.read_as("log2p1")
        yield values.read_as("log1p")
    if values.floor != 0:
        yield values.read_as("log2", small_pseudocount(values) or values.floor_as_pseudocount)


# The scale


def _rounded_logarithms(values: Values, _: str | None) -> None:
    """Reads of the strongest genes are hundreds of times those of the weakest; their logarithms are not."""
    summary = values.summary
    if not summary.integer or not 5 < summary.maximum <= 30 or summary.minimum < 0:
        return
    seen = values.read_as("log2p1")
    if seen.real and np.mean(summary.probe[:, values.typical.columns[values.typical.level > 0]] > 0) > 0.7:
        raise Doubt(f"holds whole numbers that reach only {summary.maximum:g}, so these may be rounded logarithms")


def _plainly_linear(values: Values, _: str | None) -> Verdict | None:
    summary = values.summary
    if summary.minimum < 0:
        return None
    seen = values.read_as("linear")
    counted = summary.integer and summary.minimum == 0
    shares = seen.common_total in (1, 100)
    if not values.could_be_log or counted or shares or seen.multiples or seen.whole_share > 0.5:
        return find_unit(seen)
    return None


def _proven_logarithm(values: Values, _: str | None) -> Verdict | None:
    if not values.could_be_log or values.summary.integer:
        return None
    seen = proven_logarithm(values)
    return None if seen is None else find_unit(seen)


def _logged_by_scanpy(values: Values, claimed: str | None) -> Verdict | None:
    if claimed and values.summary.minimum >= 0 and values.summary.maximum <= 40:
        seen = values.read_as(claimed)
        verdict = find_unit(seen)
        if verdict.total is None and not verdict.own_totals and not seen.real and seen.totals.max() < 1e4:
            raise Doubt(LOST_TOTAL, open_to_any=True)
        return replace(verdict, reason=f"scanpy's log1p was applied; {verdict.reason}")
    return None


def _floor_of_a_pseudocount(values: Values, _: str | None) -> Verdict | None:
    pseudocount = small_pseudocount(values) if values.could_be_log and values.floor else None
    if pseudocount is None:
        return None
    verdict = find_unit(values.read_as("log2", pseudocount))
    return replace(verdict, reason=f"many values equal log2({pseudocount:g}); {verdict.reason}")


def _too_skewed_for_logarithms(values: Values, _: str | None) -> None:
    summary = values.summary
    if not values.could_be_log or summary.minimum < 0 or summary.maximum <= 30:
        return
    if summary.maximum > 15 * np.median(summary.probe[summary.probe > 0]):
        finding = f"reaches only {summary.maximum:.3g}, as logarithms do, but has the long tail of linear values"
        raise Doubt(finding, open_to_any=True)


def _logarithms_of_depth(values: Values, _: str | None) -> None:
    if not values.could_be_log or values.floor is None or values.summary.maximum > 30:
        return
    seen = values.read_as("log2", 2**values.floor)
    probe = values.summary.probe
    decimal = 10 ** probe[(probe > values.floor) & (probe < 2)]  # zeros are whole in any base
    if len(np.unique(decimal)) > 10 and np.mean(np.abs(decimal - np.rint(decimal)) < 0.013 * decimal.clip(0, 8)) > 0.6:
        raise Doubt("holds log10 of counts that were never normalised. Undo the logarithm")
    normalised = seen.real and seen.level < DEEP_LEVEL
    if not normalised and seen.depth_spread > DEPTH_SPREAD:
        raise Doubt(f"looks logarithmic, and {_depths(seen)}, so these may be logged counts", open_to_any=True)


def _some_logarithm(values: Values, _: str | None) -> Verdict | None:
    if not values.could_be_log:
        return None
    reach = f"{values.summary.minimum:.3g} to {values.summary.maximum:.3g}"
    return Verdict(UNKNOWN_LOG, None, f"the values run from {reach}, as logarithms do")


SCALE_RULES: tuple[Callable[[Values, str | None], Verdict | None], ...] = (
    _rounded_logarithms,
    _plainly_linear,
    _proven_logarithm,
    _logged_by_scanpy,
    _floor_of_a_pseudocount,
    _too_skewed_for_logarithms,
    _logarithms_of_depth,
    _some_logarithm,
)


# The unit


def _counts(reason: str) -> Verdict:
    return Verdict("counts", None, reason, own_totals=True)


def _depths(seen: Evidence) -> str:
    return f"whole samples differ by a factor, with totals up to {seen.totals.max() / seen.totals.min():.1f}-fold apart"


def adds_up_to_a_million(totals: np.ndarray) -> np.ndarray:
    """Nearly, as rounded CPM and TPM do. Counts that were thinned to a million do so exactly."""
    return (np.abs(totals / MILLION - 1) < 0.015) & (totals != MILLION)


def _rounded_per_million(seen: Evidence) -> None:
    if not seen.whole:
        return
    if adds_up_to_a_million(seen.totals).mean() > 0.7:
        finding = "holds whole numbers that add up to a million a sample, so these may be rounded TPM or CPM"
        raise Doubt(finding, open_to_any=len(seen.totals) == 1 and not seen.real)
    if not seen.real or (seen.values.genome_wide and seen.per_read and seen.totals.max() > MILLION):
        return
    levels = seen.likeness.level[seen.likeness.real]
    if (
        PER_MILLION_LEVELS[0] < levels.min()
        and levels.max() < PER_MILLION_LEVELS[1]
        and seen.depth_spread < NORMALISED_SPREAD
    ):
        raise Doubt("holds whole numbers as small as per-million values, so these may be rounded TPM, FPKM or CPM")


def _rounded_intensities(seen: Evidence) -> None:
    if seen.whole and not seen.has_zeros and seen.values.genome_wide and not seen.per_read:
        finding = "holds whole numbers without a zero, so these may be filtered counts or an array's intensities"
        raise Doubt(finding, open_to_any=seen.per_read is None)


def _whole_numbers(seen: Evidence) -> Verdict | None:
    return _counts("the values are non-negative whole numbers") if seen.whole else None


def _estimated_counts(seen: Evidence) -> Verdict | None:
    """salmon, kallisto and RSEM share out only the reads that fit several genes."""
    if seen.whole_share > 0.05 and seen.common_total is None:
        return _counts(f"{seen.whole_share:.0%} of the smaller values are whole numbers, as in estimated counts")
    return None


def _scaled_to_one_total(seen: Evidence) -> Verdict | None:
    total = seen.common_total
    # Quantile-normalised arrays share a total too, but no round one.
    if total is None or not (seen.multiples or seen.has_zeros or is_power_of_ten(total)):
        return None
    unit = _per_million_unit(seen)
    reason = f"each sample adds up to {total:,.0f}{_because(seen, unit)}"
    return Verdict("linear", unit, reason, own_totals=unit == "cpm" and total != MILLION, total=total)


def _filtered_after_scaling(seen: Evidence) -> Verdict | None:
    total = seen.total_before_filtering
    if total is None:
        return None
    scanpy = total == 1e4 and seen.logged and len(seen.totals) > 2
    if not (seen.multiples or scanpy or (seen.real and seen.values.genome_wide and seen.totals.min() > 0.9 * total)):
        return None
    unit = _per_million_unit(seen)
    if unit == "tpm" and len(seen.totals) < 3:  # one sample's FPKM can come as near
        unit = None
    return Verdict("linear", unit, f"each sample adds up to nearly {total:,.0f}{_because(seen, unit)}", total=total)


def _normalised_counts(seen: Evidence) -> Verdict | None:
    if not seen.multiples:
        return None
    reason = "each sample holds whole multiples of one value, as normalised counts do"
    near_a_million = 0.5 < np.median(seen.totals) / MILLION < 1.5
    if seen.totals.min() < MILLION < seen.totals.max() and near_a_million:
        return Verdict("linear", "cpm", reason)  # over TMM's library sizes
    if np.median(seen.totals) > MILLION and (seen.values.genome_wide or not seen.real):
        return Verdict("linear", "cpm", reason, own_totals=True)
    if seen.values.genome_wide and seen.totals.max() < 1.05 * seen.totals.min():
        return Verdict("linear", "cpm", reason, own_totals=True)
    raise Doubt(LOST_TOTAL, open_to_any=not seen.real)


def _far_below_per_million(seen: Evidence) -> None:
    if seen.real and seen.level < PER_MILLION_LEVELS[0]:
        raise Doubt(
            f"holds values {2**-seen.level:.0f} times lower than CPM or TPM. If they were scaled to another total "
            "than a million, declare that too, with library_size="
        )


def _rises_with_length(seen: Evidence) -> Verdict | None:
    if not (seen.per_read and seen.values.genome_wide):
        return None
    reason = "expression rises with gene length, as reads do"
    if seen.depth_spread > DEPTH_SPREAD and seen.totals.max() > MOST_NORMALISED_TOTAL:
        return _counts(f"{reason}, and {_depths(seen)}")
    return Verdict("linear", "cpm", reason, own_totals=True)


def _flat_in_length(seen: Evidence) -> Verdict | None:
    """With zeros, which arrays lack; and too small for counts, which can be flat too (3′ tags)."""
    if not (seen.values.genome_wide and seen.has_zeros and seen.real and seen.level < DEEP_LEVEL):
        return None
    if seen.per_read is not False or seen.depth_spread > NORMALISED_SPREAD:
        return None
    # TPM that lost genes fall short of a million too, but not by half, and a whole annotation has lost none.
    fpkm = not 0.5 * MILLION < seen.totals.max() < 1.02 * MILLION or len(seen.values.genes) > 25_000
    return Verdict("linear", "fpkm" if fpkm else None, "expression does not rise with gene length")


def _as_large_as_counts(seen: Evidence) -> None:
    if not seen.has_zeros:
        return
    if seen.level > DEEP_LEVEL or np.median(seen.totals) > MOST_NORMALISED_TOTAL * (1 + seen.values.genome_wide):
        finding = "has zeros, and totals too large for per-million values, so these may be counts"
        raise Doubt(f"{finding} that were never normalised", open_to_any=not seen.real)


def _samples_differ_in_depth(seen: Evidence) -> None:
    limit = DEPTH_SPREAD
    if not seen.has_zeros:  # on arrays, unlike tissues shift the median of a few genes too
        limit = max(DEPTH_SPREAD_WITHOUT_ZEROS, 0.5 * seen.scatter)
    per_million = seen.real and seen.level < DEEP_LEVEL
    if per_million:
        limit = NORMALISED_SPREAD
    threefold = seen.totals.max() > 3 * seen.totals.min()
    if seen.depth_spread > limit or (threefold and not per_million):
        raise Doubt(f"may hold counts that were never normalised: {_depths(seen)}", open_to_any=True)


def _some_linear_unit(seen: Evidence) -> Verdict:
    return Verdict("linear", None, f"the values are non-negative, reach {np.nanmax(seen.probe):.4g} and show no depth")


def _per_million_unit(seen: Evidence) -> str | None:
    if seen.multiples or seen.per_read:
        return "cpm"
    return "tpm" if seen.per_read is False else None


def _because(seen: Evidence, unit: str | None) -> str:
    if seen.multiples:
        return ", in whole multiples of one value, as normalised counts do"
    if unit is None:
        return ""
    return f", and expression {'rises' if unit == 'cpm' else 'does not rise'} with gene length"


UNIT_RULES: tuple[Callable[[Evidence], Verdict | None], ...] = (
    _rounded_per_million,
    _rounded_intensities,
    _whole_numbers,
    _estimated_counts,
    _scaled_to_one_total,
    _filtered_after_scaling,
    _normalised_counts,
    _far_below_per_million,
    _rises_with_length,
    _flat_in_length,
    _as_large_as_counts,
    _samples_differ_in_depth,
    _some_linear_unit,
)
