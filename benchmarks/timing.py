"""Measuring, and printing what was measured."""

import re
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tests.helpers import plain_r


def seconds(work: Callable[[], Any], repeats: int = 3) -> float:
    """The best of a few runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_bytes(work: Callable[[], Any]) -> int:
    """The most that the work allocates at one time, beyond its inputs."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def r_seconds(setup: str, code: str, **tables: Any) -> float:
    """R's own timing of the code: starting R and loading the data are left out."""
    return float(plain_r(f'{setup}\nsystem.time({{{code}}})[["elapsed"]]', **tables).iloc[0, 0])


def compare(what: str, ours: float, peer_name: str, peer: float, goal: float | None = None) -> None:
    verdict = "" if goal is None else f" (goal {goal:g}×: {'met' if peer / ours >= goal else 'MISSED'})"
    print(f"{what}: {ours:.3g} s; {peer_name}: {peer:.3g} s; {peer / ours:.3g}×{verdict}", flush=True)


def peak_gb(status: str | None = None) -> float:
    """This process's highest resident memory. Unlike ``ru_maxrss``, it leaves out the parent's from before ``exec``."""
    return int(re.search(r"VmHWM:\s*(\d+)", status or Path("/proc/self/status").read_text())[1]) * 1024 / 1e9


def command(arguments: str) -> tuple[float, float]:
    """The seconds and the peak GB of a pyaml-states command, in a process of its own."""
    report = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))"
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", f"{report}; from pyaml_states.cli import app; app()", *arguments.split()],
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise RuntimeError(done.stdout + done.stderr)
    return time.perf_counter() - start, peak_gb(done.stdout)
