"""Simulated samples and time series in a known landscape."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core import store
from .._core.arguments import check_counts, check_flags, check_numbers
from .._core.docstrings import shared_parameters
from .._core.types import Seed
from ..methods.transition.landscape import Landscape
from ._simulate_cohort import as_simulated, draw_counts, gene_names


def without_genes(obs: pd.DataFrame) -> AnnData:
    adata = AnnData(obs=store.plain(obs.set_axis([f"simulated_{i + 1:03d}" for i in range(len(obs))])))
    store.note(adata, simulated=True)
    return adata


@shared_parameters
def simulate_states(
    n_samples: int = 400, *, points: Sequence[float] = (0, 0.42, 1), steepness: float = 120, rng: Seed = 0
) -> AnnData:
    """Simulated independent draws, in ``obs["x"]``, from exp(−U/D).

    Parameters
    ----------
    n_samples
        The number of draws.
    points
        The critical points of U, from health to disease.
    steepness
        α/D. The larger it is, the fewer samples lie between the wells.
    rng
        {rng}
    """
    check_counts(n_samples=n_samples)
    check_numbers(steepness=steepness)
    landscape = Landscape(points, alpha=steepness, diffusion=1)
    low, high = landscape._bounds(30)
    grid = np.linspace(low, high, 8000)
    cumulative = landscape.stationary(grid).cumsum()
    return without_genes(
        pd.DataFrame({"x": np.interp(np.random.default_rng(rng).random(n_samples), cumulative / cumulative[-1], grid)})
    )


@shared_parameters
def simulate_time_series(
    n_subjects: int = 60,
    n_visits: int = 13,
    *,
    landscape: Landscape | None = None,
    noise: float = 0.05,
    jitter: float = 0,
    deaths: bool = False,
    dosing: Sequence[float] | Sequence[Sequence[float]] | None = None,
    rng: Seed = 0,
) -> AnnData:
    """Simulated subjects that start healthy and are seen once per unit of time.

    ``obs`` has ``subject``, ``time``, the measured ``x``, ``true_x`` and ``true_time_to_leukemia``, which is missing if
    that comes over five times the series' length after its start.

    Parameters
    ----------
    n_subjects
        The number of subjects.
    n_visits
        The number of planned visits of each, the first at time 0.
    landscape
        Where they move. By default it has points (0, 0.35, 1), α = 4 and D = 0.02.
    noise
        The standard deviation of the measurement error in ``x``.
    jitter
        The most by which a visit after the first is early or late.
    deaths
        Let a subject die on reaching the last point. ``obs`` then has ``died`` and ``end``.
    dosing
        ``(start, stop)``, or a list of them, during which a drug of strength 1 and half-life 0.5 pulls the state back
        to the first point.
    rng
        {rng}
    """
    check_counts(n_subjects=n_subjects, n_visits=n_visits)
    check_numbers(noise=noise, jitter=jitter)
    check_flags(deaths=deaths)
    landscape = landscape or Landscape([0, 0.35, 1], alpha=4, diffusion=0.02)
    start = landscape.points[0]
    goal = landscape.points[-1]
    if dosing is not None:
        landscape = landscape.treat(Landscape([start], alpha=1, diffusion=landscape.diffusion), dosing, half_life=0.5)
    random = np.random.default_rng(rng)
    per_unit = 50
    times = np.arange(5 * n_visits * per_unit) / per_unit
    paths = landscape.simulate(start, times, n_paths=n_subjects, absorb=deaths, rng=random).to_numpy()
    past = (paths - goal) * (goal - start) >= 0
    arrival = np.where(past.any(axis=0), past.argmax(axis=0) / per_unit, np.nan)
    subject, visit = np.divmod(np.arange(n_subjects * n_visits), n_visits)
    step = np.rint((visit + (visit > 0) * random.uniform(-jitter, jitter, len(visit))) * per_unit).astype(int)
    x = paths[step, subject]
    obs = pd.DataFrame(
        {
            "subject": [f"S{i + 1:03d}" for i in subject],
            "time": step / per_unit,
            "x": x + random.normal(0, noise, len(x)),
            "true_x": x,
            "true_time_to_leukemia": (arrival[subject] - step / per_unit).clip(0),
        }
    )
    if deaths:
        last_planned = obs.groupby("subject")["time"].transform("max")
        obs["died"] = arrival[subject] <= last_planned
        obs["end"] = np.fmin(arrival[subject], last_planned)
        obs = obs[obs["true_time_to_leukemia"] != 0]
    return without_genes(obs)


@shared_parameters
def simulate_mice(
    n_induced: int = 24, n_controls: int = 12, n_visits: int = 13, n_genes: int = 2000, *, rng: Seed = 0
) -> AnnData:
    """Simulated counts of mice, seen monthly, in which ageing moves the genes more than leukaemia does.

    ``obs`` has ``mouse``, ``month`` and ``group``, with the truth as in :func:`simulate_time_series`. Controls stay in
    one well.

    Parameters
    ----------
    n_induced
        The number of mice that can develop leukaemia.
    n_controls
        The number of healthy mice.
    n_visits
        The number of samples of each mouse.
    n_genes
        The number of genes, at least 600. The second half of them change with age.
    rng
        {rng}
    """
    check_counts(n_induced=n_induced, n_controls=n_controls, n_visits=n_visits, n_genes=n_genes)
    random = np.random.default_rng(rng)
    genes = np.random.default_rng(4)
    induced = simulate_time_series(n_induced, n_visits, rng=random).obs
    controls = simulate_time_series(
        n_controls, n_visits, landscape=Landscape([0], alpha=2, diffusion=0.01), rng=random
    ).obs
    obs = pd.concat(
        [controls.assign(group="control", true_time_to_leukemia=np.nan), induced.assign(group="induced")],
        ignore_index=True,
    )
    obs = obs.assign(subject=obs["group"] + obs["subject"].str.replace("S", "_")).rename(
        columns={"subject": "mouse", "time": "month"}
    )
    level = genes.lognormal(3, 1.3, n_genes)
    disease = np.zeros(n_genes)
    disease[300:600] = np.linspace(1.2, -1.2, 300)
    ageing = np.zeros(n_genes)
    ageing[n_genes // 2 :] = genes.normal(0, 1.8, n_genes - n_genes // 2)
    level[n_genes // 2 :] /= 3
    abundance = level * np.exp(np.outer(obs.pop("x"), disease) + np.outer(obs["month"] / n_visits - 0.5, ageing))
    obs.index = pd.Index([f"simulated_{i + 1:03d}" for i in range(len(obs))])
    return as_simulated(draw_counts(random, abundance, 0.03), obs, pd.DataFrame(index=gene_names(n_genes)))
