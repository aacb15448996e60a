from collections.abc import Mapping, Sequence
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core.arguments import as_list, check_anndata, check_flags
from ..._core.docstrings import shared_parameters
from ..._core.errors import InputError, check_choice, warn
from ..._core.log import logger
from ..._core.types import Array
from ..._scale import UNKNOWN_LOG, Expression
from ...methods.compare import wilcoxon
from ...methods.stats import q_values, two_sided
from .._shared import inputs
from ._two_groups import TwoGroups, confounded, is_mostly_paired, require_values

Method = Literal["edger", "limma", "voom"]
METHODS = get_args(Method)  # those of R
LEVEL = 0.05
LIKELY_SHARE = 0.01  # of the genes: more than this seldom separate two groups of patients completely
NEARLY = 0.95  # of the largest z that ranks can give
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
    method: Literal["wilcoxon", "edger", "limma", "voom"] = "wilcoxon",
    use: str | None = None,
    columns: str | Sequence[str] | None = None,
    test: Literal["ql", "lrt", "exact"] = "ql",
    covariates: str | Sequence[str] | None = None,
    subject: obs.Subject = None,
    filter_genes: bool = True,
    normalize: Literal["TMM", "TMMwsp", "RLE", "upperquartile", "none"] | None = None,
    trend: bool = False,
    legacy: bool = False,
    layer: str | None = None,
    mask_obs: obs.Mask = None,
    key_added: str = "differential",
) -> pd.DataFrame:
    """Compare two groups, gene by gene: by Wilcoxon's tests, or with R's edgeR or limma.

    Only the two groups' samples are used. :doc:`/methods/groups` gives the formulas, and says which method suits which
    study.

    Parameters
    ----------
    adata
        {adata}
    groupby
        {groupby}
    group, control
        A level each, or a list. ``control=None`` is every other level.
    method
        ``"wilcoxon"`` takes any scale and needs no R, but it needs about ten subjects a group, or twelve pairs.
        ``"edger"`` or ``"voom"`` for counts; ``"limma"`` for scores, or for logarithms: those that you have declared
        as they are, and otherwise log2(CPM + 1) of counts or log2(x + 1) of linear values.
    use
        A table of ``obsm``, such as gene-set scores, to test in place of the genes.
    columns
        Columns of ``obs`` to test in place of the genes.
    test
        edgeR's ``"ql"`` (quasi-likelihood), ``"lrt"`` or ``"exact"``.
    covariates
        Columns of ``obs`` to adjust for, such as a batch; ``"a:b"`` is an interaction. Wilcoxon's tests become Quade's
        rank analysis of covariance.
    subject
        {subject} Wilcoxon's tests pair the subjects that are in both groups, as :func:`compare_groups` does. limma and
        voom block on it with ``duplicateCorrelation``. For edgeR, a subject's samples in one group are summed, and
        subjects are terms of the design if most are in both groups.
    filter_genes
        Whether to leave out genes that are hardly expressed: by ``filterByExpr`` for edgeR and voom, and by a like rule
        for Wilcoxon's tests.
    normalize
        For counts, the method of ``normLibSizes``; by default ``"TMM"``. Wilcoxon's tests take ``"RLE"``, their
        default, or ``"none"`` for plain CPM.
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
    filtered out. For scores, the first two are the difference and the mean. ``test`` names the test. The p-values of
    edgeR and limma are R's own, so ``p_value_textbook`` is the same. For Wilcoxon's tests ``statistic`` is z, ``n``
    counts subjects, and ``p_value_textbook`` is that of ``wilcox.test``, which knows no covariates.

    See Also
    --------
    enrich : Test gene sets on this table.
    compare_groups : Compare a few scores or labels, also among more than two groups.

    References
    ----------
    - Wilcoxon 1945, Biometrics Bull. https://doi.org/10.2307/3001968
    - Quade 1967, J Am Stat Assoc.
    - Robinson et al. 2010, Bioinformatics. https://doi.org/10.1093/bioinformatics/btp616
    - Ritchie et al. 2015, Nucleic Acids Res. https://doi.org/10.1093/nar/gkv007

    Examples
    --------
    >>> adata = aml.datasets.simulate_cohort(60)
    >>> genes = aml.tl.differential(adata, "group", "AML", control="healthy")
    >>> bool((genes["q_value"] < 0.05).any())
    True
    """
    check_anndata(adata)
    check_choice("method", method, ("wilcoxon", *METHODS))
    check_choice("test", test, ("ql", "lrt", "exact"))
    if method == "wilcoxon":
        check_choice("normalize", normalize, (None, "RLE", "none"))
    check_choice("normalize", normalize, (None, "TMM", "TMMwsp", "RLE", "upperquartile", "none"))
    check_flags(filter_genes=filter_genes, trend=trend, legacy=legacy)
    named = None if columns is None else as_list(columns)
    if named is not None and (use is not None or not named):
        raise InputError("columns must name at least one column, and cannot be given together with use.")
    of_genes = use is None and named is None
    if not of_genes and method in ("edger", "voom"):
        raise InputError(f"{method} needs counts. For scores, use method='wilcoxon' or 'limma'.")
    adjust = as_list(covariates)
    groups = TwoGroups.find(adata, groupby, group, control, adjust, subject, obs.mask(adata, mask_obs))
    options: dict[str, Any] = {
        "method": method,
        "test": test,
        "filter_genes": filter_genes,
        "normalize": normalize or ("RLE" if method == "wilcoxon" else "TMM"),
        "trend": trend,
        "legacy": legacy,
    }
    versions = None
    source: Expression | None
    if method == "wilcoxon" and of_genes:
        source = inputs.expression(adata, layer)
        table = _genes_by_ranks(adata, source, groups, filter_genes, options["normalize"])
    else:
        values, names, source = _features(adata, use, named, layer, method, groups.rows)
        if method == "wilcoxon":
            table = _by_ranks(values.T, np.ones(len(names), dtype=bool), names, groups)
        else:
            table, versions = contrast(values, groups.samples, groups.case, groups.fixed, groups.cluster, **options)
            table.index = names.rename("feature")
    if method == "edger" and groups.edger_text:
        warn(f"{groups.edger_text} method='voom' and Wilcoxon's tests use both the pairs and the others.")
    if method == "wilcoxon" and (reason := too_few_subjects(table, groups)):
        warn(reason + " For genes, use method='edger' or 'limma', which need R (--engine r)." * of_genes)
    params = {
        "groupby": groupby,
        "group": group,
        "control": control,
        "use": use,
        "columns": named,
        "covariates": adjust,
        "subject": groups.subject,
        "rows": groups.samples,
        **options,
    }
    inputs.save(adata, source, key_added, "differential", params, r_versions=versions, table=table)
    return table


def is_of_genes(call: Mapping[str, Any]) -> bool:
    """Whether a stored call tested genes, and not scores."""
    return "use" not in call["params"] and "columns" not in call["params"]


def strength(table: pd.DataFrame) -> pd.Series:
    """Change × −log p. A rank test gives the same p to every gene that parts the groups, however little it changes."""
    return -table["log2_fc"] * np.log(table["p_value"].clip(1e-300))


def strongest(table: pd.DataFrame, n: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The ``n`` strongest rows that rise, and those that fall. Those that pass come first."""
    tested = table.dropna(subset="p_value")
    tested = tested.iloc[np.lexsort((-strength(tested).abs(), tested["q_value"] >= LEVEL))]
    return tested[tested["log2_fc"] > 0].head(n), tested[tested["log2_fc"] < 0].head(n)


def _features(
    adata: AnnData, use: str | None, columns: list[str] | None, layer: str | None, method: str, rows: Array
) -> tuple[Array, pd.Index, Expression | None]:
    if columns is not None:
        names = pd.Index(columns).unique()
        return np.column_stack([obs.numbers(adata, name, rows)[rows] for name in names]), names, None
    values, names, source = inputs.features(adata, use, layer, "declared" if method == "limma" else "counts", rows)
    if source is not None and method == "limma":
        _report_logs(source)
    return values, names, source


def _genes_by_ranks(
    adata: AnnData, source: Expression, groups: TwoGroups, filter_genes: bool, normalize: str
) -> pd.DataFrame:
    _report_base(source)
    names, columns = inputs.distinct_genes(adata.var_names.tolist())
    values, keep = groups.log_values(source, columns, filter_genes=filter_genes, normalize=normalize)
    return _by_ranks(values, keep, names, groups)


def _by_ranks(values: Array, keep: Array, names: pd.Index, groups: TwoGroups) -> pd.DataFrame:
    """``values`` has a row for each of the ``names`` that ``keep`` marks."""
    found = wilcoxon.compare(values, groups.parts)
    test = np.full(len(keep), wilcoxon.name(groups.parts), dtype=object)
    test[keep] = found.test
    n = np.full(len(keep), found.n.max())
    n[keep] = found.n
    return pd.DataFrame(
        {
            "log2_fc": inputs.spread(found.difference, keep),
            "mean_log2": inputs.spread(_means(values), keep),
            "test": test,
            "statistic": inputs.spread(found.z, keep),
            "p_value": inputs.spread(found.p_value, keep),
            "p_value_textbook": inputs.spread(found.p_value_textbook, keep),
            "q_value": inputs.spread(q_values(found.p_value), keep),
            "n": n,
        },
        index=names.rename("feature"),
    )


def _means(values: Array) -> Array:
    means = values.mean(axis=1)
    gaps = np.isnan(means)
    means[gaps] = pd.DataFrame(values[gaps]).mean(axis=1)
    return means


def too_few_subjects(table: pd.DataFrame, groups: TwoGroups) -> str:
    """A sentence, if nothing passed a rank test and the groups' sizes all but ruled that out; else nothing."""
    if (table["q_value"] < LEVEL).any():
        return ""
    n_tested = table["p_value"].count()
    best = wilcoxon.smallest_p(groups.parts)
    needed = int(np.ceil(best / LEVEL * n_tested))  # by Benjamini and Hochberg's rule
    opening = f"The groups are too small for a rank test: with {groups.sizes_text},"
    if best >= LEVEL:
        return f"{opening} p cannot be below {best:.2g}, so nothing can pass q < {LEVEL}."
    if needed > max(1, LIKELY_SHARE * n_tested):
        return (
            f"{opening} p cannot be below {best:.2g}, so nothing can pass q < {LEVEL} unless {needed:,} of the "
            f"{n_tested:,} tested separate the groups completely."
        )
    # Ties can give a few samples a z near the limit, but not the p that goes with it.
    limit = NEARLY * wilcoxon.largest_z(groups.parts)
    if ((table["statistic"].abs() >= limit) & (table["p_value"] <= two_sided(NEARLY * limit))).any():
        return f"{opening} nothing passes q < {LEVEL}, not even what separates the groups all but completely."
    return ""


def _report_logs(source: Expression) -> None:
    if source.record.own_logs and source.record.raw:
        warn(
            "These are logarithms of raw counts, and limma takes them as declared, with their differences in depth. To "
            "have them normalised, declare unit='counts' too (--unit counts)."
        )
    _report_base(source)


def _report_base(source: Expression) -> None:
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
    require_values(samples, gaps)
    if cluster is not None and len(np.unique(cluster)) == len(cluster):
        cluster = None  # no subject repeats, so there is nothing to block on
    if method == "edger" and cluster is not None:
        values, case, fixed = _by_subject(values, case, fixed, cluster)
    matrix = np.column_stack([np.ones(len(case)), fixed, case])
    if np.linalg.matrix_rank(matrix) < matrix.shape[1]:
        raise confounded()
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
    paired = is_mostly_paired(libraries)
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
