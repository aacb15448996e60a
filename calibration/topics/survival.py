"""Survival tools, on real follow-up times that are dealt out to real patients at random, or by a planted hazard."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.random import Generator

import pyaml_states as aml
from pyaml_states._core.types import Array

from .. import cohorts, designs
from ..designs import OUTCOME
from ..harness import Check

RELAPSE = {**OUTCOME, "event": "first", "event_value": "relapse", "competing": "other"}
PATIENTS = {"subject": "subject"}
DAYS_A_MONTH = 30.44


@cache
def _cohort(name: str) -> tuple[pd.DataFrame, Array]:
    """A row per patient, and their standardised genes. TARGET's "first event" has relapse and competing events."""
    if name.startswith("Beat AML"):
        adata = cohorts.beataml()
        adata.obs["time"] /= DAYS_A_MONTH
    else:
        adata = cohorts.tcga() if name == "TCGA" else cohorts.target(200)
    obs = adata.obs[["time", "event", "age"]].astype(float)
    if name == "Beat AML's deaths of disease":  # these stand where TARGET's relapses do, and other deaths compete
        obs["first"] = np.select([obs["event"] == 0, adata.obs["of_disease"]], ["none", "relapse"], "other")
    if name == "TARGET's relapses":
        clinical = pd.read_csv(cohorts.DATA / "target_aml/samples.tsv", sep="\t", index_col=0).loc[obs.index]
        first = clinical["First Event"].map({"Relapse": "relapse", "Censored": "none"}).fillna("other")
        obs = obs.assign(time=clinical["efs_days"], event=clinical["efs_event"], first=first)
    complete = obs.notna().all(axis=1).to_numpy()
    genes = designs.logged(adata.X, designs.scale_of(adata))[complete]
    genes = genes[:, (genes > 0).mean(axis=0) > 0.9]
    return obs[complete].reset_index(drop=True), (genes - genes.mean(axis=0)) / genes.std(axis=0)


@dataclass(frozen=True)
class Setting:
    """Random groups of patients, each with three real genes and, if ``twice``, a second and noisier sample."""

    cohort: str
    sizes: tuple[int, ...]
    twice: bool = False

    def __str__(self) -> str:
        return f"{self.cohort}, {' v '.join(map(str, self.sizes))}{' patients × 2 samples' * self.twice}"

    def draw(self, rng: Generator, effect: float = 0.0, of: str = "gene") -> AnnData:
        patients, genes = _cohort(self.cohort)
        n = sum(self.sizes)
        own = genes[np.ix_(rng.choice(len(genes), n, replace=False), rng.choice(genes.shape[1], 3, replace=False))]
        table = pd.DataFrame(own, columns=["gene", "second", "third"])
        table["group"] = np.repeat(np.arange(len(self.sizes), dtype=float), self.sizes)
        outcomes = patients.iloc[rng.choice(len(patients), n, replace=False)].reset_index(drop=True)
        table = table.join(_dealt(outcomes, effect * table[of].to_numpy(), rng)).assign(subject=np.arange(n))
        if self.twice:
            again = table.copy()
            again[["gene", "second", "third"]] += rng.normal(0, 0.3, (n, 3))
            table = pd.concat([table, again], ignore_index=True)
        return AnnData(obs=table.rename(index=str))

    @property
    def patients(self) -> dict[str, Any]:
        return PATIENTS if self.twice else {"subject": False}


def _dealt(outcomes: pd.DataFrame, log_hazard: Array, rng: Generator) -> pd.DataFrame:
    """The outcomes, dealt out by a hazard of death or, where there are competing events, of relapse."""
    if not log_hazard.any():
        return outcomes
    event = outcomes["first"] == "relapse" if "first" in outcomes else outcomes["event"]
    ranks = np.empty(len(outcomes))
    ranks[np.lexsort((-1.0 * event, outcomes["time"]))] = np.arange(len(outcomes))
    holder = AnnData(obs=pd.DataFrame({"time": ranks, "event": 1.0 * event, "subject": ranks}).rename(index=str))
    designs.plant_hazard(holder, log_hazard, rng)
    return outcomes.iloc[np.argsort(ranks)[holder.obs["time"].astype(int)]].reset_index(drop=True)


def _inside(row: Any, truth: float, low: str = "ci_low", high: str = "ci_high") -> Any:
    return np.where(np.isnan(row[low]), np.nan, (row[low] <= truth) & (truth <= row[high]))


def regression(
    tool: Callable[..., Any], term: str, effect: float, setting: Setting, rng: Generator, planted: bool
) -> float:
    adata = setting.draw(rng, effect * planted, term)
    outcome = RELAPSE if tool is aml.tl.fine_gray else OUTCOME
    return tool(adata, [term, "second"], **outcome, **setting.patients)["p_value"].iloc[0]


def ratio_covers(setting: Setting, rng: Generator, _: bool) -> Any:
    table = aml.tl.cox(setting.draw(rng, 0.7), ["gene", "second"], **OUTCOME, **setting.patients)
    return _inside(table.iloc[0], np.exp(0.7))


def screen(setting: Setting, rng: Generator, planted: bool) -> Array:
    adata = setting.draw(rng, 0.6 * planted)
    adata.obsm["genes"] = adata.obs[["gene"] if planted else ["gene", "second", "third"]]
    return aml.tl.cox_screen(adata, **OUTCOME, use="genes", **setting.patients)["p_value"].to_numpy()


def proportional(setting: Setting, rng: Generator, _: bool) -> float:
    adata = setting.draw(rng, 0.5)
    aml.tl.cox(adata, ["gene", "second"], **OUTCOME, subject=False)
    return aml.tl.proportional_hazards(adata)["p_value"].iloc[-1]


def transplant(landmark: bool, rng: Generator, _: bool) -> float:
    """Half of the patients are due for a transplant, which does nothing, after 3 to 9 months."""
    adata = Setting("TCGA", (150,)).draw(rng)
    due = np.where(rng.random(150) < 0.5, rng.uniform(3, 9, 150), np.nan)
    adata.obs["when"] = np.where(due < adata.obs["time"], due, np.nan)
    table = aml.tl.cox(adata, [], **OUTCOME, onset={"transplant": "when"}, landmark=6 if landmark else None)
    return table["p_value"].iloc[0]


def groups(tool: Callable[..., Any], effect: float, setting: Setting, rng: Generator, planted: bool) -> float:
    adata = setting.draw(rng, effect * planted, "group")
    adata.obs["group"] = adata.obs["group"].astype("category")
    outcome = RELAPSE if tool is aml.tl.cumulative_incidence else OUTCOME
    return tool(adata, "group", **outcome, **setting.patients, n_perm=399, rng=rng)["p_value"].iloc[0]


def searched(rng: Generator, planted: bool) -> float:
    adata = Setting("TCGA", (80,)).draw(rng, 0.6 * planted)
    return aml.tl.logrank(adata, "gene", **OUTCOME, split="best", n_perm=199, rng=rng)["p_value"].iloc[0]


def added(effect: float, setting: Setting, rng: Generator, planted: bool) -> float:
    adata = setting.draw(rng, effect * planted)
    table = aml.tl.added_value(adata, "gene", ["second", "third"], **OUTCOME, **setting.patients, n_boot=0, rng=rng)
    return table["p_value"].iloc[0]


def area(setting: Setting, spread: float, rng: Generator, planted: bool) -> float:
    adata = setting.draw(rng)
    last = adata.obs["group"] == 1
    # A random sign makes the gene symmetric, so that a wider group still has an area of a half.
    signs = rng.choice([-1, 1], sum(setting.sizes))[adata.obs["subject"]]
    adata.obs["gene"] = signs * adata.obs["gene"] * np.where(last, spread, 1) + 1.5 * planted * last
    return aml.tl.roc(adata, "gene", "group", 1, **setting.patients, rng=rng).iloc[0]


def area_p(*arguments: Any) -> float:
    return area(*arguments)["p_value"]


def area_covers(*arguments: Any) -> Any:
    return _inside(area(*arguments), 0.5)


def paired(tool: Callable[..., Any], setting: Setting, rng: Generator, planted: bool) -> Array:
    adata = setting.draw(rng, 1.0 * planted)
    tool(adata, ["gene", "second"], **OUTCOME, **setting.patients, key_added="found")
    return adata.uns["found"]["comparisons"]["p_value"].to_numpy()


def lasso(rng: Generator, planted: bool) -> float:
    """The p of the trained score in Cox's model. An empty model makes no claim."""
    patients, genes = _cohort("TCGA")
    adata = Setting("TCGA", (80,)).draw(rng, 1.0 * planted)
    others = genes[np.ix_(rng.choice(len(patients), 80, replace=False), rng.choice(genes.shape[1], 9, replace=False))]
    adata.obsm["genes"] = pd.DataFrame(others, adata.obs_names).add_prefix("g").assign(gene=adata.obs["gene"])
    weights = aml.tl.lasso_cox(adata, **OUTCOME, use="genes", n_repeats=1, n_folds=3, n_outer=3, rng=rng)
    if not weights["coef"].any():
        return 1.0
    aml.tl.score(adata, weights)
    if adata.obs["score_cv"].nunique() == 1:
        return 1.0
    return aml.tl.cox(adata, "score", **OUTCOME, subject=False)["p_value"].iloc[0]


@cache
def _population(name: str) -> AnnData:
    """A real cohort as the population, with a marker that has a real part in its outcome: age, beside two genes."""
    patients, genes = _cohort(name)
    adata = AnnData(obs=patients.assign(gene=genes[:, 0], second=genes[:, 1], subject=patients.index).rename(index=str))
    return adata


def _sample(name: str, n: int, twice: bool, rng: Generator) -> AnnData:
    obs = _population(name).obs
    drawn = obs.iloc[rng.integers(len(obs), size=n)].assign(subject=np.arange(n))
    return AnnData(obs=pd.concat([drawn] * (1 + twice), ignore_index=True).rename(index=str))


def _survival_at(adata: AnnData, at: float) -> pd.DataFrame:
    table = aml.tl.kaplan_meier(adata, **OUTCOME, **PATIENTS)
    return table[table["time"] <= at].tail(1)


def _judged(adata: AnnData) -> pd.DataFrame:
    adata.obsm["chances"] = pd.DataFrame({"12": 0.6 ** np.exp(0.03 * (adata.obs["age"] - 55))})
    return aml.tl.calibration(adata, "chances", **OUTCOME, **PATIENTS)


# The tool, what it estimates, its cohort, how to get it, and the columns of the estimate and its limits.
_ESTIMATES: list[tuple[str, str, str, Callable[[AnnData], pd.DataFrame], tuple[str, ...]]] = [
    ("kaplan_meier", "survival at a year", "TCGA", partial(_survival_at, at=12), ("survival",)),
    (
        "concordance",
        "C of age",
        "TCGA",
        partial(aml.tl.concordance, scores="age", **OUTCOME, **PATIENTS),
        ("concordance",),
    ),
    ("time_auc", "AUC of age", "TCGA", partial(aml.tl.time_auc, scores="age", at=12, **OUTCOME, **PATIENTS), ("auc",)),
    (
        "cumulative_incidence",
        "relapse by two years",
        "TARGET's relapses",
        partial(aml.tl.cumulative_incidence, at=730, **RELAPSE, **PATIENTS),
        ("incidence",),
    ),
    ("calibration", "Brier score", "TCGA", _judged, ("brier",)),
    ("calibration", "observed over expected", "TCGA", _judged, ("ratio", "ratio_low", "ratio_high")),
    ("calibration", "slope", "TCGA", _judged, ("slope", "slope_low", "slope_high")),
]


@cache
def _truth(estimate: Callable[[AnnData], pd.DataFrame], name: str, column: str) -> float:
    return estimate(_population(name).copy())[column].iloc[0]


def covers(estimate: Any, name: str, columns: tuple[str, ...], n: int, twice: bool, rng: Generator, _: bool) -> Any:
    return _inside(estimate(_sample(name, n, twice, rng)).iloc[0], _truth(estimate, name, columns[0]), *columns[1:])


def gain_covers(score: str, measure: str, n: int, rng: Generator, _: bool) -> Any:
    """The truth is the gain that the sample's two fitted models have in the whole population."""
    sample = _sample("TCGA", n, False, rng)
    base = ["second", "gene" if score == "age" else "age"]
    row = aml.tl.added_value(sample, score, base, **OUTCOME, at=12, n_boot=100, subject=False, rng=rng).iloc[0]
    population = _population("TCGA").copy()
    for name, terms in (("base", base), ("full", [*base, score])):
        population.obs[name] = population.obs[terms] @ aml.tl.cox(sample, terms, **OUTCOME, subject=False)["coef"]
    tool = aml.tl.concordance if measure == "concordance" else partial(aml.tl.time_auc, at=12)
    without, added_to = tool(population, ["base", "full"], **OUTCOME, subject=False)[measure]
    return _inside(row, added_to - without, f"{measure}_gain_low", f"{measure}_gain_high")


def _chances(adata: AnnData) -> Array:
    """At a year, for patients of 40 and 70, who have no outcome: the chance and its limits."""
    new = pd.DataFrame({"age": [40.0, 70.0], "subject": [-1, -2]}, ["young", "old"])
    both = AnnData(obs=pd.concat([adata.obs, new]))
    aml.tl.survival_model(both, "age", **OUTCOME, at=12, **PATIENTS)
    return np.array([both.obsm[f"survival_probability{end}"].to_numpy()[-2:, 0] for end in ("", "_low", "_high")])


@cache
def _true_chances() -> Array:
    return _chances(_population("TCGA"))[0]


def chances_cover(n: int, twice: bool, rng: Generator, _: bool) -> Array:
    _value, low, high = _chances(_sample("TCGA", n, twice, rng))
    return (low <= _true_chances()) & (_true_chances() <= high)


def p_values(tool: str, trial: Callable[..., Any], cases: list[tuple[Setting, float]], of: str) -> list[Check]:
    return [
        Check(
            tool,
            f"p of {of}",
            str(setting),
            partial(trial, effect, setting),
            effect=f"HR {np.exp(effect):.2g}",
            quick=1,
        )
        for setting, effect in cases
    ]


TCGA = partial(Setting, "TCGA")
RELAPSES = partial(Setting, "TARGET's relapses")
TARGET = partial(Setting, "TARGET")
_NUMBERS = [(TARGET((100,)), 0.5), (TCGA((25,)), 1.0), (TCGA((12,), True), 1.6), (TARGET((40,), True), 0.9)]
_GROUPS = [(TARGET((50, 50)), 1.1), (TCGA((56, 4)), 2.2), (TCGA((56, 4), True), 2.2), (TCGA((10, 10), True), 2.2)]
_RELAPSES = [(RELAPSES((75, 75)), 0.8), (RELAPSES((56, 4)), 2.2), (RELAPSES((20, 20), True), 1.6)]
_AREAS = [(TCGA((30, 30)), 1.0), (TCGA((40, 5)), 1.0), (TCGA((30, 10)), 1.5), (TCGA((8, 8), True), 1.0)]
_SIZES = [(100, False), (30, False), (30, True)]

CHECKS = [
    *p_values("cox", partial(regression, aml.tl.cox, "gene"), _NUMBERS, "a gene"),
    *p_values("cox", partial(regression, aml.tl.cox, "group"), _GROUPS, "a group"),
    *(Check("cox", "interval", str(s), partial(ratio_covers, s), "interval", quick=1) for s, _ in _NUMBERS[:3]),
    Check("cox", "p of a transplant without effect", "TCGA, 150, with onset", partial(transplant, False), quick=1),
    Check("cox", "p of a transplant without effect", "TCGA, 150, at a landmark", partial(transplant, True), quick=1),
    *p_values("cox_table", partial(regression, aml.tl.cox_table, "gene"), _NUMBERS[:1], "a gene alone"),
    *(Check("cox_screen", "p", str(s), partial(screen, s), effect="HR 1.8", quick=1) for s, _ in _NUMBERS[::2]),
    Check("proportional_hazards", "p", "TCGA, 100", partial(proportional, TCGA((100,))), quick=0),
    Check("lasso_cox", "Cox p of the trained score", "TCGA, 80, 10 genes", lasso, effect="HR 2.7", quick=0),
    *p_values("logrank", partial(groups, aml.tl.logrank), [*_GROUPS, (TCGA((10, 10, 10)), 1.2)], "groups"),
    Check("logrank", "p of a searched cut-off", "TCGA, 80", searched, effect="HR 1.8", quick=1),
    *p_values("cumulative_incidence", partial(groups, aml.tl.cumulative_incidence), _RELAPSES, "Gray's test"),
    *p_values("fine_gray", partial(regression, aml.tl.fine_gray, "group"), _RELAPSES, "a group"),
    *p_values("fine_gray", partial(regression, aml.tl.fine_gray, "gene"), [(RELAPSES((30,)), 1.1)], "a gene"),
    *p_values("added_value", added, [_NUMBERS[0], (TCGA((40,)), 0.8), (TCGA((15,)), 1.6), _NUMBERS[3]], "a gene"),
    *(
        Check("added_value", f"interval of the gain in {measure}", f"TCGA, {n}, {score}", trial, "interval", quick=0)
        for score, measure, n in (("age", "concordance", 100), ("gene", "concordance", 100), ("age", "auc", 50))
        for trial in [partial(gain_covers, score, measure, n)]
    ),
    *(
        Check("roc", output, f"{s}{f', spread × {spread}' * (spread != 1)}", partial(trial, s, spread), **more, quick=1)
        for output, trial, more in (
            ("p", area_p, {"effect": "1.5 SD"}),
            ("interval", area_covers, {"kind": "interval"}),
        )
        for s, spread in _AREAS
    ),
    *(
        Check(name, "p of a paired difference", str(s), partial(paired, tool, s), effect="HR 2.7", quick=1)
        for name, tool in (("concordance", aml.tl.concordance), ("time_auc", partial(aml.tl.time_auc, at=12)))
        for s in (TCGA((100,)), TCGA((25,), True))
    ),
    *(
        Check(tool, f"interval of {what}", str(Setting(name, (n,), twice)), trial, "interval", quick=int(twice))
        for tool, what, name, estimate, columns in _ESTIMATES
        for n, twice in _SIZES[::2]
        for trial in [partial(covers, estimate, name, columns, n, twice)]
    ),
    *(
        Check(
            "survival_model", "interval", str(TCGA((n,), twice)), partial(chances_cover, n, twice), "interval", quick=1
        )
        for n, twice in _SIZES
    ),
]
