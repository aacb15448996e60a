"""The built-in table of human genes.

It is derived from Bioconductor's org.Hs.eg.db 3.16 (Marc Carlson; NCBI Gene) and geneLenDataBase 1.34 (Matthew Young;
UCSC hg19) by ``scripts/build_gene_table.R``.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pandas as pd

_ENSEMBL = re.compile(r"(ENS[A-Z]*[GT][R0-9]\d{10})(?:\.\d+)?(?:_\d+)?(?:_PAR_Y)?")
_ENTREZ = re.compile(r"(?:hsa:|[^|]*\|)?(\d+)(?:\.0)?")
_PROBE = re.compile(r".+_at|ILMN_\d+|A_\d\d_P\d+|IMAGE:\d+|ENS[A-Z]*T\d+.*|[NX][MR]_\d+.*")


@dataclass(frozen=True)
class GeneFacts:
    length: dict[str, float]  # by current symbol; NaN where unknown
    entrez: dict[str, str]  # this and the next two give the current symbol
    ensembl: dict[str, str]
    aliases: dict[str, str]


@cache
def human_genes() -> GeneFacts:
    table = pd.read_csv(Path(__file__).with_name("human_genes.tsv.xz"), sep="\t", dtype=object, na_filter=False)
    symbols = table["symbol"].tolist()

    def lookup(column: str) -> dict[str, str]:
        pairs = zip(table[column].tolist(), symbols, strict=True)
        return {name: symbol for names, symbol in pairs if names for name in names.split("|")}

    lengths = {symbol: float(length or "nan") for symbol, length in zip(symbols, table["length"].tolist(), strict=True)}
    return GeneFacts(lengths, lookup("entrez"), lookup("ensembl"), lookup("aliases"))


def _spread(names: Sequence[str]) -> list[str]:
    return [str(name) for name in names[:: max(1, len(names) // 300)]]


def _share(names: Sequence[str], test: Callable[[str], object]) -> float:
    sample = _spread(names)
    return sum(bool(test(name)) for name in sample) / max(1, len(sample))


def bare_id(name: str) -> str:
    """An Ensembl ID without its version or its mark as the Y chromosome's copy."""
    found = _ENSEMBL.fullmatch(name)
    return found[1].replace("ENSGR", "ENSG0") if found else name


def entrez_symbol(name: str) -> str | None:
    found = _ENTREZ.fullmatch(name)
    return human_genes().entrez.get(found[1]) if found else None


def id_kind(names: Sequence[str]) -> str:
    """``"ensembl"``, ``"entrez"`` or, for symbols and anything else, ``"name"``."""
    if _share(names, _ENSEMBL.fullmatch) > 0.5:
        return "ensembl"
    # Row numbers are valid Entrez IDs too, by chance.
    numbered = len(names) > 1 and all(name == str(i + (names[0] == "1")) for i, name in enumerate(names[:50]))
    if not numbered and _share(names, _ENTREZ.fullmatch) > 0.5 and _share(names, entrez_symbol) > 0.7:
        return "entrez"
    return "name"


def symbol_share(names: Sequence[str]) -> float:
    facts = human_genes()
    return _share(names, lambda name: name in facts.length or name in facts.aliases)


def look_like_genes(names: Sequence[str]) -> bool:
    """Of any species. This only ever words an error, so folding case is harmless."""
    if _share(names, lambda name: _ENSEMBL.fullmatch(name) or _PROBE.fullmatch(name)) > 0.5:
        return True
    # Samples are often called S1 or P12, and so are some genes.
    return (
        _share(names, lambda name: not re.fullmatch(r"[A-Za-z]\d+", name) and name.upper() in human_genes().length)
        > 0.5
    )
