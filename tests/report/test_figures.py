"""A figure in the browser: enlarged, saved and printed."""

import io
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from tests.report.pages import SVG, serious_faults, smallest_on_paper, smallest_on_screen, svg_sizes, unfold, until


def saved(page, figure, kind):
    with page.expect_download() as download:
        figure.get_by_role("button", name=f"Save {kind}").click()
    return download.value.suggested_filename, download.value.path().read_bytes()


def text_of(image):
    return " ".join("".join(text.itertext()) for text in ElementTree.fromstring(image).iter(f"{SVG}text"))


def test_a_saved_figure_is_true_alone(open_page, path, cohort_report, tmp_path):
    adata = cohort_report[1]
    test = adata.uns["logrank"]["table"].iloc[0]
    page = open_page(path)
    figure = page.locator("#step-survival figure").first
    name, image = saved(page, figure, "SVG")
    assert "_survival_kaplan-meier-curves-of-" in name and name.endswith(".svg")
    text = text_of(image)
    assert text.startswith("Kaplan–Meier curves")
    assert f"n = {test['n']}, {test['n_events']} events; endpoint: os_months/os_status" in text
    assert f"p = {test['p_value']:.2g} (uncorrected)" in text and "Simulated data" in text
    assert "corrected p" in text.replace("uncorrected", "")
    # Opened on its own, all its text lies within its edges.
    (tmp_path / name).write_bytes(image)
    alone = page.context.new_page()
    alone.goto((tmp_path / name).as_uri())
    edges = "texts => texts.map(text => text.getBoundingClientRect()).map(box => [box.x, box.y, box.right, box.bottom])"
    boxes = np.array(alone.locator("text").evaluate_all(edges))
    size = [float(ElementTree.fromstring(image).get(side)) for side in ("width", "height")]
    assert (boxes[:, :2] >= 0).all() and (boxes[:, 2:] <= size).all()
    png_name, png = saved(page, figure, "PNG")
    pixels = np.asarray(Image.open(io.BytesIO(png)).convert("RGBA"))
    assert png_name == name.replace(".svg", ".png")
    assert pixels.shape[1::-1] == pytest.approx(np.multiply(size, 300 / 96), abs=1)
    assert (pixels[..., 3] == 255).all()
    for curve in ((0x00, 0x72, 0xB2), (0xD5, 0x5E, 0x00)):
        assert (pixels[..., :3] == curve).all(axis=2).sum() > 2000


def test_a_saved_figure_gives_the_verdict_against_it_and_keeps_text_as_text(open_page, path):
    page = open_page(path)
    name, image = saved(page, page.locator("#step-chance figure"), "SVG")
    assert name == "given-in-memory_chance_text-script-alert-1-script-é.svg"
    text = text_of(image)
    assert text.startswith("</text><script>alert(1)</script> & é")
    assert "Not clear after correction" in text and "Nothing clearly differs." in text
    assert not list(ElementTree.fromstring(image).iter(f"{SVG}script"))


def test_on_a_phone_all_text_is_legible_or_opens_larger(open_page, path):
    page = open_page(path, 390)
    unfold(page)
    assert smallest_on_screen(page) >= 9
    enlarged = page.locator("#enlarged img")
    for image in page.locator("figure img").all():
        image.click()
        natural_width, sizes = svg_sizes(enlarged.get_attribute("src"))
        assert min(sizes) * enlarged.bounding_box()["width"] / natural_width >= 9
        page.get_by_role("button", name="Close").click()
        enlarged.wait_for(state="detached")
    page.get_by_role("link", name="=1+1").click()
    page.locator("#card .name").wait_for()
    assert smallest_on_screen(page) >= 9


def test_the_keyboard_enlarges_a_figure_and_comes_back(open_page, path):
    page = open_page(path, 390)
    opener = page.locator("#step-survival").get_by_role("button", name="Enlarge").first
    opener.focus()
    place = page.evaluate("scrollY")
    page.keyboard.press("Enter")
    page.keyboard.press("ArrowRight")
    until(page, "document.getElementById('enlarged-view').scrollLeft > 0")
    assert serious_faults(page) == []
    page.keyboard.press("Escape")
    page.locator("#enlarged").wait_for(state="detached")
    assert opener.evaluate("button => button === document.activeElement") and page.evaluate("scrollY") == place


@pytest.mark.parametrize("anchor", ["", "#card-5"])
def test_no_text_on_paper_is_under_7_points(open_page, path, anchor):
    smallest, text = min(smallest_on_paper(open_page(path, 390, anchor)))
    assert smallest >= 7, text
