"""Running the steps, and writing what they found."""

import shlex
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from anndata import AnnData

from r_shims import bioconductor

from .. import get, io
from .._core import store
from .._core.log import logger, progress
from ..datasets import DownloadError
from . import blocks, confounders, diagnosis, findings, load, outputs, report, tables, workbook
from .card_form import card_pages
from .messages import EXPECTED, Tell, collected_warnings, for_commands
from .names import Names
from .options import Options
from .step import Analysis, Outcome, SkipStep, Step
from .steps import STEPS, reference


def run(
    expression: Path | AnnData,
    out: Path,
    options: Options,
    tell: Tell = lambda *_: None,
    *,
    steps: Sequence[Step] = STEPS,
    source: str = "Given in memory",
    links: Sequence[tuple[str, str]] = (),
) -> list[Outcome]:
    """Analyse a cohort and write the outputs. A step that fails does not stop the others.

    ``source`` is what the report calls a cohort that comes from no file. ``links`` are other reports that it
    points to, each as a title and a relative address.
    """
    inputs = [] if isinstance(expression, AnnData) else [expression, *options.clinical]
    with outputs.claimed(out, outputs.FILES, options.overwrite, inputs) as folder:
        if options.rds:
            bioconductor.check_can_write()  # now, and not after the analysis
        with collected_warnings(tell) as notes, progress("Reading"):
            if isinstance(expression, AnnData):
                analysis = Analysis(expression, options, source)
            else:
                analysis = Analysis(load.read_cohort(expression, options), options, expression.name)
            load.check_columns(analysis, [step.writes for step in steps])
        folder.require_room(analysis.adata)
        outcomes = analyse(analysis, tell, steps=steps)
        outcomes[0].notes[:0] = notes
        _write(folder, analysis, outcomes, links)
    has_models = any(outcome.step is reference.STEP and outcome.status == "done" for outcome in outcomes)
    if has_models and analysis.adata.n_obs > 1:
        tell("next", f"For new samples: pyaml-states predict {shlex.quote(str(out))} NEW_SAMPLES --out DIR")
    return outcomes


def _write(
    folder: outputs.Folder, analysis: Analysis, outcomes: list[Outcome], links: Sequence[tuple[str, str]]
) -> None:
    adata = analysis.adata
    with progress("Writing"), folder.staged(adata) as draft:
        tables.write_tsv(get.samples(adata), draft / "samples.tsv", adata)
        workbook.write_workbook(adata, draft / "results.xlsx")
        if analysis.options.rds:
            io.write_rds(adata, draft / "results.rds")
        if analysis.reference is not None:
            analysis.reference.save(draft / "reference.h5ad")
        # Of one patient there is nothing to say but the card, unless a step failed.
        is_alone = adata.n_obs == 1 and all(outcome.status != "failed" for outcome in outcomes)
        if is_alone and analysis.cards:
            page = next(card_pages(analysis))
        else:
            page = report.render(analysis, outcomes, links=links)
        (draft / "report.html").write_text(page, encoding="utf-8")


def analyse(
    analysis: Analysis, tell: Tell = lambda *_: None, *, draw: bool = True, steps: Sequence[Step] = STEPS
) -> list[Outcome]:
    """Run every step, then judge their findings together. Nothing is written to disk."""
    tell = cache(partial(tell))  # each message once: every survival step names the same samples as left out
    analysis.words |= {column: words for step in steps for column, words in step.words.items()}
    steps = [step for step in steps if analysis.adata.n_vars or not step.needs_genes]
    steps = [step for step in steps if step.suits(analysis.options)]
    outcomes = [_run_step(step, analysis, tell, draw) for step in steps if not step.after_findings]
    stated = [(outcome.title, finding) for outcome in outcomes for finding in outcome.stated]
    endpoint = analysis.endpoint if any(finding.survival for _, finding in stated) else ""
    table = findings.judge(diagnosis.with_cautions(analysis, stated), partial(confounders.caveat, analysis), endpoint)
    store.save(analysis.adata, "findings", "run", {"correction": "holm", "level": findings.LEVEL}, table=table)
    for outcome in outcomes:
        outcome.findings = table.loc[table["step"] == outcome.title, "text"].tolist()
    return outcomes + [_run_step(step, analysis, tell, draw) for step in steps if step.after_findings]


def _run_step(step: Step, analysis: Analysis, tell: Tell, draw: bool) -> Outcome:
    outcome = Outcome(step)
    earlier = store.results(analysis.adata)
    with collected_warnings(tell) as outcome.notes, progress(step.title):
        try:
            section = step.run(analysis)
            if draw:
                names = Names(analysis.adata, analysis.markers, analysis.words)
                outcome.blocks = [blocks.prepare(block, names) for block in section.blocks]
                calls = [call for key, call in store.results(analysis.adata).items() if call is not earlier.get(key)]
                outcome.methods = get.sentences(analysis.adata, calls)
            outcome.stated = section.findings
            outcome.illustrates = section.illustrates
        except (SkipStep, DownloadError) as reason:
            outcome.status, outcome.message = "skipped", str(reason)
        except Exception as error:  # even a fault of ours must not cost the other steps' results
            logger.debug("%s failed", step.title, exc_info=True)
            outcome.status, outcome.message = (
                "failed",
                for_commands(error) if isinstance(error, EXPECTED) else f"Internal error: {error!r}",
            )
    tell(outcome.status, f"{step.title}: {outcome.message}" if outcome.message else step.title)
    return outcome
