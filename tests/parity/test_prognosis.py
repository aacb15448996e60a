"""Competing risks, late covariates, added value and calibration against plain R scripts, on tied times."""

import numpy as np
import pandas as pd
import pytest

import pyaml_states as aml
from pyaml_states.methods.survival import gain
from pyaml_states.methods.survival.risk_sets import RiskSets
from tests.helpers import TE, close, plain_r, survival_cohort

pytestmark = pytest.mark.r("survival", "cmprsk")
RELAPSE = {"time": "time", "event": "cause", "event_value": 1, "competing": 2}
SCRIPT = """
library(survival)
d$id <- seq(nrow(d)); d$f <- factor(d$cause); d$later <- d$time + 1
terms <- function(fit) c(coef(fit), sqrt(diag(vcov(fit))))
weighted <- function(model, formula) coxph(model, finegray(formula, d, etype = "1"), weights = fgwt, cluster = id)
long <- tmerge(d[c("id", "a", "centre", "who")], d, id = id, dead = event(later, event), sct = tdc(when + (when > 0)))
late <- coxph(Surv(tstart, tstop, dead) ~ a + sct + strata(centre), long, cluster = who)
crr <- cmprsk::crr(d$later, d$cause, cbind(d$a, d$b), gtol = 1e-12)
curves <- survfit(Surv(time, f) ~ level, d)
nested <- anova(coxph(Surv(time, event) ~ b + centre, d), coxph(Surv(time, event) ~ b + centre + level, d))
chances <- summary(survfit(coxph(Surv(time, event) ~ a, d), d[1:3, ], conf.type = "log-log"), times = c(4, 10))
d$rare <- d$event == 0 & d$id %% 4 == 0
found <- list(
  fine_gray = terms(weighted(Surv(fgstart, fgstop, fgstatus) ~ a + b, Surv(later, f) ~ a + b + id)),
  stratified = terms(weighted(Surv(fgstart, fgstop, fgstatus) ~ a + b + strata(centre),
                              Surv(later, f) ~ a + b + id + centre + strata(centre))),
  crr = c(crr$coef, sqrt(diag(crr$var))),
  crr_by_default = with(cmprsk::crr(d$later, d$cause, cbind(d$a, d$b)), c(coef, sqrt(diag(var)))),
  cause_specific = terms(coxph(Surv(time, cause == 1) ~ a + b, d)),
  curves = c(curves$pstate[, 2], curves$std.err[, 2], curves$pstate[, 3]),
  gray = c(with(d, cmprsk::cuminc(time, cause, level))$Tests[1, 1:2],
           with(d, cmprsk::cuminc(time, cause, level, centre))$Tests[1, 1:2]),
  late = c(terms(late), late$concordance[["concordance"]]),
  landmark = terms(coxph(Surv(time - 4, event) ~ a + I(when %in% 0:4), d, subset = time > 4)),
  nested = unlist(nested[2, 2:4]),
  chances = c(chances$surv, chances$lower, chances$upper),
  rare = terms(suppressWarnings(coxph(Surv(time, event) ~ a + b + rare, d, iter.max = 50, eps = 1e-11)))[c(1, 2, 4, 5)]
)
data.frame(name = rep(names(found), lengths(found)), value = unname(unlist(found)))
"""


def cohort():
    adata = survival_cohort(7, 300)
    rng = np.random.default_rng(7)
    adata.obs["cause"] = adata.obs["event"] * rng.choice([1, 2], 300, p=[0.6, 0.4])
    when = np.where(rng.random(300) < 0.6, rng.integers(0, 10, 300), np.nan)
    adata.obs["when"] = np.where((when <= adata.obs["time"]) & (adata.obs["time"] > 0), when, np.nan)
    return adata


@pytest.fixture(scope="module")
def in_r():
    table = plain_r(SCRIPT, d=cohort().obs)
    return {name: rows["value"].to_numpy() for name, rows in table.groupby("name")}


def terms(table):
    return np.r_[table["coef"], table["se"]]


@pytest.mark.parametrize("engine", ["native", "r"])
@pytest.mark.parametrize(
    ("name", "options"), [("fine_gray", {}), ("stratified", {"strata": "centre"}), ("crr", {"estimator": "cmprsk"})]
)
def test_fine_gray(in_r, name, options, engine):
    expected = in_r["crr_by_default" if (name, engine) == ("crr", "r") else name]
    close(terms(aml.tl.fine_gray(cohort(), ["a", "b"], **RELAPSE, **options, engine=engine)), expected, 1e-7)


def test_cause_specific_cox(in_r):
    close(
        terms(aml.tl.cox(cohort(), ["a", "b"], time="time", event="cause", event_value=1)), in_r["cause_specific"], 1e-7
    )


@pytest.mark.parametrize("engine", ["native", "r"])
def test_cumulative_incidence_and_grays_test(in_r, engine):
    plain = aml.tl.cumulative_incidence(cohort(), "level", **RELAPSE, engine=engine)
    close(plain[["incidence", "se", "competing_incidence"]].to_numpy().T.ravel(), in_r["curves"], 1e-10)
    stratified = aml.tl.cumulative_incidence(cohort(), "level", **RELAPSE, strata="centre", engine=engine)
    close(np.ravel([table[["statistic", "p_value"]].iloc[0] for table in (plain, stratified)]), in_r["gray"], 1e-9)


@pytest.mark.parametrize("engine", ["native", "r"])
def test_onset_and_landmark(in_r, engine):
    options = {**TE, "onset": {"sct": "when"}, "engine": engine}
    late = aml.tl.cox(cohort(), "a", **options, strata="centre", subject="who")
    close(np.r_[terms(late), late["concordance"].iloc[0]], in_r["late"], 1e-7)
    close(terms(aml.tl.cox(cohort(), "a", **options, landmark=4)), in_r["landmark"], 1e-7)


@pytest.mark.parametrize("engine", ["native", "r"])
def test_nested_test(in_r, engine):
    table = aml.tl.added_value(cohort(), "level", ["b", "centre"], **TE, n_boot=0, engine=engine)
    close(table[["statistic", "df", "p_value"]].iloc[0], in_r["nested"], 1e-7)


def test_chances_of_survival(in_r):
    adata = aml.tl.survival_model(cohort(), "a", **TE, at=[4, 10], copy=True)
    ours = [adata.obsm[f"survival_probability{end}"].to_numpy()[:3] for end in ("", "_low", "_high")]
    close(np.ravel(ours), in_r["chances"], 1e-7)


@pytest.mark.parametrize("engine", ["native", "r"])
def test_the_other_terms_stand_beside_a_level_without_events(in_r, engine):
    adata = cohort()
    adata.obs["rare"] = (adata.obs["event"] == 0) & (np.arange(1, 301) % 4 == 0)
    with pytest.warns(aml.DataWarning, match=r"rare\[True\].*no events"):
        table = aml.tl.cox(adata, ["a", "b", "rare"], **TE, engine=engine)
    close(terms(table.iloc[:2]), in_r["rare"], 1e-7)
    assert table.iloc[2][["hr", "p_value"]].isna().all() and "not estimable" in table["note"].iloc[2]


@pytest.mark.r("riskRegression")
def test_the_correction_for_optimism_equals_a_plain_loop():
    obs = survival_cohort(8, 80).obs.assign(time=lambda table: table["time"] + 1)
    risk = RiskSets(obs["time"].to_numpy(), obs["event"].to_numpy())
    ours = gain.corrected_gain(
        obs[["b", "a"]].to_numpy(), 1, risk, np.array([8.0]), np.arange(80), 4, np.random.default_rng(0)
    )
    seed = np.random.default_rng(0).integers(2**63, size=4)[0]
    counts = gain.draw_counts(np.arange(80), 4, np.random.default_rng(seed))
    code = """
        suppressMessages({library(survival); library(riskRegression); library(prodlim)})
        measure <- function(fits, d) {
          risks <- lapply(fits, predict, newdata = d)
          areas <- Score(risks, Hist(time, event) ~ 1, d, times = 8, metrics = "auc", null.model = FALSE)
          index <- sapply(risks, function(x) concordance(Surv(d$time, d$event) ~ x, reverse = TRUE)$concordance)
          c(diff(index), diff(areas$AUC$score$AUC))
        }
        fit <- function(d) list(small = coxph(Surv(time, event) ~ b, d), large = coxph(Surv(time, event) ~ b + a, d))
        optimism <- apply(counts, 1, function(n) {
          drawn <- d[rep(seq(nrow(d)), n), ]
          measure(fit(drawn), drawn) - measure(fit(drawn), d)
        })
        cbind(measure(fit(d), d) - rowMeans(optimism), apply(optimism, 1, sd))"""
    close(np.column_stack([ours.gain, ours.se]), plain_r(code, d=obs, counts=pd.DataFrame(counts)), 1e-6)
