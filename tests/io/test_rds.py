from collections.abc import Mapping

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import pyaml_states as aml
from tests.helpers import close, plain_r

pytestmark = pytest.mark.r("SummarizedExperiment", "Biobase", "edgeR")


def assert_equal(back, original):
    if isinstance(original, Mapping):
        assert set(back) == set(original)
        for key in original:
            assert_equal(back[key], original[key])
    elif isinstance(original, pd.DataFrame):
        pd.testing.assert_frame_equal(
            back,
            original,
            check_dtype=False,
            check_index_type=False,
            check_column_type=False,
            check_categorical=False,
            check_exact=True,
        )
    else:
        assert np.shape(back) == np.shape(original)
        np.testing.assert_array_equal(back, original)


def test_every_result_comes_back_and_r_accepts_the_file(analysed, tmp_path):
    analysed.obs["response"] = pd.Categorical(
        ["CR/PR", None, "NA", "größer"] * 16, ["größer", "unused", "NA", "CR/PR"], ordered=True
    )
    analysed.obs["batch"], analysed.obs["reads"] = pd.Categorical([3, 1] * 32), np.arange(64) + 2**33
    analysed.obs["known"] = pd.array([True, None] * 32, dtype="boolean")
    analysed.layers["sparse"] = sparse.csr_matrix(analysed.X)
    aml.pp.set_clinical(analysed, "batch", role="batch")
    aml.io.write_rds(analysed, tmp_path / "a.rds")
    back = aml.io.read(tmp_path / "a.rds")
    for slot in ("X", "obs", "var", "obsm", "varm", "uns"):
        assert_equal(getattr(back, slot), getattr(analysed, slot))
    close(back.layers["sparse"].toarray(), analysed.X)
    assert all(
        back.obs[name].cat.categories.tolist() == analysed.obs[name].cat.categories.tolist()
        for name in ("response", "batch", "group")
    )
    aml.io.write(back, tmp_path / "a.h5ad")
    code = f"""
        suppressMessages(library(SummarizedExperiment))
        se <- readRDS("{tmp_path}/a.rds")[, 20:64]
        stopifnot(validObject(se), is.ordered(se$response), !is.nan(se$os_months), sum(is.na(se$response)) == 11)
        c(colData(se)$obsm$fractions$stem[1],
          metadata(se)$cox$table["score", "hr"], assay(se, "counts")["SIM0002", 1])"""
    close(
        plain_r(code).iloc[:, 0],
        [analysed.obsm["fractions"]["stem"].iloc[19], analysed.uns["cox"]["table"]["hr"].iloc[0], analysed.X[19, 1]],
    )


@pytest.mark.parametrize(
    "make",
    [
        "SummarizedExperiment::SummarizedExperiment(list(other = x / 2, counts = x), colData = d)",
        "Biobase::ExpressionSet(x, Biobase::AnnotatedDataFrame(d))",
        "edgeR::DGEList(x, samples = d)",
    ],
)
def test_objects_made_in_r(tmp_path, make):
    plain_r(f"""
        x <- matrix(0:5, 3, dimnames = list(c("KIT", "NA", "WT1"), c("007", "b")))
        d <- data.frame(age = c(61L, NA), risk = factor(c("low", NA), c("low", "high")), row.names = colnames(x))
        saveRDS({make}, "{tmp_path}/a.rds"); 1""")
    adata = aml.io.read(tmp_path / "a.rds")
    assert (adata.var_names.tolist(), adata.obs_names.tolist(), adata.obs["risk"].cat.categories.tolist()) == (
        ["KIT", "NA", "WT1"],
        ["007", "b"],
        ["low", "high"],
    )
    close(adata.X, [[0, 1, 2], [3, 4, 5]])
    close(adata.obs["age"], [61, np.nan])


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Files that R wrote, and edgeR's CPM of the first gene."""
    folder = tmp_path_factory.mktemp("r")
    cpm = plain_r(f"""
        home <- setwd("{folder}"); set.seed(1)
        x <- matrix(rpois(240, rexp(60, 1 / 300) * rep(1:4, each = 60)), 60)
        dimnames(x) <- list(paste0("g", 1:60), letters[1:4])
        x[1:3, 1] <- x[1:3, 1] * 50L
        write.csv(x, "x.csv"); saveRDS(x, "matrix.rds", compress = "xz"); saveRDS(as.data.frame(x), "frame.rds")
        saveRDS(data.frame(gene = factor(rownames(x)), chr = 1, x), "column.rds")
        saveRDS(Matrix::Matrix(x, sparse = TRUE), "sparse.rds"); saveRDS(list(GSE1 = x), "list.rds")
        saveRDS(list(abundance = x / 7, counts = x, length = x * 0 + 900, countsFromAbundance = "no"), "tximport.rds")
        ages <- data.frame(age = 1:4, seen = as.Date("2020-03-01")); f <- function(a) a
        save(x, f, file = "one.RData"); save(x, ages, file = "two.rda"); y <- x; save(x, y, file = "both.rda")
        y <- edgeR::calcNormFactors(edgeR::DGEList(x)); saveRDS(y, "dge.rds")
        d <- data.frame(recount_qc.star.average_mapped_length = c(50, 76, 100, 200))
        coverage <- t(t(x) * d[[1]]); d$recount_qc.bc_auc.all_reads_all_bases <- colSums(coverage) * 1.2
        ranges <- GenomicRanges::GRanges("1", IRanges::IRanges(1:60, width = 9), symbol = toupper(rownames(x)))
        saveRDS(SummarizedExperiment::SummarizedExperiment(
            list(raw_counts = coverage), rowRanges = setNames(ranges, rownames(x)), colData = d), "recount.rds")
        setwd(home); edgeR::cpm(y)[4, ]""")
    return folder, cpm.iloc[:, 0]


@pytest.mark.parametrize(
    "name",
    [
        "matrix.rds",
        "frame.rds",
        "column.rds",
        "sparse.rds",
        "list.rds",
        "tximport.rds",
        "one.RData",
        "dge.rds",
        "recount.rds",
    ],
)
def test_objects_are_read_without_r(saved, name, monkeypatch):
    monkeypatch.setattr("r_shims.bioconductor.call", None)
    found = aml.io.read(saved[0] / name).to_df().T
    pd.testing.assert_frame_equal(found, pd.read_csv(saved[0] / "x.csv", index_col=0), check_dtype=False)


def test_a_workspace_with_several_objects(saved):
    with pytest.warns(aml.DataWarning, match="not 'ages'"):
        assert aml.io.read(saved[0] / "two.rda").shape == (4, 60)
    with pytest.raises(aml.InputError, match="'x', 'y'.*name="):
        aml.io.read(saved[0] / "both.rda")
    assert aml.io.read(saved[0] / "both.rda", name="y").shape == (4, 60)


def test_edgers_factors_are_used(saved):
    adata = aml.io.read(saved[0] / "dge.rds")
    aml.pp.normalize(adata)
    close(adata.X[:, 3], saved[1], 1e-6)


def test_other_objects_are_named(tmp_path):
    plain_r(f'saveRDS(lm(dist ~ speed, cars), "{tmp_path}/a.rds"); 1')
    with pytest.raises(aml.InputError, match="holds a lm"):
        aml.io.read(tmp_path / "a.rds")


def test_missing_and_repeated_names_lose_nothing(tmp_path):
    plain_r(f"""
        x <- matrix(0:5, 3, dimnames = list(c("KIT", NA, NA), c("a", "b")))
        se <- SummarizedExperiment::SummarizedExperiment(list(counts = x, x + 1), metadata = list(7, a = 1, a = 2))
        saveRDS(se, "{tmp_path}/a.rds"); 1""")
    adata = aml.io.read(tmp_path / "a.rds")
    assert adata.var_names.tolist() == ["KIT", "row_2", "row_3"]
    assert [adata.uns[name] for name in ("item1", "a", "a.1")] == [7, 1, 2]
    close(adata.layers["assay2"], adata.X + 1)


def test_scanpys_record_arrays_become_tables(tmp_path):
    adata = aml.datasets.simulate_cohort(4)
    adata.uns["ranks"] = {"names": np.rec.fromarrays([["KIT", "WT1"]], dtype=[("AML", "O")])}
    aml.io.write_rds(adata, tmp_path / "a.rds")
    assert aml.io.read(tmp_path / "a.rds").uns["ranks"]["names"]["AML"].tolist() == ["KIT", "WT1"]
