"""R's edgeR package."""

from typing import Any

from numpy.typing import ArrayLike, NDArray

from .session import call

_PACKAGES = ("edgeR", "limma")


def tmm_factors(counts: ArrayLike, library: ArrayLike) -> NDArray[Any]:
    return call("edger", "tmm_factors", _PACKAGES, counts=counts, library=library)["factors"]
