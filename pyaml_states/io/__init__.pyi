from ._clinical import read_clinical
from ._gene_map import read_gene_map
from ._gmt import read_gmt
from ._join import join_clinical
from ._rds import write_rds
from ._read import read
from ._signature import read_signature
from ._string import read_string, write_graphml
from ._write import write

__all__ = [
    "join_clinical",
    "read",
    "read_clinical",
    "read_gene_map",
    "read_gmt",
    "read_signature",
    "read_string",
    "write",
    "write_graphml",
    "write_rds",
]
