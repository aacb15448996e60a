"""Time to leukaemia for many samples: one survival table on a grid, mixed by each sample's distribution of states."""

import numpy as np

from ..._core.types import Array
from .dynamics import Model, Visits, filtered

NODES = 120
TIMES = 140


class Forecast:
    def __init__(self, model: Model, visits: Visits) -> None:
        landscape = model.landscape
        low, high = landscape._bounds(40)
        end = landscape.points[-1]
        self.last = int(NODES * (end - low) / (high - low))
        self.grid = low + np.arange(NODES) * (end - low) / self.last  # with a node exactly on the last point
        self.landscape = landscape
        # For each sample in the caller's order: where it is, if it has not yet arrived.
        self.waiting = np.empty((len(visits.x), self.last))
        for rows, _, waiting, _ in filtered(model, visits, self.grid, self.last):
            self.waiting[visits.order[rows]] = waiting

    def survival(self, times: Array, rows: Array | slice = slice(None)) -> Array:
        return self.waiting[rows] @ self.landscape.survival(self.grid[: self.last], times)

    def summary(self, levels: Array, horizon: float | None) -> tuple[Array, Array]:
        """Each sample's quantiles of the time to arrive, and its probability of arriving by the horizon."""
        slowest = self.landscape.mean_passage_time(self.grid[0])
        if not slowest < 1e250:
            return np.where(self.waiting.sum(axis=1)[:, None] > 1 - levels, np.inf, 0), 1 - self.waiting.sum(axis=1)
        shortest = (self.grid[1] - self.grid[0]) ** 2 / self.landscape.diffusion
        n = int(np.clip(25 * np.log10(slowest / shortest), TIMES, 1000))
        times = np.append(0, np.geomspace(min(shortest, slowest / 100), 20 * slowest, n))
        curves = self.survival(np.append(times, horizon or 0))
        quantiles, samples = np.empty((len(curves), len(levels))), np.arange(len(curves))
        for column, left in enumerate(1 - levels):
            after = np.argmax(curves[:, :-1] <= left, axis=1)
            before = np.maximum(after - 1, 0)
            above, below = curves[samples, before], curves[samples, after]
            quantiles[:, column] = times[before] + (times[after] - times[before]) * (above - left) / np.maximum(
                above - below, 1e-300
            )
        return quantiles, (1 - curves[:, -1]).clip(0, 1)
