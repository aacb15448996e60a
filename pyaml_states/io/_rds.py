"""R's files. Reading needs no R; writing does."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from anndata import AnnData

from .._core.arguments import check_anndata
from .._core.blocks import MAX_DENSE_VALUES
from .._core.docstrings import shared_parameters
from .._core.errors import InputError, format_names, not_found, warn
from .._core.files import read_bytes, suffix
from ._experiment import experiment_parts
from ._matrix import Hints
from ._r_objects import KINDS, data_frame, holds_expression, n_samples, to_anndata
from ._r_values import UnreadableError, Value, load
from ._source import FilePath
from ._stated import Loaded
from ._write import whole_file

MAX_BYTES = 8 << 30
_AS_MATRIX = "save its expression in R as a plain matrix, with saveRDS(as.matrix(x), ...)."


@shared_parameters
def write_rds(adata: AnnData, path: FilePath) -> None:
    """Write a SummarizedExperiment with every result.

    ``X`` is the first assay (``counts`` or ``expression``), and the layers follow. ``obs`` and ``var`` are ``colData``
    and ``rowData``; ``obsm`` and ``varm`` tables are nested columns of those, such as ``colData(se)$obsm$fractions``,
    so they follow subsetting. ``uns`` is ``metadata``. :func:`read` gives the same AnnData back.

    Parameters
    ----------
    adata
        {adata}
    path
        The file to write.
    """
    from r_shims import bioconductor

    check_anndata(adata)
    with whole_file(path) as draft:
        bioconductor.write(str(draft), experiment_parts(adata))


def is_r_file(path: Path) -> bool:
    return suffix(path) in (".rds", ".rdata", ".rda") or path.name == ".RData"


def read_r(path: Path, name: str | None, hints: Hints) -> Loaded:
    try:
        return _read(path, path.name, name, hints)
    except UnreadableError as error:
        if hints.load_in_r:
            return _read_through_r(path, name, hints)
        raise InputError(
            f"{path.name} cannot be read without R ({error}). Loading a file in R can run code that it holds. If you "
            f"trust this one, pass load_in_r=True (--load-in-r). Or {_AS_MATRIX}"
        ) from error


def _read_through_r(path: Path, name: str | None, hints: Hints) -> Loaded:
    """For what only its own R package can load, such as an assay on disk."""
    from r_shims import RError, bioconductor

    with TemporaryDirectory() as folder:
        copy = Path(folder, path.name)
        try:
            bioconductor.simplify(str(path), str(copy), MAX_DENSE_VALUES)
            return _read(copy, path.name, name, hints)
        except (RError, ImportError, UnreadableError) as error:
            raise InputError(f"{path.name} cannot be read through R ({error}). If it is whole, {_AS_MATRIX}") from error


def read_r_table(path: Path, name: str | None = None) -> pd.DataFrame:
    """The data frame that an ``.rds`` or ``.RData`` file holds."""
    try:
        objects = load(read_bytes(path, MAX_BYTES))
    except UnreadableError as error:
        raise InputError(f"{path.name} cannot be read as R's ({error}). Save the table as .csv.") from error
    tables = {key: value for key, value in objects.items() if value.is_table}
    if not tables:
        raise InputError(f"{path.name} holds no data frame.")
    if name is None and len(tables) > 1:
        raise InputError(
            f"{path.name} holds the tables {format_names(tables, 12)}. Save one by itself with saveRDS, or choose it "
            "with aml.io.read_clinical(path, sheet=...)."
        )
    return data_frame(_choose(tables, list(tables), path.name, name))


def _read(path: Path, where: str, name: str | None, hints: Hints) -> Loaded:
    objects = load(read_bytes(path, MAX_BYTES))
    if len(objects) == 1:
        (only,) = objects.values()
        if holds_expression(only) or not any(map(holds_expression, only.items().values())) or only.classes:
            return to_anndata(only, where, hints)
        objects = only.items()  # a plain list, such as GEOquery returns
    found = [key for key, value in objects.items() if holds_expression(value)]
    if not found:
        raise InputError(f"{where} holds {format_names(objects)}, and none is {KINDS}.")
    # Beside the expression, a workspace often has a small table of the samples.
    likely = [key for key in found if not _is_about_samples(objects[key], [objects[other] for other in found])]
    value = _choose(objects, likely or found, where, name)
    if name is None and len(found) > 1:
        others = format_names(set(found) - set(likely))
        warn(f"Read {likely[0]!r} of {where}, and not {others}. Choose with name= (--name).")
    return to_anndata(value, where, hints)


def _is_about_samples(value: Value, everything: list[Value]) -> bool:
    if not value.is_table:
        return False
    n_rows = len(value.frame([]))
    return any(n_rows == n_samples(other) for other in everything if other is not value)


def _choose(objects: dict[str, Value], likely: list[str], where: str, name: str | None) -> Value:
    if name is not None and name not in objects:
        raise not_found(name, f"object in {where} named", objects)
    if name is None and len(likely) > 1:
        raise InputError(f"{where} holds {format_names(likely, 12)}. Choose one with name= (--name).")
    return objects[likely[0] if name is None else name]
