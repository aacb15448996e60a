"""Time series: what choosing the model costs in error, on simulated animals, and how long the tools take."""

import warnings
from contextlib import suppress

import numpy as np
import pandas as pd

import pyaml_states as aml
from calibration.topics._mice import AXIS, Genome, mouse_study
from calibration.topics.dynamics import STUDIES, schedules, study, true_relapses

from .timing import seconds

MICE = {"subject": "mouse_id", "timepoint": "sample_weeks", "x": "CML_space", "disease_side": "low"}


def errors() -> None:
    """The mean absolute error in new animals: of the chosen model, and of a fit that is told the true one."""
    for (name, n), runs in STUDIES.items():
        kind = name.partition(",")[0]
        pairs = []
        for run in range(runs):
            with suppress(aml.InputError):
                chosen = study(name, n, run)
                is_true = chosen["model"] == kind and chosen["scale"] == "linear" and "jump" not in chosen
                told = chosen if is_true else study(name, n, run, kind)
                pairs.append([chosen["error"], told["error"], chosen["model"] == kind])
        ours, true, right = np.mean(pairs, axis=0)
        print(f"{name}, {n} animals: error {ours:.2f} against {true:.2f}; the true model is chosen in {right:.0%}")


def later_visits() -> None:
    """The mean absolute error at new animals' later visits, beside a straight line's."""
    for name, runs in {"drift, unequal paces": 140, "drift": 100}.items():
        found = pd.DataFrame([study(name, 6, run) for run in range(runs)])
        ours, line = found["later error"], found["later error of a line"]
        print(f"{name}: {ours.mean():.2f} against a line's {line.mean():.2f}; less in {(ours < line).mean():.0%}")


def relapse() -> None:
    """The median time to relapse after no cycle, one and four, beside the truth."""
    truth = true_relapses().median()
    found = pd.DataFrame([schedules(run)["time"] for run in range(20)])
    near = (found / truth - 1).abs() <= 0.2
    print(pd.DataFrame({"truth": truth, "mean forecast": found.mean(), "within 20%": near.mean()}).round(2))
    print(f"In order in {(found.diff(axis=1).iloc[:, 1:] > 0).all(axis=1).sum()} of {len(found)} studies")


def axis() -> None:
    """The axis against the true burden, in the study's own held-out mice and in new ones."""
    rows = []
    for run in range(50):
        rng = np.random.default_rng([run, 3])
        genome = Genome.draw(rng)
        mice, new = (mouse_study(genome, rng, linear=run % 2 == 0) for _ in range(2))
        papers = aml.tl.state_space(mice, **AXIS | {"timepoint": None}, combine=False, n_folds=0, copy=True)
        aml.tl.state_space(mice, **AXIS)
        aml.Reference.from_adata(mice, private=True).apply(new)
        found = {"held out": mice, "new mice": new, "the papers' rule": papers}
        rows.append({name: own.obs["state_x"].corr(own.obs["truth"]) for name, own in found.items()})
    r = pd.DataFrame(rows)
    print(pd.DataFrame({"median r": r.median(), "least": r.min(), "0.9 or more": (r >= 0.9).sum()}).round(3))


def times() -> None:
    mice = aml.datasets.cml_mice()
    options = {"groupby": "Group", "time": "end_weeks", "event": "died", "dosing": {"A": (6, None), "D": (6, 10)}}
    many = aml.datasets.simulate_time_series(1000, 10, jitter=0.3)
    series = {"subject": "subject", "timepoint": "time", "x": "x", "disease_side": "high"}
    calls = {
        "fit_dynamics, CML's four arms": lambda: aml.tl.fit_dynamics(mice, **MICE, **options),
        "time_to_leukemia, CML": lambda: aml.tl.time_to_leukemia(mice),
        "validate_dynamics, CML": lambda: aml.tl.validate_dynamics(mice),
        "validate_treatment, CML": lambda: aml.tl.validate_treatment(mice, group="D"),
        "fit_dynamics, 600 samples": lambda: aml.tl.fit_dynamics(many, **series, mask_obs=np.arange(10_000) < 600),
        "time_to_leukemia, 10,000 samples": lambda: aml.tl.time_to_leukemia(many, horizon=6),
    }
    for name, call in calls.items():
        print(f"{name}: {seconds(call, 1):.2g} s")


def main() -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", aml.DataWarning)
        times()
        errors()
        later_visits()
        relapse()
        axis()
