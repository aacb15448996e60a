"""Every textbook p-value, and every p-value of R's engine, against a plain script on subsets of real cohorts."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

import pyaml_states as aml
from tests.helpers import TE, close, plain_r, samples, tsv

pytestmark = [
    pytest.mark.r("survival", "cmprsk", "pROC", "riskRegression"),
    pytest.mark.filterwarnings("ignore::pyaml_states.DataWarning"),
]
SUBSETS = list(product(["TARGET", "Beat AML"], [12, 40, 150], [False, True]))
RELAPSE = {"time": "time", "event": "cause", "event_value": 1, "competing": 2}
EXACT = 1e-6


def target(data):
    clinical = tsv(data / "target_aml/samples.tsv").query("first_diagnosis_sample")
    counts = tsv(data / "target_aml/counts.tsv.gz")[clinical.index]
    genes = np.log2(counts[counts.min(axis=1) > 20] / counts.sum() * 1e6).iloc[:300].T
    cause = clinical["efs_event"] * np.where(clinical["First Event"] == "Relapse", 1, 2)
    return pd.DataFrame({"days": clinical["efs_days"], "cause": cause}).dropna(), genes


def beat_aml(data):
    clinical = tsv(data / "beataml/samples.tsv")
    died = clinical["vitalStatus"].map({"Dead": 1, "Alive": 0})
    cause = died * np.where(clinical["causeOfDeath"] == "Dead-Disease", 1, 2)
    table = pd.DataFrame({"days": clinical["overallSurvival"], "cause": cause}).dropna().query("days >= 0")
    return table, tsv(data / "beataml/expression.tsv.gz").T


def subset(outcomes, genes, n, repeats, rng):
    """Times are whole months, so that they tie. A third of the patients may have a second, simulated sample."""
    chosen = outcomes.iloc[:0]
    while chosen["cause"].nunique() < 3:
        chosen = outcomes.iloc[rng.choice(len(outcomes), n, replace=False)]
    values = genes.loc[chosen.index].iloc[:, rng.choice(genes.shape[1], 4, replace=False)].to_numpy()
    table = pd.DataFrame(
        {
            "patient": np.arange(n),
            "time": chosen["days"].to_numpy() // 30 + 1,
            "cause": chosen["cause"].to_numpy(int),
            "event": 1 * (chosen["cause"].to_numpy() > 0),
            "gene": values[:, 0],
            "other": values[:, 1],
            "tied": (2 * values[:, 2]).round(),
            "flag": np.where(values[:, 3] > np.median(values[:, 3]), "yes", "no"),
            "side": np.resize(["a", "b"], n),
            "arm": np.resize(list("xxyyzzx"), n),
        }
    )
    if repeats:
        again = table.iloc[: n // 3]
        table = pd.concat([table, again.assign(gene=again["gene"] + rng.normal(0, 0.3, len(again)))])
    table["at"] = np.quantile(table["time"], 0.4) // 1 + 0.5
    return table.set_axis([f"s{i:03d}" for i in range(len(table))])


def compare_with_r(data, seed):
    """For each subset: its table, and R's p-values by name."""
    cohorts = {"TARGET": target(data), "Beat AML": beat_aml(data)}
    rng = np.random.default_rng(seed)
    tables = [subset(*cohorts[name], n, repeats, rng) for name, n, repeats in SUBSETS]
    code = Path(__file__).with_name("textbook.R").read_text(encoding="utf-8")
    code += "do.call(rbind, lapply(split(all, all$subset), function(d) cbind(p_values(d), subset = d$subset[1])))"
    stacked = pd.concat([table.assign(subset=i) for i, table in enumerate(tables)], ignore_index=True)
    found = plain_r(code, all=stacked)
    return {SUBSETS[i]: (tables[i], rows.groupby("name")["p"]) for i, rows in found.groupby("subset")}


@pytest.fixture(scope="module")
def in_r(data):
    return compare_with_r(data, 0)


def with_an_engine(adata, subject, engine):
    options = {"subject": subject, "engine": engine}
    found = {
        "cox": aml.tl.cox(adata, ["gene", "tied"], **TE, **options),
        "cox_table": aml.tl.cox_table(adata, ["gene", "tied"], **TE, **options, threshold=1),
        "logrank": aml.tl.logrank(adata, "side", **TE, **options, n_perm=99),
        "gray": aml.tl.cumulative_incidence(adata, "side", **RELAPSE, **options, n_perm=99).head(1),
        "fine_gray": aml.tl.fine_gray(adata, "gene", **RELAPSE, **options),
        "added_value": aml.tl.added_value(adata, "gene", "tied", **TE, **options, n_boot=0),
        "roc": aml.tl.roc(adata, "gene", "side", "b", **options),
    }
    if not subject:
        found["crr"] = aml.tl.fine_gray(adata, "gene", **RELAPSE, **options, estimator="cmprsk")
        found["zph"] = aml.tl.proportional_hazards(adata, key="cox")
    return found


def native_only(adata, subject):
    options = {"subject": subject}
    adata.obsm["genes"] = adata.obs[["gene", "tied"]]
    aml.tl.concordance(adata, ["gene", "tied"], **TE, **options)
    aml.tl.time_auc(adata, ["gene", "tied"], **TE, **options, at=adata.obs["at"].iloc[0])
    found = {
        "cox_screen": aml.tl.cox_screen(adata, **TE, **options, use="genes"),
        "concordance": adata.uns["concordance"]["comparisons"],
        "time_auc": adata.uns["time_auc"]["comparisons"],
        "fisher": aml.tl.compare_groups(adata, "side", "flag", **options),
        "chi_square": aml.tl.compare_groups(adata, "side", "arm", **options),
        "agreement": aml.tl.agreement(adata, "side", "flag", **options),
    }
    tests = {
        "wilcoxon": ("side", "rank"),
        "t": ("side", "anova"),
        "kruskal": ("arm", "rank"),
        "anova": ("arm", "anova"),
    }
    for (name, (groupby, test)), column in product(tests.items(), ("gene", "tied")):
        found[f"{name}_{column}"] = aml.tl.compare_groups(adata, groupby, column, test=test, **options)
    for method in ("pearson", "spearman"):
        found[method] = aml.tl.correlate(adata, ["gene", "other", "tied"], method=method, **options).head(2)
    return found


@pytest.mark.parametrize("case", SUBSETS, ids=str)
def test_textbook_p_values_are_rs(in_r, case):
    table, expected = in_r[case]
    adata = AnnData(obs=table.copy())
    subject = case[2] and "patient"
    ours = with_an_engine(adata, subject, "native") | native_only(adata, subject)
    assert set(ours) == set(expected.groups)
    for name, found in ours.items():
        np.testing.assert_allclose(found["p_value_textbook"], expected.get_group(name), 0, EXACT, err_msg=name)
        assert found["test"].str.len().all()
    for name, found in with_an_engine(adata, subject, "r").items():
        np.testing.assert_allclose(found["p_value"], expected.get_group(name), EXACT, 1e-15, err_msg=name)
        if name != "zph":
            close(found["p_value_calibrated"], ours[name]["p_value"], rtol=1e-6)


def test_rs_engine_gives_rs_intervals(in_r):
    table = in_r["Beat AML", 12, True][0]
    adata = AnnData(obs=table.copy())
    code = """
        library(survival)
        ratio <- function(model) summary(coxph(model, d, cluster = patient))$conf.int[1, c(1, 3, 4)]
        rbind(ratio(Surv(time, event) ~ gene + tied), ratio(Surv(time, event) ~ side),
              pROC::ci.auc(d$side, d$gene, direction = "<")[c(2, 1, 3)])"""
    expected = plain_r(code, d=table).to_numpy()
    found = with_an_engine(adata, "patient", "r")
    for name, estimate, row in (("cox", "hr", 0), ("added_value", "hr", 0), ("logrank", "hr", 1), ("roc", "auc", 2)):
        close(found[name][[estimate, "ci_low", "ci_high"]].iloc[0], expected[row], rtol=1e-7)


PAIRED = """
p <- function(test) test$p.value
wide <- function(y) tapply(y, list(d$patient, d$visit), c)
rows <- lapply(d[c("gene", "tied")], function(y) {
  w <- wide(y)
  c(p(friedman.test(w)), p(wilcox.test(w[, 1], w[, 2], paired = TRUE)),
    summary(aov(y ~ factor(d$visit) + Error(factor(d$patient))))[[2]][[1]][1, "Pr(>F)"],
    p(t.test(w[, 1], w[, 2], paired = TRUE)))
})
flags <- wide(d$flag)
c(unlist(rows), p(mcnemar.test(flags[, 1], flags[, 2])))
"""


@pytest.mark.parametrize("n", [12, 40, 150])
def test_visits_of_the_same_patients_are_paired(n):
    rng = np.random.default_rng(n)
    visit = np.tile([0, 1, 2], n)
    gene = np.repeat(rng.normal(size=n), 3) + rng.normal(0.1 * visit, 0.7)
    adata = samples(patient=np.repeat(np.arange(n), 3), visit=visit, gene=gene, tied=gene.round(), flag=gene > 0)
    ours = [
        aml.tl.compare_groups(adata, "visit", column, test=test, subject="patient").head(2)
        for column in ("gene", "tied")
        for test in ("rank", "anova")
    ]
    ours.append(aml.tl.compare_groups(adata, "visit", "flag", subject="patient").iloc[[1]])
    found = pd.concat(ours)
    expected = plain_r(PAIRED, d=adata.obs).iloc[:, 0]
    close(found["p_value"], expected, rtol=1e-9)
    close(found["p_value_textbook"], expected, rtol=1e-9)
    assert found["test"].head(4).tolist() == ["Friedman", "Wilcoxon signed-rank", "ANOVA within subjects", "paired t"]


@pytest.mark.parametrize("n", [5, 9, 10, 30, 300])
def test_spearmans_exact_test_and_its_series(n):
    rng = np.random.default_rng(n)
    adata = samples(x=rng.normal(size=n))
    adata.obsm["y"] = adata.obs[["x"]].to_numpy() * np.linspace(-3, 3, 15) / n**0.5 + rng.normal(size=(n, 15))
    expected = plain_r(
        'sapply(y, function(y) cor.test(d$x, y, method = "spearman")$p.value)', d=adata.obs, y=adata.obsm["y"]
    )
    close(aml.tl.correlate(adata, "x", use="y", method="spearman")["p_value_textbook"], expected.iloc[:, 0], 1e-12)


def test_welchs_test_is_rs():
    rng = np.random.default_rng(0)
    adata = samples(group=np.repeat(["a", "b"], [30, 6]), y=rng.normal(0, np.repeat([1, 4], [30, 6])))
    rows = pd.concat([aml.tl.compare_groups(adata, "group", "y", test=test) for test in ("anova", "rank")])
    code = "c(t.test(y ~ group, d)$p.value, t.test(qnorm(rank(y) / 37) ~ group, d)$p.value)"
    assert rows["test"].tolist() == ["Welch t", "Welch t on normal scores"]
    close(rows["p_value"], plain_r(code, d=adata.obs).iloc[:, 0], rtol=1e-9)
