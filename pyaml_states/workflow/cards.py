"""One card per sample, the same for the cohort's own and for new ones."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from anndata import AnnData

from .._core import obs
from ..datasets._weights import TITLES
from ..reference import Reference
from .report import cell_text
from .steps.fractions import unreliable

_STATES = {
    3: ("healthy", "transition", "leukaemic"),
    5: ("healthy", "first transition", "intermediate", "second transition", "leukaemic"),
}


@dataclass
class Card:
    name: str
    summary: dict[str, str] = field(default_factory=dict)  # for the table of samples
    rows: list[tuple[str, str, str]] = field(default_factory=list)  # what, its value, its percentile in the cohort
    fractions: list[tuple[str, float, float, float]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def make(adata: AnnData, reference: Reference | None) -> list[Card]:
    if reference is None:
        return []
    cards = [Card(str(name)) for name in adata.obs_names]
    percentiles = (
        reference.percentiles(adata.obs).map(lambda value: "" if pd.isna(value) else f"{value:.0f}").to_dict("list")
    )
    # As in the report: a component that does not separate the groups is a disease axis only in a time series.
    dynamics = any(part["tool"] == "fit_dynamics" for part in reference.parts.values())
    shown = [part for part in reference.parts.values() if dynamics or part.get("separated", True)]
    for i, (card, row) in enumerate(zip(cards, adata.obs.to_dict("records"), strict=True)):
        if row.get("out_of_range") is True:
            card.warnings.append(f"Out of range, so these results may be wrong: {row['out_of_range_reason']}")
        for part in shown:
            _describe(card, part, row, {name: values[i] for name, values in percentiles.items()})
    for part in [part for part in reference.parts.values() if part["tool"] == "deconvolve"][-1:]:
        _add_fractions(cards, adata, part["name"])
    return cards


def _describe(card: Card, part: Any, row: dict[str, Any], percentile: dict[str, str]) -> None:
    name, tool = part["name"], part["tool"]
    if tool in ("score", "rxa_gsp"):
        title, group = (
            "RXA-GSP" if tool == "rxa_gsp" else TITLES.get(part.get("published"), "Risk"),
            cell_text(row[f"{name}_group"]),
        )
        meaning = "not shown to predict survival"
        if part.get("prognostic", True):
            meaning = f"{group} risk"
            card.summary.setdefault("Risk group", group)
        card.rows.append(
            (f"{title} score", "–" if pd.isna(row[name]) else f"{row[name]:.3g}: {meaning}", percentile[name])
        )
    elif tool == "state_space":
        card.rows.append(("Place on the disease axis", cell_text(row[name]), percentile[name]))
    elif tool == "critical_points":
        card.summary["State"] = (
            "–" if pd.isna(row[name]) else f"{_STATES[len(part['points'])][int(row[name][1]) - 1]} ({row[name]})"
        )
        card.rows.append(("Nearest state", card.summary["State"], ""))
    elif tool == "fit_dynamics" and not pd.isna(row.get(name)):
        interval = f"{part['level']:.0%} interval {row[f'{name}_low']:.3g} to {row[f'{name}_high']:.3g}"
        card.rows.append(
            (
                f"Time to leukaemia ({part['timepoint']})",
                f"{row[name]:.3g} ({interval})" if row[name] else "reached",
                "",
            )
        )
        card.rows.append((f"Chance of leukaemia by {part['horizon']:g}", f"{row[f'{name}_probability']:.0%}", ""))
    elif tool == "surprisal":
        fec = "fec" if name == "surprisal" else f"{name}_fec"
        card.summary["Barcode"] = cell_text(row[f"{name}_barcode"])
        card.rows += [
            ("Barcode (active processes)", card.summary["Barcode"], ""),
            ("Free energy change, |FEC|", cell_text(abs(row[fec])), percentile[fec]),
        ]
    elif tool == "sample_ccc":
        card.rows.append(("Network hierarchy (CCC)", cell_text(row[name]), percentile[name]))


def _add_fractions(cards: list[Card], adata: AnnData, name: str) -> None:
    table = obs.table(adata, name)
    low, high = (adata.obsm.get(f"{name}_{end}", table).to_numpy() for end in ("low", "high"))
    fits = adata.obs[f"{name}_r"], unreliable(adata.obs, name)
    for card, values, lows, highs, r, poor in zip(cards, table.to_numpy(), low, high, *fits, strict=True):
        card.summary["Commonest cell type"] = "–" if pd.isna(r) else table.columns[values.argmax()]
        if not pd.isna(r):
            card.fractions = list(zip(table.columns, 100 * values, 100 * lows, 100 * highs, strict=True))
            card.rows.append(("Fit of the cell-type signature", f"r = {r:.2f}", ""))
        if poor:
            card.warnings.append(
                "The signature explains this sample poorly, so its fractions, and any score from them, are unreliable."
            )
