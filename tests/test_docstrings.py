import inspect
import re
from operator import attrgetter
from pathlib import Path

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
DOCS = Path(__file__).parents[1] / "docs"


def section(docstring, title):
    text = docstring.partition(f"{title}\n{'-' * len(title)}\n")[2]
    return re.split(r"^.+\n-{3,}$", text, flags=re.MULTILINE)[0]


def described(docstring):
    """The names that have a description in the Parameters section."""
    entries = re.findall(r"^(\S.*)\n    \S", section(docstring, "Parameters"), re.MULTILINE)
    return [name.strip(" *") for entry in entries for name in entry.split(",")]


@pytest.mark.parametrize("name", DOCUMENTED)
def test_every_parameter_is_described_and_no_other(name):
    function = DOCUMENTED[name]
    parameters = set(inspect.signature(function).parameters) - {"self"}
    assert sorted(described(inspect.getdoc(function))) == sorted(parameters)


@pytest.mark.parametrize("name", aml.tl.__all__)
def test_every_tool_has_its_formula_or_a_link_to_it(name):
    docstring = inspect.getdoc(getattr(aml.tl, name))
    pages = re.findall(r":doc:`(?:[^`<]*<)?/([\w/]+)", docstring)
    assert pages or ":math:" in docstring or ".. math::" in docstring
    for page in pages:
        assert (DOCS / f"{page}.md").is_file()


@pytest.mark.parametrize("name", aml.tl.__all__)
def test_every_tool_cites_the_bibliography(name):
    references = section(inspect.getdoc(getattr(aml.tl, name)), "References")
    bibliography = (DOCS / "bibliography.md").read_text(encoding="utf-8")
    entries = re.split(r"^(?:- \*\*|\| )", bibliography, flags=re.MULTILINE)
    sources = re.findall(r"^- (.+? \d{4}), .*?(?:https://doi.org/(\S+))?$", references, re.MULTILINE)
    assert 0 < len(sources) == len(references.strip().splitlines()), "Write '- Cox 1972, Journal. https://doi.org/...'"
    for authors, doi in sources:
        assert any(entry.startswith(authors) and doi in entry for entry in entries), authors


@pytest.mark.parametrize("name", aml.tl.__all__)
def test_every_tool_points_to_related_functions(name):
    see_also = section(inspect.getdoc(getattr(aml.tl, name)), "See Also")
    related = re.findall(r"[\w.]+", " ".join(re.findall(r"^\w[\w., ]*", see_also, re.MULTILINE)))
    assert related
    for other in related:
        assert callable(attrgetter(other)(aml if "." in other else aml.tl))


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
