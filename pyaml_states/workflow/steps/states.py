from functools import partial

import numpy as np
import pandas as pd

from ... import pl, tl
from ..._clinical import obs
from ..._core import store
from ..._core.errors import InputError, warn
from ..._core.labels import original
from ...tl._transition import MIN_SAMPLES, group_names, lacks_separation
from ..step import Analysis, Figure, Finding, Section, SkipStep, Step, Table
from ..wording import listed

MAX_NAMED = 3


def find_axis(analysis: Analysis) -> Section:
    adata = analysis.adata
    options = analysis.options
    if options.state is not None:
        raise SkipStep("--state gives the coordinate.")
    if options.group is None or options.control is None:
        raise SkipStep("Pass --group, --control and --healthy, to name the healthy samples.")
    levels = obs.factor(adata, options.group).categories
    if options.timepoint and options.disease is None and len(levels) > 2:
        raise InputError(
            f"{options.group} has the arms {listed(levels)}. Name the untreated one with --disease, so that it is not "
            "pooled with treated ones."
        )
    tl.state_space(
        adata,
        options.group,
        control=options.control,
        disease=options.disease,
        timepoint=options.timepoint,
        component=None if options.component in (None, "best") else int(options.component),
        combine=None if options.component is None else False,
        subject=options.subject,
        layer=options.layer,
    )
    call = adata.uns["state_space"]
    row = call["table"].iloc[0]
    control, disease = group_names(adata, call["params"])
    describe = _progression_finding if "timepoint" in call["params"] else _axis_finding
    analysis.axis = describe(row, control, disease, options.group)
    placing = "The axis was chosen on these samples, so it parts them better than it would part new ones."
    if row["n_components"] > 1:
        placing = "Each sample is placed as a new one would be, by an axis that was fitted without it."
    caption = f"The state space: {control} averages 0, and {disease} lies upwards. {placing}"
    section = Section(
        [analysis.axis],
        [Figure(caption, partial(pl.state_space, adata, subject=options.subject, timepoint=options.timepoint))],
    )
    if options.marker:
        _compare_with_marker(analysis, section, options.marker)
    if not options.timepoint and row["n"] >= MIN_SAMPLES and not lacks_separation(call):
        tl.critical_points(adata)
        points = adata.uns["critical_points"]
        describe_points(analysis, section)
        section.findings.append(_barrier_finding(analysis, points["evidence"].iloc[0]))
    return section


def _axis_finding(row: pd.Series, control: str, disease: str, groupby: str) -> Finding:
    axis = f"Principal component {row['component']}"
    if row["n_components"] > 1:
        axis = f"A combination of {row['n_components']} principal components"
    otherwise = f"No axis of expression clearly separates {control} from {disease}."
    if row["separation"] == "untested":
        otherwise = f"There are too few subjects to tell whether an axis separates {control} from {disease}."
    return Finding(
        f"{axis}, with {row['variance_share']:.0%} of the variance, runs from {control} to {disease}.",
        p_value=row["p_value"],
        otherwise=otherwise,
        n=row["n"],
        detail="" if np.isnan(row["p_value"]) else f"The cross-validated AUC is {row['cv_auc']:.2f}; 0.5 is chance.",
        groupby=groupby,
        claim="axis",
        column="state_x",
    )


def _progression_finding(row: pd.Series, control: str, disease: str, groupby: str) -> Finding:
    axis = "an axis of expression" if row["axis"] == "progression" else f"principal component {row['component']}"
    otherwise = f"The subjects of {disease} do not clearly progress away from {control} of the same age."
    if row["separation"] == "untested":
        otherwise = f"There are too few subjects to tell whether those of {disease} progress away from {control}."
    return Finding(
        f"The subjects of {disease} progress away from {control} of the same age, along {axis} with "
        f"{row['variance_share']:.0%} of the variance.",
        p_value=row["p_value"],
        otherwise=otherwise,
        n=row["n"],
        detail=f"One of them rises further on it than a control in {row['cv_auc']:.0%} of pairs; 50% is chance.",
        groupby=groupby,
        claim="axis",
        column="state_x",
    )


def _compare_with_marker(analysis: Analysis, section: Section, marker: str) -> None:
    adata = analysis.adata
    both = pd.DataFrame({"axis": adata.obs["state_x"], "marker": obs.numbers(adata, marker)}).dropna()
    if both.nunique().min() < 2:
        warn(f"--marker {marker!r} does not vary among the samples on the axis, so it is not shown.")
        return
    rho = both.corr("spearman").iloc[0, 1]
    section.findings.append(
        Finding(
            f"The axis has a rank correlation of {rho:.2f} with {original(marker)}, which was not used to find it.",
            n=len(both),
            given=analysis.axis,
        )
    )
    section.blocks.append(Figure(f"{original(marker)} against the disease axis.", partial(pl.marker, adata, marker)))


def _barrier_finding(analysis: Analysis, evidence: pd.Series) -> Finding:
    if evidence["barrier"] == "not testable":
        return Finding(
            "Whether a barrier lies between the two ends cannot be tested in this design: no group has enough samples "
            "at both, and a gap between groups that were recruited apart is no evidence.",
            given=analysis.axis,
        )
    return Finding(
        f"A barrier is supported: the samples of {evidence['group']} gather at both ends, and are rarer between.",
        p_value=evidence["p_value"],
        otherwise="A barrier is not supported: within the groups, samples are not clearly rarer between the two ends.",
        n=evidence["n"],
        given=analysis.axis,
    )


def describe_points(analysis: Analysis, section: Section) -> None:
    call = analysis.adata.uns["critical_points"]
    n = call["table"]["n"]
    control, disease = call["ends"]
    section.findings.append(
        Finding(
            f"Of the landmarks on the axis, c1 (the {control or 'healthy'} end) is nearest to {n['c1']} of the "
            f"samples, c2 (in between) to {n['c2']}, and c3 (the {disease or 'disease'} end) to {n['c3']}.",
            n=n.sum(),
            given=analysis.axis,
        )
    )
    section.blocks += [
        Figure("The landscape, with each sample at its state.", partial(pl.potential, analysis.adata)),
        Table("The landmarks (critical points)", call["table"]),
    ]


def require_axis(analysis: Analysis) -> None:
    call = store.results(analysis.adata).get("state_space")
    if call is None or lacks_separation(call):
        how = "subjects that progress along it" if analysis.options.timepoint else "groups that separate"
        raise SkipStep(f"This needs a disease axis: --group, --control and --healthy, with {how}.")


def find_events(analysis: Analysis) -> Section:
    adata = analysis.adata
    require_axis(analysis)
    if "critical_points" not in adata.uns:
        raise SkipStep(f"This needs landmarks on the axis, from {MIN_SAMPLES} or more samples.")
    if analysis.options.engine != "r":
        raise SkipStep("Early, transition and persistent genes need R's edgeR or limma: pass --engine r.")
    table = tl.state_events(adata)
    call = adata.uns["state_events"]
    counts = [
        f"{table[event].sum()} {event}" for event in ("early", "transition", "persistent") if table[event].notna().all()
    ]
    finding = Finding(
        f"Of the genes that change between the states, {listed(counts)} events were found.",
        n=adata.uns["state_space"]["table"]["n"].iloc[0],
        detail="The states were drawn from these same genes, so this describes the axis and does not test it.",
        given=analysis.axis,
    )
    return Section(
        [finding] if counts else [], [Table("Genes that change between states (c1* is the controls)", call["counts"])]
    )


def trace_pathways(analysis: Analysis) -> Section:
    adata = analysis.adata
    require_axis(analysis)
    caption = "Each gene's loadings. The eigengenes, in red, point within 30° of the axis."
    section = Section(blocks=[Figure(caption, partial(pl.eigengenes, adata), folded=True)])
    try:
        table = tl.pathway_vectors(adata, analysis.gene_sets)
    except (SkipStep, InputError) as reason:
        section.blocks.append(f"Gene sets were not placed along the axis. {reason}")
        return section
    table = table.iloc[np.lexsort((-table["statistic"].abs(), table["p_corrected"]))]
    section.findings.append(_sets_finding(analysis, table))
    clear = table[table["q_value"] < 0.05]
    if len(clear):
        shown = clear.loc[:, ["n_genes", "disease", "statistic", "q_value"]].head(15)
        section.blocks += [
            Figure("Gene sets as the sums of their genes' loadings.", partial(pl.pathway_vectors, adata)),
            Table(
                f"The clearest of the {len(clear):,} gene sets that follow the axis (q < 0.05)",
                shown.rename(columns={"disease": "summed loading", "statistic": "z"}),
            ),
        ]
    return section


def _sets_finding(analysis: Analysis, table: pd.DataFrame) -> Finding:
    """``table`` has the clearest set first. Those that are named are as sure as it is, or far beyond any correction."""
    call = analysis.adata.uns["state_space"]
    control, disease = group_names(analysis.adata, call["params"])
    best = table["p_corrected"].iloc[0]
    sure = table[table["p_corrected"] <= max(best, 0.002)]
    sides = {disease: sure.index[sure["statistic"] > 0], control: sure.index[sure["statistic"] < 0]}
    parts = [f"towards {end}, {listed(names[:MAX_NAMED])}" for end, names in sides.items() if len(names)]
    return Finding(
        f"These gene sets point most clearly along the axis: {'; '.join(parts)}.",
        p_value=best,
        otherwise=f"None of the {len(table):,} gene sets points along the axis clearly more than chance would give.",
        n=call["table"]["n"].iloc[0],
        groupby=call["params"]["groupby"],
        given=analysis.axis,
    )


_TERMS = (
    ("Disease axis", "[Dd]isease axis", "The direction of expression that parts the groups. Controls average 0."),
    ("c1, c2, c3", "c[123]", "Landmarks on the axis: the controls’ end, the point between, and the disease’s end."),
    ("Landscape, potential", "landscape|potential", "A curve that is low where samples gather; its dips are wells."),
    ("Barrier", "[Bb]arrier", "A stretch of the axis that samples seldom stay in, between two stable states."),
    ("Loading", "loadings?", "A gene’s weight in an axis."),
    ("Eigengene", "eigengenes?", "A gene whose loadings point along the disease axis."),
)  # fmt: skip
AXIS = Step(
    "Disease axis",
    find_axis,
    "Disease state",
    10,
    writes="state_(x|label|optimism)|X_state:.+",
    words={"state_x": "disease axis", "state_label": "nearest state"},
    terms=_TERMS,
    needs_healthy=True,
    options=("healthy",),
)
EVENTS = Step(
    "Genes that change between states", find_events, "Disease state", 30, needs_healthy=True, options=("healthy",)
)
PATHWAYS = Step(
    "Genes and pathways along the axis", trace_pathways, "Disease state", 40, needs_healthy=True, options=("healthy",)
)
