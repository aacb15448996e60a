import numpy as np
import openpyxl
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

from pyaml_states.io._xlsx import write_xlsx

TEXTS = ["=A1", "007", " a\tb\n", '<b a="&amp;">', "é💉", "bell\x07", "a\rb", "_x0041_", "]]>"]


def test_text_is_read_back_as_it_was(tmp_path):
    write_xlsx({"a": pd.DataFrame([TEXTS], columns=TEXTS)}, tmp_path / "a.xlsx")
    book = CalamineWorkbook.from_path(tmp_path / "a.xlsx")
    found = book.get_sheet_by_name("a", load_merged_cells=False).to_python()
    assert found == [TEXTS, TEXTS]
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx")["a"]
    assert {cell.data_type for row in sheet.iter_rows() for cell in row} == {"s"}
    assert sheet["A1"].font.b and not sheet["A2"].font.b and sheet.freeze_panes == "B2"


def test_each_type_of_column(tmp_path):
    table = pd.DataFrame({
        "float": [1e-300, np.nan, -np.inf],
        "whole": pd.array([2**40, None, 0], "Int64"),
        "flag": [True, False, True],
        "factor": pd.Categorical(["x", None, "x" * 40_000]),
    })  # fmt: skip
    write_xlsx({"a": table, "none": table[:0]}, tmp_path / "a.xlsx")
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    rows = [(1e-300, 2**40, True, "x"), (None, None, False, None), ("-inf", 0, True, "x" * 32_767)]
    assert list(book["a"].values) == [tuple(table), *rows]
    assert book["a"]["C2"].value is True
    assert list(book["none"].values) == [tuple(table)]


@pytest.mark.parametrize("shape", [(4100, 2), (2, 750)])
def test_long_and_wide_tables(shape, tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=shape)).add_prefix("c")
    write_xlsx({"a": table}, tmp_path / "a.xlsx")
    pd.testing.assert_frame_equal(pd.read_excel(tmp_path / "a.xlsx", engine="openpyxl"), table, rtol=1e-15, atol=0)


def test_sheets_get_names_that_excel_takes(tmp_path):
    names = ['a/b<"&', 'A:B<"&', "x" * 40, "x" * 41]
    write_xlsx(dict.fromkeys(names, pd.DataFrame({"a": [1]})), tmp_path / "a.xlsx")
    assert openpyxl.load_workbook(tmp_path / "a.xlsx").sheetnames == ['a_b<"&', 'A_B<"& 1', "x" * 31, "x" * 27 + " 3"]
