from functools import partial

import numpy as np

from ... import pl, tl
from ..._core import obs
from ..step import Analysis, Figure, Section, SkipStep, Step, Table, listed, p_text, ratio_text

FEW_EVENTS = 30
COLUMNS = ["hr", "ci_low", "ci_high", "p_value", "n", "n_events"]


def compare_groups(analysis: Analysis) -> Section:
    adata, outcome = analysis.adata, analysis.outcome
    if analysis.markers:
        by, title = next(iter(analysis.markers.items()))
    elif analysis.options.group:
        by = title = analysis.options.group
        if len(obs.factor(adata, by, keep=~np.isnan(obs.outcome(adata, **outcome)[0])).categories) < 2:
            raise SkipStep(f"There is no risk score to test, and only one group of {by} has outcomes. Pass --weights.")
    else:
        raise SkipStep("There is no risk score to test. Pass --weights, or --group to compare groups.")
    row = tl.logrank(adata, by, **outcome, engine=analysis.options.engine).iloc[0]
    groups, time = adata.uns["logrank"]["groups"], listed(analysis.columns(analysis.options.time))
    medians = listed(
        f"{'not reached' if median != median else f'{median:.4g}'} for {group}"
        for group, median in groups["median_time"].items()
    )
    if row["p_value"] >= 0.05:
        verdict = f"This cohort shows no clear difference in survival between the {title} groups"
    elif analysis.markers and row["hr"] == row["hr"]:
        verdict = (
            f"Patients with a high {title} score had {'shorter' if row['hr'] > 1 else 'longer'} survival than those "
            "with a low one"
        )
        verdict += "" if row["hr"] > 1 else ", which is the opposite of what the score predicts"
    else:
        verdict = f"Survival differs between the {title} groups"
    finding = (
        f"{verdict} (log-rank {p_text(row['p_value'])}; {row['n']:.0f} samples, {row['n_events']:.0f} events). Median "
        f"survival ({time}) is {medians}."
    )
    if row["n_events"] < FEW_EVENTS:
        finding += " With so few events, only a very large difference could be detected."
    clustered = ", with the variance clustered by patient" if "subject" in adata.uns["logrank"]["params"] else ""
    return Section(
        [finding],
        [
            Figure(
                f"Kaplan–Meier curves by {title} group, with 95% intervals. Ticks mark censoring.",
                partial(pl.kaplan_meier, adata, key="logrank"),
                (7.5, 5),
            ),
            Table("The groups", groups),
        ],
        f"Survival was estimated by the Kaplan–Meier method and compared by the log-rank test{clustered}.",
    )


def fit_hazards(analysis: Analysis) -> Section:
    adata, outcome, engine = analysis.adata, analysis.outcome, analysis.options.engine
    covariates = analysis.columns(analysis.options.covariates)
    terms = list(dict.fromkeys([*list(analysis.markers)[:1], *covariates]))
    if not terms and "fractions" not in adata.obsm:
        raise SkipStep("There is no risk score or fraction to model. Pass --weights or --covariates.")
    if np.nansum(obs.outcome(adata, **outcome)[1]) < 2:
        raise SkipStep("A Cox model needs at least 2 events.")
    section = Section(methods="Hazard ratios are from Cox models, with Efron's method for ties.")
    if terms:
        table = tl.cox(adata, terms, **outcome, engine=engine)
        if analysis.markers:
            row, title = table.iloc[0], analysis.markers[terms[0]]
            opening = f"Allowing for {listed(covariates)}, each" if covariates else "Each"
            doubt = (
                ""
                if row["p_value"] < 0.05
                else " The interval includes 1, so the data are also compatible with no effect."
            )
            section.findings.append(
                f"{opening} unit of the {title} score multiplies the hazard by {ratio_text(row)}.{doubt}"
            )
        section.blocks += [
            Figure(
                "Hazard ratios, per unit of a number or against a factor's baseline. Right of 1 is worse.",
                partial(pl.forest, adata, key="cox"),
                (7.5, 1.3 + 0.36 * len(table)),
            ),
            Table(f"The Cox model (concordance {table['concordance'].iloc[0]:.2f})", table[COLUMNS]),
        ]
        if len(terms) > 1:
            both = tl.cox_table(adata, terms, **outcome, engine=engine)
            section.blocks.append(
                Table("Each covariate alone, then those with p ≤ 0.05 together", both[["model", *COLUMNS]])
            )
        if engine == "r":
            section.blocks.append(
                Table(
                    "Proportional hazards: a small p means that the effect changes with time",
                    tl.proportional_hazards(adata, key="cox"),
                )
            )
    if "fractions" in adata.obsm:
        screen = tl.cox_screen(adata, **outcome, use="fractions")
        tenth = (screen[["hr", "ci_low", "ci_high"]] ** 0.1).join(screen[["p_value", "q_value"]])
        section.blocks.append(Table("Each cell type alone: hazard ratio per 10 percentage points", tenth))
    return section


STEP = Step("Survival", compare_groups)
HAZARDS = Step("Hazard ratios", fit_hazards)
