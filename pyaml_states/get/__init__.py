"""Tables and models taken from stored results."""

import lazy_loader

__getattr__, _, _ = lazy_loader.attach_stub(__name__, __file__)

# What users call. The stub's other exports are for the layers above.
__all__ = [
    "barcode_subtypes",
    "clinical",
    "fec_by_gene",
    "gene_drivers",
    "gene_sets",
    "landscape",
    "methods_text",
    "patient_pairs",
    "process_enrichment",
    "process_genes",
    "process_network",
    "samples",
    "score_drivers",
    "table",
]


def __dir__() -> list[str]:
    return __all__
