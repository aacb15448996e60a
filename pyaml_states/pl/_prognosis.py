"""What a score adds, what it predicts, and whether that comes true."""

import numpy as np
from anndata import AnnData
from matplotlib.axes import Axes

from .._clinical import obs
from .._core.arguments import check_anndata
from .._core.docstrings import shared_parameters
from ..tl._survival import SurvivalModel, stored_unit, time_text
from . import _style as style
from ._footnote import UNCORRECTED, endpoint, footnote, n_used, n_with_events
from ._survival import latest, write_beside


@shared_parameters
def added_value(adata: AnnData, *, key: str | None = None, ax: Axes | None = None) -> Axes:
    """Each score's gain in concordance and in AUC, from the latest :func:`tl.added_value`, with the test's p.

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
        aml.tl.added_value(adata, "true_risk", ["age", "sex"], time="os_months", event="os_status", n_boot=50)
        aml.pl.added_value(adata)
    """
    check_anndata(adata)
    call = latest(adata, ("added_value",), key)
    table = call["table"]
    ax = style.axes(adata, ax, (7.5, 1.6 + 0.6 * len(table)))
    measures = {"concordance": "Concordance"}
    if "time" in table:
        measures["auc"] = f"AUC at {time_text(table['time'].iloc[0], stored_unit(call['params']))}"
    shades = style.colours(len(measures))
    rows = np.arange(len(table))
    for i, (name, shade) in enumerate(zip(measures, shades, strict=True)):
        y = rows + 0.3 * (i - (len(measures) - 1) / 2)
        ax.hlines(y, table[f"{name}_gain_low"], table[f"{name}_gain_high"], color=shade)
        ax.scatter(table[f"{name}_gain"], y, color=shade, marker="s", zorder=3, label=measures[name])
    ax.axvline(0, color=style.INK, linewidth=0.8, linestyle="--")
    ax.set_ylim(len(table) - 0.4, -0.6)
    ax.set_yticks(rows, [style.text(name) for name in table.index], fontsize=9)
    write_beside(ax, [f"{style.bare_p(row.p_value)}, n = {row.n}" for row in table.itertuples()])
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, fontsize=9)
    covariates = ", ".join(call["params"]["covariates"]) or "no covariates"
    footnote(ax, n_with_events(table), endpoint(adata, call), UNCORRECTED)
    return style.label_axes(ax, f"Gain over {style.text(covariates, 50)} (95% interval)")


@shared_parameters
def survival_probabilities(adata: AnnData, *, key: str | None = None, ax: Axes | None = None) -> Axes:
    """The chance of survival at each time by score, from the latest :func:`tl.survival_model`. Ticks are samples.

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
        aml.tl.survival_model(adata, "true_risk", time="os_months", event="os_status", at=[12, 36])
        aml.pl.survival_probabilities(adata)
    """
    check_anndata(adata)
    call = latest(adata, ("survival_model",), key)
    model = SurvivalModel.load(adata, call)
    ax = style.axes(adata, ax, (7, 4))
    scores = obs.numbers(adata, model.score)
    grid = np.linspace(np.nanmin(scores), np.nanmax(scores), 100)
    chances, lows, highs = model.chances(grid)
    shades = style.colours(len(model.labels))
    for i, shade in enumerate(shades):
        ax.plot(grid, chances[:, i], color=shade)
        ax.fill_between(grid, lows[:, i], highs[:, i], color=shade, alpha=0.15, linewidth=0)
    ax.plot(scores, np.full(len(scores), 0.015), "|", color=style.GREY, alpha=0.5)
    ax.set_ylim(0, 1)
    style.legend(ax, model.labels, shades, title="Survival to", marker="")
    footnote(ax, n_with_events(call["table"]), endpoint(adata, call))
    return style.label_axes(ax, model.score, model.label)


@shared_parameters
def calibration(adata: AnnData, *, key: str | None = None, ax: Axes | None = None) -> Axes:
    """Observed against predicted survival, from the latest :func:`tl.calibration`. The diagonal is ideal.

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

        adata = aml.datasets.simulate_cohort(300)
        aml.tl.score(adata, {"SIM0001": 0.5, "SIM0002": -0.2})
        aml.tl.survival_model(adata, "score", time="os_months", event="os_status", at=[12, 36])
        new = aml.Reference.from_adata(adata).apply(aml.datasets.simulate_cohort(300, rng=1), copy=True)
        aml.tl.calibration(new, time="os_months", event="os_status")
        aml.pl.calibration(new)
    """
    check_anndata(adata)
    call = latest(adata, ("calibration",), key)
    groups = call["groups"]
    ax = style.axes(adata, ax, (6.5, 4.2))
    lines = dict(list(groups.groupby("horizon", sort=False, observed=True)))
    shades = style.colours(len(lines))
    for line, shade in zip(lines.values(), shades, strict=True):
        ax.vlines(line["predicted"], line["observed_low"], line["observed_high"], color=shade, alpha=0.4)
        ax.plot(line["predicted"], line["observed"], "o-", color=shade, markersize=4, linewidth=1)
    ax.plot([0, 1], [0, 1], color=style.GREY, linestyle="--", linewidth=0.8)
    ax.set(xlim=(0, 1), ylim=(0, 1.01), aspect="equal")
    style.legend(ax, lines, shades, title="Survival to")
    footnote(ax, n_used(adata, call), endpoint(adata, call))
    return style.label_axes(ax, "Predicted survival", "Observed survival (95% interval)")
