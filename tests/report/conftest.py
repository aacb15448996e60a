import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pyaml_states as aml
from conftest import unavailable
from pyaml_states.datasets._simulate_clinic import simulate_clinic
from pyaml_states.workflow.options import Options
from pyaml_states.workflow.predict import predict
from pyaml_states.workflow.run import run
from pyaml_states.workflow.step import Figure, Finding, Section, Step, Table
from pyaml_states.workflow.steps import comparison, composition, inputs, reference, scores, survival, training
from tests.report.pages import AWKWARD, N_SAMPLES

SEED = 2  # a draw in which a score is shown to predict, so that the cards give chances
BROWSERS = ("chromium", "chromium-browser", "google-chrome")
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
WIDE_FONT = "body { font-family: 'DejaVu Sans', Verdana, sans-serif; letter-spacing: .04em }"


def broken(_):
    raise ZeroDivisionError("<b>on purpose</b>")


def wide(_):
    numbers = {f"measure {i}": [-123456.7, 1.06e-9] for i in range(9)}
    return Section(blocks=[Table("Wide", pd.DataFrame({**numbers, "q_value": 1.06e-9}, ["A" * 70, "B"]))])


def chance(_):
    """A finding that does not hold, over a figure with an awkward caption."""
    figure = Figure("</text><script>alert(1)</script> & é", lambda ax: ax.plot([0, 1]), (4, 2))
    return Section([Finding("Something differs.", p_value=0.04, otherwise="Nothing clearly differs.", n=9)], [figure])


@pytest.fixture(scope="session")
def cohort_report(tmp_path_factory):
    """The folder of a run in which one step fails, and its results."""
    adata = simulate_clinic(N_SAMPLES, rng=SEED)
    adata.obs_names = [*AWKWARD, *adata.obs_names[len(AWKWARD) :]]
    adata.obs["free_text"] = np.resize([*AWKWARD, "female", "male"], N_SAMPLES)
    options = Options(time="os_months", event="os_status", covariates="age_years", horizons="12,24")
    steps = [inputs.STEP, composition.STEP, scores.STEP, survival.HAZARDS, survival.STEP, comparison.STEP]
    steps += [
        Step("Broken", broken),
        Step("Wide", wide),
        Step("Chance", chance),
        training.PROBABILITIES,
        reference.STEP,
    ]
    out = tmp_path_factory.mktemp("cohort")
    outcomes = run(adata, out, options, steps=steps)
    assert [outcome.title for outcome in outcomes if outcome.status != "done"] == ["Broken"]
    return out, adata


@pytest.fixture
def path(cohort_report):
    return cohort_report[0] / "report.html"


@pytest.fixture
def samples(cohort_report):
    return cohort_report[1].obs


@pytest.fixture(scope="session")
def new_cards(cohort_report, tmp_path_factory):
    """The folder of a prediction for three samples that lack a gene of APS. The last is out of range."""
    out, cohort = cohort_report
    reliable = cohort.obs["composition_reliable"].to_numpy()
    new = simulate_clinic(N_SAMPLES, rng=SEED)[np.flatnonzero(reliable)[:3], cohort.var_names != "XYLB"].copy()
    new.obs_names = [AWKWARD[1], "usual", "foreign"]
    new.X[2] = np.random.default_rng(0).permutation(new.X[2])
    folder = tmp_path_factory.mktemp("new")
    aml.io.write(new, folder / "new.h5ad")
    predict(out / "reference.h5ad", folder / "new.h5ad", folder / "out", Options(), lambda *_: None)
    return folder / "out"


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        unavailable("needs Chromium on PATH: make browser")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def open_page(browser):
    """Opens a file in a wide font. The test fails if the page raises an error or asks for anything else."""
    context = browser.new_context(offline=True)
    context.set_default_timeout(30_000)
    faults = []

    def open_file(path: Path, width=1280, anchor=""):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda asked: asked.url.startswith(("file:", "data:", "blob:")) or faults.append(asked.url))
        page.goto(path.as_uri() + anchor)
        assert not faults  # now, since without its script the page would only time out
        page.add_style_tag(content=WIDE_FONT)
        return page

    yield open_file
    context.close()
    assert not faults
