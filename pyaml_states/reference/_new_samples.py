"""New samples, seen through a reference's genes and unit."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.errors import InputError
from .._core.types import Array
from .._scale import Columns, Expression, View
from ..methods.profiles import distances, platform_slopes
from ..pp import check_orientation, match
from ..tl._shared import GeneView, Samples
from ._cohort import Cohort, row_totals
from ._filtered import looks_filtered, too_weak
from ._units import in_unit_of, logged_as

MIN_ALIGNED = 10


class Genes:
    """The new matrix's columns as the reference's genes. With ``align``, on the reference's platform too."""

    def __init__(self, new: AnnData, layer: str | None, cohort: Cohort, align: bool) -> None:
        check_orientation(new)
        self.cohort = cohort
        self.align = align
        self.position = _positions(new, cohort.genes)
        self.absent = ~np.isin(np.arange(len(cohort.genes)), self.position)
        self.source = Expression(new, layer) if align else in_unit_of(cohort, new, layer)
        if not (align and cohort.own_logs):
            self.source.record = logged_as(cohort, self.source.record)
        self.floor = 0.0  # the lowest log value in a file whose weak genes were filtered out
        self.weak = np.zeros(len(self.absent), dtype=bool)  # the absent genes that are taken to lie there
        if not align and not cohort.as_given and looks_filtered(cohort, self.absent):
            self.floor = float(np.nanmin(self.source.map(_lowest, "log", None, "Reading")))
            self.weak = too_weak(cohort, self.absent)
        self.guessed_reads = 0.0  # the share of each library size that had to be estimated
        if align:
            self._check_alignable()
        elif cohort.closed:
            self._close()

    def _check_alignable(self) -> None:
        n = np.count_nonzero(self.source.record.totals)
        if n < MIN_ALIGNED:
            raise InputError(
                f"Aligning estimates each gene's shift from the new samples, and needs {MIN_ALIGNED}; there are {n}."
            )
        if self.source.scale == "counts":
            self._close()

    def _close(self) -> None:
        """Make the library sizes those of the reference's genes, with a usual share for the missing ones."""
        record = self.source.record
        no_extra = (self.position >= 0).all()
        if no_extra and record.scale == "counts" and not self.absent.any():
            return
        share = self.source.map(row_totals, "linear", Columns.of(np.flatnonzero(self.position >= 0)), "Reading") / 1e6
        if no_extra and self.absent.any() and np.nanmedian(share) < 0.999999:
            return  # the sizes were kept from before those genes were dropped
        if not self.cohort.as_given:
            self.guessed_reads = self.cohort.share_of_reads(self.absent & ~self.weak)
        library = np.nan_to_num(record.library, nan=1e6) * share / max(1 - self.guessed_reads, 1e-9)
        self.source.record = replace(record, library=library)

    def locate(self, wanted: Columns) -> tuple[Array, Columns]:
        """Which of a model's genes are measured, and the new columns that make those."""
        goal = np.full(len(self.absent) + 1, -1)
        goal[wanted.source] = wanted.target
        own = goal[self.position]
        columns = np.flatnonzero(own >= 0)
        columns = columns[np.argsort(own[columns], kind="stable")]
        present, compact = np.unique(own[columns], return_inverse=True)
        return present, Columns(columns, compact)

    def lacking(self, genes: GeneView) -> Array:
        return ~np.isin(np.arange(genes.columns.size), self.locate(genes.columns)[0])

    def map(self, func: Callable[[Array], Array], genes: GeneView, description: str, height: int = 1) -> Array:
        present, columns = self.locate(genes.columns)
        own = self.cohort.representatives(genes.columns)
        stand_ins = self._stand_ins(genes.view)[own] if genes.stand_ins is None else genes.stand_ins
        func = partial(_filled, func, present, stand_ins)
        if not self.align:
            return self.source.map(func, genes.view, columns, description, height)
        mean, slope = (figure[own[present]] for figure in self._platform)
        floor = self.cohort.zero if self.cohort.pseudocount else -np.inf

        def aligned(log: Array) -> Array:
            moved = (log - mean) * slope + self.cohort.mean[own[present]]
            return func(self.cohort.from_log(moved.clip(floor), genes.view))

        return self.source.map(aligned, "log", columns, description, height)

    def _stand_ins(self, view: View) -> Array:
        usual = self.cohort.usual
        return self.cohort.from_log(np.where(self.weak, np.minimum(usual, self.floor), usual), view)

    @cached_property
    def _platform(self) -> Array:
        """For each of the reference's genes, its mean in the new samples, and what its deviations are multiplied by."""
        present, columns = self.locate(Columns.of(np.arange(len(self.absent))))
        mean, sd = self.source.moments("log", columns)
        figures = np.full((2, len(self.absent)), np.nan)
        figures[:, present] = mean, platform_slopes(sd, self.cohort.sd[present], len(self.source.record.totals))
        return figures

    def distances(self) -> Array:
        """How far each sample lies from the cohort; 1 is the edge of its range."""
        cohort = self.cohort
        every = GeneView("log", Columns.of(np.arange(len(self.absent))), np.full(len(self.absent), np.nan))
        return self.map(partial(distances, cohort.mean, cohort.sd), every, "Applying the reference") / cohort.edge

    def is_own_cohort(self) -> bool:
        """Whether these are the very samples that the reference was made of, by their means."""
        present, columns = self.locate(Columns.of(np.arange(len(self.absent))))
        used = self.cohort.expressed[present]
        gaps = np.abs(self.source.moments("log", columns)[0] - self.cohort.mean[present])[used]
        # Other patients' means differ by at least this much by chance alone.
        chance = self.cohort.sd[present][used] / np.sqrt(self.cohort.n_samples)
        return bool(np.nanmedian(gaps / chance.clip(1e-9)) < 0.3)


@dataclass
class NewSamples(Samples):
    genes: Genes | None = None

    def map(self, func: Callable[[Array], Array], genes: GeneView | None, description: str, height: int = 1) -> Array:
        if self.genes is None or genes is None:
            return super().map(func, genes, description, height)
        return self.genes.map(func, genes, description, height)

    def missing(self, genes: GeneView) -> Array:
        if self.genes is None or genes.stand_ins is not None:
            return super().missing(genes)
        cohort = self.genes.cohort
        unknown = cohort.expressed & ~self.genes.weak
        return self.genes.lacking(genes) & unknown[cohort.representatives(genes.columns)]


def _positions(new: AnnData, genes: pd.DataFrame) -> Array:
    """For each of the new columns, the reference's gene that it belongs to, or −1."""
    position = np.full(new.n_vars, -1)
    if "original_id" in genes:  # the same pipeline gives the same IDs, which the cohort's own mapping then covers
        own = {name: i for i, ids in enumerate(genes["original_id"].tolist()) for name in str(ids).split("; ")}
        by_id = np.array([own.get(str(name), -1) for name in new.var_names.tolist()])
        n_found = len(np.unique(by_id[by_id >= 0]))
        if n_found == len(genes) or (by_id >= 0).all():
            return by_id
        if n_found > len(genes) / 2:
            position = by_id
    try:
        found = match(new, genes.index.tolist(), what="the reference", min_share=0, aliases=True)
    except InputError:
        if (position < 0).all():
            raise
        return position  # IDs that only the cohort's own table could translate
    columns = found.columns.source
    named = found.found[found.columns.target]
    still_open = (position[columns] < 0) & ~np.isin(named, position)
    position[columns[still_open]] = named[still_open]
    return position


def _lowest(values: Array) -> Array:
    return np.fmin.reduce(values, axis=1)


def _filled(func: Callable[[Array], Array], present: Array, stand_ins: Array, values: Array) -> Array:
    if len(present) == len(stand_ins):
        return func(values)
    filled = np.tile(stand_ins, (len(values), 1))
    filled[:, present] = values
    filled[np.isnan(values).all(axis=1)] = np.nan
    return func(filled)
