"""The built-in models of lineage, subtype and drug response, which ``scripts/diagnosis/build.py`` fits.

They hold means, loadings and weights, and no sample's values. ``NOTICE`` credits the studies behind them.
"""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from ..methods.diagnosis.figures import Figures

PATH = Path(__file__).with_name("diagnosis_model.npz")


@cache
def diagnosis_model() -> tuple[pd.Index, Figures]:
    """The genes, by symbol, and the figures."""
    with np.load(PATH) as stored:
        arrays = dict(stored)
    for name, values in arrays.items():
        if values.dtype.kind == "f":
            arrays[name] = values.astype(float)
    return pd.Index(arrays["genes"].tolist()), Figures.from_arrays(arrays)
