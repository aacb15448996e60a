"""The results of batches that R's ``cbind`` has joined. It keeps every batch's metadata, so a name can come twice."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .. import _scale as scales
from .._core import provenance, store

# These give a sample the same values in any batch, if the batches agree in FITTED. Any other tool's are stale.
PER_SAMPLE = (
    "check_samples", "composition", "deconvolve", "drug_response", "faime", "reference", "score", "ssgsea", "subtype",
)  # fmt: skip
FITTED = ("params", "weights", "signature", "model", "models")
NOTES = (store.PACKAGE_KEY, scales.KEY, "anndata")


def merge_batches(uns: dict[str, Any], names: list[str]) -> None:
    """Leave one entry of each of ours. A call that differs between the batches lists what is stale, as ``apart``."""
    calls = {}
    for name, n_batches in Counter(names).items():
        entry = uns.get(name)
        is_call = isinstance(entry, Mapping) and {"tool", "slots", "order"} <= set(entry)
        if n_batches == 1 or not (is_call or name in NOTES):
            continue
        others = [uns.pop(f"{name}.{batch}", {}) for batch in range(1, n_batches)]
        if not is_call:
            for other in others:
                uns[name] = other | uns[name]
        elif not all(is_same(entry, other) for other in others):  # else one cohort was split, and joined again
            calls[name] = [entry, *others]
    stale: set[str] = set()
    for name in sorted(calls, key=lambda name: int(uns[name]["order"])):
        if (own := _stale_outputs(calls[name], stale)) is not None:
            uns[name]["apart"] = np.array(own, dtype=object)
            stale.update(own)


def _stale_outputs(batches: list[Any], stale_inputs: set[str]) -> list[str] | None:
    """The columns and tables that mean something else in each batch. None if the call holds for them all."""
    call = batches[0]
    if call["tool"] == "map_genes":
        return None
    outputs = [name for slot in ("obs", "obsm") for name in call["slots"].get(slot, ())]
    if call["tool"] not in PER_SAMPLE or call["params"].get("align") or stale_inputs & set(provenance.names(call)):
        return outputs
    if not all(is_same(_fitted(call), _fitted(other)) for other in batches[1:]):
        return outputs
    # A score is split at its own batch's median.
    halves = [name for name in outputs if "cutoff" in call and name.endswith("_group") and name != call["name"]]
    earlier = [name for other in batches for name in other.get("apart", ())]
    return list(dict.fromkeys([*halves, *earlier])) or None


def _fitted(call: Mapping[str, Any]) -> dict[str, Any]:
    fitted = {name: call.get(name) for name in FITTED}
    fitted["params"] = {name: value for name, value in call.get("params", {}).items() if name != "rows"}
    return fitted


def is_same(first: Any, second: Any) -> bool:
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        return first.keys() == second.keys() and all(is_same(first[name], second[name]) for name in first)
    if type(first) is not type(second):
        return False
    if isinstance(second, pd.Series) and second.index.is_unique and first.index.is_unique:
        return first.reindex(second.index).equals(second)  # the genes may have been filtered
    if isinstance(second, pd.Series | pd.DataFrame):
        return first.equals(second)
    return np.shape(first) == np.shape(second) and pd.Series(np.ravel(first)).equals(pd.Series(np.ravel(second)))
