"""What the values show when they are read on one scale. The rules in `inference` and `checks` weigh it."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from anndata import AnnData

from .._core.blocks import dense, map_blocks
from .._core.types import Array
from .summary import Sizes, Summary, measure, probe_of, summarize
from .typical import Likeness, Typical

GENOME_WIDE = 5000  # fewer genes are a panel, whose total is no library size
MILLION = 1e6
MOST_NORMALISED_TOTAL = 2e6  # of CPM, TPM or FPKM
MOST_READS = 20_000  # in a sample's weakest gene, for its value of one read to be found
MOST_READS_BESIDE_ZEROS = 200
MIDWAY = -0.4  # between the slope on gene length of reads, about 0, and that of TPM and FPKM, about −1
STRAY = 0.35  # how far past MIDWAY the slopes of one biased library can lie
_BASES = {"log2p1": 2, "log1p": np.e, "log10p1": 10}  # the last is only read to refuse another


def to_linear(values: Array, scale: str, pseudocount: float | None = None) -> Array:
    if scale in _BASES:
        natural = values if scale == "log1p" else values * np.log(_BASES[scale])
        return np.expm1(np.maximum(natural, 0))  # batch correction moves some zeros below zero
    if scale != "log2":
        return values
    if not pseudocount:
        return np.exp2(values)
    linear = np.exp2(values) - pseudocount
    linear[linear < 0.005 * pseudocount] = 0  # a zero, to the digits that files keep
    return linear


def from_linear(values: Array, scale: str, pseudocount: float | None = None) -> Array:
    if scale == "log1p":
        return np.log1p(values)
    if scale == "log2p1":
        return np.log2(values + 1)
    return np.log2(values + (pseudocount or 0)) if scale == "log2" else values


def one_read(values: Array) -> float:
    """The step of which a sample's values are whole multiples, as counts over a library size are; or NaN."""
    positive = np.sort(values)
    positive = positive[slice(*positive.searchsorted([0, np.inf], "right"))]
    levels = positive[np.diff(positive, prepend=0) > 1e-5 * positive][:40]
    if len(levels) >= 12:
        reads = np.arange(1.0, MOST_READS_BESIDE_ZEROS if (values == 0).any() else MOST_READS)
    elif len(levels) >= 2 and len(positive) >= 20:  # a single cell, most of whose genes have one read
        reads = np.ones(1)
    else:
        return np.nan
    for ratios in np.array_split(levels[1:] / levels[0], [1, 4]):  # the first few rule out most
        multiples = np.outer(ratios, reads)
        reads = reads[(np.abs(multiples - np.rint(multiples)) < 0.02).all(axis=0)]
    # Levels that lie close together are near whole multiples of any step as wide as they are.
    reads = reads[reads * np.diff(levels).min() / levels[0] > 0.9]
    if len(reads) == 0:
        return np.nan
    return float(levels.sum() / np.rint(levels / levels[0] * reads[0]).sum())


def is_power_of_ten(values: Any, tolerance: float = 1e-4) -> Array:
    exponents = np.log10(np.where(np.greater(values, 0), values, np.nan))
    return np.abs(exponents - np.rint(exponents)) < tolerance


def steps(samples: Array) -> Array:
    """Each sample's value of one read. NaN where there is none, or only that of rounding."""
    found = np.array([one_read(row) for row in samples])
    return np.where(is_power_of_ten(found), np.nan, found)


def _last_digit(stored: Array) -> float:
    """The most that rounding can have moved these logarithms."""
    for digits in (1, 2, 3):
        if np.allclose(stored, stored.round(digits), rtol=0, atol=2e-6, equal_nan=True):
            return 0.51 * 10.0**-digits
    return 0.51e-4


def describe(layer: str | None) -> str:
    return "The expression matrix" if layer is None else f"Layer {layer!r}"


class Values:
    """One matrix, with what is known of it on any scale."""

    def __init__(self, adata: AnnData, matrix: Any, layer: str | None = None) -> None:
        self.where = describe(layer)
        self.matrix = matrix
        self.samples = adata.obs_names
        self.genes = adata.var_names
        self.recorded_totals: Array | None = None  # which spare a pass over the matrix
        self._facts: dict[tuple[str, float], dict[str, Any]] = {}

    @cached_property
    def summary(self) -> Summary:
        return summarize(self.matrix)

    @cached_property
    def probe(self) -> Array:
        if self.recorded_totals is None:
            return self.summary.probe
        probe = probe_of(self.matrix, self.recorded_totals)
        filled = probe.any(axis=1)  # genes may have been dropped since
        return probe[filled] if filled.any() else probe

    @cached_property
    def typical(self) -> Typical:
        return Typical.of(self.genes.tolist())

    @property
    def genome_wide(self) -> bool:
        return len(self.genes) >= GENOME_WIDE

    @property
    def could_be_log(self) -> bool:
        return self.summary.minimum >= -100 and self.summary.maximum <= 100

    @cached_property
    def floor(self) -> float | None:
        """The least value, if it is shared by many, as the logarithm of a pseudocount is."""
        least = np.nanmin(self.summary.probe)
        shared = np.count_nonzero(self.summary.probe == least)
        many = shared >= max(3, 0.002 * self.summary.probe.size)
        return float(least) if many and len(self.genes) >= 30 and least < self.summary.maximum else None

    @property
    def floor_as_pseudocount(self) -> float:
        """What was added before a log2, if the floor stands for zeros."""
        return 2**self.floor if self.floor is not None and self.floor <= 0 else 0.0

    def read_as(self, scale: str, pseudocount: float | None = None) -> "Evidence":
        key = ("linear" if scale == "counts" else scale, pseudocount or 0.0)
        evidence = Evidence(self, *key)
        # Only its facts are kept. It refers to this object, and a cycle would keep the matrix in memory.
        evidence.__dict__ = self._facts.setdefault(key, {})
        return evidence


@dataclass
class Evidence:
    """Each fact is of the linear values, and is computed when a rule first asks for it."""

    __slots__ = ("__dict__", "pseudocount", "scale", "values")
    values: Values
    scale: str
    pseudocount: float

    @property
    def logged(self) -> bool:
        return self.scale != "linear"

    @cached_property
    def probe(self) -> Array:
        return to_linear(self.values.probe, self.scale, self.pseudocount)

    @cached_property
    def sizes(self) -> Sizes:
        if not self.logged:
            return self.values.summary.sizes
        return measure(self.values.matrix, partial(to_linear, scale=self.scale, pseudocount=self.pseudocount))

    @cached_property
    def totals(self) -> Array:
        """Of the probe's samples."""
        return np.nansum(self.probe, axis=1)

    @property
    def has_zeros(self) -> bool:
        return bool((self.probe == 0).any())

    @cached_property
    def whole_share(self) -> float:
        """The share of whole numbers among the values small enough to tell, beyond what rounding would give."""
        error = _last_digit(self.values.probe[0]) if self.logged else 0.0
        small = self.probe[(self.probe > 1.5) & (self.probe < (20 if error > 0.0005 else 1000))]
        blur = (small + 1) * error  # how far the digits that were kept can move a linear value
        whole = np.abs(small - np.rint(small)) <= blur
        if error > 0.01 or len(np.unique(np.rint(small[whole]))) < 5:  # too few digits; or a floor or a ceiling
            return 0.0
        halves = np.abs(small - np.floor(small) - 0.5) <= blur
        excess = whole.sum() - halves.sum()
        if self.logged and not whole.all() and excess < 4 * np.sqrt(whole.sum() + halves.sum()):
            return 0.0  # among few values, chance gives as many
        return float(excess / len(small))

    @property
    def whole(self) -> bool:
        return self.whole_share > 0.98 if self.logged else self.values.summary.integer

    @cached_property
    def steps(self) -> Array:
        return steps(self.probe)

    @cached_property
    def multiples(self) -> bool:
        """Are these counts, or rounded values, each sample's divided by a number of its own?"""
        if self.whole or np.isnan(self.steps).mean() > 0.5:
            return False
        found = self.steps[~np.isnan(self.steps)]
        shared = len(found) > 2 and np.allclose(found, found[0], rtol=1e-5)
        return not shared or self.common_total is not None

    @cached_property
    def common_total(self) -> float | None:
        """The total to which every sample was scaled."""
        total = float(np.median(self.totals))
        if (self.probe == self.probe[0]).all() and not is_power_of_ten(total, 2e-3):
            return None  # copies of one sample
        # Digits that a file dropped move a round total more than arithmetic does.
        if is_power_of_ten(total, 2e-3) and (len(self.totals) > 1 or is_power_of_ten(total) or total > 9e5):
            agree = np.isclose(self.totals, total, rtol=5e-3)
            return 10.0 ** round(np.log10(total)) if agree.mean() > 0.5 else None
        return total if len(self.totals) > 2 and np.allclose(self.totals, total, rtol=1e-4) else None

    @cached_property
    def _ratios(self) -> Array:
        """log2 of each value over its gene's mean, for the genes that every sample has."""
        shared = np.flatnonzero((self.probe > 0).all(axis=0))
        logs = np.log2(self.probe[:, shared[:: 1 + len(shared) // GENOME_WIDE]])
        return logs - logs.mean(axis=0) if logs.shape[1] >= 10 else np.zeros((len(logs), 1))

    @property
    def scatter(self) -> float:
        """The SD, in log2, of the genes around their sample's factor."""
        return float(np.sqrt(self._ratios.var(axis=1).mean()))

    @cached_property
    def depth_spread(self) -> float:
        """The SD, in log2, of the factors by which whole samples differ from one another."""
        noise = 4 * self.scatter**2 / self._ratios.shape[1]
        factors = np.sqrt(max(0, np.median(self._ratios, axis=1).var() - noise))
        return float(min(factors, 1.5 * np.log2(self.totals.clip(1e-300)).std()))  # depth moves the totals too

    @cached_property
    def likeness(self) -> Likeness:
        typical = self.values.typical
        return self._as_measured(typical.compare(self.probe[:, typical.columns]))

    def likeness_of_all(self) -> Likeness:
        compare = partial(_compare_block, self.values.typical, self.scale, self.pseudocount)
        real, *others = np.concatenate(map_blocks(self.values.matrix, compare), axis=1)
        return self._as_measured(Likeness(real > 0, *others))

    def _as_measured(self, likeness: Likeness) -> Likeness:
        """Only a batch correction takes log(x + 1) below zero. The weakest values then no longer show one read."""
        if self.scale not in _BASES or self.values.summary.minimum >= 0:
            return likeness
        return likeness._replace(floor=np.full_like(likeness.floor, np.nan))

    @property
    def real(self) -> bool:
        """Are these measurements of known genes? Only then does `likeness` mean anything."""
        return bool(self.likeness.real.mean() >= 0.3)

    def usual(self, figures: Array) -> float:
        """The median of one of `likeness`'s figures, or NaN if most samples lack it."""
        figures = figures[self.likeness.real]
        if not self.real or np.isnan(figures).mean() > 0.5:
            return np.nan
        return float(np.nanmedian(figures))

    @property
    def level(self) -> float:
        """log2 of the values over typical CPM: about 0 for CPM and TPM, −2 for FPKM, and 4 for 16 million reads."""
        return self.usual(self.likeness.level)

    @property
    def sequenced(self) -> bool:
        """Arrays have no zeros, and are not scaled to a million."""
        return self.has_zeros or bool(0.5 < np.median(self.totals) / MILLION < 1.5)

    @property
    def leans_per_read(self) -> bool:
        """Do the steps, the long genes or the weakest ones look like reads? That alone decides no unit."""
        return self.multiples or self.usual(self.likeness.long) > MIDWAY or self.usual(self.likeness.floor) > MIDWAY

    @cached_property
    def plainly_per_read(self) -> bool | None:
        """As `per_read`, but only by what the arithmetic of a unit leaves in the values, and no library can mimic."""
        long = self.usual(self.likeness.long)
        rises, flat = by_floor(long, self.usual(self.likeness.floor))
        if rises or (self.multiples and long > MIDWAY):
            return True
        return False if flat else None

    @property
    def _may_be_rounded_fpkm(self) -> bool:
        """TPM that were made from those are multiples too, of the last digit.

        A single cell has too few steps in all for that, and scanpy's total of 10,000 is none of TPM.
        """
        return bool(min(self.totals.max(), np.nanmedian(self.totals / self.steps)) > 0.1 * MILLION)

    @cached_property
    def per_read(self) -> bool | None:
        """True for counts and CPM, False for values that were divided by length, and None if the evidence is mixed.

        No group of genes decides alone: two of the long, the short and the weakest ones must agree.
        """
        if self.plainly_per_read is not None:
            return self.plainly_per_read
        long, short, floor = map(self.usual, (self.likeness.long, self.likeness.short, self.likeness.floor))
        if self.multiples:
            return None if long < MIDWAY and short < MIDWAY and self._may_be_rounded_fpkm else True
        if floor > MIDWAY and short > MIDWAY:
            return True
        margin = STRAY / np.sqrt(len(self.probe))
        # Many genes have the same number of reads, and so the same CPM; hardly any share a TPM, unless it is rounded.
        positive = self.probe[0][self.probe[0] > 0]
        tied = len(np.unique(positive)) < 0.9 * len(positive)
        if long > MIDWAY + margin and short > MIDWAY + margin and not floor < MIDWAY:
            return True if tied or self.totals.min() > MOST_NORMALISED_TOTAL else None
        if long < MIDWAY and short < 0 and not tied:
            return False
        return False if long < MIDWAY - margin and short < MIDWAY - margin and not floor > MIDWAY else None


def by_floor(long: Any, floor: Any) -> tuple[Any, Any]:
    """Whether the weakest genes and the long ones agree that values are per read, and whether that they are not."""
    return (long > MIDWAY) & (floor > MIDWAY + 0.2), (long < MIDWAY) & (floor < MIDWAY - 0.2)


def _compare_block(typical: Typical, scale: str, pseudocount: float, block: Any, _: slice) -> Array:
    return np.stack(typical.compare(to_linear(dense(block, typical.columns), scale, pseudocount)))
