from . import datasets, get, io, pl, pp, tl
from ._core.errors import DataWarning, InputError
from .crosscheck import crosscheck
from .methods.transition.landscape import Landscape
from .reference import Reference

__version__: str

__all__ = [
    "DataWarning",
    "InputError",
    "Landscape",
    "Reference",
    "crosscheck",
    "datasets",
    "get",
    "io",
    "pl",
    "pp",
    "tl",
]
