import warnings

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import stats

import pyaml_states as aml
from r_shims import RWarning
from tests.helpers import close, samples

N_FEATURES = 200


def compare(parts, test):
    labels = np.repeat(list("abc"[: len(parts)]), [len(part) for part in parts])
    adata = AnnData(obs=pd.DataFrame({"group": labels}, index=[f"s{i}" for i in range(len(labels))]))
    adata.obsm["scores"] = np.vstack(parts)
    return aml.tl.compare_groups(adata, "group", use="scores", test=test)


@pytest.mark.parametrize(("test", "textbook"), [("rank", stats.mannwhitneyu), ("anova", stats.ttest_ind)])
def test_a_wider_small_group_is_no_difference(test, textbook):
    rng = np.random.default_rng(0)
    parts = [rng.normal(10, 1, (40, N_FEATURES)), rng.normal(10, 3, (8, N_FEATURES))]
    table = compare(parts, test)
    np.testing.assert_allclose(table["p_value_equal_spread"], textbook(*parts).pvalue)
    np.testing.assert_array_equal(table["p_value_equal_spread"], table["p_value_textbook"])
    assert (table["test"].str.startswith("Welch") == (table["p_value"] > table["p_value_textbook"])).all()
    assert (table["p_value_equal_spread"] < 0.05).mean() > 0.12
    assert (table["p_value"] < 0.05).mean() <= 0.08


def test_anova_finds_a_fold_change_in_skewed_amounts():
    rng = np.random.default_rng(0)
    table = compare([rng.lognormal(0, 0.8, (40, N_FEATURES)), 4 * rng.lognormal(0, 0.8, (5, N_FEATURES))], "anova")
    assert (table["p_value"] < 0.05).mean() > 0.8


def test_anova_finds_no_difference_in_a_longer_tail_with_the_same_mean():
    rng = np.random.default_rng(0)
    parts = [rng.lognormal(-(sd**2) / 2, sd, (n, N_FEATURES)) for n, sd in ((40, 0.6), (5, 0.9))]
    assert (compare(parts, "anova")["p_value"] < 0.05).mean() <= 0.08


def test_partly_paired_groups_use_both_parts():
    rng = np.random.default_rng(0)
    patient = np.r_[np.arange(12), np.arange(12), np.arange(12, 36)]
    visit = np.repeat([0, 1, 0, 1], 12)
    adata = samples(patient=patient, visit=visit, y=rng.normal(size=36)[patient] + rng.normal(0.6 * visit, 0.7))
    first, second, only_first, only_second = adata.obs["y"].to_numpy().reshape(4, 12)
    parts = [
        stats.ttest_rel(second, first, alternative="greater"),
        stats.ttest_ind(only_second, only_first, alternative="greater"),
    ]
    combined = stats.combine_pvalues([part.pvalue for part in parts], "stouffer").pvalue
    row = aml.tl.compare_groups(adata, "visit", "y", test="anova", subject="patient").iloc[0]
    assert (row["test"], row["n"]) == ("paired t and Student t, weighted z", 36)
    close(row[["p_value", "p_value_textbook"]], [2 * combined, 2 * parts[0].pvalue], rtol=1e-9)


@pytest.mark.parametrize("codes", [(0, 1), (False, True), ("no", "yes")])
def test_yes_and_no_are_compared_by_fishers_test(codes):
    adata = samples(group=np.repeat(["a", "b"], 10), mutated=np.repeat(codes * 2, [9, 1, 3, 7]))
    row = aml.tl.compare_groups(adata, "group", "mutated").iloc[0]
    assert row["test"] == "Fisher"
    close(row[["difference", "p_value"]], [0.6, stats.fisher_exact([[9, 1], [3, 7]]).pvalue], rtol=1e-12)


@pytest.mark.r
def test_subjects_that_never_repeat_are_not_blocked_on():
    adata = aml.datasets.simulate_cohort(12)[:, :100].copy()
    adata.obs["donor"] = adata.obs_names
    options = {"control": "healthy", "method": "limma"}
    with warnings.catch_warnings():
        warnings.simplefilter("error", RWarning)
        table = aml.tl.differential(adata, "group", "AML", subject="donor", **options)
    pd.testing.assert_frame_equal(table, aml.tl.differential(adata, "group", "AML", subject=False, **options))
