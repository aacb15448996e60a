"""pyarrow gives what the lenient parser gives, or leaves the table to it."""

import numpy as np
import pandas as pd
import pytest

import pyaml_states as aml
from pyaml_states.io import _grid, _plain
from pyaml_states.io._plain import parse_plain
from pyaml_states.io._table import find_table

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.lognormal(3, 2, (60, 4)).round(4), [f"gène {i}" for i in range(60)], list("abcd"))
TABLE.iloc[3, [0, 3]] = np.nan


def parsed(*cells):
    lines = ["gene\ta", *(f"g{i}\t{cell}" for i, cell in enumerate(cells))]
    found = parse_plain(find_table("\n".join(lines).encode(), "a.tsv"), [0], [1], ".", ["", "NA"])
    return found and found[1][:, 0]


@pytest.mark.parametrize("form", ["{!r}", "{:.3f}", "{:.0f}", "{:.6E}", "{:.25f}", "{:g}"])
def test_numbers_equal_pythons(form):
    values = RNG.normal(size=2000) * 10.0 ** RNG.integers(-30, 30, 2000)
    cells = [form.format(value) for value in values.tolist()]
    np.testing.assert_array_equal(parsed(*cells), list(map(float, cells)))


def test_short_numbers_are_exact():
    cells = ["0", "007", "-0.1", ".5", "5.", "123456789012345", "1234.56789", "1e3", "2.5e-7", "", "NA", "NaN"]
    np.testing.assert_array_equal(parsed(*cells), [float(cell) for cell in cells[:-3]] + [np.nan] * 3)


def test_a_fraction_or_a_large_number_far_below_whole_numbers():
    for cell in ("2.5", "3000000000"):
        assert parsed(*["1"] * 500, cell)[-1] == float(cell)


def test_an_open_quotation_mark_swallows_no_rows(tmp_path):
    rows = [f"g{i}\t{i}\t{i + 1}\t{chr(34) * (i == 300)}kinase" for i in range(400)]
    (tmp_path / "a.tsv").write_text("\n".join(["gene\ta\tb\tdescription", *rows]))
    with pytest.raises(aml.InputError, match="quotation mark"):
        aml.io.read(tmp_path / "a.tsv")


@pytest.mark.parametrize("cell", ["1,5", "1.2.3", "1 000", "-", ".", "e5", "1e", "N", "NAT", "5%", "5\t6", "5\nx"])
def test_anything_else_is_left_to_the_general_parser(cell):
    assert parsed("1", "2", "3", cell, "4") is None


@pytest.mark.parametrize(
    "options",
    [{}, {"sep": "\t", "na_rep": "NA"}, {"sep": ";", "decimal": ","}, {"quoting": 2}, {"lineterminator": "\r\n\r\n"}],
)
@pytest.mark.parametrize("transpose", [False, True])
def test_both_parsers_read_a_file_alike(tmp_path, monkeypatch, options, transpose):
    table = TABLE.T if transpose else TABLE.assign(description=['a "b", c' if not options else "d"] * 60)
    table.to_csv(tmp_path / "a.csv", **options)
    monkeypatch.setattr(_plain, "BLOCK_BYTES", 1000)
    monkeypatch.setattr(_plain, "BLOCK_ROWS", 1)
    quick = aml.io.read(tmp_path / "a.csv", transpose=transpose)
    monkeypatch.setattr(_grid, "parse_plain", lambda *_, **__: None)
    general = aml.io.read(tmp_path / "a.csv", transpose=transpose)
    pd.testing.assert_frame_equal(quick.to_df(), general.to_df())
    pd.testing.assert_frame_equal(quick.var, general.var)
    np.testing.assert_array_equal(quick.X, TABLE.T)


@pytest.mark.parametrize("transpose", [False, True])
def test_a_compact_table_differs_in_its_type_alone(tmp_path, transpose):
    table = aml.datasets.simulate_cohort(12).to_df().astype(int).T
    table.iloc[5] = 2**31 - 1  # sums and products would overflow
    if not transpose:
        table.loc["__no_feature"] = 7
        table.insert(0, "Length", np.arange(len(table)) % 977 + 200)
    (table.T if transpose else table).to_csv(tmp_path / "a.csv")
    usual, compact = (aml.io.read(tmp_path / "a.csv", transpose=transpose, compact=way) for way in (False, True))
    assert (usual.X.dtype, compact.X.dtype) == (np.float64, np.int32)
    np.testing.assert_array_equal(compact.X, usual.X)
    np.testing.assert_array_equal(compact.obsm["expression_scale_X"], usual.obsm["expression_scale_X"])
    pd.testing.assert_frame_equal(compact.obs, usual.obs)
    pd.testing.assert_frame_equal(compact.var, usual.var)
