"""Bootstrap support: whether another draw of the cohort would give the same processes, and the same calls.

A draw's processes are mixtures of the cohort's own. So each draw is one small eigenproblem on the amplitudes, and no
gene is read again. The limits are held as they are.
"""

import numpy as np

from ..._core.types import Array
from ..blas import one_blas_thread
from ..resampling import bootstrap_rows
from .decomposition import calls

STABLE = 0.8  # the support from which a process or a call counts as stable
MIN_COSINE = np.sqrt(0.5)  # above it, at most one of a draw's processes can match
MAX_PROCESSES = 50


@one_blas_thread()
def redraw(amplitudes: Array, n_processes: int, subject: Array, n_boot: int, rng: np.random.Generator) -> Array:
    """Draws × (steady state and processes) × processes: each process's best match in a draw, as a mixture of them."""
    k = min(n_processes, MAX_PROCESSES)
    amplitudes = amplitudes[:, : 2 * MAX_PROCESSES]
    matches = np.empty((n_boot, k + 1, k))
    for match in matches:
        drawn = amplitudes[bootstrap_rows(subject, np.zeros(len(subject)), rng)]
        variance, mixtures = np.linalg.eigh(drawn.T @ drawn)
        # Only a draw's leading directions are processes; some faint one would match by chance.
        mixtures = mixtures[:, variance > 1e-12 * variance[-1]][:, -2 * (k + 1) :]
        best = mixtures[: k + 1, np.abs(mixtures[1 : k + 1]).argmax(axis=1)]
        match[:] = best * np.sign(best[1:].diagonal())
    return matches


def of_processes(matches: Array, n_processes: int) -> Array:
    """The share of draws that have each process."""
    support = np.full(n_processes, np.nan)
    cosines = matches[:, 1:].diagonal(axis1=1, axis2=2)
    support[: matches.shape[2]] = (cosines > MIN_COSINE).mean(axis=0)
    return support


@one_blas_thread()
def of_calls(matches: Array, amplitudes: Array, limits: Array) -> tuple[Array, Array]:
    """The share of draws that make the same call (samples × processes), and that give a sample its whole barcode."""
    k = matches.shape[2]
    made = calls(amplitudes[:, 1 : k + 1], limits[:, :k])
    agreeing = np.zeros(made.shape)
    whole = np.zeros(len(made))
    for match in matches:
        same = calls(amplitudes[:, : k + 1] @ match, limits[:, :k]) == made
        agreeing += same
        whole += same.all(axis=1)
    support = np.full(limits.shape, np.nan)
    support[:, :k] = np.where(np.isnan(made), np.nan, agreeing / len(matches))
    return support, whole / len(matches)
