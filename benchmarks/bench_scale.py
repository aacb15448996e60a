"""100,000 simulated samples × 20,000 genes from zarr, each size in a process of its own for its peak memory."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import zarr
from anndata import AnnData

import pyaml_states as aml

from .timing import peak_gb


def write(path: Path, n_samples: int) -> None:
    rng, signature = np.random.default_rng(0), aml.datasets.hemlin9()
    genes = list(
        dict.fromkeys([*signature.index, *(gene for members in aml.datasets.cgp().values() for gene in members)])
    )[:20_000]
    AnnData(
        obs=pd.DataFrame(index=[f"s{i}" for i in range(n_samples)]), var=pd.DataFrame({"length": 2000}, index=genes)
    ).write_zarr(path)
    root = zarr.open_group(path, mode="r+", use_consolidated=False)
    x = root.create_array("X", shape=(n_samples, 20_000), chunks=(1000, 20_000), dtype="float32", overwrite=True)
    x.attrs.update({"encoding-type": "array", "encoding-version": "0.2.0"})
    mean = rng.lognormal(4, 1.8, 20_000) * rng.lognormal(0, 0.5, (1000, 20_000))
    mean[:, :361] = rng.dirichlet(np.ones(9), 1000) @ signature.to_numpy().T * rng.lognormal(0, 1, (1000, 361))
    block = rng.poisson(mean)
    for start in range(0, n_samples, 1000):
        x[start : start + 1000] = block
    zarr.consolidate_metadata(path)


def analyse(path: str) -> None:
    start = time.perf_counter()
    adata = aml.io.read(path, lazy=True)
    aml.tl.deconvolve(adata, aml.datasets.hemlin9())
    aml.tl.faime(adata, aml.datasets.hallmark())
    print(time.perf_counter() - start, peak_gb())


def main() -> None:
    times = []
    for n in (10_000, 100_000):
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder) / "cohort.zarr", n)
            done = subprocess.run(
                [sys.executable, "-m", __name__, f"{folder}/cohort.zarr"], capture_output=True, text=True, check=True
            )
        seconds, memory = map(float, done.stdout.split())
        times.append(seconds)
        print(f"{n:,} samples, deconvolved and scored on hallmark: {seconds:.1f} s, {memory:.2f} GB")
    print(f"ten times the samples take {times[1] / times[0]:.1f} times as long")


if __name__ == "__main__":
    analyse(sys.argv[1])
