from collections.abc import Sequence
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core.arguments import as_list, check_anndata, check_flags
from ..._core.docstrings import shared_parameters
from ..._core.errors import InputError, check_choice, format_names, warn
from ..._core.log import logger
from ..._core.types import Array
from ..._scale import UNKNOWN_LOG, Expression
from ...methods.stats import q_values
from .._shared import inputs
from .._shared.covariates import complete_rows, design

Method = Literal["edger", "limma", "voom"]
METHODS = get_args(Method)
TESTS = {
    "ql": "edgeR quasi-likelihood F",
    "lrt": "edgeR likelihood ratio",
    "exact": "edgeR exact",
    "limma": "limma moderated t",
    "voom": "limma-voom moderated t",
}


@shared_parameters
def differential(
    adata: AnnData,
    groupby: str,
    group: Any,
    *,
    control: Any,
    method: Method,
    use: str | None = None,
    test: Literal["ql", "lrt", "exact"] = "ql",
    covariates: str | Sequence[str] | None = None,
    subject: obs.Subject = None,
    filter_genes: bool = True,
    normalize: Literal["TMM", "TMMwsp", "RLE", "upperquartile", "none"] = "TMM",
    trend: bool = False,
    legacy: bool = False,
    layer: str | None = None,
    mask_obs: obs.Mask = None,
    key_added: str = "differential",
) -> pd.DataFrame:
    """Compare two groups, gene by gene, with R's edgeR or limma. Only the two groups' samples are used.

    Parameters
    ----------
    adata
        {adata}
    groupby
        {groupby}
    group, control
        A level each, or a list. ``control=None`` is every other level.
    method
        ``"edger"`` or ``"voom"`` for counts; ``"limma"`` for the table ``obsm[use]``, or for logarithms: those that
        you have declared as they are, and otherwise log2(CPM + 1) of counts or log2(x + 1) of linear values.
    use
        A table of ``obsm``, such as gene-set scores, to test in place of the genes.
    test
        edgeR's ``"ql"`` (quasi-likelihood), ``"lrt"`` or ``"exact"``.
    covariates
        Columns of ``obs`` to adjust for; ``"a:b"`` is an interaction.
    subject
        {subject} limma and voom block on it with ``duplicateCorrelation``. For edgeR, a subject's samples in one group
        are summed, and subjects are terms of the design if most are in both groups.
    filter_genes, normalize
        For counts: whether to apply ``filterByExpr``, and the method of ``normLibSizes``.
    trend
        limma's prior variance follows the mean.
    legacy
        Use the defaults of edgeR 3 and limma 3.54, as the papers did, whichever versions are installed. By default
        the result is that of a plain script on the installed ones. The stored call has this choice and the versions.
    layer
        {layer}
    mask_obs
        {mask_obs}
    key_added
        {key_added}

    Returns
    -------
    A row per feature: ``log2_fc``, ``mean_log2``, ``statistic``, ``p_value`` and ``q_value``, missing if it was
    filtered out. ``test`` names the test. Its p-value is R's own, so ``p_value_textbook`` is the same.
    """
    check_anndata(adata)
    check_choice("method", method, ("edger", "limma", "voom"))
    check_choice("test", test, ("ql", "lrt", "exact"))
    check_choice("normalize", normalize, ("TMM", "TMMwsp", "RLE", "upperquartile", "none"))
    check_flags(filter_genes=filter_genes, trend=trend, legacy=legacy)
    if use is not None and method != "limma":
        raise InputError(f"{method} needs counts. For obsm[{use!r}], use method='limma'.")
    adjust = as_list(covariates)
    controls, cases = inputs.two_groups(
        adata, groupby, group, control, complete_rows(adata, adjust, obs.mask(adata, mask_obs))
    )
    rows = controls | cases
    values, names, source = inputs.features(adata, use, layer, "declared" if method == "limma" else "counts", rows)
    if source is not None and method == "limma":
        _report_logs(source)
    subject_name, cluster = obs.subjects(adata, subject, rows)
    options: dict[str, Any] = {
        "method": method,
        "test": test,
        "filter_genes": filter_genes,
        "normalize": normalize,
        "trend": trend,
        "legacy": legacy,
    }
    table, versions = contrast(
        values, adata.obs_names[rows], cases[rows], design(adata, adjust, rows)[0], cluster, **options
    )
    table.index = names.rename("feature")
    params = {
        "groupby": groupby,
        "group": group,
        "control": control,
        "use": use,
        "covariates": adjust,
        "subject": subject_name,
        "rows": adata.obs_names[rows],
        **options,
    }
    inputs.save(adata, source, key_added, "differential", params, r_versions=versions, table=table)
    return table


def _report_logs(source: Expression) -> None:
    if source.record.own_logs and source.record.raw:
        warn(
            "These are logarithms of raw counts, and limma takes them as declared, with their differences in depth. To "
            "have them normalised, declare unit='counts' too (--unit counts)."
        )
    if source.scale == UNKNOWN_LOG:
        warn("The base of these logarithms is not known, so log2_fc and mean_log2 are in that base.")


def contrast(
    values: Array,
    samples: pd.Index,
    case: Array,
    fixed: Array,
    cluster: Array | None,
    *,
    method: str,
    test: str = "ql",
    filter_genes: bool = True,
    normalize: str = "TMM",
    trend: bool = False,
    legacy: bool = False,
) -> tuple[pd.DataFrame, dict[str, str]]:
    from r_shims import edger, limma

    gaps = np.isnan(values).all(axis=1) if method == "limma" else np.isnan(values).any(axis=1)
    if gaps.any():
        raise InputError(
            f"Samples {format_names(samples[gaps])} are empty or have missing counts. Leave them out with mask_obs."
        )
    if cluster is not None and len(np.unique(cluster)) == len(cluster):
        cluster = None  # no subject repeats, so there is nothing to block on
    if method == "edger" and cluster is not None:
        values, case, fixed = _by_subject(values, case, fixed, cluster)
    matrix = np.column_stack([np.ones(len(case)), fixed, case])
    if np.linalg.matrix_rank(matrix) < matrix.shape[1]:
        raise InputError("The group is confounded with the covariates or subjects, so its effect cannot be estimated.")
    if len(matrix) <= matrix.shape[1]:
        raise InputError(
            f"{len(matrix)} independent samples leave no replicates for a model of {matrix.shape[1]} terms."
        )
    if method == "edger":
        if test == "exact" and fixed.shape[1]:
            raise InputError("edgeR's exact test takes no covariates or pairing. Use test='ql' or 'lrt'.")
        reply = edger.differential(values, matrix, test=test, filter=filter_genes, normalize=normalize, legacy=legacy)
    elif method == "voom":
        reply = limma.voom(values, matrix, block=cluster, filter=filter_genes, normalize=normalize, legacy=legacy)
    else:
        reply = limma.differential(values, matrix, block=cluster, trend=trend, legacy=legacy)
    table = pd.DataFrame(
        inputs.spread(reply["table"], reply["keep"] > 0), columns=["log2_fc", "mean_log2", "statistic", "p_value"]
    )
    table.insert(2, "test", TESTS[test if method == "edger" else method])
    table["p_value_textbook"] = table["p_value"]
    return table.assign(q_value=q_values(table["p_value"].to_numpy()), n=int(reply["n"][0])), reply["versions"]


def _by_subject(counts: Array, case: Array, fixed: Array, subject: Array) -> tuple[Array, Array, Array]:
    """edgeR has no random effects: one library per subject and group, paired where most subjects have both."""
    cells, position = np.unique(np.column_stack([subject, case]), axis=0, return_inverse=True)
    members = (position.ravel() == np.arange(len(cells))[:, None]).astype(float)
    fixed = members @ fixed / members.sum(axis=1, keepdims=True)
    libraries = np.bincount(cells[:, 0])
    paired = (libraries == 2).sum() >= (libraries > 0).sum() / 2
    logger.info(
        "edgeR gets %d libraries, summed by subject and group%s.", len(cells), ", with a term per subject" * int(paired)
    )
    if paired:
        within = [
            np.ptp(column[np.isin(cells[:, 0], np.flatnonzero(libraries == 2))].reshape(-1, 2), axis=1).any()
            for column in fixed.T
        ]
        fixed = np.column_stack([fixed[:, np.array(within, dtype=bool)], cells[:, :1] == np.unique(cells[:, 0])[1:]])
    order = np.argsort(members.argmax(axis=1))  # as in the data, since edgeR's last digits follow the order
    return (members @ counts)[order], cells[order, 1], fixed[order]
