"""A signature from single cells, and time-dependent AUC."""

import numpy as np
from scipy import sparse

import pyaml_states as aml
from tests.helpers import TE, matrix, samples

from .timing import compare, peak_bytes, r_seconds, seconds


def main() -> None:
    rng, cells = np.random.default_rng(0), aml.datasets.simulate_sorted_cells(5, 20_000)
    source = np.repeat(np.arange(30), 3334)[:100_000]
    reads = np.concatenate(
        [rng.choice(20_000, ((source == i).sum(), 1500), p=row / row.sum()) for i, row in enumerate(cells.X)]
    )
    counts = sparse.csr_matrix(
        (np.ones(reads.size, dtype=np.float32), reads.ravel(), np.arange(100_001) * 1500), shape=(100_000, 20_000)
    )
    counts.sum_duplicates()

    def build() -> None:
        aml.tl.build_signature(matrix(counts, kind=source % 6, donor=source // 6), "kind", subject="donor")

    print(
        f"build_signature, 100,000 × 20,000 simulated cells: {seconds(build, 1):.1f} s, {peak_bytes(build) / 1e9:.2f} "
        "GB beyond the input (dense: 16 GB)"
    )
    for n in (451, 5000):
        cohort = samples(
            time=rng.exponential(size=n),
            event=(rng.random(n) < 0.7) * 1,
            **{name: rng.normal(size=n) for name in "wxyz"},
        )
        ours = seconds(lambda cohort=cohort: aml.tl.time_auc(cohort, list("wxyz"), **TE, at=[0.3, 0.6, 0.9, 1.2, 1.5]))
        score = (
            'Score(lapply(d[3:6], c), Hist(time, event) ~ 1, d[1:2], times = 1:5 * 0.3, metrics = "auc", '
            "null.model = FALSE)"
        )
        setup = (
            "library(riskRegression); library(prodlim); library(survival); data.table::setDTthreads(1); "
            f"invisible({score})"
        )
        compare(
            f"time_auc, {n} samples, 4 scores, 5 horizons",
            ours,
            "Score, warm",
            r_seconds(setup, score, d=cohort.obs),
        )
