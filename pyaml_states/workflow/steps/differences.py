"""What differs between a group and the control: genes, gene sets, composition and scores."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ... import pl, tl
from ..._clinical import obs
from ..._core import store
from ...tl._compare import TwoGroups, strongest, too_few_subjects
from ..contrasts import Contrast, for_each
from ..findings import LEVEL
from ..step import Analysis, Figure, Finding, Section, SkipStep, Step, Table
from ..wording import count, listed
from .composition import TITLES

N_NAMED = 3
N_SHOWN = 10  # rows of a table, from each side
N_LEADING = 6
MAX_DRAWN = 4  # comparisons with figures
_TEST = ["test", "p_value", "q_value"]


def compare_genes(analysis: Analysis, contrast: Contrast) -> Section:
    adata = analysis.adata
    method = "wilcoxon"
    if analysis.options.engine == "r":
        method = "edger" if analysis.record.scale == "counts" else "limma"
    table = contrast.differential(analysis, "differential", method=method, layer=analysis.options.layer)
    key = contrast.key("differential")
    groups = contrast.groups(analysis, "differential")
    passed = table[table["q_value"] < LEVEL]
    n_up = (passed["log2_fc"] > 0).sum()
    detail = contrast.design_text(groups)
    if method == "edger":
        detail = f"{detail} {groups.edger_text}".strip()
    if len(passed):
        detail = f"{_sides(contrast, *strongest(passed, N_NAMED))} {detail}"
    finding = Finding(
        _tally(contrast, count(table["p_value"].count(), "gene"), n_up, len(passed) - n_up),
        **_verdict(contrast, table, groups, "gene", by_ranks=method == "wilcoxon"),
        detail=detail,
        **contrast.about(groups),
    )
    section = Section([finding])
    if contrast.place < MAX_DRAWN:
        volcano = partial(pl.volcano, adata, key=key, min_log2_fc=0)
        heat_map = partial(pl.differential_heatmap, adata, key=key)
        section.blocks += [
            Figure(f"{contrast.title}. Coloured genes have q < {LEVEL}.", volcano, folded=contrast.folded),
            Figure(f"{contrast.title}: the strongest genes of each side.", heat_map, (7.5, 5.2), contrast.folded),
        ]
    shown = pd.concat(strongest(table, N_SHOWN))[["log2_fc", *_TEST]].rename_axis("gene")
    caption = f"{contrast.title}: the strongest genes of each side, by fold change and p. The workbook has them all"
    section.blocks.append(Table(caption, shown, contrast.folded))
    return section


def _verdict(
    contrast: Contrast, table: pd.DataFrame, groups: TwoGroups, noun: str, *, by_ranks: bool = True
) -> dict[str, Any]:
    """Simes's test of whether any row differs, and what to say if it does not hold."""
    between = f"between {contrast.sides[0]} and {contrast.sides[1]}"
    if by_ranks and too_few_subjects(table, groups):
        text = f"The groups are too small for a rank test to tell whether any {noun} differs {between}."
        return {"p_value": np.nan, "otherwise": text}
    text = f"No {noun} clearly differs {between}."
    if n_passed := (table["q_value"] < LEVEL).sum():
        text = (
            f"It is not clear that any {noun} differs {between}: q < {LEVEL} in {n_passed:,} of "
            f"{table['q_value'].count():,}, but no q is small enough to allow for the run’s other findings too."
        )
    return {"p_value": table["q_value"].min(), "otherwise": text}


def _tally(contrast: Contrast, tested: str, n_up: int, n_down: int) -> str:
    verb = "is" if n_up == 1 else "are"
    return (
        f"Of {tested}, {n_up:,} {verb} higher and {n_down:,} lower in {contrast.sides[0]} than in "
        f"{contrast.sides[1]}, at q < {LEVEL}."
    )


def _sides(contrast: Contrast, up: pd.DataFrame, down: pd.DataFrame) -> str:
    sides = zip(contrast.sides, (up, down), strict=True)
    texts = [f"{listed(rows.index)} in {level}" for level, rows in sides if len(rows)]
    return f"Among those with q < {LEVEL}, these stand out as higher: {'; '.join(texts)}."


def compare_sets(analysis: Analysis, contrast: Contrast) -> Section:
    adata = analysis.adata
    call = store.results(adata).get(contrast.key("differential"))
    if call is None:
        return Section(blocks=[f"{contrast.title}: its genes were not compared."])
    table = tl.enrich(adata, call["table"], analysis.gene_sets, key_added=contrast.key("enrich"))
    groups = contrast.groups(analysis, "differential")
    up, down = (table[table["direction"] == side] for side in ("up", "down"))
    up_passed, down_passed = (side[side["q_value"] < LEVEL] for side in (up, down))
    finding = Finding(
        _tally(contrast, count(len(table), "gene set"), len(up_passed), len(down_passed)),
        **_verdict(contrast, table, groups, "gene set", by_ranks=False),
        detail=_sides(contrast, up_passed[:N_NAMED], down_passed[:N_NAMED]) if table["q_value"].min() < LEVEL else "",
        **contrast.about(groups),
    )
    shown = pd.concat([up[:N_SHOWN], down[:N_SHOWN]])
    shown = shown.assign(
        higher_in=shown["direction"].map(dict(zip(("up", "down"), contrast.sides, strict=True))),
        leading_genes=[genes[:N_LEADING] for genes in shown["leading_genes"]],
    )
    columns = ["higher_in", "n_genes", "q_value", "leading_genes"]
    caption = f"{contrast.title}: the clearest gene sets of each side. The workbook has them all"
    return Section([finding], [Table(caption, shown[columns], contrast.folded)])


def find_sets(analysis: Analysis) -> Section:
    section = for_each(analysis, compare_sets)
    if not section.findings:
        raise SkipStep("This needs the comparison of the genes.")
    return section


def compare_scores(analysis: Analysis, contrast: Contrast) -> Section:
    adata = analysis.adata
    section = Section()
    # Healthy controls have no risk scores.
    in_control = obs.in_levels(obs.factor(adata, contrast.groupby), contrast.control, contrast.groupby)
    scores = {name: title for name, title in _scores(analysis).items() if adata.obs[name][in_control].notna().any()}
    if scores:
        _add_measures(section, analysis, contrast, "differential_scores", "score", scores, True)
    if "composition" in store.results(adata):
        titles = {f"composition_{name}": title.lower() for name, title in TITLES.items()}
        titles |= _shares(analysis, "composition")
        reliable = adata.obs["composition_reliable"].to_numpy()
        _add_measures(
            section, analysis, contrast, "differential_composition", "part of the composition", titles, reliable
        )
    if analysis.options.signature is not None and "deconvolve" in store.results(adata):
        reliable = adata.obs["fractions_reliable"].to_numpy()
        titles = _shares(analysis, "fractions")
        _add_measures(section, analysis, contrast, "differential_fractions", "cell type", titles, reliable)
    return section


def find_scores(analysis: Analysis) -> Section:
    section = for_each(analysis, compare_scores)
    if not section.blocks:
        raise SkipStep("This needs scores, composition or fractions, in both groups.")
    return section


def _scores(analysis: Analysis) -> dict[str, str]:
    """The published scores and the user's own, by column. A trained one has seen these patients' outcomes."""
    found = {}
    for key, call in store.results(analysis.adata, "score").items():
        if f"{key}_cv" not in analysis.adata.obs:
            found[call["name"]] = analysis.markers.get(key, "LinClass-7")
    return found


def _shares(analysis: Analysis, table: str) -> dict[str, str]:
    return {f"{table}:{name}": name for name in obs.table(analysis.adata, table).columns}


def _add_measures(
    section: Section,
    analysis: Analysis,
    contrast: Contrast,
    key: str,
    noun: str,
    titles: dict[str, str],
    among: np.ndarray | bool,
) -> None:
    """A finding and a table for one family of per-sample numbers, within which q corrects."""
    sides = obs.factor(analysis.adata, contrast.groupby, keep=contrast.rows & among).value_counts()
    if (sides > 1).sum() < 2:
        section.blocks.append(f"{contrast.title}: too few samples are reliable to compare any {noun}.")
        return
    table = contrast.differential(analysis, key, among, columns=list(titles)).rename(index=titles)
    groups = contrast.groups(analysis, key)
    passed = table[table["q_value"] < LEVEL].sort_values("p_value")
    is_paired = all(part.paired for part in groups.parts)
    words = ("rises", "rise", "falls", "fall") if is_paired else ("is higher", "are higher", "is lower", "are lower")
    changes = []
    for rows, (one, several) in ((passed["statistic"] > 0, words[:2]), (passed["statistic"] < 0, words[2:])):
        if rows.any():
            changes.append(f"{listed(passed.index[rows])} {one if rows.sum() == 1 else several}")
    opening = f"In {contrast.title}"
    if is_paired:
        opening = f"Within subjects, from {contrast.sides[1]} to {contrast.sides[0]}"
    verdict = _verdict(contrast, table, groups, noun)
    section.findings.append(Finding(f"{opening}, {'; '.join(changes)}.", **verdict, **contrast.about(groups)))
    shown = table.rename(columns={"log2_fc": "difference"})[["difference", *_TEST, "n"]]
    caption = f"{contrast.title}: each {noun}, with the difference of the means"
    section.blocks.append(Table(caption, shown.rename_axis(None), contrast.folded))


_TERMS = (
    ("log2 fold change", "log2 fold change", "The difference of mean log2 expression: 1 is double, and −1 half."),
)  # fmt: skip
_SET_TERMS = (("Leading genes", "Leading genes", "The genes of a set that differ most, on the set’s own side."),)
_NEEDS = ("control",)
GENES = Step(
    "Genes that differ", partial(for_each, compare=compare_genes), "What differs", 10, terms=_TERMS, options=_NEEDS
)
SETS = Step("Gene sets that differ", find_sets, "What differs", 20, terms=_SET_TERMS, options=_NEEDS)
SCORES = Step("Scores and composition by group", find_scores, "What differs", 30, options=_NEEDS)
