"""The ``pyaml-states`` command's process."""

import io
import sys

from ._core.signals import exit_on_signals
from .cli import app


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A terminal that lacks a character, as Windows' does when output is redirected, must not cost the results.
        sys.stdout.reconfigure(errors="backslashreplace")
    exit_on_signals()
    app(prog_name="pyaml-states")


if __name__ == "__main__":
    main()
