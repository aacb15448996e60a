"""Python against R, and against results that the user already has."""

import sys
from types import ModuleType
from typing import Any

from ._judge import AGREES_IN_PART, AGREES_ON_SUBSET, DIFFERS, NOT_CHECKED
from ._run import crosscheck

__all__ = ["AGREES_IN_PART", "AGREES_ON_SUBSET", "DIFFERS", "NOT_CHECKED", "crosscheck"]


class _Callable(ModuleType):
    """Python binds ``pyaml_states.crosscheck`` to this package once it is imported, so the package takes the call."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return crosscheck(*args, **kwargs)


sys.modules[__name__].__class__ = _Callable
__doc__ = crosscheck.__doc__ or ""
