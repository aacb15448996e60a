"""Which functions R gets, and under which names. Nothing here knows a tool by name."""

import inspect
import typing
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from typing import Any

from anndata import AnnData

from .._core.errors import InputError

PREFIXES = {"tl": "aml_", "pp": "aml_", "io": "aml_", "get": "aml_get_", "pl": "aml_plot_", "datasets": "aml_data_"}
# R never changes an argument in place, and has no axes to give.
PYTHON_ONLY = ("copy", "ax", "lazy")


@dataclass(frozen=True)
class Function:
    space: str
    name: str

    @property
    def r_name(self) -> str:
        return PREFIXES.get(self.space, "aml_") + self.name

    @cached_property
    def python(self) -> Callable[..., Any]:
        if self.space == "commands":
            return getattr(import_module("._commands", __package__), self.name)
        return getattr(import_module(f"..{self.space}", __package__), self.name)

    @cached_property
    def hints(self) -> dict[str, Any]:
        return typing.get_type_hints(self.python)

    @cached_property
    def parameters(self) -> dict[str, inspect.Parameter]:
        """By their names in R."""
        own = inspect.signature(self.python).parameters.values()
        return {r_parameter(parameter): parameter for parameter in own if parameter.name not in PYTHON_ONLY}

    @property
    def annotates(self) -> bool:
        """Whether its result is the changes that it makes to the AnnData."""
        returns = self.hints.get("return")
        may_be_none = type(None) in (returns, *typing.get_args(returns))
        return may_be_none and "se" in self.parameters and "path" not in self.parameters

    @property
    def also_stores(self) -> bool:
        """Whether it returns a table, and stores results beside it."""
        takes_data = self.hints.get("adata") is AnnData
        return self.space == "tl" and takes_data and "key_added" in self.parameters and not self.annotates


@cache
def catalogue() -> dict[str, Function]:
    """By name in R."""
    found = [Function("commands", "run"), Function("commands", "predict"), Function("crosscheck", "crosscheck")]
    for space in PREFIXES:
        found += [Function(space, name) for name in import_module(f"..{space}", __package__).__all__ if name.islower()]
    by_name = {function.r_name: function for function in found}
    if len(by_name) < len(found):
        raise ValueError("Two namespaces export one name, which R cannot tell apart.")
    return by_name


def check_call(function: Callable[..., Any], given: dict[str, Any]) -> None:
    """R does not miss an argument until it is used, and ``...`` takes any name."""
    try:
        inspect.signature(function).bind(**given)
    except TypeError as error:
        raise InputError(f"{function.__name__}: {error}.") from None


def r_parameter(parameter: inspect.Parameter) -> str:
    if parameter.kind == parameter.VAR_KEYWORD:
        return "..."
    return "se" if parameter.name == "adata" else parameter.name
