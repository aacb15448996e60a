"""R repeats the forecasts of each kind of model from its stored draws, and notices a changed figure."""

import subprocess
from dataclasses import replace

import numpy as np
import pytest

import pyaml_states as aml
from calibration.topics._mice import AXIS, Genome, mouse_study
from calibration.topics._series import DEATHS, DRIFT, SERIES, WELLS, as_samples, follow
from calibration.topics.dynamics import treated_study
from pyaml_states.crosscheck._run import check_step
from pyaml_states.crosscheck._twin import Job
from r_shims.install import rscript

pytestmark = [pytest.mark.r("survival"), pytest.mark.filterwarnings("ignore::pyaml_states.DataWarning")]


def checked(adata, key):
    return check_step(Job(adata, adata.uns[key], False))[0]


@pytest.fixture(scope="module")
def treated():
    adata = treated_study(4, np.random.default_rng(0))
    aml.tl.time_to_leukemia(adata)
    aml.tl.validate_dynamics(adata)
    aml.tl.validate_treatment(adata)
    return adata


def test_a_treated_study_agrees(treated, tmp_path):
    table = aml.crosscheck(treated, script=tmp_path)
    assert table["verdict"].str.startswith("agrees").all(), table[["verdict", "max_difference", "note"]].to_string()
    assert not table.attrs["failed"]
    done = subprocess.run([rscript(), "crosscheck.R"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and done.stdout.count("agrees") == len(table), done.stderr + done.stdout


@pytest.mark.parametrize(
    ("key", "table", "column"),
    [
        ("fit_dynamics", "table", "msd_slope"),
        ("validate_dynamics", "errors", "all_visits"),
        ("validate_dynamics", "summary", "p_value"),
        ("validate_treatment", "table", "model"),
    ],
)
def test_a_changed_figure_is_seen(treated, key, table, column):
    adata = treated.copy()
    adata.uns[key][table][column] *= 0.99
    assert checked(adata, key)["verdict"] == "differs"


def skewed_with_a_jump():
    table = follow(replace(DRIFT, n_visits=9), 10, np.random.default_rng(0))
    return table.assign(x=10 * np.exp(4 * (table["x"] + 0.3 * (table["time"] > 0))))


@pytest.mark.parametrize(
    ("make", "features"),
    [
        (skewed_with_a_jump, {"model": "drift", "scale": "log"}),
        (lambda: follow(replace(WELLS, n_visits=9), 20, np.random.default_rng(0)), {"model": "wells"}),
    ],
)
def test_forecasts_agree_and_a_changed_one_differs(make, features):
    adata = as_samples(make())
    adata.obs["x"] *= -1
    aml.tl.fit_dynamics(adata, **SERIES | {"disease_side": "low"}, **DEATHS)
    assert adata.uns["fit_dynamics"]["table"].iloc[0][list(features)].to_dict() == features
    aml.tl.time_to_leukemia(adata, level=0.8)
    assert checked(adata, "time_to_leukemia")["verdict"] == "agrees on a subset"
    adata.obs["time_to_leukemia_high"] *= 1.01
    assert checked(adata, "time_to_leukemia")["verdict"] == "differs"


def test_the_papers_diffusion_agrees():
    adata = aml.datasets.simulate_time_series(30)
    aml.tl.fit_dynamics(adata, **SERIES, method="msd")
    row = checked(adata, "fit_dynamics")
    assert row["verdict"].startswith("agrees")
    assert "diffusion" not in row["note"]
    assert "diffusion_high" in row["quantity"]


def test_the_axis_of_a_time_series_agrees():
    rng = np.random.default_rng(0)
    adata = mouse_study(Genome.draw(rng, 400), rng, n=4, linear=False)
    aml.tl.state_space(adata, **AXIS, mask_obs=adata.obs["month"] < 9)
    assert checked(adata, "state_space")["verdict"].startswith("agrees")
    adata.obs["state_x"] *= 1.001
    assert checked(adata, "state_space")["verdict"] == "differs"
