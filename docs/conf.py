"""Sphinx settings. The vignettes are executed, and a cell that fails stops the build."""

import inspect
import logging
from pathlib import Path

import pyaml_states as aml

project = "pyaml_states"
version = release = aml.__version__
author = "The pyaml_states developers"
copyright = "2027, the pyaml_states developers"

extensions = [
    "matplotlib.sphinxext.plot_directive",
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
]
exclude_patterns = ["_build"]
html_theme = "furo"
html_title = "pyaml_states"
autodoc_typehints = "none"
napoleon_use_rtype = False
myst_heading_anchors = 3
nb_execution_mode = "cache"
nb_execution_timeout = 900
nb_execution_raise_on_error = True
nb_merge_streams = True
# The simulated donors have no outcome, which each survival example would report.
plot_pre_code = """
import warnings
import pyaml_states as aml
warnings.filterwarnings("ignore", "The survival analysis leaves out")
"""
plot_include_source = True
plot_formats = [("png", 90)]
plot_html_show_formats = False
plot_html_show_source_link = False
for library in ("pyaml_states", "rpy2"):  # the theme turns on every library's INFO
    logging.getLogger(library).setLevel(logging.WARNING)


def write_api() -> None:
    """A page per namespace, from its exports, so that a new function needs no edit here."""
    folder = Path(__file__).with_name("generated")
    folder.mkdir(exist_ok=True)
    pages = {
        name: [f"{name}.{item}" for item in getattr(aml, name).__all__]
        for name in ("io", "pp", "tl", "get", "pl", "datasets")
    }
    pages["top"] = ["Landscape", "Reference", "crosscheck.crosscheck", "InputError", "DataWarning"]
    for name, items in pages.items():
        title = "Classes, and crosscheck" if name == "top" else f"aml.{name}"
        lines = [title, "=" * len(title), "", "" if name == "top" else inspect.getdoc(getattr(aml, name)), ""]
        lines += [".. autosummary::", "   :nosignatures:", "", *(f"   ~pyaml_states.{item}" for item in items), ""]
        for item in items:
            is_class = item.rpartition(".")[2][0].isupper()
            lines += [
                f".. auto{'class' if is_class else 'function'}:: pyaml_states.{item}",
                "   :members:" * is_class,
                "",
            ]
        (folder / f"{name}.rst").write_text("\n".join(lines), encoding="utf-8")


write_api()
