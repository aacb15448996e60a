"""The signature and cohorts of Han et al. 2024."""

from typing import Literal

import pandas as pd
from anndata import AnnData

from .._core import store
from .._core.errors import check_choice
from ..io import read_clinical, read_signature
from ._fetch import fetch


def hemlin9() -> pd.DataFrame:
    """The HemLin9 signature: 361 genes × 9 normal and leukaemic cell types, as linear array intensities."""
    signature = read_signature(fetch("hemlin9.tsv"), unit="intensity")
    signature.attrs["aliases"] = True  # many of its symbols are outdated
    return signature


def lsca_cohort(name: Literal["gse37642", "tcga", "beataml"]) -> AnnData:
    """The authors' CIBERSORTx fractions for one of the cohorts of Han et al. 2024, with outcomes.

    Parameters
    ----------
    name
        The cohort: ``"gse37642"``, on which LSCA was trained, ``"tcga"`` or ``"beataml"``.

    Returns
    -------
    An AnnData without genes: ``obsm["fractions"]``, and in ``obs`` ``os_days``, ``os_event``, ``age``, ``age_60`` and
    the cohort's other covariates. Beat AML's rows are specimens; pass ``subject="patient"`` to allow for that.
    """
    check_choice("name", name, ("gse37642", "tcga", "beataml"))
    readers = {"gse37642": _gse37642, "tcga": _tcga, "beataml": _beataml}
    fractions = read_clinical(fetch(f"fractions_{name}.tsv")).rename_axis("sample")
    obs = readers[name]().reindex(fractions.index)
    obs["age_60"] = (obs["age"] >= 60).astype(float).where(obs["age"].notna())
    obs[["published_r", "published_rmse"]] = fractions[["Correlation", "RMSE"]]
    return AnnData(
        obs=store.plain(obs),
        obsm={"fractions": fractions.drop(columns=["P-value", "Correlation", "RMSE"]).astype(float)},
    )


def _table(name: str) -> pd.DataFrame:
    gaps = ["[Not Available]", "#N/A", "NA", ""]
    return pd.read_csv(
        fetch(name), sep="\t", index_col=0, na_values=gaps, keep_default_na=False, encoding="latin-1", low_memory=False
    )


def _risk(labels: pd.Series, names: dict[str, str]) -> pd.Series:
    levels = pd.CategoricalDtype(["Favorable", "Intermediate", "Poor"])
    return labels.map({level: level for level in levels.categories} | names).astype(levels)


def _died(status: pd.Series) -> pd.Series:
    return status.str.lower().map({"dead": 1.0, "alive": 0.0})


def _gse37642() -> pd.DataFrame:
    survival, phenotype = _table("gse37642_survival.tsv"), _table("gse37642_phenotype.tsv").set_index("geo_accession")
    names = {
        "age:ch1": "age",
        "fab:ch1": "fab",
        "runx1-runx1t1_fusion:ch1": "runx1_runx1t1",
        "runx1_mutation:ch1": "runx1_mutation",
    }
    return (
        phenotype[list(names)]
        .rename(columns=names)
        .assign(os_days=survival["overall_survival_days"], os_event=_died(survival["life status"]))
    )


def _tcga() -> pd.DataFrame:
    """Outcomes from the pan-cancer table, covariates from the study's own."""
    outcomes, clinical = _table("tcga_cdr.tsv"), _table("tcga_laml_clinical.tsv")
    return pd.DataFrame(
        {
            "os_days": outcomes["OS.time"],
            "os_event": outcomes["OS"],
            "age": clinical["age_at_initial_pathologic_diagnosis"],
            "sex": clinical["gender"].str.lower(),
            "risk": _risk(
                clinical["acute_myeloid_leukemia_calgb_cytogenetics_risk_category"],
                {"Intermediate/Normal": "Intermediate"},
            ),
            "fab": clinical["leukemia_french_american_british_morphology_code"],
        }
    )


def _beataml() -> pd.DataFrame:
    clinical = _table("beataml_clinical.tsv")
    merged = {"FavorableOrIntermediate": "Favorable", "IntermediateOrAdverse": "Intermediate", "Adverse": "Poor"}
    return pd.DataFrame(
        {
            "patient": clinical["PatientId"].astype(str),
            "os_days": clinical["overallSurvival"],
            "os_event": _died(clinical["vitalStatus"]),
            "age": clinical["ageAtDiagnosis"],
            "sex": clinical["consensus_sex"].str.lower(),
            "risk": _risk(clinical["ELN2017"], merged),
            "eln2017": clinical["ELN2017"],
        }
    )
