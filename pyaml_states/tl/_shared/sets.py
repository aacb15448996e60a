"""Gene sets, however they are given, as rows of membership over the measured genes."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from os import PathLike
from typing import TypeAlias

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from ... import datasets
from ..._core.arguments import as_list
from ..._core.errors import InputError, check_range, format_names
from ..._core.log import logger
from ..._core.types import Array
from ..._scale import Columns
from ...io import read_gmt
from ...pp import BuiltIn, common_keys, gene_identity, too_few
from .inputs import distinct_genes

GeneSets: TypeAlias = Mapping[str, Iterable[str]] | pd.DataFrame | str | PathLike[str]
COLLECTIONS = ("cgp", "hallmark", "go_bp")  # of aml.datasets


def collection_of(gene_sets: GeneSets) -> str | None:
    """The built-in collection that all the sets are from, if there is one."""
    if isinstance(gene_sets, str) and gene_sets.lower() in COLLECTIONS:
        return gene_sets.lower()
    if not isinstance(gene_sets, Mapping):
        return None
    found = {getattr(genes, "collection", "") for genes in gene_sets.values()}
    return found.pop() or None if len(found) == 1 else None


def as_dict(gene_sets: GeneSets) -> dict[str, list[str]]:
    if isinstance(gene_sets, str) and gene_sets.lower() in COLLECTIONS:
        return getattr(datasets, gene_sets.lower())()
    if isinstance(gene_sets, str | PathLike):
        return read_gmt(gene_sets)
    if isinstance(gene_sets, pd.DataFrame):
        pair = next(
            (
                list(pair)
                for pair in (("source", "target"), ("geneset", "genesymbol"))
                if set(pair) <= set(gene_sets.columns)
            ),
            None,
        )
        if pair is None:
            raise InputError(
                "A table of gene sets needs decoupler's columns 'source' and 'target'; this one has "
                f"{format_names(gene_sets.columns)}."
            )
        if "weight" in gene_sets and (gene_sets["weight"] < 0).any():
            raise InputError(
                "These gene sets have negative weights, which these methods would ignore. Split them into up "
                "and down sets."
            )
        gene_sets = dict(list(gene_sets[pair].dropna().groupby(pair[0], sort=False, observed=True)[pair[1]]))
    if isinstance(gene_sets, pd.Series) and gene_sets.index.is_unique:  # as groupby gives
        gene_sets = gene_sets.to_dict()
    is_dict_of_lists = isinstance(gene_sets, Mapping) and all(isinstance(own, Iterable) for own in gene_sets.values())
    if not is_dict_of_lists or not gene_sets:
        raise InputError(
            "Gene sets must be a dict of lists of genes, a GMT file, or a table with 'source' and 'target'; "
            "and not empty."
        )
    return {str(name): _members(genes) for name, genes in gene_sets.items()}


def _members(genes: Iterable[str]) -> list[str]:
    # Thousands of sets are not checked gene by gene, and a built-in one keeps its type.
    return genes if isinstance(genes, list) else as_list(genes)


@dataclass(frozen=True)
class Sets:
    names: pd.Index
    genes: pd.Index  # the measured genes, each once
    columns: Columns | None  # how the matrix's columns make them
    members: sparse.csr_array  # sets × genes
    coverage: pd.DataFrame  # for every set that was given, used or not

    def restricted(self, keep: Array, min_size: int, max_size: float | None) -> "Sets":
        """On some of the genes, and without the sets that are then too small or large."""
        members = self.members if keep.all() else self.members[:, np.flatnonzero(keep)]
        size = np.diff(members.indptr)
        used = (size >= min_size) & (size <= (max_size or np.inf))
        if not used.any():
            raise InputError(
                f"No gene set has {min_size} or more usable genes; the largest has {size.max()}. Lower min_size, or "
                "check the gene names."
            )
        coverage = {name: column.to_numpy(copy=True) for name, column in self.coverage.items()}
        own = self.coverage.index.get_indexer(self.names)
        coverage["n_genes"][own] = size
        coverage["used"][own] = used
        coverage["coverage"] = coverage["n_genes"] / coverage["size"].clip(1)
        columns = self.columns
        if not keep.all():
            columns = (columns or Columns.of(np.arange(len(keep)))).subset(keep)
        if not used.all():
            members = members[np.flatnonzero(used)]
        return Sets(self.names[used], self.genes[keep], columns, members, pd.DataFrame(coverage, self.coverage.index))


MIN_SHARED = 0.05
_LATEST: dict[Hashable, Sets] = {}  # an analysis asks for the same sets in step after step


def resolve(adata: AnnData, gene_sets: GeneSets, min_size: int = 1, max_size: int | None = None) -> Sets:
    check_range("min_size", min_size, 1)
    given = as_dict(gene_sets)
    built_in = any(isinstance(members, BuiltIn) for members in given.values())
    key = (gene_identity(adata), built_in, tuple(given), tuple(map(tuple, given.values())))
    if (every := _LATEST.get(key)) is None:
        every = _match_sets(adata, given, built_in)
        _LATEST.clear()
        _LATEST[key] = every
    sets = every.restricted(np.ones(len(every.genes), dtype=bool), min_size, max_size)
    logger.info(
        "%d of %d gene sets have enough measured genes; median coverage %.0f%%.",
        len(sets.names),
        len(given),
        100 * sets.coverage["coverage"].median(),
    )
    return sets


def _match_sets(adata: AnnData, given: dict[str, list[str]], built_in: bool) -> Sets:
    codes, wanted = pd.factorize(np.fromiter(chain.from_iterable(given.values()), dtype=object))
    if len(wanted) == 0:
        raise InputError("Every gene set is empty.")
    keys, wanted_keys = common_keys(adata, wanted.tolist(), aliases=built_in, orthologues=True)
    genes, columns = distinct_genes(keys)
    position = genes.get_indexer(pd.Index(wanted_keys, dtype=object))
    # A small panel covers little of a collection, and a few sets little of a genome; but one of the two must hold.
    if (position >= 0).sum() < max(1, MIN_SHARED * min(len(wanted), len(genes))):
        raise too_few(
            adata,
            wanted.tolist(),
            f"Only {(position >= 0).sum()} of the gene sets' {len(wanted)} genes are measured.",
            wanted[position < 0].tolist(),
        )
    owner = np.repeat(np.arange(len(given)), [len(members) for members in given.values()])
    # Unmeasured genes get columns past the measured ones, so that each set's size counts a gene once as well.
    column = np.where(position >= 0, position, len(genes) + pd.factorize(np.array(wanted_keys, dtype=object))[0])[codes]
    listed = sparse.csr_array(
        (np.ones(len(codes))[codes >= 0], (owner[codes >= 0], column[codes >= 0])),
        shape=(len(given), len(genes) + len(wanted)),
    )
    listed.data[:] = 1
    coverage = pd.DataFrame(
        {"size": np.diff(listed.indptr), "n_genes": 0, "coverage": 0.0, "used": True},
        index=pd.Index(list(given), name="gene_set"),
    )
    return Sets(coverage.index, genes, columns, listed[:, : len(genes)], coverage)


def flags(adata: AnnData, sets: Sets, genes: Iterable[str], *, min_share: float = 0.5) -> Array:
    """Which of the measured genes are in the list."""
    built_in = isinstance(genes, BuiltIn)
    genes = as_list(genes)
    if not genes:
        raise InputError("The list of genes is empty.")
    places = sets.genes.get_indexer(pd.Index(genes, dtype=object))
    chosen = np.zeros(len(sets.genes), dtype=bool)
    chosen[places[places >= 0]] = True
    if chosen.sum() == len(set(genes)):
        return chosen
    keys, wanted = common_keys(adata, genes, aliases=built_in, orthologues=True)
    listed = pd.Index(keys, dtype=object).isin(wanted)
    if sets.columns is None:
        chosen |= listed
    else:
        chosen[sets.columns.target[listed[sets.columns.source]]] = True
    if chosen.sum() < max(1, min_share * len(set(genes))):
        raise too_few(
            adata,
            genes,
            f"Only {chosen.sum()} of the {len(set(genes))} listed genes are measured.",
            sorted(set(genes) - set(sets.genes)),
        )
    return chosen
