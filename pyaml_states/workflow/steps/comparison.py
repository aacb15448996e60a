from functools import partial

import numpy as np

from ... import pl, tl
from ..._core import obs
from ..step import Analysis, Figure, Section, SkipStep, Step, Table, listed

MIN_EVENTS = 10


def compare(analysis: Analysis) -> Section:
    adata, outcome = analysis.adata, analysis.outcome
    times, events = obs.outcome(adata, **outcome)
    if not analysis.markers or np.nansum(events) < MIN_EVENTS:
        raise SkipStep(f"This needs a risk score, and at least {MIN_EVENTS} events.")
    titles = {f"{name}_cv" if f"{name}_cv" in adata.obs else name: title for name, title in analysis.markers.items()}
    names = list(titles)
    table = tl.concordance(adata, names, **outcome)
    # Round horizons near the quartiles of the event times, where there are both cases and controls.
    horizons = sorted({float(f"{t:.2g}") for t in np.quantile(times[events == 1], [0.25, 0.5, 0.75])})
    horizons = [t for t in horizons if (times > t).sum() >= 2 and (times[events == 1] <= t).sum() >= 2]
    finding = (
        "Concordance with survival, where 0.5 is chance, is "
        f"{listed(f'{c:.2f} for {titles[name]}' for name, c in table['concordance'].items())}."
    )
    section = Section(
        [finding],
        [Table("Concordance", table.rename(index=titles))],
        "Scores were compared by Harrell’s concordance and by time-dependent AUC with "
        "inverse-probability-of-censoring weights.",
    )
    if horizons:
        tl.time_auc(adata, names, **outcome, at=horizons)
        section.blocks += [
            Figure(
                "The area under the ROC curve, at three points of follow-up.",
                partial(pl.auc_by_time, adata),
                (7.5, 3.2),
            ),
            Figure(
                "The ROC curves.", partial(pl.roc, adata, at=horizons[len(horizons) // 2] if len(names) > 1 else None)
            ),
        ]
    if len(names) > 1:
        pairs = adata.uns["concordance"]["comparisons"].replace({"score": titles, "against": titles})
        if (pairs["p_value"] >= 0.05 / len(pairs)).all():
            section.findings[0] += " No score is clearly better than another."
        section.blocks += [
            Table("Paired differences in concordance", pairs),
            Figure("How the scores correlate.", partial(pl.score_correlations, adata, names), (7.5, 3.6)),
        ]
    return section


STEP = Step("Comparing the scores", compare)
