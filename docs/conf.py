"""Sphinx settings. The vignettes are executed, and a cell that fails stops the build."""

import logging
import runpy
from pathlib import Path

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.addnodes import pending_xref
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.writers.html5 import HTML5Translator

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
html_math_renderer = "mathml"
html_static_path = ["_static"]
html_css_files = ["math.css"]
autodoc_typehints = "none"
napoleon_custom_sections = ["Returns"]  # it is prose, which would otherwise be cut into a field for each line
myst_enable_extensions = ["dollarmath"]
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

runpy.run_path(str(Path(__file__).with_name("api_pages.py")), run_name="__main__")


def link_within_package(
    app: Sphinx, env: BuildEnvironment, node: pending_xref, text: nodes.TextElement
) -> nodes.Element | None:
    """Docstrings name another namespace's function as users do, such as ``pl.forest``."""
    if node.get("refdomain") != "py":
        return None
    target = f"pyaml_states.{node['reftarget']}"
    return env.get_domain("py").resolve_xref(env, node["refdoc"], app.builder, "obj", target, node, text)


def write_mathml(writer: HTML5Translator, node: nodes.math | nodes.math_block) -> None:
    """Browsers set MathML themselves, so formulas need no script from the internet, as MathJax's would."""
    if isinstance(node, nodes.math_block):
        writer.body.append(f'<div class="math">{convert(node.astext(), display="block")}</div>')
    else:
        writer.body.append(convert(node.astext()))
    raise nodes.SkipNode


def setup(app: Sphinx) -> None:
    app.add_html_math_renderer("mathml", (write_mathml, None), (write_mathml, None))
    app.connect("missing-reference", link_within_package)
