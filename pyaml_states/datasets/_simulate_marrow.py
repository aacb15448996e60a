"""Simulated leukaemic marrows, under real gene names."""

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.arguments import check_counts
from .._core.docstrings import shared_parameters
from .._core.errors import check_range
from .._core.types import Seed
from ..methods.deconvolution.marrow import LEUKEMIC, NORMAL, TYPES
from ._marrow_model import marrow_model
from ._simulate_cohort import as_simulated, draw_counts


@shared_parameters
def simulate_marrow(n_samples: int = 20, *, rng: Seed = 0) -> AnnData:
    """Simulated counts of the genes of :func:`tl.composition`, with the truth in ``obsm["true_fractions"]``.

    They are noisy mixtures of that model's own profiles: good for trying it out, and no evidence of its accuracy.

    Parameters
    ----------
    n_samples
        The number of marrows.
    rng
        {rng}

    Examples
    --------
    >>> aml.datasets.simulate_marrow(3).obsm["true_fractions"].shape
    (3, 15)
    """
    check_counts(n_samples=n_samples)
    check_range("n_samples", n_samples, 1)
    genes, figures = marrow_model()
    random = np.random.default_rng(rng)
    fractions = random.dirichlet([1.5] * len(LEUKEMIC) + [0.4] * len(NORMAL), n_samples)
    abundance = fractions @ figures.signature.T / figures.factors * figures.lengths
    names = [f"simulated_{i + 1:03d}" for i in range(n_samples)]
    adata = as_simulated(draw_counts(random, abundance, 0.3), pd.DataFrame(index=names), pd.DataFrame(index=genes))
    adata.obsm["true_fractions"] = pd.DataFrame(fractions, names, list(TYPES))
    return adata
