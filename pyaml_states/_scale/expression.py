"""The views of an expression matrix that tools ask for. No tool reads ``X`` itself."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
from anndata import AnnData
from scipy import sparse

from .._core.blocks import check_size, dense, is_dask, map_blocks
from .._core.errors import InputError
from .._core.types import Array
from .evidence import Evidence, Values, from_linear, to_linear
from .inference import COUNTS_LEVEL, HOW, NO_LINEAR_FORM, OTHER_BASE, PER_MILLION_LEVELS, SEQUENCING_UNITS, UNKNOWN_LOG
from .record import Scale
from .scale import get_matrix, resolve

# "log" is for comparing a cohort's samples: it takes declared logarithms, and those of unknown base, as given.
# "declared" is limma's, and takes even logarithms of raw counts as given.
# "log2" is for weights that travel between cohorts: log2(x + 1) of per-million values, or an array's log2.
View = Literal["log", "declared", "log2", "linear", "counts"]
MOST_ARRAY_LEVEL = 8  # in log2 over typical CPM: beyond it, the strong genes would pass a 16-bit scanner's range


@dataclass(frozen=True)
class Columns:
    """Which columns make each wanted gene: ``source[i]`` belongs to gene ``target[i]``."""

    source: Array
    target: Array

    @classmethod
    def of(cls, source: Array) -> "Columns":
        return cls(np.asarray(source), np.arange(len(source)))

    @property
    def size(self) -> int:
        return int(self.target.max(initial=-1)) + 1

    def subset(self, keep: Array) -> "Columns":
        """For the genes that ``keep`` marks."""
        used = keep[self.target]
        return Columns(self.source[used], (np.cumsum(keep) - 1)[self.target[used]])

    def merge(self, values: Array, *, add: bool) -> Array:
        """Sum or average the columns of each gene; ``values`` holds the ``source`` columns."""
        if np.array_equal(self.target, np.arange(len(self.target))):
            return values
        weights = np.ones(len(self.target)) if add else 1 / np.bincount(self.target)[self.target]
        return np.ascontiguousarray(values @ sparse.csr_array((weights, (np.arange(len(self.target)), self.target))))

    def read(self, block: Any, convert: Callable[[Array], Array], *, add: bool) -> Array:
        """Each gene from a block of the matrix, whose values are converted before they are merged."""
        one_each, repeated, others = self._split
        values = convert(dense(block, one_each))
        if len(repeated):
            values[:, repeated] = others.merge(convert(dense(block, others.source)), add=add)
        return values

    def read_logs(self, block: Any, record: Scale) -> Array:
        """Each gene's logarithm as it is stored. Only where a gene has several columns is it undone, to sum them."""
        if not is_additive(record):
            return self.read(block, np.asarray, add=False)
        one_each, repeated, others = self._split
        values = dense(block, one_each)
        if len(repeated):
            linear = to_linear(dense(block, others.source), record.scale, record.pseudocount)
            values[:, repeated] = from_linear(others.merge(linear, add=True), record.scale, record.pseudocount)
        return values

    @cached_property
    def _split(self) -> tuple[Array, Array, "Columns"]:
        """One column of each gene; the few genes that have several; and the columns of those."""
        one_each = np.zeros(self.size, dtype=np.intp)
        one_each[self.target] = self.source
        several = np.bincount(self.target) > 1
        return one_each, np.flatnonzero(several), self.subset(several)


def is_additive(record: Scale) -> bool:
    """Reads of one gene add up; probes of one gene are averaged."""
    return record.scale == "counts" or (record.unit in SEQUENCING_UNITS and record.scale != UNKNOWN_LOG)


def is_as_given(record: Scale, view: View) -> bool:
    return record.own_logs and (view == "declared" or (view == "log" and not record.raw))


class Expression:
    """One layer of an AnnData, with its scale resolved."""

    def __init__(self, adata: AnnData, layer: str | None = None, record: Scale | None = None) -> None:
        self.layer = layer
        self.matrix = get_matrix(adata, layer)
        self._stored = Values(adata, self.matrix, layer)
        self.record = record or resolve(adata, layer, self._stored)
        self._stored.recorded_totals = self.record.totals
        self.scale = self.record.scale
        self.unit = self.record.unit
        self.linear_unit = "cpm" if self.scale == "counts" else self.unit
        self.converted_to: set[str] = set()  # what declared logarithms have been read as, other than themselves

    @property
    def evidence(self) -> Evidence:
        """What the values show on their scale."""
        return self._stored.read_as(self.scale, self.record.pseudocount)

    def values(self, view: View, columns: Columns | None = None, rows: Array | None = None) -> Array:
        """The view as one dense samples × genes array. Empty samples are missing throughout."""
        keep = np.ones(self.matrix.shape[0], dtype=bool) if rows is None else rows
        width = self.matrix.shape[1] if columns is None else columns.size
        check_size(int(keep.sum()), width)
        self.require(view)
        out = np.empty((int(keep.sum()), width))
        position = np.concatenate(([0], np.cumsum(keep)))
        if is_dask(self.matrix):
            return np.concatenate(self._blocks(partial(_select, keep), view, columns))

        def fill(values: Array, span: slice) -> None:
            out[position[span.start] : position[span.stop]] = values if rows is None else values[keep[span]]

        self._blocks(fill, view, columns)
        return out

    def map(
        self, func: Callable[[Array], Array], view: View, columns: Columns | None, description: str, height: int = 1
    ) -> Array:
        """Apply a per-sample function to the view, in blocks of ``height`` samples or more, and stack the results."""
        self.require(view)
        return np.concatenate(self._blocks(partial(_apply, func), view, columns, description, height))

    def moments(self, view: View, columns: Columns | None) -> tuple[Array, Array]:
        """Each gene's mean and SD, over the samples that have it."""
        n, total, squares = self.map(_moments, view, columns, "Reading").sum(axis=0)
        mean = total / np.where(n > 0, n, np.nan)
        return mean, np.sqrt((squares - total * mean).clip(0) / np.maximum(n - 1, 1))

    @cached_property
    def log_moments(self) -> tuple[Array, Array]:
        """Of all the genes."""
        return self.moments("log", None)

    def total(self, weights: Any, view: View, columns: Columns | None) -> Array:
        """``weights @ view`` for a sparse matrix of weights, without holding the view."""
        self.require(view)
        if is_dask(self.matrix):
            return np.sum(self._blocks(partial(_weigh, weights), view, columns), axis=0)
        out = np.zeros((weights.shape[0], columns.size if columns else self.matrix.shape[1]))
        self._blocks(lambda values, rows: np.add(out, _weigh(weights, values, rows), out=out), view, columns)
        return out

    def require(self, view: View) -> None:
        where = self._stored.where
        record = self.record
        if view == "counts" and self.scale != "counts" and not record.raw:
            raise InputError(
                f"This step needs raw counts, but {where.lower()} is {self.scale}. Pass a layer of counts (--layer)."
            )
        centred = self.scale in ("log2", UNKNOWN_LOG) and (record.centred or record.standardised)
        if view == "linear" and (self.scale == "logratio" or centred):
            raise InputError(
                f"{where} holds log ratios, z-scores or centred values, which no longer say how much of each gene "
                "there is. This step needs counts, TPM, FPKM or intensities: pass those with layer= (--layer)."
            )
        if view in ("log2", "linear") and self.scale == UNKNOWN_LOG:
            self.require_levels()
            raise InputError(
                f"{where} looks logarithmic ({record.reason}), and this step must know the base. {HOW} {OTHER_BASE}"
            )

    def require_levels(self) -> None:
        """For a step that compares the genes within one sample, which z-scores have made alike."""
        if self.record.standardised and not (self.scale == "logratio" and self.record.reason == "declared"):
            raise InputError(
                f"{self._stored.where} holds z-scores or centred values, as scanpy's scale leaves them, which "
                "no longer say how much of each gene there is. Pass the values from before that step with layer=, or "
                "use adata.raw.to_adata(). If they are log ratios, declare that: aml.pp.set_scale(adata, 'logratio')."
            )

    def require_library(self) -> None:
        """For a step whose result is compared with other cohorts', so that it needs the true CPM."""
        if self.record.panel:
            raise InputError(
                f"{self._stored.where} holds reads of a panel of genes, whose total is not the library size "
                "that CPM need. Read all the genes and drop some afterwards, or give the library sizes: "
                "aml.pp.set_scale(adata, scale, library_size=column), or --library-size. With library_size='total', "
                "the panel's totals are used, and results hold within this cohort only."
            )
        if self._is_off_a_million():
            raise InputError(
                f"{self._stored.where} adds up to about {np.median(self.evidence.totals):.2g} a sample, far "
                "from the per-million values that this step needs; FPKM-UQ does so. Bring each sample's total to a "
                "million with aml.pp.set_scale(adata, library_size='total') (--library-size total), or for a panel "
                "give the totals of all the genes. For an array, declare unit='intensity' (--unit intensity)."
            )

    def _is_off_a_million(self) -> bool:
        if self.scale in NO_LINEAR_FORM or self.unit == "intensity" or not np.isnan(self.record.library).all():
            return False
        seen = self.evidence
        if self.unit is None and not seen.has_zeros:  # as on an array
            return seen.level > MOST_ARRAY_LEVEL
        # A few short genes can take up most of a real library's TPM or FPKM.
        too_low = self.unit in (None, "cpm") and seen.level < PER_MILLION_LEVELS[0]
        return too_low or seen.level > COUNTS_LEVEL

    def _in_words(self, view: View) -> str:
        linear = str(self.unit).upper() if self.unit in SEQUENCING_UNITS else "linear values"
        return {"counts": "counts", "linear": linear}.get(view, f"log2({linear} + 1)")

    def _blocks(
        self,
        func: Callable[[Array, slice], Any],
        view: View,
        columns: Columns | None,
        description: str = "Reading",
        height: int = 1,
    ) -> list[Any]:
        if self.record.own_logs and not is_as_given(self.record, view):
            self.converted_to.add(self._in_words(view))
        work = partial(_convert, self.record, view, columns, func)
        width = len(columns.source) if columns else None
        return map_blocks(self.matrix, work, width=width, height=height, description=description)


def _apply(func: Callable[[Array], Array], values: Array, _: slice) -> Array:
    return func(values)


def _moments(values: Array) -> Array:
    known = ~np.isnan(values)
    values[~known] = 0
    return np.stack([known.sum(axis=0), values.sum(axis=0), np.einsum("ij,ij->j", values, values)])[None]


def _weigh(weights: Any, values: Array, rows: slice) -> Array:
    return weights[:, rows] @ values


def _select(keep: Array, values: Array, rows: slice) -> Array:
    return values[keep[rows]]


def _convert(
    record: Scale,
    view: View,
    columns: Columns | None,
    func: Callable[[Array, slice], Any],
    block: Any,
    rows: slice,
) -> Any:
    if is_as_given(record, view):
        values = _as_log2(dense(block) if columns is None else columns.read_logs(block, record), record.scale)
    else:
        values = _converted(record, view, columns, block, rows)
    if record.n_genes >= 10:  # among fewer genes, all zeros can be a measurement
        values[record.totals[rows] == 0] = np.nan
    return func(values, rows)


def _converted(record: Scale, view: View, columns: Columns | None, block: Any, rows: slice) -> Array:
    summed = columns is not None and is_additive(record) and columns.size < len(columns.source)
    rescale = not np.isnan(record.library).all()
    through_linear = view in ("linear", "counts") or rescale or summed or record.pseudocount is not None
    through_linear |= record.log_form is not None
    linear = partial(_linear, record, view)
    if columns is not None and summed:
        values = columns.read(block, linear, add=True)
    else:
        values = dense(block) if columns is None else columns.read(block, np.asarray, add=False)
        values = linear(values) if through_linear else values
    if through_linear:
        return _from_linear(values, record, view, record.library[rows] if rescale else None)
    return _as_log2(values, record.scale)


def _linear(record: Scale, view: View, values: Array) -> Array:
    values = to_linear(values, record.scale, record.pseudocount)
    return _whole_again(values) if view == "counts" and record.raw else values


def _from_linear(values: Array, record: Scale, view: View, library: Array | None) -> Array:
    if view != "counts" and library is not None:
        values /= np.where(library > 0, library, np.nan)[:, None]
        values *= 1e6
    if view in ("linear", "counts"):
        return values
    if view == "log" and record.log_form is not None:
        total, pseudocount = record.log_form
        return np.log2(values * (total / 1e6) + pseudocount)
    if record.scale == "log2" and record.pseudocount is None:
        return np.log2(values, out=values)
    return _as_log2(values, "linear")


def _as_log2(values: Array, scale: str) -> Array:
    if scale in ("counts", "linear"):
        values += 1
        np.log2(values, out=values)
    elif scale == "log1p":
        values /= np.log(2)
    return values


def _whole_again(counts: Array) -> Array:
    """Whole counts, where only the digits kept of their logarithms part them from it."""
    whole = np.rint(counts)
    return np.where(np.abs(counts - whole) <= 4e-5 * (counts + 1), whole, counts)
