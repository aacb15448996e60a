"""The record of a LASSO's training samples, which format 1 lacks. It needs the matrix, so it is made on demand."""

from anndata import AnnData

from ..._core import provenance
from .._shared import inputs
from .._shared.model import Call
from .._shared.training import Training


def training(adata: AnnData, call: Call) -> Training:
    params = call["params"]
    rows = adata.obs_names.isin(params["rows"])
    if rows.sum() < 2:
        raise provenance.stale(call, "its samples have been dropped or renamed")
    values, names, _ = inputs.features(adata, params.get("use"), params.get("layer"), "log2", rows)
    coef = call["table"]["coef"].reindex(names, fill_value=0).to_numpy()
    held_out = call["held_out"]["score"].reindex(adata.obs_names[rows]).to_numpy(float)
    return Training.of(params.get("use"), names.tolist(), values, coef, held_out)
