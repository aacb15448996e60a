import numpy as np
import pandas as pd
import pytest

import pyaml_states as aml
from tests.helpers import close, matrix


def named(*names):
    adata = matrix(np.zeros((len(names), 2)))
    adata.obs_names = list(names)
    return adata


def test_cells_as_people_write_them(tmp_path):
    (tmp_path / "c.csv").write_text(
        "My cohort;;;\n\nid;age;sex;fusion\n007;61,5;Male;None\nNA;[Not Available];MALE;'--\n010;N.D.;Male;inv(16)\n"
    )
    table = aml.io.read_clinical(tmp_path / "c.csv")
    assert list(table.index) == ["007", "NA", "010"]
    close(table["age"], [61.5, np.nan, np.nan])
    assert (set(table["sex"]), table["fusion"].dropna().tolist()) == ({"Male"}, ["None", "inv(16)"])


def test_join_is_by_id_and_lists_the_rest():
    adata = named("a-1", "X2b", "c")
    with pytest.warns(aml.DataWarning, match="1 of 3 samples.*'c'"):
        aml.io.join_clinical(adata, pd.DataFrame({"age": [1.5, 2.5, 3.5], "name": ["2b", "z", "A.1"]}))
    close(adata.obs["age"], [3.5, 1.5, np.nan])
    assert adata.uns["pyaml_states"]["join"]["n_rows_without_sample"] == 1


def test_barcodes_match_the_patient_and_record_repeats():
    adata = named("TCGA.AB.2803.03A", "TCGA-AB-2803-11A-01T", "TCGA-AB-2804-03")
    aml.io.join_clinical(
        adata, pd.DataFrame({"age": [30, 61]}, index=pd.Index(["TCGA-AB-2804", "tcga-ab-2803"], name="who"))
    )
    assert (adata.obs["age"].tolist(), adata.uns["pyaml_states"]["subject"]) == ([61, 61, 30], "who")


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"id": ["x", "y"], "v": [1, 2]}, "No column"),
        ({"id": ["1", "1", "2"], "v": [7, 8, 9]}, "several different rows"),
        ({"id": ["1", "2"], "lab_id": [2, 1]}, "id_column"),
    ],
)
def test_doubtful_joins_are_refused(table, cause):
    with pytest.raises(aml.InputError, match=cause):
        aml.io.join_clinical(named("1", "2"), pd.DataFrame(table))


def test_cbioportal_sample_and_patient_files(data):
    files = [data / f"formats/cbioportal_laml_data_clinical_{kind}.txt.gz" for kind in ("sample", "patient")]
    adata = aml.io.read(data / "tcga_laml/tcga170_rsem_500genes.tsv.gz", clinical=files)
    expected = pd.read_csv(files[1], sep="\t", comment="#", index_col=0)["OS_MONTHS"]
    close(adata.obs["OS_MONTHS"], expected[adata.obs_names.str[:12]])


def test_units_totals_and_an_id_column_that_is_not_first(tmp_path):
    (tmp_path / "c.csv").write_text("sex,age,patient_id\n,years,\nm,61,a\nm,30,b\nTotal,91,\n")
    assert aml.io.read_clinical(tmp_path / "c.csv")["age"].to_dict() == {"a": 61, "b": 30}


@pytest.mark.parametrize(
    ("text", "ids", "column", "values"),
    [
        (",sex,risk\na,m,low\nb,f,high\nc,f,NA\nd,m,low\n", "abcd", "sex", list("mffm")),
        (",age,os\n1,50,1\n2,60,2\n3,70,3\n", "123", "age", [50, 60, 70]),
        (",id,age\n2,a,50\n5,b,60\n", "ab", "age", [50, 60]),
        ("age,name\n50,a\n60,b\n", "ab", "age", [50, 60]),
        ("id,age\n#1,50\n# a comment,\n#2,60\n", ["#1", "#2"], "age", [50, 60]),
        ("id,age at sample\na,50\nb,60\n", "ab", "age at sample", [50, 60]),
    ],
)
def test_ids_and_measurements_are_told_apart(tmp_path, text, ids, column, values):
    (tmp_path / "c.csv").write_text(text)
    assert aml.io.read_clinical(tmp_path / "c.csv")[column].to_dict() == dict(zip(ids, values, strict=True))


@pytest.mark.parametrize(
    "shape",
    [lambda table: table.iloc[[1, 2, 0]], lambda table: table.set_index(["id", "arm"])],
    ids=["sorted", "multi"],
)
def test_a_frame_joins_whatever_its_index(shape):
    adata = named("1", "2")
    aml.io.join_clinical(adata, shape(pd.DataFrame({"id": [9, 2, 1], "arm": "a", "age": [30, 40, 50], "x": [[1]] * 3})))
    assert adata.obs["age"].tolist() == [50, 40]


def test_a_negative_fraction_does_not_get_the_positive_ones_row():
    adata = named("p1_CD34+", "p1_CD34-")
    with pytest.warns(aml.DataWarning, match="1 of 2"):
        aml.io.join_clinical(adata, pd.DataFrame({"id": ["p1_CD34+"], "blasts": [90]}))
    close(adata.obs["blasts"], [90, np.nan])


def test_thousands_points_are_not_read_as_fractions(tmp_path):
    days = ["1.588", "707", "2.043", "26", "1.916", "455"]
    table = pd.DataFrame({"days": days, "wbc": "12,5"}, index=list("abcdef"))
    table.to_csv(tmp_path / "c.tsv", sep="\t")
    assert aml.io.read_clinical(tmp_path / "c.tsv")["days"].tolist() == [1588, 707, 2043, 26, 1916, 455]
    table[["days"]].to_csv(tmp_path / "c.tsv", sep="\t")
    with pytest.raises(aml.InputError, match="decimal="):
        aml.io.read_clinical(tmp_path / "c.tsv")
