import numpy as np
import pandas as pd
import pytest

import pyaml_states as aml
from tests.helpers import TE, close, samples, survival_cohort


@pytest.mark.parametrize(
    ("no", "yes"),
    [
        ("Alive", "Dead"),
        ("0:LIVING", "1:DECEASED"),
        (False, True),
        ("FALSE", "TRUE"),
        (0.0, 1.0),
        ("0:DiseaseFree", "1:Recurred"),
    ],
)
def test_status_spellings(no, yes):
    adata = survival_cohort(0)
    expected = aml.tl.cox(adata, "a", **TE)
    adata.obs["event"] = adata.obs["event"].map({0: no, 1: yes})
    pd.testing.assert_frame_equal(aml.tl.cox(adata, "a", **TE), expected)


def test_one_and_two_need_the_event_named():
    adata = survival_cohort(0)
    expected = aml.tl.cox(adata, "a", **TE)
    adata.obs["event"] += 1
    with pytest.raises(aml.InputError, match="event_value"):
        aml.tl.cox(adata, "a", **TE)
    pd.testing.assert_frame_equal(aml.tl.cox(adata, "a", **TE, event_value=2), expected)


def test_times_in_two_columns():
    adata = survival_cohort(0)
    dead = adata.obs["event"] == 1
    adata.obs["death"], adata.obs["seen"] = (
        adata.obs["time"].astype(str).where(dead, "'--"),
        adata.obs["time"].mask(dead),
    )
    close(aml.tl.cox(adata, "a", time=("death", "seen"), event="event")["coef"], aml.tl.cox(adata, "a", **TE)["coef"])
    with pytest.raises(aml.InputError, match="two columns"):
        aml.tl.cox(adata, "a", time="death", event="event")


def test_missing_covariates_are_dropped_and_counted():
    adata = survival_cohort(0)
    adata.obs["b"] = ["N.D.", *adata.obs["b"].astype(str)[1:]]
    adata.obs["level"] = ["x", "[Not Available]", *adata.obs["level"][2:]]
    table = aml.tl.cox(adata, ["b", "level"], **TE, baseline={"level": "z"})
    assert (list(table.index), set(table["n"])) == (["b", "level[x]", "level[y]"], {148})


@pytest.mark.parametrize(
    ("columns", "covariates", "cause"),
    [
        (lambda o: {"event": 0}, "a", "no events"),
        (lambda o: {"a": 3.0}, "a", "constant"),
        (lambda o: {"b": 2 * o["a"] + 1}, ["a", "b"], "'a', 'b' are collinear"),
        (lambda o: {"b": 1 - o["event"]}, ["a", "b"], "separation: 'b'"),
        (lambda o: {"b": -o["time"]}, "b", "separation"),
        (lambda o: {"time": o["time"] - 1}, "a", "negative"),
        (lambda o: {"b": ["rare", *o["b"].astype(str)[1:]]}, "b", "'rare' among its numbers"),
        (lambda o: {}, "aa", "no sample column 'aa'"),
    ],
)
def test_models_that_cannot_be_fitted(columns, covariates, cause):
    adata = survival_cohort(0)
    adata.obs = adata.obs.assign(**columns(adata.obs))
    with pytest.raises(aml.InputError, match=cause):
        aml.tl.cox(adata, covariates, **TE)
    assert "cox" not in adata.uns


def test_repeated_specimens_are_never_silently_independent():
    once = survival_cohort(0, 60).obs.assign(patient=np.arange(60))
    thrice = samples(**pd.concat([once] * 3).reset_index(drop=True))
    with pytest.warns(aml.DataWarning, match="'patient' are taken to be one patient's"):
        robust = aml.tl.cox(thrice, "a", **TE, ties="breslow")
    naive = aml.tl.cox(thrice, "a", **TE, ties="breslow", subject=False)
    close(robust["se"], aml.tl.cox(samples(**once), "a", **TE, ties="breslow", subject="patient")["se"], 1e-9)
    assert naive["se"].iloc[0] < 0.75 * robust["se"].iloc[0]


def test_screen_equals_single_models_and_notes_failures():
    adata = survival_cohort(1)
    table = adata.obs[["a", "b"]].assign(
        gaps=adata.obs["a"].mask(adata.obs["b"] > 60), flat=0.1, split=1.0 - adata.obs["event"]
    )
    adata.obsm["f"] = table
    options = {**TE, "strata": "centre", "subject": "who"}
    with pytest.warns(aml.DataWarning, match="'flat', 'split'"):
        screen = aml.tl.cox_screen(adata, use="f", covariates="level", **options)
    for name in ("a", "b", "gaps"):
        single = aml.tl.cox(adata, [f"f:{name}", "level"], **options).iloc[0]
        close(screen.loc[name, ["coef", "se", "n"]], single[["coef", "se", "n"]], 1e-10)
    assert screen.loc[["flat", "split"], "hr"].isna().all()


def test_sample_order_and_units_do_not_matter():
    adata = survival_cohort(2)
    other = adata[::-1].copy()
    other.obs["b"], other.obs["time"] = other.obs["b"] * 1e6 + 1e9, other.obs["time"] / 30.44
    close(aml.tl.cox(other, ["a", "b"], **TE)["statistic"], aml.tl.cox(adata, ["a", "b"], **TE)["statistic"], 1e-8)


def test_the_table_takes_only_significant_covariates_forward():
    table = aml.tl.cox_table(survival_cohort(0), ["a", "b"], **TE)
    assert list(zip(table.index, table["model"], strict=True)) == [
        ("a", "univariate"),
        ("b", "univariate"),
        ("a", "multivariable"),
    ]


def test_numbered_labels_are_a_factor_before_and_after_saving():
    adata = survival_cohort(0)
    adata.obs["cluster"] = ["0", "1", "2"] * 50
    before = aml.tl.cox(adata, "cluster", **TE)
    adata.strings_to_categoricals()
    pd.testing.assert_frame_equal(before, aml.tl.cox(adata, "cluster", **TE))


def test_logrank_of_few_distinct_numbers():
    adata = survival_cohort(0)
    adata.obs["ratio"], adata.obs["grade"] = [0, 1, np.inf] * 50, [0, 1, 2, 2, 2] * 30
    assert aml.tl.logrank(adata, "ratio", **TE)["n"].iloc[0] == 100
    with pytest.raises(aml.InputError, match="one side of the cut-off 2"):
        aml.tl.logrank(adata, "grade", **TE)
