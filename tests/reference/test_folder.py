"""``predict`` on the folder of a lab's own run, as real processes."""

import subprocess
import sys

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from bs4 import BeautifulSoup

import pyaml_states as aml
from tests.helpers import assert_same_results, close, tsv

pytestmark = pytest.mark.filterwarnings("ignore::pyaml_states.DataWarning")
EVERY_METHOD = {"state_x", "state_label", "fec", "surprisal_barcode", "faime", "gsva"}


def command(folder, words, fails=False):
    done = subprocess.run(
        [sys.executable, "-m", "pyaml_states", *words.split()], cwd=folder, capture_output=True, text=True, check=False
    )
    assert done.returncode == int(fails), done.stdout + done.stderr
    return done.stdout + done.stderr


def write(adata, path, columns=()):
    adata.to_df().T.astype(int).to_csv(path.with_suffix(".tsv"), sep="\t")
    adata.obs[list(columns)].rename_axis("sample").to_csv(path.with_suffix(".csv"))


def text(path):
    page = BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")
    for hidden in page.select('script, style, [data-if=""]'):
        hidden.decompose()
    return " ".join(page.get_text(" ").split())


def given(path):
    new = anndata.read_h5ad(path / "results.h5ad")
    tables = {name for name, table in new.obsm.items() if np.isfinite(np.asarray(table, float)).any()}
    return new, {*new.obs.dropna(axis=1), *tables}


@pytest.fixture(scope="module")
def cells(data, tmp_path_factory):
    """A default run on GSE74246 without one patient."""
    folder = tmp_path_factory.mktemp("cells")
    every = aml.datasets.corces2016()
    every = every[every.obs["group"].isin(["progenitor", "leukemic"])]
    held_out = every.obs["donor"] == "SU654"
    write(every[~held_out], folder / "cohort", ["group", "donor"])
    write(every[held_out], folder / "new")
    said = command(
        folder, "run cohort.tsv --clinical cohort.csv --group group --control progenitor --healthy --out lab"
    )
    assert "pyaml-states predict lab NEW_SAMPLES" in said.splitlines()[-2]
    return folder


def test_a_new_patient_gets_every_method_and_nothing_of_the_cohorts_patients(cells):
    said = command(cells, "predict lab new.tsv --out new")
    new, names = given(cells / "new")
    assert EVERY_METHOD | {"composition", "lsca", "lsc17"} <= names and "private" not in said
    cohort = anndata.read_h5ad(cells / "lab/results.h5ad")
    for path in (cells / "new").iterdir():
        content = path.read_bytes()
        assert not any(name.encode() in content for name in cohort.obs_names), path
    numbers = []
    with h5py.File(cells / "new/results.h5ad") as file:
        file.visititems(lambda _, item: numbers.append(np.ravel(item)) if getattr(item, "dtype", "") == "f8" else None)
    exact = aml.Reference.load(cells / "lab")
    own = np.r_[cohort.obs[["state_x", "fec", "lsca", "lsc17"]].to_numpy().ravel(), exact.genes["mean"]]
    assert not np.isin(np.concatenate(numbers), own[own != 0]).any()
    assert (new.obsm["percentiles"] % 1 == 0).all(axis=None)
    for name, points in exact.summaries.items():
        within_bounds = points["value"][~points["value"].isin([0, 1])]
        assert not np.isin(within_bounds, cohort.obs[name].abs()).any()
    page = BeautifulSoup((cells / "new/report.html").read_text(encoding="utf-8"), "html.parser")
    links = [cells / "new" / link["href"] for link in page.select("#card-files a")]
    assert sorted(links) == sorted((cells / "new").glob("card_*.html")) and len(links) == new.n_obs
    for path in (cells / "new/report.html", links[0]):
        assert f"lab (cohort.tsv): {cohort.n_obs} samples of {cohort.obs['donor'].nunique()} subjects" in text(path)


def test_the_folder_gives_the_cohort_its_own_results(cells):
    command(cells, "predict lab/results.h5ad cohort.tsv --out again")
    cohort = anndata.read_h5ad(cells / "lab/results.h5ad")
    # The cohort's controls were given no risk scores.
    ill = (cohort.obs["group"] == "leukemic").to_numpy()
    again = given(cells / "again")[0]
    scores = [name for name in cohort.obs if cohort.obs[name][~ill].isna().all()]
    assert assert_same_results(again, cohort, skip=scores) >= EVERY_METHOD
    assert assert_same_results(again[ill], cohort[ill]) >= {"lsca", "lsc17"}
    one = AnnData(tsv(cells / "cohort.tsv").T[ill][:1].astype(float))
    assert_same_results(aml.Reference.load(cells / "lab").apply(one, copy=True), cohort[ill][:1])


def test_the_shared_file_keeps_the_axis(cells):
    samples = AnnData(pd.concat([tsv(cells / f"{name}.tsv").T for name in ("cohort", "new")]).astype(float))
    exact, shared = (
        aml.Reference.load(cells / name).apply(samples, copy=True) for name in ("lab", "lab/reference.h5ad")
    )
    optimism = anndata.read_h5ad(cells / "lab/results.h5ad").obs.get("state_optimism", 0)
    whole = exact.obs["state_x"].add(optimism, fill_value=0)
    assert shared.obs["state_x"].corr(whole) > 0.99
    close(shared.obs[["lsca", "lsc17", "aps"]], exact.obs[["lsca", "lsc17", "aps"]], 1e-8)


def test_a_sample_in_another_unit_gets_what_does_not_depend_on_it(cells, data):
    rpkm = tsv(data / "tcga_laml/tcga20_rpkm_derived.tsv.gz").iloc[:, :1]
    (rpkm / rpkm.sum() * 1e6).to_csv(cells / "tpm.tsv", sep="\t")
    assert "depends on the unit" in command(cells, "predict lab tpm.tsv --out tpm")
    new, names = given(cells / "tpm")
    alone = aml.tl.composition(aml.io.read(cells / "tpm.tsv"), copy=True)
    close(new.obsm["composition"], alone.obsm["composition"], 1e-8)
    assert "lsca" in names and not names & {"lsc17", "state_x", "fec", "faime"}
    card = text(cells / "tpm/report.html")
    assert "in another unit than the cohort" in card and "risk half" not in card


def test_a_folder_is_no_place_for_predictions_and_predictions_are_no_reference(cells):
    assert "holds a cohort's results" in command(cells, "predict lab new.tsv --out lab --overwrite", fails=True)
    with pytest.raises(aml.InputError, match="has no results.h5ad"):
        aml.Reference.load(cells)
    aml.io.write(aml.Reference.load(cells / "lab").apply(aml.io.read(cells / "new.tsv"), copy=True), cells / "a.h5ad")
    with pytest.raises(aml.InputError, match="holds no fitted model"):
        aml.Reference.load(cells / "a.h5ad")


def test_a_new_mouse_gets_every_method_and_its_time(tmp_path):
    mice = aml.datasets.simulate_mice(12, 6, n_genes=1000, rng=2)
    held_out = mice.obs["mouse"] == "induced_001"
    write(mice[~held_out], tmp_path / "mice", ["group", "mouse", "month"])
    write(mice[held_out][:3], tmp_path / "new")
    sets = aml.datasets.simulate_gene_sets(20, 1000)
    (tmp_path / "sets.gmt").write_text("".join("\t".join([key, "", *genes]) + "\n" for key, genes in sets.items()))
    design = "--group group --control control --subject mouse --timepoint month --gene-sets sets.gmt"
    command(tmp_path, f"run mice.tsv --clinical mice.csv {design} --out lab")
    command(tmp_path, "predict lab new.tsv --out new")
    assert EVERY_METHOD | {"time_to_leukemia"} <= given(tmp_path / "new")[1]
    assert {"state_space", "time_to_leukemia"} <= set(aml.Reference.load(tmp_path / "lab/reference.h5ad").models)


def test_a_marker_gets_its_landmark_and_time(tmp_path):
    series = aml.datasets.simulate_time_series(12).obs[["subject", "time", "x"]]
    series.to_csv(tmp_path / "series.csv", index=False)
    series[series["time"] == 0].to_csv(tmp_path / "first.csv", index=False)
    series[:3].to_csv(tmp_path / "one.csv", index=False)
    command(tmp_path, "run series.csv --state x --disease-side high --subject subject --timepoint time --out lab")
    command(tmp_path, "predict lab first.csv --out first")
    cohort = anndata.read_h5ad(tmp_path / "lab/results.h5ad")
    written = assert_same_results(given(tmp_path / "first")[0], cohort[cohort.obs["time"] == 0])
    assert {"state_label", "time_to_leukemia"} <= written
    command(tmp_path, "predict lab one.csv --out one")
    assert "Time to leukaemia" in text(next((tmp_path / "one").glob("card_3_*.html")))
    series.drop(columns="x").to_csv(tmp_path / "none.csv", index=False)
    assert "on the marker 'x'" in command(tmp_path, "predict lab none.csv --out none", fails=True)


def test_cards_withhold_a_place_from_another_laboratorys_adults(target, tcga, data, tmp_path):
    cohort = aml.pp.map_genes(target[np.arange(189) != 160], copy=True)
    cohort.obs = tsv(data / "target_aml/samples.tsv").loc[cohort.obs_names, ["os_days", "os_event"]]
    aml.tl.score(cohort, "lsc17")
    aml.tl.survival_model(cohort, "lsc17", time="os_days", event="os_event")
    aml.io.write(cohort, tmp_path / "children.h5ad")
    distance = aml.Reference.load(tmp_path / "children.h5ad").apply(tcga, copy=True).obs["reference_distance"]
    assert distance.min() < 1 < distance.max()
    adults = tcga[[distance.idxmin(), distance.idxmax()]]
    for name, sample in {"child": target[160:161], "near": adults[:1], "far": adults[1:]}.items():
        write(sample, tmp_path / name)
        command(tmp_path, f"predict children.h5ad {name}.tsv --out {name}")
        card = BeautifulSoup((tmp_path / name / "report.html").read_text(encoding="utf-8"), "html.parser")
        chances = [value["data-given"] for value in card.select(".survival [data-given]")]
        places = [place["data-if"] for place in card.select(".place")]
        assert chances and places and all(bool(own) == (name == "child") for own in chances + places)
        assert tsv(tmp_path / name / "samples.tsv")["percentiles_reliable"].tolist() == [name == "child"]
    assert "sequenced and counted as the cohort’s were" in text(tmp_path / "child/report.html")
    assert "less like the cohort" in text(tmp_path / "near/report.html")
