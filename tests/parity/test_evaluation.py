import numpy as np
import pytest

import pyaml_states as aml
from tests.helpers import DAYS, TE, close, plain_r, survival_cohort

SCORE = """
suppressMessages({library(riskRegression); library(survival); library(prodlim)})
found <- Score(list(a = d$a, b = d$b), Hist(time, event) ~ 1, d, times = c(%s), metrics = "auc", null.model = FALSE)$AUC
cbind(found$score[order(times), c("AUC", "se")], p = rep(found$contrasts$p, each = 2))
"""


def check_against_score(adata, at):
    """Returns the p-values of the paired tests: ours, then R's."""
    table = aml.tl.time_auc(adata, ["a", "b"], **TE, at=at)
    expected = plain_r(SCORE % ", ".join(map(str, at)), d=adata.obs[["a", "b", "time", "event"]].dropna())
    close(table["auc"], expected["AUC"], 1e-6)
    close(table["se"], expected["se"], rtol=1e-6)
    pairs = adata.uns["time_auc"]["comparisons"]
    close(pairs["p_value_textbook"], expected["p"][::2], rtol=1e-6)
    return pairs["p_value"].to_numpy(), expected["p"].to_numpy()[::2]


@pytest.mark.r("riskRegression")
@pytest.mark.parametrize("seed", range(3))
def test_time_auc_with_ties(seed):
    adata = survival_cohort(seed, 200)
    adata.obs["b"] = (adata.obs["a"] + adata.obs["b"] / 10).round()
    close(*check_against_score(adata, [3, 8.5, 15]), rtol=1e-6)


@pytest.mark.r("riskRegression")
def test_time_auc_on_tcga(data):
    adata = aml.tl.score(aml.datasets.lsca_cohort("tcga"), "lsca", copy=True)
    adata.obs = adata.obs.rename(columns={"lsca": "a", "age": "b", DAYS["time"]: "time", DAYS["event"]: "event"})
    ours, theirs = check_against_score(adata, [365, 730, 1095, 1826])
    close(ours[:3], theirs[:3], rtol=1e-6)
    assert ours[3] > theirs[3]  # seven patients are left at five years, so the reference is t


@pytest.mark.r("survival")
def test_concordance():
    adata = survival_cohort(0)
    adata.obs["b"] = adata.obs["b"].round(-1)
    code = """
        library(survival)
        one <- function(x) with(concordance(Surv(d$time, d$event) ~ x, reverse = TRUE), c(concordance, sqrt(var)))
        rbind(one(d$a), one(d$b))"""
    close(aml.tl.concordance(adata, ["a", "b"], **TE)[["concordance", "se"]], plain_r(code, d=adata.obs), 1e-10)


def test_roc_equals_scikit_learn_and_the_bootstrap():
    from sklearn.metrics import roc_auc_score

    adata, rng = survival_cohort(0), np.random.default_rng(0)
    y, x = adata.obs["event"].to_numpy(), adata.obs["b"].round(-1).to_numpy()
    adata.obs["x"] = x
    row = aml.tl.roc(adata, "x", "event", 1).iloc[0]
    close(row["auc"], roc_auc_score(y, x), 1e-12)
    close(row["se"], np.std([roc_auc_score(y[draw], x[draw]) for draw in rng.integers(150, size=(500, 150))]), rtol=0.1)


@pytest.mark.parametrize(("at", "cause"), [(1e4, "last follow-up"), (-1, "Too few events")])
def test_bad_horizons(at, cause):
    with pytest.raises(aml.InputError, match=cause):
        aml.tl.time_auc(survival_cohort(0), "a", **TE, at=at)


def test_a_searched_cutoff_is_corrected():
    rows = [aml.tl.logrank(survival_cohort(seed), "b", **TE, split="best", n_perm=199).iloc[0] for seed in range(200)]
    assert np.mean([row["p_value"] <= 0.05 for row in rows]) <= 0.08
    assert np.mean([row["statistic"] > 3.84 for row in rows]) > 0.25  # what the uncorrected test would claim
