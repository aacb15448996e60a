from functools import partial

import numpy as np
import pandas as pd

from ... import pl, tl
from ..._clinical import obs
from ...methods.stats import q_values
from ...tl._shared import Claim, is_cross_validated
from ...tl._survival import default_horizons, readable_terms
from .. import clinical_options as clinical
from ..findings import TEST_COLUMNS, both_p_values, calibrated
from ..step import Analysis, Figure, Finding, Section, SkipStep, Step, Table
from ..wording import listed, ratio_text
from .survival import allowed_for, caveats, has_own_score, used_values

MIN_EVENTS = 10
# The scores are alike, so each counts as a part of a finding: four of them, tested both ways, count as three.
WEIGHTS = {"alone": 1 / 2, "beyond": 1 / 4}
ALONE = "scores_alone"
_RATIOS = ["hr", "ci_low", "ci_high", *TEST_COLUMNS, "n", "n_events"]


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
    table = tl.concordance(adata, names, **arguments, strata=analysis.options.batch)
    # Not the concordance's own test, whose small p-values are too small where events are few.
    tests = tl.added_value(
        adata, names, None, **clinical.follow_up(analysis), n_boot=0, engine=analysis.options.engine, key_added=ALONE
    )
    ratios = _per_sd(analysis, tests, titles)
    section = Section(
        [_alone_finding(analysis, ratios.iloc[i], name, table.loc[name]) for i, name in enumerate(names)],
        [
            Table(f"Each score alone, for {analysis.endpoint}", ratios.filter(_RATIOS)),
            Table("Concordance", table.rename(index=titles).drop(columns=["se", "df"]), folded=True),
        ],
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
    _choose_lead(analysis, section.findings)
    analysis.tested.add("alone")
    return section


def _choose_lead(analysis: Analysis, findings: list[Finding]) -> None:
    """The later figures show the user's own score, or else the one with the clearest evidence."""
    findings.sort(key=lambda one: (one.opposite, np.nan_to_num(one.p_value or 0, nan=1)))
    order = [one.column for one in findings]
    if has_own_score(analysis):
        order.insert(0, next(iter(analysis.markers)))
    analysis.markers = {column: analysis.markers[column] for column in order}


def _per_sd(analysis: Analysis, table: pd.DataFrame, titles: dict[str, str]) -> pd.DataFrame:
    return readable_terms(analysis.adata, table.rename(index=titles).assign(covariate=table.index), table.index)


def _finding(analysis: Analysis, claim: Claim, name: str, row: pd.Series, texts: tuple[str, str, str]) -> Finding:
    """``texts`` follow the score's name if it holds and if not, and then in either case."""
    column = name if name in analysis.markers else name.removesuffix("_cv")
    score = f"The {analysis.markers[column]} score"
    key = ALONE if claim == "alone" else "added_value"
    holds, otherwise, detail = texts
    opposite = bool(row["hr"] < 1)
    if opposite:
        holds += ", but the wrong way round: higher scores fared better"
    if not np.isnan(row["hr"]):
        detail = f"The hazard ratio per standard deviation is {ratio_text(row)}. {detail}"
    if name != column:
        detail += " It is judged by its cross-validated values."
    return Finding(
        f"{score} {holds}.",
        p_value=calibrated(row),
        otherwise=f"{score} {otherwise}.",
        n=row["n"],
        n_events=row["n_events"],
        detail=f"{detail}{caveats(analysis, column, key)}{both_p_values(row)}",
        values=used_values(analysis, name, key),
        survival=True,
        allowed_for=allowed_for(analysis, *(clinical.covariates(analysis) if claim == "beyond" else ())),
        weight=WEIGHTS[claim],
        claim=claim,
        column=column,
        opposite=opposite,
    )


def _alone_finding(analysis: Analysis, row: pd.Series, name: str, concordance: pd.Series) -> Finding:
    texts = (
        f"predicts {analysis.endpoint} on its own",
        f"is not shown to predict {analysis.endpoint} on its own",
        f"The concordance is {concordance['concordance']:.2f}, where 0.5 is chance.",
    )
    return _finding(analysis, "alone", name, row, texts)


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
    gains = ["concordance_base", "concordance", "concordance_gain", "concordance_gain_low", "concordance_gain_high"]
    headings = dict(zip(gains, ["without", "with", "gain", "ci_low", "ci_high"], strict=True))
    shown = table.rename(index=titles)
    per_sd = _per_sd(analysis, table, titles)
    findings = []
    if covariates:
        for position in np.argsort(calibrated(table).to_numpy(), kind="stable"):
            findings.append(_added_finding(analysis, per_sd.iloc[position], table.index[position], known))
        analysis.tested.add("beyond")
    return Section(
        findings,
        [
            Figure(f"What each score adds to {known}.", partial(pl.added_value, adata), (7.5, 1.6 + 0.6 * len(table))),
            Table(f"Each score beside {known}, for {analysis.endpoint}", per_sd.filter(_RATIOS)),
            Table("Concordance, corrected for optimism", shown[gains].rename(columns=headings)),
        ],
    )


def _added_finding(analysis: Analysis, row: pd.Series, name: str, known: str) -> Finding:
    texts = (
        f"predicts {analysis.endpoint} beyond {known}",
        f"is not shown to predict {analysis.endpoint} beyond {known}",
        f"With it, concordance goes from {row['concordance_base']:.3f} to {row['concordance']:.3f} (95% interval of "
        f"the gain {row['concordance_gain_low']:.3f} to {row['concordance_gain_high']:.3f}).",
    )
    return _finding(analysis, "beyond", name, row, texts)


_TERMS = (
    ("Optimism", "optimism", "How much better a model looks in the patients that it was fitted to than in new ones."),
)  # fmt: skip
STEP = Step("Each score alone", compare, "Outcome", 5, options=("time",))
ADDED = Step("Added value", add_value, "Outcome", 10, terms=_TERMS, options=("covariates",))
