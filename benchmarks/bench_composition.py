"""The composition of a marrow."""

import numpy as np

import pyaml_states as aml
from pyaml_states.datasets._marrow_model import marrow_model
from tests.helpers import matrix

from .bench_prognosis import libsvm_loop
from .timing import compare, seconds

N_SAMPLES = 1000
N_PEER = 5  # the loop takes each sample on its own, so its time is scaled up from a few


def main() -> None:
    """Simulated counts of the model's genes, among 20,000. The scale is not declared."""
    simulated = aml.datasets.simulate_marrow(N_SAMPLES)
    others = np.random.default_rng(0).poisson(200, (N_SAMPLES, 20_000 - simulated.n_vars))
    counts = np.hstack([simulated.X, others])
    genes = [*simulated.var_names, *(f"g{i}" for i in range(others.shape[1]))]
    figures = marrow_model()[1]
    mixtures = simulated.X[:N_PEER] / figures.lengths * figures.factors
    peer = seconds(lambda: libsvm_loop(figures.signature, mixtures), 1) / N_PEER
    for n in (1, N_SAMPLES):
        ours = seconds(lambda n=n: aml.tl.composition(matrix(counts[:n], genes=genes)))
        compare(f"composition, {n:,} sample(s)", ours, "NuSVR loop", peer * n)
