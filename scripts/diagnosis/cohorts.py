"""The public cohorts, and the rules that turn each study's own genetics into a subtype.

The first rule that applies decides: a fusion, then NPM1, then CEBPA. A patient with none is "other". A patient whose
genetics are unknown or leave the class open has no label, and neither trains nor tests the subtype.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from pyaml_states.pp._match import translate

FUSIONS = {
    "PML::RARA": "PML-RARA",
    "RUNX1::RUNX1T1": "RUNX1-RUNX1T1",
    "CBFB::MYH11": "CBFB-MYH11",
    "KMT2A-r": "KMT2A|MLL(?!T)",
    "NUP98::NSD1": "NUP98-NSD1",
}
GENOME_WIDE = ("TARGET", "TCGA")
FILES = {
    "TARGET": "target_aml/counts.tsv.gz",
    "TCGA": "tcga_laml/tcga20_htseq_counts.tsv.gz",
    "TCGA panel": "tcga_laml/tcga170_rsem_500genes.tsv.gz",
    "Beat AML": "beataml/expression.tsv.gz",
    "B-ALL": "other_leukemias/b_all_counts.tsv.gz",
    "sorted": "published/gse74246_counts.tsv.gz",
    "RPKM": "target_aml/rpkm_30.tsv.gz",
}


@dataclass(frozen=True)
class Data:
    linear: dict[str, pd.DataFrame]  # by the names in FILES: samples × genes
    labels: dict[str, pd.Series]  # of the AML cohorts' labelled samples. TCGA's samples are named by patient
    target: pd.DataFrame  # TARGET's clinical table
    auc: pd.DataFrame  # Beat AML's patients × drugs


def read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", index_col=0)


def expression(path: Path) -> pd.DataFrame:
    table = read(path)
    table.index = translate(table.index.astype(str).tolist())
    return table.groupby(level=0).sum().T.astype(float)


def _label(fusion: pd.Series, npm1: pd.Series, cebpa: pd.Series, is_open: pd.Series) -> pd.Series:
    rules = {name: fusion.fillna("").str.contains(pattern) for name, pattern in FUSIONS.items()}
    rules |= {"NPM1": npm1, "CEBPA": cebpa, "": is_open}
    labels = pd.Series(np.select(list(rules.values()), list(rules), "other"), fusion.index)
    return labels[labels != ""]


def target_labels(table: pd.DataFrame) -> pd.Series:
    """One sample of each child, from diagnosis. The fusion found in the RNA goes before the karyotype."""
    table = table[table["first_diagnosis_sample"]]
    karyotype = table["Primary Cytogenetic Code"].replace({"t(8;21)": "RUNX1-RUNX1T1", "inv(16)": "CBFB-MYH11"})
    is_open = table["Gene Fusion"].isna() & ((karyotype == "Unknown") | (table["NPM mutation"] == "Unknown"))
    fusion = table["Gene Fusion"].fillna(karyotype)
    return _label(fusion, table["NPM mutation"] == "Yes", table["CEBPA mutation"] == "Yes", is_open)


def tcga_labels(table: pd.DataFrame) -> pd.Series:
    """CEBPA means two mutations, or one in frame (all lie in the bZIP domain). Any other leaves the class open."""
    table = table.fillna("")
    fusion = table["Molecular Classification"]
    is_nsd1 = table["Inferred genomic rearrangement (from RNA-Seq fusion)"].str.contains("t(11;5)", regex=False)
    is_open = (table["CEBPA"] != "") | (fusion == "N.D.")
    cebpa = table["CEBPA"].str.contains("in_frame|,")
    return _label(fusion.mask(is_nsd1, "NUP98-NSD1"), table["NPM1"].str.strip() != "", cebpa, is_open)


def beataml_labels(table: pd.DataFrame) -> pd.Series:
    """CEBPA means biallelic, and monoallelic leaves the class open. Specimens from remission hold no leukaemia."""
    table = table[table["diseaseStageAtSpecimenCollection"] != "Remission"]
    cebpa = table["CEBPA_Biallelic"]
    return _label(table["consensusAMLFusions"], table["NPM1"] == "positive", cebpa == "bi", cebpa == "mono")


def load(folder: Path) -> Data:
    linear = {name: expression(folder / file) for name, file in FILES.items()}
    linear["Beat AML"] = np.exp2(linear["Beat AML"])
    target = read(folder / "target_aml/samples.tsv")
    labels = {"TARGET": target_labels(target), "Beat AML": beataml_labels(read(folder / "beataml/samples.tsv"))}
    tcga = tcga_labels(read(folder / "tcga_laml/genetics.tsv"))
    for name in ("TCGA", "TCGA panel"):
        linear[name].index = linear[name].index.str[:12]
        labels[name] = tcga.reindex(linear[name].index).dropna()

    # The panel names some genes by ambiguous aliases. The patients who are in both files show which were mistaken.
    panel = np.log2(linear["TCGA panel"] + 1)
    agreement = panel.corrwith(np.log2(linear["TCGA"].reindex(columns=panel.columns) + 1))
    linear["TCGA panel"] = linear["TCGA panel"].loc[:, agreement.reindex(panel.columns) > 0.5]
    return Data(linear, labels, target, read(folder / "beataml/drug_auc.tsv.gz"))
