"""The one-command analysis, with all its steps but without drawing or writing."""

from functools import cache, partial

from anndata import AnnData
from numpy.random import Generator

import pyaml_states as aml
from pyaml_states.workflow.options import Options
from pyaml_states.workflow.run import analyse
from pyaml_states.workflow.step import Analysis

from .. import cohorts, designs
from ..designs import Design
from ..harness import Check
from .gene_sets import measured_sets

N_NETWORK_GENES = 15


@cache
def cohort() -> AnnData:
    """TARGET's random genes, and those that the default signature needs."""
    adata = cohorts.target(None, repeated=True)
    wanted = cohorts.target(1000).var_names.union(aml.datasets.hemlin9().index)
    adata = adata[:, adata.var_names.isin(wanted)].copy()
    adata.obs = adata.obs[["subject", "time", "event", "age", "wbc"]]
    return adata


def any_finding(studies: tuple[Design, ...], rng: Generator, planted: bool) -> bool:
    adata = designs.draw(cohort(), studies[rng.integers(len(studies))], rng)
    if planted:
        designs.plant_shift(adata, rng.choice(adata.n_vars, 200, replace=False), rng.choice([-1.5, 1.5], 200))
    options = Options(
        group="group",
        control="a",
        healthy=True,
        subject="subject",
        time="time",
        event="event",
        covariates="age",
        gene_sets=measured_sets(cohort, aml.datasets.cgp, 100),
        network_genes=list(rng.choice(cohorts.target(1000).var_names, N_NETWORK_GENES, replace=False)),
    )
    outcomes = analyse(Analysis(adata, options), draw=False)
    if failed := [outcome.message for outcome in outcomes if outcome.status == "failed"]:
        raise RuntimeError(failed)
    return adata.uns["findings"]["table"]["holds"].any()


STUDIES = (Design((30, 30)), Design((5, 40)), Design((10, 10)), Design((30, 8)), designs.REPEATED)
CHECKS = [
    Check(
        "run",
        "any finding holds",
        "TARGET, 30 v 30, 5 v 40, 10 v 10, 30 v 8, or 8 v 8 repeated",
        partial(any_finding, STUDIES),
        "verdict",
        effect="200 genes, 2.8-fold",
        runs=100,
        planted_runs=10,
        quick=1,
        limit=0.1,
    )
]
