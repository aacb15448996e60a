"""Expression in R's objects: matrices, data frames, tximport's and edgeR's lists, and Bioconductor's containers."""

import re
import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from .._core import store
from .._core.errors import InputError, warn
from .._core.labels import storable
from ._assays import OFFSET, interpret
from ._batches import merge_batches
from ._experiment import VARM_COLUMN
from ._matrix import Hints, frame_to_anndata
from ._r_values import UnreadableError, Value
from ._stated import Loaded, counts_from_name

KINDS = "a matrix, a data frame, tximport's list, a DGEList, a SummarizedExperiment, a DESeqDataSet or an ExpressionSet"


@dataclass
class Parts:
    """A container's content. Matrices are genes × samples."""

    assays: dict[str, Value]
    genes: list[Any]
    samples: list[Any]
    obs: Value | None = None
    var: Value | None = None
    metadata: Value | None = None
    counts_from: str = ""  # tximport's countsFromAbundance, which tximeta puts in the metadata
    offset: Value | None = None  # edgeR's
    left_out: list[str] = field(default_factory=list)


def holds_expression(value: Value) -> bool:
    return value.is_matrix or value.is_table or _parts(value) is not None


def n_samples(value: Value) -> int:
    if value.is_table:
        return sum(column.type in ("INT", "REAL") and not column.classes for column in value.items().values())
    parts = _parts(value)
    return len(parts.samples) if parts else 0


def to_anndata(value: Value, where: str, hints: Hints) -> Loaded:
    if value.is_table:
        return frame_to_anndata(data_frame(value), where, hints)
    if value.is_matrix and not sparse.issparse(values := value.matrix()):
        rows, columns = value.dimnames()
        if not rows or not columns:
            raise InputError(f"The matrix in {where} has no {'row' if not rows else 'column'} names. Set its dimnames.")
        return frame_to_anndata(pd.DataFrame(values, rows, columns), where, hints)
    if value.type in ("INT", "REAL") and value.texts("names") and not value.classes:  # as counts[, "P1"] leaves it
        sample = re.sub(r"\.r(ds|da|data)(\.\w+)?$", "", where, flags=re.I)
        return frame_to_anndata(pd.DataFrame({sample: value.vector()}, value.texts("names")), where, hints)
    parts = _parts(value)
    if parts is None:
        raise InputError(f"{where} holds a {describe(value)}, not {KINDS}.")
    adata, statements = read_container(parts, where, value.classes)
    if hints.transpose and value.is_matrix:
        adata = adata.T
    if hints.samples is not None:
        raise InputError(f"samples= names a table's columns, but {where} holds a {describe(value)}. Subset it after.")
    return adata, statements


def data_frame(value: Value) -> pd.DataFrame:
    frame = value.frame([])
    return frame.set_axis(value.row_names()) if value.row_names() else frame


def describe(value: Value) -> str:
    plain = {"VEC": "list", "STR": "character vector", "CLO": "function", "ENV": "environment"}
    return next(iter(value.classes), None) or plain.get(value.type, "vector")


def _parts(value: Value) -> Parts | None:
    if value.is_matrix:
        genes, samples = value.dimnames()
        return Parts({"values": value}, genes, samples)
    if value.slot("colData") and value.slot("elementMetadata"):
        return _experiment(value)
    if data := value.slot("assayData"):
        assays = dict(sorted(data.items().items(), key=lambda item: (item[0] != "exprs", item[0])))
        names = next(iter(assays.values())).dimnames()
        return Parts(assays, names[0], names[1], value.slot("phenoData", "data"), value.slot("featureData", "data"))
    items = value.items() if value.type == "VEC" and not value.is_table else {}
    main = next((items[name] for name in ("counts", "E", "abundance") if name in items and items[name].is_matrix), None)
    if main is None:
        return None
    assays = {name: items[name] for name in ("counts", "E", "abundance", "length") if name in items}
    assays = {name: assay for name, assay in assays.items() if assay.shape == main.shape}
    tables = {name: item for name, item in items.items() if item.is_table}
    genes, samples = main.dimnames()
    parts = Parts(assays, genes, samples, tables.get("samples") or tables.get("targets"), tables.get("genes"))
    parts.counts_from = _counts_from(value)
    parts.offset = items.get("offset")
    return parts


def _counts_from(notes: Value | None) -> str:
    stated = notes.items().get("countsFromAbundance") if notes else None
    return next(iter(stated.texts()), "") if stated else ""


def _experiment(value: Value) -> Parts:
    data = value.slot("assays", "data")
    if data is None and (older := value.slot("assays")):  # before Bioconductor 3.10 they were in an environment
        data = older.items().get(".->data") or older.items().get("data")
    genes = value.texts("NAMES") or value.texts("rowRanges", "ranges", "NAMES")
    return Parts(
        data.items("assay") if data else {},
        genes or value.texts("rowRanges", "partitioning", "NAMES"),
        value.texts("colData", "rownames"),
        value.slot("colData"),
        value.slot("rowRanges", "elementMetadata") or value.slot("elementMetadata"),
        value.slot("metadata"),
    )


def read_container(parts: Parts, where: str, classes: list[str]) -> Loaded:
    if odd := [assay for assay in parts.assays.values() if not (assay.is_matrix or assay.is_table or assay.shape)]:
        raise UnreadableError(f"its assay is a {describe(odd[0])}")
    matrices: dict[Any, Any] = {storable(name, always=True): _values(own).T for name, own in parts.assays.items()}
    shape = next((values.shape for values in matrices.values()), (len(parts.samples), len(parts.genes)))
    if shape[1] and not parts.genes:
        raise InputError(f"The genes in {where} have no names. Set its row names.")
    uns = store.plain(parts.metadata.plain_items(parts.left_out) if parts.metadata else {})
    merge_batches(uns, parts.metadata.texts("names") if parts.metadata else [])
    own = uns.pop("anndata", None)  # write_rds's
    index_names = own["index_names"] if own else ("", "")
    samples = parts.samples or [f"sample_{n + 1}" for n in range(shape[0])]
    obs, obsm = _annotation(parts.obs, samples, index_names[0], "obsm", parts.left_out)
    var, varm = _annotation(parts.var, parts.genes, index_names[1], VARM_COLUMN, parts.left_out)
    if own is None:
        if parts.offset and not parts.offset.is_null:
            matrices[OFFSET] = np.atleast_2d(parts.offset.matrix() if parts.offset.shape else parts.offset.vector()).T
        # nf-core's older objects say how their counts were made only in the file's name.
        counts_from = parts.counts_from or _counts_from(parts.metadata) or counts_from_name(where)
        matrices, statements = interpret(matrices, obs, var, classes, counts_from)
    else:
        statements = {}
        main = {None: matrices.pop(next(iter(matrices)))} if own["has_x"] else {}
        matrices = main | matrices
    if parts.left_out:
        warn(f"{', '.join(parts.left_out)} of {where} have no counterpart in AnnData, and were not read.")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(Variable|Observation) names are not unique")
        adata = AnnData(matrices.pop(None, None), obs=obs, var=var, uns=uns, layers=matrices, obsm=obsm, varm=varm)
    store.check_version(adata)
    return adata, statements


def _values(assay: Value) -> Any:
    return assay.frame([]).to_numpy(np.float64) if assay.is_table else assay.matrix()


def _annotation(
    value: Value | None, names: list[Any], index_name: str, slot: str, left_out: list[str]
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The table, and the tables that write_rds nested in the column that the pattern ``slot`` matches."""
    labels = [name if isinstance(name, str) else f"row_{n + 1}" for n, name in enumerate(names)]
    index = pd.Index(labels, dtype=object, name=index_name or None).astype(str)
    ours = {name: item for name, item in (value.items() if value else {}).items() if re.fullmatch(slot, name)}
    table = store.plain(value.frame(left_out, skip=ours)) if value else pd.DataFrame()
    inner = [item for item in ours.values() if item.is_table]
    # After cbind the genes have a column for each batch, none of which describes the whole.
    nested = inner[0].plain_items(left_out) if len(inner) == 1 else {}
    for name, item in nested.items():
        if isinstance(item, pd.DataFrame):
            nested[name] = store.plain(item).set_axis(index) if len(item.columns) else pd.DataFrame(index=index)
    return table.set_axis(index) if len(table.columns) else pd.DataFrame(index=index), nested
