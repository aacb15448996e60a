"""Logarithms that a user has normalised and declared reach the comparisons as they are."""

import anndata
import numpy as np
import pandas as pd
import pytest

import pyaml_states as aml
from tests.helpers import close, plain_r

COMPARISON = {"groupby": "group", "group": "AML", "control": "healthy", "method": "limma"}
WEIGHTS = {"SIM0001": 0.5, "SIM0302": -0.2}


@pytest.fixture(scope="module")
def cohort():
    """Simulated, and shallow enough to have zeros."""
    adata = aml.datasets.simulate_cohort(24, 1000)
    rng = np.random.default_rng(0)
    adata.X = rng.binomial(adata.X.astype(int), rng.uniform(0.005, 0.02, (24, 1))).astype(float)
    return adata


def logged(cohort, values, scale, **declaration):
    adata = anndata.AnnData(np.array(values), obs=cohort.obs[["group"]].copy(), var=cohort.var[[]])
    if scale:
        aml.pp.set_scale(adata, scale, **declaration)
    return adata


def per(total, cohort):
    return cohort.X / cohort.X.sum(axis=1, keepdims=True) * total


def forms(cohort):
    """Each with its scale, and the rest of its declaration."""
    depth = cohort.X.sum(axis=1, keepdims=True)
    batch = np.random.default_rng(1).normal(0, 0.05, (2, cohort.n_vars))[np.arange(cohort.n_obs) % 2]
    return {
        "prior count": (np.log2(per(1e6, cohort) + 0.25), "log2", {"unit": "cpm"}),
        "voom": (np.log2((cohort.X + 0.5) / (depth + 1) * 1e6), "log2", {"unit": "cpm"}),
        "size factors": (np.log2(per(3e7, cohort) + 1), "log2p1", {}),
        "batch corrected": (np.log2(per(1e4, cohort) + 1) + batch, "log2p1", {"library_size": 1e4}),
    }


@pytest.mark.r("limma", "edgeR")
@pytest.mark.filterwarnings("ignore:.*Zero sample variances")
def test_limma_equals_a_plain_script_on_the_same_matrix(cohort):
    code = """suppressMessages(library(edgeR))
        design <- cbind(1, d$group == "AML")
        y <- DGEList(t(x), norm.factors = exp(seq(-0.2, 0.2, length.out = nrow(x))))
        logs <- list(cpm(y, log = TRUE), voom(y, design)$E, log2(t(x) + 1), log10(cpm(y) + 2))
        do.call(rbind, lapply(logs, function(m) {
            unname(cbind(m, as.matrix(topTable(eBayes(lmFit(m, design)), 2, Inf, sort.by = "none")[c(1, 3, 4)])))
        }))"""
    log_cpm, voom, log_counts, decimal = np.split(plain_r(code, x=cohort.to_df(), d=cohort.obs).to_numpy(), 4)

    def check(found, scale, **declaration):
        table = aml.tl.differential(logged(cohort, found[:, :-3].T, scale, **declaration), **COMPARISON)
        close(table[["log2_fc", "statistic", "p_value"]], found[:, -3:], 1e-10)
        assert table["p_value_textbook"].equals(table["p_value"])
        assert set(table["test"]) == {"limma moderated t"}

    for found in (log_cpm, voom):
        check(found, "log2")
        check(found, "log2", unit="cpm")
    with pytest.warns(aml.DataWarning, match="base"):
        check(decimal, "log")
    with pytest.warns(aml.DataWarning, match="unit='counts'"):
        check(log_counts, "log2p1")
    advised = logged(cohort, log_counts[:, :-3].T, "log2p1", unit="counts")
    expected = aml.tl.differential(cohort.copy(), **COMPARISON)["p_value"]
    close(aml.tl.differential(advised, **COMPARISON)["p_value"], expected, 1e-10)


@pytest.mark.parametrize("form", ["prior count", "voom", "size factors", "batch corrected"])
def test_tools_take_them_as_given_and_so_does_a_reference(cohort, form, tmp_path):
    values, scale, declaration = forms(cohort)[form]
    adata = logged(cohort, values, scale, **declaration)
    plain = logged(cohort, values, "log")  # which nothing can convert
    for own in (adata, plain):
        aml.tl.gsva(own, aml.datasets.simulate_gene_sets(5, 1000))
        aml.tl.state_space(own, "group", control="healthy", n_perm=0)
    close(adata.obsm["gsva"], plain.obsm["gsva"], 1e-10)
    close(adata.obs["state_x"], plain.obs["state_x"], 1e-10)
    aml.tl.score(adata, WEIGHTS)
    assert "converted_to" not in adata.uns["gsva"]["params"]
    assert adata.uns["score"]["params"]["converted_to"].startswith("log2(")

    aml.io.write(adata, tmp_path / "cohort.h5ad")
    aml.Reference.from_adata(aml.io.read(tmp_path / "cohort.h5ad"), private=True).save(tmp_path / "reference.h5ad")
    new = logged(cohort[:1], values[:1], scale, **declaration)
    aml.Reference.load(tmp_path / "reference.h5ad").apply(new)
    close(new.obs[["state_x", "score"]], adata.obs[["state_x", "score"]][:1], 1e-10)
    close(new.obsm["gsva"], adata.obsm["gsva"][:1], 1e-10)


def test_a_new_sample_in_another_form_is_brought_to_the_cohorts(cohort):
    scanpy = logged(cohort, np.log1p(per(1e4, cohort)), "log1p", unit="cpm", library_size=1e4)
    cpm = logged(cohort, np.log2(per(1e6, cohort) + 1), "log2p1", unit="cpm")
    cohorts = [scanpy, cpm, cohort.copy()]
    news = [own[:2].copy() for own in cohorts]
    for adata in cohorts:
        aml.tl.state_space(adata, "group", control="healthy", n_perm=0)
        reference = aml.Reference.from_adata(adata, private=True)
        for new in news:
            close(reference.apply(new, copy=True).obs["state_x"], adata.obs["state_x"][:2], 1e-8)
    assert not np.allclose(scanpy.obs["state_x"], cpm.obs["state_x"], rtol=1e-3)


def test_parts_of_different_totals_are_brought_to_one(cohort):
    parts = [
        logged(cohort[rows], np.log1p(per(total, cohort))[rows], "log1p", unit="cpm", library_size=total)
        for rows, total in ((slice(12), 1e4), (slice(12, None), 1e6))
    ]
    joined, counts = anndata.concat(parts), cohort.copy()
    for adata in (joined, counts):
        aml.tl.state_space(adata, "group", control="healthy", n_perm=0)
    close(joined.obs["state_x"], counts.obs["state_x"], 1e-8)


@pytest.mark.r("limma")
@pytest.mark.filterwarnings("ignore:Variable names are not unique")
@pytest.mark.parametrize("form", ["voom", "batch corrected"])
def test_the_crosscheck_agrees_also_on_a_repeated_gene(cohort, form):
    values, scale, declaration = forms(cohort)[form]
    adata = logged(cohort, values, scale, **{**declaration, "unit": "cpm"})
    adata.var_names = pd.Index([*adata.var_names[:-1], "SIM0001"])
    table = aml.tl.differential(adata, **COMPARISON)
    offset = scale == "log2p1"
    summed = np.log2((2 ** values[:, [0, -1]] - offset).clip(0).sum(axis=1) + offset)
    close(table["mean_log2"], [summed.mean(), *values[:, 1:-1].mean(axis=0)], 1e-10)
    aml.tl.sample_ccc(adata, adata.var_names[:30])
    assert set(aml.crosscheck(adata)["verdict"]) == {"agrees"}


def test_a_record_of_an_earlier_release_is_converted_as_it_was(cohort):
    values, scale, declaration = forms(cohort)["prior count"]
    adata, counts = logged(cohort, values, scale, **declaration), cohort.copy()
    adata.obsm["expression_scale_X"][:, 6] = 1  # all that format 2 said of a declaration
    for own in (adata, counts):
        aml.tl.state_space(own, "group", control="healthy", n_perm=0)
    close(adata.obs["state_x"], counts.obs["state_x"], 1e-8)
    new = logged(cohort[:2], values[:2], scale, **declaration)
    aml.Reference.from_adata(adata, private=True).apply(new)
    close(new.obs["state_x"], counts.obs["state_x"][:2], 1e-8)
