"""What scale and unit undeclared values show. Where they could be two things, the user is asked.

`infer` finds the logarithm, if any, and `find_unit` judges the linear values under it.
"""

from dataclasses import dataclass, replace

import numpy as np

from .._core.errors import InputError
from .evidence import MILLION, MOST_NORMALISED_TOTAL, Evidence, Values, is_power_of_ten

SCALES = ("counts", "linear", "log2", "log2p1", "log1p", "logratio")
UNITS = ("tpm", "fpkm", "cpm", "intensity")
SEQUENCING_UNITS = ("cpm", "tpm", "fpkm")
UNKNOWN_LOG = "log"
NO_LINEAR_FORM = (UNKNOWN_LOG, "logratio")
HOW = (
    "Declare it with aml.pp.set_scale(adata, scale, unit=...), or --scale and --unit on the command line; "
    f"the scales are {', '.join(SCALES)}, and the units {', '.join(UNITS)}."
)
FLOOR = "For an array, raise the negative values to a floor, and declare unit='intensity' (--unit intensity)."
OTHER_BASE = "Undo a logarithm of base 10 first, as with 10**x - 1."
LOST_TOTAL = (
    "holds normalised values whose total is not known. If that was not a million, as with scanpy's normalize_total, "
    "give it too, with library_size= (--library-size)"
)

# Levels are in log2 over typical CPM, and spreads of depth are SDs in log2.
PER_MILLION_LEVELS = (-5.0, 1.2)  # of real CPM, TPM and FPKM
DEEP_LEVEL = 0.55
COUNTS_LEVEL = 2.5  # six million reads
DEPTH_SPREAD = 0.25  # two arms that differ 1.4-fold
DEPTH_SPREAD_WITHOUT_ZEROS = 0.35
NORMALISED_SPREAD = 0.8  # which per-million values stay below, however much a few genes take up
LEAST_SPREAD = 0.75  # of genes, over the typical spread: 1 or more in linear values, and half that in their roots


class UndecidedScale(InputError):
    """The values leave their scale open, and nothing in them speaks against any declaration."""


@dataclass(frozen=True)
class Verdict:
    scale: str
    unit: str | None
    reason: str
    total: float | None = None  # what each sample added up to with all its genes
    own_totals: bool = False  # each sample is divided by its own total
    raw: bool = False  # under the logarithm are counts
    pseudocount: float | None = None


def _question(values: Values, finding: str, *, open_to_any: bool = False) -> InputError:
    kind = UndecidedScale if open_to_any else InputError
    return kind(f"{values.where} {finding}. {HOW}")


def infer(values: Values, claimed: str | None) -> Verdict:
    """The verdict on undeclared data. ``claimed`` is the logarithm that scanpy says it took of them."""
    summary = values.summary
    reach = f"{summary.minimum:.3g} to {summary.maximum:.3g}"
    if summary.minimum >= 0 and _is_linear(values):
        return find_unit(values.read_as("linear"))
    if not values.could_be_log:
        raise InputError(
            f"{values.where} runs from {reach}: too wide for logarithms, yet linear values cannot be negative. {FLOOR}"
        )
    if not summary.integer and (seen := proven_logarithm(values)):
        return find_unit(seen)
    if claimed and summary.minimum >= 0 and summary.maximum <= 40:
        seen = values.read_as(claimed)
        verdict = find_unit(seen)
        if verdict.total is None and not verdict.own_totals and not seen.real and seen.totals.max() < 1e4:
            raise _question(values, LOST_TOTAL, open_to_any=True)
        return replace(verdict, reason=f"scanpy's log1p was applied; {verdict.reason}")
    if values.floor and (pseudocount := small_pseudocount(values)):
        verdict = find_unit(values.read_as("log2", pseudocount))
        return replace(verdict, reason=f"many values equal log2({pseudocount:g}); {verdict.reason}")
    _check_normalised_logarithms(values)
    return Verdict(UNKNOWN_LOG, None, f"the values run from {reach}, as logarithms do")


def _is_linear(values: Values) -> bool:
    summary = values.summary
    if summary.integer and 5 < summary.maximum <= 30 and values.read_as("log2p1").real:
        # Counts this small would miss most genes.
        common = values.typical.columns[values.typical.level > 0]
        if np.mean(summary.probe[:, common] > 0) > 0.7:
            finding = f"holds whole numbers that reach only {summary.maximum:g}, so these may be rounded logarithms"
            raise _question(values, finding)
    if not values.could_be_log or (summary.integer and summary.minimum == 0):
        return True
    seen = values.read_as("linear")
    return seen.common_total in (1, 100) or seen.multiples or seen.whole_share > 0.5


def proven_logarithm(values: Values) -> Evidence | None:
    """The one reading under which the values are whole numbers, multiples of one read, or shares of a round total."""
    readings = []
    if values.summary.minimum >= 0:
        readings += [values.read_as("log2p1"), values.read_as("log1p")]
    if values.floor != 0:
        readings.append(values.read_as("log2", small_pseudocount(values) or values.floor_as_pseudocount))
    for seen in readings:
        total = seen.common_total
        if seen.whole_share > 0.1 or seen.multiples or total in (1e4, MILLION) or (total and seen.has_zeros):
            return seen
    return None


def small_pseudocount(values: Values) -> float | None:
    """0.1, 0.01 or 0.001, if the least value is its log2, as in Xena's log2(TPM + 0.001)."""
    least = values.summary.minimum
    tolerance = 2e-5 if values.floor is None else 2e-3
    if -21 < least < -3 and is_power_of_ten(2.0**least, tolerance):
        return 10.0 ** round(least * np.log10(2))
    return None


def _check_normalised_logarithms(values: Values) -> None:
    """Before values are used as they are, as logarithms of unknown base."""
    summary = values.summary
    probe = summary.probe
    if summary.minimum >= 0 and summary.maximum > max(30, 15 * np.median(probe[probe > 0])):
        finding = f"reaches only {summary.maximum:.3g}, as logarithms do, but has the long tail of linear values"
        raise _question(values, finding, open_to_any=True)
    if values.floor is None or summary.maximum > 30:
        return
    decimal = 10 ** probe[(probe > values.floor) & (probe < 2)]  # zeros are whole in any base
    if len(np.unique(decimal)) > 10 and np.mean(np.abs(decimal - np.rint(decimal)) < 0.013 * decimal.clip(0, 8)) > 0.6:
        raise InputError(f"{values.where} holds log10 of counts that were never normalised. Undo the logarithm.")
    seen = values.read_as("log2", 2**values.floor)
    if seen.depth_spread > DEPTH_SPREAD and not seen.level < DEEP_LEVEL:
        finding = f"looks logarithmic, and {_depths(seen)}, so these may be logged counts"
        raise _question(values, finding, open_to_any=True)


def find_unit(seen: Evidence) -> Verdict:
    """The verdict on values whose logarithm, if any, is known. Exact arithmetic decides before any trend does."""
    verdict = _counts(seen) or _scaled_to_a_total(seen) or _normalised_counts(seen) or _by_size_and_length(seen)
    if not seen.logged:
        return verdict
    if verdict.scale == "counts":
        verdict = replace(verdict, unit="cpm", raw=True)
    pseudocount = seen.pseudocount if seen.scale == "log2" else None
    return replace(verdict, scale=seen.scale, pseudocount=pseudocount, reason=f"as {seen.scale}, {verdict.reason}")


def _depths(seen: Evidence) -> str:
    return f"whole samples differ by a factor, with totals up to {seen.totals.max() / seen.totals.min():.1f}-fold apart"


def _counts(seen: Evidence) -> Verdict | None:
    if seen.whole:
        _check_not_rounded(seen)
        reason = "the values are non-negative whole numbers"
    elif seen.whole_share > 0.05 and seen.common_total is None:
        _check_not_roots(seen)
        # salmon, kallisto and RSEM share out only the reads that fit several genes.
        reason = f"{seen.whole_share:.0%} of the smaller values are whole numbers, as in estimated counts"
    else:
        return None
    if _may_be_an_array(seen) and not seen.leans_per_read:
        finding = "holds whole numbers that stop at a floor, so these may be filtered counts or an array's intensities"
        raise _question(seen.values, finding, open_to_any=seen.per_read is None)
    return Verdict("counts", None, reason, own_totals=True)


def _may_be_an_array(seen: Evidence) -> bool:
    """Counts taper down to zero. An array has no zeros, or a pile of values where negative ones were raised."""
    if seen.values.genome_wide and not seen.has_zeros:
        return True
    pile, next_ten, next_forty = np.histogram(seen.probe - np.nanmin(seen.probe), [0, 0.5, 10.5, 50.5])[0]
    piled = pile > max(2 * next_ten, 0.01 * seen.probe.size) and next_ten < 0.4 * next_forty
    return bool(piled) and (seen.real or seen.values.genome_wide)


def adds_up_to_a_million(seen: Evidence) -> bool:
    """Nearly, as rounded CPM and TPM do. Counts that were thinned to a million do so exactly."""
    return bool(np.mean((np.abs(seen.totals / MILLION - 1) < 0.015) & (seen.totals != MILLION)) > 0.7)


def _check_not_rounded(seen: Evidence) -> None:
    values = seen.values
    if adds_up_to_a_million(seen):
        finding = "holds whole numbers that add up to a million a sample, so these may be rounded TPM or CPM"
        raise _question(values, finding, open_to_any=len(seen.totals) == 1 and not seen.real)
    if not seen.real or (seen.per_read and seen.totals.max() > MILLION):
        return
    levels = seen.likeness.level[seen.likeness.real]
    low, high = PER_MILLION_LEVELS
    if low < levels.min() and levels.max() < high and seen.depth_spread < NORMALISED_SPREAD:
        finding = "holds whole numbers as small as per-million values, so these may be rounded TPM, FPKM or CPM"
        raise _question(values, finding)


def _check_not_roots(seen: Evidence) -> None:
    if seen.values.genome_wide and seen.usual(seen.likeness.spread) < LEAST_SPREAD:
        finding = "holds genes that differ far less than linear values do. Undo any square root, or say what they are"
        raise _question(seen.values, finding)


def _scaled_to_a_total(seen: Evidence) -> Verdict | None:
    total = seen.common_total
    # Quantile-normalised arrays share a total too, but no round one.
    exact = total is not None and bool(seen.multiples or seen.has_zeros or is_power_of_ten(total))
    if not exact:
        total = _total_before_filtering(seen)
    if total is None:
        return None
    reason = f"each sample adds up to {'' if exact else 'nearly '}{total:,.0f}"
    unit = None
    if seen.per_read:
        unit = "cpm"
        reason += ", and long genes have more of it, as with reads"
    elif seen.per_read is False and (exact or len(seen.totals) > 2):  # one sample's FPKM can come near a million
        unit = "tpm"
        reason += ", and expression does not rise with gene length"
    return Verdict("linear", unit, reason, total=total, own_totals=exact and unit == "cpm" and total != MILLION)


def _total_before_filtering(seen: Evidence) -> float | None:
    """10,000 or a million, if each sample falls a little short of it, as when weak genes were dropped."""
    for total in (1e4, MILLION):
        if seen.totals.max() > total * 1.001 or np.median(seen.totals) <= 0.8 * total:
            continue
        from_scanpy = total == 1e4 and seen.logged and len(seen.totals) > 2
        if seen.multiples or from_scanpy or (seen.real and seen.values.genome_wide and seen.totals.min() > 0.9 * total):
            return total
    return None


def _normalised_counts(seen: Evidence) -> Verdict | None:
    if not seen.multiples:
        return None
    reason = "each sample holds whole multiples of one value, as normalised counts do"
    totals = seen.totals
    genome_wide = seen.values.genome_wide
    unit = "cpm" if seen.per_read else None
    if totals.min() < MILLION < totals.max() and 0.5 < np.median(totals) / MILLION < 1.5:
        return Verdict("linear", unit, reason)  # over TMM's library sizes
    deep = np.median(totals) > MILLION and (genome_wide or not seen.real)
    if deep or (genome_wide and totals.max() < 1.05 * totals.min()):
        return Verdict("linear", unit, reason, own_totals=True)
    raise _question(seen.values, LOST_TOTAL, open_to_any=not seen.real)


def _by_size_and_length(seen: Evidence) -> Verdict:
    values = seen.values
    totals = seen.totals
    _check_not_roots(seen)
    if seen.level < PER_MILLION_LEVELS[0]:
        raise _question(values, LOST_TOTAL)
    if values.genome_wide and seen.per_read:
        reason = "expression rises with gene length, as reads do"
        if seen.depth_spread > DEPTH_SPREAD and totals.max() > MOST_NORMALISED_TOTAL:
            return Verdict("counts", None, f"{reason}, and {_depths(seen)}", own_totals=True)
        return Verdict("linear", "cpm", reason, own_totals=True)
    _check_normalised(seen)
    # Counts of 3′ tags are flat in length too, and so are arrays; but those are larger, and these have no zeros.
    if values.genome_wide and seen.per_read is False and seen.has_zeros:
        # TPM that lost genes fall short of a million too, but not by half, and a whole annotation has lost none.
        fpkm = not 0.5 * MILLION < totals.max() < 1.02 * MILLION or len(values.genes) > 25_000
        return Verdict("linear", "fpkm" if fpkm else None, "expression does not rise with gene length")
    return Verdict("linear", None, f"the values are non-negative, reach {np.nanmax(seen.probe):.4g} and show no depth")


def _check_normalised(seen: Evidence) -> None:
    """Ask about values that could be counts: as large as those are, or with samples that differ by a factor."""
    per_million = seen.level < DEEP_LEVEL
    most = MOST_NORMALISED_TOTAL * (1 + seen.values.genome_wide)
    if seen.has_zeros and not per_million and (seen.real or np.median(seen.totals) > most):
        finding = "has zeros, and totals too large for per-million values, so these may be FPKM-UQ, or counts"
        raise _question(seen.values, f"{finding} that were never normalised", open_to_any=not seen.real)
    limit = DEPTH_SPREAD
    if per_million:
        limit = NORMALISED_SPREAD
    elif not seen.has_zeros:  # on arrays, unlike tissues shift the median of a few genes too
        limit = max(DEPTH_SPREAD_WITHOUT_ZEROS, 0.5 * seen.scatter)
    if seen.depth_spread > limit or (seen.totals.max() > 3 * seen.totals.min() and not per_million):
        raise _question(seen.values, f"may hold counts that were never normalised: {_depths(seen)}", open_to_any=True)
