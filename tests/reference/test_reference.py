import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

import pyaml_states as aml
from tests.helpers import close


def bare(adata):
    return AnnData(adata.to_df())


def assert_same_results(new, cohort, atol=1e-8):
    slots = new.uns["reference"]["slots"]
    for name in set(slots["obs"]) & set(cohort.obs):
        if new.obs[name].dtype == "category":
            assert new.obs[name].tolist() == cohort.obs[name].tolist(), name
        else:
            close(new.obs[name], cohort.obs[name], atol, 1e-12)
    for name in set(slots["obsm"]) & set(cohort.obsm):
        close(new.obsm[name], cohort.obsm[name], atol, 1e-12)
    return set(slots["obs"]) | set(slots["obsm"])


def test_one_sample_at_a_time_gives_the_cohorts_results(analysed, tmp_path):
    reference = aml.Reference.from_adata(analysed)
    reference.save(tmp_path / "r.h5ad")
    for own, rows in ((reference, range(0, 64, 9)), (aml.Reference.load(tmp_path / "r.h5ad"), range(64))):
        for i in rows:
            new = own.apply(bare(analysed[i]), copy=True)
            written = assert_same_results(new, analysed[i])
            assert not new.obs["out_of_range"].any()
    assert {
        "fractions",
        "fractions_low",
        "fractions_p",
        "score_group",
        "genes",
        "state_label",
        "fec",
        "faime",
        "gsva",
        "ssgsea",
        "rxa_gsp",
        "ccc",
    } <= written


def test_gene_order_extra_genes_and_cpm_change_nothing(analysed):
    reference, table = aml.Reference.from_adata(analysed), analysed[:5].to_df()
    assert_same_results(reference.apply(AnnData(table.assign(extra=1e6).iloc[:, ::-1]), copy=True), analysed[:5])
    cpm = AnnData(table.div(table.sum(axis=1), axis=0) * 1e6)
    aml.pp.set_scale(cpm, "linear", unit="cpm")
    close(reference.apply(cpm, copy=True).obsm["fractions"], analysed.obsm["fractions"][:5], 1e-8)


def test_the_file_holds_nothing_of_any_patient(analysed, tmp_path):
    aml.Reference.from_adata(analysed).save(tmp_path / "r.h5ad")
    raw = (tmp_path / "r.h5ad").read_bytes()
    assert not any(text in raw for text in (b"simulated_0", b"healthy", b"female", b"os_months"))
    shapes = {}
    with h5py.File(tmp_path / "r.h5ad") as file:
        file.visititems(lambda name, item: shapes.update({name: getattr(item, "shape", None) or ()}))
        assert [name.split("/")[-1] for name, shape in shapes.items() if 64 in shape] == ["distributions"]
        assert (np.diff(file["uns/frozen_reference/parts/gsva/distributions"], axis=0) >= 0).all()


def test_samples_unlike_the_reference(analysed):
    reference, table = aml.Reference.from_adata(analysed), analysed[:3].to_df()
    rate = table / analysed.var["length"]
    with pytest.raises(aml.InputError, match="reference's unit"):
        reference.apply(AnnData(rate.div(rate.sum(axis=1), axis=0) * 1e6))
    with pytest.raises(aml.InputError, match="Only 900 of the 1000"):
        reference.apply(AnnData(table.iloc[:, :900]))
    with pytest.warns(aml.DataWarning, match="lacks 5 of"):
        assert reference.apply(AnnData(table.iloc[:, :995]), copy=True).obs["out_of_range"].all()
    table.iloc[0], table.iloc[1] = np.random.default_rng(0).permutation(table.iloc[0].to_numpy()), 0
    with pytest.warns(aml.DataWarning, match="unlike any"):
        new = reference.apply(AnnData(table), copy=True)
    assert (
        new.obs["out_of_range"].tolist() == [True, True, False]
        and new.obs.iloc[1][["score", "state_x", "fec"]].isna().all()
    )
    assert not reference.apply(bare(aml.datasets.simulate_cohort(60, 1000, rng=9)), copy=True).obs["out_of_range"].any()


def test_times_stand_alone_unless_history_is_asked_for():
    mice = aml.datasets.simulate_mice(12, 5, n_genes=1000)
    aml.tl.state_space(mice, "group", control="control", subject="mouse", n_folds=0)
    aml.tl.fit_dynamics(mice, subject="mouse", timepoint="month")
    aml.tl.time_to_leukemia(mice)
    reference, ill = aml.Reference.from_adata(mice), mice[mice.obs["group"] == "induced"]
    new = AnnData(ill.to_df(), ill.obs[["mouse", "month"]])
    assert "time_to_leukemia_high" in assert_same_results(reference.apply(new, history=True, copy=True), ill)
    first = (ill.obs["month"] == 0).to_numpy()
    assert_same_results(reference.apply(new, copy=True)[first], ill[first])


def test_newer_and_foreign_files_are_refused(analysed, tmp_path):
    aml.Reference.from_adata(analysed).save(tmp_path / "r.h5ad")
    file = anndata.read_h5ad(tmp_path / "r.h5ad")
    file.uns["pyaml_states"]["format_version"] = 2
    aml.io.write(file, tmp_path / "r.h5ad")
    with pytest.raises(aml.InputError, match="newer"):
        aml.Reference.load(tmp_path / "r.h5ad")
    aml.io.write(analysed, tmp_path / "r.h5ad")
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
    with pytest.raises(aml.InputError, match="at least 10 samples"):
        aml.Reference.from_adata(aml.tl.score(aml.datasets.simulate_cohort(2), {"SIM0001": 1}, copy=True))


def test_other_lineages_are_out_of_range_and_new_donors_are_not(data):
    cells = aml.datasets.corces2016()
    like, new = cells.obs["group"].isin(["progenitor", "leukemic"]), cells.obs["donor"].isin(["SU654", "SU353"])
    cohort = cells[like & ~new].copy()
    aml.tl.score(cohort, "lsc17")
    reference = aml.Reference.from_adata(cohort)
    assert not reference.apply(cells[like & new], copy=True).obs["out_of_range"].any()
    with pytest.warns(aml.DataWarning, match="unlike any"):
        assert reference.apply(cells[cells.obs["cell_type"] == "Ery"], copy=True).obs["out_of_range"].all()
