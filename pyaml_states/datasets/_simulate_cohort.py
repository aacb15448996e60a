"""A simulated patient cohort, with a signature and gene sets that go with it."""

import numpy as np
import pandas as pd
from anndata import AnnData

from .._core import store
from .._core.arguments import check_counts, check_numbers
from .._core.docstrings import shared_parameters
from .._core.errors import check_range
from .._core.types import Array, Seed
from ..io import with_unit
from ..pp import set_scale

CELL_TYPES = ["stem", "progenitor", "myeloid", "erythroid", "lymphoid", "blast"]
TRUE_WEIGHTS = {"stem": 5.0, "myeloid": -3.0}
# Which genes do what.
_MARKERS = slice(0, 300)
_DISEASE = slice(300, 600)
_PROCESSES = (slice(600, 680), slice(680, 760), slice(760, 840))
_MODULE = slice(840, 900)


def gene_names(n: int) -> list[str]:
    return [f"SIM{i + 1:04d}" for i in range(n)]


def draw_counts(rng: np.random.Generator, abundance: Array, dispersion: float | Array, depth: float = 5e6) -> Array:
    """Negative binomial counts, at depths that vary between samples."""
    mean = abundance / abundance.sum(axis=1, keepdims=True) * depth * rng.lognormal(0, 0.25, (len(abundance), 1))
    return rng.poisson(rng.gamma(1 / dispersion, mean * dispersion)).astype(np.float64)


def as_simulated(counts: Array, obs: pd.DataFrame, var: pd.DataFrame) -> AnnData:
    adata = AnnData(counts, obs=store.plain(obs), var=var)
    set_scale(adata, "counts")
    store.note(adata, simulated=True)
    return adata


def simulate_signature() -> pd.DataFrame:
    """The simulated signature behind :func:`simulate_cohort`: 300 genes × 6 cell types, in TPM."""
    rng = np.random.default_rng(1)
    values = rng.lognormal(3, 0.6, (300, 1)) * rng.lognormal(0, 0.4, (300, 6))
    values[np.arange(300), np.arange(300) // 50] *= rng.uniform(8, 25, 300)
    return with_unit(pd.DataFrame(values, gene_names(300), CELL_TYPES), "tpm")


def simulate_gene_sets(n_sets: int = 200, n_genes: int = 2000) -> dict[str, list[str]]:
    """Simulated sets for :func:`simulate_cohort`: its disease genes, processes and module, then random ones.

    Parameters
    ----------
    n_sets
        The number of sets. The ten that carry a signal are always given.
    n_genes
        That of the cohort.
    """
    check_counts(n_sets=n_sets, n_genes=n_genes)
    names = np.array(gene_names(n_genes))
    rng = np.random.default_rng(2)
    sets = {"SIMULATED_DISEASE_UP": names[_DISEASE][:40], "SIMULATED_DISEASE_DOWN": names[_DISEASE][-40:]}
    sets |= {f"SIMULATED_PROCESS_{i + 1}": names[genes] for i, genes in enumerate(_PROCESSES)}
    sets |= {f"SIMULATED_MODULE_{i + 1}": genes for i, genes in enumerate(np.split(names[_MODULE], 5))}
    sets |= {
        f"SIMULATED_RANDOM_{i + 1}": rng.choice(names, rng.integers(10, 60), replace=False)
        for i in range(n_sets - len(sets))
    }
    return {name: genes.tolist() for name, genes in sets.items()}


@shared_parameters
def simulate_cohort(n_samples: int = 160, n_genes: int = 2000, *, rng: Seed = 0) -> AnnData:
    """Simulated counts of AML patients and, for a quarter of the samples, healthy donors.

    The samples mix the cell types of :func:`simulate_signature`. Patients' survival depends on their fractions and age.
    They also differ along a disease axis, in three processes that a few of them have, and in a module of genes that
    fluctuate together.

    Parameters
    ----------
    n_samples
        The number of patients and donors together.
    n_genes
        The number of genes, at least 1,000.
    rng
        {rng}

    Returns
    -------
    ``obs`` has ``group``, ``age``, ``sex``, ``os_months`` and ``os_status``. The truth is in ``obs["true_risk"]``,
    ``obs["true_x"]``, ``obsm["true_fractions"]`` and ``obsm["true_processes"]``.

    Examples
    --------
    >>> aml.datasets.simulate_cohort(40).obs["group"].value_counts().to_dict()
    {'AML': 30, 'healthy': 10}
    """
    check_counts(n_samples=n_samples, n_genes=n_genes)
    check_range("n_samples", n_samples, 1)
    level, lengths = _genes(n_genes)
    random = np.random.default_rng(rng)
    ill = np.arange(n_samples) >= n_samples // 4
    fractions = random.gamma(np.where(ill[:, None], [1.5, 2, 2, 1, 1, 4], [1, 3, 5, 3, 4, 0.3]))
    fractions /= fractions.sum(axis=1, keepdims=True)
    x = np.where(
        ill, np.where(random.random(n_samples) < 0.15, random.uniform(0.3, 0.8, n_samples), 1), 0
    ) + random.normal(0, 0.09, n_samples)
    processes = ill[:, None] * (random.random((n_samples, 3)) < 0.15) * random.choice([-1.0, 1.0], (n_samples, 3))

    abundance = np.tile(level, (n_samples, 1))
    abundance[:, _MARKERS] = fractions @ simulate_signature().to_numpy().T
    abundance[:, _DISEASE] *= np.exp(np.outer(x, np.linspace(1.5, -1.5, 300)))
    for active, span in zip(processes.T, _PROCESSES, strict=True):
        abundance[:, span] *= np.exp(1.8 * active[:, None])
    abundance[:, _MODULE] *= np.exp(ill * random.normal(0, 0.9, n_samples))[:, None]

    age = random.normal(60, 12, n_samples).clip(20, 90).round()
    risk = fractions @ pd.Series(TRUE_WEIGHTS).reindex(CELL_TYPES, fill_value=0).to_numpy()
    death = random.exponential(28 * np.exp(-risk - 0.025 * (age - 60)))
    seen_until = random.uniform(12, 72, n_samples)
    names = [f"simulated_{i + 1:03d}" for i in range(n_samples)]
    obs = pd.DataFrame(
        {
            "group": pd.Categorical(np.where(ill, "AML", "healthy"), ["healthy", "AML"]),
            "age": age,
            "sex": random.choice(["female", "male"], n_samples),
            "os_months": np.where(ill, np.minimum(death, seen_until).round(1) + 0.1, np.nan),
            "os_status": pd.Categorical(
                np.where(ill, np.where(death <= seen_until, "dead", "alive"), ""), ["alive", "dead", ""]
            ).remove_categories(""),
            "true_risk": np.where(ill, risk, np.nan),
            "true_x": x,
        },
        index=names,
    )
    adata = as_simulated(
        draw_counts(random, abundance * lengths, 0.04),
        obs,
        pd.DataFrame({"length": lengths}, index=gene_names(n_genes)),
    )
    adata.obsm["true_fractions"] = pd.DataFrame(fractions, names, CELL_TYPES)
    adata.obsm["true_processes"] = pd.DataFrame(processes, names, ["1", "2", "3"])
    return adata


@shared_parameters
def simulate_sorted_cells(n_donors: int = 5, n_genes: int = 2000, *, donor_sd: float = 0.2, rng: Seed = 0) -> AnnData:
    """Simulated counts of each of :func:`simulate_signature`'s cell types (``cell_type``), from each ``donor``.

    Parameters
    ----------
    n_donors
        The number of donors, each with one sample of each type.
    n_genes
        The number of genes, at least 1,000.
    donor_sd
        The standard deviation, on the natural log scale, of a gene around its cell type's level.
    rng
        {rng}
    """
    check_counts(n_donors=n_donors, n_genes=n_genes)
    check_numbers(donor_sd=donor_sd)
    level, lengths = _genes(n_genes)
    random = np.random.default_rng(rng)
    donor, kind = np.divmod(np.arange(n_donors * len(CELL_TYPES)), len(CELL_TYPES))
    abundance = np.tile(level, (len(kind), 1))
    abundance[:, _MARKERS] = simulate_signature().to_numpy().T[kind]
    abundance *= random.lognormal(0, donor_sd, abundance.shape)
    obs = pd.DataFrame(
        {"donor": [f"D{i + 1}" for i in donor], "cell_type": pd.Categorical.from_codes(kind, CELL_TYPES)},
        index=[f"simulated_{i + 1:03d}" for i in range(len(kind))],
    )
    return as_simulated(
        draw_counts(random, abundance * lengths, 0.01),
        obs,
        pd.DataFrame({"length": lengths}, index=gene_names(n_genes)),
    )


def _genes(n_genes: int) -> tuple[Array, Array]:
    """Levels and lengths, which are the same in every simulated cohort."""
    check_range("n_genes", n_genes, 1000)
    genes = np.random.default_rng(3)
    level = genes.lognormal(2.5, 1.7, n_genes)
    lengths = genes.integers(800, 6000, n_genes)
    level[_DISEASE.start : _MODULE.stop] = genes.lognormal(3.5, 0.8, _MODULE.stop - _DISEASE.start)
    return level, lengths
