"""The built-in lineage, subtype and drug response in ``run`` and ``predict``, and what the cards say of them."""

from dataclasses import replace

import numpy as np
from anndata import AnnData

from .. import tl
from .._core import store
from .._core.errors import format_names, warn
from .._core.types import Array
from .._scale import Expression
from ..methods.diagnosis import drugs
from ..methods.diagnosis.lineage import NOT_AML
from ..methods.diagnosis.subtype import NO_CALL
from ..tl._diagnosis import NO_ADVICE, why_unreadable
from ..tl._shared import Row, percent_text
from . import clinical_options
from .step import Analysis, Finding, SkipStep
from .wording import count, listed

CHECKS_WRITE = "lineage|expressed_sex|sample_flags|sample_pca:.+"
SUBTYPE_WRITES = "subtype(_reason|_genes|:.+)?"
DRUGS_WRITE = "drug_response(_reason|(_low|_high)?:.+)"


def check_samples(analysis: Analysis) -> None:
    """The other two tools read what this one reads, so they can run where it has."""
    adata, layer = analysis.adata, analysis.options.layer
    if why := why_unreadable(adata, Expression(adata, layer, analysis.record)):
        raise SkipStep(f"This needs the expression levels of human genes, but {why}.")
    tl.check_samples(adata, subject=analysis.options.subject, layer=layer)
    if not_aml(adata).any():
        warn(f"There is no AML result for {named(adata, not_aml(adata))}.")
    if any(flags(adata)):
        warn(flagged(adata))


def examine(analysis: Analysis) -> None:
    """All three tools, for new samples. Those that the models cannot read are left alone."""
    if not analysis.adata.n_vars:
        return
    try:
        check_samples(analysis)
    except SkipStep:
        return
    tl.subtype(analysis.adata, layer=analysis.options.layer)
    tl.drug_response(analysis.adata, layer=analysis.options.layer)


def has_run(adata: AnnData, tool: str) -> bool:
    return tool in store.results(adata, tool)


def not_aml(adata: AnnData) -> Array:
    """Which samples are lymphoid, or no blood at all."""
    if not has_run(adata, "check_samples"):
        return np.zeros(adata.n_obs, dtype=bool)
    return adata.obs["lineage"].isin(NOT_AML).to_numpy()


def flags(adata: AnnData) -> list[str]:
    return adata.obs["sample_flags"].tolist() if has_run(adata, "check_samples") else [""] * adata.n_obs


def passed(adata: AnnData) -> list[str]:
    """For each sample in which nothing is amiss, the checks that could be made of it."""
    if not has_run(adata, "check_samples"):
        return [""] * adata.n_obs
    checked = adata.uns["check_samples"]["checked"]
    texts = []
    for position, (flag, is_other) in enumerate(zip(flags(adata), not_aml(adata), strict=True)):
        texts.append("" if flag or is_other else listed(name for name, made in checked.items() if made[position]))
    return texts


def contradictions(adata: AnnData) -> list[str]:
    """For each sample whose subtype is not that of the clinical table, what the table has."""
    recorded = adata.uns["subtype"]["disagreements"]["recorded"].to_dict() if has_run(adata, "subtype") else {}
    return [str(recorded.get(name, "")) for name in adata.obs_names]


def flagged(adata: AnnData) -> str:
    names = adata.obs_names[adata.obs["sample_flags"] != ""]
    causes = listed(f"{check} in {n:,}" for check, n in adata.uns["check_samples"]["checks"]["n_flagged"].items() if n)
    return f"The checks flag {count(len(names), 'sample')} ({format_names(names, 2)}): {causes}."


def named(adata: AnnData, rows: Array) -> str:
    """Samples that are no AML, for a sentence."""
    lineages = " or ".join(name for name in NOT_AML if name in set(adata.obs["lineage"][rows]))
    verb = "is" if rows.sum() == 1 else "are"
    return f"{count(int(rows.sum()), 'sample')} that {verb} {lineages} ({format_names(adata.obs_names[rows])})"


def with_cautions(analysis: Analysis, stated: list[tuple[str, Finding]]) -> list[tuple[str, Finding]]:
    """The steps' findings, each naming the samples that are no AML among those that it rests on."""
    renewed: dict[Finding, Finding] = {}
    for _, finding in stated:
        detail = " ".join(filter(None, [finding.detail, _caution(analysis, finding)]))
        given = finding.given and renewed.get(finding.given, finding.given)
        renewed[finding] = replace(finding, detail=detail, given=given)
    return [(title, renewed[finding]) for title, finding in stated]


def _caution(analysis: Analysis, finding: Finding) -> str:
    adata = analysis.adata
    rows = not_aml(adata)
    if not rows.any() or (finding.n is None and finding.p_value is None):
        return ""
    if finding.values is not None:
        rows = rows & finding.values.reindex(adata.obs_names).notna().to_numpy()
    if finding.survival:
        rows = rows & ~np.isnan(clinical_options.baseline_outcome(analysis)[0])
    is_known = finding.values is not None or finding.n == adata.n_obs
    return f"{'This' if is_known else 'The cohort'} includes {named(adata, rows)}." if rows.any() else ""


def card_rows(adata: AnnData) -> list[Row]:
    rows = []
    if has_run(adata, "check_samples"):
        lineages = adata.obs["lineage"].to_numpy(object)
        meaning = "From marker genes. Normal marrow is myeloid too."
        rows.append(Row(label="Lineage", meaning=meaning, part="identity", values=lineages))
    if has_run(adata, "subtype"):
        rows.append(_subtype_row(adata))
    if has_run(adata, "drug_response") and adata.obsm["drug_response"].notna().any(axis=None):
        rows += [_drug_row(adata, drug) for drug in adata.obsm["drug_response"]]
    return rows


def _subtype_row(adata: AnnData) -> Row:
    columns = (adata.obs[name] for name in ("subtype", "subtype_reason", "subtype_genes"))
    remarks = []
    for chance, call, why, genes in zip(adata.obsm["subtype"].max(axis=1), *columns, strict=True):
        if call == NO_CALL:
            remark = f"{why[:1].upper()}{why[1:]}."
        else:
            remark = f"Probability {percent_text(100 * chance)}. "
            remark += f"Raised: {genes}." if genes else "None of the seven subtypes."
        remarks.append(remark)
    meaning = "The genetic class that the expression looks like. Confirm it by a genetic test."
    calls = adata.obs["subtype"].to_numpy(object)
    return Row(label="Subtype", meaning=meaning, part="identity", values=calls, remarks=remarks, listed=True)


def _drug_row(adata: AnnData, drug: str) -> Row:
    auc, low, high = (adata.obsm[f"drug_response{end}"][drug].to_numpy() for end in ("", "_low", "_high"))
    accuracy = adata.uns["drug_response"]["accuracy"].loc[drug]
    return Row(
        label=f"{drug.partition(' (')[0]} ex vivo",
        meaning=f"Beat AML’s mean is {accuracy['mean_auc']:.0f}; held-out ρ = {accuracy['rho']:.2f}.",
        part="drugs",
        values=auc,
        style="{:.0f}".format,
        unit="predicted AUC",
        limits=(low, high),
        level=drugs.LEVEL,
    )


DRUGS_KEY = f"The predicted area under the dose–response curve, from 0 to 300; higher is more resistant. {NO_ADVICE}"
