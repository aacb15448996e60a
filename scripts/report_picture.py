"""Draw docs/report.png: the summary and a card of the demo's report. Give it the folder that the demo wrote."""

import io
import shutil
import sys
from pathlib import Path

from PIL import Image, ImageOps
from playwright.sync_api import sync_playwright

WIDTH = 1240
HEIGHT = 1500
MARGIN = 12


def main(folder: Path) -> None:
    address = (folder / "report.html").resolve().as_uri()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT}, device_scale_factor=2, offline=True)
        page.goto(address)
        shots = [page.screenshot()]
        page.goto(f"{address}#card-4")
        page.add_style_tag(content=".toolbar { visibility: hidden }")
        shots.append(page.locator("#viewer").screenshot())
    parts = [ImageOps.contain(Image.open(io.BytesIO(shot)), (2 * WIDTH, HEIGHT)) for shot in shots]
    picture = Image.new("RGB", (sum(part.width for part in parts) + 3 * MARGIN, HEIGHT + 2 * MARGIN), "#ccd5de")
    picture.paste(parts[0], (MARGIN, MARGIN))
    picture.paste(parts[1], (parts[0].width + 2 * MARGIN, MARGIN))
    picture.quantize(256).save(Path(__file__).parents[1] / "docs/report.png", optimize=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
