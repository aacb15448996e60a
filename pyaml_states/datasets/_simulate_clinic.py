"""The demo's cohort: simulated patients, with the real genes that composition and the published scores read."""

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core.types import Array, Seed
from ..methods.deconvolution.marrow import LEUKEMIC, NORMAL
from ..pp import set_scale
from ._marrow_model import marrow_model
from ._simulate_cohort import as_simulated, draw_counts, simulate_cohort, simulate_gene_sets
from ._weights import WEIGHTS

N_OWN_GENES = 1000
N_SPOILED = 3
# How far each score's genes follow the true risk. One does not, so that the scores disagree.
_SIGNAL = {"aps": 0.0, "lsc17": 0.4, "plsc6": 0.5}
# Of the normal cells' RNA. A marrow is mostly myeloid and erythroid, with few lymphocytes.
_NORMAL_SHARES = {
    "Monocyte": 0.4,
    "cDC": 0.08,
    "T": 0.1,
    "CTL": 0.05,
    "NK": 0.04,
    "B": 0.05,
    "Plasma": 0.03,
    "Erythroid": 0.25,
}


def simulate_clinic(n_samples: int = 160, *, rng: Seed = 0) -> AnnData:
    """:func:`simulate_cohort` with a marrow's genes and a clinical risk group. A few samples fit no marrow."""
    cohort = simulate_cohort(n_samples, N_OWN_GENES, rng=rng)
    cohort = cohort[::-1].copy()  # the patients first
    cohort.obs_names = cohort.obs_names[::-1]
    random = np.random.default_rng(1)
    ill = (cohort.obs["group"] == "AML").to_numpy()
    true_risk = cohort.obs["true_risk"]
    risk = ((true_risk - true_risk.mean()) / true_risk.std()).fillna(-1).to_numpy()
    abundance = _marrows(random, ill)
    typical = np.median(abundance)
    for score, signal in _SIGNAL.items():
        for gene, weight in WEIGHTS[score].items():
            abundance[gene] = typical * np.exp(np.sign(weight) * signal * risk + random.normal(0, 0.5, n_samples))
    counts = np.hstack([cohort.X, draw_counts(random, abundance.to_numpy(), 0.2)])
    obs = cohort.obs.drop(columns=["true_risk", "true_x"]).rename(columns={"age": "age_years"})
    obs["patient"] = [f"P{number + 1}" for number in range(n_samples)]
    obs["visit"] = np.where(ill, "diagnosis", "donation")
    levels = pd.qcut(risk + random.normal(0, 1.5, n_samples), 3, labels=["favourable", "intermediate", "adverse"])
    obs["eln_risk"] = pd.Series(levels, obs.index).where(ill)
    adata = as_simulated(counts, obs, pd.DataFrame(index=[*cohort.var_names, *abundance.columns]))
    set_scale(adata, "counts", library_size="total")  # so few real genes would pass for a panel
    return adata


def simulate_clinic_sets(genes: pd.Index) -> dict[str, list[str]]:
    """:func:`simulate_gene_sets`, with its random sets drawn from all these genes."""
    random = np.random.default_rng(2)
    return {
        name: random.choice(genes, len(members), replace=False).tolist() if "RANDOM" in name else members
        for name, members in simulate_gene_sets(n_genes=N_OWN_GENES).items()
    }


def _marrows(random: np.random.Generator, ill: Array) -> pd.DataFrame:
    genes, figures = marrow_model()
    leukemic = random.dirichlet([1.5] * len(LEUKEMIC), len(ill))
    normal = random.dirichlet([40 * _NORMAL_SHARES[name] for name in NORMAL], len(ill))
    share = np.where(ill, random.beta(10, 3, len(ill)), 0.01)[:, None]
    abundance = np.hstack([share * leukemic, (1 - share) * normal]) @ figures.signature.T
    abundance = abundance / figures.factors * figures.lengths
    for sample in random.choice(np.flatnonzero(ill), N_SPOILED, replace=False):
        random.shuffle(abundance[sample])
    return pd.DataFrame(abundance, columns=genes)
