"""New samples, placed in a reference."""

import re
from copy import copy
from pathlib import Path

from anndata import AnnData

from .. import get
from .._core.errors import InputError, warn
from ..reference import Reference
from ..tl._shared import out_of_reach
from ..tl._survival import SurvivalModel
from ..tl._transition import PassageModel
from . import cards, diagnosis, load, outputs, series_options, tables
from .card_form import card_pages
from .messages import Tell, collected_warnings
from .options import Options
from .step import Analysis

FILES = ("report.html", outputs.RESULTS, "samples.tsv", outputs.VALIDATION, outputs.VALIDATION_TABLE)


def predict(reference_path: Path, expression: Path, out: Path, options: Options, tell: Tell) -> None:
    if options.time:
        from . import validation  # which imports the steps, and the plots
    if any((out / name).exists() for name in ("reference.h5ad", "results.xlsx")):
        raise InputError(f"{out} holds a cohort's results. Choose another --out for the new samples.")
    inputs = [reference_path, reference_path / outputs.RESULTS, expression, *options.clinical]
    with outputs.claimed(out, FILES, options.overwrite, inputs) as folder:
        with collected_warnings(tell):
            reference = Reference.load(reference_path)
            if reference.private and not reference.from_results:
                warn(f"{reference_path} is private: patients' profiles can be rebuilt from it. Do not share it.")
            if reference.left_out:
                warn(cards.lacking_text(reference))
            analysis = Analysis(_read(expression, options, reference), options, expression.name, reference)
            if options.time and options.subset and analysis.adata.n_obs == reference.n_samples:
                validation.refuse_own_cohort(analysis)  # once it is cut down, its means no longer give it away
            load.check_columns(analysis, _written(reference))
            adata = analysis.adata
            folder.require_room(adata)
            diagnosis.examine(analysis)
            series = series_options.new_animals(analysis, reference)
            reference.apply(adata, layer=options.layer, align=options.align, **series)
        cohort = cards.reference_name(reference, _short(reference_path))
        pages = validation.pages(analysis, tell, cohort) if options.time else None
        _mark_withheld(adata, reference)
        with folder.staged(adata) as draft:
            if pages:
                pages.write(adata, draft)
            tables.write_tsv(get.samples(adata), draft / "samples.tsv", adata)
            _write_cards(analysis, reference, draft, cohort, validated=bool(pages))
    unplaced = sum(map(bool, analysis.cards.unplaced)) if analysis.cards else 0
    others = f", and {unplaced} without percentiles (not known to be like the cohort)" if unplaced else ""
    tell("done", f"{adata.n_obs} sample(s), of which {adata.obs['out_of_range'].sum()} out of range{others}")
    if pages:
        tell("done", f"The outside validation is {out / outputs.VALIDATION}")
        pages.require_complete()


def dry_run(reference_path: Path, expression: Path, options: Options, tell: Tell) -> None:
    """Read and check the inputs as :func:`predict` does."""
    from . import preview  # which imports the steps

    with collected_warnings(tell):
        reference = Reference.load(reference_path)
        analysis = Analysis(_read(expression, options, reference), options, expression.name, reference)
    preview.show(analysis, [], _written(reference), tell)


def _short(path: Path) -> str:
    """Every run's files have the same names, so the folder tells which cohort it is."""
    path = path.resolve()
    return path.name if path.is_dir() else f"{path.parent.name}/{path.name}"


def _read(expression: Path, options: Options, reference: Reference) -> AnnData:
    adata = _table_of_markers(expression, options, reference)
    if adata is None:
        adata = load.read_samples(expression, options)
    if adata.n_obs > cards.MAX_CARDS:
        raise InputError(
            f"predict writes cards for up to {cards.MAX_CARDS:,} samples. For more, use aml.Reference.apply."
        )
    if options.gene_map or options.gtf:
        load.map_genes(adata, options)
    return adata


def _table_of_markers(path: Path, options: Options, reference: Reference) -> AnnData | None:
    """For a cohort that was run with --state: a table like the one that it was given, with that column."""
    series = next((model for model in reference.models.values() if isinstance(model, PassageModel)), None)
    if series is None or series.x not in reference.needs:
        return None
    reading = copy(options)
    reading.state = series.x
    reading.subject = options.subject or series.subject
    adata = load.table_of_states(path, reading)
    if adata is None and reference.genes.empty:
        raise InputError(
            f"This cohort was run on the marker {series.x!r}, and {path.name} has no such column. Give a table with a "
            "row per sample and that column."
        )
    return adata


def _written(reference: Reference) -> list[str]:
    """Patterns for the columns of samples.tsv that are results."""
    built_in = [diagnosis.CHECKS_WRITE, diagnosis.SUBTYPE_WRITES, diagnosis.DRUGS_WRITE]
    return built_in + [f"{re.escape(name)}(_reliable|:.+)?" for name in reference.columns]


def _mark_withheld(adata: AnnData, reference: Reference) -> None:
    """The tables keep the percentiles and chances that the cards withhold, so they say which those are."""
    not_aml = diagnosis.not_aml(adata)
    if "percentiles" in adata.obsm:
        adata.obs["percentiles_reliable"] = ~(adata.obs["out_of_range"] | out_of_reach(adata) | not_aml)
    for model in reference.models.values():
        if isinstance(model, SurvivalModel) and model.name in adata.obsm:
            adata.obs[f"{model.name}_reliable"] = ~(model.withheld(adata).any(axis=1) | not_aml)


def _write_cards(analysis: Analysis, reference: Reference, folder: Path, cohort: str, *, validated: bool) -> None:
    adata = analysis.adata
    analysis.cards = cards.of_reference(adata, reference, cohort)
    files = [(name, outputs.card_name(number, name)) for number, name in enumerate(adata.obs_names, 1)]
    # A file of its own, so that one can be sent on without the others.
    for (_, file), page in zip(files, card_pages(analysis), strict=True):
        (folder / file).write_text(page, encoding="utf-8")
    if adata.n_obs > 1:
        from . import report  # which imports every step

        links = [("How well the reference predicts in these samples", outputs.VALIDATION)] if validated else []
        page = report.render(analysis, [], title="New samples", reference=cohort, links=links, card_files=files)
    (folder / "report.html").write_text(page, encoding="utf-8")
