"""Gene sets in GMT format."""

import csv
import sys
from itertools import chain
from pathlib import Path

from .._core.errors import InputError
from ._dates import mend_dates
from ._source import FilePath, read_text


def read_gmt(path: FilePath) -> dict[str, list[str]]:
    """Read gene sets: a line per set, with its name, a description and its genes, separated by tabs.

    A gene listed twice counts once. Two different sets with one name are refused.

    Parameters
    ----------
    path
        The GMT file, which may be compressed.
    """
    lines = [line for line in read_text(path).decode().split("\n") if line.strip() and not line.startswith("#")]
    sets: dict[str, list[str]] = {}
    for row in (next(csv.reader([line], delimiter="\t")) if '"' in line else line.split("\t") for line in lines):
        name = row[0].strip()
        # One string for each gene, however many sets list it, makes every later look-up quick.
        genes = list(dict.fromkeys(map(sys.intern, filter(None, map(str.strip, row[2:])))))
        if (name or genes) and len(row) > 1 and not _are_same(sets.setdefault(name, genes), genes):
            raise InputError(f"{Path(path).name} has two different sets named {name!r}. Rename one.")
    if not any(sets.values()):
        raise InputError(
            f"{Path(path).name} is not a GMT file: each line needs a name, a description and genes, separated by tabs."
        )
    names = list(dict.fromkeys(chain.from_iterable(sets.values())))
    if (mended := mend_dates(names)) != names:
        new = dict(zip(names, mended, strict=True))
        sets = {name: [new[gene] for gene in genes] for name, genes in sets.items()}
    return sets


def _are_same(one: list[str], other: list[str]) -> bool:
    return one == other or set(one) == set(other)
