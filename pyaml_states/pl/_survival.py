from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from .._core import store
from .._core.arguments import as_list, check_anndata, check_flags
from .._core.docstrings import shared_parameters
from .._core.errors import InputError
from ..tl._shared import value_text
from ..tl._survival import readable_terms, stored_unit
from . import _style as style
from ._footnote import UNCORRECTED, endpoint, footnote, n_with_events


@shared_parameters
def kaplan_meier(
    adata: AnnData | Mapping[str, AnnData], *, key: str | None = None, risk_table: bool = True, ax: Axes | None = None
) -> Axes:
    """The curves of the latest :func:`tl.logrank` or :func:`tl.kaplan_meier` call, or of the one under ``key``.

    Parameters
    ----------
    adata
        One cohort, or a mapping from names to cohorts, whose curves are drawn together. Their times must be in one
        unit.
    key
        {key}
    risk_table
        {risk_table}
    ax
        {ax}

    Examples
    --------
    .. plot::

        adata = aml.datasets.simulate_cohort()
        aml.tl.logrank(adata, "true_risk", time="os_months", event="os_status")
        aml.pl.kaplan_meier(adata)
    """
    check_flags(risk_table=risk_table)
    if isinstance(adata, Mapping):
        return _cohorts(adata, key, risk_table, ax)
    call, lines = _survival_lines(adata, key)
    ax = style.axes(adata, ax, (7, 4.6))
    for line, shade in zip(lines.values(), style.colours(len(lines)), strict=True):
        draw_curve(ax, line, shade)
    title = f"Log-rank {style.p_text(call['table']['p_value'].iloc[0])}" if call["tool"] == "logrank" else None
    footnote(ax, _n_followed(lines), endpoint(adata, call))
    return _finish(ax, call["params"], lines, "Survival", title, risk_table)


def _survival_lines(adata: AnnData, key: str | None) -> tuple[Any, dict[str, pd.DataFrame]]:
    call = latest(adata, ("logrank", "kaplan_meier"), key)
    return call, _lines(call["curves" if call["tool"] == "logrank" else "table"])


def _cohorts(cohorts: Mapping[str, AnnData], key: str | None, risk_table: bool, ax: Axes | None) -> Axes:
    """A colour for each curve, and each cohort's own test."""
    lines: dict[str, pd.DataFrame] = {}
    tests = []
    facts = []
    clocks = set()
    for name, cohort in cohorts.items():
        call, own = _survival_lines(cohort, key)
        lines |= {name if len(own) == 1 else f"{name}: {group}": line for group, line in own.items()}
        facts.append(f"{name}: {_n_followed(own)}, {endpoint(cohort, call)}")
        clocks.add((time_label(call["params"]), call["params"].get("landmark")))
        if call["tool"] == "logrank":
            tests.append(f"{style.text(name, 20)}: log-rank {style.p_text(call['table']['p_value'].iloc[0])}")
    if len(clocks) != 1:
        found = "; ".join(sorted(label + f" from {start}" * (start is not None) for label, start in clocks))
        raise InputError(f"The cohorts must share one unit of time and one landmark. They have: {found or 'none'}.")
    for cohort in cohorts.values():
        ax = style.axes(cohort, ax, (7.5, 4.2 + 0.18 * len(lines)))
    assert ax is not None
    for line, shade in zip(lines.values(), style.colours(len(lines)), strict=True):
        draw_curve(ax, line, shade)
    if tests:
        ax.text(0.98, 0.98, "\n".join(tests), transform=ax.transAxes, ha="right", va="top", fontsize=8.5)
    footnote(ax, *facts)
    return _finish(ax, {**call["params"], "by": None}, lines, "Survival", None, risk_table)


@shared_parameters
def cumulative_incidence(
    adata: AnnData, *, key: str | None = None, competing: bool = True, risk_table: bool = True, ax: Axes | None = None
) -> Axes:
    """The curves of the latest :func:`tl.cumulative_incidence`. Those of the ``competing`` events are dashed.

    Parameters
    ----------
    adata
        {adata}
    key
        {key}
    competing
        Also draw the incidence of the competing events.
    risk_table
        {risk_table}
    ax
        {ax}

    Examples
    --------
    .. plot::

        adata = aml.datasets.simulate_cohort()
        adata.obs["first"] = adata.obs["os_status"].astype(object)
        adata.obs.loc[(adata.obs["first"] == "dead") & (adata.obs["age"] < 65), "first"] = "relapse"
        outcome = {"time": "os_months", "event": "first", "event_value": "relapse", "competing": "dead"}
        aml.tl.cumulative_incidence(adata, "sex", **outcome)
        aml.pl.cumulative_incidence(adata)
    """
    check_anndata(adata)
    check_flags(competing=competing, risk_table=risk_table)
    call = latest(adata, ("cumulative_incidence",), key)
    lines = _lines(call["curves"])
    ax = style.axes(adata, ax, (7, 4.6))
    for line, shade in zip(lines.values(), style.colours(len(lines)), strict=True):
        time = np.r_[0, line["time"]]
        ax.step(time, np.r_[0, line["incidence"]], where="post", color=shade)
        limits = np.r_[0, line["ci_low"]], np.r_[0, line["ci_high"]]
        ax.fill_between(time, *limits, step="post", color=shade, alpha=0.13, linewidth=0)
        if competing:
            ax.step(time, np.r_[0, line["competing_incidence"]], "--", where="post", color=shade, linewidth=1)
    title = f"Gray's test {style.p_text(call['test']['p_value'].iloc[0])}" if "test" in call else None
    event = ", ".join(map(str, np.atleast_1d(call["params"].get("event_value", call["params"]["event"]))))
    label = f"Cumulative incidence: {event}"
    if competing:
        ax.text(0.02, 0.97, "Dashed: competing events", transform=ax.transAxes, va="top", fontsize=8.5)
    footnote(ax, _n_followed(lines), endpoint(adata, call))
    return _finish(ax, call["params"], lines, label, title, risk_table)


def _lines(curves: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return dict(list(curves.groupby("group", sort=False, observed=True)))


def _n_followed(lines: dict[str, pd.DataFrame]) -> str:
    n = sum(line["n_at_risk"].max() for line in lines.values())
    n_events = sum(line["n_events"].sum() for line in lines.values())
    return n_with_events(pd.DataFrame({"n": [n], "n_events": [n_events]}))


def _finish(
    ax: Axes, params: Any, lines: dict[str, pd.DataFrame], label: str, title: str | None, risk_table: bool
) -> Axes:
    shades = style.colours(len(lines))
    end = max(line["time"].max() for line in lines.values()) or 1
    times = [t for t in MaxNLocator(7, steps=[1, 1.2, 2, 2.4, 5, 10]).tick_values(0, end) if t <= end]
    ax.set(xlim=(0, end * 1.02), ylim=(0, 1.03), xticks=times)
    if "landmark" in params:
        ax.axvline(params["landmark"], color=style.GREY, linestyle=":")
    style.label_axes(ax, time_label(params), label, title)
    style.legend(ax, lines, shades, title=params.get("by"), marker="")
    if not risk_table:
        return ax
    below: dict[str, Any] = {
        "xycoords": ("data", "axes fraction"),
        "textcoords": "offset points",
        "fontsize": 9,
        "annotation_clip": False,
    }
    ax.annotate("Number at risk", (0, 0), (-18, -48), **below)
    for row, ((group, line), shade) in enumerate(zip(lines.items(), shades, strict=True)):
        drop = -62 - 13 * row
        ax.annotate(style.text(group, 16), (0, 0), (-18, drop), ha="right", color=shade, gid=style.BELOW, **below)
        for t in times:
            at_risk = np.max(line.loc[line["time"] >= t, "n_at_risk"].to_numpy(), initial=0)
            ax.annotate(str(at_risk), (t, 0), (0, drop), ha="center", **below)
    return ax


def time_label(params: Any) -> str:
    time = params["time"]
    if unit := stored_unit(params):
        return f"Time ({unit})"
    return time if isinstance(time, str) else "Time"


def draw_curve(ax: Axes, line: pd.DataFrame, shade: Any) -> None:
    time, survival, low, high = (
        np.r_[start, line[name]] for name, start in (("time", 0), ("survival", 1), ("ci_low", 1), ("ci_high", 1))
    )
    ax.step(time, survival, where="post", color=shade)
    ax.fill_between(time, low, high, step="post", color=shade, alpha=0.13, linewidth=0)
    censored = line[line["n_censored"] > 0]
    ax.plot(censored["time"], censored["survival"], "|", color=shade, markersize=6 if len(censored) < 100 else 3)


@shared_parameters
def forest(adata: AnnData, *, key: str | None = None, per_sd: str | Sequence[str] = (), ax: Axes | None = None) -> Axes:
    """Hazard ratios from the latest :func:`tl.cox`, ``fine_gray``, ``cox_table`` or ``cox_screen`` (its best 20).

    Parameters
    ----------
    adata
        {adata}
    key
        {key}
    per_sd
        Numeric covariates, such as scores, whose ratio is drawn per standard deviation in the cohort.
    ax
        {ax}

    Examples
    --------
    .. plot::

        adata = aml.datasets.simulate_cohort()
        aml.tl.cox(adata, ["true_risk", "age", "sex"], time="os_months", event="os_status")
        aml.pl.forest(adata)
    """
    check_anndata(adata)
    call = latest(adata, ("cox", "fine_gray", "cox_table", "cox_screen"), key)
    table = call["table"]
    chosen = ""
    if call["tool"] == "cox_screen":
        if len(table) > 20:
            chosen = f"the smallest of {len(table):,} are shown"
        table = table.dropna(subset="hr").nsmallest(20, "p_value")
    if table["hr"].isna().all():
        raise InputError("No hazard ratio of this model could be estimated, so there is nothing to draw.")
    table = readable_terms(adata, table, as_list(per_sd))
    ax = style.axes(adata, ax, (7.5, 1.2 + 0.36 * len(table)))
    labels = list(table.index)
    shades = [style.GREY if model == "univariate" else style.BLUE for model in table.get("model", [""] * len(table))]
    if "model" in table:
        labels = [
            f"{label[:32]} ({'alone' if model == 'univariate' else 'adjusted'})"
            for label, model in zip(labels, table["model"], strict=True)
        ]
    rows = np.arange(len(table))
    low = table["ci_low"].clip(lower=1e-8)
    high = table["ci_high"].clip(upper=1e8)
    drawn = table["hr"].notna().to_numpy()
    shades = list(np.array(shades)[drawn])
    ax.hlines(rows[drawn], low[drawn], high[drawn], colors=shades)
    ax.scatter(table["hr"][drawn], rows[drawn], c=shades, marker="s", zorder=3)
    ax.axvline(1, color=style.INK, linewidth=0.8, linestyle="--")
    ax.set(xscale="log", ylim=(len(table) - 0.4, -0.6))
    span = max(high.max(), 1) / min(low.min(), 1)
    narrow = MaxNLocator(6, steps=[1, 2, 5])  # these steps always land on 1
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if span < 300 else (1,), numticks=6) if span > 5 else narrow)
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.set_yticks(rows, [style.text(label, 44) for label in labels], fontsize=9)
    write_beside(ax, [_ratio_text(row) for row in table.itertuples()])
    kind = "Subdistribution hazard" if call["tool"] == "fine_gray" else "Hazard"
    footnote(ax, n_with_events(table), endpoint(adata, call), UNCORRECTED, chosen)
    return style.label_axes(ax, f"{kind} ratio (95% interval)")


def _ratio_text(row: Any) -> str:
    if np.isnan(row.hr):
        return "not estimable"
    ratio, low, high = map(value_text, (row.hr, row.ci_low, row.ci_high))
    return f"{ratio} ({low}–{high}), {style.bare_p(row.p_value)}"


def write_beside(ax: Axes, texts: list[str]) -> None:
    """A text to the right of each row."""
    for y, text in enumerate(texts):
        ax.annotate(
            text,
            (1, y),
            (6, 0),
            xycoords=("axes fraction", "data"),
            textcoords="offset points",
            va="center",
            fontsize=8.5,
        )


def latest(adata: AnnData, tools: tuple[str, ...], key: str | None) -> Any:
    calls = [call for name, call in store.results(adata).items() if call["tool"] in tools and key in (None, name)]
    if not calls:
        under = f" under the key {key!r}" if key else ""
        raise InputError(f"This plot needs a result of aml.tl.{' or '.join(tools)}{under}; run that first.")
    store.require_fresh(adata, calls[-1])
    return calls[-1]
