"""Whether a name that a user gives can mean only one thing: a column, or a gene."""

import json
import shlex
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from . import labels
from .errors import InputError, not_found, warn

# In every tool, a parameter with one of these names takes columns or genes.
VARIABLE_PARAMETERS = ("by", "columns", "covariates", "first", "groupby", "marker", "scores", "second", "strata", "x")
# These hold facts about the patient, which no gene can be. EFS and SCT are genes' symbols too.
FACT_PARAMETERS = ("event", "subject", "time", "timepoint")
HALVES = ("low", "high")


def named(params: Mapping[str, Any], parameters: Iterable[str]) -> list[str]:
    """The names that these of a call's parameters hold."""
    names = []
    for parameter in parameters:
        given = params.get(parameter)
        items = given if isinstance(given, list | tuple | np.ndarray | pd.Index) else [given]
        names += [str(item) for item in items if isinstance(item, str)]
    return names


def check_call(adata: AnnData, params: Mapping[str, Any], facts: Iterable[str] = ()) -> None:
    check_facts(adata, *named(params, FACT_PARAMETERS), *facts)
    if names_a_level(params.get("group"), params.get("control")):
        params = {**params, "groupby": None}
    check_variables(adata, *named(params, VARIABLE_PARAMETERS), layer=params.get("layer"))


def names_a_level(*groups: Any) -> bool:
    """A gene's only groups are its halves, so a call that names any other group can only mean a column."""
    return any(group is not None and labels.folded(str(group)) not in HALVES for group in groups)


def check_facts(adata: AnnData, *names: str | None) -> None:
    for name in filter(None, names):
        if name not in adata.obs and labels.own_column(adata, name) is None and labels.gene(adata, name) is not None:
            raise not_found(name, "sample column", adata.obs.columns)


def check_variables(adata: AnnData, *terms: str | None, layer: str | None = None) -> None:
    """Refuse a name that is both a column and a gene, or a gene whose matrix is in doubt."""
    for name in labels.parts(adata, *(term for term in terms if isinstance(term, str))):
        column = labels.own_column(adata, name)
        if column is not None:
            _check_column(adata, name, labels.original(column))
        elif (values := labels.gene(adata, name)) is not None and name != values.name:
            _check_gene(name, values.attrs["gene"], layer)


def _check_column(adata: AnnData, name: str, column: str) -> None:
    if not labels.is_gene_name(adata, name):
        return
    declared = json.loads(adata.uns.get("pyaml_states", {}).get("declared", "{}"))
    if "role" in declared.get(column, {}):
        return
    flag = shlex.quote(f"{column}:role=clinical")
    raise InputError(
        f"{name!r} is both a column of obs and a gene. For the gene's expression, write {labels.GENE + ':' + name!r}. "
        f"For the column, say so once: aml.pp.set_clinical(adata, {column!r}, role='clinical') (--set-clinical {flag})."
    )


def _check_gene(name: str, symbol: str, layer: str | None) -> None:
    if ":" in name:
        return
    if layer is not None:
        raise InputError(
            f"The gene {name!r} could be read from two matrices. Write {layer + ':' + name!r} for the layer that this "
            f"call uses, or {labels.GENE + ':' + name!r} for X."
        )
    # Clinical abbreviations, such as FAB and RFS, are among the genes' aliases.
    if name != symbol and not name.startswith("ENS") and not name.isdecimal():
        warn(f"There is no column {name!r}, so it is read as another name for the gene {symbol}.")
