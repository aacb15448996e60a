import anndata
import numpy as np
import pandas as pd
import pytest

import pyaml_states as aml
from pyaml_states._scale.expression import Expression
from tests.helpers import close, matrix


def test_ensembl_versions_and_par_y_are_summed():
    ids = ["ENSG00000002586.20", "ENSG00000002586.20_PAR_Y", "ENSG00000157404.3", "ENSG09999999999.1"]
    adata = matrix(np.array([[1.0, 2, 0, 7], [3, 0, 5, 2]]), genes=ids)
    aml.pp.map_genes(adata)
    assert list(adata.var_names) == ["CD99", "KIT", "ENSG09999999999"]
    assert adata.var["original_id"].iloc[0] == "; ".join(ids[:2])
    close(Expression(adata).values("linear"), [[3e5, 0, 7e5], [3e5, 5e5, 2e5]], 1e-6)


@pytest.mark.parametrize(
    ("ids", "symbols"),
    [
        (["3815", "hsa:7157", "FLT3|2322"], ["KIT", "TP53", "FLT3"]),
        (["GPR56", "ADGRG1", "NGFRAP1"], ["GPR56", "ADGRG1", "BEX3"]),
        (["Kit", "Wt1", "Cd34"],) * 2,
    ],
)
def test_entrez_aliases_and_mouse(ids, symbols):
    assert list(aml.pp.map_genes(matrix(np.eye(3), genes=ids), copy=True).var_names) == symbols


def test_own_mapping_lengths_and_gtf_come_first(tmp_path):
    exon = 'chr1\tx\texon\t{}\t{}\t.\t+\t.\tgene_id "ENSG00000157404.9"; transcript_id "{}"; gene_name "MINE";\n'
    (tmp_path / "a.gtf").write_text(
        "#c\n" + exon.format(1, 100, "a") + exon.format(201, 300, "a") + exon.format(1, 400, "b")
    )
    adata = matrix(np.eye(3), genes=["ENSG00000157404", "p1", "p2"])
    aml.pp.map_genes(adata, gtf=tmp_path / "a.gtf", mapping={"p1": "WT1", "p2": "A /// B"}, lengths={"WT1": 50})
    assert list(adata.var_names) == ["MINE", "WT1", "p2"]
    close(adata.var["length"], [300, 50, np.nan])


@pytest.mark.parametrize(("method", "expected"), [("auto", [3, 4]), ("median", [2, 3]), ("max_mean", [6, 8])])
def test_probe_rules(method, expected):
    adata = matrix(np.array([[1.0, 2, 6], [1, 3, 8]]), "log2")
    adata.var["gene"] = "KIT"
    aml.pp.collapse_genes(adata, by="gene", method=method)
    close(adata.X[:, 0], expected, 1e-12)


def test_normalize_keeps_the_counts_and_meets_closed_forms():
    adata = aml.datasets.simulate_cohort(6)
    counts = adata.X.copy()
    aml.pp.normalize(adata, method="quantile", key_added="q")
    close(np.ptp(adata.layers["q"].max(axis=1)), 0, 1e-9)
    aml.pp.normalize(adata, method="tpm", log=True)
    rate = counts / adata.var["length"].to_numpy()
    close(Expression(adata).values("linear"), rate / rate.sum(axis=1, keepdims=True) * 1e6, 1e-6)
    close(adata.layers["counts"], counts)


def test_knn_beats_the_mean_on_correlated_genes():
    rng = np.random.default_rng(0)
    truth = np.repeat(rng.normal(size=(30, 10)), 15, axis=1) + rng.normal(0, 0.1, (30, 150))
    holes = pd.DataFrame(truth).mask(rng.random(truth.shape) < 0.1).to_numpy()
    errors = [
        np.abs(aml.pp.impute(matrix(holes), method=method, copy=True).X - truth).mean() for method in ("knn", "mean")
    ]
    assert errors[0] < errors[1] / 4


def test_normalize_replaces_only_layers_that_it_made():
    adata = aml.datasets.simulate_cohort(6)
    aml.pp.normalize(adata)
    for _ in range(2):
        aml.pp.normalize(adata, log=True, key_added="logged")
    with pytest.raises(aml.InputError, match="overwrite"):
        aml.pp.normalize(adata, key_added="counts")


@pytest.mark.parametrize("step", [aml.pp.normalize, aml.pp.filter_genes, aml.pp.impute])
def test_backed_input_is_not_changed_in_place(step, tmp_path):
    aml.pp.normalize(aml.datasets.simulate_cohort(6), copy=True).write_h5ad(tmp_path / "a.h5ad")
    adata = anndata.read_h5ad(tmp_path / "a.h5ad", backed="r")
    with pytest.raises(aml.InputError, match="copy=True"):
        step(adata)
    assert step(adata, copy=True).n_obs == 6


def test_a_mapping_of_one_id_among_many():
    adata = matrix(np.eye(3, 1000))
    aml.pp.map_genes(adata, mapping={"g7": "KIT"})
    assert adata.var_names[7] == "KIT"


@pytest.mark.parametrize("share", [0.02, 0.3, 0.8])
def test_knn_equals_scikit_learn(share):
    from sklearn.impute import KNNImputer

    rng = np.random.default_rng(0)
    values = np.where(rng.random((40, 120)) < share, np.nan, rng.normal(8, 2, (40, 120)))
    adata = matrix(values.copy(), "log2")
    aml.pp.impute(adata)
    close(adata.X, KNNImputer(n_neighbors=10).fit_transform(values.T).T, 1e-12)


@pytest.mark.parametrize(("top", "dtype"), [(5, np.int32), (2**31 - 1, np.float64)])
def test_compact_counts_stay_compact_unless_their_sum_is_too_large(top, dtype):
    adata = matrix(np.zeros((2, 3)), genes=["A", "B", "C"])
    adata.X = None
    adata.X = np.array([[top, 2, top], [0, 7, 1]], dtype=np.int32)
    adata.var["gene"] = ["A", "B", "A"]
    aml.pp.set_scale(adata, "counts", check=False)
    aml.pp.collapse_genes(adata, by="gene")
    np.testing.assert_array_equal(adata.X, np.array([[2 * top, 2], [1, 7]], dtype=dtype), strict=True)
