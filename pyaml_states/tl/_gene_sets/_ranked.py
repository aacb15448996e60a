"""Gene sets in a whole table of ``differential``."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from ..._core import store
from ..._core.errors import InputError
from ..._core.labels import named_test
from ..._core.types import Array
from ...methods.gene_sets import ranked as method
from ...methods.stats import q_values
from .._compare import TwoGroups, is_of_genes, strength
from .._shared import inputs
from .._shared.sets import Sets

MAX_Q = 0.1  # the laxest usual cut-off
TEST = "mean t against other genes, allowing for their correlation"


def source_call(adata: AnnData, table: pd.DataFrame) -> tuple[str, Mapping[str, Any]]:
    """The stored call that made the table, which says what the samples, covariates and pairs were."""
    as_list = "To test a list of genes, pass their names, such as table.index."
    if not {"p_value", "log2_fc"} <= set(table) or not table.index.is_unique:
        raise InputError(f"genes must be a list of names, or the table that aml.tl.differential returned. {as_list}")
    # The opposite contrast has the same p-values, and a table that has been in a text file has lost its last digits.
    given = table.dropna(subset="p_value").filter(["p_value", "log2_fc", "statistic"])
    for key, call in reversed(store.results(adata, "differential").items()):
        stored = call["table"].dropna(subset="p_value")
        if not is_of_genes(call) or not np.allclose(stored.reindex_like(given), given, 1e-6, 1e-12, equal_nan=True):
            continue
        if len(given) < len(stored):
            raise InputError(
                f"The table has {len(given):,} of the {len(stored):,} genes that were tested. Pass it whole, since "
                f"sets are compared with all the other genes. {as_list}"
            )
        store.require_fresh(adata, call)
        return key, call
    raise InputError(
        "This table is not a result of aml.tl.differential on the genes of these samples, or a later call has replaced "
        f"it. Run that again, with a key_added for each comparison. {as_list}"
    )


def call_behind(adata: AnnData, genes: list[str]) -> tuple[str, Mapping[str, Any]] | None:
    """The latest stored call of ``differential`` in which all of a list's genes passed, if there is one."""
    for key, call in reversed(store.results(adata, "differential").items()):
        if is_of_genes(call) and not store.stale_cause(adata, call):
            q_value = call["table"]["q_value"]
            if set(genes) <= set(q_value.index[q_value < MAX_Q]):
                return key, call
    return None


def ranked_enrichment(
    adata: AnnData, call: Mapping[str, Any], sets: Sets, min_size: int, max_size: int | None
) -> tuple[pd.DataFrame, int]:
    """A row per set, best first, and the number of genes that they were compared with."""
    params = call["params"]
    groups = TwoGroups.of_call(adata, call)
    parts = [part for part in groups.parts if part.df > 0]
    if not parts:
        raise InputError(f"With {groups.sizes_text}, nothing is left to show how the genes are correlated.")
    names, columns = inputs.distinct_genes(adata.var_names.tolist())
    table = call["table"].reindex(names)
    if table["p_value"].count() < call["table"]["p_value"].count():
        raise InputError("Genes have been dropped or renamed since this table was made. Run aml.tl.differential again.")
    # Also for limma, which tests every gene: hardly expressed ones would lean to the deeper group, all together.
    values, keep = groups.log_values(
        inputs.expression(adata, params.get("layer")),
        columns,
        filter_genes=bool(params["filter_genes"]),
        normalize="none" if params["normalize"] == "none" else "RLE",
    )
    is_tested = table["p_value"].notna().to_numpy()
    if not is_tested[keep].all():
        values = values[is_tested[keep]]
    keep = keep & is_tested
    members = _members(adata, sets, keep)
    size = np.diff(members.indptr)
    used = (size >= min_size) & (size <= (max_size or np.inf))
    if not used.any():
        raise InputError(f"No gene set has {min_size} or more tested genes; the largest has {size.max()}.")
    members = members[np.flatnonzero(used)]
    found = method.leaning(members, values, parts)
    genes = names[keep].to_numpy()
    clear = strength(table).where(table["p_value"] < 0.05, 0).to_numpy()[keep]
    leading = [genes[own].tolist() for own in method.leading(members, clear, found.t > 0)]
    result = pd.DataFrame(
        {
            "direction": np.where(found.t > 0, "up", "down").astype(object),
            "n_genes": size[used],
            "mean_t": found.mean_t,
            "statistic": found.t,
            **named_test(TEST, found.p_value, found.p_value_independent),
            "q_value": q_values(found.p_value),
            "leading_genes": pd.Series(leading, sets.names[used], dtype=object),
        },
        index=sets.names[used],
    )
    return result.iloc[np.lexsort((-np.abs(found.t), found.p_value))], len(genes)


def _members(adata: AnnData, sets: Sets, keep: Array) -> sparse.csr_array:
    """Sets × the table's kept rows. The sets know a gene by its symbol, and the table by the matrix's name for it."""
    gene = np.arange(adata.n_vars)
    if sets.columns is not None:
        gene[sets.columns.source] = sets.columns.target
    is_first = ~adata.var_names.duplicated()
    return sets.members[:, gene[is_first][keep]]
