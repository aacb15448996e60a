"""Units: recognised from the values, kept through concat and scanpy, and checked sample by sample."""

import runpy
from functools import partial
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from anndata import AnnData
from scipy import sparse

import pyaml_states as aml
from pyaml_states._scale import scale as scales
from pyaml_states._scale.expression import Expression
from pyaml_states.pp._match import gene_lengths
from tests.helpers import close, matrix, tsv

RNG = np.random.default_rng(0)
DEPTH = np.repeat([1, 2.2], 6)[:, None]
COUNTS = RNG.poisson(RNG.lognormal(2, 2, 600) * DEPTH * RNG.lognormal(0, 0.2, (12, 600))).astype(float)
LENGTHS = RNG.lognormal(0.7, 0.7, 600)


def per_million(values):
    return values / np.asarray(values.sum(axis=1))[:, None] * 1e6


CPM = per_million(COUNTS)
TPM = per_million(COUNTS / LENGTHS)
DECLARED = {"counts": (COUNTS, "counts", None, CPM), "tpm": (TPM, "linear", "tpm", TPM)}


def linear(adata, layer=None):
    return Expression(adata, layer).values("linear")


def halves(adata, **options):
    return anndata.concat([adata[:5], adata[5:]], **options)


@pytest.fixture(scope="module")
def tcga(data):
    """Not among the cohorts that the table of typical genes was made from."""
    counts = tsv(data / "tcga_laml/tcga20_htseq_counts.tsv.gz").T.astype(float).iloc[:10]
    lengths = pd.Series(gene_lengths(AnnData(counts)), counts.columns).dropna() / 1000
    counts = counts[lengths.index]
    rpkm = per_million(counts) / lengths
    return {"counts": counts, "cpm": per_million(counts), "tpm": per_million(rpkm), "fpkm": rpkm}


@pytest.mark.parametrize("save", [np.asarray, lambda x: np.log2(x + 1).round(4), np.float32])
@pytest.mark.parametrize("rows", [slice(None), slice(1)])
def test_estimated_counts_are_counts(save, rows):
    estimated = (COUNTS * np.where(np.arange(600) % 2, 1, np.random.default_rng(1).uniform(0.9, 1.1, (12, 600))))[rows]
    source = Expression(matrix(save(estimated)))
    close(source.values("linear"), per_million(estimated), rtol=1e-3)
    close(source.values("counts"), estimated, rtol=1e-3)


@pytest.mark.parametrize("save", [np.asarray, lambda x: np.log2(x + 1), lambda x: np.log10(x.round() + 1)])
def test_depth_is_never_taken_for_expression(save):
    scaled = COUNTS * np.random.default_rng(1).uniform(0.9, 1.1, COUNTS.shape)
    with pytest.raises(aml.InputError, match="counts.*(set_scale|Undo)"):
        Expression(matrix(save(scaled)))


def test_counts_without_zeros_are_counts():
    close(linear(matrix(COUNTS + 3)), per_million(COUNTS + 3), rtol=1e-12)


@pytest.mark.parametrize("declared", [{}, {"scale": "log2"}, {"scale": "log2", "unit": "tpm"}, {"pseudocount": 0.001}])
def test_a_small_pseudocount_is_undone(declared):
    adata = matrix(np.log2(TPM + 0.001).round(4))
    if declared:
        aml.pp.set_scale(adata, **declared)
    close(Expression(adata).values("log2"), np.log2(TPM + 1), 1e-4)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize(
    "options", [{}, {"join": "outer"}, {"index_unique": "-", "uns_merge": "first", "merge": "first"}]
)
@pytest.mark.parametrize("kind", DECLARED)
def test_a_panel_keeps_its_unit_and_library_through_concat(kind, options, form, tmp_path):
    values, scale, unit, expected = DECLARED[kind]
    parts = [matrix(form(part), scale, unit=unit) for part in (values[:5], values[5:])]
    parts[1].obs.index = [f"other{i}" for i in range(7)]
    joined = anndata.concat([part[:, 100:300] for part in parts], **options)[:, :80].copy()
    joined.var.index = joined.var.index + "x"
    joined.write_h5ad(tmp_path / "joined.h5ad")
    source = Expression(anndata.read_h5ad(tmp_path / "joined.h5ad"))
    assert (source.scale, source.unit) == (scale, unit)
    close(source.values("linear"), expected[:, 100:180], rtol=1e-9)


def test_outer_join_of_a_panel_a_whole_cohort_and_an_unrecorded_sample():
    adata = matrix(COUNTS, "counts")
    bare = AnnData(adata[11:].to_df())
    joined = anndata.concat([adata[:4, :50], adata[4:11], bare], join="outer")[:, adata.var_names]
    close(linear(joined)[:, :50], CPM[:, :50], rtol=1e-9)


@pytest.mark.parametrize("step", [lambda adata: None, sc.pp.log1p, sc.pp.normalize_total])
def test_concat_of_two_units_is_refused(step):
    joined = anndata.concat([matrix(CPM, "linear", unit="cpm")[:5], matrix(TPM, "linear", unit="tpm")[5:]])
    step(joined)
    with pytest.raises(aml.InputError, match="cpm.*s0.*tpm.*s5"):
        Expression(joined)


@pytest.mark.parametrize("steps", ["cnl", "ncl", "nlcs", "scl", "csnl", "nslc", "lsc", "snc", "nsc"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_counts_without_zeros_through_scanpy_and_concat(steps, dtype):
    counts = COUNTS + 40
    adata = matrix(counts.astype(dtype), "counts")
    high = np.argsort(-counts.mean(axis=0))[:150]
    for step in steps:
        if step == "c":
            adata = halves(adata)
        elif step == "s":
            adata = adata[:, high].copy()
        elif step == "n":
            sc.pp.normalize_total(adata, target_sum=1e4)
        else:
            sc.pp.log1p(adata)
    close(linear(adata), per_million(counts)[:, high if "s" in steps else slice(None)], rtol=1e-4)


@pytest.mark.parametrize("values", [COUNTS, COUNTS + 40, TPM, TPM + 1])
@pytest.mark.parametrize("n_genes", [600, 400, 20])
def test_unrecorded_values_scaled_to_ten_thousand_are_right_or_refused(values, n_genes):
    adata = matrix(values.copy())
    sc.pp.normalize_total(adata, target_sum=1e4)
    sc.pp.log1p(adata)
    high = np.argsort(-values.mean(axis=0))[:n_genes]
    adata = adata[:, high].copy()
    if n_genes == 20:
        with pytest.raises(aml.InputError, match="library_size"):
            Expression(adata)
        aml.pp.set_scale(adata, "log1p", library_size=1e4)
    close(linear(adata), per_million(values)[:, high], rtol=1e-6)


@pytest.mark.parametrize("how", ["recorded", "declared", "undeclared"])
@pytest.mark.parametrize(
    ("kind", "edit"),
    [
        ("counts", lambda x: np.log2(x + 1)),
        ("counts", lambda x: per_million(x / LENGTHS)),
        ("tpm", np.log1p),
        ("tpm", lambda x: COUNTS[[2, 9]]),
        ("tpm", lambda x: CPM[[2, 9]]),
        ("tpm", lambda x: x / 3),
    ],
)
def test_odd_samples_are_named(kind, edit, how):
    values, scale, unit, _ = DECLARED[kind]
    adata = matrix(values.copy(), scale if how == "recorded" else None, unit=unit)
    adata.X[[2, 9]] = edit(adata.X[[2, 9]])
    with pytest.raises(aml.InputError, match=r"2 of its 12 samples \('s2', 's9'\)"):
        aml.pp.set_scale(adata, scale, unit=unit) if how == "declared" else Expression(adata)


def test_samples_in_another_base_are_named():
    values = np.log2(TPM + 1)
    values[3] = np.log1p(TPM[3])
    with pytest.raises(aml.InputError, match=r"\('s3'\)"):
        Expression(matrix(values))


@pytest.mark.parametrize("rows", [slice(None), slice(1)])
def test_z_scores_are_refused_where_levels_matter(rows):
    adata = matrix(COUNTS.copy(), "counts")
    adata.layers["counts"] = adata.X.copy()
    sc.pp.normalize_total(adata)
    sc.pp.log1p(adata)
    sc.pp.scale(adata, max_value=10)
    sets = {name: adata.var_names[start : start + 30].tolist() for name, start in zip("abc", (0, 30, 60), strict=True)}
    with pytest.raises(aml.InputError, match="layer="):
        aml.tl.faime(adata[rows].copy(), sets)
    with pytest.raises(aml.InputError, match="layer="):
        aml.tl.faime(halves(adata), sets)
    aml.tl.faime(adata, sets, layer="counts")


def test_stated_library_sizes_are_used():
    adata = matrix(COUNTS)
    library = COUNTS.sum(axis=1) * np.linspace(0.8, 1.25, 12)
    scales.state(adata, None, "counts", library=library)
    close(linear(halves(adata[:, :50])), COUNTS[:, :50] / library[:, None] * 1e6, rtol=1e-12)
    with pytest.raises(aml.InputError, match="millions"):
        aml.pp.set_scale(adata, "counts", library_size=library / 1e6)


@pytest.mark.parametrize("rows", [slice(None), slice(1)])
def test_real_units_are_recognised_and_wrong_declarations_refused(tcga, rows):
    for unit in ("cpm", "tpm", "fpkm"):
        assert Expression(AnnData(tcga[unit].iloc[rows].round(2))).unit == unit
        with pytest.raises(aml.InputError, match="rounded"):
            Expression(AnnData(tcga[unit].iloc[rows].round()))
    for true, declared in (("cpm", "tpm"), ("tpm", "cpm"), ("fpkm", "cpm"), ("counts", "fpkm")):
        with pytest.raises(aml.InputError, match="length|counts"):
            aml.pp.set_scale(AnnData(tcga[true].iloc[rows].round(2)), "linear", unit=declared)


@pytest.mark.parametrize(
    ("most", "odd", "digits"), [("cpm", "tpm", 9), ("tpm", "cpm", 2), ("counts", "fpkm", 2), ("counts", "tpm", 0)]
)
def test_real_samples_in_another_unit_are_named(tcga, most, odd, digits):
    table = pd.concat([tcga[odd].iloc[:2], tcga[most].iloc[2:]]).round(digits)
    with pytest.raises(aml.InputError, match=f"2 of its 10 samples .'{table.index[0]}"):
        Expression(AnnData(table))


@pytest.mark.filterwarnings("ignore::pyaml_states.DataWarning")
def test_whole_fpkm_among_counts_are_flagged_as_the_shallow_libraries_that_they_resemble(tcga):
    adata = AnnData(pd.concat([tcga["fpkm"].iloc[:2], tcga["counts"].iloc[2:]]).round())
    aml.tl.check_samples(adata)
    assert adata.obs["sample_flags"].str.contains("reads").tolist() == [True] * 2 + [False] * 8


def test_a_panel_of_counts_needs_library_sizes_for_a_published_score(data):
    adata = aml.io.read(data / "published/gse74246_counts.tsv.gz")[:6].copy()
    aml.pp.map_genes(adata)
    aml.tl.score(adata, "lsc17")
    genes = adata.var_names[::50].union(adata.uns["lsc17"]["weights"].index)
    panel = AnnData(adata[:, genes].to_df(), obs=pd.DataFrame({"reads": adata.X.sum(axis=1)}, adata.obs_names))
    with pytest.raises(aml.InputError, match="library_size"):
        aml.tl.score(panel, "lsc17")
    aml.pp.set_scale(panel, "counts", library_size="reads")
    aml.tl.score(panel, "lsc17")
    close(panel.obs["lsc17"], adata.obs["lsc17"], 1e-9)


@pytest.mark.filterwarnings("ignore:The fractions of")
def test_part_of_the_manuals_table(data):
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts/scale_forms.py"))
    cohort = script["Cohort"](data / script["FILES"]["GSE74246"])
    for unit in script["UNITS"]:
        assert list(cohort.outcomes(script["Case"](unit, "as they are", "all", False))) == ["right", "right"]
        for form in ("to 0.01", "to whole numbers", "log2(x + 0.001)"):
            for genes in script["GENES"]:
                assert "WRONG" not in cohort.outcomes(script["Case"](unit, form, genes, False, single=True))


def test_single_cells_with_few_reads_are_per_read():
    umis = np.random.default_rng(0).poisson(0.1, (50, 2000)).astype(np.float32)
    adata = matrix(sparse.csr_matrix(umis))
    sc.pp.normalize_total(adata)
    sc.pp.log1p(adata)
    assert Expression(adata).unit == "cpm"
    close(linear(adata), per_million(umis), rtol=1e-5)


def test_recorded_cpm_that_became_tpm_are_not_taken_for_cpm():
    adata = matrix(CPM.copy(), "linear", unit="cpm")
    adata.X = TPM
    assert Expression(adata).unit is None


def test_scaled_tpm_are_not_divided_by_length_again(tmp_path):
    path = tmp_path / "salmon.merged.gene_counts_scaled.tsv"
    pd.DataFrame(TPM * DEPTH * 20).T.rename(index="g{}".format, columns="s{}".format).to_csv(path, sep="\t")
    adata = aml.io.read(path)
    assert Expression(adata).unit == "tpm"
    close(linear(adata), TPM, rtol=1e-9)


@pytest.mark.parametrize("cut_later", [False, True])
def test_zeros_from_an_outer_join_are_not_measurements(cut_later):
    whole = matrix(sparse.csr_matrix(COUNTS), "counts")
    part = whole[6:, :200].copy() if cut_later else matrix(sparse.csr_matrix(COUNTS[:, :550]), "counts")[6:]
    with pytest.raises(aml.InputError, match="zeros for genes that 's6'"):
        Expression(anndata.concat([whole[:6], part], join="outer"))
    assert Expression(anndata.concat([whole[:6], part])).scale == "counts"


@pytest.mark.filterwarnings("ignore:.* samples (are unreliable|have no fractions)")
@pytest.mark.parametrize("n_samples", [1, 11])
def test_umis_are_not_divided_by_length(data, n_samples):
    pools = pd.read_csv(data / "marrow_cells/pseudobulk_zeng_counts.tsv.gz", sep="\t", index_col=0).T
    table = pools.groupby(lambda name: name.split("|")[0]).sum()[:n_samples].astype(float)
    signature = aml.datasets.hemlin9()
    cells = anndata.AnnData(table)
    aml.pp.set_scale(cells, "counts")
    for tool in (
        lambda a: aml.tl.deconvolve(a, signature),
        aml.tl.composition,
        partial(aml.pp.normalize, method="tpm"),
    ):
        with pytest.raises(aml.InputError, match="unit='umi'"):
            tool(cells)
    shares = anndata.AnnData(table / table.sum(axis=1).to_numpy()[:, None] * 1e6)
    aml.pp.set_scale(shares, "linear", unit="tpm", check=False)
    aml.tl.deconvolve(shares, signature)
    aml.pp.set_scale(cells, unit="umi")
    close(Expression(cells).values("counts"), table)
    for same in (cells, anndata.concat([cells]), aml.pp.normalize(cells, log=True, copy=True)):
        close(aml.tl.deconvolve(same, signature, copy=True).obsm["fractions"], shares.obsm["fractions"], atol=1e-6)
    close(aml.pp.normalize(cells, method="tpm", copy=True).X, shares.X, rtol=1e-12)
    reads = anndata.AnnData(table.add_suffix("_reads", axis=0))
    aml.pp.set_scale(reads, unit="reads")
    aml.tl.deconvolve(reads, signature)
    assert np.abs(reads.obsm["fractions"].to_numpy() - shares.obsm["fractions"].to_numpy()).max() > 0.05
    with pytest.raises(aml.InputError, match="counts of UMIs"):
        Expression(anndata.concat([cells, reads]))


def test_zeros_do_not_make_rounded_logarithms_decimal(data):
    counts = pd.read_csv(data / "published/gse74246_counts.tsv.gz", sep="\t", index_col=0, usecols=range(7)).T
    totals = counts.sum(axis=1)
    normalised = counts.div(totals / totals.mean() * np.linspace(0.8, 1.2, 6), axis=0)
    assert Expression(anndata.AnnData(np.log2(normalised + 1).round(3))).scale == "log"
    with pytest.raises(aml.InputError, match="log10 of counts"):
        Expression(anndata.AnnData(np.log10(counts + 1)))
