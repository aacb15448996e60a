"""Sentences on risk scores and survival."""

from collections.abc import Iterator

import numpy as np

from ..._clinical import obs
from ..._core.errors import InputError
from ..._core.text import listed
from .described import Described, describes, score_title

_PUBLISHED = {
    "lsca": "Han et al. 2024", "lsc17": "Ng et al. 2016", "plsc6": "Elsayed et al. 2020", "aps": "Docking et al. 2021",
    "linclass7": "Zeng et al. 2022",
}  # fmt: skip


def _outcome(step: Described) -> Iterator[str]:
    """What all survival tools share. A sentence that an earlier call gave is not repeated."""
    params = step.params
    time = step.given("time")
    try:
        endpoint = obs.endpoint_name(step.adata, time, params["event"], params.get("event_value"))
    except InputError:  # the column has been dropped since
        endpoint = "/"
    columns = f"the time in {listed(time)} and the status in {params['event']}"
    if step.given("event_value"):
        columns += f", with {listed(step.given('event_value'), 'or')} as the event"
    yield f"The outcome was given by {columns}." if "/" in endpoint else f"The outcome was {endpoint}."
    if _has_later_samples(step):
        yield "A patient’s later or repeated samples were left out of survival analyses."


def _has_later_samples(step: Described) -> bool:
    patient = obs.with_role(step.adata, "patient") if step.given("left_out") else None
    if patient is None:
        return False
    patients = step.adata.obs[patient].dropna()
    used = patients[patients.index.isin(step.given("rows"))]
    return bool(patients[patients.index.isin(step.given("left_out"))].isin(used).any())


def _scope(step: Described) -> str:
    text = step.clause("stratified by", "strata")
    if step.given("landmark"):
        text += f", in patients followed beyond a landmark at {_times(step, 'landmark')}"
    if step.given("subject"):
        text += ", allowing for several samples a patient"
    return text


def _size(step: Described) -> str:
    """Who was analysed, if that is the same in each row."""
    sizes = step.call["table"].reindex(columns=["n", "n_events"]).dropna().drop_duplicates()
    return "" if len(sizes) != 1 else " This analysis had {:,.0f} patients, with {:,.0f} events.".format(*sizes.iloc[0])


def _times(step: Described, parameter: str) -> str:
    times = listed(f"{time:.4g}" for time in step.given(parameter))
    return f"{times} {step.params.get('time_unit', '')}".strip()


def _ties(step: Described) -> str:
    return f"{step.params.get('ties', 'efron').capitalize()}’s method for ties"


def _groups(step: Described) -> str:
    """The groups of ``by``, with the cut-off if it held numbers."""
    table = step.call["table"]
    cutoff = step.params.get("cutoff", table["cutoff"].iloc[0] if "cutoff" in table else np.nan)
    name = step.names("by")
    if np.isnan(cutoff):
        return step.groups("by")
    split = step.params.get("split")
    where = f"its {split}" if split in ("median", "mean") else f"{cutoff:.3g}"
    if split == "best":
        where = "the cut-off with the smallest p, whose search was corrected for (Lausen and Schumacher 1992)"
    return f"high and low values of {name}, split at {where}"


@describes("score")
def score(step: Described) -> Iterator[str]:
    by_values: dict[str, list[tuple[str, str]]] = {}
    for call in step.alike:
        source = _PUBLISHED.get(call["params"].get("published"), "own weights")
        n_used = len(call["weights"])
        if n_used < call.get("n_weights", n_used):
            source += f"; {n_used} of its {call['n_weights']} terms were measured"
        values = Described(step.adata, call, []).features if "use" in call["params"] else "log expression"
        by_values.setdefault(values, []).append((score_title(call), source))
    for values, scores in by_values.items():
        if len(scores) == 1:
            yield f"The {scores[0][0]} score ({scores[0][1]}) was computed as a weighted sum of {values}."
        else:
            named = listed(f"{title} ({source})" for title, source in scores)
            yield f"The scores {named} were computed as weighted sums of {values}."


@describes("kaplan_meier")
def kaplan_meier(step: Described) -> Iterator[str]:
    yield from _outcome(step)
    groups = f" for {_groups(step)}" if step.given("by") else ""
    yield f"Kaplan–Meier curves (Kaplan and Meier 1958) were estimated{groups}{_scope(step)}."


@describes("logrank")
def logrank(step: Described) -> Iterator[str]:
    yield from _outcome(step)
    tests = "" if step.tests() == " (test: log-rank)" else step.tests()
    yield (
        "Survival was estimated by the Kaplan–Meier method (Kaplan and Meier 1958), and compared by the log-rank test "
        f"(Mantel 1966) between {_groups(step)}{_scope(step)}{step.in_r('survival')}{tests}.{_size(step)}"
    )


@describes("cox")
def cox(step: Described) -> Iterator[str]:
    yield from _outcome(step)
    yield (
        f"A Cox model (Cox 1972) of {step.names('covariates')} was fitted with {_ties(step)}{_scope(step)}"
        f"{step.in_r('survival')}{step.tests()}.{_size(step)}"
    )
    yield from _onsets(step)
    if step.given("event_value") and _has_rivals(step):
        yield "Its hazards are cause-specific: competing events counted as censored."


def _has_rivals(step: Described) -> bool:
    event = step.params["event"]
    return event in step.adata.obs and bool(obs.censored_rivals(step.adata, event, step.given("event_value")))


def _onsets(step: Described) -> Iterator[str]:
    if step.given("onset"):
        timing = "as it stood at the landmark" if step.given("landmark") else "as a time-dependent covariate"
        yield f"The onset of {step.names('onset')} was entered {timing}."


@describes("cox_table")
def cox_table(step: Described) -> Iterator[str]:
    yield from _outcome(step)
    yield (
        f"A Cox model (Cox 1972) was fitted to {step.names('covariates')}, one at a time, and those with p ≤ "
        f"{step.params['threshold']:g} were then fitted together{_scope(step)}."
    )
    yield from _onsets(step)


@describes("cox_screen")
def cox_screen(step: Described) -> Iterator[str]:
    yield from _outcome(step)
    adjusted = step.clause("adjusted for", "covariates")
    yield f"A Cox model (Cox 1972) was fitted to each of {step.features}{adjusted}{_scope(step)}."


@describes("proportional_hazards")
def proportional_hazards(_: Described) -> Iterator[str]:
    yield "Proportional hazards were tested on scaled Schoenfeld residuals (Grambsch and Therneau 1994)."


@describes("cumulative_incidence")
def cumulative_incidence(step: Described) -> Iterator[str]:
    yield from _outcome(step)
    rivals = listed(step.given("competing"))
    text = f"Cumulative incidence was estimated by Aalen and Johansen’s method, with {rivals} competing"
    if step.given("by"):
        text += f", and compared by Gray’s test (Gray 1988) between {_groups(step)}"
    yield f"{text}{_scope(step)}{step.tests()}."


@describes("fine_gray")
def fine_gray(step: Described) -> Iterator[str]:
    yield from _outcome(step)
    yield (
        f"Subdistribution hazard ratios of {step.names('covariates')} are from the model of Fine and Gray 1999, with "
        f"{listed(step.given('competing'))} competing and a robust variance{_scope(step)}."
    )


@describes("concordance")
def concordance(step: Described) -> Iterator[str]:
    yield from _outcome(step)
    yield f"Harrell’s concordance (Harrell et al. 1996) was computed for {step.names('scores')}{_scope(step)}."


@describes("time_auc")
def time_auc(step: Described) -> Iterator[str]:
    yield from _outcome(step)
    yield (
        f"The time-dependent AUC was estimated at {_times(step, 'at')}, with inverse-probability-of-censoring weights "
        f"(Uno et al. 2007; Blanche et al. 2013){_scope(step)}."
    )


@describes("added_value")
def added_value(step: Described) -> Iterator[str]:
    yield from _outcome(step)
    known = step.names("covariates") or "a model without covariates"
    scores = step.names("scores") if len(step.given("scores")) == 1 else f"each of {step.names('scores')}"
    yield (
        f"What {scores} adds to {known} was tested between nested Cox models{_scope(step)}{step.tests()}.{_size(step)}"
    )
    if step.params.get("n_boot"):
        yield (
            f"The gains in Harrell’s concordance, and in any AUC, were corrected for optimism by "
            f"{step.params['n_boot']:,} bootstrap resamples (Harrell et al. 1996)."
        )


@describes("lasso_cox")
def lasso_cox(step: Described) -> Iterator[str]:
    yield from _outcome(step)
    params = step.params
    features = step.features + (f" (at most the {params['n_top']:,} most variable)" if "n_top" in params else "")
    model = "Cox LASSO" if params.get("alpha", 1) == 1 else f"Cox elastic net with α = {params['alpha']:g}"
    penalty = "the least deviance" if params["rule"] == "min" else "the one-standard-error rule"
    yield (
        f"A {model} (glmnet; Simon et al. 2011) was trained on {features}, with the penalty chosen by {penalty} in "
        f"{params['n_repeats']} repeats of {params['n_folds']}-fold cross-validation. Features that were selected in "
        f"{params['min_selected']:.0%} of the repeats kept their mean coefficient."
    )
    if params.get("n_outer"):
        yield f"It was evaluated on held-out patients, by repeating the training in {params['n_outer']} outer folds."


@describes("survival_model")
def survival_model(step: Described) -> Iterator[str]:
    yield from _outcome(step)
    yield (
        f"Chances of survival to {_times(step, 'at')} are from a Cox model (Cox 1972) of {step.names('covariates')}, "
        "with intervals on the log–log scale."
    )


@describes("calibration")
def calibration(step: Described) -> Iterator[str]:
    yield from _outcome(step)
    yield (
        "Predicted chances of survival were compared with Kaplan–Meier estimates, and judged by the Brier score with "
        "inverse-probability-of-censoring weights (Graf et al. 1999)."
    )


@describes("survival_groups")
def survival_groups(step: Described) -> Iterator[str]:
    who = "Patients who had the event" if step.params.get("events_only") else "Patients"
    yield f"{who} were grouped by quantiles of their survival time."


@describes("rxa_gsp")
def rxa_gsp(step: Described) -> Iterator[str]:
    yield from _outcome(step)
    where = "these samples" if step.call.get("trained_here") else "a training cohort"
    yield (
        f"The RXA-GSP score (Yang et al. 2015) summed the centred scores of {len(step.call['weights'])} gene sets, "
        f"each weighted by its univariate Cox coefficient in {where}."
    )
    if f"{step.call['name']}_cv" in list(step.call["slots"].get("obs", ())):
        yield "Each training sample also got a cross-validated score, from a fit without it."
