"""What is refused or pointed out when dynamics are fitted."""

import numpy as np
import pandas as pd

from ..._core.errors import InputError, format_names, warn
from ..._core.types import Array
from ...methods.transition.visits import Visits
from ._axis import Axis
from ._dosing import Dosing
from ._series import Series
from ._study import ArmFit, Study

MAX_REACH = 10  # how many times the samples' range a threshold may lie beyond the start
MAX_EXTRAPOLATION = 5  # how many lengths of the study a typical time may be, without a warning


def check_dosing(series: Series, dosing: Dosing, training: Array, timepoint: str) -> None:
    if dosing.by_subject is not None:
        unknown = pd.Index(dosing.by_subject["subject"].unique()).difference(series.subject.categories)
        if len(unknown):
            warn(
                f"The table of dosing names {format_names(unknown)}, which have no samples. The subjects are "
                f"{format_names(series.subject.categories)}; those that it does not name count as untreated."
            )
    if (dosing.reads or dosing.by_subject is not None) and not series.dosing:
        raise InputError("The dosing names no treated subject. Fill in its times, or leave it out.")
    for arm in series.treated_arms:
        visits = series.visits(training & series.of_arm(arm))
        if not visits.dosed.any():
            continue
        times = visits.time[visits.dosed]
        begun = visits.by_subject(np.maximum, visits.time > visits.treatment_start)
        if not (begun & (visits.dosing_left[visits.first] > 0)).any():
            raise InputError(
                f"The arm {arm!r} is seen from {times.min():g} to {times.max():g}, but dosed from "
                f"{visits.windows.min():g} to {visits.windows.max():g}, so no visit shows the drug at work. Give "
                f"dosing on the clock of {timepoint!r}, or from each subject's treatment_start."
            )


def check_threshold(study: Study, training: Array, x: str) -> None:
    if study.threshold is None:
        return
    visits = study.series.visits(training & study.series.of_arm(study.disease))
    # Subjects that are treated may be first seen ill.
    start = np.median(visits.by_subject(np.minimum, visits.x) if visits.dosed.any() else visits.x[visits.first])
    if not start < study.threshold < start + MAX_REACH * np.ptp(visits.x):
        raise InputError(
            f"threshold={study.sign * study.threshold:g} must lie on the disease side of where subjects start on {x!r} "
            f"({study.sign * start:.3g}), and not far beyond the furthest sample ({study.sign * visits.x.max():.3g})."
        )


def check_remission(study: Study, fits: dict[str, ArmFit]) -> None:
    for fit in fits.values():
        if study.remission is not None and fit.row["endpoint"] == "relapse":
            threshold = fit.row["threshold"]
            if study.remission >= study.sign * threshold:
                raise InputError(
                    f"remission={study.sign * study.remission:g} must lie on the healthy side of the threshold, "
                    f"{threshold:.3g}."
                )


def check_disease_arm(study: Study, training: Array, fit: ArmFit, axis: Axis, *, named: bool) -> None:
    row = fit.row
    if np.isnan(row["threshold"]) and (study.method == "likelihood" or np.isnan(row["diffusion"])):
        mends = {
            "stable": ' If they were treated, give dosing. A threshold, or model="wells", gives times all the same.',
            "drift": " Check disease_side, and give dosing if they were treated.",
        }
        target = f" to the disease arm {study.disease!r}" if named else " to this series"
        raise InputError(f"No landscape can be fitted{target}: {row['note']}.{mends.get(row['model'], '')}")
    if row["note"]:
        warn(f"In the disease arm {study.disease!r}, {row['note']}.")
    visits = study.series.visits(training & study.series.of_arm(study.disease))
    if axis.sign * (row["start_mean"] - (row["c2"] + row["c3"]) / 2) > 0 and visits.pace < 0:
        warn(
            f"The subjects of the disease arm {study.disease!r} start in the well on the {axis.side} side of "
            f"{axis.name!r}, which is taken for disease, and move away from it. Check disease_side."
        )
    elif not row["note"]:
        _warn_of_extrapolation(study.disease, fit)
    if np.isnan(visits.end).all() and study.method == "likelihood":
        _warn_of_early_ends(study.disease, visits, study.threshold)


def _warn_of_early_ends(arm: str, visits: Visits, threshold: float | None) -> None:
    lengths = visits.time[visits.last] - visits.time[visits.first]
    early = lengths < 0.8 * np.percentile(lengths, 90)
    if threshold is not None:  # those who leave past it have had their event
        early &= visits.x[visits.last] < threshold
    ill = visits.x[visits.last] > np.percentile(visits.x, 75)
    if (early & ill).sum() >= max(2, 0.75 * early.sum()):
        warn(
            f"In the arm {arm!r}, {(early & ill).sum()} subjects leave the study early and ill. If they died, give "
            "time and event (--death-time and --death-event); otherwise they count as free of leukaemia."
        )


def _warn_of_extrapolation(arm: str, fit: ArmFit) -> None:
    if fit.ensemble is None:
        return
    followed = fit.ensemble.frame.duration * fit.ensemble.frame.gap
    typical = fit.ensemble.typical_time()
    if typical > MAX_EXTRAPOLATION * followed:
        warn(
            f"In the arm {arm!r} the median time to leukaemia, {typical:.3g}, lies far beyond the follow-up of "
            f"{followed:.3g}. It rests on the model's form, not on subjects that were seen to get there."
        )


def warn_of_arms_by_outcome(study: Study, groupby: str, controls: Array) -> None:
    rows = study.series.of_arm(study.disease)
    visits = study.series.visits(rows)
    if (controls[rows][visits.order] & ~visits.first).any():  # a control label at baseline alone says nothing
        warn(
            f"Subjects change their {groupby!r} during the study, and each is put in the arm of its last visit. If "
            f"those who stayed well were at risk too, the arm {study.disease!r} holds only those who fell ill, and its "
            "times are too short. Name the column of the study's arms with groupby."
        )
