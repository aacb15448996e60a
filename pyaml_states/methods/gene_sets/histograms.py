"""Each gene's distribution over a cohort as a histogram, from which GSVA's Gaussian kernel sums follow closely.

Shared references in format 2 hold these. No new ones are made: two cohorts' histograms give an added patient back.

One sample of a new value's own bin is taken to equal it. Genes that tie in the cohort then still tie, which matters: a
sample can be alone at the top of thousands of them.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import ndtr

from ..._core.types import Array
from .._jit import in_threads, inline_kernel, kernel

WIDTHS_PER_DOUBLING = 8
GENES = 1024  # at a time
KEEP_FROM = 24  # samples, from which it pays to have the sums at all the bins
MAX_INTERPOLATED = 300  # thousandths of a bandwidth in one bin; genes with wider bins have few of them
_REACH = 10  # bandwidths, beyond which the kernel is 0 or 1
# Rounded so that its sums are exact, and ties do not depend on their order.
_PHI = np.rint(ndtr(np.linspace(-_REACH, _REACH, 20_001)) * 2.0**38) / 2.0**38


@dataclass(frozen=True)
class Histograms:
    level: Array  # per gene: its bins are centred on the multiples of 2 ** (level / WIDTHS_PER_DOUBLING)
    first: Array  # the multiple on which its first bin lies
    counts: sparse.csr_array  # genes × bins

    def shares(self, values: Array) -> Array:
        """The cumulative probability of each of samples × genes, interpolated between the middles of the bins.

        They overwrite the values.
        """
        held = self.counts
        sizes, scales = self._sizes_and_scales
        facts = np.column_stack([_width(self.level), self.first, scales, sizes])
        offsets, sums = self._sums if len(values) >= KEEP_FROM else (np.zeros(len(facts) + 1, np.int64), np.zeros(0))

        def work(genes: slice) -> None:
            _place(values, genes.start, genes.stop, facts, held.indptr, held.indices, held.data, offsets, sums, _PHI)

        in_threads(work, len(facts), 8 * GENES, "Placing each value in the cohort")
        return values

    @property
    def _last(self) -> Array:
        return self.counts.indices[self.counts.indptr[1:] - 1]

    @cached_property
    def _sizes_and_scales(self) -> tuple[Array, Array]:
        """Each gene's samples, and the steps of ``_PHI`` in one bin. The bandwidth is a quarter of the SD."""
        n, total, squares = moments = np.zeros((3, len(self.level)))
        _add_moments(self.counts.indptr, self.counts.indices, self.counts.data, moments)
        return n, len(_PHI) // 2 / _REACH * 4 / np.sqrt((squares - total**2 / n) / (n - 1))

    @cached_property
    def _sums(self) -> tuple[Array, Array]:
        """Where each gene's bins start, and the kernel's sum at each bin, for the genes that are interpolated."""
        held = self.counts
        scales = self._sizes_and_scales[1]
        offsets = np.concatenate([[0], np.cumsum((self._last + 1) * (scales <= MAX_INTERPOLATED), dtype=np.int64)])
        sums = np.zeros(offsets[-1])
        _sum_at_bins(held.indptr, held.indices, held.data, scales, offsets, sums, _PHI)
        return offsets, sums


def _width(level: Array) -> Array:
    return np.exp2(level.astype(np.float64) / WIDTHS_PER_DOUBLING)


@kernel
def _add_moments(starts: Array, bins: Array, counts: Array, moments: Array) -> None:
    for gene in range(len(starts) - 1):
        n = total = squares = np.int64(0)
        for entry in range(np.uint64(starts[gene]), np.uint64(starts[gene + 1])):
            count = np.int64(counts[entry])
            n += count
            total += count * bins[entry]
            squares += count * bins[entry] * bins[entry]
        moments[0, gene] = n
        moments[1, gene] = total
        moments[2, gene] = squares


@kernel
def _sum_at_bins(
    starts: Array, bins: Array, counts: Array, scales: Array, offsets: Array, sums: Array, phi: Array
) -> None:
    """What ``_sum_at`` gives at each bin. All of a gene's entries add the same curve, shifted."""
    for gene in range(len(scales)):
        own = sums[offsets[gene] : offsets[gene + 1]]
        n = len(own)
        if n == 0:
            continue
        curve = np.empty(2 * n)
        for gap in range(2 * n):
            curve[gap] = _phi_at((gap - n) * scales[gene], phi)
        for entry in range(starts[gene], starts[gene + 1]):
            shifted = curve[n - bins[entry] :]
            count = counts[entry]
            for at in range(n):
                own[at] += count * shifted[at]
        for entry in range(starts[gene], starts[gene + 1]):
            own[bins[entry]] *= -1


@kernel
def _place(
    values: Array,
    first_gene: int,
    stop_gene: int,
    facts: Array,
    starts: Array,
    bins: Array,
    counts: Array,
    offsets: Array,
    sums: Array,
    phi: Array,
) -> None:
    """From samples × genes to their shares, in place. Short loops, so that the processor runs ahead in each."""
    n = len(values)
    places = np.empty(n)
    low = np.empty(n)
    high = np.empty(n)
    for gene in range(np.uint64(first_gene), np.uint64(stop_gene)):
        width, first_bin, scale, size = facts[gene, 0], facts[gene, 1], facts[gene, 2], facts[gene, 3]
        start = starts[gene]
        stop = starts[gene + 1]
        for i in range(n):
            places[i] = values[i, gene] / width - first_bin
        if scale > MAX_INTERPOLATED:
            _sum_exactly(places, start, stop, bins, counts, scale, phi)
        else:
            _sums_around(places, offsets[gene], offsets[gene + 1], sums, low, high)
            for i in range(n):
                if low[i] == 0:
                    left = np.floor(places[i])
                    low[i] = _sum_at(left, left, start, stop, bins, counts, scale, phi)
                    high[i] = _sum_at(left + 1, left + 1, start, stop, bins, counts, scale, phi)
            _interpolate(places, low, high, _phi_at(scale, phi) - 0.5)
        for i in range(n):
            values[i, gene] = places[i] / size


@inline_kernel
def _sum_exactly(places: Array, start: int, stop: int, bins: Array, counts: Array, scale: float, phi: Array) -> None:
    """Most values of such a gene are zeros, whose sum is taken once."""
    at_zero = np.nan
    for i in range(len(places)):
        place = places[i]
        if place != 0 or np.isnan(at_zero):
            left = np.floor(place)
            nearest = left + (place - left > 0.5)
            total = _sum_at(place, nearest, start, stop, bins, counts, scale, phi)
            places[i] = abs(total) + (total < 0) * (0.5 - _phi_at((place - nearest) * scale, phi))
            if place == 0:
                at_zero = places[i]
        else:
            places[i] = at_zero


@inline_kernel
def _sums_around(places: Array, first: int, stop: int, sums: Array, low: Array, high: Array) -> None:
    """The kept sums at the bins to either side; ``low`` is 0 where there are none."""
    for i in range(len(places)):
        low[i] = 0.0
        if 0 <= places[i] < stop - first - 1:
            at = np.uint64(first + int(places[i]))
            low[i] = sums[at]
            high[i] = sums[at + np.uint64(1)]


@inline_kernel
def _interpolate(places: Array, low: Array, high: Array, next_bin: float) -> None:
    for i in range(len(places)):
        beyond = places[i] - np.floor(places[i])
        # The sample of the nearer bin that is taken to equal the value adds ½ at both.
        at_left = abs(low[i]) + next_bin * ((beyond > 0.5) & (high[i] < 0))
        at_right = abs(high[i]) - next_bin * ((beyond <= 0.5) & (low[i] < 0))
        places[i] = at_left + beyond * (at_right - at_left)


@inline_kernel
def _sum_at(
    place: float, nearest: float, start: int, stop: int, bins: Array, counts: Array, scale: float, phi: Array
) -> float:
    """The kernel's sum over a gene's entries; negative if the bin ``nearest`` holds a sample."""
    total = 0.0
    occupied = False
    for entry in range(np.uint64(start), np.uint64(stop)):
        total += counts[entry] * _phi_at((place - bins[entry]) * scale, phi)
        occupied |= bins[entry] == nearest
    return -total if occupied else total


@inline_kernel
def _phi_at(steps: float, phi: Array) -> float:
    middle = len(phi) // 2
    return phi[np.uint64(middle + int(min(max(steps, -middle), middle)))]
