"""From the files that the user names to a cohort that the steps can work on."""

import json
import re
from collections.abc import Collection
from pathlib import Path

from anndata import AnnData

from .. import _scale as scales
from .. import io, pp
from .._clinical import obs
from .._core import labels, store, variables
from .._core.errors import InputError, format_names, warn
from ..pp import id_kind, own_symbols, species, symbol_share
from . import clinical_options
from .clinical_options import COLUMN_LISTS, COLUMNS, TAKE_GENES
from .options import Options
from .step import Analysis

_READING = (
    "clinical", "scale", "unit", "layer", "pseudocount", "library_size", "check_scale", "id_column", "transpose",
    "name", "sheet", "decimal", "load_in_r",
)  # fmt: skip


def read_samples(path: Path, options: Options) -> AnnData:
    adata = io.read(
        path,
        samples=[name.strip() for name in options.samples.split(",")] if options.samples else None,
        compact=True,
        **{name: getattr(options, name) for name in _READING},
    )
    discard_results(adata)
    return adata


def read_cohort(path: Path, options: Options) -> AnnData:
    if options.state and (table := table_of_states(path, options)) is not None:
        return table
    adata = read_samples(path, options)
    scales.resolve(adata, options.layer)
    if options.impute:
        pp.impute(adata, layer=options.layer)
        warn(f"{adata.var['n_imputed'].sum():,} missing values were filled in from similar genes.")
    if options.gene_map or options.to_human or options.gtf or (adata.X is not None and _has_names_to_map(adata)):
        map_genes(adata, options)
    return adata


def map_genes(adata: AnnData, options: Options) -> None:
    mapping = io.read_gene_map(options.gene_map) if options.gene_map else None
    pp.map_genes(adata, to="human" if options.to_human else None, mapping=mapping, gtf=options.gtf)


def _has_names_to_map(adata: AnnData) -> bool:
    names = own_symbols(adata)
    return "map_genes" not in adata.uns and (id_kind(names) != "name" or symbol_share(names, species(adata)) > 0.25)


def table_of_states(path: Path, options: Options) -> AnnData | None:
    """A table with a row per sample that has the --state column, as samples without genes."""
    try:
        table = io.read_clinical(path, id_column=options.id_column, sheet=options.sheet, decimal=options.decimal)
        obs.find(options.state, table.columns, "column")
    except InputError:
        return None  # an expression matrix, then; the column comes from --clinical
    if options.subject and not table.index.is_unique:  # a lab's sheet names the animal and the day, but no sample
        table = io.read_clinical(path, id_column=options.subject, sheet=options.sheet, decimal=options.decimal)
        table = table.reset_index().set_axis(
            [f"{name}_{visit + 1}" for name, visit in table.groupby(level=0).cumcount().items()]
        )
    adata = AnnData(obs=store.plain(table.set_axis(table.index.astype(str))))
    for clinical in options.clinical:
        io.join_clinical(adata, clinical)
    return adata


def discard_results(adata: AnnData) -> None:
    """An earlier analysis must not mix with this one."""
    for key in set(store.results(adata)) - {"map_genes", "impute"}:
        store.discard(adata, key)


def set_aside(adata: AnnData, results: Collection[str]) -> dict[str, str]:
    """Rename the user's columns that match a pattern of the results' names, and return their new names."""
    patterns = [re.compile(pattern) for pattern in results if pattern]
    renamed = {}
    for name in adata.obs.columns:
        if any(pattern.fullmatch(str(name)) for pattern in patterns) and store.writer(adata, "obs", name) is None:
            renamed[name] = f"given_{name}"
            while renamed[name] in adata.obs:
                renamed[name] = f"given_{renamed[name]}"
    if renamed:
        adata.obs = adata.obs.rename(columns=renamed)
        store.note(
            adata, declared=json.dumps({renamed.get(name, name): own for name, own in obs.declarations(adata).items()})
        )
        warn(
            f"Your columns {format_names(renamed)} are named like results, so they are kept as "
            f"{format_names(renamed.values())}."
        )
    return renamed


def _halves_as_column(analysis: Analysis, gene: str) -> str:
    """The groups are then in samples.tsv, and on the cards."""
    name = analysis.free(f"{gene.partition(':')[2]}_half", ())
    analysis.adata.obs[name] = obs.factor(analysis.adata, gene)
    warn(f"The groups are the halves of {gene.partition(':')[2]}’s expression, so that gene itself is bound to differ.")
    return name


def check_columns(analysis: Analysis, results: Collection[str] = ()) -> None:
    """A mistyped name is reported before any work is done."""
    adata, options = analysis.adata, analysis.options
    named = {
        option: analysis.columns(given) if option in COLUMN_LISTS else [analysis.variable(given)]
        for option in (*COLUMN_LISTS, *COLUMNS)
        if (given := getattr(options, option))
    }
    clinical_options.correct_record(analysis)
    for option in named:
        check = variables.check_variables if option in TAKE_GENES else variables.check_facts
        check(adata, *(part.strip() for part in getattr(options, option).split(",")))
    if options.group and named["group"][0] not in adata.obs and labels.is_gene(obs.column(adata, named["group"][0])):
        named["group"] = [_halves_as_column(analysis, named["group"][0])]
    parts = {term: obs.parts(adata, term) for terms in named.values() for term in terms}
    renamed = set_aside(adata, results)
    spelled = {term: ":".join(renamed.get(name, name) for name in names) for term, names in parts.items()}
    for option, terms in named.items():
        setattr(options, option, ",".join(spelled[term] for term in terms))
    if options.group and adata.obs[options.group].dtype.kind in "iuf":  # codes, not amounts to split at their median
        adata.obs[options.group] = obs.factor(adata, options.group)
    for option in ("control", "disease"):
        if options.group and (level := getattr(options, option)) is not None:
            setattr(options, option, obs.level_of(obs.factor(adata, options.group).categories, level, options.group))
    obs.settle(adata)
    clinical_options.check(analysis)
