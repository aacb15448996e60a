"""What a model needs of its cohort to make a form of itself that can be shared."""

from dataclasses import dataclass

import numpy as np
from anndata import AnnData

from ..._core.types import Array
from ..._scale import Expression
from ...methods.privacy import Noise


@dataclass(frozen=True)
class Sharing:
    """A reference from an older file comes without its cohort, and has only the ``noise`` and the genes' figures."""

    noise: Noise
    mean: Array  # of each gene's log values, as the shared file has them
    sd: Array
    adata: AnnData | None = None
    source: Expression | None = None
    patient: Array | None = None  # a code for each sample
    fitted: Array | None = None  # the samples that the model was fitted to, if they are all still here
    trained_weights: bool = False  # the user has asked to share them, although they cannot carry noise

    @property
    def n_patients(self) -> int | None:
        """Of those that the model was fitted to."""
        if self.patient is None or self.fitted is None:
            return None
        return len(np.unique(self.patient[self.fitted]))
