"""Four running sums at a time. A loop over a few such rows of a product keeps them all in registers, and vectorises."""

from ._jit import fast_helper

Four = tuple[float, float, float, float]


@fast_helper
def plus(sums: Four, factor: float, x: Four) -> Four:
    return sums[0] + factor * x[0], sums[1] + factor * x[1], sums[2] + factor * x[2], sums[3] + factor * x[3]
