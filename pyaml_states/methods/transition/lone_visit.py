"""The time to leukaemia of a single sample, read off a known landscape's own survival curves.

References of formats 1 and 2 that hold such a landscape were made this way, and must go on giving the same times.
"""

import numpy as np

from ..._core.types import Array
from .curves import median_and_interval
from .landscape import Landscape

NODES = 120


def lone_summary(
    landscape: Landscape, x: Array, *, noise: float, start: float, start_sd: float, level: float, horizon: float
) -> Array:
    """For each x: the median time, its interval, and the probability of leukaemia by the horizon."""
    low, high = landscape._bounds(40)
    end = landscape.points[-1]
    last = int(NODES * (end - low) / (high - low))
    spacing = (end - low) / last  # with a node exactly on the last point
    grid = low + spacing * np.arange(NODES)

    # The true state, given the measurement and where subjects start.
    bell = np.exp(-0.5 * (grid - start) ** 2 / max(start_sd**2 - noise**2, spacing**2)) + 1e-300
    prior = 0.95 * bell / bell.sum() + 0.05 / NODES
    floor = 1e-9 / NODES
    distance = (x[:, None].clip(grid[0], grid[-1]) - grid) / max(noise, 0.6 * spacing)
    emission = np.exp(-0.5 * np.minimum(distance**2, 200))
    emission /= (emission @ (prior + floor))[:, None]
    waiting = (prior[:last] + floor * prior[:last].sum()) * emission[:, :last]

    slowest = min(landscape.mean_passage_time(grid[0]), 1e250)
    shortest = spacing**2 / landscape.diffusion
    n_times = int(np.clip(25 * np.log10(slowest / shortest), 140, 1000))
    times = np.append(0, np.geomspace(min(shortest, slowest / 100), 20 * slowest, n_times))
    curves = waiting @ landscape.survival(grid[:last], times)
    arrived = 1 - waiting @ landscape.survival(grid[:last], horizon)
    return np.column_stack([median_and_interval(times, curves, level), arrived.clip(0, 1)])
