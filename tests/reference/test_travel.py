"""A reference from one study, on samples from another annotation, pipeline or unit."""

import numpy as np
import pytest
from anndata import AnnData

import pyaml_states as aml
from tests.helpers import close

pytestmark = pytest.mark.filterwarnings("ignore:.*(out of the reference's range|these results are approximate)")
SCORES = ["lsca", "lsc17", "plsc6", "aps"]


@pytest.fixture
def reference(frozen):
    return aml.Reference.load(frozen(60)[1])


def test_another_annotation_gets_the_scores_that_it_gets_alone(reference, tcga):
    new = reference.apply(tcga, copy=True)
    assert len(new.uns["reference"]["missing_genes"]) > 3000 and new.uns["reference"]["coverage"]["applied"].all()
    own = aml.pp.map_genes(tcga, copy=True)
    aml.tl.score(own, "lsc17")
    close(new.obs["lsc17"], own.obs["lsc17"], 0.05 * own.obs["lsc17"].std())
    assert not reference.is_own_cohort(tcga)


def test_the_weakest_tenth_of_the_genes_can_be_missing(reference, frozen, target, tcga):
    cohort = frozen(60)[0]
    for sample in (tcga[0], tcga[12], target[100]):
        table = sample.to_df()
        kept = table.iloc[0].sort_values(kind="stable").index[table.size // 10 :]
        whole, cut = (
            reference.apply(AnnData(part), copy=True) for part in (table, table.loc[:, table.columns.isin(kept)])
        )
        for name in [*SCORES, "state_x"]:
            close(cut.obs[name], whole.obs[name], 0.05 * cohort.obs[name].std())
        for name in ["faime"]:
            close((cut.obsm[name] - whole.obsm[name]) / cohort.obsm[name].std(), 0, 0.05)


def test_a_model_that_lacks_its_genes_is_left_out_and_the_others_go_on(reference, frozen):
    cohort = frozen(60)[0]
    table = cohort[:3].to_df()
    with pytest.warns(aml.DataWarning, match="left out: 'lsc17', since .* of its weight .*'CD34'"):
        new = reference.apply(AnnData(table.drop(columns=["CD34", "MMRN1", "LAPTM4B"])), copy=True)
    assert "lsc17" not in new.obs and "lsc17" not in new.obsm["percentiles"]
    close(new.obs["aps"], cohort.obs["aps"][:3], 0.01)


def test_counts_of_a_panel_are_refused(reference, frozen):
    table = frozen(60)[0][:12].to_df()
    with pytest.raises(aml.InputError):
        reference.apply(AnnData(table[aml.datasets.score_weights("lsc17").index.intersection(table.columns)]))


def test_rounded_cpm_is_not_taken_for_a_references_tpm(data, tcga):
    rpkm = aml.io.read(data / "tcga_laml/tcga20_rpkm_derived.tsv.gz").to_df()
    cohort = AnnData(rpkm.div(rpkm.sum(axis=1), axis=0) * 1e6)
    aml.pp.set_scale(cohort, "linear", unit="tpm")
    aml.tl.deconvolve(cohort, aml.datasets.hemlin9())
    reference = aml.Reference.from_adata(cohort)
    cpm = (tcga.to_df().div(tcga.X.sum(axis=1), axis=0) * 1e6).round(2)
    signature = aml.datasets.hemlin9().loc[reference.models["deconvolve"].signature.index]
    own = aml.tl.deconvolve(AnnData(cpm), signature, copy=True)
    for table in (cpm, cpm[:1]):
        new = reference.apply(AnnData(table), copy=True)
        close(new.obsm["fractions"], own.obsm["fractions"][: len(table)], 1e-8)
        assert new.obs["reference_distance"].isna().all()
    one = reference.apply(AnnData(cohort[:1].to_df()), copy=True)
    close(one.obsm["fractions"], cohort.obsm["fractions"][:1], 1e-8)


def test_aligning_brings_the_same_patients_rpkm_to_their_counts_results(reference, data):
    rpkm = aml.io.read(data / "target_aml/rpkm_30.tsv.gz")
    truth = reference.apply(aml.io.read(data / "target_aml/counts.tsv.gz")[rpkm.obs_names], copy=True)
    with pytest.warns(aml.DataWarning, match="align=True"):
        unaligned = reference.apply(rpkm, copy=True)
    assert "lsc17" not in unaligned.obs and unaligned.obs["lsca"].corr(truth.obs["lsca"]) > 0.9
    with pytest.raises(aml.InputError, match="needs 10"):
        reference.apply(rpkm[:9], align=True)
    reference.apply(rpkm, align=True)
    for name in ("lsc17", "plsc6", "aps", "state_x"):
        assert np.corrcoef(rpkm.obs[name], truth.obs[name])[0, 1] > 0.95
        close(rpkm.obs[name].mean(), truth.obs[name].mean(), 0.5 * truth.obs[name].std())
    assert rpkm.obs["out_of_range"].mean() < 0.2


def test_umis_are_not_placed_in_a_reference_of_reads(reference, data):
    pools = aml.io.read(data / "marrow_cells/pseudobulk_zeng_counts.tsv.gz").to_df()
    cells = AnnData(pools.groupby(lambda name: name.split("|")[0]).sum().astype(float))
    for unit in (None, "umi"):
        aml.pp.set_scale(cells, "counts", unit=unit)
        with pytest.warns(aml.DataWarning, match="seem to count UMIs") if unit else pytest.raises(aml.InputError):
            assert "lsc17" not in reference.apply(cells[:2], copy=True).obs
    aml.tl.score(cells, {"CD34": 1})
    own = aml.Reference.from_adata(cells).apply(cells[:1].copy(), key_added="new", copy=True)
    close(own.obs["new_score"], cells.obs["score"][:1], 1e-8)


def test_a_labs_own_ids_still_match_when_some_genes_are_missing_or_new():
    cohort = aml.datasets.simulate_cohort(12, 1000)
    mapping = {f"probe{i}": name for i, name in enumerate(cohort.var_names)}
    table = cohort.to_df().set_axis(list(mapping), axis=1)
    cohort = aml.pp.map_genes(AnnData(table), mapping=mapping, copy=True)
    aml.tl.score(cohort, {"SIM0001": 1, "SIM0002": -1})
    reference = aml.Reference.from_adata(cohort)
    for new in (table.iloc[:, :-1], table.iloc[:, :-1].assign(probe_new=5.0)):
        close(reference.apply(AnnData(new), copy=True).obs["score"], cohort.obs["score"], 0.01)
