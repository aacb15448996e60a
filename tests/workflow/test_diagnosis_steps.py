"""Lineage, subtype and the sample checks in run, predict and the cards."""

import os
import subprocess
import sys

import pandas as pd
import pytest
from anndata import AnnData
from bs4 import BeautifulSoup

import pyaml_states as aml
from pyaml_states.workflow import overview
from pyaml_states.workflow.card_form import card_pages
from pyaml_states.workflow.options import Options
from pyaml_states.workflow.predict import predict
from pyaml_states.workflow.run import analyse, run
from pyaml_states.workflow.step import Analysis
from pyaml_states.workflow.steps import composition, diagnosis, inputs, reference, scores, survival
from tests.helpers import DAYS, tsv

BUILT_IN = [diagnosis.CHECKS, diagnosis.SUBTYPE, diagnosis.DRUGS]
OFFLINE = """
import pooch
def refuse(*args, **kwargs):
    raise ConnectionError
pooch.HTTPDownloader.__call__ = refuse
from pyaml_states.__main__ import main
main()
"""


def text(page):
    return BeautifulSoup(page, "html.parser").main.get_text(" ")


@pytest.fixture(scope="module")
def mixed(data):
    """Forty children with AML, one under the wrong sex, and two B-ALL."""
    clinical = tsv(data / "target_aml/samples.tsv").query("first_diagnosis_sample").iloc[:40]
    children = aml.io.read(data / "target_aml/counts.tsv.gz", samples=clinical.index.tolist())
    b_all = aml.io.read(data / "other_leukemias/b_all_counts.tsv.gz")[:2].copy()
    for part in (children, b_all):
        aml.pp.map_genes(part)
    counts = pd.concat([children.to_df(), b_all.to_df()], join="inner")
    obs = clinical[["os_days", "os_event", "Gender"]].reindex(counts.index).fillna({"os_days": 500, "os_event": 1})
    obs.loc[obs["Gender"].eq("Male").idxmax(), "Gender"] = "Female"
    return AnnData(counts, obs)


def test_one_patient_needs_no_cohort_and_no_download(data, tmp_path):
    tsv(data / "tcga_laml/tcga20_htseq_counts.tsv.gz")[["TCGA-AB-2872-03A"]].to_csv(tmp_path / "one.tsv", sep="\t")
    done = subprocess.run(
        [sys.executable, "-c", OFFLINE, "run", "one.tsv", "--out", "out"],
        cwd=tmp_path,
        env=os.environ | {"PYAML_STATES_DATA": str(tmp_path / "empty")},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0 and "failed" not in done.stdout, done.stdout + done.stderr
    card = text((tmp_path / "out/report.html").read_text())
    places = [card.index(words) for words in ("myeloid", "PML::RARA", "Leukaemic share", "Venetoclax", "no advice")]
    assert places == sorted(places) and "cohort of" not in card


def test_b_all_is_named_and_gets_no_aml_result(mixed):
    analysis = Analysis(mixed.copy(), Options(**DAYS))
    outcomes = analyse(
        analysis, draw=False, steps=[*BUILT_IN, composition.STEP, scores.STEP, survival.STEP, reference.STEP]
    )
    assert {outcome.status for outcome in outcomes} == {"done"}
    warnings = " ".join(check.text for check in overview.checks(analysis, outcomes) if check.status == "warning")
    assert "2 samples that are B-lymphoid ('Ph_1', 'Ph_2')" in warnings and "sex in 1" in warnings
    assert "still count in the cohort’s statistics" in warnings
    findings = analysis.adata.uns["findings"]["table"]
    on_survival = findings["text"][findings["step"] == survival.STEP.title]
    assert len(on_survival) and on_survival.str.contains("includes 2 samples that are B-lymphoid").all()
    *others, last = map(text, card_pages(analysis))
    assert sum("recorded as female" in card for card in others) == 1 and "LSC17" in others[0]
    assert "Most of cohort: " in others[0]  # some patients lie outside the range
    assert "B-lymphoid" in last and not any(words in last for words in ("LSC17", "Leukaemic share", "Venetoclax"))
    # The report's own cards and table are filled from these.
    results = [line for line in analysis.cards.lines if line.row.part != "identity"]
    assert all(line.texts[-1] == "" and line.texts[1] for line in results)
    assert analysis.cards.reliability[-1] == "not AML"


def test_predict_checks_new_samples_first(mixed, tmp_path):
    steps = [inputs.STEP, scores.STEP, reference.STEP]
    run(mixed[:39].copy(), tmp_path / "cohort", Options(), steps=steps)
    mixed[39:41].to_df().T.to_csv(tmp_path / "new.tsv", sep="\t")
    predict(tmp_path / "cohort", tmp_path / "new.tsv", tmp_path / "new", Options(), lambda *_: None)
    assert tsv(tmp_path / "new/samples.tsv")["lineage"].tolist() == ["myeloid", "B-lymphoid"]
    child, b_all = (text(path.read_text()) for path in sorted((tmp_path / "new").glob("card_*")))
    assert "LSC17" in child and "LSC17" not in b_all and "no AML result" in b_all


def test_simulated_and_mouse_genes_skip_the_steps():
    mouse = pd.DataFrame(
        [[100, 200, 30, 400, 5000, 600]] * 2, ["a", "b"], ["Kit", "Mpo", "Cd34", "Flt3", "Actb", "Lyz2"]
    )
    for adata in (aml.datasets.simulate_cohort(8), AnnData(mouse)):
        outcomes = analyse(Analysis(adata, Options()), steps=BUILT_IN)
        assert [(one.status, one.notes) for one in outcomes] == [("skipped", [])] * 3
        assert "lineage" not in adata.obs
