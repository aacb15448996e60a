"""Mixtures of known composition, and the methods' errors on them."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from ... import _scale as scales
from ..._clinical import obs
from ..._core import store
from ..._core.arguments import check_anndata, check_counts, check_numbers
from ..._core.docstrings import shared_parameters
from ..._core.errors import InputError, check_choice, check_range
from ..._core.log import track
from ..._core.types import Array, Seed
from ...methods.deconvolution import cibersort, known
from .._shared import inputs
from ._signature import Profiles, assemble, find_markers, read_profiles


@shared_parameters
def pseudobulk_mixtures(
    adata: AnnData,
    groupby: str,
    *,
    n_mixtures: int = 100,
    noise: float = 0,
    subject: obs.Subject = None,
    min_cells: int = 10,
    layer: str | None = None,
    mask_obs: obs.Mask = None,
    rng: Seed = 0,
) -> AnnData:
    r"""Simulated mixtures of sorted or single cells, in random fractions. Each takes one donor's profile of each type.

    A mixture is :math:`y_i = \sum_k S_{ik} f_k`, where :math:`S` holds the linear profiles and the fractions :math:`f`
    are uniformly random. See :doc:`/methods/deconvolution` for the method.

    Parameters
    ----------
    adata
        Sorted samples or single cells as rows, genes as columns.
    groupby
        The column of ``obs`` that holds the cell types.
    n_mixtures
        How many mixtures to make.
    noise
        The SD of a log-normal factor on each value of a mixture.
    subject
        The donor's column, as in :func:`build_signature`.
    min_cells
        Of single cells, a donor's pool of one type is dropped if it has fewer.
    layer
        {layer}
    mask_obs
        {mask_obs}
    rng
        {rng}

    Returns
    -------
    Linear values, with the truth in ``obsm["true_fractions"]``.

    See Also
    --------
    compare_deconvolution : Compare the methods on such mixtures.
    pl.fractions_vs_truth : Plot estimates against the truth.

    References
    ----------
    - Han et al. 2024, Front Cell Dev Biol. https://doi.org/10.3389/fcell.2024.1345660

    Examples
    --------
    >>> aml.tl.pseudobulk_mixtures(aml.datasets.simulate_sorted_cells(), "cell_type").obsm["true_fractions"].shape
    (100, 6)
    """
    check_anndata(adata)
    check_counts(n_mixtures=n_mixtures, min_cells=min_cells)
    check_numbers(noise=noise)
    check_range("n_mixtures", n_mixtures, 1)
    profiles = read_profiles(
        adata, inputs.expression(adata, layer), groupby, subject, min_cells, obs.mask(adata, mask_obs)
    )
    values, truth = _mix(profiles, profiles.linear.columns, n_mixtures, noise, np.random.default_rng(rng))
    var = adata.var[~adata.var_names.duplicated()].copy()
    mixtures = AnnData(
        values, obs=pd.DataFrame(index=truth.index), var=var, obsm={"true_fractions": store.plain(truth)}
    )
    scales.save(mixtures, None, scales.declare(mixtures, None, "linear", profiles.unit, reason=scales.PER_MILLION))
    store.note(mixtures, simulated=True)
    return mixtures


@shared_parameters
def compare_deconvolution(
    adata: AnnData,
    groupby: str,
    *,
    subject: str,
    methods: Sequence[cibersort.Method] = cibersort.METHODS,
    n_genes: int = 50,
    max_q: float | Mapping[str, float] = 0.05,
    n_mixtures: int = 100,
    noise: float = 0,
    min_cells: int = 10,
    layer: str | None = None,
    mask_obs: obs.Mask = None,
    key_added: str = "compare_deconvolution",
    rng: Seed = 0,
) -> pd.DataFrame:
    """Compare deconvolution methods on simulated mixtures of each donor's cells, with a signature from the other
    donors.

    Needs R's limma. Over ten donors are held out in ten folds.

    See :doc:`/methods/deconvolution` for the method.

    Parameters
    ----------
    adata
        Sorted samples or single cells as rows, genes as columns.
    groupby
        The column of ``obs`` that holds the cell types.
    subject
        The donor's column.
    methods
        Which of the methods of :func:`deconvolve` to compare.
    n_genes, max_q
        Those of :func:`build_signature`.
    n_mixtures
        How many mixtures to make in each fold.
    noise
        The SD of a log-normal factor on each value of a mixture.
    min_cells
        Of single cells, a donor's pool of one type is dropped if it has fewer.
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
    A row per method: ``mae`` and ``rmse`` of the fractions, and their ``r`` with the truth. ``uns`` also has
    ``by_type``.

    See Also
    --------
    deconvolve : The methods that are compared.
    pseudobulk_mixtures : Make mixtures of known composition.

    References
    ----------
    - Han et al. 2024, Front Cell Dev Biol. https://doi.org/10.3389/fcell.2024.1345660
    - Newman et al. 2015, Nat Methods. https://doi.org/10.1038/nmeth.3337
    - Tsoucas et al. 2019, Nat Commun. https://doi.org/10.1038/s41467-019-10802-z
    """
    check_anndata(adata)
    check_counts(n_genes=n_genes, n_mixtures=n_mixtures, min_cells=min_cells)
    check_numbers(noise=noise)
    names = [methods] if isinstance(methods, str) else list(methods)
    for method in names:
        check_choice("method", method, cibersort.METHODS)
    source = inputs.expression(adata, layer)
    random = np.random.default_rng(rng)
    profiles = read_profiles(adata, source, groupby, subject, min_cells, obs.mask(adata, mask_obs))
    fold = np.unique(profiles.donors, return_inverse=True)[1] % known.MAX_FOLDS
    parts = []
    versions: dict[str, str] = {}
    for number in track(np.unique(fold), "Holding out donors"):
        held_out = profiles.subset(fold == number)
        training = profiles.subset(fold != number)
        if len(held_out.types.categories) < 2:
            continue
        if len(training.types.categories) < len(profiles.types.categories):
            raise InputError("Each cell type needs at least three donors: one to hold out, and two for its markers.")
        markers, versions = find_markers(training, max_q, 1)
        signature = assemble(training, markers, n_genes)
        values, truth = _mix(held_out, signature.index, n_mixtures, noise, random)
        parts += [_estimates(signature, values, truth, method) for method in names]
    if not parts:
        raise InputError(f"No donor in {subject!r} has two cell types to mix.")
    estimates = pd.concat(parts)
    table = _errors(estimates, "method")
    by_type = _errors(estimates, ["method", "cell_type"])
    params = {
        "groupby": groupby,
        "subject": subject,
        "n_genes": n_genes,
        "n_mixtures": n_mixtures,
        "noise": noise,
        "rng": rng,
        "data": "simulated mixtures",
    }
    inputs.save(
        adata,
        source,
        key_added,
        "compare_deconvolution",
        params,
        r_versions=versions,
        table=table,
        by_type=by_type.reset_index(),
    )
    return table


def _estimates(signature: pd.DataFrame, values: Array, truth: pd.DataFrame, method: str) -> pd.DataFrame:
    """A row per mixture and cell type."""
    return pd.DataFrame(
        {
            "method": method,
            "cell_type": np.tile(signature.columns, len(values)),
            "true": truth.reindex(columns=signature.columns, fill_value=0).to_numpy().ravel(),
            "estimate": cibersort.deconvolve(signature.to_numpy(), values, method=method)[:, :-2].ravel(),
        }
    )


def _errors(estimates: pd.DataFrame, by: str | list[str]) -> pd.DataFrame:
    def summarise(part: pd.DataFrame) -> pd.Series:
        error = part["estimate"] - part["true"]
        r = part["estimate"].corr(part["true"])
        return pd.Series({"mae": error.abs().mean(), "rmse": np.sqrt(error.pow(2).mean()), "r": r})

    return estimates.groupby(by, sort=False)[["true", "estimate"]].apply(summarise)


def _mix(
    profiles: Profiles, genes: pd.Index, n: int, noise: float, rng: np.random.Generator
) -> tuple[Array, pd.DataFrame]:
    types = profiles.types.categories
    fractions = rng.dirichlet(np.ones(len(types)), n)
    values = known.mix(profiles.linear[genes].to_numpy(), profiles.types.codes, fractions, rng)
    names = [f"simulated_{i + 1:03d}" for i in range(n)]
    return values * rng.lognormal(0, noise, values.shape), pd.DataFrame(fractions, names, types.tolist())
