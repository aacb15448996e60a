"""Settings for a process that runs one command and ends. The library never changes them in a user's own process."""

import atexit
import ctypes
import gc
import os
import platform
import sys
from typing import Any, cast

GC_THRESHOLD = 1_500_000  # new objects between two passes
_M_TRIM_THRESHOLD = -1
_M_MMAP_MAX = -4


def tune_process() -> None:
    # Each pass of the garbage collector reads the libraries' million objects, and a command makes little garbage.
    gc.set_threshold(GC_THRESHOLD)
    atexit.register(gc.freeze)
    # After each product, OpenBLAS's threads would spin for 2²⁶ cycles on the cores that the kernels need.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    if "anndata" not in sys.modules:
        # anndata would import these if they are installed, which takes a fifth of a second. No command uses them.
        sys.modules.update(cast("dict[str, Any]", dict.fromkeys(["dask", "xarray"])))
    if platform.libc_ver()[0] == "glibc":
        # Keep a freed matrix's memory for the next one. The system would clear it again, page by page.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
