"""The installed command when it is interrupted, meets a damaged file, or runs under unusual settings."""

import os
import signal
import subprocess
import sys
import time

import pytest

import pyaml_states as aml
from tests.commands.process import run, start
from tests.helpers import close


@pytest.fixture
def folder(tmp_path):
    cohort = aml.datasets.simulate_cohort(12, 1000)
    cohort.to_df().T.astype(int).rename(columns="患者_{}".format).to_csv(tmp_path / "counts.csv")
    aml.tl.score(cohort, {"SIM0001": 1})
    aml.Reference.from_adata(cohort).save(tmp_path / "reference.h5ad")
    return tmp_path


@pytest.mark.parametrize("encoding", ["latin-1", "cp1252"])
def test_a_terminal_that_lacks_characters(folder, encoding):
    output = run("run", "counts.csv", "--out", "结果", folder=folder, PYTHONIOENCODING=encoding)
    assert "The report is" in output
    assert "患者_simulated_001" in (folder / "结果/samples.tsv").read_text(encoding="utf-8")
    assert "Usage" in run("run", "--help", folder=folder, PYTHONIOENCODING="ascii")


def test_without_compiled_kernels(folder):
    aml.datasets.simulate_signature().to_csv(folder / "signature.csv")
    sets = aml.datasets.simulate_gene_sets(3, 1000)
    aml.datasets.simulate_cohort(4, 1000).to_df().T[:400].astype(int).to_csv(folder / "counts.csv")
    (folder / "sets.gmt").write_text("".join("\t".join([name, "", *genes]) + "\n" for name, genes in sets.items()))
    command = [
        "run",
        "counts.csv",
        "--signature",
        "signature.csv",
        "--signature-unit",
        "cpm",
        "--gene-sets",
        "sets.gmt",
        "--out",
    ]
    run(*command, "compiled", folder=folder)
    run(*command, "plain", folder=folder, NUMBA_DISABLE_JIT="1")
    compiled, plain = (aml.io.read(folder / name / "results.h5ad") for name in ("compiled", "plain"))
    for name in ("fractions", "faime", "gsva"):
        close(plain.obsm[name], compiled.obsm[name], 1e-6)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_command_leaves_nothing(folder, stop):
    (folder / "temporary").mkdir()
    before = set(folder.rglob("*"))
    with start("run", "counts.csv", "--out", "out", folder=folder, TMPDIR=str(folder / "temporary")) as process:
        while process.poll() is None and not list(folder.glob("out/.partial-*/samples.tsv")):
            time.sleep(0.002)
        process.send_signal(stop)
        output = process.communicate()[0]
    assert process.returncode == 128 + stop, output
    assert set(folder.rglob("*")) == before


ZEROING = """
import sys, pyaml_states as aml
from pathlib import Path
path = Path(sys.argv[1])
whole, expected = path.read_bytes(), aml.Reference.load(path)
new = aml.datasets.simulate_cohort(1, 1000)
scores = expected.apply(new, copy=True).obs
for start in range(0, len(whole), 4096):
    path.write_bytes(whole[:start] + bytes(len(whole[start : start + 4096])) + whole[start + 4096 :])
    try:
        found = aml.Reference.load(path)
    except aml.InputError:
        print("refused")
    else:
        print("same" if found.apply(new, copy=True).obs.equals(scores) else "wrong")
"""


def test_a_reference_with_any_block_zeroed_is_refused_or_unharmed(folder):
    command = [sys.executable, "-c", ZEROING, "reference.h5ad"]
    # In a process of its own, since nothing else could end HDF5's loop.
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600, check=False)
    assert done.returncode == 0, done.stderr
    assert "refused" in done.stdout and "wrong" not in done.stdout
    os.truncate(folder / "reference.h5ad", 10_000)
    assert "damaged" in run("predict", "reference.h5ad", "counts.csv", "--out", "out", folder=folder, status=1)
