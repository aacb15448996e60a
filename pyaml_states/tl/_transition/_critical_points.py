from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from ..._clinical import obs
from ..._core import store
from ..._core.arguments import check_anndata, check_counts, check_numbers
from ..._core.docstrings import shared_parameters
from ..._core.errors import InputError, check_choice, check_range, warn
from ..._core.labels import named_test
from ..._core.log import logger, progress
from ..._core.types import Array, Seed
from ...methods.transition import barrier, landmarks, wells
from ._axis import Axis, control_point, read_axis, report_strays, save_points, stray_rows

MIN_SAMPLES = 6


@shared_parameters
def critical_points(
    adata: AnnData,
    *,
    x: str = "state_x",
    disease_side: str | None = None,
    method: Literal["likelihood", "boltzmann", "kde"] = "likelihood",
    n_wells: int | None = None,
    groupby: str | None = None,
    control: Any = None,
    subject: obs.Subject = None,
    steepness: float | None = None,
    bandwidth: float | None = None,
    n_boot: int = 200,
    mask_obs: obs.Mask = None,
    key_added: str | None = None,
    rng: Seed = 0,
    copy: bool = False,
) -> AnnData | None:
    r"""Find the critical points c1, c2 and c3 along the disease axis, and label each sample by the nearest.

    The points always exist. Whether c2 is a barrier between two states is tested apart, within each group, since a
    gap between groups that were recruited as such is no evidence. One or two samples far beyond all the others are left
    out, with a warning. For a time series use :func:`fit_dynamics`, which does not assume equilibrium.

    The states are taken to have a density proportional to :math:`\exp(-U(x) / D)`, where the potential :math:`U` has
    wells at c1 and c3 and a barrier at c2:

    .. math:: U'(x) = \alpha (x - c_1)(x - c_2)(x - c_3)

    See :doc:`/methods/transition` for the method.

    Parameters
    ----------
    adata
        {adata}
    x
        The column of ``obs`` that holds the coordinate.
    disease_side
        ``"high"`` or ``"low"``; required unless :func:`state_space` made ``x``.
    method
        ``"likelihood"`` fits exp(−U/D), or two Gaussian wells where their widths differ too much for that.
        ``"boltzmann"`` is Uechi's rule, with α/D from the wells' spread unless ``steepness`` gives it. ``"kde"`` takes
        the extrema of a kernel density. Where a method finds no wells, the points are k-means centroids and the
        midpoints between them.
    n_wells
        2 or 3. By default 2, or for ``"kde"`` as many as it finds.
    groupby, control
        Controls give c1*, and in the likelihood weigh as much as all other samples together, since group sizes only
        reflect recruitment. By default those of :func:`state_space`, whose fitted samples are then the ones used.
    subject
        {subject}
    steepness
        α/D, for ``"boltzmann"``.
    bandwidth
        The kernel's SD, for ``"kde"``; by default 0.75 × R's ``nrd0``.
    n_boot
        Bootstrap draws of the subjects, for 95% intervals.
    mask_obs
        {mask_obs}
    key_added
        {key_added}
    rng
        {rng}
    copy
        {copy}

    Returns
    -------
    Writes ``obs["state_label"]`` (``"c1"``, ``"c2"``, …) for all samples, and in ``uns["critical_points"]`` the
    ``points`` from health to disease, a ``table`` with their intervals, ``steepness`` (α/D), ``control_point``
    (c1*), the ``fit`` that gave the points, and ``barrier``: ``"supported"``, ``"not supported"``, or
    ``"not testable"`` where no group reaches every well. The ``evidence`` table has its ``p_value``.

    See Also
    --------
    state_space : Find the axis.
    state_events : The genes that differ between the states.
    pl.potential : Plot the landscape.

    References
    ----------
    - Rockne et al. 2020, Cancer Res. https://doi.org/10.1158/0008-5472.CAN-20-0354
    - Uechi et al. 2024, npj Syst Biol Appl. https://doi.org/10.1038/s41540-024-00352-6

    Examples
    --------
    >>> adata = aml.datasets.simulate_states(400)
    >>> aml.tl.critical_points(adata, x="x", disease_side="high", n_boot=0)
    >>> adata.uns["critical_points"]["points"].round(1) + 0
    array([0. , 0.4, 1. ])
    """
    check_anndata(adata)
    check_counts(n_wells=n_wells, n_boot=n_boot)
    check_numbers(steepness=steepness, bandwidth=bandwidth)
    _check_options(method, n_wells, n_boot, steepness, bandwidth)
    adata = store.target(adata, copy)
    axis = read_axis(adata, x, disease_side)
    rows = obs.mask(adata, mask_obs) & ~np.isnan(axis.rising)
    if groupby is None and axis.made_by:
        groupby = axis.made_by["groupby"]
        control = axis.made_by["control"] if control is None else control
        rows &= mask_obs is not None or adata.obs_names.isin(axis.made_by["rows"])
    groups, controls = _groups(adata, groupby, control)
    far = stray_rows(axis, rows)
    rows &= ~far
    values = axis.rising[rows]
    stratum = controls[rows].astype(int)
    _check_values(axis, values, controls[rows])
    weights = 1 / np.bincount(stratum)[stratum]
    subject_name, cluster = obs.subjects(adata, axis.made_by.get("subject") if subject is None else subject, rows)
    units = np.arange(len(values)) if cluster is None else cluster

    rule = _rule(method, n_wells, steepness, bandwidth)
    if rule is None:
        found = landmarks.by_likelihood(values, weights, n_wells or 2)
    else:
        found = landmarks.by_rule(values, rule, method, n_wells or 2)
    wells_found = (len(found.points) + 1) // 2
    evidence = barrier.evidence(values, units, groups.codes[rows], found.points)
    with progress("Bootstrapping the critical points"):
        interval, support = landmarks.bootstrap(
            values,
            weights,
            units,
            stratum,
            rule=_rule(method, wells_found, steepness, bandwidth),
            n_wells=wells_found,
            n_boot=n_boot,
            rng=np.random.default_rng(rng),
        )
    report_strays(adata, axis, far)
    logger.info("A barrier between the landmarks is %s.", evidence.verdict)
    params = {
        "method": method,
        "n_wells": n_wells,
        "groupby": groupby,
        "control": control,
        "subject": subject_name,
        "n_boot": n_boot,
        "rng": rng,
        "bandwidth": bandwidth,
        "steepness": steepness,
        "rows": adata.obs_names[rows],
    }
    save_points(
        adata,
        axis,
        key_added,
        params,
        found.points,
        interval,
        fit=found.fit,
        steepness=found.steepness,
        barrier=evidence.verdict,
        evidence=_evidence_table(evidence, groups),
        potential=np.column_stack([axis.sign * found.grid, found.potential]),
        bootstrap_support=support,
        control_point=control_point(axis, controls, rows),
    )
    return adata if copy else None


def _check_options(
    method: str, n_wells: int | None, n_boot: int, steepness: float | None, bandwidth: float | None
) -> None:
    check_choice("method", method, ("likelihood", "boltzmann", "kde"))
    check_choice("n_wells", n_wells, (None, 2) if method == "boltzmann" else (None, 2, 3))
    check_range("n_boot", n_boot, 0, 100_000)
    for name, value in (("steepness", steepness), ("bandwidth", bandwidth)):
        if value is not None and not 0 < value < np.inf:
            raise InputError(f"{name} must be positive, not {value!r}.")


def _groups(adata: AnnData, groupby: str | None, control: Any) -> tuple[pd.Categorical, Array]:
    """The groups as they were recruited, and who is a control."""
    if (groupby is None) != (control is None):
        raise InputError("groupby needs control, the level of the healthy samples, and control needs groupby.")
    if groupby is None:
        return pd.Categorical([""] * adata.n_obs), np.zeros(adata.n_obs, dtype=bool)
    groups = obs.factor(adata, groupby)
    return groups, obs.in_levels(groups, control, groupby)


def _check_values(axis: Axis, values: Array, controls: Array) -> None:
    distinct = len(np.unique(values))
    if distinct < MIN_SAMPLES:
        raise InputError(
            f"Critical points need at least {MIN_SAMPLES} distinct values of {axis.name!r}; there are {distinct}."
        )
    if 0 < controls.sum() < len(controls) and values[controls].mean() > values[~controls].mean():
        warn(
            f"The controls lie on the {axis.side} side of {axis.name!r}, which is taken for disease. Check "
            "disease_side."
        )


def _rule(
    method: str, n_wells: int | None, steepness: float | None, bandwidth: float | None
) -> Callable[[Array], wells.Wells] | None:
    if method == "boltzmann":
        return partial(wells.boltzmann, steepness=steepness)
    if method == "kde":
        return partial(wells.kde, n_wells=n_wells, width=bandwidth)
    return None


def _evidence_table(evidence: barrier.Evidence, groups: pd.Categorical) -> pd.DataFrame:
    row = {
        "barrier": evidence.verdict,
        **named_test("likelihood ratio and depth of the valley", evidence.p_value, np.nan),
        "group": groups.categories[evidence.group] if evidence.group >= 0 else "",
        "n": evidence.n,
        "likelihood_ratio": evidence.likelihood_ratio,
        "valley_z": evidence.valley_z,
    }
    return pd.DataFrame([row])
