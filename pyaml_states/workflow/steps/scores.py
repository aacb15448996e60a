from functools import partial
from typing import Any, cast

import numpy as np
import pandas as pd
from anndata import AnnData

from ... import datasets, pl, tl
from ..._core import store
from ...datasets import TITLES, ScoreName
from ...io import read_weights
from ...reference import MIN_SAMPLES
from ...tl._survival import used_hemlin9
from ..step import Analysis, Figure, Finding, Section, SkipStep, Step, Table
from ..wording import count, listed


def score(analysis: Analysis) -> Section:
    adata = analysis.adata
    options = analysis.options
    wanted: dict[str, Any] = {name: name for name in TITLES if _possible(analysis, name)}
    if options.weights is not None:
        wanted = {"score": _own_weights(options.weights, options.decimal), **wanted}
    if not wanted:
        raise SkipStep(
            "LSCA needs HemLin9 fractions, and the gene scores need their human genes on a known scale (--scale). Or "
            "pass your own --weights."
        )
    rows = {}
    for name, weights in wanted.items():
        column = analysis.free(name)
        title = TITLES.get(name, "risk")
        tl.score(adata, weights, layer=options.layer, key_added=column, mask_obs=analysis.patients)
        if name != "linclass7":
            analysis.markers[column] = title
        call = adata.uns[column]
        rows[title] = {
            "median": call["cutoff"],
            "lowest": adata.obs[column].min(),
            "highest": adata.obs[column].max(),
            "terms used": f"{len(call['weights'])} of {call['n_weights']}",
            "unreliable": _n_unreliable(adata, column),
        }
    meaning = (
        "A higher score means a worse expected outcome. The groups are halves of this cohort, not clinical "
        "categories. Each sample’s scores are in the table of samples."
    )
    if "linclass7" in wanted:
        meaning += " LinClass-7 is no risk score: high is primitive, and low is mature."
    section = Section(blocks=[meaning, Table("Scores", pd.DataFrame.from_dict(rows, orient="index"))])
    if analysis.markers:
        _add_main_score(analysis, section, *next(iter(analysis.markers.items())))
    return section


def _n_unreliable(adata: AnnData, column: str) -> int:
    reliable = np.asarray(adata.obs.get(f"{column}_reliable", True), dtype=bool)
    return int((adata.obs[column].notna() & ~reliable).sum())


def _add_main_score(analysis: Analysis, section: Section, column: str, title: str) -> None:
    adata = analysis.adata
    groups = adata.obs[f"{column}_group"].value_counts()
    scores = f"{listed(analysis.markers.values())} score{'s' * (len(analysis.markers) > 1)}"
    text = f"Each card has the sample’s {scores}, and its place in this cohort."
    details = []
    if groups.sum() < MIN_SAMPLES:
        text = f"Each card has the sample’s {scores}."
        details.append(
            f"With under {MIN_SAMPLES} samples, a split at their median says nothing about risk: place them in a "
            "larger cohort with pyaml-states predict."
        )
    if n_unreliable := _n_unreliable(adata, column):
        details.append(f"The {title} score is unreliable in {count(n_unreliable, 'sample')}, as the fractions are.")
    if not analysis.patients.all():
        details.append(f"The {(~analysis.patients).sum()} controls are not scored.")
    section.findings.append(Finding(text, n=int(adata.obs[column].count()), detail=" ".join(details)))
    if analysis.options.signature is not None and "fractions" in adata.obsm:
        by_half = partial(pl.fractions_by_group, adata, f"{column}_group")
        section.blocks.append(Figure(f"Fractions in the two {title} halves.", by_half))
    elif np.any(adata.obs.get("composition_reliable", False)) and groups.sum() >= MIN_SAMPLES:
        by_half = partial(pl.maturity, adata, f"{column}_group")
        section.blocks.append(Figure(f"The two {title} halves on the maturity axis.", by_half, folded=True))


def _possible(analysis: Analysis, name: str) -> bool:
    if name == "lsca":
        call = store.results(analysis.adata).get("deconvolve")
        return call is not None and used_hemlin9(call)
    record = analysis.record
    if not analysis.human or record.scale == "log":
        return False
    per_million_reads = record.scale == "counts" or (record.unit == "cpm" and record.scale != "log2")
    if name == "linclass7" and not per_million_reads:
        return False
    genes = datasets.score_weights(cast("ScoreName", name)).index.tolist()
    return analysis.count_measured(genes, aliases=True) >= 0.8 * len(genes)


def _own_weights(given: Any, decimal: str | None) -> pd.Series | pd.DataFrame:
    return given if isinstance(given, pd.Series | pd.DataFrame) else read_weights(given, decimal)


STEP = Step("Risk scores", score, "Outcome", 90)
