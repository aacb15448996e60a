"""The outlook under a schedule of dosing, and what one schedule gains over another."""

from dataclasses import dataclass

import numpy as np
from scipy.integrate import trapezoid
from scipy.special import softmax

from ..._core.types import Array
from .curves import at_times, median_and_interval, quantiles
from .ensemble import Ensemble
from .visits import Visits


@dataclass(frozen=True)
class Outlook:
    median_and_interval: Array
    curve: Array
    time_free: Array  # the mean until the curve's end, under each draw
    weights: Array  # of the draws
    remission: list[float]  # the median time to it and its probability, if the endpoint is relapse

    def gain_over(self, other: "Outlook") -> list[float]:
        """With its 95% interval. Both rest on the same draws, so what they share cancels."""
        gains = self.time_free - other.time_free
        gains[np.abs(gains) < 1e-3 * other.time_free] = 0  # the same dynamics, computed in two ways
        order = np.argsort(gains)
        n = 1 / np.sum(self.weights**2)  # effective draws; with equal weights, the i-th of them is at i / (n + 1)
        levels = (n * (self.weights[order].cumsum() - self.weights[order] / 2) + 0.5) / (n + 1)
        return [self.weights @ gains, *np.interp([0.025, 0.975], levels, gains[order])]


def outlook_of(ensemble: Ensemble, history: Visits, times: Array, level: float) -> Outlook:
    """From the last visit of each subject of ``history``, averaged over the subjects."""
    now = history.order[history.last]
    forecasts = [draw.forecast(history, history.last) for draw in ensemble.each()]
    own_times = forecasts[0].times
    weights = softmax([forecast.log_weight[now] for forecast in forecasts], axis=0) / len(now) + 1e-300
    shares = weights.sum(axis=1)
    free = np.einsum("ds,dst->dt", weights, [forecast.free[now] for forecast in forecasts]) / shares[:, None]
    within = at_times(own_times, free, times)
    remission = []
    if ensemble.remission is not None:
        curve = np.einsum("ds,dst->t", weights, [forecast.unresponsive[now] for forecast in forecasts])
        remission = [quantiles(own_times, curve[None], [0.5])[0, 0], 1 - curve[-1]]
    summary = median_and_interval(own_times, (shares @ free)[None], level)[0]
    return Outlook(summary, shares @ within, trapezoid(within, times), shares, remission)
