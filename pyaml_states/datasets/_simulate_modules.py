"""Simulated gene-set scores with a planted module."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.arguments import check_counts, check_numbers
from .._core.docstrings import shared_parameters
from .._core.types import Seed
from ._simulate_states import without_genes


@shared_parameters
def simulate_modules(
    sizes: Sequence[int] = (30, 30, 30),
    n_sets: int = 400,
    *,
    n_members: int = 8,
    r: float = 0.8,
    sd: float = 2,
    shift: float = 0,
    rng: Seed = 0,
) -> AnnData:
    """Simulated scores, in ``obsm["faime"]``, for the groups A, B, C, … of ``obs["group"]``.

    In the last group the first sets form a module. All else is standard normal, around its group's mean.

    Parameters
    ----------
    sizes
        The number of samples in each group.
    n_sets
        The number of gene sets.
    n_members
        The number of sets in the module.
    r
        The correlation of the module's sets in the last group.
    sd
        Their standard deviation there.
    shift
        The standard deviation of each set's group means.
    rng
        {rng}
    """
    check_counts(n_sets=n_sets, n_members=n_members)
    check_numbers(r=r, sd=sd, shift=shift)
    random, codes = np.random.default_rng(rng), np.repeat(np.arange(len(sizes)), sizes)
    values, last = random.normal(size=(len(codes), n_sets)), codes == codes[-1]
    values[last, :n_members] = sd * (
        np.sqrt(r) * random.normal(size=(sizes[-1], 1)) + np.sqrt(1 - r) * values[last, :n_members]
    )
    values += random.normal(0, shift, (len(sizes), n_sets))[codes]
    adata = without_genes(pd.DataFrame({"group": [chr(ord("A") + code) for code in codes]}))
    adata.obsm["faime"] = pd.DataFrame(values, adata.obs_names, [f"SIMULATED_{i + 1}" for i in range(n_sets)])
    return adata
