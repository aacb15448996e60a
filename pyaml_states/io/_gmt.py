"""Gene sets in GMT and GMX format."""

import csv
import sys
from itertools import chain, dropwhile, zip_longest
from pathlib import Path

from .._core.errors import InputError, format_names, warn
from .._core.files import suffix
from .._core.text import is_missing
from ..pp import look_like_genes
from . import _headers as headers
from ._dates import mend_dates
from ._source import FilePath, read_text

_LAYOUT = (
    "A GMT file has a line per set, with its name, a description (which may be 'na') and its genes, separated by tabs. "
    "A table with a line per gene must have just two columns, the set and the gene."
)


def read_gmt(path: FilePath) -> dict[str, list[str]]:
    """Read gene sets: a line per set, with its name, a description and its genes, separated by tabs.

    A GMX file, which has a column per set, is read too, and so is either kind without the descriptions, and a table
    of two columns with a line for each gene of each set. A gene listed twice counts once. Two different sets with one
    name are refused.

    Parameters
    ----------
    path
        The GMT or GMX file, which may be compressed.
    """
    rows = _rows(path)
    where = Path(path).name
    if long := _from_long_table(rows):
        rows = long
    elif suffix(Path(path)) == ".gmx" or _has_sets_in_columns(rows):
        rows = [list(column) for column in zip_longest(*rows, fillvalue="")]
        if repeating := [row[0] for row in rows if _repeats(row[1:])]:
            raise InputError(f"In {where}, {format_names(repeating)} repeat their entries, as no set does. {_LAYOUT}")
    rows = [row for row in rows if any(row[1:])]
    if not any(any(row[2:]) for row in rows):
        raise InputError(f"{where} holds no gene sets. {_LAYOUT}")
    first_gene = 2 if _has_descriptions(rows, where) else 1
    sets: dict[str, list[str]] = {}
    for row in rows:
        # One string for each gene, however many sets list it, makes every later look-up quick.
        genes = list(dict.fromkeys(map(sys.intern, filter(None, row[first_gene:]))))
        if not _are_same(sets.setdefault(row[0], genes), genes):
            raise InputError(f"{where} has two different sets named {row[0]!r}. Rename one. {_LAYOUT}")
    names = list(dict.fromkeys(chain.from_iterable(sets.values())))
    if (mended := mend_dates(names)) != names:
        new = dict(zip(names, mended, strict=True))
        sets = {name: [new[gene] for gene in genes] for name, genes in sets.items()}
    return sets


def _rows(path: FilePath) -> list[list[str]]:
    """Without comments and titles."""
    lines = [line + "\n" for line in read_text(path).decode().split("\n") if not line.startswith("#")]
    try:
        rows = list(csv.reader(lines, delimiter="\t", strict=True))
    except csv.Error:  # the quotation marks are a description's own, and not a spreadsheet's
        rows = [line.split("\t") for line in lines]
    rows = [row for row in (list(map(str.strip, cells)) for cells in rows) if any(row)]
    if any(any(row[1:]) for row in rows):  # else it is a GMX file of one set
        return list(dropwhile(lambda row: not any(row[1:]), rows))
    return rows


def _from_long_table(rows: list[list[str]]) -> list[list[str]]:
    """The GMT lines of a table of sets and genes, in either order; none if it is not such a table."""
    if len(rows) < 2 or any(len(row) != 2 for row in rows):
        return []
    names, genes = map(list, zip(*rows, strict=True))
    if look_like_genes(names) and not look_like_genes(genes):
        names, genes = genes, names
    if not _repeats(names[1:]):
        return []
    header = int(names[0] not in names[1:] and not look_like_genes(genes[:1]))
    lines: dict[str, list[str]] = {}
    for name, gene in zip(names[header:], genes[header:], strict=True):
        lines.setdefault(name, [name, "na"]).append(gene)
    return list(lines.values())


def _repeats(cells: list[str]) -> bool:
    """Twice on average, which a gene that slipped into a set again does not reach."""
    cells = [cell for cell in cells if not is_missing(cell)]
    return len(cells) > 2 and 2 * len(set(cells)) <= len(cells)


def _has_sets_in_columns(rows: list[list[str]]) -> bool:
    """Then the first column holds genes and the first row none, where a GMT file has it the other way round."""
    down = [row[0] for row in rows[2:] if row[0]]
    across = list(filter(None, rows[0][1:])) if down else []
    return bool(across) and look_like_genes(down) and not look_like_genes(across)


def _has_descriptions(rows: list[list[str]], where: str) -> bool:
    """Or does the second cell hold a gene? One that the set is named after, such as a regulator, describes it."""
    rows = [row for row in rows[:200] if len(row) > 2]
    doubtful = [row for row in rows if not is_missing(row[1]) and row[1] not in row[0] and row[1] not in row[2:]]
    if 2 * len(doubtful) <= len(rows):
        return True
    cells = [row[1] for row in doubtful]
    if look_like_genes(cells):
        warn(f"The sets in {where} have no descriptions, so {format_names(cells, 3)} are their first genes.")
        return False
    if all(headers.pattern(row[1]) == headers.pattern(row[2]) for row in doubtful):
        raise InputError(
            f"In {where}, {format_names(cells, 3)} stand where the sets' descriptions belong, but are spelled like "
            f"their genes. {_LAYOUT}"
        )
    return True


def _are_same(one: list[str], other: list[str]) -> bool:
    return one == other or set(one) == set(other)
