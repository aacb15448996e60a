"""A numpy-style docstring as an R help page."""

import inspect
import re
import textwrap
import typing
from typing import Any, Literal

from anndata import AnnData

from .._core.docstrings import SHARED
from ._catalogue import PREFIXES, Function, catalogue
from ._code import in_r
from ._formulas import plain_formula
from ._words import in_r_words

_STORE = """Return ``se`` with all of the call's results, in place of the table. Plots and later tools need that, and
:func:`get.table` reads the tables from it."""
_PICTURE = {
    "file": ("NULL", "Also save the figure here, as PDF, SVG or PNG by the name's ending."),
    "width": ("NULL", "In inches. By default what suits the plot."),
    "height": ("NULL", "In inches. By default what suits the plot."),
}
_CONTAINERS = "A SummarizedExperiment, DGEList, EList or ExpressionSet."
_HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.M)
_MARKUP = re.compile(r"(``.+?``|:[\w:]+:`.+?`|https://doi\.org/\S+)", re.S)
_PROSE = (
    (re.escape(SHARED["adata"]), _CONTAINERS),
    (r"\b([Aa])n AnnData\b", r"\1 SummarizedExperiment"),
    (r"\bAnnData\b", "SummarizedExperiment"),
    ("with its genes, or a GMT file", "with its genes, a GeneSetCollection, or a GMT file"),
    (r"\bDataFrame\b", "data frame"),
    (r"\bTrue or False\b", "TRUE or FALSE"),
    (r", or a NumPy generator,", ""),
)


def extras(function: Function) -> dict[str, tuple[str, str]]:
    """The parameters that only R has, with their defaults and descriptions."""
    if function.space == "pl":
        return _PICTURE
    return {"store": ("FALSE", _STORE)} if function.also_stores else {}


def page(function: Function, usage: str, example: str) -> str:
    opening, *rest = _HEADING.split(f"{inspect.getdoc(function.python) or function.name}\n")
    sections = dict(zip(rest[::2], rest[1::2], strict=True))
    title = re.split(r"(?<!\bal)\.\s+(?=[A-Z])|\n\n", opening.strip())[0].removesuffix(".")
    fields = {
        "name": function.r_name,
        "alias": function.r_name,
        "title": _inline(title, function),
        "description": _blocks(opening, function),
        "usage": usage.replace("\\", "\\\\").replace("%", r"\%"),
        "arguments": _arguments(function, sections.pop("Parameters", "")),
        "value": "\n\n".join(filter(None, [_value(function), _blocks(sections.pop("Returns", ""), function)])),
        "references": _blocks(sections.pop("References", ""), function),
        "seealso": _see_also(sections.pop("See Also", ""), function),
    }
    fields["examples"] = example.replace("%", r"\%")
    sections.pop("Examples", None)  # they are Python's
    fields |= {f"section{{{heading}}}": _blocks(text, function) for heading, text in sections.items()}
    return "\n".join(f"\\{name}{{{text}}}" for name, text in fields.items() if text)


def _value(function: Function) -> str:
    if function.space == "pl":
        return "A picture, which is drawn when it is printed."
    if function.annotates:
        return r"\code{se} as a SummarizedExperiment, with the results."
    if function.also_stores:
        return r"A data frame; or with \code{store = TRUE}, \code{se} with the results."
    return "A SummarizedExperiment." if function.hints.get("return") is AnnData else ""


def _see_also(section: str, function: Function) -> str:
    """Each entry has one or more names, and may have a description after a colon."""
    items = []
    for entry in filter(None, re.split(r"\n(?! )", section.strip())):
        names, colon, description = entry.partition(" : ")
        links = ", ".join(f":func:`{name}`" for name in re.findall(r"[\w.]+", names))
        items.append(f"- {links}{colon.lstrip()}{description}")
    overview = r"\link{pyamlstates} says where results are kept, and how Python's terms read in R."
    return "\n\n".join(filter(None, [_blocks("\n".join(items), function), overview]))


def _arguments(function: Function, section: str) -> str:
    described: dict[str, str] = {}
    for names, text in re.findall(r"^(\S.*)\n((?:(?: .*)?\n)*)", section, re.M):
        described |= dict.fromkeys(re.findall(r"\w+", names.partition(":")[0]), textwrap.dedent(text))
    texts = {}
    for name, parameter in function.parameters.items():
        text = described.get(parameter.name, "").strip() or _undescribed(name)
        texts[name] = f"{text} {_choices(function.hints.get(parameter.name), text)}"
    texts |= {name: text for name, (_, text) in extras(function).items()}
    return "\n".join(f"\\item{{{name}}}{{{_blocks(text, function)}}}" for name, text in texts.items())


def _undescribed(name: str) -> str:
    return _CONTAINERS if name == "se" else "See the description."


def _choices(hint: Any, text: str) -> str:
    """The values that the annotation allows, unless the text has them all."""
    literals = [own for own in (hint, *typing.get_args(hint)) if typing.get_origin(own) is Literal]
    choices = [f'``"{choice}"``' for own in literals for choice in typing.get_args(own) if isinstance(choice, str)]
    return "" if all(choice in text for choice in choices) else f"Choose from {', '.join(choices)}."


def _blocks(text: str, function: Function) -> str:
    blocks = []
    for block in filter(str.strip, text.strip("\n").split("\n\n")):
        if block.startswith(".. math::"):
            blocks.append(_formula("deqn", block.removeprefix(".. math::")))
        elif block.startswith((" ", ">>>", ".. ")):
            blocks.append(f"\\preformatted{{{_escaped(block)}}}")
        elif block.startswith(("- ", "* ")):
            items = [f"\\item {_inline(item, function)}" for item in re.split(r"^[-*] ", block, flags=re.M)[1:]]
            blocks.append("\\itemize{\n" + "\n".join(items) + "}")
        else:
            blocks.append(_inline(block.replace("::", ":"), function))
    return "\n\n".join(blocks)


def _inline(text: str, function: Function) -> str:
    pieces = _MARKUP.split(" ".join(text.split()))
    pieces[::2] = [_escaped(_reworded(piece)) for piece in pieces[::2]]
    pieces[1::2] = [_marked(piece, function) for piece in pieces[1::2]]
    return "".join(pieces)


def _marked(markup: str, function: Function) -> str:
    if markup.startswith("https://"):
        return f"\\url{{{_escaped(markup)}}}"
    role, _, content = markup.rstrip("`").partition("`")
    content = content.lstrip("`~")
    if role == ":math:":
        return _formula("eqn", content)
    if role == ":doc:":
        page = content.rpartition("<")[2].rstrip(">")
        return f"the pyaml_states manual (\\file{{docs{page}.md}})"
    if role == ":func:" and (target := _target(content, function)):
        return f"\\code{{\\link{{{target}}}}}"
    return f"\\verb{{{_escaped(in_r_words(in_r(content)))}}}"


def _formula(macro: str, latex: str) -> str:
    """R sets the first form in HTML and PDF, and prints the second in the console."""
    latex = " ".join(latex.split())
    return f"\\{macro}{{{latex}}}{{{_escaped(plain_formula(latex))}}}"


def _target(reference: str, function: Function) -> str | None:
    *spaces, name = reference.split(".")
    candidates = [PREFIXES.get(space, "aml_") + name for space in spaces[-1:] or (function.space, *PREFIXES)]
    return next((candidate for candidate in candidates if candidate in catalogue()), None)


def _reworded(text: str) -> str:
    for pattern, replacement in _PROSE:
        text = re.sub(pattern, replacement, text)
    return text


def _escaped(text: str) -> str:
    return re.sub(r"[\\%{}]", r"\\\g<0>", text)
