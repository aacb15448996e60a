from collections.abc import Iterator
from typing import Any

import numpy as np
from anndata import AnnData

from ..._core import store
from ..._core.arguments import check_anndata
from ..._core.docstrings import shared_parameters
from ..._core.errors import check_range
from ..._core.log import logger
from ..._core.types import Array
from .._shared.model import Call
from .._shared.samples import Samples
from ._dosing import stored_dosing
from ._passage_model import PassageModel
from ._series import Series
from ._stored_arms import arm_row, sign_of, stored_study, threshold_of

NEAR = 0.25  # to the disease arm's leukaemic state, as a share of the way there


@shared_parameters
def time_to_leukemia(
    adata: AnnData,
    *,
    horizon: float | None = None,
    level: float = 0.9,
    group: Any = None,
    key: str | None = None,
    key_added: str = "time_to_leukemia",
    copy: bool = False,
) -> AnnData | None:
    """Predict when each sample's subject will reach the leukaemic state or die, from that visit and its earlier ones.

    Each arm uses its own dynamics, and a treated arm its dosing too, so that in remission this is the time to relapse.
    Arms that are stable, or do not head for the disease arm's leukaemic state, get no time.

    Parameters
    ----------
    adata
        With a result of :func:`fit_dynamics`.
    horizon
        The time for the probability, in ``timepoint``'s unit. By default the median time from the healthy state.
    level
        The interval's coverage. It allows for chance, for measurement noise and, except with ``method="msd"``, for the
        error of the fit.
    group
        Use this arm's dynamics for every sample.
    key
        {key}
    key_added
        {key_added}
    copy
        {copy}

    Returns
    -------
    Writes ``obs["time_to_leukemia"]``, the median; and the same with ``_low``, ``_high`` and ``_probability``. It is 0
    once the state has been reached, until the subject recovers, and infinite if leukaemia is not expected at all.

    Examples
    --------
    >>> adata = aml.datasets.simulate_time_series(40)
    >>> aml.tl.fit_dynamics(adata, subject="subject", timepoint="time", x="x", disease_side="high")
    >>> aml.tl.time_to_leukemia(adata, horizon=6)
    >>> bool(adata.obs["time_to_leukemia"].corr(adata.obs["x"]) < -0.9)
    True
    """
    check_anndata(adata)
    check_range("level", level, 0.01, 0.999)
    check_range("horizon", 0 if horizon is None else horizon, 0)
    adata = store.target(adata, copy)
    call, study = stored_study(adata, key, pooled=group is not None)
    main = PassageModel.of(key_added, call, group, level, horizon)
    columns: dict[str, Array] = {}
    for arm, rows in _arms(call, study.series, group):
        model = PassageModel.of(key_added, call, arm, level, main.horizon)
        for name, values in model.transform(Samples(adata, rows=rows, history=True))["obs"].items():
            columns[name] = np.where(rows, values, columns.get(name, np.nan))
    key = key or list(store.results(adata, "fit_dynamics"))[-1]
    params = {"horizon": main.horizon, "level": level, "group": group, "key": key, "x": main.x}
    store.save(adata, key_added, "time_to_leukemia", params, obs=columns, name=key_added)
    return adata if copy else None


def _arms(call: Call, series: Series, group: Any) -> Iterator[tuple[Any, Array]]:
    """Each arm whose dynamics lead to leukaemia, with the samples that they are used for."""
    if group is not None:
        yield group, series.known
        return
    for arm in series.arm.categories:
        rows = series.of_arm(arm)
        if rows.any() and arm in call["table"].index and _leads_to_leukemia(call, arm):
            yield arm, rows
        else:
            logger.info("The arm %r has no dynamics that lead to leukaemia, so its samples get no time.", arm)


def _leads_to_leukemia(call: Call, arm: str) -> bool:
    """Whether it heads for the disease arm's state. An untreated arm that drifts must be seen to come near it."""
    main = arm_row(call, None)
    row = arm_row(call, arm)
    goal = threshold_of(main)
    near = NEAR * abs(goal - main["c1"])
    if not abs(threshold_of(row) - goal) <= near:
        return False
    if row.get("model") != "drift" or arm == main.name or arm in stored_dosing(call):
        return True
    return bool(sign_of(call) * (goal - row["furthest"]) < near)
