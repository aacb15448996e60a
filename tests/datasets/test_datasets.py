import pytest

import pyaml_states as aml
from pyaml_states.datasets._registry import HASHES, URLS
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
    close(adata.X.T, tsv(data / "bullinger2004/expression_knn_imputed.tsv.gz"), 1e-10)
    assert adata.obs["risk"].value_counts().to_dict() == {"intermediate": 57, "low": 38, "high": 16}
    assert adata.obs["outcome"].value_counts()[["relapse", "refractory"]].tolist() == [34, 20]
