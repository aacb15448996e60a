"""The sample checks, the subtype and the drug response, together."""

import numpy as np

import pyaml_states as aml
from pyaml_states.datasets._diagnosis_model import diagnosis_model
from pyaml_states.pp._gene_facts import human_genes
from tests.helpers import matrix

from .timing import layouts, seconds


def main() -> None:
    """Simulated counts around a typical AML, under real genes' names. The scale is not declared."""
    rng = np.random.default_rng(0)
    own, figures = diagnosis_model()
    others = sorted(human_genes().symbols - set(own))[: 20_000 - len(own)]
    levels = np.concatenate([figures.baseline.typical, rng.uniform(0, 6, len(others))])
    counts = rng.poisson(30 * (2**levels - 1) * rng.lognormal(0, 0.5, (1000, len(levels)))).astype(float)

    def all_three(values: np.ndarray) -> None:
        adata = matrix(values, genes=[*own, *others])
        aml.tl.check_samples(adata)
        aml.tl.subtype(adata)
        aml.tl.drug_response(adata)

    for name, values in {**layouts(counts), "one sample": counts[:1]}.items():
        print(f"All three, {len(values):,} × 20,000, {name}: {seconds(lambda values=values: all_three(values)):.3g} s")
