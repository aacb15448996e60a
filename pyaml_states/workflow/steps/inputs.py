import pandas as pd
from anndata import AnnData

from ... import get
from ..._core import store
from ..._core.errors import format_names
from ..step import Analysis, Section, Step, Table
from ..wording import count


def values_text(analysis: Analysis) -> str:
    return get.values_text(analysis.record.scale, analysis.record.unit)


def describe(analysis: Analysis) -> Section:
    return Section(blocks=[Table("", pd.DataFrame({"": facts(analysis)}))])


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
