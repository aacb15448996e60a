"""Tables and cohorts that would give a flattering number."""

import numpy as np
import pytest
from anndata import AnnData

import pyaml_states as aml
from pyaml_states.methods.survival.risk_sets import RiskSets, events_expected_before_first
from pyaml_states.workflow import cards
from tests.helpers import TE, close, samples


def transplanted(yes, no, name="sct"):
    """Simulated: the transplant has no effect."""
    rng = np.random.default_rng(0)
    time = rng.exponential(400, 400)
    due = rng.uniform(90, 200, 400)
    had = (due < time) & (rng.random(400) < 0.6)
    columns = {name: np.where(had, yes, no), "when": np.where(had, due, np.nan)}
    return samples(time=time, event=np.ones(400), **columns)


@pytest.mark.parametrize("levels", [("Y", "N"), ("allo", "No transplant"), ("MUD", "chemo only"), (1, 2)])
def test_any_way_of_saying_never_keeps_those_patients(levels):
    found, clean = (aml.tl.cox(transplanted(*own), [], **TE, onset={"sct": "when"}) for own in (levels, ("yes", "no")))
    assert found.loc["sct", "n"] == 400
    close(found["hr"], clean["hr"])


def test_immortal_time_shows_in_the_data():
    adata = transplanted("b", "a", "arm")
    for tool in (aml.tl.cox, aml.tl.logrank):
        with pytest.raises(aml.InputError, match=r"'arm\[b\]' has no early events"):
            tool(adata, "arm", **TE)
        tool(adata, "arm", **TE, known_at_start="arm")
    adata.obs["when"] /= 30  # in months, which its name does not say
    with pytest.warns(aml.DataWarning, match="in the unit of time"):
        aml.tl.cox(adata, [], **TE, onset={"sct": "when"})


def test_a_true_effect_expects_one_event_before_its_first():
    rng = np.random.default_rng(0)
    good = np.arange(300) < 100
    found = [
        events_expected_before_first(RiskSets(rng.exponential(1 + 2 * good), np.ones(300)), good[:, None])[0]
        for _ in range(400)
    ]
    assert 0.8 < np.mean(found) < 1.5 and np.mean(np.array(found) > 8) < 0.01


@pytest.mark.parametrize(("levels", "value"), [(["Relapse", "Death", "Censored"], "Relapse"), ([1, 2, 0], 1)])
def test_a_censored_rival_gives_no_chance_in_silence(levels, value):
    adata = samples(time=np.arange(1.0, 61), event=levels * 20, x=np.sin(np.arange(60)))
    with pytest.warns(aml.DataWarning, match="would count as censored"):
        aml.tl.kaplan_meier(adata, **TE, event_value=value)
    with pytest.raises(aml.InputError, match="would count as censored"):
        aml.tl.survival_model(adata, "x", **TE, event_value=value)
    aml.tl.kaplan_meier(adata, **TE, event_value=levels[:2])


def cohort(seed, n=200, platform=0.0, hazard=1.0):
    """Simulated: the first gene sets the risk, and the platform moves only its measurement."""
    rng = np.random.default_rng(seed)
    x = rng.normal(8, 1, (n, 40))
    adata = AnnData(x + platform * (np.arange(40) == 0))
    adata.var_names = [f"G{i}" for i in range(40)]
    adata.obs = adata.obs.assign(efs_days=rng.exponential(500 * np.exp(8 - x[:, 0]) / hazard), event=1)
    aml.pp.set_scale(adata, "log2")
    return adata


EFS = {"time": "efs_days", "event": "event"}


@pytest.fixture(scope="module")
def reference():
    adata = cohort(0, 400)
    aml.tl.score(adata, {"G0": 1.0})
    aml.pp.set_clinical(adata, "event", endpoint="event-free survival")
    aml.tl.survival_model(adata, "score", **EFS, at=365)
    return aml.Reference.from_adata(adata)


def outlook(reference, new):
    return cards.make(new, reference.models, reference.distributions, reference.n_samples).parts["survival"][0]


def test_a_new_samples_chance_names_its_endpoint_and_says_that_it_is_unchecked(reference):
    line = outlook(reference, reference.apply(cohort(1, 1), copy=True))
    assert line.row.label == "Chance of event-free survival to 365 days"
    assert line.texts[0] and "not checked against outcomes" in line.row.warning


def test_a_shift_within_the_range_withholds_the_chances(reference):
    with pytest.warns(aml.DataWarning, match="SD below the reference"):
        new = reference.apply(cohort(1, platform=-1.5), copy=True)
    line = outlook(reference, new)
    assert not new.obs["out_of_range"].any() and not any(line.texts)
    assert "samples score low" in line.row.warning


@pytest.mark.parametrize(("hazard", "given"), [(1, True), (3, False)])
def test_outcomes_decide_whether_chances_are_given(reference, hazard, given):
    new = reference.apply(cohort(1, hazard=hazard), copy=True)
    aml.tl.calibration(new, **EFS)
    line = outlook(reference, new)
    assert any(line.texts) == given
    assert "was observed" in line.row.warning + line.doubts[0]
