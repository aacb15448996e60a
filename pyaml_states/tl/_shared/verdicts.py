"""What ``run`` found of a result, so that a model's card says the same as the report."""

from typing import Literal

import pandas as pd
from anndata import AnnData

from ..._core import store
from .model import Call

# That a score predicts on its own; that it adds to the clinical factors; that the disease axis parts the groups.
Claim = Literal["alone", "beyond", "axis"]


def stored_finding(adata: AnnData, call: Call, claim: Claim, column: str) -> pd.Series | None:
    """The row of the run's findings that makes this claim of a column, unless ``call`` has been repeated since."""
    findings = store.results(adata, "run").get("findings")
    if findings is None or findings["order"] < call["order"] or "claim" not in findings["table"]:
        return None
    table = findings["table"]
    rows = table[(table["claim"] == claim) & (table["column"] == column)]
    return rows.iloc[0] if len(rows) else None


def is_borne_out(finding: pd.Series) -> bool:
    """A score that holds in the wrong direction has not predicted."""
    return bool(finding["holds"] and not finding["opposite"])
