"""The methods paragraph says what was run, and nothing else."""

import html
import inspect
import re
from pathlib import Path

import numpy as np
import pytest

import pyaml_states as aml
from pyaml_states.get._methods.sources import SOURCES
from pyaml_states.get._methods.text import WRITERS
from tests.formats.files import unpacked
from tests.helpers import OS

ROOT = Path(__file__).parents[2]
STORE_NOTHING = {"ccc", "commute_times", "eigengenes", "overlap_probability", "pseudobulk_mixtures"}


@pytest.fixture
def adata():
    cohort = aml.datasets.simulate_cohort(120, 1000)
    return cohort[cohort.obs["group"] == "AML"].copy()


def test_every_tool_has_sentences():
    tools = {name for name in aml.tl.__all__ if inspect.isfunction(getattr(aml.tl, name))}
    assert tools - set(WRITERS) == STORE_NOTHING


def test_the_sources_are_those_of_the_bibliography():
    bibliography = " ".join(html.unescape((ROOT / "docs/bibliography.md").read_text(encoding="utf-8")).split())
    for name, (journal, doi) in SOURCES.items():
        assert re.search(rf"{re.escape(name)}[^|]*?\*{re.escape(journal)}\*", bibliography), name
        assert doi.replace("10.48550/arXiv.", "arXiv:") in bibliography, name


def test_each_citation_has_its_reference_and_each_reference_is_cited(analysed):
    paragraph, references = aml.get.methods_text(analysed).split("\n\nReferences\n")
    cited = set(re.findall(r"(\w+(?: et al\.)? (?:19|20)\d\d)\b", paragraph))
    named = {re.search(r"\w+(?: et al\.)? \d{4}", line)[0] for line in references.splitlines()}
    assert cited == named
    assert paragraph.startswith("All data were simulated. Expression of 1,000 genes in 64 samples")
    assert f"numpy {np.__version__}" in paragraph


def test_the_text_follows_the_options(adata):
    aml.tl.cox(adata, ["age", "SIM0001"], **OS)
    plain = aml.get.methods_text(adata)
    assert "Efron" in plain
    assert not re.search("stratified|landmark|Breslow|log-rank|q-values", plain)
    with pytest.warns(aml.DataWarning, match="leaves out"):
        aml.tl.cox(adata, ["age", "SIM0001"], **OS, ties="breslow", strata="sex", landmark=3)
    text = aml.get.methods_text(adata)
    assert "Breslow’s method for ties, stratified by sex, in patients followed beyond a landmark at 3 months" in text
    assert "Efron" not in text


def test_the_tests_are_those_that_gave_the_p_values(adata):
    table = aml.tl.compare_groups(adata, "sex", ["age", "os_status"])
    assert f"(tests: {'; '.join(table['test'])})" in aml.get.methods_text(adata)


def test_each_survival_analysis_follows_its_own_outcome(adata):
    adata.obs["efs_months"] = adata.obs["os_months"] / 2
    for key, time in enumerate(("os_months", "efs_months", "os_months")):
        aml.tl.cox(adata, "age", time=time, event="os_status", key_added=f"cox_{key}")
    found = re.findall(r"the time in (\w+)[^.]*\. A Cox model", aml.get.methods_text(adata))
    assert found == ["os_months", "efs_months", "os_months"]


def test_what_is_stale_or_absent_is_not_described(adata):
    with pytest.raises(aml.InputError, match="no result to describe"):
        aml.get.methods_text(adata)
    aml.tl.cox(adata, "age", **OS)
    aml.tl.logrank(adata, "sex", **OS)
    adata.obs["age"] += np.arange(adata.n_obs)
    with pytest.warns(aml.DataWarning, match="'cox' are stale"):
        text = aml.get.methods_text(adata)
    assert "log-rank" in text
    assert "Cox" not in text


@pytest.mark.parametrize("version", [1, 2])
def test_the_results_of_earlier_releases(version, tmp_path):
    text = aml.get.methods_text(aml.io.read(unpacked(version, "cohort_results", tmp_path)))
    assert "A Cox model" in text
    assert f"pyaml_states 0.{version}.0" in text


def test_a_built_in_collection_is_named_and_cited(data):
    cells = aml.datasets.corces2016()[:4].copy()
    aml.tl.faime(cells, aml.datasets.hallmark(), alpha=2)
    text = aml.get.methods_text(cells)
    assert "50 gene sets of MSigDB’s hallmark collection" in text
    assert "α = 2" in text
    assert "Liberzon et al. 2015. Cell Syst." in text
