import inspect
import re

import pytest

import pyaml_states as aml
from pyaml_states._core.docstrings import PLACEHOLDER, SHARED, shared_parameters
from tests.test_calls import PUBLIC

METHODS = {
    f"{owner.__name__}.{name}": method
    for owner in (aml.Landscape, aml.Reference)
    for name, method in inspect.getmembers(owner, inspect.isroutine)
    if not name.startswith("_") and ":meta private:" not in method.__doc__
}
DOCUMENTED = PUBLIC | METHODS | {"Landscape": aml.Landscape, "crosscheck": aml.crosscheck}


def described(docstring):
    """The names that have a description in the Parameters section."""
    section = docstring.partition("Parameters\n----------\n")[2]
    section = re.split(r"^.+\n-{3,}$", section, flags=re.MULTILINE)[0]
    entries = re.findall(r"^(\S.*)\n    \S", section, re.MULTILINE)
    return [name.strip(" *") for entry in entries for name in entry.split(",")]


@pytest.mark.parametrize("name", DOCUMENTED)
def test_every_parameter_is_described_and_no_other(name):
    function = DOCUMENTED[name]
    parameters = set(inspect.signature(function).parameters) - {"self"}
    assert sorted(described(inspect.getdoc(function))) == sorted(parameters)


def test_help_shows_the_shared_text_and_then_the_function_s_own():
    def tool(layer: str | None = None):
        """Summary, with {layer} in a sentence.

        Parameters
        ----------
        layer
            {layer} It must hold counts.
        """

    lines = inspect.getdoc(shared_parameters(tool)).splitlines()
    assert lines[0] == "Summary, with {layer} in a sentence."
    assert lines[-1] == f"    {SHARED['layer']} It must hold counts."


def test_long_text_keeps_the_indent():
    def tool():
        pass

    tool.__doc__ = "    {baseline}"

    lines = shared_parameters(tool).__doc__.splitlines()
    assert len(lines) == 2
    assert all(line.startswith("    ") and line[4] != " " for line in lines)


def test_no_placeholder_is_left():
    assert [name for name, function in DOCUMENTED.items() if PLACEHOLDER.search(function.__doc__)] == []
