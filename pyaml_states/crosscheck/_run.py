import pkgutil
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd
from anndata import AnnData

from r_shims import RError, RPackageMissingError, session

from .._core import store
from .._core.arguments import check_flags
from .._core.errors import InputError
from .._core.log import track
from ..io import FilePath
from . import topics
from ._against import compare_tables
from ._judge import AGREES, AGREES_IN_PART, DIFFERS, NOT_CHECKED, verdict
from ._script import Line, write_script
from ._stored import StoredNumbers
from ._twin import CHECKS, Job, NoTwin

COLUMNS = ["tool", "quantity", "n", "max_difference", "tolerance", "verdict", "not_checked", "note", "versions"]
TEXT_COLUMNS = ("quantity", "not_checked", "note", "versions")
PREPARATION = ("map_genes", "impute")

for _topic in pkgutil.iter_modules(topics.__path__):
    import_module(f"{topics.__name__}.{_topic.name}")


def crosscheck(
    adata: AnnData,
    *,
    full: bool = False,
    against: pd.DataFrame | FilePath | None = None,
    script: FilePath | None = None,
) -> pd.DataFrame:
    """Repeat each stored step in R, from the stored matrix on, or compare the results with a table that you have.

    Parameters
    ----------
    adata
        Results of any tools.
    full
        Repeat every sample, gene and gene set. By default, the steps that are slow in R take an even spread of them.
    against
        A result from R or CIBERSORTx: fractions, scores, a GSVA matrix, a ``topTable`` or Cox coefficients. It is
        matched to the stored results by its row and column names. This needs no R.
    script
        A new folder, for the inputs and a stand-alone R script that repeats the comparisons.

    Returns
    -------
    A row per step. Its ``verdict`` is ``"agrees"``, ``"agrees on a subset"``, ``"agrees in part"``, ``"differs"`` or
    ``"not checked"``, and holds for the ``n`` stored values named in ``quantity``. ``not_checked`` names all the
    others, such as those that come from random draws. If a main result is among them, the step agrees only in part.
    ``max_difference`` is the relative difference that comes nearest
    to its ``tolerance``.
    """
    check_flags(full=full)
    store.check_version(adata)
    calls = {key: call for key, call in store.results(adata).items() if call["tool"] not in PREPARATION}
    if not calls:
        raise InputError("This AnnData holds no results to check.")
    if against is not None:
        if script is not None:
            raise InputError("The script repeats the comparisons with R, not with your table. Ask for one at a time.")
        return _table(compare_tables(adata, calls, against))
    if script is not None and Path(script).exists() and any(Path(script).iterdir()):
        raise InputError(f"{script} is not empty. Name a new folder for the script.")
    session.start()
    rows = {}
    lines = {}
    for key, call in track(calls.items(), "Repeating the steps in R"):
        rows[key], made = check_step(Job(adata, call, full))
        if script is not None and made:
            lines[key] = made
    if script is not None:
        write_script(Path(script), lines, rows)
    return _table(rows)


def check_step(job: Job) -> tuple[dict[str, Any], list[Line]]:
    """A step's row, and the comparisons behind it. Those made before R or a twin gave up still count."""
    tool = job.call["tool"]
    stored = StoredNumbers(job.adata, job.call, CHECKS[tool].given if tool in CHECKS else ())
    lines: list[Line] = []
    stopped: Exception | None = None
    try:
        for line in _lines(job, stored):
            lines.append(line)
    except (NoTwin, InputError, RError, RPackageMissingError) as reason:
        stopped = reason
    row: dict[str, Any] = {"tool": tool, "verdict": NOT_CHECKED, "note": "", "not_checked": stored.not_compared()}
    if lines:
        row |= verdict([gap for line in lines for gap in line.gaps()], stored.subsets())
        if row["verdict"] != DIFFERS and (headlines := stored.headlines_not_compared()):
            row["verdict"] = AGREES_IN_PART
            row["note"] = f"R did not repeat these main results: {headlines}. {row['note']}".strip()
        row |= {"quantity": stored.compared(), "versions": _versions(job, lines)}
    if stopped is not None:
        rest = f"The rest is not checked: {str(stopped).rstrip('.')}."
        row["note"] = f"{row['note']} {rest}".strip() if lines else str(stopped)
        row["failed"] = not isinstance(stopped, NoTwin)
        if row["verdict"] == AGREES:
            row["verdict"] = AGREES_IN_PART
    return row, lines


def _lines(job: Job, stored: StoredNumbers) -> Iterator[Line]:
    if job.call["tool"] not in CHECKS:
        raise NoTwin("it has no R twin")
    store.require_fresh(job.adata, job.call)
    with session.recording() as made:
        for found in CHECKS[job.call["tool"]].run(job):
            for field, part in found.parts.items():
                ours = stored.take(part)
                if ours is not None and ours.size:
                    yield Line(part, ours, made[-1], found.reply, field, found.tolerance, found.floor)


def _versions(job: Job, lines: list[Line]) -> str:
    versions = {"pyaml_states": job.call["versions"]["pyaml_states"]}
    for line in lines:
        versions |= line.reply["versions"]
    return ", ".join(f"{name} {number}" for name, number in versions.items())


def _table(rows: dict[str, dict[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="step"), COLUMNS)
    table.attrs["failed"] = [key for key, row in rows.items() if row.get("failed")]
    return table.assign(**{name: table[name].astype(object).where(table[name].notna(), "") for name in TEXT_COLUMNS})
