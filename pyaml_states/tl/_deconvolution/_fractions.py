"""What the models that give fractions share: their columns' names, their warnings and their bars on a card."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core.errors import format_names, warn
from ..._core.types import Array
from .._shared import inputs
from .._shared.samples import Slots


@dataclass(frozen=True)
class FractionKeys:
    fractions: str

    def of(self, quantity: str) -> str:
        return f"{self.fractions}_{quantity}"

    @property
    def rank_correlation(self) -> str:
        return self.of("rank_r")

    @property
    def reliable(self) -> str:
        return self.of("reliable")


def report_fits(names: pd.Index, rows: Array, slots: Slots, keys: FractionKeys, what: str) -> None:
    """Name the samples that have no fractions, and those whose fractions are unreliable."""
    missing = slots["obsm"][keys.fractions].iloc[:, 0].isna().to_numpy()
    cause = f"is empty, constant or incomplete on the genes of {what}, or resembles none of its cell types"
    inputs.report_missing(names[rows], missing[rows], "fractions", cause)
    poor = ~missing & ~slots["obs"][keys.reliable]
    if poor.any():
        warn(
            f"The fractions of {poor.sum()} of {rows.sum()} samples are unreliable ({format_names(names[poor])}), "
            f"since they fit {what} poorly. Are they of another tissue, or of poor quality? They are marked in "
            f"obs[{keys.reliable!r}]."
        )


def percents(adata: AnnData, keys: FractionKeys) -> tuple[pd.DataFrame, tuple[Array, Array]]:
    """The fractions in percent, and their limits, which are missing where there is no interval."""
    table = 100 * obs.table(adata, keys.fractions)
    low, high = (100 * np.asarray(adata.obsm.get(keys.of(end), table * np.nan)) for end in ("low", "high"))
    return table, (low, high)


def poor_fits(adata: AnnData, keys: FractionKeys) -> Array:
    """The samples that have fractions, but unreliable ones."""
    has_fractions = obs.table(adata, keys.fractions).iloc[:, 0].notna().to_numpy()
    return has_fractions & ~adata.obs[keys.reliable].to_numpy(bool)
