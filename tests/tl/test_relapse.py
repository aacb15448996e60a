"""Mice that differ in pace, and are each treated once ill. All are simulated, with a known truth."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

import pyaml_states as aml
from calibration.topics._mice import CHEMO, chemotherapy, cycles
from calibration.topics._series import DEATHS, DRIFT, SERIES, STABLE, as_samples, follow
from pyaml_states.tl._transition import stored_study
from tests.helpers import close

STAGGERED = {"dosing": cycles(1), "treatment_start": "treated"}


def test_a_fast_mouse_is_expected_sooner_than_a_slow_one_in_the_same_state():
    table = follow(replace(DRIFT, pace_sd=0.35), 20, np.random.default_rng(0))
    paths = [pd.DataFrame({"subject": n, "time": range(n), "x": np.linspace(0, 0.5, n)}) for n in (5, 15)]
    adata = as_samples(table, pd.concat(paths).assign(died=False))
    aml.tl.fit_dynamics(adata, **SERIES, **DEATHS, mask_obs=adata.obs["part"] == 0)
    fit = adata.uns["fit_dynamics"]["table"].iloc[0]
    assert fit["pace_sd_low"] < 0.35 < fit["pace_sd_high"]
    new = aml.tl.time_to_leukemia(adata[adata.obs["part"] == 1], copy=True).obs
    fast, slow = new.groupby("subject")["time_to_leukemia"].last()
    assert slow > 1.3 * fast


@pytest.fixture(scope="module")
def mice():
    adata = AnnData(obs=chemotherapy(12, 1, np.random.default_rng(0)))
    aml.tl.fit_dynamics(adata, **CHEMO, **DEATHS, **STAGGERED)
    return adata


def test_more_cycles_put_the_relapse_off_by_as_much_as_they_truly_do(mice):
    table = aml.tl.compare_schedules(mice, {"one": cycles(1), "four": cycles(4)})
    truth = [chemotherapy(400, n, np.random.default_rng(1)).groupby("mouse").first() for n in (0, 1, 4)]
    close(table["time"], [own["relapse"].median() for own in truth], rtol=0.2)
    close(table.loc["one", "time_to_remission"], truth[1]["remission"].median(), 0.25)
    assert (table["endpoint"] == "relapse").all()
    assert table["remission_probability"].round(1).tolist() == [0, 1, 1]
    with pytest.warns(aml.DataWarning, match="starts at 0"):
        aml.tl.compare_schedules(mice, {"late": (8, 9)}, subject=0)


def test_a_crossing_before_treatment_is_no_relapse():
    adata = AnnData(obs=chemotherapy(10, 1, np.random.default_rng(1), relapse_at=0.55))
    training = adata.obs["mouse"] < 6
    aml.tl.fit_dynamics(adata, **CHEMO, **DEATHS, **STAGGERED, threshold=0.55, remission=0.45, mask_obs=training)
    with pytest.warns(aml.DataWarning, match="never stops working"):
        times = aml.tl.compare_schedules(adata, {"one": cycles(1), "endless": (0, None)})["time"]
    assert times.iloc[0] == 0 and 4 < times["one"] < 10 and times["endless"] > 100
    table = aml.tl.validate_dynamics(adata)
    truth = adata.obs[~training].groupby("mouse")["relapse"].first()
    assert (table["endpoint"] == "relapse").all()
    assert np.median(np.abs(table["observed"].to_numpy() - truth)) < 1.5


def test_each_visit_gets_the_time_that_fits_it_from_earlier_visits_only(mice):
    own = mice[mice.obs["mouse"] == 0]
    found = aml.tl.time_to_leukemia(own, copy=True).obs
    treated = found["week"] >= found["treated"]
    assert found["time_to_relapse"].notna().equals(treated)
    assert found["time_to_leukemia"].isna().equals(treated)
    first = found[treated].iloc[0]
    assert 0 < first["time_to_remission"] < 1 < first["time_to_relapse_low"] < first["relapse"]
    assert first["relapse"] < first["time_to_relapse_high"]
    # Before treatment its date is unknown, so it must not count.
    early = own[~treated].copy()
    early.obs["treated"] = np.nan
    close(aml.tl.time_to_leukemia(early, copy=True).obs["time_to_leukemia"], found["time_to_leukemia"].dropna(), 1e-8)


def test_every_way_to_give_the_dosing_is_the_same(tmp_path):
    adata = AnnData(obs=chemotherapy(3, 2, np.random.default_rng(0), weeks=20))
    start = adata.obs["treated"]
    adata.obs["periods"] = [f"{t}-{t + 1}; {t + 3}-{t + 4}" if t == t else None for t in start]
    adata.obs["on"] = start + 3 * (np.arange(adata.n_obs) % 2)
    adata.obs["off"] = adata.obs["on"] + 1
    table = adata.obs[["mouse", "on", "off"]].drop_duplicates().set_axis(["mouse", "Start", "Stop"], axis=1)
    expected = {mouse: t + np.array(cycles(2)) for mouse, t in start.groupby(adata.obs["mouse"]).first().items()}
    for dosing, origin in ((cycles(2), "treated"), ("periods", None), (("on", "off"), None), (table, None)):
        aml.tl.fit_dynamics(adata, **CHEMO, dosing=dosing, treatment_start=origin, model="drift")
        aml.io.write(adata, tmp_path / "fit.h5ad")
        found = stored_study(aml.io.read(tmp_path / "fit.h5ad"), None)[1].series.dosing
        close([found[mouse] for mouse in expected], list(expected.values()), 1e-9)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"treatment_start": "treated"}, "needs dosing too"),
        ({"dosing": "treated"}, "give it as treatment_start"),
        ({"dosing": (0, 1), "treatment_start": "week"}, "several values of 'week'"),
        ({"dosing": pd.DataFrame({"mouse": [0], "from": [1]})}, "needs the columns"),
        ({"dosing": pd.DataFrame({"mouse": [0], "start": [5], "stop": [2]})}, "subject '0'.*each stop the later"),
        ({"dosing": (90, 91), "treatment_start": "treated"}, "no visit shows the drug"),
        ({"endpoint": "relapse"}, "need dosing"),
    ],
)
def test_bad_dosing(mice, options, cause):
    with pytest.raises(aml.InputError, match=cause):
        aml.tl.fit_dynamics(mice, **CHEMO, **options, copy=True)


def test_the_only_diseased_arm_is_the_disease_arm_though_it_is_treated():
    ill = chemotherapy(5, 4, np.random.default_rng(0), weeks=18).rename(columns={"mouse": "subject", "week": "time"})
    adata = as_samples(follow(STABLE, 5, np.random.default_rng(0)), ill)
    aml.tl.fit_dynamics(adata, **SERIES, groupby="part", dosing={1: cycles(4)}, treatment_start="treated")
    assert adata.uns["fit_dynamics"]["params"]["disease"] == "1"
    # They end in remission, so their last visits must not set the threshold.
    assert adata.uns["fit_dynamics"]["table"].loc["1", "threshold"] > 0.55
