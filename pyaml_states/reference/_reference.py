from dataclasses import replace

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core import store
from .._core.arguments import check_anndata, check_flags, check_type
from .._core.docstrings import shared_parameters
from .._core.errors import InputError, warn
from .._core.labels import storable
from .._scale import Expression
from ..io._source import FilePath
from ..tl._shared.model import Model
from . import _file
from ._apply import RANGE_COLUMNS, apply_parts, range_columns
from ._cohort import Cohort
from ._file import Content
from ._freeze import Parts, freeze
from ._new_samples import Genes
from ._percentiles import marker_points, place, points_of
from ._privacy import shareable, shareable_cohort

MIN_SAMPLES = 10  # the means of fewer would give their profiles away


class Reference:
    """A fitted cohort, frozen: it gives a new sample the results that it would have had in the cohort.

    By default it can be shared. It holds no sample name and no clinical value, and no patient's profile can be rebuilt
    from it; the manual's page on references says what summaries still reveal.

    Examples
    --------
    >>> cohort = aml.datasets.simulate_cohort(60)
    >>> aml.tl.state_space(cohort, "group", control="healthy")
    >>> new = aml.datasets.simulate_cohort(1, rng=5)
    >>> aml.Reference.from_adata(cohort).apply(new)
    >>> new.obs[["state_x", "out_of_range"]].shape
    (1, 2)
    """

    def __init__(self, content: Content) -> None:
        self._content = content
        self.genes = content.cohort.genes
        self.n_samples = content.cohort.n_samples
        self.simulated = content.simulated
        self.private = content.private
        self.models: dict[str, Model] = {key: part.model for key, part in content.parts.kept.items()}
        self.left_out = content.parts.left_out

    def __repr__(self) -> str:
        kind = "Private reference" if self.private else "Reference"
        samples = "simulated samples" if self.simulated else "samples"
        text = f"{kind} of {self.n_samples} {samples} and {len(self.genes)} genes, with {', '.join(self.models)}"
        return f"{text}; without {', '.join(self.left_out)}" if self.left_out else text

    @property
    def columns(self) -> set[str]:
        """The names that :meth:`apply` writes in ``obs`` and ``obsm``."""
        written = (name for part in self._content.parts.kept.values() for name in part.writes)
        return {*RANGE_COLUMNS, "percentiles", *written}

    @classmethod
    def from_adata(cls, adata: AnnData, *, private: bool = False) -> "Reference":
        """Freeze the stored results that can be applied to one sample.

        A result that is stale, or that would give a patient back, is left out, with a warning; ``left_out`` has the
        reasons.

        Parameters
        ----------
        adata
            A cohort of 10 or more samples, with results.
        private
            Keep everything exactly, for your own lab's use. Patients' profiles can be rebuilt from such a reference.
        """
        check_anndata(adata)
        check_flags(private=private)
        parts, source = freeze(adata)
        return cls.from_parts(adata, parts, source, private)

    @classmethod
    def from_parts(cls, adata: AnnData, parts: Parts, source: Expression | None, private: bool) -> "Reference":
        """From models that have been loaded and checked.

        :meta private:
        """
        if adata.n_obs < MIN_SAMPLES and not private:
            raise InputError(
                f"A reference needs at least {MIN_SAMPLES} samples, and this cohort has {adata.n_obs}. Their "
                "expression profiles could be read from it. For your own use only, pass private=True."
            )
        _report_left_out(parts, parts.left_out)
        cohort = Cohort.of(adata, source)
        if not private:
            cohort = shareable_cohort(cohort, source)
            parts = _safe_parts(parts, cohort, adata, source)
        percentiles = marker_points(adata, parts, exact=private)
        return cls(
            Content(parts, cohort.with_edge(source), percentiles, bool(store.noted(adata, "simulated")), private)
        )

    def save(self, path: FilePath) -> None:
        """Write an h5ad file with no samples. One that was loaded from format 1 is written in its safe form.

        Parameters
        ----------
        path
            The file to write.
        """
        content = self._content
        _file.save(_made_safe(content) if content.untested else content, path)

    @classmethod
    def load(cls, path: FilePath, *, private: bool = False) -> "Reference":
        """Read a file from :meth:`save`. One in a newer format is refused.

        Parameters
        ----------
        path
            The file.
        private
            For a file in format 1: mark it as private, so that :meth:`save` keeps all of it.
        """
        check_flags(private=private)
        content = _file.load(path)
        if content.untested and private:
            return cls(replace(content, private=True, untested=False))
        models = [part.model for part in content.parts.kept.values()]
        if content.untested and any(model.holds_values or model.loadings() is not None for model in models):
            warn(
                f"{path} is in format 1, from which patients' expression profiles can be rebuilt. Do not share it. "
                "Make it again from the cohort's results, or save it again to get a safe form."
            )
        return cls(content)

    def apply(
        self,
        new: AnnData,
        *,
        layer: str | None = None,
        align: bool = False,
        history: bool = False,
        key_added: str | None = None,
        copy: bool = False,
    ) -> AnnData | None:
        """Write into ``new`` the ``obs`` and ``obsm`` slots that the fitted tools wrote. Each sample stands alone.

        Samples in another unit are refused. A result with over a tenth of its weight on missing genes is left out, with
        a warning; ``uns["reference"]["coverage"]`` has each one's share. ``obs["out_of_range"]`` marks samples that lie
        far from the whole cohort.

        Parameters
        ----------
        new
            The samples.
        layer
            The layer to use in place of ``X``.
        align
            For 10 or more samples from another platform or unit: move each gene's mean and spread to the reference's.
            That assumes a like mix of patients, and each sample's results then depend on the others.
        history
            Let a subject's earlier visits in ``new`` inform its time to leukaemia, as they did in the cohort. That is
            always the disease arm's time.
        key_added
            A prefix for every name that is written, for samples that have results of their own.
        copy
            Return a copy, and leave ``new`` as it is.
        """
        check_anndata(new, "new")
        check_flags(align=align, history=history)
        new = store.target(new, copy)
        genes = None if self.genes.empty else Genes(new, layer, self._content.cohort, align)
        slots, coverage = apply_parts(self._content.parts, new, genes, history=history)
        slots["obs"] |= range_columns(new, genes)
        slots["obsm"]["percentiles"] = self.percentiles(pd.DataFrame(slots["obs"], index=new.obs_names))
        prefix = f"{key_added}_" if key_added else ""
        store.save(
            new,
            key_added or "reference",
            "reference",
            {"n_samples": self.n_samples, "history": history, "layer": layer, "align": align},
            obs={prefix + name: values for name, values in slots["obs"].items()},
            obsm={prefix + name: values for name, values in slots["obsm"].items()},
            coverage=coverage,
            missing_genes=[] if genes is None else self.genes.index[genes.absent],
            models={storable(prefix + model.name, always=True): model.facts for model in self.models.values()},
        )
        if self.simulated:
            store.note(new, simulated=True)
        return new if copy else None

    def percentiles(self, table: pd.DataFrame) -> pd.DataFrame:
        """Where each of a table's scores, states and absolute free energies lies in the cohort, from 0 to 100.

        Parameters
        ----------
        table
            A row per sample, with the columns that :meth:`apply` writes in ``obs``.
        """
        check_type("table", table, pd.DataFrame, "a table")
        return place(table, self.models.values(), self._content.percentiles)

    @property
    def distributions(self) -> dict[str, pd.DataFrame]:
        """For each result that has percentiles, points of its distribution in the cohort: ``value``, ``percentile``."""
        return self._content.percentiles

    @shared_parameters
    def is_own_cohort(self, new: AnnData, *, layer: str | None = None, align: bool = False) -> bool:
        """Whether these samples are, for the most part, the ones that the reference was made of.

        Parameters
        ----------
        new
            The samples.
        layer
            {layer}
        align
            Whether they are to be aligned, as in :meth:`apply`.
        """
        check_anndata(new, "new")
        check_flags(align=align)
        return not self.genes.empty and Genes(new, layer, self._content.cohort, align).is_own_cohort()


def _safe_parts(parts: Parts, cohort: Cohort, adata: AnnData | None, source: Expression | None) -> Parts:
    safe = shareable(parts, cohort, adata, source)
    unsafe = {key: reason for key, reason in safe.left_out.items() if key not in parts.left_out}
    _report_left_out(safe, unsafe, " For your own use only, private=True (--private-reference) keeps everything.")
    return safe


def _report_left_out(parts: Parts, left_out: dict[str, str], advice: str = "") -> None:
    reasons = "; ".join(f"{key!r}, since {reason}" for key, reason in left_out.items())
    if not parts.kept and not reasons:
        raise InputError(
            "There is no result to freeze. Run tools such as deconvolve, score, state_space or surprisal first."
        )
    if not parts.kept:
        raise InputError(f"No result can be frozen: {reasons}.{advice}")
    if reasons:
        warn(f"The reference leaves out {reasons}.{advice}")


def _made_safe(content: Content) -> Content:
    """Format 1 in the form that is shared. Its percentiles lie on the patients' own values, so they are redrawn."""
    cohort = content.cohort.coarse()
    parts = _safe_parts(content.parts, cohort, None, None)
    levels = np.linspace(0, 100, cohort.n_samples)
    percentiles = {
        name: points_of(np.interp(levels, points["percentile"], points["value"]), exact=False)
        for name, points in content.percentiles.items()
    }
    return Content(parts, cohort, percentiles, content.simulated)
