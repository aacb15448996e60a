"""One verdict for each claim, wherever a page repeats it."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import pyaml_states as aml
from pyaml_states.datasets import simulate_clinic
from pyaml_states.workflow import demo, report
from pyaml_states.workflow.card_form import card_form
from pyaml_states.workflow.findings import judge
from pyaml_states.workflow.options import Options
from pyaml_states.workflow.predict import predict
from pyaml_states.workflow.run import analyse, run
from pyaml_states.workflow.step import Analysis, Finding, Section, Step
from pyaml_states.workflow.steps import comparison, inputs, reference, scores, states, surprisal, survival, training
from tests.helpers import OS, close

OUTCOME = [comparison.STEP, comparison.ADDED, survival.HAZARDS, survival.STEP, training.PROBABILITIES, reference.STEP]
parse = partial(BeautifulSoup, features="html.parser")


def scored(others=0, **truths):
    """Simulated: each score is the true risk times a factor, with noise. ``others`` are further, null, findings."""
    adata = aml.datasets.simulate_cohort(200, 1000)
    adata = adata[adata.obs["group"] == "AML"].copy()
    rng = np.random.default_rng(0)
    risk = adata.obs["true_risk"] / adata.obs["true_risk"].std()
    adata.obsm["truth"] = pd.DataFrame({name: k * risk + rng.normal(size=adata.n_obs) for name, k in truths.items()})
    adata.obs["tissue"] = np.resize(["marrow", "blood"], adata.n_obs)
    for name in truths:
        aml.tl.score(adata, {name: 1}, use="truth", key_added=name)
    aml.pp.set_clinical(adata, "os_status", endpoint="overall survival")
    options = Options(**OS, covariates="age", horizons="12")
    analysis = Analysis(adata, options, markers={name: name.capitalize() for name in truths})
    nulls = Step("Others", lambda _: Section([Finding("", 0.9, "Nothing.") for _ in range(others)]))
    outcomes = analyse(analysis, steps=[*OUTCOME, nulls], draw=False)
    assert not [outcome.message for outcome in outcomes if outcome.status == "failed"]
    card = parse(card_form(analysis, "card.html").filled(0))
    return adata, parse(report.render(analysis, outcomes)), card


def test_weighted_findings_are_corrected_as_holm_has_it():
    stated = [Finding("", p, weight=weight) for p, weight in ((0.004, 0.5), (0.002, 0.25), (0.001, 1), (0.3, 1))]
    # In the order of p over weight, each times the weight that remains: 2.75, 1.75, 1.25 or 1.5, and 1.
    close(judge([("", finding) for finding in stated])["p_value"], [0.014, 0.014, 0.00275, 0.3], 1e-12)


def test_scores_that_all_fail_hold_in_one_run_in_twenty_though_a_real_finding_holds():
    rng = np.random.default_rng(0)
    weights = [*comparison.WEIGHTS.values()] * 4
    false = []
    for _ in range(1000):
        nulls = [("", Finding("", rng.random(), weight=weight)) for weight in weights]
        false.append(judge([*nulls, ("", Finding("", 1e-9))])["holds"][:-1].any())
    assert 0.03 < np.mean(false) < 0.065


def test_the_score_that_predicts_leads_and_each_claim_is_tested_once():
    adata, page, card = scored(noise=0, good=3, backwards=-4)
    table = adata.uns["findings"]["table"].dropna(subset="p_value")
    assert len(table) == 6 and not table.duplicated(["claim", "column"]).any()
    assert set(table["endpoint"]) == {"overall survival"}
    assert adata.uns["cox"]["table"].index[0] == adata.uns["survival_probability"]["model"]["score"] == "good"
    assert page.select_one("#step-survival .holds .sentence").text == (
        "The Good score predicts overall survival on its own."
    )
    verdicts = {row.b.text: row.td.get_text(" ", strip=True) for row in page.select("#verdicts tbody tr")}
    assert verdicts["Good"].startswith("Predicts") and verdicts["Noise"].startswith("Not shown")
    assert verdicts["Backwards"].startswith("Runs the wrong way")
    assert card.select_one(".scores summary").text.endswith("Noise, Backwards")
    assert card.select_one(".verdict").text.startswith("The Good score puts this sample")
    assert "Good predicted overall survival" in card.text and "Good added to age" in card.text
    assert [term.text for term in card.select(".who dt")][-2:] == ["Tissue", "Age"]


@pytest.mark.parametrize(("others", "holds"), [(0, True), (200, False)])
def test_the_card_and_the_chances_follow_the_runs_correction(others, holds):
    adata, page, card = scored(others, weak=0.45)
    assert adata.uns["concordance"]["table"].loc["weak", "ci_low"] > 0.5  # which alone would pass
    assert adata.uns["findings"]["table"].query("claim == 'alone'")["holds"].tolist() == [holds]
    assert ("better than chance" in page.select_one("#believe").text) == holds
    assert ("better than chance" in card.text) == ("survival_probability" in adata.obsm) == holds
    assert bool(card.select(".scores .folded .row")) != holds
    assert aml.Reference.from_adata(adata).models["weak"].skill.beats_chance == holds


@pytest.mark.parametrize(("others", "holds"), [(0, True), (200, False)])
def test_an_axis_that_does_not_hold_is_folded_away(others, holds):
    analysis = Analysis(aml.datasets.simulate_cohort(40, 1000), Options(group="group", control="healthy"))
    nulls = Step("Others", lambda _: Section([Finding("", 0.9) for _ in range(others)]))
    analyse(analysis, steps=[states.AXIS, nulls, reference.STEP], draw=False)
    card = parse(card_form(analysis, "card.html").filled(0))
    assert card.select(".state .row") and bool(card.select(".state > .row")) == holds


def test_a_new_relapse_samples_card_says_whose_it_is_and_what_the_reference_lacks(tmp_path):
    options = Options(time="os_months", event="os_status", endpoint="overall survival", covariates="eln_risk")
    steps = [scores.STEP, surprisal.STEP, comparison.STEP, comparison.ADDED, reference.STEP]
    run(simulate_clinic(60), tmp_path / "cohort", options, steps=steps, source="Trial 7")
    new = simulate_clinic(60, rng=1)[:2].copy()
    new.obs = new.obs[["eln_risk"]].assign(visit=["relapse", "diagnosis"])
    aml.io.write(new, tmp_path / "new.h5ad")
    told = []
    predict(
        tmp_path / "cohort/reference.h5ad",
        tmp_path / "new.h5ad",
        tmp_path / "new",
        Options(),
        lambda *m: told.append(m[1]),
    )
    assert any("lacks the cohort’s surprisal" in message for message in told)
    summary = parse((tmp_path / "new/report.html").read_text(encoding="utf-8")).select_one("#summary").text
    assert all(text in summary for text in ("Trial 7", "What predicted overall survival", "Beyond ELN risk"))
    relapse, first = (parse(path.read_text(encoding="utf-8")) for path in sorted((tmp_path / "new").glob("card_*")))
    assert [cell.text for cell in relapse.select(".who dd")] == ["relapse", new.obs["eln_risk"].iloc[0]]
    assert "lacks the cohort’s surprisal" in relapse.text and "Sample checks passed" in relapse.text
    notes = [card.find(string=lambda text: "not the patient’s baseline" in text).parent for card in (relapse, first)]
    assert [note["data-if"] for note in notes] == ["yes", ""]


def test_a_card_gives_one_place_for_its_composition(cohort_report):
    page = (cohort_report[0] / "report.html").read_text(encoding="utf-8")
    assert "Leukaemic share" in page and 'children with AML"' not in page.partition('id="sample-data"')[2]


def test_the_demos_reports_lead_to_each_other(tmp_path, monkeypatch):
    monkeypatch.setattr(demo, "STEPS", [inputs.STEP])
    demo.demo(tmp_path, False, lambda *_: None)
    pages = set(tmp_path.rglob("report.html"))
    for path in pages:
        links = parse(path.read_text(encoding="utf-8")).select("#links a")
        assert {(path.parent / link["href"]).resolve() for link in links} == pages - {path} != set()


@pytest.mark.parametrize("width", [360, 1280])
def test_a_cards_name_stays_in_view(open_page, cohort_report, new_cards, width):
    on_top = """name => {
      const box = name.getBoundingClientRect();
      return [box.top + 4, box.bottom - 4].every(y => document.elementFromPoint(box.left + 9, y) === name);
    }"""
    in_report = open_page(cohort_report[0] / "report.html", width, "#card-5")
    for page in (in_report, open_page(new_cards / "card_2_usual.html", width)):
        page.set_viewport_size({"width": width, "height": 500})
        page.locator(".card .key.last").scroll_into_view_if_needed()
        assert page.locator(".card header").bounding_box()["y"] < 0
        assert page.locator(".card .name").evaluate(on_top)
