import pandas as pd
from anndata import AnnData

from ..._core import store
from ..._core.errors import format_names
from ..step import Analysis, Section, Step, Table
from ..wording import count

_SCALES = {
    "counts": "raw counts", "linear": "linear values", "log2": "log2 values", "log2p1": "log2(x + 1) values",
    "log1p": "ln(x + 1) values", "logratio": "log ratios", "log": "logarithms of unknown base",
}  # fmt: skip
_COUNTS = " Counts were converted to counts per million (CPM), and to log2(CPM + 1) where logarithms were needed."


def values_text(analysis: Analysis) -> str:
    record = analysis.record
    if not record.unit or record.scale == "counts":
        return _SCALES[record.scale]
    unit = record.unit if record.unit in ("counts", "intensity") else record.unit.upper()
    return f"{_SCALES[record.scale]} ({unit})"


def describe(analysis: Analysis) -> Section:
    adata = analysis.adata
    methods = ""
    if adata.n_vars:
        methods = (
            f"Expression of {adata.n_vars:,} genes in {adata.n_obs:,} samples was given as {values_text(analysis)}."
        )
        if analysis.record.scale == "counts":
            methods += _COUNTS
    return Section(blocks=[Table("", pd.DataFrame({"": facts(analysis)}))], methods=methods)


def facts(analysis: Analysis) -> dict[str, str]:
    adata = analysis.adata
    facts = {"Data": analysis.source, "Size": count(adata.n_obs, "sample")}
    if adata.n_vars:
        facts["Size"] += f", {count(adata.n_vars, 'gene')}"
        record = analysis.record
        values = values_text(analysis)
        facts["Values"] = f"{values}; {record.reason if record.declared else f'inferred, because {record.reason}'}"
    if "map_genes" in adata.uns:
        facts["Gene names"] = "; ".join(f"{n:,} {what}" for what, n in adata.uns["map_genes"]["table"]["n"].items())
    return facts | _clinical_facts(adata)


def _clinical_facts(adata: AnnData) -> dict[str, str]:
    facts = {}
    if join := store.noted(adata, "join"):
        facts["Clinical data"] = f"{count(join['n_joined'], 'sample')} joined by the column {join['column']!r}"
        if len(join["samples_without_row"]):
            facts["Samples without clinical data"] = format_names(join["samples_without_row"], 30)
        if n_rows := join.get("n_rows_without_sample"):
            facts["Clinical rows without a sample"] = f"{n_rows:,}"
    if (subject := store.noted(adata, "subject")) in adata.obs and adata.obs[subject].dropna().duplicated().any():
        facts["Subjects"] = (
            f"{adata.obs[subject].nunique()}, by the column {subject!r}; tests allow for their repeated samples"
        )
    return facts


STEP = Step("Inputs, and what was inferred", describe, "The data", 10, needs_genes=False)
