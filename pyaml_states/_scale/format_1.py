"""Format 1 had the scale in ``uns`` alone, and of each sample only its total and its library size."""

from typing import Any

import numpy as np
from anndata import AnnData

from .summary import Sizes


def fields(adata: AnnData, key: str, name: str) -> dict[str, Any] | None:
    """Those of today's record, if the layer has one in that format."""
    try:
        facts = adata.uns[key][name]
        totals, library = (adata.obsm[key][f"{name}:{field}"].to_numpy(float) for field in ("totals", "library"))
        low, high = (adata.varm[key][f"{name}:{field}"].to_numpy(float) for field in ("low", "high"))
    except KeyError:
        return None
    unbounded = np.full(adata.n_obs, np.inf)
    whole = np.full(adata.n_obs, float(facts["integer"]))
    return {
        "scale": str(facts["scale"]),
        "unit": str(facts["unit"]) or None,
        "declared": bool(facts["declared"]),
        "reason": str(facts["reason"]),
        "sizes": Sizes(totals, unbounded, np.zeros(adata.n_obs), unbounded, whole),
        "library": library,
        "low": low,
        "high": high,
        "logged": bool(facts["logged"]),
        "n_genes": int(facts["n_genes"]),
    }
