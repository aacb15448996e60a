"""The one entry point for expression data."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from os import PathLike
from os.path import commonpath
from pathlib import Path
from typing import Literal, TypeAlias

import pandas as pd
from anndata import AnnData

from .. import _scale as scales
from .._clinical import obs
from .._core.archive import files_in, is_archive, unpacked
from .._core.arguments import as_list, check_flags, check_numbers
from .._core.errors import InputError, check_choice, format_names, not_found, shown, warn
from .._core.files import existing, suffix
from ..pp import ScaleName, UnitName, check_orientation, rename_and_collapse, set_scale
from ._folder import ONE_COLUMN, TABLES, is_paperwork, read_samples, shared_columns
from ._formats import read_text_matrix
from ._join import join_clinical
from ._matrix import Hints, frame_to_anndata
from ._rds import is_r_file, read_r
from ._source import FilePath, read_text
from ._stated import Loaded, Statements, record
from ._stores import is_store, read_store
from ._table import check_unique

Clinical: TypeAlias = FilePath | pd.DataFrame


def read(
    path: FilePath | Sequence[FilePath] | pd.DataFrame,
    *,
    clinical: Clinical | Sequence[Clinical] | None = None,
    scale: ScaleName | None = None,
    unit: UnitName | None = None,
    layer: str | None = None,
    pseudocount: float | None = None,
    library_size: str | float | None = None,
    check_scale: bool = True,
    id_column: str | None = None,
    transpose: bool = False,
    samples: Sequence[str] | None = None,
    name: str | None = None,
    sheet: str | None = None,
    decimal: Literal[".", ","] | None = None,
    lazy: bool = False,
    compact: bool = False,
    load_in_r: bool = False,
) -> AnnData:
    """Read expression data, and join clinical data to it.

    Parameters
    ----------
    path
        A table with a row per gene, or per gene and sample (delimited text, a workbook or a DataFrame); a GEO series
        matrix or SOFT file, or a GCT, featureCounts, cBioPortal or Xena table; the files of GDC STAR counts, STAR,
        HTSeq, salmon, kallisto, RSEM, StringTie or Cufflinks, singly, as a list or in a folder; h5ad or zarr; or an
        ``.rds`` or ``.RData`` file. Any of them may be compressed, or in a zip or tar archive. Columns that are not
        samples go to ``var``, other units of the same samples to ``layers``, and the counters' summary rows to
        ``obs``; repeated genes are merged as by :func:`pp.collapse_genes`.
    clinical, id_column
        One or more tables with a row per sample or patient; see :func:`join_clinical`.
    scale, unit, layer, pseudocount, library_size, check_scale
        What the values (of this layer) are; see :func:`pp.set_scale`. By default the file's own statement, or else
        inferred.
    transpose
        The table has a row per sample.
    samples
        The table's columns that are samples; the others become annotation. By default the values and names decide.
    name
        The file in an archive or folder, or the object in an ``.RData`` file, where there are several.
    sheet
        The sheet of a workbook; by default the first that holds a table.
    decimal
        ``"."`` or ``","``; only needed where the file leaves it open.
    lazy
        Leave the matrices of an h5ad or zarr store on disk, as Dask arrays.
    compact
        Keep a plain text table of whole numbers as 32-bit integers, in half the memory. Results are the same.
    load_in_r
        Let R load an R file that cannot be read without it, such as one with an assay on disk. That can run code which
        the file holds, so use it only for a file that you trust.
    """
    check_numbers(pseudocount=pseudocount)
    check_flags(check_scale=check_scale, transpose=transpose, lazy=lazy, compact=compact, load_in_r=load_in_r)
    check_choice("decimal", decimal, (".", ",", None))
    if isinstance(path, AnnData) or not isinstance(path, Iterable | PathLike):
        raise InputError(f"path must be a file's path, a list of them or a DataFrame, not {shown(path)}.")
    if samples is not None:
        samples = as_list(samples)
    hints = Hints(decimal, transpose, samples, compact, load_in_r=load_in_r)
    if lazy and not (isinstance(path, str | PathLike) and is_store(existing(path))):
        raise InputError("Only h5ad and zarr can be read lazily.")
    adata, statements = _read_any(path, hints, name, sheet, lazy)
    check_orientation(adata)
    check_unique(adata.obs_names.tolist(), str(path) if isinstance(path, str | PathLike) else "The table")
    tables = [clinical] if isinstance(clinical, str | PathLike | pd.DataFrame) else clinical or []
    for table in tables:
        join_clinical(adata, table, id_column=id_column, decimal=decimal)
    if layer is not None:
        scales.get_matrix(adata, layer)  # a wrong name is reported now
    record_statements(adata, statements, declared=[layer] if scale else [])
    if all(given is None for given in (scale, unit, pseudocount, library_size)):
        _infer_scale(adata, layer)
    else:
        set_scale(
            adata, scale, unit=unit, layer=layer, pseudocount=pseudocount, library_size=library_size, check=check_scale
        )
    if not (adata.var_names.is_unique or lazy) and all(scales.stored(adata, own) for own in {None, *adata.layers}):
        rename_and_collapse(adata, adata.var_names.tolist(), "auto")
    obs.settle(adata)
    return adata


def _read_any(
    path: FilePath | Iterable[FilePath] | pd.DataFrame, hints: Hints, name: str | None, sheet: str | None, lazy: bool
) -> Loaded:
    if isinstance(path, pd.Series) and pd.api.types.is_numeric_dtype(path):  # one sample, and no list of files
        return frame_to_anndata(path.to_frame(), "The table", hints)
    if isinstance(path, pd.DataFrame):
        return frame_to_anndata(path, "The table", hints)
    if isinstance(path, str | PathLike):
        return _read_path(existing(path), hints, name, sheet, lazy)
    return _read_files([existing(file) for file in path], hints, sheet)


def _read_path(path: Path, hints: Hints, name: str | None, sheet: str | None, lazy: bool = False) -> Loaded:
    if is_store(path):
        return read_store(path, lazy), {}
    if is_archive(path):
        with unpacked(path) as folder:
            return _read_folder(folder, hints, name, sheet)
    if path.is_dir():
        return _read_folder(path, hints, name, sheet)
    if is_r_file(path):
        return read_r(path, name, hints)
    return read_text_matrix(path, read_text(path, sheet), hints)


def _read_files(files: list[Path], hints: Hints, sheet: str | None) -> Loaded:
    if len(files) == 1:
        return _read_path(files[0], hints, None, sheet)
    inner = [file for path in files for file in (files_in(path) if path.is_dir() else [path])]
    folder = Path(commonpath([path.absolute() for path in files])) if inner != files else None
    loaded = read_samples([file.absolute() for file in inner], hints, folder) if files else None
    if loaded is None:
        raise InputError(f"The list of files ({format_names(files)}) holds no sample's file.")
    return loaded


def _read_folder(folder: Path, hints: Hints, name: str | None, sheet: str | None) -> Loaded:
    """Its files of one sample each, or else its one table."""
    files = files_in(folder)
    names = {file.relative_to(folder).as_posix(): file for file in files}
    if name is not None and not (len(files) == 1 and is_r_file(files[0])):
        found = [path for path in sorted(folder.rglob("*")) if path.as_posix().endswith(f"/{name}")]
        if len(found) != 1:
            raise not_found(name, f"single file in {folder.name} named", names)
        return _read_path(found[0], hints, None, sheet)
    if stores := [path for path in folder.glob("*.zarr") if all(file.is_relative_to(path) for file in files)]:
        return read_store(stores[0]), {}
    if len(files) > 1 and (loaded := read_samples(files, hints, folder)):
        return loaded
    tables = [own for own, file in names.items() if _may_hold_cohort(file) and not is_paperwork(file, folder)]
    if len(files) == 1 or len(tables) == 1:
        return _read_path(names[tables[0]] if tables else files[0], hints, name, sheet)
    if not tables:
        raise InputError(
            f"{folder.name} holds no table of expression, and no counter's or quantifier's files. It has "
            f"{format_names(names, 3)}. If those are tables with a sample each, add .txt to their names."
        )
    question = f"{folder.name} holds {format_names(tables, 12)}. Choose the expression with name= (--name)."
    if columns := shared_columns([names[table] for table in tables]):
        question += f" {ONE_COLUMN} They have {format_names(columns, 8)}."
    raise InputError(question)


def _may_hold_cohort(path: Path) -> bool:
    return suffix(path) in TABLES or is_r_file(path) or is_store(path)


def record_statements(adata: AnnData, statements: Statements, declared: list[str | None]) -> None:
    for layer, stated in statements.items():
        try:
            record(adata, layer, stated)
        except InputError as error:  # the file was edited since, or misnamed
            if layer not in declared:
                warn(f"The file's own statement of its scale is ignored. {error}")
        if layer is not None:
            _infer_scale(adata, layer)


def _infer_scale(adata: AnnData, layer: str | None) -> None:
    with suppress(InputError):  # the first tool asks again, and by then the user may have declared it
        scales.save(adata, layer, scales.resolve(adata, layer))
