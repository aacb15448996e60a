import gzip

import numpy as np
import pandas as pd
import pytest

import pyaml_states as aml
from tests.helpers import close

GENES, SAMPLES = ["KIT", "NA", "FLT3", "TP53"], ["007", "NA", "pé"]
VALUES = np.array([[1200.5, 0, 3.25], [4, 1500.125, 6], [7.5, 8, 1900], [0.5, 11, 12]])
TABLE = pd.DataFrame(VALUES, pd.Index(GENES, name="gene"), SAMPLES)
TSV = TABLE.to_csv(sep="\t")
FORMS = {
    "tsv": TSV,
    "csv": TABLE.to_csv(),
    "decimal commas": TABLE.to_csv(sep=";", decimal=","),
    "quoted decimal commas": TABLE.to_csv(decimal=","),
    "thousands": TABLE.map("{:,.4f}".format).to_csv(sep="\t"),
    "title": "Expression, second batch\n\n" + TSV,
    "padded title": "Expression;;;\nExported;today;;\n;;;\n" + TABLE.to_csv(sep=";"),
    "empty rows": TSV.replace("\nFLT3", "\n\t\t\t\n\nFLT3") + "\t\t\t\n",
    "R's header": TSV.removeprefix("gene\t"),
    "R's spaces": TABLE.to_csv(sep=" ", quoting=2).removeprefix('"gene" '),
    "row numbers": TABLE.reset_index().to_csv(),
    "row numbers of a filtered table": TABLE.reset_index().set_axis([12, 2, 9, 10]).to_csv(),
    "row numbers saved twice": TABLE.reset_index().to_csv(index_label="X"),
    "a counter": TABLE.reset_index().set_axis([1, 2, 3, 4]).to_csv(index_label="No."),
    "test results beside": TABLE.assign(log2FoldChange=1.5, pvalue=0.01, padj=0.2).to_csv(),
    "names last": TABLE.assign(gene=GENES).to_csv(index=False),
    "commented header": "#" + TSV,
    "trailing separators": TSV.replace("\n", "\t\n"),
    "windows": ("\ufeff" + TSV.replace("\n", "\r\n")),
    "footnote": TSV + "Source: our lab\n",
    "cp1252": TSV.encode("cp1252"),
    "utf-16": TSV.encode("utf-16"),
}


def saved(tmp_path, content, name="table.txt"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / name


def assert_clean(adata):
    assert (list(adata.var_names), list(adata.obs_names)) == (GENES, SAMPLES)
    close(adata.X.T, VALUES)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_like_the_clean_one(tmp_path, form):
    assert_clean(aml.io.read(saved(tmp_path, FORMS[form])))


def test_gzip_workbook_and_transposed(tmp_path):
    assert_clean(aml.io.read(saved(tmp_path, gzip.compress(TSV.encode()), "a.tsv.gz")))
    TABLE.to_excel(tmp_path / "a.xlsx", startrow=2, startcol=1)
    assert_clean(aml.io.read(tmp_path / "a.xlsx"))
    assert_clean(aml.io.read(saved(tmp_path, TABLE.T.to_csv()), transpose=True))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no table"),
        ("gene\ta\tb\n", "no rows"),
        ("gene\ta\ta\nKIT\t1\t2\nWT1\t0\t3\n", "more than one sample"),
        ("gene\ta\tb\nKIT\t1\t2\nWT1\t3\toops\nMPO\t0\t1\n", "'oops' in column 'b', row 'WT1'"),
        ("gene\ta\tb\nKIT\t1\t2\nMPO\t0\t1\nWT1\t3", "cut short"),
        ("gene\ta\tb\nKIT\t1\t2\nMPO\t0\t1\t9\nWT1\t3\t4\n", "Line 3"),
        ("gene;a;b\nKIT;1,234;2\nWT1;0;3\n", "decimal"),
        ("gene;a;b\nKIT;1.234;2\nWT1;0;3\n", "decimal"),
        ("KIT\t1\t2\nWT1\t0\t3\n", "no header"),
    ],
)
def test_bad_tables_name_the_cause(tmp_path, content, cause):
    with pytest.raises(aml.InputError, match=cause):
        aml.io.read(saved(tmp_path, content))


@pytest.mark.parametrize("mark", ",.")
def test_counts_with_thousands_separators(tmp_path, mark):
    counts = aml.datasets.simulate_cohort(4, 1000).to_df().T.astype(int)
    text = counts.map(lambda count: f"{count:,}".replace(",", mark)).to_csv(sep="\t")
    close(aml.io.read(saved(tmp_path, text)).X.T, counts)


def test_a_cut_gzip_and_the_size_limit(tmp_path, monkeypatch):
    with pytest.raises(aml.InputError, match="whole gzip"):
        aml.io.read(saved(tmp_path, gzip.compress(TSV.encode())[:-12], "a.tsv.gz"))
    monkeypatch.setattr("pyaml_states._core.files.MAX_TEXT_BYTES", 500)
    with pytest.raises(aml.InputError, match="limit"):
        aml.io.read(saved(tmp_path, gzip.compress(TSV.encode() * 50), "a.tsv.gz"))


def test_samples_in_rows_are_called_transposed(tmp_path):
    genes = [f"ENSG{i:011d}" for i in range(30)]
    with pytest.raises(aml.InputError, match="transposed"):
        aml.io.read(saved(tmp_path, pd.DataFrame(np.arange(90).reshape(3, 30), list("abc"), genes).to_csv()))


def test_annotation_summary_rows_and_repeats(tmp_path):
    text = (
        "id\tsymbol\tLength\ta\tb\nx\tKIT\t900\t1\t0\nx\tKIT\t900\t2\t5\ny\tWT1\t50\t4\t4\n__no_feature\t\t\t70\t80\n"
    )
    adata = aml.io.read(saved(tmp_path, text))
    close(adata.X, [[3, 4], [5, 4]])
    assert (adata.obs["__no_feature"].tolist(), adata.var["length"].tolist()) == ([70, 80], [900, 50])


def test_dates_are_mended_or_kept_apart(tmp_path):
    with pytest.warns(aml.DataWarning, match="several genes.*1-Mar"):
        adata = aml.io.read(saved(tmp_path, "gene,a\n6-Sep,1\n1-Mar,2\n1-Mar,3\n2024-03-05,0\n"))
    assert list(adata.var_names) == ["SEPT6", "1-Mar", "1-Mar (2)", "MARCH5"]


def test_a_signature_keeps_its_unit_through_csv(tmp_path):
    aml.datasets.simulate_signature().to_csv(tmp_path / "s.csv")
    assert aml.io.read_signature(tmp_path / "s.csv").attrs["unit"] == "tpm"


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("columns", [["set", "gene"], ["gene", "set"]])
@pytest.mark.filterwarnings("ignore:The sets in")
def test_gene_sets_as_a_table_with_a_line_per_gene(tmp_path, columns, header):
    sets = {"STEM": ["KIT", "WT1", "MEIS1", "HOXA9"], "MONO": ["CD14", "LYZ", "FCN1", "KIT"]}
    table = pd.Series(sets, name="gene").explode().rename_axis("set").reset_index()[columns]
    assert aml.io.read_gmt(saved(tmp_path, table.to_csv(sep="\t", index=False, header=header))) == sets
    with pytest.raises(aml.InputError, match="just two columns"):
        aml.io.read_gmt(saved(tmp_path, table.assign(weight=-1).to_csv(sep="\t", index=False, header=header)))


def test_gmt(tmp_path):
    assert aml.io.read_gmt(saved(tmp_path, "A\t\tKIT\tKIT\tWT1\t\r\n\nB\tabout\tNA\n")) == {
        "A": ["KIT", "WT1"],
        "B": ["NA"],
    }
    with pytest.raises(aml.InputError, match="two different sets"):
        aml.io.read_gmt(saved(tmp_path, "A\t\tKIT\nA\t\tWT1\n"))


@pytest.mark.parametrize(
    "text", [",symbol,a\n3815,KIT,1\n7490,WT1,0\n4353,MPO,2\n", ",GeneID,a\n1,3815,1\n2,7490,0\n3,4353,2\n"]
)
def test_entrez_ids_are_told_from_row_numbers(tmp_path, text):
    assert list(aml.io.read(saved(tmp_path, text)).var_names) == ["3815", "7490", "4353"]


def test_rows_of_text_below_the_header_annotate_the_samples(tmp_path):
    with pytest.warns(aml.DataWarning, match="'group'.*annotate"):
        adata = aml.io.read(saved(tmp_path, TSV.replace("\nKIT", "\ngroup\tAML\tAML\tnormal\n\nKIT")))
    assert_clean(adata)
    assert adata.obs["group"].tolist() == ["AML", "AML", "normal"]
