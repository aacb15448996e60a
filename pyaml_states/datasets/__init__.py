"""Published data sets, and simulators with known truth."""

import lazy_loader

__getattr__, _, _ = lazy_loader.attach_stub(__name__, __file__)

# What users call. The stub's other exports are for the layers above.
__all__ = [
    "DownloadError",
    "bullinger2004",
    "bullinger_genes",
    "cgp",
    "cml_mice",
    "corces2016",
    "go_bp",
    "hallmark",
    "hemlin9",
    "lsc_gene_sets",
    "lsca_cohort",
    "score_weights",
    "simulate_cohort",
    "simulate_gene_sets",
    "simulate_marrow",
    "simulate_mice",
    "simulate_modules",
    "simulate_signature",
    "simulate_sorted_cells",
    "simulate_states",
    "simulate_time_series",
    "tissue_atlas",
    "yang_gene_sets",
    "yang_signature",
]


def __dir__() -> list[str]:
    return __all__
