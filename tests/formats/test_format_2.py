"""Files that the second release wrote, from simulated data."""

import anndata
import matplotlib.pyplot as plt
import pandas as pd
import pytest

import pyaml_states as aml
from pyaml_states.workflow.options import Options
from pyaml_states.workflow.predict import predict
from tests.formats.files import assert_holds, unpacked
from tests.helpers import OS, assert_same_results, bare, close

pytestmark = pytest.mark.filterwarnings("ignore::pyaml_states.DataWarning")
REFERENCES = [f"{study}_{kind}" for study in ("cohort", "series", "marrow") for kind in ("shared", "private")]
PLOTS = {
    "cohort": ["fractions", "fit_quality", "kaplan_meier", "added_value", "state_space", "potential", "lasso_path"],
    "series": ["trajectories", "potentials", "density", "predicted_survival"],
    "marrow": ["composition"],
    "treated": ["treated_paths"],
    "validation": ["calibration"],
    "run": ["kaplan_meier", "state_space", "score_heatmap"],
}


@pytest.fixture
def stored(tmp_path):
    return lambda name: unpacked(2, name, tmp_path)


@pytest.mark.parametrize("study", [*PLOTS, "cells"])
def test_results_open_whole_and_survive_saving(stored, study, tmp_path):
    raw = anndata.read_h5ad(stored(f"{study}_results"))
    aml.io.write(aml.io.read(stored(f"{study}_results")), tmp_path / "again.h5ad")
    adata = aml.io.read(tmp_path / "again.h5ad")
    if raw.n_vars:
        close(adata.X, raw.X)
    assert_holds({"obs": adata.obs, "var": adata.var}, {"obs": raw.obs, "var": raw.var})
    for slot in ("uns", "obsm", "varm"):
        # The scale's record may be migrated. That the results can be worked on shows that it says the same.
        expected = {name: item for name, item in getattr(raw, slot).items() if not name.startswith("expression_scale")}
        assert_holds(dict(getattr(adata, slot)), expected)
    for key in [key for key, call in raw.uns.items() if "table" in call]:
        assert len(aml.get.table(adata, key)) == len(raw.uns[key]["table"])


@pytest.mark.parametrize("study", PLOTS)
def test_results_can_be_plotted(stored, study):
    adata = anndata.read_h5ad(stored(f"{study}_results"))
    for name in PLOTS[study]:
        getattr(aml.pl, name)(adata)
        assert any(ax.has_data() for ax in plt.gcf().axes), name
        plt.close("all")


def test_results_can_be_worked_on(stored):
    adata = anndata.read_h5ad(stored("cohort_results"))
    aml.tl.score(adata, {"SIM0001": 1, "SIM0400": -2}, key_added="again")
    close(adata.obs["again"], adata.obs["genes"], 1e-12)
    aml.tl.score(adata, aml.get.table(adata, "lasso_cox"), key_added="retrained")
    close(adata.obs["retrained_cv"].dropna(), adata.obs["trained_cv"].dropna(), 1e-12)
    before = aml.get.table(adata, "concordance")["concordance"]
    close(aml.tl.concordance(adata, ["score", "genes"], **OS)["concordance"], before, 1e-12)
    assert adata.uns["pyaml_states"]["format_version"] == 3
    assert "state_space" in aml.Reference.from_adata(adata).models


@pytest.mark.parametrize("study", [*REFERENCES, "run_shared"])
def test_a_reference_gives_what_it_gave_also_once_saved_again(stored, study, tmp_path):
    expected = aml.io.read(stored(f"{study}_applied"))
    gave = {name for names in expected.uns["reference"]["slots"].values() for name in names}
    first = aml.Reference.load(stored(f"{study}_reference"))
    first.save(tmp_path / "again.h5ad")
    for reference in (first, aml.Reference.load(tmp_path / "again.h5ad")):
        assert reference.private == study.endswith("private")
        assert assert_same_results(reference.apply(bare(expected), copy=True), expected) == gave


@pytest.mark.parametrize("study", ["cohort", "series", "marrow", "run"])
def test_predict_takes_the_results(stored, study, tmp_path):
    expected = aml.io.read(stored(f"{study}_{'shared' if study == 'run' else 'private'}_applied"))
    aml.io.write(bare(expected), tmp_path / "new.h5ad")
    predict(stored(f"{study}_results"), tmp_path / "new.h5ad", tmp_path / "out", Options(), lambda *_: None)
    new = aml.io.read(tmp_path / "out/results.h5ad")
    # That run's shared file had rounded means, and histograms for GSVA.
    approximate = ["reference_distance", "gsva"] if study == "run" else []
    written = assert_same_results(new, expected, skip=["percentiles", *approximate])
    assert set(expected.uns["reference"]["slots"]["obs"]) <= written
    assert len(pd.read_csv(tmp_path / "out/samples.tsv", sep="\t", comment="#")) == new.n_obs
