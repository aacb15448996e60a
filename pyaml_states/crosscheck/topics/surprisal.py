"""How R repeats a surprisal analysis."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from r_shims import twins

from ..._clinical import obs
from ..._core.types import Array
from ...methods.compare.textbook import SPEARMAN_EXACT_UP_TO
from ...tl._surprisal import SurprisalKeys
from ...tl._survival import ROBUST_WALD, stored_outcome
from .._twin import Comparison, Job, NoTwin, Part, twin_of
from .compare import PARTLY_PAIRED, STUDENTISED, TEXTBOOK, group_tests, subject_codes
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
    table = job.call["table"]
    is_cox = table["test"].str.startswith("Cox").to_numpy(bool)
    is_spearman = (table["test"] == "Spearman").to_numpy(bool)

    def fields(rows: Array, estimate: str, textbook: Any) -> dict[str, Part]:
        parts = {name: Part("table", name, rows) for name in ("p_value_textbook", "n")}
        return parts | {estimate: Part("table", "estimate", rows), "p_value": Part("table", "p_value", rows, textbook)}

    is_named = "p_value_textbook" in table  # earlier releases do not say where they departed from the textbook
    if "groupby" in params:
        rows = ~is_cox & ~is_spearman
        parts = fields(rows, "difference", table["test"][rows].isin(TEXTBOOK).to_numpy() & is_named)
        # R's paired tests drop the patients who have one visit.
        is_whole = ~table["test"][rows].str.contains(PARTLY_PAIRED).to_numpy(bool)
        parts |= {name: replace(parts[name], among=is_whole) for name in ("difference", "n")}
        yield Comparison(group_tests(job, pd.DataFrame({"fec": size}), known, ranks=False), parts, *STUDENTISED)
    if is_spearman.any():
        count = obs.numbers(adata, keys.n_processes)[known]
        subject = subject_codes(job, known)
        exact = is_named and subject.max() < SPEARMAN_EXACT_UP_TO
        reply = twins.run("subject_correlation", x=size[known], y=count, subject=subject, exact=exact)
        yield Comparison(reply, fields(is_spearman, "r", None))
    if "outcome" in params:
        followed = stored_outcome(adata, params["outcome"])
        reply = twins.run("ratio_per_sd", "survival", x=size[followed.rows], **followed.for_r)
        is_wald = followed.cluster is None or table["test"][is_cox].iloc[0].endswith(ROBUST_WALD)
        yield Comparison(reply, fields(is_cox, "hr", np.array([is_wald])), FITTED)
