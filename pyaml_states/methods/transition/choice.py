"""Which model of a time series the data support: the simplest that predicts left-out subjects as well as any."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr, stdtrit

from ..._core.types import Array
from .estimate import Estimate, estimate, held_out
from .motion import Family, Frame, energy
from .visits import Visits
from .warp import Warp, propose_warp

KINDS = ("stable", "drift", "wells")
MIN_GAIN = 3.0  # in held-out log density, over both simpler models
GAIN_LEVEL = 0.9  # of a t-test of that gain across subjects, so that one odd subject cannot make a well
MIN_SCATTER_GAIN = 2.5  # in log posterior
MIN_WARP_GAIN = 4.0
MIN_WELL_DISTANCE = 2.5  # in SDs of a step between visits
FAR = 4  # likewise
MIN_BARRIER = 0.25  # in units of D; a lower one holds nobody back


@dataclass(frozen=True)
class Choice:
    fit: Estimate
    held_out: dict[str, float]  # each model's log density of left-out subjects
    likelihood_ratio: float  # of two wells against the better of the simpler models
    wells_supported: bool
    barrier_supported: bool


def choose(visits: Visits, model: str, warp: Warp | None = None) -> Choice:
    """``model`` is "auto", or the kind to take. Wells that are asked for have the papers' form: no warp and no jump."""
    if model == "wells":
        fits = _fit_kinds(visits, Warp(), may_jump=False)
    elif warp is None:
        fits = _on_the_better_scale(visits)
    else:
        fits = _fit_kinds(visits, warp)
    densities = {kind: _held_out(fit) for kind, fit in fits.items()}
    totals = {kind: float(values.sum()) for kind, values in densities.items()}
    rival = max(("stable", "drift"), key=totals.__getitem__)
    supported = _is_clear(densities["wells"] - densities[rival]) and _is_crossed(fits["wells"])
    if model == "auto":
        model = "wells" if supported else _simpler(fits["drift"], rival)
        if model == "stable" and _die_of_it(fits["stable"].rows):
            model = max(("drift", "wells"), key=totals.__getitem__)
        # Drift misplaces the state of death if the last stretch is fast. The barrier is still not claimed.
        if model == "drift" and visits.died.any() and totals["wells"] - totals["drift"] > 2 * MIN_GAIN:
            model = "wells"
    heights = {kind: fit.log_likelihoods.sum() for kind, fit in fits.items()}
    fit = fits[model]
    barrier = model == "wells" and supported and _barrier_height(fit) > MIN_BARRIER
    if model != "stable":  # paces cost several times as much to fit, so only the chosen model gets them
        fit = estimate(replace(fit.family, paced=True), fit.rows, like=fit)
    return Choice(fit, totals, 2 * (heights.pop("wells") - max(heights.values())), supported, barrier)


def _fit_kinds(visits: Visits, warp: Warp, *, may_jump: bool = True) -> dict[str, Estimate]:
    frame = Frame.of(visits, warp)
    rows = frame.rows(visits)
    jump = may_jump and has_jump(rows[~rows["dosed"]])
    fits = {}
    for kind in KINDS:
        fits[kind] = fit_family(Family(kind, frame, jump, dosing=visits.windows), rows)
    return fits


def _on_the_better_scale(visits: Visits) -> dict[str, Estimate]:
    """Wells, too, make steps uneven. So a warp must beat the linear scale with the whole models on both."""
    linear = _fit_kinds(visits, Warp())
    warp = propose_warp(visits)
    if warp == Warp():
        return linear
    warped = _fit_kinds(visits, warp)
    gains = _on_own_scale(warped, visits) - _on_own_scale(linear, visits)
    return warped if gains.clip(-5, 5).sum() > MIN_WARP_GAIN else linear


def _on_own_scale(fits: dict[str, Estimate], visits: Visits) -> Array:
    """The best model's log density of each visit, in the coordinate's own units."""
    best = max(fits.values(), key=lambda fit: fit.height)
    frame = best.family.frame
    return best.log_likelihoods + np.log(frame.warp.slope(visits.x) / frame.span)


def fit_family(family: Family, rows: Array) -> Estimate:
    """Deaths are taken to come on reaching c3, unless they are clearly scattered around it."""
    if not rows["died"].any():
        return estimate(family, rows)
    wall = estimate(replace(family, deaths="wall"), rows)
    scattered = estimate(replace(family, deaths="scattered"), rows, like=wall)
    return scattered if scattered.height - wall.height > MIN_SCATTER_GAIN else wall


def with_treatment(untreated: Family, visits: Visits) -> Estimate:
    """The untreated arm's model with a drug added, fitted to the visits of both arms."""
    frame = Frame.of(visits, untreated.frame.warp)
    return fit_family(replace(untreated, frame=frame, deaths="", dosing=visits.windows), frame.rows(visits))


def _die_of_it(rows: Array) -> bool:
    """Whether subjects die in worse states than chance would pick. Their arm is then not stable."""
    last_states = rows["y"][rows["died"] & np.isfinite(rows["end"])]
    if not len(last_states):
        return False
    ranks = np.mean(rows["y"] < last_states[:, None], axis=1)
    return bool(np.median(ranks) > 0.9 or (ranks.mean() - 0.5) * np.sqrt(12 * len(ranks)) > 1.645)


def _held_out(fit: Estimate) -> Array:
    if fit.rows["first"].sum() > 1:
        return held_out(fit)
    return np.array([fit.log_likelihoods.sum() - len(fit.theta)])  # Akaike's estimate of the same


def _is_clear(gains: Array) -> bool:
    if len(gains) < 2:
        return False
    margin = stdtrit(len(gains) - 1, GAIN_LEVEL) * gains.std(ddof=1) * np.sqrt(len(gains))
    return bool(gains.sum() > max(MIN_GAIN, margin))


def _is_crossed(fit: Estimate) -> bool:
    """Whether the wells are apart, and a subject is seen on both sides: else subjects merely differ."""
    values = fit.values
    starts = np.flatnonzero(fit.rows["first"])
    lowest = np.minimum.reduceat(fit.rows["y"], starts)
    highest = np.maximum.reduceat(fit.rows["y"], starts)
    crossed = (lowest < values["c2"]) & (highest > values["c2"])
    return bool(crossed.any()) and values["c3"] - values["c1"] > MIN_WELL_DISTANCE * fit.family.frame.step_sd


def _barrier_height(fit: Estimate) -> float:
    """From the healthy well, in units of D."""
    values = fit.family.natural(fit.theta)
    return float((energy(values, values["c2"]) - energy(values, values["c1"]))[0])


def _simpler(drift: Estimate, better: str) -> str:
    """Subjects that travel are not stable, even if they slow down on the way, or only some set out."""
    clear = abs(drift.z("speed")) > (1.645 if better == "drift" else 2.576)
    if len(drift.family.dosing):  # the drug may have undone their travel
        return "drift" if clear else "stable"
    rows = drift.rows
    starts = np.flatnonzero(rows["first"])
    travel = (rows["y"][np.roll(rows["first"], -1)] - rows["y"][starts]) / drift.family.frame.step_sd
    travel *= np.sign(drift.values["speed"])
    steady = travel.mean() > 2 and clear
    gone = np.sum(travel > FAR) - np.sum(travel < -FAR)
    if steady or gone >= max(2, len(travel) / 4):
        return "drift"
    return "drift" if travel.mean() > 1 and _share_a_trend(rows) else "stable"


def _share_a_trend(rows: Array) -> bool:
    """A t-test of the subjects' own slopes. It sees a trend that swings common to all of them hide from the models."""
    series = np.split(rows, np.flatnonzero(rows["first"])[1:])
    slopes = np.array([np.polyfit(own["time"], own["y"], 1)[0] for own in series if len(own) > 1])
    return len(slopes) > 2 and _differs_from_0(slopes, 0.01)


def has_jump(rows: Array) -> bool:
    """Whether the subjects' first steps differ from what their own later ones imply, by t-tests at 5%."""
    starts = np.flatnonzero(rows["first"])
    ends = np.append(starts, len(rows))[1:] - 1
    enough = ends - starts >= 3
    if enough.sum() < 3:
        return False
    first, second, last = (rows[index[enough]] for index in (starts, starts + 1, ends))
    pace = (last["y"] - second["y"]) / (last["time"] - second["time"])
    steps = second["y"] - first["y"]
    excess = steps - pace * (second["time"] - first["time"])
    # A slow start, as in a well, is no jump: the first steps themselves must go that way.
    return bool(excess.mean() * steps.mean() > 0) and _differs_from_0(excess) and _differs_from_0(steps)


def _differs_from_0(values: Array, level: float = 0.05) -> bool:
    t = abs(values.mean()) / (values.std(ddof=1) / np.sqrt(len(values)) + 1e-12)
    return bool(2 * stdtr(len(values) - 1, -t) < level)
