"""Each subject's own pace: a log-normal factor on the disease's force, with a median of 1."""

import numpy as np
from scipy.special import ndtri, softmax

from ..._core.types import Array

MAX_SD = 1.2  # of the logarithm
_EVEN = np.linspace(-2.2, 2.2, 6)
# By model: the paces over which the likelihood is averaged, in SDs, and their weights. A drifting subject's visits fix
# its pace closely. Those of one that waits in a well say little of it, so Gauss and Hermite's three points will do.
QUADRATURE = {
    "drift": (_EVEN, softmax(-(_EVEN**2) / 2)),
    "wells": (np.sqrt(3) * np.array([-1, 0, 1]), np.array([1, 4, 1]) / 6),
}
GOLDEN = (np.sqrt(5) - 1) / 2


def dealt(sd: Array) -> Array:
    """A pace for each of some ordered draws: evenly through the quantiles, and unrelated to that order."""
    turn = np.argsort(np.argsort((np.arange(len(sd)) * GOLDEN + 0.5) % 1))
    return np.exp(sd * ndtri((turn + 0.5) / len(sd)))
