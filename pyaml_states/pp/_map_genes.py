import csv
import io
from collections.abc import Mapping
from os import PathLike
from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core import store
from .._core.arguments import check_anndata, check_type
from .._core.docstrings import shared_parameters
from .._core.errors import InputError, check_choice, format_names
from .._core.files import read_file
from .._core.log import logger
from .._core.types import Array
from ._collapse import Merging, rename_and_collapse
from ._gene_facts import bare_id, genes_of, species_of
from ._mapping import GeneMap, symbols_by_id
from ._match import check_orientation, gene_lengths, own_symbols, translate


@shared_parameters
def map_genes(
    adata: AnnData,
    *,
    to: Literal["human"] | None = None,
    mapping: GeneMap | None = None,
    lengths: Mapping[str, float] | pd.Series | None = None,
    gtf: str | PathLike[str] | None = None,
    method: Merging = "auto",
    copy: bool = False,
) -> AnnData | None:
    """Name the genes by their current human or mouse symbols.

    Built-in tables translate Ensembl IDs (with versions and ``_PAR_Y``), Entrez IDs, compound names such as
    ``KIT|3815``, outdated symbols, and names that R or a spreadsheet altered. A name with no translation stays as it
    is, so no read is lost. From then on, the names in your own signatures and gene sets are updated in the same way.

    Parameters
    ----------
    adata
        {adata}
    to
        ``"human"`` gives mouse genes the names of their one-to-one orthologues. The others keep their mouse symbols,
        and all keep their mouse lengths.
    mapping
        Your own table of IDs and symbols, either way round, for probes or other species. It takes precedence
        over ``gtf``, then a symbol column in ``var``, then the built-in table. An ID with several genes is not mapped.
    lengths
        Your own gene lengths in bases, by ID or symbol. They take precedence over those of ``gtf`` and the table.
    gtf
        An annotation, for its gene names and median transcript lengths.
    method
        How IDs of one gene are merged; see :func:`collapse_genes`.
    copy
        {copy}

    Returns
    -------
    Changes ``var_names`` in place, and writes ``var["original_id"]``, ``var["length"]`` if lengths were given, and
    ``uns["map_genes"]["table"]``, which counts the genes that were renamed, merged or not recognised.

    Examples
    --------
    >>> import anndata, numpy as np
    >>> adata = anndata.AnnData(np.array([[5, 0], [9, 2]]), var={"var_names": ["ENSG00000157404.14", "GPR56"]})
    >>> aml.pp.map_genes(adata)
    >>> list(adata.var_names)
    ['KIT', 'ADGRG1']
    """
    check_anndata(adata)
    check_choice("to", to, ("human", None))
    check_choice("method", method, ("auto", "sum", "mean", "median", "max_mean"))
    check_type("mapping", mapping, Mapping | pd.Series | pd.DataFrame | None, "a table, as from aml.io.read_gene_map")
    check_type("lengths", lengths, Mapping | pd.Series | None, "a dict or a Series of lengths by gene")
    adata = store.target(adata, copy)
    check_orientation(adata)
    ids = [str(name) for name in adata.var_names.tolist()]
    own, own_lengths = _read_gtf(gtf) if gtf is not None else ({}, {})
    if mapping is not None:
        own |= symbols_by_id(mapping, ids)
    if lengths is not None:
        own_lengths |= {bare_id(str(name)): float(length) for name, length in dict(lengths).items()}
    given = mapping is not None or gtf is not None
    names = _own_symbols(adata, ids, own) if given else translate(own_symbols(adata))
    per_id = _lengths(ids, names, own_lengths) if own_lengths else None
    species = species_of(names)
    known = genes_of(species).symbols | set(own.values())
    unknown = sum(name not in known for name in names)
    orthologues = {}
    if to == "human" and species == "mouse":
        per_id = _mouse_lengths(adata, per_id)
        orthologues["without a one-to-one human orthologue"] = sum(
            name not in genes_of("mouse").to_human for name in names
        )
        names = _as_human(names)
    rename_and_collapse(adata, names, method)
    if per_id is not None:
        adata.var["length"] = pd.Series(per_id, names).groupby(level=0).median().reindex(adata.var_names).to_numpy()
    counts = {
        "rows read": len(ids),
        "renamed": sum(old != new and bare_id(old) != new for old, new in zip(ids, names, strict=True)),
        "merged into another row": len(ids) - adata.n_vars,
        "not recognised, kept as they were": unknown,
        **orthologues,
    }
    logger.info("Gene names: %s.", ", ".join(f"{n:,} {what}" for what, n in counts.items()))
    params = {"method": method, "own_mapping": bool(own), "own_lengths": bool(own_lengths), "species": species}
    store.save(adata, "map_genes", "map_genes", params, table=pd.DataFrame({"n": counts}))
    return adata if copy else None


def _own_symbols(adata: AnnData, ids: list[str], own: dict[str, str]) -> list[str]:
    """The user's symbols stay as they were given; the built-in table has the rest."""
    chosen = set(own.values())
    if not any(bare_id(name) in own or name in chosen for name in ids):
        raise InputError(
            f"The mapping has none of the matrix's IDs. It has {format_names(own)}; the matrix has {format_names(ids)}."
        )
    names = [own.get(bare_id(name), other) for name, other in zip(ids, own_symbols(adata), strict=True)]
    return [name if name in chosen else new for name, new in zip(names, translate(names), strict=True)]


def _lengths(ids: list[str], names: list[str], own: dict[str, float]) -> Array:
    lengths = np.array([own.get(bare_id(old), own.get(new, np.nan)) for old, new in zip(ids, names, strict=True)])
    if np.isnan(lengths).all():
        raise InputError(f"The lengths are for {format_names(own)}, but the matrix has {format_names(ids)}.")
    return lengths


def _mouse_lengths(adata: AnnData, own: Array | None) -> Array:
    lengths = gene_lengths(adata)
    return lengths if own is None else np.where(own > 0, own, lengths)


def _as_human(names: list[str]) -> list[str]:
    orthologues = genes_of("mouse").to_human
    human = genes_of("human")
    # A few mouse symbols, such as C7, are spelled like a human gene that need not be their orthologue.
    return [orthologues.get(name) or (f"{name} (mouse)" if human.knows(name) else name) for name in names]


def _exons(path: str | PathLike[str]) -> pd.DataFrame:
    text = io.BytesIO(read_file(path))
    try:
        chunks = pd.read_csv(
            text, sep="\t", comment="#", header=None, usecols=[2, 3, 4, 8], quoting=csv.QUOTE_NONE, chunksize=200_000
        )
        return pd.concat(rows[rows[2] == "exon"] for rows in chunks)
    except ValueError as error:
        raise InputError(f"{path} cannot be read as a GTF file with nine columns: {error}") from error


def _read_gtf(path: str | PathLike[str]) -> tuple[dict[str, str], dict[str, float]]:
    exons = _exons(path)
    fields = {
        name: exons[8].str.extract(rf'\b{name} "([^"]*)"')[0] for name in ("gene_id", "transcript_id", "gene_name")
    }
    table = pd.DataFrame({**fields, "length": exons[4] - exons[3] + 1}).dropna(subset=["gene_id", "transcript_id"])
    if table.empty:
        raise InputError(f"{path} has no exon with a gene_id and a transcript_id. Is it GFF3 rather than GTF?")
    lengths = table.groupby(["gene_id", "transcript_id"])["length"].sum().groupby("gene_id").median()
    named = table.dropna().drop_duplicates("gene_id").set_index("gene_id")["gene_name"]
    by_id = {bare_id(name): float(length) for name, length in lengths.items()}
    return {bare_id(name): symbol for name, symbol in named.items()}, {
        named.get(name, name): length for name, length in lengths.items()
    } | by_id
