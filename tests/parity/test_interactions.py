"""Interactions in survival models, against R's own formulas."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import pyaml_states as aml
from tests.helpers import TE, close, plain_r, survival_cohort

pytestmark = pytest.mark.r("survival")
MODELS = [
    ["a", "b", "a:b"],
    ["a:b"],
    ["a", "level", "a:level"],
    ["level", "a:level"],
    ["a", "a:level"],
    ["level", "centre", "level:centre"],
    ["centre", "centre:level"],
    ["a:level", "a:centre"],
    ["a", "level", "centre", "a:level", "a:centre", "level:centre", "a:level:centre"],
]


@pytest.fixture
def cohort():
    adata = survival_cohort(1, 300)
    for name in ("level", "centre"):
        adata.obs[name] = pd.Categorical(adata.obs[name], ordered=True)  # R's baseline, the first
    adata.obs.loc[adata.obs_names[:5], "b"] = np.nan
    return adata


def test_each_kind_of_term_equals_coxph(cohort):
    formulas = ", ".join(f"Surv(time, event) ~ {' + '.join(terms)}" for terms in MODELS)
    code = f"""library(survival)
        do.call(rbind, lapply(c({formulas}), function(formula) {{
            fit <- coxph(formula, d)
            zph <- head(cox.zph(fit, terms = FALSE)$table[, "p"], -1)
            data.frame(term = names(coef(fit)), coef(summary(fit))[, c(1, 3, 5), drop = FALSE], zph, row.names = NULL)
        }}))"""
    expected = plain_r(code, d=cohort.obs)
    for engine in ("native", "r"):
        tables = []
        for terms in MODELS:
            table = aml.tl.cox(cohort, terms, **TE, engine=engine)
            tables.append(table.assign(zph=aml.tl.proportional_hazards(cohort)["p_value"]))
        found = pd.concat(tables)
        names = [set(term.replace("[", "").replace("]", "").split(":")) for term in found.index]
        assert names == [set(term.split(":")) for term in expected["term"]]
        close(found[["coef", "se", "p_value", "zph"]], expected.iloc[:, 1:], 1e-6)


def test_names_with_colons_are_not_split(cohort):
    expected = aml.tl.cox(cohort, ["a", "level", "a:level"], **TE)["coef"]
    cohort.obsm["scores"] = cohort.obs[["a"]]
    cohort.obs["PML::RARA"] = cohort.obs["level"]
    table = aml.tl.cox(cohort, ["scores:a", "PML::RARA", "scores:a:PML::RARA"], **TE)
    assert table.index[-1] == "scores:a:PML::RARA[z]"
    close(table["coef"], expected)
    close(aml.tl.cox(cohort, ["A", "level", "a: Level"], **TE)["coef"], expected)


@pytest.mark.r("survival", "cmprsk", "riskRegression")
def test_stored_models_are_drawn_and_crosschecked_with_their_baseline(cohort):
    options = {**TE, "baseline": {"level": "y"}}
    terms = ["a", "a:level"]
    assert aml.tl.cox(cohort, terms, **options).index.tolist() == ["a", "a:level[x]", "a:level[z]"]
    assert [tick.get_text() for tick in aml.pl.forest(cohort).get_yticklabels()] == ["a", "a:level[x]", "a:level[z]"]
    table = aml.tl.cox_table(cohort, [*terms, "centre"], **options, threshold=0)
    assert table.index[table["model"] == "multivariable"].tolist() == ["a", "a:level[x]", "a:level[z]"]
    assert aml.tl.added_value(cohort.copy(), "a:level", ["a", "level"], **options, n_boot=0)["df"].iloc[0] == 2
    cohort.obs["cause"] = np.where(cohort.obs["event"], np.resize(["relapse", "relapse", "death"], 300), "censored")
    options |= {"event": "cause", "event_value": "relapse", "competing": "death"}
    aml.tl.fine_gray(cohort, terms, **options)
    assert set(aml.crosscheck(cohort)["verdict"]) == {"agrees"}
    cohort.obs["level"] = cohort.obs["level"].array[::-1]
    with pytest.raises(aml.InputError, match="stale"):
        aml.pl.forest(cohort)


@pytest.mark.r("survival", "riskRegression")
@pytest.mark.parametrize(
    ("score", "covariates"), [("a:level", ["a", "level"]), ("a:side", ["a", "side"]), ("a", ["side", "a:b"])]
)
def test_added_value_of_an_interaction_is_crosschecked(cohort, score, covariates):
    cohort.obs["side"] = np.resize(["left", "right"], 300)
    baseline = {"side": "right"} if "side" in covariates else None
    aml.tl.added_value(cohort, score, covariates, **TE, baseline=baseline, at=6, n_boot=0)
    assert aml.crosscheck(cohort)["verdict"].tolist() == ["agrees"]


@pytest.mark.parametrize(
    ("terms", "options", "message"),
    [
        (["a", "a:levle"], {}, "'levle'.*'level'"),
        (["a:b", "b:a"], {}, "twice"),
        (["level:centre"], {}, "List each of its factors"),
        (["a", "a:graft"], {"onset": {"graft": "b"}}, "has an onset"),
        (["level", "rare", "level:rare"], {}, "No sample has"),
    ],
)
def test_what_cannot_be_fitted_is_named(cohort, terms, options, message):
    cohort.obs["rare"] = np.where((cohort.obs["level"] == "y") & (cohort.obs["a"] > 0), "with", "other")
    with pytest.raises(aml.InputError, match=message):
        aml.tl.cox(cohort, terms, **TE, **options)


def test_the_command_takes_an_interaction(tmp_path):
    adata = aml.datasets.simulate_cohort(80, 1000)
    aml.io.write(adata, tmp_path / "cohort.h5ad")
    options = "--time os_months --event os_status --covariates age,sex,Age:sex --baseline sex=male --out out"
    command = [sys.executable, "-m", "pyaml_states", "run", "cohort.h5ad", *options.split()]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    table = aml.get.table(aml.io.read(tmp_path / "out/results.h5ad"), "cox")
    code = 'library(survival); coef(coxph(Surv(os_months, os_status == "dead") ~ age * I(sex == "female"), d))'
    close(table.loc[["age", "sex[female]", "age:sex[female]"], "coef"], plain_r(code, d=adata.obs).iloc[:, 0], 1e-6)
