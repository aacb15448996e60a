"""What the values show when they are read on one scale. The rules in `inference` and `checks` weigh it."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from anndata import AnnData

from .._core.blocks import dense, map_blocks
from .._core.types import Array
from .summary import Sizes, Summary, measure, probe_of, summarize
from .typical import MIDWAY, Likeness, Typical

GENOME_WIDE = 5000  # fewer genes are a panel, whose total is no library size
MILLION = 1e6
MOST_READS = 20_000  # in a sample's weakest gene, for its value of one read to be found
MOST_READS_BESIDE_ZEROS = 200


def to_linear(values: Array, scale: str, pseudocount: float | None = None) -> Array:
    if scale == "log2p1":
        return np.expm1(values * np.log(2))
    if scale == "log1p":
        return np.expm1(values)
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


def _steps(samples: Array) -> Array:
    steps = np.array([one_read(row) for row in samples])
    return np.where(is_power_of_ten(steps), np.nan, steps)


class Values:
    """One matrix, with what is known of it on any scale."""

    def __init__(self, adata: AnnData, matrix: Any) -> None:
        self.matrix = matrix
        self.samples = adata.obs_names
        self.genes = adata.var_names
        self._facts: dict[tuple[str, float], dict[str, Any]] = {}

    @cached_property
    def summary(self) -> Summary:
        return summarize(self.matrix)

    @cached_property
    def probe(self) -> Array:
        return self.summary.probe if "summary" in vars(self) else probe_of(self.matrix)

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

    def linear(self, stored: Array) -> Array:
        return to_linear(stored, self.scale, self.pseudocount)

    @cached_property
    def probe(self) -> Array:
        return self.linear(self.values.probe)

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
        legible = (self.probe > 1.5) & (self.probe < self._legible)
        if not (legible if self.logged else legible & (self.probe == np.rint(self.probe))).any():
            return 0.0
        small = self.probe[legible]
        whole = np.abs(small - np.rint(small)) <= self._blur(small)
        if len(np.unique(np.rint(small[whole]))) < 5:  # a floor or a ceiling
            return 0.0
        halves = np.abs(small - np.floor(small) - 0.5) <= self._blur(small)
        if self.logged and np.allclose(self.values.probe, self.values.probe.round(1), equal_nan=True):
            return 0.0  # too few digits
        excess = whole.sum() - halves.sum()
        if self.logged and not whole.all() and excess < 4 * np.sqrt(whole.sum() + halves.sum()):
            return 0.0  # among few values, chance gives as many
        return float(excess / len(small))

    @property
    def _legible(self) -> float:
        return 20 if self._blur(np.ones(1))[0] > 0.001 else 1000

    def _blur(self, linear: Array) -> Array:
        """How far the digits that were kept can move a linear value."""
        if not self.logged:
            return np.zeros(1)
        return (linear + 1) * self._last_digit

    @cached_property
    def _last_digit(self) -> float:
        stored = self.values.probe[0]
        for digits in (2, 3):
            if np.allclose(stored, stored.round(digits), rtol=0, atol=2e-6, equal_nan=True):
                return 0.51 * 10.0**-digits
        return 0.51e-4

    @property
    def whole(self) -> bool:
        return self.whole_share > 0.98 if self.logged else self.values.summary.integer

    @cached_property
    def steps(self) -> Array:
        """Each probed sample's value of one read. NaN where there is none, or only that of rounding."""
        return np.concatenate([self._first_steps, _steps(self.probe[len(self._first_steps) :])])

    @cached_property
    def _first_steps(self) -> Array:
        """Of just over half of the probe, which is enough to rule out that most have one."""
        return _steps(self.probe[: len(self.probe) // 2 + 1])

    @cached_property
    def multiples(self) -> bool:
        """Are these counts, each sample's divided by a number of its own?"""
        if self.whole or np.isnan(self._first_steps).all():
            return False
        steps = self.steps[~np.isnan(self.steps)]
        if len(steps) < 0.5 * len(self.steps):
            return False
        shared = len(steps) > 2 and np.allclose(steps, steps[0], rtol=1e-5)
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
    def total_before_filtering(self) -> float | None:
        """10,000 or a million, if each sample falls a little short of it, as when weak genes were dropped."""
        for total in (1e4, MILLION):
            if self.totals.max() <= total * 1.001 and np.median(self.totals) > 0.8 * total:
                return total
        return None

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
        return typical.compare(self.probe[:, typical.columns])

    def likeness_of_all(self) -> Likeness:
        compare = partial(_compare_block, self.values.typical, self.scale, self.pseudocount)
        real, *others = np.concatenate(map_blocks(self.values.matrix, compare), axis=1)
        return Likeness(real > 0, *others)

    @property
    def real(self) -> bool:
        """Are these measurements of known genes? Only then do `level` and `trend` mean anything."""
        return bool(self.likeness.real.mean() >= 0.3)

    @property
    def level(self) -> float:
        """log2 of the values over typical CPM: about 0 for CPM and TPM, −2 for FPKM, and 4 for 16 million reads."""
        return float(np.median(self.likeness.level[self.likeness.real])) if self.real else np.nan

    @property
    def trend(self) -> float:
        known = ~np.isnan(self.likeness.trend)
        return float(np.median(self.likeness.trend[known])) if self.real and known.any() else np.nan

    @cached_property
    def per_read(self) -> bool | None:
        """True if expression rises with gene length as reads do, False if it does not, None if that is not clear."""
        if np.isnan(self.trend):
            return None
        known = ~np.isnan(self.likeness.trend)
        margins_above = np.median((self.likeness.trend[known] - MIDWAY) / self.likeness.margin[known])
        # A panel's bias is the same in every sample, so more samples do not narrow its margin.
        needed = 0.5 if known.sum() >= 5 and self.values.genome_wide else 1
        if abs(margins_above) > needed:
            return bool(margins_above > 0)
        return False if self.values.genome_wide and self._untied else None

    @property
    def _untied(self) -> bool:
        """Many genes have the same number of reads, and so the same CPM; hardly any share a TPM."""
        positive = self.probe[0][self.probe[0] > 0]
        return len(np.unique(positive)) > 0.9 * len(positive)


def _compare_block(typical: Typical, scale: str, pseudocount: float, block: Any, _: slice) -> Array:
    found = typical.compare(to_linear(dense(block, typical.columns), scale, pseudocount))
    return np.stack([found.real, found.level, found.trend, found.margin])
