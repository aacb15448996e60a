"""The reader keeps their place."""

import pytest

from tests.report.pages import settle, shown, top_of, until


@pytest.mark.parametrize("width", [390, 1280])
def test_paging_shows_the_first_new_row_and_keeps_the_button_in_reach(open_page, path, samples, width):
    page = open_page(path, width)
    for button, first in (("next", 20), ("next", 40), ("previous", 20)):
        page.locator("#sample-table tbody tr").last.evaluate("row => row.scrollIntoView({block: 'center'})")
        page.locator(f"#{button}").click()
        settle(page)
        assert shown(page)[0] == samples.index[first]
        assert 0 < top_of(page, "#sample-table tbody tr") < 600
        assert 0 < top_of(page, f"#{button}") < 800


def test_resizing_and_printing_keep_what_was_being_read(open_page, path):
    page = open_page(path, 390)
    page.locator("#step-survival h3").evaluate("title => scrollBy(0, title.getBoundingClientRect().top - 190)")
    settle(page)
    page.set_viewport_size({"width": 390, "height": 700})  # as a phone's address bar does
    settle(page)
    assert top_of(page, "#step-survival h3") == pytest.approx(190, abs=1)
    for width, height in ((844, 390), (1280, 800), (390, 800)):
        page.set_viewport_size({"width": width, "height": height})
        settle(page)
        assert 40 < top_of(page, "#step-survival h3") < height / 2
    before = top_of(page, "#step-survival h3")
    for event in ("beforeprint", "afterprint"):
        page.evaluate("name => dispatchEvent(new Event(name))", event)
        settle(page)
    assert top_of(page, "#step-survival h3") == pytest.approx(before, abs=1)


def test_every_card_opens_at_its_top_and_closes_at_its_row(open_page, path, samples):
    page = open_page(path, 390)
    viewer = page.locator("#viewer")
    for opener, sample in (("#sample-table a >> nth=18", 18), ("#sample-table a >> nth=19", 19), ("#card-next", 20)):
        page.locator(opener).click()
        page.locator("#card .name", has_text=samples.index[sample]).wait_for()
        assert viewer.evaluate("viewer => viewer.scrollTop") == 0
        assert viewer.evaluate("viewer => (viewer.scrollTop = 400, viewer.scrollTop)") == 400
        if sample != 19:
            page.keyboard.press("Escape")
            until(page, f"document.activeElement.textContent === '{samples.index[sample]}'")
            settle(page)
            assert 0 < top_of(page, ":focus") < 800
