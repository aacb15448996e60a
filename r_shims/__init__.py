"""The bridge to R: the only code that imports rpy2. One module per R package, with its R source in ``R/``.

Statistics cross as float64 arrays without names, and labels are restored by position. No text of the user's ever
reaches R's parser.
"""

from .errors import RError, RNotAvailableError, RPackageMissingError, RWarning

__all__ = ["RError", "RNotAvailableError", "RPackageMissingError", "RWarning"]
