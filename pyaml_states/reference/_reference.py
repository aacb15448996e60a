from dataclasses import replace

import numpy as np
import pandas as pd
from anndata import AnnData

from .._clinical import obs
from .._core import store
from .._core.arguments import check_anndata, check_flags, check_type
from .._core.docstrings import shared_parameters
from .._core.errors import InputError, warn
from .._core.labels import storable
from .._core.types import Array
from .._scale import Expression
from ..io import FilePath
from ..methods.privacy import MIN_PATIENTS, Noise
from ..tl._shared import Model
from ..tl._transition import GivenDosing
from . import _file
from ._apply import RANGE_COLUMNS, apply_parts, range_columns, read_genes, with_dosing, with_reasons
from ._cohort import Cohort
from ._content import Content
from ._freeze import Parts, freeze
from ._new_samples import Genes
from ._percentiles import Points, marker_points, place, redrawn
from ._privacy import OWN_USE, report_unshared, shareable, shareable_cohort, sharing_of


class Reference:
    """A fitted cohort, frozen: it gives a new sample the results that it would have had in the cohort.

    For your own lab, :meth:`load` a cohort's results, which gives every model exactly. For another lab,
    :meth:`from_adata` makes a form that holds no sample name or clinical column, and whose figures carry noise that
    hides each patient. The manual's page on references says what that leaves out, and what it still reveals.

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
        self.n_patients = content.cohort.n_patients
        self.name = content.cohort.name
        self.from_results = content.from_results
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

    @property
    def needs(self) -> set[str]:
        """The cohort's own columns that models were fitted to, such as a marker. New samples must have them too."""
        return {name for part in self._content.parts.kept.values() for name in part.given}

    @classmethod
    @shared_parameters
    def from_adata(
        cls, adata: AnnData, *, private: bool = False, share_weights: bool = False, subject: obs.Subject = None
    ) -> "Reference":
        """Freeze the stored results that can be applied to one sample.

        A result that is stale, or that cannot be shared, is left out, with a warning; ``left_out`` has the reasons.

        Parameters
        ----------
        adata
            A cohort with results. To be shared, it needs 10 or more patients.
        private
            Keep everything exactly, for your own lab's use. Patients' profiles can be rebuilt from such a reference.
        share_weights
            Also share the scores that were trained on this cohort's outcomes. Their weights are exact, and two versions
            of them tell whether an added patient died, so do this for one version of a cohort only.
        subject
            {subject}
        """
        check_anndata(adata)
        check_flags(private=private, share_weights=share_weights)
        parts, source = freeze(adata)
        reference = cls.from_parts(adata, parts, source, private, subject, share_weights=share_weights)
        report_unshared(reference._content.parts, parts)
        return reference

    @classmethod
    def from_parts(
        cls,
        adata: AnnData,
        parts: Parts,
        source: Expression | None,
        private: bool,
        subject: obs.Subject = None,
        *,
        share_weights: bool = False,
    ) -> "Reference":
        """From models that have been loaded and checked. The shared form may be left with none.

        :meta private:
        """
        patient = _patients(adata, subject)
        n_patients = len(np.unique(patient))
        if n_patients < MIN_PATIENTS and not private:
            raise InputError(
                f"A reference to share needs at least {MIN_PATIENTS} patients, and this cohort has {n_patients}. "
                f"Their expression profiles could be read from it. {OWN_USE}"
            )
        _report_stale(parts)
        cohort = Cohort.of(adata, source, n_patients)
        sharing = None
        if not private:
            sharing = replace(sharing_of(adata, source, patient, cohort), trained_weights=share_weights)
            cohort = shareable_cohort(cohort, sharing)
            parts = shareable(parts, sharing)
        simulated = bool(store.noted(adata, "simulated"))
        return cls(Content(parts, cohort.with_edge(source), marker_points(adata, parts, sharing), simulated, private))

    def save(self, path: FilePath) -> None:
        """Write an h5ad file with no samples. A private reference stays private, and must not be shared.

        Parameters
        ----------
        path
            The file to write.
        """
        content = self._content
        _file.save(content.to_save() if content.to_save else content, path)

    @classmethod
    def load(cls, path: FilePath, *, private: bool = False) -> "Reference":
        """Read a file from :meth:`save`, or a cohort's results. One in a newer format is refused.

        Parameters
        ----------
        path
            The file. The folder that ``run`` wrote, or any h5ad file of results, gives every model exactly, as a
            private reference.
        private
            For a reference from version 0.1.0: mark it as private, so that :meth:`save` keeps all of it.
        """
        check_flags(private=private)
        file = _file.read(path)
        if _file.KEY in file.uns:
            return cls(_file.content_of(file, private=private))
        parts, source = freeze(file)
        if not parts.kept and not parts.left_out:
            raise InputError(
                f"{path} is not a reference, and holds no fitted model. Give the folder that `run` wrote for the "
                "cohort, or its reference.h5ad."
            )
        return cls(replace(cls.from_parts(file, parts, source, private=True)._content, from_results=True))

    def apply(
        self,
        new: AnnData,
        *,
        layer: str | None = None,
        align: bool = False,
        history: bool = False,
        dosing: GivenDosing | None = None,
        treatment_start: str | None = None,
        key_added: str | None = None,
        copy: bool = False,
    ) -> AnnData | None:
        """Write into ``new`` the ``obs`` and ``obsm`` slots that the fitted tools wrote. Each sample stands alone.

        Samples in another unit get only the results that do not depend on it. A result with over a tenth of its weight
        on missing genes is left out too, with a warning; ``uns["reference"]["coverage"]`` has each one's share.
        ``obs["out_of_range"]`` marks samples that lie far from the whole cohort.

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
            Let a subject's earlier visits in ``new`` inform its time to leukaemia, as they did in the cohort. Its
            subject, time and arm are read from columns named as the study's were. Without an arm, it is taken to be in
            the disease arm.
        dosing, treatment_start
            The new subjects' dosing, as for :func:`~pyaml_states.tl.fit_dynamics`. By default each has its arm's
            schedule, or what its row says in the study's columns of dosing.
        key_added
            A prefix for every name that is written, for samples that have results of their own.
        copy
            Return a copy, and leave ``new`` as it is.
        """
        check_anndata(new, "new")
        check_flags(align=align, history=history)
        new = store.target(new, copy)
        genes = read_genes(new, layer, self._content.cohort, align)
        parts = self._content.parts
        if dosing is not None or treatment_start is not None:
            parts = with_dosing(parts, new, dosing, treatment_start)
        slots, coverage = apply_parts(parts, new, genes, history=history)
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
            missing_genes=self.genes.index[genes.absent] if isinstance(genes, Genes) else [],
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
        places = place(table, self.models.values(), self._content.percentiles)
        # Their decimals say how far a value lies from two patients' own.
        return places.round() if self.from_results else places

    @property
    def distributions(self) -> Points:
        """For each result that has percentiles, points of its distribution in the cohort: ``value``, ``percentile``."""
        return self._content.percentiles

    @property
    def summaries(self) -> Points:
        """The :attr:`distributions` in a form that holds no patient's own value, also for a private reference."""
        points = self._content.percentiles
        if not self.private and self._content.to_save is None:
            return points
        noise = Noise().of(*(own["value"].to_numpy() for own in points.values()))
        return redrawn(points, self.n_patients or self.n_samples, noise)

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
        genes = read_genes(new, layer, self._content.cohort, align)
        return isinstance(genes, Genes) and genes.is_own_cohort()


def _patients(adata: AnnData, subject: obs.Subject) -> Array:
    """A code for each sample's patient: by the column that is named, here or in a stored call, or else as tools do."""
    if subject is None:
        named = [call["params"].get("subject") for call in store.results(adata).values()]
        subject = next((name for name in named if isinstance(name, str) and name in adata.obs), None)
    codes = obs.subjects(adata, subject, np.ones(adata.n_obs, dtype=bool))[1]
    return np.arange(adata.n_obs) if codes is None else codes


def _report_stale(parts: Parts) -> None:
    reasons = with_reasons(parts.left_out)
    if not parts.kept and not reasons:
        raise InputError(
            "There is no result to freeze. Run tools such as deconvolve, score, state_space or surprisal first."
        )
    if not parts.kept:
        raise InputError(f"No result can be frozen: {reasons}.")
    if reasons:
        warn(f"The reference leaves out {reasons}.")
