"""From the files that the user names to a cohort that the steps can work on."""

from pathlib import Path

from anndata import AnnData

from .. import io, pp
from .._core import obs, store
from .._core import scale as scales
from ..pp._gene_facts import id_kind, symbol_share
from ..pp._match import own_symbols
from .options import Options
from .step import Analysis


def read_cohort(path: Path, options: Options) -> AnnData:
    adata = io.read(
        path, clinical=options.clinical, scale=options.scale, unit=options.unit, layer=options.layer,
        id_column=options.id_column, transpose=options.transpose, decimal=options.decimal,
    )  # fmt: skip
    scales.resolve(adata, options.layer)
    for key in set(store.results(adata)) - {"map_genes", "impute"}:  # an earlier analysis must not mix with this one
        store.discard(adata, key)
    names = own_symbols(adata)
    if (
        options.gene_map
        or options.gtf
        or (
            adata.X is not None
            and "map_genes" not in adata.uns
            and (id_kind(names) != "name" or symbol_share(names) > 0.25)
        )
    ):
        pp.map_genes(adata, mapping=options.gene_map and io.read_gene_map(options.gene_map), gtf=options.gtf)
    return adata


def check_columns(analysis: Analysis) -> None:
    """A mistyped name is reported before any work is done."""
    adata, options = analysis.adata, analysis.options
    for option in ("event", "group", "subject", "timepoint"):
        if name := getattr(options, option):
            setattr(options, option, obs.column(adata, name).name)
    analysis.columns(options.covariates)
    if options.time:
        obs.outcome(adata, **analysis.outcome)
    for option in ("control", "disease"):
        if options.group and (level := getattr(options, option)) is not None:
            setattr(options, option, obs.level_of(obs.factor(adata, options.group).categories, level, options.group))
    if options.subject:
        store.note(adata, subject=options.subject)
