"""Mutual information and gene selection."""

import numpy as np
from sklearn.feature_selection import mutual_info_classif

import pyaml_states as aml
from pyaml_states.methods.transition.information import mutual_information
from tests.helpers import matrix

from .timing import compare, seconds


def beat_aml_sized() -> tuple[np.ndarray, np.ndarray]:
    """Simulated log expression, 21 controls and 476 patients, that separates only after most genes are dropped."""
    rng, ill = np.random.default_rng(0), np.arange(497) >= 21
    values = rng.normal(size=(497, 54_480)) + rng.normal(size=(497, 30)) @ rng.normal(0, 0.25, (30, 54_480))
    values[:, :1500] += np.outer(ill * rng.normal(1, 0.15, 497), rng.normal(0, 1, 1500))
    return np.maximum(values + rng.uniform(-1, 6, 54_480), 0), ill


def main() -> None:
    values, ill = beat_aml_sized()
    ours = seconds(lambda: mutual_information(values, np.flatnonzero(ill), np.flatnonzero(~ill)))
    peer = seconds(lambda: mutual_info_classif(values[:, :2724], ill, n_neighbors=5), 1) * 20
    compare("mutual information, 497 × 54,480", ours, "mutual_info_classif (a 20th of the genes, × 20)", peer)
    adata = matrix(values, "log2p1", ill=ill)
    ours = seconds(lambda: aml.tl.state_space(adata, "ill", control=False, select="mi"), 1)
    svd = seconds(lambda: np.linalg.svd(values, full_matrices=False), 1)
    compare(
        f"selection with cross-validation ({adata.var['state_selected'].sum()} genes kept)",
        ours,
        "10 SVDs",
        10 * svd,
    )
