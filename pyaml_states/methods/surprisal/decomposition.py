"""Surprisal analysis: ln X = Σ G λ, by an SVD that goes through the smaller Gram matrix.

``linear`` is samples × genes with the pseudocount added, and ``log`` is its natural logarithm.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy
from scipy.linalg import eigh

from ..._core.types import Array
from .counting import Reads, above_counting

EDGE_MARGIN = 1.02
BATCH = 24  # processes whose genes' weights are computed at one time
N_LATER = 40  # components beyond the kept processes, with which those can mix in another draw of the samples


@dataclass(frozen=True)
class Decomposition:
    weights: Array  # G: genes × processes, the steady state first
    singular_values: Array  # all of them
    noise: float  # the mean SD of ln X over the most stable 1% of the genes
    above_counting: Array  # for each process, whether it is more than counting noise
    amplitudes: Array  # of the fitted samples: on the kept processes, then on some later components


@dataclass(frozen=True)
class Profile:
    """A row per sample. All but the amplitudes leave out the steady state."""

    amplitudes: Array
    limits: Array
    barcode: Array
    free_energy: Array  # by process; 0 for those that are not active
    divergence: Array


@dataclass(frozen=True)
class _Spectrum:
    """The SVD of ``log``, kept on its shorter side."""

    log: Array
    singular: Array
    vectors: Array
    by_sample: bool  # whether the vectors run over the samples, and not the genes
    rank: int

    def weights(self, processes: slice) -> Array:
        """Processes × genes."""
        if self.by_sample:
            return (self.vectors[:, processes] / self.singular[processes]).T @ self.log
        return self.vectors[:, processes].T

    def amplitudes(self, processes: slice) -> Array:
        """Samples × processes."""
        if self.by_sample:
            return self.vectors[:, processes] * self.singular[processes]
        return self.log @ self.vectors[:, processes]


def _spectrum(log: Array, n_processes: int | None) -> _Spectrum:
    wide = len(log) <= log.shape[1]
    values, vectors = eigh(log @ log.T if wide else log.T @ log, driver="evd", check_finite=False)
    singular = np.sqrt(values[::-1].clip(0))
    rank = int((singular > 1e-6 * singular[0]).sum())
    if n_processes is not None and n_processes >= rank:  # the Gram matrix has lost the faintest processes
        _, singular, right = np.linalg.svd(log, full_matrices=False)
        return _Spectrum(log, singular, right.T, False, len(singular))
    return _Spectrum(log, singular, vectors[:, ::-1], wide, rank)


def decompose(linear: Array, log: Array, n_processes: int | None, reads: Reads | None = None) -> Decomposition:
    """Without ``n_processes``, as many are kept as stand out from noise; ``reads`` is for sequenced samples."""
    spectrum = _spectrum(log, n_processes)
    squares = np.einsum("ij,ij->j", log, log)
    variance = (squares - log.sum(axis=0) ** 2 / len(log)) / (len(log) - 1)
    spread = np.sqrt(np.sort(variance[variance > 1e-13 * squares / len(log)]))
    noise = float(spread[: max(1, round(len(spread) / 100))].mean())
    if n_processes is None:
        weights, edges = _above_edge(spectrum, linear, squares, noise)
    else:
        weights = spectrum.weights(slice(n_processes + 1))
        edges = np.zeros(n_processes + 1)
    signs = np.sign([g[np.abs(g).argmax()] for g in weights])
    weights = np.ascontiguousarray(weights.T) * signs
    amplitudes = spectrum.amplitudes(slice(len(signs))) * signs
    real = (
        np.ones(len(edges), dtype=bool) if reads is None else above_counting(linear, weights, amplitudes, edges, reads)
    )
    real[0] = True
    kept = len(real) if n_processes is not None else 1 + np.flatnonzero(real)[-1]
    later = spectrum.amplitudes(slice(kept, min(spectrum.rank, kept + N_LATER)))
    return Decomposition(
        weights[:, :kept], spectrum.singular, noise, real[:kept], np.hstack([amplitudes[:, :kept], later])
    )


def _above_edge(spectrum: _Spectrum, linear: Array, squares: Array, noise: float) -> tuple[Array, Array]:
    """The weights up to the first process that no sample exceeds or noise could make, and each one's noise edge."""
    kept = []
    edges = []
    for alpha, (g, amplitudes) in enumerate(_candidates(spectrum)):
        edge = EDGE_MARGIN * noise_edge(squares, len(linear) - alpha)
        if alpha and not (spectrum.singular[alpha] > edge and _any_exceeds(linear, g, amplitudes, noise)):
            break
        kept.append(g)
        edges.append(edge)
        squares = (squares - (spectrum.singular[alpha] * g) ** 2).clip(0)
    return np.array(kept), np.array(edges)


def _candidates(spectrum: _Spectrum) -> Iterator[tuple[Array, Array]]:
    """Each process's weights and amplitudes."""
    for start in range(0, spectrum.rank, BATCH):
        processes = slice(start, min(start + BATCH, spectrum.rank))
        yield from zip(spectrum.weights(processes), spectrum.amplitudes(processes).T, strict=True)


def _any_exceeds(linear: Array, g: Array, amplitudes: Array, noise: float) -> bool:
    """Whether a sample exceeds its limit. The one with the largest amplitude nearly always settles that."""
    sizes = np.abs(amplitudes)
    squares = g * g
    return any(sizes[i] > _limits(linear[i].sum(), linear[i] @ squares, noise) for i in np.argsort(-sizes))


def noise_edge(squares: Array, m: int) -> float:
    """The largest singular value of noise with these residual sums of squares per gene, in m dimensions."""
    top = squares.max() / m
    if top == 0:
        return 0.0
    v = squares / squares.max()

    def slope(u: float) -> float:
        terms = v / (1 - u * v)
        return float(terms @ terms - m / u**2)

    u = scipy.optimize.brentq(slope, 1e-9, 1 - 1e-12, rtol=1e-6)
    return float(np.sqrt(top * (m / u + (v / (1 - u * v)).sum())))


def profile(linear: Array, log: Array, amplitudes: Array, weights: Array, noise: float) -> Profile:
    """``amplitudes`` are ``log @ weights``."""
    k = weights.shape[1]
    moments = linear @ np.hstack([weights, weights[:, 1:] ** 2, np.ones((len(weights), 1))])
    totals = moments[:, -1]
    limits = _limits(totals[:, None], moments[:, k:-1], noise)
    barcode = calls(amplitudes[:, 1:], limits)
    steady = np.ascontiguousarray(weights[:, 0])
    steady_total = np.array([np.exp(amplitude * steady).sum() for amplitude in amplitudes[:, 0]])
    divergence = np.vecdot(linear, log) - amplitudes[:, 0] * moments[:, 0] - totals + steady_total
    return Profile(
        amplitudes, limits, barcode, np.abs(barcode) * amplitudes[:, 1:] * moments[:, 1:k] + 0.0, divergence.clip(0)
    )


def calls(amplitudes: Array, limits: Array) -> Array:
    """+1, −1 or 0."""
    return np.sign(amplitudes) * (np.abs(amplitudes) > limits) + 0.0


def _limits(totals: Array, second_moments: Array, noise: float) -> Array:
    return noise * np.sqrt(totals / second_moments)
