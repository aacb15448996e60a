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
    "fec_by_gene",
    "gene_drivers",
    "landscape",
    "patient_pairs",
    "process_enrichment",
    "process_genes",
    "process_network",
    "samples",
    "table",
]
