"""The one rule by which labels are cleaned, whatever their source, and the IDs that it leaves alone."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._core.errors import format_names
from .._core.log import logger

ID_NAME = re.compile(
    r"(.*[ _.-])?(ids?|identifier|barcode|mrn|usi|upn|pid|u?subjid|uuid)"
    r"|(.*[ _.-])?(sample|patient|subject|lab|case|donor|participant)(id|[ _.-]?(code|name|no\.?|nr|number))"
    # "age at sample" and "days to specimen" are measurements.
    r"|(?!(.*[ _.-])?(age|at|in|to|per|from|since)[ _.-])(.*[ _.-])?(sample|patient|subject|donor|specimen)",
    re.I,
)
_CODE = re.compile(r"(?:[^\W\d]+ )?[\w#.:/-]*\d[\w.:/-]*")  # Pt1, Mouse 12, 09-00705; but not t(8;21)
# Letter case is what tells the genotypes AA, Aa and aa apart, or the alleles A and a.
_CASE_MATTERS = re.compile(r"([a-z])\1|[^mfynt]")
_MOST_LEVELS = 15


def label(value: Any) -> str:
    """A level as text, so that 1, 1.0 and "1" are the same level."""
    return str(int(value)) if isinstance(value, float | np.floating) and float(value).is_integer() else str(value)


def folded(text: str) -> str:
    """Without what typing varies: letter case, spacing, a final full stop, and how accents are stored."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")


def as_categories(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.CategoricalDtype) or pd.api.types.is_numeric_dtype(column):
        return column.astype("category")
    return column.map(label, na_action="ignore").astype("category")


def are_ids(distinct: Sequence[str], n_rows: int) -> bool:
    """Whether a column's distinct texts name individuals rather than classes."""
    sample = distinct[:200]
    coded = sum(_CODE.fullmatch(text) is not None for text in sample) >= 0.8 * len(sample)
    if len(distinct) > _MOST_LEVELS:
        return coded or (3 * len(distinct) >= n_rows and not any(" " in text for text in sample))
    return coded and 2 * len(distinct) > n_rows


def respellings(counts: Mapping[str, int], name: Any) -> dict[str, str]:
    """The labels that differ from a commoner one only in letter case or spacing, each with that one."""
    usual: dict[str, str] = {}
    changes = {}
    for text in sorted(counts, key=lambda text: (-counts[text], text.isupper(), text)):
        key = re.sub(r"^(\d+)\.0+$", r"\1", folded(text))
        if not _CASE_MATTERS.fullmatch(key) and usual.setdefault(key, text) != text:
            changes[text] = usual[key]
    if changes and (ID_NAME.fullmatch(str(name)) or are_ids(list(counts), sum(counts.values()))):
        return {}
    return changes


def one_spelling(column: pd.Series) -> pd.Series:
    """A column of text or categories with each level in its commonest spelling. Any other stays as it is."""
    if column.dtype.kind not in "OTU" or pd.api.types.infer_dtype(column.astype(object)) != "string":
        return column
    counts = column.value_counts()
    changes = respellings(counts[counts > 0].to_dict(), column.name)
    if not changes:
        return column
    logger.info(
        f"In column {column.name!r}, {format_names(changes)} are read as "
        f"{format_names(dict.fromkeys(changes.values()))}: they differ only in letter case or spacing."
    )
    cleaned = column.astype(object).map(lambda cell: changes.get(cell, cell)).astype(object)
    if isinstance(column.dtype, pd.CategoricalDtype):
        return cleaned.astype(column.dtype).cat.remove_categories(list(changes))
    return cleaned


def clean_levels(table: pd.DataFrame) -> pd.DataFrame:
    table = table.copy()
    for position in range(table.shape[1]):
        table.isetitem(position, one_spelling(table.iloc[:, position]))
    return table
