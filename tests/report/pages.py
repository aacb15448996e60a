"""Reading a page as its reader sees it."""

import io

from pypdf import PdfReader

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


def squeezed(text):
    """Letter spacing puts blanks into a PDF's words."""
    return "".join(text.split())


def unfold(page):
    page.evaluate("document.querySelectorAll('main details').forEach(details => details.open = true)")


def serious_faults(page):
    from axe_playwright_python.sync_playwright import Axe

    violations = Axe().run(page).response["violations"]
    return [(one["id"], one["nodes"][0]["html"]) for one in violations if one["impact"] in ("serious", "critical")]
