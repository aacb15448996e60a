"""The whole surprisal call, beside the SVD alone."""

import numpy as np

import pyaml_states as aml
from tests.helpers import matrix

from .timing import compare, peak_bytes, seconds


def main() -> None:
    rng = np.random.default_rng(0)
    log = (
        rng.normal(3, 1.5, 54_480)
        + rng.normal(size=(497, 15)) @ rng.normal(0, 0.15, (15, 54_480))
        + rng.normal(0, 0.3, (497, 54_480))
    )
    values, genes = np.exp(log), [f"g{i}" for i in range(54_480)]

    def call() -> None:
        aml.tl.surprisal(matrix(values, genes=genes))

    compare(
        "surprisal, 497 × 54,480 (simulated)",
        seconds(call),
        "thin SVD",
        seconds(lambda: np.linalg.svd(log, full_matrices=False), 1),
        5,
    )
    print(f"memory beyond the input: {peak_bytes(call) / values.nbytes:.2f} × the matrix (goal: 3)")
