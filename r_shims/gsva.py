"""R's GSVA package, through the old call or the parameter objects of 1.50 and later."""

from typing import Any

from numpy.typing import ArrayLike

from .session import call


def score(
    values: ArrayLike,
    members: Any,
    *,
    method: str,
    tau: float,
    kcdf: str = "gaussian",
    max_diff: bool = True,
    abs_ranking: bool = False,
) -> dict[str, Any]:
    """``scores`` is samples × sets, without ssGSEA's normalisation. ``members`` is a sparse matrix of sets × genes."""
    sets, genes = members.nonzero()
    options = {
        "method": method,
        "kcdf": kcdf if kcdf == "none" else kcdf.title(),
        "tau": tau,
        "max_diff": max_diff,
        "abs_ranking": abs_ranking,
    }
    return call("gsva", "score", ("GSVA",), values=values, set=sets + 1, gene=genes + 1, **options)
