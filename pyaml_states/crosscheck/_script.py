"""The comparisons as a folder of plain files and one R script, for a reviewer with no Python."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from r_shims import session

from ..io import whole_file
from ._judge import AGREES, Gap, as_numbers, as_text, floors, gaps_by_column, is_text
from ._twin import Part, Reply

RCall = tuple[str, str, dict[str, Any]]  # module, function and arguments

_OPENING = """# Repeats the analysis in R, and compares it with the results of pyaml_states.
# Run in this folder: Rscript crosscheck.R
# The inputs are numbers, and their rows are samples in the order of the results. Each step has a section below.
"""


@dataclass(frozen=True)
class Line:
    """Stored values, and the field of R's reply that must equal them."""

    part: Part
    ours: pd.DataFrame
    call: RCall
    reply: Reply
    field: str
    tolerance: float
    floor: float | None

    @property
    def labels(self) -> list[str]:
        """A name for each column. Those of a bare array are only numbered, so it is named as a whole."""
        return [self.part.table if name.isdigit() else f"{self.part.table}: {name}" for name in self.ours.columns]

    def gaps(self) -> list[Gap]:
        theirs = np.asarray(self.reply[self.field])
        if self.part.among is not None and theirs.size == len(self.part.among):
            theirs = theirs[self.part.among]
        return gaps_by_column(self.labels, self.ours, theirs, self.tolerance, self.floor)


def write_script(folder: Path, steps: Mapping[str, list[Line]], rows: Mapping[str, Mapping[str, Any]]) -> None:
    """``rows`` has each step's ``tool`` and ``verdict``."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with whole_file(folder) as draft:
        draft.mkdir()
        used = dict.fromkeys(line.call[0] for lines in steps.values() for line in lines)
        modules = {module: f"code_{number}" for number, module in enumerate(used, 1)}
        text = [_OPENING, _section("Reading and comparing"), session.source("script")]
        for module, name in modules.items():
            text.append(_section(f"The R functions that the steps call: {name}"))
            text.append(f"{name} <- new.env()\nlocal(envir = {name}, {{\n{session.source(module)}}})\n")
        for number, (key, lines) in enumerate(steps.items(), 1):
            stem = f"{number:02d}_{re.sub(r'[^A-Za-z0-9]', '_', key)[:40]}"
            text.append(_section(f"Step {stem}, from aml.tl.{rows[key]['tool']}"))
            text.extend(_step(draft / stem, lines, modules))
            scope = rows[key]["verdict"] if rows[key]["verdict"].startswith(AGREES) else AGREES
            text.append(f"report({json.dumps(stem)}, {json.dumps(scope)})\n")
        (draft / "crosscheck.R").write_text("\n".join([*text, "quit(status = !agreed)\n"]), encoding="utf-8")
        if folder.exists():
            folder.rmdir()


def _section(title: str) -> str:
    """The dashes make it a section in RStudio's outline."""
    return f"# {title} ----\n"


def _step(stem: Path, lines: list[Line], modules: Mapping[str, str]) -> Iterator[str]:
    latest = None
    for number, line in enumerate(lines, 1):
        if line.call is not latest:
            latest = line.call
            module, function, arguments = line.call
            given = {name: value for name, value in arguments.items() if value is not None}
            passed = [f"  {name} = {_literal(value, f'{stem}_{number}_{name}.tsv')}" for name, value in given.items()]
            yield f"result <- {modules[module]}${function}(\n" + ",\n".join(passed) + "\n)"
        yield _comparison(line, f"{stem}_result_{number}")


def _comparison(line: Line, stem: str) -> str:
    in_r = f"result[[{json.dumps(line.field)}]]" if line.field.isidentifier() else f"with(result, {line.field})"
    if line.part.among is not None:
        in_r += f"[{_literal(np.flatnonzero(line.part.among) + 1, f'{stem}_rows.tsv')}]"
    # Names are the user's text, so they stay out of the code.
    labels = Path(f"{stem}_columns.txt")
    np.savetxt(labels, [" ".join(label.splitlines()) for label in line.labels], "%s", encoding="utf-8")
    if is_text(line.ours):
        path = Path(f"{stem}.txt")
        np.savetxt(path, as_text(line.ours).ravel(order="F"), "%s", encoding="utf-8")
        return f"compare_text({in_r}, {json.dumps(path.name)}, {json.dumps(labels.name)})"
    ours = as_numbers(line.ours)
    floor = _literal(floors(line.ours.columns, ours, line.floor), f"{stem}_floors.tsv")
    return f"compare({in_r}, {_literal(ours, f'{stem}.tsv')}, {floor}, {line.tolerance}, {json.dumps(labels.name)})"


def _literal(value: Any, path: str) -> str:
    if isinstance(value, bool | np.bool_):
        return str(value).upper()
    if isinstance(value, str):  # an option's name, never the user's text
        return json.dumps(value)
    if isinstance(value, list) and value and isinstance(value[0], str):  # the names of a model's parameters
        return f"c({', '.join(map(json.dumps, value))})"
    array = np.asarray(value, dtype=float)
    if array.size == 1 and array.ndim < 2 and np.isfinite(array).all():
        return repr(array.item())
    np.savetxt(path, np.atleast_1d(array), "%.17g", "\t")
    return f"numbers({', '.join([json.dumps(Path(path).name), *map(str, array.shape)])})"
