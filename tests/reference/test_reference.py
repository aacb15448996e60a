import anndata
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

import pyaml_states as aml
from tests.helpers import assert_same_results, bare, close

pytestmark = pytest.mark.filterwarnings("ignore:The reference leaves out")


def test_one_sample_at_a_time_gives_the_cohorts_results(analysed, tmp_path):
    reference = aml.Reference.from_adata(analysed, private=True)
    reference.save(tmp_path / "r.h5ad")
    for own, rows in ((reference, range(0, 64, 9)), (aml.Reference.load(tmp_path / "r.h5ad"), range(0, 64, 5))):
        for i in rows:
            new = own.apply(bare(analysed[i]), copy=True)
            written = assert_same_results(new, analysed[i])
            assert not new.obs["out_of_range"].any()
    assert {
        "fractions",
        "fractions_p",
        "score_group",
        "genes",
        "state_label",
        "faime",
        "gsva",
        "ssgsea",
        "rxa_gsp",
        "ccc",
    } <= written


def test_gene_order_extra_genes_and_cpm_change_nothing(analysed):
    reference, table = aml.Reference.from_adata(analysed, private=True), analysed[:5].to_df()
    assert_same_results(reference.apply(AnnData(table.assign(extra=1e6).iloc[:, ::-1]), copy=True), analysed[:5])
    cpm = AnnData(table.div(table.sum(axis=1), axis=0) * 1e6)
    aml.pp.set_scale(cpm, "linear", unit="cpm")
    close(reference.apply(cpm, copy=True).obsm["fractions"], analysed.obsm["fractions"][:5], 1e-8)


def test_a_private_reference_is_exact_and_says_what_it_is(analysed, tmp_path):
    aml.Reference.from_adata(analysed, private=True).save(tmp_path / "r.h5ad")
    reference = aml.Reference.load(tmp_path / "r.h5ad")
    assert reference.private and repr(reference).startswith("Private")
    assert "Do not share" in anndata.read_h5ad(tmp_path / "r.h5ad").uns["pyaml_states"]["private"]
    assert {"gsva", "fec"} <= assert_same_results(reference.apply(bare(analysed), copy=True), analysed)


def test_results_of_the_cohorts_own_are_never_overwritten(analysed):
    reference = aml.Reference.from_adata(analysed, private=True)
    before = analysed.obs.copy()
    with pytest.raises(aml.InputError, match="would overwrite the result of"):
        reference.apply(analysed)
    pd.testing.assert_frame_equal(analysed.obs, before)
    reference.apply(analysed, key_added="other")
    close(analysed.obs["other_state_x"], before["state_x"], 1e-8)


def test_a_score_on_an_array_and_with_any_name(tmp_path):
    adata = aml.datasets.simulate_cohort(40, 1000)
    aml.tl.state_space(adata, "group", control="healthy", n_folds=0)
    aml.tl.score(adata, {"X_state_1": -1}, use="X_state", key_added="my_fec")
    aml.Reference.from_adata(adata).save(tmp_path / "r.h5ad")
    new = aml.Reference.load(tmp_path / "r.h5ad").apply(bare(adata), copy=True)
    close(new.obs["my_fec"], -new.obs["state_x"], 1e-8)
    assert (new.obsm["percentiles"]["my_fec"] - 100 * (adata.obs["my_fec"].rank() - 1) / 39).abs().median() < 10


def test_samples_unlike_the_reference(analysed):
    reference, table = aml.Reference.from_adata(analysed), analysed[:3].to_df()
    rate = table / analysed.var["length"]
    with pytest.warns(aml.DataWarning, match="since the result depends on the unit.*reference's unit"):
        assert "genes" not in reference.apply(AnnData(rate.div(rate.sum(axis=1), axis=0) * 1e6), copy=True).obs
    table.iloc[0], table.iloc[1] = np.random.default_rng(0).permutation(table.iloc[0].to_numpy()), 0
    with pytest.warns(aml.DataWarning, match="unlike any"):
        new = reference.apply(AnnData(table), copy=True)
    assert (
        new.obs["out_of_range"].tolist() == [True, True, False] and new.obs.iloc[1][["score", "state_x"]].isna().all()
    )
    assert not reference.apply(bare(aml.datasets.simulate_cohort(60, 1000, rng=9)), copy=True).obs["out_of_range"].any()


def test_times_stand_alone_unless_history_is_asked_for():
    mice = aml.datasets.simulate_mice(12, 5, n_genes=1000)
    aml.tl.state_space(mice, "group", control="control", subject="mouse", n_folds=0)
    aml.tl.fit_dynamics(mice, subject="mouse", timepoint="month")
    aml.tl.time_to_leukemia(mice)
    reference, ill = aml.Reference.from_adata(mice, private=True), mice[mice.obs["group"] == "induced"]
    new = AnnData(ill.to_df(), ill.obs[["mouse", "month", "group"]])
    assert "time_to_leukemia_high" in assert_same_results(reference.apply(new, history=True, copy=True), ill)
    first = (ill.obs["month"] == 0).to_numpy()
    assert_same_results(reference.apply(new, copy=True)[first], ill[first])


def test_newer_and_foreign_files_are_refused(analysed, tmp_path):
    aml.Reference.from_adata(analysed).save(tmp_path / "r.h5ad")
    file = anndata.read_h5ad(tmp_path / "r.h5ad")
    file.uns["pyaml_states"]["format_version"] = 4
    aml.io.write(file, tmp_path / "r.h5ad")
    with pytest.raises(aml.InputError, match="newer"):
        aml.Reference.load(tmp_path / "r.h5ad")
    aml.io.write(bare(analysed), tmp_path / "r.h5ad")
    with pytest.raises(aml.InputError, match="not a reference"):
        aml.Reference.load(tmp_path / "r.h5ad")


def test_raw_ensembl_counts_against_a_mapped_cohort(data):
    raw = aml.io.read(data / "tcga_laml/tcga20_htseq_counts.tsv.gz")
    cohort = aml.pp.map_genes(raw, copy=True)
    aml.tl.deconvolve(cohort, aml.datasets.hemlin9())
    aml.tl.score(cohort, "lsca")
    aml.tl.faime(cohort, aml.datasets.hallmark())
    reference = aml.Reference.from_adata(cohort)
    for names in (raw.var_names, raw.var_names.str.replace(r"\.\d+", ".99", regex=True)):
        assert_same_results(
            reference.apply(AnnData(pd.DataFrame(raw.X[:1], raw.obs_names[:1], names)), copy=True), cohort[:1]
        )


def test_a_cohort_whose_profiles_it_would_show_is_refused():
    with pytest.raises(aml.InputError, match="at least 10 patients"):
        aml.Reference.from_adata(aml.tl.score(aml.datasets.simulate_cohort(2), {"SIM0001": 1}, copy=True))


def test_other_lineages_are_out_of_range_and_new_donors_are_not(data):
    cells = aml.datasets.corces2016()
    like, new = cells.obs["group"].isin(["progenitor", "leukemic"]), cells.obs["donor"].isin(["SU654", "SU353"])
    cohort = cells[like & ~new].copy()
    aml.tl.score(cohort, "lsc17")
    reference = aml.Reference.from_adata(cohort, subject="donor")
    assert not reference.apply(cells[like & new], copy=True).obs["out_of_range"].any()
    with pytest.warns(aml.DataWarning, match="unlike any"):
        assert reference.apply(cells[cells.obs["cell_type"] == "Ery"], copy=True).obs["out_of_range"].all()


@pytest.mark.parametrize("n", [3, 4, 6])
def test_new_samples_of_the_same_kind_lie_within_a_small_cohorts_range(n):
    adata = aml.datasets.simulate_cohort(60)
    adata = adata[adata.obs["group"] == "healthy"].copy()
    cohort = aml.tl.score(adata[:n].copy(), {"SIM0001": 1}, copy=True)
    new = aml.Reference.from_adata(cohort, private=True).apply(adata[n:], copy=True)
    assert new.obs["reference_distance"].max() < 1


def test_drift_with_deaths_and_dosing_is_frozen(tmp_path):
    mice = aml.datasets.simulate_mice(12, 5, n_genes=1000)
    aml.tl.state_space(mice, "group", control="control", subject="mouse", n_folds=0)
    mice.obs["end"] = 12.5
    mice.obs["died"] = mice.obs.groupby("mouse", observed=True)["true_x"].transform("last") > 0.9
    options = {"model": "drift", "time": "end", "event": "died", "dosing": {"induced": (2, 4)}}
    aml.tl.fit_dynamics(mice, subject="mouse", timepoint="month", **options)
    ill = mice[mice.obs["mouse"].isin(["induced_001", "induced_002"])].copy()
    aml.tl.time_to_leukemia(ill)
    aml.Reference.from_adata(mice, private=True).save(tmp_path / "reference.h5ad")
    new = AnnData(ill.to_df(), ill.obs[["mouse", "month", "group"]])
    applied = aml.Reference.load(tmp_path / "reference.h5ad").apply(new, history=True, copy=True)
    assert "time_to_leukemia_high" in assert_same_results(applied, ill)
