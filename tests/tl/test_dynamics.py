import numpy as np
import pytest

import pyaml_states as aml
from tests.helpers import close, samples, two_clusters

X = {"x": "x", "disease_side": "high"}
SERIES = {"subject": "subject", "timepoint": "time", **X}


def euler_series(seed, n=60):
    """Plain Euler steps that share no code with the package: 13 visits, and the first passage after the first."""
    rng, x, seen, arrival = np.random.default_rng(seed), np.zeros(n), [], np.full(n, np.inf)
    for step in range(1201 if n == 60 else 9000):
        if step % 100 == 0 and len(seen) < 13:
            seen.append(x + rng.normal(0, 0.05, n))
        arrival[(x >= 1) & np.isinf(arrival)] = step / 100
        x = x - 4 * x * (x - 0.35) * (x - 1) * 0.01 + rng.normal(0, np.sqrt(2 * 0.02 * 0.01), n)
    return samples(
        subject=np.tile(np.arange(n), 13),
        time=np.repeat(np.arange(13), n),
        x=np.ravel(seen),
        arrival=np.tile(arrival, 13),
    )


def test_dynamics_are_recovered():
    hits = 0
    for seed in range(8):
        landscape = aml.get.landscape(aml.tl.fit_dynamics(euler_series(seed), **SERIES, copy=True))
        hits += abs(landscape.alpha / 4 - 1) < 0.35 and abs(landscape.diffusion / 0.02 - 1) < 0.35
    assert hits >= 7


def test_intervals_cover_new_subjects_and_validation_agrees():
    adata = euler_series(100, 1060)
    aml.tl.fit_dynamics(adata, **SERIES, mask_obs=adata.obs["subject"] < 60)
    aml.tl.time_to_leukemia(adata, horizon=5)
    new = adata.obs.query("subject >= 60 and time in [0, 4] and arrival > time")
    truth = new["arrival"] - new["time"]
    assert 0.85 <= truth.between(new["time_to_leukemia_low"], new["time_to_leukemia_high"]).mean() <= 0.95
    close(new["time_to_leukemia_probability"].mean(), (truth <= 5).mean(), 0.06)
    assert (adata.obs.query("time > arrival + 2")["time_to_leukemia"] == 0).mean() > 0.95
    adata.obs["end"], adata.obs["came"] = adata.obs["arrival"].clip(upper=12), adata.obs["arrival"] <= 12
    table = aml.tl.validate_dynamics(adata, time="end", event="came", event_value=True)
    assert len(table) == 1000
    close(adata.uns["validate_dynamics"]["summary"]["expected_events"], table["event"].sum(), rtol=0.3)


def test_predictions_use_earlier_visits_only_and_either_direction():
    adata = aml.datasets.simulate_time_series(30, jitter=0.3)
    mirrored = samples(**adata.obs.assign(x=-adata.obs["x"]).reset_index(drop=True))
    for data, side in ((adata, "high"), (mirrored, "low")):
        aml.tl.fit_dynamics(data, **SERIES | {"disease_side": side})
        aml.tl.time_to_leukemia(data)
    close(mirrored.obs["time_to_leukemia"], adata.obs["time_to_leukemia"], 1e-8)
    early = aml.tl.time_to_leukemia(adata[adata.obs["time"] < 5][::-1], copy=True).obs["time_to_leukemia"]
    close(early, adata.obs["time_to_leukemia"][early.index], 1e-8)
    first = adata.obs.iloc[:2]
    close(first["state_velocity"], first["x"].diff() / first["time"].diff(), 1e-12)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: aml.datasets.simulate_time_series(20, 1), "one visit per subject"),
        (lambda: samples(subject=["a"] * 3, time=[0, 1, 1], x=[0.0, 1, 2]), "Repeated timepoints.*a at 1"),
        (
            lambda: aml.datasets.simulate_time_series(20, landscape=aml.Landscape([0], alpha=1, diffusion=0.02)),
            "single well",
        ),
    ],
)
def test_bad_series(make, cause):
    with pytest.raises(aml.InputError, match=cause):
        aml.tl.fit_dynamics(make(), **SERIES)


def test_a_wild_visit_does_not_void_the_dynamics():
    adata = euler_series(0)
    adata.obs.loc[adata.obs_names[200], "x"] = 60
    with pytest.warns(aml.DataWarning, match="far beyond"):
        aml.tl.fit_dynamics(adata, **SERIES)
    assert np.abs(aml.get.landscape(adata).points - [0, 0.35, 1]).max() < 0.1


def test_the_wrong_disease_side_is_pointed_out():
    with pytest.warns(aml.DataWarning, match="Check disease_side"):
        aml.tl.fit_dynamics(euler_series(0), **{**SERIES, "disease_side": "low"})
    adata = samples(x=-two_clusters(), healthy=np.arange(150) < 50)
    with pytest.warns(aml.DataWarning, match="Check disease_side"):
        aml.tl.critical_points(adata, **X, groupby="healthy", control=True, n_boot=0)


def test_series_that_end_before_the_illness_are_pointed_out():
    adata = euler_series(0)
    before = (adata.obs["x"] > 0.6).groupby(adata.obs["subject"]).cumsum() == 0
    with pytest.warns(aml.DataWarning, match="leave the study early and ill"):
        aml.tl.fit_dynamics(adata, **SERIES, mask_obs=before)


def test_a_visit_without_a_label_stays_in_its_subjects_arm():
    adata = euler_series(0)
    adata.obs["arm"] = np.where(adata.obs["time"] == 0, 1, np.nan)
    aml.tl.fit_dynamics(adata, **SERIES, groupby="arm", method="msd")
    assert adata.uns["fit_dynamics"]["table"]["n"].to_dict() == {"1": adata.n_obs}


def test_arms_that_follow_the_outcome_are_pointed_out():
    adata = aml.datasets.simulate_mice(12, 4, n_genes=1000)
    adata.obs["status"] = np.where(adata.obs["true_x"] > 0.5, "ill", "well")
    aml.tl.state_space(adata, "status", control="well", subject="mouse", n_folds=0)
    with pytest.warns(aml.DataWarning, match="only those who fell ill"):
        aml.tl.fit_dynamics(adata, subject="mouse", timepoint="month")


def test_points_on_an_earlier_axis_are_not_used():
    adata = aml.datasets.simulate_mice(8, 8)
    aml.tl.state_space(adata, "group", control="control", subject="mouse", n_folds=0)
    aml.tl.critical_points(adata, n_boot=0)
    old = adata.uns["critical_points"]["points"]
    aml.tl.state_space(adata, "group", control="control", subject="mouse", n_folds=0, mask_obs=adata.obs["month"] > 2)
    with pytest.raises(aml.InputError, match="computed again"):
        aml.tl.state_events(adata)
    aml.tl.fit_dynamics(adata, subject="mouse", timepoint="month", method="msd")
    assert not np.allclose(aml.get.landscape(adata).points, old)
