from functools import partial

import pandas as pd
from anndata import AnnData

from ... import pl, tl
from ..._core.errors import format_names
from ...methods.diagnosis.subtype import NO_CALL, OTHER, SUBTYPES
from ...tl._diagnosis import NO_ADVICE
from .. import diagnosis
from ..step import Analysis, Figure, Finding, Section, SkipStep, Step, Table
from ..wording import count, listed


def check(analysis: Analysis) -> Section:
    adata = analysis.adata
    diagnosis.check_samples(analysis)
    section = Section()
    amiss = diagnosis.not_aml(adata) | (adata.obs["sample_flags"] != "")
    if amiss.any():
        table = adata.obs.loc[amiss, ["lineage", "sample_flags"]].astype(str)
        section.blocks.append(Table("Samples to look at. None was removed", table))
    section.blocks.append(Table("What was checked", _checked(adata)))
    if adata.obsm["sample_pca"].notna().any(axis=None):
        caption = "The samples on the principal components of well-expressed genes."
        section.blocks.append(Figure(caption, partial(pl.sample_checks, adata)))
    return section


def _checked(adata: AnnData) -> pd.DataFrame:
    lineages = adata.obs["lineage"].value_counts()
    rows = {"Lineage": (adata.n_obs, listed(f"{n:,} {name}" for name, n in lineages[lineages > 0].items()))}
    for name, (n, n_flagged, needs) in adata.uns["check_samples"]["checks"].iterrows():
        found = f"{n_flagged:,} flagged" if n_flagged else "nothing"
        rows[name.capitalize()] = (n, found if n else f"not checked: it needs {needs}")
    return pd.DataFrame.from_dict(rows, orient="index", columns=["samples", "found"])


def _require_checks(analysis: Analysis) -> None:
    if not diagnosis.has_run(analysis.adata, "check_samples"):
        raise SkipStep("This needs the expression levels of human genes, as the sample checks do.")


def _require_results(reasons: pd.Series, has_result: pd.Series) -> None:
    if not has_result.any():
        raise SkipStep(f"No sample gets a result: {listed(reasons.unique(), 'or')}.")


def classify(analysis: Analysis) -> Section:
    adata = analysis.adata
    _require_checks(analysis)
    tl.subtype(adata, layer=analysis.options.layer)
    reasons = adata.obs["subtype_reason"]
    _require_results(reasons, adata.obsm["subtype"].notna().any(axis=1))

    calls = adata.obs["subtype"].value_counts(sort=False)
    named = calls[list(SUBTYPES[:OTHER])].sort_values(ascending=False, kind="stable")
    text = f"The expression names a genetic subtype in {named.sum():,} of {count(adata.n_obs, 'sample')}"
    if named.any():
        text += ": " + listed(f"{name} in {n:,}" for name, n in named[named > 0].items())
    section = Section(
        [Finding(f"{text}.")],
        [
            "A call says what the expression looks like. It is a reason to look for the lesion, and does not replace "
            f"that test. “Other” is none of the seven subtypes; “{NO_CALL}” has its reason on the sample’s card.",
            Table("Calls", calls[calls > 0].rename_axis(None).to_frame("samples")),
        ],
    )
    if calls[NO_CALL]:
        why = reasons[reasons != ""].astype(str).str.replace(" between .*", "", regex=True).value_counts()
        section.blocks.append(Table("Why there is no call", why.rename_axis(None).to_frame("samples"), folded=True))
    disagreements = adata.uns["subtype"]["disagreements"]
    if len(disagreements):
        section.blocks += [
            f"{disagreement_text(adata)} Each may be a swapped sample, a lesion that the tests missed, a sample with "
            "few blasts, or the model’s error.",
            Table("Calls that the clinical table contradicts", disagreements),
        ]
    return section


def disagreement_text(adata: AnnData) -> str:
    call = adata.uns["subtype"]
    names = call["disagreements"].index
    compared = count(int(call["n_compared"]), "sample")
    if names.empty:
        return f"The subtype agrees with the recorded genetics in all {compared}."
    return f"The subtype contradicts the recorded genetics in {len(names):,} of {compared} ({format_names(names, 2)})."


def predict_drugs(analysis: Analysis) -> Section:
    adata = analysis.adata
    _require_checks(analysis)
    tl.drug_response(adata, layer=analysis.options.layer)
    auc = adata.obsm["drug_response"]
    has_result = auc.notna().any(axis=1)
    _require_results(adata.obs["drug_response_reason"], has_result)

    accuracy = adata.uns["drug_response"]["accuracy"]
    table = pd.DataFrame({
        "Median here": auc.median().round(),
        "Mean in Beat AML": accuracy["mean_auc"].round(),
        "Held-out ρ": accuracy["rho"],
        "Best single gene’s ρ": accuracy["rho_single_gene"],
        "Patients assayed": accuracy["n"],
    })  # fmt: skip
    caption = f"Predicted area under the dose–response curve in {count(int(has_result.sum()), 'sample')}"
    return Section(
        blocks=[
            f"{NO_ADVICE} The area runs from 0 to 300, and higher is more resistant. Each card has its interval.",
            Table(caption, table),
        ]
    )


CHECKS = Step(
    "Sample checks",
    check,
    "The data",
    15,
    writes=diagnosis.CHECKS_WRITE,
    words={"sample_flags": "flags", "expressed_sex": "expressed sex"},
)
SUBTYPE = Step("Genetic subtype", classify, "The leukaemia", 10, writes=diagnosis.SUBTYPE_WRITES)
DRUGS = Step("Drug response ex vivo", predict_drugs, "The leukaemia", 20, writes=diagnosis.DRUGS_WRITE)
