"""The discriminant, fitted again without each fold of subjects, so that it places them as it would new samples.

It parts the samples that it was fitted to more than any others. Shrinking it does not cure that, and loses accuracy.
"""

from dataclasses import dataclass

import numpy as np

from ..._core.types import Array
from ..blas import one_blas_thread
from . import axis
from .separation import default_folds, fit_fold


@dataclass(frozen=True)
class Refits:
    """Each fold's axis, on which the controls that it was fitted to average 0, and the ill 1."""

    own: Array  # each sample's place on the axis that left it out
    weights: Array  # samples × folds: each axis as a mixture of the centred samples
    origins: Array

    def place(self, products: Array, fold: Array) -> Array:
        """Other samples, from their products with the centred samples, each on the axis of its fold."""
        return (products * self.weights.T[fold]).sum(axis=1) - self.origins[fold]


def deal(subject: Array, ill: Array, names: Array) -> Array:
    """Each sample's fold. Subjects are dealt out by group and then by name, so neither a seed nor row order counts."""
    if min(len(np.unique(subject[side])) for side in (ill, ~ill)) < 2:
        subject = np.arange(len(ill))  # without its only subject, a group would leave nothing to fit
    _, first_name = np.unique(subject[np.argsort(names)], return_index=True)
    share_ill = np.bincount(subject, ill) / np.bincount(subject)
    turn = np.argsort(np.lexsort((first_name, share_ill)))
    return turn[subject] % default_folds(len(ill))


@one_blas_thread()
def refit(gram: Array | axis.Tall, ill: Array, fold: Array) -> Refits:
    """``gram`` is of the centred samples."""
    weights = np.zeros((len(ill), fold.max() + 1))
    for left_out in range(fold.max() + 1):
        part = fit_fold(gram, fold == left_out, None)
        labels = ill[part.train]
        shift = labels @ part.vectors
        shift[axis.n_combined(len(labels)) :] = 0
        x = part.vectors @ shift
        distance = max(x[labels].mean() - x[~labels].mean(), 1e-12)
        weights[part.train, left_out] = part.vectors @ (shift / part.variance) / distance
    places = gram.values @ (gram.values.T @ weights) if isinstance(gram, axis.Tall) else gram @ weights
    origins = np.array([places[~ill & (fold != left_out), left_out].mean() for left_out in range(fold.max() + 1)])
    return Refits(places[np.arange(len(ill)), fold] - origins[fold], weights, origins)
