"""The package's exception and warning, and help with wording them."""

import difflib
import inspect
import warnings
from collections.abc import Collection, Hashable, Iterable
from numbers import Real
from os import PathLike
from typing import Any


class InputError(ValueError):
    """The input cannot give a right answer. The message names the input, the cause and the mend."""


class DataWarning(UserWarning):
    """Part of the input was left out or mended; the result is right for the rest."""


def warn(message: str) -> None:
    """Warn at the user's own line, however deep in the package the cause was found."""
    level = 1
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "pyaml_states":
        frame = frame.f_back
        level += 1
    warnings.warn(message, DataWarning, stacklevel=level)


def format_names(items: Iterable[Any], limit: int = 5) -> str:
    """The first few items, quoted, for a message."""
    items = list(items)
    shown = ", ".join(repr(str(item)[:60]) for item in items[:limit]) or "none"
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit} more"


def shown(value: Any) -> str:
    """A short value as it was typed, and anything else by its type."""
    if isinstance(value, str | Real | PathLike | None) and len(repr(value)) < 80:
        return repr(value)
    name = type(value).__name__.replace("ndarray", "array")
    article = "an" if name[0].lower() in "aeiou" else "a"
    return f"{article} {name}"


def not_found(name: Any, what: str, known: Iterable[Any]) -> InputError:
    """The error for a name that is not among the known ones, the closest first."""
    known = [str(item) for item in known]
    close = difflib.get_close_matches(str(name), known[:2000], n=3)
    listed = close + [item for item in known if item not in close]
    return InputError(f"There is no {what} {name!r}. Choose from: {format_names(listed, 12)}.")


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if not isinstance(value, Hashable) or value not in choices:
        raise InputError(f"{name}={shown(value)} is not known. Choose from: {format_names(choices, 12)}.")


def check_range(name: str, value: float, low: float, high: float = float("inf")) -> None:
    if not isinstance(value, Real) or not low <= float(value) <= high:
        bounds = f"at least {low:g}" if high == float("inf") else f"between {low:g} and {high:g}"
        raise InputError(f"{name} must be {bounds}, not {shown(value)}.")
