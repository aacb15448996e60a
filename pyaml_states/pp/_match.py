"""Finding the genes of a signature, score or set in a matrix.

IDs are translated, and altered names restored, always. Outdated symbols are updated on both sides, with one exception
that keeps results equal to R's: the user's own genes, on a matrix that itself has outdated symbols, match as written.
"""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import repeat

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.errors import InputError, format_names, warn
from .._core.text import is_missing
from .._core.types import Array
from .._scale import Columns
from ._gene_facts import Species, bare_id, genes_of, id_kind, look_like_genes, species_of, symbol_share
from ._symbols import Names

SYMBOL_COLUMN = re.compile(r"(gene|hugo|hgnc|mgi|external_gene|feature)[ _.]?(symbols?|names?)|symbols?", re.I)
_LENGTH_COLUMN = re.compile(r"(gene[ _.]?)?length", re.I)
# Older annotations have several percent of outdated symbols, and a matrix that map_genes has seen has next to none.
_OUTDATED_SHARE = 0.005


class BuiltIn(list[str]):
    """The genes of a built-in set, which match through aliases."""

    collection = ""  # of MSigDB, for the methods paragraph


@lru_cache(maxsize=32)
def _read(names: tuple[str, ...]) -> Names:
    return Names(names)


@dataclass(frozen=True)
class _Genes:
    """What ``var`` says of a matrix's genes. Whatever follows from it is worked out once, for all the tools."""

    names: tuple[str, ...]
    beside: tuple[str, ...] | None  # a column of symbols
    original: tuple[str, ...] | None  # the names before map_genes

    @cached_property
    def present(self) -> frozenset[str]:
        return frozenset(self.names)

    @cached_property
    def positions(self) -> dict[str, int]:
        """Empty if a name is repeated."""
        return (
            dict(zip(self.names, range(len(self.names)), strict=True)) if len(self.present) == len(self.names) else {}
        )

    @cached_property
    def in_lower_case(self) -> bool:
        return all(name == name.lower() for name in self.names)

    @cached_property
    def read(self) -> Names:
        """The names, with IDs replaced by the symbols that the user's file gave beside them."""
        names = self.names
        if self.beside is None or (id_kind(names) == "name" and symbol_share(names, species_of(names)) > 0.25):
            return _read(names)
        pairs = zip(names, self.beside, strict=True)
        return _read(tuple(name if own == "None" or is_missing(own) else own for name, own in pairs))

    @cached_property
    def are_ids(self) -> bool:
        return self.read.kind != "name" or self.read.written != self.names

    @cached_property
    def are_current(self) -> bool:
        """As after ``map_genes``, whose record does not survive ``anndata.concat`` or a text file."""
        outdated = sum(map(str.__ne__, self.read.mended, self.read.distinct))
        return outdated <= _OUTDATED_SHARE * len(self.names)

    @cached_property
    def keys_by_any_name(self) -> dict[str, str]:
        """Every name that a column has or had, with its key. The later ones override."""
        keys = self.read.distinct
        known: dict[str, str] = {}
        for ids, key in zip(self.original or keys, keys, strict=True):
            for name in ids.split("; ") if ids != key else ():
                known[name] = known[bare_id(name)] = key
        if self.read.kind == "name" and self.are_ids:  # with the user's symbols beside them
            known.update(zip(_read(self.names).distinct, keys, strict=True))
        known.update(zip(self.names, keys, strict=True))
        known.update(zip(keys, keys, strict=True))
        return known

    @cached_property
    def names_by_spelling(self) -> dict[str, str]:
        written = self.read.written
        return dict(zip(self.read.mended, written, strict=True)) | dict(zip(written, written, strict=True))

    @cached_property
    def lengths(self) -> Array:
        table = self.read.facts.length
        return np.array([table.get(name, np.nan) for name in self.read.distinct])


@lru_cache(maxsize=4)
def _first_seen(genes: _Genes) -> _Genes:
    return genes


def _genes(adata: AnnData) -> _Genes:
    column = next((name for name in adata.var.columns if SYMBOL_COLUMN.fullmatch(str(name))), None)
    beside = None if column is None or "map_genes" in adata.uns else _texts(adata.var[column])
    original = _texts(adata.var["original_id"]) if "original_id" in adata.var else None
    return _first_seen(_Genes(_texts(adata.var_names), beside, original))


def _texts(cells: pd.Series | pd.Index) -> tuple[str, ...]:
    are_text = cells.dtype == object and pd.api.types.infer_dtype(cells, skipna=False) == "string"
    return tuple(cells.to_numpy().tolist() if are_text else map(str, cells.tolist()))


def gene_identity(adata: AnnData) -> Hashable:
    """Equal for two matrices in which any list of genes finds the same columns."""
    return _genes(adata), "map_genes" in adata.uns


def translate(names: Sequence[str]) -> list[str]:
    """Current symbols. A name with no translation stays, and so does an alias whose gene is also in the list."""
    return list(_read(tuple(names)).distinct)


def own_symbols(adata: AnnData) -> list[str]:
    """The gene names, with IDs replaced by the symbols that the user's file gave beside them."""
    return list(_genes(adata).read.written)


def species(adata: AnnData) -> Species:
    """Whose names the genes have. Anything but the mouse's counts as human."""
    return _genes(adata).read.species


def common_keys(
    adata: AnnData, wanted: Sequence[str], *, aliases: bool = False, orthologues: bool = False
) -> tuple[list[str], list[str]]:
    """A key per column of the matrix and a key per wanted gene, equal where they are the same gene.

    ``aliases`` updates outdated symbols in any case. ``orthologues`` lets one species' genes find the other's.
    """
    ours = _genes(adata)
    names = list(ours.names)
    wanted = [str(name).strip() for name in wanted]
    if ours.present.issuperset(wanted):
        return names, wanted
    wanted = _in_matrix_case(wanted, ours)
    theirs = _read(tuple(wanted))
    translated = ours.are_ids or theirs.kind != "name"
    if translated and not aliases and sum(name in ours.present for name in wanted) >= 0.9 * len(wanted):
        return names, wanted  # the same IDs on both sides
    crossing = orthologues and ours.read.species != theirs.species
    if aliases or translated or crossing or "map_genes" in adata.uns or ours.are_current:
        return list(ours.read.distinct), _current_keys(ours.keys_by_any_name, theirs, crossing)
    return names, _written_keys(ours.names_by_spelling, theirs)


def _current_keys(known: dict[str, str], wanted: Names, crossing: bool) -> list[str]:
    symbols = _orthologues(wanted) if crossing else wanted.current
    return [
        known.get(name) or known.get(mended) or known.get(symbol, symbol)
        for name, mended, symbol in zip(wanted.written, wanted.mended, symbols, strict=True)
    ]


def _written_keys(known: dict[str, str], wanted: Names) -> list[str]:
    """The matrix's own names for the wanted genes, where at most their spelling was altered."""
    return [
        known.get(name) or known.get(mended, mended) for name, mended in zip(wanted.written, wanted.mended, strict=True)
    ]


def _in_matrix_case(wanted: list[str], ours: _Genes) -> list[str]:
    """All-lower-case names are typing. Mouse symbols (Kit) are not lower case, and are never folded."""
    if ours.in_lower_case:
        return [name.lower() if name.lower() in ours.present else name for name in wanted]
    is_gene = ours.read.facts.knows  # a few mouse genes, such as "a", are lower case
    return [name.upper() if name.islower() and not (name in ours.present or is_gene(name)) else name for name in wanted]


def _orthologues(genes: Names) -> list[str]:
    mouse = genes_of("mouse")
    other = mouse.to_human if genes.species == "mouse" else mouse.from_human
    return [other.get(name, name) for name in genes.current]


@dataclass(frozen=True)
class Match:
    found: Array  # positions in the wanted list; a gene listed twice counts at its first place
    keys: list[str]  # their names in the matrix
    columns: Columns
    missing: list[str]


def match(adata: AnnData, wanted: Sequence[str], *, what: str, min_share: float, aliases: bool = False) -> Match:
    """Find the wanted genes, or refuse if less than ``min_share`` of them are measured."""
    aliases = aliases or isinstance(wanted, BuiltIn)
    wanted = list(wanted)
    positions = list(map(_genes(adata).positions.get, wanted))
    if wanted and None not in positions and len(set(positions)) == len(wanted):  # as a stored result's genes are
        return Match(np.arange(len(wanted)), wanted, Columns.of(np.array(positions)), [])
    keys, wanted_keys = common_keys(adata, wanted, aliases=aliases)
    present = set(keys)
    if not aliases and not present.issuperset(wanted_keys):
        keys, wanted_keys = _with_aliases_if_needed(adata, wanted, keys, wanted_keys, what, min_share)
        present = set(keys)
    places: dict[str, int] = {}
    for position, key in enumerate(wanted_keys):
        # A gene that is listed under its own name and under an alias counts under its own.
        if key in present and (key not in places or wanted[position] == key != wanted[places[key]]):
            places[key] = position
    first = dict(sorted(places.items(), key=lambda place: place[1]))
    missing = [str(name) for name, key in zip(wanted, wanted_keys, strict=True) if key not in present]
    if not first or len(missing) > (1 - min_share) * len(wanted) + 1e-9:
        raise too_few(
            adata,
            wanted,
            f"Only {len(wanted) - len(missing)} of the {len(wanted)} genes of {what} are "
            f"measured; {min_share:.0%} are needed.",
            missing,
        )
    numbers = {key: number for number, key in enumerate(first)}
    target = np.fromiter(map(numbers.get, keys, repeat(-1)), np.intp)
    source = np.flatnonzero(target >= 0)
    source = source[np.argsort(target[source], kind="stable")]
    return Match(np.array(list(first.values())), list(first), Columns(source, target[source]), missing)


def _with_aliases_if_needed(
    adata: AnnData, wanted: list[str], keys: list[str], wanted_keys: list[str], what: str, min_share: float
) -> tuple[list[str], list[str]]:
    """The keys as written, unless too few genes are found that way."""
    found = sum(map(set(keys).__contains__, wanted_keys))
    updated, wanted_updated = common_keys(adata, wanted, aliases=True)
    gain = sum(map(set(updated).__contains__, wanted_updated)) - found
    if gain > 0 and found < min_share * len(wanted):
        return updated, wanted_updated
    if gain > 0:
        warn(f"{gain} genes of {what} are left out, though measured under other symbols. Run aml.pp.map_genes first.")
    return keys, wanted_keys


def too_few(adata: AnnData, wanted: Sequence[str], problem: str, missing: Sequence[str]) -> InputError:
    names = adata.var_names.tolist()
    if len(set(wanted) & set(adata.obs_names)) > len(set(wanted) & set(names)):
        return transposed(adata)
    folded = {str(name).upper() for name in names}
    if species(adata) == "mouse" and species_of(wanted) == "human":
        mend = (
            "The matrix has mouse genes, and letter case alone does not make an orthologue. "
            "aml.pp.map_genes(adata, to='human') (--to-human) gives them their one-to-one orthologues' names."
        )
    elif sum(str(name).upper() in folded for name in missing) > 0.3 * len(missing) > 0:
        mend = (
            "The names differ in letter case, as mouse and human symbols do, and case alone does not make an "
            "orthologue. Pass a table of orthologues to aml.pp.map_genes(adata, mapping=...) (--gene-map)."
        )
    elif len(missing) < 0.5 * len(wanted):  # the IDs are of the right kind
        mend = "Genes may have been filtered out, or come from another annotation: use the genes that both sides have."
    else:
        mend = (
            "Translate the matrix's IDs with aml.pp.map_genes, giving it mapping= (--gene-map) for probes or another "
            "species."
        )
    return InputError(f"{problem} Not found: {format_names(missing)}. The matrix has: {format_names(names)}. {mend}")


def transposed(adata: AnnData) -> InputError:
    return InputError(
        f"The matrix looks transposed: its samples have gene names ({format_names(adata.obs_names, 3)}). Samples must "
        "be rows of an AnnData: use adata.T. For a file with a row per sample, pass transpose=True (--transpose)."
    )


def check_orientation(adata: AnnData) -> None:
    if (
        adata.n_obs >= 20
        and not look_like_genes(adata.var_names.tolist())
        and look_like_genes(adata.obs_names.tolist())
    ):
        raise transposed(adata)


def length_column(adata: AnnData) -> str | None:
    return next((name for name in adata.var.columns if _LENGTH_COLUMN.fullmatch(str(name))), None)


def gene_lengths(adata: AnnData) -> Array:
    """Each column's length in bases: the user's own where ``var`` has it, else the built-in table's. NaN if unknown."""
    column = length_column(adata)
    own = np.full(adata.n_vars, np.nan)
    if column is not None:
        own = np.array(pd.to_numeric(adata.var[column].astype(object), errors="coerce"), float)
    if (own > 0).all():
        return own
    return np.where(own > 0, own, _genes(adata).lengths)
