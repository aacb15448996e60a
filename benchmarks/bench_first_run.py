"""`run` on TARGET by the clock: with nothing compiled, again, and with many clinical columns that it does not use."""

import os
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from .bench_released import TARGET_OPTIONS, write_target
from .timing import command

N_UNUSED = 600


def write_wide_table(folder: Path) -> None:
    """The clinical table, with simulated columns of the kinds that a registry exports."""
    clinical = pd.read_csv(folder / "clinical.tsv", sep="\t", index_col=0)
    n = len(clinical)
    rng = np.random.default_rng(0)
    days = pd.date_range("2010-01-01", periods=3000).strftime("%Y-%m-%d")
    kinds = [
        lambda: rng.normal(size=n).round(2),
        lambda: rng.integers(0, 2, n),
        lambda: rng.choice(["yes", "no", ""], n),
        lambda: rng.choice(list("ABCDE"), n),
        lambda: rng.choice(days, n),
        lambda: [f"remark {number}" for number in rng.integers(0, 10**6, n)],
    ]
    unused = pd.DataFrame({f"simulated_{i}": kinds[i % len(kinds)]() for i in range(N_UNUSED)}, clinical.index)
    clinical.join(unused).to_csv(folder / "wide.tsv", sep="\t")


def wall_seconds(folder: Path, table: str) -> float:
    start = time.perf_counter()
    command(f"run {folder}/cohort.tsv --clinical {folder}/{table} {TARGET_OPTIONS} --out {folder}/out --overwrite")
    return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as name, patch.dict(os.environ, NUMBA_CACHE_DIR=f"{name}/compiled"):
        folder = Path(name)
        write_target(folder)
        write_wide_table(folder)
        first = wall_seconds(folder, "clinical.tsv")
        second = wall_seconds(folder, "clinical.tsv")
        wide = wall_seconds(folder, "wide.tsv")
        print(f"first run: {first:.3g} s; second: {second:.3g} s; {first / second:.3g}×")
        print(f"with {N_UNUSED} unused clinical columns: {wide:.3g} s; {wide / second:.3g}×")
