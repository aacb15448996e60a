"""The R package's source: the hand-written part in ``r_shims/pyamlstates``, and a function for each of ours."""

import json
import math
import re
import shutil
import sys
import textwrap
from pathlib import Path
from typing import Any

import r_shims

from .._version import __version__
from . import _help, _vignette
from ._catalogue import Function, catalogue

SHIMS = Path(r_shims.__file__).parent
NOTICE = "Generated from the Python package. Change that, and build again."


def build(folder: Path, wheel: Path | None = None) -> None:
    shutil.copytree(SHIMS / "pyamlstates", folder, ignore=shutil.ignore_patterns("install.R", "examples.R"))
    shutil.copy(SHIMS / "R" / "experiment.R", folder / "R")
    functions = catalogue().values()
    exports = [f"export({name})" for name in ("aml_setup", "aml_varm", *catalogue())]
    files = {
        "DESCRIPTION": f"{(folder / 'DESCRIPTION').read_text(encoding='utf-8')}Version: {__version__}",
        "NAMESPACE": "\n".join([f"# {NOTICE}", *exports, "S3method(print, aml_plot)"]),
        "R/functions.R": "\n\n".join([f"# {NOTICE}", *map(_definition, functions)]),
    }
    examples = _examples()
    for function in functions:
        page = _help.page(function, _usage(function), examples.get(function.r_name, ""))
        files[f"man/{function.r_name}.Rd"] = f"% {NOTICE}\n{page}"
    for name, text in files.items():
        (folder / name).write_text(f"{text}\n", encoding="utf-8")
    _vignette.write(folder)
    if wheel:
        shutil.copy(wheel, folder / "inst")
    else:  # for this machine, then
        (folder / "inst" / "python.txt").write_text(f"{sys.executable}\n", encoding="utf-8")


def _examples() -> dict[str, str]:
    """By the function's name in R."""
    text = (SHIMS / "pyamlstates" / "examples.R").read_text(encoding="utf-8")
    sections = re.split(r"^## (.*)$", text, flags=re.M)[1:]
    return {name: code for names, code in zip(sections[::2], sections[1::2], strict=True) for name in names.split()}


def _definition(function: Function) -> str:
    extras = ", ".join(f"{name} = {name}" for name in _help.extras(function))
    dots = ", list(...)" if "..." in function.parameters else ""
    return (
        f"{function.r_name} <- {_usage(function, 'function')} {{\n"
        f'  forward("{function.r_name}", match.call(), environment(), list({extras}){dots})\n}}'
    )


def _usage(function: Function, name: str | None = None) -> str:
    formals = [
        name if parameter.default is parameter.empty else f"{name}\0=\0{_literal(parameter.default)}"
        for name, parameter in function.parameters.items()
    ]
    formals += [f"{name}\0=\0{default}" for name, (default, _) in _help.extras(function).items()]
    call = f"{name or function.r_name}({', '.join(formals)})"
    lines = textwrap.wrap(call, 80, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)
    return "\n".join(lines).replace("\0", " ")


def _literal(value: Any) -> str:
    """A default as R shows it. It is never sent: Python applies its own."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, str):
        return json.dumps(value).replace(" ", "\0")
    if isinstance(value, int | float):
        return repr(value) if math.isfinite(value) else repr(value).replace("inf", "Inf").replace("nan", "NaN")
    if isinstance(value, tuple | list) and value:
        return f"c({', '.join(map(_literal, value))})"
    return "NULL"
