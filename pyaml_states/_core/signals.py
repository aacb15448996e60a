"""Ending a process of our own in good order. The library sets no handler in a user's process."""

import signal
import sys
from types import FrameType

_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK")
_STOPS = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]


def exit_on_signals() -> None:
    """By default most of these end Python at once, which leaves patients' data in temporary folders."""
    for number in _STOPS:
        if signal.getsignal(number) != signal.SIG_IGN:  # nohup ignores SIGHUP, and that stands
            signal.signal(number, _exit)


def _exit(number: int, _: FrameType | None) -> None:
    for other in _STOPS:  # a second signal would cut the cleaning short
        signal.signal(other, signal.SIG_IGN)
    sys.exit(128 + number)
