"""How samples compare with a typical blood or marrow sample, which shows their unit without any other sample.

The table is made by ``scripts/build_typical_genes.py`` from GSE74246 (Corces et al. 2016) and TARGET-AML (Bolouri et
al. 2018). It only ever informs a decision on the unit: no value in it enters a result.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._core.types import Array

TABLE = Path(__file__).with_name("typical_genes.tsv.xz")
SHORT = 1500  # bases
WEAK_SHORT = 1200
WEAK_LONG = 3500
MIN_GENES = 20
MANY_SHORT = 300  # with fewer, a slope shows how the genes were chosen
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


class Likeness(NamedTuple):
    """Per sample, and NaN where too few of the table's genes are detected.

    The last three are slopes on log2 length: about 0 for reads, and about −1 for values that were divided by length.
    """

    real: Array  # does it follow the typical profile, as measured data do and invented data do not?
    level: Array  # log2 of its values over the typical CPM
    spread: Array  # the SD of its log2 values over that of the typical ones
    long: Array  # among long genes, of which degraded RNA has lost some
    short: Array  # among short genes, which some libraries lose
    floor: Array  # among genes with a read or two, which no library moves


@dataclass(frozen=True)
class Typical:
    """The table's genes that a matrix has."""

    columns: Array
    level: Array  # NaN for genes that are hardly expressed
    weight: Array
    length: Array
    human: bool

    @classmethod
    def of(cls, names: Sequence[str]) -> "Typical":
        return _find(tuple(names))

    def compare(self, values: Array) -> Likeness:
        """``values`` holds the linear values of ``columns``."""
        expressed = ~np.isnan(self.level)
        typical = self.level[expressed]
        length = self.length[expressed]
        detected = values[:, expressed] > 0
        logs = np.log2(np.where(detected, values[:, expressed], 1))
        weights = detected * self.weight[expressed]
        excess = logs - typical
        trends = np.full((3, len(values)), np.nan)
        with np.errstate(invalid="ignore", divide="ignore"):
            slope, error, spread = _regress(logs, typical, weights)
            level = (weights * excess).sum(axis=1) / weights.sum(axis=1)
            # A mouse gene's level is near that of the human gene with its name, but its length is not.
            if self.human and np.count_nonzero(length < SHORT) >= MANY_SHORT:
                for row, side in enumerate([length >= SHORT, length < SHORT]):
                    trends[row] = _regress(excess[:, side], np.log2(length[side]), weights[:, side])[0]
                trends[2] = [_trend_of_floor(sample, self.length[~expressed]) for sample in values[:, ~expressed]]
        return Likeness((slope > 0.3) & (slope > 3 * error), level, spread, *trends)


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
    # One read is a value that many genes share. A cut-off gives short and long genes the same floor too.
    if short < 1.5 * long and np.mean(values[groups[0]] == short) < 0.03:
        return np.nan
    digit = 10 ** np.floor(np.log10(long) + 0.02)
    rounded = np.allclose([short / digit, long / digit], np.rint([short / digit, long / digit]), rtol=0.01)
    if rounded and long < 2.5 * digit and short < 2.5 * long:
        return np.nan
    return float(np.log(long / short) / np.log(np.median(length[groups[1]]) / np.median(length[groups[0]])))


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


def _regress(y: Array, x: Array, weights: Array) -> tuple[Array, Array, Array]:
    """The weighted slope of each row of ``y`` on ``x``, its standard error, and the ratio of their SDs."""
    n = np.count_nonzero(weights, axis=1)
    total = weights.sum(axis=1, keepdims=True)
    dx = x - (weights * x).sum(axis=1, keepdims=True) / total
    dy = y - (weights * y).sum(axis=1, keepdims=True) / total
    spread = (weights * dx * dx).sum(axis=1)
    slope = np.where(n >= MIN_GENES, (weights * dx * dy).sum(axis=1) / spread, np.nan)
    residual = (weights * np.square(dy - slope[:, None] * dx)).sum(axis=1)
    return slope, np.sqrt(residual / (n - 2) / spread), np.sqrt(slope**2 + residual / spread)
