"""The whole analysis on simulated data, with no R and no download; or on published data."""

import posixpath
from dataclasses import dataclass, replace
from pathlib import Path

from anndata import AnnData

from .. import datasets
from ..datasets import gene_names, simulate_clinic, simulate_clinic_sets
from .messages import Tell
from .options import Options
from .run import run
from .step import Outcome
from .steps import STEPS, fractions


@dataclass(frozen=True)
class Example:
    folder: str
    source: str
    adata: AnnData
    options: Options


def demo(out: Path, overwrite: bool, tell: Tell, *, real: bool = False) -> list[Outcome]:
    # LSCA's signature is a download.
    steps = [step for step in STEPS if real or step is not fractions.LSCA_INPUT]
    outcomes = []
    examples = _published() if real else _simulated()
    for example in examples:
        folder = out / example.folder
        tell("", f"{example.source}: the report will be {folder / 'report.html'}")
        options = replace(example.options, overwrite=overwrite)
        links = [(other.source, _address(example, other)) for other in examples if other is not example]
        outcomes += run(example.adata, folder, options, tell, steps=steps, source=example.source, links=links)
    return outcomes


def _address(start: Example, other: Example) -> str:
    return posixpath.relpath(f"/{other.folder}/report.html", f"/{start.folder}")


def _simulated() -> list[Example]:
    patients = simulate_clinic()
    cohort = Options(
        time="os_months",
        event="os_status",
        endpoint="overall survival",
        covariates="age_years,eln_risk",
        horizons="12,36",
        group="group",
        control="healthy",
        network_genes=gene_names(900)[::9],
        gene_sets=simulate_clinic_sets(patients.var_names),
    )
    mice = datasets.simulate_mice(12, 6, rng=2)  # a draw in which most fall ill within the year
    series = Options(
        group="group", control="control", subject="mouse", timepoint="month", gene_sets=datasets.simulate_gene_sets()
    )
    return [
        Example("", "A simulated cohort", patients, cohort),
        Example("time_series", "A simulated time series", mice, series),
    ]


def _published() -> list[Example]:
    """No study that can be downloaded has genome-wide counts, outcomes and visits, so each shows a part."""
    cells = datasets.corces2016()
    cells = cells[cells.obs["group"] == "leukemic"].copy()  # composition and the scores are for leukaemias only
    by_type = Options(group="cell_type", control="Blast", subject="donor", gene_sets="hallmark")
    patients = datasets.bullinger2004()
    patients.obs = patients.obs.rename(
        columns={"time": "os_days", "event": "os_event", "risk": "cytogenetic_risk", "Age": "age"}
    )
    survival = Options(
        time="os_days",
        event="os_event",
        endpoint="overall survival",
        covariates="cytogenetic_risk,age",
        group="cytogenetic_risk",
        network_genes=patients.var_names[patients.var["predictor"]].tolist(),
    )
    mice = datasets.cml_mice()
    arms = {"A": "oncogene off", "B": "untreated", "C": "control", "D": "nilotinib"}
    mice.obs["arm"] = mice.obs["Group"].astype(str).map(arms)
    series = Options(
        state="CML_space",
        disease_side="low",
        group="arm",
        disease="untreated",
        subject="mouse_id",
        timepoint="sample_weeks",
        death_time="end_weeks",
        death_event="died",
        dosing=["oncogene off:6-", "nilotinib:6-10"],
    )
    return [
        Example("", "Sorted leukaemic stem cells and blasts (Corces et al. 2016, GSE74246)", cells, by_type),
        Example("survival", "Adults with AML (Bullinger et al. 2004)", patients, survival),
        Example("time_series", "Mice with CML (Frankhouser et al. 2024)", mice, series),
    ]
