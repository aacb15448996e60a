"""The crosscheck of a saved result, in words."""

from pathlib import Path

from .. import io
from ..crosscheck import crosscheck
from .run import Tell, collected_warnings


def check(results: Path, against: Path | None, script: Path | None, tell: Tell) -> bool:
    """Whether something was checked, and everything that has a twin could be repeated and agrees."""
    with collected_warnings(tell):
        table = crosscheck(
            io.read(results / "results.h5ad" if (results / "results.h5ad").exists() else results),
            against=against,
            script=script,
        )
    for step, row in table.iterrows():
        if row["verdict"] == "not checked":
            tell("failed" if step in table.attrs["failed"] else "skipped", f"{step}: {row['note']}")
        else:
            tell(
                row["verdict"],
                f"{step}: {row['quantity']}, largest difference {row['max_difference']:.1e} of {row['n']:.0f} values "
                f"(tolerance {row['tolerance']:.0e}). {row['note']}",
            )
    if versions := dict.fromkeys(part for text in table["versions"] for part in text.split(", ") if part):
        tell("", ", ".join(versions))
    if script is not None:
        tell("", f"The R script is {script / 'crosscheck.R'}")
    if (table["verdict"] == "not checked").all():
        tell("error", "Nothing was checked. Give the results of `run`, or compare a table of your own with --against.")
        return False
    return not ((table["verdict"] == "differs").any() or table.attrs["failed"])
