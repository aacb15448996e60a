import pytest

import pyaml_states as aml
from tests.helpers import close

pytestmark = pytest.mark.filterwarnings("ignore::pyaml_states.DataWarning")


def test_published_kde_points(data):
    mice = aml.datasets.cml_mice()
    aml.tl.critical_points(
        mice, x="CML_space", disease_side="low", method="kde", mask_obs=mice.obs["Group"] == "B", n_boot=0
    )
    close(mice.uns["critical_points"]["points"], [138.6, 111.9, -43.9, -125.5, -208.5], 1.5)


def test_published_msd_slopes(data):
    mice = aml.datasets.cml_mice()
    mice.obs["x"] = (mice.obs["CML_space"] + 208.51554) / (138.55368 + 208.51554)
    aml.tl.fit_dynamics(
        mice, subject="mouse_id", timepoint="timepoint", x="x", disease_side="low", groupby="Group", method="msd"
    )
    close(2 * mice.uns["fit_dynamics"]["table"].loc[["B", "C"], "diffusion"], [0.086243543, 0.002509334], 1e-6)


MICE = {"subject": "mouse_id", "timepoint": "sample_weeks", "x": "CML_space", "disease_side": "low"}
DEATHS = {"time": "end_weeks", "event": "died"}


@pytest.fixture
def mice(data):
    return aml.datasets.cml_mice()


def test_left_out_mice_are_predicted_as_the_manual_says(mice):
    untreated = mice[mice.obs["Group"] == "B"].copy()
    aml.tl.fit_dynamics(untreated, **MICE, **DEATHS)
    table = aml.tl.validate_dynamics(untreated)
    close(table["observed"], [8, 15, 11.14, 18, 15, 15], 0.01)  # mice 477 and 484 died short of the threshold
    assert table["event"].tolist() == [1, 1, 1, 0, 1, 1]
    errors = untreated.uns["validate_dynamics"]["errors"]
    close(errors.loc["kaplan_meier", "first_visit"], (7 + 3.857) / 5, 1e-3)
    assert errors.loc["model", "first_visit"] < errors.loc["kaplan_meier", "first_visit"]
    close(errors["later_visits"], [2.42, 1.52, 1.34], 0.1)  # both guesses beat the model there
    assert table["observed"].between(table["low"], table["high"]).all()
    close((table["high"] - table["low"]).max(), 35.7, 2)


def test_controls_are_stable_and_treated_mice_are_predicted(mice):
    aml.tl.fit_dynamics(mice, **MICE, **DEATHS, groupby="Group", dosing={"A": (6, None), "D": (6, 10)})
    fits = mice.uns["fit_dynamics"]["table"]
    assert fits.loc["C", ["model", "barrier"]].tolist() == ["stable", "not supported"]
    for arm in "AD":
        errors = aml.tl.validate_treatment(mice, group=arm).mean()
        assert errors["model"] < 0.8 * errors["last_value"]
    aml.tl.time_to_leukemia(mice)
    assert (mice.obs.query("Group == 'A' and sample_weeks > 7")["time_to_leukemia"] > 100).all()


def test_mice_that_relapse_and_die_are_not_called_stable(mice):
    relapsing = mice[(mice.obs["Group"] == "D") & (mice.obs["sample_weeks"] >= 2)].copy()
    aml.tl.fit_dynamics(relapsing, **MICE, **DEATHS)
    assert relapsing.uns["fit_dynamics"]["table"]["model"].item() != "stable"
