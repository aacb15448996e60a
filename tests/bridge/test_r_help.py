"""What the R package's generator makes of docstrings and messages. None of this needs R."""

import re

import pytest

import pyaml_states as aml
from pyaml_states.r_package._build import build
from pyaml_states.r_package._code import in_r
from pyaml_states.r_package._formulas import plain_formula
from pyaml_states.r_package._words import in_r_words


@pytest.mark.parametrize(
    ("python", "r"),
    [
        ('uns["cox"]["table"]', "metadata(se)$cox$table"),
        ("obsm[use]", "se$obsm[[use]]"),
        ("control=None", "control = NULL"),
        ('{"D": (6, 10)}', 'list("D" = c(6, 10))'),
        ("points[0]", "points[0]"),
        ("pyaml-states run", "pyaml-states run"),
    ],
)
def test_code_reads_as_r(python, r):
    assert in_r(python) == r


def test_messages_name_r_functions():
    message = "Run aml.tl.cox again, or aml.pp.impute(adata), with copy=False."
    assert in_r_words(message) == "Run aml_cox(store = TRUE) again, or aml_impute(se), with copy=FALSE."


def test_every_tool_and_plot_has_a_page_for_r(tmp_path):
    build(tmp_path / "built")
    pages = {path.stem: path.read_text() for path in (tmp_path / "built/man").iterdir()}
    assert {f"aml_{name}" for name in aml.tl.__all__} | {f"aml_plot_{name}" for name in aml.pl.__all__} <= set(pages)
    assert not [name for name, page in pages.items() if "Samples as rows" in page or ":func:" in page]
    examples = {name: page.partition("\\examples")[2] for name, page in pages.items()}
    assert not [name for name, code in examples.items() if code and name.startswith("aml_") and f"{name}(" not in code]
    assert all(examples[f"aml_{name}"] for name in ("run", "predict", "composition", "score", "cox", "differential"))


@pytest.mark.parametrize(
    ("python", "r"),
    [
        ("Put the values in adata.obs, and name them.", "Put the values in colData(se), and name them."),
        ("It replaces obs['score'], uns['a b'].", 'It replaces colData(se)$score, metadata(se)[["a b"]].'),
        ("One's column of obs isn't in an AnnData.", "One's column of colData isn't in a SummarizedExperiment."),
        ("It must be a dict, such as {'risk': 'Good'}.", 'It must be a named list, such as list("risk" = "Good").'),
        ("Pass missing=['9', 'unknown'].", 'Pass missing=c("9", "unknown").'),
        ("There is no column 'mean of obs'. Choose from: obs, var.", None),
    ],
)
def test_messages_name_the_parts_of_rs_object_and_keep_users_text(python, r):
    assert in_r_words(python) == (r or python)


@pytest.mark.parametrize(
    ("latex", "plain"),
    [
        (r"h(t) = h_0(t) \exp(\sum_j \beta_j x_j)", "h(t) = h_0(t) exp(∑_j β_j x_j)"),
        (r"F(X) \, dt + \sqrt{2 D} \, dB", "F(X) dt + √(2 D) dB"),
        (r"\prod_{t_j \le t} r_{\mathrm{in}}", "∏_(t_j ≤ t) r_in"),
    ],
)
def test_formulas_read_in_the_console(latex, plain):
    assert plain_formula(latex) == plain


def test_help_has_formulas_and_links_and_no_markup_of_sphinx(tmp_path):
    build(tmp_path / "built")
    pages = {path.stem: path.read_text() for path in (tmp_path / "built/man").iterdir()}
    for part in (r"\deqn{h(t) = ", r"\link{aml_plot_forest}", r"\file{docs/methods/survival.md}", r"\references{"):
        assert part in pages["aml_cox"]
    assert not [name for name, page in pages.items() if re.search(r":(math|doc):|math::", page)]
    # LaTeX that the plain form does not know keeps its backslash.
    assert not [name for name, page in pages.items() if re.search(r"eqn\{.*\}\{[^{}]*\\\\", page)]
