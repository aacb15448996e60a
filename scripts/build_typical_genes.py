"""Write pyaml_states/_scale/typical_genes.tsv.xz: human genes' lengths, and their usual level in blood cells.

Genes that blood cells hardly express have no level.

Usage: python scripts/build_typical_genes.py DATA, where DATA holds published/gse74246_counts.tsv.gz (Corces et al.
2016), and target_aml/counts.tsv.gz and rpkm_30.tsv.gz (Bolouri et al. 2018).
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

import pyaml_states as aml
from pyaml_states._scale.typical import TABLE, WEAK_LONG, WEAK_SHORT
from pyaml_states.pp._gene_facts import human_genes
from pyaml_states.pp._match import gene_lengths, translate

LEAST_VARIANCE = 0.3  # so that no gene weighs much more than the others


def by_symbol(path: Path) -> pd.DataFrame:
    table = aml.io.read(path).to_df().T
    return table.groupby(np.array(translate(table.index.tolist()))).sum()


def per_million(counts: pd.DataFrame) -> pd.DataFrame:
    return counts / counts.sum() * 1e6


def identifiers(symbols: dict[str, str]) -> pd.Series:
    return pd.Series(list(symbols)).groupby(list(symbols.values())).agg("|".join)


def main(data: Path) -> None:
    target = per_million(by_symbol(data / "target_aml/counts.tsv.gz"))
    sorted_cells = per_million(by_symbol(data / "published/gse74246_counts.tsv.gz"))
    rpkm = by_symbol(data / "target_aml/rpkm_30.tsv.gz")

    # Every other TARGET sample, so that the rest can test the table.
    cohorts = [np.log2(cpm + 0.05) for cpm in (target.iloc[:, ::2], sorted_cells)]
    medians = pd.concat([cohort.median(axis=1) for cohort in cohorts], axis=1, join="inner")
    genes = medians.index
    within = sum(cohort.loc[genes].var(axis=1) for cohort in cohorts) / len(cohorts)

    # Pipelines divide by a transcript's length or by that of all exons; this lies between the two.
    exons = 1000 * (target.loc[genes, rpkm.columns] / rpkm.loc[genes]).median(axis=1)
    transcript = gene_lengths(AnnData(var=pd.DataFrame(index=genes)))
    length = np.sqrt(exons * transcript).round(-1)
    expressed = (medians > 0).all(axis=1)
    weak = (medians < -1).all(axis=1) & ((length < WEAK_SHORT) | (length > WEAK_LONG))
    facts = human_genes()
    table = pd.DataFrame(
        {
            "ensembl": identifiers(facts.ensembl).reindex(genes, fill_value=""),
            "entrez": identifiers(facts.entrez).reindex(genes, fill_value=""),
            "level": medians.mean(axis=1).round(1).where(expressed),
            "variance": (within + medians.var(axis=1, ddof=0) + LEAST_VARIANCE).round(1).where(expressed),
            "length": length,
        }
    )
    table = table[(expressed | weak) & length.between(200, 1e6)]
    table.to_csv(TABLE, sep="\t", index_label="symbol", float_format="%g")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
