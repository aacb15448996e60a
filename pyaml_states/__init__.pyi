from . import datasets, get, io, pl, pp, tl
from ._core.errors import DataWarning, InputError

__version__: str

__all__ = ["DataWarning", "InputError", "datasets", "get", "io", "pl", "pp", "tl"]
