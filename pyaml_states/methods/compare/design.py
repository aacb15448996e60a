"""Two groups of samples as independent subjects: those who are in both groups, and those who are in one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy
from scipy import sparse

from ..._core.types import Array
from .groups import counted, part_weights

NEGLIGIBLE = 1e-8


@dataclass(frozen=True)
class Part:
    """Subjects that one test compares. A pair counts by its change, and any other subject by its mean."""

    members: sparse.csr_array  # subjects × samples: what each sample adds to its subject's value
    tested: Array  # 1 for a subject of the group and 0 for a control; 1 for every pair
    covariates: Array  # subjects × terms
    paired: bool

    def values(self, by_sample: Array) -> Array:
        """Features × subjects, from features × samples."""
        if self.members.nnz == len(self.tested) == by_sample.shape[1]:
            return by_sample  # each sample is a subject, in the same order
        return np.ascontiguousarray(by_sample @ self.members.T)

    def subset(self, keep: Array) -> "Part":
        return Part(self.members[np.flatnonzero(keep)], self.tested[keep], self.covariates[keep], self.paired)

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        """The number of pairs; or of controls, and of the group's subjects."""
        n = int(self.tested.sum())
        return (n,) if self.paired else (len(self.tested) - n, n)

    @cached_property
    def basis(self) -> Array:
        """Orthonormal columns for what is allowed for. Covariates count by their ranks (Quade 1967)."""
        terms = self.covariates
        if terms.size and self.paired:
            terms = np.sign(terms) * scipy.stats.rankdata(np.abs(terms), axis=0)
        elif terms.size:
            terms = scipy.stats.rankdata(terms, axis=0)
        return self._span(terms)

    @property
    def is_adjusted(self) -> bool:
        return self.basis.shape[1] > (not self.paired)

    @cached_property
    def contrast(self) -> Array:
        """What the covariates leave of the group's indicator."""
        return self.tested - self.basis @ (self.tested @ self.basis)

    @cached_property
    def linear_basis(self) -> Array:
        """As :attr:`basis`, but of the covariates as they are."""
        return self._span(self.covariates)

    @cached_property
    def effect(self) -> Array:
        """Each subject's weight in the least-squares estimate of the difference."""
        rest = self.tested - self.linear_basis @ (self.tested @ self.linear_basis)
        return rest / (rest @ rest)

    @property
    def is_estimable(self) -> bool:
        """Whether the covariates leave anything of the group, by their values and by their ranks."""
        total = self.tested @ self.tested
        return all(total - np.square(self.tested @ own).sum() > NEGLIGIBLE for own in (self.basis, self.linear_basis))

    @property
    def df(self) -> int:
        return len(self.tested) - self.linear_basis.shape[1] - 1

    def _span(self, terms: Array) -> Array:
        if not self.paired:  # a pair's change has no level of its own
            terms = np.column_stack([np.ones(len(terms)), terms])
        lengths = np.linalg.norm(terms, axis=0)
        left, singular, _ = np.linalg.svd(terms[:, lengths > 0] / lengths[lengths > 0], full_matrices=False)
        return left[:, singular > NEGLIGIBLE]


def split(case: Array, covariates: Array, subject: Array | None) -> list[Part]:
    """The pairs and the other subjects, where there are any and the covariates leave their difference open."""
    if subject is None:
        subject = np.arange(len(case))
    # Numbered by their first samples, so that without repeats the subjects are the samples.
    _, first, subject = np.unique(subject, return_index=True, return_inverse=True)
    subject = np.argsort(np.argsort(first))[subject]
    n_samples = np.zeros((len(first), 2))
    np.add.at(n_samples, (subject, case.astype(int)), 1)
    share = 1 / n_samples[subject, case.astype(int)]
    seen = n_samples > 0
    is_pair = seen[:, 0] & seen[:, 1]
    sign = np.where(is_pair[subject] & ~case, -1, 1)
    members = sparse.csr_array((sign * share, (subject, np.arange(len(case)))))
    own = members @ covariates
    # Means of one value differ by rounding, which ranks would take for a change.
    largest = np.abs(covariates).max(axis=0)
    own = np.round(own / np.where(largest > 0, largest, 1), 12)
    parts = []
    for paired, rows in ((True, is_pair), (False, counted(seen) & ~is_pair)):
        if rows.any():
            parts.append(Part(members, seen[:, 1].astype(float), own, paired).subset(rows))
    return [part for part in parts if part.is_estimable]


def weights(parts: list[Part]) -> Array:
    """Each part's weight in a combined z. Their squares add up to 1."""
    return part_weights([part.sizes for part in parts])
