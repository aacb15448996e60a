import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap

from .._clinical import obs
from .._core import store
from .._core.arguments import check_anndata, check_counts, check_type
from .._core.docstrings import shared_parameters
from .._core.variables import check_variables
from ..get import process_name, stored_tables
from ..get import process_network as get_network
from ..methods.surprisal.support import STABLE
from ..tl._surprisal import stored_keys
from . import _style as style
from ._footnote import footnote, n_drawn, n_of, n_used
from ._networks import draw_network, spring
from ._states import landscape_with


@shared_parameters
def steady_state(adata: AnnData, groupby: str | None = None, *, key: str | None = None, ax: Axes | None = None) -> Axes:
    """λ0 of each sample, on an axis from 0: the steady state should be the same in health and disease.

    Parameters
    ----------
    adata
        {adata}
    groupby
        {groupby}
    key
        {key}
    ax
        {ax}

    Examples
    --------
    .. plot::

        adata = aml.datasets.simulate_cohort()
        aml.tl.surprisal(adata, n_boot=0)
        aml.pl.steady_state(adata, "group")
    """
    check_anndata(adata)
    check_variables(adata, groupby)
    values, groups = stored_tables(adata, key)[0].iloc[:, 0].to_numpy(), style.groups_of(adata, groupby)
    ax, order = style.axes(adata, ax, (7, 3)), np.argsort(groups.codes, kind="stable")
    style.scatter(ax, np.arange(len(order)), values[order], groups[order], groupby)
    ax.set(ylim=(min(0, 1.15 * np.nanmin(values)), max(0, 1.15 * np.nanmax(values))), xticks=[])
    footnote(ax, n_drawn(values))
    return style.label_axes(ax, "Samples", "λ0")


@shared_parameters
def amplitudes(
    adata: AnnData, process: int = 1, groupby: str | None = None, *, key: str | None = None, ax: Axes | None = None
) -> Axes:
    """A process's amplitude in each sample. It is active in those outside their limits, the grey band.

    Parameters
    ----------
    adata
        {adata}
    process
        The number of the process, from 1.
    groupby
        {groupby}
    key
        {key}
    ax
        {ax}

    Examples
    --------
    .. plot::

        adata = aml.datasets.simulate_cohort()
        aml.tl.surprisal(adata, n_boot=0)
        aml.pl.amplitudes(adata, 1, "group")
    """
    check_anndata(adata)
    check_variables(adata, groupby)
    check_counts(process=process)
    values, limits, _, weights = stored_tables(adata, key)
    name, ax = process_name(weights, process), style.axes(adata, ax, (7, 3.5))
    order, x = np.argsort(values[name].to_numpy()), np.arange(len(values))
    limit = limits[name].to_numpy()[order]
    ax.fill_between(x, -limit, limit, step="mid", color="#dddddd", linewidth=0)
    style.scatter(ax, x, values[name].to_numpy()[order], style.groups_of(adata, groupby)[order], groupby)
    ax.set_xticks([])
    footnote(ax, n_drawn(values[name]))
    return style.label_axes(ax, "Samples, by amplitude", f"λ{process}")


@shared_parameters
def reconstruction(adata: AnnData, *, key: str | None = None, ax: Axes | None = None) -> Axes:
    """How much of the deviation from the steady state the first processes rebuild.

    Parameters
    ----------
    adata
        {adata}
    key
        {key}
    ax
        {ax}

    Examples
    --------
    .. plot::

        adata = aml.datasets.simulate_cohort()
        aml.tl.surprisal(adata, n_boot=0)
        aml.pl.reconstruction(adata)
    """
    call, ax = store.result(adata, "surprisal", key), style.axes(adata, ax, (6, 3.5))
    squares, kept = np.asarray(call["singular_values"])[1:] ** 2, call["params"]["n_processes"]
    share = np.append(0, squares.cumsum() / squares.sum())[: max(30, 2 * kept + 1)]
    ax.plot(share, marker="o", markersize=3, color=style.BLUE)
    ax.axvline(kept, color=style.INK, linestyle="--", linewidth=1)
    ax.set_ylim(0, 1.02)
    footnote(ax, n_used(adata, call))
    return style.label_axes(
        ax, "Number of processes", "Share of the deviation rebuilt", f"{kept} kept, which rebuild {share[kept]:.0%}"
    )


@shared_parameters
def barcodes(adata: AnnData, groupby: str | None = None, *, key: str | None = None, ax: Axes | None = None) -> Axes:
    """Which processes are active in which samples. Unstable calls are pale, and unstable processes say so.

    Parameters
    ----------
    adata
        {adata}
    groupby
        {groupby}
    key
        {key}
    ax
        {ax}

    Examples
    --------
    .. plot::

        adata = aml.datasets.simulate_cohort()
        aml.tl.surprisal(adata, n_boot=0)
        aml.pl.barcodes(adata, "group")
    """
    check_anndata(adata)
    check_variables(adata, groupby)
    _, _, table, weights = stored_tables(adata, key)
    process_name(weights, 1)
    groups = style.groups_of(adata, groupby)
    calls = table.to_numpy()
    names = [f"P{i + 1}" for i in range(table.shape[1])]
    call = store.result(adata, "surprisal", key)
    firm = np.ones(calls.shape, dtype=bool)
    if "stable" in call["table"]:
        stable = call["table"]["stable"].to_numpy(bool)[1:]
        firm = stable & (adata.obsm[stored_keys(adata, key).support].to_numpy() >= STABLE)
        names = [name if holds else f"{name} (unstable)" for name, holds in zip(names, stable, strict=True)]
    order = np.lexsort((*calls.T[::-1], groups.codes))
    ax = style.axes(adata, ax, (8, 4))
    shades = {
        "+": style.RED,
        "+, unstable": "#f0c4a2",
        "not active": "#f7f7f7",
        "−, unstable": "#a9cde2",
        "−": style.BLUE,
    }
    colours = ListedColormap(list(shades.values())[::-1])
    ax.imshow((calls * (1 + firm))[order].T, aspect="auto", interpolation="nearest", cmap=colours, vmin=-2, vmax=2)
    style.ticks(ax, "y", names)
    style.sample_ticks(ax, adata.obs_names[order], groups[order])
    style.legend(ax, shades, list(shades.values()), marker="s")
    footnote(ax, n_of(len(table)))
    return style.label_axes(ax, "Samples", "Process")


@shared_parameters
def fec(adata: AnnData, groupby: str = "state_label", *, key: str | None = None, ax: Axes | None = None) -> Axes:
    """The absolute free energy change by state, by any other groups, or by ``"surprisal_n_processes"``.

    Parameters
    ----------
    adata
        {adata}
    groupby
        {groupby}
    key
        {key}
    ax
        {ax}

    Examples
    --------
    .. plot::

        adata = aml.datasets.simulate_cohort()
        aml.tl.surprisal(adata, n_boot=0)
        aml.pl.fec(adata, "group")
    """
    check_anndata(adata)
    check_variables(adata, groupby)
    ax = style.axes(adata, ax, (5.5, 4))
    values = np.abs(obs.numbers(adata, stored_keys(adata, key).fec))
    groups = obs.factor(adata, groupby)
    style.boxes_by_group(ax, values, groups)
    footnote(ax, n_drawn(values, groups))
    return style.label_axes(ax, groupby, "|FEC| / RT")


@shared_parameters
def fec_landscape(adata: AnnData, *, key: str | None = None, ax: Axes | None = None) -> Axes:
    """The samples on the potential, coloured by their absolute free energy change.

    Parameters
    ----------
    adata
        {adata}
    key
        The ``key_added`` of :func:`tl.surprisal`. By default the latest.
    ax
        {ax}

    Examples
    --------
    .. plot::

        adata = aml.datasets.simulate_cohort()
        aml.tl.state_space(adata, "group", control="healthy", n_perm=0)
        aml.tl.critical_points(adata, n_boot=0)
        aml.tl.surprisal(adata, n_boot=0)
        aml.pl.fec_landscape(adata)
    """
    check_anndata(adata)
    return landscape_with(adata, np.abs(obs.numbers(adata, stored_keys(adata, key).fec)), "|FEC|", None, ax)


@shared_parameters
def process_network(
    adata: AnnData,
    process: int,
    links: pd.DataFrame,
    *,
    n_genes: int = 60,
    key: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A process's strongest genes and their STRING links; a larger node has a larger weight.

    Parameters
    ----------
    adata
        {adata}
    process
        The number of the process, from 1.
    links
        {links}
    n_genes
        The most genes to draw.
    key
        {key}
    ax
        {ax}

    Examples
    --------
    .. plot::

        import pandas as pd

        adata = aml.datasets.simulate_cohort()
        aml.tl.surprisal(adata, n_boot=0)
        genes = aml.get.process_genes(adata).groupby("process").head(12)["gene"].to_numpy()
        links = pd.DataFrame({"gene1": genes[:-5], "gene2": genes[5:], "score": 0.9})  # made up
        aml.pl.process_network(adata, 2, links, n_genes=12)
    """
    check_anndata(adata)
    check_type("links", links, pd.DataFrame, "a table, as from aml.io.read_string(path)")
    check_counts(process=process, n_genes=n_genes)
    network, ax = get_network(adata, process, links, n_genes=n_genes, key=key), style.axes(adata, ax, (7, 6))
    weight = np.array([value for _, value in network.nodes(data="weight")])
    draw_network(
        ax,
        spring(network),
        list(network.edges),
        edge_style={"colors": style.GREY, "linewidths": 0.7},
        labels=dict(zip(network, style.symbols(adata, network)[:60], strict=False)),
        s=120 * (weight / np.abs(weight).max(initial=1e-12)) ** 2,
        c=np.where(weight > 0, style.RED, style.BLUE),
    )
    style.legend(ax, ["up", "down"], [style.RED, style.BLUE], title=f"Process {process}")
    footnote(ax, n_used(adata, store.result(adata, "surprisal", key)))
    return ax
