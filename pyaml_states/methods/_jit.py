"""Compiling kernels, and running them on every core.

Kernels release the GIL and run in plain threads. That compiles several times faster than numba's own parallel loops,
and is safe inside Dask workers and users' threads, where those are not. ``numba.set_num_threads`` sets the count.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numba

from .._core.log import progress

# Kernels are never passed around as values, so none needs numba's entry point for that.
_njit = partial(numba.njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
# Sums may be reordered, so that loops vectorise; NaN and infinity keep their meaning.
_FAST = {"reassoc", "contract", "arcp", "nsz"}


def _compiler(**options: Any) -> Callable[[Any], Any]:
    def compile_lazily(func: Any) -> Any:
        njit = partial(_njit, **options)
        try:
            return njit(cache=True)(func)
        except RuntimeError:  # no folder can be written to, so each process compiles for itself
            return njit()(func)

    return compile_lazily


kernel = _compiler()
fast_kernel = _compiler(fastmath=_FAST)
# For functions that only kernels call. Python cannot call them, and they are cached as part of their callers.
helper: Callable[[Any], Any] = _njit(no_cpython_wrapper=True)
fast_helper: Callable[[Any], Any] = _njit(no_cpython_wrapper=True, fastmath=_FAST)
# Pasted into the caller: for small functions in an inner loop, and for one with a single caller that calls many others,
# since each level of calls compiles all those below it again.
inline_kernel = _compiler(inline="always")


def in_threads(work: Callable[[slice], Any], n: int, chunk: int, description: str = "Computing") -> list[Any]:
    """``work(span)`` for each span of ``chunk`` items.

    The spans never depend on the thread count, so results do not.
    """
    spans = [slice(start, min(start + chunk, n)) for start in range(0, n, chunk)]
    threads = min(numba.get_num_threads(), len(spans)) if len(spans) > 1 else 1
    results = []
    with progress(description, len(spans)) as advance, ThreadPoolExecutor(threads) as pool:
        for result in pool.map(work, spans) if threads > 1 else map(work, spans):
            results.append(result)
            advance()
    return results
