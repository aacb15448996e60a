import re
import subprocess
import sys

import anndata
import numpy as np
import openpyxl
import pytest
from typer.testing import CliRunner

import pyaml_states as aml
from pyaml_states._core import store
from pyaml_states.cli import app
from pyaml_states.workflow.options import Options
from pyaml_states.workflow.outputs import FILES
from pyaml_states.workflow.step import SCORE_ENDS, Analysis
from pyaml_states.workflow.steps import STEPS
from tests.helpers import samples, tsv

AWKWARD = ["=1+1", "<script>alert(1)</script>", "@x", "-y", "$a_$", "HSC/MPP"]


def cli(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)


@pytest.fixture
def command(tmp_path):
    adata = aml.datasets.simulate_cohort(40, 1000)
    adata.obs_names = [*AWKWARD, *adata.obs_names[6:]]
    adata.to_df().div(adata.var["length"] / 1000).T.round(3).to_csv(tmp_path / "x.csv")
    adata.obs.to_csv(tmp_path / "c.csv")
    aml.datasets.simulate_signature().set_axis(AWKWARD, axis=1).to_csv(tmp_path / "s.csv")
    files = ["--clinical", tmp_path / "c.csv", "--signature", tmp_path / "s.csv", "--out", tmp_path / "out"]
    return ["run", tmp_path / "x.csv", "--scale", "linear", *files]


def assert_columns_are_declared(folder):
    """A user's column would be left alone under any name that the run wrote."""
    adata = anndata.read_h5ad(folder / "results.h5ad")
    for call in store.results(adata).values():
        slots = call["slots"]
        tables = [f"{name}:any" for name in slots.get("obsm", ()) if hasattr(adata.obsm[name], "columns")]
        for column in (*slots.get("obs", ()), *tables):
            if any(re.fullmatch(step.writes, column) for step in STEPS):
                continue
            assert call["tool"] in ("score", "rxa_gsp", "sample_ccc"), column  # these take a free name
            ends = ("_degree_only",) if call["tool"] == "sample_ccc" else SCORE_ENDS
            name = min(slots["obs"], key=len)
            assert Analysis(samples(**{column: [1.0]}), Options()).free(name, ends) != name, column


def test_tcga_counts_with_no_other_option(data, tmp_path):
    clinical = data / "formats/cbioportal_laml_data_clinical_patient.txt.gz"
    result = cli(
        "run",
        data / "tcga_laml/tcga20_htseq_counts.tsv.gz",
        "--clinical",
        clinical,
        "--time",
        "OS_MONTHS",
        "--event",
        "OS_STATUS",
        "--out",
        tmp_path,
    )
    assert result.exit_code == 0, result.output
    adata = anndata.read_h5ad(tmp_path / "results.h5ad")
    authors = tsv(data / "lsca/table_tcga.tsv.gz").loc[adata.obs_names.str[:12]]
    ours = adata.obsm["fractions"]
    assert adata.obs["OS_MONTHS"].count() == 20
    assert np.corrcoef(ours.to_numpy().ravel(), authors[ours.columns].to_numpy().ravel())[0, 1] >= 0.85
    assert np.corrcoef(adata.obs["lsca"], authors["lsca"])[0, 1] >= 0.85
    assert_columns_are_declared(tmp_path)


def test_demo_needs_no_r_or_download_and_says_simulated(tmp_path, monkeypatch):
    monkeypatch.setenv("PYAML_STATES_DATA", str(tmp_path / "none"))
    monkeypatch.setattr("r_shims.session.start", None)
    result = cli("demo", "--out", tmp_path / "demo")
    assert result.exit_code == 0, result.output
    page = (tmp_path / "demo/report.html").read_text()
    assert "Simulated data" in page and "research use" in page
    assert "://" not in page.replace("http://www.w3.org/2000/svg", "")  # a name, which is never fetched
    assert tsv(tmp_path / "demo/samples.tsv")["simulated"].all()
    assert all(text in page for text in ("Leukaemic share", "predicted overall survival", "higher-risk half"))
    assert "Not shown to predict" in page  # APS's simulated genes have no effect on survival
    assert "Chance of leukaemia within" in (tmp_path / "demo/time_series/report.html").read_text()
    for folder in ("demo", "demo/time_series"):
        assert_columns_are_declared(tmp_path / folder)


def test_the_real_demo_runs_on_three_published_studies(data, tmp_path):
    result = cli("demo", "--real", "--out", tmp_path)
    assert result.exit_code == 0, result.output
    for folder, text in {"": "Leukaemic share", "survival": "cytogenetic risk", "time_series": " weeks"}.items():
        page = (tmp_path / folder / "report.html").read_text()
        assert text in page and "Simulated data" not in page
        assert_columns_are_declared(tmp_path / folder)


def test_text_stays_text(command, tmp_path):
    result = cli(*command)
    assert result.exit_code == 0 and "Pass --time and --event" in result.output
    page = (tmp_path / "out/report.html").read_text()
    assert "<script>alert" not in page and "&lt;script&gt;alert" in page and "HSC/MPP" in page
    book = openpyxl.load_workbook(tmp_path / "out/results.xlsx")
    assert [cell.value for cell in book["samples"]["A"][1:7]] == AWKWARD
    assert not any(cell.data_type == "f" for sheet in book for row in sheet.iter_rows() for cell in row)
    assert not tsv(tmp_path / "out/samples.tsv").index.str.match("[-=+@]").any()
    assert list(aml.io.read_clinical(tmp_path / "out/samples.tsv").index[:6]) == AWKWARD


def test_earlier_results_survive_a_rerun_and_a_full_disk(command, tmp_path, monkeypatch):
    cli(*command)
    before = {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    assert set(before) == set(FILES) - {"results.rds"}
    assert "--overwrite" in cli(*command).output

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("pyaml_states.workflow.workbook.write_workbook", full)
    result = cli(*command, "--overwrite")
    assert result.exit_code == 1 and "No space" in result.output
    assert {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before


def test_a_failed_step_keeps_the_others(command, tmp_path):
    (tmp_path / "sets.gmt").write_text("unmeasured\t\tA\tB\tC\tD\tE\n")
    result = cli(*command, "--gene-sets", tmp_path / "sets.gmt")
    assert result.exit_code == 1 and "Gene-set profiles failed" in (tmp_path / "out/report.html").read_text()
    assert "fractions" in aml.io.read(tmp_path / "out/results.h5ad").obsm


def test_a_mistyped_column_stops_at_once(command, tmp_path):
    result = cli(*command, "--time", "os_month", "--event", "os_status")
    assert result.exit_code == 1 and "os_months" in result.output and not (tmp_path / "out").exists()


@pytest.mark.r("survival")
def test_doctor():
    assert "ok      R package survival" in cli("doctor").output


def test_mouse_counts_give_the_right_axis_and_times(tmp_path):
    mice = aml.datasets.simulate_mice(rng=1)
    mice.to_df().T.astype(int).to_csv(tmp_path / "x.csv")
    mice.obs.to_csv(tmp_path / "c.csv")
    options = "--group group --control control --subject mouse --timepoint month"
    result = cli(
        "run", tmp_path / "x.csv", "--clinical", tmp_path / "c.csv", "--out", tmp_path / "out", *options.split()
    )
    assert result.exit_code == 0, result.output
    adata = aml.io.read(tmp_path / "out/results.h5ad")
    assert adata.uns["state_space"]["table"]["component"].iloc[0] == 2
    assert abs(np.corrcoef(adata.obsm["X_state"][:, 0], adata.obs["month"])[0, 1]) > 0.95
    assert adata.obs["state_x"].corr(adata.obs["true_x"]) > 0.9
    waiting = adata.obs[adata.obs["true_time_to_leukemia"] > 0]
    assert (
        waiting["true_time_to_leukemia"]
        .between(waiting["time_to_leukemia_low"], waiting["time_to_leukemia_high"])
        .mean()
        > 0.8
    )
    assert adata.obs.query("group == 'control'")["time_to_leukemia"].isna().all()


def test_predict_writes_a_card_for_each_new_sample(command, tmp_path):
    cli(*command)
    (tmp_path / "new.csv").write_text(
        "\n".join(",".join(line.split(",")[:3]) for line in (tmp_path / "x.csv").read_text().splitlines())
    )
    result = cli("predict", tmp_path / "out/reference.h5ad", tmp_path / "new.csv", "--out", tmp_path / "cards")
    assert result.exit_code == 0, result.output
    first, second = (path.read_text() for path in sorted((tmp_path / "cards").glob("card_*")))
    assert (
        ">=1+1</h1>" in first
        and ">&lt;script&gt;alert(1)&lt;/script&gt;</h1>" in second
        and "<script>alert" not in second
        and "Cell-type fractions" in second
    )
    new, cohort = (aml.io.read(tmp_path / folder / "results.h5ad") for folder in ("cards", "out"))
    np.testing.assert_allclose(new.obsm["fractions"], cohort.obsm["fractions"][:2], atol=1e-8)


def test_a_killed_run_leaves_earlier_outputs_whole(command, tmp_path):
    cli(*command)
    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    code = (
        "import os; from pyaml_states.workflow import report; "
        "report.render = lambda *_, **__: os.kill(os.getpid(), 9); "
        "from pyaml_states.cli import app; app()"
    )
    assert (
        subprocess.run(
            [sys.executable, "-c", code, *map(str, command), "--overwrite"], capture_output=True, check=False
        ).returncode
        == -9
    )
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.r("survival", "limma", "edgeR", "GSVA", "e1071", "riskRegression")
def test_the_r_engine_and_the_crosscheck_command(command, tmp_path):
    (tmp_path / "s.gmt").write_text(
        "\n".join("\t".join([name, "", *genes]) for name, genes in aml.datasets.simulate_gene_sets(12, 1000).items())
    )
    (tmp_path / "w.csv").write_text("gene,weight\nSIM0001,1\nSIM0101,-1\n")
    options = "--time os_months --event os_status --group group --control healthy --engine r"
    result = cli(*command, *options.split(), "--gene-sets", tmp_path / "s.gmt", "--weights", tmp_path / "w.csv")
    assert result.exit_code == 0, result.output
    uns = aml.io.read(tmp_path / "out/results.h5ad").uns
    assert {uns[key]["engine"] for key in ("logrank", "cox", "gsva", "state_events", "differential")} == {"r"}
    result = cli("crosscheck", tmp_path / "out")
    assert result.exit_code == 0 and "agrees  gsva" in result.output, result.output


@pytest.mark.r("SummarizedExperiment")
def test_the_rds_holds_the_results_and_never_outlives_them(command, tmp_path):
    assert cli(*command, "--rds").exit_code == 0
    back, stored = (aml.io.read(tmp_path / "out" / name) for name in ("results.rds", "results.h5ad"))
    np.testing.assert_allclose(back.obsm["fractions"], stored.obsm["fractions"])
    assert cli(*command, "--overwrite").exit_code == 0
    assert not (tmp_path / "out/results.rds").exists()


def test_gaps_in_arrays_are_imputed_on_request(data, tmp_path):
    aml.io.read(data / "bullinger2004/expression.tsv.gz", scale="logratio")[:, :600].to_df().T.to_csv(
        tmp_path / "x.csv"
    )
    result = cli("run", tmp_path / "x.csv", "--scale", "logratio", "--impute", "--out", tmp_path / "out")
    assert "missing values were filled in" in result.output
    assert np.isfinite(anndata.read_h5ad(tmp_path / "out/results.h5ad").X).all()
