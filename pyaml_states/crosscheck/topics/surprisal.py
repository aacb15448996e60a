"""How R repeats a surprisal analysis."""

from collections.abc import Iterator

import numpy as np

from r_shims import twins

from ..._clinical import obs
from ...tl._surprisal import SurprisalKeys
from ...tl._survival import stored_outcome
from .._twin import Comparison, Job, NoTwin, Part, twin_of
from .compare import STUDENTISED, group_tests, subject_codes
from .survival import FITTED

FAINT = 1e-3  # singular values below this share of the first lose digits in our Gram matrix


@twin_of("surprisal")
def surprisal(job: Job) -> Iterator[Comparison]:
    keys = SurprisalKeys(job.name)
    used = job.adata.varm[keys.name].notna().all(axis=1).to_numpy()
    placed = ~np.isnan(obs.numbers(job.adata, keys.fec))
    singular = job.call["singular_values"]
    clear = singular > FAINT * singular[0]
    reply = twins.run(
        "surprisal",
        linear=job.genes("linear", job.adata.var_names[used], placed) + job.params["pseudocount"],
        fitted=job.rows[placed],
        n_processes=job.params["n_processes"],
        n_singular=clear.sum(),
    )
    parts = {
        "amplitudes": Part(f"obsm/{keys.name}", rows=placed),
        "weights": Part(f"varm/{keys.name}", rows=used),
        "limits": Part(f"obsm/{keys.limits}", rows=placed),
        "calls": Part(f"obsm/{keys.barcode}", rows=placed),
        "energy": Part(f"obsm/{keys.fec_by_process}", rows=placed),
        "fec": Part("obs", keys.fec, placed),
        "divergence": Part("obs", keys.divergence, placed),
        "barcode": Part("obs", keys.barcode, placed),
        "n_active": Part("obs", keys.n_processes, placed),
        "noise": Part("noise"),
        "singular_values": Part("singular_values", rows=clear),
        "table": Part("table", ["singular_value", "n_up", "n_down"]),
    }
    yield Comparison(reply, parts, 1e-6)


@twin_of("fec_tests")
def fec_tests(job: Job) -> Iterator[Comparison]:
    adata = job.adata
    params = job.params
    if "surprisal" not in params:
        raise NoTwin("it does not record its subjects; run it again")
    keys = SurprisalKeys(params["surprisal"])
    size = np.abs(obs.numbers(adata, keys.fec))
    known = ~np.isnan(size)
    test = job.call["table"]["test"]

    def fields(tests: list[str], estimate: str, *others: str) -> dict[str, Part]:
        rows = test.isin(tests).to_numpy()
        return {estimate: Part("table", "estimate", rows)} | {name: Part("table", name, rows) for name in others}

    if "groupby" in params:
        yield Comparison(
            group_tests(job, size[:, None], known, ranks=False),
            fields(["ANOVA", "Tukey"], "difference", "p_value", "n"),
            STUDENTISED,
        )
    if "Spearman" in set(test):
        count = obs.numbers(adata, keys.n_processes)[known]
        reply = twins.run("subject_correlation", x=size[known], y=count, subject=subject_codes(job, known))
        yield Comparison(reply, fields(["Spearman"], "r", "p_value", "n"))
    if "outcome" in params:
        followed = stored_outcome(adata, params["outcome"])
        reply = twins.run("ratio_per_sd", "survival", x=size[followed.rows], **followed.for_r)
        # R has no correction for few clusters.
        compared = ["n", "p_value"] if followed.cluster is None else ["n"]
        yield Comparison(reply, fields(["Cox"], "hr", *compared), FITTED)
