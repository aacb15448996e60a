"""The README's result, and the API reference. tests/commands runs the commands and the manual's first page."""

import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt

from tests.test_calls import PUBLIC

ROOT = Path(__file__).parents[1]


def test_the_example_prints_what_the_readme_shows(data, capsys):
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    code, shown = re.search(r"```python\n(.*?)```\n\n```text\n(.*?)```", readme, re.DOTALL).groups()
    exec(code, {})
    plt.close("all")
    assert capsys.readouterr().out.split() == shown.split()


def test_the_api_reference_describes_each_function_once(tmp_path):
    pages = runpy.run_path(str(ROOT / "docs/api_pages.py"))
    pages["write"](tmp_path)
    text = "".join(page.read_text(encoding="utf-8") for page in tmp_path.iterdir())
    described = re.findall(r"^\.\. auto(?:function|class):: pyaml_states\.(.+)$", text, re.MULTILINE)
    assert len(described) == len(set(described))
    assert {name for name in PUBLIC if name[0].islower()} | {"Reference", "Landscape"} <= set(described)
    assert len(pages["calls_by_job"]()) == 4
