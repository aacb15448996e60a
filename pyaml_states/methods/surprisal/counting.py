"""Telling a process from the noise of counting reads.

A shallow sample is noisier than the rest, and the SVD gives its noise a process of its own. With c counts per million
at a depth of d million reads, ln(c + pseudocount) has the variance c / (c + pseudocount)² / d.
"""

from dataclasses import dataclass

import numpy as np

from ..._core.types import Array

FLOOR_MARGIN = 1.25  # for the variance formula's error at very few reads
MIN_CONTRAST = 4  # in counting variance between weak and strong genes, for its pattern to show
MAX_LIKENESS = 0.6  # counting noise gives 1, and real processes under 0.35


@dataclass(frozen=True)
class Reads:
    depth: Array | None  # each sample's reads in millions; None where normalising has lost them
    pseudocount: float


def above_counting(linear: Array, weights: Array, amplitudes: Array, edges: Array, reads: Reads) -> Array:
    """Which processes are more than counting noise. ``edges`` are the singular values of noise alike in all samples."""
    variance = linear - reads.pseudocount
    variance /= linear
    variance /= linear
    if reads.depth is None:
        return ~_shaped_like_counting(variance.mean(axis=0), linear.mean(axis=0), weights)
    by_sample = variance.sum(axis=1) / reads.depth
    by_gene = (1 / reads.depth) @ variance
    squares = np.square(amplitudes).sum(axis=0)
    own = by_sample @ np.square(amplitudes) / np.maximum(squares, 1e-300)  # in the samples that carry each process
    floor = np.sqrt(own) + np.sqrt(by_gene.max())
    # The edge allows for the average counting noise of what earlier processes leave. A process must also clear its own.
    average = (by_sample.sum() - np.cumsum(own) + own) / (len(linear) - np.arange(len(own)))
    return (squares > (FLOOR_MARGIN * floor) ** 2) & (squares - FLOOR_MARGIN**2 * (own - average).clip(0) > edges**2)


def _shaped_like_counting(variance: Array, level: Array, weights: Array) -> Array:
    """Whether a process sits in the weakest quarter of the genes, against the strongest, as counting noise does."""
    order = np.argsort(level)
    quarter = max(1, len(order) // 4)
    weak = order[:quarter]
    strong = order[-quarter:]
    contrast = variance[weak].mean() / variance[strong].mean()
    if contrast < MIN_CONTRAST:
        return np.zeros(weights.shape[1], dtype=bool)
    return np.square(weights[weak]).sum(axis=0) > contrast**MAX_LIKENESS * np.square(weights[strong]).sum(axis=0)
