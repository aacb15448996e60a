"""The disease axis of a time series, in simulated mice that age as much as they sicken."""

import numpy as np
import pytest

import pyaml_states as aml
from calibration.topics._mice import AXIS, Genome, mouse_study
from tests.helpers import close


def study(seed=0, **options):
    rng = np.random.default_rng(seed)
    return mouse_study(Genome.draw(rng), rng, **options)


def verdict(adata):
    return adata.uns["state_space"]["table"].iloc[0]


@pytest.mark.parametrize("seed", range(4))
def test_the_axis_is_the_disease_and_not_age(seed):
    adata = aml.tl.state_space(study(seed, linear=seed % 2), **AXIS, copy=True)
    assert adata.obs["state_x"].corr(adata.obs["truth"]) > 0.9
    assert verdict(adata)[["axis", "separation"]].tolist() == ["progression", "separated"]


def test_mice_that_fall_ill_at_scattered_times_or_never_are_seen_to_progress():
    adata = aml.datasets.simulate_mice(12, 6, n_genes=1000, rng=2)
    aml.tl.state_space(adata, **AXIS, mask_obs=adata.obs["mouse"] != "induced_001")
    assert verdict(adata)["separated"]


def test_a_mouse_is_placed_as_if_it_were_new():
    adata = study(n=4)
    without = aml.tl.state_space(adata, **AXIS, mask_obs=adata.obs["mouse"] != "m0", n_folds=0, copy=True)
    aml.tl.state_space(adata, **AXIS, n_folds=0)
    own = adata.obs["mouse"] == "m0"
    close(adata.obs["state_x"][own].diff()[1:], without.obs["state_x"][own].diff()[1:], 1e-8)


def test_mice_that_end_in_remission_give_the_axis_too():
    adata = study()
    induced = adata.obs["group"] == "induced"
    adata.obs.loc[induced & ~adata.obs["mouse"].duplicated(), "month"] = 11
    aml.tl.state_space(adata, **AXIS, n_folds=0)
    assert adata.obs["state_x"].corr(adata.obs["truth"]) > 0.85


@pytest.mark.parametrize("rule", [{}, {"combine": False}])
def test_arms_that_differ_from_the_start_and_do_not_progress_are_no_finding(rule):
    adata = study(ill=False)
    adata.X[(adata.obs["group"] == "induced").to_numpy(), :300] *= 3
    assert verdict(aml.tl.state_space(adata, **AXIS | {"timepoint": None}, copy=True))["separated"]
    with pytest.warns(aml.DataWarning, match="No progression"):
        aml.tl.state_space(adata, **AXIS, **rule)
    assert not verdict(adata)["separated"]


def test_the_order_of_samples_and_the_unit_of_time_do_not_matter():
    adata = study()
    other = adata[np.random.default_rng(0).permutation(adata.n_obs)].copy()
    other.obs["month"] *= 30
    for own in (adata, other):
        aml.tl.state_space(own, **AXIS)
    close(other.obs["state_x"][adata.obs_names], adata.obs["state_x"], 1e-7)
    assert verdict(other)["p_value"] == verdict(adata)["p_value"]


def test_one_failed_library_does_not_make_the_axis():
    adata = study()
    last = np.flatnonzero(adata.obs["mouse"] == "m0")[-1]
    adata.X[last] = np.random.default_rng(0).permutation(adata.X[last])
    aml.tl.state_space(adata, **AXIS, n_folds=0)
    others = adata.obs.query("mouse != 'm0'")
    assert others["state_x"].corr(others["truth"]) > 0.85


def test_controls_that_are_seen_once_get_the_papers_axis_and_a_warning():
    adata = study()
    adata = adata[(adata.obs["group"] == "induced") | ~adata.obs["mouse"].duplicated()].copy()
    with pytest.warns(aml.DataWarning, match="Check that it is not age"):
        aml.tl.state_space(adata, **AXIS, n_folds=0)
    assert verdict(adata)["axis"] == "component"
