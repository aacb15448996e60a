"""Simulated mouse studies with a known truth. They share no code and no model with the package."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.random import Generator

MONTHS = 10
AXIS = {"groupby": "group", "control": "control", "subject": "mouse", "timepoint": "month"}


@dataclass(frozen=True)
class Genome:
    """What moves the genes. Ageing is as strong as the disease, and partly moves the same genes."""

    level: np.ndarray
    disease: np.ndarray
    ageing: np.ndarray  # two programmes × genes; the second is used if ageing is not linear
    handling: np.ndarray  # programmes that differ from sample to sample

    @classmethod
    def draw(cls, rng: Generator, n_genes: int = 1500, strength: float = 1) -> "Genome":
        def programme(size: float) -> np.ndarray:
            return size * rng.normal(size=n_genes) * (rng.random(n_genes) < 0.15)

        disease = programme(strength)
        shared = rng.uniform(0, 0.6)
        ageing = [shared * disease + np.sqrt(1 - shared**2) * programme(strength), programme(strength)]
        return cls(rng.normal(4, 1.3, n_genes), disease, np.array(ageing), np.array([programme(0.2) for _ in range(3)]))


def mouse_study(genome: Genome, rng: Generator, *, n: int = 7, linear: bool = True, ill: bool = True) -> AnnData:
    """Counts of ``n`` induced mice and as many controls, seen about monthly. ``truth`` is the leukaemic burden.

    Each mouse has its own level of every gene, its own onset and its own pace. It leaves once ill, and does so at that
    age even if the disease is left out, so that the two groups are followed for different times.
    """
    tables = []
    logs = []
    for mouse in range(2 * n):
        month = np.arange(MONTHS + 1) + rng.uniform(-0.3, 0.3, MONTHS + 1)
        month = month[np.append(True, rng.random(MONTHS) > 0.1)]
        burden = np.zeros(len(month))
        if mouse < n:
            burden = 1 / (1 + np.exp(-1.5 * rng.lognormal(0, 0.35) * (month - rng.lognormal(np.log(7), 0.35))))
            month = month[: max(3, np.searchsorted(burden, 0.8) + 1)]
            burden = burden[: len(month)] * ill
        age = month.clip(0) / MONTHS * rng.lognormal(0, 0.15)
        course = np.column_stack([age, 0 * age] if linear else [1 - np.exp(-4 * age), np.sin(np.pi * age) ** 2 / 2])
        own = rng.normal(0, 0.2, len(genome.level)) + rng.normal(0, 0.04) * genome.disease
        handling = rng.normal(size=(len(month), 3)) @ genome.handling
        logs.append(genome.level + own + np.outer(burden, genome.disease) + course @ genome.ageing + handling)
        group = "induced" if mouse < n else "control"
        tables.append(pd.DataFrame({"mouse": f"m{mouse}", "month": month, "group": group, "truth": burden}))
    means = np.exp(np.vstack(logs))
    means *= rng.lognormal(0, 0.3, (len(means), 1)) * rng.gamma(16, 1 / 16, means.shape)
    obs = pd.concat(tables, ignore_index=True).rename(index=lambda row: f"s{row}")
    var = pd.DataFrame(index=[f"G{gene}" for gene in range(means.shape[1])])
    return AnnData(rng.poisson(means).astype(float), obs=obs, var=var)


CHEMO = {"subject": "mouse", "timepoint": "week", "x": "x", "disease_side": "high"}
ILL = 0.6  # the log burden, as measured, at which a mouse is treated; it dies at 1
STEP = 0.02


def cycles(n: int) -> list[tuple[float, float]]:
    """A week of the drug in every three."""
    return [(3 * cycle, 3 * cycle + 1) for cycle in range(n)]


def chemotherapy(n: int, n_cycles: int, rng: Generator, *, weeks: int = 45, relapse_at: float = 1) -> pd.DataFrame:
    """A row per visit, about weekly. Each mouse is treated from the first visit at which it is found ill.

    The state is a log burden, which grows at the mouse's own pace. The drug kills a fixed share of cells per week, down
    to a floor, and is cleared with a half-life of two days. ``remission`` is the time from treatment to a state below
    0.45, and ``relapse`` that to ``relapse_at``, after any remission.
    """
    growth = 0.08 * rng.lognormal(0, 0.35, n)
    kill = 0.45 * rng.lognormal(0, 0.1, n)
    x = rng.normal(0.05, 0.03, n)
    drug = np.zeros(n)
    start, death, remission, crossing, relapse = np.full((5, n), np.inf)
    visit = np.zeros(n)
    rows = []
    for now in np.arange(0, 4 * weeks, STEP):
        seen = (visit <= now) & np.isinf(death)
        measured = x[seen] + rng.normal(0, 0.04, seen.sum())
        start[seen] = np.minimum(start[seen], np.where(measured > ILL, now, np.inf))
        visit[seen] = now + rng.uniform(0.7, 1.3, seen.sum())
        if now <= weeks:
            rows += [(mouse, now, value) for mouse, value in zip(np.flatnonzero(seen), measured, strict=True)]
        since = np.where(now >= start, now - start, -1)
        dosed = (since >= 0) & (since < 3 * n_cycles) & (since % 3 < 1)
        drug = np.where(dosed, 1, drug * 0.5 ** (STEP * 3.5))
        x = x + (growth - kill * drug * (x > 0)) * STEP + rng.normal(0, np.sqrt(0.002 * STEP), n)
        alive = np.isinf(death)
        remission[alive & (since >= 0) & (x < 0.45) & np.isinf(remission) & (n_cycles > 0)] = now
        crossing[(since >= 0) & (x >= relapse_at) & np.isinf(crossing)] = now
        relapse[(now > remission) & (x >= relapse_at) & np.isinf(relapse)] = now
        death[alive & (x >= 1)] = now
        if not alive.any():
            break
    with np.errstate(invalid="ignore"):
        mice = pd.DataFrame({"remission": remission - start})
        mice["relapse"] = np.where(np.isfinite(remission), relapse, crossing) - start
    mice["treated"] = np.where((start <= weeks) & (n_cycles > 0), start, np.nan)
    mice["died"] = death <= weeks
    mice["end"] = np.minimum(death, weeks)
    return pd.DataFrame(rows, columns=["mouse", "week", "x"]).join(mice, on="mouse").rename(index=str)
