from functools import partial

import numpy as np
import pandas as pd

from ... import pl, tl
from ..._clinical import obs
from ..._core.errors import InputError
from ...tl._deconvolution import MIN_MARROW_COVERAGE, marrow_genes
from ..findings import both_p_values
from ..step import Analysis, Figure, Finding, Section, SkipStep, Step, Table
from .fractions import summary, unreliable_text

MIN_PAIRS = 6  # Wilcoxon's test cannot reach 0.05 with fewer
TITLES = {"leukemic": "Leukaemic share", "maturity": "Maturity"}
MEANING = (
    "Fractions are shares of a sample’s RNA. The leukaemic types run from stem and progenitor cells (LSPC: quiescent, "
    "primed or cycling) through granulocyte–monocyte progenitors (GMP-like) and promonocytes (ProMono-like) to "
    "monocytes (Mono-like) and conventional dendritic cells (cDC-like). The normal types are monocytes, cDCs, T cells, "
    "cytotoxic T cells (CTL), NK, B, plasma and erythroid cells. Maturity is the myeloid cells’ mean stage, from 0 "
    "(stem and progenitor) to 1 (monocyte)."
)
LIMIT = (
    "The leukaemic share is no blast count. Normal stem and progenitor cells count as leukaemic, and so do some "
    "normal monocytes: it can neither diagnose leukaemia nor measure residual leukaemia."
)
ARRAYS = (
    "Arrays tend to read less leukaemic and more mature than sequencing. They get neither intervals nor percentiles: "
    "compare them only with arrays of the same kind."
)


def compose(analysis: Analysis) -> Section:
    adata = analysis.adata
    _require_genes(analysis)
    analysis.require_linear()
    tl.composition(adata, layer=analysis.options.layer)
    n_genes = adata.uns["composition"]["params"]["n_genes"]
    reliable = adata.obs["composition_reliable"].to_numpy()
    counted = reliable & analysis.patients
    section = Section(
        [_overview(analysis, counted)],
        [MEANING, LIMIT, f"{n_genes} of the model’s {len(marrow_genes())} genes were measured."],
    )
    if not reliable.all():
        section.blocks.append(unreliable_text(adata, "composition"))
    if not counted.any():
        return section
    if adata.obs["composition_leukemic_percentile"][counted].isna().any():
        section.blocks.append(ARRAYS)
    table = pd.concat([_summaries(analysis), obs.table(adata, "composition")], axis=1)
    section.blocks += [
        Figure("The cohort on the maturity axis.", partial(pl.maturity, adata, analysis.options.group)),
        Figure("Each sample’s composition.", partial(pl.composition, adata), (7.5, 4.6)),
        Table("Composition of the patients’ reliable samples", summary(table[counted]), folded=True),
    ]
    visits = _diagnosis_and_relapse(analysis)
    if visits:
        _add_change(analysis, section, *visits)
    group = analysis.options.group
    if group:
        section.blocks.append(
            Figure(f"Mean composition by {group}.", partial(pl.composition, adata, group), (7.5, 4.6))
        )
    # Visits of the same patients have their own, paired test; and so have groups with a control.
    is_visit = bool(visits and group and obs.column(adata, group).name == visits[0])
    if group and not is_visit and analysis.options.control is None:
        _add_group_test(analysis, section, group)
    return section


def _require_genes(analysis: Analysis) -> None:
    if not analysis.human:
        raise SkipStep("The model of a marrow needs human genes. Pass --gene-map to translate the IDs.")
    genes = marrow_genes()
    if (found := analysis.count_measured(genes, aliases=True)) < MIN_MARROW_COVERAGE * len(genes):
        raise SkipStep(
            f"Only {found} of the marrow model’s {len(genes)} genes are measured. Give a genome-wide matrix."
        )


def _summaries(analysis: Analysis) -> pd.DataFrame:
    return pd.DataFrame({title: analysis.adata.obs[f"composition_{name}"] for name, title in TITLES.items()})


def _overview(analysis: Analysis, counted: np.ndarray) -> Finding:
    n_poor = int((analysis.patients & ~counted).sum())
    if not counted.any():
        return Finding("No sample fits the model of a marrow, so no composition is reliable.", n=n_poor)
    values = _summaries(analysis)[counted]
    share, maturity = values.median()
    lowest, highest = values.iloc[:, 0].quantile([0, 1])
    text = f"The leukaemic share of the RNA is {share:.0%}"
    if len(values) > 1:
        text = f"The median leukaemic share of the RNA is {share:.0%}, with a range of {lowest:.0%} to {highest:.0%}"
    if not np.isnan(maturity):
        text += f"; maturity is {maturity:.2f}, on a scale from 0 (stem and progenitor) to 1 (monocyte)"
    details = ["Normal progenitors would count as leukaemic too."]
    low, high = (analysis.adata.obs[f"composition_leukemic_{end}"][counted].iloc[0] for end in ("low", "high"))
    if len(values) == 1 and not np.isnan(low):
        details.insert(0, f"The share’s 95% interval is {low:.0%} to {high:.0%}.")
    if not analysis.patients.all():
        details.append("The controls are left out.")
    if n_poor:
        details.append(f"Left out as unreliable: {n_poor}.")
    return Finding(f"{text}.", n=len(values), detail=" ".join(details))


def _add_group_test(analysis: Analysis, section: Section, group: str) -> None:
    adata = analysis.adata
    maturity = adata.obs["composition_maturity"].where(adata.obs["composition_reliable"])
    batch = analysis.options.batch
    try:
        tests = tl.compare_groups(
            adata,
            group,
            "composition_maturity",
            strata=batch,
            mask_obs=maturity.notna().to_numpy(),
            key_added="maturity_by_group",
        )
    except InputError as error:
        section.blocks.append(f"Maturity was not compared between the groups: {error}")
        return
    medians = maturity.groupby(obs.factor(adata, group), observed=True).median().dropna().sort_values()
    within = f", within each {batch}" if batch else ""
    section.findings.append(
        Finding(
            f"Maturity differs by {group}{within}.",
            p_value=tests["p_value"].iloc[0],
            otherwise=f"Maturity does not clearly differ by {group}{within}.",
            n=int(tests["n"].iloc[0]),
            detail=f"Its median runs from {medians.iloc[0]:.2f} in {medians.index[0]} to {medians.iloc[-1]:.2f} in "
            f"{medians.index[-1]}.{both_p_values(tests.iloc[0])}",
            values=maturity,
            groupby=group,
            allowed_for=analysis.columns(batch),
        )
    )


def _diagnosis_and_relapse(analysis: Analysis) -> tuple[str, str, str] | None:
    """The visit's column, if one of its levels is the baseline and one a relapse; and those two levels."""
    for name, (values, entry) in obs.record(analysis.adata).items():
        if entry.role == "visit" and len(entry.baseline) == 1:
            later = obs.as_levels(values, entry).categories.difference(entry.baseline)
            relapses = [level for level in later if obs.RELAPSE.search(obs.words(level))]
            if len(relapses) == 1:
                return name, entry.baseline[0], relapses[0]
    return None


def _add_change(analysis: Analysis, section: Section, column: str, before: str, after: str) -> None:
    adata = analysis.adata
    subject = analysis.options.subject or obs.with_role(adata, "patient")
    if not subject:
        section.blocks.append(f"To pair {before} with {after}, pass --subject, the patient’s column.")
        return
    reliable = adata.obs["composition_reliable"]
    try:
        table = tl.composition_change(adata, column, subject=subject, before=before, after=after, mask_obs=reliable)
    except InputError as error:
        section.blocks.append(f"The change from {before} to {after} was not tested: {error}")
        return
    row = table.loc["maturity"]
    if row["n"] >= MIN_PAIRS:
        section.findings.append(
            Finding(
                f"Within patients, maturity changes from {before} to {after}.",
                p_value=row["p_value"],
                otherwise=f"Within patients, maturity does not clearly change from {before} to {after}.",
                n=int(row["n"]),
                detail=f"It rose in {row['rose']:.0f} and fell in {row['fell']:.0f}; the mean went from "
                f"{row['before']:.2f} to {row['after']:.2f}.",
            )
        )
    section.blocks += [
        Figure(f"Each patient’s maturity at {before} and at {after}.", partial(pl.composition_change, adata), (4.5, 4)),
        Table(f"Change from {before} to {after}, within patients", table.rename(index=TITLES)),
    ]


_TERMS = (
    ("LSPC", "LSPC", "Leukaemic stem and progenitor cell: resting (quiescent), primed to mature, or dividing (cycle)."),
    ("cDC", "cDCs?", "Conventional dendritic cell."),
    ("CTL, NK", "CTL|NK", "Cytotoxic T cell; natural killer cell."),
)  # fmt: skip
STEP = Step(
    "Composition",
    compose,
    "Composition",
    10,
    writes=r"composition_(leukemic|maturity)(_low|_high|_percentile)?|composition_(rank_r|reliable)"
    r"|composition(_low|_high|_percentile)?:.+",
    words={"composition_leukemic": "leukaemic share", "composition_maturity": "maturity"},
    terms=_TERMS,
)
