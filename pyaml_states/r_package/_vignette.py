"""The vignette as R installs it. Its code is not run, so installing needs no download, knitr or pandoc."""

import re
import shutil
from pathlib import Path

import pandas as pd
from markdown_it import MarkdownIt

from r_shims import objects

_CHUNK = re.compile(r"^```\{r.*?\}\n(.*?)^```$", re.M | re.S)
_PAGE = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><title>{title}</title>
<style>body {{ max-width: 58em; margin: auto; font-family: sans-serif }} pre {{ overflow: auto }}</style></head>
<body>{body}<p>To run all of this:
<code>source(system.file("doc/{name}.R", package = "pyamlstates"), echo = TRUE)</code>
</p></body></html>
"""


def write(package: Path) -> None:
    """The page, the code and the index that ``R CMD build`` would make of each vignette."""
    docs = package / "inst" / "doc"
    docs.mkdir(parents=True)
    index = []
    for source in sorted((package / "vignettes").glob("*.Rmd")):
        text = source.read_text(encoding="utf-8")
        title = re.findall(r"VignetteIndexEntry\{(.*)\}", text)[0]
        body = MarkdownIt().render(_CHUNK.sub(r"```r\n\1```", text))
        name = source.stem
        shutil.copy(source, docs)
        (docs / f"{name}.html").write_text(_PAGE.format(title=title, body=body, name=name), encoding="utf-8")
        (docs / f"{name}.R").write_text("\n".join(_CHUNK.findall(text)), encoding="utf-8")
        files = {"File": source.name, "Title": title, "PDF": f"{name}.html", "R": f"{name}.R"}
        index.append({**files, "Depends": [], "Keywords": []})
    (package / "build").mkdir()
    objects.save(pd.DataFrame(index), package / "build" / "vignette.rds")
