"""Compressed files and archives: what they may cost, and what they may leave behind."""

import bz2
import gzip
import io
import json
import lzma
import pickle
import tarfile
import tempfile
import tracemalloc

import anndata
import numpy as np
import pytest

import pyaml_states as aml
from tests.helpers import close
from tests.io.test_sources import TEXT, VALUES, zipped


def tarred(path, files, links=()):
    with tarfile.open(path, "w:gz") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
        for name, kind, target in links:
            member = tarfile.TarInfo(name)
            member.type = kind
            member.linkname = target
            tar.addfile(member)
    return path


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def test_a_tar_needs_no_extraction_filter_and_stays_in_its_folder(tmp_path, scratch, monkeypatch):
    for method in ("extract", "extractall"):  # which take no filter before Python 3.11.4
        monkeypatch.delattr(tarfile.TarFile, method)
    for name in ("./x/a.tsv", "../../a.tsv", f"{tmp_path}/a.tsv"):
        close(aml.io.read(tarred(tmp_path / "a.tgz", {name: TEXT})).X, VALUES)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a.tgz", "scratch"]


def test_links_in_a_tar(tmp_path):
    path = tarred(tmp_path / "a.tgz", {"p.txt": b"gene\tn\nKIT\t1\nWT1\t0\n"}, [("q.txt", tarfile.LNKTYPE, "p.txt")])
    close(aml.io.read(path).X, [[1, 0], [1, 0]])
    (tmp_path / "outside.tsv").write_bytes(TEXT)
    with pytest.raises(aml.InputError, match="cannot be unpacked.*outside.tsv"):
        aml.io.read(tarred(path, {}, [("a.tsv", tarfile.SYMTYPE, f"{tmp_path}/outside.tsv")]))


def test_an_interrupted_read_leaves_nothing(tmp_path, scratch, monkeypatch):
    def interrupt(*_):
        (folder,) = scratch.iterdir()
        assert folder.stat().st_mode & 0o077 == 0
        raise KeyboardInterrupt

    monkeypatch.setattr("pyaml_states.io._read.read_text_matrix", interrupt)
    with pytest.raises(KeyboardInterrupt):
        aml.io.read(tarred(tmp_path / "a.tgz", {"a.tsv": TEXT}))
    assert not list(scratch.iterdir())


@pytest.mark.parametrize(
    "compress", [gzip.compress, lambda data: bz2.compress(data, 1), lambda data: lzma.compress(data, preset=0)]
)
@pytest.mark.parametrize("name", ["a.tsv.gz", "a.rds", "twice.rds.gz"])
def test_what_expands_past_the_limit_is_never_held(tmp_path, monkeypatch, compress, name):
    limit = 8 << 20
    for constant, value in {"_core.files.MAX_TEXT_BYTES": limit, "io._rds.MAX_BYTES": limit}.items():
        monkeypatch.setattr(f"pyaml_states.{constant}", value)
    monkeypatch.setattr("pyaml_states._core.files.UNMEASURED_BYTES", 1 << 18)
    monkeypatch.setattr("pyaml_states._core.files.CHUNK_BYTES", 1 << 16)
    content = compress(bytes(1 << 20)) * 9
    (tmp_path / name).write_bytes(gzip.compress(content) if "twice" in name else content)
    read = aml.io.read
    tracemalloc.start()
    try:
        with pytest.raises(aml.InputError, match="the limit for this format"):
            read(tmp_path / name)
        assert tracemalloc.get_traced_memory()[1] < limit / 3
    finally:
        tracemalloc.stop()


def test_a_table_past_the_limit_is_not_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr("pyaml_states._core.archive.MAX_TEXT_BYTES", 10)
    monkeypatch.setattr("zipfile.ZipFile.extractall", None)
    monkeypatch.setattr("tarfile.TarFile.extractfile", None)
    for path in (zipped(tmp_path / "a.zip", {"a.tsv": TEXT}), tarred(tmp_path / "a.tgz", {"a.tsv": TEXT})):
        with pytest.raises(aml.InputError, match="a.tsv holds more than.*the limit for this format"):
            aml.io.read(path)


def test_a_file_that_is_measured_first_is_read_whole(tmp_path, monkeypatch):
    monkeypatch.setattr("pyaml_states._core.files.UNMEASURED_BYTES", 10)
    monkeypatch.setattr("pyaml_states._core.files.CHUNK_BYTES", 4)
    for compress in (gzip.compress, bz2.compress, lzma.compress):
        (tmp_path / "a.tsv").write_bytes(compress(TEXT))
        close(aml.io.read(tmp_path / "a.tsv").X, VALUES)


class Marker:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.filterwarnings("ignore:Writing zarr")
def test_a_zarr_store_runs_no_pickle(tmp_path, lazy):
    store = tmp_path / "a.zarr"
    anndata.AnnData(np.ones((2, 2))).write_zarr(store)
    (store / ".zmetadata").unlink(missing_ok=True)
    names = store / "obs/_index"
    names.mkdir(exist_ok=True)
    layout = {"zarr_format": 2, "shape": [2], "chunks": [2], "dtype": "|O", "fill_value": "", "order": "C"}
    codecs = {"filters": [{"id": "vlen-utf8"}], "compressor": {"id": "pickle"}}
    (names / ".zarray").write_text(json.dumps(layout | codecs))
    (names / "0").write_bytes(pickle.dumps(Marker(tmp_path / "ran")))
    with pytest.raises(aml.InputError) as refusal:
        aml.io.read(store, lazy=lazy)
    assert not (tmp_path / "ran").exists()
    assert "pickled" in str(refusal.value)


GTF = b'1\tx\texon\t1\t900\t.\t+\t.\tgene_id "g1"; transcript_id "t1"; gene_name "KIT";\n'
LINKS = b"#node1\tnode2\tcombined_score\nKIT\tWT1\t0.9\n"


def gtf_genes(path):
    adata = anndata.AnnData(np.ones((1, 1)), var={"var_names": ["g1"]})
    return aml.pp.map_genes(adata, gtf=path, copy=True).var_names.tolist()


def linked_genes(path):
    return aml.io.read_string(path)["gene1"].tolist()


@pytest.mark.parametrize(("read", "text"), [(gtf_genes, GTF), (linked_genes, LINKS)], ids=["GTF", "STRING"])
def test_annotations_and_links_are_read_like_any_text(tmp_path, monkeypatch, read, text):
    packed = gzip.compress(text)
    (tmp_path / "renamed.txt").write_bytes(packed)
    (tmp_path / "unpacked.gz").write_bytes(text)
    for path in (tmp_path / "renamed.txt", tmp_path / "unpacked.gz", zipped(tmp_path / "a.zip", {"a": text})):
        assert read(path) == ["KIT"]
    (tmp_path / "cut.gz").write_bytes(packed[:-12])
    with pytest.raises(aml.InputError, match="not a whole gzip"):
        read(tmp_path / "cut.gz")
    (tmp_path / "large.gz").write_bytes(gzip.compress(text * 100))
    monkeypatch.setattr("pyaml_states._core.files.MAX_TEXT_BYTES", 1000)
    with pytest.raises(aml.InputError, match="the limit for this format"):
        read(tmp_path / "large.gz")
