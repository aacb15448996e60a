"""Time series: the barrier's verdict, and the intervals of times, of c3 and of a treatment. All are simulated."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.random import Generator

import pyaml_states as aml

from ..harness import Check
from ._mice import CHEMO, chemotherapy, cycles
from ._series import DEATHS, DRIFT, SERIES, STABLE, WELLS, Truth, as_samples, follow

N_NEW = 25  # animals that each fit predicts
TRUTHS = {
    "drift": DRIFT,
    "wells": WELLS,
    "wells, 13 visits": replace(WELLS, n_visits=13),
    "drift, unequal paces": replace(DRIFT, pace_sd=0.35),
    "wells, unequal paces": replace(WELLS, pace_sd=0.35),
    "drift, a percentage": replace(DRIFT, marker=lambda x: 100 / (1 + np.exp(4 - 5 * x))),
}
STUDIES = {("drift", 6): 100, ("drift", 12): 50, ("drift", 30): 30, ("wells", 6): 80, ("wells", 12): 40}
STUDIES["wells, 13 visits", 6] = 60
OTHER_FORMS = {("drift, unequal paces", 6): 140, ("wells, unequal paces", 6): 60, ("drift, a percentage", 6): 50}
NO_BARRIER = {
    "stable, 6 animals": (STABLE, 6),
    "stable, 12 animals, t3 noise": (replace(STABLE, tails=3), 12),
    "drift with deaths, 6 animals, t3 noise": (replace(DRIFT, tails=3), 6),
    "drift, 12 animals, t3 noise": (replace(DRIFT, tails=3, deaths=False), 12),
}
DOSING = (6, 10)
STRENGTH = 0.7
HALF_LIFE = 1.0


@cache
def new_animals(name: str) -> pd.DataFrame:
    return follow(TRUTHS[name], 1500, np.random.default_rng(0), until=300)


@cache
def study(name: str, n: int, run: int, model: str = "auto") -> pd.Series:
    """Fit ``n`` animals with their deaths, and predict every visit of new ones."""
    rng = np.random.default_rng([n, run, 1])
    pool = new_animals(name)
    adata = as_samples(follow(TRUTHS[name], n, rng), pool[pool["subject"].isin(rng.choice(1500, N_NEW, replace=False))])
    aml.tl.fit_dynamics(adata, **SERIES, **DEATHS, model=model, mask_obs=adata.obs["part"] == 0)
    new = aml.tl.time_to_leukemia(adata[adata.obs["part"] == 1], horizon=5, copy=True).obs
    wait = new["arrival"] - new["time"]
    fit = adata.uns["fit_dynamics"]["table"].iloc[0].copy()
    fit["error"] = (new["time_to_leukemia"] - wait).abs().mean()
    fit["times"] = wait.between(new["time_to_leukemia_low"], new["time_to_leukemia_high"]).mean()
    # A straight line from the visit to the threshold, at the fitted animals' pace.
    fitted = adata.obs[adata.obs["part"] == 0].groupby("subject")
    pace = (fitted["x"].last() - fitted["x"].first()).sum() / fitted["time"].last().sum()
    line = (fit["threshold"] - new["x"]).clip(lower=0) / pace
    fit["later error"] = (new["time_to_leukemia"] - wait)[new["time"] > 0].abs().mean()
    fit["later error of a line"] = (line - wait)[new["time"] > 0].abs().mean()
    fit["barrier claimed"] = fit["barrier"] == "supported"
    c3 = TRUTHS[name].marker(1.0)
    fit["c3 inside"] = np.nan if np.isnan(fit["c3_low"]) else fit["c3_low"] <= c3 <= fit["c3_high"]
    return fit


def covered(name: str, n: int, output: str, rng: Generator, _planted: bool) -> float:
    """The run's number picks the study, so that the checks of one setting share their fits."""
    return study(name, n, rng.bit_generator.seed_seq.entropy[-1])[output]


def barrier(truth: Truth, n: int, rng: Generator, planted: bool) -> bool:
    if planted:
        truth = replace(WELLS, tails=truth.tails, deaths=truth.deaths)
    adata = as_samples(follow(truth, n, rng))
    aml.tl.fit_dynamics(adata, **SERIES, **DEATHS, threshold=1)  # without one, a stable arm is refused
    return adata.uns["fit_dynamics"]["table"]["barrier"].iloc[0] == "supported"


def dosed_force(x: np.ndarray, time: float) -> np.ndarray:
    start, stop = DOSING
    effect = (time >= start) * 0.5 ** (max(time - stop, 0) / HALF_LIFE)
    return (1 - effect) * DRIFT.force(x, time) - effect * STRENGTH * x


def treated_study(n: int, rng: Generator) -> AnnData:
    """``part`` 0 is untreated, and 1 treated."""
    adata = as_samples(follow(DRIFT, n, rng), follow(replace(DRIFT, force=dosed_force), n, rng))
    aml.tl.fit_dynamics(adata, **SERIES, **DEATHS, groupby="part", dosing={1: DOSING})
    return adata


def treatment(rng: Generator, _planted: bool) -> list[bool]:
    fit = treated_study(6, rng).uns["fit_dynamics"]["table"].loc["1"]
    truths = {"strength": STRENGTH, "half_life": HALF_LIFE}
    return [fit[f"{name}_low"] <= value <= fit[f"{name}_high"] for name, value in truths.items()]


def effect(rng: Generator, planted: bool) -> bool:
    if planted:
        adata = treated_study(6, rng)
    else:
        adata = as_samples(follow(DRIFT, 6, rng), follow(DRIFT, 6, rng))
        aml.tl.fit_dynamics(adata, **SERIES, **DEATHS, groupby="part", dosing={1: DOSING})
    return adata.uns["fit_dynamics"]["table"].loc["1", "effect"] == "supported"


@cache
def true_relapses() -> pd.DataFrame:
    """The times of 1,500 mice each, after no cycle, one and four."""
    studies = {n: chemotherapy(1500, n, np.random.default_rng(n)) for n in (0, 1, 4)}
    return pd.DataFrame({n: table.groupby("mouse")["relapse"].first() for n, table in studies.items()})


@cache
def schedules(run: int) -> pd.DataFrame:
    """From 12 mice that had one cycle, each once it was ill: the forecasts for none, one and four."""
    adata = AnnData(obs=chemotherapy(12, 1, np.random.default_rng([run, 2])))
    aml.tl.fit_dynamics(adata, **CHEMO, **DEATHS, dosing=cycles(1), treatment_start="treated")
    return aml.tl.compare_schedules(adata, {"one": cycles(1), "four": cycles(4)}).set_axis([0, 1, 4])


def relapse_covered(rng: Generator, _planted: bool) -> list[float]:
    table = schedules(rng.bit_generator.seed_seq.entropy[-1])
    return [times.between(*table.loc[n, ["low", "high"]]).mean() for n, times in true_relapses().items()]


CHECKS = [
    *(
        Check(
            "fit_dynamics",
            "barrier",
            f"Simulated: {name}",
            partial(barrier, *design),
            "verdict",
            effect="two wells",
            runs=140,
            planted_runs=21,
            quick=1,
            limit=0.05,
        )
        for name, design in NO_BARRIER.items()
    ),
    Check(
        "fit_dynamics",
        "barrier",
        "Simulated: drift, unequal paces, 6 animals with deaths",
        partial(covered, "drift, unequal paces", 6, "barrier claimed"),
        "verdict",
        runs=140,
        quick=0,
        limit=0.05,
    ),
    *(
        Check(
            tool,
            title,
            f"Simulated: {name}, {n} animals with deaths",
            partial(covered, name, n, output),
            "interval",
            runs=runs,
            quick=int(n == 6),
            limit=limit,
        )
        for tool, title, output, limit in (
            ("time_to_leukemia", "90% interval", "times", 0.15),
            ("fit_dynamics", "95% interval of c3", "c3 inside", None),
        )
        for (name, n), runs in (STUDIES | OTHER_FORMS).items()
    ),
    Check(
        "fit_dynamics",
        "95% intervals of strength and half-life",
        "Simulated: drift, 6 treated and 6 untreated",
        treatment,
        "interval",
        runs=40,
        quick=1,
    ),
    Check(
        "fit_dynamics",
        "a treatment's effect",
        "Simulated: drift, 6 sham-treated and 6 untreated",
        effect,
        "verdict",
        effect="a drug that reverses the drift",
        runs=40,
        planted_runs=10,
        quick=1,
        limit=0.05,
    ),
    Check(
        "compare_schedules",
        "90% interval of the time to relapse",
        "Simulated: 12 mice treated once ill; no cycle, one and four",
        relapse_covered,
        "interval",
        runs=20,
        quick=0,
        limit=0.15,
    ),
]
