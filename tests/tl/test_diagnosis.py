"""Lineage, subtype and drug response. How well they do in left-out patients is measured by scripts/diagnosis."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import sparse
from scipy.stats import multivariate_normal, spearmanr

import pyaml_states as aml
from pyaml_states.datasets._simulate_clinic import simulate_clinic
from pyaml_states.methods.diagnosis import subtype
from tests.helpers import close, tsv

TOOLS = (aml.tl.check_samples, aml.tl.subtype, aml.tl.drug_response)


def analysed(table, scale=None, unit=None, **obs):
    adata = AnnData(table.astype(float), pd.DataFrame(obs, index=table.index))
    if scale:
        aml.pp.set_scale(adata, scale, unit=unit)
    for tool in TOOLS:
        tool(adata)
    return adata


def numbers(adata):
    return np.column_stack([adata.obsm["subtype"], adata.obsm["drug_response"]])


@pytest.fixture(scope="module")
def clinical(data):
    return tsv(data / "target_aml/samples.tsv")


@pytest.fixture(scope="module")
def rpkm(data):
    return tsv(data / "target_aml/rpkm_30.tsv.gz").T


@pytest.fixture(scope="module")
def children(data):
    return tsv(data / "target_aml/counts.tsv.gz").T


@pytest.fixture(scope="module")
def adults(data):
    return tsv(data / "tcga_laml/tcga20_htseq_counts.tsv.gz").T


def test_unmeasured_genes_are_marginalised_exactly():
    rng = np.random.default_rng(0)
    n = subtype.MIN_GENES + 40
    means, factors, noise = rng.normal(0, 0.2, (9, n)), rng.normal(size=(n, 4)), rng.uniform(1, 2, n)
    model = subtype.Discriminant(np.arange(n), means, factors, noise, np.full(9, 1 / 9), np.array(1.0))
    levels = rng.normal(size=(3, n))
    levels[1, :30] = levels[2, :50] = np.nan
    scores = subtype.log_likelihoods(model, levels)[0]
    covariance = factors @ factors.T + np.diag(noise)
    for row, first in ((0, 0), (1, 30)):
        densities = [multivariate_normal(mean[first:], covariance[first:, first:]) for mean in means]
        expected = np.array([density.logpdf(levels[row, first:]) for density in densities])
        close(scores[row], expected - expected[subtype.OTHER], 1e-8)
    assert np.isnan(scores[2]).all()


def test_sorted_cells_get_their_lineage_and_healthy_ones_no_subtype(data):
    adata = aml.datasets.corces2016()
    aml.tl.check_samples(adata, subject=False)
    aml.tl.subtype(adata)
    aml.tl.drug_response(adata)
    lineages = adata.obs.groupby("cell_type", observed=True)["lineage"].unique().map(set)
    assert lineages["Bcell"] == {"B-lymphoid"} and lineages["CD4Tcell"] == lineages["CD8Tcell"] == {"T-lymphoid"}
    assert lineages["Blast"] == lineages["Mono"] == lineages["Ery"] == {"myeloid"}
    assert set(adata.obs["subtype"][adata.obs["group"] != "leukemic"]) <= {"other", "no call"}
    lymphoid = adata[adata.obs["lineage"].str.contains("lymphoid")]
    assert (lymphoid.obs["subtype"] == "no call").all() and np.isnan(numbers(lymphoid)).all()


def test_other_diseases_and_arrays_get_no_call(data):
    b_all = analysed(tsv(data / "other_leukemias/b_all_counts.tsv.gz").T)
    assert set(b_all.obs["subtype_reason"]) == {"the sample is B-lymphoid"}
    airway = analysed(aml.io.read(data / "formats/htseq_SRR1039508.txt.gz").to_df())
    assert airway.obs[["lineage", "subtype"]].to_numpy().tolist() == [["not blood", "no call"]]
    arrays = analysed(aml.io.read(data / "normal_vs_aml/GSE33223_log2_kegg_genes.tsv.gz").to_df())  # undeclared
    assert arrays.obs["subtype_reason"].str.contains("array").all() and np.isnan(numbers(arrays)).all()


def test_no_marrow_of_the_demo_is_lymphoid():
    adata = simulate_clinic()
    aml.tl.check_samples(adata)
    assert set(adata.obs["lineage"]) <= {"myeloid", "unclear"} and (adata.obs["lineage"] == "myeloid").mean() > 0.95


def test_a_few_blasts_among_t_cells_get_no_call(data):
    cells = aml.datasets.corces2016().to_df()
    cpm = cells.div(cells.sum(axis=1), axis=0) * 1e6
    mixed = pd.DataFrame(
        {str(own): own * cpm.loc["SU048-Blasts"] + (1 - own) * cpm.loc["1022-CD4Tcell"] for own in (1, 0.4)}
    )
    assert analysed(mixed.T, "linear", "cpm").obs["subtype"].tolist() == ["NPM1", "no call"]


def test_the_studys_own_rpkm_and_its_logarithms_give_the_calls_of_its_counts(children, rpkm):
    expected = analysed(children.loc[rpkm.index])
    with pytest.warns(aml.DataWarning, match="as base 2"):
        unknown_base = analysed(np.log2(rpkm + 1), "log")
    for found in (analysed(rpkm), analysed(np.log1p(rpkm), "log1p"), unknown_base):
        assert found.obs["subtype"].tolist() == expected.obs["subtype"].tolist()
        assert np.nanmax(np.abs(found.obsm["drug_response"] - expected.obsm["drug_response"])) < 2
    assert expected.obs["subtype"].nunique() > 3


@pytest.mark.parametrize("base", [np.e, 10])
def test_logarithms_in_another_base_get_no_call_until_they_are_undone(data, adults, base):
    panel = np.exp2(tsv(data / "beataml/expression.tsv.gz").T[:20])
    for linear in (panel, panel[:1], adults.div(adults.sum(axis=1), axis=0) * 1e6 + 0.02):
        logs = np.log(linear) / np.log(base)
        with pytest.warns(aml.DataWarning, match="Undo the logarithm"):
            found = analysed(logs, "log")
        assert set(found.obs["subtype"]) == {"no call"} and np.isnan(numbers(found)).all()
        assert "base 2" in found.obs["subtype_reason"].iloc[0]
        calls = analysed(base**logs, "linear").obs["subtype"].tolist()
        assert calls == analysed(np.log2(linear), "log2").obs["subtype"].tolist() and set(calls) != {"no call"}


def test_a_sample_alone_in_blocks_or_on_dask_gets_the_same(adults, monkeypatch):
    cohort = analysed(adults)
    close(numbers(analysed(adults.iloc[[5]])), numbers(cohort)[[5]], 1e-9)
    close(cohort.obsm["subtype"].sum(axis=1), 1, 1e-9)
    monkeypatch.setattr("pyaml_states._core.blocks.BLOCK_VALUES", 9000)
    for x in (sparse.csr_matrix(cohort.X), da.from_array(cohort.X, chunks=(7, 30_000))):
        adata = AnnData(x, cohort.obs[[]], cohort.var[[]])
        for tool in TOOLS:
            tool(adata)
        close(numbers(adata), numbers(cohort), 1e-9)
        pd.testing.assert_frame_equal(adata.obs, cohort.obs)


def test_the_shipped_model_knows_its_training_panel(data):
    """No measure of accuracy, but of the path from a file to the model."""
    adata = analysed(tsv(data / "beataml/expression.tsv.gz").T)
    fusion = tsv(data / "beataml/samples.tsv")["consensusAMLFusions"][adata.obs_names]
    assert set(adata.obs["subtype"][fusion == "PML-RARA"]) == {"PML::RARA"}
    auc = tsv(data / "beataml/drug_auc.tsv.gz")["Venetoclax"].dropna()
    found, low, high = (adata.obsm[f"drug_response{end}"]["Venetoclax"][auc.index] for end in ("", "_low", "_high"))
    assert spearmanr(found, auc, nan_policy="omit")[0] > 0.7 and auc.between(low, high).mean() > 0.85


def test_too_few_genes_shuffled_values_and_empty_samples_get_no_call(adults):
    few = adults.iloc[:3, :1500]
    assert analysed(few, "linear").obs["subtype_reason"].str.contains("too few").all()
    odd = adults.iloc[:4].copy()
    odd.iloc[0] = np.random.default_rng(0).permutation(odd.iloc[0])
    odd.iloc[1] = 0
    found = analysed(odd, "counts").obs
    assert "do not look like" in found["subtype_reason"].iloc[0] and found["sample_flags"].iloc[1] == "no reads at all"
    assert found["lineage"].tolist() == ["unclear", "unclear", "myeloid", "myeloid"]
    assert found["subtype"].tolist()[:2] == ["no call"] * 2


def test_mouse_and_simulated_genes_are_refused_and_ratios_get_no_call(adults):
    mouse = pd.DataFrame(np.arange(12).reshape(2, 6) * 100, ["a", "b"], ["Kit", "Mpo", "Cd34", "Flt3", "Actb", "Lyz2"])
    for tool in TOOLS:
        with pytest.raises(aml.InputError, match="human"):
            tool(AnnData(mouse))
        with pytest.raises(aml.InputError, match="genes of the built-in models"):
            tool(aml.datasets.simulate_cohort(4))
    logs = np.log2(adults + 1)
    with pytest.warns(aml.DataWarning, match="log ratios"):
        assert set(analysed(logs - logs.mean(), "logratio").obs["subtype"]) == {"no call"}


def test_planted_faults_are_found_and_loss_of_y_is_none(children, clinical):
    rng = np.random.default_rng(0)
    lost_y = clinical.index[(clinical["Minus Y"] == "Yes") & clinical["first_diagnosis_sample"]]
    others = clinical.index[clinical["first_diagnosis_sample"]].difference(lost_y)[:30]
    counts = children.loc[[*others, *lost_y]].copy()
    sex = clinical["Gender"][counts.index].copy()
    sex.iloc[:4] = sex.iloc[:4].map({"Male": "Female", "Female": "Male"})
    half = rng.binomial(counts.iloc[4], 0.5)
    counts.iloc[4], counts.iloc[5], sex.iloc[5] = half, counts.iloc[4] - half, sex.iloc[4]
    for row in range(6, 20):  # some are degraded, and must not be refused as TPM
        counts.iloc[row] = rng.binomial(counts.iloc[row], 5e5 / counts.iloc[row].sum())
    flags = analysed(counts, sex=sex).obs["sample_flags"]
    assert flags.iloc[:4].str.startswith("recorded as").all()
    assert flags.iloc[4:6].tolist() == [f"the same library as {name}" for name in counts.index[[5, 4]]]
    assert flags.iloc[6:20].str.startswith("too few reads").all()
    assert (flags.iloc[20:] == "").all() and len(lost_y) > 5


def test_relapses_under_the_wrong_patient_are_doubted(children, clinical):
    paired = clinical[clinical["patient"].duplicated(keep=False)].sort_values("patient")
    adata = AnnData(children.loc[paired.index].astype(float))
    for shift, least, most in ((0, 0, 0.05), (1, 0.7, 1)):
        adata.obs["who"] = np.roll(paired["patient"], shift)
        aml.tl.check_samples(adata, subject="who")
        assert least <= adata.obs["sample_flags"].str.contains("same person").mean() <= most


def test_a_solid_tissue_is_an_outlier(adults, data):
    airway = aml.io.read(data / "formats/htseq_SRR1039508.txt.gz").to_df()
    adults = adults.rename(columns=lambda name: name.partition(".")[0])
    adata = analysed(pd.concat([adults, airway.rename(columns=lambda name: name.partition(".")[0])], join="inner"))
    assert adata.obs["sample_flags"].tolist() == [""] * 20 + ["an outlier in this cohort"]
    assert adata.obsm["sample_pca"]["PC1"].abs().idxmax() == adata.obs_names[-1]


def test_a_coded_sex_is_not_guessed(adults):
    adata = AnnData(adults.iloc[:2].astype(float), pd.DataFrame({"sex": [1, 2]}, adults.index[:2]))
    aml.tl.check_samples(adata)
    assert adata.uns["check_samples"]["checks"].loc["sex", "n"] == 0
    with pytest.raises(aml.InputError, match="Recode"):
        aml.tl.check_samples(adata, sex="sex")
    adata.obs["sex"] = adata.obs["sex"].map({1: "male", 2: "female"})
    aml.tl.check_samples(adata, sex="sex")
    assert adata.uns["check_samples"]["checks"].loc["sex", "n"] == 2


def test_a_swap_disagrees_with_the_recorded_genetics_and_survives_a_file(adults, tmp_path):
    apl, inv16, complex_ = "TCGA-AB-2872-03A", "TCGA-AB-2828-03A", "TCGA-AB-2891-03A"
    adata = analysed(adults.loc[[apl, inv16, complex_]], karyotype=["46,XY", "46,XX,inv(16)(p13q22)", "t(15;17)"])
    aml.io.write(adata, tmp_path / "a.h5ad")
    table = aml.get.table(aml.io.read(tmp_path / "a.h5ad"), "subtype", "disagreements")
    assert table["recorded"].to_dict() == {apl: "not PML::RARA", complex_: "PML::RARA"}
