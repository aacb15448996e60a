"""Predicted ex vivo drug response, from the built-in model."""

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._core import store
from ..._core.arguments import check_anndata
from ..._core.docstrings import shared_parameters
from ..._core.types import Array
from ...datasets import diagnosis_model
from ...methods.diagnosis import drugs
from ...methods.diagnosis.figures import Figures, Profile
from .._shared import inputs
from ._reading import REASONS, as_text, map_profiles, reasons

NO_ADVICE = (
    "This predicts a laboratory assay on cells in a dish, not a patient’s response. It is no advice on treatment."
)


@shared_parameters
def drug_response(
    adata: AnnData, *, layer: str | None = None, key_added: str = "drug_response", copy: bool = False
) -> AnnData | None:
    """Predict how each AML's cells would respond to venetoclax and a few other drugs in Beat AML's ex vivo assay.

    This predicts a laboratory assay (Bottomly et al. 2022), not a patient's response. It is no advice on treatment.

    The model is a built-in ridge regression, and a sample's result depends on no other sample. It takes human RNA-seq
    in any unit. A drug is included if its cross-validated Spearman ρ reaches 0.5 and beats that of its best single
    gene. See :doc:`/subtypes`.

    Parameters
    ----------
    adata
        {adata}
    layer
        {layer}
    key_added
        {key_added}
    copy
        {copy}

    Returns
    -------
    Writes ``obsm["drug_response"]``, with a column per drug: the area under the dose–response curve, from 0 to 300,
    where higher is more resistant. ``obsm["drug_response_low"]`` and ``obsm["drug_response_high"]`` hold a 90%
    prediction interval. ``obs["drug_response_reason"]`` says why a sample has no prediction.
    ``uns["drug_response"]["accuracy"]`` has each drug's cross-validated ρ, its best single gene's, and the number of
    patients.

    See Also
    --------
    check_samples : The lineage, and swapped or poor samples.
    subtype : The genetic subtype of an AML.

    References
    ----------
    - Bottomly et al. 2022, Cancer Cell.

    Examples
    --------
    >>> adata = aml.datasets.corces2016()
    >>> aml.tl.drug_response(adata)
    >>> adata.obs.loc["5852-Bcell", "drug_response_reason"]
    'the sample is B-lymphoid'
    """
    check_anndata(adata)
    adata = store.target(adata, copy)
    source = inputs.expression(adata, layer)
    result = map_profiles(adata, source, _predict, "Predicting the drug responses")

    model = diagnosis_model()[1].drugs
    names = model.drugs.tolist()
    auc = pd.DataFrame(result[:, 1:], adata.obs_names, names)
    tables = {
        key_added: auc,
        f"{key_added}_low": (auc - model.margin).clip(*drugs.AUC_RANGE),
        f"{key_added}_high": (auc + model.margin).clip(*drugs.AUC_RANGE),
    }
    accuracy = {"rho": model.rho, "rho_single_gene": model.rho_single_gene, "n": model.n, "mean_auc": model.intercept}
    inputs.save(
        adata,
        source,
        key_added,
        "drug_response",
        {},
        obs={f"{key_added}_reason": as_text(np.array(REASONS)[result[:, 0].astype(int)])},
        obsm=tables,
        name=key_added,
        accuracy=pd.DataFrame(accuracy, names),
        note=NO_ADVICE,
    )
    return adata if copy else None


def _predict(figures: Figures, samples: Profile) -> Array:
    auc = drugs.predict(figures.drugs, samples.levels)
    reason = reasons(samples, ~np.isnan(auc[:, 0]))
    auc[reason > 0] = np.nan
    return np.column_stack([reason, auc])
