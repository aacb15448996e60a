"""Refusals that come from how a column was read say how to read it otherwise."""

import pytest

import pyaml_states as aml
from tests.helpers import OS, close


@pytest.mark.filterwarnings("ignore:.*Animal.*one patient")
def test_a_column_that_is_only_named_like_the_patient():
    adata = aml.datasets.simulate_cohort(60, 1000)
    expected = aml.tl.cox(adata, "age", **OS)
    adata.obs["Animal"] = ["WT", "KO"] * 30
    with pytest.raises(aml.InputError, match=r"set_clinical\(adata, 'Animal', role='none'\)"):
        aml.tl.cox(adata, "age", **OS)
    aml.pp.set_clinical(adata, "Animal", role="none")
    close(aml.tl.cox(adata, "age", **OS)["p_value"], expected["p_value"])


def test_a_column_of_ticks_and_blanks():
    adata = aml.datasets.simulate_cohort(60, 1000)
    adata.obs["flt3"] = ["yes", None, None] * 20
    with pytest.raises(aml.InputError, match="empty cells mean no, fill them in"):
        aml.tl.cox(adata, "flt3", **OS)
    adata.obs["flt3"] = adata.obs["flt3"].fillna("no")
    assert list(aml.tl.cox(adata, "flt3", **OS).index) == ["flt3[yes]"]
