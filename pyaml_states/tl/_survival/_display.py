"""Tables of hazard ratios as people read them."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from .._shared.training import ScoreKeys

FINE = 0.003  # below this standard error, a ratio and its limits all round to 1


def readable_terms(adata: AnnData, table: pd.DataFrame, per_sd: Iterable[str] = ()) -> pd.DataFrame:
    """The table, with each level's baseline in its label, and each number's ratio for a step that shows.

    Per day of age a ratio rounds to 1, so it is given per year. The columns in ``per_sd`` are given per standard
    deviation in the cohort; for a trained score, that of the held-out values that were fitted.
    """
    wanted = {name for score in per_sd for name in (score, ScoreKeys(score).twin.score)}
    steps = [_step(str(term), se) for term, se in table["se"].items()]
    for i, column in enumerate(table.get("covariate", table.index)):
        if column in wanted:
            steps[i] = (float(np.nanstd(obs.numbers(adata, column), ddof=1)), ", per SD")
    labels = [f"{term}{text}" for term, (_, text) in zip(table.index, steps, strict=True)]
    if "level" in table:
        labels = [
            f"{row.covariate}: {row.level} v {row.baseline}" if row.level else label
            for label, row in zip(labels, table.itertuples(), strict=True)
        ]
    sizes = np.array([size for size, _ in steps])
    return table.assign(**{name: table[name] ** sizes for name in ("hr", "ci_low", "ci_high")}).set_axis(labels)


def _step(term: str, se: float) -> tuple[float, str]:
    """The change in a number that its ratio is given for, and the words for that."""
    if not 0 < se < FINE:
        return 1.0, ""
    if unit := obs.named_unit(term):
        year = obs.DAYS_IN["years"] / obs.DAYS_IN[unit]
        if FINE <= se * year < 0.1:
            return year, ", per year"
    size = 10 ** np.ceil(np.log10(10 * FINE / se))
    return size, f", per {size:,.0f}"
