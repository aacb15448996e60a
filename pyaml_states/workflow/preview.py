"""``--dry-run``: how the files and the columns in use are read, and which steps would run. Nothing is written."""

from collections.abc import Sequence
from pathlib import Path

from .. import get
from .._core.labels import original
from . import clinical_options as clinical
from . import load, overview
from .messages import Tell, collected_warnings
from .options import Options
from .step import Analysis, Step
from .steps import STEPS, inputs


def dry_run(expression: Path, options: Options, tell: Tell) -> None:
    """Read and check the inputs as ``run`` does, and say what it would do."""
    with collected_warnings(tell):
        analysis = Analysis(load.read_cohort(expression, options), options, expression.name)
    show(analysis, STEPS, [step.writes for step in STEPS], tell)


def show(analysis: Analysis, steps: Sequence[Step], results: Sequence[str], tell: Tell) -> None:
    """``results`` are patterns for the columns that would be written."""
    # The record comes before the columns are checked, so that a question about one is read beside it.
    clinical.correct_record(analysis)
    _show_inputs(analysis, tell)
    with collected_warnings(tell):
        load.check_columns(analysis, results)
        tell("cohort", "; ".join(" ".join(fact) for fact in overview.facts(analysis)))
    _show_steps(analysis, steps, tell)


def _show_inputs(analysis: Analysis, tell: Tell) -> None:
    for title, text in inputs.facts(analysis).items():
        tell("read", f"{title}: {text}")
    record = get.clinical(analysis.adata)
    in_use = [original(name) for name in clinical.columns_in_use(analysis)]
    if in_use:
        record = record[record.index.isin(in_use) | record["role"].isin(["patient", "visit"])]
    for name, entry in record.iterrows():
        parts = [entry["kind"]]
        if entry["role"] != "none":
            parts.append(f"the {entry['role']}")
        if entry["baseline"]:
            parts.append(f"baseline {entry['baseline']!r}")
        if entry["n_missing"]:
            parts.append(f"{entry['n_missing']} missing" + (f" ({entry['missing']})" if entry["missing"] else ""))
        tell("column", f"{name}: {', '.join(parts)}. Reason: {entry['reason']}.")
        if entry["question"] and not in_use:
            tell("note", entry["question"])


def _show_steps(analysis: Analysis, steps: Sequence[Step], tell: Tell) -> None:
    for step in steps:
        if not step.suits(analysis.options):
            continue
        wanted = [option.split("|") for option in step.options]
        lacking = ["--" + " or --".join(own) for own in wanted if not any(map(analysis.options.has, own))]
        if step.needs_genes and not analysis.adata.n_vars:
            tell("skip", f"{step.title}: it needs an expression matrix.")
        elif lacking:
            tell("skip", f"{step.title}: it needs {' and '.join(lacking)}.")
        else:
            tell("step", step.title)
    ending = " A step is still skipped if its genes or an earlier result are lacking." if steps else ""
    tell("done", f"This was a dry run, and nothing was written.{ending}")
