"""One text file, in whichever format its content shows."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core import store
from .._core.errors import InputError
from ._cells import typed
from ._geo import is_geo, read_geo
from ._matrix import Hints, table_to_anndata
from ._per_sample import combine, is_rcc, not_measured, read_sample, sample_name, sample_table
from ._stated import COUNTS, MOLECULES, Loaded, of_file
from ._table import find_table, read_table


def read_text_matrix(path: Path, data: bytes, hints: Hints) -> Loaded:
    if is_geo(data):
        return read_geo(data, path.name, hints)
    if re.match(rb'"?#1\.[23]"?\s', data):
        return _gct(path, data, hints)
    table = sample_table(data, path.name)
    if hints.samples is None and (sample := read_sample(table, hints.decimal)):
        return combine({path: sample}, pd.DataFrame(index=[sample_name(path)]))
    is_featurecounts = table.header[:6] == ["Geneid", "Chr", "Start", "End", "Strand", "Length"]
    if is_featurecounts and hints.samples is None:
        hints = replace(hints, samples=[name for name in table.header[6:] if not name.startswith("gene_") and name])
    adata, statements = table_to_anndata(table, replace(hints, own_name=sample_name(path)))
    if data.startswith(b"##annotation=") and b"\n##date.generated=" in data[:200]:
        raise InputError(
            f"{path.name} holds recount3's coverage in bases, not reads, and does not give the reads' length. In R, "
            "save recount3::create_rse(...) with saveRDS, and read that."
        )
    if is_featurecounts and not adata.var_names.is_unique:  # a row per exon, whose lengths are not the gene's
        adata.var = adata.var.rename(columns={"length": "exon_length"})
    if table.header[0] == "tracking_id":
        _drop_unmeasured(adata, path.name)
    _add_lengths(adata, path, hints)
    stated = COUNTS if is_featurecounts else of_file(path, table.header[0])
    if is_rcc(data):
        stated = MOLECULES
    return adata, statements | ({None: stated} if stated else {})


def _drop_unmeasured(adata: AnnData, where: str) -> None:
    """Cuffdiff's table has a column of statuses for each sample."""
    for row, name in enumerate(adata.obs_names):
        status = f"{name.removesuffix('_FPKM')}_status"
        if status in adata.var and (failed := not_measured(adata.var[status], f"{name} of {where}")).any():
            adata.X = adata.X.astype(float, copy=False)
            adata.X[row, failed] = np.nan


def _add_lengths(adata: AnnData, path: Path, hints: Hints) -> None:
    """nf-core leaves each sample's lengths in a table beside the counts."""
    beside = path.with_name(re.sub(r"(\.merged\.(gene|transcript))_counts\w*", r"\1_lengths", path.name))
    if beside != path and beside.is_file():
        table = read_table(beside)
        samples = [name for name in table.header[1:] if name not in ("gene_id", "gene_name")]
        lengths, _ = table_to_anndata(table, Hints(hints.decimal, samples=samples))
        adata.var["length"] = lengths.to_df().mean().groupby(level=0).mean().reindex(adata.var_names).to_numpy()


def _gct(path: Path, data: bytes, hints: Hints) -> Loaded:
    _, sizes, header, body = [*data.split(b"\n", 3), b"", b"", b""][:4]
    numbers = sizes.replace(b'"', b"").split()
    if not all(size.isdigit() for size in numbers) or len(numbers) not in (2, 4):
        raise InputError(f"The second line of {path.name} must give the numbers of genes and samples, as GCT requires.")
    n_genes, n_samples, n_gene_notes, n_sample_notes = [*map(int, numbers), 1, 0][:4]
    *notes, body = body.split(b"\n", n_sample_notes)
    table = find_table(header + b"\n" + body, path.name)
    names = list(filter(None, table.header[1 + n_gene_notes :]))
    adata, statements = table_to_anndata(table, Hints(hints.decimal, samples=hints.samples or names))
    if (len(names), adata.n_vars) != (n_samples, n_genes):
        raise InputError(
            f"{path.name} announces {n_genes} genes and {n_samples} samples, but holds {adata.n_vars} and "
            f"{len(names)}. Is it cut short?"
        )
    rows = (line.decode().split("\t") + [""] * n_samples for line in notes)
    cells = pd.DataFrame({row[0]: row[1 + n_gene_notes :][:n_samples] for row in rows}, index=names)
    chosen = cells[cells.index.isin(hints.samples or names)].set_axis(adata.obs_names)
    adata.obs = store.plain(typed(chosen, path.name))
    return adata, statements
