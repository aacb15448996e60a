"""CCC, beside the pseudoinverse and SciPy."""

import numpy as np
from scipy.spatial.distance import squareform

import pyaml_states as aml
from tests.helpers import plain_ccc

from .timing import compare, peak_bytes, seconds


def main() -> None:
    rng = np.random.default_rng(0)
    for n, repeats in ((133, 200), (1000, 3)):
        links = np.abs(np.corrcoef(rng.normal(size=(n, 16))))
        ours, peer = (seconds(lambda f=f, links=links: f(links), repeats) for f in (aml.tl.ccc, plain_ccc))
        compare(f"one CCC, {n} genes", ours, "plain", peer)

    adata = aml.datasets.bullinger2004()
    ours = seconds(lambda: aml.tl.group_ccc(adata, None, "outcome", n_perm=0), 1)

    def plain_design() -> None:
        for _ in range(30):
            links = np.abs(np.corrcoef(adata.X[rng.choice(116, 16, replace=False), :130].T))
            plain_ccc(links)
            for _ in range(100):
                plain_ccc(squareform(rng.permutation(squareform(links, checks=False))))

    compare("the paper's 30,300 networks", ours, "plain (a tenth, × 10)", 10 * seconds(plain_design, 1))
    for n_draws in (10, 1000):
        peak = peak_bytes(lambda n=n_draws: aml.tl.group_ccc(adata, None, "outcome", n_draws=n, n_null=2, n_perm=0))
        print(f"memory with {n_draws} draws: {peak / 1e6:.1f} MB")
