"""Making two groups' reads comparable, gene by gene. Values are samples × genes."""

import numpy as np

from ..._core.types import Array

MIN_READS = 10
MIN_SHARE = 0.7  # of the smaller group
# Of the reads. Genes that were picked from a library may all have moved one way, and then their median ratio has too.
MIN_PART = 0.5
MIN_GENES = 100  # a median of fewer ratios is less sure than the total


def expressed(reached: Array, case: Array) -> Array:
    """The genes that reach a level in enough samples to be a trait of the smaller group, whichever samples they are."""
    return reached.sum(axis=0) >= MIN_SHARE * min(case.sum(), (~case).sum())


def well_counted(counts: Array, library: Array, case: Array) -> Array:
    """The genes that even the shallower group can count. Below that, its zeros would pass for a difference."""
    depth = min(np.median(library[case]), np.median(library[~case]))
    return expressed(counts >= (MIN_READS / depth * library)[:, None], case)


def effective_sizes(counts: Array, library: Array) -> Array:
    """Library sizes by the median ratio to the genes' geometric means (Anders and Huber 2010).

    Unlike totals, they do not follow the few genes, such as the globins, that can take much of a library.
    """
    everywhere = np.flatnonzero(counts.min(axis=0) > 0)
    n = len(everywhere)
    if n < MIN_GENES:
        return library
    # A sample at a time, so that no second matrix is made.
    typical = np.exp(sum(np.log(own[everywhere]) for own in counts) / len(counts))
    sizes = np.empty(len(counts))
    for sample, own in enumerate(counts):
        ratios = own[everywhere] / typical
        ratios.partition(n // 2)  # numpy's median would select twice, and far more slowly
        sizes[sample] = (ratios[: (n + 1) // 2].max() + ratios[n // 2]) / 2
    return sizes * np.exp(np.mean(np.log(library / sizes)))
