"""Tables from a surprisal analysis."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from .._clinical import obs
from .._core import provenance, store
from .._core.arguments import as_list, check_anndata, check_counts, check_flags, check_numbers, check_type
from .._core.docstrings import shared_parameters
from .._core.errors import InputError, check_range, not_found
from .._core.variables import check_variables
from .._scale import Expression
from ..pp import common_keys, match
from ..tl._gene_sets import enrichment
from ..tl._shared import GeneSets, flags, resolve
from ..tl._surprisal import SurprisalKeys, stored_keys

MAX_PAIRED_SAMPLES = 3000


def stored_tables(adata: AnnData, key: str | None) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """λ, the limits, the barcodes and G."""
    keys = stored_keys(adata, key)
    return adata.obsm[keys.name], adata.obsm[keys.limits], adata.obsm[keys.barcode], adata.varm[keys.name]


def process_name(weights: pd.DataFrame, process: int) -> str:
    check_range("process", process, 1, weights.shape[1] - 1)
    return f"process_{process}"


@shared_parameters
def barcode_subtypes(
    adata: AnnData, groupby: str | None = None, *, stable: bool = False, key: str | None = None
) -> pd.DataFrame:
    """A row per barcode, the commonest first: ``n``, ``share``, and the count in each level of ``groupby``.

    Parameters
    ----------
    adata
        {adata}
    groupby
        {groupby}
    stable
        Keep only the calls that the bootstrap supports.
    key
        {key}

    Examples
    --------
    >>> adata = aml.datasets.simulate_cohort(60)
    >>> aml.tl.surprisal(adata)
    >>> int(aml.get.barcode_subtypes(adata, "group")["healthy"].sum())
    15
    """
    check_anndata(adata)
    check_variables(adata, groupby)
    check_flags(stable=stable)
    keys = stored_keys(adata, key)
    if stable and keys.stable_barcode not in adata.obs:
        raise InputError("These barcodes have no bootstrap support. Run aml.tl.surprisal with n_boot above 0.")
    barcodes = adata.obs[keys.stable_barcode if stable else keys.barcode].astype(object).rename("barcode")
    table = barcodes.value_counts().sort_index().sort_values(ascending=False, kind="stable").to_frame("n")
    table["share"] = table["n"] / table["n"].sum()
    if groupby is None:
        return table
    counts = pd.crosstab(barcodes, np.asarray(obs.factor(adata, groupby), dtype=object)).reindex(
        table.index, fill_value=0
    )
    return pd.concat([table, counts], axis=1)


@shared_parameters
def process_genes(
    adata: AnnData, process: int | None = None, *, threshold: float = 2.5, key: str | None = None
) -> pd.DataFrame:
    """The genes of one process, or of each, whose weight G is over ``threshold`` times the root mean square weight.

    ``direction`` is how the gene moves in a sample whose barcode is + for the process.

    Parameters
    ----------
    adata
        {adata}
    process
        Its number, from 1; by default all.
    threshold
        A process's genes are those whose weight is over this many root mean squares.
    key
        {key}

    Examples
    --------
    >>> adata = aml.datasets.simulate_cohort(60)
    >>> aml.tl.surprisal(adata)
    >>> list(aml.get.process_genes(adata, 1).columns)
    ['process', 'gene', 'weight', 'direction']
    """
    check_anndata(adata)
    check_counts(process=process)
    check_numbers(threshold=threshold)
    weights = stored_tables(adata, key)[3].dropna()
    chosen = weights.iloc[:, 1:] if process is None else weights[[process_name(weights, process)]]
    n_genes = store.result(adata, "surprisal", key)["params"]["n_genes"]  # also if some have been dropped since
    columns, rows = np.nonzero(np.abs(chosen.to_numpy().T) > threshold / np.sqrt(n_genes))
    values = chosen.to_numpy()[rows, columns]
    table = pd.DataFrame(
        {
            "process": columns + (process or 1),
            "gene": weights.index[rows],
            "weight": values,
            "direction": np.where(values > 0, "up", "down"),
        }
    )
    return table.iloc[np.lexsort((-np.abs(values), columns))].reset_index(drop=True)


@shared_parameters
def process_enrichment(
    adata: AnnData,
    gene_sets: GeneSets,
    *,
    threshold: float = 2.5,
    max_q: float = 0.05,
    min_size: int = 5,
    key: str | None = None,
) -> pd.DataFrame:
    """The sets enriched in each process's up and down genes, against the genes that the analysis used.

    The p-value is against random sets of genes. Unlike :func:`tl.enrich` it does not discount genes that move together,
    since that is what a process is.

    Parameters
    ----------
    adata
        {adata}
    gene_sets
        {gene_sets}
    threshold
        A process's genes are those whose weight is over this many root mean squares.
    max_q
        Sets with a larger q are left out.
    min_size
        {min_size}
    key
        {key}
    """
    check_anndata(adata)
    check_counts(min_size=min_size)
    check_numbers(threshold=threshold, max_q=max_q)
    used = stored_tables(adata, key)[3].dropna().index
    sets = resolve(adata, gene_sets, min_size)
    background = flags(adata, sets, used)
    narrowed = sets.restricted(background, min_size, None)
    tables = [enrichment(narrowed, np.zeros(background.sum(), dtype=bool)).assign(process=0, direction="")[:0]]
    for (process, direction), part in process_genes(adata, threshold=threshold, key=key).groupby(
        ["process", "direction"]
    ):
        table = enrichment(narrowed, flags(adata, sets, part["gene"].tolist())[background], max_q)
        tables.append(table.assign(process=process, direction=direction))
    table = pd.concat([part for part in tables if len(part)] or tables[:1]).reset_index()
    return table[["process", "direction", *table.columns[:-2]]]


@shared_parameters
def gene_drivers(adata: AnnData, sample: str, genes: str | Sequence[str], *, key: str | None = None) -> pd.DataFrame:
    """Which of a sample's active processes move each gene (Uechi's Fig. 4).

    Parameters
    ----------
    adata
        {adata}
    sample
        The sample's name.
    genes
        One gene, or several.
    key
        {key}

    Returns
    -------
    A row per gene and active process: ``weight`` (G), ``amplitude`` (λ) and ``log2_fc``, their product in base 2.
    """
    check_anndata(adata)
    amplitudes, _, barcode, weights = stored_tables(adata, key)
    found = weights.iloc[match(adata, as_list(genes), what="the list", min_share=1, aliases=True).columns.source]
    if found.isna().any(axis=None):
        raise InputError(
            f"{', '.join(found.index[found.isna().any(axis=1)])} is expressed too weakly to be in the analysis. Lower "
            "min_expression."
        )
    active = active_processes(barcode, sample)
    table = found[active].rename_axis("gene").reset_index().melt("gene", var_name="process", value_name="weight")
    table["amplitude"] = amplitudes.loc[sample, table["process"]].to_numpy()
    table["log2_fc"] = table["weight"] * table["amplitude"] / np.log(2)
    return table.sort_values(
        ["gene", "log2_fc"], key=lambda column: -column.abs() if column.name == "log2_fc" else column
    ).reset_index(drop=True)


@shared_parameters
def fec_by_gene(adata: AnnData, sample: str, *, key: str | None = None) -> pd.Series:
    """Each gene's part of a sample's free energy change, the largest first. The parts add up to ``obs["fec"]``.

    Parameters
    ----------
    adata
        {adata}
    sample
        The sample's name.
    key
        {key}
    """
    check_anndata(adata)
    amplitudes, _, barcode, weights = stored_tables(adata, key)
    call = store.result(adata, "surprisal", key)
    params = call["params"]
    active = active_processes(barcode, sample)
    linear = (
        Expression(adata, params.get("layer")).values("linear", rows=np.asarray(adata.obs_names == sample))[0]
        + params["pseudocount"]
    )
    parts = (linear * (weights[active] @ amplitudes.loc[sample, active]))[weights.iloc[:, 0].notna()]
    if not np.isclose(parts.sum(), adata.obs.loc[sample, SurprisalKeys(call["name"]).fec], rtol=1e-5, atol=0):
        raise provenance.stale(call, "genes have been dropped, or their values changed")
    return parts.sort_values(key=np.abs, ascending=False).rename("fec")


@shared_parameters
def patient_pairs(
    adata: AnnData, clinical: Sequence[str], *, tolerance: float = 0.5, key: str | None = None
) -> pd.DataFrame:
    """Every pair of samples, by barcode and by clinical likeness (Uechi's Fig. 5).

    Parameters
    ----------
    adata
        {adata}
    clinical
        The columns of ``obs`` to compare.
    tolerance
        Two numbers are alike within this many SDs; two levels only if they are equal.
    key
        {key}

    Returns
    -------
    A row per pair: ``same_barcode``, ``n_differences`` between the barcodes, and ``n_alike`` of ``n_compared`` clinical
    columns.
    """
    check_anndata(adata)
    check_variables(adata, *as_list(clinical))
    check_numbers(tolerance=tolerance)
    barcode = stored_tables(adata, key)[2]
    known = np.flatnonzero(barcode.notna().all(axis=1))
    if len(known) > MAX_PAIRED_SAMPLES:
        raise InputError(
            f"{len(known):,} samples make too many pairs; the limit is {MAX_PAIRED_SAMPLES:,} samples. Take a subset."
        )
    first, second = (known[side] for side in np.triu_indices(len(known), 1))
    differences, alike, compared = (np.zeros(len(first), dtype=np.int16) for _ in range(3))
    for column in barcode.to_numpy().T:
        differences += column[first] != column[second]
    for name in as_list(clinical):
        numeric = obs.is_numeric(adata, name)
        values = (
            obs.numbers(adata, name)
            if numeric
            else np.where((codes := obs.factor(adata, name).codes) < 0, np.nan, codes)
        )
        gap = np.abs(values[first] - values[second])
        alike += gap <= (tolerance * np.nanstd(values, ddof=1) if numeric else 0)
        compared += ~np.isnan(gap)
    names = {
        f"sample_{i + 1}": pd.Categorical.from_codes(side, adata.obs_names) for i, side in enumerate((first, second))
    }
    return pd.DataFrame(
        {
            **names,
            "same_barcode": differences == 0,
            "n_differences": differences,
            "n_alike": alike,
            "n_compared": compared,
        }
    )


@shared_parameters
def process_network(
    adata: AnnData, process: int, links: pd.DataFrame, *, n_genes: int = 60, key: str | None = None
) -> Any:
    """The links among a process's strongest genes, as a ``networkx.Graph``.

    Nodes have ``weight`` (G) and ``direction``; edges have ``score``.

    Parameters
    ----------
    adata
        {adata}
    process
        Its number, from 1.
    links
        Pairs of genes, as :func:`io.read_string` gives them.
    n_genes
        How many of the process's genes to take.
    key
        {key}
    """
    import networkx

    check_anndata(adata)
    check_type("links", links, pd.DataFrame, "a table, as from aml.io.read_string(path)")
    check_counts(process=process, n_genes=n_genes)
    genes = process_genes(adata, process, key=key).head(n_genes).set_index("gene")
    network = networkx.Graph(process=int(process), simulated=bool(store.noted(adata, "simulated")))
    network.add_nodes_from(
        (gene, {"name": gene, "weight": float(row.weight), "direction": row.direction})
        for gene, row in genes.iterrows()
    )
    network.add_weighted_edges_from(links_among(adata, genes.index, links), weight="score")
    return network


def links_among(adata: AnnData, genes: pd.Index, links: pd.DataFrame) -> list[tuple[str, str, float]]:
    """The links with both ends among the genes, under the matrix's names for them, and their scores."""
    listed = pd.unique(np.concatenate([links["gene1"].unique(), links["gene2"].unique()])).tolist()
    keys, listed_keys = common_keys(adata, listed, aliases=True)
    measured = dict(zip(keys, adata.var_names, strict=True))
    if not set(listed_keys) & set(measured):
        raise InputError(
            f"The links name none of the measured genes: they have {listed[:3]}, and the matrix has {keys[:3]}."
        )
    own = {name: measured[gene] for name, gene in zip(listed, listed_keys, strict=True) if measured.get(gene) in genes}
    inside = links[links["gene1"].isin(own) & links["gene2"].isin(own)]
    return [(own[row.gene1], own[row.gene2], float(row.score)) for row in inside.itertuples()]


def active_processes(barcode: pd.DataFrame, sample: str) -> pd.Index:
    if sample not in barcode.index:
        raise not_found(sample, "sample", barcode.index)
    if barcode.loc[sample].isna().any():
        raise InputError(f"The sample {sample!r} has no decomposition: it is empty or has missing values.")
    return barcode.columns[barcode.loc[sample] != 0]
