import numpy as np
import pytest

from pyaml_states._clinical import genetics
from tests.helpers import samples


@pytest.mark.parametrize(
    ("column", "cell", "lesions"),
    [
        ("Gene Fusion", "KMT2A-MLLT3", ["KMT2A-r"]),
        ("Gene Fusion", "PICALM-MLLT10", []),
        ("Gene Fusion", "NPM1-MLF1", []),
        ("Gene Fusion", "RUNX1::RUNX1T1", ["RUNX1::RUNX1T1"]),
        ("ISCN", "46,XX,t(9;11)(p22;q23)[18]/47,idem,+8[1]/46,XX,del(7)(q22q36)[1]", ["KMT2A-r"]),
        ("ISCN", "46,XY,t(11;19)(q23;p13.1)", ["KMT2A-r"]),
        ("ISCN", "46,XY,t(10;11)(p13;q14),del(11)(q23)", []),
        ("karyotype", "46,XY,t(16;16)(p13.1;q22)", ["CBFB::MYH11"]),
        ("cytogenetics", "no inv(16), t(15;17)", ["PML::RARA"]),
        ("cytogenetics", "The probes for MLL and for PML-RARA gave two signals in each cell.", []),
        ("subtype", "NPM1 wt", []),
        ("subtype", "NPM1", ["NPM1"]),
        ("NPM mutation", "Yes", ["NPM1"]),
        ("NPM1", "p.W288fs", ["NPM1"]),
        ("CEBPA_Biallelic", "mono", []),
        ("MLL.PTD", "yes", []),
        ("t(8;21)", 1, ["RUNX1::RUNX1T1"]),
    ],
)
def test_what_a_cell_records(column, cell, lesions):
    recorded = genetics.recorded_lesions(samples(**{column: [cell]})).iloc[0]
    assert recorded.index[recorded == 1].tolist() == lesions


def test_a_lesion_is_ruled_out_only_by_a_column_that_could_show_it():
    recorded = genetics.recorded_lesions(samples(karyotype=["t(8;21)", "normal", "Unknown"]))
    np.testing.assert_array_equal(recorded["RUNX1::RUNX1T1"], [1, 0, np.nan])
    assert recorded["NPM1"].isna().all()


def test_the_patients_sex_is_not_the_donors():
    column, sexes = genetics.recorded_sex(samples(donor_sex=["M", "M", "M"], Gender=["f", "Male", "n/a"]), None)
    assert column == "Gender" and sexes.tolist() == ["female", "male", ""]
