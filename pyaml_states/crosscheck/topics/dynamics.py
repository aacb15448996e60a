"""How R repeats a time series: what describes its arms, the forecasts from a stored fit, and their errors."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from r_shims import twins

from ...tl._transition import TimeKeys, arm_ensemble, arm_row, is_treated, stored_study
from .._twin import Comparison, Job, NoTwin, Part, twin_of

N_SUBJECTS = 3
DESCRIBED = ["n", "n_subjects", "start_mean", "start_sd", "msd_slope"]
BY_DISPLACEMENT = ["diffusion", "diffusion_low", "diffusion_high"]
GUESSES = ["model", "last_value", "others_mean"]


@twin_of("fit_dynamics")
def fit_dynamics(job: Job) -> Iterator[Comparison]:
    key = next(key for key, call in job.adata.uns.items() if call is job.call)
    study = stored_study(job.adata, key)[1]
    series = study.series
    visits = series.visits(series.known)
    reply = twins.run("velocities", subject=visits.subject, time=visits.time, x=study.sign * visits.x)
    yield Comparison(reply, {"velocity": Part("obs", rows=np.flatnonzero(series.known)[visits.order])})
    for place, (arm, row) in enumerate(job.call["table"].iterrows()):
        visits = series.visits(job.rows & series.of_arm(arm))
        reply = twins.run("described_arm", subject=visits.subject, time=visits.time, x=study.sign * visits.x)
        names = DESCRIBED + BY_DISPLACEMENT if study.method == "msd" and row["diffusion"] > 0 else DESCRIBED
        yield Comparison(reply, {name: Part("table", name, [place]) for name in names})
    if study.method == "likelihood":
        raise NoTwin("the models' parameters are not fitted again")


@twin_of("time_to_leukemia")
def time_to_leukemia(job: Job) -> Iterator[Comparison]:
    """For the disease arm, or the arm whose dynamics were used for all."""
    group = job.params.get("group")
    fit, study = stored_study(job.adata, job.params.get("key"), pooled=group is not None)
    ensemble = arm_ensemble(fit, group)
    if "draws" not in fit or is_treated(arm_row(fit, group)):
        raise NoTwin("only untreated forecasts from the likelihood have an R twin")
    series = study.series
    rows = series.known if group is not None else series.of_arm(study.disease)
    codes = series.subject.codes
    rows = rows & job.pick(np.isin(np.arange(codes.max() + 1), codes[rows]), N_SUBJECTS)[codes]
    visits = series.visits(rows)
    frame = fit["frames"].loc[arm_row(fit, group).name]
    reply = twins.run(
        "passage_times",
        x=visits.x,
        time=visits.time,
        first=visits.first,
        draws=np.column_stack(list(ensemble.draws.values())),
        parameters=list(ensemble.draws),
        frame=frame.to_numpy(float),
        fields=frame.index.tolist(),
        edges=frame[["floor", "ceiling"]].to_numpy(float),
        level=job.params["level"],
        horizon=job.params["horizon"],
    )
    part = Part("obs", TimeKeys(job.name).columns, np.flatnonzero(rows)[visits.order])
    yield Comparison(reply, {"summary": part}, 1e-4)


@twin_of("validate_dynamics", given=("visits",))
def validate_dynamics(job: Job) -> Iterator[Comparison]:
    if "visits" not in job.call:
        raise NoTwin("the visits' predictions are not stored")
    visits = job.call["visits"]
    elapsed = visits["time"] - visits.groupby("subject", observed=True)["time"].transform("min")
    reply = twins.run(
        "validation_errors",
        guesses=visits[["predicted", "kaplan_meier", "straight_line"]].to_numpy(),
        left=job.call["predicted"]["time"].max() - elapsed,
        **{name: visits[name] for name in ("low", "high", "observed", "event", "first")},
    )
    parts = {name: Part("summary", name) for name in ("n", "n_events", "coverage", "interval_width")}
    parts["errors"] = Part("errors")
    parts["first_errors"] = Part("summary", ["error", "error_kaplan_meier", "error_straight_line"])
    yield Comparison(reply, parts)
    summary = job.call["summary"].iloc[0]
    reply = twins.run("one_sample_logrank", events=summary["n_events"], expected=summary["expected_events"])
    yield Comparison(reply, {name: Part("summary", name) for name in ("p_value", "p_value_textbook")})
    raise NoTwin("the fits without each subject are not repeated")


@twin_of("validate_treatment", given=("paths",))
def validate_treatment(job: Job) -> Iterator[Comparison]:
    paths = job.call["paths"]
    subject = pd.factorize(paths["subject"])[0]
    reply = twins.run("path_errors", subject=subject, observed=paths["observed"], guesses=paths[GUESSES].to_numpy())
    yield Comparison(reply, {"table": Part("table", [*GUESSES, "n"]), "means": Part("summary", GUESSES)})
    raise NoTwin("the fits without each subject are not repeated")
