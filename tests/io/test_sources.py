"""Archives, quantifiers' files and GEO's."""

import bz2
import gzip
import lzma
import shutil
import tarfile
import zipfile

import numpy as np
import pandas as pd
import pytest

import pyaml_states as aml
from pyaml_states._scale import scale as scales
from tests.helpers import close

TEXT = b"gene\ta\tb\nKIT\t1\t2\nWT1\t0\t3\n"
VALUES = [[1, 0], [2, 3]]


def zipped(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.xls", TEXT),
        ("a.tsv.gz", TEXT),
        ("a.txt", gzip.compress(TEXT)),
        ("a.bz2", bz2.compress(TEXT)),
        ("a.xz", lzma.compress(TEXT)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",  # gzip's bytes hold the time
)
def test_content_decides_and_not_the_name(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    close(aml.io.read(tmp_path / name).X, VALUES)


def test_nested_archives(tmp_path):
    inner = zipped(
        tmp_path / "inner.zip", {"x/a.tsv.gz": gzip.compress(TEXT), "__MACOSX/._a.tsv": "x", "README.txt": "x"}
    )
    with tarfile.open(tmp_path / "outer.tar.gz", "w:gz") as tar:
        tar.add(inner, "inner.zip")
    close(aml.io.read(tmp_path / "outer.tar.gz").X, VALUES)


def test_an_archive_with_several_tables(tmp_path):
    path = zipped(tmp_path / "a.zip", {"x/one.tsv": TEXT, "x/two.tsv": TEXT.replace(b"3", b"4")})
    with pytest.raises(aml.InputError, match="'x/one.tsv', 'x/two.tsv'.*name="):
        aml.io.read(path)
    assert aml.io.read(path, name="two.tsv").X[1, 1] == 4


def test_cut_and_oversized_archives(tmp_path, monkeypatch):
    path = zipped(tmp_path / "a.zip", {"a.tsv": TEXT})
    (tmp_path / "cut.zip").write_bytes(path.read_bytes()[:-30])
    with pytest.raises(aml.InputError, match="cannot be unpacked"):
        aml.io.read(tmp_path / "cut.zip")
    monkeypatch.setattr("pyaml_states._core.archive.MAX_BYTES", 10)
    with pytest.raises(aml.InputError, match="limit"):
        aml.io.read(path)


FILES = {  # each has 30 reads and 750,000 TPM or FPKM in its first row
    "{}/abundance.tsv": "target_id length eff_length est_counts tpm\nA 900 700 30 750000\nB 900 700 10 250000",
    "{}.genes.results": "gene_id transcript_id(s) length effective_length expected_count TPM FPKM\n"
    "A a1,a2 900 700 30 750000 750000\nB b1 900 700 10 250000 250000",
    "{}.isoforms.results": "transcript_id gene_id length effective_length expected_count TPM FPKM IsoPct\n"
    "A x 900 700 30 750000 750000 100\nB y 900 700 10 250000 250000 100",
    "{}/gene_abund.tab": "Gene~ID Gene~Name Reference Strand Start End Coverage FPKM TPM\n"
    "A x 1 + 5 900 3.1 750000 750000\nB y 1 + 5 900 1.1 250000 250000",
    "{}/genes.fpkm_tracking": "tracking_id class_code gene_id locus length FPKM FPKM_conf_lo FPKM_conf_hi FPKM_status\n"
    "A - A 1:5-9 - 750000 7 9000000 OK\nB - B 1:5-9 - 250000 2 3000000 OK",
    "{}.txt": "gene TPM count\nA 750000 30\nB 250000 10",
}


@pytest.mark.parametrize("name", FILES)
def test_quantifiers_files_alone_listed_in_a_folder_and_zipped(tmp_path, name):
    paths = [tmp_path / "run" / name.format(sample) for sample in ("p", "q")]
    header, *rows = FILES[name].replace(" ", "\t").replace("~", " ").split("\n")
    for path, order in zip(paths, (rows, rows[::-1]), strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join([header, *order]) + "\n")
    archive = shutil.make_archive(str(tmp_path / "all"), "zip", tmp_path / "run")
    for source, samples in ((paths[0], "p"), (paths, "pq"), (tmp_path / "run", "pq"), (archive, "pq")):
        adata = aml.io.read(source)
        assert (adata.obs_names.tolist(), adata.var_names.tolist()) == (list(samples), ["A", "B"])
        found = {float(value) for values in (adata.X, *adata.layers.values()) for value in values[:, 0]}
        assert found == ({750000, 30} if "count" in header else {750000})


def test_other_files_in_a_folder_are_named(tmp_path):
    for name in "pq":
        (tmp_path / f"{name}.txt").write_text("gene\tn\nKIT\t1\nWT1\t0\nMPO\t4\n")
    (tmp_path / "ages.csv").write_text("who,age\np,61\nq,30\n")
    with pytest.warns(aml.DataWarning, match="ages.csv"):
        assert aml.io.read(tmp_path).obs_names.tolist() == ["p", "q"]


def test_nanostring_rcc(tmp_path):
    rows = "CodeClass,Name,Accession,Count\nEndogenous,KIT,NM_1,5\nEndogenous,WT1,NM_2,0\nHousekeeping,ACTB,NM_3,90\n"
    (tmp_path / "p.RCC").write_text(f"<Header>\nFileVersion,1.7\n</Header>\n<Code_Summary>\n{rows}</Code_Summary>\n")
    assert aml.io.read(tmp_path / "p.RCC").to_df().loc["p"].to_dict() == {"KIT": 5, "WT1": 0, "ACTB": 90}


def series(tmp_path, *lines):
    rows = [("status", *["Public"] * 3), ("geo_accession", "GSM1", "GSM2", "GSM3")]
    rows += [("characteristics_ch1", *cells) for cells in lines]
    text = "".join(f"!Sample_{field}\t" + "\t".join(f'"{cell}"' for cell in cells) + "\n" for field, *cells in rows)
    table = '!series_matrix_table_begin\n"ID_REF"\tGSM1\tGSM2\tGSM3\n"1_at"\t5.1\t6.2\t7\n!series_matrix_table_end\n'
    (tmp_path / "s.txt").write_text('!Series_title\t"x"\n' + text + table)
    return aml.io.read(tmp_path / "s.txt").obs.drop(columns="sample_status", errors="ignore")


def test_packed_characteristics(tmp_path):
    cells = [f"AML, t(8;21); age ={n}0 years; OS = {n}3 days; status (0=alive, 1=dead): {n % 2}" for n in (4, 5, 6)]
    obs = series(tmp_path, cells)
    assert obs[["age", "OS", "status (0=alive, 1=dead)"]].to_numpy().tolist() == [[40, 43, 0], [50, 53, 1], [60, 63, 0]]
    assert obs[["characteristics_ch1", "OS_unit"]].iloc[0].tolist() == ["AML, t(8;21)", "days"]


def test_shifted_and_irregular_characteristics(tmp_path):
    obs = series(
        tmp_path,
        ["Age: 61", "status: dead", "age: 30, sex: F"],
        ["status: alive", "karyotype: 46,XY,t(9;11)(p22;q23); ratio 1", "status: dead"],
        ["sex: M", "sex: F", ""],
        ["Patient 1: relapse", "Patient 2: relapse", "Patient 3: new"],
    )
    assert sorted(obs.columns) == ["Age", "characteristics_ch1", "karyotype", "sex", "status"]
    close(obs["Age"], [61, np.nan, 30])
    assert (obs["status"].tolist(), obs["sex"].tolist()) == (["alive", "dead", "dead"], list("MFF"))
    assert obs["karyotype"].iloc[1] == "46,XY,t(9;11)(p22;q23); ratio 1"


def test_soft_data_set(tmp_path):
    subsets = "".join(
        f"^SUBSET = GDS1_{n}\n!subset_description = {state}\n!subset_sample_id = GSM{n}\n!subset_type = disease state\n"
        for n, state in ((1, "AML"), (2, "normal"))
    )
    (tmp_path / "a.soft").write_text(
        f"^DATABASE = Geo\n^DATASET = GDS1\n{subsets}^DATASET = GDS1\n#GSM1 = Value for GSM1: one\n"
        "!dataset_table_begin\n"
        "ID_REF\tIDENTIFIER\tGSM1\tGSM2\tGI\n1_at\tKIT\t1\t2\t77\n2_at\tWT1\t0\t3\t78\n!dataset_table_end\n"
    )
    adata = aml.io.read(tmp_path / "a.soft")
    close(adata.X, VALUES)
    assert (adata.obs["disease state"].tolist(), adata.var["symbol"].tolist()) == (["AML", "normal"], ["KIT", "WT1"])


def test_soft_family(tmp_path):
    text = "^PLATFORM = GPL1\n!platform_table_begin\nID\tGene Symbol\n7\tKIT\n8\tWT1\n!platform_table_end\n"
    for n, rows in ((1, "7\t1\t0.1\n8\t0\t0.2"), (2, "8\t3\t0.1\n7\t2\t0.3")):
        text += (
            f"^SAMPLE = GSM{n}\n!Sample_characteristics_ch1 = age: {n}\n!Sample_platform_id = GPL1\n#VALUE = signal\n"
        )
        text += f"!sample_table_begin\nID_REF\tVALUE\tDETECTION\n{rows}\n!sample_table_end\n"
    (tmp_path / "a.soft").write_text(text)
    adata = aml.io.read(tmp_path / "a.soft")
    close(adata.X, VALUES)
    assert (adata.obs["age"].tolist(), adata.var["symbol"].tolist()) == ([1, 2], ["KIT", "WT1"])
    (tmp_path / "a.soft").write_text(text.replace("_id = GPL1", "_id = GPL2", 1))
    with pytest.raises(aml.InputError, match="several platforms"):
        aml.io.read(tmp_path / "a.soft")


def test_cbioportals_meta_file_is_found_by_the_file_that_it_names(tmp_path):
    values = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=list("abc")).rename("g{}".format)
    values.rename_axis("Hugo_Symbol").to_csv(tmp_path / "data_rna.txt", sep="\t")
    (tmp_path / "meta_other.txt").write_text("datatype: Z-SCORE\ndata_filename: data_rna.txt\n")
    assert scales.resolve(aml.io.read(tmp_path / "data_rna.txt"), None).scale == "logratio"
    (tmp_path / "meta_other.txt").write_text("genetic_alteration_type: METHYLATION\ndata_filename: data_rna.txt\n")
    with pytest.raises(aml.InputError, match="methylation"):
        aml.io.read(tmp_path / "data_rna.txt")


def test_a_quantifiers_counts_are_counts_whatever_their_pattern(tmp_path):
    counts = np.arange(1, 61) * 1.013  # multiples of one value, as normalised counts are
    columns = {"length": 900, "effective_length": 750, "expected_count": counts, "TPM": counts / counts.sum() * 1e6}
    pd.DataFrame(columns, pd.Index([f"g{i}" for i in range(60)], name="gene_id")).to_csv(tmp_path / "p.genes.results")
    assert aml.io.read(tmp_path / "p.genes.results").uns["expression_scale"]["X"]["scale"] == "counts"
