"""The whole analysis on simulated data: no R, and no download."""

from pathlib import Path

import pandas as pd

from .. import datasets
from ..datasets._simulate_cohort import TRUE_WEIGHTS
from .options import Options
from .report import Outcome
from .run import Tell, run


def demo(out: Path, overwrite: bool, tell: Tell) -> list[Outcome]:
    options = Options(
        time="os_months",
        event="os_status",
        covariates="age,sex",
        group="group",
        control="healthy",
        overwrite=overwrite,
        signature=datasets.simulate_signature(),
        weights=pd.Series(TRUE_WEIGHTS),
        gene_sets=datasets.simulate_gene_sets(),
    )
    return run(datasets.simulate_cohort(), out, options, tell)
