"""Preprocessing: the expression scale, gene names, filtering and normalisation."""

import lazy_loader

__getattr__, _, _ = lazy_loader.attach_stub(__name__, __file__)

# What users call. The stub's other exports are for the layers above.
__all__ = ["collapse_genes", "filter_genes", "impute", "map_genes", "normalize", "set_clinical", "set_scale"]


def __dir__() -> list[str]:
    return __all__
