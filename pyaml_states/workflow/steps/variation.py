import pandas as pd

from ..._core import store
from ...methods.association import association
from .. import confounders
from ..step import Analysis, Finding, Section, SkipStep, Step, Table
from ..variation import Candidate, Variation
from ..wording import listed

MIN_SAMPLES = 6
MIN_GENES = 10
MAX_LISTED = 4


def check_axes(analysis: Analysis) -> Section:
    adata = analysis.adata
    if adata.n_obs < MIN_SAMPLES or adata.n_vars < MIN_GENES:
        raise SkipStep(f"This needs at least {MIN_SAMPLES} samples and {MIN_GENES} genes.")
    variation = confounders.survey(analysis)
    n = int(variation.rows.sum())
    if not variation.candidates or n < MIN_SAMPLES:
        raise SkipStep(f"This needs counts or a clinical table, and at least {MIN_SAMPLES} subjects.")
    analysis.variation = variation
    store.save(adata, "variation", "run", {"n": n}, table=variation.table, variance_share=variation.variance_share)
    driving = set(variation.drivers["column"])
    technical = [one for one in variation.candidates if one.technical and one.name in driving]
    caption = "The main axes of expression, and the share of each that a column explains (q < 0.05, and 10% or more)"
    return Section(
        [_warning(analysis, variation, candidate) for candidate in technical[: confounders.MAX_NAMED]],
        [Table(caption, _summary(variation))],
    )


def _warning(analysis: Analysis, variation: Variation, candidate: Candidate) -> Finding:
    options = analysis.options
    row = variation.drivers[variation.drivers["column"] == candidate.name].iloc[0]
    variance = variation.variance_share[row["component"] - 1]
    targets = confounders.targets(analysis, variation, options.group, options.time is not None)
    linked = [
        about
        for about, target in targets.items()
        if about != candidate.name and association(candidate.design, target).p_value < confounders.LINK_LEVEL
    ]
    return Finding(
        f"Expression varies with {candidate.described}: it explains {row['share']:.0%} of principal component "
        f"{row['component']}, which holds {variance:.0%} of the variance.",
        n=int(pd.notna(candidate.design[:, 0]).sum()),
        detail=f"It also goes with {listed(linked)}, so it may explain findings about {listed(linked, 'or')}."
        if linked
        else "",
    )


def _summary(variation: Variation) -> pd.DataFrame:
    rows = {}
    for component, variance in enumerate(variation.variance_share, 1):
        own = variation.drivers[variation.drivers["component"] == component]
        shown = own[own["technical"] | (own["share"].rank(ascending=False, method="first") <= MAX_LISTED)]
        names = [f"{name} ({share:.0%})" for name, share in zip(shown["column"], shown["share"], strict=True)]
        rows[f"PC{component}"] = {"variance": f"{variance:.0%}", "goes with": "; ".join(names) or "nothing clearly"}
    return pd.DataFrame.from_dict(rows, orient="index")


STEP = Step("Main axes of variation", check_axes, "The data", 20)
