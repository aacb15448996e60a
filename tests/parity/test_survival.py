import numpy as np
import pytest

import pyaml_states as aml
from tests.helpers import TE, close, plain_r, survival_cohort

pytestmark = pytest.mark.r("survival")
LOAD = "library(survival)\n"


@pytest.mark.parametrize("ties", ["efron", "breslow"])
@pytest.mark.parametrize(
    ("options", "extra"),
    [
        ({}, ""),
        ({"strata": "centre"}, "+ strata(centre)"),
        ({"strata": "centre", "subject": "who"}, "+ strata(centre) + cluster(who)"),
    ],
)
def test_cox(ties, options, extra):
    adata = survival_cohort(len(extra))
    code = f'fit <- coxph(Surv(time, event) ~ a + b + level {extra}, d, ties = "{ties}")\n'
    expected = plain_r(
        LOAD + code + 'cbind(coef(fit), sqrt(diag(vcov(fit))), fit$concordance[["concordance"]])', d=adata.obs
    )
    for engine in ("native", "r"):
        table = aml.tl.cox(adata, ["a", "b", "level"], **TE, ties=ties, engine=engine, **options)
        close(table[["coef", "se", "concordance"]], expected, 1e-7)


@pytest.mark.parametrize(
    ("by", "options", "code"),
    [
        ("a", {}, "survdiff(Surv(time, event) ~ I(a > median(a)), d)$chisq"),
        ("level", {"strata": "centre"}, "survdiff(Surv(time, event) ~ level + strata(centre), d)$chisq"),
        ("level", {"subject": "who"}, 'coxph(Surv(time, event) ~ level + cluster(who), d, ties = "breslow")$rscore'),
    ],
)
def test_logrank(by, options, code):
    adata = survival_cohort(3)
    expected = plain_r(LOAD + code, d=adata.obs).iloc[0, 0]
    for engine in ("native", "r"):
        close(aml.tl.logrank(adata, by, **TE, engine=engine, **options)["statistic"], expected, 1e-8)


@pytest.mark.parametrize(("subject", "extra"), [(None, ""), ("who", ", cluster = who, robust = TRUE")])
def test_kaplan_meier(subject, extra, monkeypatch):
    monkeypatch.setattr("pyaml_states.methods.survival.nonparametric.BLOCK", 500)  # so that there are several
    adata = survival_cohort(4)
    expected = plain_r(
        LOAD + f"with(survfit(Surv(time, event) ~ 1, d{extra}), cbind(time, n.risk, surv, lower, upper))", d=adata.obs
    )
    ours = aml.tl.kaplan_meier(adata, **TE, subject=subject)
    alive = (ours["survival"] > 0).to_numpy()
    close(ours[["time", "n_at_risk", "survival", "ci_low", "ci_high"]][alive], expected[alive], 1e-10)


def test_median_and_proportional_hazards():
    adata = survival_cohort(5)
    aml.tl.logrank(adata, "level", **TE)
    close(
        adata.uns["logrank"]["groups"]["median_time"],
        plain_r(LOAD + "summary(survfit(Surv(time, event) ~ level, d))$table", d=adata.obs)["median"],
    )
    aml.tl.cox(adata, ["a", "b"], **TE)
    close(
        aml.tl.proportional_hazards(adata)[["statistic", "df", "p_value"]],
        plain_r(LOAD + "cox.zph(coxph(Surv(time, event) ~ a + b, d))$table", d=adata.obs),
        1e-7,
    )


@pytest.mark.r("glmnet")
def test_lasso_equals_a_plain_script_and_takes_its_folds_back():
    adata = survival_cohort(6)
    adata.obsm["f"] = adata.obs[["a", "b"]].assign(c=np.random.default_rng(0).normal(size=150))
    code = """
        library(glmnet)
        d <- d[d$time > 0, ]; x <- as.matrix(x[rownames(d), ]); y <- cbind(time = d$time, status = d$event)
        own <- if (packageVersion("glmnet") >= "5") list(cox.ties = "breslow", control = list(thresh = 1e-10))
        fit <- function(f, ...) do.call(f, c(list(x, y, family = "cox", ...), own))
        set.seed(7)
        rowMeans(replicate(3, as.numeric(coef(fit(glmnet, lambda = fit(cv.glmnet)$lambda.min)))))"""
    with pytest.warns(aml.DataWarning, match="time of 0"):
        table = aml.tl.lasso_cox(adata, **TE, use="f", n_repeats=3, n_outer=0, rng=7)
        again = aml.tl.lasso_cox(adata, **TE, use="f", n_outer=0, fold_ids=adata.uns["lasso_cox"]["fold_ids"])
    close(table["mean_coef"], plain_r(code, d=adata.obs, x=adata.obsm["f"]).iloc[:, 0], 1e-10)
    close(again["coef"], table["coef"])
    adata.obs["event"] = (np.arange(150) < 3).astype(int)
    adata.obs["time"] += 1
    with pytest.raises(aml.InputError, match="too few for 10 folds"):
        aml.tl.lasso_cox(adata, **TE, use="f")
