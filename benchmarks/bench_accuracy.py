"""Error rates and recovery against known truth: the figures on the manual's page on accuracy."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from anndata import AnnData

import pyaml_states as aml
from tests.helpers import samples

X = {"x": "x", "disease_side": "high"}
TYPES = ["HSC", "MPP", "CMP", "GMP", "MEP", "Mono"]


def barrier(x: np.ndarray) -> float:
    adata = samples(x=x)
    aml.tl.critical_points(adata, **X, n_boot=0)
    return adata.uns["critical_points"]["points"][1]


def landscapes() -> None:
    found = np.array([barrier(aml.datasets.simulate_states(rng=seed).obs["x"].to_numpy()) for seed in range(200)])
    print(f"c2 within 0.05, of 200 runs: {np.mean(np.abs(found - 0.42) < 0.05):.1%}")


def mice() -> None:
    def analyse(adata: object) -> pd.DataFrame:
        aml.tl.state_space(adata, "group", control="control", subject="mouse")
        aml.tl.fit_dynamics(adata, subject="mouse", timepoint="month")
        aml.tl.time_to_leukemia(adata)
        return adata.obs

    rows = []
    for seed in range(5):
        counts = aml.datasets.simulate_mice(rng=seed)
        variants = {name: aml.pp.normalize(counts, method=name, copy=True) for name in ("tmm", "upper_quartile")}
        variants["half the visits"] = counts[counts.obs["month"] % 2 == 0].copy()
        base = analyse(counts)
        for name, adata in variants.items():
            other = analyse(adata)
            waiting = base["time_to_leukemia"][other.index].loc[lambda t: t > 1]
            rows.append(
                (
                    name,
                    base["state_x"].corr(base["true_x"]),
                    other["state_x"].corr(base["state_x"]),
                    (other["time_to_leukemia"] / waiting - 1).abs().median(),
                )
            )
    print(
        pd.DataFrame(rows, columns=["change", "r with truth", "r of the axes", "median change in time"])
        .groupby("change")
        .agg(["mean", "max"])
        .round(4)
    )


def modules() -> None:
    best = [
        aml.tl.dnm(aml.datasets.simulate_modules(rng=seed), "group", control="A", n_perm=0).iloc[0]
        for seed in range(500)
    ]
    planted = {f"SIMULATED_{i + 1}" for i in range(8)}
    print(
        "planted module found, of 500: "
        f"{np.mean([row['group'] == 'C' and set(row['members']) == planted for row in best]):.1%}"
    )


def known_mixtures() -> Iterator[tuple[AnnData, np.ndarray, dict[float, AnnData]]]:
    """For each donor: the sorted cells, which of them are other donors', and this one's mixtures by a platform's SD."""
    cells = aml.datasets.corces2016()
    cells = cells[cells.obs["cell_type"].isin(TYPES)].copy()
    for seed, donor in enumerate(cells.obs["donor"].unique()):
        training = (cells.obs["donor"] != donor).to_numpy()
        bulks = {}
        for platform in (0, 0.8):
            bulk = aml.tl.pseudobulk_mixtures(cells, "cell_type", mask_obs=~training, rng=seed)
            bulk.X *= np.random.default_rng(seed).lognormal(0, platform, bulk.n_vars)
            aml.pp.set_scale(bulk, "linear", unit="cpm")
            bulks[platform] = bulk
        yield cells, training, bulks


def deconvolution() -> None:
    errors = []
    for cells, training, bulks in known_mixtures():
        signature = aml.tl.build_signature(cells, "cell_type", max_q=0.2, mask_obs=training)
        for platform, bulk in bulks.items():
            for corrected in (False, True):
                aml.tl.deconvolve(bulk, signature, batch_correction=corrected)
                errors.append(
                    (platform, corrected, (bulk.obsm["fractions"] - bulk.obsm["true_fractions"]).abs().mean(axis=None))
                )
    print(
        pd.DataFrame(errors, columns=["platform SD", "corrected", "mae"])
        .pivot_table("mae", "platform SD", "corrected")
        .round(3)
    )


def frozen_gsva() -> None:
    cohort, sets = aml.datasets.corces2016(), aml.datasets.hallmark()
    for kcdf in ("gaussian", "poisson"):
        aml.tl.gsva(cohort, sets, kcdf=kcdf)
        again = aml.Reference.from_adata(cohort, private=True).apply(aml.datasets.corces2016(), copy=True)
        error = (again.obsm["gsva"] - cohort.obsm["gsva"]).abs().to_numpy()
        print(
            f"a private reference's {kcdf} GSVA on its own counts: {np.mean(error < 1e-8):.1%} within 1e-8, at most "
            f"{error.max():.1g}"
        )


def main() -> None:
    pd.set_option("display.width", 160, "display.max_columns", 20)
    for part in (frozen_gsva, deconvolution, landscapes, mice, modules):
        part()
