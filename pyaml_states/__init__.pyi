from . import datasets, get, io, pl, pp, tl
from ._core.errors import DataWarning, InputError
from .methods.transition.landscape import Landscape

__version__: str

__all__ = ["DataWarning", "InputError", "Landscape", "datasets", "get", "io", "pl", "pp", "tl"]
