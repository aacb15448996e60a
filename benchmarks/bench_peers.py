"""The headline figures: each tool beside the fastest other package, and how closely their results agree.

Inputs are simulated. ``SEED=2`` draws others.
"""

import os
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from anndata import AnnData

import pyaml_states as aml
from tests.helpers import TE, matrix, plain_r, samples

from . import peers
from .timing import compare, layouts, peak_bytes, r_seconds, seconds

SEED = int(os.environ.get("SEED", "1"))
N_CALLS = 100  # of a small call, which is too short to time alone
N_IOBRX = 50  # its solver takes each sample on its own, so its time is scaled up from these


def patients(rng: np.random.Generator, n: int = 400) -> AnnData:
    """Five measurements, two factors, and survival in days."""
    x = rng.normal(size=(n, 5))
    death = rng.exponential(900 * np.exp(-0.4 * x[:, 0]))
    last_seen = rng.uniform(0, 3000, n)
    return samples(
        **dict(zip("abcde", x.T, strict=True)),
        sex=rng.choice(["female", "male"], n),
        risk=rng.choice(["adverse", "favorable", "intermediate"], n),
        time=np.ceil(np.minimum(death, last_seen)),
        event=(death < last_seen).astype(int),
    )


def per_call(work: Callable[[], object]) -> float:
    return seconds(lambda: [work() for _ in range(N_CALLS)], 5) / N_CALLS


def per_r_call(code: str, adata: AnnData) -> float:
    loop = f"system.time(for (i in 1:{N_CALLS}) {code})[1:2]"
    return plain_r(f"library(survival); min(replicate(5, sum({loop})))", d=adata.obs).iloc[0, 0] / N_CALLS


def largest_gap(ours: object, theirs: object) -> None:
    print(f"  results differ by at most {np.abs(np.asarray(ours) - np.asarray(theirs)).max():.1g}")


def cox(rng: np.random.Generator) -> None:
    adata = patients(rng)
    for kind, names in {"five numbers": list("abcde"), "two numbers, two factors": ["a", "b", "sex", "risk"]}.items():
        call = partial(aml.tl.cox, adata, names, **TE)
        formula = "Surv(time, event) ~ " + " + ".join(names)
        ours = per_call(call)
        what = f"cox, 400 patients, {kind}"
        compare(what, ours, "summary(coxph())", per_r_call(f"summary(coxph({formula}, d))", adata))
        columns = {name: np.array(values.tolist()) for name, values in adata.obs.items()}
        peer = peers.run("survival", "cox", formula=formula, **columns)
        compare(what, ours, peer["name"], peer["seconds"])
        largest_gap(call(baseline={"risk": "adverse"} if "risk" in names else None)["coef"], peer["coef"])
    cohorts = [patients(rng) for _ in range(N_CALLS)]
    first = seconds(lambda: [aml.tl.cox(own, list("abcde"), **TE) for own in cohorts], 1) / N_CALLS
    print(f"cox, five numbers, each call on a table that it has not seen: {first:.3g} s")


def logrank(rng: np.random.Generator) -> None:
    adata = patients(rng)
    ours = per_call(partial(aml.tl.logrank, adata, "sex", **TE))
    test = "survdiff(Surv(time, event) ~ sex, d)"
    compare("logrank, 400 patients", ours, "survdiff", per_r_call(test, adata))
    same_results = f"list({test}, summary(survfit(Surv(time, event) ~ sex, d)), coxph(Surv(time, event) ~ sex, d))"
    compare("logrank, 400 patients", ours, "with its curves and hazard ratio", per_r_call(same_results, adata))


def cox_screen(rng: np.random.Generator) -> None:
    adata = patients(rng, 417)
    adata.obsm["sets"] = x = pd.DataFrame(rng.normal(size=(417, 3400)), adata.obs_names).add_prefix("set")
    ours = seconds(lambda: aml.tl.cox_screen(adata, **TE, use="sets"), 5)
    setup = "library(survival); x <- as.matrix(x); y <- Surv(d$time, d$event)"
    loop = r_seconds(setup, "for (j in seq(ncol(x))) coxph(y ~ x[, j])", x=x, d=adata.obs)
    compare("cox_screen, 417 × 3,400", ours, "a loop of coxph", loop)


def gene_sets(rng: np.random.Generator) -> None:
    values = np.log2(1 + rng.lognormal(2, 2, 15_000) * rng.lognormal(0, 0.7, (100, 15_000)))
    members = rng.random((450, 15_000)) < rng.integers(20, 200, (450, 1)) / 15_000
    genes = np.array([f"g{i}" for i in range(15_000)])
    sets = {f"set{i}": genes[row].tolist() for i, row in enumerate(members)}
    for tool, package in ((aml.tl.ssgsea, "iobrx"), (aml.tl.gsva, "decoupler")):
        peer = peers.run(package, tool.__name__, values=values, members=members)
        for layout, stored in layouts(values).items():
            what = f"{tool.__name__}, 100 × 15,000 stored {layout}, 450 sets"
            adata = matrix(stored, "log2p1", genes.tolist())
            compare(what, seconds(partial(tool, adata, sets), 5), peer["name"], peer["seconds"])
            unknown = seconds(lambda: tool(matrix(stored), sets), 5)  # noqa: B023
            compare(f"{what}, inferring the scale", unknown, peer["name"], peer["seconds"])
        largest_gap(adata.obsm[tool.__name__], peer["scores"])


def surprisal(rng: np.random.Generator) -> None:
    log = rng.normal(3, 1.5, (54_480, 1)) + rng.normal(0, 0.15, (54_480, 15)) @ rng.normal(size=(15, 497))
    log += rng.normal(0, 0.3, log.shape)
    peer = seconds(partial(np.linalg.svd, log, full_matrices=False), 2)  # its faster shape
    for layout, stored in layouts(np.exp(log.T)).items():
        frame = pd.DataFrame(stored.T, [f"g{i}" for i in range(54_480)], [f"s{i}" for i in range(497)], copy=False)
        ours = seconds(lambda frame=frame: aml.tl.surprisal(AnnData(frame.T), n_processes=12))
        compare(f"surprisal, a frame of 54,480 genes × 497 stored {layout}", ours, "NumPy's thin SVD", peer)
    memory = peak_bytes(lambda: aml.tl.surprisal(AnnData(frame.T), n_processes=12))
    print(f"  memory beyond the input: {memory / log.nbytes:.2f} × the matrix")


def cibersort(rng: np.random.Generator) -> None:
    """Mixtures as noisy as real ones. We find the signature's genes among 20,000, and iobrx is given only those."""
    wide = pd.DataFrame(rng.lognormal(4, 1, (547, 1)) * rng.lognormal(0, 1.2, (547, 22))).rename(index="m{}".format)
    for name, signature in {"HemLin9": aml.datasets.hemlin9(), "547 genes × 22 types": wide}.items():
        n, n_types = signature.shape
        values = rng.lognormal(4, 1.5, (200, 20_000))
        values[:, :n] = rng.dirichlet(np.full(n_types, 0.5), 200) @ signature.to_numpy().T
        values[:, :n] *= rng.lognormal(0, 1, (200, n))
        genes = [*signature.index, *(f"g{i}" for i in range(20_000 - n))]
        peer = peers.run("iobrx", "cibersort", mixtures=values[:N_IOBRX, :n], signature=signature.to_numpy())
        ours = seconds(lambda: aml.tl.deconvolve(matrix(values, genes=genes), signature))  # noqa: B023
        compare(f"deconvolve, 200 × 20,000, {name}", ours, peer["name"], peer["seconds"] * 200 / N_IOBRX)
        found = aml.tl.deconvolve(matrix(values, genes=genes), signature, copy=True).obsm["fractions"]
        gaps = np.abs(found.to_numpy()[:N_IOBRX] - peer["fractions"]).max(axis=1)
        print(f"  a sample's fractions differ by at most {np.median(gaps):.1g} in the median, and {gaps.max():.1g}")


def main() -> None:
    for part in (cox, logrank, cox_screen, gene_sets, surprisal, cibersort):
        part(np.random.default_rng(SEED))
