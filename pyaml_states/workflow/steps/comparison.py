from functools import partial

import numpy as np
import pandas as pd

from ... import pl, tl
from ..._clinical import obs
from ...methods.stats import q_values
from ...tl._shared import is_cross_validated
from ...tl._survival import default_horizons, readable_terms
from .. import clinical_options as clinical
from ..findings import TEST_COLUMNS, both_p_values, calibrated
from ..step import Analysis, Figure, Finding, Section, SkipStep, Step, Table
from ..wording import listed
from .survival import caveats, used_values

MIN_EVENTS = 10


def _titles(analysis: Analysis) -> dict[str, str]:
    """The columns to evaluate, which for a trained score is its cross-validated twin."""
    adata = analysis.adata
    events = obs.outcome(adata, **analysis.outcome)[1]
    if not analysis.markers or np.nansum(events) < MIN_EVENTS:
        raise SkipStep(f"This needs a risk score, and at least {MIN_EVENTS} events.")
    twins = {name: f"{name}_cv" for name in analysis.markers if is_cross_validated(adata, f"{name}_cv")}
    return {twins.get(name, name): title for name, title in analysis.markers.items()}


def compare(analysis: Analysis) -> Section:
    adata = analysis.adata
    titles = _titles(analysis)
    names = list(titles)
    arguments = {**analysis.outcome, "landmark": analysis.options.landmark}
    table = tl.concordance(adata, names, **arguments)
    figures = listed(f"{value:.2f} for the {titles[name]} score" for name, value in table["concordance"].items())
    section = Section(
        blocks=[Table("Each score alone", table.rename(index=titles).drop(columns=["se", "df"]))],
        methods="Scores were judged by Harrell’s concordance and by time-dependent AUC with "
        "inverse-probability-of-censoring weights.",
    )
    horizons = clinical.horizons(analysis) or default_horizons(adata, adata.uns["concordance"]["params"])
    if len(horizons):
        areas = tl.time_auc(adata, names, **arguments, at=horizons)
        middle = horizons[len(horizons) // 2] if len(names) > 1 else None
        section.blocks += [
            Figure("The area under the ROC curve, by time.", partial(pl.auc_by_time, adata), (7.5, 3.2)),
            Table(
                "Time-dependent AUC",
                _by_score(clinical.worded(analysis, areas), titles).drop(columns=["se", "df"]),
                folded=True,
            ),
            Figure("The ROC curves.", partial(pl.roc, adata, at=middle), folded=True),
        ]
    if len(names) > 1:
        pairs = _by_score(adata.uns["concordance"]["comparisons"], titles)
        section.blocks += [
            Table(
                "Paired differences in concordance. q allows for the number of pairs",
                pairs.assign(q_value=q_values(pairs["p_value"].to_numpy())),
                folded=True,
            ),
            Figure("How the scores correlate.", partial(pl.score_correlations, adata, names), (7.5, 3.6), folded=True),
        ]
    text = f"Concordance with survival, where 0.5 is chance, is {figures}."
    section.findings.append(Finding(text, n=table["n"].iloc[0], n_events=table["n_events"].iloc[0]))
    return section


def _by_score(table: pd.DataFrame, titles: dict[str, str]) -> pd.DataFrame:
    return table.replace({"score": titles, "against": titles}).set_index("score")


def add_value(analysis: Analysis) -> Section:
    titles = _titles(analysis)
    covariates = clinical.covariates(analysis)
    if not covariates:
        raise SkipStep("Pass --covariates, such as age and ELN risk, to ask whether a score adds to them.")
    return added_section(analysis, titles, covariates)


def added_section(analysis: Analysis, titles: dict[str, str], covariates: list[str]) -> Section:
    adata = analysis.adata
    table = tl.added_value(
        adata,
        list(titles),
        covariates,
        **clinical.follow_up(analysis),
        baseline=clinical.baselines(analysis, covariates),
        at=None if analysis.options.strata else clinical.horizons(analysis),
        engine=analysis.options.engine,
    )
    known = listed(covariates) or "a model without covariates"
    tests = "; ".join(table["test"].unique())
    gains = ["concordance_base", "concordance", "concordance_gain", "concordance_gain_low", "concordance_gain_high"]
    headings = dict(zip(gains, ["without", "with", "gain", "ci_low", "ci_high"], strict=True))
    ratios = ["hr", "ci_low", "ci_high", *TEST_COLUMNS, "q_value", "n", "n_events"]
    shown = table.rename(index=titles)
    per_sd = readable_terms(adata, shown.assign(covariate=table.index), table.index)
    return Section(
        [_added_finding(analysis, table, titles, known)],
        [
            Figure(f"What each score adds to {known}.", partial(pl.added_value, adata), (7.5, 1.6 + 0.6 * len(table))),
            Table(f"Each score beside {known}", per_sd.filter(ratios)),
            Table("Concordance, corrected for optimism", shown[gains].rename(columns=headings)),
        ],
        f"What each score adds to {known} was tested between nested Cox models ({tests}). Gains in "
        f"concordance and AUC were corrected for optimism by 500 bootstrap resamples.{clinical.scope(analysis)}",
    )


def _added_finding(analysis: Analysis, table: pd.DataFrame, titles: dict[str, str], known: str) -> Finding:
    """On the clearest score, whose p allows for that choice."""
    row = table.iloc[int(calibrated(table).fillna(2).to_numpy().argmin())]
    score = f"the {titles[row.name]} score"
    column = next(name for name, title in analysis.markers.items() if title == titles[row.name])
    against = ", but in the direction opposite to its prediction" if row["hr"] < 1 else ""
    nothing = "None of the scores clearly adds" if len(table) > 1 else f"T{score[1:]} does not clearly add"
    return Finding(
        f"T{score[1:]} adds to {known}{against}.",
        p_value=np.minimum(calibrated(row) * len(table), 1),
        otherwise=f"{nothing} to {known}.",
        n=row["n"],
        n_events=row["n_events"],
        detail=(
            f"With {score}, concordance goes from {row['concordance_base']:.3f} to {row['concordance']:.3f} (95% "
            f"interval of the gain {row['concordance_gain_low']:.3f} to {row['concordance_gain_high']:.3f})."
            f"{caveats(analysis, column, 'added_value')}{both_p_values(row)}"
        ),
        values=used_values(analysis, column, "added_value"),
        survival=True,
    )


_TERMS = (
    ("Optimism", "optimism", "How much better a model looks in the patients that it was fitted to than in new ones."),
)  # fmt: skip
STEP = Step("Comparing the scores", compare, "Outcome", 40, options=("time",))
ADDED = Step("Added value", add_value, "Outcome", 10, terms=_TERMS, options=("covariates",))
