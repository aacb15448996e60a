"""What scale the values show, and whether they bear out a declared one."""

import numpy as np

from .errors import InputError
from .summary import Summary, is_integer
from .types import Array

SCALES = ("counts", "linear", "log2", "log2p1", "log1p", "logratio")
UNITS = ("tpm", "fpkm", "cpm", "intensity")
UNKNOWN_LOG = "log"
HOW = (
    "Declare it with aml.pp.set_scale(adata, scale), or --scale on the command line; "
    f"the scales are {', '.join(SCALES)}."
)


def to_linear(values: Array, scale: str) -> Array:
    if scale == "log2":
        return np.exp2(values)
    if scale == "log2p1":
        return np.expm1(values * np.log(2))
    return np.expm1(values) if scale == "log1p" else values


def equal_totals(totals: Array) -> bool:
    totals = totals[totals > 0]
    return len(totals) > 2 and totals.max() < totals.min() * 1.001


def shows_depth(summary: Summary, scale: str) -> bool:
    """Are these counts over a library size: whole multiples of each sample's smallest value?"""
    steps = []
    for row in to_linear(summary.probe, scale):
        positive = row[row > 0]
        if positive.size < 20:
            continue
        ratios = positive / positive.min()
        ratios = ratios[ratios < 100.5]  # beyond that, digits lost in a text file blur the multiples
        whole = len(ratios) >= 10 and np.abs(ratios - np.rint(ratios)).max() < 0.02 and np.ptp(ratios) > 0.5
        steps.append(positive.min() if whole else np.nan)
    found = np.array(steps)[~np.isnan(steps)]
    if len(found) == 0 or len(found) < 0.5 * len(steps):
        return False
    if scale != "linear" and np.allclose(found, 1, atol=1e-4):
        return True  # raw counts, logged
    exponents = np.log10(found)
    rounding = np.allclose(exponents, np.rint(exponents), atol=1e-4)
    shared_step = len(found) > 2 and np.allclose(found, found[0], rtol=1e-5) and not equal_totals(summary.totals)
    return not (rounding or (shared_step and scale == "linear"))


def common_total(values: Array, library: Array) -> float:
    """The one total to which counts with these library sizes were scaled, even if genes were dropped since; or NaN."""
    totals = []
    for row, size in zip(values, library, strict=True):
        levels = np.unique(row[row > 0])[:200]
        if len(levels) >= 10:
            one_read = levels[0] / np.rint(levels[0] / np.diff(levels, prepend=0).min())
            totals.append(one_read * size)
    if len(totals) < 2:
        return np.nan
    total = float(np.median(totals))
    return total if np.isclose(totals, total, rtol=1e-4, atol=0).mean() > 0.7 else np.nan


def infer(summary: Summary, where: str, log1p_scale: str | None, only_log: bool) -> tuple[str, str | None, str]:
    """The scale, the unit and the reason, for undeclared data.

    ``log1p_scale`` is what scanpy's ``uns["log1p"]`` claims. It names no layer, so it is believed when the values
    confirm it, or when no other layer could be meant (``only_log``).
    """
    low, high = summary.minimum, summary.maximum
    if summary.integer and low == 0:
        return "counts", None, "the values are non-negative integers with zeros"
    if log1p_scale and low >= 0 and high <= 40:
        if shows_depth(summary, log1p_scale):
            return log1p_scale, "cpm", "scanpy's log1p was applied to counts"
        if only_log or equal_totals(np.nansum(to_linear(summary.probe, log1p_scale), axis=1)):
            return log1p_scale, None, "scanpy's log1p was applied"
    if low >= 0 and shows_depth(summary, "linear"):
        return "linear", "cpm", "each sample holds whole multiples of its smallest value, as normalised counts do"
    if high <= 100 and low >= -100:
        return UNKNOWN_LOG, None, f"the values run from {low:.3g} to {high:.3g}, as logarithms do"
    if low < 0:
        raise InputError(
            f"{where} runs from {low:.4g} to {high:.4g}: too wide for logarithms, yet linear values cannot be "
            "negative. If these are background-corrected intensities, raise the negative ones to a floor first."
        )
    totals = summary.totals[summary.totals > 0]
    if totals.max() > 3 * totals.min():
        raise InputError(
            f"{where} has sample totals that differ {totals.max() / totals.min():.1f}-fold, so these may be counts "
            f"that were never normalised, or linear values of a few genes. {HOW}"
        )
    return "linear", None, f"the values are non-negative and reach {high:.4g}"


def contradiction(summary: Summary, scale: str, unit: str | None) -> str | None:
    """Why the values cannot be on the declared scale, if they cannot."""
    low, high = summary.minimum, summary.maximum
    n_genes = len(summary.low)
    if low < 0 and scale in ("counts", "linear", "log2p1", "log1p"):
        return f"it has negative values (down to {low:.4g})"
    if scale not in ("counts", "linear"):
        if high > 100:
            return f"its values reach {high:.4g}, which no logarithm of expression does"
        other = {"log2p1": "log1p", "log1p": "log2p1"}.get(scale)
        if other and not is_integer(summary.probe) and shows_depth(summary, other) and not shows_depth(summary, scale):
            return f"inverted as {other!r}, and only so, its values are normalised counts"
    elif not summary.integer and n_genes >= 200 and 3 < high <= 30 and high < 12 * np.nanmean(summary.probe):
        return f"its values reach only {high:.3g} and have no long tail, as logarithms do"
    if scale == "counts":
        if unit:
            return f"counts have no unit, but unit={unit!r} was given"
        if not summary.integer and (equal_totals(summary.totals) or shows_depth(summary, "linear")):
            return "its values are fractional and already normalised for depth"
    elif unit in ("tpm", "fpkm") and scale != "logratio" and shows_depth(summary, scale):
        return f"its values are whole multiples of each sample's smallest, which CPM are and {unit.upper()} are not"
    elif scale == "linear" and unit in ("tpm", "fpkm", "cpm") and summary.integer and np.median(summary.totals) > 3e6:
        return f"its values are integers that add up to millions a sample, as counts do and {unit.upper()} do not"
    return None
