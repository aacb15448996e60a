"""A SummarizedExperiment from R as an AnnData, and what a call has changed in it.

Only the changes go back. So the user's object keeps its class, its ranges, and whatever AnnData has no place for.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from r_shims import objects

from .. import _scale as scales
from .._clinical.obs import settle
from .._core.labels import restored
from ..io import (
    Parts,
    Stated,
    Value,
    annotation,
    assay,
    check_unique,
    experiment_parts,
    is_same,
    read_container,
    record_statements,
    varm_column,
)
from ..pp import check_orientation

WHERE = "the SummarizedExperiment"


def is_experiment(value: Value) -> bool:
    return "aml_experiment" in value.classes


class Experiment:
    """``adata`` is what :func:`io.read` makes of the same object, except that repeated genes stay apart."""

    def __init__(self, value: Value, *, may_rewrite: bool = False) -> None:
        sent = value.items()
        assays = sent["assays"].items("assay")
        parts = Parts(
            assays, sent["genes"].texts(), sent["samples"].texts(), sent["obs"], sent["var"], sent["metadata"]
        )
        if not parts.samples and not assays:
            parts.samples = [f"sample_{n + 1}" for n in range(sent["n_samples"].vector()[0])]
        adata, statements = read_container(parts, WHERE, sent["classes"].texts())
        self.adata = adata
        self.main_assay = next((name for name in ("counts", *assays) if name in assays.keys() - adata.layers), None)
        self._genes = adata.var_names
        self._before = _snapshot(_slots(adata))
        self._matrices = {name: values.copy() for name, values in _matrices(adata).items()} if may_rewrite else None
        check_orientation(adata)
        check_unique(adata.obs_names.tolist(), WHERE)
        news = {layer: stated for layer, stated in statements.items() if _is_news(adata, layer, stated)}
        record_statements(adata, news, declared=[])
        settle(adata)

    def changes(self) -> dict[str, Any]:
        """The reply for R. What is None has been removed."""
        adata = self.adata
        rows = self._kept_rows()
        is_new = self._is_rewritten(rows)
        now = _slots(adata)
        senders: dict[str, Callable[[Any], Any]] = {"obs": objects.vector, "var": objects.vector, "uns": objects.to_r}
        changes: dict[str, Any] = {
            slot: _changed(self._before[slot], now[slot], senders.get(slot, annotation)) for slot in now
        }
        changes["varm_column"] = varm_column(adata)
        if is_new:
            return {"changes": changes, "experiment": experiment_parts(adata)}
        if rows is not None and self._matrices is not None:
            layers = {name: values for name, values in _matrices(adata).items() if not self._is_as_sent(name, rows)}
            changes["assays"] = {name: assay(values) for name, values in layers.items()}
            changes["rows"] = None if adata.var_names.equals(self._genes) else objects.vector(rows + 1)
        return {"changes": changes}

    def _kept_rows(self) -> Any:
        """Where the genes were in the user's object; None if they have been renamed or merged."""
        if self.adata.var_names.equals(self._genes):
            return np.arange(len(self._genes))
        if self._genes.is_unique and self.adata.var_names.isin(self._genes).all():
            return self._genes.get_indexer(self.adata.var_names)
        return None

    def _is_rewritten(self, rows: Any) -> bool:
        if rows is None:
            return True
        return self._matrices is not None and self.adata.X is not None and not self._is_as_sent(None, rows)

    def _is_as_sent(self, layer: str | None, rows: Any) -> bool:
        sent = (self._matrices or {}).get(layer)
        now = _matrices(self.adata)[layer]
        if sent is None or sparse.issparse(sent) != sparse.issparse(now):
            return False
        if sparse.issparse(sent):
            return (sent[:, rows] != now).nnz == 0
        return np.array_equal(sent[:, rows], now, equal_nan=True)


def _is_news(adata: AnnData, layer: str | None, stated: Stated) -> bool:
    """What the object says of an assay counts once; size factors count again when they have changed."""
    record = scales.stored(adata, layer)
    if record is None:
        return True
    if stated.library is None or record.reason != scales.STATED:
        return False
    ratio = stated.library / record.library
    return not np.allclose(ratio, np.nanmedian(ratio), rtol=1e-12, atol=0, equal_nan=True)


def _matrices(adata: AnnData) -> dict[str | None, Any]:
    return {name: values for name, values in {**adata.layers, None: adata.X}.items() if values is not None}


def _slots(adata: AnnData) -> dict[str, Mapping[str, Any]]:
    columns = {slot: dict(restored(getattr(adata, slot)).items()) for slot in ("obs", "var")}
    return {**columns, "obsm": adata.obsm, "varm": adata.varm, "uns": adata.uns}


def _snapshot(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _snapshot(item) for name, item in value.items()}
    return value.copy() if isinstance(value, pd.Series | pd.DataFrame | np.ndarray) else value


def _changed(before: Mapping[str, Any], now: Mapping[str, Any], send: Callable[[Any], Any]) -> dict[str, Any]:
    removed = dict.fromkeys(name for name in before if name not in now)
    return removed | {name: send(item) for name, item in now.items() if not is_same(before.get(name), item)}
