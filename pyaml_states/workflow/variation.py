"""The main axes of expression, and the columns that go with them."""

from dataclasses import dataclass

import pandas as pd

from .._core.types import Array

LEVEL = 0.05
MIN_SHARE = 0.1  # of an axis's variation, for a column to drive it
DEPTH = "sequencing depth"
DETECTED = "the number of genes detected"


@dataclass(frozen=True)
class Candidate:
    name: str
    design: Array  # samples × columns
    technical: bool  # depth, or named like a batch
    is_outcome: bool = False  # known only after the sample was taken, so that it confounds nothing

    @property
    def described(self) -> str:
        return f"{self.name} (perhaps a batch)" if self.technical and self.name not in (DEPTH, DETECTED) else self.name


@dataclass(frozen=True)
class Variation:
    """The main axes of expression, and what goes with each. All arrays are of the samples in ``rows``."""

    rows: Array
    axes: Array
    variance_share: Array
    candidates: list[Candidate]
    table: pd.DataFrame  # a row per candidate and axis

    @property
    def drivers(self) -> pd.DataFrame:
        """The rows of the table that matter, the strongest first."""
        table = self.table[(self.table["q_value"] < LEVEL) & (self.table["share"] >= MIN_SHARE)]
        return table.sort_values("share", ascending=False, kind="stable")
