"""The command line. It parses arguments and calls ``workflow``, which it imports late so that ``--help`` is quick."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from ._version import __version__

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
_COLOURS = {"done": "green", "ok": "green", "agrees": "green", "differs": "red", "failed": "red", "error": "red"}


def _option(text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=text, metavar=metavar, show_default=False)


Expression = Annotated[
    Path,
    typer.Argument(
        help="A genes × samples table, a folder of per-sample files, or an h5ad, zarr or rds file.", show_default=False
    ),
]
Out = Annotated[Path | None, _option("The folder for the outputs. Required, except in a dry run.", "DIR")]
Scale = Annotated[
    str | None,
    _option(
        "counts, linear, log2, log2p1, log1p, logratio, or log if the base is unknown. By default it is inferred.", "S"
    ),
]
Unit = Annotated[str | None, _option("tpm, fpkm, cpm or intensity; counts, under a logarithm; umi or reads.", "U")]
Pseudocount = Annotated[float | None, _option("What was added before the logarithm was taken.", "X")]
LibrarySize = Annotated[
    str | None, _option("For counts of a few genes: the column of each sample's total reads, or total.", "COL")
]
ScaleCheck = Annotated[
    bool,
    typer.Option(
        "--scale-check/--no-scale-check",
        help="Whether to refuse a --scale or --unit that the values speak against. On by default.",
        show_default=False,
    ),
]
Samples = Annotated[str | None, _option("The columns that are samples, where the table leaves that open.", "NAME,...")]
Name = Annotated[str | None, _option("The object of an .RData file, or the file of an archive, to read.", "NAME")]
Sheet = Annotated[str | None, _option("The workbook's sheet with the expression values.", "NAME")]
Layer = Annotated[str | None, _option("The layer to analyse in place of X.", "NAME")]
Transpose = Annotated[bool, typer.Option("--transpose", help="The table has a row per sample.")]
Decimal = Annotated[str | None, _option("The decimal mark, where a file leaves it open: . or ,", "MARK")]
LoadInR = Annotated[
    bool,
    typer.Option("--load-in-r", help="Let R load an R file that cannot be read otherwise. That can run its code."),
]
GeneMap = Annotated[Path | None, _option("Your own table of IDs and gene symbols.", "FILE")]
ToHuman = Annotated[bool, typer.Option("--to-human", help="Name mouse genes by their one-to-one human orthologues.")]
Gtf = Annotated[Path | None, _option("Your own annotation, for gene names and lengths.", "FILE")]
Clinical = Annotated[
    list[Path] | None, _option("A table with a row per sample or patient. May be given twice.", "FILE")
]
IdColumn = Annotated[
    str | None, _option("The clinical column with the sample names. By default the best match.", "COL")
]
Timepoint = Annotated[str | None, _option("The column of visit times, for a time series.", "COL")]
Dosing = Annotated[
    list[str] | None,
    _option(
        "When an arm was treated, as D:6-10, or D:6- if dosing went on; may be given several times. Or each animal's "
        "own periods: a file with --subject, start and stop; a column; or the columns START,STOP.",
        "ARM:START-STOP",
    ),
]
TreatmentStart = Annotated[
    str | None, _option("The column with each animal's start of treatment, from which --dosing then counts.", "COL")
]
Subject = Annotated[str | None, _option("The column that names the patient or animal.", "COL")]
Subset = Annotated[
    list[str] | None,
    _option("Analyse only these samples: COL=A,B, COL!=A, COL>=N or COL<N. May be given several times.", "COL=VALUE"),
]
Time = Annotated[
    str | None,
    _option("The column of times. Or DEATH,FOLLOWUP; or the dates START,END or START,DEATH,LASTSEEN.", "COL"),
]
Event = Annotated[str | None, _option("The column that says who had the event.", "COL")]
Endpoint = Annotated[
    str | None,
    _option('What the pages call the outcome, such as "overall survival". By default, the columns\' names.', "NAME"),
]
EventValue = Annotated[
    list[str] | None,
    _option("A value that means an event, where that is not clear. May be given several times.", "VALUE"),
]
KnownAtStart = Annotated[
    str | None,
    _option("Columns that look like later events (transplant, response, MRD), but were known at time 0.", "COL,..."),
]
SetClinical = Annotated[
    list[str] | None,
    _option(
        "Correct how a clinical column is read: COL:kind=levels, COL:missing=9,99, COL:role=none, COL:baseline=LEVEL, "
        "COL:event_value=VALUE or, for times, COL:unit=days. May be given several times.",
        "COL:OPTION=VALUE",
    ),
]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Print how the files and the clinical columns are read, and write nothing.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier outputs in the folder.")]


class _OncePerOption(TyperCommand):
    """Of an option that is given twice, the parser would keep only the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = [argument.partition("=")[0] for argument in args]
        for option in self.params:
            if not option.multiple and not getattr(option, "is_flag", False) and given.count(option.opts[0]) > 1:
                ctx.fail(f"{option.opts[0]} is given twice. Give it once; where it takes several, join them by commas.")
        return super().parse_args(ctx, args)


def _tell(status: str, message: str) -> None:
    typer.echo(
        typer.style(f"{status:<8}", fg=_COLOURS.get(status, "yellow")) + message.replace("\n", "\n" + " " * 8),
        err=status == "error",
    )


@contextmanager
def _plain_errors() -> Iterator[None]:
    from .workflow.messages import EXPECTED

    try:
        yield
    except EXPECTED as error:
        _tell("error", str(error))
        raise typer.Exit(1) from error


def _required(out: Path | None) -> Path:
    if out is None:
        raise typer.BadParameter("Missing option '--out', the folder for the outputs.")
    return out


def _finish(outcomes: list[Any], out: Path) -> None:
    typer.echo(f"The report is {out / 'report.html'}")
    if any(outcome.status == "failed" for outcome in outcomes):
        raise typer.Exit(1)


def _given(arguments: dict[str, Any]) -> dict[str, Any]:
    positional = ("reference", "expression", "out", "dry_run")
    return {name: value for name, value in arguments.items() if name not in positional and value is not None}


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(__version__)
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Analyse acute myeloid leukaemia transcriptomes. For research use only."""


@app.command(cls=_OncePerOption)
def run(
    expression: Expression,
    out: Out = None,
    clinical: Clinical = None,
    scale: Scale = None,
    unit: Unit = None,
    pseudocount: Pseudocount = None,
    library_size: LibrarySize = None,
    check_scale: ScaleCheck = True,
    set_clinical: SetClinical = None,
    dry_run: DryRun = False,
    subset: Subset = None,
    time: Time = None,
    event: Event = None,
    event_value: EventValue = None,
    endpoint: Endpoint = None,
    covariates: Annotated[
        str | None, _option("Columns, such as age, or genes to allow for in survival and between groups.", "COL,...")
    ] = None,
    strata: Annotated[
        str | None, _option("Columns whose groups each get their own baseline hazard.", "COL,...")
    ] = None,
    batch: Annotated[
        str | None, _option("The batch's column: survival and groups are then compared within each batch.", "COL")
    ] = None,
    baseline: Annotated[
        list[str] | None,
        _option(
            "The level that a covariate's others are compared with. By default the favourable or the commonest.",
            "COL=LEVEL",
        ),
    ] = None,
    competing: Annotated[
        list[str] | None,
        _option(
            "A value of --event that rules the event out, such as death before relapse. May be given several times.",
            "VALUE",
        ),
    ] = None,
    onset: Annotated[
        list[str] | None,
        _option(
            "A covariate that begins during follow-up, and the column of its times: transplant=days_to_transplant.",
            "NAME=COL",
        ),
    ] = None,
    landmark: Annotated[
        float | None,
        _option(
            "Analyse survival only in those still followed at this time, with covariates as they stood then.", "TIME"
        ),
    ] = None,
    known_at_start: KnownAtStart = None,
    train: Annotated[
        str | None, _option("Train a LASSO risk score of your own. This needs R's glmnet.", "genes|fractions")
    ] = None,
    horizons: Annotated[
        str | None,
        _option(
            "The times for survival probabilities and AUCs, in the unit of --time. By default round times within "
            "follow-up.",
            "TIME,...",
        ),
    ] = None,
    group: Annotated[str | None, _option("The column of groups to compare.", "COL")] = None,
    control: Annotated[str | None, _option("The group that the others are compared with.", "LEVEL")] = None,
    healthy: Annotated[
        bool,
        typer.Option(
            "--healthy", help="The controls are healthy: find the disease axis, and give them no risk scores."
        ),
    ] = False,
    disease: Annotated[
        str | None, _option("The untreated disease group. By default, all but the controls.", "LEVEL")
    ] = None,
    subject: Subject = None,
    timepoint: Timepoint = None,
    component: Annotated[
        str | None,
        _option("Take this principal component as the disease axis; best is the papers' rule.", "N|best"),
    ] = None,
    marker: Annotated[
        str | None, _option("A measured marker, such as cKit %, to show the disease axis against.", "COL")
    ] = None,
    state: Annotated[
        str | None,
        _option(
            "A ready coordinate or marker, such as cKit %, in place of the disease axis. The input may then be a "
            "table of samples.",
            "COL",
        ),
    ] = None,
    disease_side: Annotated[str | None, _option("Whether --state rises or falls with disease.", "high|low")] = None,
    death_time: Annotated[
        str | None, _option("When each subject died or was last seen, on the clock of --timepoint.", "COL")
    ] = None,
    death_event: Annotated[str | None, _option("Whether the subject died then.", "COL")] = None,
    dosing: Dosing = None,
    treatment_start: TreatmentStart = None,
    threshold: Annotated[
        float | None, _option("The state that counts as leukaemia. By default it is fitted.", "X")
    ] = None,
    remission: Annotated[
        float | None, _option("The state that counts as a response to treatment. By default it is derived.", "X")
    ] = None,
    dynamics: Annotated[
        str,
        _option(
            "auto (the default) takes the simplest model that predicts left-out subjects; wells is the papers' form.",
            "auto|drift|wells",
        ),
    ] = "auto",
    signature: Annotated[Path | None, _option("A genes × cell types table. By default HemLin9.", "FILE")] = None,
    signature_unit: Annotated[
        str | None, _option("The signature's unit. By default it is taken as length-normalised.", "U")
    ] = None,
    weights: Annotated[
        Path | None, _option("Your own score: genes or cell types, and a column 'weight'.", "FILE")
    ] = None,
    gene_sets: Annotated[
        str | None, _option("A GMT file, or cgp (the default), hallmark or go_bp.", "FILE|NAME")
    ] = None,
    network_genes: Annotated[
        Path | None, _option("A gene per line, for CCC. By default Bullinger's predictor.", "FILE")
    ] = None,
    layer: Layer = None,
    samples: Samples = None,
    name: Name = None,
    sheet: Sheet = None,
    id_column: IdColumn = None,
    gene_map: GeneMap = None,
    to_human: ToHuman = False,
    gtf: Gtf = None,
    transpose: Transpose = False,
    decimal: Decimal = None,
    load_in_r: LoadInR = False,
    engine: Annotated[
        str, _option("native (the default), or r to use R wherever the papers did.", "native|r")
    ] = "native",
    impute: Annotated[
        bool, typer.Option("--impute", help="Fill in missing values from the ten most similar genes.")
    ] = False,
    rds: Annotated[
        bool, typer.Option("--rds", help="Also write results.rds, a SummarizedExperiment. This needs R.")
    ] = False,
    private_reference: Annotated[
        bool,
        typer.Option("--private-reference", help="Keep everything in reference.h5ad, which must then not be shared."),
    ] = False,
    share_weights: Annotated[
        bool,
        typer.Option(
            "--share-weights",
            help="Keep trained scores in reference.h5ad. Two versions of them tell whether an added patient died.",
        ),
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Analyse a cohort, and write a report with its tables."""
    given = _given(locals())
    with _plain_errors():
        from .workflow.options import Options
        from .workflow.run import run as run_workflow

        if dry_run:
            from .workflow import preview

            preview.dry_run(expression, Options(**given), _tell)
            return
        out = _required(out)
        outcomes = run_workflow(expression, out, Options(**given), _tell)
    _finish(outcomes, out)


@app.command()
def demo(
    out: Annotated[Path | None, _option("The folder for the outputs. By default a new demo_results.", "DIR")] = None,
    real: Annotated[
        bool, typer.Option("--real", help="Analyse three published studies instead, which are downloaded once.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Run the whole analysis on simulated data. Needs no R and no download."""
    if out is None:
        names = (Path("demo_results" + (f"_{i}" if i > 1 else "")) for i in range(1, 10_000))
        out = next(name for name in names if overwrite or not name.exists())
    with _plain_errors():
        from .workflow.demo import demo as run_demo

        outcomes = run_demo(out, overwrite, _tell, real=real)
    _finish(outcomes, out)


@app.command(cls=_OncePerOption)
def predict(
    reference: Annotated[
        Path, typer.Argument(help="The folder that run wrote, or another lab's reference.h5ad.", show_default=False)
    ],
    expression: Expression,
    out: Out = None,
    scale: Scale = None,
    unit: Unit = None,
    pseudocount: Pseudocount = None,
    library_size: LibrarySize = None,
    check_scale: ScaleCheck = True,
    layer: Layer = None,
    samples: Samples = None,
    name: Name = None,
    sheet: Sheet = None,
    gene_map: GeneMap = None,
    gtf: Gtf = None,
    transpose: Transpose = False,
    decimal: Decimal = None,
    load_in_r: LoadInR = False,
    align: Annotated[
        bool,
        typer.Option("--align", help="Align ten or more samples from another platform or unit to the reference's."),
    ] = False,
    clinical: Annotated[
        list[Path] | None, _option("A table with visits, or with outcomes to validate the reference on.", "FILE")
    ] = None,
    id_column: IdColumn = None,
    subject: Subject = None,
    timepoint: Timepoint = None,
    group: Annotated[str | None, _option("The column with each new animal's arm of the study.", "COL")] = None,
    arm: Annotated[str | None, _option("The arm of the study that all the new animals are in.", "LEVEL")] = None,
    dosing: Dosing = None,
    treatment_start: TreatmentStart = None,
    set_clinical: SetClinical = None,
    dry_run: DryRun = False,
    subset: Subset = None,
    time: Time = None,
    event: Event = None,
    event_value: EventValue = None,
    endpoint: Endpoint = None,
    covariates: Annotated[
        str | None, _option("Columns, such as age and ELN risk, that each score should add to.", "COL,...")
    ] = None,
    known_at_start: KnownAtStart = None,
    overwrite: Overwrite = False,
) -> None:
    """Give new samples the results of a cohort's run, and write a one-page card for each."""
    given = _given(locals())
    with _plain_errors():
        from .workflow.options import Options
        from .workflow.predict import predict as run_prediction

        if dry_run:
            from .workflow.predict import dry_run as preview

            preview(reference, expression, Options(**given, for_new_samples=True), _tell)
            return
        out = _required(out)
        run_prediction(reference, expression, out, Options(**given, for_new_samples=True), _tell)
    _finish([], out)


@app.command()
def crosscheck(
    results: Annotated[
        Path, typer.Argument(help="The results.h5ad that run wrote, or its folder.", show_default=False)
    ],
    full: Annotated[
        bool, typer.Option("--full", help="Repeat every sample and gene set, also in the steps that are slow in R.")
    ] = False,
    against: Annotated[
        Path | None, _option("Compare with your own result table, from R or CIBERSORTx.", "FILE")
    ] = None,
    script: Annotated[
        Path | None, _option("Also write the inputs and a stand-alone R script to a new folder.", "DIR")
    ] = None,
) -> None:
    """Repeat each stored step in R, and print the differences."""
    with _plain_errors():
        from .workflow.check import check

        agreed = check(results, _tell, full=full, against=against, script=script)
    raise typer.Exit(0 if agreed else 1)


@app.command("compile")
def compile_kernels() -> None:
    """Compile the numerical code now, as when building a container image, so that no analysis waits for it."""
    from .workflow.precompile import precompile

    for part in precompile():
        _tell("done", part)


@app.command()
def doctor() -> None:
    """Show what is installed, and the commands that add what is missing."""
    from .workflow.doctor import check

    for status, message in check():
        _tell(status, message)
