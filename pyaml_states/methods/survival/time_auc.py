"""The time-dependent ROC curve, with cases weighted by the inverse probability of not being censored.

At a horizon, cases have had the event and controls are still followed without it (Uno et al. 2007). The influence
function includes the estimation of the weights (Blanche et al. 2013).
"""

import numpy as np

from ..._core.types import Array
from .nonparametric import chance_of_follow_up
from .risk_sets import time_ranks


class Censoring:
    """Weights that make up for censoring, and what their estimation adds to each sample's influence."""

    def __init__(self, time: Array, event: Array) -> None:
        self.time = time
        self.died = event > 0
        self.position = time_ranks(time)
        self.censored = np.bincount(self.position, ~self.died)
        self.followed = np.bincount(self.position)[::-1].cumsum()[::-1]
        self.before = chance_of_follow_up(self.position, self.died)

    def groups(self, horizon: float) -> tuple[Array, Array]:
        """Each sample's weight as a case and as a control; each adds up to 1."""
        cases = (self.died & (self.time <= horizon)) / self.before
        controls = (self.time > horizon) * 1.0
        return cases / cases.sum(), controls / controls.sum()

    def auc(self, marker: Array, horizon: float) -> tuple[float, Array]:
        """The area, and each sample's influence on it, whose squares sum to its variance."""
        cases, controls = self.groups(horizon)
        rank = np.unique(marker, return_inverse=True)[1]

        def below(weights: Array) -> Array:
            mass = np.bincount(rank, weights)
            return (mass.cumsum() - mass / 2)[rank]

        area = float(cases @ below(controls))
        own = cases * (below(controls) - area)
        influence = own + controls * (1 - below(cases) - area) + self._through_weights(own, self.position)
        return area, influence * self.bessel

    def mean(self, if_case: Array, if_control: Array, horizon: float) -> tuple[float, Array]:
        """The mean of a value that depends on the state at the horizon, had no one been censored; and influences."""
        beyond = self.time > horizon
        # Those who are followed beyond the horizon are weighted as at the first time after it.
        position = np.where(beyond, self.position[beyond].min(), self.position)
        followed = np.where(beyond, self.before[beyond].max(), self.before)
        own = np.where(beyond, if_control, self.died * if_case) / followed / len(beyond)
        influence = own - own.mean() + self._through_weights(own, position)
        return float(own.sum()), influence * self.bessel

    @property
    def bessel(self) -> float:
        return float(np.sqrt(len(self.time) / (len(self.time) - 1)))

    def _through_weights(self, own: Array, position: Array) -> Array:
        """A censoring raises the weight of each part that is counted later."""
        sums = np.bincount(position, own, len(self.followed))
        later = np.append(sums[::-1].cumsum()[::-1], 0)[1:] / self.followed
        return ~self.died * later[self.position] - np.cumsum(later * self.censored / self.followed)[self.position]


def roc_curve(marker: Array, cases: Array, controls: Array) -> tuple[Array, Array]:
    """False and true positive rates, from the highest threshold down; the weights each add up to 1."""
    rank = np.unique(-marker, return_inverse=True)[1]
    return np.append(0, np.bincount(rank, controls).cumsum()), np.append(0, np.bincount(rank, cases).cumsum())
