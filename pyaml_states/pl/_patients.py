"""Single patients in a surprisal analysis: what moves their genes, and how two of them differ."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from .._clinical import obs
from .._core import store
from .._core.arguments import as_list, check_anndata, check_counts, check_type
from .._core.docstrings import shared_parameters
from .._core.errors import InputError, check_range
from .._core.variables import check_variables
from .._scale import Expression
from ..get import active_processes, links_among, stored_tables
from ..pp import match
from . import _style as style
from ._fold_changes import fold_changes
from ._footnote import footnote, n_used
from ._networks import draw_network, label_ring, ring


@shared_parameters
def patient_processes(
    adata: AnnData,
    sample: str,
    genes: Sequence[str] | None = None,
    *,
    key: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A patient's fold changes from the steady state, split among the active processes: Uechi's Fig. 4a and b.

    Each bar is one process's part, as in :func:`get.gene_drivers`. The diamond is the measured change; what the bars
    lack of it belongs to no active process.

    Parameters
    ----------
    adata
        {adata}
    sample
        {sample}
    genes
        The genes to draw. By default a dozen that the active processes move most.
    key
        The ``key_added`` of :func:`tl.surprisal`. By default the latest.
    ax
        {ax}

    Examples
    --------
    .. plot::

        adata = aml.datasets.simulate_cohort()
        aml.tl.surprisal(adata, n_boot=0)
        sample = adata.obs["surprisal_n_processes"].idxmax()
        aml.pl.patient_processes(adata, sample)
    """
    check_anndata(adata)
    if genes is not None:
        genes = as_list(genes)
    parts = _parts(adata, sample, key)
    if genes is None:
        genes = _strongest(parts, max(1, 12 // parts.shape[1])).index
    measured = _from_steady_state(adata, sample, list(genes), key)
    parts = parts.loc[measured.index]
    ax = style.axes(adata, ax, (7, 1.6 + 0.28 * min(len(parts), style.MAX_TICK_LABELS)))
    rows = np.arange(len(parts))
    shades = style.colours(parts.shape[1])
    rises = np.zeros(len(parts))
    falls = np.zeros(len(parts))
    for part, shade in zip(parts.to_numpy().T, shades, strict=True):
        ax.barh(rows, part, 0.7, left=np.where(part > 0, rises, falls), color=shade)
        rises += part.clip(min=0)
        falls += part.clip(max=0)
    ax.scatter(measured, rows, marker="D", s=22, color=style.INK, edgecolors="white", linewidths=0.5, zorder=3)
    ax.axvline(0, color=style.INK, linewidth=0.8)
    ax.use_sticky_edges = False
    ax.set_ylim(len(parts) - 0.4, -0.6)
    style.ticks(ax, "y", style.symbols(adata, parts.index))
    style.legend(ax, _barcode(adata, sample, key), shades, title="Active process", marker="s")
    footnote(ax, f"Processes of {n_used(adata, store.result(adata, 'surprisal', key))}")
    return style.label_axes(ax, "log2 fold change from the steady state (◆ measured)", title=sample)


@shared_parameters
def patient_network(
    adata: AnnData,
    sample: str,
    links: pd.DataFrame,
    *,
    n_genes: int = 12,
    key: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The strongest genes of all a patient's active processes, and their STRING links: Uechi's Fig. 4c.

    The genes stand in a ring, by the process that moves each most; its colour marks that stretch. A node is red if the
    active processes together raise the gene, blue if they lower it, and larger for a larger change. Links between
    processes are dark.

    Parameters
    ----------
    adata
        {adata}
    sample
        {sample}
    links
        {links}
    n_genes
        How many genes each process brings.
    key
        The ``key_added`` of :func:`tl.surprisal`. By default the latest.
    ax
        {ax}

    Examples
    --------
    .. plot::

        import pandas as pd

        adata = aml.datasets.simulate_cohort()
        aml.tl.surprisal(adata, n_boot=0)
        sample = adata.obs["surprisal_n_processes"].idxmax()
        genes = aml.get.process_genes(adata).groupby("process").head(12)["gene"].to_numpy()
        links = pd.DataFrame({"gene1": genes[:-5], "gene2": genes[5:], "score": 0.9})  # made up
        aml.pl.patient_network(adata, sample, links)
    """
    check_anndata(adata)
    check_type("links", links, pd.DataFrame, "a table, as from aml.io.read_string(path)")
    check_counts(n_genes=n_genes)
    check_range("n_genes", n_genes, 1)
    parts = _parts(adata, sample, key)
    process = _strongest(parts, n_genes)
    change = parts.loc[process.index].sum(axis=1)
    edges = [(a, b) for a, b, _ in links_among(adata, process.index, links)]
    places = ring(list(process.index), 0.88)
    ax = style.axes(adata, ax, (7.5, 5.6))
    nodes = draw_network(
        ax,
        places,
        edges,
        edge_style={"colors": [style.PALE if process[a] == process[b] else style.INK for a, b in edges], "lw": 0.7},
        s=15 + 85 * change.abs() / change.abs().max(),
        c=change,
        cmap=style.DIVERGING,
        vmin=-change.abs().max(),
        vmax=change.abs().max(),
    )
    shades = style.colours(parts.shape[1])
    stretches = 2 * np.pi * (np.arange(len(process))[:, None] + np.linspace(-0.5, 0.5, 9)) / len(process)
    arcs = np.stack([np.sin(stretches), np.cos(stretches)], axis=-1)
    ax.add_collection(LineCollection(list(arcs), colors=[shades[code] for code in process], linewidths=4))
    label_ring(ax, style.symbols(adata, process.index))
    ax.figure.colorbar(nodes, cax=ax.inset_axes((1.05, 0.05, 0.03, 0.3)), label="log2 fold change")
    style.legend(ax, _barcode(adata, sample, key), shades, title="Active process", marker="s")
    footnote(ax, f"Processes of {n_used(adata, store.result(adata, 'surprisal', key))}")
    return style.label_axes(ax, title=sample)


@shared_parameters
def patient_pair(
    adata: AnnData,
    first: str,
    second: str,
    genes: Sequence[str],
    *,
    clinical: Sequence[str] = (),
    groupby: str | None = None,
    control: Any = None,
    key: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Two patients' markers, barcodes and clinical data, side by side: Uechi's Fig. 5.

    :func:`get.patient_pairs` finds pairs whose barcodes or clinical data agree.

    Parameters
    ----------
    adata
        {adata}
    first
        One sample's name in ``obs_names``.
    second
        The other's.
    genes
        The markers.
    clinical
        Columns of ``obs`` to list under the plot.
    groupby
        The column of ``obs`` that says which samples are healthy.
    control
        Its healthy level. Fold changes are against that level's mean, or without one against the cohort's median.
    key
        The ``key_added`` of :func:`tl.surprisal`. By default the latest.
    ax
        {ax}

    Examples
    --------
    .. plot::

        adata = aml.datasets.simulate_cohort()
        aml.tl.surprisal(adata, n_boot=0)
        first, second = adata.obs_names[-2:]
        genes = ["SIM0001", "SIM0301", "SIM0600", "SIM0650"]
        aml.pl.patient_pair(adata, first, second, genes, clinical=["age", "sex"], groupby="group", control="healthy")
    """
    check_anndata(adata)
    check_variables(adata, *as_list(clinical), groupby)
    genes = as_list(genes)
    clinical = as_list(clinical)
    samples = [first, second]
    facts = {"Active processes": [" ".join(_barcode(adata, sample, key)) or "none" for sample in samples]}
    for name in clinical:
        facts[name] = [_fact(value) for value in obs.column(adata, name)[samples]]
    layer = store.result(adata, "surprisal", key)["params"].get("layer")
    table = fold_changes(adata, genes, layer, groupby, control).loc[samples]
    ax = style.axes(adata, ax, (7.5, 3.8 + 0.17 * len(facts)))
    for side, (sample, shade) in enumerate(zip(samples, style.colours(2), strict=True)):
        ax.bar(np.arange(table.shape[1]) + 0.38 * side - 0.19, table.iloc[side], 0.36, color=shade)
        column = 0.36 + 0.34 * side
        style.write_below(ax, style.text(sample, 25), 0, column, color=shade)
        for row, values in enumerate(facts.values(), 1):
            style.write_below(ax, style.text(values[side], 28), row, column)
    for row, name in enumerate(facts, 1):
        style.write_below(ax, style.text(name, 32), row)
    ax.axhline(0, color=style.INK, linewidth=0.8)
    style.ticks(ax, "x", list(table.columns))
    baseline = "the cohort’s median" if groupby is None else f"the mean of {control}"
    footnote(ax, f"Processes of {n_used(adata, store.result(adata, 'surprisal', key))}")
    return style.label_axes(ax, y="log2 fold change", title=f"Against {baseline}")


def _fact(value: Any) -> str:
    if pd.isna(value):
        return "unknown"
    return f"{value:g}" if isinstance(value, float) else str(value)


def _barcode(adata: AnnData, sample: str, key: str | None) -> list[str]:
    barcode = stored_tables(adata, key)[2]
    signs = {name: "+" if barcode.loc[sample, name] > 0 else "−" for name in active_processes(barcode, sample)}
    return [f"P{barcode.columns.get_loc(name) + 1}{sign}" for name, sign in signs.items()]


def _parts(adata: AnnData, sample: str, key: str | None) -> pd.DataFrame:
    """Genes × active processes: each one's part of the log2 fold change."""
    amplitudes, _, barcode, weights = stored_tables(adata, key)
    active = active_processes(barcode, sample)
    if active.empty:
        raise InputError(f"No process is active in {sample!r}, so there is none to draw.")
    return weights[active].dropna() * amplitudes.loc[sample, active] / np.log(2)


def _strongest(parts: pd.DataFrame, n_genes: int) -> pd.Series:
    """Each process's strongest genes, with the position of the process that moves each most, in order of that."""
    size = parts.abs()
    genes = pd.Index(np.concatenate([size[name].nlargest(n_genes).index for name in size])).unique()
    return pd.Series(size.loc[genes].to_numpy().argmax(axis=1), genes).sort_values(kind="stable")


def _from_steady_state(adata: AnnData, sample: str, genes: list[str], key: str | None) -> pd.Series:
    amplitudes, _, _, weights = stored_tables(adata, key)
    params = store.result(adata, "surprisal", key)["params"]
    columns = match(adata, genes, what="this plot", min_share=1, aliases=True).columns.source
    steady = weights.iloc[columns, 0] * amplitudes.loc[sample].iloc[0]
    if steady.isna().any():
        raise InputError(f"{', '.join(steady.index[steady.isna()])} is expressed too weakly to be in the analysis.")
    linear = Expression(adata, params.get("layer")).values("linear", rows=np.asarray(adata.obs_names == sample))
    return (np.log(linear[0, columns] + params["pseudocount"]) - steady) / np.log(2)
