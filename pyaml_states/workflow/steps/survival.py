from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from ... import pl, tl
from ..._clinical import obs
from ..._core.errors import format_names
from ..._core.labels import original
from ...tl._survival import readable_terms
from .. import clinical_options as clinical
from ..findings import TEST_COLUMNS, both_p_values, calibrated
from ..step import Analysis, Figure, Finding, Section, SkipStep, Step, Table
from ..wording import count, listed, ratio_text

FEW_EVENTS = 30
MAX_NAMED = 10
COLUMNS = ["hr", "ci_low", "ci_high", *TEST_COLUMNS, "n", "n_events"]


def grouping(analysis: Analysis) -> tuple[str, str]:
    """The column whose groups are compared, and what to call them."""
    adata = analysis.adata
    options = analysis.options
    if analysis.markers:
        by, title = next(iter(analysis.markers.items()))
        return by, f"halves of the {title} score"
    if not options.group:
        raise SkipStep("There is no risk score to test. Pass --weights or --train, or --group to compare groups.")
    by = options.group
    if len(obs.factor(adata, by, keep=~np.isnan(clinical.baseline_outcome(analysis)[0])).categories) < 2:
        raise SkipStep(f"There is no risk score to test, and only one group of {by} has outcomes. Pass --weights.")
    if options.landmark is None and clinical.later(analysis, [by]):
        raise SkipStep(
            f"{by} looks like something that is only known during follow-up, so its groups cannot be compared from "
            "time 0. Pass --landmark, or name it in --known-at-start."
        )
    return by, f"groups of {by}"


def has_own_score(analysis: Analysis) -> bool:
    """Whether the first score is one that the user trained or gave."""
    return next(iter(analysis.markers.values())).lower() in ("trained", "risk")


def n_candidates(analysis: Analysis, column: str) -> int:
    """Among how many scores the outcomes chose this one. A further test of it must allow for that choice."""
    is_chosen = column in analysis.markers and "alone" in analysis.tested and not has_own_score(analysis)
    return len(analysis.markers) if is_chosen else 1


def _why_this_score(analysis: Analysis) -> str:
    title = next(iter(analysis.markers.values()))
    text = f"This section shows the {title} score"
    if not has_own_score(analysis) and len(analysis.markers) > 1:
        text += f", which has the clearest evidence of the {len(analysis.markers)}"
    return f"{text}. The verdict is the one above: the p-values below are not corrected, and are no further findings."


def used_values(analysis: Analysis, column: str, key: str) -> pd.Series | None:
    """A score or a covariate in the samples that a stored call used, for the check of confounders."""
    adata = analysis.adata
    if len(obs.parts(adata, column)) > 1 or column in clinical.onsets(analysis):  # it has no one value a patient
        return None
    rows = adata.obs_names.isin(adata.uns[key]["params"]["rows"])
    return pd.Series(obs.covariate(adata, column, rows), adata.obs_names).where(rows)


def allowed_for(analysis: Analysis, *terms: str) -> list[str]:
    """The columns of a model's terms, and its strata."""
    names = obs.parts(analysis.adata, *terms) + analysis.columns(analysis.options.strata)
    return [original(name) for name in names]


def n_possible(analysis: Analysis) -> int:
    """The samples that a model could use, if it had all their values."""
    times = clinical.baseline_outcome(analysis)[0]
    landmark = analysis.options.landmark
    return int((~np.isnan(times) if landmark is None else times > landmark).sum())


def caveats(analysis: Analysis, column: str, key: str) -> str:
    """Sentences on who is missing from a stored call, and on whose score is in doubt."""
    adata = analysis.adata
    used = adata.obs_names.isin(adata.uns[key]["params"]["rows"])
    landmark = analysis.options.landmark
    possible = n_possible(analysis)
    text = ""
    if used.sum() < possible:
        text += f" It rests on {used.sum()} of the {possible} samples with an outcome; the others lack a value."
    if landmark is not None:
        text += f" It is for those followed beyond {clinical.when(analysis, landmark)}."
    reliable = adata.obs.get(f"{column}_reliable")
    if reliable is not None and (n_doubtful := int((~reliable[used].astype(bool)).sum())):
        text += f" In {count(n_doubtful, 'sample')} the score rests on unreliable fractions."
    return text


def left_out(analysis: Analysis, key: str) -> list[Table]:
    """Who is missing from a stored call, by reason."""
    params = analysis.adata.uns[key]["params"]
    if not len(params["left_out"]):
        return []
    names = pd.Series(params["left_out"], dtype=object).groupby(np.array(params["left_out_reason"]), sort=False)
    table = pd.DataFrame({"n": names.size(), "samples": names.agg(partial(format_names, limit=MAX_NAMED))})
    return [Table("Samples that are left out", table, folded=True)]


def compare_groups(analysis: Analysis) -> Section:
    adata = analysis.adata
    arguments = clinical.follow_up(analysis)
    if analysis.options.competing:
        raise SkipStep("With --competing, Kaplan–Meier curves would overstate the event. See Competing risks.")
    clinical.skip_if_rivals(analysis)
    by, title = grouping(analysis)
    row = tl.logrank(adata, by, **arguments, engine=analysis.options.engine).iloc[0]
    groups = clinical.worded(analysis, adata.uns["logrank"]["groups"], "median_time")
    medians = listed(f"{median} for {group}" for group, median in groups["median_time"].items())
    detail = f"The median time to the event is {medians}.{caveats(analysis, by, 'logrank')}"
    if analysis.options.covariates:
        detail += " This comparison does not allow for the covariates."
    if row["n_events"] < FEW_EVENTS:
        detail += " With so few events, only a very large difference could be detected."
    finding = Finding(
        _difference(analysis, by, title, row["hr"]),
        p_value=calibrated(row),
        otherwise=f"This cohort shows no clear difference in {analysis.endpoint} between the {title}.",
        n=row["n"],
        n_events=row["n_events"],
        detail=detail + both_p_values(row),
        values=used_values(analysis, by, "logrank"),
        survival=True,
        allowed_for=allowed_for(analysis, by),
    )
    draw = partial(pl.kaplan_meier, adata, key="logrank")
    section = Section(
        [finding],
        [
            Figure(
                f"Kaplan–Meier curves of {analysis.endpoint} in the {title}, with 95% intervals. Ticks mark censoring.",
                draw,
                (7.5, 5),
            ),
            Table("The groups", groups),
            *left_out(analysis, "logrank"),
        ],
    )
    if by in analysis.markers and "alone" in analysis.tested:
        _illustrate(analysis, section, "alone")
        section.blocks.insert(1, detail)
    return section


def _illustrate(analysis: Analysis, section: Section, claim: str) -> None:
    """A second test of a claim that has been tested would give it a second verdict."""
    section.findings.clear()
    section.illustrates.append((claim, next(iter(analysis.markers))))
    section.blocks.insert(0, _why_this_score(analysis))


def _difference(analysis: Analysis, by: str, title: str, ratio: float) -> str:
    if by not in analysis.markers or np.isnan(ratio):
        return f"The {title} differ in {analysis.endpoint}."
    opening = f"In {analysis.endpoint}, patients with a high {analysis.markers[by]} score fared"
    if ratio > 1:
        return f"{opening} worse than those with a low one."
    return f"{opening} better than those with a low one, which is the opposite of what the score predicts."


def fit_hazards(analysis: Analysis) -> Section:
    adata = analysis.adata
    arguments = clinical.follow_up(analysis)
    terms = list(dict.fromkeys([*list(analysis.markers)[:1], *clinical.covariates(analysis)]))
    onset = clinical.onsets(analysis)
    if not terms and not onset and "fractions" not in adata.obsm:
        raise SkipStep("There is no risk score, fraction or covariate to model. Pass --weights or --covariates.")
    if np.nansum(clinical.baseline_outcome(analysis)[1]) < 2:
        raise SkipStep("A Cox model needs at least 2 events.")
    section = _model(analysis, terms, onset) if terms or onset else Section()
    if "fractions" in adata.obsm:
        screen = tl.cox_screen(adata, **arguments, use="fractions")
        tenth = (screen[["hr", "ci_low", "ci_high"]] ** 0.1).join(screen.filter([*TEST_COLUMNS, "q_value"]))
        section.blocks.append(Table("Each cell type alone: hazard ratio per 10 percentage points", tenth, folded=True))
    return section


def _model(analysis: Analysis, terms: list[str], onset: dict[str, str]) -> Section:
    adata = analysis.adata
    engine = analysis.options.engine
    arguments = clinical.follow_up(analysis)
    arguments |= {"baseline": clinical.baselines(analysis, terms), "onset": onset, "engine": engine}
    table = tl.cox(adata, terms, **arguments)
    kind = "cause-specific Cox model" if analysis.options.competing else "Cox model"
    what = f"the rate of {analysis.endpoint}" if analysis.options.competing else analysis.endpoint
    caption = f"The {kind} of {analysis.endpoint} (concordance {table['concordance'].iloc[0]:.2f})"
    section = Section([term_finding(analysis, table, terms, "cox", what)], [term_table(analysis, caption, table)])
    if table["hr"].notna().any():
        caption = f"Hazard ratios for {analysis.endpoint}, per unit unless stated (SD: standard deviation). "
        caption += "Right of 1 is worse."
        draw = partial(pl.forest, adata, key="cox", per_sd=list(analysis.markers))
        section.blocks.insert(0, Figure(caption, draw, (7.5, 1.3 + 0.36 * len(table))))
    section.blocks += left_out(analysis, "cox")
    claim = "beyond" if len(terms) > 1 else "alone"
    if analysis.markers and claim in analysis.tested and not onset:  # no other model has a covariate that begins later
        _illustrate(analysis, section, claim)
    if len(terms) + len(onset) > 1:
        both = tl.cox_table(adata, terms, **arguments)
        caption = "The covariates with p ≤ 0.05 together, and each alone"
        section.blocks.append(replace(term_table(analysis, caption, both), folded=True))
    if engine == "r" and table["hr"].notna().any():
        caption = "Proportional hazards: a small p means that the effect changes with time"
        labels = [*_titled(analysis, table).index, "The whole model"]
        section.blocks.append(Table(caption, tl.proportional_hazards(adata, key="cox").set_axis(labels)))
    return section


def term_table(analysis: Analysis, caption: str, table: pd.DataFrame) -> Table:
    columns = [name for name in ("model", *COLUMNS) if name in table]
    if table["note"].any():
        columns.append("note")
    shown = _titled(analysis, table)[columns]
    if "model" in table:
        shown = shown.replace({"model": {"multivariable": "together", "univariate": "alone"}})
        shown = shown.sort_values("model", ascending=False, kind="stable")
    return Table(caption, shown)


def _titled(analysis: Analysis, table: pd.DataFrame) -> pd.DataFrame:
    titles = {name: f"{title} score" for name, title in analysis.markers.items()}
    titles |= {f"{name}_cv": title for name, title in titles.items()}
    return readable_terms(analysis.adata, table.rename(index=titles), analysis.markers)


def term_finding(analysis: Analysis, table: pd.DataFrame, terms: list[str], key: str, what: str) -> Finding:
    """On the score or, without one, on the clearest term, whose p then allows for that choice."""
    shown = readable_terms(analysis.adata, table, analysis.markers)
    main = terms[0] if terms else ""
    if main in analysis.markers:
        row = shown.iloc[0]
        p_value = np.minimum(calibrated(row) * n_candidates(analysis, main), 1)
        subject = f"the {analysis.markers[main]} score"
        ratio = f"The hazard ratio, per standard deviation of the score, is {ratio_text(row)}."
        doubt = f"{subject} has no clear effect on {what}"
    else:
        row = shown.iloc[int(calibrated(shown).fillna(2).to_numpy().argmin())]
        p_value = np.minimum(calibrated(row) * shown["p_value"].count(), 1)
        subject = row["covariate"]
        ratio = f"The clearest hazard ratio, for {row.name}, is {ratio_text(row)}."
        doubt = f"no covariate has a clear effect on {what}"
    others = table["covariate"][table["covariate"] != row["covariate"]].unique()
    opening = f"Allowing for {listed(others)}," if len(others) else "On its own,"
    return Finding(
        f"{opening} {subject} is associated with {what}.",
        p_value=p_value,
        otherwise=f"{opening} {doubt}." if main in analysis.markers else f"In the model, {doubt}.",
        n=row["n"],
        n_events=row["n_events"],
        detail=f"{'' if np.isnan(row['hr']) else ratio}{caveats(analysis, main, key)}{both_p_values(row)}".strip(),
        values=used_values(analysis, main if main in analysis.markers else row["covariate"], key),
        survival=True,
        allowed_for=allowed_for(analysis, *terms),
    )


STEP = Step("Survival", compare_groups, "Outcome", 70, needs_genes=False, options=("time",))
HAZARDS = Step("Hazard ratios", fit_hazards, "Outcome", 20, needs_genes=False, options=("time",))
