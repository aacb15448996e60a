"""Reading and writing files."""

import lazy_loader

__getattr__, _, _ = lazy_loader.attach_stub(__name__, __file__)

# What users call. The stub's other exports are for the layers above.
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


def __dir__() -> list[str]:
    return __all__
