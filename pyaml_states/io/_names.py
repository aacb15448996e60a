"""Which column names the rows, and which names are not those of genes."""

import re
from collections.abc import Sequence
from itertools import takewhile

import numpy as np
import pandas as pd

from .._core.errors import InputError, format_names
from .._core.text import is_missing, is_number
from .._core.types import Array
from ..pp import entrez_symbol, look_like_genes
from . import _headers as headers
from ._grid import Grid

DISTINCT = 0.9  # the share of different cells at which a column is one of names, whatever it is called
REPEATED = 0.5  # and at or below which it is one of labels, unless they are known genes
_ID_HEADER = re.compile(r"id|gene|probe|entrez|name|feature|clone|transcript|reporter|^(x|v1|sample|patient)?$", re.I)
_COUNTER_HEADER = re.compile(r"|x|v1|\.\.\.1|unnamed: 0|no\.?|nr\.?|row|index", re.I)
_SAMPLE_ID = re.compile(r"(TCGA|TARGET)[-.]\w\w[-.].+|GSM\d+|[SED]RR\d+|(?i:sample|patient|donor)[ _.-]?\d+")
_SUMMARY_ROW = re.compile(
    r"N_(unmapped|multimapping|noFeature|ambiguous)|__\w+|no_feature|ambiguous|too_low_aQual|not_aligned"
    r"|alignment_not_unique|(?i:(grand )?totals?|sum):?|(POS|NEG)_[A-H]\b.*"
)
_CONTROL_CLASS = r"(?i)positive|negative|spike.?in|ligation|binding|purification"
_WORDS = re.compile(r"\D*([a-z]{3}|[ _])\D*|Age|Sex|AGE|SEX|OS|EFS|DFS|RFS|WBC|FAB|os|efs")
_PHRASE = re.compile(r"(?<!^Metazoa)(?<=[a-z]{2})[ _][A-Za-z(]|[ _][a-z]{3}")


def holds_ids(header: str, cells: Sequence[str]) -> bool:
    """Whole numbers are names only under a header that says so."""
    cells = [cell.strip() for cell in cells if cell.strip()]
    whole = all(cell.isdigit() for cell in cells)
    varied = len(set(cells)) > REPEATED * len(cells) or headers.names_genes(header)
    said = _ID_HEADER.search(header) or _COUNTER_HEADER.fullmatch(header)
    return bool(cells and whole and varied and said and not headers.names_a_label(header))


def row_names(grid: Grid, *, of_samples: bool = False) -> int:
    """The position of the first column that tells the rows apart. A class or any other label does not."""
    columns = name_candidates(grid)
    if not columns:
        what = "sample" if of_samples else "gene"
        raise InputError(
            f"{grid.name} has no column of {what} names. Add one; or, if {grid.header[0]!r} holds IDs, name it 'id'."
        )
    shares = {}
    for position in columns:
        header = grid.header[position]
        names = _filled(grid.labels(position))
        distinct = names.unique().tolist()
        shares[position] = len(distinct) / len(names)
        known = not of_samples and shares[position] < DISTINCT and _are_genes(header, distinct)
        if (known or shares[position] >= DISTINCT) and not headers.names_a_label(header):
            return position
    best = max(shares, key=shares.__getitem__)
    if shares[best] <= REPEATED and not of_samples:
        raise InputError(
            f"{grid.name} has no column of gene names: {grid.header[best]!r} only repeats a few labels "
            f"({format_names(grid.labels(best).unique(), 3)}). Add the genes' names as its first column; if it has a "
            "row per sample, add the samples' names, and pass transpose=True (--transpose)."
        )
    return best


def name_candidates(grid: Grid) -> list[int]:
    """The columns of words or IDs, without a leading one that only numbers the rows."""
    columns = []
    for position in grid.text:
        cells = _filled(grid.labels(position))[:200].tolist()
        if not all(map(is_number, cells[:40])) or holds_ids(grid.header[position], cells):
            columns.append(position)
    if len(columns) > 1 and _numbers_rows(grid, columns[0], columns[1]):
        return columns[1:]
    return columns


def check_genes_in_rows(header: str, rows: Sequence[str], columns: Sequence[str], where: str) -> None:
    """Refuse a table that has a row per sample."""
    rows = [name for name in rows if name]
    if look_like_genes(rows):
        return
    are_accessions = sum(bool(_SAMPLE_ID.fullmatch(name)) for name in rows[:100]) > len(rows[:100]) / 2
    said = headers.names_samples(header)
    # Xena writes "sample" above its genes.
    is_transposed = (said and header != "sample") or are_accessions
    if is_transposed or ((said or len(columns) > 1) and look_like_genes(columns)):
        raise InputError(
            f"{where} looks transposed: its rows start with {format_names(rows[:3])}, and its columns are "
            f"{format_names(columns, 3)}. For a table with a row per sample, pass transpose=True (--transpose). If the "
            "rows are genes, name the columns of samples with samples= (--samples)."
        )


def is_summary_row(names: pd.Index | pd.Series) -> Array:
    return np.array(list(map(_SUMMARY_ROW.fullmatch, names.tolist())), dtype=bool)


def is_control_probe(var: pd.DataFrame) -> Array:
    """NanoString's probes for what was added to the sample, or for nothing. They are no part of its library."""
    for name in var.filter(regex="(?i)class"):
        classes = var[name].astype(str).str.strip()
        if classes.str.startswith("Endogenous").any():
            return classes.str.match(_CONTROL_CLASS).to_numpy(bool)
    return np.zeros(len(var), bool)


def count_leading_facts(names: Sequence[str]) -> int:
    """How many of the first names are words, such as ``age`` or ``OS time``, before names of genes."""
    others = list(takewhile(_is_no_gene, names))
    n = max((i + 1 for i, name in enumerate(others) if _WORDS.fullmatch(name)), default=0)  # AGE may stand before it
    return n if n and names[n:] and look_like_genes(names[n:]) else 0


def count_trailing_facts(names: Sequence[str], sample: Array) -> int:
    """How many of the last rows are phrases, such as ``Library size``, or totals. A lone word may be a transgene."""
    others = list(takewhile(_is_no_gene, reversed(names)))
    if not others or len(others) == len(names) or not look_like_genes(names[: -len(others)]):
        return 0
    total = np.nansum(np.abs(sample[: -len(others)]))
    found = [
        i + 1
        for i, name in enumerate(others)
        if (_PHRASE.search(name) or sample[-1 - i] >= 0.99 * total > 0) and not _SUMMARY_ROW.fullmatch(name)
    ]
    return max(found, default=0)


def _is_no_gene(name: str) -> bool:
    return not any(map(str.isdigit, name)) and not look_like_genes([name])


def _filled(labels: pd.Series) -> pd.Series:
    filled = labels[labels != ""]
    gaps = [name for name in ("NA", "na", "N/A", "---", "-", ".", "?") if is_missing(name)]
    present = filled[~filled.isin(gaps)]
    return present if len(present) else filled


def _are_genes(header: str, distinct: list[str]) -> bool:
    if headers.names_genes(header):
        return len(distinct) > 1
    return look_like_genes(distinct)


def _numbers_rows(grid: Grid, column: int, following: int) -> bool:
    """Row numbers before the genes' names, also of a filtered or sorted table, where they resemble Entrez IDs."""
    head = pd.DataFrame({"own": grid.labels(column)[:200], "next": grid.labels(following)[:200]})
    head = head[head["own"] != ""]
    cells = head["own"].tolist()
    names = head["next"].tolist()
    if not (_COUNTER_HEADER.fullmatch(grid.header[column]) and all(cell.isdigit() for cell in cells)):
        return False
    if cells in ([str(i + start) for i in range(len(cells))] for start in (0, 1)):
        return True
    are_entrez = sum(entrez_symbol(cell) == name for cell, name in zip(cells, names, strict=True)) > len(cells) / 2
    is_named = cells[0] in ("0", "1") or look_like_genes(names) or headers.names_samples(grid.header[following])
    return is_named and not are_entrez and not all(map(is_number, names))
