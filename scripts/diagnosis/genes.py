"""The parts of the models that use no subtype: the typical AML, the lineage markers and the genes for the checks."""

import re

import numpy as np
import pandas as pd

from pyaml_states._core.types import Array
from pyaml_states.methods.diagnosis.checks import CheckGenes
from pyaml_states.methods.diagnosis.levels import SILENT, Baseline, normalise
from pyaml_states.methods.diagnosis.lineage import Markers
from pyaml_states.pp._gene_facts import human_genes

from .cohorts import GENOME_WIDE, Data

MARKERS = {
    "myeloid": "MPO AZU1 PRSS57 MS4A3 RNASE2 CFD CSF3R CEBPA CD33 CLEC12A PRAM1 RAB32 MGST1 TNFSF13B LYZ CST3 KIT",
    "erythroid": "GATA1 GATA2 KLF1 TAL1 NFE2 GFI1B ITGA2B RHAG",
    "B": "CD19 CD79A CD79B PAX5 BLNK CD22 POU2AF1 BLK VPREB3 BANK1 CD72",
    "T": "CD3D CD3E CD3G CD247 CD2 LCK BCL11B TCF7 ITK SH2D1A TRAT1 UBASH3A SKAP1",
    "granulocyte": "LTF LCN2 CAMP MMP8 MMP9 CEACAM8 CRISP3 PGLYRP1 FCGR3B",
    "blood": "PTPRC LAPTM5 CORO1A ARHGDIB CD53 IKZF1 NCKAP1L DOCK2 WAS HCLS1 ARHGAP30 VAV1",
    "tissue": "YAP1 WWTR1 TEAD1 CALD1 TJP1 NCKAP1 PTPRF EGFR COL4A1 NFIB BCAR1 FERMT2 RBFOX2",
}
TISSUE_CPM = 50  # no solid tissue trains the model, and this is such genes' order of magnitude in one
Y_GENES = ["RPS4Y1", "DDX3Y", "KDM5D", "EIF1AY"]
# Common deletions, HLA haplotypes and strong cis-eQTLs, and the sex.
INHERITED = [
    "GSTM1", "UGT2B17", "SIGLEC14", "HLA-DRB5", "HLA-DQA2", "HLA-DQB2", "ERAP2", "ZFP57", "PSPHP1", "CHURC1", "PEX6",
    "RPS26", "POMZP3", "XRRA1", "NBPF3", "C17orf97", "KANSL1-AS1", "FAM118A", "RPL9P7", "RPS28P7", "MTND1P23", "PPIL3",
    "DDX3Y", "XIST",
]  # fmt: skip
# Histones, haemoglobins and mitochondrial genes follow the library's preparation; the rest follow the sex.
UNSUITABLE = re.compile(
    r"H[1234][ABC-]|MT-|HB[ABDGM]\d?$|XIST|TSIX|RPS4Y|DDX3Y|KDM5D|EIF1AY|UTY|USP9Y|ZFY|PRKY|TMSB4Y|TXLNGY|TTTY|NLGN4Y"
    r"|BCORP1"
)
N_STABLE = 400
N_WEAK = 200
N_SILENT = 300


def log_cpm(counts: pd.DataFrame, genes: pd.Index) -> pd.DataFrame:
    return np.log2(counts.reindex(columns=genes).div(counts.sum(axis=1), axis=0) * 1e6 + 1)


class Universe:
    """The genes that a model may use, with every cohort normalised against the AML cohorts named in ``typical_of``."""

    def __init__(self, data: Data, typical_of: dict[str, pd.Index]) -> None:
        linear = data.linear
        self.aml = {name: typical_of[name] for name in GENOME_WIDE if name in typical_of}
        shared = linear["TARGET"].columns.intersection(linear["TCGA"].columns)
        # A gene that four annotations have is likely to be in the next one.
        usual = shared.intersection(linear["B-ALL"].columns).intersection(linear["sorted"].columns)
        panels = shared.intersection(linear["Beat AML"].columns.union(linear["TCGA panel"].columns))
        named = shared.intersection([*" ".join(MARKERS.values()).split(), *Y_GENES, *INHERITED])
        self.genes = usual.union(panels).union(named)
        self.suitable = self.genes.isin(usual.union(panels)) & ~self.genes.str.match(UNSUITABLE.pattern)
        self.on_panel = self.genes.isin(panels) & self.suitable

        cohorts = [log_cpm(linear[name].loc[samples], self.genes) for name, samples in self.aml.items()]
        typical = np.mean([cohort.median() for cohort in cohorts], axis=0)
        variance = pd.concat(cohorts).var().to_numpy()
        others = [log_cpm(linear[name], self.genes) for name in ("B-ALL", "sorted")]
        everywhere = pd.concat([*cohorts, *others])
        steadiness = everywhere.var().where(self.suitable & self.genes.isin(usual)).reset_index(drop=True)
        self.weak = steadiness[(typical > 1.6) & (typical < 3.2)].nsmallest(N_WEAK).index.to_numpy()
        # These show an array's background. They are drawn evenly, so that any filtered matrix keeps some.
        silent = steadiness[everywhere.quantile(0.95).to_numpy() < SILENT].dropna().index
        self.silent = silent[np.linspace(0, len(silent) - 1, N_SILENT).astype(int)].to_numpy()

        is_anchor = self.on_panel & (typical > 3)
        is_anchor[steadiness[typical > 4].nsmallest(N_STABLE).index] = True
        self.baseline = Baseline(typical, is_anchor / (variance + 0.1), self._lengths(data))
        self.levels = {name: self.normalised(table) for name, table in linear.items()}

    def normalised(self, table: pd.DataFrame) -> pd.DataFrame:
        levels = normalise(self.baseline, table.reindex(columns=self.genes).to_numpy())
        return pd.DataFrame(levels, table.index, self.genes)

    def _lengths(self, data: Data) -> Array:
        """TPM divides by a transcript's length, and most FPKM by that of all the exons, which TARGET's RPKM reveals."""
        rpkm = data.linear["RPKM"][self.genes]
        counts = data.linear["TARGET"].loc[rpkm.index, self.genes].sum()
        exons = np.log2((counts / rpkm.sum()).where((counts > 0) & (rpkm.sum() > 0)))
        transcript = np.log2(pd.Series(human_genes().length).reindex(self.genes))
        exons, transcript = exons - exons.mean(), transcript - transcript.mean()
        return np.nan_to_num(np.column_stack([transcript.fillna(exons), exons.fillna(transcript)]))

    def positions(self, names: list[str]) -> Array:
        found = self.genes.get_indexer(names)
        return found[found >= 0]


def markers(universe: Universe) -> Markers:
    cpm = {name: np.exp2(levels) - 1 for name, levels in universe.levels.items()}
    aml = pd.concat([cpm[name].loc[samples] for name, samples in universe.aml.items()])
    every_visit = pd.concat([cpm[name] for name in universe.aml])
    pure = {
        "myeloid": aml.median(),
        "blood": aml.median(),
        "B": cpm["B-ALL"].median(),
        "T": cpm["sorted"].filter(like="Tcell", axis=0).median(),
        # The cohorts hold no pure sample of these, so the richest samples stand in, some from after treatment.
        "erythroid": every_visit.quantile(0.99),
        "granulocyte": every_visit.quantile(0.995),
        "tissue": pd.Series(TISSUE_CPM, universe.genes),
    }
    rows = [(gene, name, pure[name][gene]) for name, genes in MARKERS.items() for gene in genes.split()]
    genes, programme, level = zip(*rows, strict=True)
    return Markers(universe.genes.get_indexer(genes), np.array(programme), np.array(level))


def check_genes(universe: Universe, patients: pd.Series) -> CheckGenes:
    """``patients`` names the patient of each of TARGET's samples that may be used."""
    inherited = universe.positions(INHERITED)
    levels = universe.levels["TARGET"].loc[patients.index].to_numpy()[:, inherited]
    first, second = np.triu_indices(len(levels), 1)
    differences = np.abs(levels[first] - levels[second])
    is_same = patients.to_numpy()[first] == patients.to_numpy()[second]
    same_person, strangers = differences[is_same].mean(axis=0), differences[~is_same].mean(axis=0)
    tells = strangers > same_person
    xist, y = universe.positions(["XIST"]), universe.positions(Y_GENES)
    return CheckGenes(xist, y, universe.weak, inherited[tells], same_person[tells], strangers[tells])
