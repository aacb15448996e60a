"""The disease axis of a time series, in simulated mice that age as much as they sicken."""

from functools import partial

from numpy.random import Generator

import pyaml_states as aml

from ..harness import Check
from ._mice import AXIS, Genome, mouse_study


def progresses(linear: bool, rng: Generator, planted: bool) -> bool:
    adata = mouse_study(Genome.draw(rng), rng, linear=linear, ill=planted)
    aml.tl.state_space(adata, **AXIS, rng=rng)
    return adata.uns["state_space"]["table"]["separated"].item()


def progresses_unshortened(rng: Generator, _planted: bool) -> bool:
    """Both groups are followed equally long, so that neither has more visits in which to rise by chance."""
    adata = mouse_study(Genome.draw(rng), rng, n=14, ill=False)
    adata = adata[adata.obs["group"] == "control"].copy()
    adata.obs["group"] = adata.obs["mouse"].isin(adata.obs["mouse"].unique()[:7]).map({True: "a", False: "control"})
    aml.tl.state_space(adata, **AXIS, rng=rng)
    return adata.uns["state_space"]["table"]["separated"].item()


check = partial(Check, "state_space", "progression", kind="verdict", quick=1)
CHECKS = [
    *(
        check(
            f"Simulated: 7 v 7 mice, ageing {name}",
            partial(progresses, linear),
            effect="a disease as strong as ageing",
            runs=100,
            planted_runs=25,
        )
        for name, linear in {"linearly": True, "not linearly": False}.items()
    ),
    check("Simulated: 7 v 7 mice, all followed to the end", progresses_unshortened, runs=200),
]
