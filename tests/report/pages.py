"""Reading a page as its reader sees it."""

import base64
import io
import re
from xml.etree import ElementTree

import numpy as np
from pypdf import PdfReader

SVG = "{http://www.w3.org/2000/svg}"
N_SAMPLES = 80
AWKWARD = ["=1+1", "</script><img src=x onerror=alert(1)>", '@x,"y"', "-y"]

# Each number that is cut by an edge, runs into its neighbour's box, or is broken over two lines.
_CLIPPED = """root => {
  const found = [];
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode;
    if (!node.parentElement.checkVisibility() || node.parentElement.closest(".unseen, select")) continue;
    for (const number of node.data.matchAll(/(?<![\\w-])[−<>]?\\d[\\d,.]*\\d?(%|st|nd|rd|th)?/g)) {
      const range = new Range();
      range.setStart(node, number.index);
      range.setEnd(node, number.index + number[0].length);
      const box = range.getBoundingClientRect();
      let cut = range.getClientRects().length > 1 || box.left < 0 || box.right > document.documentElement.clientWidth;
      for (let parent = node.parentElement; parent && !cut; parent = parent.parentElement) {
        const edge = parent.getBoundingClientRect();
        cut = box.left < edge.left - 1 || box.right > edge.right + 1;
      }
      if (cut) found.push(`${number[0]} in ${node.data.slice(0, 60)}`);
    }
  }
  if (root.scrollWidth > root.clientWidth) found.push("it scrolls sideways");
  return found;
}"""


def clipped(page, selector="html"):
    return page.locator(selector).evaluate(_CLIPPED)


def shown(page, title="Sample"):
    """A column of the table of samples, as far as it is drawn."""
    titles = page.locator("#sample-table thead th").all_text_contents()
    return page.locator(f"#sample-table tbody tr > :nth-child({titles.index(title) + 1})").all_text_contents()


def printed(page, paper="A4"):
    """The text of each sheet."""
    sheets = PdfReader(io.BytesIO(page.pdf(format=paper))).pages
    return [sheet.extract_text() for sheet in sheets]


def smallest_on_paper(page):
    """Each text of the PDF, the figures' too, after its size in points."""
    found = []

    def note(text, page_matrix, text_matrix, _font, size):
        scale = np.sqrt(abs(np.linalg.det([np.reshape(page_matrix[:4], (2, 2)), np.reshape(text_matrix[:4], (2, 2))])))
        if text.strip():
            found.append((size * scale.prod(), text))

    for sheet in PdfReader(io.BytesIO(page.pdf(format="A4"))).pages:
        sheet.extract_text(visitor_text=note)
    return found


_SMALLEST = """() => Math.min(...[...document.querySelectorAll("body *")].flatMap(one => {
  if (!one.checkVisibility()) return [];
  const hasText = [...one.childNodes].some(node => node.nodeType === Node.TEXT_NODE && node.data.trim());
  const looks = [hasText && getComputedStyle(one), one.dataset.title && getComputedStyle(one, "::before")];
  return looks.filter(Boolean).map(look => parseFloat(look.fontSize));
}))"""


def smallest_on_screen(page):
    """In pixels, outside the figures."""
    return page.evaluate(_SMALLEST)


def svg_sizes(address):
    """An image's width and its font sizes, in its own units."""
    markup = base64.b64decode(address.partition(",")[2]).decode()
    width = float(ElementTree.fromstring(markup).get("viewBox").split()[2])
    return width, [float(size) for size in re.findall(r"font(?:-size)?:[^;\"]*?([\d.]+)px", markup)]


def top_of(page, selector):
    return page.locator(selector).first.bounding_box()["y"]


def until(page, condition):
    """Playwright's own wait_for_function needs eval, which the page's security policy forbids."""
    page.evaluate(f"""async () => {{
      for (let tries = 0; !({condition}); tries++) {{
        if (tries > 400) throw new Error("the condition never held");
        await new Promise(done => setTimeout(done, 50));
      }}
    }}""")


def settle(page):
    """Until the browser has told the page of a scroll or a new size."""
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def squeezed(text):
    """Letter spacing puts blanks into a PDF's words."""
    return "".join(text.split())


def unfold(page):
    page.evaluate("document.querySelectorAll('main details').forEach(details => details.open = true)")


def serious_faults(page):
    from axe_playwright_python.sync_playwright import Axe

    violations = Axe().run(page).response["violations"]
    return [(one["id"], one["nodes"][0]["html"]) for one in violations if one["impact"] in ("serious", "critical")]
