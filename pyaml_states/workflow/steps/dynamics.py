"""The step for a time series."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ... import pl, tl
from ..._core.errors import InputError, warn
from ...tl._transition import BASELINES, against_guesses, clock_unit, is_treated, of_arm, stored_study
from ..series_options import read_dosing
from ..step import Analysis, Figure, Finding, Section, SkipStep, Step, Table
from ..wording import p_text
from .states import describe_points, require_axis

MIN_VALIDATED = 3  # subjects
_MODELS = {"stable": "stay in one state", "drift": "drift steadily", "wells": "move between two wells"}
_FIT_COLUMNS = ["model", "scale", "barrier", "n_subjects", "n_deaths", "c1", "c2", "c3", "threshold", "remission"]
_FIT_COLUMNS += ["speed", "pace_sd", "jump", "note"]
_ENDPOINTS = {"leukemia": ("leukaemia", "the first visit"), "relapse": ("relapse", "the start of treatment")}
_ERRORS = (
    "Mean absolute error in left-out subjects, in {unit}: at the first and later visits of those with an event, and at "
    "all visits of all subjects until the study’s end"
)


def fit_dynamics(analysis: Analysis) -> Section:
    adata = analysis.adata
    options = analysis.options
    if options.subject is None or options.timepoint is None:
        raise SkipStep("Pass --subject and --timepoint for a time series. Without one there is no time scale.")
    tl.fit_dynamics(adata, subject=options.subject, timepoint=options.timepoint, **_arguments(analysis))
    tl.time_to_leukemia(adata)
    call = adata.uns["fit_dynamics"]
    arm = call["params"]["disease"]
    fits = call["table"]
    landmarks = " c1 is the start, c2 halfway and c3 the threshold." * (fits.loc[arm, "model"] == "drift")
    section = Section(
        [_describe_fit(analysis, fits.loc[arm])],
        [
            Figure(
                f"Each subject's path. A cross is a death, and a bar or a thick stretch is dosing.{landmarks}",
                partial(pl.trajectories, adata),
            ),
            Table("The fit to each arm", _fit_table(fits)),
            Figure("The fitted potential of each arm.", partial(pl.potentials, adata), folded=True),
            Figure(
                f"The predicted density of states in the arm {arm}, with its samples.",
                partial(pl.density, adata),
                folded=True,
            ),
        ],
    )
    _validate(analysis, section, fits.loc[arm])
    for treated in stored_study(adata, None)[1].series.treated_arms:
        _describe_treatment(analysis, section, fits.loc[treated])
    if fits.loc[arm, "model"] == "wells":
        describe_points(analysis, section)
    return section


def _fit_table(fits: pd.DataFrame) -> pd.DataFrame:
    table = fits.reindex(columns=_FIT_COLUMNS)
    # Under drift the figures' landmarks are the start, halfway and the threshold, and not these wells.
    table.loc[table["model"] == "drift", ["c1", "c2", "c3"]] = np.nan
    return table.dropna(axis=1, how="all").rename(columns={"pace_sd": "SD of pace"})


def _arguments(analysis: Analysis) -> dict[str, Any]:
    options = analysis.options
    arguments = {
        "model": options.dynamics,
        "time": options.death_time,
        "event": options.death_event,
        "dosing": read_dosing(options, name_arms=bool(options.group and not options.treatment_start)),
        "treatment_start": options.treatment_start,
        "threshold": options.threshold,
        "remission": options.remission,
    }
    if options.state is None:
        require_axis(analysis)
        return arguments
    coordinate = {"x": options.state, "disease_side": options.disease_side}
    return arguments | coordinate | {"groupby": options.group, "disease": options.disease}


def _unit(analysis: Analysis) -> str:
    return clock_unit(str(analysis.options.timepoint))


def _subjects(analysis: Analysis, fit: pd.Series) -> str:
    count = f"{fit['n_subjects']} subjects"
    return f"The {count} of the arm {fit.name}" if analysis.options.group else f"The {count}"


def _describe_fit(analysis: Analysis, fit: pd.Series) -> Finding:
    barrier = "a barrier is supported" if fit["barrier"] == "supported" else "no barrier is established"
    typical = analysis.adata.uns["time_to_leukemia"]["params"]["horizon"]
    untreated = "Without the drug, the" if is_treated(fit) else "The"
    return Finding(
        f"{_subjects(analysis, fit)} {_MODELS[fit['model']]}, and {barrier}.",
        detail=f"{untreated} median time from the start to the threshold of {fit['threshold']:.3g} is about "
        f"{typical:g} {_unit(analysis)}. Each sample's own prediction is on its card.",
        n=fit["n_subjects"],
        given=analysis.axis,
    )


def _validate(analysis: Analysis, section: Section, fit: pd.Series) -> None:
    adata = analysis.adata
    try:
        if fit["n_subjects"] < MIN_VALIDATED:
            raise InputError(f"That needs {MIN_VALIDATED} subjects.")
        tl.validate_dynamics(adata)
    except InputError as cause:
        text = "The predicted times could not be validated."
        section.findings.append(Finding(text, n=fit["n_subjects"], detail=str(cause), given=analysis.axis))
        return
    call = adata.uns["validate_dynamics"]
    summary = call["summary"].iloc[0]
    endpoint, since = _ENDPOINTS[summary["endpoint"]]
    detail = (
        f"From {since}, {summary['expected_events']:.1f} cases were expected and {summary['n_events']} seen "
        f"(uncorrected {p_text(summary['p_value'])})."
    )
    unit = _unit(analysis)
    verdict = _verdict(call["errors"]["all_visits"], summary["n_events"], unit, endpoint, of_arm(call))
    section.findings.append(
        Finding(verdict, n=summary["n"], n_events=summary["n_events"], detail=detail, given=analysis.axis)
    )
    section.blocks += [
        Table(_ERRORS.format(unit=unit), call["errors"].rename(index=BASELINES)),
        Figure(
            f"Each subject{of_arm(call)} predicted from a fit to the others.", partial(pl.predicted_survival, adata)
        ),
    ]


def _verdict(errors: pd.Series, n_events: int, unit: str, endpoint: str, arm: str) -> str:
    if n_events == 0:
        return "No left-out subject reached the threshold, so the predicted times are untested."
    outcome = against_guesses(errors["model"], errors.drop("model").to_dict())
    error = f"{errors['model']:.3g} {unit} on average"
    return f"In left-out subjects{arm} the predicted times to {endpoint} are off by {error}: {outcome}."


def _describe_treatment(analysis: Analysis, section: Section, fit: pd.Series) -> None:
    if np.isnan(fit.get("strength", np.nan)):
        warn(f"The treatment of the arm {fit.name!r} could not be fitted: {fit['note']}.")
        return
    adata = analysis.adata
    if fit["effect"] != "supported":
        text = f"In the treated arm {fit.name}, no effect of the treatment is established."
        detail = f"From even odds, the chance that it does nothing is {fit['chance_of_no_effect']:.0%}."
        section.findings.append(Finding(text, n=fit["n_subjects"], detail=detail, given=analysis.axis))
    names = fit[["strength", "target", "half_life", "rebound"]].dropna().index
    rows = {name.replace("_", "-"): fit[[name, f"{name}_low", f"{name}_high"]].to_numpy(float) for name in names}
    table = pd.DataFrame.from_dict(rows, orient="index", columns=["estimate", "ci_low", "ci_high"])
    caption = (
        f"The treatment of the arm {fit.name}, with times in {_unit(analysis)}. Its strength is the rate at which it "
        "pulls the state to its target"
    )
    section.blocks.append(Table(caption, table))
    key = f"validate_treatment_{list(adata.uns['fit_dynamics']['table'].index).index(fit.name) + 1}"
    try:
        tl.validate_treatment(adata, group=fit.name, key_added=key)
    except InputError as cause:
        warn(f"The treatment of the arm {fit.name!r} could not be validated. {cause}")
        return
    errors = adata.uns[key]["summary"].iloc[0]
    outcome = against_guesses(errors["model"], errors[["last_value", "others_mean"]].to_dict())
    text = (
        f"In the treated arm {fit.name}, a left-out subject's predicted path is off by {errors['model']:.3g} on "
        f"average, on the scale of {analysis.options.state or 'the disease axis'}: {outcome}."
    )
    section.findings.append(Finding(text, n=errors["n"], given=analysis.axis))
    if fit["endpoint"] == "relapse":
        section.findings.append(_relapse_finding(analysis, fit, adata.uns[key]))
    caption = f"The arm {fit.name}: each subject predicted from before dosing, by a fit to the others."
    section.blocks.append(Figure(caption, partial(pl.treated_paths, adata, key=key)))


def _relapse_finding(analysis: Analysis, fit: pd.Series, validation: dict[str, Any]) -> Finding:
    times = validation["table"]
    summary = validation["summary"].iloc[0]
    unit = _unit(analysis)

    def typical(column: str) -> str:
        median = times[column].median()
        return f"about {median:.2g} {unit}" if np.isfinite(median) else "not expected"

    detail = f"{np.isfinite(times['observed_remission']).sum()} of {len(times)} were seen in remission. "
    if summary["n_events"]:
        outcome = against_guesses(summary["error"], {"kaplan_meier": summary["error_kaplan_meier"]})
        detail += f"A left-out subject's time to relapse is off by {summary['error']:.3g} {unit} on average: {outcome}."
    else:
        detail += "None relapsed, so the predicted times are untested."
    return Finding(
        f"In the treated arm {fit.name}, the predicted time from the start of treatment to remission is "
        f"{typical('predicted_remission')}, and to relapse {typical('predicted')}.",
        n=len(times),
        n_events=summary["n_events"],
        detail=detail,
        given=analysis.axis,
    )


_TERMS = (
    ("Pace", "[Pp]ace", "A subject’s own speed of disease, relative to its arm’s. An SD of 0.35 is about ±35%."),
    ("Remission", "[Rr]emission is|in remission", "A fall past the place on the axis that counts as a response."),
    ("Drift, speed", "drift", "A steady move along the axis; the speed is its distance per unit of time."),
    ("Threshold", "[Tt]hreshold", "The place on the axis that counts as leukaemia."),
    ("Jump", "Jump", "A single move along the axis just after the first visit."),
    ("Noise", "Noise", "How much a measurement scatters around the subject’s true state."),
    ("Rebound", "rebound", "The push back towards disease as a treatment wears off."),
)  # fmt: skip
STEP = Step(
    "Time to leukaemia",
    fit_dynamics,
    "Disease state",
    20,
    needs_genes=False,
    writes="state_(label|velocity)|time_to_(leukemia|remission|relapse)(_low|_high|_probability|_given)?",
    words={"time_to_leukemia": "time to leukaemia", "time_to_relapse": "time to relapse"},
    terms=_TERMS,
    needs_healthy=True,
    options=("timepoint",),
)
