import inspect
import io
import re
from pathlib import Path

import pandas as pd
import pytest

import pyaml_states as aml
from tests.helpers import OS
from tests.pl.artists import draw, legend, texts, ticks

LINKS = pd.DataFrame({"gene1": ["SIM0301"], "gene2": ["SIM0302"], "score": [0.9]})
ARGUMENTS = {
    "distribution": ("ccc", "group"),
    "score_correlations": (["score", "genes"],),
    "gene": ("SIM0301",),
    "process_network": (1, LINKS),
    "gene_network": ("AML",),
    "dendrogram": ("AML",),
    "fractions_by_group": ("group",),
    "barcodes": ("group",),
    "marker": ("age",),
    "patient_pair": ("simulated_001", "simulated_060", ["SIM0301"]),
}
# These need results that the shared cohort lacks. Their examples are rendered with the manual.
ELSEWHERE = {
    "sample_checks",
    "signature",
    "lasso_path",
    "volcano",
    "differential_heatmap",
    "go_network",
    "coexpression_network",
    "coexpression_volcano",
}
ELSEWHERE |= {"trajectories", "predicted_survival", "potentials", "simulated_paths", "treated_paths", "schedules"}
ELSEWHERE |= {"composition", "composition_change", "maturity"}
ELSEWHERE |= {"added_value", "calibration", "cumulative_incidence", "survival_probabilities"}


@pytest.fixture(scope="module")
def saved(_analysed, tmp_path_factory):
    path = tmp_path_factory.mktemp("plots") / "a.h5ad"
    aml.io.write(_analysed.copy(), path)
    return aml.io.read(path)


def drawn(plot, *arguments, **options):
    ax = draw(plot, *arguments, **options)
    ax.figure.savefig(io.BytesIO(), dpi=30)
    return ax


@pytest.mark.parametrize("name", sorted(set(aml.pl.__all__) - ELSEWHERE))
def test_each_plot_draws_from_a_saved_file_and_says_simulated(saved, name):
    busiest = saved.obs["surprisal_n_processes"].idxmax()
    arguments = ARGUMENTS | {"patient_processes": (busiest,), "patient_network": (busiest, LINKS)}
    options = {"over": "pseudotime"} if name == "density" else {}
    ax = drawn(getattr(aml.pl, name), saved, *arguments.get(name, ()), **options)
    assert ax.has_data()
    assert ax.get_title("right") == "simulated data"


@pytest.mark.parametrize("name", aml.pl.__all__)
def test_each_plot_has_an_example_and_a_test_of_its_data(name):
    _, example = inspect.getdoc(getattr(aml.pl, name)).split(".. plot::")
    assert f"aml.pl.{name}(" in example
    tests = "".join(path.read_text(encoding="utf-8") for path in Path(__file__).parent.glob("test_*_plots.py"))
    assert re.search(rf"\bpl\.{name}\b", tests)


def test_a_matrix_of_ids_is_labelled_with_symbols(analysed):
    analysed.var["symbol"] = analysed.var_names.str.replace("SIM", "GENE")
    analysed.var_names = [f"ENSG9{i:010d}" for i in range(analysed.n_vars)]
    aml.tl.state_space(analysed, "group", control="healthy", n_perm=0)
    assert list(legend(draw(aml.pl.eigengenes, analysed, ["GENE0301"]))) == ["GENE0301"]
    assert ticks(draw(aml.pl.eigengene_heatmap, analysed, n_genes=2).yaxis)[0].startswith("GENE0")


def test_the_risk_table_counts_and_labels_stay_text(analysed):
    analysed.obs["arm"] = ["_$\\oops$", "b"] * 32
    aml.tl.logrank(analysed, "arm", **OS)
    ax = drawn(aml.pl.kaplan_meier, analysed)
    assert ax.get_legend().get_texts()[0].get_text() == r"_\$\oops\$"
    times = analysed.obs["os_months"][::2]
    assert texts(ax)[2 : 2 + len(ax.get_xticks())] == [str((times >= t).sum()) for t in ax.get_xticks()]
