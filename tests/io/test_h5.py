import errno
import subprocess
import sys

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import pyaml_states as aml
from pyaml_states.io._write import draft_folder, whole_file, write_draft


@pytest.fixture(scope="module")
def mixed():
    rng = np.random.default_rng(0)
    genes = [f"gène {i}" for i in range(10_001)]
    adata = anndata.AnnData(np.asfortranarray(rng.normal(size=(13, 10_001))), var=pd.DataFrame(index=genes))
    adata.layers["counts"] = rng.poisson(3, adata.shape).astype(np.int32)
    adata.layers["flags"] = adata.X > 0
    adata.layers["sparse"] = sparse.csr_matrix(adata.layers["counts"])
    adata.obsm["wide"] = pd.DataFrame(rng.normal(size=(13, 4200)), adata.obs_names).add_prefix("sét ")
    adata.varm["weights"] = pd.DataFrame({"a": np.where(adata.X[0] > 0, np.nan, adata.X[1])}, adata.var_names)
    adata.obs = adata.obs.assign(**{"CR/PR": 1.0, "HSC/MPP/é": 2.0})
    adata.uns = {
        "texts": {"a": "one", "b": "", "c": "twö", "same": np.array(genes, object), "few": np.array(genes[:3], object)},
        "numbers": {"a": 1, "b": 2**40, "c": 0.5, "d": np.inf, "e": True, "f": False, "g": np.float32(2)},
        "arrays": {"a": np.eye(3), "b": rng.random((3, 3)).T, "c": np.empty(0), "d": np.empty(0)},
    }
    return adata


@pytest.mark.parametrize("compress", [False, True])
def test_anndata_reads_back_what_was_written(mixed, compress, tmp_path):
    aml.io.write(mixed, tmp_path / "a.h5ad", compress=compress)
    found = anndata.read_h5ad(tmp_path / "a.h5ad")
    samples = aml.get.samples(aml.io.read(tmp_path / "a.h5ad", scale="logratio"))
    assert samples[["CR/PR", "HSC/MPP/é"]].iloc[0].tolist() == [1, 2]
    np.testing.assert_array_equal(found.X, mixed.X, strict=True)
    for name in ("counts", "flags"):
        np.testing.assert_array_equal(found.layers[name], mixed.layers[name], strict=True)
    np.testing.assert_array_equal(found.layers["sparse"].toarray(), mixed.layers["counts"])
    pd.testing.assert_frame_equal(found.obsm["wide"], mixed.obsm["wide"], check_exact=True)
    pd.testing.assert_frame_equal(found.varm["weights"], mixed.varm["weights"], check_exact=True)
    np.testing.assert_equal(dict(found.uns), dict(mixed.uns))
    assert isinstance(found.uns["numbers"]["f"], bool | np.bool_)


def elements(path):
    """Each element's attributes, type and values, as HDF5 holds them."""

    def walk(node):
        attrs = {name: np.asarray(value).tolist() for name, value in node.attrs.items()}
        if isinstance(node, h5py.Group):
            return attrs, {name: walk(child) for name, child in node.items()}
        return attrs, str(node.dtype), h5py.check_string_dtype(node.dtype), node.shape, repr(node[()])

    with h5py.File(path) as file:
        return walk(file["uns"])


@pytest.mark.parametrize("compress", [False, True])
def test_each_kind_is_encoded_as_anndata_encodes_it(compress, tmp_path):
    rows = pd.Index(["a", "é", ""], dtype=object, name="row")
    table = pd.DataFrame({
        "n": [1, 2, 3],
        "text": pd.Series(["x", "", "=ü"], dtype=object),
        "flag": [True, False, True],
        "factor": pd.Categorical([2, None, 1], ordered=True),
        "nullable": pd.array([1, None, 3], "Int64"),
    }).set_axis(rows)  # fmt: skip
    uns = {
        "tables": {
            "mixed": table,
            "empty": table[:0][["text", "flag", "factor"]],
            "bare": table[[]],
            "numbered": pd.DataFrame({"a": [0.5]}),
        },
        "scalars": {"a": "é", "b": np.str_("x"), "c": True, "d": np.uint8(3), "e": -(2**62), "f": np.nan},
        "texts": {"a": np.array(["x", "yé"]), "b": np.array([["p", "q"], ["r", "s"]], object).T, "c": ["x"]},
        "arrays": {"a": np.arange(6, dtype=">i4")[::2], "b": np.empty((0, 3)), "c": np.ones((2, 1, 2), np.float16)},
        "nested": {"é": {}},
    }
    adata = anndata.AnnData(uns=uns)
    with anndata.settings.override(allow_write_nullable_strings=False):
        adata.write_h5ad(tmp_path / "theirs.h5ad")
    aml.io.write(adata, tmp_path / "ours.h5ad", compress=compress)
    assert elements(tmp_path / "ours.h5ad") == elements(tmp_path / "theirs.h5ad")


# What anndata 0.10 reads, less its nullable text, which R's readers do not.
OLD_ENCODINGS = {
    "anndata", "array", "categorical", "csr_matrix", "dataframe", "dict", "nullable-boolean", "nullable-integer",
    "numeric-scalar", "string", "string-array",
}  # fmt: skip


def is_empty_and_wide(item):
    """rhdf5 cannot read such a dataset."""
    return isinstance(item, h5py.Dataset) and item.size == 0 and item.dtype in (np.int64, np.uint64)


def test_only_encodings_that_older_readers_know_are_used(analysed, tmp_path):
    texts = pd.array(["a", None] * 32, "string")
    analysed.obs_names = analysed.obs_names.astype("string")
    analysed.obs["level"] = pd.Categorical(texts)
    analysed.obsm["notes"] = pd.DataFrame({"gaps": texts, "whole": texts.fillna("b")}, analysed.obs_names)
    analysed.uns["log1p"] = {"base": None}
    aml.io.write(analysed, tmp_path / "a.h5ad")
    used = set()
    with h5py.File(tmp_path / "a.h5ad") as file:
        file.visititems(lambda _, item: used.add(item.attrs["encoding-type"]))
        file.visititems(lambda _, item: used.add("empty and wide") if is_empty_and_wide(item) else None)
    assert used <= OLD_ENCODINGS
    notes = anndata.read_h5ad(tmp_path / "a.h5ad").obsm["notes"]
    assert notes["gaps"].isna().sum() == 32 and notes["whole"].tolist() == ["a", "b"] * 32


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("last", [7, 0.5, np.nan, 2**31])
def test_only_whole_counts_are_stored_as_integers(order, dtype, last, tmp_path):
    counts = np.random.default_rng(0).integers(0, 10**6, (37, 7001)).astype(dtype, order=order)
    counts[-1, -1] = last
    write_draft(anndata.AnnData(counts), tmp_path / "a.h5ad", compress=True, whole_counts=True)
    found = anndata.read_h5ad(tmp_path / "a.h5ad").X
    assert found.dtype == (np.int32 if last == 7 else dtype)
    np.testing.assert_array_equal(found, counts)


FILLING = """
import os, resource, sys, anndata, pyaml_states as aml
path = sys.argv[1]
adata = anndata.read_h5ad(path)
size = os.path.getsize(path)
for limit in [0, size // 2]:
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, size))
    try:
        aml.io.write(adata, path, compress=True)
    except OSError as error:
        print(error)
"""


def test_a_disk_that_fills_is_a_plain_error(mixed, tmp_path):
    path = tmp_path / "a.h5ad"
    aml.io.write(anndata.AnnData(mixed.X, uns=mixed.uns), path, compress=True)
    before = path.read_bytes()
    done = subprocess.run([sys.executable, "-Bc", FILLING, path], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.splitlines() == [f"Cannot write {path}: File too large."] * 2
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_matrix])
def test_a_backed_file_is_written_with_its_raw(kind, tmp_path):
    counts = np.arange(12.0).reshape(3, 4)
    adata = anndata.AnnData(kind(counts[:, :2] / 2))
    adata.raw = anndata.AnnData(kind(counts), varm={"loadings": np.eye(4)})
    adata.write_h5ad(tmp_path / "given.h5ad")
    aml.io.write(anndata.read_h5ad(tmp_path / "given.h5ad", backed="r"), tmp_path / "written.h5ad", compress=True)
    found = anndata.read_h5ad(tmp_path / "written.h5ad")
    np.testing.assert_array_equal(found.to_df(), counts[:, :2] / 2)
    np.testing.assert_array_equal(found.raw.to_adata().to_df(), counts)
    np.testing.assert_array_equal(found.raw.varm["loadings"], np.eye(4))


def test_a_full_disk_names_no_draft_within_a_draft(tmp_path):
    """As when a run saves its reference."""
    with (
        pytest.raises(OSError, match="Cannot write") as caught,
        draft_folder(tmp_path, output=tmp_path) as draft,
        whole_file(draft / "reference.h5ad"),
    ):
        raise OSError(errno.ENOSPC, "")
    assert str(tmp_path / "reference.h5ad") in str(caught.value)
