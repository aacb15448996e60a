from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core.arguments import check_anndata, check_counts
from ..._core.docstrings import shared_parameters
from ..._core.errors import InputError, check_range, format_names, warn
from ..._core.labels import named_test
from ..._core.log import track
from ..._core.types import Array, Seed
from ...methods.blas import one_blas_thread
from ...methods.networks.groups import MEASURES, Networks, can_be_flat
from .._shared import inputs
from .._shared.groups import one_per_subject
from .._shared.permutation import permutation_test
from ._ccc import MIN_NODES, find_nodes, usable_nodes

TEST = "difference in normalised CCC, permuted"


@shared_parameters
def group_ccc(
    adata: AnnData,
    genes: Sequence[str] | None,
    groupby: str,
    *,
    n_samples: int | None = None,
    n_draws: int = 100,
    n_null: int = 100,
    n_perm: int = 200,
    subject: obs.Subject = None,
    layer: str | None = None,
    mask_obs: obs.Mask = None,
    key_added: str = "group_ccc",
    rng: Seed = 0,
) -> pd.DataFrame:
    """The hierarchy of each group's co-expression network: how like a tree it is.

    Two genes are linked by their absolute Pearson correlation across the group's patients. The network's :func:`ccc` is
    compared with that of networks with shuffled links, and the groups are compared by permuting patients. See
    :doc:`/methods/hierarchy` for the method.

    Parameters
    ----------
    adata
        {adata}
    genes
        The nodes; ``None`` for :func:`datasets.bullinger_genes`.
    groupby
        Outcomes, risk classes or any other levels. For quantiles of survival, make a column with
        :func:`survival_groups`.
    n_samples, n_draws
        Each network is made from this many patients of a group, by default 80% of the smallest, drawn ``n_draws``
        times. With fewer than two draws per patient of a group, its interval is wider than it need be.
    n_null
        Random networks per draw, with the same weights on shuffled links.
    n_perm
        Permutations of the patients, for the test between groups. Each takes ten draws a group. They stop
        early once no p can be small.
    subject
        {subject}
    layer
        {layer}
    mask_obs
        {mask_obs}
    key_added
        {key_added}
    rng
        {rng}

    Returns
    -------
    A row per group: ``ccc``, ``ccc_null``, ``ccc_norm`` = (ccc − null) / (1 − null) with a 95% interval from the
    delete-d jackknife, ``z``, ``ccc_degree_only``, and the ``p_value`` for any difference. ``uns`` also has the
    ``pairs``' tests.

    See Also
    --------
    sample_ccc : The hierarchy of each patient's network.
    pl.group_ccc : Plot the groups.

    References
    ----------
    - Tripathi and Deem 2015, Phys Biol. https://doi.org/10.1088/1478-3975/12/1/016016

    Examples
    --------
    >>> adata = aml.datasets.simulate_cohort(60)
    >>> list(aml.tl.group_ccc(adata, adata.var_names[300:340], "group", n_draws=10, n_perm=0).index)
    ['healthy', 'AML']
    """
    check_anndata(adata)
    check_counts(n_samples=n_samples, n_draws=n_draws, n_null=n_null, n_perm=n_perm)
    check_range("n_draws", n_draws, 1)
    check_range("n_null", n_null, 2)
    check_range("n_perm", n_perm, 0)
    found, names = find_nodes(adata, genes)
    source = inputs.expression(adata, layer)
    labelled = obs.factor(adata, groupby, keep=obs.mask(adata, mask_obs) & (source.record.totals > 0)).notna()
    rows = one_per_subject(adata, subject, labelled)
    groups = obs.factor(adata, groupby, keep=rows)
    sizes = groups.value_counts()
    if sizes.empty or sizes.min() < 3:
        raise InputError(
            f"A network needs at least three patients, but {groupby!r} has "
            f"{format_names(f'{name}: {n}' for name, n in sizes[sizes < 3].items())}. mask_obs leaves small groups "
            "out, and aml.tl.survival_groups turns survival times into groups."
        )
    n_samples = n_samples or max(3, int(0.8 * sizes.min()))
    check_range("n_samples", n_samples, 3, sizes.min())
    values = source.values("log", found.columns, rows)
    usable = _shared_nodes(values, names, groups[rows], n_samples)
    networks = Networks(values[:, usable], groups.codes[rows], n_samples, np.random.default_rng(rng))
    with one_blas_thread():
        summaries = [_summary(networks, group, n_draws, n_null) for group in range(len(sizes))]
    table = pd.DataFrame(summaries, pd.Index(list(sizes.index), name="group"), [*MEASURES, "ci_low", "ci_high"])
    table = table.assign(n=sizes.to_numpy(), **named_test(TEST, np.nan))
    pairs = None
    if n_perm and len(sizes) > 1:
        p, _ = permutation_test(networks.contrasts(), networks.permuted(), n_perm)
        table["p_value"] = p[0]
        pairs = _pairs(table["ccc_norm"], p[1:])
    params = {
        "groupby": groupby,
        "genes": names[usable],
        "n_samples": n_samples,
        "n_draws": n_draws,
        "n_null": n_null,
        "n_perm": n_perm,
        "rng": rng,
        "rows": adata.obs_names[rows],
    }
    inputs.save(adata, source, key_added, "group_ccc", params, table=table, pairs=pairs, missing_genes=found.missing)
    return table


def _shared_nodes(values: Array, names: pd.Index, groups: pd.Categorical, n_samples: int) -> Array:
    """A gene that is flat in a draw has no links there; groups must share their nodes, so such genes go everywhere."""
    usable = usable_nodes(values, names)
    for code, group in enumerate(groups.categories):
        flat = usable & can_be_flat(values[groups.codes == code], n_samples)
        if flat.any():
            warn(
                f"Genes {format_names(names[flat])} are constant in {n_samples} or more patients of {group!r}, "
                "and are left out of the network."
            )
        usable &= ~flat
    if usable.sum() < MIN_NODES:
        raise InputError(
            f"A network needs at least {MIN_NODES} genes that vary within each group; there are {usable.sum()}."
        )
    return usable


def _summary(networks: Networks, group: int, n_draws: int, n_null: int) -> list[float]:
    measured = [networks.measure(group, n_null) for _ in track(range(n_draws), "Drawing networks")]
    draws, held = map(np.array, zip(*measured, strict=True))
    return [*draws.mean(axis=0), *networks.interval(draws[:, MEASURES.index("ccc_norm")], held)]


def _pairs(norms: pd.Series, p: Array) -> pd.DataFrame:
    first, second = np.triu_indices(len(norms), 1)
    difference = norms.to_numpy()[second] - norms.to_numpy()[first]
    names = norms.index.to_numpy()
    return pd.DataFrame(
        {"group": names[second], "against": names[first], "difference": difference, **named_test(TEST, p, np.nan)}
    )
