"""R's GOSemSim package."""

from typing import Any

from numpy.typing import ArrayLike

from .session import call


def similarity(entrez: ArrayLike, *, ontology: str, combine: str, n_pool: int, seed: int) -> dict[str, Any]:
    """Lin's similarity between the ``genes``, and within a random ``pool`` of annotated human genes."""
    options = {"ontology": ontology, "combine": combine, "n_pool": n_pool, "seed": seed}
    return call("gosemsim", "similarity", ("GOSemSim", "org.Hs.eg.db"), entrez=entrez, **options)
