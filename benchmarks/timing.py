"""Measuring, and printing what was measured."""

import os
import re
import resource
import shlex
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from tests.helpers import plain_r

ROOT = Path(__file__).parents[1]


def cpu_clock() -> float:
    """Of this process, and of those that it has waited for."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def seconds(work: Callable[[], Any], repeats: int = 3) -> float:
    """The CPU time of the best of a few runs."""
    times = []
    for _ in range(repeats):
        start = cpu_clock()
        work()
        times.append(cpu_clock() - start)
    return min(times)


def layouts(values: np.ndarray) -> dict[str, np.ndarray]:
    """Samples × genes in both orders in memory. The second is that of a transposed genes × samples table."""
    return {"by sample": np.ascontiguousarray(values), "by gene": np.asfortranarray(values)}


def peak_bytes(work: Callable[[], Any]) -> int:
    """The most that the work allocates at one time, beyond its inputs."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def r_seconds(setup: str, code: str, **tables: Any) -> float:
    """R's own timing of the code: starting R and loading the data are left out."""
    return float(plain_r(f"{setup}\nsum(system.time({{{code}}})[1:2])", **tables).iloc[0, 0])


def compare(what: str, ours: float, peer_name: str, peer: float) -> None:
    print(f"{what}: {ours:.3g} s; {peer_name}: {peer:.3g} s; {peer / ours:.3g}×", flush=True)


def peak_gb(status: str | None = None) -> float:
    """This process's highest resident memory. Unlike ``ru_maxrss``, it leaves out the parent's from before ``exec``."""
    return int(re.search(r"VmHWM:\s*(\d+)", status or Path("/proc/self/status").read_text())[1]) * 1024 / 1e9


def command(arguments: str, source: Path = ROOT) -> tuple[float, float]:
    """The CPU seconds and the peak GB of a pyaml-states command, in a process of its own, from this source folder."""
    report = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))"
    settings = dict(os.environ)
    settings.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package is compiled
    start = cpu_clock()
    done = subprocess.run(
        [sys.executable, "-c", f"{report}; from pyaml_states.cli import app; app()", *shlex.split(arguments)],
        capture_output=True,
        text=True,
        check=False,
        cwd=source,
        env=settings,
    )
    if done.returncode:
        raise RuntimeError(done.stdout + done.stderr)
    return cpu_clock() - start, peak_gb(done.stdout)


def write_counts(counts: np.ndarray, samples: Sequence[str], genes: Sequence[str], path: Path) -> None:
    """Samples × genes, as a table with a row per gene."""
    table = pa.table({"gene": list(genes)} | dict(zip(samples, counts.astype(np.int32), strict=True)))
    with path.open("wb") as file:
        file.write("\t".join(table.column_names).encode() + b"\n")
        csv.write_csv(table, file, csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none"))
