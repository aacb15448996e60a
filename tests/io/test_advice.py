"""Each refusal's advice is followed, and must then give the table that was meant. All values are simulated."""

import glob
import gzip
import shutil
import tarfile

import anndata
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import pyaml_states as aml
from pyaml_states.cli import app
from pyaml_states.io._weights import read_weights
from pyaml_states.workflow import load
from tests.helpers import close, matrix, plain_r
from tests.io.test_samples import COUNTS, CPM, FPKM, P, T
from tests.io.test_sources import zipped
from tests.io.test_tables import saved

pytestmark = pytest.mark.filterwarnings("ignore::pyaml_states.DataWarning")
SMALL = pd.DataFrame({"p": [1234, 0, 7], "q": [2, 3, 9]}, pd.Index(["KIT", "WT1", "MPO"], name="gene"))
CSV = SMALL.to_csv()
LONG = SMALL.reset_index().melt("gene", var_name="sample", value_name="n")
SAMPLES = {"samples": list(COUNTS)}


def refused(advice):
    return pytest.raises(aml.InputError, match=advice)


def assert_holds(adata, table=SMALL):
    assert (adata.var_names.tolist(), adata.obs_names.tolist()) == (table.index.tolist(), table.columns.tolist())
    close(adata.X.T, table, 1e-9)


@pytest.fixture
def command(monkeypatch, tmp_path):
    """The cohort that ``run`` gets from these words. The analysis is left out."""
    cohorts = []

    def read_only(expression, out, options, *_, **__):
        cohorts.append((load.read_cohort if options.gene_map else load.read_samples)(expression, options))
        return []

    def command(path, *words):
        result = CliRunner().invoke(app, ["run", str(path), "--out", str(tmp_path / "out"), *map(str, words)])
        assert result.exit_code == 0, result.output
        return cohorts.pop()

    monkeypatch.setattr("pyaml_states.workflow.run.run", read_only)
    return command


@pytest.fixture
def follow(command):
    """Checks that the refusal names each option in both spellings, and reads the file with each."""

    def follow(path, cause, options, given=None):
        with refused(cause) as refusal:
            aml.io.read(path, **given or {})
        words = []
        for name, value in ((given or {}) | options).items():
            flag = "--" + name.replace("_", "-")
            assert name not in options or (name in str(refusal.value) and f"({flag}" in str(refusal.value))
            words += [flag] if value is True else [flag, ",".join(value) if isinstance(value, list) else value]
        return aml.io.read(path, **(given or {}), **options), command(path, *words)

    return follow


def soft(platforms):
    return "".join(
        f"^SAMPLE = {name}\n!Sample_platform_id = {platform}\n!sample_table_begin\nID_REF\tVALUE\n"
        + SMALL[name].to_csv(sep="\t", header=False)
        + "!sample_table_end\n"
        for name, platform in zip(SMALL, platforms, strict=True)
    )


OPTIONS = {  # the cause: a file, the advice, and the table that it holds
    "a fraction or a number in the thousands": (
        CSV.replace(",", ";").replace("1234", "1.234"),
        {"decimal": ","},
        SMALL,
    ),
    "may be a fraction": (CSV.replace(",", "\t").replace("1234", "1,234"), {"decimal": "."}, SMALL),
    "looks transposed": (SMALL.T.to_csv(), {"transpose": True}, SMALL),
    "rows are genes": (COUNTS.rename_axis("patient").to_csv(), SAMPLES, COUNTS),
    "results of a test": (
        pd.DataFrame({"mean": COUNTS["u1"], "stat": T, "pvalue": P}).to_csv(),
        {"samples": ["mean"]},
        COUNTS["u1"].to_frame("mean"),
    ),
    "no column of numbers": (
        CSV.replace("p,q", "start,end"),
        {"samples": ["start", "end"]},
        SMALL.set_axis(["start", "end"], axis=1),
    ),
    "can be computed from": (CPM.join(FPKM.add_suffix("x")).to_csv(), SAMPLES, CPM),
    "another kind of number": (
        COUNTS.join(np.sqrt(CPM.add(CPM.mean(axis=1), axis=0)).add_suffix("_reg")).to_csv(),
        SAMPLES,
        COUNTS,
    ),
    "several units": (COUNTS.assign(a_TPM=CPM["u1"], b_count=COUNTS["u2"] * 2).to_csv(), SAMPLES, COUNTS),
    "named by a unit": (SMALL.assign(count=[5, 1, 8]).to_csv(), {"samples": ["p", "q"]}, SMALL),
    "several platforms": (soft(["GPL1", "GPL2"]), {"samples": ["q"]}, SMALL[["q"]]),
}


@pytest.mark.parametrize("cause", OPTIONS)
def test_an_option_for_a_table(tmp_path, follow, cause):
    text, options, table = OPTIONS[cause]
    for adata in follow(saved(tmp_path, text), cause, options):
        assert_holds(adata, table)


GCT = "#1.2\n3\t2\n" + SMALL.assign(Description="x")[["Description", "p", "q"]].to_csv(sep="\t")
EDITS = {  # the advice: a file, and the same file once that is done
    "Add a row of sample names": (CSV.partition("\n")[2], CSV),
    "name it 'id'": ("n,p,q\n11,1234,2\n12,0,3\n13,7,9\n", "id,p,q\n11,1234,2\n12,0,3\n13,7,9\n"),
    "Add the genes' names as its first column": (
        "k,p,q\nA,1234,2\nA,0,3\nA,7,9\n",
        "gene,k,p,q\nKIT,A,1234,2\nWT1,A,0,3\nMPO,A,7,9\n",
    ),
    "Give each its own name": (CSV.replace("p,q", "p,p"), CSV),
    "numbers but no name": (CSV.replace("p,q", "p,"), CSV),
    "Correct or empty that cell": (CSV.replace("7", "7?"), CSV),
    "mixes decimal points.*Use one": (
        "gene\tp\tq\nKIT\t1234.0\t2,0\nWT1\t0\t3\nMPO\t7\t9\n",
        CSV.replace(",2\n", ",2.0\n"),
    ),
    "hold the separator without quotation marks": (
        "gene,about,p,q\nKIT,x,1234,2\nWT1,y,0,3\nMPO,z, too,7,9\n",
        'gene,about,p,q\nKIT,x,1234,2\nWT1,y,0,3\nMPO,"z, too",7,9\n',
    ),
    "quotation mark left open": (CSV.replace("MPO", '"MPO'), CSV),
    "one column of values.*Keep one": (LONG.assign(m=LONG["n"] + 0.5).to_csv(index=False), LONG.to_csv(index=False)),
    "Save it with a row per gene": (pd.concat([LONG, LONG]).to_csv(index=False), CSV),
    "must give the numbers of genes and samples": (GCT.replace("3\t2", "genes", 1), GCT),
    "announces 3 genes.*cut short": (GCT.rpartition("MPO")[0], GCT),
    "cut short. Download it again": (soft(["GPL1"] * 2)[:-12], soft(["GPL1"] * 2)),
    "Download or copy it again": (gzip.compress(CSV.encode())[:-9], gzip.compress(CSV.encode())),
    "Decompress it first": (gzip.compress(gzip.compress(gzip.compress(gzip.compress(CSV.encode())))), CSV),
    "not a text table.*Save it as": (b"\0\1\2", CSV),
    "not a whole workbook.*Save it again": (b"PK\x03\x04 and no more", CSV),
}


@pytest.mark.parametrize("advice", EDITS)
def test_an_edit_of_a_table(tmp_path, advice):
    before, after = EDITS[advice]
    with refused(advice):
        aml.io.read(saved(tmp_path, before))
    close(aml.io.read(saved(tmp_path, after)).X.T, SMALL)


def test_transposing(tmp_path, command):
    with refused("Leave out transpose"):
        aml.io.read(saved(tmp_path, CSV), transpose=True)
    assert_holds(command(tmp_path / "table.txt"))
    by_sample = SMALL.T.assign(arm="A").set_index("arm")
    with refused("add the samples' names, and pass transpose"):
        aml.io.read(saved(tmp_path, by_sample.to_csv()))
    assert_holds(command(saved(tmp_path, by_sample.reset_index().set_axis(["p", "q"]).to_csv()), "--transpose"))
    turned = anndata.AnnData(COUNTS.set_axis([f"ENSG{i:011}" for i in range(len(COUNTS))]).astype(float))
    with refused("use adata.T"):
        aml.pp.map_genes(turned)
    assert aml.pp.map_genes(turned.T, copy=True).obs_names.tolist() == list(COUNTS)


def test_a_pattern_and_other_formats(tmp_path):
    saved(tmp_path, CSV, "a.csv")
    with refused(r"sorted\(glob.glob\(pattern\)\)"):
        aml.io.read(tmp_path / "*.csv")
    assert_holds(aml.io.read(sorted(glob.glob(f"{tmp_path}/*.csv"))))  # noqa: PTH207
    with refused("Save it as .tsv, .csv or .xlsx"):
        aml.io.read(saved(tmp_path, "x", "a.numbers"))
    SMALL.to_excel(tmp_path / "a.xlsx")
    assert_holds(aml.io.read(tmp_path / "a.xlsx"))


@pytest.mark.filterwarnings("ignore:Writing zarr")
def test_stores_for_what_is_too_large_or_lazy(tmp_path, monkeypatch):
    monkeypatch.setattr("pyaml_states._core.files.MAX_TEXT_BYTES", 10)
    with refused("Store it as .h5ad or .zarr"):
        aml.io.read(saved(tmp_path, CSV))
    with refused("Only h5ad and zarr"):
        aml.io.read(tmp_path / "table.txt", lazy=True)
    anndata.AnnData(SMALL.T).write_h5ad(tmp_path / "a.h5ad")
    anndata.AnnData(SMALL.T).write_zarr(tmp_path / "a.zarr")
    for name in ("a.h5ad", "a.zarr"):
        assert_holds(aml.io.read(tmp_path / name, lazy=True))


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_CELLS"])
def test_a_workbook_past_its_limits(tmp_path, monkeypatch, limit):
    SMALL.to_excel(tmp_path / "a.xlsx")
    monkeypatch.setattr(f"pyaml_states.io._workbook.{limit}", 5)
    with refused("(?i)save it as .csv"):
        aml.io.read(tmp_path / "a.xlsx")
    assert_holds(aml.io.read(saved(tmp_path, CSV, "a.csv")))


def test_choosing_a_sheet_or_a_file(tmp_path, follow, command):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        (SMALL + 1).to_excel(book, sheet_name="old")
        SMALL.to_excel(book, sheet_name="new")
    with refused("Choose from: 'new'"):
        aml.io.read(tmp_path / "a.xlsx", sheet="newer")
    assert_holds(command(tmp_path / "a.xlsx", "--sheet", "new"))
    path = zipped(tmp_path / "a.zip", {"old/a.csv": (SMALL + 1).to_csv(), "new/a.csv": CSV})
    with refused("Choose from: .*'new/a.csv'"):
        aml.io.read(path, name="a.csv")
    for adata in follow(path, "Choose the expression", {"name": "new/a.csv"}):
        assert_holds(adata)
    with refused("Unpack it, and name the table"):
        aml.io.read_signature(path)
    shutil.unpack_archive(path, tmp_path / "unpacked")
    close(aml.io.read_signature(tmp_path / "unpacked/new/a.csv"), SMALL)


@pytest.mark.parametrize("cause", ["limit for an archive", "deep", "cannot be unpacked"])
def test_unpacking_an_archive(tmp_path, monkeypatch, cause):
    path = zipped(tmp_path / "0.zip", {"a.csv": CSV})
    if cause == "deep":
        for depth in range(1, 5):
            path = zipped(tmp_path / f"{depth}.zip", {path.name: path.read_bytes()})
    elif cause == "cannot be unpacked":  # a link that only works on this computer
        (tmp_path / "a.csv").symlink_to(saved(tmp_path, CSV))
        path = tmp_path / "a.tar"
        with tarfile.open(path, "w") as tar:
            tar.add(tmp_path / "a.csv", "a.csv")
    else:
        monkeypatch.setattr("pyaml_states._core.archive.MAX_BYTES", 10)
    with refused(f"(?i){cause}.*unpack it,? and name the folder"):
        aml.io.read(path)
    folder = tmp_path / "unpacked"
    if path.suffix == ".tar":
        folder.mkdir()
        (folder / "a.csv").symlink_to(tmp_path / "table.txt")
    else:
        shutil.unpack_archive(path, folder)
    assert_holds(aml.io.read(folder))


def test_folders_of_samples(tmp_path, follow):
    folder = tmp_path / "files"
    folder.mkdir()
    for name in SMALL:
        saved(folder, SMALL[name].to_csv(sep="\t", header=False), f"{name}.txt")
    strays = {
        "Keep one of each": ("p.tsv", (folder / "p.txt").read_text()),
        "Name a folder with one kind of file": ("r.sf", "Name,TPM,NumReads\nKIT,5,1\nWT1,7,2\n"),
    }
    for advice, (name, text) in strays.items():
        stray = saved(folder, text, name)
        with refused(advice):
            aml.io.read(folder)
        stray.unlink()
        assert_holds(aml.io.read(folder))
    for name in SMALL:
        saved(folder, pd.DataFrame({"signal": SMALL[name], "noise": [0.5, 9, 2]}).to_csv(), f"{name}.txt")
    for adata in follow(folder, "If each file holds one sample", {"samples": ["signal"]}):
        assert_holds(adata)


def test_tables_of_several_samples_are_joined(tmp_path):
    paths = [saved(tmp_path, COUNTS[names].to_csv(), f"{names[0]}.csv") for names in (["u1", "u2"], ["u3", "u4"])]
    with refused("anndata.concat"):
        aml.io.read(paths)
    joined = anndata.concat([aml.io.read(path) for path in paths])
    aml.pp.normalize(joined)
    assert_holds(joined, CPM)


def test_the_file_beside(tmp_path, command):
    with refused("Read the file of counts or TPM beside it"):
        aml.io.read(saved(tmp_path, (SMALL + 500).to_csv(), "salmon.merged.gene_lengths.tsv"))
    counts = saved(tmp_path, CSV, "salmon.merged.gene_counts.tsv")
    assert_holds(aml.io.read(counts))
    series = saved(
        tmp_path,
        "!Series_title\tx\n!Sample_title\tp\tq\n!Sample_geo_accession\tGSM1\tGSM2\n"
        "!Sample_characteristics_ch1\tage: 61\tage: 30\n"
        "!series_matrix_table_begin\nID_REF\tGSM1\tGSM2\n!series_matrix_table_end\n",
    )
    with refused(r"with this file as clinical= \(--clinical\)"):
        aml.io.read(series)
    for adata in (aml.io.read(counts, clinical=series), command(counts, "--clinical", series)):
        assert adata.obs["age"].tolist() == [61, 30]


AGES = pd.DataFrame({"id": ["p", "q"], "age": [61, 30]})
CLINICAL = {  # the advice, and a table that AGES is once that is done
    "Keep one row for each": pd.concat([AGES, AGES[:1].assign(age=5)]),
    "Rename them": AGES[["id", "age", "age"]],
    "needs a row per sample": AGES.set_index("id").T,
}


@pytest.mark.parametrize("advice", CLINICAL)
def test_an_edit_of_a_clinical_table(advice):
    adata = aml.io.read(SMALL)
    with refused(advice):
        aml.io.join_clinical(adata, CLINICAL[advice])
    aml.io.join_clinical(adata, AGES)
    assert adata.obs["age"].tolist() == [61, 30]


def test_which_id_is_meant(tmp_path, follow):
    clinical = saved(tmp_path, AGES.assign(donor=["q", "p"]).to_csv(index=False), "clinical.csv")
    for adata in follow(saved(tmp_path, CSV), "all fit", {"id_column": "donor"}, {"clinical": clinical}):
        assert adata.obs["age"].tolist() == [30, 61]
    clinical = AGES.assign(id=["Pt1", "PT1"])
    with refused("Spell the sample as one of them"):
        aml.io.read(SMALL.rename(columns={"p": "pt1"}), clinical=clinical)
    assert aml.io.read(SMALL.rename(columns={"p": "PT1"}), clinical=clinical).obs["age"].iloc[0] == 30


OTHER_FILES = {  # the advice: a reader, a file, the same file once that is done, and what it holds
    "needs a row per gene": (lambda path: aml.io.read_signature(path)["q"].tolist(), SMALL.T.to_csv(), CSV, [2, 3, 9]),
    "Rename one": (aml.io.read_gmt, "A\t\tKIT\nA\t\tWT1\n", "A\t\tKIT\nB\t\tWT1\n", {"A": ["KIT"], "B": ["WT1"]}),
    "separated by tabs": (aml.io.read_gmt, "A,na,KIT\n", "A\tna\tKIT\n", {"A": ["KIT"]}),
    "which may be 'na'": (aml.io.read_gmt, "A\tg1\tg2\n", "A\tna\tg1\tg2\n", {"A": ["g1", "g2"]}),
    "needs a header": (
        lambda path: read_weights(path)["coef"].tolist(),
        "KIT,1\nWT1,2\n",
        ",coef\nKIT,1\nWT1,2\n",
        [1, 2],
    ),
    "Correct those cells": (
        lambda path: read_weights(path)["coef"].tolist(),
        "gene,coef\nKIT,(1)\n",
        "gene,coef\nKIT,-1\n",
        [-1],
    ),
    "'combined_score'": (
        lambda path: len(aml.io.read_string(path)),
        "a b c\nKIT WT1 900\n",
        "a b combined_score\nKIT WT1 900\n",
        1,
    ),
}


@pytest.mark.parametrize("advice", OTHER_FILES)
def test_an_edit_of_another_file(tmp_path, advice):
    read, before, after, content = OTHER_FILES[advice]
    with refused(advice):
        read(saved(tmp_path, before))
    assert read(saved(tmp_path, after)) == content


def test_strings_names(tmp_path):
    links = saved(tmp_path, "protein1 protein2 combined_score\n9606.P1 9606.P2 900\n")
    with refused("as info="):
        aml.io.read_string(links)
    info = saved(tmp_path, "#string_protein_id\tpreferred_name\n9606.P1\tKIT\n9606.P2\tWT1\n", "info.txt")
    assert aml.io.read_string(links, info=info).to_numpy().tolist() == [["KIT", "WT1", 0.9]]


def test_the_commands_decimal_mark_reaches_weights_and_signatures(tmp_path):
    cohort = aml.datasets.simulate_cohort(6, 1000)
    cohort.write_h5ad(tmp_path / "cohort.h5ad")
    signature = aml.datasets.simulate_signature().clip(1.5, 900).map("{:.3f}".format)
    files = {"weights": "gene;weight\nSIM0001;1.500\nSIM0101;-2.250\n", "signature": signature.to_csv(sep=";")}
    words = ["run", tmp_path / "cohort.h5ad", "--out", tmp_path / "out", "--decimal", "."]
    for name, text in files.items():
        words += [f"--{name}", saved(tmp_path, text, f"{name}.csv")]
    with refused("--decimal"):
        read_weights(tmp_path / "weights.csv")
    with refused("--decimal"):
        aml.io.read_signature(tmp_path / "signature.csv")
    result = CliRunner().invoke(app, list(map(str, words)))
    assert result.exit_code == 0, result.output
    results = aml.io.read(tmp_path / "out/results.h5ad")
    aml.tl.score(cohort, {"SIM0001": 1.5, "SIM0101": -2.25})
    close(results.obs["score"], cohort.obs["score"], 1e-9)
    assert "fractions" in results.obsm


@pytest.mark.parametrize(
    ("genes", "advice"),
    [(["1_at", "2_at", "3_at"], "giving it mapping="), (["Inv1", "Inv2", "Inv3"], "table of orthologues")],
)
def test_a_map_for_genes_that_are_not_found(tmp_path, command, genes, advice):
    table = SMALL.set_axis(genes)
    adata = aml.io.read(table, scale="counts")
    wanted = ["INV1", "INV2", "INV3"]
    weights = dict.fromkeys(wanted, 1)
    with refused(f"{advice}.*--gene-map"):
        aml.tl.score(adata, weights)
    aml.pp.map_genes(adata, mapping=dict(zip(genes, wanted, strict=True)))
    assert_holds(adata, SMALL.set_axis(wanted))
    aml.tl.score(adata, weights)
    mapping = saved(tmp_path, pd.Series(wanted, genes).to_csv(), "map.csv")
    mapped = command(saved(tmp_path, table.to_csv()), "--gene-map", mapping, "--scale", "counts")
    assert_holds(mapped, SMALL.set_axis(wanted))


def test_mouse_genes_get_human_names():
    mouse = ["Kit", "Wt1", "Mpo", "Trp53", "Flt3", "Runx1"]
    adata = matrix(np.arange(12.0).reshape(2, 6), "log2", mouse)
    with refused("to='human'"):
        aml.tl.score(adata, {"KIT": 1, "TP53": 1})
    aml.pp.map_genes(adata, to="human")
    aml.tl.score(adata, {"KIT": 1, "TP53": 1})
    close(adata.obs["score"], [3, 15])


def test_merging_genes(tmp_path):
    adata = matrix(np.array([[-1.0, 2, 3], [0.5, -2, 1]]), "logratio", ["a", "b", "c"])
    adata.var["gene"] = ["KIT", "KIT", "WT1"]
    with refused("Use method='mean' or 'max_mean'"):
        aml.pp.collapse_genes(adata, by="gene", method="sum")
    for method, first in {"mean": 0.5, "max_mean": 2}.items():
        assert aml.pp.collapse_genes(adata, by="gene", method=method, copy=True).X[0, 0] == first
    adata.write_h5ad(tmp_path / "a.h5ad")
    backed = anndata.read_h5ad(tmp_path / "a.h5ad", backed="r")
    with refused("needs the matrix in memory"):
        aml.pp.collapse_genes(backed, by="gene")
    assert aml.pp.collapse_genes(backed.to_memory(), by="gene", copy=True).n_vars == 2


@pytest.fixture(scope="module")
def from_r(tmp_path_factory):
    folder = tmp_path_factory.mktemp("r")
    plain_r(
        f"""
        home <- setwd("{folder}"); x <- as.matrix(x); experiment <- SummarizedExperiment::SummarizedExperiment
        saveRDS(unname(x), "bare.rds"); saveRDS(x, "matrix.rds")
        saveRDS(experiment(list(counts = unname(x))), "bare_se.rds"); saveRDS(experiment(list(counts = x)), "se.rds")
        delayed <- DelayedArray::DelayedArray(x)
        saveRDS(experiment(list(counts = delayed)), "delayed.rds"); saveRDS(as.matrix(delayed), "plain.rds")
        y <- x + 1; save(x, y, file = "two.RData")
        ages <- data.frame(id = c("p", "q"), age = c(61, 30)); older <- transform(ages, age = age + 1)
        save(ages, older, file = "tables.RData"); saveRDS(ages, "ages.rds"); write.csv(ages, "ages.csv")
        saveRDS(data.frame(gene = rownames(x), coef = c(0.5, -1, 2)), "weights.rds")
        setwd(home); 1""",
        x=SMALL,
    )
    return folder


@pytest.mark.r("SummarizedExperiment")
def test_advice_on_r_objects(from_r, follow):
    edits = {
        "Set its dimnames": ("bare", "matrix"),
        "Set its row names": ("bare_se", "se"),
        "as.matrix": ("delayed", "plain"),
    }
    for advice, (before, after) in edits.items():
        with refused(advice):
            aml.io.read(from_r / f"{before}.rds")
        assert_holds(aml.io.read(from_r / f"{after}.rds"))
    with refused("Subset it after"):
        aml.io.read(from_r / "se.rds", samples=["p"])
    assert_holds(aml.io.read(from_r / "se.rds")[["p"]], SMALL[["p"]])
    chosen = follow(from_r / "two.RData", "Choose one", {"name": "x"})
    for adata in (*chosen, *follow(from_r / "delayed.rds", "If you trust", {"load_in_r": True})):
        assert_holds(adata)


@pytest.mark.r("SummarizedExperiment")
def test_advice_on_r_tables(from_r, tmp_path):
    with refused("saveRDS, or choose it with aml.io.read_clinical"):
        aml.io.read(SMALL, clinical=from_r / "tables.RData")
    with refused("Save the table as .csv"):
        aml.io.read(SMALL, clinical=saved(tmp_path, "not R's", "a.rds"))
    chosen = aml.io.read_clinical(from_r / "tables.RData", sheet="ages")
    for clinical in (from_r / "ages.rds", from_r / "ages.csv", chosen):
        assert aml.io.read(SMALL, clinical=clinical).obs["age"].tolist() == [61, 30]
    assert read_weights(from_r / "weights.rds")["coef"].to_dict() == {"KIT": 0.5, "WT1": -1, "MPO": 2}


def test_a_folder_of_files_with_an_unknown_ending(tmp_path):
    for sample in SMALL:
        SMALL[sample].to_csv(tmp_path / f"{sample}.normalized_results", sep="\t")
    with refused("'p.normalized_results'.*add .txt to their names"):
        aml.io.read(tmp_path)
    for path in list(tmp_path.iterdir()):
        path.rename(f"{path}.txt")
    assert_holds(aml.io.read(tmp_path), SMALL.add_suffix(".normalized_results"))
