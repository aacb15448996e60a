import errno
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

import pyaml_states as aml
from pyaml_states.cli import app
from pyaml_states.workflow import outputs


def cli(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)


@pytest.fixture
def files(tmp_path):
    adata = aml.datasets.simulate_cohort(12, 1000)
    for name, n in (("three", 3), ("one", 1)):
        adata[:n].to_df().T.astype(int).to_csv(tmp_path / f"{name}.csv")
    aml.tl.score(adata, {"SIM0001": 1})
    aml.Reference.from_adata(adata).save(tmp_path / "r.h5ad")
    return tmp_path


def predict(files, name, *options):
    return cli("predict", files / "r.h5ad", files / f"{name}.csv", "--out", files / "out", *options)


def names(folder):
    return {path.name for path in folder.iterdir()}


def test_only_our_own_earlier_files_are_replaced(files):
    assert predict(files, "three").exit_code == 0
    own = {"card_1_signed.html", "results.rds", "notes.txt"}
    for name in own:
        (files / "out" / name).write_text("mine")
    assert predict(files, "one", "--overwrite").exit_code == 0
    assert names(files / "out") == own | {"report.html", "results.h5ad", "samples.tsv", "card_1_simulated_001.html"}
    (files / "out/results.rds").unlink()
    assert cli("run", files / "three.csv", "--out", files / "out", "--overwrite").exit_code == 0
    assert {name for name in names(files / "out") if name.startswith("card")} == {"card_1_signed.html"}


@pytest.mark.parametrize("locked", ["card_2_simulated_002.html", "report.html", "results.h5ad", "samples.tsv"])
def test_a_file_that_cannot_be_replaced_leaves_all_the_old_ones(files, monkeypatch, locked):
    assert predict(files, "three").exit_code == 0
    before = {path: path.read_bytes() for path in (files / "out").iterdir()}
    replace = Path.replace

    def as_on_windows(source, target):
        if files / "out" / locked in (source, target):
            raise PermissionError(errno.EACCES, "Permission denied")
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", as_on_windows)
        result = predict(files, "one", "--overwrite")
    assert result.exit_code == 1 and locked in result.output and "close it" in result.output
    assert {path: path.read_bytes() for path in (files / "out").iterdir()} == before
    assert predict(files, "one", "--overwrite").exit_code == 0


def test_a_folder_in_an_output_s_place_is_not_removed(files):
    (files / "out/samples.tsv/mine").mkdir(parents=True)
    assert "is a folder" in predict(files, "one", "--overwrite").output
    assert (files / "out/samples.tsv/mine").exists()


def test_a_folder_that_another_command_holds_is_refused(files):
    with outputs.claimed(files / "out", [], overwrite=False):
        result = predict(files, "one", "--overwrite")
    assert result.exit_code == 1 and "Another command is writing" in result.output
    assert not (files / "out").exists()


def test_a_folder_that_cannot_be_made_or_filled_stops_the_command_before_reading(files, monkeypatch):
    result = cli("run", files / "missing.csv", "--out", files / "one.csv/out")
    assert result.output.count("\n") == 1 and "Cannot write to" in result.output
    monkeypatch.setattr(outputs, "MIN_FREE_BYTES", 10**18)
    assert "Make room" in cli("run", files / "missing.csv", "--out", files / "out").output


def test_a_write_that_fails_is_one_plain_line(files):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    command = [sys.executable, "-Bm", "pyaml_states", "predict", files / "r.h5ad", files / "three.csv"]
    done = subprocess.run([*command, "--out", files / "out"], capture_output=True, text=True, preexec_fn=limit_files)
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1 and "File too large" in done.stderr
    assert not (files / "out").exists()


def test_an_option_given_twice_is_refused(files):
    assert "--scale is given twice" in predict(files, "one", "--scale", "counts", "--scale=linear").output


@pytest.mark.parametrize("name", [".", "", "_index", "a/.", "/"])
def test_any_column_name_is_written_and_read_back(name, tmp_path):
    adata = aml.datasets.simulate_cohort(8, 1000)
    adata.obs[name] = range(8)
    aml.io.write(adata, tmp_path / "a.h5ad")
    back = aml.io.read(tmp_path / "a.h5ad")
    assert aml.get.samples(back)[name].tolist() == list(range(8))
    assert back.obs_names.equals(adata.obs_names)


def test_kernels_run_where_no_cache_can_be_written():
    code = (
        "from numba.core.caching import CacheImpl; CacheImpl._locator_classes = []; import numpy as np; "
        "from pyaml_states.methods.ranking import doubled_ranks as rank; print(rank(np.array([[3.0, 1.0]])))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip() == "[[4 2]]"
