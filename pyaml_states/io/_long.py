"""Tables with a row per gene and sample, made wide."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from .._core.blocks import check_size
from .._core.errors import InputError, format_names, warn
from .._core.types import Array
from ..pp import look_like_genes
from . import _headers as headers
from ._grid import Grid
from ._measures import split_measure
from ._names import DISTINCT, is_summary_row, name_candidates

FILLED = 0.5  # the share of all pairs of a gene and a sample that a long table holds, at least
MAX_CODES = 8  # a table with more columns of numbers than this is wide, so none of them is a sample's number


def widen(grid: Grid) -> Grid:
    """The grid with a column per sample, if its genes recur once for each of some label; else as it is."""
    candidates = name_candidates(grid)
    codes = {position: pd.factorize(grid.labels(position))[0] for position in candidates[:1]}
    n_rows = len(grid.values)
    if not candidates or (_n_levels(codes[candidates[0]]) > DISTINCT * n_rows and len(grid.numeric) > MAX_CODES):
        return grid
    codes = {position: pd.factorize(grid.labels(position))[0] for position in [*candidates, *_code_columns(grid)]}
    gene = _gene_column(grid, [position for position in candidates if _recurs(codes[position])], codes)
    keys = _sample_columns(grid, gene, codes) if gene is not None else []
    if gene is None or not keys:
        return grid
    named = np.all([grid.labels(i) != "" for i in [gene, *keys]], axis=0)
    if named.all():
        return _pivot(grid, gene, keys, codes)
    if lost := [row for row in np.flatnonzero(~named) if not is_summary_row(grid.text.iloc[row].fillna("")).any()]:
        warn(f"{len(lost)} rows of {grid.name} name no gene or no sample, and were left out.")
    return widen(grid.rows(named))


def _n_levels(codes: Array) -> int:
    return int(codes.max(initial=-1)) + 1


def _recurs(codes: Array) -> bool:
    return _n_levels(codes) > 1 and bool(np.median(np.bincount(codes)) > 1)


def _crossed(*codes: Array) -> Array:
    result = codes[0]
    for other in codes[1:]:
        result = pd.factorize(result * _n_levels(other) + other)[0]
    return result


def _follows(codes: Array, key: Array) -> bool:
    """Has each level of the key one level of these codes?"""
    return _n_levels(_crossed(codes, key)) == _n_levels(key)


def _code_columns(grid: Grid) -> list[int]:
    """Numbers that could stand for a sample or a time. The last column is left to hold the values."""
    if len(grid.numeric) > MAX_CODES:
        return []
    return [position for position in grid.numeric[:-1] if split_measure(grid.header[position]) is None]


def _gene_column(grid: Grid, recurring: list[int], codes: dict[int, Array]) -> int | None:
    def evidence(position: int) -> tuple[bool, bool, bool, int]:
        header = grid.header[position]
        known = look_like_genes(grid.labels(position).unique().tolist())
        return known, headers.names_genes(header), not headers.names_samples(header), _n_levels(codes[position])

    named = [position for position in recurring if not headers.names_a_label(grid.header[position])]
    return max(named, key=evidence, default=None)


def _sample_columns(grid: Grid, gene: int, codes: dict[int, Array]) -> list[int]:
    """The fewest columns that, with the gene, tell the rows apart, and whose levels most genes have."""
    n_rows = len(codes[gene])
    others = [i for i in codes if i != gene and _recurs(codes[i]) and not _follows(codes[i], codes[gene])]
    others.sort(key=lambda i: (not headers.names_samples(grid.header[i]), i not in grid.text))
    for size in (1, 2, 3):
        for keys in combinations(others[:MAX_CODES], size):
            sample = _crossed(*(codes[i] for i in keys))
            n_pairs = _n_levels(_crossed(codes[gene], sample))
            if n_pairs >= DISTINCT * n_rows and n_pairs > FILLED * _n_levels(codes[gene]) * _n_levels(sample):
                return list(keys)
    if named := [i for i in others if headers.names_samples(grid.header[i])]:
        raise InputError(
            f"{grid.name} lists genes ({grid.header[gene]!r}) by sample ({grid.header[named[0]]!r}), but not each gene "
            "once for each sample. Save it with a row per gene and a column per sample. If it is a table of visits "
            "with no genes, use AnnData(obs=aml.io.read_clinical(path)), or run --state."
        )
    return []


def _pivot(grid: Grid, gene: int, keys: list[int], codes: dict[int, Array]) -> Grid:
    sample = _crossed(*(codes[i] for i in keys))
    # A symbol that a sample has twice stays two rows, as in a wide table.
    pair = pd.Series(_crossed(codes[gene], sample))
    row = _crossed(codes[gene], pair.groupby(pair).cumcount().to_numpy())
    first_of_row = np.unique(row, return_index=True)[1]
    first_of_sample = np.unique(sample, return_index=True)[1]
    others = [i for i in [*grid.text, *grid.numeric] if i != gene and i not in keys]
    own = {i: pd.factorize(grid.text[i] if i in grid.text else grid.numbers(i))[0] + 1 for i in others}
    of_genes = [gene, *(i for i in others if _follows(own[i], row))]
    of_samples = [i for i in others if i not in of_genes and _follows(own[i], sample)]
    measured = [i for i in grid.numeric if i in others and i not in of_genes and i not in of_samples]
    _check_measured(grid, gene, keys, measured)
    check_size(len(first_of_sample) * len(measured), len(first_of_row))
    values = np.full((len(first_of_row), len(measured), len(first_of_sample)), np.nan)
    for n, position in enumerate(measured):
        values[row, n, sample] = grid.numbers(position)
    names = ["_".join(parts) for parts in zip(*(grid.labels(i)[first_of_sample] for i in keys), strict=True)]
    units = [grid.header[i] for i in measured]
    columns = [f"{name}_{unit}" for unit in units for name in names] if len(units) > 1 else names
    facts = of_samples + keys * (len(keys) > 1)
    return replace(
        grid,
        header=[grid.header[i] for i in of_genes] + columns,
        text=pd.DataFrame({n: grid.labels(i).to_numpy()[first_of_row] for n, i in enumerate(of_genes)}, dtype=object),
        numeric=list(range(len(of_genes), len(of_genes) + len(columns))),
        values=values.reshape(len(first_of_row), -1),
        described={
            grid.header[i]: [""] * len(of_genes) + grid.labels(i)[first_of_sample].tolist() * len(units) for i in facts
        },
        value_name=units[0] if len(units) == 1 else "",
    )


def _check_measured(grid: Grid, gene: int, keys: list[int], measured: list[int]) -> None:
    names = [grid.header[i] for i in measured]
    if len(names) != 1 and not (names and all(map(split_measure, names))):
        raise InputError(
            f"{grid.name} has a row for each {grid.header[gene]!r} and {format_names(grid.header[i] for i in keys)}, "
            f"so it needs one column of values; it has {format_names(names)}. Keep one, or save it with a row per gene "
            "and a column per sample."
        )
