"""Draw docs/report.png: the summary and a card of the demo's report. Give it the folder that the demo wrote."""

import io
import shutil
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

HEIGHT = 1500
WIDTHS = {"#summary": 1240, "#card-4": 1000}
MARGIN = 12


def main(folder: Path) -> None:
    address = (folder / "report.html").resolve().as_uri()
    size = (sum(WIDTHS.values()) + 3 * MARGIN, HEIGHT + 2 * MARGIN)
    picture = Image.new("RGB", size, "#ccd5de")
    left = MARGIN
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for anchor, width in WIDTHS.items():
            page = browser.new_page(viewport={"width": width, "height": HEIGHT}, offline=True)
            page.goto(address + anchor)
            page.evaluate("scrollTo(0, 0); document.activeElement.blur()")
            picture.paste(Image.open(io.BytesIO(page.screenshot())), (left, MARGIN))
            left += width + MARGIN
    picture.quantize(256).save(Path(__file__).parents[1] / "docs/report.png", optimize=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
