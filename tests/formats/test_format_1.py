"""Files that the first release wrote, from simulated data."""

import anndata
import h5py
import pytest

import pyaml_states as aml
from pyaml_states._scale import record
from tests.formats.files import assert_holds, unpacked
from tests.helpers import OS, assert_same_results, bare, close

# The ν-SVR that wrote these files stopped up to 2e-8 from the exact optimum, which scores and percentiles magnify.
OLD_SOLVER = 1e-7


@pytest.fixture
def stored(tmp_path):
    return lambda name: unpacked(1, name, tmp_path)


@pytest.mark.parametrize("name", ["cohort_results", "series_results", "cells_results", "cohort_applied"])
def test_results_open_whole_and_survive_saving(stored, name, tmp_path):
    raw = anndata.read_h5ad(stored(name))
    aml.io.write(aml.io.read(stored(name)), tmp_path / "again.h5ad")
    adata = aml.io.read(tmp_path / "again.h5ad")
    close(adata.X, raw.X)
    assert_holds({"obs": adata.obs, "var": adata.var}, {"obs": raw.obs, "var": raw.var})
    # The scale's record is migrated, so it is compared by what it says.
    for scale in raw.uns.pop("expression_scale", {}).values():
        found = record.stored(adata, None)
        assert (found.scale, found.unit or "", found.declared) == (scale["scale"], scale["unit"], scale["declared"])
        close(found.library, raw.obsm["expression_scale"]["X:library"])
    for slot in ("uns", "obsm", "varm"):
        assert_holds(dict(getattr(adata, slot)), dict(getattr(raw, slot)))
    for key in [key for key, call in raw.uns.items() if "table" in call]:
        assert len(aml.get.table(adata, key)) == len(raw.uns[key]["table"])


@pytest.mark.filterwarnings("ignore:.*out of the reference's range")
@pytest.mark.parametrize("study", ["cohort", "series"])
def test_a_reference_gives_what_it_gave(stored, study):
    expected = aml.io.read(stored(f"{study}_applied"))
    with pytest.warns(aml.DataWarning, match="can be rebuilt"):
        reference = aml.Reference.load(stored(f"{study}_reference"))
    written = assert_same_results(reference.apply(bare(expected), copy=True), expected, OLD_SOLVER)
    gave = {name for names in expected.uns["reference"]["slots"].values() for name in names}
    assert gave - written <= {"fractions_low", "fractions_high"}  # these intervals covered too seldom to be given


def test_saving_a_reference_writes_the_safe_form(stored, tmp_path):
    expected = aml.io.read(stored("cohort_applied"))
    with pytest.warns(aml.DataWarning, match="can be rebuilt"):
        reference = aml.Reference.load(stored("cohort_reference"))
    with pytest.warns(aml.DataWarning, match="leaves out 'state_space'"):
        reference.save(tmp_path / "safe.h5ad")
    shapes = []
    with h5py.File(tmp_path / "safe.h5ad") as file:
        file.visititems(lambda _, item: shapes.append(getattr(item, "shape", None) or ()))
    assert not any(48 in shape for shape in shapes)
    new = aml.Reference.load(tmp_path / "safe.h5ad").apply(bare(expected), copy=True)
    del new.obsm["percentiles"], new.obs["reference_distance"]
    new.uns["reference"]["slots"] = {"obs": list(new.obs), "obsm": list(new.obsm)}
    assert {"fractions", "score", "trained", "ccc"} <= assert_same_results(new, expected, OLD_SOLVER)
    assert "rxa_gsp" not in new.obs


def test_a_reference_can_be_kept_whole_as_private(stored, tmp_path):
    expected = aml.io.read(stored("cohort_applied"))
    aml.Reference.load(stored("cohort_reference"), private=True).save(tmp_path / "own.h5ad")
    new = aml.Reference.load(tmp_path / "own.h5ad").apply(bare(expected), copy=True)
    assert {"state_label", "fec"} <= assert_same_results(new, expected, OLD_SOLVER)


def test_results_can_be_frozen_and_worked_on(stored):
    adata = aml.io.read(stored("cohort_results"))
    new = aml.Reference.from_adata(adata, private=True).apply(bare(adata), copy=True)
    assert {"fractions", "trained", "state_label", "fec", "gsva", "rxa_gsp", "ccc"} <= assert_same_results(
        new, adata, OLD_SOLVER
    )
    close(aml.get.fec_by_gene(adata, adata.obs_names[40]).sum(), adata.obs["fec"].iloc[40], rtol=1e-9)
    aml.tl.score(adata, aml.get.table(adata, "lasso_cox"), key_added="again")
    close(adata.obs["again_cv"].dropna(), adata.obs["trained_cv"], 1e-12)
    with pytest.warns(aml.DataWarning, match="cross-validated"):
        aml.tl.concordance(adata, "trained", **OS)


def test_a_series_can_be_frozen(stored):
    mice = aml.io.read(stored("series_results"))
    first = mice[(mice.obs["month"] == 0) & (mice.obs["group"] == "induced")]
    new = aml.Reference.from_adata(mice, private=True).apply(mice[first.obs_names], key_added="new", copy=True)
    close(new.obs["new_time_to_leukemia"], first.obs["time_to_leukemia"], 1e-8)
