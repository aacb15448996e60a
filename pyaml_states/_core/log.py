"""The package's logger and progress bar."""

import logging
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

logger = logging.getLogger("pyaml_states")
logger.addHandler(logging.NullHandler())

T = TypeVar("T")
DELAY = 2.0
_one_bar = threading.Lock()


@contextmanager
def progress(description: str, total: float | None = None, *, delay: float = DELAY) -> Iterator[Callable[..., Any]]:
    """Show a bar on a terminal once the work has lasted ``delay`` seconds; yields a function that advances it."""
    if not sys.stderr.isatty() or not _one_bar.acquire(blocking=False):
        yield lambda *_: None
        return
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    columns = (*Progress.get_default_columns()[:3], TimeElapsedColumn())
    bar = Progress(*columns, console=Console(stderr=True), transient=True)
    task = bar.add_task(description, total=total)
    timer = threading.Timer(delay, bar.start)
    timer.start()
    try:
        yield lambda steps=1: bar.advance(task, steps)
    finally:
        timer.cancel()
        timer.join()
        bar.stop()
        _one_bar.release()


def track(items: Iterable[T], description: str) -> Iterator[T]:
    items = list(items)
    with progress(description, len(items)) as advance:
        for item in items:
            yield item
            advance()
