"""Each input format, through the installed command. The results must hold the numbers that the file was made from."""

import json
import shutil
import subprocess

import anndata
import numpy as np
import pandas as pd
import pytest

from r_shims.install import rscript
from tests.commands.process import run
from tests.helpers import close

GENES = [f"ENSG{number:011}" for number in range(900_001, 900_401)]
_rng = np.random.default_rng(0)
COUNTS = pd.DataFrame(_rng.poisson(_rng.lognormal(3, 2, (400, 1)), (400, 3)), GENES, ["P1", "P2", "P3"])
LENGTH = pd.Series(_rng.integers(500, 5000, 400), GENES)
FPKM = COUNTS.div(LENGTH, axis=0) / COUNTS.sum() * 1e9
TPM = FPKM / FPKM.sum() * 1e6
WRITERS = {}


def writes(name, expected=COUNTS):
    def register(writer):
        WRITERS[name] = (writer, expected)
        return writer

    return register


def text(table, label="gene", **options):
    return table.to_csv(sep="\t", index_label=label, lineterminator="\n", **options)


for _name in ("counts.tsv", "counts.tsv.gz", "counts.tsv.bz2", "counts.tsv.xz", "counts.tsv.zip", "counts.tsv.tar.gz"):
    writes(_name)(lambda path: COUNTS.to_csv(path, sep="\t", index_label="gene"))
writes("windows.csv")(lambda path: COUNTS.to_csv(path, sep=";", encoding="utf-16", lineterminator="\r\n"))
writes("counts.xlsx")(COUNTS.to_excel)
writes("counts.h5ad")(lambda path: anndata.AnnData(COUNTS.T).write_h5ad(path))
writes("counts.zarr")(lambda path: anndata.AnnData(COUNTS.T).write_zarr(path))


@writes("long.csv")
def _(path):
    COUNTS.rename_axis("gene").reset_index().melt("gene", var_name="sample", value_name="count").to_csv(
        path, index=False
    )


@writes("GSE1_series_matrix.txt")
def _(path):
    head = '!Series_title\t"Simulated"\n!Sample_geo_accession\t"P1"\t"P2"\t"P3"\n!series_matrix_table_begin\n'
    path.write_text(head + text(COUNTS, "ID_REF") + "!series_matrix_table_end\n")


@writes("GSE1_family.soft")
def _(path):
    parts = ["^SERIES = GSE1\n!Series_title = Simulated\n"]
    for name, values in COUNTS.items():
        table = text(values.rename("VALUE"), "ID_REF")
        parts.append(f"^SAMPLE = {name}\n!Sample_title = {name}\n!sample_table_begin\n{table}!sample_table_end\n")
    path.write_text("".join(parts))


@writes("counts.gct")
def _(path):
    path.write_text("#1.2\n400\t3\n" + text(COUNTS.assign(Description="na")[["Description", *COUNTS]], "Name"))


@writes("featurecounts.txt")
def _(path):
    notes = pd.DataFrame({"Chr": "chr1", "Start": 1, "End": LENGTH, "Strand": "+", "Length": LENGTH})
    path.write_text("# Program:featureCounts v2.0.6\n" + text(notes.join(COUNTS), "Geneid"))


@writes("salmon.merged.gene_tpm.tsv", TPM)
def _(path):
    path.write_text(text(TPM.assign(gene_name=GENES)[["gene_name", *TPM]], "gene_id"))


@writes("data_mrna_seq_tpm.txt", TPM)
def _(path):
    path.write_text(text(TPM.assign(Entrez_Gene_Id=range(400))[["Entrez_Gene_Id", *TPM]], "Hugo_Symbol"))


@writes("xena.tsv", np.log2(TPM + 1))
def _(path):
    path.write_text(text(np.log2(TPM + 1), "sample"))
    path.with_name("xena.tsv.json").write_text(json.dumps({"unit": "log2(tpm+1)"}))


def per_sample(program, file, content, expected=COUNTS):
    """``content`` gives a sample's text from its counts, TPM and FPKM."""

    @writes(program, expected)
    def _(folder):
        for name in COUNTS:
            path = folder / file.format(name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content(COUNTS[name], TPM[name], FPKM[name]))


def columns(label, named, **options):
    return text(pd.DataFrame(named), label, **options)


def gdc(counts, tpm, fpkm):
    named = {"gene_name": GENES, "gene_type": "protein_coding", "unstranded": counts, "stranded_first": counts // 2}
    return columns("gene_id", named | {"stranded_second": counts // 2, "tpm_unstranded": tpm, "fpkm_unstranded": fpkm})


def star(counts, *_):
    return "N_unmapped\t9\t9\t9\n" + columns("", {"all": counts, "+": counts // 2, "-": counts // 2}, header=False)


def nanostring(counts, *_):
    rows = "".join(f"Endogenous,{gene},NM_1,{count}\n" for gene, count in counts.items())
    return (
        f"<Header>\nFileVersion,1.7\n</Header>\n<Code_Summary>\nCodeClass,Name,Accession,Count\n{rows}</Code_Summary>"
    )


def rsem(counts, tpm, fpkm):
    lengths = {"transcript_id(s)": "t", "length": LENGTH, "effective_length": LENGTH}
    return columns("gene_id", lengths | {"expected_count": counts, "TPM": tpm, "FPKM": fpkm})


def salmon(counts, tpm, _):
    return columns("Name", {"Length": LENGTH, "EffectiveLength": LENGTH, "TPM": tpm, "NumReads": counts})


def kallisto(counts, tpm, _):
    return columns("target_id", {"length": LENGTH, "eff_length": LENGTH, "est_counts": counts, "tpm": tpm})


def stringtie(_, tpm, fpkm):
    return columns("Gene ID", {"Gene Name": GENES, "Coverage": fpkm / 3, "FPKM": fpkm, "TPM": tpm})


def cufflinks(_, __, fpkm):
    return columns("tracking_id", {"gene_id": GENES, "FPKM": fpkm, "FPKM_status": "OK"})


per_sample("gdc", "{}.rna_seq.augmented_star_gene_counts.tsv", gdc)
per_sample("htseq", "{}.htseq.counts", lambda counts, *_: text(counts, header=False) + "__no_feature\t9\n")
per_sample("star", "{}.ReadsPerGene.out.tab", star)
per_sample("nanostring", "{}.RCC", nanostring)
per_sample("rsem", "{}.genes.results", rsem)
per_sample("salmon", "{}/quant.sf", salmon, TPM)
per_sample("kallisto", "{}/abundance.tsv", kallisto, TPM)
per_sample("stringtie", "{}.gene_abund.tab", stringtie, TPM)
per_sample("cufflinks", "{}/genes.fpkm_tracking", cufflinks, FPKM)


@writes("salmon.tar", TPM)
def _(path):
    WRITERS["salmon"][0](path.with_name("unpacked"))
    shutil.make_archive(path.with_suffix(""), "tar", path.with_name("unpacked"))


def assert_read(folder, name, expected):
    run("run", name, "--out", "out", folder=folder)
    found = anndata.read_h5ad(folder / "out/results.h5ad").to_df().T
    assert sorted(found) == list(expected)
    close(found.loc[GENES, list(expected)], expected, rtol=1e-12)
    assert (folder / "out/report.html").exists()


@pytest.mark.filterwarnings("ignore:.*[Zz]arr")
@pytest.mark.parametrize("name", WRITERS)
def test_a_format(name, tmp_path):
    writer, expected = WRITERS[name]
    writer(tmp_path / name)
    assert_read(tmp_path, name, expected)


R_OBJECTS = {
    "matrix.rds": "counts",
    "data_frame.RData": "as.data.frame(counts)",
    "tximport.rds": """list(abundance = t(t(counts) / colSums(counts)) * 1e6, counts = counts,
        length = counts * 0 + 1000, countsFromAbundance = "no")""",
    "DGEList.rds": "edgeR::DGEList(counts)",
    "SummarizedExperiment.rds": "SummarizedExperiment::SummarizedExperiment(list(counts = counts))",
    "ExpressionSet.rds": "Biobase::ExpressionSet(counts)",
}


@pytest.fixture(scope="module")
def r_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("r_files")
    COUNTS.to_csv(folder / "counts.csv")
    lines = ['counts <- as.matrix(read.csv("counts.csv", row.names = 1))']
    for name, code in R_OBJECTS.items():
        lines += [f"x <- {code}", f'{"saveRDS" if name.endswith(".rds") else "save"}(x, file = "{name}")']
    (folder / "write.R").write_text("\n".join(lines))
    subprocess.run([rscript(), "write.R"], cwd=folder, check=True)
    return folder


@pytest.mark.r("SummarizedExperiment", "Biobase", "edgeR")
@pytest.mark.parametrize("name", R_OBJECTS)
def test_an_object_of_r(name, r_files, tmp_path):
    assert_read(tmp_path, r_files / name, COUNTS)
