"""How R repeats the network hierarchies."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy.spatial.distance import squareform

from r_shims import twins

from ..._clinical import obs
from ...methods.networks import hierarchy
from .._twin import Comparison, Job, NoTwin, Part, same_names, twin_of

N_SAMPLES = 25
# How many shuffled links R gets for a group: by default, and in a full check.
QUICK_LINKS = 2_000_000
MAX_LINKS = 100_000_000


@twin_of("sample_ccc", given=("tissues",))
def sample_ccc(job: Job) -> Iterator[Comparison]:
    values = job.genes("log", job.params["genes"], job.rows, aliases=True)
    rows = job.pick(job.adata.obs[job.name].notna(), N_SAMPLES)
    against_tissues = "tissues" in job.call
    reply = twins.run(
        "sample_ccc",
        values=values[rows[job.rows]],
        others=job.call["tissues"].to_numpy().T if against_tissues else values,
        equation=job.params["equation"],
    )
    parts = {"ccc": Part("obs", job.name, rows), "degree_only": Part("obs", f"{job.name}_degree_only", rows)}
    # Eq. 3's weights span so many orders of magnitude that the pseudoinverse loses digits.
    yield Comparison(reply, parts, 1e-5 if against_tissues else 1e-9)


@twin_of("group_ccc")
def group_ccc(job: Job) -> Iterator[Comparison]:
    """R gets the same random draws, replayed from the seed."""
    params = job.params
    if isinstance(params["rng"], str) or "ci_low" not in job.call["table"]:
        raise NoTwin("its random draws cannot be replayed; run it again with a number for rng")
    values = job.genes("log", params["genes"], job.rows, aliases=True)
    groups = obs.factor(job.adata, params["groupby"], keep=job.rows).codes[job.rows]
    n_links = values.shape[1] * (values.shape[1] - 1) // 2
    with_null = n_links * params["n_null"] * params["n_draws"] <= (MAX_LINKS if job.full else QUICK_LINKS)
    rng = np.random.default_rng(params["rng"])
    for group in range(groups.max() + 1):
        own = values[groups == group]
        draws = _replay(own.shape, params, rng, with_null=with_null)
        reply = twins.run("group_ccc", values=own, **draws)
        yield same_names(reply, rows=[group])
    if "pairs" in job.call:
        yield same_names(twins.run("pair_differences", values=job.call["table"]["ccc_norm"]), "pairs")
    if not with_null:
        raise NoTwin(f"R is too slow for the shuffles behind ccc_norm{'' if job.full else ', except in a full check'}")


def _replay(
    shape: tuple[int, ...], params: Mapping[str, Any], rng: np.random.Generator, *, with_null: bool
) -> dict[str, Any]:
    """A column per draw: its patients, and its shuffles of the links, both counted from 1."""
    n_patients, n_genes = shape
    numbered = squareform(np.arange(1.0, n_genes * (n_genes - 1) // 2 + 1))
    patients = []
    orders = []
    for _ in range(params["n_draws"]):
        patients.append(1 + rng.choice(n_patients, params["n_samples"], replace=False))
        shuffles = [hierarchy.shuffled(numbered, rng) for _ in range(params["n_null"])]
        if with_null:
            orders.append(np.concatenate([squareform(links, checks=False) for links in shuffles]))
    return {"patients": np.column_stack(patients), "orders": np.column_stack(orders) if orders else None}
