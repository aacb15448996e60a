"""Diffusion in a potential as a birth–death chain on an even grid.

The rates are Scharfetter and Gummel's, which make exp(−U/D) exactly stationary. Time is advanced only by sums and
products of non-negative numbers, so a density cannot go negative, and the far side of a high barrier keeps its digits.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg.lapack import dgtsv
from scipy.special import exprel

from ..._core.types import Array


class Chain:
    def __init__(self, grid: Array, potential: Array, diffusion: float, *, absorbing: bool = False) -> None:
        """The first node reflects; the last reflects or absorbs."""
        self.grid = grid
        rise, base = (np.diff(potential) / diffusion).clip(-500, 500), diffusion / (grid[1] - grid[0]) ** 2
        self.up, self.down = base / exprel(rise), base / exprel(-rise)  # from node i to i + 1, and back
        if absorbing:
            self.down[-1] = 0
        self.leave = np.append(self.up, 0) + np.append(0, self.down)

    def powers(self, step: float) -> Iterator[Array]:
        """The transition matrices for 1, 2, 4, … times ``step``."""
        halvings = max(0, int(np.ceil(np.log2(16 * self.leave.max() * step))))
        rates = (np.diag(self.up, 1) + np.diag(self.down, -1) - np.diag(self.leave)) * (step / 2**halvings)
        matrix = np.eye(len(rates)) + rates + rates @ rates / 2
        while True:
            if halvings <= 0:
                yield matrix
            matrix, halvings = matrix @ matrix, halvings - 1
            matrix[matrix < 1e-150] = 0  # their products would be denormal, which is slow
            matrix /= matrix.sum(axis=1, keepdims=True)

    def advance(self, vectors: Array, times: Array, *, backward: bool = False) -> Array:
        """Row i after ``times[i]``: a distribution moves forward, a function of the end state backward."""
        step = 1 / (16 * self.leave.max())
        return apply_powers(self.powers(step), vectors, np.rint(times / step), backward=backward)

    def implicit_step(self, mass: Array, dt: float) -> Array:
        """One backward Euler step of the rows, for potentials that change with time."""
        return dgtsv(-dt * self.up, 1 + dt * self.leave, -dt * self.down, mass.T)[3].T


def apply_powers(
    powers: Iterator[Array] | list[Array], vectors: Array, counts: Array, *, backward: bool = False
) -> Array:
    """Advance each row by its own whole number of steps, one binary digit at a time."""
    vectors, counts = vectors.copy(), counts.astype(float)
    for matrix in powers:
        counts, digit = np.divmod(counts, 2)
        if digit.any():
            vectors[digit > 0] = vectors[digit > 0] @ (matrix.T if backward else matrix)
        if not counts.any():
            break
    return vectors


def place(grid: Array, x: Array) -> Array:
    """A unit mass at each x, shared between its two nearest nodes."""
    return np.maximum(0, 1 - np.abs(x.clip(grid[0], grid[-1])[:, None] - grid) / (grid[1] - grid[0]))


def mean_passage_times(grid: Array, potential: Array, diffusion: float) -> Array:
    """From each node to the last. For a birth–death chain this is a double sum, taken here in logarithms."""
    energy = potential / diffusion
    up = Chain(grid, potential, diffusion).up
    with np.errstate(over="ignore"):
        steps = np.exp(np.logaddexp.accumulate(-energy)[:-1] + energy[:-1]) / up
    return np.append(steps[::-1].cumsum()[::-1], 0)
