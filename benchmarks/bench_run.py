"""The cost of starting and of compiling, and how a whole run grows with the cohort."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

import pyaml_states as aml

from .bench_gene_sets import workload
from .timing import command, seconds, write_counts

OPTIONS = "--time time --event event --covariates age --group group --control healthy"


def write_cohort(folder: Path, n_samples: int) -> None:
    """Simulated counts of real genes, in which every step finds something to do."""
    counts, genes, _ = workload(n_samples)
    rng, signature, ill = np.random.default_rng(1), aml.datasets.hemlin9(), np.arange(n_samples) >= n_samples // 5
    marked = signature.index.intersection(genes)
    counts[:, pd.Index(genes).get_indexer(marked)] *= (
        rng.dirichlet(np.ones(9), n_samples) @ signature.loc[marked].T.to_numpy() / 200
    )
    counts[:, :2000] *= np.exp(np.outer(ill + rng.normal(0, 0.15, n_samples), rng.normal(0, 0.6, 2000)))
    counts[:, 2000:8000] *= np.exp(rng.normal(size=(n_samples, 10)) @ rng.normal(0, 0.12, (10, 6000)))
    counts, names = counts.round(), [f"simulated_{i}" for i in range(n_samples)]
    write_counts(counts, names, genes, folder / "counts.tsv")
    clinical = {
        "time": rng.exponential(20, n_samples).round(1),
        "event": rng.random(n_samples) < 0.7,
        "age": rng.integers(20, 85, n_samples),
        "group": np.where(ill, "AML", "healthy"),
    }
    pd.DataFrame(clinical, names).to_csv(folder / "clinical.csv")


def starting() -> None:
    calls = {
        "import anndata": ["-c", "import anndata"],
        "import pyaml_states": ["-c", "import pyaml_states"],
        "import pyaml_states, and reach a tool": ["-c", "import pyaml_states; pyaml_states.tl.score"],
        "--help": ["-m", "pyaml_states", "--help"],
    }
    for name, arguments in calls.items():
        start = partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)
        print(f"{name}: {seconds(start):.2f} s", flush=True)


def run(folder: Path) -> tuple[float, float]:
    return command(f"run {folder}/counts.tsv --clinical {folder}/clinical.csv --out {folder}/out --overwrite {OPTIONS}")


def main() -> None:
    starting()
    with tempfile.TemporaryDirectory() as name, patch.dict(os.environ, NUMBA_CACHE_DIR=f"{name}/kernels"):
        folder = Path(name)
        write_cohort(folder, 500)
        first, _ = run(folder)
        small, memory = run(folder)
        print(f"run, 500 × 20,000 with CGP: {small:.1f} s, {memory:.2f} GB; compiling adds {first - small:.0f} s, once")
        write_cohort(folder, 5000)
        large, memory = run(folder)
        print(f"run, 5,000 × 20,000: {large:.0f} s, {large / small:.1f}×; {memory:.2f} GB")
