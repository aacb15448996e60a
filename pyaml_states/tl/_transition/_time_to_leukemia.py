from typing import Any

from anndata import AnnData

from ..._core import store
from ..._core.arguments import check_anndata
from ..._core.docstrings import shared_parameters
from ..._core.errors import check_range
from ..._core.log import logger
from .._shared.samples import Samples
from ._passage_model import PassageModel
from ._stored_arms import stored_study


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

    Each arm uses its own dynamics, each subject the pace that its visits so far show, and a treated one its dosing.
    Arms that are stable, or do not head for the disease arm's leukaemic state, get no time.

    The time is that of the fitted diffusion's first passage of the threshold. See :doc:`/methods/dynamics` for the
    method.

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
    With arms or dosing, ``_given`` says which the times assume.

    In an arm whose endpoint is relapse, that is the time without the drug, for visits before treatment. From the start
    of its treatment a subject has ``time_to_remission`` and ``time_to_relapse`` instead, with the same endings.

    See Also
    --------
    fit_dynamics : Fit the model.
    validate_dynamics : Compare the forecasts with what happened.

    References
    ----------
    - Rockne et al. 2020, Cancer Res. https://doi.org/10.1158/0008-5472.CAN-20-0354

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
    model = PassageModel.of(key_added, call, group, level, horizon)
    for arm in model.arms:
        if arm.ensemble is None:
            logger.info("The arm %r has no dynamics that lead to leukaemia, so its samples get no time.", arm.name)
    slots = model.transform(Samples(adata, rows=study.series.known, history=True))
    key = key or list(store.results(adata, "fit_dynamics"))[-1]
    params = {"horizon": model.horizon, "level": level, "group": group, "key": key, "x": model.x}
    store.save(adata, key_added, "time_to_leukemia", params, obs=slots["obs"], name=key_added)
    return adata if copy else None
