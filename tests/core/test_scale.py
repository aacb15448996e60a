import weakref

import anndata
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from scipy import sparse

import pyaml_states as aml
from pyaml_states._scale.evidence import Values
from pyaml_states._scale.expression import Expression
from tests.helpers import close, matrix


@pytest.fixture
def counts():
    rng = np.random.default_rng(0)
    return rng.poisson(rng.lognormal(2, 2, 600) * rng.uniform(0.5, 2, (12, 1))).astype(float)


def cpm(counts):
    return counts / counts.sum(axis=1, keepdims=True) * 1e6


@pytest.mark.parametrize(
    ("scale", "forward"),
    [("linear", lambda x: x), ("log2", np.log2), ("log2p1", lambda x: np.log2(x + 1)), ("log1p", np.log1p)],
)
def test_declared_scales_invert_exactly(scale, forward):
    linear = np.random.default_rng(0).lognormal(3, 2, (6, 300))
    close(Expression(matrix(forward(linear), scale)).values("linear"), linear, rtol=1e-12)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, sparse.csc_matrix, np.float32, np.int32])
def test_storage_does_not_matter(counts, form):
    close(Expression(matrix(form(counts))).values("log"), np.log2(cpm(counts) + 1), 1e-12)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_backed(counts, form, tmp_path):
    matrix(form(counts)).write_h5ad(tmp_path / "a.h5ad")
    close(Expression(anndata.read_h5ad(tmp_path / "a.h5ad", backed="r")).values("linear"), cpm(counts), 1e-8)


def test_subsetting_keeps_cpm(counts):
    adata = matrix(counts, "counts")
    close(Expression(adata[2:7, 10:40]).values("linear"), cpm(counts)[2:7, 10:40], 1e-8)
    aml.pp.filter_genes(adata, min_expression=500)
    close(Expression(adata).values("linear"), pd.DataFrame(cpm(counts)).add_prefix("g")[adata.var_names], 1e-8)


@pytest.mark.parametrize("declared", [None, "counts"])
@pytest.mark.parametrize("steps", ["n", "nl", "l"])
def test_scanpy_steps_give_the_same_view(counts, declared, steps):
    adata = matrix(counts.copy(), declared)
    if "n" in steps:
        sc.pp.normalize_total(adata, target_sum=1e4)
    if "l" in steps:
        sc.pp.log1p(adata)
    close(Expression(adata).values("log"), np.log2(cpm(counts) + 1), 1e-5)


@pytest.mark.parametrize("genes", [slice(None), slice(50, 400)])
def test_stale_declaration_is_never_believed(counts, genes):
    adata = matrix(counts * np.random.default_rng(1).uniform(0.9, 1.1, counts.shape), "linear")[:, genes].copy()
    adata.X = np.log10(adata.X + 1)
    with pytest.raises(aml.InputError, match="set_scale"):
        Expression(adata).values("linear")


def test_editing_one_sample_updates_its_library(counts):
    adata = matrix(counts.copy(), "counts")
    adata.X[0] *= 3
    adata.X[1] = 0
    view = Expression(adata).values("linear")
    close(view[0], cpm(counts)[0], 1e-8)
    assert np.isnan(view[1]).all()


def test_log1p_note_for_another_layer_is_not_believed(counts):
    adata = matrix(np.log2(cpm(counts) * np.linspace(1, 2, 600) + 1))
    adata.layers["other"] = counts.copy()
    adata.layers["other"], adata.uns["log1p"] = np.log1p(adata.layers["other"]), {"base": None}  # as scanpy does
    assert (Expression(adata).scale, Expression(adata, "other").scale) == ("log", "log1p")


def test_rounded_tpm_is_not_cpm(counts):
    tpm = np.round(cpm(counts / np.linspace(1, 900, 600) ** 2), 2)
    assert Expression(matrix(tpm)).unit is None


def test_values_that_may_be_unnormalised_are_refused(counts):
    values = counts * np.random.default_rng(0).uniform(0.9, 1.1, counts.shape)
    values[0] *= 10
    with pytest.raises(aml.InputError, match="totals"):
        Expression(matrix(values))


@pytest.mark.parametrize(
    ("scale", "unit", "make", "cause"),
    [
        ("log2", None, lambda x: x, "reach"),
        ("counts", None, cpm, "normalised"),
        ("linear", None, lambda x: np.log2(cpm(x) + 1), "logarithms"),
        ("linear", None, lambda x: x - 1, "negative"),
        ("log2p1", None, lambda x: np.log1p(cpm(x)), "log1p"),
    ],
)
def test_contradicted_declarations(counts, scale, unit, make, cause):
    with pytest.raises(aml.InputError, match=cause):
        matrix(make(counts), scale, unit=unit)


def test_multiples_alone_do_not_contradict_tpm(counts):
    """Without known genes, nothing tells CPM from TPM that were made of rounded FPKM."""
    assert Expression(matrix(cpm(counts), "linear", unit="tpm")).unit == "tpm"


def test_log_ratios_have_no_linear_view():
    with pytest.raises(aml.InputError, match="log ratios"):
        Expression(matrix(np.random.default_rng(0).normal(size=(5, 50)), "logratio")).values("linear")


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("steps", ["sl", "ns", "nls"])
def test_library_sizes_outlast_scanpy_steps_and_dropped_genes(counts, steps, dtype):
    adata, genes = matrix(counts.astype(dtype), "counts"), np.argsort(-counts.mean(axis=0))[50:250]
    for step in steps:
        if step == "s":
            adata = adata[:, genes].copy()
        elif step == "n":
            sc.pp.normalize_total(adata, target_sum=1e4)
        else:
            sc.pp.log1p(adata)
    close(Expression(adata).values("linear"), cpm(counts)[:, genes], rtol=1e-4)


def test_library_sizes_outlast_a_copy_a_second_declaration_and_an_edit(counts):
    adata = matrix(counts, "counts")
    adata.layers["counts"] = adata.X.copy()
    adata = adata[:, :100].copy()
    close(Expression(adata, "counts").values("linear"), cpm(counts)[:, :100], 1e-8)
    aml.pp.set_scale(adata, "counts")
    adata.X[0] *= 2
    close(Expression(adata).values("linear")[1:], cpm(counts)[1:, :100], 1e-8)


def test_log1p_keeps_the_unit_and_fractional_counts(counts):
    values = counts * np.random.default_rng(0).uniform(0.9, 1.1, counts.shape)
    estimated, tpm = matrix(values.copy(), "counts"), matrix(cpm(values), "linear", unit="tpm")
    for adata, unit in ((estimated, "cpm"), (tpm, "tpm")):
        sc.pp.log1p(adata)
        assert Expression(adata).unit == unit
        close(Expression(adata).values("linear"), cpm(values), rtol=1e-9)


@pytest.mark.parametrize("step", [sc.pp.log1p, sc.pp.normalize_total, lambda a: sc.pp.scale(a, zero_center=False)])
def test_log1p_note_is_not_believed_after_a_further_step(counts, step):
    adata = matrix(counts, "counts")
    sc.pp.log1p(adata)
    step(adata)
    with pytest.raises(aml.InputError, match="set_scale"):
        Expression(adata).values("linear")


def test_a_few_values_that_invert_to_whole_numbers_by_chance_prove_no_scale():
    rng = np.random.default_rng(0)
    for _ in range(60):
        adata = matrix(rng.normal(8, 1, (16, 15)), "log2")
        assert Expression(adata, None).scale == "log2"


def test_judging_a_scale_does_not_keep_the_matrix_in_memory():
    adata = aml.datasets.simulate_cohort(12)
    values = Values(adata, adata.X.copy())
    assert values.read_as("counts").probe is values.read_as("linear").probe
    held = weakref.ref(values.matrix)
    del values
    assert held() is None
