"""What a reference knows of its cohort as a whole: its unit, and each gene's usual level and spread."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core import store
from .._core.errors import InputError
from .._core.types import Array
from .._scale import Columns, Expression, View, is_as_given
from ..methods.privacy import MIN_PATIENTS, significant
from ..methods.profiles import distances, effective_count, held_out_distances
from ..pp import looks_like_tags

MIN_FOR_RANGE = 3  # samples: any one left out, the others still have a spread


@dataclass(frozen=True, eq=False)
class Cohort:
    n_samples: int
    # The mean and SD of the log view, and the IDs that each gene was mapped from. It is the file's var.
    genes: pd.DataFrame = field(default_factory=pd.DataFrame, metadata={"saved": False})
    scale: str = ""
    unit: str | None = None
    pseudocount: float | None = None  # the log view is log2(linear + this); None if there is no linear view
    closed: bool = False  # its library sizes were of these genes alone, so a new sample's must be too
    depth: float = 1e6  # a usual library size
    edge: float = np.inf  # the distance beyond which a sample is out of range
    tags: bool = False  # its counts are of UMIs or 3′ tags, which do not rise with gene length
    # New values are taken as they come: no pseudocount is undone, and missing genes are not estimated or explained.
    as_given: bool = False
    own_logs: bool = False  # the log view is the declared logarithms, whose linear values add up to about `total`
    total: float = 1e6
    n_patients: int | None = None
    name: str = ""  # what the cohort's report calls it

    @classmethod
    def of(cls, adata: AnnData, source: Expression | None, n_patients: int) -> Self:
        cohort = cls(adata.n_obs, n_patients=n_patients, name=str(store.noted(adata, "source", "")))
        if source is None:
            return cohort
        mean, sd = source.log_moments
        genes = pd.DataFrame({"mean": mean, "sd": sd}, index=adata.var_names)
        if "original_id" in adata.var:
            genes["original_id"] = adata.var["original_id"].astype(object)
        cohort = replace(
            cohort, genes=genes, scale=source.scale, unit=source.unit, pseudocount=_pseudocount(source, mean)
        )
        if is_as_given(source.record, "log"):
            cohort = replace(cohort, own_logs=True, total=float(significant(source.record.usual_total, 2)))
        if cohort.per_read:
            totals = source.map(row_totals, "linear", None, "Freezing")
            cohort = replace(cohort, closed=bool(np.nanmedian(totals) > 0.999999e6), tags=counts_tags(source))
        if source.scale == "counts":
            cohort = replace(cohort, depth=float(significant(float(np.nanmean(source.record.library)), 1)))
        return cohort

    def with_edge(self, source: Expression | None) -> Self:
        if source is None or self.n_samples < MIN_FOR_RANGE:
            return self
        if self.n_samples < MIN_PATIENTS:  # so few lie far closer to their own mean than a new sample does
            own = held_out_distances(source.values("log"))
        else:
            own = source.map(partial(distances, self.mean, self.sd), "log", None, "Freezing")
        # From a percentile, so that one odd sample in the cohort does not widen the range by half again.
        edge = max(1.5 * np.nanquantile(own, 0.9), 1.06 * np.nanmax(own))
        return replace(self, edge=float(significant(edge, 2)))

    @property
    def per_read(self) -> bool:
        return self.scale == "counts" or self.unit == "cpm"

    @property
    def mean(self) -> Array:
        return self.genes["mean"].to_numpy()

    @property
    def sd(self) -> Array:
        return self.genes["sd"].to_numpy()

    @property
    def zero(self) -> float:
        """The log value of a gene that is not expressed, where there is one."""
        return float(np.log2(self.pseudocount or 1))

    @property
    def n_expressing(self) -> Array:
        """About how many samples have each gene. Only where 0 means none of it is that fewer than all."""
        if not self.pseudocount:
            return np.full(len(self.genes), self.n_samples)
        return effective_count(self.mean - self.zero, self.sd, self.n_samples)

    @property
    def expressed(self) -> Array:
        return self.n_expressing > self.n_samples / 2

    @property
    def usual(self) -> Array:
        """The log value that stands in for each gene where a new sample lacks it."""
        return np.where(self.expressed, self.mean, self.zero)

    def from_log(self, log: Array, view: View) -> Array:
        if view == "log" or (view == "log2" and not self.own_logs):
            return log
        linear = (np.exp2(log) - (self.pseudocount or 0)).clip(0) * (1e6 / self.total)
        if view == "log2":
            return np.log2(linear + 1)
        return np.rint(linear * self.depth / 1e6) if view == "counts" else linear

    def share_of_reads(self, genes: Array) -> float:
        """The share of a usual sample that lies in these genes."""
        if self.pseudocount is None:
            return float(genes.mean())
        linear = np.nan_to_num(self.from_log(self.usual, "linear"))
        return float(linear[genes].sum() / linear.sum())

    def representatives(self, columns: Columns) -> Array:
        """For each gene of a model, the most expressed of the cohort's columns that make it."""
        order = np.lexsort((-self.mean[columns.source], columns.target))
        return columns.source[order[np.unique(columns.target[order], return_index=True)[1]]]


def counts_tags(source: Expression) -> bool:
    return source.record.umi or (not source.record.reads and looks_like_tags(source))


def row_totals(values: Array) -> Array:
    return np.nansum(values, axis=1)


def _pseudocount(source: Expression, mean: Array) -> float | None:
    try:
        source.require("linear")
    except InputError:
        return None
    if is_as_given(source.record, "log"):
        return source.record.pseudocount if source.scale == "log2" else 1.0
    gene = Columns.of(np.array([np.nanargmin(mean)]))
    return float(np.rint(np.nanmedian(np.exp2(source.values("log", gene)) - source.values("linear", gene))))
