"""Reading and writing Bioconductor's containers. Matrices are genes × samples here."""

from typing import Any

import numpy as np
from scipy import sparse

from .objects import Whole
from .session import call


def check_can_write() -> None:
    call("bioconductor", "ready", ("SummarizedExperiment",))


def write(path: str, *, assays: dict[str, Any], obs: Any, var: Any, **parts: Any) -> None:
    assays = {
        name: {"i": x.indices, "p": x.indptr, "x": x.data, "dims": x.shape} if sparse.issparse(x) else x
        for name, x in assays.items()
    }
    parts |= {"assays": assays, "samples": obs.index.to_numpy(object), "genes": var.index.to_numpy(object)}
    parts |= {"obs": obs.reset_index(drop=True), "var": var.reset_index(drop=True)}
    call(
        "bioconductor",
        "write_experiment",
        ("SummarizedExperiment",),
        path=path,
        **{name: Whole(part) for name, part in parts.items()},
    )


def read(path: str, max_values: int) -> dict[str, Any]:
    content = call("bioconductor", "read_object", (), path=path, max_values=max_values)["object"]
    for name, x in content["assays"].items():
        if isinstance(x, dict):
            parts = (np.atleast_1d(x[part]) for part in "xip")
            content["assays"][name] = sparse.csc_matrix(tuple(parts), shape=tuple(x["dims"]))
    return content
