import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import pyaml_states as aml
from pyaml_states.reference._percentiles import exact_points
from pyaml_states.tl._shared.card import percent_text, value_text
from pyaml_states.tl._survival import ScoreModel
from pyaml_states.workflow import blocks, card_content, cards, glossary, overview
from pyaml_states.workflow.card_form import card_form
from pyaml_states.workflow.names import Names
from pyaml_states.workflow.options import Options
from pyaml_states.workflow.run import analyse
from pyaml_states.workflow.step import Analysis, Table
from pyaml_states.workflow.steps import STEPS, fractions, survival
from tests.helpers import OS, bare, close
from tests.report.pages import AWKWARD


def parsed(path):
    page = BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")
    for hidden in page(["script", "style"]):
        hidden.decompose()
    return page


def cards_of(adata):
    frozen = aml.Reference.from_adata(adata, private=True)
    return cards.make(adata, frozen.models, frozen.distributions, adata.n_obs)


@pytest.fixture
def cohort():
    adata = aml.datasets.simulate_cohort(120, 1000)
    return adata[adata.obs["group"] == "AML"].copy()


def test_every_step_has_its_place_and_the_summary_asks_four_questions(cohort_report):
    places = {(step.chapter, step.rank) for step in STEPS if step.chapter != "Other results"}
    assert len(places) == len(STEPS)
    questions = [heading.text for heading in parsed(cohort_report[0] / "report.html").select("#summary h2")]
    assert questions == [
        "Are these the right samples?", "What are they?", "What differs?", "What predicts os_months/os_status?",
    ]  # fmt: skip


def test_no_raw_column_name_shows(cohort_report):
    out, adata = cohort_report
    text = parsed(out / "report.html").get_text(" ").replace("os_months/os_status", "")  # the unnamed endpoint
    assert not [name for name in adata.obs if ("_" in name or name[-1].isdigit()) and re.search(rf"\b{name}\b", text)]


def test_names_are_reworded_but_never_a_samples_or_a_files(cohort):
    cohort.obs["simulated_040"] = 1
    names = Names(cohort, {"lsca": "LSCA"})
    text = "By os_months and lsca_group, in simulated_040 of os_months.csv; no 'os_months' in my_os_months."
    assert names(text) == text.replace("By os_months and lsca_group", "By OS (months) and LSCA half")
    assert names.label("lsca: 0.56") == "LSCA score: 0.56"
    assert names.label("lsca, per SD") == "LSCA score, per SD"


def test_numbers_read_as_what_they_are(cohort):
    assert [value_text(x) for x in (1.0003, 99.96, -0.5, 1.06e-9, 12242.4)] == [
        "1.00", "100", "−0.500", "1.1×10⁻⁹", "12,242",
    ]  # fmt: skip
    assert [percent_text(x) for x in (0, 0.2, 99.7, 100)] == ["0%", "<1%", ">99%", "100%"]
    found = [card_content.ordinal(x) for x in (0.2, 1, 11, 22, 95, 99.9)]
    assert found == [
        "<1st",
        "1st",
        "11th",
        "22nd",
        "95th",
        ">99th",
    ]
    frame = pd.DataFrame({"hr": [1.5], "se": 0.2, "ci_low": 1.0, "ci_high": np.inf, "q_value": 1.06e-9, "n": 1200.0})
    found = blocks.prepare(Table("", frame), Names(cohort, {}))["columns"]
    assert [column["cells"][0] for column in found] == ["1.50", "0.200", "<0.0001", "1,200"]
    assert found[0]["intervals"] == ["(1.00 to ∞)"]


def test_a_section_explains_the_terms_that_it_uses():
    assert list(glossary.terms_in("RApos and LPC by the LSCA score", fractions.LSCA_INPUT.terms)) == [
        "LPC",
        "LSCA",
        "RApos",
    ]


def test_a_score_that_did_not_predict_has_no_vote_on_a_card(cohort):
    cohort.obsm["truth"] = pd.DataFrame({"risk": -cohort.obs["os_months"], "parity": np.arange(cohort.n_obs) % 7})
    aml.tl.score(cohort, {"risk": 1}, use="truth", key_added="good")
    aml.tl.score(cohort, {"parity": 1}, use="truth", key_added="noise")
    table = aml.tl.concordance(cohort, ["good", "noise"], **OS)
    models = {key: ScoreModel.load(cohort, cohort.uns[key]) for key in ("good", "noise")}
    points = {key: exact_points(cohort.obs[key].to_numpy()) for key in models}
    made = cards.make(cohort, models, points, cohort.n_obs)
    assert ["higher-risk" in text for text in made.verdicts] == (cohort.obs["good_group"] == "high").tolist()
    assert [line.row.column for line in made.folded] == ["noise"]
    untested = cards.make(cohort, {key: replace(model, skill=None) for key, model in models.items()}, points, 99)
    differ = (cohort.obs["good_group"] != cohort.obs["noise_group"]).tolist()
    assert [text.startswith("The scores disagree") for text in untested.verdicts] == differ
    close(made.lines[0].row.risk.skill.concordance, table.loc["good", ["concordance", "ci_low", "ci_high"]], 1e-12)
    close(made.lines[0].percentiles, 100 * (cohort.obs["good"].rank() - 1) / (cohort.n_obs - 1), 1)


def test_how_a_score_predicted_is_forgotten_when_the_outcomes_change(cohort):
    aml.tl.score(cohort, {"SIM0001": 1})
    aml.tl.concordance(cohort, "score", **OS)
    cohort.obs["os_months"] = cohort.obs["os_months"].to_numpy()[::-1]
    assert cards_of(cohort).lines[0].row.risk.skill is None


def test_a_score_of_unreliable_fractions_gets_no_place_or_half(cohort):
    cohort.X[0] = np.random.default_rng(0).permutation(cohort.X[0])
    with pytest.warns(UserWarning, match="unreliable"):
        aml.tl.deconvolve(cohort, aml.datasets.simulate_signature(), n_perm=0)
        aml.tl.score(cohort, {"stem": 5, "myeloid": -3})
    made = cards_of(cohort)
    line = made.lines[0]
    assert line.doubts[0] and made.charts[0].doubts[0] and not (line.places[0] or line.halves[0])
    assert line.places[1] and line.halves[1] and not line.doubts[1]
    assert made.reliability[:2] == ["unreliable Risk and fractions", "reliable"]


def test_a_new_samples_card_needs_no_script_and_holds_no_other_sample(cohort_report, new_cards):
    first, second, _ = sorted(new_cards.glob("card_*"))
    assert parsed(first).h1.text == AWKWARD[1] and "usual" not in first.read_text(encoding="utf-8")
    rows = {row.b.text: row.get_text(" ") for row in parsed(second).select(".row")}
    assert list(rows)[:4] == ["Lineage", "Subtype", "Leukaemic share", "Maturity"]
    assert "XYLB" in rows["APS score"] and "XYLB" not in rows["LSC17 score"]
    assert "genes are missing: APS score" in parsed(new_cards / "report.html").select_one(".checks").text
    concordance = cohort_report[1].uns["concordance"]["table"].loc["lsc17", "concordance"]
    close(float(re.search(r"C (\S+)", rows["LSC17 score"])[1]), concordance, 0.04)  # a shared file's has noise
    assert "Chance of no event (os_months/os_status) to 12 months" in rows


def test_the_first_screen_gives_each_warning_its_own_cause(cohort):
    aml.tl.score(cohort, {"SIM0001": 1})
    frozen = aml.Reference.from_adata(cohort)
    new = frozen.apply(bare(cohort[cohort.obs["score_group"] == "high"]), copy=True)
    made = cards.make(new, frozen.models, frozen.distributions, frozen.n_samples)
    texts = [check.text for check in overview.checks(Analysis(new, Options(), cards=made), [])]
    assert any("samples score high" in text for text in texts)
    assert not any("genes are missing" in text for text in texts)


def test_the_first_screen_counts_the_patients_that_a_covariate_costs(cohort):
    cohort.obs["wbc"] = cohort.obs["age"].where(np.arange(cohort.n_obs) >= 7)
    analysis = Analysis(cohort, Options(**OS, covariates="wbc"))
    outcomes = analyse(analysis, steps=[survival.HAZARDS], draw=False)
    assert any("leave out 7 samples" in check.text for check in overview.checks(analysis, outcomes))


def test_a_card_says_that_its_sample_was_aligned(cohort):
    frozen = aml.Reference.from_adata(aml.tl.score(cohort, {"SIM0001": 1}, copy=True))
    for align in (False, True):
        new = frozen.apply(bare(cohort), align=align, copy=True)
        analysis = Analysis(new, Options(), cards=cards.make(new, frozen.models, frozen.distributions, new.n_obs))
        assert ("were aligned" in card_form(analysis, "card.html").filled(0)) == align
