"""Allowing for a batch: against plain R, on a simulated confounded batch, and on a real one."""

import numpy as np
import pandas as pd
import pytest

import pyaml_states as aml
from tests.helpers import TE, close, plain_r, samples, tsv


def confounded(seed, n=120, effect=0.0, spread=1.0):
    """Simulated: the second batch has most of the cases, higher values and earlier deaths. The batches are numbered."""
    rng = np.random.default_rng(seed)
    batch = rng.integers(1, 4, n)
    is_second = batch == 2
    case = rng.random(n) < np.where(is_second, 0.6, 0.1)
    return samples(
        batch=batch,
        group=np.where(case, "case", "control"),
        three=rng.choice(list("abc"), n),
        y=2 * is_second + effect * case + rng.normal(size=n) * np.where(case, spread, 1),
        z=2 * is_second + rng.normal(size=n),
        flag=(rng.random(n) < np.where(is_second, 0.7, 0.2)).astype(int),
        time=rng.exponential(np.where(is_second, 4, 16)),
        event=(rng.random(n) < 0.8).astype(int),
    )


@pytest.mark.r("survival")
def test_plain_r_gives_the_same():
    adata = confounded(0, effect=0.5)
    expected = plain_r(
        """library(survival)
        d$b <- factor(d$batch)
        fit <- lm(y ~ b + group, d)
        table <- mantelhaen.test(d$group, d$flag, d$b, correct = FALSE)
        parts <- sapply(split(d, d$b), function(own) {  # van Elteren's sum of Mann-Whitney statistics
          case <- own$group == "case"
          n <- nrow(own)
          u <- wilcox.test(own$y[case], own$y[!case])$statistic
          c(u - sum(case) * sum(!case) / 2, sum(case) * sum(!case) / 12) / (n + 1)
        })
        list(anova = anova(fit)["group", "Pr(>F)"], difference = coef(fit)[["groupcontrol"]],
             three = anova(lm(y ~ b + three, d))["three", "Pr(>F)"],
             rank = 2 * pnorm(-abs(sum(parts[1, ])) / sqrt(sum(parts[2, ]))),
             levels = table$p.value, odds = table$estimate, wide = mantelhaen.test(d$three, d$flag, d$b)$p.value,
             r = cor(resid(lm(y ~ b, d)), resid(lm(z ~ b, d))), pearson = anova(lm(y ~ b + z, d))["z", "Pr(>F)"],
             spearman = anova(lm(rank(y) ~ b + rank(z), d))[2, "Pr(>F)"],
             c = concordance(Surv(time, event) ~ y + strata(b), d, reverse = TRUE)$concordance,
             cox = coef(coxph(Surv(time, event) ~ y + b, d))[["y"]])""",
        d=adata.obs,
    ).iloc[0]

    def compared(groupby, column, **options):
        return aml.tl.compare_groups(adata, groupby, column, strata="batch", **options).iloc[0]

    agreement = aml.tl.agreement(adata, "group", "flag", strata="batch").iloc[0]
    pearson = aml.tl.correlate(adata, ["y", "z"], strata="batch").iloc[0]
    aml.pp.set_clinical(adata, "batch", role="batch")
    found = {
        "anova": compared("group", "y", test="anova")["p_value_textbook"],
        "difference": compared("group", "y", test="anova")["difference"],
        "three": compared("three", "y", test="anova")["p_value_textbook"],
        "rank": compared("group", "y")["p_value_textbook"],
        "levels": compared("group", "flag")["p_value"],
        "odds": agreement["odds_ratio"],
        "wide": compared("three", "flag")["p_value"],
        "r": pearson["r"],
        "pearson": pearson["p_value"],
        "spearman": aml.tl.correlate(adata, ["y", "z"], strata="batch", method="spearman")["p_value"].iloc[0],
        "c": aml.tl.concordance(adata, "y", strata="batch", **TE)["concordance"].iloc[0],
        "cox": aml.tl.cox(adata, ["y", "batch"], **TE).loc["y", "coef"],
    }
    close(pd.Series(found), expected[list(found)], rtol=1e-7)
    close(agreement["p_value"], expected["levels"], rtol=1e-7)


@pytest.mark.r("survival")
def test_the_crosscheck_repeats_them():
    adata = confounded(1)
    adata.obs.loc["s3", "y"] = np.nan
    for test in ("rank", "anova"):
        aml.tl.compare_groups(adata, "three", ["y", "flag", "group"], strata="batch", test=test, key_added=test)
    aml.tl.agreement(adata, "group", "flag", strata="batch")
    aml.tl.correlate(adata, ["y", "z"], strata="batch", method="spearman")
    aml.tl.concordance(adata, "z", strata="batch", **TE)
    assert set(aml.crosscheck(adata)["verdict"]) == {"agrees", "agrees in part"}  # R has the p, and no statistic


def p_values(adata, strata):
    return [
        *aml.tl.compare_groups(adata, "group", ["y", "flag"], strata=strata, subject=False)["p_value"],
        *aml.tl.correlate(adata, ["y", "z"], strata=strata, subject=False)["p_value"],
        *aml.tl.logrank(adata, "y", strata=strata, subject=False, **TE)["p_value"],
    ]


def test_a_batch_alone_makes_findings_that_strata_remove():
    assert max(p_values(confounded(0, 400), None)) < 1e-4
    passed = np.array([p_values(confounded(seed, spread=2), "batch") for seed in range(60)]) < 0.05
    assert passed.sum(axis=0).max() <= 8  # 3 are expected, and over 8 in one test of 350
    assert p_values(confounded(0, 400, effect=1), "batch")[0] < 1e-4


def test_numbered_batches_are_not_taken_for_an_amount():
    adata = confounded(0)
    with pytest.raises(aml.InputError, match=r"role='batch'.*kind='number'"):
        aml.tl.cox(adata, ["y", "batch"], **TE)
    aml.pp.set_clinical(adata, "batch", role="batch")
    assert len(aml.tl.cox(adata, ["y", "batch"], **TE)) == 3
    aml.pp.set_clinical(adata, "batch", kind="number")
    assert len(aml.tl.cox(adata, ["y", "batch"], **TE)) == 2


def test_what_strata_cannot_do():
    adata = confounded(0)
    adata.obs["site"] = adata.obs["group"].str.upper()
    for call in (aml.tl.compare_groups, aml.tl.agreement):
        with pytest.raises(aml.InputError, match="cannot be told apart"):
            call(adata, "group", "flag", strata="site")
    adata.obs["who"] = np.arange(adata.n_obs) // 2
    with pytest.raises(aml.InputError, match="pairs cannot be tested within strata"):
        aml.tl.compare_groups(adata, "group", "y", strata="batch", subject="who")


def test_samples_that_say_nothing_are_not_counted():
    adata = confounded(0)
    adata.obs["batch"] = adata.obs["batch"].astype(float)
    adata.obs.loc[adata.obs_names[adata.obs["group"] == "case"][:5], "batch"] = 4
    adata.obs.loc[adata.obs_names[adata.obs["group"] == "control"][:2], "batch"] = np.nan
    with pytest.warns(aml.DataWarning, match="2 samples with no value of 'batch'"):
        found = aml.tl.compare_groups(adata, "group", "y", strata="batch")
    kept = aml.tl.compare_groups(adata[adata.obs["batch"] < 4].copy(), "group", "y", strata="batch")
    pd.testing.assert_frame_equal(found, kept)
    assert found["n"].iloc[0] == adata.n_obs - 7


@pytest.fixture(scope="module")
def target(data):
    """TARGET's study of induction failure was sequenced apart, and differs in about half the genes."""
    clinical = tsv(data / "target_aml/samples.tsv").query("first_diagnosis_sample")
    is_apart = clinical["induction_failure_study"]
    chosen = clinical.index[is_apart | (np.arange(len(clinical)) % 5 == 0)]
    adata = aml.io.read(tsv(data / "target_aml/counts.tsv.gz")[chosen])
    adata.obs["batch"] = pd.Categorical(np.where(is_apart[chosen], "apart", "main"))
    aml.pp.map_genes(adata)
    aml.pp.filter_genes(adata)
    return adata


def test_groups_that_only_share_a_real_batch(target):
    rng = np.random.default_rng(0)
    counts = target.to_df()
    target.obsm["genes"] = np.log2(1e6 * counts.div(counts.sum(axis=1), axis=0) + 1).iloc[:, ::400]
    passed = []
    for _ in range(5):
        target.obs["group"] = rng.random(target.n_obs) < np.where(target.obs["batch"] == "apart", 0.85, 0.15)
        tables = [aml.tl.compare_groups(target, "group", use="genes", strata=strata) for strata in (None, "batch")]
        passed.append([(table["p_value"] < 0.05).mean() for table in tables])
    plain, within = np.mean(passed, axis=0)
    assert plain > 0.25
    assert within < 0.1


@pytest.mark.r("limma")
@pytest.mark.parametrize("unit", [None, "cpm"])
def test_limma_s_corrected_logarithms_are_scored(target, unit):
    counts = target.to_df()
    logs = np.log2(1e6 * counts.div(counts.sum(axis=1), axis=0) + 1)
    corrected = plain_r("limma::removeBatchEffect(as.matrix(x), d$batch)", x=logs.T, d=target.obs[["batch"]]).T
    assert corrected.min().min() < -1
    adata = aml.io.read(corrected.T, scale="log2p1", unit=unit)
    assert adata.uns["expression_scale"]["X"].get("unit") not in ("tpm", "fpkm")
    weights = {"CD34": 1.0, "MPO": -0.5, "KIT": 2.0}
    aml.tl.score(adata, weights)
    close(adata.obs["score"], corrected[list(weights)] @ pd.Series(weights), atol=1e-5)
