class RError(RuntimeError):
    """R stopped with an error; the message is R's."""


class RNotAvailableError(ImportError):
    """R or a matching rpy2 is missing; the message has the command that mends it."""


class RPackageMissingError(ImportError):
    """An R package is missing; the message has the command that installs it."""


class RWarning(UserWarning):
    """A warning from R."""
