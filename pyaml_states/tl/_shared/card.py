"""What a model says of its samples on their cards. Each entry holds one result, for all the samples."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._core import store
from ..._core.types import Array
from ...methods.privacy import NOISE, Noise

Part = Literal["identity", "composition", "scores", "survival", "state", "drugs", "other"]
NEAR_EDGE = 0.85  # of the distance at which a sample is out of range; about 1 in 50 like samples lies further


def value_text(value: float) -> str:
    """Three significant digits, zeros included, and an exponent only where decimals would not be read."""
    size = abs(value)
    if size == 0 or not np.isfinite(value):
        text = f"{value:zg}".replace("inf", "∞")
    elif 99.95 <= size < 1e9:
        text = f"{value:,.0f}"
    elif 1e-4 <= size < 1e9:
        text = f"{value:#.3g}"
    else:
        digits, _, power = f"{value:.1e}".partition("e")
        text = f"{digits}×10{str(int(power)).translate(_RAISED)}"
    return text.replace("-", "−")


_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def percent_text(percent: float) -> str:
    """Rounding never says none or all."""
    if 0 < percent < 0.5:
        return "<1%"
    return ">99%" if 99.5 <= percent < 100 else f"{percent:.0f}%"


@dataclass(frozen=True)
class Skill:
    """How well a score predicted in its cohort. Each triple is an estimate and its 95% limits."""

    concordance: Array
    p_value: float  # of the concordance, corrected for the number of scores that were judged together
    n: int
    n_events: int | None = None  # a shared file does not say
    gain: Array | None = None  # in concordance, over the clinical covariates
    endpoint: str = ""
    factors: tuple[str, ...] = ()  # those covariates
    # The verdicts among a run's findings: whether it predicted on its own, and whether it added to the factors.
    predicts: bool | None = None
    adds: bool | None = None
    confounded: bool = False  # the first of them came with a caution

    @property
    def beats_chance(self) -> bool:
        if self.predicts is not None:
            return self.predicts
        return bool(self.concordance[1] > 0.5 and self.p_value < 0.05)

    def shareable(self, noise: Noise) -> "Skill":
        """With the same verdict. The number of events, or exact figures, would tell an added patient's outcome."""
        draws = noise.of(self.concordance).normal(2)
        concordance = _blurred(self.concordance, self.n, draws[0], 2)
        if self.beats_chance and self.predicts is None:
            concordance = concordance.clip(0.51)
        gain = None if self.gain is None else _blurred(self.gain, self.n, draws[1], 3)
        bound = 0.049 if self.beats_chance else 1.0
        return replace(self, concordance=concordance, p_value=bound, n_events=None, gain=gain)


def _blurred(triple: Array, n: int, draw: float, digits: int) -> Array:
    """One of n patients moves an estimate by about its standard error over √n."""
    error = (triple[2] - triple[1]) / 4
    return np.round(triple + NOISE * error / np.sqrt(n) * draw, digits)


def out_of_reach(adata: AnnData) -> Array:
    """Which of a reference's new samples are not known to be like its cohort, so that no place in it can be given."""
    applied = list(store.results(adata, "reference").values())
    if not applied or "reference_distance" not in adata.obs:
        return np.zeros(adata.n_obs, dtype=bool)
    # A small cohort lies closer to its own mean than new samples of its kind do.
    limit = min(1, NEAR_EDGE * (1 + 3 / applied[-1]["params"]["n_samples"]))
    return ~(adata.obs["reference_distance"].to_numpy() <= limit)


@dataclass(frozen=True)
class Risk:
    """What makes a row a risk score."""

    title: str
    high: Array  # which samples lie in the higher-risk half
    skill: Skill | None
    prognostic: bool = True  # False for a trained score that failed its own validation


@dataclass(frozen=True, kw_only=True, eq=False)
class Entry:
    label: str
    meaning: str  # one line, for a reader who knows no method
    doubt: str = ""  # why the result is unreliable in the samples that are `doubted`
    doubted: Array | None = None
    warning: str = ""  # for every sample
    lacks_genes: bool = False  # the warning says so
    listed: bool = False  # the table of samples shows it from the start


@dataclass(frozen=True, kw_only=True, eq=False)
class Row(Entry):
    part: Part
    values: Array  # numbers or labels, by sample
    column: str = ""  # of `obs`. If it is one of the model's markers, its percentile stands beside it
    style: Callable[[float], str] = value_text
    unit: str = ""  # for the table's heading; `style` writes it beside each value
    limits: tuple[Array, Array] | None = None
    level: float = 0.95
    scale: float = 1  # from the marker to `values`
    remarks: Sequence[str] | None = None  # by sample
    risk: Risk | None = None
    source: str = ""  # the column of the one other row that it is computed from
    unproven: bool = False  # it was tested in the cohort, and not borne out


@dataclass(frozen=True, kw_only=True, eq=False)
class Shares(Entry):
    """Parts of a whole in percent, as samples × cell types."""

    table: pd.DataFrame
    limits: tuple[Array, Array]  # missing where there is no interval
    groups: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the cell types under each heading
    meanings: Mapping[str, str] = field(default_factory=dict)
