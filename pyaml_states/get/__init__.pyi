from ._clinical import clinical
from ._gene_sets import gene_sets, score_drivers
from ._landscape import landscape
from ._results import samples, table
from ._surprisal import (
    barcode_subtypes,
    fec_by_gene,
    gene_drivers,
    patient_pairs,
    process_enrichment,
    process_genes,
    process_network,
)

__all__ = [
    "barcode_subtypes",
    "clinical",
    "fec_by_gene",
    "gene_drivers",
    "gene_sets",
    "landscape",
    "patient_pairs",
    "process_enrichment",
    "process_genes",
    "process_network",
    "samples",
    "score_drivers",
    "table",
]
