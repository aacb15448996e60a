"""Time to leukaemia in a landscape that is taken as known, as the papers do.

One survival table on a grid is mixed by each sample's distribution of states.
"""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from ..._core.types import Array
from .chain import Chain, apply_powers
from .curves import median_and_interval, quantiles
from .landscape import Landscape
from .visits import Visits

NODES = 120
TIMES = 140
TIME_STEPS = 128  # gaps between visits are rounded to this fraction of the usual gap
OUTLIER = 1e-9  # a floor under each visit's likelihood, so that one wild sample cannot void a subject


@dataclass(frozen=True)
class KnownLandscape:
    landscape: Landscape
    noise: float  # SD of measurement
    start: float  # the first visits' mean and SD
    start_sd: float
    step: float  # the unit to which gaps are rounded
    recovers: bool  # whether a subject that falls back over the last barrier waits again

    def curves(self, visits: Visits) -> tuple[Array, Array]:
        """Times, and for each visit in the caller's order the probability of staying free of leukaemia so long."""
        return self._curves(*self._waiting_on_grid(visits))

    def summary(self, visits: Visits, level: float, horizon: float) -> Array:
        """For each visit: the median time, its interval, and the probability of leukaemia by the horizon."""
        grid, waiting = self._waiting_on_grid(visits)
        arrived = 1 - waiting @ self.landscape.survival(grid, horizon)
        return np.column_stack([median_and_interval(*self._curves(grid, waiting), level), arrived.clip(0, 1)])

    def _waiting_on_grid(self, visits: Visits) -> tuple[Array, Array]:
        low, high = self.landscape._bounds(40)
        end = self.landscape.points[-1]
        last = int(NODES * (end - low) / (high - low))
        grid = low + np.arange(NODES) * (end - low) / last  # with a node exactly on the last point
        return grid[:last], visits.unsorted(self._waiting(visits, grid, last))

    def _curves(self, grid: Array, waiting: Array) -> tuple[Array, Array]:
        slowest = self.landscape.mean_passage_time(grid[0])
        if not slowest < 1e250:
            return np.array([0.0, 1.0]), np.repeat(waiting.sum(axis=1, keepdims=True), 2, axis=1)
        shortest = (grid[1] - grid[0]) ** 2 / self.landscape.diffusion
        n = int(np.clip(25 * np.log10(slowest / shortest), TIMES, 1000))
        times = np.append(0, np.geomspace(min(shortest, slowest / 100), 20 * slowest, n))
        return times, waiting @ self.landscape.survival(grid, times)

    def typical_time(self) -> float:
        """The median time from the healthy state."""
        healthy = Visits(np.zeros(1, int), np.zeros(1), self.landscape.points[:1])
        return float(quantiles(*self.curves(healthy), [0.5])[0, 0])

    def _prior(self, grid: Array) -> Array:
        """Where subjects start; with a little weight everywhere, for a subject first seen late."""
        spread = np.sqrt(max(self.start_sd**2 - self.noise**2, (grid[1] - grid[0]) ** 2))
        bell = np.exp(-0.5 * ((grid - self.start) / spread) ** 2) + 1e-300
        return 0.95 * bell / bell.sum() + 0.05 / len(grid)

    def _powers(self, grid: Array, counts: Array, *, absorbing: bool) -> list[Array]:
        chain = Chain(grid, self.landscape.potential(grid), self.landscape.diffusion, absorbing=absorbing)
        return list(islice(chain.powers(self.step), int(counts.max()).bit_length()))

    def _waiting(self, visits: Visits, grid: Array, last: int) -> Array:
        """At each visit, the distribution of the states that have yet to reach the node ``last``."""
        counts = np.where(visits.first, 0, np.maximum(1, np.rint(visits.gap / self.step)))
        free = self._powers(grid, counts, absorbing=False)
        killed = [matrix[:-1, :-1] for matrix in self._powers(grid[: last + 1], counts, absorbing=True)]
        recovered = np.searchsorted(grid, self.landscape.points[-2]) if self.recovers else 0
        noise = max(self.noise, 0.6 * (grid[1] - grid[0]))
        floor = OUTLIER / len(grid)
        states = np.tile(self._prior(grid), (len(counts), 1))
        waiting = states[:, :last].copy()
        for place, rows in enumerate(visits.rounds):
            if place:
                states[rows] = apply_powers(free, states[rows - 1], counts[rows])
                waiting[rows] = apply_powers(killed, waiting[rows - 1], counts[rows])
                waiting[rows, :recovered] = states[rows, :recovered]
            distance = (visits.x[rows, None].clip(grid[0], grid[-1]) - grid) / noise
            emission = np.exp(-0.5 * np.minimum(distance**2, 200))
            emission /= np.sum((states[rows] + floor) * emission, axis=1, keepdims=True)
            states[rows] = (states[rows] + floor) * emission
            # The floor keeps the share of paths that had not arrived.
            waiting[rows] = (waiting[rows] + floor * waiting[rows].sum(axis=1, keepdims=True)) * emission[:, :last]
        return waiting
