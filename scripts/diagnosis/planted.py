"""Print how the shipped models do on samples of known lineage, on planted faults, and in other units.

python -m scripts.diagnosis.planted DATA
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

import pyaml_states as aml
from pyaml_states.methods.diagnosis import checks
from pyaml_states.methods.diagnosis.subtype import OTHER, SUBTYPES
from pyaml_states.pp._gene_facts import human_genes

from . import cohorts
from .cohorts import Data
from .genes import Universe, check_genes


def analysed(table: pd.DataFrame, scale: str = "counts", unit: str | None = None, **clinical: object) -> pd.DataFrame:
    adata = AnnData(table.to_numpy(float), var=pd.DataFrame(index=table.columns))
    adata.obs = pd.DataFrame(clinical, adata.obs_names)
    aml.pp.set_scale(adata, scale, unit=unit)
    aml.tl.check_samples(adata)
    aml.tl.subtype(adata)
    return adata.obs.set_axis(table.index)


def as_tpm(counts: pd.DataFrame) -> pd.DataFrame:
    rates = (counts / pd.Series(human_genes().length).reindex(counts.columns)).dropna(axis=1)
    return rates.div(rates.sum(axis=1), axis=0) * 1e6


def lineages(data: Data, folder: Path) -> None:
    cells = cohorts.expression(folder / "marrow_cells/pseudobulk_vangalen_counts.tsv.gz")
    marrows = analysed(cells.groupby(cells.index.str.split("|").str[0]).sum())
    flow = analysed(data.linear["sorted"])
    airway = aml.io.read(sorted(folder.glob("formats/htseq_*")))
    atlas = cohorts.expression(folder / "bullinger2004/geneatlas_u133a_gcrma.tsv.gz")
    groups = {
        "AML, TARGET": analysed(data.linear["TARGET"]),
        "AML, TCGA": analysed(data.linear["TCGA"]),
        "AML, Beat AML's panel": analysed(np.log2(data.linear["Beat AML"]), "log"),
        "AML, sorted": flow.filter(regex="Blast|LSC", axis=0),
        "AML, pooled single cells": marrows.filter(like="AML", axis=0),
        "B-ALL": analysed(data.linear["B-ALL"]),
        "B cells and CLP": flow.filter(regex="Bcell|CLP", axis=0),
        "T cells": flow.filter(like="Tcell", axis=0),
        "other healthy sorted cells": flow.filter(regex=r"-(HSC|L?MPP|CMP|GMP|MEP|Mono|Ery|NK)", axis=0),
        "healthy marrow, pooled single cells": marrows.filter(like="BM", axis=0),
        "airway smooth muscle": analysed(airway.to_df()),
        "tissue atlas, arrays": analysed(atlas, "linear", "intensity"),
    }
    table = pd.DataFrame({name: own["lineage"].value_counts(sort=False) for name, own in groups.items()}).T
    table["named subtype"] = [own["subtype"].isin(SUBTYPES[:OTHER]).sum() for own in groups.values()]
    table["little leukaemia"] = [own["subtype_reason"].str.contains("little").sum() for own in groups.values()]
    table["flagged"] = [np.sum(own["sample_flags"] != "") for own in groups.values()]
    print(table.to_string())


def faults(data: Data) -> None:
    rng = np.random.default_rng(0)
    counts = data.linear["TARGET"]
    clinical = data.target.loc[counts.index]
    sex = clinical["Gender"].to_numpy()
    sound = analysed(counts, sex=sex, patient=clinical["patient"].to_numpy())["sample_flags"]
    print(f"Sound samples flagged: {np.sum(sound != '')} of {len(sound)}")
    lost_y = sound[clinical["Minus Y"] == "Yes"]
    print(f"Loss of Y called a swap: {lost_y.str.contains('recorded as').sum()} of {len(lost_y)}")
    for name, table in {"all genes": counts, "no XIST": counts.drop(columns="XIST")}.items():
        swapped = analysed(table, sex=np.where(sex == "Male", "F", "M"))["sample_flags"].str.contains("recorded as")
        false = analysed(table, sex=sex)["sample_flags"].str.contains("recorded as")
        print(f"Sex swaps found, {name}: {swapped.sum()} of {len(swapped)}, and {false.sum()} false")

    for name in ("TARGET", "TCGA", "B-ALL", "sorted"):
        own = data.linear[name].iloc[:60]
        first = own.iloc[:10].astype(int)
        half = pd.DataFrame(rng.binomial(first, 0.5), first.index + "a", own.columns)
        shallow = own.iloc[10:20].div(own.sum(axis=1).iloc[10:20], axis=0).mul(5e5).transform(rng.poisson)
        table = pd.concat([half, first - half.to_numpy(), shallow, own.iloc[20:]])
        for unit, found in {"counts": analysed(table), "TPM": analysed(as_tpm(table), "linear", "tpm")}.items():
            twice, few = (found["sample_flags"].str.contains(text).to_numpy() for text in ("same library", "too few"))
            print(f"{name}, {unit}: doubled {twice[:20].sum()}/20 ({twice[20:].sum()} false)", end=", ")
            print(f"shallow {few[20:30].sum()}/10")


def identity(data: Data) -> None:
    """The scales of the inherited genes are fitted without the patients who are judged."""
    universe = Universe(data, {name: own.index for name, own in data.labels.items()})
    patients = data.target["patient"]
    fold = pd.factorize(patients)[0] % 5
    donors = universe.levels["sorted"].index.to_series().str.split("-").str[0]
    donors = donors[analysed(data.linear["sorted"])["lineage"] == "myeloid"]
    tests = [("TARGET", patients[fold != number], patients[fold == number]) for number in range(5)]
    pairs = []
    for name, train, test in [*tests, ("sorted", patients, donors)]:
        genes = check_genes(universe, train)
        levels = universe.levels[name].loc[test.index].to_numpy()[:, genes.inherited]
        first, second = np.triu_indices(len(test), 1)
        doubted = checks.stranger_log_odds(genes, levels[first], levels[second]) > np.log(checks.STRANGER_ODDS)
        is_same = test.to_numpy()[first] == test.to_numpy()[second]
        pairs.append(pd.DataFrame({"cohort": name, "same person": is_same, "doubted": doubted}))
    print(pd.concat(pairs).groupby(["cohort", "same person"])["doubted"].agg(["size", "sum", "mean"]).round(3))


def units(data: Data) -> None:
    for name in cohorts.GENOME_WIDE:
        counts = data.linear[name]
        calls = analysed(counts)["subtype"]
        others = {"TPM": analysed(as_tpm(counts), "linear", "tpm")}
        if name == "TARGET":
            others["the study's RPKM"] = analysed(data.linear["RPKM"], "linear", "fpkm")
        for unit, found in others.items():
            print(
                f"{name}: the same call from {unit} in {np.sum(found['subtype'] == calls[found.index])} of {len(found)}"
            )


def main(data: Data, folder: Path) -> None:
    warnings.simplefilter("ignore", aml.DataWarning)
    lineages(data, folder)
    faults(data)
    identity(data)
    units(data)


if __name__ == "__main__":
    main(cohorts.load(Path(sys.argv[1])), Path(sys.argv[1]))
