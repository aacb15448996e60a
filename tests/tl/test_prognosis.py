import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pyaml_states as aml
from pyaml_states.methods.survival import competing
from tests.helpers import DAYS, OS, TE, close, samples, survival_cohort

RELAPSE = {"time": "time", "event": "first", "event_value": "Relapse", "competing": "Death"}


def with_relapses(seed=0, n=150):
    adata = survival_cohort(seed, n)
    kind = np.random.default_rng(seed).choice(["Relapse", "Death"], n)
    adata.obs["first"] = np.where(adata.obs["event"] == 1, kind, "Censored")
    return adata


def test_a_transplant_without_effect_gets_a_ratio_of_one(data):
    obs = aml.datasets.lsca_cohort("beataml").obs.dropna(subset=["os_days", "os_event"]).drop_duplicates("patient")
    rng = np.random.default_rng(0)
    found = []
    for _ in range(40):
        due = np.where(rng.random(len(obs)) < 0.5, rng.uniform(90, 270, len(obs)), np.inf)
        had = due < obs["os_days"].to_numpy()
        adata = samples(**obs[["os_days", "os_event"]], transplant=had, day=np.where(had, due, np.nan))
        ways = ({"known_at_start": "transplant"}, {"onset": {"transplant": "day"}})
        found.append([aml.tl.cox(adata, "transplant", **DAYS, **way)["coef"].iloc[0] for way in ways])
    flattered, right = np.exp(np.mean(found, axis=0))
    assert flattered < 0.6
    close(right, 1, 0.08)


@pytest.mark.parametrize(
    ("name", "levels"),
    [
        ("SCT in 1st CR", ["No", "Yes"]),
        ("alloHSCT", [0, 1]),
        ("responseToInductionTx", ["a", "b"]),
        ("MRD % at end of course 1", np.arange(150) / 7),
        ("MRDpos", ["a", "b"]),
    ],
)
def test_later_events_are_not_fitted_from_the_start(name, levels):
    adata = with_relapses()
    adata.obs[name] = np.resize(levels, 150)
    for tool in (aml.tl.cox, aml.tl.cox_table, aml.tl.logrank, aml.tl.kaplan_meier):
        with pytest.raises(aml.InputError, match="during follow-up"):
            tool(adata, name, **TE)
    with pytest.raises(aml.InputError, match="during follow-up"):
        aml.tl.added_value(adata, "a", name, **TE)
    with pytest.raises(aml.InputError, match="during follow-up"):
        aml.tl.fine_gray(adata, name, **RELAPSE)
    assert aml.tl.cox(adata, name, **TE, known_at_start=name)["n"].iloc[0] == 150


@pytest.mark.parametrize("name", ["prior_transplant", "Creatinine", "CRP", "interferon_response", "transcript_level"])
def test_other_names_are_not_taken_for_later_events(name):
    adata = survival_cohort(0)
    adata.obs[name] = adata.obs["a"]
    assert list(aml.tl.cox(adata, name, **TE).index) == [name]


def test_onsets_as_tables_have_them():
    adata = survival_cohort(0)
    obs = adata.obs
    obs["days"] = obs["time"] * 30.4375
    obs["sct_months"] = (obs["time"] * 0.37).where(obs["level"] == "x").mask(obs["time"] == 0)
    obs["sct_days"] = obs["sct_months"] * 30.4375
    days = {"time": "days", "event": "event"}
    expected = aml.tl.cox(adata, "a", **days, onset={"sct": "sct_days"})
    close(aml.tl.cox(adata, "a", **days, onset={"sct": "sct_months"})["coef"], expected["coef"], 1e-9)
    obs["sct_days"] = obs["sct_days"].fillna(0)
    with pytest.raises(aml.InputError, match="If it means never"):
        aml.tl.cox(adata, "a", **days, onset={"sct": "sct_days"})
    obs["sct"] = np.where(obs["sct_months"].notna(), "Yes", "No")
    close(aml.tl.cox(adata, ["a", "sct"], **days, onset={"sct": "sct_days"})["coef"], expected["coef"], 1e-9)
    obs.loc[obs.index[obs["sct"] == "Yes"][:2], "sct_days"] = np.nan
    with pytest.warns(aml.DataWarning, match="2 with no value of 'sct_days'"):
        assert aml.tl.cox(adata, "a", **days, onset={"sct": "sct_days"})["n"].iloc[0] == 148


@pytest.mark.parametrize(
    ("levels", "expected"),
    [
        (["Adverse"] * 3 + ["Favorable", "Intermediate"], "Favorable"),
        (["High", "Low", "Standard", "Standard"], "Low"),
        (["Yes", "Yes", "No"], "No"),
        (["M0", "M1", "M4", "M4"], "M4"),
    ],
)
def test_the_baseline_is_the_favourable_or_the_commonest_level(levels, expected):
    adata = survival_cohort(0)
    adata.obs["kind"] = np.resize(levels, 150)
    assert set(aml.tl.cox(adata, "kind", **TE)["baseline"]) == {expected}
    assert set(aml.tl.cox(adata, "kind", **TE, baseline={"kind": levels[0]})["baseline"]) == {levels[0]}


def test_levels_without_events_leave_the_fit_of_the_other_patients():
    adata = with_relapses()
    spared = np.flatnonzero(adata.obs["event"] == 0)[:8]
    adata.obs.iloc[spared, adata.obs.columns.get_loc("level")] = ["Favorable", "rare"] * 4
    rest = ~adata.obs["level"].isin(["Favorable", "rare"])
    expected = aml.tl.cox(adata, ["a", "level"], **TE, mask_obs=rest)
    with pytest.warns(aml.DataWarning, match="The other terms stand"):
        table = aml.tl.cox(adata, ["a", "level"], **TE)
        chosen = aml.tl.cox(adata, ["a", "level"], **TE, baseline={"level": "Favorable"})
        assert aml.tl.fine_gray(adata, ["a", "level"], **RELAPSE)["hr"].isna().sum() == 2
        assert aml.tl.added_value(adata, "a", "level", **TE, n_boot=20)["p_value"].iloc[0] < 1e-3
    close(table.dropna(subset="hr")[["coef", "se"]], expected[["coef", "se"]], 1e-8)
    close(chosen.loc["a", ["coef", "se"]], expected.loc["a", ["coef", "se"]], 1e-8)
    assert chosen["hr"].iloc[1:].isna().all()
    adata.obsm["f"] = adata.obs[["a"]]
    close(aml.tl.cox_screen(adata, **TE, use="f", covariates="level")["coef"], expected["coef"].iloc[:1], 1e-8)


def test_an_onset_may_be_a_date():
    adata = survival_cohort(0)
    obs = adata.obs
    obs["day"] = (obs["time"] // 2).where((obs["level"] == "x") & (obs["time"] > 1))
    obs["start"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(150), unit="D")
    obs["end"] = obs["start"] + pd.to_timedelta(obs["time"], unit="D")
    obs["date"] = obs["start"] + pd.to_timedelta(obs["day"], unit="D")
    dated = aml.tl.cox(adata, "a", time=("start", "end"), event="event", onset={"sct": "date"})
    close(dated["coef"], aml.tl.cox(adata, "a", **TE, onset={"sct": "day"})["coef"], 1e-10)


def test_risk_groups_count_by_their_order():
    adata = survival_cohort(0)
    third = pd.qcut(adata.obs["a"], 3, labels=False)
    adata.obs["number"] = third
    adata.obs["eln"] = third.map({0: "Favorable", 1: "Intermediate", 2: "Adverse"})
    adata.obs["own"] = pd.Categorical.from_codes(third, ["z", "a", "m"], ordered=True)
    names = ["number", "eln", "own"]
    assert aml.tl.concordance(adata, names, **TE)["concordance"].nunique() == 1
    assert aml.tl.time_auc(adata, names, **TE, at=8)["auc"].nunique() == 1
    with pytest.raises(aml.InputError, match="order of risk"):
        aml.tl.concordance(adata, "level", **TE)


def test_without_competing_events_incidence_is_kaplan_meier_and_fine_gray_is_cox():
    adata = survival_cohort(1)
    adata.obs["died"] = 0
    adata.obs["twice"] = np.arange(150) // 2
    options = {**TE, "competing": "died", "subject": "twice"}
    curve = aml.tl.cumulative_incidence(adata, **options).iloc[:-1]
    expected = aml.tl.kaplan_meier(adata, **TE, subject="twice").iloc[:-1]
    close(curve["incidence"], 1 - expected["survival"], 1e-12)
    close(curve["se"], expected["survival"] * np.log(expected["survival"] / expected["ci_low"]) / 1.959964, 1e-7)
    close(
        aml.tl.fine_gray(adata, "a", **options)[["coef", "se"]],
        aml.tl.cox(adata, "a", **TE, subject="twice")[["coef", "se"]],
        1e-9,
    )


def test_grays_test_of_a_cross_validated_score_is_one_sided(monkeypatch):
    adata = survival_cohort(0)
    adata.obs["cause"] = adata.obs["event"] * np.tile([1, 1, 2], 50)
    adata.obs["right"] = -adata.obs["time"] + 10 * (adata.obs["cause"] == 1)
    adata.obs["wrong"] = -adata.obs["right"]
    relapse = {"time": "time", "event": "cause", "event_value": 1, "competing": 2}
    plain = aml.tl.cumulative_incidence(adata, "right", **relapse)["p_value"].iloc[0]
    monkeypatch.setattr("pyaml_states.tl._survival._competing.is_cross_validated", lambda *_: True)
    assert plain < aml.tl.cumulative_incidence(adata, "right", **relapse)["p_value"].iloc[0] < 0.01
    assert aml.tl.cumulative_incidence(adata, "wrong", **relapse)["p_value"].iloc[0] > 0.99


def test_copies_of_a_patient_do_not_narrow_the_incidence():
    rng = np.random.default_rng(0)
    time = rng.integers(20, size=50) * 1.0
    cause = rng.integers(3, size=50)
    thrice = competing.cumulative_incidence(np.tile(time, 3), np.tile(cause, 3), np.tile(np.arange(50), 3))
    close(thrice["se"], competing.cumulative_incidence(time, cause)["se"], 1e-7)


def test_kinds_of_event_that_are_not_named():
    adata = with_relapses()
    adata.obs.loc[adata.obs_names[:5], "first"] = "Induction Failure"
    with pytest.warns(aml.DataWarning, match="Induction Failure.*count as censored"):
        aml.tl.cumulative_incidence(adata, **RELAPSE)
    with pytest.raises(aml.InputError, match="both as the event"):
        aml.tl.cumulative_incidence(adata, **{**RELAPSE, "competing": ["Relapse", "Death"]})


def test_few_clusters_hold_the_level():
    rejected = []
    for seed in range(10):
        once = survival_cohort(seed, 12).obs.assign(patient=np.arange(12), event=[1] * 9 + [0] * 3)
        twice = samples(**pd.concat([once] * 2).reset_index(drop=True))
        twice.obsm["noise"] = np.tile(np.random.default_rng(seed).normal(size=(12, 200)), (2, 1))
        table = aml.tl.cox_screen(twice, **TE, use="noise", subject="patient")
        rejected.append([(table["p_value"] <= 0.05).mean(), ((table["coef"] / table["se"]).abs() > 1.96).mean()])
    corrected, sandwich = np.mean(rejected, axis=0)
    assert corrected <= 0.08 < sandwich


def test_noise_gains_nothing_once_optimism_is_taken_off():
    rows = [aml.tl.added_value(survival_cohort(seed, 60), "level", "a", **TE, n_boot=50).iloc[0] for seed in range(30)]
    mean = pd.DataFrame(rows).mean(numeric_only=True)
    assert mean["concordance_gain"] < 0.003 < 0.008 < mean["concordance_gain_apparent"]


def test_added_value_with_few_events_permutes_the_likelihood_ratio():
    adata = survival_cohort(0, 30)
    row = aml.tl.added_value(adata, "a", "b", **TE, n_boot=0).iloc[0]
    assert row["test"] == "likelihood ratio, permuted"
    close(row["p_value_textbook"], stats.chi2.sf(row["statistic"], 1), 1e-12)
    # What a score shares with a covariate is no evidence for it.
    adata.obs["shared"] = adata.obs["a"] + adata.obs["b"]
    close(aml.tl.added_value(adata, "shared", "b", **TE, n_boot=0)["p_value"], row["p_value"], 1e-12)


def test_added_value_with_repeated_patients_is_one_named_test():
    row = aml.tl.added_value(survival_cohort(0, 300), "a", "b", **TE, subject="who", n_boot=0).iloc[0]
    assert row["test"] == "robust Wald"
    close(
        row[["statistic", "p_value"]], [(row["coef"] / row["se"]) ** 2, stats.chi2.sf(row["statistic"], 1)], rtol=1e-9
    )


def test_lsca_adds_to_age_and_risk_in_tcga(data):
    adata = aml.tl.score(aml.datasets.lsca_cohort("tcga"), "lsca", copy=True)
    close(aml.tl.added_value(adata, "lsca", ["age", "risk"], **DAYS, n_boot=0)["p_value"], 0.003, 2e-4)


def test_a_reference_gives_the_chances_and_holds_no_patients_time(tmp_path):
    cohort = aml.datasets.simulate_cohort(120)
    aml.tl.score(cohort, {"SIM0001": 0.5, "SIM0002": -0.2})
    aml.tl.survival_model(cohort, "score", **OS)
    aml.Reference.from_adata(cohort).save(tmp_path / "reference.h5ad")
    reference = aml.Reference.load(tmp_path / "reference.h5ad")
    again = reference.apply(aml.datasets.simulate_cohort(120), copy=True)
    exact = aml.Reference.from_adata(cohort, private=True).apply(aml.datasets.simulate_cohort(120), copy=True)
    close(exact.obsm["survival_probability_low"], cohort.obsm["survival_probability_low"], 1e-12)
    shared = again.obsm["survival_probability"]  # with noise, which stays within the intervals
    assert shared.gt(cohort.obsm["survival_probability_low"]).all(axis=None)
    assert shared.lt(cohort.obsm["survival_probability_high"]).all(axis=None)
    model = reference.models["survival_probability"]
    assert list(model.horizons) == [12, 24, 36]
    assert max(np.size(value) for value in vars(model).values()) == 3


def test_calibration_finds_a_true_model_and_a_wrong_one_in_any_unit():
    rng = np.random.default_rng(0)
    rate = np.exp(rng.normal(size=4000)) / 20
    death = rng.exponential(1 / rate)
    loss = rng.exponential(40, 4000)
    adata = samples(days=np.minimum(death, loss) * 30.4375, event=death < loss)
    adata.obsm["true"] = pd.DataFrame({"12 months": np.exp(-12 * rate)}, adata.obs_names)
    adata.obsm["bold"] = pd.DataFrame({"12 months": np.exp(-((12 * rate) ** 2))}, adata.obs_names)
    true, bold = (aml.tl.calibration(adata, use, time="days", event="event").iloc[0] for use in ("true", "bold"))
    chance = adata.obsm["true"].iloc[:, 0]
    close(true[["ratio", "slope", "brier"]], [1, 1, (chance * (1 - chance)).mean()], rtol=0.05)
    close(bold["slope"], 0.5, 0.03)
    assert bold["brier"] > true["brier"]


@pytest.mark.r("glmnet")
def test_a_lasso_that_selects_nothing_says_so():
    adata = survival_cohort(0, 40)
    adata.obs["time"] += 1
    adata.obs["event"] = (np.arange(40) < 8).astype(int)
    for seed in range(5):
        adata.obsm["f"] = pd.DataFrame(np.random.default_rng(seed).normal(size=(40, 5)), adata.obs_names)
        with pytest.warns(aml.DataWarning, match="selected no feature"):
            table = aml.tl.lasso_cox(adata, **TE, use="f", n_folds=4, n_repeats=1, n_outer=0, rule="1se")
        assert (table["coef"] == 0).all()
