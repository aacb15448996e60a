"""A folder or list of files with a sample each."""

import os
import re
import warnings
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pandas as pd

from .._core.blocks import check_size
from .._core.errors import DataWarning, InputError, format_names, warn
from .._core.files import suffix
from .._core.log import track
from .._core.text import is_number
from ._clinical import read_clinical
from ._formats import read_text_matrix
from ._matrix import Hints
from ._per_sample import MAX_COLUMNS, Sample, combine, format_of, read_sample, sample_name, sample_table
from ._source import read_text
from ._stated import Loaded, Stated
from ._table import Table

OWN_TABLE = "a table with one sample"
ONE_COLUMN = "If each file holds one sample, name its column of expression with samples= (--samples)."
TABLES = (".tsv", ".txt", ".tab", ".csv", ".xlsx", ".xls", ".gct", ".soft")
_PER_SAMPLE = (*TABLES, ".sf", ".counts", ".count", ".out", ".results", ".fpkm_tracking", ".ctab", ".rcc")
_PAPERWORK = re.compile(
    r"(.*/)?(MANIFEST\.txt|annotations\.txt|(README|LICENSE|md5)[^/]*|(logs|aux_info|libParams|[^/]+\.stat)/.*"
    r"|[^/]*(Log(\.\w+)?\.out|SJ\.out\.tab)|meta_[^/]*)",
    re.I,
)
# kallisto's resamplings of a sample, in the same format as the sample itself.
_BOOTSTRAP = re.compile(r"bs_abundance_\d+\.")
# Where a program leaves both, the genes' file is read.
_GENES_INSTEAD = {"quant.sf": "quant.genes.sf", "isoforms.": "genes."}


def is_paperwork(path: Path, folder: Path) -> bool:
    return _PAPERWORK.fullmatch(path.relative_to(folder).as_posix()) is not None


def shared_columns(files: list[Path]) -> list[str]:
    """The columns of values, if the first two files are tables with the same ones."""
    try:
        first, second = (sample_table(read_text(path), path.name).header for path in files[:2])
    except InputError:
        return []
    return first[1:] if first == second else []


def read_samples(files: list[Path], hints: Hints, folder: Path | None = None) -> Loaded | None:
    """The cohort, or None if no file holds one sample. In a ``folder``, other files are passed over."""
    sheets = [path for path in files if path.name.startswith("gdc_sample_sheet")]
    files = [path for path in files if path not in sheets and not _BOOTSTRAP.search(path.name)]
    if not files:
        return None
    others = []
    if folder is not None:
        files = [path for path in files if not is_paperwork(path, folder) and not _has_genes_beside(path)]
        others = [path for path in files if suffix(path) not in _PER_SAMPLE]
        files = [path for path in files if suffix(path) in _PER_SAMPLE]
    samples: dict[Path, Sample] = {}
    for path in track(files, "Reading the samples"):
        if sample := _read(path, hints, must=folder is None):
            check_size(len(samples), len(sample.values))
            samples[path] = _sharing(sample, next(iter(samples.values()), sample))
    root = folder or Path(os.path.commonpath([path.absolute().parent for path in files]))
    samples = _of_one_kind(samples, root, drop=folder is not None)
    if not samples:
        return None
    files += _of_like_size(others, list(samples))
    if skipped := [path.relative_to(root) for path in files if path not in samples]:
        warn(f"{format_names(skipped)} in {root.name} are not like its files of one sample each, and were not read.")
    return combine(samples, _names(list(samples), root, sheets))


def _of_like_size(others: list[Path], samples: list[Path]) -> list[Path]:
    """Files of an unknown ending that may be samples too: they lie among them, and are about as large."""
    if len({path.parent for path in samples}) > 1:
        return []
    size = samples[0].stat().st_size
    return [path for path in others if path.parent == samples[0].parent and 0.8 < path.stat().st_size / size < 1.25]


def _has_genes_beside(path: Path) -> bool:
    return any(old in path.name and path.with_name(path.name.replace(old, new)).exists()
               for old, new in _GENES_INSTEAD.items())  # fmt: skip


def _read(path: Path, hints: Hints, *, must: bool) -> Sample | None:
    data = read_text(path)
    table = None
    try:
        table = sample_table(data, f"{path.parent.name}/{path.name}")
        if format_of(table):
            return read_sample(table, hints.decimal)
        return _own_table(path, table, data, hints)
    except InputError:
        if must or (table and (format_of(table) or table.header[0] == "Geneid")):
            raise
        return None


def _own_table(path: Path, table: Table, data: bytes, hints: Hints) -> Sample:
    if len(table.header) == 2 and is_number(table.header[1]):
        data = f"id{table.separator}value\n".encode() + data
    if len(table.header) <= MAX_COLUMNS:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DataWarning)  # about a file that may not be used
            adata, statements = read_text_matrix(path, data, hints)
        if adata.n_obs == 1:
            layers = {"": adata.X} | {name: values for name, values in adata.layers.items() if name is not None}
            values = pd.DataFrame({name: own[0] for name, own in layers.items()}, adata.var_names)
            stated = {name: statements.get(name or None, Stated()) for name in layers}
            kind = "featureCounts" if table.header[0] == "Geneid" else OWN_TABLE
            return Sample(kind, values, adata.var, stated, adata.obs.select_dtypes("number").iloc[0].to_dict())
    raise InputError(
        f"{path.name} has several columns of values ({format_names(table.header[1:], 8)}). If they are samples, read "
        f"each table by itself, and join them with anndata.concat. {ONE_COLUMN}"
    )


def _sharing(sample: Sample, model: Sample) -> Sample:
    """A thousand copies of 60,000 names would outweigh the values."""
    if sample is model or not sample.values.index.equals(model.values.index):
        return sample
    var = sample.var.filter(["length"]).set_axis(model.var.index)
    return replace(sample, values=sample.values.set_axis(model.values.index), var=var)


def _of_one_kind(samples: dict[Path, Sample], folder: Path, *, drop: bool) -> dict[Path, Sample]:
    kinds = Counter(sample.kind for sample in samples.values())
    if drop and len(kinds) > 1:
        del kinds[OWN_TABLE]
    if len(kinds) > 1:
        raise InputError(f"{folder.name} holds files of {format_names(kinds)}. Name a folder with one kind of file.")
    samples = {path: sample for path, sample in samples.items() if sample.kind in kinds}
    if drop and OWN_TABLE in kinds:  # a list of the patients' ages is such a table too, but shares no gene
        genes = max((sample.values.index for sample in samples.values()), key=len)
        samples = {path: sample for path, sample in samples.items() if sample.values.index.isin(genes).any()}
        return samples if len(samples) > 1 else {}
    return samples


def _names(paths: list[Path], folder: Path, sheets: list[Path]) -> pd.DataFrame:
    files = [path.absolute().relative_to(folder.absolute()) for path in paths]
    obs = pd.DataFrame({"file": [file.as_posix() for file in files]})
    names = pd.Series([sample_name(path) for path in paths])
    if len(paths) > 1 and names.nunique() == 1:  # P1/out/quant.sf, or P1/genes.tsv
        levels = (pd.Series(level) for level in zip(*(file.parts for file in files), strict=False))
        names = next((level for level in levels if level.is_unique), names)
    if sheets:  # the GDC's files are named by UUID, and its sample sheet says whose they are
        sheet = pd.concat([read_clinical(path, id_column="File Name") for path in sheets])
        rows = sheet[~sheet.index.duplicated()].reindex([path.name for path in paths]).reset_index(drop=True)
        obs = obs.join(rows)
        names = rows["Sample ID"].fillna(names)
    names = names.mask(names.duplicated(keep=False), names + ":" + [path.parent.name for path in paths])
    if not names.is_unique:
        raise InputError(
            f"Several files in {folder.name} are for {format_names(names[names.duplicated()])}. Keep one of each."
        )
    return obs.set_axis(names.tolist())
