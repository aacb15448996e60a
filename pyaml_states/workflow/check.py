"""The crosscheck of a saved result, in words."""

from pathlib import Path

import pandas as pd

from .. import io
from ..crosscheck import AGREES_IN_PART, AGREES_ON_SUBSET, DIFFERS, NOT_CHECKED, crosscheck
from . import outputs
from .messages import Tell, collected_warnings


def check(results: Path, tell: Tell, *, full: bool, against: Path | None, script: Path | None) -> bool:
    """Whether something was checked, and everything that has a twin could be repeated and agrees."""
    if (results / outputs.RESULTS).exists():
        results = results / outputs.RESULTS
    with collected_warnings(tell):
        table = crosscheck(io.read(results), full=full, against=against, script=script)
    for step, row in table.iterrows():
        tell(_status(row, failed=step in table.attrs["failed"]), f"{step}: {_in_words(row)}")
    if not full and against is None and (table["verdict"] == AGREES_ON_SUBSET).any():
        tell("", "--full repeats every sample and gene set.")
    if versions := dict.fromkeys(part for text in table["versions"] for part in text.split(", ") if part):
        tell("", ", ".join(versions))
    if script is not None:
        tell("", f"The R script is {script / 'crosscheck.R'}")
    if (table["verdict"] == NOT_CHECKED).all():
        tell("error", "Nothing was checked. Give the results of `run`, or compare a table of your own with --against.")
        return False
    return not ((table["verdict"] == DIFFERS).any() or table.attrs["failed"])


def _status(row: pd.Series, *, failed: bool) -> str:
    if row["verdict"] == DIFFERS:
        return DIFFERS
    if failed:
        return "failed"
    return {NOT_CHECKED: "skipped", AGREES_ON_SUBSET: "subset", AGREES_IN_PART: "in part"}.get(
        row["verdict"], row["verdict"]
    )


def _in_words(row: pd.Series) -> str:
    if row["verdict"] == NOT_CHECKED:
        return row["note"]
    text = f"{row['verdict']}. {row['n']:,.0f} values differ by up to {row['max_difference']:.0e}"
    text += f" (tolerance {row['tolerance']:.0e}). {row['note']}"
    if row["not_checked"]:
        return f"{text.strip()} Not checked: {row['not_checked']}."
    return text
