"""What the plots share: colour-blind safe colours, plain labels, and the mark on simulated data."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D

from .._clinical import obs
from .._core import store
from .._core.labels import is_gene, original
from .._core.types import Array
from ..pp import id_kind, own_symbols, translate

# Okabe and Ito's colours, then four of Paul Tol's.
PALETTE = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#E69F00",
    "#CC79A7",
    "#56B4E9",
    "#F0E442",
    "#332288",
    "#999999",
    "#882255",
    "#117733",
    "#DDCC77",
)
BLUE, RED = PALETTE[:2]
GREY = "#999999"
PALE = "#bbbbbb"
QUIET = "#555555"
INK = "#222222"
DIVERGING = "RdBu_r"
SMALL = 8  # points: the smallest text that still reads when a report is printed
BELOW = "below"  # the gid of a text under the axes, which the footnote must clear
MAX_TICK_LABELS = 45
AXIS_LETTERS = 48  # that fit side by side under a plot
MAX_VECTOR_POINTS = 2000
Marks = Literal["q_value", "p_value"] | None


def colours(n: int) -> list[Any]:
    return list(PALETTE[:n]) if n <= len(PALETTE) else list(colormaps["viridis"](np.linspace(0, 1, n)))


def text(label: Any, limit: int = 42) -> str:
    """A label as it was written: matplotlib would read the part between two dollar signs as mathematics."""
    label = original(label)
    return (label if len(label) <= limit else f"{label[: limit - 1]}…").replace("$", r"\$")


def symbols(adata: AnnData, genes: Iterable[str]) -> list[str]:
    """Genes as a reader knows them: the matrix's IDs become symbols, and other names stay."""
    beside = dict(zip(adata.var_names, own_symbols(adata), strict=True))
    names = [beside.get(gene, gene) for gene in genes]
    return translate(names) if names and id_kind(names) != "name" else names


def p_text(p: float) -> str:
    return f"{bare_p(p)} (uncorrected)"


def bare_p(p: float) -> str:
    """For a plot of many p-values, whose footnote says that they are uncorrected."""
    return "p < 1e-300" if p == 0 else f"p = {p:.2g}"


def significance(p: Any) -> Any:
    return -np.log10(np.maximum(p, 1e-300))


def stars(p: float) -> str:
    """Nothing for a test that could not be made, which is not the same as "ns"."""
    if np.isnan(p):
        return ""
    return "*" * sum(p <= level for level in (0.05, 0.01, 0.001)) or "ns"


def marks_key(marks: str) -> str:
    kind = "corrected q" if marks == "q_value" else "uncorrected p"
    return f"* {kind} ≤ 0.05, ** ≤ 0.01, *** ≤ 0.001"


def axes(adata: AnnData | None, ax: Axes | None, size: tuple[float, float] = (6, 4)) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    if adata is not None and store.noted(adata, "simulated"):
        ax.set_title("simulated data", loc="right", fontsize=8, color="#666666", style="italic")
    return ax


def label_axes(ax: Axes, x: Any = "", y: Any = "", title: Any = None) -> Axes:
    ax.set_xlabel(text(x, 80))
    ax.set_ylabel(text(y, 60))
    if title is not None:
        ax.set_title(text(title, 70), loc="left", fontsize=10)
    return ax


def legend(
    ax: Axes, labels: Iterable[Any], shades: Sequence[Any], *, title: Any = None, marker: str = "o", dashed: int = -1
) -> None:
    """Beside the plot, where it hides nothing. ``dashed`` is the position of a line that is."""
    labels = list(labels)[:20]
    handles = [
        Line2D([], [], color=shade, marker=marker, linestyle="" if marker else "-") for shade in shades[: len(labels)]
    ]
    if dashed >= 0:
        handles[dashed].set_linestyle("--")
    box = ax.legend(
        handles,
        [""] * len(labels),
        title=title and text(title, 24),
        loc="upper left",
        bbox_to_anchor=(1.01, 1),
        frameon=False,
        fontsize=9,
        alignment="left",
    )
    for item, label in zip(
        box.get_texts(), labels, strict=True
    ):  # set afterwards: a legend drops labels that start with "_"
        item.set_text(text(label, 28))


def ticks(ax: Axes, axis: str, labels: Sequence[Any], positions: Any = None, *, crowded: bool = False) -> None:
    """Label each row or column, unless there are too many to read."""
    target = ax.xaxis if axis == "x" else ax.yaxis
    if len(labels) > MAX_TICK_LABELS:
        target.set_ticks([])
        return
    names = [text(label) for label in labels]
    slanted: dict[str, Any] = (
        {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        if axis == "x" and (crowded or max(map(len, names), default=0) * len(names) > AXIS_LETTERS)
        else {}
    )
    target.set_ticks(
        np.arange(len(labels)) if positions is None else positions,
        names,
        fontsize=9 if len(labels) < 16 else SMALL,
        **slanted,
    )


def point_size(n: int) -> float:
    return float(np.clip(2500 / max(n, 1), 4, 22))


def groups_of(adata: AnnData, groupby: str | None) -> pd.Categorical:
    return pd.Categorical(["all"] * adata.n_obs) if groupby is None else obs.factor(adata, groupby)


def group_colours(groups: pd.Categorical) -> Any:
    """Each sample's colour; grey without a group."""
    return to_rgba_array([*colours(len(groups.categories)), GREY])[groups.codes]


def cloud(ax: Axes, x: Any, y: Any, shade: Any, size: float) -> None:
    """Thousands of genes. Points of one colour are stamped, several times as fast as those with a colour each."""
    ax.scatter(x, y, s=size, color=shade, linewidths=0, rasterized=len(x) > MAX_VECTOR_POINTS)


def write_below(ax: Axes, words: str, row: int, x: float = 0, **look: Any) -> Any:
    """Text under the horizontal axis's label, however tall the tick labels turn out."""
    place: Any = ("axes fraction", ax.xaxis.label)
    offset = (0, -14 - 12 * row)
    return ax.annotate(
        words, (x, 0), offset, xycoords=place, textcoords="offset points", fontsize=8.5, gid=BELOW, **look
    )


def colouring(adata: AnnData, color: str | None) -> Array | pd.Categorical:
    """What colours the samples: amounts, such as a gene's expression, or else groups."""
    if color is None:
        return groups_of(adata, None)
    values = obs.column(adata, color)
    if is_gene(values) or (values.dtype.kind == "f" and values.nunique() > 12):
        return obs.numbers(adata, color, as_given=True)
    return obs.factor(adata, color).remove_unused_categories()


def scatter(ax: Axes, x: Any, y: Any, groups: Array | pd.Categorical, title: str | None = None) -> None:
    """Numbers in place of ``groups`` get a colour bar."""
    if not isinstance(groups, pd.Categorical):
        shades_of_amounts = colormaps["viridis"].with_extremes(bad=GREY)
        look: dict[str, Any] = {"s": point_size(len(groups)), "linewidths": 0, "zorder": 3, "plotnonfinite": True}
        dots = ax.scatter(x, y, c=groups, cmap=shades_of_amounts, rasterized=len(groups) > MAX_VECTOR_POINTS, **look)
        ax.figure.colorbar(dots, ax=ax, label=text(title))
        return
    shades = colours(len(groups.categories))
    ax.scatter(
        x,
        y,
        s=point_size(len(groups)),
        c=group_colours(groups),
        alpha=0.8,
        linewidths=0,
        zorder=3,
        rasterized=len(groups) > MAX_VECTOR_POINTS,
    )
    labels = list(groups.categories)
    if (groups.codes < 0).any():
        labels.append("no group")
    if len(labels) > 1:
        legend(ax, labels, [*shades, GREY], title=title)


def boxes(ax: Axes, samples: Sequence[Any], positions: Any, shades: Sequence[Any], width: float = 0.6) -> None:
    """Box plots with their points, which a box alone would hide in a small group."""
    rng = np.random.default_rng(0)
    samples = [np.asarray(values, dtype=float)[np.isfinite(values)] for values in samples]
    line = {"color": INK, "linewidth": 0.9}
    ax.boxplot(
        samples,
        positions=positions,
        widths=width,
        showfliers=False,
        showcaps=False,
        manage_ticks=False,
        medianprops=line | {"linewidth": 1.6},
        boxprops=line,
        whiskerprops=line,
    )
    size = point_size(sum(map(len, samples)))
    for values, position, shade in zip(samples, positions, shades, strict=True):
        ax.scatter(
            position + rng.uniform(-0.35, 0.35, len(values)) * width,
            values,
            s=size,
            color=shade,
            alpha=0.55,
            linewidths=0,
            rasterized=len(values) > MAX_VECTOR_POINTS,
        )


def boxes_by_group(ax: Axes, values: Any, groups: pd.Categorical) -> None:
    n = len(groups.categories)
    boxes(ax, [np.asarray(values)[groups.codes == code] for code in range(n)], np.arange(n), colours(n))
    ticks(ax, "x", list(groups.categories))


def sample_ticks(ax: Axes, names: Sequence[str], groups: pd.Categorical) -> None:
    """Under a heat map whose samples are sorted by group: the groups' names, or without groups the samples'."""
    if len(groups.categories) < 2:
        ticks(ax, "x", list(names))
        return
    codes, starts, sizes = np.unique(groups.codes, return_index=True, return_counts=True)
    labels = [str(groups.categories[code]) if code >= 0 else "no group" for code in codes]
    spare = AXIS_LETTERS * sizes / len(groups) - [len(label) + 1 for label in labels]  # a name may borrow a neighbour's
    crowded = bool((spare[:-1] + spare[1:] < 0).any())
    ticks(ax, "x", labels, starts + sizes / 2 - 0.5, crowded=crowded)
    for start in starts[1:]:
        ax.axvline(start - 0.5, color=INK, linewidth=0.8)
