"""h5ad and zarr."""

import warnings
from pathlib import Path

import anndata
from anndata import AnnData

from .._core import store
from .._core.errors import InputError
from .._core.files import suffix
from ._damage import check_heaps
from ._pickles import check_no_pickle
from ._write import relabel


def is_store(path: Path) -> bool:
    return suffix(path) in (".h5ad", ".zarr") or (path / "zarr.json").exists() or (path / ".zgroup").exists()


def read_store(path: Path, lazy: bool = False) -> AnnData:
    if path.is_dir():
        check_no_pickle(path)
    try:
        if path.is_file() and not lazy:  # a lazy read must not pass over the whole file
            check_heaps(path)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(Variable|Observation) names are not unique")  # dealt with afterwards
            adata = (
                _read_lazily(path) if lazy else anndata.read_zarr(path) if path.is_dir() else anndata.read_h5ad(path)
            )
    except MemoryError:
        raise
    except Exception as error:  # anndata and HDF5 raise errors of many kinds on a damaged file
        raise InputError(f"{path} is damaged, or is not a whole AnnData store ({error}). Copy it again.") from error
    store.check_version(adata)
    relabel(adata)
    return adata


def _read_lazily(path: Path) -> AnnData:
    import h5py
    import zarr
    from anndata.experimental import read_elem_lazy

    root = zarr.open_group(path, mode="r") if path.is_dir() else h5py.File(path, "r")
    small = {name: anndata.io.read_elem(root[name]) for name in ("obs", "var", "obsm", "varm", "uns") if name in root}
    layers = {name: read_elem_lazy(root["layers"][name]) for name in root.get("layers", ())}
    return AnnData(read_elem_lazy(root["X"]) if "X" in root else None, layers=layers, **small)
