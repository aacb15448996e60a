import pytest

import pyaml_states as aml
from pyaml_states.tl._survival import stored_endpoint

OUTCOME = {"time": "os_months", "event": "os_status"}


def named(adata, key="logrank"):
    return stored_endpoint(adata, adata.uns[key]["params"])


def test_an_endpoint_is_called_by_its_columns_until_it_is_named(tmp_path):
    adata = aml.datasets.simulate_cohort(60)
    aml.tl.logrank(adata, "sex", **OUTCOME)
    assert named(adata) == "os_months/os_status"
    aml.pp.set_clinical(adata, "os_status", endpoint="Gesamtüberleben")
    aml.io.write(adata, tmp_path / "results.h5ad")
    again = aml.io.read(tmp_path / "results.h5ad")
    assert named(again) == "Gesamtüberleben"
    aml.pl.kaplan_meier(again)  # a name makes no result stale


def test_a_name_is_not_given_to_another_event_of_the_same_column():
    adata = aml.datasets.simulate_cohort(90)
    adata.obs["first"] = ["relapse", "death", "none"] * 30
    aml.pp.set_clinical(adata, "first", event_value=["relapse", "death"], endpoint="event-free survival")
    aml.tl.cox(adata, "age", time="os_months", event="first")
    assert named(adata, "cox") == "event-free survival"
    aml.tl.cox(adata, "age", time="os_months", event="first", event_value="relapse")
    assert named(adata, "cox") == "os_months/first = relapse"


@pytest.mark.parametrize(
    ("endpoint", "label"),
    [
        ("overall survival", "Chance of overall survival"),
        ("relapse", "Chance of no event (relapse)"),
        (None, "Chance of no event (os_months/os_status)"),
    ],
)
def test_a_reference_keeps_the_name_and_its_chance_cannot_be_read_backwards(tmp_path, endpoint, label):
    adata = aml.datasets.simulate_cohort(80)
    if endpoint:
        aml.pp.set_clinical(adata, "os_status", endpoint=endpoint)
    aml.tl.score(adata, {adata.var_names[0]: 1.0})
    aml.tl.survival_model(adata, "score", **OUTCOME, at=12)
    aml.Reference.from_adata(adata).save(tmp_path / "reference.h5ad")
    assert aml.Reference.load(tmp_path / "reference.h5ad").models["survival_probability"].label == label


def test_the_unit_of_times_can_be_declared():
    adata = aml.datasets.simulate_cohort(100)
    adata.obs["overall"] = adata.obs["os_months"]
    outcome = {"time": "overall", "event": "os_status", "at": 12}
    aml.tl.survival_model(adata, "true_risk", **outcome)
    assert list(adata.obsm["survival_probability"]) == ["12"]
    aml.pp.set_clinical(adata, "overall", unit="months")
    aml.tl.survival_model(adata, "true_risk", **outcome)
    assert list(adata.obsm["survival_probability"]) == ["12 months"]
    with pytest.raises(aml.InputError, match="unit"):
        aml.pp.set_clinical(adata, "overall", unit="moons")
