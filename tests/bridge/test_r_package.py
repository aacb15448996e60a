"""The R package: R CMD check with its own tests, and each tool against the same call in Python."""

import json
import os
import subprocess
import sys
import warnings
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

import pyaml_states as aml
from pyaml_states.io._r_values import load
from pyaml_states.r_package._build import build
from pyaml_states.r_package._catalogue import catalogue
from r_shims.install import r_home, rscript
from tests.helpers import OS

pytestmark = pytest.mark.r("SummarizedExperiment", "processx", "testthat", "limma", "edgeR", "glmnet", "survival")

# Lists in a table's cells are joined, as the reader of R's files would leave them out.
SAVING = """for (name in ls()) {
    x <- get(name)
    if (is.data.frame(x)) x[] <- lapply(x, function(v) if (is.list(v)) vapply(v, paste, "", collapse = "|") else v)
    saveRDS(x, paste0(name, ".rds"), compress = FALSE)
}"""


def run(*command, folder, **variables):
    done = subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    """The folder of R CMD check, which is also a library with the package."""
    folder = tmp_path_factory.mktemp("r_package")
    build(folder / "pyamlstates")
    r = str(Path(r_home(), "bin", "R"))
    run(r, "CMD", "build", "pyamlstates", folder=folder)
    # With no repository, the check looks nothing up.
    (folder / "profile.R").write_text("options(repos = character())\n")
    archive = f"pyamlstates_{aml.__version__}.tar.gz"
    quiet = {"R_PROFILE_USER": str(folder / "profile.R"), "PYAMLSTATES_PYTHON": sys.executable}
    # The manual's build runs the vignette.
    options = ("--no-manual", "--no-vignettes")
    run(r, "CMD", "check", *options, archive, folder=folder, _R_CHECK_TESTS_NLINES_="0", **quiet)
    return folder / "pyamlstates.Rcheck"


def test_r_cmd_check_has_no_error_or_warning(checked):
    log = (checked / "00check.log").read_text()
    assert log.splitlines()[-1] == "Status: OK", log
    assert "FAIL 0 | WARN 0 | SKIP 0" in (checked / "tests/testthat.Rout").read_text()


class Both:
    """Makes each call in Python, and writes the same call in R. An earlier result is passed by its name in R."""

    def __init__(self):
        self.values = {}
        self.lines = ["library(pyamlstates)"]

    def __call__(self, name, *args, **options):
        function = catalogue()[f"aml_{name}"]
        given = [*map(self.code, args), *(f"{key} = {self.code(value)}" for key, value in options.items())]
        call = f"aml_{name}({', '.join(given)}"
        value = function.python(*args, **options)
        if value is not None:
            variable = f"{name}_{len(self.values)}"
            self.values[variable] = value
            self.lines.append(f"{variable} <- {call})")
        if function.annotates or function.also_stores:
            self.lines.append(f"{given[0]} <- {call}{', store = TRUE' * function.also_stores})")
        return value

    def code(self, value):
        for variable, own in self.values.items():
            if own is value:
                return variable
        if isinstance(value, dict):
            return f"list({', '.join(f'`{key}` = {self.code(item)}' for key, item in value.items())})"
        if isinstance(value, list | tuple):
            return f"c({', '.join(map(self.code, value))})"
        if isinstance(value, np.ndarray):
            return f"matrix({self.code(value.T.ravel().tolist())}, {len(value)})"
        return str(value).upper() if isinstance(value, bool) else json.dumps(value)


def deconvolution(both, cohort):
    signature = both("data_simulate_signature")
    both("deconvolve", cohort, signature, n_perm=5, absolute=True)
    both("cell_type_expression", cohort, signature)
    both("compare_groups", cohort, "group")
    cells = both("data_simulate_sorted_cells", 3, 1000)
    both("deconvolve", both("pseudobulk_mixtures", cells, "cell_type", n_mixtures=4), signature, method="nnls")
    both("choose_signature", cohort, cells, "cell_type", **OS, sizes=[10], n_outer=2)
    both("deconvolve", cohort, both("build_signature", cells, "cell_type", n_genes=10), key_added="own")
    both("compare_deconvolution", cells, "cell_type", subject="donor", n_mixtures=3, methods="nnls", max_q=0.2)
    marrow = both("data_simulate_marrow", 6)
    for column, values in {"patient": [*"abcabc"], "visit": ["diagnosis"] * 3 + ["relapse"] * 3}.items():
        marrow.obs[column] = values
        both.lines.append(f"{both.code(marrow)}${column} <- {both.code(values)}")
    for tool in ("check_samples", "subtype", "drug_response", "composition"):
        both(tool, marrow)
    both("composition_change", marrow, "visit", subject="patient")


def survival(both, cohort):
    both("score", cohort, {"stem": 5, "myeloid": -3}, use="fractions")
    weights = both("lasso_cox", cohort, **OS, n_repeats=2, n_folds=3, n_outer=2, min_selected=0.5)
    both("score", cohort, weights, use="fractions", key_added="trained")
    both("kaplan_meier", cohort, "sex", **OS)
    both("logrank", cohort, "score", **OS, n_perm=99)
    both("cox", cohort, ["score", "sex"], **OS, baseline={"sex": "male"})
    both("proportional_hazards", cohort)
    both("cox_table", cohort, ["score", "sex"], **OS, threshold=1)
    both("cox_screen", cohort, **OS, use="fractions")
    both("time_auc", cohort, "score", **OS, at=[12, 24])
    both("concordance", cohort, "score", **OS)
    both("added_value", cohort, "score", "age", **OS, n_boot=20)
    both("survival_model", cohort, "score", **OS, at=12)
    both("calibration", cohort, **OS)
    both("survival_groups", cohort, **OS)
    competing = {"time": "os_months", "event": "sex", "event_value": "male", "competing": "female"}
    both("cumulative_incidence", cohort, "score", **competing, n_perm=99)
    both("fine_gray", cohort, "score", **competing)


def gene_sets_and_networks(both, cohort):
    sets = both("data_simulate_gene_sets", 20, 1000)
    names = list(sets)
    genes = cohort.var_names[::50].tolist()
    for tool in ("faime", "gsva", "ssgsea"):
        both(tool, cohort, sets)
    both("pool_cohorts", {"a": both("data_simulate_cohort", 6, 1000)}, sets, min_size=3)
    both("pam", cohort)
    both("agreement", cohort, "pam", "sex")
    both("correlate", cohort, "age", use="gsva")
    both("dnm", cohort, "group", control="healthy", n_perm=10)
    both("coexpression", cohort, genes, "group", "AML", n_perm=10)
    both("enrich", cohort, list(sets[names[0]]), sets, n_draws=100)
    both("overlap_probability", {"a": genes[:9], "b": genes[5:], "c": genes[3:12]})
    both("rxa_gsp", cohort, names[:2], names[2:4], **OS, n_draws=20)
    both("sample_ccc", cohort, genes)
    both("roc", cohort, "ccc", "group", "AML")
    both("group_ccc", cohort, genes, "group", n_draws=2, n_null=2, n_perm=2)
    both("differential", cohort, "group", "AML", control="healthy", method="limma")
    links = np.abs(np.corrcoef(np.random.default_rng(0).normal(size=(6, 9)))).round(3)
    both("ccc", links)
    both("commute_times", links)
    both("get_gene_sets", cohort)


def states(both, cohort):
    both("surprisal", cohort, n_boot=5)
    both("fec_tests", cohort, groupby="group")
    both("get_fec_by_gene", cohort, cohort.obs_names[0])
    both("state_space", cohort, "group", control="healthy", n_perm=99)
    both("critical_points", cohort, n_boot=2)
    both("pseudotime", cohort, "SIM0301")
    both("eigengenes", cohort)
    both("pathway_vectors", cohort, both("data_simulate_gene_sets", 5, 1000), n_perm=9)
    both("state_events", cohort, method="limma")
    mice = both("data_simulate_time_series", 8, 9, dosing=(4, 6))
    both(
        "fit_dynamics",
        mice,
        subject="subject",
        timepoint="time",
        x="x",
        disease_side="high",
        model="drift",
        dosing=(4, 6),
    )
    both("time_to_leukemia", mice)
    both("validate_dynamics", mice)
    both("validate_treatment", mice)
    both("compare_schedules", mice, {"short": (4, 5), "long": (4, 10)})


def assert_same(in_r, in_python, where):
    if isinstance(in_python, AnnData):
        for slot in ("obs", "var", "obsm", "varm", "uns"):
            assert_same(getattr(in_r, slot), getattr(in_python, slot), f"{where}.{slot}")
    elif isinstance(in_python, Mapping | pd.DataFrame) or isinstance(in_r, dict):
        for key, item in in_python.items():
            assert_same(in_r[str(key)], item, f"{where}[{key}]")
        if isinstance(in_python, pd.DataFrame) and in_python.index.inferred_type == "string":
            assert in_r.index.tolist() == in_python.index.tolist() or not in_python.index.is_unique, where
    else:
        ours, theirs = (
            pd.Series(np.ravel(np.asarray(side, dtype=object))).infer_objects() for side in (in_r, in_python)
        )
        theirs = theirs.map(lambda cell: "|".join(cell) if isinstance(cell, list | tuple) else cell)
        assert ours.isna().tolist() == theirs.isna().tolist(), where
        if theirs.dtype.kind in "fiu":
            np.testing.assert_allclose(ours.astype(float), theirs.astype(float), rtol=1e-12, atol=1e-12, err_msg=where)
        else:
            assert ours.dropna().tolist() == theirs.dropna().tolist(), where


def all_calls():
    both = Both()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cohort = both("data_simulate_cohort", 100, 1000)
        for topic in (deconvolution, survival, gene_sets_and_networks, states):
            topic(both, cohort)
    return both


def test_each_tool_equals_python(checked, tmp_path):
    (tmp_path / "calls.R").write_text("\n".join([*all_calls().lines, SAVING]))
    libraries = os.pathsep.join([str(checked), os.environ.get("R_LIBS", "")])
    # A kernel that this process has just compiled can differ from its cached form in the eleventh digit. So Python's
    # results come from a new process, as R's do.
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        again = pool.submit(all_calls)
        run(rscript(), "calls.R", folder=tmp_path, R_LIBS=libraries, PYAMLSTATES_PYTHON=sys.executable)
    for variable, in_python in again.result().values.items():
        path = tmp_path / f"{variable}.rds"
        in_r = aml.io.read(path) if isinstance(in_python, AnnData) else load(path.read_bytes())[""].plain(variable, [])
        assert_same(in_r, in_python, variable)


@pytest.mark.r("reticulate")
def test_under_reticulate_native_tools_work_and_r_backed_ones_refuse(tmp_path):
    (tmp_path / "calls.R").write_text("""
        aml <- reticulate::import("pyaml_states", convert = FALSE)
        adata <- aml$datasets$simulate_cohort(20L, 1000L)
        aml$pp$normalize(adata, key_added = "cpm")
        tryCatch(aml$tl$differential(adata, "group", "AML", control = "healthy", method = "limma"), error = print)
        cat("the session is alive")""")
    said = run(rscript(), "calls.R", folder=tmp_path, RETICULATE_PYTHON=sys.executable)
    assert "pyamlstates" in said
    assert "the session is alive" in said
