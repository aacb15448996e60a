"""R repeats every survival tool, on tied times, and each figure that a user would publish is compared."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest

import pyaml_states as aml
from pyaml_states.crosscheck._run import check_step
from pyaml_states.crosscheck._twin import Job
from tests.helpers import TE
from tests.parity.test_prognosis import RELAPSE, cohort

pytestmark = pytest.mark.r("survival", "cmprsk", "riskRegression", "glmnet")
TERMS = "coef se hr ci_low ci_high statistic p_value p_value_textbook n n_events"
PUBLISHED = {
    ("cox", "table"): f"{TERMS} concordance se_adjusted",
    ("few", "table"): "coef se hr p_value_textbook n n_events",
    ("by_r", "table"): TERMS,
    ("cox_table", "table"): TERMS,
    ("cox_screen", "table"): f"{TERMS} q_value",
    ("fine_gray", "table"): f"{TERMS} n_competing",
    ("halves", "table"): "statistic p_value hr ci_low ci_high n n_events",
    ("logrank", "groups"): "n n_events median_time",
    ("logrank", "curves"): "time n_at_risk n_events n_censored survival ci_low ci_high",
    ("at_times", "table"): "n_at_risk n_events n_competing incidence competing_incidence se ci_low ci_high p_value",
    ("concordance", "table"): "concordance se ci_low ci_high n",
    ("concordance", "comparisons"): "difference se p_value",
    ("time_auc", "table"): "auc se ci_low ci_high n_events",
    ("time_auc", "comparisons"): "difference se p_value",
    ("added_value", "table"): "statistic p_value q_value hr ci_low concordance_gain_apparent auc_gain_apparent n",
    ("calibration", "table"): "predicted observed observed_low ratio ratio_high slope slope_low brier ci_low skill",
    ("lasso_cox", "table"): "coef selected cv_concordance",
}


@pytest.fixture(scope="module")
def adata():
    adata = cohort()
    obs = adata.obs
    obs["grade"] = pd.Categorical(obs["level"], ordered=True)
    obs["gappy"] = obs["b"].where(np.arange(300) % 5 > 0)
    obs["rare"] = (obs["event"] == 0) & (np.arange(300) % 4 == 0)
    adata.obsm["features"] = obs[["a", "b"]].assign(c=np.random.default_rng(0).normal(size=300))
    few = {"subject": "who", "mask_obs": obs["who"] < 20}
    with warnings.catch_warnings(action="ignore", category=aml.DataWarning):
        weights = aml.tl.lasso_cox(adata, **TE, use="features", n_repeats=2, n_folds=3, n_outer=2)
        aml.tl.score(adata, weights, key_added="trained")
        aml.tl.cox(adata, ["trained", "level"], **TE, onset={"sct": "when"})
        aml.tl.cox(adata, "a", **TE, **few, key_added="few")
        aml.tl.cox(adata, "a", **TE, **few, engine="r", key_added="by_r")
        aml.tl.logrank(adata, "a", **TE, key_added="halves")
        aml.tl.added_value(adata, "a", "b", **TE, at=6, n_boot=5, key_added="resampled")
        aml.tl.cox(adata, ["a", "rare"], **TE, key_added="rare")
        aml.tl.cox_table(adata, ["a", "gappy", "level"], **TE, threshold=1)
        aml.tl.cox_screen(adata, **TE, use="features", covariates="level")
        aml.tl.fine_gray(adata, ["a", "level"], **RELAPSE, landmark=2)
        aml.tl.fine_gray(adata, "a", **RELAPSE, estimator="cmprsk", key_added="crr")
        aml.tl.cumulative_incidence(adata, "level", **RELAPSE, **few, n_perm=9)
        aml.tl.cumulative_incidence(adata, "a", **RELAPSE, at=[-1, 3, 7.5, 1000], key_added="at_times")
        aml.tl.logrank(adata, "trained", **TE)
        aml.tl.logrank(adata, "a", **TE, **few, n_perm=9, key_added="few_groups")
        aml.tl.kaplan_meier(adata, "level", **TE)
        aml.tl.concordance(adata, ["a", "grade", "trained"], **TE)
        aml.tl.concordance(adata, "a", **TE, mask_obs=np.arange(300) < 30, key_added="small")
        aml.tl.time_auc(adata, ["a", "grade", "trained"], **TE, at=[4, 10])
        aml.tl.added_value(adata, ["a", "level", "trained"], "gappy", **TE, at=[4, 10], n_boot=0)
        aml.tl.added_value(adata, "a", None, **TE, **few, strata="centre", n_boot=0, key_added="few_added")
        aml.tl.added_value(adata, "a", "b", **TE, at=6, mask_obs=np.arange(300) < 30, n_boot=0, key_added="small_added")
        aml.tl.survival_model(adata, "a", **TE, at=[4, 10])
        aml.tl.calibration(adata, **TE)
    return adata


@pytest.fixture(scope="module")
def checked(adata):
    return aml.crosscheck(adata)


def test_every_tool_agrees(checked):
    assert checked["verdict"].str.startswith("agrees").all(), checked[["verdict", "max_difference", "note"]].to_string()
    wholly = ["cox_table", "cox_screen", "fine_gray", "crr", "at_times", "halves", "by_r", "calibration"]
    assert set(checked["verdict"][wholly]) == {"agrees"}
    assert not checked.attrs["failed"], checked["note"].to_string()


@pytest.mark.parametrize(
    ("key", "column"), [("few", "p_value"), ("few_groups", "p_value"), ("resampled", "concordance_gain")]
)
def test_a_main_result_that_r_does_not_repeat_is_named(checked, key, column):
    assert checked.loc[key, "verdict"] == "agrees in part"
    assert column in re.findall(r"\w+", checked.loc[key, "note"])


@pytest.mark.parametrize(("key", "table"), PUBLISHED)
def test_each_published_column_is_seen_to_change(adata, key, table):
    call = adata.uns[key]
    stored = call[table]
    columns = PUBLISHED[key, table].split()
    call[table] = stored.assign(**{name: stored[name] * 1.01 for name in columns})
    try:
        note = check_step(Job(adata, call, False))[0]["note"]
    finally:
        call[table] = stored
    found = note.removeprefix("Different: ").removesuffix(".").split("; ")
    assert {f"{table}: {name}" for name in columns if name != "q_value"} <= set(found)
