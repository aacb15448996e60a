"""Each command in the README and the manual's first page and page on commands, and the first page's Python.

The counts are a few of GSE74246's libraries. Their clinical columns, and the mice, are simulated.
"""

import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import rdata

import pyaml_states as aml
from tests.commands.process import run
from tests.helpers import OS

ROOT = Path(__file__).parents[2]
PLACEHOLDERS = {
    "EXPRESSION": "counts.tsv.gz",
    "REFERENCE": "results/reference.h5ad",
    "RESULTS": "results",
    "RESULTS_FOLDER": "results",
    "DIR": "out",
}
FIRST = "run counts.tsv.gz --clinical clinical.xlsx --time OS_MONTHS --event OS_STATUS --out results"


def documented():
    found = []
    for page in ("README.md", "docs/index.md", "docs/commands.md"):
        text = (ROOT / page).read_text(encoding="utf-8").replace("\\\n", "")
        for line in re.findall(r"(?:^|`)pyaml-states ([^`#\n]+)", text, re.MULTILINE):
            found.append(shlex.join(PLACEHOLDERS.get(word, word) for word in shlex.split(line)))
    return list(dict.fromkeys(found))


def parameters():
    for command in documented():
        marks = [pytest.mark.r("survival")] if command.startswith("crosscheck") else []
        yield pytest.param(command, marks=marks, id=command[:40])


def write_mice(path):
    arms = {"A": (6, 99), "B": None, "D": (6, 10)}
    tables = []
    for seed, (arm, dosing) in enumerate(arms.items()):
        visits = aml.datasets.simulate_time_series(6, deaths=True, dosing=dosing, rng=seed).obs
        columns = {
            "Group": arm,
            "mouse_id": arm + visits["subject"].astype(str),
            "sample_weeks": visits["time"],
            "CML_space": -visits["x"],
            "end_weeks": visits["end"],
            "died": visits["died"],
        }
        tables.append(pd.DataFrame(columns).rename(index=f"{arm}_{{}}".format))
    pd.concat(tables).to_csv(path, index_label="sample")


def write_small_results(folder):
    cohort = aml.datasets.simulate_cohort(40, 1000)
    aml.tl.cox(cohort, "age", **OS)
    aml.io.write(cohort, folder / "results.h5ad")
    return folder


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, data):
    """The files that the pages name."""
    folder = tmp_path_factory.mktemp("documented")
    cells = aml.datasets.corces2016()
    counts = cells[cells.obs["group"] == "leukemic"].to_df().T.astype(int)
    counts = counts[counts.sum(axis=1) >= 50]
    counts.iloc[:, 1:].to_csv(folder / "counts.tsv.gz", sep="\t")
    counts.iloc[:, :1].to_csv(folder / "new_patient.tsv", sep="\t")
    simulated = aml.datasets.simulate_cohort(60, 1000).obs.dropna(subset="os_months")[: counts.shape[1]]
    clinical = simulated[["os_months", "os_status", "age", "sex"]].set_axis(counts.columns)
    clinical["eln_risk"] = np.resize(["Favorable", "Intermediate", "Adverse"], len(clinical))
    clinical["genotype"] = np.resize(["mutated", "wild type"], len(clinical))
    clinical[1:].rename(columns=str.upper).to_excel(folder / "clinical.xlsx", index_label="SAMPLE_ID")
    write_mice(folder / "mice.csv")
    mice = aml.datasets.simulate_mice(12, 6, n_genes=1000, rng=2)
    mice.to_df().T.astype(int).to_csv(folder / "mouse_counts.tsv", sep="\t")
    mice.obs[["mouse", "month", "group"]].to_csv(folder / "visits.csv", index_label="sample")
    return folder


@pytest.fixture(scope="module")
def folder(inputs):
    """The same, with the results of the first command."""
    run(*FIRST.split(), folder=inputs)
    return inputs


@pytest.mark.filterwarnings("ignore:The model has .* events", "ignore:The groups are too small")  # 19 patients
def test_the_first_page_s_python_gives_the_results_that_it_explains(inputs, monkeypatch, capsys):
    page = (ROOT / "docs/index.md").read_text(encoding="utf-8")
    monkeypatch.chdir(inputs)
    space = {}
    with pd.option_context("display.max_rows", None, "display.max_columns", None):
        for job in page.split("\n## ")[1:5]:
            exec(re.search(r"```python\n(.*?)```", job, re.DOTALL)[1], space)
            printed = capsys.readouterr().out.split()
            explained = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| (`.+?) \|", job, re.MULTILINE)))
            assert printed and set(explained) <= set(printed)
    plt.close("all")
    assert space["patient"].obs["lineage"].tolist() == ["myeloid"]


def test_the_pages_show_every_command():
    assert FIRST in documented()
    assert {command.split()[0] for command in documented()} == {
        "run",
        "predict",
        "crosscheck",
        "demo",
        "doctor",
        "compile",
    }


@pytest.mark.parametrize("command", parameters())
def test_a_documented_command_works(command, folder, tmp_path):
    words = shlex.split(command)
    if "--out" in words:
        words[words.index("--out") + 1] = tmp_path / "out"
    if words[0] == "crosscheck":  # R would take minutes over the whole run
        words[1] = write_small_results(tmp_path)
    output = run(*words, folder=folder)
    if words[0] == "crosscheck":
        assert "agrees" in output
    elif words[0] == "compile":
        assert "Deconvolution" in output
    elif words[0] == "doctor":
        assert aml.__version__ in output
    elif "--dry-run" in words:
        assert "counts" in output and not (tmp_path / "out").exists()
    else:
        report = folder / re.findall(r"^The report is (.+)$", output, re.MULTILINE)[-1]
        assert "</html>" in report.read_text(encoding="utf-8")
        assert len(pd.read_csv(report.with_name("samples.tsv"), sep="\t")) > 0


def test_gene_sets_that_come_as_an_r_file(folder):
    run("run", "new_patient.tsv", "--gene-sets", "go_bp", "--out", "go", folder=folder)
    # More columns than HDF5's earliest format can name.
    assert aml.io.read(folder / "go/results.h5ad").obsm["faime"].shape[1] > 4096


def test_a_cohort_and_a_new_patient_in_r_s_format(folder):
    for name in ("counts.tsv.gz", "new_patient.tsv"):
        table = pd.read_csv(folder / name, sep="\t", index_col=0).astype(float)
        table.index = table.index.astype(object)  # rdata cannot write pandas 3's text
        rdata.write_rds(folder / f"{name}.rds", table)
    run("run", "counts.tsv.gz.rds", "--gene-sets", "hallmark", "--out", "from_r", folder=folder)
    run("predict", "from_r/reference.h5ad", "new_patient.tsv.rds", "--out", "card_from_r", folder=folder)
    from_text, from_r = (aml.io.read(folder / name / "results.h5ad") for name in ("results", "from_r"))
    pd.testing.assert_frame_equal(from_r.obsm["composition"], from_text.obsm["composition"])
    assert "</html>" in (folder / "card_from_r/report.html").read_text(encoding="utf-8")
