"""How samples compare with a typical blood or marrow sample, which shows their unit without any other sample.

The table is made by ``scripts/build_typical_genes.py`` from GSE74246 (Corces et al. 2016) and TARGET-AML (Bolouri et
al. 2018). It only ever informs a decision on the unit: no value in it enters a result.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from .._core.types import Array

TABLE = Path(__file__).with_name("typical_genes.tsv.xz")
SHORT = 1500  # degraded RNA loses most of longer genes, which looks like a division by length
WEAK_SHORT = 1200
WEAK_LONG = 3500
MIN_GENES = 20
MANY_SHORT = 300
MIDWAY = -0.4  # between the trend of reads, about 0, and that of length-normalised values, about −1
MARGIN = 0.2
PANEL_MARGIN = 0.45
DEGRADED = 0.45  # how much further degraded RNA can lower the slope of expressed genes
_ID_LENGTH = 15
_GENE = re.compile(r".*?(ENSG\d{11})|(?:hsa:)?([^|\s]*)")


@cache
def _table() -> tuple[pd.DataFrame, dict[str, int]]:
    table = pd.read_csv(TABLE, sep="\t", dtype={"ensembl": object, "entrez": object})
    table = table.fillna({"ensembl": "", "entrez": ""})
    rows = {
        name: row
        for column in ("symbol", "ensembl", "entrez")
        for row, names in enumerate(table[column].tolist())
        for name in names.split("|")
        if name
    }
    return table, rows


@dataclass(frozen=True)
class Likeness:
    """Per sample. NaN where too few of the table's genes are detected."""

    real: Array  # does it follow the typical profile, as measured data do and invented data do not?
    level: Array  # log2 of its values over the typical CPM
    trend: Array  # the slope of that on log2 length
    margin: Array  # how far from MIDWAY the trend must lie to decide


@dataclass(frozen=True)
class Typical:
    """The table's genes that a matrix has."""

    columns: Array
    level: Array  # NaN for genes that are hardly expressed
    weight: Array
    length: Array
    human: bool  # a mouse gene's level is near that of the human gene with its name, but its length is not

    @classmethod
    def of(cls, names: Sequence[str]) -> "Typical":
        return _find(tuple(names))

    def compare(self, values: Array) -> Likeness:
        """``values`` holds the linear values of ``columns``."""
        expressed = ~np.isnan(self.level)
        typical = self.level[expressed]
        logs, weights = self._expressed(values)
        excess = logs - typical
        with np.errstate(invalid="ignore", divide="ignore"):
            slope, error = _regress(logs, typical, weights)
            level = (weights * excess).sum(axis=1) / weights.sum(axis=1)
            trend, margin = _trend_of_expressed(excess, self.length[expressed], weights)
        floor = np.array([_trend_of_floor(row, self.length[~expressed]) for row in values[:, ~expressed]])
        clear = np.abs(floor - MIDWAY) > MARGIN
        trend = np.where(clear, floor, trend)
        margin = np.where(clear, MARGIN, margin + DEGRADED * (trend < MIDWAY))
        real = (slope > 0.3) & (slope > 3 * error)
        return Likeness(real, level, np.where(real & self.human, trend, np.nan), margin)

    def trend_of_short(self, values: Array) -> Array:
        """The slope among short genes: about −1 for UMIs and 3′ tags, and less steep for degraded RNA. Or NaN."""
        expressed = ~np.isnan(self.level)
        short = self.length[expressed] < SHORT
        if short.sum() < MANY_SHORT or not self.human:
            return np.full(len(values), np.nan)
        logs, weights = self._expressed(values)
        excess = logs - self.level[expressed]
        with np.errstate(invalid="ignore", divide="ignore"):
            return _regress(excess[:, short], np.log2(self.length[expressed][short]), weights[:, short])[0]

    def _expressed(self, values: Array) -> tuple[Array, Array]:
        """The logarithms of the typically expressed genes, and their weights, which are 0 where undetected."""
        expressed = ~np.isnan(self.level)
        detected = values[:, expressed] > 0
        return np.log2(np.where(detected, values[:, expressed], 1)), detected * self.weight[expressed]


def _trend_of_floor(values: Array, length: Array) -> float:
    """From genes with a read or two, whose value is the same at any length unless it was divided by that.

    Neither biology nor degraded RNA moves this. It is NaN if such genes were filtered out or rounded away.
    """
    if len(values) == 0 or np.mean(values == 0) < 0.15:
        return np.nan
    groups = [(values > 0) & side for side in (length < WEAK_SHORT, length > WEAK_LONG)]
    if min(group.sum() for group in groups) < MIN_GENES:
        return np.nan
    short, long = (np.quantile(values[group], 0.05, method="lower") for group in groups)
    digit = 10 ** np.floor(np.log10(long) + 0.02)
    rounded = np.allclose([short / digit, long / digit], np.rint([short / digit, long / digit]), rtol=0.01)
    if rounded and long < 2.5 * digit and short < 2.5 * long:
        return np.nan
    return float(np.log(long / short) / np.log(np.median(length[groups[1]]) / np.median(length[groups[0]])))


def _trend_of_expressed(excess: Array, length: Array, weights: Array) -> tuple[Array, Array]:
    """The slope on log2 length, and its margin. Short genes, which degraded RNA spares, count most."""
    short = length < SHORT
    if short.sum() < MANY_SHORT:
        trend, error = _regress(excess, np.log2(length), weights)
        return trend, np.maximum(PANEL_MARGIN, 3 * error)
    slopes = [_regress(excess[:, side], np.log2(length[side]), weights[:, side])[0] for side in (short, ~short)]
    return np.average(slopes, axis=0, weights=(0.7, 0.3)), np.full(len(excess), MARGIN)


@lru_cache(maxsize=4)
def _find(given: tuple[str, ...]) -> Typical:
    table, known = _table()
    names = [_first_name(str(name)) for name in given]
    rows = np.array([known.get(name.upper(), -1) for name in names])
    columns = np.flatnonzero(rows >= 0)
    human = sum(names[column] in known for column in columns) > len(columns) / 2
    level, variance, length = table[["level", "variance", "length"]].to_numpy(float)[rows[columns]].T
    return Typical(columns, level, 1 / variance, length, human)


def _first_name(name: str) -> str:
    """The Ensembl ID in a name such as ``KIT|ENSG00000157404.15``, or else its first word."""
    if name.isalnum() and (len(name) == _ID_LENGTH or "ENSG" not in name):  # most symbols, and bare IDs
        return name
    found = _GENE.match(name)
    return (found[1] or found[2]) if found else name


def _regress(y: Array, x: Array, weights: Array) -> tuple[Array, Array]:
    """The weighted slope of each row of ``y`` on ``x``, and its standard error."""
    n = np.count_nonzero(weights, axis=1)
    total = weights.sum(axis=1, keepdims=True)
    dx = x - (weights * x).sum(axis=1, keepdims=True) / total
    dy = y - (weights * y).sum(axis=1, keepdims=True) / total
    spread = (weights * dx * dx).sum(axis=1)
    slope = np.where(n >= MIN_GENES, (weights * dx * dy).sum(axis=1) / spread, np.nan)
    residual = (weights * np.square(dy - slope[:, None] * dx)).sum(axis=1)
    return slope, np.sqrt(residual / (n - 2) / spread)
