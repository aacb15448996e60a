import numpy as np
import pandas as pd
from anndata import AnnData

from .._clinical import obs
from .._core.arguments import check_anndata
from .._core.docstrings import shared_parameters
from .._core.labels import original

COLUMNS = ["kind", "role", "n_missing", "missing", "baseline", "reason", "question"]


@shared_parameters
def clinical(adata: AnnData) -> pd.DataFrame:
    """How each of your columns of ``obs`` is read, and why. :func:`pp.set_clinical` corrects it.

    Parameters
    ----------
    adata
        {adata}

    Returns
    -------
    A row per column, other than those that tools wrote. ``kind`` is number, yes/no, levels, ID, date or text, and
    ``role`` is patient, visit, batch, clinical or none. ``n_missing`` counts the gaps, and ``missing`` lists the cells
    that stand for one. ``baseline`` is the first level of the visit. A model that uses a column with a ``question``
    stops and asks it.

    Examples
    --------
    >>> aml.get.clinical(aml.datasets.simulate_cohort(50)).loc[["age", "sex"], "kind"].tolist()
    ['number', 'levels']
    """
    check_anndata(adata)
    rows = {}
    for name, (values, entry) in obs.record(adata).items():
        reason = "; ".join(filter(None, [entry.reason, entry.caveat]))
        n_missing = int(np.sum(obs.as_levels(values, entry).isna()))
        cells = [", ".join(own) for own in (entry.missing, entry.baseline)]
        rows[original(name)] = (entry.kind, entry.role, n_missing, *cells, reason, entry.question)
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="column"), COLUMNS)
