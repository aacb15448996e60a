from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

import pyaml_states as aml
from pyaml_states.tl._shared import Row
from pyaml_states.workflow import cards, report
from pyaml_states.workflow.card_content import Line
from pyaml_states.workflow.options import Options
from pyaml_states.workflow.step import Analysis
from tests.report.pages import AWKWARD, N_SAMPLES, clipped, printed, serious_faults, shown, squeezed, unfold, until

WIDTHS = pytest.mark.parametrize("width", [360, 1280])


def add_filter(page, title):
    page.get_by_label("Filter by").select_option(label=title)
    page.get_by_role("button", name="Add filter").click()
    return page.locator("#filters fieldset").last


def exported(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Export CSV").click()
    return pd.read_csv(download.value.path(), encoding="utf-8-sig")


@WIDTHS
def test_the_first_screen_says_what_was_analysed_and_what_failed(open_page, path, width):
    page = open_page(path, width)
    for text in ("Are these the right samples?", "Broken failed."):
        assert page.get_by_text(text, exact=True).bounding_box()["y"] < 800
    page.get_by_role("link", name="Broken failed.").click()
    message = page.locator("#step-broken .failed")
    assert "<b>on purpose</b>" in message.inner_text()
    assert 0 < message.bounding_box()["y"] < 800
    assert 0 <= page.get_by_role("link", name="Summary").bounding_box()["y"] < 100  # the navigation came along
    dead = "links => links.map(link => link.hash).filter(hash => !/^#card/.test(hash) && !document.querySelector(hash))"
    assert page.locator("a[href^='#']").evaluate_all(dead) == []


@WIDTHS
def test_the_table_sorts_by_results_and_clinical_columns(open_page, path, samples, width):
    page = open_page(path, width)
    page.get_by_label("Sort by").select_option(label="LSC17 percentile")
    assert shown(page) == samples["lsc17"].nlargest(20).index.tolist()
    page.get_by_label("Sort by").select_option(label="OS (months)")
    page.get_by_role("button", name="High to low").click()
    assert list(map(float, shown(page, "OS (months)"))) == pytest.approx(
        samples["os_months"].nsmallest(20).tolist(), 5e-3
    )
    for _ in range(3):
        page.locator("#next").click()
    assert set(shown(page, "OS (months)")) == {"–"}  # those without a value come last
    page.get_by_label("Sort by").select_option(label="Subject")
    assert shown(page, "Subject")[:11] == [f"P{number}" for number in range(1, 12)]


@WIDTHS
def test_filters_combine_and_their_rows_are_exported(open_page, path, samples, width):
    page = open_page(path, width)
    add_filter(page, "Age (years)").get_by_label("At least").fill("55")
    add_filter(page, "ELN risk").get_by_label("adverse").check()
    wanted = samples.query("age_years >= 55 and eln_risk == 'adverse'")
    assert page.get_by_role("status").inner_text() == f"{len(wanted)} of {N_SAMPLES} samples match"
    table = exported(page)
    assert table["Subject"].tolist() == wanted["patient"].tolist() and table["Simulated"].all()
    np.testing.assert_allclose(table["LSC17 score"], wanted["lsc17"], rtol=1e-5)
    assert clipped(page) == []
    page.get_by_role("button", name="Clear filters").click()
    assert page.get_by_role("status").inner_text() == f"{N_SAMPLES} samples"


def test_a_search_takes_whole_numbers_and_survives_back(open_page, path):
    page = open_page(path)
    page.get_by_label("Search").fill("p1")
    assert shown(page, "Subject") == ["P1"]
    page.goto("about:blank")
    page.go_back()
    until(page, "(search.value === '') === (document.querySelectorAll('#sample-table tbody tr').length > 1)")
    page.get_by_label("Search").fill("nobody (")
    assert page.get_by_role("status").inner_text() == f"None of the {N_SAMPLES} samples matches"


def test_a_search_finds_a_number_as_shown_and_any_part_of_a_name(open_page, path, samples):
    page = open_page(path)
    name = shown(page)[12]
    share = shown(page, "Leukaemic share (%)")[12]
    page.get_by_label("Search").fill(share)
    assert name in shown(page) and {text.rstrip("†") for text in shown(page, "Leukaemic share (%)")} == {share}
    page.get_by_label("Search").fill(name[3:])
    assert name in shown(page) and all(name[3:] in found for found in shown(page))


@WIDTHS
def test_the_headings_still_sort_when_columns_are_added(open_page, path, samples, width):
    page = open_page(path, width)
    page.get_by_text("Choose columns").click()
    for title in ("Age (years)", "OS (months)", "Free text", "LSC17 score"):
        page.locator("#chooser").get_by_label(title, exact=True).check()
    page.locator("#sample-table").get_by_role("button", name="LSC17 score").click()
    assert shown(page) == samples["lsc17"].nlargest(20).index.tolist()
    assert clipped(page) == []


def test_a_time_is_exported_with_its_interval_and_without_infinity(open_page, tmp_path):
    adata = AnnData(obs=pd.DataFrame(index=["ill", "control"]))
    row = Row(
        part="state",
        label="Time",
        meaning="",
        values=np.array([4.5, np.inf]),
        limits=(np.array([2.0, np.nan]), np.array([np.inf, np.nan])),
        level=0.9,
        style=lambda weeks: "not expected" if np.isinf(weeks) else f"{weeks} weeks",
        listed=True,
    )
    line = Line(row, None, "", ["", ""], np.ones(2, dtype=bool))
    analysis = Analysis(adata, Options(), cards=replace(cards.make(adata, {}, {}, 2), lines=[line]))
    (tmp_path / "report.html").write_text(report.render(analysis, []), encoding="utf-8")
    table = exported(open_page(tmp_path / "report.html")).filter(like="Time").fillna("")
    assert table.to_dict("list") == {
        "Time": [4.5, ""],
        "Time, if no number": ["", "not expected"],
        "Time, lower 90% limit": [2, ""],
        "Time, upper 90% limit": ["", ""],
        "Time, upper 90% limit, if no number": ["not expected", ""],
    }


def test_the_summary_leads_to_every_unreliable_sample(open_page, path, samples):
    page = open_page(path)
    page.get_by_role("link", name="A result is unreliable").click()
    assert shown(page) == samples.index[~samples["composition_reliable"]].tolist() != []
    assert all(text.endswith("†") for text in shown(page, "Leukaemic share (%)"))


def test_a_users_text_stays_text(open_page, path):
    page = open_page(path, anchor="#card-2")
    assert page.locator("#card .name").inner_text() == AWKWARD[1]
    page.keyboard.press("Escape")
    assert shown(page)[:4] == AWKWARD
    table = exported(page)
    safe = ["'=1+1", AWKWARD[1], '\'@x,"y"', "'-y"]
    assert table["Sample"][:4].tolist() == table["Free text"][:4].tolist() == safe


def test_the_keyboard_sorts_opens_a_card_and_comes_back(open_page, path, samples):
    page = open_page(path)
    page.get_by_label("Search").focus()
    focused = "document.activeElement.textContent"
    for _ in range(35):
        page.keyboard.press("Tab")
        if page.evaluate(focused) == "pLSC6 percentile":
            break
    page.keyboard.press("Enter")
    assert page.locator("[aria-sort=descending]").inner_text() == "pLSC6 percentile"
    for _ in range(2):
        page.keyboard.press("Tab")
    first, second = samples["plsc6"].nlargest(2).index
    assert page.evaluate(focused) == first
    page.keyboard.press("Enter")
    page.locator("#card .name").wait_for()
    for key in ("Shift+Tab", "Shift+Tab", "Enter"):
        page.keyboard.press(key)
    page.get_by_role("heading", name=second).wait_for()
    page.keyboard.press("Escape")
    page.locator("#viewer").wait_for(state="hidden")
    assert page.evaluate(focused) == second


@WIDTHS
def test_no_number_is_clipped_and_nothing_is_inaccessible(open_page, path, width):
    page = open_page(path, width)
    add_filter(page, "Maturity")
    unfold(page)
    assert clipped(page) == []
    assert serious_faults(page) == []
    page.locator("#chooser input").evaluate_all("boxes => boxes.forEach(box => box.checked || box.click())")
    assert clipped(page) == []
    page.get_by_role("link", name="=1+1").click()
    page.locator("#card .name").wait_for()
    assert clipped(page, "#viewer") == []
    assert serious_faults(page) == []


def test_the_check_for_clipping_sees_a_cut_percentile(open_page, path):
    page = open_page(path, 360, "#card-1")
    page.add_style_tag(content=".place b { display: inline-block; width: 1ch; overflow: hidden; white-space: nowrap }")
    assert clipped(page, "#viewer")


def test_the_printed_report_has_every_sample_and_whole_numbers(open_page, path, samples):
    page = open_page(path, 360)
    sheets = [squeezed(sheet) for sheet in printed(page)]
    text = "".join(sheets)
    assert all(squeezed(name) in text for name in samples.index)
    assert text.count("−123,457") == 9 and "Efron" in text and "ExportCSV" not in text
    headings = tuple(squeezed(title) for title in page.locator("main h2, main h3, caption").all_text_contents())
    assert not [sheet[-40:] for sheet in sheets if sheet.endswith(headings)]
    page.set_viewport_size({"width": 703, "height": 800})  # A4 within its margins
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert clipped(page) == []


@pytest.mark.parametrize(("width", "paper"), [(360, "A4"), (1280, "Letter")])
def test_any_card_prints_alone_on_one_page(open_page, path, samples, width, paper):
    doubtful = int(np.flatnonzero(~samples["composition_reliable"])[-1])
    page = open_page(path, width, f"#card-{doubtful + 1}")
    (sheet,) = printed(page, paper)
    assert [name for name in samples.index[4:] if name in squeezed(sheet)] == [samples.index[doubtful]]
    assert all(squeezed(text) in squeezed(sheet) for text in ("Unreliable.", "research use", "its extremes"))
    page.get_by_role("button", name="Close").click()
    page.locator("#viewer").wait_for(state="hidden")
    add_filter(page, "Reliability").get_by_label("unreliable").check()
    page.evaluate("window.print = () => {}")
    page.get_by_role("button", name="Print 3 cards").click()
    assert len(printed(page, paper)) == 3


@WIDTHS
def test_an_out_of_range_card_says_so_and_gives_no_place(open_page, new_cards, width):
    page = open_page(new_cards / "card_3_foreign.html", width)
    assert page.get_by_text("Out of range, so every result").bounding_box()["y"] < 400
    assert page.locator(".place:visible, .verdict:visible").count() == 0
    from_reference = page.locator(".part:not(.identity, .drugs) .row")  # the built-in models need no reference
    assert from_reference.count() == page.locator(".row .doubt", has_text="out of range").count()
    assert clipped(page) == [] and serious_faults(page) == []
    assert len(printed(page)) == 1
    usual = open_page(new_cards / "card_2_usual.html", width)
    for fold in usual.locator(".folded summary").all():
        fold.click()
    assert usual.locator(".alarm:visible").count() == 0 and usual.locator(".place:visible").count() >= 5
    assert shown(open_page(new_cards / "report.html", width), "Reliability") == ["reliable", "reliable", "out of range"]


def test_five_thousand_samples_draw_one_page_of_rows(open_page, tmp_path):
    values = np.random.default_rng(0).normal(8, 1, (5000, 3))
    adata = AnnData(values, pd.DataFrame(index=[f"S{i}" for i in range(5000)]), pd.DataFrame(index=list("ABC")))
    aml.pp.set_scale(adata, "log2")
    aml.tl.score(adata, {"A": 1})
    frozen = aml.Reference.from_adata(adata, private=True)
    analysis = Analysis(adata, Options(), cards=cards.make(adata, frozen.models, frozen.distributions, 5000))
    (tmp_path / "report.html").write_text(report.render(analysis, []), encoding="utf-8")
    page = open_page(tmp_path / "report.html")
    page.get_by_role("button", name="Risk percentile").click()
    assert shown(page) == adata.obs["score"].nlargest(20).index.tolist()
    assert page.locator("body *").count() < 500
    assert len(exported(page)) == 5000


def test_one_click_lists_the_highest_risks_by_the_score_to_believe(open_page, path, cohort_report, samples):
    page = open_page(path)
    best = cohort_report[1].uns["concordance"]["table"]["concordance"].idxmax()
    assert "better than chance" in page.locator("#believe").inner_text()
    page.get_by_label("Search").fill("p1")  # an earlier search or filter would hide the highest risks
    add_filter(page, "Age (years)").get_by_label("At least").fill("70")
    for _ in range(2):
        page.locator("#believe a").click()
        assert shown(page) == samples[best].nlargest(20).index.tolist()
