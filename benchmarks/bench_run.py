"""A whole run, the cost of starting, and of compiling."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import pyaml_states as aml

from .bench_gene_sets import gseapy_gsva, log_cpm, workload
from .timing import command, compare, seconds

OPTIONS = "--time time --event event --covariates age --group group --control healthy"
EVERY_KERNEL = """
import time, numpy as np, pyaml_states as aml
adata, sets = aml.datasets.simulate_cohort(40), aml.datasets.simulate_gene_sets(20)
start = time.perf_counter()
aml.tl.deconvolve(adata, aml.datasets.simulate_signature())
aml.tl.cox(adata, "age", time="os_months", event="os_status")
aml.tl.state_space(adata, "group", control="healthy", select="mi")
aml.tl.gsva(adata, sets), aml.tl.gsva(adata, sets, kcdf="poisson")
aml.tl.sample_ccc(adata, adata.var_names[:20])
aml.tl.group_ccc(adata, adata.var_names[:20], "group", n_draws=2, n_perm=0)
print(time.perf_counter() - start)
"""


def write_cohort(folder: Path, n_samples: int) -> tuple[np.ndarray, list[str], dict[str, list[str]]]:
    """Simulated counts of real genes, in which every step finds something to do."""
    counts, genes, sets = workload(n_samples)
    rng, signature, ill = np.random.default_rng(1), aml.datasets.hemlin9(), np.arange(n_samples) >= n_samples // 5
    marked = signature.index.intersection(genes)
    counts[:, pd.Index(genes).get_indexer(marked)] *= (
        rng.dirichlet(np.ones(9), n_samples) @ signature.loc[marked].T.to_numpy() / 200
    )
    counts[:, :2000] *= np.exp(np.outer(ill + rng.normal(0, 0.15, n_samples), rng.normal(0, 0.6, 2000)))
    counts[:, 2000:8000] *= np.exp(rng.normal(size=(n_samples, 10)) @ rng.normal(0, 0.12, (10, 6000)))
    counts, names = counts.round(), [f"simulated_{i}" for i in range(n_samples)]
    pd.DataFrame(counts.T.astype(int), genes, names).to_csv(folder / "counts.tsv", sep="\t")
    clinical = {
        "time": rng.exponential(20, n_samples).round(1),
        "event": rng.random(n_samples) < 0.7,
        "age": rng.integers(20, 85, n_samples),
        "group": np.where(ill, "AML", "healthy"),
    }
    pd.DataFrame(clinical, names).to_csv(folder / "clinical.csv")
    return counts, genes, sets


def main() -> None:
    python = [sys.executable, "-c"]
    times = {name: seconds(lambda own=own: subprocess.run(own, check=True, capture_output=True), 7) for name, own in {
        "import anndata": [*python, "import anndata"],
        "import pyaml_states": [*python, "import pyaml_states"],
        "import pyaml_states, and reach a tool": [*python, "import pyaml_states; pyaml_states.tl.score"],
        "--help": [sys.executable, "-m", "pyaml_states", "--help"],
    }.items()}  # fmt: skip
    print("; ".join(f"{name}: {time:.2f} s" for name, time in times.items()))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        fresh = {**os.environ, "NUMBA_CACHE_DIR": f"{name}/cache"}
        cold, warm = (
            float(subprocess.run([*python, EVERY_KERNEL], env=fresh, check=True, capture_output=True).stdout)
            for _ in range(2)
        )
        print(f"compiling every kernel, once: {cold - warm:.1f} s (goal: 20)", flush=True)
        subprocess.run([*python, EVERY_KERNEL], check=True, capture_output=True)
        counts, genes, sets = write_cohort(folder, 500)
        ours, memory = command(f"run {name}/counts.tsv --clinical {name}/clinical.csv --out {name}/out {OPTIONS}")
        compare(
            f"run, 500 × 20,000 with CGP, in {memory:.2f} GB",
            ours,
            "gseapy's GSVA alone",
            gseapy_gsva(log_cpm(counts), genes, sets),
            2,
        )
