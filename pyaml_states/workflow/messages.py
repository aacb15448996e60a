"""What a command tells its user while it works."""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from r_shims import RError, RWarning

from .._core.errors import DataWarning, InputError
from .._core.log import logger

EXPECTED = (InputError, OSError, ImportError, RError)
Tell = Callable[[str, str], None]  # a status and a message


def for_commands(message: object) -> str:
    """A tool's message, for a reader who uses no Python."""
    text = str(message).replace("Run aml.pp.impute", "Pass --impute").replace("aml.pp.impute", "--impute")
    return re.sub(r"obs\[[^]]*_reliable'\]", "the table of samples", text)


@contextmanager
def collected_warnings(tell: Tell) -> Iterator[list[str]]:
    notes: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DataWarning)
        warnings.simplefilter("always", RWarning)
        yield notes
    notes += dict.fromkeys(
        for_commands(warning.message) for warning in caught if issubclass(warning.category, DataWarning | RWarning)
    )
    for note in notes:
        tell("note", note)
    for warning in caught:
        logger.debug("%s", warning)
