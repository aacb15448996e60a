"""Whether any gene, or any gene set, passes between two groups that do not differ."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.random import Generator

import pyaml_states as aml
from pyaml_states._core.types import Array

from .. import designs
from ..cohorts import DATA
from ..designs import Design
from ..harness import Check
from . import _cached as cohorts
from .gene_sets import measured_sets

Cohort = Callable[[], AnnData]
Study = Callable[[Cohort, Generator], AnnData]
N_GENES = 4000
N_SETS = 500


@cache
def target() -> AnnData:
    """A random draw of the sets' genes, faint ones included, since those are where depth tells."""
    adata = cohorts.target(None, repeated=True)
    in_sets = adata.var_names.isin({gene for genes in aml.datasets.cgp().values() for gene in genes})
    genes = np.random.default_rng(0).choice(np.flatnonzero(in_sets & adata.X.any(axis=0)), N_GENES, replace=False)
    return _lean(adata, np.sort(genes))


@cache
def all_of_target() -> AnnData:
    adata = cohorts.target(None, repeated=True)
    return _lean(adata, np.flatnonzero(adata.X.any(axis=0)))


@cache
def mice() -> AnnData:
    """Cerebellum of mice with and without influenza (GSE96870), with the symbols in human case."""
    counts = pd.read_csv(DATA / "mouse" / "GSE96870_counts.csv.gz", index_col=0)
    counts = counts.groupby(counts.index.str.upper()).sum().T
    adata = AnnData(counts.astype(float).rename_axis(columns=None))
    adata.obs["subject"] = adata.obs_names
    return _lean(adata, np.sort(np.random.default_rng(0).choice(adata.n_vars, 2 * N_GENES, replace=False)))


def _lean(adata: AnnData, genes: Array) -> AnnData:
    lean = AnnData(adata.X[:, genes], obs=adata.obs[["subject"]].copy(), var=pd.DataFrame(index=adata.var_names[genes]))
    aml.pp.set_scale(lean, "counts")
    return lean


def apart(design: Design, cohort: Cohort, rng: Generator) -> AnnData:
    return designs.draw(cohort(), design, rng)


def paired(n_pairs: int, n_single: int, cohort: Cohort, rng: Generator) -> AnnData:
    """Patients' two real samples in a random order, and ``n_single`` patients in each group alone."""
    adata = cohort()
    own = [rng.permutation(rows) for rows in adata.obs.groupby("subject", observed=True).indices.values()]
    twice = [own[i][:2] for i in rng.permutation(len(own)) if len(own[i]) > 1][:n_pairs]
    once = rng.choice([rows[0] for rows in own if len(rows) == 1], 2 * n_single, replace=False)
    study = adata[np.concatenate([*twice, once])].copy()
    study.obs["group"] = pd.Categorical(np.tile(["a", "b"], n_pairs + n_single))
    return study


def confounded(numeric: bool, cohort: Cohort, rng: Generator) -> AnnData:
    """A covariate that goes with the group, and moves a third of the genes by about their SD."""
    adata = designs.draw(cohort(), Design((24, 24)), rng)
    last = designs.last_group(adata)
    if numeric:
        covariate = rng.normal(size=adata.n_obs) + last
        adata.obs["covariate"] = covariate
    else:  # three quarters of one group, and a quarter of the other
        covariate = np.zeros(adata.n_obs)
        covariate[rng.choice(np.flatnonzero(last), 18, replace=False)] = 1
        covariate[rng.choice(np.flatnonzero(~last), 6, replace=False)] = 1
        adata.obs["covariate"] = pd.Categorical(np.where(covariate, "second", "first"))
    return _moved_by(adata, covariate, rng)


def paired_across_batches(cohort: Cohort, rng: Generator) -> AnnData:
    """Pairs whose second sample is more often from the second batch."""
    adata = paired(30, 0, cohort, rng)
    batch = rng.random(adata.n_obs) < np.where(designs.last_group(adata), 0.75, 0.25)
    adata.obs["covariate"] = pd.Categorical(np.where(batch, "second", "first"))
    return _moved_by(adata, batch, rng)


def _moved_by(adata: AnnData, covariate: Array, rng: Generator) -> AnnData:
    genes = rng.choice(adata.n_vars, adata.n_vars // 3, replace=False)
    designs.plant_shift(adata, genes, np.outer(covariate, rng.normal(size=len(genes))), np.ones(adata.n_obs, bool))
    return adata


def trial(study: Study, cohort: Cohort, rng: Generator, planted: bool) -> float:
    """The lowest q of any gene or set. A planted effect is found if its set passes, and half of that set's genes."""
    adata = study(cohort, rng)
    sets = measured_sets(cohort, aml.datasets.cgp, N_SETS)
    raised = rng.choice([name for name, genes in sets.items() if 20 <= len(genes) <= 60])
    if planted:
        genes = adata.var_names.get_indexer(sets[raised])
        spread = designs.logged(adata.X, designs.scale_of(adata))[:, genes].std(axis=0)
        designs.plant_shift(adata, genes, 2 * spread)
    covariates = "covariate" if "covariate" in adata.obs else None
    table = aml.tl.differential(adata, "group", "b", control="a", covariates=covariates, subject="subject")
    q = aml.tl.enrich(adata, table, sets)["q_value"]
    if planted:
        return max(table["q_value"][sets[raised]].median(), q.get(raised, 1))
    return min(table["q_value"].min(), q.min())


STUDIES: dict[str, tuple[Study, Cohort]] = {
    **{
        f"TARGET, {design}": (partial(apart, design), target)
        for design in (Design((20, 20)), Design((60, 8)), Design((20, 20), depth=0.1), Design((60, 60), depth=0.1))
    },
    "TARGET, all genes, 12 v 12, depth × 0.1": (partial(apart, Design((12, 12), depth=0.1)), all_of_target),
    "TARGET, all genes, 150 v 5": (partial(apart, Design((150, 5))), all_of_target),
    "TARGET, 20 pairs": (partial(paired, 20, 0), target),
    "TARGET, 10 pairs, and 15 v 15 unpaired": (partial(paired, 10, 15), target),
    "TARGET, 24 v 24, a confounded batch": (partial(confounded, False), target),
    "TARGET, 24 v 24, a confounded number": (partial(confounded, True), target),
    "TARGET, 30 pairs, a confounded batch": (paired_across_batches, target),
    "Beat AML, 30 v 30": (partial(apart, Design((30, 30))), cohorts.beataml),
    "Beat AML, 24 v 24, a confounded batch": (partial(confounded, False), cohorts.beataml),
    "Mice, 11 v 11, depth × 0.1": (partial(apart, Design((11, 11), depth=0.1)), mice),
}
EFFECT = "a set's genes, by 2 SD"
CHECKS = [
    Check(
        "differential",
        "any gene, or any set of `enrich`",
        name,
        partial(trial, *study),
        effect=EFFECT,
        planted_runs=25,
        quick=1,
    )
    for name, study in STUDIES.items()
]
# No gene can pass a rank test here, and so no planted effect is looked for.
SMALL: dict[str, Study] = {"TARGET, 3 v 3": partial(apart, Design((3, 3))), "TARGET, 4 pairs": partial(paired, 4, 0)}
CHECKS += [
    Check("differential", "any gene, or any set of `enrich`", name, partial(trial, study, target), quick=1)
    for name, study in SMALL.items()
]
