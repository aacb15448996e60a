from functools import partial

from ... import pl, tl
from ..._core.arguments import as_list
from .. import clinical_options as clinical
from ..findings import both_p_values, calibrated
from ..step import Analysis, Figure, Finding, Section, SkipStep, Step, Table
from ..wording import listed
from .survival import caveats, grouping, term_finding, term_table, used_values


def compare(analysis: Analysis) -> Section:
    options = analysis.options
    if not options.competing:
        raise SkipStep("For relapse with death as a competing risk, pass --event-value and --competing.")
    event = " or ".join(as_list(options.event_value))
    section = _incidence(analysis, event)
    terms = list(dict.fromkeys([*list(analysis.markers)[:1], *clinical.covariates(analysis)]))
    if terms:
        _add_regression(analysis, section, terms, event)
    return section


def _incidence(analysis: Analysis, event: str) -> Section:
    adata = analysis.adata
    arguments = clinical.follow_up(analysis)
    arguments |= {"competing": clinical.competing(analysis), "engine": analysis.options.engine}
    try:
        by, title = grouping(analysis)
    except SkipStep:
        by, title = "", "whole cohort"
    tl.cumulative_incidence(adata, by or None, **arguments, at=clinical.horizons(analysis))
    call = adata.uns["cumulative_incidence"]
    caption = f"The cumulative incidence of {event} in the {title}, with 95% intervals. Dashed: the competing events."
    section = Section(
        blocks=[Figure(caption, partial(pl.cumulative_incidence, adata), (7.5, 5)), Table("The groups", call["groups"])]
    )
    if analysis.options.horizons:
        columns = ["group", "time", "n_at_risk", "incidence", "ci_low", "ci_high"]
        at_horizons = clinical.worded(analysis, call["table"][columns]).set_index("group")
        section.blocks.append(Table(f"The cumulative incidence of {event}", at_horizons))
    if by in analysis.markers and "alone" in analysis.tested:
        # The regression below tests the same claim, with the score's whole range.
        section.blocks.insert(0, f"The curves show the {title}. Their p is not corrected, and is no further finding.")
    elif by:
        test = call["test"].iloc[0]
        finding = Finding(
            f"The cumulative incidence of {event} differs between the {title}.",
            p_value=calibrated(test),
            otherwise=f"The cumulative incidence of {event} does not clearly differ between the {title}.",
            n=test["n"],
            n_events=test["n_events"],
            detail=(caveats(analysis, by, "cumulative_incidence") + both_p_values(test)).strip(),
            values=used_values(analysis, by, "cumulative_incidence"),
            survival=True,
            allowed_for=analysis.columns(analysis.options.strata),
        )
        section.findings.append(finding)
    return section


def _add_regression(analysis: Analysis, section: Section, terms: list[str], event: str) -> None:
    adata = analysis.adata
    table = tl.fine_gray(
        adata,
        terms,
        **clinical.follow_up(analysis),
        competing=clinical.competing(analysis),
        baseline=clinical.baselines(analysis, terms),
        engine=analysis.options.engine,
    )
    finding = term_finding(analysis, table, terms, "fine_gray", f"the cumulative incidence of {event}")
    section.findings.insert(0, finding)
    section.blocks.append(
        f"Fine and Gray's ratios describe how many patients come to have {event}. The cause-specific ratios under "
        "Hazard ratios describe how fast it strikes those who are still free of any event."
    )
    if table["hr"].notna().any():
        draw = partial(pl.forest, adata, key="fine_gray", per_sd=list(analysis.markers))
        section.blocks.append(Figure("Subdistribution hazard ratios.", draw, (7.5, 1.3 + 0.36 * len(table))))
    section.blocks.append(term_table(analysis, "The Fine–Gray model", table))
    if onset := clinical.onsets(analysis):
        section.blocks.append(f"This model leaves out {listed(onset)}: it takes no covariate that begins later.")


_TERMS = (
    ("Cumulative incidence", "cumulative incidence", "The share who have had the event, where others can prevent it."),
    ("Fine–Gray model", "Fine( and |–)Gray", "A regression for the cumulative incidence."),
)  # fmt: skip
STEP = Step("Competing risks", compare, "Outcome", 30, needs_genes=False, terms=_TERMS, options=("competing",))
