from ._collapse import collapse_genes
from ._filter import filter_genes
from ._impute import impute
from ._map_genes import map_genes
from ._normalize import normalize
from ._set_clinical import set_clinical
from ._set_scale import set_scale

__all__ = ["collapse_genes", "filter_genes", "impute", "map_genes", "normalize", "set_clinical", "set_scale"]
