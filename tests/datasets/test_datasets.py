from pathlib import Path

import pooch
import pytest

import pyaml_states as aml
from pyaml_states.datasets._registry import GO_BP_URL, HASHES, PRODUCERS, URLS
from tests.helpers import close, tsv


def test_registry_matches_the_manifest(data):
    manifest = tsv(data / "published/manifest.tsv")
    assert (manifest["url"].to_dict(), manifest["sha256"].to_dict()) == (URLS, HASHES)


def test_offline_and_damaged_files(tmp_path, monkeypatch):
    monkeypatch.setenv("PYAML_STATES_DATA", str(tmp_path))
    with pytest.raises(aml.datasets.DownloadError) as error:
        aml.datasets.hemlin9()
    assert URLS["hemlin9.tsv"] in str(error.value) and str(tmp_path / "hemlin9.tsv") in str(error.value)
    (tmp_path / "hemlin9.tsv").write_text("mine")
    with pytest.raises(aml.datasets.DownloadError, match="checksum"):
        aml.datasets.hemlin9()
    assert (tmp_path / "hemlin9.tsv").read_text() == "mine"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """An empty data folder, and in place of the network the bytes in this dict, by address."""
    files = {}

    def serve(_, url, path, *__):
        if url not in files:
            raise ConnectionError(url)
        Path(path).write_bytes(files[url])

    def start():
        monkeypatch.setenv("PYAML_STATES_DATA", str(tmp_path))
        monkeypatch.setattr(pooch.HTTPDownloader, "__call__", serve)
        return files

    return start


def test_the_producer_stands_in_for_a_lost_copy_only_with_the_same_bytes(data, served):
    files = served()
    url = PRODUCERS["hallmark_v7.1.gmt"]
    files[url] = b"<html>Log in</html>"
    with pytest.raises(aml.datasets.DownloadError, match=url):
        aml.datasets.hallmark()
    files[url] = (data / "published/hallmark_v7.1.gmt").read_bytes()
    assert len(aml.datasets.hallmark()) == 50
    with pytest.raises(aml.datasets.DownloadError, match="biogps"):
        aml.datasets.tissue_atlas()


def test_go_bp_from_its_producer_must_hold_the_same_sets(data, served, tmp_path):
    sets = aml.datasets.go_bp()
    gmt = "\n".join("\t".join([name, "about", *genes]) for name, genes in sets.items()).encode()
    served()[GO_BP_URL] = gmt
    assert aml.datasets.go_bp() == sets
    (tmp_path / "go_bp_v7.1.gmt").write_bytes(gmt.replace(b"\tCDK9", b"", 1))
    with pytest.raises(aml.datasets.DownloadError, match="published sets"):
        aml.datasets.go_bp()


def test_studies(data):
    assert aml.datasets.corces2016().obs["group"].value_counts().to_dict() == {
        "mature": 26,
        "progenitor": 23,
        "leukemic": 20,
        "preleukemic": 12,
    }
    assert aml.datasets.cml_mice().obs["mouse_id"].nunique() == 20
    assert aml.datasets.tissue_atlas().shape == (13755, 79)
    assert [len(sets()) for sets in (aml.datasets.hallmark, aml.datasets.cgp, aml.datasets.go_bp)] == [50, 3405, 7530]


def test_bullinger(data):
    adata = aml.datasets.bullinger2004()
    assert aml.get.clinical(adata)["n_missing"].any()  # and R's NA raises no warning from NumPy
    close(adata.X.T, tsv(data / "bullinger2004/expression_knn_imputed.tsv.gz"), 1e-10)
    assert adata.obs["risk"].value_counts().to_dict() == {"intermediate": 57, "low": 38, "high": 16}
    assert adata.obs["outcome"].value_counts()[["relapse", "refractory"]].tolist() == [34, 20]
