"""A table of genes and samples as an AnnData."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.errors import InputError, format_names, not_found, warn
from .._core.labels import storable
from .._core.log import logger
from .._core.text import is_missing, is_number
from .._core.types import Array
from ..pp import look_like_genes
from . import _headers as headers
from ._dates import mend_dates
from ._families import check_one_kind, not_samples_by_family
from ._file_names import FILE, of_alignments
from ._grid import JUDGED_CELLS, WIDE, Grid, filled_columns, from_frame, note_numbers, parse
from ._long import widen
from ._measures import UNNAMED, Layout, arrange, split_measure
from ._names import (
    check_genes_in_rows,
    count_leading_facts,
    count_trailing_facts,
    holds_ids,
    is_control_probe,
    is_summary_row,
    row_names,
)
from ._samples import PROBE_ROWS, Columns, not_samples
from ._stated import Loaded, of_measure
from ._table import Table, check_unique

MAX_STATISTICS = 20  # of the columns that are named as statistics, those that others are compared with


@dataclass(frozen=True)
class Hints:
    """What the user, or a format, has settled."""

    decimal: str | None = None
    transpose: bool = False
    samples: Sequence[str] | None = None  # the columns that are samples; every other one is annotation
    compact: bool = False  # whole numbers stay integers
    cohort: bool = True  # unlike a signature's cell types, a cohort's samples resemble each other
    load_in_r: bool = False  # R may load a file that cannot be parsed, and with that run its code
    own_name: str = ""  # for the one sample of a table whose columns are named by their units


def table_to_anndata(table: Table, hints: Hints) -> Loaded:
    if all(map(is_number, table.header[1:])) and look_like_genes(table.header[:1]):
        raise InputError(
            f"{table.name} has no header: its first row is {format_names(table.header, 3)}. Add a row of sample names."
        )
    is_open = hints.samples is None and not hints.transpose
    if is_open and len(table.header) > WIDE and look_like_genes(table.header[1:]):  # refuse before the work of parsing
        check_genes_in_rows(table.header[0], [row[0] for row in table.head], table.header[1:], table.name)
    table = _with_one_header(table)
    ids = _id_columns(table)
    as_text = _not_values(table.header, ids, hints, table.name)
    grid = parse(table, as_text, hints.decimal, described=not hints.transpose, compact=hints.compact)
    return _assemble(grid, hints)


def frame_to_anndata(frame: pd.DataFrame, name: str, hints: Hints) -> Loaded:
    """A table in memory. Its index names the rows, unless it only numbers them."""
    if not isinstance(frame.index, pd.RangeIndex):
        frame = frame.reset_index(names=[level or "" for level in frame.index.names], allow_duplicates=True)
    if frame.empty:
        raise InputError(f"{name} holds no values.")
    header = [str(column) for column in frame.columns]
    ids = [0] if holds_ids(header[0], [str(cell).removesuffix(".0") for cell in frame.iloc[:200, 0]]) else []
    return _assemble(from_frame(frame, name, _not_values(header, ids, hints, name)), hints)


def build(matrices: dict[str | None, Array], obs: pd.DataFrame, var: pd.DataFrame) -> AnnData:
    """From each layer's samples × genes. Summaries and controls move to ``obs``, and dates become symbols again."""
    summary = is_summary_row(var.index) | is_control_probe(var)
    if summary.any():
        obs = obs.assign(
            **{storable(str(var.index[i])): matrices[None][:, i].astype(float) for i in np.flatnonzero(summary)}
        )
        matrices = {layer: values[:, ~summary] for layer, values in matrices.items()}
        var = var[~summary]
    # scanpy writes in place
    layers = {layer: np.require(values, requirements=["C", "W"]) for layer, values in matrices.items()}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(Variable|Observation) names are not unique")
        return AnnData(layers.pop(None), obs=obs, var=var.set_axis(mend_dates(var.index.tolist())), layers=layers)


def _with_one_header(table: Table) -> Table:
    """Firehose repeats each sample's name, and says in a second row what each of those columns holds."""
    samples = table.header[1:]
    kinds = [cell.strip() for cell in table.head[0][1:]]
    is_repeated = 2 * len(set(samples)) <= len(samples)
    if not (is_repeated and len(table.head) > 1 and any(map(split_measure, set(kinds)))):
        return table
    names = [f"{sample}_{kind}" if sample else kind for sample, kind in zip(samples, kinds, strict=True)]
    return replace(table.without_rows(1), header=[table.header[0], *names])


def _id_columns(table: Table) -> list[int]:
    """The first columns, if they hold names that could pass for numbers: row numbers, Entrez IDs, or ``007``."""
    first, second = [*filled_columns(table), 0][:2]
    cells = {i: [row[i] for row in table.head if not is_missing(row[i])] for i in (first, second)}
    if not all(map(is_number, cells[first][:JUDGED_CELLS])):
        return [first]
    ids = takewhile(lambda i: holds_ids(table.header[i], cells[i]), cells)
    return [i for i in ids if i == first or headers.names_genes(table.header[i])]


def _not_values(header: list[str], ids: list[int], hints: Hints, where: str) -> set[int]:
    """The columns that are read as text, whatever they hold."""
    if hints.samples is not None and not hints.transpose:
        chosen = set(hints.samples)
        if unknown := chosen - set(header):
            raise not_found(min(unknown), f"column in {where} named", header)
        return {i for i, name in enumerate(header) if name not in chosen}
    # Only names with a word in them need the slow test, and a table may have 60,000 genes as its columns.
    named = [i for i, name in enumerate(header) if not name[-3:].isdigit() and headers.is_annotation(name)]
    if hints.transpose:  # GC is a gene
        named = [i for i in named if not look_like_genes([header[i]])]
    return {*ids, *named}


def _assemble(grid: Grid, hints: Hints) -> Loaded:
    _check_has_numbers(grid)
    if hints.samples is None and not hints.transpose:
        grid = widen(grid)
    key = row_names(grid, of_samples=hints.transpose)
    if hints.transpose:
        return _samples_in_rows(grid, key, hints), {}
    labels = _gene_names(grid, key)
    if hints.samples is None and hints.cohort:
        check_genes_in_rows(grid.header[key], labels, grid.numeric_names, grid.name)
    layout = _layout(grid, labels, hints)
    main = next(iter(layout.measures.values()))
    _note_text_columns(grid, key, grid.numeric[main[0]], hints)
    given = [hints.own_name] if layout.samples == [""] else layout.samples
    names = of_alignments(given)
    if "" in names:
        raise InputError(f"Column {grid.numeric[main[names.index('')]] + 1} of {grid.name} has numbers but no name.")
    check_unique(names, grid.name)
    facts = {storable(name): [row[grid.numeric[i]] for i in main] for name, row in grid.described.items()}
    if names != given:
        facts[FILE] = given
    n_trailing = count_trailing_facts(labels, grid.numbers(grid.numeric[main[0]]))
    n_leading = count_leading_facts(labels) if hints.cohort else 0  # cell types have no ages
    genes = slice(n_leading, len(labels) - n_trailing)
    if rows := [*range(genes.start), *range(genes.stop, len(labels))]:
        warn(
            f"Rows {format_names(labels[i] for i in rows)} of {grid.name} are not genes, so they annotate the samples."
        )
        facts |= {storable(labels[row]): grid.values[row, main].astype(float).tolist() for row in rows}
    layers = dict(zip([None, *list(layout.measures)[1:]], layout.measures, strict=True))
    matrices = {layer: grid.block(layout.measures[measure])[genes].T for layer, measure in layers.items()}
    taken = {grid.numeric[i] for own in layout.measures.values() for i in own}
    var = _annotation(grid, {key, *taken}).set_axis(labels)[genes]
    long_measure = split_measure(grid.value_name)
    statements = {layer: of_measure(long_measure[1] if long_measure else measure) for layer, measure in layers.items()}
    return build(matrices, pd.DataFrame(facts, index=names), var), statements


def _check_has_numbers(grid: Grid) -> None:
    if grid.numeric:
        return
    if any(map(headers.is_statistic, grid.header)):
        raise InputError(
            f"{grid.name} holds the results of a test ({format_names(filter(None, grid.header), 9)}), and no sample's "
            "expression. Read the matrix that was tested. If some columns are samples, name them with samples= "
            "(--samples)."
        )
    raise InputError(
        f"{grid.name} has no column of numbers that could be a sample; its columns are {format_names(grid.header, 9)}. "
        "If some are samples, name them with samples= (--samples)."
    )


def _gene_names(grid: Grid, key: int) -> list[str]:
    labels = grid.labels(key)
    for position in grid.text if (labels == "").any() else []:  # cBioPortal has only an Entrez ID for some
        spare = grid.labels(position)
        holds_names = spare.nunique() > len(spare) / 2 and not headers.names_a_label(grid.header[position])
        labels = labels.mask((labels == "") & (holds_names | is_summary_row(spare)), spare)
    return [name or f"row_{n + 1}" for n, name in enumerate(labels.tolist())]


def _layout(grid: Grid, genes: list[str], hints: Hints) -> Layout:
    names = grid.numeric_names
    if hints.samples is not None:
        if words := [grid.header[i] for i in grid.text if grid.header[i] in hints.samples]:
            raise InputError(f"Columns {format_names(words)} of {grid.name} hold text, so they cannot be samples.")
        kinds = {(split_measure(name) or (name, UNNAMED))[1] for name in names}
        return Layout(names, {kinds.pop() if len(kinds) == 1 else UNNAMED: list(range(len(names)))})
    rows = slice(None, None, 1 + len(grid.values) // PROBE_ROWS)
    probe = np.asarray(grid.values[rows], dtype=float)
    tests = [i for i in grid.text if headers.is_statistic(grid.header[i])][:MAX_STATISTICS]
    statistics = {grid.header[i]: note_numbers(grid.text[i][rows]).to_numpy() for i in tests}
    others = not_samples(Columns(names, probe, statistics, genes[rows]), cohort=hints.cohort)
    others |= dict.fromkeys(_short_statistics(grid, tests), "a test statistic")
    if hints.cohort:
        others = not_samples_by_family(names, probe, others) | others
    others |= dict.fromkeys(_empty_columns(grid, probe), "empty")
    kept = [i for i in range(len(names)) if i not in others]
    _check_has_numbers(replace(grid, numeric=kept))
    if others:
        reasons = "; ".join(f"{names[i]!r} is {kind}" for i, kind in sorted(others.items())[:8])
        warn(
            f"{len(others)} of the columns of {grid.name} are kept as annotation, not as samples: {reasons}. To "
            "decide otherwise, name the samples with samples= (--samples)."
        )
    if not hints.cohort:
        return Layout([names[i] for i in kept], {UNNAMED: kept})
    layout = arrange([names[i] for i in kept], probe[:, kept], grid.name)
    columns = {measure: [kept[i] for i in own] for measure, own in layout.measures.items()}
    check_one_kind(layout.samples, probe[:, next(iter(columns.values()))], grid.name)
    return Layout(layout.samples, columns)


def _empty_columns(grid: Grid, probe: Array) -> list[int]:
    """Except those that are named like a sample, as ``P3`` is like ``P2``: they are samples that failed."""
    empty = {i for i in np.flatnonzero(np.isnan(probe).all(axis=0)).tolist() if np.isnan(grid.values[:, i]).all()}
    if not empty:
        return []
    patterns = [headers.pattern(name) for name in grid.numeric_names]
    filled = {pattern for i, pattern in enumerate(patterns) if i not in empty}
    return [i for i in empty if patterns[i] not in filled]


def _short_statistics(grid: Grid, tests: list[int]) -> list[int]:
    """limma's and edgeR's columns, whose names could be samples' anywhere but among the other results."""
    if len(tests) < 2:
        return []
    among = [i for i, position in enumerate(grid.numeric) if tests[0] < position <= tests[-1] + 1]
    return [i for i in among if grid.header[grid.numeric[i]] in ("t", "B", "F", "LR", "z", "logCPM", "unshrunk.logFC")]


def _note_text_columns(grid: Grid, key: int, first_sample: int, hints: Hints) -> None:
    """Text among the samples may be a sample that went wrong."""
    names = [grid.header[i] for i in grid.text if i > max(key, first_sample)]
    odd = [name for name in names if not (headers.is_annotation(name) or headers.names_a_label(name))]
    if odd and hints.samples is None:
        warn(f"Columns {format_names(odd)} of {grid.name} hold text, so they are kept as annotation and not as data.")
    elif names:
        logger.info("Columns %s of %s are annotation.", format_names(names), grid.name)


def _annotation(grid: Grid, used: set[int]) -> pd.DataFrame:
    columns = dict(grid.text.items())
    columns |= {position: grid.numbers(position) for position in grid.numeric if position not in used}
    table = {}
    for position in sorted(set(columns) - used):
        name = grid.header[position]
        name = "length" if name.lower() == "length" else storable(name)
        table[name if name and name not in table else f"{name or 'column'}_{position + 1}"] = columns[position]
    annotation = pd.DataFrame(table, index=pd.RangeIndex(len(grid.values)))
    if "length" in annotation:
        annotation["length"] = note_numbers(annotation["length"])
    return annotation


def _samples_in_rows(grid: Grid, key: int, hints: Hints) -> AnnData:
    names = grid.numeric_names
    if "" in names:
        raise InputError(f"Column {grid.numeric[names.index('')] + 1} of {grid.name} has numbers but no name.")
    genes = slice(count_leading_facts(names), len(names) - count_leading_facts(names[::-1]))
    if facts := names[: genes.start] + names[genes.stop :]:
        warn(f"Columns {format_names(facts)} of {grid.name} are not genes, so they annotate the samples.")
    samples = [name or f"row_{n + 1}" for n, name in enumerate(grid.labels(key).tolist())]
    check_unique(samples, grid.name)
    if look_like_genes(samples) and not look_like_genes(names):
        raise InputError(
            f"{grid.name} has a row per gene ({format_names(samples, 3)}). Leave out transpose=True (--transpose)."
        )
    obs = _annotation(grid, {key, *grid.numeric[genes]}).set_axis(samples)
    if unknown := set(hints.samples or ()) - set(samples):
        raise not_found(min(unknown), f"sample in {grid.name} named", samples)
    rows = slice(None) if hints.samples is None else obs.index.isin(hints.samples)
    return build({None: grid.values[rows, genes]}, obs[rows], pd.DataFrame(index=names[genes]))
