"""Whole-cohort tables with a format of their own: GEO series matrices, GCT, featureCounts, cBioPortal and Xena."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from anndata import AnnData

from .._core import store
from .._core.errors import InputError
from .._core.text import is_number
from ._clinical import typed
from ._matrix import table_to_anndata
from ._source import read_text
from ._table import find_table


class Stated(NamedTuple):
    """What a file says of its values.

    ``logged`` is the scale if they turn out to be logarithms, where it does not say.
    """

    scale: str | None = None
    unit: str | None = None
    logged: str | None = None


def read_text_matrix(path: Path, data: bytes, decimal: str | None, transpose: bool) -> tuple[AnnData, Stated]:
    if data.lstrip(b'"\n').startswith(b"!Series_"):
        return _series_matrix(path, data, decimal)
    if re.match(rb"#1\.[23]\s", data):
        return _gct(path, data, decimal), Stated()
    table = find_table(data, path.name)
    adata = table_to_anndata(table, decimal=decimal, transpose=transpose)
    if table.header[:6] == ["Geneid", "Chr", "Start", "End", "Strand", "Length"]:
        return adata, Stated("counts")
    return adata, _portal_statement(path, table.header[0])


def _series_matrix(path: Path, data: bytes, decimal: str | None) -> tuple[AnnData, Stated]:
    head, _, rest = data.partition(b"!series_matrix_table_begin")
    body, end, _ = rest.partition(b"!series_matrix_table_end")
    if not end:
        raise InputError(f"{path.name} has no end of its table, so it is cut short. Download it again.")
    if body.strip().count(b"\n") == 0:
        raise InputError(
            f"{path.name} has no values: for RNA-seq, GEO keeps those in the series' supplementary files. Read one of "
            "those, with this file as clinical=."
        )
    adata = table_to_anndata(find_table(body.partition(b"\n")[2], path.name), decimal=decimal)
    annotation = series_samples(head, path.name).reindex(adata.obs_names)
    adata.obs = store.plain(annotation)
    text = " ".join(annotation.get("data_processing", pd.Series()).dropna().unique()).lower()
    two_colour = (annotation.get("channel_count", pd.Series()) == 2).any()
    base_2 = re.search(r"log ?-?2|\b(gc|f)?-?rma\b", text) and not re.search(r"log ?-?10|natural log|\bln\b", text)
    return adata, Stated(logged=("logratio" if two_colour else "log2") if base_2 else None)


def series_samples(data: bytes, name: str) -> pd.DataFrame:
    """The ``!Sample_`` lines as columns.

    Characteristics are ``key: value`` cells, whose order differs between samples.
    """
    columns: dict[str, dict[int, str]] = {}
    for row in csv.reader(
        (line.decode() for line in data.split(b"\n") if line.lstrip(b'"').startswith(b"!Sample_")), delimiter="\t"
    ):
        field = row[0].removeprefix("!Sample_")
        for i, cell in enumerate(row[1:]):
            key, colon, value = cell.partition(":") if field.startswith("characteristics") else ("", "", "")
            key, value = (key.strip() + "_ch2" * field.endswith("ch2"), value.strip()) if colon else (field, cell)
            if value and not field.startswith("contact"):
                own = columns.setdefault(key, {})
                own[i] = f"{own[i]}; {value}" if i in own else value
    if "geo_accession" not in columns:
        raise InputError(f"{name} has no !Sample_geo_accession line.")
    return typed(pd.DataFrame(columns).sort_index().set_index("geo_accession"), name)


def _gct(path: Path, data: bytes, decimal: str | None) -> AnnData:
    _, sizes, header, body = [*data.split(b"\n", 3), b"", b"", b""][:4]
    if not all(is_number(size) for size in sizes.decode().split()) or len(sizes.split()) not in (2, 4):
        raise InputError(f"The second line of {path.name} must give the numbers of genes and samples, as GCT requires.")
    n_genes, n_samples, n_gene_notes, n_sample_notes = [*map(int, sizes.split()), 1, 0][:4]
    *notes, body = body.split(b"\n", n_sample_notes)
    table = find_table(header + b"\n" + body, path.name)
    adata = table_to_anndata(table, decimal=decimal, annotation=range(1, 1 + n_gene_notes))
    if adata.shape != (n_samples, n_genes):
        raise InputError(
            f"{path.name} announces {n_genes} genes and {n_samples} samples, but holds {adata.n_vars} and "
            f"{adata.n_obs}. Is it cut short?"
        )
    cells = {
        row[0]: row[1 + n_gene_notes : 1 + n_gene_notes + n_samples]
        for row in (line.decode().split("\t") for line in notes)
    }
    adata.obs = store.plain(typed(pd.DataFrame(cells, index=adata.obs_names), path.name))
    return adata


def _portal_statement(path: Path, first_cell: str) -> Stated:
    """Xena states the unit in a JSON file beside the table, cBioPortal in a meta file; both in the file's name too."""
    name = path.name.removesuffix(".gz")
    sidecar, meta = path.with_name(f"{name}.json"), path.with_name(name.replace("data_", "meta_", 1))
    if sidecar.is_file():
        found = re.search(r'"unit"\s*:\s*"([^"]*)"', read_text(sidecar).decode())
        if found and (parts := re.fullmatch(r"log2\((\w[\w-]*)\+(1|0\.001)\)", found[1].lower().replace(" ", ""))):
            return Stated("log2p1" if parts[2] == "1" else "log2", _unit(parts[1]))
    if first_cell == "Ensembl_ID" and (found := re.search(r"\.(?:htseq|star)_(counts|tpm|fpkm(-uq)?)\.tsv$", name)):
        return Stated(unit=_unit(found[1]), logged="log2p1")
    if first_cell in ("Hugo_Symbol", "Entrez_Gene_Id") and name.startswith("data_"):
        described = read_text(meta).decode().lower() if meta.is_file() else ""
        if "zscore" in name.lower() or re.search(r"datatype:\s*z-score", described):
            return Stated("logratio")
        return Stated(unit=_unit(name.lower()))
    return Stated()


def _unit(text: str) -> str | None:
    found = re.search(r"(?<![a-z])(tpm|[fr]pkm|cpm)(?![a-z])", text)
    return found[1].replace("rpkm", "fpkm") if found else None
