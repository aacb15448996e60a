"""The genetic subtype of an AML, from the built-in model."""

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import genetics
from ..._core import store
from ..._core.arguments import check_anndata
from ..._core.docstrings import shared_parameters
from ..._core.types import Array
from ...datasets import diagnosis_model
from ...methods.diagnosis.figures import Figures, Profile
from ...methods.diagnosis.subtype import NO_CALL, OTHER, SUBTYPES, SURE, log_likelihoods, probabilities
from .._shared import inputs
from ._reading import REASONS, as_categories, as_text, map_profiles, reasons

CALLS = (*SUBTYPES, NO_CALL)


@shared_parameters
def subtype(
    adata: AnnData, *, layer: str | None = None, key_added: str = "subtype", copy: bool = False
) -> AnnData | None:
    """Which genetic subtype each AML's expression looks like.

    The model is built in, and a sample's result depends on no other sample. It takes human RNA-seq from children or
    adults, in any unit, genome-wide or from a panel with 200 of its genes. It is a linear discriminant analysis with a
    factor model's covariance. See :doc:`/subtypes` for its formula, sources and accuracy.

    A call needs a probability of 2/3. It is a reason to look for the lesion, and does not replace that test. ``other``
    means none of the seven subtypes, and does not establish that the sample is a leukaemia.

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
    Writes ``obs["subtype"]``: ``PML::RARA``, ``RUNX1::RUNX1T1``, ``CBFB::MYH11``, ``KMT2A-r``, ``NPM1``, ``CEBPA``,
    ``NUP98::NSD1``, ``other`` or ``no call``. ``obs["subtype_reason"]`` says why there is no call, and
    ``obs["subtype_genes"]`` names the raised genes that speak most for a subtype. ``obsm["subtype"]`` has the
    probabilities, which are missing where the model does not apply. Where ``obs`` records genetics,
    ``uns["subtype"]["disagreements"]`` lists the calls that contradict them.

    See Also
    --------
    check_samples : The lineage, and swapped or poor samples.
    drug_response : The predicted ex vivo response to drugs.

    References
    ----------
    - Bolouri et al. 2018, Nat Med. https://doi.org/10.1038/nm.4439
    - Cancer Genome Atlas 2013, N Engl J Med. https://doi.org/10.1056/NEJMoa1301689
    - Bottomly et al. 2022, Cancer Cell.

    Examples
    --------
    >>> adata = aml.datasets.corces2016()
    >>> aml.tl.subtype(adata)
    >>> adata.obs.loc[["SU048-Blasts", "5852-Bcell"], "subtype"].tolist()
    ['NPM1', 'no call']
    """
    check_anndata(adata)
    adata = store.target(adata, copy)
    source = inputs.expression(adata, layer)
    result = map_profiles(adata, source, _classify, "Finding the subtypes")
    reason, chances, evidence = np.split(result, [1, 1 + len(SUBTYPES)], axis=1)

    why = as_text(np.array(REASONS)[reason[:, 0].astype(int)])
    best = np.nan_to_num(chances).argmax(axis=1)
    for row in np.flatnonzero((why == "") & (chances.max(axis=1) < SURE)):
        first, second = np.argsort(-chances[row], kind="stable")[:2]
        why[row] = f"the model is unsure between {SUBTYPES[first]} and {SUBTYPES[second]}"
    codes = np.where(why == "", best, CALLS.index(NO_CALL))
    calls = as_categories(codes, CALLS)

    genes = diagnosis_model()[0].to_numpy()
    evidence[codes >= OTHER] = np.nan
    behind = [", ".join(genes[row[~np.isnan(row)].astype(int)]) for row in evidence]
    table = pd.DataFrame(chances, adata.obs_names, list(SUBTYPES))
    n_compared, disagreements = _against_genetics(adata, np.asarray(calls), chances.max(axis=1))
    inputs.save(
        adata,
        source,
        key_added,
        "subtype",
        {},
        obs={key_added: calls, f"{key_added}_reason": why, f"{key_added}_genes": as_text(behind)},
        obsm={key_added: table},
        name=key_added,
        n_compared=n_compared,
        disagreements=disagreements,
    )
    return adata if copy else None


def _classify(figures: Figures, samples: Profile) -> Array:
    scores, evidence = log_likelihoods(figures.subtype, samples.levels)
    reason = reasons(samples, ~np.isnan(scores[:, 0]))
    chances = probabilities(figures.subtype, scores)
    chances[reason > 0] = np.nan
    return np.column_stack([reason, chances, evidence])


def _against_genetics(adata: AnnData, calls: Array, chance: Array) -> tuple[int, pd.DataFrame]:
    """How many calls the clinical table can judge, and those that it contradicts."""
    recorded = genetics.recorded_lesions(adata)
    is_called = calls[:, None] == recorded.columns.to_numpy()
    has, lacks = (recorded == 1).to_numpy(), (recorded == 0).to_numpy()
    agrees = (has & is_called).any(axis=1)
    differs = (calls != NO_CALL) & ~agrees & (has.any(axis=1) | (lacks & is_called).any(axis=1))
    agrees |= (calls == "other") & ~has.any(axis=1) & lacks.any(axis=1)

    rows = np.flatnonzero(differs)
    in_table = [", ".join(recorded.columns[has[row]]) or f"not {calls[row]}" for row in rows]
    columns = {"subtype": as_text(calls[rows]), "probability": chance[rows], "recorded": as_text(in_table)}
    table = pd.DataFrame(columns, adata.obs_names[rows])
    return int(np.sum(agrees | differs)), table.sort_values("probability", ascending=False, kind="stable")
