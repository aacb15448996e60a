from functools import partial

import numpy as np
import pandas as pd

from ... import datasets, pl, tl
from ..._clinical import obs
from ..._core.labels import original
from ..._core.types import Array
from ...tl._networks import MAX_COHORT
from ...tl._shared import one_per_subject
from ..findings import N_PERM, calibrated
from ..step import Analysis, Figure, Finding, Section, SkipStep, Step, Table

MIN_GROUP = 5
MAX_GROUPS = 8


def measure(analysis: Analysis) -> Section:
    adata, options = analysis.adata, analysis.options
    genes, default = analysis.network_genes, datasets.bullinger_genes()
    if genes is None and analysis.count_measured(default, aliases=True) < len(default) / 2:
        raise SkipStep("Under half of the default genes, Bullinger's predictor, are measured. Pass --network-genes.")
    if not 3 <= adata.n_obs <= MAX_COHORT:
        raise SkipStep(f"This step takes 3 to {MAX_COHORT:,} samples.")
    name = analysis.free("ccc", ends=("_degree_only",))
    tl.sample_ccc(adata, genes, layer=options.layer, key_added=name)
    r = adata.obs[name].corr(adata.obs[f"{name}_degree_only"])
    section = Section(
        blocks=[
            "CCC measures how like a tree a gene network is. Across these samples it correlates at "
            f"r = {r:.3f} with the CCC that the genes’ total link weights alone imply; near 1, it says "
            "little about the wiring.",
            Figure("Each sample’s CCC.", partial(pl.distribution, adata, name, options.group), (7.5, 3.2)),
        ]
    )
    if options.time and not options.competing:  # its curves would overstate the event
        section.findings.append(_survival_finding(analysis, name))
    if options.group:
        _compare_groups(analysis, options.group, section)
    return section


def _survival_finding(analysis: Analysis, name: str) -> Finding:
    adata = analysis.adata
    arguments = {**analysis.outcome, "mask_obs": analysis.patients, "engine": analysis.options.engine}
    row = tl.logrank(adata, name, **arguments, strata=analysis.options.batch, key_added="ccc_logrank").iloc[0]
    halves = "Samples with more and less hierarchical gene networks"
    return Finding(
        f"{halves} differ in {analysis.endpoint}.",
        p_value=calibrated(row),
        otherwise=f"{halves} do not clearly differ in {analysis.endpoint}.",
        n=row["n"],
        n_events=row["n_events"],
        values=adata.obs[name].where(analysis.patients),
        survival=True,
        allowed_for=analysis.columns(analysis.options.batch),
    )


def _in_one_group(analysis: Analysis, groupby: str) -> Array:
    """The test takes groups of different patients, so one with samples in several groups counts in none."""
    groups = obs.factor(analysis.adata, groupby)
    rows = np.asarray(groups.notna())
    patients = obs.subjects(analysis.adata, None, rows)[1]
    if patients is not None:
        rows[rows.copy()] = pd.Series(groups.codes[rows]).groupby(patients).transform("nunique") == 1
    return rows


def _compare_groups(analysis: Analysis, groupby: str, section: Section) -> None:
    adata = analysis.adata
    groups = obs.factor(adata, groupby, keep=one_per_subject(adata, None, _in_one_group(analysis, groupby)))
    large = [level for level, n in groups.value_counts().items() if n >= MIN_GROUP]
    if not 2 <= len(large) <= MAX_GROUPS:
        return
    rows = np.asarray(groups.isin(large))
    table = tl.group_ccc(
        adata, analysis.network_genes, groupby, n_null=20, n_perm=N_PERM, layer=analysis.options.layer, mask_obs=rows
    )
    top = table["ccc_norm"].idxmax()
    section.findings.append(
        Finding(
            f"The gene network’s hierarchy differs with {original(groupby)}, and is highest in {top}.",
            p_value=table["p_value"].iloc[0],
            otherwise=f"The gene network’s hierarchy does not clearly differ with {original(groupby)}.",
            n=table["n"].sum(),
            groupby=groupby,
        )
    )
    tree = f"The tree of the network in {top}, from all its samples."
    section.blocks += [
        Figure("Each group’s network against random ones.", partial(pl.group_ccc, adata), (7.5, 3)),
        Table("CCC by group", table[["ccc", "ccc_degree_only", "ccc_norm", "z", "n"]], folded=True),
        Figure(tree, partial(pl.dendrogram, adata, top), (7.5, 3), folded=True),
    ]


_TERMS = (
    ("CCC", "CCC", "Cophenetic correlation: how like a tree a gene network is, up to 1."),
)  # fmt: skip
STEP = Step("Network hierarchy", measure, "Genes and networks", 50, words={"ccc": "CCC"}, terms=_TERMS)
